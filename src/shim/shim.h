/* How the shim wraps libc's functions. Include this first.
 *
 * The shim runs inside every program of a build, so it uses libc alone. Wherever libc's own
 * function may be called in a signal handler or after vfork(), the wrapper takes no lock and no
 * heap. The shim is a convenience and never the boundary: Landlock judges the real paths. */
#pragma once

#include "shim/libc.h"
#include "shim/map.h"

#define EXPORT __attribute__((visibility("default")))

typedef struct {
    const char *name;
    void *function;
} Next;

/* Finds the function now, if a constructor calls it before this library's has run. */
void *next_find(Next *next);

/* NEXT(f) is libc's f, once DECLARE_NEXT(f) has listed it for the constructor. */
#define DECLARE_NEXT(name)                                                                         \
    static Next next_##name __attribute__((section("shim_next"), used)) = {#name, NULL}
#define NEXT(name) ((__typeof__(&(name)))next_find(&next_##name))

/* The real path for a path inside. The string lasts until the calling function returns. */
#define AT(dir, path) (map_concerns(path) ? map_in(dir, path, alloca(PATH_MAX)) : (path))
#define IN(path) AT(AT_FDCWD, path)

/* Like AT(), for a call that does not follow a symlink at the end of its path. */
#define AT_END(dir, path)                                                                          \
    (map_may_be_link(path) ? map_past_link(dir, AT(dir, path), alloca(PATH_MAX)) : AT(dir, path))

/* Defines a wrapper that only calls libc's function with other arguments. */
#define WRAP(type, name, parameters, arguments)                                                    \
    DECLARE_NEXT(name);                                                                            \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        return NEXT(name) arguments;                                                               \
    }                                                                                              \
    DECLARE_NEXT_END
#define DECLARE_NEXT_END struct Unused
