/* What a back end is asked to run, and how the command ended. */
#pragma once

#include "policy/policy.h"
#include "sandbox/namespace.h"
#include "sandbox/sighting.h"

typedef enum {
    REMAP_AUTO, /* stderr and terminals */
    REMAP_ALWAYS,
    REMAP_NEVER,
} RemapMode;

typedef struct {
    const Policy *policy;
    const GPtrArray *rules; /* the policy's rules, as root_enter() wants them */
    char *const *argv;
    char *const *environment;
    const GArray *pipes;   /* descriptors that the command gets beside the standard ones, or NULL */
    const char *workspace; /* the workspace's path, as the command knows it */
    const char *directory;
    Network *network;
    RemapMode remap;
    /* If not -1, init writes `end_mark` here as soon as the command's processes have ended. The
     * launcher may be dead by then. */
    int end_fd;
    char end_mark;
    /* If not NULL, is filled in with what `notes_programs` and `watched` ask for. The caller clears
     * it. */
    Sighting *sighting;
    gboolean notes_programs;
    const GPtrArray *watched; /* directories, relative to `stage`, in which opens are noted */
    const char *stage;        /* where the launcher finds the workspace */
    const GPtrArray *probed;  /* paths inside to check for writes; or NULL */
    /* Only without namespaces. */
    const GArray *mappings; /* the layout's; the caller leaves it NULL */
    const char *store;
    const char *root;     /* a path in the store at which to make the run's /berth */
    const char *kept;     /* where to save files that would otherwise be lost */
    const char *leftover; /* a directory that init removes if the launcher dies */
    /* NULL, or a directory of the store, on the stage's filesystem, that all overlapping runs of
     * the workspace are given. Then `root` is not used, and the stage stays laid out until
     * in_place_restore(). The caller must not hold the flock() on this directory. */
    const char *shared;
    /* Only with namespaces. The stage is an overlay, on which renaming a directory needs help. */
    gboolean has_overlay;
} Launch;

typedef enum {
    HIT_NONE,
    HIT_MAYBE_PIDS, /* an rlimit counts no refusals; enough processes ran to hit it */
    HIT_PIDS,
    HIT_MEMORY,
    HIT_TIMEOUT,
} Hit;

typedef struct {
    int status;       /* the exit status, as a shell gives it */
    int exec_errno;   /* why the program did not start, or 0 */
    int output_errno; /* why relayed output was lost, or 0; the status is then never 0 */
    gboolean killed;  /* by SIGKILL or a limit, so the command may not have tidied up */
    Hit limit;
    gboolean unbounded;       /* the default limit on processes could not be enforced */
    int interrupt;            /* the signal with which the user ended the command, or 0 */
    gboolean ended_by_ctrl_c; /* Ctrl-C killed the command */
    pid_t init;
    int watch;       /* an inotify descriptor that is slow to close, for sandbox_release(); or 0 */
    gint64 ended_at; /* a later ctime in the stage is the back end's doing; 0 if none is */
    char bypassed_by[256]; /* the first program that the shim could not serve, or "" */
} Ending;
