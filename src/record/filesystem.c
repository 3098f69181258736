#include "record/filesystem.h"

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "record/nodes.h"

#define FOREVER 1e9 /* seconds */

enum {
    MAX_SENT_AHEAD = 16 * 1024
};

/* All readers of a file share one Handle, numbered by its node. Each directory listing has its
 * own. */
typedef struct {
    guint64 number;
    GBytes *content;
    guint users;
} Handle;

struct Filesystem {
    Nodes nodes;
    struct fuse_session *session;
    struct fuse_buf buffer;
    GHashTable *handles; /* number -> Handle */
    guint64 listings;
    gboolean on_host;
};

static Filesystem *self_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

/* The lines of a process's status that say how it is confined, and in how many PID namespaces. */
static char *read_confinement(pid_t pid, gboolean *unprivileged)
{
    g_autofree char *file = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = file_read_text(file);
    g_auto(GStrv) lines = g_strsplit(status ? status : "", "\n", -1);
    GString *kept = g_string_new(NULL);
    *unprivileged = TRUE;
    for (char **line = lines; *line; line++) {
        *unprivileged &= !g_str_equal(*line, "NoNewPrivs:\t0");
        if (g_str_has_prefix(*line, "Seccomp_filters:"))
            g_string_append(kept, *line);
        for (const char *tab = *line;
             g_str_has_prefix(*line, "NSpid:") && (tab = strchr(tab + 1, '\t'));)
            g_string_append_c(kept, '+');
    }
    return g_string_free(kept, FALSE);
}

/* Every command of a run has no_new_privs. If this process has it too, it accepts only processes
 * that are confined exactly as it is. */
static gboolean is_intruder(fuse_req_t request)
{
    if (!self_of(request)->on_host)
        return FALSE;
    gboolean theirs, ours;
    g_autofree char *there = read_confinement(fuse_req_ctx(request)->pid, &theirs);
    g_autofree char *here = theirs ? read_confinement(getpid(), &ours) : NULL;
    return here && (!ours || !g_str_equal(here, there));
}

static void look_up(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fuse_entry_param entry = {.attr_timeout = FOREVER};
    int failure = is_intruder(request)
                      ? EACCES
                      : nodes_look_up(&self_of(request)->nodes, parent, name, &entry.attr);
    entry.ino = entry.attr.st_ino;
    entry.entry_timeout = S_ISDIR(entry.attr.st_mode) ? FOREVER : 0;
    if (failure)
        fuse_reply_err(request, failure);
    else
        fuse_reply_entry(request, &entry);
}

static void get_attributes(fuse_req_t request, fuse_ino_t node,
                           G_GNUC_UNUSED struct fuse_file_info *file)
{
    struct stat st;
    int failure = nodes_stat(&self_of(request)->nodes, node, &st);
    if (failure)
        fuse_reply_err(request, failure);
    else
        fuse_reply_attr(request, &st, FOREVER);
}

static void check_access(fuse_req_t request, fuse_ino_t node, int wanted)
{
    struct stat st;
    int failure = nodes_stat(&self_of(request)->nodes, node, &st);
    fuse_reply_err(request, failure                            ? failure
                            : wanted & W_OK                    ? EROFS
                            : (mode_t)wanted & ~st.st_mode & 7 ? EACCES
                                                               : 0);
}

static void handle_free(gpointer data)
{
    g_bytes_unref(((Handle *)data)->content);
    g_free(data);
}

static void let_go(const Filesystem *self, guint64 number)
{
    Handle *handle = g_hash_table_lookup(self->handles, &number);
    if (--handle->users == 0)
        g_hash_table_remove(self->handles, &number);
}

static void reply_open(fuse_req_t request, struct fuse_file_info *file, int failure,
                       GBytes *content)
{
    const Filesystem *self = self_of(request);
    if (failure) {
        fuse_reply_err(request, failure);
        return;
    }
    Handle *handle = g_hash_table_lookup(self->handles, &file->fh);
    if (!handle) {
        handle = g_memdup2(&(Handle){file->fh, g_bytes_ref(content), 0}, sizeof *handle);
        g_hash_table_insert(self->handles, &handle->number, handle);
    }
    handle->users++;
    if (fuse_reply_open(request, file) < 0)
        let_go(self, file->fh);
}

/* Puts the content in the page cache, which saves the reader a request. Only while nobody has the
 * file open: a read under way holds its pages locked until this thread answers it. */
static void send_ahead(const Filesystem *self, guint64 node, GBytes *content)
{
    gsize size;
    const void *data = g_bytes_get_data(content, &size);
    if (size == 0 || size > MAX_SENT_AHEAD || g_hash_table_contains(self->handles, &node))
        return;
    struct fuse_bufvec bytes = {.count = 1, .buf = {{.size = size, .mem = (void *)data}}};
    fuse_lowlevel_notify_store(self->session, node, 0, &bytes, 0);
}

