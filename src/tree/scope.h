/* What decides, besides git, which paths of a workspace are sources. Paths are relative to the
 * checkout's root. */
#pragma once

#include "base/json.h"

typedef struct {
    GPtrArray *inputs; /* lent even if ignored */
    GPtrArray
        *followed; /* pairs: an input that is a symlink, and the host file lent in its place */
    GPtrArray *withheld; /* never read or written back: the stage holds an empty mount point */
    GPtrArray *covered;  /* like `withheld`, for volumes, whose mount points are directories */
    GPtrArray *denied;   /* globs: never read or written back either */
    GPtrArray *outputs;  /* globs */
    GPtrArray *markers; /* a directory in which one of these is not a source is a build directory */
    gboolean without_git; /* no stand-in: history would reveal what is denied */
} Scope;

Scope *scope_new(void);
void scope_free(Scope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_free)

json_t *scope_to_json(const Scope *scope);
Scope *scope_from_json(const json_t *json);

gboolean scope_is_input(const Scope *scope, const char *path);
gboolean scope_is_denied(const Scope *scope, const char *path);
/* Whether the path is at or below a withheld or covered one. */
gboolean scope_is_mount_point(const Scope *scope, const char *path);
/* Whether the path is a mount point, or denied. */
gboolean scope_is_hidden(const Scope *scope, const char *path);
gboolean scope_is_output(const Scope *scope, const char *path);
/* Whether the path is neither hidden nor in a .git. */
gboolean scope_may_write_back(const Scope *scope, const char *path);
