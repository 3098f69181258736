#include "sandbox/carve.h"

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"

void carve_grants(GPtrArray *grants, const GPtrArray *holes)
{
    g_autoptr(GHashTable) exact = string_set_new();
    g_autoptr(GHashTable) above = string_set_new();
    for (guint i = 0; i < holes->len; i++) {
        g_hash_table_add(exact, g_strdup(holes->pdata[i]));
        for (char *dir = path_parent(holes->pdata[i]); g_hash_table_add(above, dir);)
            dir = path_parent(dir);
    }
    /* The list grows as it is walked, so the way down to a hole is carved too. */
    for (guint i = 0; i < grants->len; i++) {
        Rule *rule = grants->pdata[i];
        if (rule->kind != RULE_HOST || rule->access != ACCESS_READ_ONLY ||
            !g_hash_table_contains(above, rule->path))
            continue;
        rule->access = ACCESS_DENY;
        g_auto(GStrv) names = dir_list_at(AT_FDCWD, rule->path);
        for (char **name = names; name && *name; name++) {
            g_autofree char *path = path_join(rule->path, *name);
            if (!g_hash_table_contains(exact, path) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
                rules_add(grants, RULE_HOST, ACCESS_READ_ONLY, path, path, rule->origin);
        }
    }
}
