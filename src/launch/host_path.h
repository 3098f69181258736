/* Which grant to suggest for a host path that a command has named.
 *
 * The command may be hostile. So nothing here reads a file or follows a symlink, and a protected or
 * denied path is not even looked up. Nor is a name on an automounter or on a network's filesystem,
 * which would carry it off the machine. All paths are absolute and normalised. */
#pragma once

#include "policy/policy.h"

/* The type of the file at `path`, as in st_mode; 0 if there is none, or it may not be looked up. */
mode_t host_path_type(const Policy *policy, const char *path);

/* What --ro has to name for `path` to be read, or NULL. */
char *host_path_for_reading(const Policy *policy, const char *path);
/* Whether --ro may name `path` itself, which the user has typed and so may be hidden. */
gboolean host_path_may_grant_typed(const Policy *policy, const char *path);

typedef struct {
    gboolean is_directory;
    gboolean is_typed; /* the user named it, so it may be hidden or lie straight in /tmp */
} Target;

/* What --rw has to name for `path` to be written, or NULL. */
char *host_path_for_writing(const Policy *policy, const char *path, Target target);
