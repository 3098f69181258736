#include "workspace/collect.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/tool.h"
#include "workspace/classify.h"
#include "workspace/damage.h"

/* If a directory's new stat is not saved, the next run merely lists it again. Up to this many
 * entries, that costs less than writing the tree. */
enum {
    FEW_ENTRIES = 32
};

typedef struct {
    const Lister *lister;
    Stage *stage;
    Effects *effects;
    Classifier *classifier; /* made when first needed */
    GPtrArray *unknown;     /* paths, topmost only, that the tree lacks */
    GStrv receipts;
    gboolean has_removed;
    gboolean in_dependencies;
    guint looked_for; /* entries of directories whose stat has changed */
} Collect;

static void note_change(Collect *collect, Entry *entry, const Entry *found)
{
    Effects *effects = collect->effects;
    tree_add_copy(effects->found, found);
    entry->flags |= FLAG_FRESH;
    collect->stage->tree_changed = collect->stage->touched = TRUE;
    effects->outputs_changed |= entry_is_output(entry);
    effects->sources_changed |= entry->role <= ROLE_LENT;
    if (entry->role == ROLE_LENT && entry_is_file(entry))
        g_ptr_array_add(effects->lent, g_strdup(entry->path));
}

static void note_time(Collect *collect, const struct stat *st)
{
    Manifest *draft = collect->stage->draft;
    draft->newest = MAX(draft->newest, time_from_timespec(st->st_mtim));
}

static void open_up(int dir, const char *name, const struct stat *st)
{
    if (!(st->st_mode & S_IRUSR) || (S_ISDIR(st->st_mode) && !(st->st_mode & S_IXUSR)))
        dir_open_up_at(dir, name);
}

/* A FIFO or a socket means nothing once its process is gone, and could stall whoever opens it. */
static void remove_if_special(const Collect *collect, const char *path, const struct stat *st)
{
    if (collect->stage->is_shared || !(S_ISFIFO(st->st_mode) || S_ISSOCK(st->st_mode)))
        return;
    g_autofree char *merged = path_join(collect->stage->root, path);
    const char *name;
    auto_fd int parent = file_open_parent_at(AT_FDCWD, merged, &name);
    if (parent >= 0)
        unlinkat(parent, name, 0);
}

/* Opening a file for writing, or linking to it, copies it into the layer unchanged. */
static gboolean is_mere_copy(const Collect *collect, const char *path, const struct stat *st)
{
    g_autoptr(GPtrArray) layers = manifest_layers(collect->stage->draft);
    for (guint i = 1; i < layers->len; i++) {
        g_autofree char *lower = path_join(layers->pdata[i], path);
        struct stat old;
        if (file_stat_at(AT_FDCWD, lower, &old))
            return old.st_mode == st->st_mode &&
                   (S_ISDIR(st->st_mode) || old.st_size == st->st_size) &&
                   time_from_timespec(old.st_mtim) == time_from_timespec(st->st_mtim);
    }
    return FALSE;
}

static gboolean is_written(const Collect *collect, const char *path, const struct stat *st)
{
    const Stage *stage = collect->stage;
    gint64 changed = time_from_timespec(st->st_ctim), modified = time_from_timespec(st->st_mtim);
    if (stage->ended && changed > stage->ended)
        changed = modified;
    return changed > stage->started && entry_kind_from_mode(st->st_mode) != ENTRY_NONE &&
           (modified > stage->started || !is_mere_copy(collect, path, st));
}

/* Walks a directory that the tree does not list file by file. `path` is relative to the layer. Sets
 * *changed if anything at or below it was written, and *installed if that was a package manager's
 * receipt. */
