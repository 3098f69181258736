/* One path of a tree: what is there, and what it is to berth. */
#pragma once

#include "base/file.h"
#include "base/hash.h"

typedef enum {
    ENTRY_NONE, /* dropped by tree_finish() */
    ENTRY_DIRECTORY,
    ENTRY_FILE,
    ENTRY_EXECUTABLE,
    ENTRY_SYMLINK,
} EntryKind;

/* What a file is to berth. Stored in tree files, so new ones go last. */
typedef enum {
    ROLE_SOURCE,
    ROLE_LENT,         /* an ignored file that --input brings along */
    ROLE_MADE,         /* berth's own: a file of the stand-in .git, or a mount point */
    ROLE_RESULT,       /* an output that is in the checkout too */
    ROLE_INTERMEDIATE, /* an output that only tools read, and that they can make again */
    ROLE_HELD,         /* an output that stays inside for its hidden name, or by `outputs` */
    ROLE_UNSEEN,       /* a directory in the checkout that holds only the user's ignored files */
} Role;

typedef enum {
    FLAG_REWRITE = 1 << 0, /* its mtime was also used for other content, or the file is damaged */
    FLAG_POINTER = 1 << 1, /* it names a file that Git LFS keeps; known only for commits */

    /* In a workspace. */
    FLAG_IN_LAYER = 1 << 2,  /* it is in the writable layer, not in a snapshot below */
    FLAG_UNIT = 1 << 3,      /* a directory whose contents are not listed */
    FLAG_BUILD_DIR = 1 << 4, /* a build or dependency directory */
    FLAG_UNIGNORED = 1 << 5, /* a build or dependency directory that git would not ignore */
    FLAG_REBUILT = 1 << 6,   /* a program, a library or the like, which a build makes again */

    /* In the synced list. */
    FLAG_BY_COMMAND = 1 << 7, /* a command created it */
    FLAG_WRITTEN = 1 << 8,    /* berth wrote it, and the user has not changed it since */
    FLAG_RELOCATED = 1 << 9,  /* the checkout's copy has the checkout's paths in it */
    FLAG_DETACHED = 1 << 10,  /* after a reset, only the checkout has it */
    FLAG_INCOMING = 1 << 11,  /* a private copy wrote it, and the workspace has yet to take it */

    FLAGS_STORED = (1 << 12) - 1,
    FLAG_FRESH = 1 << 12, /* the current operation found it changed, or is to write it */
} EntryFlag;

typedef struct {
    const char *path;
    EntryKind kind;
    Role role;
    guint16 flags;
    guint16 mode;  /* its permissions; 0 stands for those that git would give it */
    guint32 maker; /* of an output: the step that wrote it last, or 0 */
    Hash hash;     /* of the content or the link's target; zero if it was not read */
    FileStat stat; /* of the file that had this content: in the checkout, or in a layer */
} Entry;

EntryKind entry_kind_from_mode(mode_t mode);
/* The permissions that git gives an entry of this kind. */
mode_t entry_kind_mode(EntryKind kind);
/* The permissions that are synced. berth must be able to read a file and to change a directory. */
guint16 entry_mode_from(mode_t mode);
mode_t entry_mode(const Entry *entry);
gboolean entry_same_content(const Entry *a, const Entry *b);

/* These take NULL. A file is anything but a directory. */
static inline gboolean entry_is_file(const Entry *entry)
{
    return entry && entry->kind != ENTRY_NONE && entry->kind != ENTRY_DIRECTORY;
}

static inline gboolean entry_is_directory(const Entry *entry)
{
    return entry && entry->kind == ENTRY_DIRECTORY;
}

static inline gboolean entry_has(const Entry *entry, EntryFlag flags)
{
    return entry && (entry->flags & flags) != 0;
}

static inline gboolean entry_is_output(const Entry *entry)
{
    return entry && entry->role >= ROLE_RESULT && entry->role != ROLE_UNSEEN;
}

/* The entry, or NULL if it is one that berth does not keep in step with the checkout. */
static inline const Entry *entry_if_attached(const Entry *entry)
{
    return entry && entry->role != ROLE_UNSEEN && !entry_has(entry, FLAG_DETACHED) ? entry : NULL;
}

/* Whether the entry is one of the user's files: no directory, no output, not in a stand-in .git. */
gboolean entry_is_source(const Entry *entry);
/* Whether the entry is an output that a build makes again, so that dropping it costs only time. */
gboolean entry_is_replaceable(const Entry *entry);

/* The digest of an open file, as entries hold it. FALSE with errno. */
gboolean entry_hash_fd(int fd, Hash *hash);

/* Sets kind, mode, stat and hash from what is at `name`. The hash of `known` (may be NULL) is taken
 * over if its stat still holds. The kind is ENTRY_NONE for a special file. FALSE with errno. */
gboolean entry_read_at(Entry *entry, int dir, const char *name, const Entry *known);
