/* Carries one file from a workspace to the host.
 *
 * A file is replaced in one step and no symlink is followed. The conflict rule: the host's file is
 * changed only if it is as the synced list has it. Repeating a step that was cut short finishes it.
 */
#pragma once

#include "base/observer.h"
#include "tree/relocate.h"
#include "tree/tree.h"

typedef struct {
    int workspace;
    const char *kept; /* a directory, made when first needed */
    const Relocation *outward;
    Observer *observer;
} WriteBack;

/* Whether the host's file goes to KEPT/replaced. */
typedef enum {
    KEEP_NEVER,
    KEEP_IF_CUT_SHORT, /* only if the workspace's file is a truncated copy of it, or empty */
    KEEP_ALWAYS,
} Keep;

typedef struct {
    int parent; /* on the host */
    const char *name;
    const Entry *synced; /* the file as it was last synced; NULL if there was none */
    const Entry *wanted; /* the workspace's file; NULL to delete the host's */
    Keep keep;
} Carry;

typedef enum {
    CARRY_FAILED, /* see errno */
    CARRY_CONFLICT,
    CARRY_NEEDLESS, /* the host had that content already */
    CARRY_DONE,
} Carried;

/* Unless it fails or meets a conflict, sets *now to the file's new entry in the synced list, whose
 * kind is ENTRY_NONE after a deletion. */
Carried write_back_file(const WriteBack *self, const Carry *carry, Entry *now);

/* Copies `path` of the workspace to KEPT/GROUP. */
gboolean write_back_keep(const WriteBack *self, const char *group, const char *path,
                         GError **error);
