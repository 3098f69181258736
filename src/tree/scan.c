#include "tree/scan.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/directories.h"
#include "tree/known.h"
#include "tree/raw.h"
#include "tree/stand_in.h"

/* The checkout, or a repository inside it. */
typedef struct {
    Checkout *nested; /* owned; NULL for the checkout itself */
    char *prefix;
    StandIn *stand_in;
} Repository;

typedef struct {
    const Checkout *checkout;
    const Scope *scope;
    Sources *sources;
    GPtrArray *repositories;
    Tree *synced;
    Observer *observer;
    Known *known;       /* files that it finds untouched join the sources' tree only at the end */
    GHashTable *listed; /* the sources below an input */
    gint64 started;
} Scan;

static void add_file(Scan *scan, const char *path, Role role)
{
    const EntryFlag lasting = FLAG_BY_COMMAND | FLAG_RELOCATED;
    if (role == ROLE_SOURCE && scope_is_input(scan->scope, path))
        g_hash_table_add(scan->listed, g_strdup(path));
    Entry *entry = known_claim(scan->known, path);
    if (entry) {
        entry->role = role;
        entry->flags &= (guint16)(lasting | FLAG_WRITTEN);
        return;
    }
    Entry *changed = tree_find(scan->known->now, path);
    Entry added = {.path = path, .kind = ENTRY_FILE, .role = role};
    if (entry_is_file(changed)) {
        added.flags = (guint16)(changed->flags & lasting);
        changed->kind = ENTRY_NONE;
    }
    tree_add_copy(scan->sources->tree, &added);
}

static void repository_free(gpointer data)
{
    Repository *repository = data;
    g_clear_pointer(&repository->stand_in, stand_in_free);
    g_clear_pointer(&repository->nested, checkout_free);
    g_free(repository->prefix);
    g_free(repository);
}

static void add_repository(Scan *scan, const char *prefix, Checkout *nested)
{
    Repository *repository = g_new0(Repository, 1);
    repository->prefix = g_strdup(prefix);
    repository->nested = nested;
    g_ptr_array_add(scan->repositories, repository);
}

/* A submodule, or an untracked repository. Another worktree of this one is no part of it. */
static void add_nested(Scan *scan, const char *path)
{
    struct stat st;
    if (!file_stat_at(scan->sources->root, path, &st) || !S_ISDIR(st.st_mode))
        return;
    g_autofree char *root = path_join(scan->checkout->root, path);
    g_autoptr(Checkout) nested = checkout_open(root);
    if (nested && g_strcmp0(nested->common_dir, scan->checkout->common_dir) == 0)
        return;
    tree_add(scan->sources->tree, path, ENTRY_DIRECTORY)->mode = entry_mode_from(st.st_mode);
    if (nested)
        add_repository(scan, path, g_steal_pointer(&nested));
}

static gboolean below_any_in(GHashTable *dirs, const char *path)
{
    g_autofree char *prefix = g_strdup(path);
    for (char *slash; (slash = strrchr(prefix, '/'));) {
        *slash = 0;
        if (g_hash_table_contains(dirs, prefix))
            return TRUE;
    }
    return FALSE;
}

/* Leaves out the build directories that were made without berth and never ignored. */
static void add_untracked(Scan *scan, const GPtrArray *paths)
{
    g_autoptr(GHashTable) marked = string_set_new();
    for (guint i = 0; i < paths->len; i++)
        if (strings_contain(scan->scope->markers, path_name(paths->pdata[i])))
            g_hash_table_add(marked, path_parent(paths->pdata[i]));

    for (guint i = 0; i < paths->len; i++) {
        char *path = paths->pdata[i];
        gboolean nested = g_str_has_suffix(path, "/");
        if (nested)
            path[strlen(path) - 1] = 0;
        if (below_any_in(marked, path) || scope_is_output(scan->scope, path) ||
            scope_is_hidden(scan->scope, path))
            continue;
        if (nested) {
            add_nested(scan, path);
            continue;
        }
        g_hash_table_add(scan->sources->untracked, g_strdup(path));
        add_file(scan, path, ROLE_SOURCE);
    }
}

static gboolean add_listing(Scan *scan, Repository *repository, GBytes *listing, GError **error)
{
    g_autoptr(GPtrArray) untracked = strings_new();
    for (const char *field = NULL; (field = git_next_field(listing, field));) {
        Listed listed;
        if (!raw_read_listed(field, &listed, error))
            return FALSE;
        if (!listed.is_tracked) {
            g_ptr_array_add(untracked, path_join(repository->prefix, listed.path));
            continue;
        }
        g_autofree char *joined =
            *repository->prefix ? path_join(repository->prefix, listed.path) : NULL;
        const char *path = joined ? joined : listed.path;
        if (scope_is_hidden(scan->scope, path))
            continue;
        if (listed.is_submodule)
            add_nested(scan, path);
        else
            add_file(scan, path, ROLE_SOURCE);
    }
    add_untracked(scan, untracked);
    return TRUE;
}

