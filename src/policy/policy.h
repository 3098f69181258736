/* The policy of a run: everything that it may see and do, resolved. A back end enforces it and
 * decides nothing. */
#pragma once

#include "policy/inside.h"
#include "policy/settings.h"
#include "tree/checkout.h"
#include "tree/scope.h"

/* Of two rules on one file, the lower value wins. */
typedef enum {
    ACCESS_DENY,
    ACCESS_READ_ONLY,
    ACCESS_READ_WRITE,
} Access;

/* What is at a rule's path, and what its `source` is. */
typedef enum {
    RULE_HOST,           /* the host's resolved path `source` */
    RULE_DEVICE,         /* like RULE_HOST, for device nodes */
    RULE_LENT,           /* like RULE_HOST, under a layer for writes that ends with the run */
    RULE_WORKSPACE,      /* the path `source` of the stage's workspace */
    RULE_CACHE,          /* the stage's cache directory */
    RULE_VOLUME,         /* the checkout's volume `source` */
    RULE_SHARED_VOLUME,  /* the project's volume `source` */
    RULE_DOWNLOADS,      /* a volume of downloads, over the host's `seed` if there is one */
    RULE_COMPILER_CACHE, /* the project's volume for ccache and sccache */
    RULE_SHARED_COMPILER_CACHE, /* the one compiler cache of all projects that ask for it */
    RULE_SCRATCH,               /* a directory that starts empty and ends with the run */
    RULE_FILE,                  /* a file with the text `source` */
    RULE_LINK,                  /* a symlink to `source` */
    RULE_MASK,   /* something that can be neither read nor written, for the host's `source` */
    RULE_RECORD, /* the run's view of the record */
    RULE_SOCKET, /* the socket to the record's server */
    RULE_PROC,
    RULE_TERMINALS,
} RuleKind;

typedef struct {
    RuleKind kind;
    Access access;
    char *path; /* inside */
    char *source;
    char *seed;
    gboolean own_layer;    /* downloads that a run must not write to directly */
    gboolean is_second;    /* the rule repeats another: see second_place.h */
    gboolean is_preferred; /* a second rule at the relative path that the user typed */
    char *origin;          /* "default", "preset NAME", "FILE:LINE" or "flag --NAME" */
    gboolean unshared;     /* downloads that stay with the checkout */
} Rule;

typedef struct {
    char *name;
    char *value;
    char *origin;
    gboolean asked; /* named by the user, so its value may be a secret */
} Variable;

typedef struct {
    gint64 value; /* milliseconds, bytes or processes; 0 for no limit */
    char *text;   /* as it was typed */
    char *origin;
} Limit;

typedef enum {
    PURPOSE_RUN,
    PURPOSE_FINGERPRINT, /* only to learn a run's fingerprint, so no checkout is needed */
    PURPOSE_CHECK, /* nothing of the caller's that varies gets in, and nothing written lasts */
    PURPOSE_CHECK_WITH_GIT,
} Purpose;

typedef struct {
    char *checkout;  /* the checkout's root on the host */
    char *hook_dir;  /* the host's git directory, if a hook's arguments may name it; or NULL */
    char *workspace; /* the workspace's path inside */
    char *directory; /* the command's working directory, relative to both */
    /* Sorted by path. The deepest rule above a path decides; a path below none does not exist. */
    GPtrArray *rules;
    /* Rules that have no effect of their own: outranked, or denials of what is absent anyway. */
    GPtrArray *idle;
    GPtrArray *variables;
    GPtrArray *exports;          /* globs, relative to the workspace */
    GPtrArray *required_exports; /* the exports that a flag names, which have to match something */
    GPtrArray *follows;          /* globs of the inputs whose changes the project's build follows */
    GPtrArray *to_create; /* berth's own directories on the host, which must exist to be masked */
    GPtrArray *missing;   /* read-write grants, to be made as directories when the command starts */
    GPtrArray *remarks;   /* for the user, on what does not show or apply as it was asked to */
    /* The files of certificates that the user's settings name. */
    GPtrArray *certificates;
    Scope *scope;
    const Backend *backend;
    gboolean live;
    gboolean hermetic;         /* the policy is for a check */
    char *net;                 /* the origin of the grant, or NULL */
    GPtrArray *hosts;          /* AllowedHost; none under `net` */
    GArray *published;         /* PublishedPort; none under `net` */
    gboolean has_cache_server; /* the command may start sccache */
    gboolean has_record;
    Clearance clearance; /* what the run may read of the record, or inherit */
    gboolean capped;     /* net_ceiling has lowered the clearance */
    GPtrArray *writable; /* the domains that the run may write to */
    Limit timeout;
    Limit memory;
    Limit pids;
    char *git_write; /* the origin of the grant, or NULL */
} Policy;

void policy_free(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* Adds one of the `remarks`. */
void policy_warn(Policy *policy, const char *format, ...) G_GNUC_PRINTF(2, 3);
