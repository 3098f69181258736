#include "record/render.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "record/node_kind.h"

/* The file's mode allows writing, so that the refusal comes from the read-only mount. */
static gboolean write_file(const char *dir, const char *name, GBytes *content, gint64 time,
                           GError **error)
{
    g_autofree char *path = path_join(dir, name);
    auto_fd int fd = file_open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    return (fd >= 0 &&
            fd_write_all(fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content)) &&
            file_set_mtime_at(AT_FDCWD, path, time)) ||
           error_errno(error, "cannot write '%s'", path);
}

typedef struct {
    View *view;
    const char *dir;
    GError *error;
} Render;

static gboolean render_entry(const Version *version, gpointer data)
{
    Render *render = data;
    g_autoptr(GBytes) content =
        content_load(render->view->database, version->hash, version->size, &render->error);
    return content &&
           view_log_get(render->view, version, DECISION_ALLOWED, "render", 0, &render->error) &&
           write_file(render->dir, version->name, content, version->time, &render->error);
}

static gboolean render_domain(View *view, const char *top, const char *domain, GError **error)
{
    g_autofree char *dir = path_join(top, domain);
    g_autoptr(GBytes) summaries = view_summarise(view, domain, error);
    Render render = {view, dir, NULL};
    gboolean done = summaries && dir_ensure(dir, error) &&
                    write_file(dir, RECORD_SUMMARIES, summaries, 0, error) &&
                    view_list(view, domain, render_entry, &render, error);
    if (render.error)
        g_propagate_error(error, render.error);
    return done && !render.error;
}

gboolean render_view(View *view, const char *dir, GError **error)
{
    for (guint i = 0; i < view->granted.domains->len; i++)
        if (!render_domain(view, dir, view->granted.domains->pdata[i], error))
            return FALSE;
    g_autofree char *recalls = g_build_filename(dir, RECORD_RECALLS, view->run, NULL);
    return dir_ensure(recalls, error);
}

gboolean render_last_recall(const View *view, const char *dir, GError **error)
{
    g_autofree char *recalls = g_build_filename(dir, RECORD_RECALLS, view->run, NULL);
    g_autofree char *name = node_name_recall(view->recalls->len);
    return write_file(recalls, name, view->recalls->pdata[view->recalls->len - 1], 0, error);
}
