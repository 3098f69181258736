#include "tree/git_config.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"

/* Stands for a submodule's URL, any part of which may be a secret. */
#define HIDDEN_URL "/berth/git/no-remote"

typedef enum {
    USE_WORD, /* copied if its value is a plain word */
    USE_TEXT,
    USE_URL,
    USE_UPDATE,
    USE_USER,
    USE_FILTER,
    USE_NONE,
} Use;

/* A star stands for a subsection. */
static const struct {
    const char *key;
    Use use;
} KEYS[] = {
    {"core.abbrev", USE_WORD},
    {"core.autocrlf", USE_WORD},
    {"core.eol", USE_WORD},
    {"core.filemode", USE_WORD},
    {"core.ignorecase", USE_WORD},
    {"core.quotepath", USE_WORD},
    {"core.safecrlf", USE_WORD},
    {"core.sparsecheckout", USE_WORD},
    {"core.sparsecheckoutcone", USE_WORD},
    {"core.symlinks", USE_WORD},
    {"diff.ignoresubmodules", USE_WORD},
    {"sparse.expectfilesoutsideofpatterns", USE_WORD},
    {"status.showuntrackedfiles", USE_WORD},
    {"submodule.*.active", USE_WORD},
    {"submodule.*.ignore", USE_WORD},
    {"submodule.active", USE_TEXT},
    {"submodule.*.url", USE_URL},
    {"submodule.*.update", USE_UPDATE},
    {"user.name", USE_USER},
    {"user.email", USE_USER},
    {"author.name", USE_USER},
    {"author.email", USE_USER},
    {"committer.name", USE_USER},
    {"committer.email", USE_USER},
    {"init.defaultbranch", USE_USER},
    {"filter.*.clean", USE_FILTER},
    {"filter.*.process", USE_FILTER},
};

Git *git_config_start(const Checkout *checkout, GError **error)
{
    return checkout_start_git(checkout, NULL, GIT_ARGS("config", "-z", "--list"), NULL, error);
}

/* A field is "KEY\nVALUE", or only KEY, which means true. */
static const char *read_value(const char *field)
{
    const char *end = strchr(field, '\n');
    return end ? end + 1 : "true";
}

static char *read_key(const char *field)
{
    return g_strndup(field, strcspn(field, "\n"));
}

static Use find_use(const char *key)
{
    for (gsize i = 0; i < G_N_ELEMENTS(KEYS); i++)
        if (*key == *KEYS[i].key && g_pattern_match_simple(KEYS[i].key, key))
            return KEYS[i].use;
    return USE_NONE;
}

const char *git_config_get(GBytes *settings, const char *key)
{
    const char *value = NULL;
    for (const char *field = NULL; (field = git_next_field(settings, field));)
        if (g_str_has_prefix(field, key) && strcspn(field, "\n") == strlen(key))
            value = read_value(field);
    return value;
}

static void append_quoted(GString *text, const char *start, const char *end)
{
    g_string_append_c(text, '"');
    for (const char *at = start; at < end; at++) {
        if (strchr("\"\\\n", *at))
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(text, '"');
}

void git_config_append(GString *text, const char *key, const char *value)
{
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');
    g_string_append_printf(text, "[%.*s%s", (int)(first - key), key, first < last ? " " : "");
    if (first < last)
        append_quoted(text, first + 1, last);
    g_string_append_printf(text, "]\n\t%s = ", last + 1);
    append_quoted(text, value, value + strlen(value));
    g_string_append_c(text, '\n');
}

static gboolean is_word(const char *value)
{
    return !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)];
}

void git_config_append_format(GString *text, GBytes *settings)
{
    const char *format = git_config_get(settings, "extensions.objectformat");
    git_config_append(text, "core.repositoryformatversion", format ? "1" : "0");
    if (format)
        git_config_append(text, "extensions.objectformat", format);
}

void git_config_append_checkout(GString *text, GBytes *settings)
{
    for (const char *field = NULL; (field = git_next_field(settings, field));) {
        g_autofree char *key = read_key(field);
        const char *value = read_value(field);
        Use use = find_use(key);
        /* `git submodule init` writes to the config unless it finds a URL and a way to update. */
        if (use == USE_URL)
            git_config_append(text, key, HIDDEN_URL);
        else if (use == USE_UPDATE)
            git_config_append(text, key, is_word(value) ? value : "checkout");
        else if (use == USE_TEXT || (use == USE_WORD && is_word(value)))
            git_config_append(text, key, value);
    }
}

char *git_config_describe_user(GBytes *settings)
{
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        const char *value = KEYS[i].use == USE_USER ? git_config_get(settings, KEYS[i].key) : NULL;
        if (value)
            git_config_append(text, KEYS[i].key, value);
    }
    return g_string_free(text, FALSE);
}

GPtrArray *git_config_list_filters(GBytes *settings)
{
    GPtrArray *names = strings_new();
    for (const char *field = NULL; (field = git_next_field(settings, field));) {
        g_autofree char *key = read_key(field);
        if (find_use(key) != USE_FILTER || !*read_value(field))
            continue;
        *strrchr(key, '.') = 0;
        strings_add_once(names, key + strlen("filter."));
    }
    return names;
}

char *git_config_find_file(const Checkout *checkout, GBytes *settings, const char *key,
                           const char *name)
{
    const char *value = git_config_get(settings, key);
    g_autofree char *typed = !value ? g_build_filename(g_get_user_config_dir(), "git", name, NULL)
                             : g_str_has_prefix(value, "~/")
                                 ? path_join(g_get_home_dir(), value + 2)
                                 : g_strdup(value);
    g_autofree char *path = g_canonicalize_filename(typed, checkout->root);
    const char *inner = path_below(path, checkout->root);
    return g_strdup(inner && !path_has_git(inner) ? inner : path);
}