static gboolean list_repository(Scan *scan, Repository *repository, GError **error)
{
    const Checkout *checkout = repository->nested ? repository->nested : scan->checkout;
    g_autoptr(Git) git = checkout_start_git(
        checkout, NULL,
        GIT_ARGS("ls-files", "-z", "-t", "-s", "-c", "-o", "--exclude-standard", "-x", JUJUTSU_DIR),
        NULL, error);
    gboolean with_git = checkout->git_dir && !scan->scope->without_git;
    if (!git || (with_git && !(repository->stand_in = stand_in_start(checkout, error))))
        return FALSE;
    if (!scan->known) /* while git is at work */
        scan->known = known_check(scan->synced, scan->sources->root, scan->observer);
    g_autoptr(GBytes) listing = git_wait(git, 0, error);
    return listing && add_listing(scan, repository, listing, error);
}

/* Below an --input too, what git lists is a source, and what berth has synced is an output. */
static gboolean list_input(Scan *scan, const char *path, GError **error)
{
    if (path_has_git(path) || scope_is_hidden(scan->scope, path))
        return TRUE;
    g_auto(GStrv) names = dir_list_at(scan->sources->root, path);
    if (!names && !file_was_absent())
        return error_errno(error, "cannot read input '%s'", path);
    const Entry *synced = tree_find(scan->synced, path);
    if (names)
        tree_add(scan->sources->tree, path, ENTRY_DIRECTORY);
    else if (!g_hash_table_contains(scan->listed, path) &&
             (!entry_is_output(synced) || entry_has(synced, FLAG_DETACHED)))
        add_file(scan, path, ROLE_LENT);

    for (char **name = names; name && *name; name++) {
        g_autofree char *child = path_join(path, *name);
        if (!list_input(scan, child, error))
            return FALSE;
    }
    return TRUE;
}

static void add_synced_directory(Tree *rest, const Entry *now, KnownState state)
{
    Entry *entry = tree_add_copy(rest, now);
    if (entry->role == ROLE_LENT)
        entry->role = ROLE_UNSEEN;
    if (state == KNOWN_CHANGED || now->role == ROLE_LENT)
        entry->flags |= FLAG_FRESH;
}

/* A file that a command made stays in step when git comes to ignore it. */
static void add_synced_file(Scan *scan, Entry *now, guint8 *state)
{
    if (now->role == ROLE_SOURCE && entry_has(now, FLAG_BY_COMMAND))
        now->role = ROLE_RESULT;
    if (!entry_is_output(now))
        return;
    if (*state == KNOWN_UNTOUCHED)
        *state = KNOWN_CLAIMED;
    else
        tree_add_copy(scan->sources->tree, now);
}

/* Adds the entries of the synced list that git has not listed. Files to be read go to the sources'
 * tree, and the others to `rest`. */
static void add_synced(Scan *scan, Tree *rest)
{
    const Known *known = scan->known;
    for (guint i = 0; i < tree_size(known->now); i++) {
        const Entry *then = tree_entry(scan->synced, i);
        Entry *now = tree_entry(known->now, i);
        now->flags &= (guint16)~FLAG_INCOMING;
        if (known->states[i] == KNOWN_CLAIMED || now->kind == ENTRY_NONE)
            continue;
        if (scope_is_hidden(scan->scope, then->path)) {
            if (entry_is_output(then))
                tree_add_copy(rest, then);
            else if (then->kind == ENTRY_SYMLINK && entry_has(then, FLAG_BY_COMMAND))
                tree_add_copy(rest, then)->role =
                    ROLE_RESULT; /* --input must know that a command made it */
        } else if (known->states[i] == KNOWN_GONE) {
            continue;
        } else if (now->kind != ENTRY_DIRECTORY) {
            add_synced_file(scan, now, &known->states[i]);
        } else if (known_is_reborn(then, now) && !tree_has_sources(scan->synced, then) && i > 0) {
            /* The directory no longer holds anything that berth has synced. */
            now->role = ROLE_UNSEEN;
            now->flags = 0;
            add_synced_directory(rest, now, KNOWN_CHANGED);
            i += (guint)(tree_end_of(scan->synced, then) - then) - 1;
        } else {
            add_synced_directory(rest, now, known->states[i]);
        }
    }
}

