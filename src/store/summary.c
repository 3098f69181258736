#include "store/summary.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"

static void add_entry(Hasher *hasher, const Entry *entry)
{
    guint8 kind = (guint8)entry->kind;
    hasher_add_text(hasher, entry->path);
    hasher_add(hasher, &kind, sizeof kind);
    hasher_add(hasher, &entry->hash, sizeof entry->hash);
}

static gboolean is_one_of(const char *name, char *const *names)
{
    while (*names && (**names != *name || !g_str_equal(*names, name)))
        names++;
    return *names != NULL;
}

static void finish(Hasher *hasher, char id[SUMMARY_ID_SIZE])
{
    g_autofree char *text = hash_to_id(hasher_finish(hasher));
    g_strlcpy(id, text, SUMMARY_ID_SIZE);
}

Summary summary_of(const Tree *tree)
{
    g_auto(GStrv) fetched = presets_list("dependencies", "lock_files");
    g_auto(GStrv) installed = presets_list("dependencies", "installed_lock_files");
    Summary summary = {0};
    Hasher sources;
    hasher_init(&sources);
    Hasher locks = sources, installs = sources;

    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (!entry_is_source(entry))
            continue;
        add_entry(&sources, entry);
        const char *name = path_name(entry->path);
        gboolean is_installed = is_one_of(name, installed);
        if (is_installed)
            add_entry(&installs, entry);
        if (is_installed || is_one_of(name, fetched))
            add_entry(&locks, entry);

        const guint8 *b = entry->hash.bytes;
        guint32 place = g_str_hash(entry->path) * 2654435761U;
        summary.buckets[place >> 26] +=
            (place ^ (guint32)(b[0] | b[1] << 8 | b[2] << 16)) + entry->kind;
    }
    finish(&sources, summary.sources);
    finish(&locks, summary.locks);
    finish(&installs, summary.installs);
    return summary;
}

guint summary_min_distance(const Summary *a, const Summary *b)
{
    guint differing = 0;
    for (guint i = 0; i < SUMMARY_BUCKETS; i++)
        differing += a->buckets[i] != b->buckets[i];
    return differing;
}

json_t *summary_to_json(const Summary *summary)
{
    json_t *buckets = json_array();
    for (guint i = 0; i < SUMMARY_BUCKETS; i++)
        json_array_append_new(buckets, json_integer(summary->buckets[i]));
    return json_pack("{ss ss ss so}", "sources", summary->sources, "locks", summary->locks,
                     "installs", summary->installs, "buckets", buckets);
}

Summary summary_from_json(const json_t *json)
{
    Summary summary;
    g_strlcpy(summary.sources, json_get_string(json, "sources"), SUMMARY_ID_SIZE);
    g_strlcpy(summary.locks, json_get_string(json, "locks"), SUMMARY_ID_SIZE);
    g_strlcpy(summary.installs, json_get_string(json, "installs"), SUMMARY_ID_SIZE);
    const json_t *buckets = json_object_get(json, "buckets");
    for (guint i = 0; i < SUMMARY_BUCKETS; i++)
        summary.buckets[i] = (guint32)json_integer_value(json_array_get(buckets, i));
    return summary;
}
