#include "policy/presets.h"

#include "presets_data.h"

static GKeyFile *presets(void)
{
    static GKeyFile *parsed;
    if (g_once_init_enter(&parsed)) {
        GKeyFile *file = g_key_file_new();
        g_autoptr(GError) error = NULL;
        if (!g_key_file_load_from_data(file, PRESETS_DATA, sizeof PRESETS_DATA - 1,
                                       G_KEY_FILE_KEEP_TRANSLATIONS, &error))
            g_error("the built-in presets are broken: %s", error->message);
        g_once_init_leave(&parsed, file);
    }
    return parsed;
}

GStrv presets_groups(void)
{
    return g_key_file_get_groups(presets(), NULL);
}

GStrv presets_list(const char *group, const char *key)
{
    g_autofree char *text = presets_text(group, key);
    return g_strsplit(text ? text : "", ";", -1);
}

char *presets_text(const char *group, const char *key)
{
    /* Asking first spares GLib the translation of an error message. */
    return g_key_file_has_key(presets(), group, key, NULL)
               ? g_key_file_get_value(presets(), group, key, NULL)
               : NULL;
}

gboolean presets_list_has(const char *group, const char *key, const char *item)
{
    g_auto(GStrv) list = presets_list(group, key);
    return g_strv_contains((const char *const *)list, item);
}
