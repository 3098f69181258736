/* Filters in a private copy of .git. The stand-in's script (tree/clean_filter.h) serves to compare
 * files, but a commit through it would hold plain text, or pointers to nothing.
 *
 * For Git LFS, a script here keeps new content in the copy and reads the host's. Any other filter
 * works only for the files that the host's git has seen unchanged, and fails for the rest. */
#pragma once

#include "gitwrite/host.h"
#include "tree/sources.h"

/* Where the host's Git LFS content is inside. */
#define FILTERS_LFS_OBJECTS "/berth/git/lfs"

/* Adds the script and what it needs to the copy `dir`, and its settings to `config`. */
gboolean filters_prepare(const Host *host, const Sources *sources, int dir, GString *config,
                         GError **error);

/* Gives the host the content that the script has kept for Git LFS. */
gboolean filters_take_lfs_objects(const Host *host, int dir, GError **error);
