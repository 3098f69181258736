/* What a command leaves in its private copy of .git: an index, a list of refs, or a reflog. */
#include "fuzz.h"

#include "gitwrite/entries.h"
#include "gitwrite/refs.h"

static void try_index(GBytes *index, gsize id_length)
{
    g_autoptr(Entries) entries = entries_parse(index, id_length, NULL);
    if (!entries)
        return;
    g_autoptr(GBytes) written = entries_format(entries, id_length);
    g_autoptr(Entries) again = entries_parse(written, id_length, NULL);
    g_autoptr(GPtrArray) differing = again ? entries_compare(entries, again) : NULL;
    if (!differing || differing->len > 0)
        abort();

    g_autoptr(Entries) none = entries_parse(NULL, id_length, NULL);
    g_autoptr(Entries) host = entries_parse(NULL, id_length, NULL);
    entries_drop_marks(entries, none, FALSE);
    entries_merge(host, none, entries, NULL);
    for (GTreeNode *node = g_tree_node_first(host); node; node = g_tree_node_next(node)) {
        g_autofree char *path = g_strconcat("/", g_tree_node_key(node), "/", NULL);
        if (strstr(path, "/../") || strstr(path, "//") || strcasestr(path, "/.git/"))
            abort();
    }
}

static void try_refs(const char *text, gsize id_length)
{
    g_autoptr(Refs) refs = refs_new();
    refs_parse_list(refs, text, id_length);
    for (GTreeNode *node = g_tree_node_first(refs); node; node = g_tree_node_next(node))
        if (strpbrk(g_tree_node_key(node), " \n\\") || strstr(g_tree_node_key(node), "..") ||
            strlen(g_tree_node_value(node)) != id_length)
            abort();

    g_autoptr(GPtrArray) log = refs_parse_log(text, id_length);
    g_autofree char *written = refs_format_log(log);
    g_autoptr(GPtrArray) again = refs_parse_log(written, id_length);
    g_autofree char *rewritten = refs_format_log(again);
    if (!g_str_equal(written, rewritten))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) index = g_bytes_new_static(data, size);
    g_autofree char *text = g_strndup((const char *)data, size);
    static const gsize id_lengths[] = {40, 64};
    for (gsize i = 0; i < G_N_ELEMENTS(id_lengths); i++) {
        try_index(index, id_lengths[i]);
        try_refs(text ? text : "", id_lengths[i]);
    }
    return 0;
}
