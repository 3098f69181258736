#include "tree/commit.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/raw.h"

enum {
    MAX_LISTING = 256 << 20 /* a few small git objects can stand for an endless tree */
};

typedef struct {
    GitObjects *objects;
    Tree *tree;
    GPtrArray *submodules; /* paths and commits, in turn */
    const char *prefix;    /* of the submodule that is being listed */
    gboolean refused;      /* git gave the listing, and berth refused its content */
} Reading;

void git_objects_clear(GitObjects *objects)
{
    g_free(objects->alternates);
}

Git *git_objects_call(const GitObjects *objects, GitCall call, GError **error)
{
    call.alternates = objects->alternates;
    return checkout_call_git(objects->checkout, call, error);
}

static void add_alternate(GString *list, const char *git_dir)
{
    g_autofree char *objects = path_join(git_dir, "objects");
    git_list_directory(list, objects);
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

/* Submodules are found by commit id, in any local repository: the commit's .gitmodules does not
 * decide where berth looks. */
static void find_submodule_objects(GitObjects *objects)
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

void commit_parse(Commit *commit, const char *text)
{
    const char *end = strstr(text, "\n\n");
    g_autofree char *head = g_strndup(text, end ? (gsize)(end - text) : strlen(text));
    const char *committer = strstr(head, "\ncommitter ");
    const char *date = committer ? strchr(committer, '>') : NULL;
    commit->time = date ? MAX(g_ascii_strtoll(date + 1, NULL, 10), 0) : 0;
    commit->tree = g_strndup(text + MIN(strlen(text), strlen("tree ")), strlen(commit->id));
    commit->subject = end ? g_strndup(end + 2, strcspn(end + 2, "\n")) : g_strdup("");
}

void commit_free(Commit *commit)
{
    g_free(commit->id);
    g_free(commit->tree);
    g_free(commit->subject);
    g_free(commit);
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
        checkout_start_git(checkout, NULL, GIT_ARGS("cat-file", "--batch"), question, error);
    g_autoptr(GBytes) answer = git ? git_wait(git, 0, error) : NULL;
    if (!answer)
        return NULL;
    /* "ID commit SIZE", and the commit's text on the next line. */
    const char *text = g_bytes_get_data(answer, NULL);
    gsize length = strspn(text, "0123456789abcdef");
    if (strchr(revision, '\n') || length < 40 || !g_str_has_prefix(text + length, " commit ")) {
        error_set(error, "'%s' names no commit in '%s'", revision, checkout->root);
        return NULL;
    }
    Commit *commit = g_new0(Commit, 1);
    commit->id = g_strndup(text, length);
    commit_parse(commit, strchr(text, '\n') + 1);
    return commit;
}

GStrv commit_list_range(const Checkout *checkout, const char *range, GError **error)
{
    g_autoptr(GBytes) output = checkout_run_git(
        checkout,
        GIT_ARGS("rev-list", "--reverse", "--topo-order", "--end-of-options", range, "--"), 0,
        error);
    g_autofree char *listing = output ? g_strchomp(g_strdup(g_bytes_get_data(output, NULL))) : NULL;
    if (listing && !*listing)
        error_set(error, "there is no commit in '%s'", range);
    return listing && *listing ? g_strsplit(listing, "\n", -1) : NULL;
}

static gboolean take_field(const char *field, gpointer data, GError **error)
{
    Reading *reading = data;
    reading->refused =
        !raw_add_entry(reading->tree, reading->submodules, reading->prefix, field, error);
    return !reading->refused;
}

static gboolean add_listing(Reading *reading, const char *prefix, const char *commit,
                            GError **error)
{
    FILE *stream = NULL;
    GitCall call = {.args = GIT_ARGS("ls-tree", "-r", "-t", "-z", "--full-tree", commit),
                    .stream = &stream};
    g_autoptr(Git) git = git_objects_call(reading->objects, call, error);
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

Tree *commit_read_tree(GitObjects *objects, const Commit *commit, Submodules *choice,
                       GError **error)
{
    g_autoptr(Tree) tree = tree_new();
    g_autoptr(GPtrArray) submodules = strings_new();
    Reading reading = {objects, tree, submodules, "", FALSE};
    objects->id_length = (guint)strlen(commit->id);

    gboolean done = add_listing(&reading, "", commit->id, error);
    if (submodules->len > 0 && !objects->alternates)
        find_submodule_objects(objects);
    for (guint i = 0; done && i < submodules->len; i += 2) {
        const char *path = submodules->pdata[i];
        if (g_ptr_array_find_with_equal_func((GPtrArray *)choice->unwanted, path, g_str_equal,
                                             NULL))
            strings_add_once(choice->left_out, path);
        else if (!(done = add_listing(&reading, path, submodules->pdata[i + 1], error)) &&
                 !reading.refused)
            choice->missing = g_strdup(path);
    }
    if (!done || !raw_finish_tree(tree, error)) {
        error_prefix(error, "cannot read commit %.12s", commit->id);
        return NULL;
    }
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
    GitCall call = {.args = GIT_ARGS("diff-tree", "-r", "-z", "--name-only", "--no-renames", a->id,
                                     b->id, "--"),
                    .stream = &stream};
    g_autoptr(Git) git = checkout_call_git(checkout, call, error);
    return git_read_fields(git, stream, MAX_LISTING, take_path, paths, error)
               ? g_steal_pointer(&paths)
               : NULL;
}
