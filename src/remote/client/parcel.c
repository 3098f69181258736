#include "remote/client/parcel.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "share/machine.h"
#include "share/reasons.h"
#include "tree/tree_file.h"
#include "workspace/compose.h"

#define OR_DIRTY ", or give --dirty"

/* Checks that the checkout equals the commit, and that the workspace's sources equal the
 * checkout's. */
static gboolean check_committed(const Context *context, const Tree *tree, const Sources *sources,
                                GError **error)
{
    if (!*sources->head)
        return error_set(error, "this checkout has no commit; make one" OR_DIRTY);
    g_autofree char *shown = checkout_find_uncommitted(context->checkout, NULL, error);
    g_autofree char *path =
        shown && !*shown ? checkout_find_overlooked(context->checkout, error) : g_strdup(shown);
    if (!path || *path)
        return path && error_set(error, "'%s' is not committed; commit it" OR_DIRTY, path);
    g_autoptr(GArray) changes = tree_diff(tree, sources->tree);
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (change_is_source(change) &&
            (change->after ? change->after : change->before)->role != ROLE_LENT)
            return error_set(error,
                             "the last build was not made from this commit: '%s' differs; build "
                             "again" OR_DIRTY,
                             change_path(change));
    }
    return TRUE;
}

/* A pushed step's outputs must come from nothing but the commit's files. */
static char *find_input_obstacle(const Manifest *own, const Step *step, const Tree *tree)
{
    for (guint i = 0; i < tree_size(step->inputs); i++)
        if (entry_has(tree_entry(step->inputs, i), INPUT_PRIVATE))
            return g_strdup_printf("`%s` read '%s', which is private; give --dirty to push it all "
                                   "the same",
                                   step->name, tree_entry(step->inputs, i)->path);
    Findings here = {.tree = tree, .steps = own->steps, .head = own->head};
    Difference difference = inputs_compare(step, tree, &here);
    gboolean has_run = *step->command && g_str_equal(step->sources, own->summary.sources);
    if (difference.unfollowed)
        return g_strdup_printf("`%s` was made from another '%s'; make it anew" OR_DIRTY, step->name,
                               difference.unfollowed->path);
    return difference.distance > 0 && !has_run
               ? g_strdup_printf("`%s` last ran on other sources; run it again, with each of its "
                                 "targets" OR_DIRTY,
                                 step->name)
               : NULL;
}

static char *object(const Context *context, const Manifest *own, Step *step, const Tree *tree,
                    const char *system)
{
    Candidate candidate = {.snapshot = own, .step = step};
    Ruling ruling = rule_judge(&candidate, NULL);
    if (!ruling.miss && !g_str_equal(step->system, system))
        ruling.miss = MISS_SYSTEM;
    if (!ruling.miss && !step_load_inputs(step, own->dir))
        ruling.miss = MISS_DAMAGED;
    if (!ruling.miss)
        return settings_boolean(context->settings, KEY_DIRTY)
                   ? NULL
                   : find_input_obstacle(own, step, tree);
    const char *part;
    g_autofree char *reason = reasons_describe(&ruling, &candidate, NULL, &part);
    return g_strdup_printf("`%s` is not shared: %s", step->name, reason);
}

