#include "gitwrite/copy.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "gitwrite/filters.h"
#include "gitwrite/state.h"
#include "policy/rules.h"
#include "tree/git_config.h"
#include "tree/git_index.h"

typedef struct {
    const Host *host;
    const Policy *policy;
    const Sources *sources;
    int dirs[2];
} Copy;

/* Makes a symlink to `content` if `mode` is S_IFLNK. */
static gboolean put(const Copy *copy, const char *path, GBytes *content, mode_t mode,
                    GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(content, &size), *name;
    for (gsize i = 0; i < G_N_ELEMENTS(copy->dirs); i++) {
        auto_fd int parent = dir_make_parent_at(copy->dirs[i], path, 0755, &name);
        auto_fd int fd = parent < 0 || mode == S_IFLNK
                             ? -1
                             : file_open_at(parent, name, O_WRONLY | O_CREAT | O_TRUNC, mode);
        if (mode == S_IFLNK ? symlinkat(data, parent, name) < 0
                            : fd < 0 || !fd_write_all(fd, data, size))
            return error_errno(error, "cannot write '.git/%s'", path);
    }
    return TRUE;
}

static gboolean put_text(const Copy *copy, const char *path, const char *text, mode_t mode,
                         GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(text, strlen(text));
    return put(copy, path, content, mode, error);
}

static gboolean put_stand_in(const Copy *copy, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(copy->dirs); i++) {
        auto_fd int heads = dir_make_at(copy->dirs[i], "refs/heads", 0755);
        auto_fd int tags = dir_make_at(copy->dirs[i], "refs/tags", 0755);
        auto_fd int hooks = dir_make_at(copy->dirs[i], "hooks", 0755);
        if (heads < 0 || tags < 0 || hooks < 0)
            return error_errno(error, "cannot write '.git'");
    }
    gboolean is_split = FALSE;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, copy->sources->made);
    for (gpointer path, content; g_hash_table_iter_next(&iter, &path, &content);) {
        const char *name = path_below(path, ".git");
        if (name && g_str_has_prefix(name, "sharedindex."))
            is_split = TRUE;
        else if (name && !put(copy, name, content, 0644, error))
            return FALSE;
    }
    GBytes *index = g_hash_table_lookup(copy->sources->made, ".git/index");
    if (!is_split || !index)
        return TRUE;
    g_autoptr(GBytes) whole = git_index_expand(copy->host->checkout, index, error);
    return whole && put(copy, "index", whole, 0644, error);
}

static void append_literal_rules(GString *rules, const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++) {
        g_string_append(rules, "\n/");
        for (const char *at = paths->pdata[i]; *at; at++) {
            if (strchr("\\*?[ ", *at))
                g_string_append_c(rules, '\\');
            g_string_append_c(rules, *at == '\n' ? '?' : *at);
        }
    }
}

/* `git add -A` would fail on the mask of a denied path, and would take in a volume's files. */
static gboolean put_excludes(const Copy *copy, GError **error)
{
    const Scope *scope = copy->policy->scope;
    if (scope->withheld->len + scope->covered->len == 0)
        return TRUE;
    GBytes *usual = g_hash_table_lookup(copy->sources->made, ".git/info/exclude");
    gsize size = 0;
    const char *data = usual ? g_bytes_get_data(usual, &size) : NULL;
    g_autoptr(GString) rules = g_string_new_len(data, (gssize)size);
    append_literal_rules(rules, scope->withheld);
    append_literal_rules(rules, scope->covered);
    g_string_append_c(rules, '\n');
    return put_text(copy, "info/exclude", rules->str, 0644, error);
}

static gboolean put_stash(const Copy *copy, GError **error)
{
    g_autoptr(GPtrArray) stash = host_list_stash(copy->host, error);
    if (!stash || stash->len == 0)
        return stash != NULL;
    g_autofree char *log = refs_format_log(stash);
    g_autofree char *top =
        g_strconcat(((LogEntry *)stash->pdata[stash->len - 1])->after, "\n", NULL);
    return put_text(copy, "logs/" REFS_STASH, log, 0644, error) &&
           put_text(copy, REFS_STASH, top, 0644, error);
}

static gboolean put_merge_files(const Copy *copy, GError **error)
{
    auto_fd int dir = open(copy->host->checkout->git_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++) {
        g_autofree char *text =
            git_state_read_merge_file(dir, &MERGE_FILES[i], copy->host->id_length);
        if (text && !put_text(copy, MERGE_FILES[i].name, text, 0644, error))
            return FALSE;
    }
    return TRUE;
}

/* The path relative to this checkout or to the repository's main one, where it lies among the
 * files of either; otherwise as it is. */
static char *place_in_tree(const Checkout *checkout, const char *path)
{
    g_autofree char *main = path_parent(checkout->common_dir);
    const char *inner = path_below(path, checkout->root);
    if (!inner && g_str_equal(path_name(checkout->common_dir), ".git"))
        inner = path_below(path, main);
    return g_strdup(inner && !path_has_git(inner) ? (*inner ? inner : ".") : path);
}

