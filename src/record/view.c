#include "record/view.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "record/log.h"

enum {
    MAX_RESULTS = 10,
    MAX_RECALLS = 9999,
};

View *view_open(const Store *store, const char *run, const Clearance *granted, const char *replay,
                GError **error)
{
    g_autoptr(View) view = g_new(View, 1);
    *view = (View){.run = g_strdup(run),
                   .granted = clearance_new(LABEL_PUBLIC),
                   .held = clearance_new(LABEL_PUBLIC),
                   .log = -1,
                   .recalls = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    g_mutex_init(&view->mutex);
    clearance_raise(&view->granted, granted);
    gint64 horizon = 0;
    if (!(view->database = database_open(store, error)) ||
        !entries_newest(view->database, &horizon, error) ||
        (replay && !(view->tape = tape_load(store, replay, error))))
        return NULL;
    g_autoptr(json_t) header = clearance_add_to_json(
        granted,
        json_pack("{sI}", "horizon", (json_int_t)(replay ? tape_horizon(view->tape) : horizon)));
    view->log = log_create(store, run, header, error);
    return view->log < 0 ? NULL : g_steal_pointer(&view);
}

void view_free(View *view)
{
    g_mutex_clear(&view->mutex);
    g_clear_pointer(&view->database, database_free);
    g_clear_pointer(&view->tape, tape_free);
    g_free(view->run);
    clearance_clear(&view->granted);
    clearance_clear(&view->held);
    fd_close(&view->log);
    g_ptr_array_unref(view->recalls);
    g_free(view->trouble);
    g_free(view);
}

/* `version` comes as the entry's last, and is changed to what is to be served. */
static Decision judge_last(View *view, Version *version, GError **error)
{
    if (!version->id || !strings_contain(view->granted.domains, version->domain))
        return DECISION_ABSENT;
    if (view->tape) {
        Version last = *version;
        /* An old version is no way round a label that has been raised since. */
        if (!tape_find(view->tape, view->database, last.domain, last.name, version, error) ||
            (version->id &&
             !entries_highest_since(view->database, version, &version->label, error)))
            return DECISION_FAILED;
    }
    return !version_exists(version)               ? DECISION_ABSENT
           : version->label > view->granted.label ? DECISION_REFUSED
                                                  : DECISION_ALLOWED;
}

Decision view_judge(View *view, const char *domain, const char *name, Version *version,
                    GError **error)
{
    return entries_find(view->database, domain, name, ENTRIES_NOW, ENTRIES_NOW, version, error)
               ? judge_last(view, version, error)
               : DECISION_FAILED;
}

/* A program can hide its file from its own user, but not the name that it goes by. */
static char *name_program(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *name = g_strdup_printf("/proc/%d/comm", pid);
    g_autofree char *path = file_read_link_at(AT_FDCWD, link);
    return path ? g_strdup(path_name(path)) : file_read_text(name);
}

gboolean view_log_get(View *view, const Version *version, Decision decision, const char *how,
                      pid_t pid, GError **error)
{
    gboolean allowed = decision == DECISION_ALLOWED;
    g_autofree char *entry = path_join(version->domain, version->name);
    g_autofree char *program = pid ? name_program(pid) : g_strdup("berth");
    g_autoptr(json_t) line = json_pack(
        "{sI ss sI ss so ss sb}", "time", (json_int_t)time_now(CLOCK_REALTIME), "entry", entry,
        "version", (json_int_t)version->number, "label", label_name(version->label), "program",
        json_text(program ? program : "?"), "how", how, "allowed", allowed);
    if (!log_append(view->log, line, error))
        return FALSE;
    if (view->tape)
        tape_advance(view->tape, entry, allowed);
    if (allowed) {
        view->held.label = MAX(view->held.label, version->label);
        strings_add_once(view->held.domains, version->domain);
    }
    return TRUE;
}

typedef struct {
    View *view;
    VersionFunc take;
    gpointer data;
    GError *error;
} Filter;

static gboolean take_if_allowed(const Version *last, gpointer data)
{
    Filter *filter = data;
    Version version = *last;
    Decision decision = judge_last(filter->view, &version, &filter->error);
    return decision == DECISION_ALLOWED ? filter->take(&version, filter->data)
                                        : decision != DECISION_FAILED;
}

static gboolean finish_filter(const Filter *filter, gboolean done, GError **error)
{
    if (filter->error)
        g_propagate_error(error, filter->error);
    return done && !filter->error;
}

gboolean view_list(View *view, const char *domain, VersionFunc take, gpointer data, GError **error)
{
    Filter filter = {view, take, data, NULL};
    gboolean done = entries_list(view->database, domain, FALSE, take_if_allowed, &filter, error);
    return finish_filter(&filter, done, error);
}

static gboolean add_summary(const Version *version, gpointer text)
{
    g_autofree char *summary = text_escape(version->summary);
    g_string_append_printf(text, "- %s (%s)%s%s\n", version->name, label_name(version->label),
                           *summary ? ": " : "", summary);
    return TRUE;
}

GBytes *view_summarise(View *view, const char *domain, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return view_list(view, domain, add_summary, text, error)
               ? g_string_free_to_bytes(g_steal_pointer(&text))
               : NULL;
}

/* The index holds every version; only the one that a get would return counts. */
static gboolean take_hit(const Version *hit, gpointer data)
{
    Filter *filter = data;
    GArray *hits = filter->data;
    Version version;
    Decision decision = view_judge(filter->view, hit->domain, hit->name, &version, &filter->error);
    if (decision == DECISION_ALLOWED && version.id == hit->id)
        g_array_append_val(hits, version);
    return decision != DECISION_FAILED && hits->len < MAX_RESULTS;
}

static void keep_recall(View *view, const char *query, const json_t *results)
{
    g_autofree char *asked = text_escape(query);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "# %s\n", asked);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        g_autofree char *line = g_strdup(json_get_string(result, "excerpt"));
        g_autofree char *excerpt = text_escape(g_strstrip(g_strdelimit(line, "\t\r\n", ' ')));
        g_string_append_printf(text, "\n## %s (%s)\n\n%s\n", json_get_string(result, "entry"),
                               json_get_string(result, "label"), excerpt);
    }
    if (json_array_size(results) == 0)
        g_string_append(text, "\nNo entry matches.\n");
    g_ptr_array_add(view->recalls, g_string_free_to_bytes(text));
}

