#include "cli/items.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"

char *items_format_age(gint64 then)
{
    gint64 minutes = MAX(time_now(CLOCK_REALTIME) - then, 0) / NS_PER_SECOND / 60;
    return minutes < 120       ? g_strdup_printf("%d min ago", (int)minutes)
           : minutes < 48 * 60 ? g_strdup_printf("%d h ago", (int)(minutes / 60))
                               : g_strdup_printf("%d d ago", (int)(minutes / 60 / 24));
}

void items_print(const char *label, const Item *item, const char *detail)
{
    g_autoptr(json_t) json = item_to_json(item);
    g_autofree char *size = text_format_size(item->usage.bytes);
    g_autofree char *age = items_format_age(item->last_use);
    g_autofree char *tools = strings_join(item->tools, ",");
    g_autofree char *group =
        *tools ? g_strdup_printf("%s (%s)", item->group, tools) : g_strdup(item->group);
    g_autofree char *owner = item->checkout  ? g_strdup(item->checkout)
                             : item->project ? g_strconcat("project ", item->project, NULL)
                                             : g_strdup(item->dir);
    const char *kind = item->kind == ITEM_WORKSPACE ? "workspace" : json_get_string(json, "kind");
    console_print("%s%-7s  %-9s  %-20s  %10s  %11s  %s%s%s", label, json_get_string(json, "status"),
                  kind, group, size, age, owner, detail ? ": " : "", detail ? detail : "");
}

void items_tell(Removal *removal, const Item *item, const char *outcome, const char *detail)
{
    Outcomes *outcomes = removal->data;
    json_t *json = item_to_json(item);
    json_object_update_new(json,
                           json_pack("{ss so}", "outcome", outcome, "detail", json_text(detail)));
    json_array_append_new(outcomes->items, json);
    outcomes->failed |= g_str_equal(outcome, "failed");
    outcomes->skipped |= g_str_equal(outcome, "skipped");
    if (!outcomes->print)
        return;
    g_autofree char *label =
        g_strdup_printf("%-13s ", g_str_equal(outcome, "selected") ? "would remove" : outcome);
    items_print(label, item, detail);
    fflush(stdout);
}
