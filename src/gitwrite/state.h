/* What a private copy of .git holds, read without git. A command may have left anything there, so
 * only regular files are opened, and through no symlink. */
#pragma once

#include "gitwrite/entries.h"
#include "gitwrite/refs.h"

/* A file in which git notes an unfinished merge, pick or revert. It holds ids or a message. */
typedef struct {
    const char *name;
    gboolean has_ids;
} MergeFile;

enum {
    MERGE_FILE_COUNT = 7
};
extern const MergeFile MERGE_FILES[MERGE_FILE_COUNT];

typedef struct {
    int dir;
    gsize id_length;
    char *branch; /* the ref that HEAD names; NULL if it is detached or damaged */
    char *commit; /* NULL if HEAD is unborn or damaged */
    /* Without the stash. What a rebase or a merge has stashed is here as refs/autostash. */
    Refs *refs;
    GPtrArray *stash; /* of LogEntry, oldest first */
    Entries *entries; /* NULL if the index cannot be read */
    char *merge_files[MERGE_FILE_COUNT];
    const char
        *unfinished;      /* an operation that cannot go on elsewhere, such as "rebase"; or NULL */
    GPtrArray *unread;    /* the paths below refs/ that hold no plain ref */
    GHashTable *settings; /* the path of config, a hook or the like -> a digest of it */
} GitState;

GitState *git_state_read(const char *dir, gsize id_length, GError **error);
void git_state_free(GitState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GitState, git_state_free)

/* The log of HEAD or a ref. It is empty if there is none. */
GPtrArray *git_state_read_log(const GitState *state, const char *name);

/* The content of a regular file, followed by an uncounted NUL; NULL with errno. */
GBytes *git_state_read_file(int dir, const char *path);

/* The content of one of MERGE_FILES, cut down to the ids if it is a file of ids; or NULL. */
char *git_state_read_merge_file(int dir, const MergeFile *file, gsize id_length);

/* Adds the sorted paths of the settings that differ, and of the refs that `end` could not read. */
void git_state_list_dropped(const GitState *start, const GitState *end, GPtrArray *paths);

/* The entries of `stash` that `other` lacks. They still belong to `stash`. */
GPtrArray *git_state_subtract_stash(const GPtrArray *stash, const GPtrArray *other);
