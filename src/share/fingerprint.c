#include "share/fingerprint.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/hash.h"
#include "base/text.h"
#include "policy/presets.h"
#include "policy/rules.h"

static void set_digest(json_t *part, const char *name, const char *value)
{
    g_autofree char *escaped = g_strescape(name, NULL);
    g_autofree char *digest = hash_text_to_id(value);
    json_object_set_new(part, escaped, json_string(digest));
}

static void add_variable(json_t *fingerprint, GStrv build, const char *name, const char *value,
                         gboolean asked)
{
    if (text_matches_any(name, build))
        set_digest(json_object_get(fingerprint, "variables"), name, value);
    else if (asked)
        set_digest(json_object_get(fingerprint, "env"), name, value);
}

/* Denies and the record are left out, as the rule checks them separately. */
static void add_grant(json_t *grants, const Rule *rule)
{
    if (g_str_has_prefix(rule->origin, ORIGIN_DEFAULT) ||
        g_str_has_prefix(rule->origin, "preset") || rule_is_compiler_cache(rule) ||
        !(rule->kind == RULE_HOST || rule->kind == RULE_DEVICE || rule_is_volume(rule)))
        return;
    g_autofree char *name = hash_text_to_id(rule->path);
    g_autofree char *value = g_strdup_printf("%d %d %s", rule->kind, rule->access, rule->source);
    set_digest(grants, name, value);
}

json_t *fingerprint_new(const Store *store, const Policy *policy, const GPtrArray *variables)
{
    /* Under landlock, outputs name the real paths in this checkout's part of the store. */
    struct utsname machine;
    uname(&machine);
    json_t *fingerprint = json_pack(
        "{s{so} s{ss} s{ss} s{} s{} s{}}", "path", "path",
        json_bytes(!policy->backend->fixes_paths ? store->checkout_dir : policy->workspace),
        "architecture", "architecture", machine.machine, "libc", "glibc", gnu_get_libc_version(),
        "variables", "env", "grants");
    g_auto(GStrv) build = presets_list("environment", "build");
    for (guint i = 0; i < policy->variables->len; i++) {
        const Variable *variable = policy->variables->pdata[i];
        add_variable(fingerprint, build, variable->name, variable->value, variable->asked);
    }
    g_auto(GStrv) idle = variables && variables->len ? presets_list("environment", "pass") : NULL;
    for (guint i = 0; idle && i < variables->len; i++) {
        g_auto(GStrv) parts = g_strsplit(variables->pdata[i], "=", 2);
        add_variable(fingerprint, build, parts[0], parts[1], !text_matches_any(parts[0], idle));
    }
    for (guint i = 0; i < policy->rules->len; i++)
        add_grant(json_object_get(fingerprint, "grants"), policy->rules->pdata[i]);
    return fingerprint;
}

char *fingerprint_id(const json_t *fingerprint)
{
    g_autofree char *text = json_format(fingerprint, JSON_COMPACT | JSON_SORT_KEYS);
    return hash_text_to_id(text);
}

/* The alphabetically first name in `a` that `b` lacks or gives another value. */
static const char *first_difference(json_t *a, json_t *b, const char *first)
{
    const char *name;
    json_t *value;
    json_object_foreach (a, name, value)
        if (!json_equal(value, json_object_get(b, name)) && (!first || g_strcmp0(name, first) < 0))
            first = name;
    return first;
}

const char *fingerprint_first_difference(json_t *a, json_t *b)
{
    return first_difference(b, a, first_difference(a, b, NULL));
}

const char *fingerprint_compare(const json_t *here, const json_t *there, gboolean may_have_more,
                                const char **name)
{
    static const char *const parts[] = {"path",      "architecture", "libc",
                                        "variables", "env",          "grants"};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        json_t *mine = json_object_get(here, parts[i]), *theirs = json_object_get(there, parts[i]);
        gboolean is_given = g_str_equal(parts[i], "env") || g_str_equal(parts[i], "grants");
        *name = may_have_more && is_given ? first_difference(theirs, mine, NULL)
                                          : fingerprint_first_difference(mine, theirs);
        if (*name)
            return parts[i];
    }
    return NULL;
}
