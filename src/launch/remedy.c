#include "launch/remedy.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "launch/host_path.h"
#include "launch/named_paths.h"
#include "policy/presets.h"
#include "policy/rules.h"

/* Takes over `cure`. */
G_GNUC_PRINTF(2, 3)
static Remedy *remedy_new(char *cure, const char *format, ...)
{
    Remedy *remedy = g_new0(Remedy, 1);
    va_list args;
    va_start(args, format);
    remedy->cause = g_strdup_vprintf(format, args);
    va_end(args);
    remedy->cure = cure;
    return remedy;
}

void remedy_free(Remedy *remedy)
{
    g_free(remedy->cause);
    g_free(remedy->cure);
    g_free(remedy->ignored);
    g_free(remedy);
}

/* A host path as one would type it: absolute, or from the working directory. */
static char *spell(const Policy *policy, const char *path, gboolean from_here)
{
    if (!from_here)
        return g_strdup(path);
    GString *text = g_string_new(NULL);
    g_autofree char *dir = path_join(policy->checkout, policy->directory);
    while (!path_below(path, dir)) {
        g_autofree char *child = dir;
        dir = path_parent(child);
        g_string_append(text, "../");
    }
    const char *rest = path_below(path, dir);
    g_string_append_printf(text, "%s%s", !text->len && strchr("-~", *rest) ? "./" : "", rest);
    return g_string_free(text, FALSE);
}

static char *add_flag(const Policy *policy, const char *flag, const char *path, gboolean from_here)
{
    g_autofree char *value = spell(policy, path, from_here);
    g_autofree char *words = text_quote_command((char *[]){(char *)flag, value, NULL});
    return g_strconcat("add ", words, NULL);
}

static char *name_source(const Clue *clue)
{
    return clue->file ? g_strdup_printf("'%s'", clue->file) : g_strdup("the command");
}

static Remedy *for_variable(const Clue *clue, gboolean has_failed)
{
    g_auto(GStrv) secrets = presets_list("hints", "secret_variables");
    if ((clue->file || !has_failed) && text_matches_any(clue->text, secrets))
        return NULL;
    g_autofree char *source = name_source(clue);
    return remedy_new(g_strconcat("add --env ", clue->text, NULL),
                      "%s names the variable %s, which is set here but not inside", source,
                      clue->text);
}

/* Whether the command came to the path from the workspace. Tools turn "../lib" into "/berth/lib".
 */
static gboolean is_relative(const Policy *policy, const char *text)
{
    return *text != '/' || path_below(text, policy->workspace) ||
           (g_str_equal(policy->workspace, POLICY_WORKSPACE) && path_below(text, "/berth") &&
            !rules_find(policy->rules, text));
}

/* The host path that the command meant, from the directory `start` of the workspace. */
static char *find_on_host(const Policy *policy, const char *text, const char *start)
{
    g_autofree char *dir = path_join(policy->checkout, start);
    if (*text != '/' || !is_relative(policy, text))
        return g_canonicalize_filename(text, dir);
    const char *inner = path_below(text, policy->workspace);
    g_autofree char *path =
        g_strconcat(inner ? "./" : "../", inner ? inner : path_below(text, "/berth"), NULL);
    return g_canonicalize_filename(path, policy->checkout);
}

/* Without fixed paths, a grant is only at its own path. */
static char *add_grant(const Policy *policy, const char *flag, const char *grant, const Clue *clue)
{
    gboolean from_here = is_relative(policy, clue->text);
    if (!from_here || policy->backend->fixes_paths)
        return add_flag(policy, flag, grant, from_here);
    g_autofree char *cure = add_flag(policy, flag, grant, FALSE);
    return g_strconcat("name it by its full path and ", cure, NULL);
}

