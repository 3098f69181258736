#include "share/pending.h"

#include "share/tool.h"

/* A copied file may have an mtime from before it was made. */
static gint64 find_oldest(const Step *step, const Tree *own)
{
    gint64 oldest = G_MAXINT64;
    for (guint i = 0; i < tree_size(own); i++) {
        const Entry *entry = tree_entry(own, i);
        if (entry->maker == step->maker && output_is_thing(entry) && !output_is_note(entry))
            oldest = MIN(oldest, MAX(entry->stat.mtime, entry->stat.ctime));
    }
    return oldest;
}

static void add_pending(GHashTable *pending, const Step *step, const Tree *own, const Tree *host)
{
    gint64 oldest = find_oldest(step, own);
    gboolean reads_all = step->reads_all || !step->inputs;
    TreeWalk walk = {.trees = {own, host, step->inputs}};
    for (const char *path; oldest < G_MAXINT64 && (path = tree_walk_next(&walk));) {
        const Entry *held = walk.at[0], *now = walk.at[1], *input = walk.at[2];
        gboolean is_source = entry_is_source(now);
        gboolean is_read = entry_is_file(input) && entry_has(input, INPUT_READ);
        if (!(is_read || (reads_all && is_source)) || (!held && !now))
            continue;
        if (!held || (is_source && !entry_same_content(held, now)) || held->stat.mtime > oldest)
            g_hash_table_add(pending, (char *)(held ? held->path : now->path));
    }
}

GHashTable *pending_find(const GPtrArray *steps, const Tree *own, const Tree *host)
{
    GHashTable *pending = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; own && i < steps->len; i++)
        if (((Step *)steps->pdata[i])->kind != STEP_DEPENDENCIES)
            add_pending(pending, steps->pdata[i], own, host);
    return pending;
}
