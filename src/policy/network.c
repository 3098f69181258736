#include "policy/network.h"

#include "base/error.h"

static gboolean is_flag(const char *origin)
{
    return g_str_has_prefix(origin, "flag");
}

/* --net includes all that --allow-host and --publish grant. Dropping a flag that asks for less
 * would widen a run. */
static gboolean add_net(Policy *policy, const Settings *settings, GError **error)
{
    if (!settings_boolean(settings, KEY_NET))
        return TRUE;
    const char *origin = settings_last(settings, KEY_NET)->origin;
    const Setting *narrower[] = {settings_last(settings, KEY_ALLOW_HOSTS),
                                 settings_last(settings, KEY_PUBLISH)};
    if (narrower[0] && is_flag(narrower[0]->origin) && !is_flag(origin))
        return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(narrower); i++) {
        const Setting *setting = narrower[i];
        if (setting && is_flag(setting->origin))
            return error_set(error,
                             "--%s needs a network of the run's own, but it has the host's (%s); "
                             "drop one of them",
                             key_info(setting->key)->flag, origin);
        if (setting)
            policy_warn(policy, "%s (%s) has no effect, as the run has the host's network (%s)",
                        key_info(setting->key)->name, setting->origin, origin);
    }
    policy->net = g_strdup(origin);
    return TRUE;
}

static void add_host(Policy *policy, const Setting *setting)
{
    g_autoptr(AllowedHost) host = allowed_host_parse(setting->value, NULL);
    for (guint i = 0; i < policy->hosts->len; i++) {
        const AllowedHost *other = policy->hosts->pdata[i];
        if (other->port == host->port && g_str_equal(other->name, host->name))
            return;
    }
    host->origin = g_strdup(setting->origin);
    g_ptr_array_add(policy->hosts, g_steal_pointer(&host));
}

static gboolean add_published(Policy *policy, const Setting *setting, GError **error)
{
    PublishedPort added = {0};
    published_port_parse(setting->value, &added, NULL);
    if (hosts_allow(policy->hosts, "127.0.0.1", added.port) ||
        hosts_allow(policy->hosts, "::1", added.port))
        return error_set(error,
                         "cannot publish port %u (%s): inside, that is the host's service which "
                         "--allow-host grants",
                         added.port, setting->origin);
    for (guint i = 0; i < policy->published->len; i++) {
        const PublishedPort *other = &g_array_index(policy->published, PublishedPort, i);
        if (other->port == added.port && other->host_port == added.host_port)
            return TRUE;
    }
    added.origin = g_strdup(setting->origin);
    g_array_append_val(policy->published, added);
    return TRUE;
}

gboolean network_grants_add(Policy *policy, const Settings *settings, Purpose purpose,
                            GError **error)
{
    if (!add_net(policy, settings, error))
        return FALSE;
    if (policy->net)
        return TRUE;
    const Setting *setting;
    for (guint i = 0; (setting = settings_next(settings, KEY_ALLOW_HOSTS, &i));)
        add_host(policy, setting);
    for (guint i = 0; (setting = settings_next(settings, KEY_PUBLISH, &i));)
        if (!add_published(policy, setting, error))
            return FALSE;
    const char *origin = policy_find_network_grant(policy);
    return !origin || policy->backend->isolates || purpose == PURPOSE_FINGERPRINT ||
           error_set(error,
                     "the %s back end cannot %s (%s); use --backend namespaces, or --net for the "
                     "host's whole network",
                     policy->backend->name,
                     policy->hosts->len > 0 ? "keep a run to some hosts" : "publish a port",
                     origin);
}

gboolean policy_is_online(const Policy *policy)
{
    return policy->net || policy->hosts->len > 0;
}

const char *policy_find_network_grant(const Policy *policy)
{
    if (policy->hosts->len > 0)
        return ((AllowedHost *)policy->hosts->pdata[0])->origin;
    return policy->published->len > 0 ? g_array_index(policy->published, PublishedPort, 0).origin
                                      : policy->net;
}
