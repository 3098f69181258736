#include "policy/git_rules.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/environment.h"
#include "policy/rules.h"
#include "tree/stand_in.h"

typedef void (*Visit)(Policy *policy, const Checkout *repository, const char *prefix);

static void visit_repositories(Policy *policy, const Checkout *checkout, Visit visit)
{
    if (!checkout->git_dir)
        return;
    visit(policy, checkout, "");
    g_autoptr(GPtrArray) paths = checkout_submodules(checkout);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *root = path_join(checkout->root, paths->pdata[i]);
        g_autoptr(Checkout) submodule = checkout_open(root);
        if (submodule && !scope_is_hidden(policy->scope, paths->pdata[i]))
            visit(policy, submodule, paths->pdata[i]);
    }
}

static void add_pointer(Policy *policy, const Checkout *repository, const char *prefix)
{
    g_autofree char *file = g_build_filename(policy->workspace, prefix, ".git", NULL);
    g_autofree char *pointer = g_strconcat("gitdir: ", repository->git_dir, "\n", NULL);
    if (!path_below(repository->git_dir, policy->checkout))
        rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, file, pointer, ORIGIN_DEFAULT);
}

/* Where a live run sees a path of the repository. */
static char *place_live(const Policy *policy, const char *host)
{
    char *inside = path_rebase(host, policy->checkout, policy->workspace);
    return inside ? inside : g_strdup(host);
}

/* Git LFS copies each file that git compares into a temporary directory. */
static void add_lfs_scratch(Policy *policy, const Checkout *repository,
                            G_GNUC_UNUSED const char *prefix)
{
    g_autofree char *host = path_join(repository->common_dir, "lfs/tmp");
    g_autofree char *inside = place_live(policy, host);
    struct stat st;
    if (file_stat_at(AT_FDCWD, host, &st) && S_ISDIR(st.st_mode))
        rules_add(policy->rules, RULE_SCRATCH, ACCESS_READ_WRITE, inside, NULL, ORIGIN_DEFAULT);
}

static void add_hook_state(Policy *policy, const Checkout *checkout)
{
    g_autofree char *usual = path_join(checkout->git_dir, "index");
    if (checkout->hook_index && g_file_test(checkout->hook_index, G_FILE_TEST_IS_REGULAR) &&
        g_file_test(usual, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *inside = place_live(policy, usual);
        rules_add(policy->rules, RULE_HOST, ACCESS_READ_ONLY, inside, checkout->hook_index,
                  ORIGIN_DEFAULT);
    }
    if (checkout->hook_objects->len == 0)
        return;
    g_autofree char *quarantine = place_live(policy, checkout->hook_objects->pdata[0]);
    g_autoptr(GString) list = g_string_new(NULL);
    git_list_directory(list, quarantine);
    environment_set(policy, "GIT_ALTERNATE_OBJECT_DIRECTORIES", list->str, ORIGIN_DEFAULT);
}

void git_rules_complete_live(Policy *policy, const Checkout *checkout)
{
    visit_repositories(policy, checkout, add_lfs_scratch);
    if (checkout->git_dir)
        add_hook_state(policy, checkout);
}

void git_rules_add_live(Policy *policy, const Checkout *checkout)
{
    if (!checkout->git_dir || path_below(checkout->git_dir, checkout->root))
        return;
    rules_add(policy->rules, RULE_HOST, ACCESS_READ_ONLY, checkout->common_dir,
              checkout->common_dir, ORIGIN_DEFAULT);
    /* A submodule's config names its work tree by the host's path. */
    rules_add(policy->rules, RULE_LINK, ACCESS_READ_ONLY, checkout->root, policy->workspace,
              ORIGIN_DEFAULT);
    visit_repositories(policy, checkout, add_pointer);
}

void git_rules_add_objects(GPtrArray *rules, const char *inside, const char *host)
{
    rules_add(rules, RULE_HOST, ACCESS_READ_ONLY, inside, host, ORIGIN_DEFAULT);
    /* The alternates file names host paths, and the stand-in lists those directories already. */
    g_autofree char *borrowed = path_join(host, "info/alternates");
    g_autofree char *cover = path_join(inside, "info/alternates");
    if (g_file_test(borrowed, G_FILE_TEST_EXISTS))
        rules_add(rules, RULE_FILE, ACCESS_READ_ONLY, cover, "", ORIGIN_DEFAULT);
}

gboolean git_rules_allow_writing(Policy *policy, const Settings *settings, const Checkout *checkout,
                                 GError **error)
{
    if (!settings_boolean(settings, KEY_GIT_WRITE))
        return TRUE;
    const char *origin = settings_last(settings, KEY_GIT_WRITE)->origin;
    if (!checkout->git_dir) {
        policy_warn(policy, "git_write (%s) has no effect, as the checkout has no git repository",
                    origin);
        return TRUE;
    }
    const char *obstacle = policy->live                 ? "under --live"
                           : !policy->backend->isolates ? "without --backend namespaces"
                           : policy->scope->without_git
                               ? "while a deny covers .git or a tracked file, which git would show"
                               : NULL;
    if (obstacle)
        return error_set(error, "git_write (%s) does not work %s", origin, obstacle);
    policy->git_write = g_strdup(origin);
    return TRUE;
}

static void add_stand_in(Policy *policy, const Checkout *repository, const char *prefix)
{
    if (*prefix && policy->hermetic)
        return;
    g_autoptr(GPtrArray) dirs = checkout_object_dirs(repository);
    for (guint i = 0; i < dirs->len; i++) {
        g_autofree char *inside = stand_in_place_objects(prefix, i);
        git_rules_add_objects(policy->rules, inside, dirs->pdata[i]);
    }
    g_autofree char *inside = path_join(policy->workspace, ".git");
    if (!*prefix && policy->git_write)
        rules_add(policy->rules, RULE_WORKSPACE, ACCESS_READ_WRITE, inside, ".git",
                  policy->git_write);
    else if (!*prefix)
        rules_add(policy->rules, RULE_WORKSPACE, ACCESS_READ_ONLY, inside, ".git", ORIGIN_DEFAULT);
}

void git_rules_add_stand_ins(Policy *policy, const Checkout *checkout)
{
    visit_repositories(policy, checkout, add_stand_in);
}
