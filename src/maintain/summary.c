#include "maintain/summary.h"

#include <fcntl.h>
#include <string.h>

#include "base/dir.h"
#include "base/path.h"
#include "store/users.h"
#include "store/volume.h"

static void summary_free(gpointer data)
{
    ProjectSummary *summary = data;
    g_free(summary->name);
    g_ptr_array_unref(summary->items);
    g_free(summary);
}

/* The id of the checkout that owns a workspace or a volume; NULL for an item of a project. */
static char *find_owner(const Catalog *catalog, const Item *item)
{
    g_autofree char *inner = path_rebase(item->dir, catalog->store->path, "");
    g_auto(GStrv) parts = g_strsplit(inner, "/", 3);
    return g_str_equal(parts[0], "checkouts") ? g_strdup(parts[1]) : NULL;
}

/* Maps the id of each checkout to that of its project. Where a checkout has used several projects,
 * the one of its workspace counts. */
static GHashTable *map_checkouts(const Catalog *catalog)
{
    GHashTable *projects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *top = path_join(catalog->store->path, "projects");
    g_auto(GStrv) ids = dir_list_at(AT_FDCWD, top);
    for (char **id = ids; id && *id; id++) {
        g_autofree char *users = g_build_filename(top, *id, USERS, NULL);
        g_auto(GStrv) names = dir_list_at(AT_FDCWD, users);
        for (char **name = names; name && *name; name++)
            if (g_str_has_prefix(*name, USER_CHECKOUT))
                g_hash_table_insert(projects, g_strdup(*name + strlen(USER_CHECKOUT)),
                                    g_strdup(*id));
    }
    for (guint i = 0; i < catalog->items->len; i++) {
        const Item *item = catalog->items->pdata[i];
        char *owner = item->project ? find_owner(catalog, item) : NULL;
        if (owner)
            g_hash_table_insert(projects, owner, g_strdup(item->project));
    }
    return projects;
}

/* A project is named after its main worktree, else after a checkout that exists, else after any. */
static int rank_as_name(const Item *item)
{
    if (item->status != STATUS_CURRENT && item->status != STATUS_PRESENT)
        return item->checkout ? 1 : 0;
    g_autofree char *git = path_join(item->checkout, ".git");
    return g_file_test(git, G_FILE_TEST_IS_DIR) ? 3 : 2;
}

static void add_up(ProjectSummary *summary, const Catalog *catalog)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Item *named = NULL;
    int best = 0;
    for (guint i = 0; i < summary->items->len; i++) {
        const Item *item = summary->items->pdata[i];
        summary->bytes += item->usage.bytes;
        summary->last_use = MAX(summary->last_use, item->last_use);
        summary->snapshots += item->kind == ITEM_SNAPSHOT;
        summary->unsafe += item->status == STATUS_UNSAFE;
        summary->is_current |= item->status == STATUS_CURRENT;
        char *owner = find_owner(catalog, item);
        if (owner && g_hash_table_add(owners, owner))
            *(item->status == STATUS_ORPHAN ? &summary->orphans : &summary->checkouts) += 1;
        int rank = rank_as_name(item);
        if (rank > best || (named && rank == best && strcmp(item->checkout, named->checkout) < 0)) {
            named = item;
            best = rank;
        }
    }
    if (named) {
        g_free(summary->name);
        summary->name = g_strdup(named->checkout);
    }
}

static int compare_sizes(gconstpointer a, gconstpointer b)
{
    const ProjectSummary *left = *(ProjectSummary *const *)a, *right = *(ProjectSummary *const *)b;
    if (left->bytes != right->bytes)
        return left->bytes > right->bytes ? -1 : 1;
    return strcmp(left->name, right->name);
}

static char *name_by_id(const char *id)
{
    return g_strdup(g_str_equal(id, VOLUME_ALL_PROJECTS) ? "(shared by all projects)" : id);
}

GPtrArray *summary_list(const Catalog *catalog)
{
    GPtrArray *summaries = g_ptr_array_new_with_free_func(summary_free);
    g_autoptr(GHashTable) projects = map_checkouts(catalog);
    g_autoptr(GHashTable) by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < catalog->items->len; i++) {
        Item *item = catalog->items->pdata[i];
        g_autofree char *owner = find_owner(catalog, item);
        const char *project = owner ? g_hash_table_lookup(projects, owner) : item->project;
        const char *id = project ? project : owner ? owner : item->dir;
        ProjectSummary *summary = g_hash_table_lookup(by_id, id);
        if (!summary) {
            summary = g_new(ProjectSummary, 1);
            *summary = (ProjectSummary){.name = name_by_id(id), .items = g_ptr_array_new()};
            g_ptr_array_add(summaries, summary);
            g_hash_table_insert(by_id, g_strdup(id), summary);
        }
        g_ptr_array_add(summary->items, item);
    }
    for (guint i = 0; i < summaries->len; i++)
        add_up(summaries->pdata[i], catalog);
    g_ptr_array_sort(summaries, compare_sizes);
    return summaries;
}
