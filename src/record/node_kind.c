#include "record/node_kind.h"

#include "base/text.h"
#include "policy/clearance.h"

char *node_name_recall(guint number)
{
    return g_strdup_printf("%04u.md", number);
}

static NodeKind classify_recall(char **parts, const char *run, guint *recall)
{
    if (!parts[0])
        return NODE_RECALLS;
    if (!g_str_equal(parts[0], run))
        return NODE_NONE;
    if (!parts[1])
        return NODE_OWN_RECALLS;
    *recall = (guint)g_ascii_strtoull(parts[1], NULL, 10);
    g_autofree char *name = node_name_recall(*recall);
    return *recall > 0 && g_str_equal(name, parts[1]) ? NODE_RECALL : NODE_NONE;
}

NodeKind node_kind_classify(const char *path, const GPtrArray *domains, const char *run,
                            guint *recall)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", 3);
    if (!parts[0])
        return NODE_ROOT;
    if (g_str_equal(parts[0], RECORD_RECALLS))
        return classify_recall(parts + 1, run, recall);
    if (!strings_contain(domains, parts[0]))
        return NODE_NONE;
    if (!parts[1])
        return NODE_DOMAIN;
    if (parts[2])
        return NODE_NONE;
    if (g_str_equal(parts[1], RECORD_SUMMARIES))
        return NODE_SUMMARIES;
    return record_check_name(parts[1], NULL) ? NODE_ENTRY : NODE_NONE;
}