GPtrArray *parcel_choose(const Context *context, const Manifest *own, const Sources *sources,
                         GError **error)
{
    g_autoptr(Tree) tree = manifest_load_tree(own);
    if (!tree) {
        error_set(error, "the metadata in '%s' is damaged", own->dir);
        return NULL;
    }
    if (!settings_boolean(context->settings, KEY_DIRTY) &&
        !check_committed(context, tree, sources, error))
        return NULL;
    g_autofree char *system = machine_name_system(context->store, context->settings);
    g_autoptr(GPtrArray) lines = strings_new();
    g_autoptr(GPtrArray) objections = strings_new();
    for (guint i = 0; i < own->steps->len; i++) {
        Step *step = own->steps->pdata[i];
        char *objection =
            step->kind == STEP_OTHER ? NULL : object(context, own, step, tree, system);
        if (step->kind != STEP_OTHER)
            g_ptr_array_add(objection ? objections : lines,
                            objection ? objection : g_strdup(step->line));
    }
    if (lines->len == 0) {
        error_set(error, "%s",
                  objections->len > 0
                      ? (char *)objections->pdata[objections->len - 1]
                      : "this checkout's outputs are never shared, as no build tool "
                        "that berth knows was seen to make them alone");
        return NULL;
    }
    for (guint i = 0; i < objections->len; i++)
        observer_tell(context->observer, NOTICE_WARNING, "left out of the push: %s",
                      (char *)objections->pdata[i]);
    return g_steal_pointer(&lines);
}

/* The times of these files must not count among the snapshot's. */
static gboolean add_step_file(const Tree *tree, const char *dir, const char *name, GError **error)
{
    g_autofree char *file = path_join(dir, name);
    return tree_save(tree, file, error) &&
           ((file_set_mtime_at(AT_FDCWD, file, 0) && file_set_mtime_at(AT_FDCWD, dir, 0)) ||
            error_errno(error, "cannot date '%s'", file));
}

static gboolean add_step_files(const Manifest *parcel, const Tree *tree, GError **error)
{
    g_autofree char *dir = path_join(parcel->dir, "layer/" PARCEL_STEPS);
    g_autofree char *cache = path_join(parcel->dir, "layer/cache");
    g_autoptr(Tree) outputs = tree_new();
    for (guint i = 0; i < tree_size(tree); i++)
        if (entry_is_output(tree_entry(tree, i)))
            tree_add_copy(outputs, tree_entry(tree, i))->stat = (FileStat){0};
    file_set_mtime_at(AT_FDCWD, cache, 0);
    if (!dir_ensure(dir, error) || !add_step_file(outputs, dir, PARCEL_OUTPUTS, error))
        return FALSE;
    for (guint i = 0; i < parcel->steps->len; i++) {
        Step *step = parcel->steps->pdata[i];
        if (!step_load_inputs(step, parcel->dir))
            return error_set(error, "the inputs of `%s` are lost", step->name);
        if (!add_step_file(step->inputs, dir, step->line, error))
            return FALSE;
    }
    return TRUE;
}

Manifest *parcel_pack(const Store *store, const Manifest *snapshot, const GPtrArray *lines,
                      const char *dir, GError **error)
{
    g_autoptr(Tree) whole = manifest_load_tree(snapshot);
    g_autoptr(GPtrArray) adoptions = g_ptr_array_new_with_free_func(g_free);
    g_autofree Stack *donors = g_new(Stack, lines->len);
    for (guint i = 0; i < lines->len; i++) {
        Adoption adoption = {.step = steps_find(snapshot->steps, lines->pdata[i]),
                             .keeps_results = TRUE};
        if (!whole || !step_load_inputs(adoption.step, snapshot->dir)) {
            error_set(error, "the metadata in '%s' is damaged", snapshot->dir);
            return NULL;
        }
        g_ptr_array_add(adoptions, g_memdup2(&adoption, sizeof adoption));
        donors[i] = (Stack){.manifest = snapshot, .tree = whole};
    }
    Composition composition = {
        .store = store,
        .own = snapshot,
        .blend = {.adoptions = adoptions, .donors = donors, .now = time_now(CLOCK_REALTIME)},
        .is_flat = TRUE};
    g_autofree char *place = path_join(dir, "parcel");
    g_autoptr(Tree) tree = NULL;
    g_autoptr(Manifest) parcel = compose_into(&composition, place, &tree, error);
    if (parcel)
        parcel->summary = snapshot->summary;
    return parcel && add_step_files(parcel, tree, error) ? g_steal_pointer(&parcel) : NULL;
}
