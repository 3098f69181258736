#include "policy/settings.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"

static const KeyInfo KEYS[KEY_COUNT] = {
    [KEY_READ_ONLY] = {"read_only", "ro", VALUE_LIST, "PATH", "Let the command read a host path"},
    [KEY_READ_WRITE] = {"read_write", "rw", VALUE_LIST, "PATH", "Let it read and write one"},
    [KEY_DENY] = {"deny", "deny", VALUE_LIST, "GLOB", "Refuse all access to a path"},
    [KEY_ENV] = {"env", "env", VALUE_LIST, "NAME[=VALUE]", "Pass a variable on, or set one"},
    [KEY_NET] = {"net", "net", VALUE_BOOLEAN, NULL, "Allow the host's network"},
    [KEY_INPUT] = {"input", "input", VALUE_LIST, "PATH", "Bring an ignored path along"},
    [KEY_OUTPUTS] = {"outputs", "outputs", VALUE_LIST, "GLOB",
                     "Treat new files that match as outputs"},
    [KEY_EXPORT] = {"export", "export", VALUE_LIST, "PATH",
                    "Copy an output to the checkout afterwards"},
    [KEY_WRITE_BACK] = {"write_back", "no-write-back", VALUE_BOOLEAN, NULL,
                        "Drop the command's changes to sources"},
    [KEY_SHARE] = {"share", "no-share", VALUE_BOOLEAN, NULL,
                   "Keep this checkout's builds from others, until reset"},
    [KEY_COLD] = {"cold", "cold", VALUE_BOOLEAN, NULL, "Ignore all earlier builds"},
    [KEY_LIVE] = {"live", "live", VALUE_BOOLEAN, NULL,
                  "Work in the checkout itself, without a stage"},
    [KEY_STAGE] = {"stage", "stage", VALUE_CHOICE, "auto|overlay|copy", "How the stage is made"},
    [KEY_PATH] = {"path", "path", VALUE_TEXT, "PATH", "Where the tree is inside"},
    [KEY_PROJECT] = {"project", "project", VALUE_TEXT, "NAME",
                     "Share builds with checkouts that give this name"},
    [KEY_REMAP] = {"remap", "remap", VALUE_CHOICE, "auto|always|never",
                   "Where to map paths in output back to the checkout"},
    [KEY_REPORT] = {"report", "report", VALUE_TEXT, "FILE", "Write a JSON report of the run"},
    [KEY_QUIET] = {"quiet", "quiet", VALUE_BOOLEAN, NULL, "Drop berth's status line"},
};

const KeyInfo *key_info(Key key)
{
    return &KEYS[key];
}

static void setting_free(gpointer data)
{
    Setting *setting = data;
    g_free(setting->value);
    g_free(setting->origin);
    g_free(setting->base);
    g_free(setting);
}

Settings *settings_new(void)
{
    return g_ptr_array_new_with_free_func(setting_free);
}

static gboolean check_value(Key key, const char *value, GError **error)
{
    if (!*value)
        return error_set(error, "the value is empty");
    if (KEYS[key].type == VALUE_CHOICE) {
        g_auto(GStrv) choices = g_strsplit(KEYS[key].placeholder, "|", -1);
        return g_strv_contains((const char *const *)choices, value) ||
               error_set(error, "'%s' is not one of %s", value, KEYS[key].placeholder);
    }
    if (key == KEY_ENV && *value == '=')
        return error_set(error, "the variable has no name; write NAME or NAME=VALUE");
    return TRUE;
}

gboolean settings_add(Settings *settings, Key key, const char *value, const char *origin,
                      const char *base, GError **error)
{
    g_autofree char *word =
        KEYS[key].type == VALUE_CHOICE ? g_ascii_strdown(value, -1) : g_strdup(value);
    if (!check_value(key, word, error))
        return FALSE;
    Setting *setting = g_new(Setting, 1);
    *setting = (Setting){key, g_steal_pointer(&word), g_strdup(origin), g_strdup(base)};
    g_ptr_array_add(settings, setting);
    return TRUE;
}

const Setting *settings_next(const Settings *settings, Key key, guint *index)
{
    while (*index < settings->len) {
        const Setting *setting = settings->pdata[(*index)++];
        if (setting->key == key)
            return setting;
    }
    return NULL;
}

const Setting *settings_last(const Settings *settings, Key key)
{
    const Setting *last = NULL, *next;
    for (guint i = 0; (next = settings_next(settings, key, &i));)
        last = next;
    return last;
}

const char *settings_text(const Settings *settings, Key key, const char *fallback)
{
    const Setting *setting = settings_last(settings, key);
    return setting ? setting->value : fallback;
}

gboolean settings_boolean(const Settings *settings, Key key, gboolean fallback)
{
    const Setting *setting = settings_last(settings, key);
    return setting ? g_str_equal(setting->value, "true") : fallback;
}

char *setting_path(const Setting *setting)
{
    const char *in_home = path_below(setting->value, "~");
    if (in_home)
        return path_join(g_get_home_dir(), in_home);
    return g_path_is_absolute(setting->value) ? g_strdup(setting->value)
                                              : path_join(setting->base, setting->value);
}
