#include "tree/commit.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

/* A few small objects can stand for an endless tree. */
enum {
    MAX_ENTRIES = 2000000,
    MAX_LISTING = 256 << 20,
    MAX_SUBMODULES = 2000,
};

typedef struct {
    Objects *objects;
    Tree *tree;
    GPtrArray *submodules; /* paths and commits, in turn */
    const char *prefix;    /* of the submodule that is being listed */
    gboolean refused;      /* the listing was had, and is at fault */
} Reading;

void objects_clear(Objects *objects)
{
    g_free(objects->alternates);
}

Git *objects_call(const Objects *objects, GitCall call, GError **error)
{
    call.dir = objects->checkout->root;
    call.variable = objects->alternates ? "GIT_ALTERNATE_OBJECT_DIRECTORIES" : NULL;
    call.value = objects->alternates;
    return git_call(&call, error);
}

static void add_alternate(GString *list, const char *git_dir)
{
    g_autofree char *objects = path_join(git_dir, "objects");
    g_autofree char *quoted = g_strescape(objects, NULL);
    g_string_append_printf(list, "%s\"%s\"", list->len ? ":" : "", quoted);
}

/* Submodules' repositories lie below "modules" under names of any depth, a worktree's apart. */
static void find_modules(GString *list, const char *dir, gboolean is_repository)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, dir);
    if (names && !is_repository && g_strv_contains((const char **)names, "HEAD")) {
        is_repository = TRUE;
        if (g_strv_contains((const char **)names, "objects"))
            add_alternate(list, dir);
    }
    for (char **name = names; name && *name; name++) {
        g_autofree char *child = path_join(dir, *name);
        if (!is_repository || g_str_equal(*name, "modules") || g_str_equal(*name, "worktrees"))
            find_modules(list, child, FALSE);
    }
}

/* By commit id, in any of them: the commit's .gitmodules has no say in where berth looks. */
static void find_submodule_objects(Objects *objects)
{
    const Checkout *checkout = objects->checkout;
    GString *list = g_string_new(NULL);
    find_modules(list, checkout->common_dir, TRUE);
    g_autoptr(GPtrArray) paths = checkout_submodules(checkout);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *root = path_join(checkout->root, paths->pdata[i]);
        g_autoptr(Checkout) submodule = checkout_open(root);
        if (submodule)
            add_alternate(list, submodule->common_dir);
    }
    objects->alternates = g_string_free(list, FALSE);
}

void commit_free(Commit *commit)
{
    g_free(commit->id);
    g_free(commit->tree);
    g_free(commit->subject);
    g_free(commit);
}

static void parse_commit(Commit *commit, const char *text)
{
    const char *end = strstr(text, "\n\n");
    g_autofree char *head = g_strndup(text, end ? (gsize)(end - text) : strlen(text));
    const char *committer = strstr(head, "\ncommitter ");
    const char *date = committer ? strchr(committer, '>') : NULL;
    commit->time = date ? MAX(g_ascii_strtoll(date + 1, NULL, 10), 0) : 0;
    commit->tree = g_strndup(text + MIN(strlen(text), strlen("tree ")), strlen(commit->id));
    commit->subject = end ? g_strndup(end + 2, strcspn(end + 2, "\n")) : g_strdup("");
}

Commit *commit_find(const Checkout *checkout, const char *revision, GError **error)
{
    if (!checkout->git_dir) {
        error_set(error, "'%s' is not in a git repository, so it has no commits", checkout->root);
        return NULL;
    }
    g_autoptr(GString) question = g_string_new(NULL);
    /* A search for a message takes all that follows as its pattern. */
    g_string_printf(question, "%s%s\n", revision,
                    g_str_has_prefix(revision, ":/") ? "" : "^{commit}");
    g_autoptr(Git) git =
        git_start(checkout->root, GIT_ARGS("cat-file", "--batch"), question, error);
    g_autoptr(GBytes) answer = git ? git_wait(git, 0, error) : NULL;
    if (!answer)
        return NULL;
    /* "ID commit SIZE", and the object on the next line. */
    const char *text = g_bytes_get_data(answer, NULL);
    gsize length = strspn(text, "0123456789abcdef");
    if (strchr(revision, '\n') || length < 40 || !g_str_has_prefix(text + length, " commit ")) {
        error_set(error, "'%s' names no commit in '%s'", revision, checkout->root);
        return NULL;
    }
    Commit *commit = g_new0(Commit, 1);
    commit->id = g_strndup(text, length);
    parse_commit(commit, strchr(text, '\n') + 1);
    return commit;
}

GStrv commit_list_range(const Checkout *checkout, const char *range, GError **error)
{
    g_autofree char *listing = git_run_line(
        checkout->root,
        GIT_ARGS("rev-list", "--reverse", "--topo-order", "--end-of-options", range, "--"), 0,
        error);
    if (listing && !*listing)
        error_set(error, "there is no commit in '%s'", range);
    return listing && *listing ? g_strsplit(listing, "\n", -1) : NULL;
}

