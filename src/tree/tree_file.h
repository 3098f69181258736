/* A tree on disk. docs/store.md gives the format. */
#pragma once

#include "tree/tree.h"

/* NULL if the file is missing, damaged or of another version. */
Tree *tree_load(const char *path);
gboolean tree_save(const Tree *tree, const char *path, GError **error);
