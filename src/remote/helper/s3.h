/* What an s3:// URL and the AWS settings mean for HTTP. */
#pragma once

#include "remote/helper/http.h"

gboolean s3_describe(const char *url, Endpoint *endpoint, GError **error);
