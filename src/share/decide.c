#include "share/decide.h"

#include "base/dir.h"
#include "base/path.h"
#include "share/reasons.h"
#include "share/search.h"

/* The checkout's newest snapshot from before its build took on a label that this run lacks. */
static Manifest *find_earlier_own(const ShareRequest *share_request)
{
    const Store *store = share_request->store;
    g_autofree char *snapshots = path_join(store->project_dir, "snapshots");
    g_auto(GStrv) ids = dir_list_at(AT_FDCWD, snapshots);
    Manifest *newest = NULL;
    for (char **id = ids; id && *id; id++) {
        g_autofree char *dir = path_join(snapshots, *id);
        g_autoptr(Manifest) snapshot = manifest_load(store, dir);
        if (!snapshot || !g_str_equal(snapshot->checkout_id, path_name(store->checkout_dir)) ||
            snapshot->made < (newest ? newest->made : store->reset_at) ||
            choice_check_own(share_request, snapshot))
            continue;
        g_clear_pointer(&newest, manifest_free);
        newest = g_steal_pointer(&snapshot);
    }
    return newest;
}

static void take_own(Choice *choice, const ShareRequest *share_request, Manifest *own)
{
    Ruling ruling = {.miss = choice_check_own(share_request, own)};
    if (!ruling.miss && !(choice->tree = manifest_load_tree(own)))
        ruling.miss = MISS_DAMAGED;
    choice->continues = !ruling.miss;
    if (!ruling.miss) {
        choice->manifest = own;
        return;
    }
    if (ruling.miss != MISS_LABEL || own->steps->len > 0 || !own->lists_outputs)
        reasons_add_ruling(choice->passed_over, &ruling, &(Candidate){.snapshot = own}, NULL);
    manifest_free(own);
    g_autoptr(Manifest) earlier =
        ruling.miss == MISS_LABEL ? find_earlier_own(share_request) : NULL;
    if (earlier && (choice->tree = manifest_load_tree(earlier)))
        choice->manifest = g_steal_pointer(&earlier);
}

Choice *decide_start(ShareRequest *share_request, Manifest *own, const Tree *synced)
{
    Choice *choice = choice_new();
    if (own)
        take_own(choice, share_request, own);
    choice_summarize(share_request, choice);
    choice->sets_aside = choice_sets_aside(share_request, choice->manifest);
    if (!share_request->only_own && (!choice->manifest || choice->manifest->lists_outputs))
        search_steps(share_request, choice, synced);
    return choice;
}
