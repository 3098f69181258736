#include "launch/compiler_cache.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/compiler_caches.h"
#include "policy/environment.h"
#include "policy/presets.h"
#include "store/volume.h"

/* Runs share a directory of the volume only if the same is denied to them, as an object file holds
 * what it was compiled from. After `reset --project`, a project starts a new one. */
static char *name_part(const Task *task, const Rule *rule)
{
    g_autoptr(GPtrArray) denied = strings_copy(task->policy->scope->denied);
    strings_sort(denied);
    g_autofree char *globs = strings_join(denied, "\n");
    gint64 reset_at =
        rule->kind == RULE_COMPILER_CACHE ? store_project_reset_at(task->context->store) : 0;
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT "\n%s", reset_at, globs);
    return hash_text_to_id(text);
}

gboolean compiler_cache_bind(const Task *task, Rule *rule, GError **error)
{
    const Store *store = task->context->store;
    if (store->unshared)
        rule->access = ACCESS_READ_ONLY;
    g_autofree char *volume =
        volume_open_compiler_cache(store, rule->kind == RULE_SHARED_COMPILER_CACHE, error);
    if (!volume)
        return FALSE;
    g_autofree char *part = name_part(task, rule);
    rule->source = path_join(volume, part);
    if (!dir_ensure(rule->source, error))
        return FALSE;
    /* A cache could not make its directory in a read-only volume. */
    g_auto(GStrv) caches = presets_list("compiler caches", "programs");
    for (char **cache = caches; *cache; cache++) {
        g_autofree char *dir = path_join(rule->source, *cache);
        mkdir(dir, 0700);
    }
    return TRUE;
}

/* While the socket is bound, the kernel gives its port to nobody who asks for a free one. A server
 * that names the port can still listen on it, since both sockets have SO_REUSEADDR. */
static char *reserve_port(int *fd, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(*fd, (struct sockaddr *)&address, &size) < 0 ||
        setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0) {
        error_errno(error, "cannot reserve a port for sccache");
        return NULL;
    }
    return g_strdup_printf("%u", ntohs(address.sin_port));
}

GStrv compiler_cache_list_variables(const Task *task, const GPtrArray *rules, int *port,
                                    GError **error)
{
    const Policy *policy = task->policy;
    GPtrArray *list = environment_list(policy, FALSE);
    g_ptr_array_add(list, NULL);
    g_auto(GStrv) variables = (GStrv)g_ptr_array_free(list, FALSE);
    const Rule *rule = compiler_caches_find_rule(rules);
    if (rule && rule->access != ACCESS_READ_WRITE)
        variables = compiler_caches_set_read_only(variables);
    if (!policy->has_cache_server || (policy->backend->isolates && !policy->net))
        return g_steal_pointer(&variables);

    /* On the host's network, the usual port leads to the host's server or to another run's. Only
     * versions of sccache that know no unix socket use the port. Under landlock, where /tmp is
     * refused, the socket is an abstract one. */
    g_autofree char *address = policy->backend->fixes_paths
                                   ? g_strdup("/tmp/sccache.socket")
                                   : g_strconcat("\\x00berth-sccache-", task->run, NULL);
    variables = g_environ_setenv(variables, "SCCACHE_SERVER_UDS", address, FALSE);
    g_autofree char *number = policy->net ? reserve_port(port, error) : NULL;
    if (number)
        variables = g_environ_setenv(variables, "SCCACHE_SERVER_PORT", number, FALSE);
    return number || !policy->net ? g_steal_pointer(&variables) : NULL;
}
