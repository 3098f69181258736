#include "remote/client/push.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/places.h"
#include "remote/client/helper.h"
#include "remote/client/names.h"
#include "remote/client/parcel.h"
#include "share/machine.h"

#define NO_BUILD "this checkout has no build; make one with 'berth run'"

enum {
    MAX_BASES = 2,
    RUN_PATIENCE = 240, /* a run gives its upload this many times remote_timeout */
};

typedef struct {
    const Context *context;
    Remote remote;
    const Manifest *snapshot;
    const Manifest *parcel; /* the part of the snapshot that is sent */
    Naming naming;
    gboolean force;
    gboolean bounded;
} Push;

static gboolean check_pushable(const Context *context, const Manifest *snapshot, GError **error)
{
    if (!snapshot || snapshot->steps->len == 0)
        return error_set(error, NO_BUILD);
    if (!snapshot->shared || context->store->unshared ||
        !settings_boolean(context->settings, KEY_SHARE))
        return error_set(error, "this checkout is under --no-share; 'berth reset' ends that");
    if (snapshot->names_real_paths)
        return error_set(error, "the build may name this checkout's real paths, as it was made "
                                "under landlock or past the shim");
    Label ceiling = settings_label(context->settings, KEY_CEILING);
    if (snapshot->holds.label > ceiling)
        return error_set(error,
                         "the build holds %s data of the record, above the remote's ceiling of %s",
                         label_name(snapshot->holds.label), label_name(ceiling));
    return TRUE;
}

static Manifest *seal_for_push(const Context *context, Workspace *workspace, const Sources *sources,
                               GPtrArray **lines, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Manifest) own = workspace_describe(workspace, &cause);
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    return check_pushable(context, own, error) &&
                   (*lines = parcel_choose(context, own, sources, error))
               ? workspace_seal(workspace, error)
               : NULL;
}

/* The listings of the nearest snapshots on the remote, which say what need not be sent. */
static json_t *find_bases(Push *push, GError **error)
{
    const GPtrArray *steps = push->parcel->steps;
    const Step *last = steps->pdata[steps->len - 1];
    json_t *request =
        json_pack("{so so}", "groups", names_to_search(&push->naming, last->fingerprint, NULL),
                  "trusted", json_bytes_array(push->context->trusted_keys));
    g_autoptr(json_t) answer = remote_call(&push->remote, "look-up", request,
                                           push->bounded ? push->remote.patience_ms : 0, error);
    json_t *bases = answer ? json_array() : NULL;
    const json_t *found = json_object_get(answer, "found");
    for (size_t i = 0; !push->force && i < MIN(json_array_size(found), MAX_BASES); i++)
        json_array_append(bases, json_object_get(json_array_get(found, i), "listing"));
    return bases;
}

static json_t *transfer(Push *push, GError **error)
{
    const Manifest *snapshot = push->parcel;
    const Sources *sources = push->naming.sources;
    g_autoptr(json_t) bases = find_bases(push, error);
    if (!bases)
        return NULL;
    g_autofree char *root = path_join(snapshot->dir, "layer");
    g_autofree char *features = g_strdup(snapshot->cpu);
    g_auto(GStrv) cpu = g_strsplit(g_strstrip(features), " ", -1);
    gboolean is_native = FALSE;
    for (guint i = 0; i < snapshot->steps->len; i++)
        is_native |= ((Step *)snapshot->steps->pdata[i])->is_native;

    json_t *described = manifest_to_remote(snapshot, sources->head, sources->branch);
    json_object_set_new(described, "native", json_boolean(is_native));
    json_object_update(described, (json_t *)push->naming.machine);
    json_object_set_new(described, "cpu", json_text_array(cpu));
    g_autofree char *tree = path_join(snapshot->dir, "tree");
    g_autofree char *key_file = places_signing_key();
    json_t *request = json_pack("{so so so so so sO sb}", "snapshot", described, "refs",
                                names_to_push(&push->naming, snapshot->steps), "root",
                                json_bytes(root), "tree", json_bytes(tree), "key_file",
                                json_bytes(key_file), "bases", bases, "force", push->force);
    g_autoptr(json_t) answer =
        remote_call(&push->remote, "push", request,
                    push->bounded ? push->remote.patience_ms * RUN_PATIENCE : 0, error);
    return answer ? remote_describe(&push->remote, manifest_snapshot_id(push->snapshot),
                                    sources->head, json_get_string(answer, "signer"))
                  : NULL;
}

static void announce(const Push *push, const json_t *pushed)
{
    g_autofree char *size = text_format_size(json_get_integer(pushed, "sent_bytes"));
    gboolean is_signed = g_str_has_prefix(json_get_string(pushed, "signer"), PUBLIC_KEY_PREFIX);
    observer_tell(push->context->observer, NOTICE_STATUS,
                  "pushed snapshot %.8s to '%s': %s sent, %s", manifest_snapshot_id(push->snapshot),
                  push->remote.url, size, is_signed ? "signed" : "unsigned");
}

json_t *push_workspace(const Context *context, Workspace *workspace, gboolean force,
                       gboolean bounded, GError **error)
{
    g_autoptr(Workspace) held = workspace;
    Push push = {.context = context, .force = force, .bounded = bounded};
    if (!remote_init(&push.remote, context->settings, context->observer, error))
        return NULL;
    auto_fd int pin = store_pin_snapshots(context->store);
    g_autoptr(Sources) sources = context_scan(context, error);
    g_autoptr(GPtrArray) lines = NULL;
    g_autoptr(Manifest) snapshot =
        sources ? seal_for_push(context, held, sources, &lines, error) : NULL;
    g_clear_pointer(&held, workspace_free);
    g_autoptr(Scratch) scratch = snapshot ? scratch_new(context->store, error) : NULL;
    g_autoptr(Manifest) parcel =
        scratch ? parcel_pack(context->store, snapshot, lines, scratch->path, error) : NULL;
    g_autoptr(json_t) machine = parcel ? machine_describe(context->settings, error) : NULL;

    push.snapshot = snapshot;
    push.parcel = parcel;
    push.naming = (Naming){.store = context->store,
                           .checkout = context->checkout,
                           .sources = sources,
                           .machine = machine};
    json_t *pushed = machine ? transfer(&push, error) : NULL;
    if (pushed)
        announce(&push, pushed);
    else
        error_prefix(error, "cannot push to '%s'", push.remote.url);
    return pushed;
}

json_t *push_execute(Context *context, gboolean force, GError **error)
{
    g_autoptr(Workspace) workspace =
        context_open_for_run(context, error)
            ? workspace_open(context->store, context->checkout, context->observer, error)
            : NULL;
    return workspace && workspace_recover(workspace, error)
               ? push_workspace(context, g_steal_pointer(&workspace), force, FALSE, error)
               : NULL;
}
