#include "workspace/lister.h"

#include <errno.h>
#include <fcntl.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/ignore.h"
#include "workspace/classify.h"

enum {
    READ_AT_ONCE = 16,
    RETRIES = 2,
};

typedef struct {
    const Lister *lister;
    Classifier *classifier;
    Tree *found;
    GArray *undecided; /* the indexes in `found` of what may be a source */
    gboolean is_new;   /* a command has just made the files */
    gboolean opens_units;
    guint32 maker;       /* the maker of the unit that is being opened */
    GHashTable *tracked; /* what git tracks, where the Lister's `sources` cannot tell; or NULL */
} Listing;

gboolean lister_link_waits(const Stage *stage, int dir, const char *name)
{
    g_autofree char *target =
        stage->is_shared && stage->draft->is_copy ? file_read_link_at(dir, name) : NULL;
    return target && path_below(target, stage->dir->store->path);
}

static gboolean is_tracked(const Listing *listing, const char *path)
{
    return listing->tracked
               ? g_hash_table_contains(listing->tracked, path)
               : listing->lister->sources && sources_tracks(listing->lister->sources, path);
}

static gboolean list(Listing *listing, int dir, const char *path, GError **error);

static gboolean list_in(Listing *listing, const char *path, GError **error)
{
    auto_fd int fd = file_open_at(listing->lister->stage->workspace, path, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = fd < 0 ? NULL : dir_list_at(fd, "");
    if (!names)
        return file_was_absent() || error_errno(error, "cannot list '%s' in the workspace", path);
    for (char **name = names; *name; name++) {
        g_autofree char *child = path_join(path, *name);
        if (!list(listing, fd, child, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean list(Listing *listing, int dir, const char *path, GError **error)
{
    const Lister *lister = listing->lister;
    const char *name = path_name(path);
    const Entry *known = listing->is_new ? NULL : tree_find(lister->stage->tree, path);
    if (known)
        return known->kind != ENTRY_DIRECTORY || path_has_git(path) ||
               list_in(listing, path, error);
    struct stat st;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return file_was_absent() ||
               error_errno(error, "cannot examine '%s' in the workspace", path);
    /* The sandbox of another run may be in the middle of renaming a directory. */
    if (entry_kind_from_mode(st.st_mode) == ENTRY_NONE ||
        (lister->stage->is_shared && g_str_has_prefix(name, ".berth-")) ||
        (S_ISLNK(st.st_mode) && lister_link_waits(lister->stage, dir, name)))
        return TRUE;
    if ((st.st_mode & 0777) != entry_mode_from(st.st_mode))
        dir_open_up_at(dir, name);

    Entry *entry = tree_add(listing->found, path, entry_kind_from_mode(st.st_mode));
    entry->mode = entry_mode_from(st.st_mode);
    entry->maker = listing->maker;
    entry->flags = listing->is_new ? FLAG_FRESH : 0;
    stage_note_stat(lister->stage, entry);
    /* A command has made it, so it belongs to the layer even if it has gone again by now. */
    entry->flags |= listing->is_new ? FLAG_IN_LAYER : 0;
    if (listing->is_new && scope_is_mount_point(lister->scope, path)) {
        entry->role = ROLE_MADE;
        return TRUE;
    }
    gboolean is_output = classifier_judge(listing->classifier, entry);
    if (listing->is_new && entry_is_file(entry) && scope_may_write_back(lister->scope, path) &&
        is_tracked(listing, path))
        entry->role = ROLE_SOURCE;
    else if ((listing->is_new && !is_output) || entry_has(entry, FLAG_BUILD_DIR))
        g_array_append_val(listing->undecided, (guint){tree_size(listing->found) - 1});
    if (listing->opens_units && !path_has_git(path))
        entry->flags &= (guint16)~FLAG_UNIT;
    return !S_ISDIR(st.st_mode) || entry_has(entry, FLAG_UNIT) || list_in(listing, path, error);
}

static gboolean ask_git(const Listing *listing, GError **error)
{
    const Lister *lister = listing->lister;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < listing->undecided->len; i++)
        g_ptr_array_add(
            paths,
            (char *)tree_entry(listing->found, g_array_index(listing->undecided, guint, i))->path);
    g_autoptr(GHashTable) ignored =
        ignore_match(lister->checkout, lister->stage->workspace_path, paths, error);
    for (guint i = 0; ignored && i < paths->len; i++) {
        Entry *entry = tree_entry(listing->found, g_array_index(listing->undecided, guint, i));
        if (g_hash_table_contains(ignored, entry->path))
            continue;
        if (entry_has(entry, FLAG_BUILD_DIR)) {
            entry->flags |= FLAG_UNIGNORED;
        } else if (!entry_has(entry, FLAG_UNIT)) {
            entry->role = entry->kind == ENTRY_DIRECTORY ? ROLE_RESULT : ROLE_SOURCE;
        }
    }
    return ignored != NULL;
}

typedef struct {
    const Stage *stage;
    const GPtrArray *entries;
} Reading;

static gboolean read_range(gpointer data, guint begin, guint end, GError **error)
{
    const Reading *reading = data;
    for (guint i = begin; i < end; i++) {
        Entry *entry = reading->entries->pdata[i], now = *entry;
        const char *name;
        auto_fd int parent = file_open_parent_at(reading->stage->workspace, entry->path, &name);
        if (parent < 0 || !entry_read_at(&now, parent, name, NULL)) {
            if (!file_was_absent())
                return error_errno(error, "cannot read '%s' in the workspace", entry->path);
            now.kind = ENTRY_NONE;
        }
        entry->kind = entry_is_file(&now) ? now.kind : ENTRY_NONE;
        entry->mode = now.mode;
        entry->hash = now.hash;
    }
    return TRUE;
}

gboolean lister_read(const Lister *self, const GPtrArray *entries, GError **error)
{
    self->stage->tree_changed |= entries->len > 0;
    return parallel_for(entries->len, READ_AT_ONCE, read_range,
                        &(Reading){.stage = self->stage, .entries = entries}, self->observer,
                        "reading outputs", error);
}

/* A directory that holds a source counts as a source, so a checkout without the file lacks the
 * directory too. */
static void promote_directories(const Tree *tree, const Tree *found)
{
    for (guint i = 0; i < tree_size(found); i++) {
        const Entry *entry = tree_entry(found, i);
        Entry *dir = NULL;
        for (g_autofree char *path = entry->role == ROLE_SOURCE && entry_is_file(entry)
                                         ? path_parent(entry->path)
                                         : NULL;
             path && (dir = tree_find(tree, path)) && dir->role != ROLE_SOURCE;) {
            g_autofree char *child = path;
            dir->role = ROLE_SOURCE;
            path = path_parent(child);
        }
    }
}

static gboolean add(Listing listing, const GPtrArray *paths, GError **error)
{
    Stage *stage = listing.lister->stage;
    g_autoptr(Classifier) classifier = classifier_new(stage, listing.lister->scope);
    g_autoptr(Tree) found = tree_new_beside(stage->tree);
    g_autoptr(GArray) undecided = g_array_new(FALSE, FALSE, sizeof(guint));
    listing.classifier = classifier;
    listing.found = found;
    listing.undecided = undecided;
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *name;
        listing.maker = listing.opens_units ? tree_find(stage->tree, path)->maker : 0;
        auto_fd int dir = listing.is_new ? file_open_parent_at(stage->workspace, path, &name) : -1;
        if (listing.is_new ? dir >= 0 && !list(&listing, dir, path, error)
                           : !list_in(&listing, path, error))
            return FALSE;
    }
    if (!ask_git(&listing, error))
        return FALSE;

    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < tree_size(found); i++) {
        Entry *entry = tree_entry(found, i);
        if (entry_is_file(entry) && (entry->role <= ROLE_RESULT || entry->kind == ENTRY_SYMLINK))
            g_ptr_array_add(files, entry);
    }
    if (!lister_read(listing.lister, files, error))
        return FALSE;
    tree_add_all(stage->tree, found);
    tree_finish(stage->tree);
    promote_directories(stage->tree, found);
    stage->tree_changed = TRUE;
    return TRUE;
}

gboolean lister_add_new(const Lister *self, const GPtrArray *paths, GError **error)
{
    /* Recovery comes before any scan. If git fails here, the ignore rules alone decide. */
    g_autoptr(GBytes) index =
        (self->sources && !self->has_old_sources) || !self->checkout->git_dir
            ? NULL
            : checkout_run_git(self->checkout, GIT_ARGS("ls-files", "-z", "--recurse-submodules"),
                               0, NULL);
    g_autoptr(GHashTable) tracked = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *field = NULL; index && (field = git_next_field(index, field));)
        g_hash_table_add(tracked, (char *)field);
    /* git fails for a path whose directory another run has just replaced with a symlink. */
    Listing listing = {.lister = self, .is_new = TRUE, .tracked = index ? tracked : NULL};
    for (guint i = 0; self->stage->is_shared && i < RETRIES; i++)
        if (add(listing, paths, NULL))
            return TRUE;
    return add(listing, paths, error);
}

gboolean lister_open_units(const Lister *self, const GPtrArray *paths, GError **error)
{
    for (guint i = 0; i < paths->len; i++)
        tree_find(self->stage->tree, paths->pdata[i])->flags &= (guint16)~FLAG_UNIT;
    return paths->len == 0 || add((Listing){.lister = self, .opens_units = TRUE}, paths, error);
}

gboolean lister_list_outputs(const Lister *self, GError **error)
{
    Stage *stage = self->stage;
    if (stage->draft->lists_outputs)
        return TRUE;
    for (guint i = 0; i < tree_size(stage->tree); i++) {
        Entry *entry = tree_entry(stage->tree, i);
        if (entry_has(entry, FLAG_FRESH))
            continue;
        stage_note_stat(stage, entry);
        entry->role =
            path_has_git(entry->path) && entry->role == ROLE_SOURCE ? ROLE_MADE : entry->role;
    }
    g_autoptr(GPtrArray) root = g_ptr_array_new();
    g_ptr_array_add(root, (char *)"");
    stage->draft->lists_outputs = TRUE;
    return add((Listing){.lister = self}, root, error);
}