static void open_file(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    g_autoptr(GBytes) content = NULL;
    int failure =
        is_intruder(request) ? EACCES
        : (file->flags & O_ACCMODE) != O_RDONLY
            ? EROFS
            : nodes_open(&self_of(request)->nodes, node, fuse_req_ctx(request)->pid, &content);
    if (!failure)
        send_ahead(self_of(request), node, content);
    file->keep_cache = 1;
    file->fh = node;
    reply_open(request, file, failure, content);
}

typedef struct {
    fuse_req_t request;
    GString *entries;
} Directory;

static void add_entry(const char *name, const struct stat *st, gpointer data)
{
    const Directory *directory = data;
    gsize at = directory->entries->len;
    gsize size = fuse_add_direntry(directory->request, NULL, 0, name, NULL, 0);
    g_string_set_size(directory->entries, at + size);
    fuse_add_direntry(directory->request, directory->entries->str + at, size, name, st,
                      (off_t)(at + size));
}

static void open_directory(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    Directory directory = {request, g_string_new(NULL)};
    int failure = is_intruder(request)
                      ? EACCES
                      : nodes_list(&self_of(request)->nodes, node, add_entry, &directory);
    g_autoptr(GBytes) entries = g_string_free_to_bytes(directory.entries);
    file->fh = G_MAXUINT64 - self_of(request)->listings++;
    reply_open(request, file, failure, entries);
}

/* The kernel drops a directory entry that is cut off at the end, and asks for it again. */
static void read_handle(fuse_req_t request, G_GNUC_UNUSED fuse_ino_t node, size_t size,
                        off_t offset, struct fuse_file_info *file)
{
    gsize total;
    const Handle *handle = g_hash_table_lookup(self_of(request)->handles, &file->fh);
    const char *data = g_bytes_get_data(handle->content, &total);
    gsize start = MIN((gsize)offset, total);
    fuse_reply_buf(request, total ? data + start : NULL, MIN(size, total - start));
}

static void release(fuse_req_t request, G_GNUC_UNUSED fuse_ino_t node, struct fuse_file_info *file)
{
    let_go(self_of(request), file->fh);
    fuse_reply_err(request, 0);
}

static void set_up(G_GNUC_UNUSED void *data, struct fuse_conn_info *connection)
{
    /* With this capability, every read from the page cache would first ask whether the file has
     * changed. */
    connection->want &= ~(unsigned)FUSE_CAP_AUTO_INVAL_DATA;
}

static Filesystem *filesystem_new(View *view, gboolean all_domains, const char *options,
                                  const char *target, GError **error)
{
    static const struct fuse_lowlevel_ops operations = {.init = set_up,
                                                        .lookup = look_up,
                                                        .getattr = get_attributes,
                                                        .access = check_access,
                                                        .open = open_file,
                                                        .opendir = open_directory,
                                                        .read = read_handle,
                                                        .readdir = read_handle,
                                                        .release = release,
                                                        .releasedir = release};
    g_autoptr(Filesystem) self = g_new0(Filesystem, 1);
    self->nodes = nodes_new(view, all_domains);
    self->handles = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, handle_free);
    char *argv[] = {(char *)"berth", (char *)"-o", (char *)options, NULL};
    struct fuse_args args = FUSE_ARGS_INIT(3, argv);
    self->session = fuse_session_new(&args, &operations, sizeof operations, self);
    fuse_opt_free_args(&args);
    if (self->session && fuse_session_mount(self->session, target) == 0)
        return g_steal_pointer(&self);
    error_set(error, "FUSE needs the package fuse3 and access to /dev/fuse; see 'berth doctor'");
    return NULL;
}

Filesystem *filesystem_adopt(View *view, int device, GError **error)
{
    g_autofree char *target = g_strdup_printf("/dev/fd/%d", device);
    return filesystem_new(view, FALSE, "ro", target, error);
}

Filesystem *filesystem_mount(View *view, gboolean all_domains, const char *dir, const char *name,
                             GError **error)
{
    g_autofree char *options = g_strconcat("ro,subtype=berth,fsname=", name, NULL);
    Filesystem *self = filesystem_new(view, all_domains, options, dir, error);
    if (self)
        self->on_host = TRUE;
    return self;
}

int filesystem_device(const Filesystem *filesystem)
{
    return fuse_session_fd(filesystem->session);
}

gboolean filesystem_step(Filesystem *filesystem)
{
    /* A request can be withdrawn between poll() and read(). */
    int size = fuse_session_receive_buf(filesystem->session, &filesystem->buffer);
    if (size > 0) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) held =
            g_mutex_locker_new(&filesystem->nodes.view->mutex);
        fuse_session_process_buf(filesystem->session, &filesystem->buffer);
    }
    return size > 0 || size == -EINTR || size == -EAGAIN;
}

void filesystem_free(Filesystem *filesystem)
{
    if (filesystem->session)
        fuse_session_destroy(filesystem->session);
    free(filesystem->buffer.mem);
    nodes_clear(&filesystem->nodes);
    g_hash_table_unref(filesystem->handles);
    g_free(filesystem);
}
