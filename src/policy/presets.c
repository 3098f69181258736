#include "policy/presets.h"

#include <string.h>

#include "presets_data.h"

/* Every run reads a few of the keys, so only the groups are found beforehand. A group's text starts
 * at the end of its heading, and a key starts its line and has no space before its "=". */
typedef struct {
    char *name;
    const char *start;
    const char *end;
} Group;

typedef struct {
    GPtrArray *in_order;
    GHashTable *by_name;
} Groups;

static const Groups *groups(void)
{
    static Groups *found;
    if (g_once_init_enter(&found)) {
        Groups *all = g_new(Groups, 1);
        *all = (Groups){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal)};
        for (const char *heading = strstr(PRESETS_DATA, "\n["); heading;) {
            const char *name = heading + 2, *start = strchr(name, ']');
            heading = strstr(start, "\n[");
            Group *group = g_new(Group, 1);
            *group = (Group){.name = g_strndup(name, (gsize)(start - name)),
                             .start = start,
                             .end = heading ? heading : start + strlen(start)};
            g_ptr_array_add(all->in_order, group);
            if (!g_hash_table_insert(all->by_name, group->name, group))
                g_error("the built-in presets have [%s] twice", group->name);
        }
        g_once_init_leave(&found, all);
    }
    return found;
}

GStrv presets_groups(void)
{
    const GPtrArray *all = groups()->in_order;
    GStrv names = g_new0(char *, all->len + 1);
    for (guint i = 0; i < all->len; i++)
        names[i] = g_strdup(((Group *)all->pdata[i])->name);
    return names;
}

GStrv presets_list(const char *group, const char *key)
{
    g_autofree char *text = presets_text(group, key);
    return g_strsplit(text ? text : "", ";", -1);
}

/* A key that comes again continues its list. */
char *presets_text(const char *group, const char *key)
{
    const Group *found = g_hash_table_lookup(groups()->by_name, group);
    gsize length = strlen(key);
    GString *text = NULL;
    for (const char *end = found ? strchrnul(found->start, '\n') : NULL; end && end < found->end;) {
        const char *line = end + 1;
        end = strchrnul(line, '\n');
        if (*line != *key || strncmp(line, key, length) != 0 || line[length] != '=')
            continue;
        text = text ? g_string_append_c(text, ';') : g_string_new(NULL);
        g_string_append_len(text, line + length + 1, end - (line + length + 1));
    }
    return text ? g_string_free(text, FALSE) : NULL;
}

gboolean presets_list_has(const char *group, const char *key, const char *item)
{
    g_auto(GStrv) list = presets_list(group, key);
    return g_strv_contains((const char *const *)list, item);
}
