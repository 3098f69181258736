#include "launch/report.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "tree/tree.h"

enum {
    MAX_LISTED = 1000
};

struct Report {
    json_t *fields;
    json_t *reasons; /* only for `explain` */
    gint64 began;
    gint64 marked;
};

Report *report_new(const Context *context)
{
    Report *report = g_new(Report, 1);
    report->fields =
        json_pack("{si sn sn sn si sn sn ss sn s{sf sf sf sf}}", "version", JSON_FORMAT_VERSION,
                  "start", "reason", "snapshot", "changed_files", 0, "exit", "limit", "backend",
                  settings_backend(context->settings)->name, "stage", "times", "scan_ms", 0.0,
                  "stage_ms", 0.0, "command_ms", 0.0, "finish_ms", 0.0);
    json_object_update_new(report->fields, json_pack("{s[] sn ss sn sn sn sn sn}", "adopted", "run",
                                                     "label", "public", "record_mode", "replay",
                                                     "pulled", "pushed", "network"));
    report_set(report, "git_write", json_null());
    report->reasons = json_pack("{s[] s[] s[]}", "command", "differing", "passed_over");
    report->began = report->marked = g_get_monotonic_time();
    return report;
}

void report_free(Report *report)
{
    json_decref(report->fields);
    json_decref(report->reasons);
    g_free(report);
}

static void set_time(Report *report, const char *name, gint64 since)
{
    report->marked = g_get_monotonic_time();
    json_object_set_new(json_object_get(report->fields, "times"), name,
                        json_real((double)(report->marked - since) / 1000));
}

void report_mark(Report *report, const char *name)
{
    set_time(report, name, report->marked);
}

void report_set_command(Report *report, char *const *argv)
{
    json_object_set_new(report->reasons, "command", json_text_array(argv));
}

void report_set_start(Report *report, const char *stage, gboolean warm, const char *snapshot,
                      const char *reason)
{
    json_object_update_new(report->fields, json_pack("{ss ss ss? so}", "stage", stage, "start",
                                                     warm ? "warm" : "cold", "snapshot", snapshot,
                                                     "reason", json_text(reason)));
}

void report_set_choice(Report *report, json_t *passed_over, const GArray *changes)
{
    json_t *differing = json_object_get(report->reasons, "differing");
    for (guint i = 0; i < changes->len && json_array_size(differing) < MAX_LISTED; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        const char *how = !entry_is_source(change->before) ? "added"
                          : entry_is_source(change->after) ? "modified"
                                                           : "removed";
        if (change_is_source(change))
            json_array_append_new(
                differing,
                json_pack("{so ss}", "path", json_text(change_path(change)), "change", how));
    }
    json_object_set(report->reasons, "passed_over", passed_over);
    json_object_set_new(report->fields, "changed_files",
                        json_integer(changes_count_sources(changes)));
}

void report_set(Report *report, const char *name, json_t *value)
{
    json_object_set_new(report->fields, name, value);
}

static char *find_file(const Context *context)
{
    const Setting *setting = settings_last(context->settings, KEY_REPORT);
    /* Until a run has a policy, the repository's config may not be trusted. */
    gboolean is_trusted = context->policy || context->is_for_check;
    if (!setting || (!is_trusted && g_ptr_array_find(context->repository, setting, NULL)))
        return NULL;
    return setting_path(setting);
}

gboolean report_check_file(const Context *context, GError **error)
{
    g_autofree char *file = find_file(context);
    g_autofree char *dir = file ? g_path_get_dirname(file) : NULL;
    return !file || access(file, W_OK) == 0 || (errno == ENOENT && access(dir, W_OK) == 0) ||
           error_errno(error, "cannot write the report '%s'", file);
}

gboolean report_write_file(const Context *context, const json_t *json, GError **error)
{
    g_autofree char *file = find_file(context);
    if (!file)
        return TRUE;
    /* In the checkout, the command may just have put a symlink there. */
    g_autofree char *clean = g_canonicalize_filename(file, NULL);
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY;
    auto_fd int fd = path_below(clean, context->checkout->root)
                         ? file_open_at(AT_FDCWD, clean, flags, 0666)
                         : open(file, flags, 0666);
    g_autofree char *text = json_format(json, JSON_INDENT(2));
    return (fd >= 0 && fd_write_all(fd, text, strlen(text)) && fd_write_all(fd, "\n", 1)) ||
           error_errno(error, "cannot write the report '%s'", file);
}

json_t *report_finish(Report *report, int status)
{
    report_mark(report, "finish_ms");
    set_time(report, "total_ms", report->began);
    report_set(report, "exit", json_integer(status));
    return report->fields;
}

gboolean report_save(Report *report, const Context *context, int status, GError **error)
{
    if (!report_write_file(context, report_finish(report, status), error))
        return FALSE;
    if (json_is_null(json_object_get(report->fields, "start")))
        return TRUE;

    g_autofree char *last = path_join(context->store->checkout_dir, "last-run.json");
    json_object_update(report->fields, report->reasons);
    auto_fd int lock = json_lock(last);
    return (lock >= 0 && json_overwrite(lock, report->fields)) ||
           error_errno(error, "cannot write '%s'", last);
}

json_t *report_load_last(const Store *store)
{
    g_autofree char *last = path_join(store->checkout_dir, "last-run.json");
    return json_read_locked(last);
}