static gboolean read_entry(const Scan *scan, Entry *entry, int parent, GError **error)
{
    Entry then = *entry;
    if (parent < 0 || !entry_read_at(entry, parent, path_name(entry->path), NULL)) {
        if (!file_was_absent())
            return error_errno(error, "cannot read '%s/%s'", scan->checkout->root, entry->path);
        entry->kind = ENTRY_NONE;
    }
    if (entry->kind == ENTRY_DIRECTORY)
        entry->kind = ENTRY_NONE; /* git lists what is in it */
    if (file_stat_is_young(&entry->stat, scan->started))
        entry->stat.ctime = 0;
    /* A relocated file's entry has the digest of the workspace's version, so only its time shows
     * that it is unchanged. */
    if (entry_has(entry, FLAG_RELOCATED) && entry->stat.mtime == then.stat.mtime &&
        entry->stat.size == then.stat.size)
        entry->hash = then.hash;
    if (hash_equal(&entry->hash, &then.hash))
        return TRUE;
    if (entry_has(entry, FLAG_DETACHED))
        entry->kind = ENTRY_NONE; /* the file is the user's own now */
    entry->flags &= (guint16)~FLAG_WRITTEN;
    return TRUE;
}

static gboolean read_range(gpointer data, guint begin, guint end, GError **error)
{
    const Scan *scan = data;
    g_auto(Neighbours) neighbours = {.root = scan->sources->root};
    for (guint i = begin; i < end; i++) {
        Entry *entry = tree_entry(scan->sources->tree, i);
        if (entry->kind != ENTRY_DIRECTORY &&
            !read_entry(scan, entry, neighbours_open_parent(&neighbours, entry->path), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean finish_with_stand_ins(Scan *scan, GError **error)
{
    for (guint i = 0; i < scan->repositories->len; i++) {
        Repository *repository = scan->repositories->pdata[i];
        if (repository->stand_in &&
            !stand_in_add(repository->stand_in, repository->prefix, scan->sources, error))
            return FALSE;
    }
    tree_finish(scan->sources->tree);
    for (guint i = 0; i < scan->repositories->len; i++) {
        Repository *repository = scan->repositories->pdata[i];
        if (repository->stand_in && !stand_in_complete(repository->stand_in, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean list_all(Scan *scan, GError **error)
{
    add_repository(scan, "", NULL);
    /* Each repository adds the repositories inside it to the list. */
    for (guint i = 0; i == 0 || i < scan->repositories->len; i++)
        if (!list_repository(scan, scan->repositories->pdata[i], error))
            return FALSE;
    for (guint i = 0; i < scan->scope->inputs->len; i++)
        if (!list_input(scan, scan->scope->inputs->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean gather(Scan *scan, const char *directory, GError **error)
{
    Sources *sources = scan->sources;
    g_autoptr(Tree) rest = tree_new_beside(scan->synced);
    if (!list_all(scan, error))
        return FALSE;
    add_synced(scan, rest);
    if (!parallel_for(tree_size(sources->tree), PARALLEL_FILES, read_range, scan, scan->observer,
                      "reading the checkout", error))
        return FALSE;

    g_autoptr(Tree) read = sources->tree;
    for (guint i = 0; i < tree_size(read); i++)
        if (tree_entry(read, i)->kind == ENTRY_NONE && tree_entry(read, i)->role == ROLE_SOURCE)
            g_hash_table_add(sources->absent, g_strdup(tree_entry(read, i)->path));
    /* Of equal paths the last one counts, and an output that is hidden keeps its place. */
    sources->tree = known_take_claimed(scan->known);
    tree_add(sources->tree, directory, ENTRY_DIRECTORY);
    tree_add_all(sources->tree, read);
    sources_add_mount_points(sources, scan->scope, scan->checkout->root);
    tree_add_all(sources->tree, rest);
    if (!sources_add_followed(sources, scan->scope, error) || !finish_with_stand_ins(scan, error))
        return FALSE;
    Entry *working = tree_find(sources->tree, directory);
    if (working && working->role == ROLE_UNSEEN)
        working->role = ROLE_LENT;
    directories_complete(sources->tree, sources->root, scan->scope);
    return TRUE;
}

Sources *scan_checkout(const Checkout *checkout, const Scope *scope, Tree *synced,
                       const char *directory, Observer *observer, GError **error)
{
    g_autoptr(Sources) sources = sources_new();
    g_autoptr(GPtrArray) repositories = g_ptr_array_new_with_free_func(repository_free);
    g_autoptr(GHashTable) listed = string_set_new();
    Scan scan = {.checkout = checkout,
                 .scope = scope,
                 .sources = sources,
                 .repositories = repositories,
                 .synced = synced,
                 .observer = observer,
                 .listed = listed,
                 .started = time_now(CLOCK_REALTIME)};
    sources->root = open(checkout->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (sources->root < 0) {
        error_errno(error, "cannot open '%s'", checkout->root);
        return NULL;
    }
    gboolean done = gather(&scan, directory, error);
    g_clear_pointer(&scan.known, known_free);
    return done ? g_steal_pointer(&sources) : NULL;
}