static gboolean is_build_product(const char *path)
{
    static const char *const keys[] = {"intermediate_files", "compiled", "rebuilt", "markers"};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_auto(GStrv) globs = presets_list("outputs", keys[i]);
        if (text_matches_any(path_name(path), globs))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_in_workspace(const Clues *clues, const char *path)
{
    return file_stat_at(clues->workspace, path, &(struct stat){0}) || errno != ENOENT;
}

/* A path among the sources was there at the start, so the command itself has deleted it. */
static gboolean may_be_lent(const Task *task, const char *host)
{
    const Policy *policy = task->policy;
    const char *path = path_below(host, policy->checkout);
    return task->sources && !path_has_git(path) && !scope_is_hidden(policy->scope, path) &&
           !scope_is_input(policy->scope, path) &&
           !entry_if_attached(tree_find(task->sources->tree, path)) &&
           host_path_type(policy, host) && !is_build_product(path);
}

Remedy *remedy_for_ignored_settings(const Clues *clues, const char *host)
{
    const Policy *policy = clues->task->policy;
    const char *path = path_below(host, policy->checkout);
    if (access(host, F_OK) < 0 || is_in_workspace(clues, path) || !may_be_lent(clues->task, host))
        return NULL;
    Remedy *remedy = remedy_new(
        add_flag(policy, "--input", host, TRUE),
        "git ignores '%s', so its settings do not apply and public registries may be used", path);
    remedy->ignored = g_strdup(path);
    return remedy;
}

static Remedy *for_ignored(const Clues *clues, const Clue *clue, const char *host)
{
    const Task *task = clues->task;
    const Policy *policy = task->policy;
    const char *path = path_below(host, policy->checkout);
    if (!may_be_lent(task, host))
        return NULL;
    /* Suggest the outermost missing directory, which brings the file's neighbours too. */
    g_autofree char *lent = g_strdup(path);
    for (;;) {
        g_autofree char *dir = path_parent(lent);
        if (is_in_workspace(clues, dir) || entry_if_attached(tree_find(task->sources->tree, dir)))
            break;
        text_replace(&lent, dir);
    }
    g_autofree char *lent_host = path_join(policy->checkout, lent);
    g_autofree char *source = name_source(clue);
    Remedy *remedy =
        remedy_new(add_flag(policy, "--input", lent_host, TRUE),
                   "%s names '%s', which git ignores, so it is not inside", source, path);
    remedy->ignored = g_strdup(path);
    return remedy;
}

static Remedy *for_host_read(const Clues *clues, const Clue *clue, const char *host)
{
    const Policy *policy = clues->task->policy;
    const Rule *rule = rules_find(policy->rules, host);
    /* What a preset grants shows at its real path, but not under "~". */
    if (rule && path_below(clue->text, POLICY_HOME) && g_str_has_prefix(rule->origin, "preset"))
        rule = NULL;
    /* A path in /tmp that is only mentioned may be the command's own. */
    if (rule && (rule->kind != RULE_SCRATCH ||
                 (clue->kind == CLUE_MENTION && !is_relative(policy, clue->text))))
        return NULL;
    g_autofree char *grant = host_path_for_reading(policy, host);
    g_autofree char *source = name_source(clue);
    return grant ? remedy_new(add_grant(policy, "--ro", grant, clue),
                              "%s names '%s', which is on the host but not inside", source,
                              clue->text)
                 : NULL;
}

static Remedy *for_search(const Clues *clues, const Clue *clue)
{
    const Policy *policy = clues->task->policy;
    g_autofree char *host = g_canonicalize_filename(clue->text, "/");
    const Rule *above = rules_find(policy->rules, host);
    if (above && above->kind != RULE_SCRATCH)
        return NULL;
    /* Of a prefix on PATH, the directories that tools search are there already. */
    g_autofree char *headers = path_join(host, "include");
    const Rule *below = rules_find(policy->rules, headers);
    if ((below && rule_shows_host(below)) || !host_path_may_grant_typed(policy, host))
        return NULL;
    return remedy_new(add_flag(policy, "--ro", host, FALSE),
                      "%s leads to '%s', which is on the host but not inside",
                      clue->file ? clue->file : "an argument", host);
}

/* The run has a home of its own, in which a grant of the user's appears too. */
static Remedy *for_home_read(const Clues *clues, const Clue *clue)
{
    const Policy *policy = clues->task->policy;
    g_autofree char *inside = g_canonicalize_filename(clue->text, "/");
    const Rule *rule = rules_find(policy->rules, inside);
    if (clue->kind != CLUE_READ || !policy->backend->fixes_paths || !rule ||
        !g_str_equal(rule->path, POLICY_HOME))
        return NULL;
    g_autofree char *home = resolve_to_path(g_get_home_dir());
    g_autofree char *host = path_rebase(inside, POLICY_HOME, home);
    return path_below(host, policy->checkout) ? NULL : for_host_read(clues, clue, host);
}

static Remedy *for_read(const Clues *clues, const Clue *clue)
{
    const Policy *policy = clues->task->policy;
    if (path_below(clue->text, POLICY_HOME))
        return for_home_read(clues, clue);
    g_autoptr(GPtrArray) hosts = strings_new();
    g_autofree char *beside = clue->file ? path_parent(clue->file) : NULL;
    if (beside)
        g_ptr_array_add(hosts, find_on_host(policy, clue->text, beside));
    for (guint i = 0; i < (beside ? 1 : clues->directories->len); i++) {
        g_autofree char *host = find_on_host(policy, clue->text, clues->directories->pdata[i]);
        strings_add_once(hosts, host);
    }
    /* The directory that a relative path started from is not known. If the path exists from any
     * likely one, nothing was withheld. */
    for (guint i = 0; i < hosts->len; i++) {
        const char *inner = path_below(hosts->pdata[i], policy->checkout);
        if (inner && is_in_workspace(clues, inner))
            return NULL;
    }
    Remedy *remedy = NULL;
    for (guint i = 0; !remedy && i < hosts->len; i++)
        remedy = path_below(hosts->pdata[i], policy->checkout)
                     ? for_ignored(clues, clue, hosts->pdata[i])
                     : for_host_read(clues, clue, hosts->pdata[i]);
    return remedy;
}

/* `mkdir -p` names only the first directory that it could not make, such as "/home". */
static char *find_typed_target(const Task *task, const Clue *clue, const char *host)
{
    g_autoptr(GPtrArray) typed = named_paths_list(task);
    for (guint i = typed->len; i-- > 0;) {
        const char *path = typed->pdata[i];
        gboolean is_above = path_below(host, path) && !g_str_equal(host, path);
        if (path_below(path, task->policy->checkout) || (!is_above && !path_below(path, host)))
            continue;
        Target target = {.is_directory = is_above || clue->kind == CLUE_MKDIR, .is_typed = TRUE};
        char *grant = host_path_for_writing(task->policy, path, target);
        if (grant)
            return grant;
    }
    return NULL;
}

static char *find_prefix(const Clues *clues, const char *host)
{
    g_autofree char *prefix = clues_read_prefix(clues);
    if (!prefix || !(path_below(prefix, host) || path_below(host, prefix)))
        return NULL;
    g_autofree char *usual = path_join(g_get_home_dir(), ".local");
    Target target = {.is_directory = TRUE, .is_typed = g_str_equal(prefix, usual)};
    return host_path_for_writing(clues->task->policy, prefix, target);
}

/* `inner` is the path in the checkout, or NULL. --git-write leaves submodules read-only. */
static Remedy *for_git_write(const Task *task, const char *inner)
{
    const Policy *policy = task->policy;
    gboolean is_own = inner && path_below(inner, ".git");
    if (is_own && task->git)
        return NULL;
    g_auto(GStrv) dropped = presets_list("hints", "git_outside");
    gboolean would_work = is_own && !text_matches_any(inner, dropped) && !policy->live &&
                          !policy->hermetic && !policy->git_write && policy->backend->isolates &&
                          !policy->scope->without_git;
    return remedy_new(
        g_strdup(would_work ? "add --git-write" : "run that git command outside berth"),
        "the command could not write to %s, which is read-only inside",
        inner && !is_own ? "the .git of a submodule" : ".git");
}

static Remedy *for_write(const Clues *clues, const Clue *clue)
{
    const Task *task = clues->task;
    const Policy *policy = task->policy;
    const char *common_dir = task->context->checkout->common_dir;
    g_autofree char *host = find_on_host(policy, clue->text, clues->directories->pdata[0]);
    const char *inner = path_below(host, policy->checkout);
    if (common_dir && ((inner && path_has_git(inner)) || path_below(host, common_dir)))
        return for_git_write(task, inner);

    const Rule *rule = rules_find(policy->rules, host);
    if (inner || (rule && rule->kind != RULE_SCRATCH &&
                  (rule->kind != RULE_HOST || rule->access != ACCESS_READ_ONLY)))
        return NULL;
    g_autofree char *grant = find_typed_target(task, clue, host);
    if (!grant)
        grant = find_prefix(clues, host);
    if (!grant)
        grant =
            host_path_for_writing(policy, host, (Target){.is_directory = clue->kind == CLUE_MKDIR});
    if (!grant)
        return NULL;
    g_autofree char *cure = add_grant(policy, "--rw", grant, clue);
    /* On one path, --ro wins over --rw. A preset gives way. */
    gboolean is_outranked = rule && rule->kind == RULE_HOST && path_below(rule->path, grant) &&
                            !g_str_has_prefix(rule->origin, "preset");
    return remedy_new(
        is_outranked ? g_strdup_printf("drop the read-only grant (%s) and %s", rule->origin, cure)
                     : g_strdup(cure),
        "the command could not write '%s'", clue->text);
}

Remedy *remedy_find(const Clues *clues, const Clue *clue, gboolean has_failed)
{
    if (clue->kind == CLUE_VARIABLE)
        return for_variable(clue, has_failed);
    if (clue->kind == CLUE_SEARCH)
        return for_search(clues, clue);
    return clue->kind == CLUE_WRITE || clue->kind == CLUE_MKDIR ? for_write(clues, clue)
                                                                : for_read(clues, clue);
}

Remedy *remedy_for_lost(const Task *task, const char *written)
{
    g_autofree char *path = g_canonicalize_filename(written, "/");
    Target target = {.is_directory = g_str_has_suffix(written, "/"), .is_typed = TRUE};
    g_autofree char *grant = host_path_for_writing(task->policy, path, target);
    return remedy_new(grant ? add_flag(task->policy, "--rw", grant, FALSE)
                            : g_strdup("name a path in the checkout"),
                      "what the command wrote to '%s' is lost, as '%s' is the run's own", path,
                      rules_find(task->policy->rules, path)->path);
}
