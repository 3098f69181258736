#include "share/donor.h"

#include "base/path.h"
#include "store/census.h"

Donor *donor_open(const Store *store, const char *holder, const Summary *summary)
{
    g_autoptr(Donor) donor = g_new0(Donor, 1);
    if (path_below(holder, store->project_dir))
        donor->manifest = manifest_load(store, holder);
    else if ((donor->locked_dir = workspace_dir_visit(store, holder, NULL)) &&
             donor->locked_dir->phase == PHASE_IDLE && !donor->locked_dir->is_replaced)
        donor->manifest = workspace_dir_load_draft(donor->locked_dir);
    if (!donor->manifest || (donor->locked_dir && !donor->manifest->has_news) ||
        !g_str_equal(donor->manifest->project_dir, store->project_dir))
        return NULL;
    donor->distance = summary_min_distance(&donor->manifest->summary, summary);
    return g_steal_pointer(&donor);
}

void donor_free(Donor *donor)
{
    g_clear_pointer(&donor->manifest, manifest_free);
    g_clear_pointer(&donor->locked_dir, workspace_dir_free);
    g_clear_pointer(&donor->tree, tree_free);
    g_free(donor);
}

const Tree *donor_load_tree(Donor *donor)
{
    if (!donor->tree)
        donor->tree = manifest_load_tree(donor->manifest);
    return donor->tree;
}

gboolean donor_is_whole(const Store *store, Donor *donor)
{
    const Manifest *manifest = donor->manifest;
    if (!donor->wholeness)
        donor->wholeness =
            donor_load_tree(donor) && manifest->lists_outputs &&
                    (donor->locked_dir ? census_finds(manifest->dir, donor->tree)
                                       : durable_is_intact(store, &manifest->written)) &&
                    census_holds(store, manifest)
                ? 1
                : -1;
    return donor->wholeness > 0;
}

static int compare(gconstpointer left, gconstpointer right, gpointer line)
{
    const Donor *a = *(Donor *const *)left, *b = *(Donor *const *)right;
    const Step *of_a = line ? steps_find(a->manifest->steps, line) : NULL;
    const Step *of_b = line ? steps_find(b->manifest->steps, line) : NULL;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    if (!of_a != !of_b)
        return of_a ? -1 : 1;
    if (of_a && of_a->grown != of_b->grown)
        return of_a->grown > of_b->grown ? -1 : 1;
    /* A draft would have to be sealed first. */
    if (of_a && !a->locked_dir != !b->locked_dir)
        return a->locked_dir ? 1 : -1;
    return (a->manifest->made < b->manifest->made) - (a->manifest->made > b->manifest->made);
}

void donors_sort(GPtrArray *donors, const char *line)
{
    g_ptr_array_sort_with_data(donors, compare, (char *)line);
}
