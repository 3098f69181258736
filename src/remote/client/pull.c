#include "remote/client/pull.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "remote/client/import.h"
#include "remote/client/names.h"
#include "share/machine.h"
#include "share/reasons.h"
#include "store/census.h"
#include "store/layer_cache.h"
#include "store/step_index.h"
#include "store/usage.h"

enum {
    MAX_LOCAL_LAYERS = 6,
    MAX_WORTH_MS = 30 * 60 * 1000,
};

void pull_clear(Pull *pull)
{
    json_decref(pull->passed_over);
    json_decref(pull->pulled);
}

static json_t *list_local_layers(const Store *store)
{
    g_autofree char *parent = path_join(store->project_dir, "snapshots");
    g_autoptr(GPtrArray) dirs = layer_cache_list(parent);
    json_t *layers = json_array();
    for (guint i = 0; i < MIN(dirs->len, MAX_LOCAL_LAYERS); i++) {
        g_autofree char *layer = path_join(dirs->pdata[i], "layer");
        json_array_append_new(layers, json_bytes(layer));
    }
    return layers;
}

/* Waiting much longer than the build took cannot pay. */
static gint64 find_limit(const Pull *pull, const Remote *remote, const Manifest *snapshot)
{
    gint64 cost = 0;
    for (guint i = 0; i < snapshot->steps->len; i++)
        cost += ((Step *)snapshot->steps->pdata[i])->cost_ms;
    return pull->bounded ? remote->patience_ms + MIN(2 * cost, MAX_WORTH_MS) : 0;
}

static gboolean fetch(const Pull *pull, Remote *remote, const json_t *found, Manifest *snapshot,
                      const char *dir, GError **error)
{
    const Context *context = pull->context;
    g_autoptr(Scratch) scratch = scratch_new(context->store, error);
    if (!scratch)
        return FALSE;
    snapshot->dir = path_join(scratch->path, "snapshot");
    g_autofree char *layer = path_join(snapshot->dir, "layer");
    g_autofree char *tree = path_join(snapshot->dir, "tree");
    g_autofree char *parent = path_parent(dir);
    if (!dir_ensure(layer, error) || !dir_ensure(parent, error))
        return FALSE;
    json_t *request = json_pack(
        "{ss so so so sI sI}", "listing", json_get_string(found, "listing"), "root",
        json_bytes(layer), "tree", json_bytes(tree), "layers", list_local_layers(context->store),
        "newest", (json_int_t)snapshot->newest, "max_size", (json_int_t)context_max_size(context));
    g_autoptr(json_t) answer =
        remote_call(remote, "fetch", request, find_limit(pull, remote, snapshot), error);
    if (!answer || !import_snapshot(snapshot, pull->sources, context->observer, error))
        return FALSE;

    g_free(snapshot->census);
    snapshot->census = census_take(snapshot->dir);
    snapshot->bottom_bytes = usage_of(layer);
    snapshot->made = time_now(CLOCK_REALTIME);
    for (guint i = 0; i < snapshot->steps->len; i++)
        ((Step *)snapshot->steps->pdata[i])->born = snapshot->made;
    snapshot->written = moment_now();
    /* Another run may have pulled the same snapshot meanwhile. */
    return manifest_save(snapshot, error) &&
           (rename(snapshot->dir, dir) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
            error_errno(error, "cannot move '%s'", snapshot->dir));
}

static gboolean take(Pull *pull, Remote *remote, const json_t *found, Manifest *snapshot,
                     GError **error)
{
    const Store *store = pull->context->store;
    /* Which of its sources have content here depends on the checkout. */
    g_autofree char *text = g_strdup_printf(
        "%s %s %s %" G_GINT64_FORMAT, json_get_string(found, "id"),
        pull->share_request->summary.sources, moment_now().boot, store_project_reset_at(store));
    g_autofree char *id = hash_text_to_id(text);
    g_autofree char *dir = snapshot_dir(store->project_dir, id);
    if ((access(dir, F_OK) < 0 && !fetch(pull, remote, found, snapshot, dir, error)) ||
        !step_index_publish(store, snapshot, dir, error))
        return FALSE;
    pull->pulled = remote_describe(remote, id, snapshot->head, snapshot->signer);
    return TRUE;
}

static gboolean is_wanted(const Pull *pull, const Step *step)
{
    const Choice *local = pull->local;
    for (guint i = 0; local && i < local->adoptions->len; i++)
        if (g_str_equal(((Adoption *)local->adoptions->pdata[i])->step->line, step->line))
            return FALSE;
    if (!local)
        return TRUE;
    const Manifest *own = local->manifest;
    gboolean needs_configure =
        request_find_configurer(pull->share_request->request, pull->share_request->tree) < 0;
    return !(own &&
             (steps_find(own->steps, step->line) || strings_contain(own->cleaned, step->line))) &&
           (share_request_asks_for(pull->share_request, step) || step->kind == STEP_DEPENDENCIES ||
            step->kind == STEP_CACHE || (step->kind == STEP_CONFIGURE && needs_configure));
}

