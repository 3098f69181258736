/* A commit object, then the fields of its tree's listing, each after a NUL. */
#include "fuzz.h"

#include "base/path.h"
#include "base/text.h"
#include "tree/commit.h"
#include "tree/raw.h"

/* What writing a tree out relies on. */
static gboolean is_safe(const Tree *tree, const Entry *entry)
{
    g_autofree char *clean = g_canonicalize_filename(entry->path, "/");
    g_autofree char *above = path_parent(entry->path);
    const Entry *parent = tree_find(tree, above);
    return g_str_equal(clean + 1, entry->path) && !path_has_git(entry->path) && parent &&
           parent->kind == ENTRY_DIRECTORY && tree_find(tree, entry->path) == entry;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    g_autoptr(Commit) commit = g_new0(Commit, 1);
    commit->id = g_strnfill(40, '0');
    commit_parse(commit, text->str);

    g_autoptr(Tree) tree = tree_new();
    g_autoptr(GPtrArray) submodules = strings_new();
    for (gsize at = strlen(text->str) + 1; at < size; at += strlen(text->str + at) + 1) {
        const char *prefix = submodules->len > 0 ? submodules->pdata[submodules->len - 2] : "";
        if (!raw_add_entry(tree, submodules, prefix, text->str + at, NULL))
            return 0;
    }
    gboolean accepted = raw_finish_tree(tree, NULL);
    for (guint i = 0; accepted && i < tree_size(tree); i++)
        if (!is_safe(tree, tree_entry(tree, i)))
            abort();
    return 0;
}
