/* Builds the snapshot that holds a Choice's adoptions, and explains where the outputs came from. */
#include "workspace/internal.h"

#include "base/text.h"
#include "share/tool.h"
#include "workspace/compose.h"
#include "workspace/layer.h"
#include "workspace/seal.h"

gboolean workspace_has_outputs(const Manifest *manifest, const Tree *tree)
{
    for (guint i = 0; i < tree_size(tree); i++)
        if (output_is_thing(tree_entry(tree, i)))
            return TRUE;
    g_autoptr(GPtrArray) layers = manifest_layers(manifest);
    g_autoptr(GPtrArray) caches = layer_list(layers, "cache");
    return caches->len > 0 || !manifest->lists_outputs;
}

static Manifest *compose_choice(Workspace *self, Choice *choice, const ShareRequest *share_request,
                                Tree **tree, GError **error)
{
    gboolean with_own = choice->manifest && workspace_has_outputs(choice->manifest, choice->tree);
    if (with_own && !manifest_snapshot_id(choice->manifest)) {
        Manifest *sealed = seal_workspace(self->dir, choice->manifest, error);
        if (!sealed)
            return NULL;
        manifest_free(choice->manifest);
        choice->manifest = sealed;
    }
    g_autofree Stack *donors = g_new(Stack, choice->adoptions->len + 1);
    for (guint i = 0; i < MAX(choice->adoptions->len, 1); i++) {
        const Donor *donor =
            choice->floor ? choice->floor : ((Adoption *)choice->adoptions->pdata[i])->donor;
        donors[i] = (Stack){.manifest = donor->manifest, .tree = donor->tree};
    }
    Stack own = {.manifest = choice->manifest, .tree = choice->tree};
    Composition composition = {.store = self->store,
                               .own = choice->manifest,
                               .blend = {.own = with_own ? &own : NULL,
                                         .adoptions = choice->adoptions,
                                         .donors = donors,
                                         .host = share_request->tree,
                                         .pending = choice->pending,
                                         .now = time_now(CLOCK_REALTIME)},
                               .is_flat = self->is_copy};
    Manifest *composed = compose_snapshot(&composition, tree, error);
    choice->continues &= with_own || !composed;
    return composed;
}

Manifest *workspace_adopt(Workspace *self, Choice *choice, const ShareRequest *share_request,
                          Tree **tree)
{
    if (choice->adoptions->len == 0 && !choice->floor)
        return NULL;
    self->has_written = TRUE;
    g_autoptr(GError) cause = NULL;
    Manifest *composed = compose_choice(self, choice, share_request, tree, &cause);
    if (!composed) {
        observer_tell(self->observer, NOTICE_WARNING, "cannot start from a snapshot: %s",
                      cause->message);
        g_ptr_array_set_size(choice->adoptions, 0);
        text_replace(&choice->shortfall, cause->message);
    }
    return composed;
}

static void describe_adoptions(GString *text, const GPtrArray *adoptions)
{
    for (guint i = 0; i < adoptions->len; i++) {
        const Adoption *adoption = adoptions->pdata[i];
        const Adoption *before = adoptions->pdata[i > 0 ? i - 1 : i];
        const Adoption *after = adoptions->pdata[MIN(i + 1, adoptions->len - 1)];
        const Manifest *from = adoption->donor->manifest;
        if (i > 0 && before->donor == adoption->donor)
            g_string_append(text, ", ");
        else
            g_string_append_printf(text, "%sfrom snapshot %.8s of '%s' (", i > 0 ? " and " : "",
                                   manifest_snapshot_id(from), from->checkout);
        g_string_append_printf(text, "%s%s%s", adoption->step->name,
                               adoption->step->kind == STEP_CACHE ? "'s cache" : "",
                               i + 1 < adoptions->len && after->donor == adoption->donor ? ""
                                                                                         : ")");
    }
}

static char *explain_cold(const Workspace *self, const Choice *choice)
{
    const json_t *nearest = json_array_get(choice->passed_over, 0);
    if (nearest && !self->use.policy->backend->fixes_paths &&
        g_str_equal(json_get_string(nearest, "part"), "path"))
        return g_strdup("under landlock, a checkout starts only from its own builds there");
    if (choice->shortfall || nearest)
        return g_strdup_printf("the nearest build does not fit: %s",
                               choice->shortfall ? choice->shortfall
                                                 : json_get_string(nearest, "reason"));
    return g_strdup("this project has no earlier build that this command could use");
}

char *workspace_explain(const Workspace *self, const Choice *choice,
                        const ShareRequest *share_request)
{
    const Manifest *own = choice->manifest;
    if (share_request->is_cold)
        return g_strdup(self->standing == STANDING_TRIAL ? "for comparison" : "--cold was given");
    if (self->standing == STANDING_JOINED)
        return g_strdup("beside another run, in this checkout's workspace");
    if (self->standing == STANDING_PRIVATE)
        return g_strdup(own ? "from a private copy of this checkout's workspace"
                            : "another run is using this checkout's workspace");
    if (!own && choice->adoptions->len == 0)
        return explain_cold(self, choice);
    GString *text = g_string_new("");
    describe_adoptions(text, choice->adoptions);
    gboolean has_built = own && (own->steps->len > 0 || workspace_has_outputs(own, choice->tree));
    if (choice->adoptions->len == 0)
        g_string_append_printf(text, "from this checkout's own %s",
                               has_built ? "build" : "sources");
    else if (has_built)
        g_string_append(text, " beside this checkout's own build");
    if (choice->shortfall)
        g_string_append_printf(text, " (`%s` starts anew, as the nearest build does not fit: %s)",
                               share_request->request->name, choice->shortfall);
    else if (has_built && choice->adoptions->len == 0 &&
             tool_is(share_request->request->tool, "misses_flags") &&
             share_request->request->line && !choice_find_own(share_request, own))
        g_string_append_printf(text, " (with nothing of this `%s` in it yet)",
                               share_request->request->name);
    return g_string_free(text, FALSE);
}

json_t *workspace_list_adopted(const Choice *choice)
{
    json_t *list = json_array();
    for (guint i = 0; i < choice->adoptions->len; i++) {
        const Adoption *adoption = choice->adoptions->pdata[i];
        const Manifest *from = adoption->donor->manifest;
        json_array_append_new(
            list, json_pack("{so ss so si}", "step", json_text(adoption->step->name), "snapshot",
                            manifest_snapshot_id(from), "checkout", json_text(from->checkout),
                            "changed_inputs", adoption->distance));
    }
    return list;
}
