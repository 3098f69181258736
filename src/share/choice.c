#include "share/choice.h"

#include "base/text.h"
#include "policy/presets.h"
#include "share/programs.h"
#include "share/tool.h"

static void adoption_free(gpointer data)
{
    Adoption *adoption = data;
    step_free(adoption->step);
    g_free(adoption);
}

static void forget_donor(gpointer donor)
{
    if (donor)
        donor_free(donor);
}

Choice *choice_new(void)
{
    Choice *choice = g_new(Choice, 1);
    *choice =
        (Choice){.adoptions = g_ptr_array_new_with_free_func(adoption_free),
                 .donors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, forget_donor),
                 .passed_over = json_array()};
    return choice;
}

void choice_free(Choice *choice)
{
    g_clear_pointer(&choice->manifest, manifest_free);
    g_clear_pointer(&choice->tree, tree_free);
    g_ptr_array_unref(choice->adoptions);
    g_clear_pointer(&choice->pending, g_hash_table_unref);
    g_hash_table_unref(choice->donors);
    json_decref(choice->passed_over);
    g_free(choice->shortfall);
    g_free(choice->advice);
    g_free(choice);
}

Miss choice_check_own(const ShareRequest *share_request, const Manifest *own)
{
    if (!clearance_covers(&share_request->policy->clearance, &own->holds))
        return MISS_LABEL;
    if (*own->signer && share_request->trusted->len > 0 &&
        !strings_contain(share_request->trusted, own->signer))
        return MISS_SIGNATURE;
    return (manifest_snapshot_id(own) && !durable_is_intact(share_request->store, &own->written)) ||
                   !manifest_has_layers(own)
               ? MISS_DAMAGED
               : MISS_NONE;
}

gboolean choice_may_continue(const ShareRequest *share_request, const Manifest *own)
{
    return choice_check_own(share_request, own) == MISS_NONE;
}

Step *choice_find_own(const ShareRequest *share_request, const Manifest *own)
{
    Step *step = own ? steps_find(own->steps, share_request->request->line_with_goals) : NULL;
    return step || !own ? step : steps_find(own->steps, share_request->request->line);
}

gboolean choice_sets_aside(ShareRequest *share_request, const Manifest *own)
{
    const Step *step = choice_find_own(share_request, own);
    if (!step || !tool_is(step->tool, "misses_flags"))
        return FALSE;
    if (!json_equal(json_object_get(step->fingerprint, "variables"),
                    json_object_get(share_request->fingerprint, "variables")))
        return TRUE;
    const json_t *here = share_request_programs(share_request, step);
    g_auto(GStrv) others = presets_list("tools", "no_compilers");
    const char *name;
    json_t *digest;
    json_object_foreach (step->programs, name, digest)
        if (!json_equal(digest, json_object_get(here, name)) && !text_matches_any(name, others) &&
            !g_str_equal(json_get_string(step->programs, name), PROGRAM_UNKNOWN))
            return TRUE;
    return FALSE;
}

/* Reuses the manifest's summary if no source has changed, as making one reads the whole tree. */
void choice_summarize(ShareRequest *share_request, const Choice *choice)
{
    g_autoptr(GArray) changes = choice->tree ? tree_diff(choice->tree, share_request->tree) : NULL;
    gboolean is_same = changes && changes_count_sources(changes) == 0;
    share_request->summary = is_same && *choice->manifest->summary.sources
                                 ? choice->manifest->summary
                                 : summary_of(share_request->tree);
}

gboolean choice_wants_more(const Choice *choice, const ShareRequest *share_request)
{
    const Manifest *own = choice->manifest;
    const Request *request = share_request->request;
    guint count = choice->adoptions->len + (own ? own->steps->len : 0);
    for (guint i = 0; i < count; i++) {
        const Step *step = i < choice->adoptions->len
                               ? ((Adoption *)choice->adoptions->pdata[i])->step
                               : own->steps->pdata[i - choice->adoptions->len];
        if (share_request_asks_for(share_request, step))
            return FALSE;
    }
    /* Many commands never become a step, so each asks the remote only once for each commit. */
    const char *id = request->line ? request->line : request->tool;
    return !own ||
           (request->kind != STEP_OTHER && request->is_watched && !request->cleans &&
            !strings_contain(own->cleaned, id) &&
            !(strings_contain(own->sought, id) && g_str_equal(own->head, share_request->head)));
}
