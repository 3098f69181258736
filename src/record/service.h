/* The record of one run, as the launcher sees it.
 *
 * The launcher mounts FUSE in its own mount namespace and hands the device to a child,
 * `berth-record serve`, which ends with it. So runs without a record load neither SQLite nor
 * libfuse, and the launcher has no thread when it forks. */
#pragma once

#include "base/observer.h"
#include "policy/policy.h"
#include "store/store.h"

typedef struct {
    const Store *store;
    const Policy *policy;
    const char *run;
    const char *mode;      /* "auto", "live" or "render" */
    const char *replay;    /* the id of the run to replay, or NULL */
    const Clearance *held; /* what the run inherits */
    Observer *observer;
} ServiceRequest;

typedef struct {
    Scratch *scratch;
    char *view;   /* the directory to show */
    char *socket; /* to the server */
    gboolean uses_fuse;
    char *fallback; /* why FUSE is not used, unless rendering was asked for */
    const Clearance *granted;
    Observer *observer;
    GPid server;
    int control;
} Service;

/* Mounts FUSE, with nothing serving it yet. Returns the device, or -1. */
int service_mount_view(const char *view, GError **error);

Service *service_start(const ServiceRequest *request, GError **error);

/* Call once the command's processes have ended. Raises `held` by what the run has read, and returns
 * how its reads compare with those of the replayed run, or JSON null. */
json_t *service_finish(Service *service, Clearance *held);

void service_free(Service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_free)
