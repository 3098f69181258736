#include "gitwrite/host.h"

#include <string.h>

#include "base/path.h"
#include "tree/git_config.h"

static gboolean is_on(const char *value)
{
    static const char *const off[] = {"", "0", "false", "no", "off", NULL};
    g_autofree char *word = g_ascii_strdown(value ? value : "", -1);
    return !g_strv_contains(off, word);
}

Host *host_open(const Checkout *checkout, GError **error)
{
    g_autoptr(Git) git = git_config_start(checkout, error);
    GBytes *settings = git ? git_wait(git, 1, error) : NULL;
    if (!settings)
        return NULL;
    gboolean is_sha256 =
        g_strcmp0(git_config_get(settings, "extensions.objectformat"), "sha256") == 0;
    Host *host = g_new(Host, 1);
    *host = (Host){.checkout = checkout,
                   .settings = settings,
                   .id_length = 2 * (gsize)g_checksum_type_get_length(is_sha256 ? G_CHECKSUM_SHA256
                                                                                : G_CHECKSUM_SHA1),
                   .is_partial = git_config_get(settings, "extensions.partialclone") != NULL,
                   .is_sparse = is_on(git_config_get(settings, "core.sparsecheckout"))};
    for (const char *field = NULL; (field = git_next_field(settings, field));)
        host->is_partial |= g_pattern_match_simple("remote.*.promisor\ntrue", field);
    return host;
}

void host_free(Host *host)
{
    g_bytes_unref(host->settings);
    g_free(host);
}

char *host_ask(const Host *host, GitCall call, int max_status, GError **error)
{
    g_autoptr(GPtrArray) args = g_ptr_array_new();
    g_ptr_array_add(args, (char *)"-c");
    g_ptr_array_add(args, (char *)"core.hooksPath=/dev/null");
    for (const char *const *arg = call.args; *arg; arg++)
        g_ptr_array_add(args, (char *)*arg);
    g_ptr_array_add(args, NULL);
    call.args = (const char *const *)args->pdata;
    g_autoptr(Git) git = checkout_call_git(host->checkout, call, error);
    g_autoptr(GBytes) output = git ? git_wait(git, max_status, error) : NULL;
    return output ? g_strchomp(g_strdup(g_bytes_get_data(output, NULL))) : NULL;
}

gboolean host_run(const Host *host, GitCall call, GError **error)
{
    g_autofree char *output = host_ask(host, call, 0, error);
    return output != NULL;
}

Refs *host_list_refs(const Host *host, GError **error)
{
    g_autofree char *listing = host_ask(host, (GitCall){.args = GIT_ARGS("show-ref")}, 1, error);
    Refs *refs = listing ? refs_new() : NULL;
    if (refs)
        refs_parse_list(refs, listing, host->id_length);
    return refs;
}

GPtrArray *host_list_stash(const Host *host, GError **error)
{
    GitCall call = {.args = GIT_ARGS("log", "--walk-reflogs", "--no-show-signature", "--no-notes",
                                     "--format=%H %H %cn <%ce> %ct +0000%x09%gs",
                                     "--ignore-missing", REFS_STASH, "--")};
    g_autofree char *listing = host_ask(host, call, 0, error);
    if (!listing)
        return NULL;
    GPtrArray *log = refs_parse_log(listing, host->id_length);
    for (guint i = 0; i < log->len / 2; i++) {
        gpointer newer = log->pdata[i];
        log->pdata[i] = log->pdata[log->len - 1 - i];
        log->pdata[log->len - 1 - i] = newer;
    }
    for (guint i = 0; i < log->len; i++) {
        LogEntry *entry = log->pdata[i];
        g_free(entry->before);
        entry->before = i > 0 ? g_strdup(((LogEntry *)log->pdata[i - 1])->after) : NULL;
    }
    return log;
}

char *host_find_index(const Host *host)
{
    const Checkout *checkout = host->checkout;
    return checkout->hook_index ? g_strdup(checkout->hook_index)
                                : path_join(checkout->git_dir, "index");
}

char *host_find_lfs_objects(const Host *host)
{
    const char *named = git_config_get(host->settings, "lfs.storage");
    g_autofree char *storage =
        g_canonicalize_filename(named && *named ? named : "lfs", host->checkout->common_dir);
    return path_join(storage, "objects");
}
