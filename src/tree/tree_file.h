/* A tree on disk. docs/store.md gives the format. */
#pragma once

#include "tree/tree.h"

/* NULL if the file is missing, damaged or of another version. */
Tree *tree_load(const char *path);
gboolean tree_save(const Tree *tree, const char *path, GError **error);

/* The content of a tree's file. A tree from tree_load() has its own in `paths->loaded`. */
GBytes *tree_encode(const Tree *tree);
/* Whether tree_encode() would give `content`, which is whole or NULL. */
gboolean tree_is_encoded_as(const Tree *tree, GBytes *content);
