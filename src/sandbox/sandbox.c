#include "sandbox/sandbox.h"

#include "sandbox/in_place.h"
#include "sandbox/supervisor.h"

gboolean sandbox_enter(const Backend *backend, GError **error)
{
    return !backend->isolates || namespace_enter(error);
}

Network *sandbox_start_network(const Settings *settings)
{
    gboolean isolated =
        settings_backend(settings)->isolates && !settings_boolean(settings, KEY_NET);
    return isolated ? network_start() : NULL;
}

gboolean sandbox_execute(const Launch *launch, Ending *ending, GError **error)
{
    return (launch->policy->backend->isolates ? supervisor_execute
                                              : in_place_execute)(launch, ending, error);
}

void sandbox_release(Ending *ending)
{
    supervisor_release(ending);
}
