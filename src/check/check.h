/* What the parts of a check share: its terms, its caveats and the launch of its commands. */
#pragma once

#include "check/source_layer.h"
#include "launch/launch.h"
#include "launch/report.h"

#include "workspace/throwaway.h"

typedef struct {
    const char *revision; /* or a range */
    char *const *argv;
    gboolean git;
    gboolean warm;
    const char *prepare; /* shell text, or NULL */
    gboolean prepare_net;
    const Settings *prepare_hosts;   /* of KEY_ALLOW_HOSTS */
    const GPtrArray *prepare_inputs; /* as typed */
    const GPtrArray *pins;           /* as typed */
    const GPtrArray *without;        /* submodules, as typed */
    const char *pin_from;            /* NULL for HEAD */
} CheckRequest;

gboolean check_is_range(const CheckRequest *request);

/* The terms of one commit's check. The parts of the check read them, and add to `caveats` and
 * `report`. */
typedef struct {
    const Context *context;
    const CheckRequest *request;
    GitObjects *objects;
    const Commit *commit; /* NULL if the commit was not found */
    const Policy *policy; /* NULL if the policy could not be resolved */
    gboolean copy;        /* overlays are not to be used */
    Throwaway *throwaway;
    json_t *caveats;
    Report *report;
} Check;

void check_add_caveat(const Check *check, const char *kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The path in the tree that a user means by the argument of `flag`. */
char *check_find_path(const Check *check, const char *typed, const char *flag, GError **error);

/* A command of a check. Nothing that it writes lasts. */
typedef struct {
    const Policy *policy;
    char *const *argv;
    WorkspaceView view;
    const Sources *sources;      /* may be NULL */
    const CachedLayer *prepared; /* the install step whose downloads it starts with, or NULL */
    const char *downloads;       /* where the command's own downloads go, or NULL */
} CheckTask;

gboolean check_launch(const Check *check, const CheckTask *task, Ending *ending, GError **error);