json_t *view_recall(View *view, const char *query, pid_t pid, GError **error)
{
    if (view->recalls->len == MAX_RECALLS) {
        error_set(error, "a run can recall %d times at most", MAX_RECALLS);
        return NULL;
    }
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(Version));
    Filter filter = {view, NULL, hits, NULL};
    gboolean done = entries_search(view->database, query, take_hit, &filter, error);
    if (!finish_filter(&filter, done, error))
        return NULL;

    g_autoptr(json_t) results = json_array();
    for (guint i = 0; i < hits->len; i++) {
        const Version *hit = &g_array_index(hits, Version, i);
        g_autofree char *excerpt = entries_excerpt(view->database, query, hit->id, error);
        g_autofree char *entry = path_join(hit->domain, hit->name);
        if (!excerpt || !view_log_get(view, hit, DECISION_ALLOWED, "recall", pid, error))
            return NULL;
        json_array_append_new(
            results, json_pack("{ss sI ss so so}", "entry", entry, "version",
                               (json_int_t)hit->number, "label", label_name(hit->label), "summary",
                               json_text(hit->summary), "excerpt", json_text(excerpt)));
    }
    keep_recall(view, query, results);
    return g_steal_pointer(&results);
}

void view_note_trouble(View *view, GError *error)
{
    if (!view->trouble)
        view->trouble = g_strdup(error->message);
    g_error_free(error);
}
