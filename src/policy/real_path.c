#include "policy/real_path.h"

#include <string.h>

#include "base/mention.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/resolve.h"

/* Adds the pair, and also its spelling in an unquoted shell script. */
static void add_spelling(GPtrArray *pairs, const char *host, const char *inside)
{
    g_ptr_array_add(pairs, g_strdup(host));
    g_ptr_array_add(pairs, g_strdup(inside));
    if (mention_is_plain(host))
        return;
    GString *escaped = g_string_new(NULL);
    for (const char *c = host; *c; c++)
        g_string_append_printf(escaped, strchr(" '\"()&;$", *c) ? "\\%c" : "%c", *c);
    g_ptr_array_add(pairs, g_string_free(escaped, FALSE));
    g_ptr_array_add(pairs, g_strdup(inside));
}

/* The caller's shell may have come into the checkout through a symlink. */
static void add_linked(GPtrArray *pairs, const Policy *policy, const char *pwd)
{
    for (const char *end = pwd; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *start = g_strndup(pwd, (gsize)(end - pwd));
        g_autofree char *resolved = resolve_to_path(start);
        g_autofree char *inside = path_rebase(resolved, policy->checkout, policy->workspace);
        if (inside) {
            add_spelling(pairs, start, inside);
            return;
        }
    }
}

/* Pairs of a path on the host and the same inside. */
static GPtrArray *list_spellings(const Policy *policy)
{
    GPtrArray *pairs = strings_new();
    const char *pwd = g_getenv("PWD");
    if (!g_str_equal(policy->checkout, "/"))
        add_spelling(pairs, policy->checkout, policy->workspace);
    if (pairs->len > 0 && pwd && *pwd == '/' && !path_below(pwd, policy->checkout))
        add_linked(pairs, policy, pwd);
    /* In a linked worktree, git names the commit's message by its absolute path. */
    if (policy->hook_dir && !path_below(policy->hook_dir, policy->checkout)) {
        g_autofree char *stand_in = path_join(policy->workspace, ".git");
        add_spelling(pairs, policy->hook_dir, stand_in);
    }
    return pairs;
}

static void replace(const GPtrArray *pairs, char **text)
{
    for (guint i = 0; i < pairs->len; i += 2)
        mention_move(text, pairs->pdata[i], pairs->pdata[i + 1]);
}

void real_path_replace(const Policy *policy, char **texts)
{
    g_autoptr(GPtrArray) pairs = list_spellings(policy);
    for (; *texts; texts++)
        replace(pairs, texts);
}

void real_path_replace_in_variables(const Policy *policy)
{
    g_autoptr(GPtrArray) pairs = list_spellings(policy);
    for (guint i = 0; i < policy->variables->len; i++) {
        Variable *variable = policy->variables->pdata[i];
        /* berth's own values are paths inside already, which may look like the checkout's. */
        if (variable->asked || g_strcmp0(variable->value, g_getenv(variable->name)) == 0)
            replace(pairs, &variable->value);
    }
}
