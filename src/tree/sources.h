/* What a checkout or a commit has for a workspace, and the means to get each entry's content. */
#pragma once

#include "tree/relocate.h"
#include "tree/scope.h"
#include "tree/tree.h"

typedef struct {
    Tree *tree;
    int root;              /* the checkout, where every entry that is not in `made` is read */
    GHashTable *made;      /* path -> GBytes: stand-in files and empty mount points */
    GHashTable *untracked; /* the paths of the sources that git does not track */
    GHashTable *absent;    /* the paths that git tracks and the checkout lacks */
    GPtrArray *stand_ins;  /* the paths of the .git directories in the tree */
    /* For each directory of git objects, its path inside, then on the host. */
    GPtrArray *object_dirs;
    char *head;   /* the commit that is checked out, or "" */
    char *user;   /* the user's name and address as the text of a git config, or NULL */
    char *branch; /* or NULL */
} Sources;

Sources *sources_new(void);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* Adds a file that berth makes up, taking over `content`. It counts as changed when `identity`
 * does, or its content if that is NULL. */
void sources_add_made(Sources *sources, const char *path, GBytes *content, const Hash *identity);

/* Adds an empty file or directory for each withheld path, as the checkout at `root` has it. */
void sources_add_mount_points(Sources *sources, const Scope *scope, const char *root);

/* Adds the files that are lent in the place of symlinks. */
gboolean sources_add_followed(Sources *sources, const Scope *scope, GError **error);

gboolean sources_tracks(const Sources *sources, const char *path);

/* A symlink's target; NULL with errno. */
char *sources_read_link(const Sources *sources, const Entry *link);

/* Creates the file or symlink `entry` as `name`, which must be free. If the checkout has changed
 * since it was scanned, *entry is corrected to what was written: ENTRY_NONE for nothing.
 * `inward` (may be NULL) maps the paths in an entry with FLAG_RELOCATED. */
gboolean sources_write_at(const Sources *sources, Entry *entry, const Relocation *inward, int dir,
                          const char *name, GError **error);
