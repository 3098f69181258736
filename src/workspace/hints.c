#include "workspace/hints.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"

void hints_mention_products(const Sync *sync)
{
    const Tree *tree = sync->lister.stage->tree;
    g_auto(GStrv) globs = presets_list("outputs", "products");
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (!entry_has(entry, FLAG_FRESH) || !entry_is_source(entry) ||
            tree_find(sync->lister.sources->tree, entry->path) ||
            !(text_matches_any(path_name(entry->path), globs) ||
              (entry->kind == ENTRY_EXECUTABLE && entry_has(entry, FLAG_REBUILT))))
            continue;
        observer_tell(
            sync->lister.observer, NOTICE_STATUS,
            "build products such as '%s' are written back as sources, and no worktree starts "
            "from them; have git ignore them",
            entry->path);
        return;
    }
}

void hints_mention_lent(const Sync *sync, const GPtrArray *paths)
{
    g_autofree char *named = text_name_first(paths->len ? paths->pdata[0] : NULL, paths->len);
    if (named)
        observer_tell(sync->lister.observer, NOTICE_WARNING,
                      "the command's change to %s is dropped, as --input only lends a file; --rw "
                      "would let it write there",
                      named);
}

void hints_mention_install(const Sync *sync, const char *dir, const GPtrArray *exports)
{
    for (guint i = 0; i < exports->len; i++)
        if (path_below(dir, exports->pdata[i]) || path_matches(exports->pdata[i], dir))
            return;
    g_autofree char *command =
        text_quote_command((char *[]){(char *)"berth", (char *)"export", (char *)dir, NULL});
    observer_tell(sync->lister.observer, NOTICE_STATUS,
                  "what was installed in '%s' stays inside; `%s` at the checkout's root copies it "
                  "out for an editor",
                  dir, command);
}

void hints_mention_private(const Sync *sync)
{
    const Tree *tree = sync->lister.stage->tree;
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (entry->role != ROLE_INTERMEDIATE || !entry_has(entry, FLAG_FRESH))
            continue;
        observer_tell(
            sync->lister.observer, NOTICE_WARNING,
            "intermediates such as '%s' are not kept, as they end with this run's private copy",
            entry->path);
        return;
    }
}

void hints_mention_labelled(const Sync *sync)
{
    const Stage *stage = sync->lister.stage;
    for (guint i = 0; i < tree_size(stage->tree); i++) {
        const Entry *entry = tree_entry(stage->tree, i);
        if (entry->role != ROLE_RESULT || !entry_is_file(entry) || !entry_has(entry, FLAG_FRESH))
            continue;
        observer_tell(sync->lister.observer, NOTICE_STATUS,
                      "results such as '%s' stay inside, as they may hold %s data of the record; "
                      "'berth export' copies them out",
                      entry->path, label_name(stage->draft->holds.label));
        return;
    }
}

static gboolean has_run(const char *toolchain, GHashTable *programs)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, programs);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);)
        if (presets_list_has(toolchain, "programs", path_name(path)) ||
            presets_list_has(toolchain, "checkout_files", path_name(path)))
            return TRUE;
    return FALSE;
}

void hints_mention_backend(const Sync *sync, const Backend *backend, GHashTable *programs)
{
    if (backend->isolates || !programs)
        return;
    g_auto(GStrv) groups = presets_groups();
    for (char **group = groups; *group; group++) {
        g_autofree char *note =
            presets_text(*group, backend->preloads ? "shim_note" : "landlock_note");
        if (note && has_run(*group, programs))
            observer_tell(sync->lister.observer, NOTICE_WARNING, "%s", note);
    }
}