static gboolean check_name(const char *path, GError **error)
{
    for (const char *part = path, *end;; part = end + 1) {
        end = strchrnul(part, '/');
        if ((gsize)(end - part) <= 2 && strspn(part, ".") >= (gsize)(end - part))
            return error_set(error, "the entry '%s' is named '%.*s'", path, (int)(end - part),
                             part);
        if (!*end)
            break;
    }
    return !path_has_git(path) || error_set(error, "the entry '%s' is named like .git", path);
}

/* A field is "MODE TYPE ID\tPATH". */
static gboolean add_field(Reading *reading, const char *field, GError **error)
{
    const char *prefix = reading->prefix;
    const char *name = strchr(field, '\t') + 1, *id = strchr(field + strlen("100644 "), ' ') + 1;
    g_autofree char *joined = *prefix ? g_strconcat(prefix, "/", name, NULL) : NULL;
    const char *path = joined ? joined : name;
    if (!check_name(path, error))
        return FALSE;
    if (tree_size(reading->tree) >= MAX_ENTRIES || reading->submodules->len / 2 >= MAX_SUBMODULES)
        return error_set(error, "it has more than %d entries or %d submodules", MAX_ENTRIES,
                         MAX_SUBMODULES);

    mode_t mode = (mode_t)g_ascii_strtoull(field, NULL, 8);
    EntryKind kind = entry_kind_from_mode(mode);
    Entry *entry = tree_add(reading->tree, path, kind == ENTRY_NONE ? ENTRY_DIRECTORY : kind);
    gsize length = (gsize)(name - 1 - id);
    if (kind == ENTRY_NONE) {
        g_ptr_array_add(reading->submodules, g_strdup(path));
        g_ptr_array_add(reading->submodules, g_strndup(id, length));
    }
    for (gsize i = 0; entry->kind != ENTRY_DIRECTORY && i < MIN(length / 2, sizeof(Hash)); i++)
        entry->hash.bytes[i] =
            (guint8)(g_ascii_xdigit_value(id[2 * i]) << 4 | g_ascii_xdigit_value(id[2 * i + 1]));
    return TRUE;
}

static gboolean take_field(const char *field, gpointer data, GError **error)
{
    Reading *reading = data;
    reading->refused = !add_field(reading, field, error);
    return !reading->refused;
}

static gboolean add_listing(Reading *reading, const char *prefix, const char *commit,
                            GError **error)
{
    FILE *stream = NULL;
    GitCall call = {.args = GIT_ARGS("ls-tree", "-r", "-t", "-z", "--full-tree", commit),
                    .stream = &stream};
    g_autoptr(Git) git = objects_call(reading->objects, call, error);
    reading->prefix = prefix;
    if (git_read_fields(git, stream, MAX_LISTING, take_field, reading, error) || reading->refused)
        return !reading->refused;
    if (!*prefix)
        return error_prefix(error,
                            "its tree is too large, damaged or missing (berth does not fetch)");
    return error_prefix(
        error,
        "the submodule '%s' is not here at its commit %s, and berth does not fetch; "
        "run 'git submodule update --init --recursive' at that commit",
        prefix, commit);
}

static gboolean check_structure(Tree *tree, GError **error)
{
    g_array_sort(tree->entries, entry_compare);
    for (guint i = 1; i < tree_size(tree); i++) {
        const Entry *last = tree_entry(tree, i - 1), *entry = last + 1;
        const char *below = path_below(entry->path, last->path);
        if (below && !*below)
            return error_set(error, "the entry '%s' is a duplicate", entry->path);
        if (below && last->kind != ENTRY_DIRECTORY)
            return error_set(error, "the entry '%s' lies beneath the %s '%s'", entry->path,
                             last->kind == ENTRY_SYMLINK ? "symlink" : "file", last->path);
    }
    return TRUE;
}

Tree *commit_read_tree(Objects *objects, const Commit *commit, GError **error)
{
    g_autoptr(Tree) tree = tree_new();
    g_autoptr(GPtrArray) submodules = strings_new();
    Reading reading = {objects, tree, submodules, "", FALSE};
    objects->id_length = (guint)strlen(commit->id);

    gboolean done = add_listing(&reading, "", commit->id, error);
    if (submodules->len > 0 && !objects->alternates)
        find_submodule_objects(objects);
    for (guint i = 0; done && i < submodules->len; i += 2)
        done = add_listing(&reading, submodules->pdata[i], submodules->pdata[i + 1], error);
    if (!done || !check_structure(tree, error)) {
        error_prefix(error, "cannot read commit %.12s", commit->id);
        return NULL;
    }
    tree_finish(tree);
    return g_steal_pointer(&tree);
}

static gboolean take_path(const char *path, gpointer paths, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(paths, g_strdup(path));
    return TRUE;
}

GPtrArray *commit_list_differences(const Checkout *checkout, const Commit *a, const Commit *b,
                                   GError **error)
{
    g_autoptr(GPtrArray) paths = strings_new();
    if (g_str_equal(a->id, b->id))
        return g_steal_pointer(&paths);
    FILE *stream = NULL;
    GitCall call = {
        checkout->root,
        GIT_ARGS("diff-tree", "-r", "-z", "--name-only", "--no-renames", a->id, b->id, "--"),
        .stream = &stream};
    g_autoptr(Git) git = git_call(&call, error);
    return git_read_fields(git, stream, MAX_LISTING, take_path, paths, error)
               ? g_steal_pointer(&paths)
               : NULL;
}