/* Why no step is of use here, as far as the manifest tells; NULL if one is. */
static char *find_step_mismatch(const Pull *pull, const Manifest *snapshot, const char **part)
{
    char *reason = NULL;
    for (guint i = snapshot->steps->len; i-- > 0;) {
        Candidate candidate = {.snapshot = snapshot, .step = snapshot->steps->pdata[i]};
        if (!is_wanted(pull, candidate.step))
            continue;
        Adopter adopter = share_request_adopter(pull->share_request, candidate.step);
        adopter.project_reset_at = 0;
        Ruling ruling = rule_judge(&candidate, &adopter);
        if (!ruling.miss || (!pull->local && ruling.miss == MISS_SPECIAL)) {
            g_free(reason);
            return NULL;
        }
        if (!reason)
            reason = reasons_describe(&ruling, &candidate, &adopter, part);
    }
    *part = reason ? *part : "recipe";
    return reason ? reason : g_strdup("it was made by other commands, or with other arguments");
}

/* Returns the snapshot if it fits. Otherwise notes why not, and also sets *refusal if the remote is
 * at fault. */
static Manifest *judge(Pull *pull, const Remote *remote, const json_t *machine, const json_t *found,
                       const char **refusal)
{
    const json_t *theirs = json_object_get(found, "snapshot");
    const char *part = json_get_string(found, "part");
    g_autofree char *reason = theirs ? NULL : g_strdup(json_get_string(found, "problem"));
    g_autoptr(Manifest) snapshot =
        theirs ? manifest_from_remote(pull->context->store, theirs, remote->url,
                                      json_get_string(found, "signer"))
               : NULL;
    if (snapshot && !(reason = machine_find_mismatch(machine, theirs, &part)) &&
        !(reason = find_step_mismatch(pull, snapshot, &part)))
        return g_steal_pointer(&snapshot);
    if (!theirs && !*refusal && !g_str_equal(part, "format"))
        *refusal = json_get_string(found, "problem");
    g_autofree char *id = g_strndup(json_get_string(found, "id"), SUMMARY_ID_SIZE - 1);
    reasons_add(pull->passed_over, id, remote->url, NULL, part, reason);
    return NULL;
}

static gboolean search(Pull *pull, Remote *remote, GError **error)
{
    const Context *context = pull->context;
    pull->unreachable = TRUE;
    g_autoptr(json_t) machine = machine_describe(context->settings, error);
    if (!machine)
        return FALSE;
    Naming naming = {.store = context->store,
                     .checkout = context->checkout,
                     .sources = pull->sources,
                     .machine = machine};
    json_t *request = json_pack(
        "{so so}", "groups",
        names_to_search(&naming, pull->share_request->fingerprint, pull->share_request->request),
        "trusted", json_bytes_array(pull->share_request->trusted));
    g_autoptr(json_t) answer =
        remote_call(remote, "look-up", request, pull->bounded ? remote->patience_ms : 0, error);
    if (!answer)
        return FALSE;
    pull->unreachable = FALSE;

    const json_t *all = json_object_get(answer, "found");
    const char *refusal = NULL;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *found = json_array_get(all, i);
        g_autoptr(Manifest) snapshot = judge(pull, remote, machine, found, &refusal);
        if (snapshot)
            return take(pull, remote, found, snapshot, error);
    }
    return !refusal || error_set(error, "the nearest snapshot is refused: %s", refusal);
}

gboolean pull_nearest(Pull *pull, GError **error)
{
    Remote remote;
    pull->passed_over = json_array();
    return remote_init(&remote, pull->context->settings, pull->context->observer, error) &&
           (search(pull, &remote, error) ||
            error_prefix(error, "cannot pull from '%s'", remote.url));
}

json_t *pull_execute(Context *context, GError **error)
{
    if (!context_open_for_run(context, error))
        return NULL;
    g_autoptr(Sources) sources = context_scan(context, error);
    if (!sources)
        return NULL;
    g_auto(ShareRequest) share_request =
        context_share_request(context, context->policy, NULL, sources);
    share_request.summary = summary_of(sources->tree);
    g_auto(Pull) pull = {.context = context, .share_request = &share_request, .sources = sources};
    auto_fd int pin = store_pin_snapshots(context->store);
    if (!pull_nearest(&pull, error))
        return NULL;
    fd_close(&pin);

    const json_t *nearest = json_array_get(pull.passed_over, 0);
    if (!pull.pulled && nearest)
        error_set(error, "the nearest snapshot on the remote does not fit: %s",
                  json_get_string(nearest, "reason"));
    else if (!pull.pulled)
        error_set(error, "the remote has no snapshot of this commit, its ancestors, its branch or "
                         "the default branch");
    return json_incref(pull.pulled);
}
