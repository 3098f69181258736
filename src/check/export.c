#include "check/export.h"

#include <fcntl.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/resolve.h"
#include "workspace/export.h"
#include "workspace/host_dirs.h"

/* The checkout's tracked files are spared like the commit's own: they may hold unsaved work. */
static Tree *list_spared(const Check *check, const Tree *tree, GError **error)
{
    g_autoptr(GBytes) tracked = checkout_run_git(
        check->context->checkout, GIT_ARGS("ls-files", "-z", "--recurse-submodules"), 0, error);
    if (!tracked)
        return NULL;
    Tree *spared = tree_copy(tree);
    for (const char *path = NULL; (path = git_next_field(tracked, path));)
        tree_add(spared, path, ENTRY_FILE);
    tree_finish(spared);
    return spared;
}

/* Without its marker file, an exported part of a build directory would count as sources from then
 * on. */
static void keep_out_of_sources(const Check *check, const ExportCopy *copy, int root,
                                const char *path)
{
    const GPtrArray *markers = copy->scope->markers;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *dir = g_strndup(path, (gsize)(slash - path));
        for (guint i = 0; i < markers->len; i++) {
            g_autofree char *marker = path_join(dir, markers->pdata[i]);
            struct stat st;
            gboolean is_source = FALSE;
            if (tree_find(copy->spared, dir) || !file_stat_at(copy->from.workspace, marker, &st) ||
                file_stat_at(root, marker, &st))
                continue;
            auto_fd int fd = file_open_at(root, dir, O_PATH | O_DIRECTORY, 0);
            if (checkout_has_sources(check->context->checkout, path, &is_source, NULL) && is_source)
                host_dirs_ignore(fd);
            return;
        }
    }
}

static GPtrArray *find_paths(const Policy *policy, const char *workspace, int dir)
{
    GPtrArray *paths = strings_new();
    for (guint i = 0; i < policy->exports->len; i++) {
        const char *glob = policy->exports->pdata[i];
        g_autoptr(GPtrArray) matches = strings_new();
        if (file_stat_at(dir, glob, &(struct stat){0}))
            g_ptr_array_add(paths, g_strdup(glob));
        else if (glob_has_wildcard(glob))
            glob_expand(workspace, glob, matches);
        for (guint j = 0; j < matches->len; j++)
            g_ptr_array_add(paths, g_strdup(path_below(matches->pdata[j], workspace)));
    }
    return paths;
}

static gboolean export_all(const Check *check, const Tree *spared, const char *root,
                           gboolean passed, GError **error)
{
    const Policy *policy = check->policy;
    g_autofree char *path = path_join(root, "workspace");
    auto_fd int workspace = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_fd int checkout = file_open_at(AT_FDCWD, policy->checkout, O_PATH | O_DIRECTORY, 0);
    g_autofree char *id = store_name_run();
    g_autofree char *kept = store_kept_dir(check->context->store, id);
    g_auto(Relocations) relocations;
    relocations_init(&relocations, check->context->store, policy->workspace, path);
    ExportCopy copy = {.from = {.workspace = workspace,
                                .kept = kept,
                                .outward = relocations.outward,
                                .observer = check->context->observer},
                       .scope = policy->scope,
                       .spared = spared};
    g_autoptr(GPtrArray) paths = find_paths(policy, path, workspace);
    for (guint i = 0; i < paths->len; i++) {
        const char *name;
        auto_fd int parent = dir_make_parent_at(checkout, paths->pdata[i], 0777, &name);
        if (parent < 0)
            return error_errno(error,
                               "cannot make room for '%s' in the checkout, following no symlink",
                               (char *)paths->pdata[i]);
        if (!export_copy(&copy, paths->pdata[i], parent, name, error))
            return FALSE;
        keep_out_of_sources(check, &copy, checkout, paths->pdata[i]);
    }
    return !passed || export_check_found(paths, policy->exports, error);
}

gboolean check_export(const Check *check, const Tree *tree, const char *root, gboolean passed,
                      GError **error)
{
    if (check->policy->exports->len == 0)
        return TRUE;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Tree) spared = list_spared(check, tree, error);
    if (!spared || export_all(check, spared, root, passed, passed ? error : &cause))
        return spared != NULL;
    if (cause)
        observer_tell(check->context->observer, NOTICE_WARNING, "%s", cause->message);
    return !passed;
}