static gboolean walk_unlisted(Collect *collect, int dir, const char *path, gboolean *changed,
                              gboolean *installed, GError **error)
{
    const char *name = path_name(path);
    struct stat st;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || error_errno(error, "cannot examine '%s' in the workspace", path);
    open_up(dir, name, &st);
    note_time(collect, &st);
    gboolean written = is_written(collect, path, &st);
    collect->stage->touched |= written;
    *changed |= written && !S_ISDIR(st.st_mode);
    *installed |= written && !S_ISDIR(st.st_mode) && text_matches_any(name, collect->receipts);

    remove_if_special(collect, path, &st);
    if (!S_ISDIR(st.st_mode))
        return TRUE;

    auto_fd int fd = file_open_at(dir, name, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = fd < 0 ? NULL : dir_list_at(fd, "");
    if (!names)
        return file_was_absent() || error_errno(error, "cannot list '%s' in the workspace", path);
    for (char **child = names; *child; child++) {
        g_autofree char *child_path = path_join(path, *child);
        gboolean is_litter = collect->in_dependencies && files_have(FILES_LITTER, *child);
        gboolean littered = FALSE, unused = FALSE;
        if (!walk_unlisted(collect, fd, child_path, is_litter ? &littered : changed,
                           is_litter ? &unused : installed, error))
            return FALSE;
        written &= !littered; /* the litter may be all that changed the directory */
    }
    *changed |= written;
    *installed |= written && text_matches_any(name, collect->receipts);
    return TRUE;
}

static gboolean walk_unit(Collect *collect, Entry *unit, int dir, GError **error)
{
    g_autofree char *path = path_join("workspace", unit->path);
    gboolean changed = FALSE, installed = FALSE;
    collect->in_dependencies = output_is_dependencies(unit);
    if (!walk_unlisted(collect, dir, path, &changed, &installed, error))
        return FALSE;
    collect->in_dependencies = FALSE;
    if (changed)
        note_change(collect, unit, unit);
    if (installed && !collect->effects->installed && entry_has(unit, FLAG_BUILD_DIR))
        collect->effects->installed = g_strdup(unit->path);
    return TRUE;
}

/* No command can change such an entry, and a back end may have put something else in its place. */
static gboolean is_out_of_reach(const Collect *collect, const Entry *entry)
{
    return (entry->role == ROLE_MADE && path_has_git(entry->path)) ||
           scope_is_mount_point(collect->lister->scope, entry->path);
}

static gboolean same_type(EntryKind kind, mode_t mode)
{
    return kind == ENTRY_DIRECTORY ? S_ISDIR(mode) : S_ISREG(mode) || S_ISLNK(mode);
}

static void remove_entries(Collect *collect, Entry *entry, const Entry *end)
{
    for (; entry < end; entry++) {
        collect->effects->is_damaged |= !damage_is_intact_below(collect->stage, entry);
        note_change(collect, entry, entry);
        entry->kind = ENTRY_NONE;
    }
    collect->has_removed = TRUE;
}

/* Finds the entries that have left a directory, which the layer alone does not show. */
static gboolean find_removed(Collect *collect, Entry *dir, GError **error)
{
    const Tree *tree = collect->stage->tree;
    auto_fd int merged =
        file_open_at(collect->stage->workspace, dir->path, O_PATH | O_DIRECTORY, 0);
    if (merged < 0)
        return file_was_absent() ||
               error_errno(error, "cannot open '%s' in the workspace", dir->path);
    for (Entry *child = dir + 1, *end = tree_end_of(tree, dir), *next; child < end; child = next) {
        struct stat st;
        next = tree_end_of(tree, child);
        collect->looked_for++;
        if (is_out_of_reach(collect, child))
            continue;
        int failed = fstatat(merged, path_name(child->path), &st, AT_SYMLINK_NOFOLLOW);
        if (failed && errno != ENOENT)
            return error_errno(error, "cannot examine '%s' in the workspace", child->path);
        /* An overlay goes on showing a file that was deleted behind its back. */
        collect->effects->is_damaged |= !failed && st.st_nlink == 0 && !collect->stage->is_shared;
        if (failed || !same_type(child->kind, st.st_mode))
            remove_entries(collect, child, next);
    }
    return TRUE;
}

/* An edit that this run finds may have been made by another run, which began earlier. */
static gboolean is_backdated(const Stage *stage, const struct stat *st)
{
    const json_t *session = stage->dir->session;
    gint64 started = json_get_boolean(session, "overlapped")
                         ? MIN(stage->started, json_get_integer(session, "started"))
                         : stage->started;
    return time_from_timespec(st->st_mtim) <= started;
}

/* Intermediates are not read until they are exported. */
static gboolean reread(Collect *collect, Entry *entry, int dir, const struct stat *st,
                       GError **error)
{
    const Entry found = *entry;
    Entry now = *entry;
    now.kind = entry_kind_from_mode(st->st_mode);
    now.mode = entry_mode_from(st->st_mode);
    gboolean is_read = entry->role <= ROLE_RESULT || S_ISLNK(st->st_mode);
    gboolean moved =
        st->st_size != entry->stat.size || time_from_timespec(st->st_mtim) != entry->stat.mtime;
    if (!is_read && moved)
        now.hash = (Hash){0};
    if (is_read && !entry_read_at(&now, dir, path_name(entry->path), NULL))
        return file_was_absent() ||
               error_errno(error, "cannot read '%s' in the workspace", entry->path);
    gboolean rewritten = is_read ? !hash_equal(&now.hash, &entry->hash) : moved;
    gboolean changed = rewritten || now.kind != entry->kind ||
                       entry_mode(&now) != entry_mode(entry) || (moved && entry_is_output(entry));
    collect->effects->is_damaged |= rewritten && !damage_is_intact_below(collect->stage, entry);
    entry->kind = now.kind;
    entry->mode = now.mode;
    entry->hash = now.hash;
    entry->flags &= (guint16)~FLAG_RELOCATED;
    if (changed)
        note_change(collect, entry, &found);
    /* Outputs may have been made from the old content under this very time. */
    if (rewritten && !entry_is_output(entry) && is_backdated(collect->stage, st))
        entry->flags |= FLAG_REWRITE;

    return TRUE;
}

static void add_unknown(Collect *collect, const char *path)
{
    g_ptr_array_add(collect->unknown, g_strdup(path));
    collect->stage->touched = TRUE;
}

/* Causes the entry, and all below it, to be listed and classified again. */
static void look_afresh(Collect *collect, Entry *entry)
{
    add_unknown(collect, entry->path);
    for (const Entry *end = tree_end_of(collect->stage->tree, entry); entry < end; entry++) {
        if (!entry_has(entry, FLAG_FRESH))
            tree_add_copy(collect->effects->found, entry);
        entry->kind = ENTRY_NONE;
    }
    collect->has_removed = TRUE;
}

/* A directory of the tree becomes a build directory when a tool puts its marker there. */
static gboolean has_become_build_directory(Collect *collect, const Entry *dir)
{
    if (!*dir->path || dir->role == ROLE_LENT || entry_has(dir, FLAG_BUILD_DIR))
        return FALSE;
    for (const Entry *entry = dir, *end = tree_end_of(collect->stage->tree, dir); entry < end;
         entry++)
        if (entry_is_file(entry) && !entry_is_output(entry))
            return FALSE;
    if (!collect->classifier)
        collect->classifier = classifier_new(collect->stage, collect->lister->scope);
    Entry now = *dir;
    classifier_judge(collect->classifier, &now);
    return entry_has(&now, FLAG_BUILD_DIR);
}

static gboolean walk(Collect *collect, Entry *entry, int dir, const struct stat *st,
                     GError **error);

static gboolean walk_in(Collect *collect, Entry *entry, int dir, GError **error)
{
    const char *name = *entry->path ? path_name(entry->path) : "workspace";
    auto_fd int fd = file_open_at(dir, name, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = fd < 0 ? NULL : dir_list_at(fd, "");
    if (!names)
        return file_was_absent() ||
               error_errno(error, "cannot list '%s' in the workspace", entry->path);
    guint unknown = collect->unknown->len;
    gboolean has_news = FALSE;
    for (char **child = names; *child; child++) {
        g_autofree char *path = path_join(entry->path, *child);
        Entry *known = tree_find(collect->stage->tree, path);
        struct stat st;
        if (fstatat(fd, *child, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
            (known && known->kind != ENTRY_NONE && is_out_of_reach(collect, known)))
            continue;
        if (known && known->kind != ENTRY_NONE && same_type(known->kind, st.st_mode)) {
            if (!walk(collect, known, fd, &st, error))
                return FALSE;
            continue;
        }
        g_autofree char *in_layer = path_join("workspace", path);
        gboolean changed = FALSE, installed = FALSE;
        if (!walk_unlisted(collect, fd, in_layer, &changed, &installed, error))
            return FALSE;
        if (entry_kind_from_mode(st.st_mode) == ENTRY_NONE)
            continue;
        has_news = TRUE;
        add_unknown(collect, path);
    }
    if (has_news && has_become_build_directory(collect, entry)) {
        g_ptr_array_set_size(collect->unknown, (gint)unknown);
        look_afresh(collect, entry);
    }
    return TRUE;
}

static gboolean walk(Collect *collect, Entry *entry, int dir, const struct stat *st, GError **error)
{
    Stage *stage = collect->stage;
    const char *name = *entry->path ? path_name(entry->path) : "workspace";
    FileStat stat = file_stat_from(st);
    gboolean is_dir = entry->kind == ENTRY_DIRECTORY;
    note_time(collect, st);
    open_up(dir, name, st);
    if (entry_has(entry, FLAG_UNIT))
        return walk_unit(collect, entry, dir, error);
    if (S_ISLNK(st->st_mode) && lister_link_waits(stage, dir, name))
        return TRUE;
    if (!file_stat_equal(&entry->stat, &stat)) {
        if (!(is_dir ? find_removed(collect, entry, error)
                     : reread(collect, entry, dir, st, error)))
            return FALSE;
        if (is_dir && *entry->path && entry_mode_from(st->st_mode) != entry_mode(entry)) {
            entry->mode = entry_mode_from(st->st_mode);
            note_change(collect, entry, entry);
        }
        /* berth must be able to change a directory, also without a user namespace. */
        if (is_dir && !stage->is_shared && (st->st_mode & S_IRWXU) != S_IRWXU &&
            (!entry_is_output(entry) || faccessat(dir, name, W_OK, AT_EACCESS) < 0))
            fchmodat(stage->workspace, *entry->path ? entry->path : ".", entry_mode(entry), 0);
        stage->tree_changed |= !is_dir || collect->looked_for > FEW_ENTRIES;
        stage->touched |= stat.ctime > stage->started;
        stage_note_stat(stage, entry);
        if (entry->stat.ctime != stat.ctime && stage->is_shared)
            entry->stat.ctime = 0;
        /* The reason for keeping the file in the workspace may have gone. */
        if (!is_dir && entry->role == ROLE_HELD && entry_has(entry, FLAG_FRESH))
            look_afresh(collect, entry);
    }
    return !is_dir || walk_in(collect, entry, dir, error);
}

static gboolean walk_cache(Collect *collect, GError **error)
{
    Effects *effects = collect->effects;
    struct stat st;
    auto_fd int cache = file_open_at(collect->stage->layer, "cache", O_PATH | O_DIRECTORY, 0);
    if (cache < 0 || fstat(cache, &st) < 0)
        return TRUE;
    open_up(collect->stage->layer, "cache", &st);
    g_auto(GStrv) names = dir_list_at(cache, "");
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = path_join("cache", *name);
        gboolean changed = FALSE, installed = FALSE;
        if (!walk_unlisted(collect, cache, path, &changed, &installed, error))
            return FALSE;
        if (changed)
            g_ptr_array_add(effects->caches, g_strdup(*name));
    }
    effects->outputs_changed |= effects->caches->len > 0 || is_written(collect, "cache", &st);
    collect->stage->touched |= effects->outputs_changed;
    return TRUE;
}

static gboolean walk_layer(Collect *collect, GError **error)
{
    Stage *stage = collect->stage;
    int clock = stage->dir->lock;
    struct stat st;
    if (futimens(clock, NULL) == 0 && fstat(clock, &st) == 0 &&
        time_from_timespec(st.st_mtim) < stage->started)
        stage->started = 0; /* the clock was set back, so anything may be new */
    if (!walk_cache(collect, error))
        return FALSE;
    if (fstatat(stage->layer, "workspace", &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || error_errno(error, "cannot examine the workspace");
    return walk(collect, tree_entry(stage->tree, 0), stage->layer, &st, error);
}

/* Adds the new entries to the Effects. */
static void note_additions(Collect *collect)
{
    const Tree *tree = collect->stage->tree;
    Effects *effects = collect->effects;
    const Entry *dependencies = NULL;
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (!dependencies || !path_below(entry->path, dependencies->path))
            dependencies =
                entry->role == ROLE_INTERMEDIATE && entry_has(entry, FLAG_BUILD_DIR) ? entry : NULL;
        if (!entry_has(entry, FLAG_FRESH))
            continue;
        effects->outputs_changed |= entry_is_output(entry);
        effects->sources_changed |= entry->role == ROLE_SOURCE;
        gboolean is_new = entry == dependencies && path_below_any(entry->path, collect->unknown);
        if (dependencies && !effects->installed &&
            (is_new || (entry != dependencies &&
                        text_matches_any(path_name(entry->path), collect->receipts))))
            effects->installed = g_strdup(dependencies->path);
    }
}

Effects *collect_changes(const Lister *lister, GError **error)
{
    g_autoptr(Effects) effects = g_new0(Effects, 1);
    g_autoptr(GPtrArray) unknown = strings_new();
    g_auto(GStrv) receipts = presets_list("dependencies", "receipts");
    effects->lent = strings_new();
    effects->caches = strings_new();
    effects->found = tree_new();
    Collect collect = {.lister = lister,
                       .stage = lister->stage,
                       .effects = effects,
                       .unknown = unknown,
                       .receipts = receipts};
    gboolean done = walk_layer(&collect, error);
    g_clear_pointer(&collect.classifier, classifier_free);
    g_array_sort(effects->found->entries, entry_compare);
    if (collect.has_removed)
        tree_finish(lister->stage->tree);
    if (!done || (unknown->len > 0 && !lister_add_new(lister, unknown, error)))
        return NULL;
    if (lister->stage->touched)
        note_additions(&collect);
    return g_steal_pointer(&effects);
}

void effects_free(Effects *effects)
{
    g_free(effects->installed);
    g_ptr_array_unref(effects->lent);
    g_ptr_array_unref(effects->caches);
    tree_free(effects->found);
    g_free(effects);
}
