#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/record/record.h"
#include "store/open.h"

const char *record_socket(void)
{
    return g_getenv(POLICY_RECORD_VARIABLE);
}

const Store *record_open_store(Invocation *invocation, GError **error)
{
    if (record_socket())
        error_set(error, "inside a run there are only 'recall' and 'write'; read " POLICY_RECORD);
    else if (g_str_equal(g_get_home_dir(), POLICY_HOME) && !g_getenv("BERTH_HOME"))
        error_set(error, "this run has no record; start it with --record or --record-write");
    else
        invocation->context->store = store_open(error);
    return invocation->context->store;
}

Database *record_open(Invocation *invocation, GError **error)
{
    const Store *store = record_open_store(invocation, error);
    return store ? database_open(store, error) : NULL;
}

Writing record_writing(const char *label, const char *summary)
{
    return (Writing){label, summary, "", LABEL_PUBLIC, LABEL_RESTRICTED};
}

char *record_format_time(gint64 nanoseconds)
{
    char date[sizeof "-YYYYYY-mm-ddTHH:MM:SS"];
    struct tm parts;
    strftime(date, sizeof date, "%FT%T", gmtime_r(&(time_t){nanoseconds / NS_PER_SECOND}, &parts));
    return g_strdup_printf("%s.%06dZ", date, (int)(nanoseconds % NS_PER_SECOND / 1000));
}

#define START "{\"version\": 1, \"items\": ["

void record_print_item(json_t *item, guint *count)
{
    g_autofree char *text = json_format(item, JSON_ENSURE_ASCII);
    printf("%s\n  %s", (*count)++ ? "," : START, text);
    json_decref(item);
}

void record_end_items(guint count)
{
    puts(count ? "\n]}" : START "]}");
}
