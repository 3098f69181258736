/* A remote that is a directory. */
#pragma once

#include "remote/storage.h"

Storage *directory_open(const char *url, GError **error);
