#include "policy/seatbelt.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"

static const char PREAMBLE[] = "(version 1)\n"
                               "(deny default)\n"
                               "(allow process-fork process-exec)\n"
                               "(allow signal process-info* (target same-sandbox))\n"
                               "(allow sysctl-read)\n";

/* Seatbelt compares resolved paths, and these three are symlinks on macOS. */
static char *on_macos(const char *path)
{
    gboolean moved =
        path_below(path, "/etc") || path_below(path, "/tmp") || path_below(path, "/var");
    return g_strconcat(moved ? "/private" : "", path, NULL);
}

static void append_rule(GString *out, const char *verdict, const char *filter, const char *path)
{
    g_autoptr(GString) quoted = g_string_new(path);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    g_autofree char *text = text_escape(quoted->str);
    g_string_append_printf(out, "(%s (%s \"%s\"))\n", verdict, filter, text);
}

/* The rule as it applies to a host path, if it is about one. */
static void project(GPtrArray *projected, const Policy *policy, const Rule *rule)
{
    gboolean hides = rule->kind == RULE_SCRATCH && rule->access != ACCESS_READ_WRITE;
    g_autofree char *host = rule->kind == RULE_WORKSPACE ? path_join(policy->checkout, rule->source)
                            : rule_shows_host(rule) || rule->kind == RULE_MASK
                                ? g_strdup(rule->source)
                            : hides || rule->kind == RULE_LINK ? g_strdup(rule->path)
                                                               : NULL;
    if (!host || (hides && g_str_equal(host, policy->checkout)))
        return;
    g_autofree char *path = on_macos(host);
    rules_add(projected, rule->kind, hides ? ACCESS_DENY : rule->access, path, NULL, rule->origin);
}

/* The last match wins: deeper after shallower, stricter after wider, and every denial last. */
static int compare_rules(gconstpointer left, gconstpointer right)
{
    const Rule *a = *(Rule *const *)left, *b = *(Rule *const *)right;
    int order = (a->kind == RULE_MASK) - (b->kind == RULE_MASK);
    order = order ? order : path_compare(a->path, b->path);
    return order ? order : (int)b->access - (int)a->access;
}

/* Opening a path looks at each directory and symlink on the way to it. */
static void append_ways(GString *out, const GPtrArray *rules)
{
    g_autoptr(GHashTable) seen = string_set_new();
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (rule->access == ACCESS_DENY)
            continue;
        char *path = rule->kind == RULE_LINK ? g_strdup(rule->path) : path_parent(rule->path);
        for (; g_hash_table_add(seen, path); path = path_parent(path))
            append_rule(out, "allow file-read-metadata", "literal", path);
    }
    g_string_append(
        out,
        "(allow file-read-metadata (literal \"/etc\") (literal \"/tmp\") (literal \"/var\"))\n");
}

static void append_provided(GString *out, const Policy *policy)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->access != ACCESS_READ_WRITE ||
            (rule->kind != RULE_CACHE && !rule_is_volume(rule) && rule->kind != RULE_SCRATCH))
            continue;
        g_autofree char *name =
            g_strcanon(g_ascii_strup(rule->path + 1, -1), G_CSET_A_2_Z G_CSET_DIGITS, '_');
        g_string_append_printf(
            out, "(if (param \"%s\") (allow file-read* file-write* (subpath (param \"%s\"))))\n",
            name, name);
    }
}

static void append_access(GString *out, const Rule *rule)
{
    g_autofree char *origin = text_escape(rule->origin);
    g_string_append_printf(out, "; %s\n", g_strdelimit(origin, "\"()", '_'));
    if (rule->access == ACCESS_READ_WRITE) {
        append_rule(out, "allow file-read* file-write*", "subpath", rule->path);
    } else if (rule->access == ACCESS_READ_ONLY) {
        append_rule(out, "allow file-read*", "subpath", rule->path);
        append_rule(out, "deny file-write*", "subpath", rule->path);
    } else {
        append_rule(out, "deny file-read* file-write*", "subpath", rule->path);
    }
}

/* Seatbelt's rules apply to paths, so moving a directory would take what is in it out of their
 * reach. */
static void append_pins(GString *out, const GPtrArray *rules)
{
    g_autoptr(GHashTable) seen = string_set_new();
    g_autoptr(GPtrArray) writable = g_ptr_array_new();
    for (guint i = 0; i < rules->len; i++)
        if (((Rule *)rules->pdata[i])->access == ACCESS_READ_WRITE)
            g_ptr_array_add(writable, ((Rule *)rules->pdata[i])->path);
    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (rule->access == ACCESS_READ_WRITE || rule->kind == RULE_LINK)
            continue;
        for (char *dir = path_parent(rule->path);
             g_hash_table_add(seen, dir) && path_below_any(dir, writable); dir = path_parent(dir))
            append_rule(out, "deny file-write-unlink", "literal", dir);
    }
}

char *seatbelt_render(const Policy *policy)
{
    g_autoptr(GPtrArray) rules = rules_new();
    for (guint i = 0; i < policy->rules->len; i++)
        project(rules, policy, policy->rules->pdata[i]);
    for (guint i = 0; i < policy->idle->len; i++)
        if (((Rule *)policy->idle->pdata[i])->kind == RULE_MASK)
            project(rules, policy, policy->idle->pdata[i]);
    g_ptr_array_sort(rules, compare_rules);

    GString *out = g_string_new(PREAMBLE);
    g_string_append(
        out, policy->net
                 ? "(allow network-outbound network-inbound network-bind (local ip) (remote ip))\n"
                   "(allow network-outbound (literal \"/private/var/run/mDNSResponder\"))\n"
                 : "(deny network*)\n");
    append_ways(out, rules);
    append_provided(out, policy);
    for (guint i = 0; i < rules->len; i++)
        if (((Rule *)rules->pdata[i])->kind != RULE_LINK)
            append_access(out, rules->pdata[i]);
    append_pins(out, rules);
    return g_string_free(out, FALSE);
}
