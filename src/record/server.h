/* The processes that serve a view. */
#pragma once

#include "base/observer.h"
#include "policy/clearance.h"
#include "store/store.h"

/* Serves a run, as service.h asks on the socket `control`, until that is shut down. */
void server_serve_run(int control);

/* Serves on the host until `dir` is unmounted or a signal asks to stop. Without domains in
 * `granted` it serves all. */
gboolean server_serve_host(const Store *store, const char *dir, const Clearance *granted,
                           Observer *observer, GError **error);
