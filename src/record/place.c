#include "record/place.h"

#include "base/text.h"
#include "policy/clearance.h"

char *place_name_recall(guint number)
{
    return g_strdup_printf("%04u.md", number);
}

static Place classify_recall(char **parts, const char *run, guint *recall)
{
    if (!parts[0])
        return PLACE_RECALLS;
    if (!g_str_equal(parts[0], run))
        return PLACE_NONE;
    if (!parts[1])
        return PLACE_OWN_RECALLS;
    *recall = (guint)g_ascii_strtoull(parts[1], NULL, 10);
    g_autofree char *name = place_name_recall(*recall);
    return *recall > 0 && g_str_equal(name, parts[1]) ? PLACE_RECALL : PLACE_NONE;
}

Place place_classify(const char *path, const GPtrArray *domains, const char *run, guint *recall)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", 3);
    if (!parts[0])
        return PLACE_ROOT;
    if (g_str_equal(parts[0], RECORD_RECALLS))
        return classify_recall(parts + 1, run, recall);
    if (!strings_contain(domains, parts[0]))
        return PLACE_NONE;
    if (!parts[1])
        return PLACE_DOMAIN;
    if (parts[2])
        return PLACE_NONE;
    if (g_str_equal(parts[1], RECORD_SUMMARIES))
        return PLACE_SUMMARIES;
    return record_check_name(parts[1], NULL) ? PLACE_ENTRY : PLACE_NONE;
}
