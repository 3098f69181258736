#include "policy/git_settings.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "policy/environment.h"
#include "policy/rules.h"

#define SYSTEM_FILE "/etc/gitconfig"
#define INSIDE_FILE "/berth/git/config"
#define VARIABLE "GIT_CONFIG_SYSTEM"
#define FIXED_USER "[user]\n\tname = berth\n\temail = berth@berth.invalid\n"

/* Whether `line` starts with the word `name`, in any letter case. */
static gboolean starts_with(const char *line, const char *name)
{
    gsize length = strlen(name);
    return g_ascii_strncasecmp(line, name, length) == 0 && line[length] &&
           strchr(" \t=]", line[length]);
}

/* git prefers a filter's process to the stand-in's script, and no later setting can unset it. */
static gboolean is_no_filter_process(const char *section, const char *line)
{
    return !starts_with(section, "[filter") || !starts_with(line, "process") ||
           g_str_has_suffix(line, "\\");
}

static gboolean is_of_user(const char *section, const char *line)
{
    return g_ascii_strncasecmp(section, "[user]", strlen("[user]")) == 0 &&
           (starts_with(line, "name") || starts_with(line, "email")) &&
           !g_str_has_suffix(line, "\\");
}

static void append_lines(GString *text, const char *file,
                         gboolean (*is_wanted)(const char *section, const char *line))
{
    g_autofree char *content = file_read_text(file);
    if (!content)
        return;
    g_auto(GStrv) lines =
        g_strsplit(content + (g_str_has_prefix(content, "\xef\xbb\xbf") ? 3 : 0), "\n", -1);
    const char *section = "";
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) == '[')
            section = *line;
        if (is_wanted(section, *line))
            g_string_append_printf(text, "%s\n", *line);
    }
}

/* For a run that does not ask git, which would double the start-up time of a live run. */
static void append_user(GString *text)
{
    const char *named = g_getenv("GIT_CONFIG_GLOBAL");
    g_autofree char *first = g_build_filename(g_get_user_config_dir(), "git/config", NULL);
    g_autofree char *second = path_join(g_get_home_dir(), ".gitconfig");
    g_string_append(text, "[user]\n");
    if (!named)
        append_lines(text, first, is_of_user);
    append_lines(text, named ? named : second, is_of_user);
}

void git_settings_add(Policy *policy)
{
    if (environment_get(policy, VARIABLE))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *system = resolve_to_path(SYSTEM_FILE);
    const Rule *shown = rules_find(policy->rules, system);
    if (shown && shown->kind == RULE_HOST)
        append_lines(text, system, is_no_filter_process);
    if (policy->hermetic)
        g_string_append(text, FIXED_USER);
    else
        append_user(text);
    rules_add(policy->rules, RULE_FILE, ACCESS_READ_ONLY, INSIDE_FILE, text->str, ORIGIN_DEFAULT);
    environment_set(policy, VARIABLE, INSIDE_FILE, ORIGIN_DEFAULT);
}

void git_settings_extend(GPtrArray *rules, const char *user)
{
    for (guint i = 0; i < rules->len; i++) {
        Rule *rule = rules->pdata[i];
        if (rule->kind != RULE_FILE || !g_str_equal(rule->path, INSIDE_FILE))
            continue;
        g_autofree char *before = rule->source;
        rule->source = g_strconcat(before, user, NULL);
    }
}