/* The repository's hooks directory, unless that is the default one. */
static char *find_hooks(const Host *host)
{
    const Checkout *checkout = host->checkout;
    g_autofree char *own = path_join(checkout->common_dir, "hooks");
    g_autofree char *link = file_read_link_at(AT_FDCWD, own);
    g_autofree char *named =
        git_config_get(host->settings, "core.hookspath")
            ? git_config_find_file(checkout, host->settings, "core.hookspath", "")
            : NULL;
    g_autofree char *path = named  ? g_canonicalize_filename(named, checkout->root)
                            : link ? g_canonicalize_filename(link, checkout->common_dir)
                                   : NULL;
    return path && !g_str_equal(path, own) ? place_in_tree(checkout, path) : NULL;
}

char *git_copy_find_missing_hooks(const Host *host, const Policy *policy, const char *workspace)
{
    g_autofree char *hooks = find_hooks(host);
    g_autofree char *outside = hooks ? g_canonicalize_filename(hooks, host->checkout->root) : NULL;
    if (!outside || !g_file_test(outside, G_FILE_TEST_IS_DIR))
        return NULL;
    g_autofree char *inside = g_canonicalize_filename(hooks, policy->workspace);
    g_autofree char *staged = g_canonicalize_filename(hooks, workspace);
    const Rule *rule = rules_find(policy->rules, inside);
    gboolean shows = rule && (rule->kind == RULE_WORKSPACE ? g_file_test(staged, G_FILE_TEST_EXISTS)
                                                           : rule->kind != RULE_SCRATCH);
    return shows ? NULL : g_steal_pointer(&hooks);
}

/* A symlink is never followed here, since a command may have made what it leads to. */
static gboolean put_hook(const Copy *copy, const char *dir, const char *name, GError **error)
{
    g_autofree char *from = path_join(dir, name);
    g_autofree char *to = path_join("hooks", name);
    g_autofree char *link = file_read_link_at(AT_FDCWD, from);
    if (link) {
        g_autofree char *target = g_canonicalize_filename(link, dir);
        g_autofree char *placed = place_in_tree(copy->host->checkout, target);
        g_autofree char *inside = path_below(target, dir)
                                      ? g_strdup(path_below(target, dir))
                                      : g_canonicalize_filename(placed, copy->policy->workspace);
        return put_text(copy, to, inside, S_IFLNK, error);
    }
    g_autoptr(GBytes) content = git_state_read_file(AT_FDCWD, from);
    return !content || put(copy, to, content, access(from, X_OK) == 0 ? 0755 : 0644, error);
}

static gboolean put_hooks(const Copy *copy, GString *config, GError **error)
{
    g_autofree char *elsewhere = find_hooks(copy->host);
    /* Spelled as git would, so that when husky sets it again, that changes nothing. */
    if (elsewhere && !elsewhere[strspn(elsewhere, G_CSET_a_2_z G_CSET_A_2_Z "./_-")])
        g_string_append_printf(config, "[core]\n\thooksPath = %s\n", elsewhere);
    else if (elsewhere)
        git_config_append(config, "core.hooksPath", elsewhere);
    g_autofree char *dir = path_join(copy->host->checkout->common_dir, "hooks");
    g_auto(GStrv) names = elsewhere ? NULL : dir_list_at(AT_FDCWD, dir);
    for (char **name = names; name && *name; name++)
        if (!g_str_has_suffix(*name, ".sample") && !put_hook(copy, dir, *name, error))
            return FALSE;
    return TRUE;
}

static gboolean put_config(const Copy *copy, GError **error)
{
    GBytes *usual = g_hash_table_lookup(copy->sources->made, ".git/config");
    g_autoptr(GString) config =
        g_string_new_len(g_bytes_get_data(usual, NULL), (gssize)g_bytes_get_size(usual));
    git_config_append(config, "gc.auto", "0");
    git_config_append(config, "maintenance.auto", "false");
    git_config_append(config, "core.splitIndex", "false");
    git_config_append(config, "index.sparse", "false");
    /* Otherwise git refuses to commit a tree with files that the clone has not fetched. */
    if (copy->host->is_partial)
        git_config_append(config, "remote.berth-none.promisor", "true");
    return put_hooks(copy, config, error) &&
           filters_prepare(copy->host, copy->sources, copy->dirs[0], config, error) &&
           put_text(copy, "config", config->str, 0644, error);
}

gboolean git_copy_make(const Host *host, const Policy *policy, const Sources *sources,
                       const char *dir, const char *start, GError **error)
{
    auto_fd int first = dir_make_at(AT_FDCWD, dir, 0755);
    auto_fd int second = first < 0 ? -1 : dir_make_at(AT_FDCWD, start, 0755);
    if (second < 0)
        return error_errno(error, "cannot create '%s'", dir);
    Copy copy = {.host = host, .policy = policy, .sources = sources, .dirs = {first, second}};
    return put_stand_in(&copy, error) && put_excludes(&copy, error) && put_stash(&copy, error) &&
           put_merge_files(&copy, error) && put_config(&copy, error);
}
