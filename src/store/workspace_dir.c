#include "store/workspace_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/members.h"

/* A symlink holds a short text and is replaced in one step. NULL removes it. */
static gboolean set_link(const char *dir, const char *name, const char *text, GError **error)
{
    g_autofree char *link = path_join(dir, name);
    g_autofree char *old = file_read_link_at(AT_FDCWD, link);
    g_autofree char *id = hash_random_id();
    g_autofree char *next = g_strconcat(link, ".", id, NULL);
    return g_strcmp0(old, text) == 0 ||
           (text ? symlink(text, next) == 0 && rename(next, link) == 0 : unlink(link) == 0) ||
           error_errno(error, "cannot write '%s'", link);
}

/* The file is the phase's letter, then JSON, then whatever longer, earlier content left behind. */
static void read_lock(WorkspaceDir *self)
{
    g_autofree char *file = path_join(self->path, "lock");
    g_autofree char *text = file_read_text(file);
    gboolean is_new = !text || !*text;
    g_autoptr(json_t) metadata = is_new ? NULL : json_loads(text + 1, JSON_DISABLE_EOF_CHECK, NULL);
    gboolean whole = json_get_integer(metadata, "version") == JSON_FORMAT_VERSION;
    self->phase = is_new ? PHASE_IDLE : whole ? (Phase)text[0] : PHASE_CHANGING;
    self->phase_began = moment_from_json(json_object_get(metadata, "phase_began"));
    self->changed = moment_from_json(json_object_get(metadata, "changed"));
    self->generation = json_get_integer(metadata, "generation");
    self->is_replaced =
        !whole || json_get_boolean(metadata, "is_replaced") ||
        (json_get_boolean(metadata, "has_draft") && access(self->draft_dir, F_OK) < 0);
    json_decref(self->session);
    self->session = json_incref(json_object_get(metadata, "session"));
}

static WorkspaceDir *open_locked(const Store *store, const char *path, gboolean visits,
                                 GError **error)
{
    g_autoptr(WorkspaceDir) self = g_new(WorkspaceDir, 1);
    g_autofree char *file = path_join(path, "lock");
    *self = (WorkspaceDir){.store = store,
                           .path = g_strdup(path),
                           .draft_dir = path_join(path, DRAFT_NAME),
                           .lock = -1,
                           .turn = -1};
    if (!visits && !dir_ensure(path, error))
        return NULL;
    struct flock range = {.l_type = visits ? F_WRLCK : F_RDLCK, .l_len = 1};
    self->lock = open(file, O_RDWR | O_CLOEXEC | (visits ? 0 : O_CREAT), 0600);
    if (self->lock < 0 ||
        TEMP_FAILURE_RETRY(fcntl(self->lock, visits ? F_OFD_SETLK : F_OFD_SETLKW, &range)) < 0) {
        error_errno(error, "cannot lock '%s'", path);
        return NULL;
    }
    if (!workspace_dir_take_turn(self, error))
        return NULL;
    self->is_private = g_str_has_prefix(path_name(path), PRIVATE_PREFIX);
    return g_steal_pointer(&self);
}

WorkspaceDir *workspace_dir_open(const Store *store, GError **error)
{
    g_autofree char *path = path_join(store->checkout_dir, WORKSPACES "/" OWN_WORKSPACE);
    return open_locked(store, path, FALSE, error);
}

WorkspaceDir *workspace_dir_new_private(const Store *store, GError **error)
{
    /* A visit deletes a private copy that it finds unlocked, a new one too. */
    for (;;) {
        g_autofree char *id = hash_random_id();
        g_autofree char *path =
            g_strconcat(store->checkout_dir, "/" WORKSPACES "/" PRIVATE_PREFIX, id, NULL);
        g_autoptr(GError) cause = NULL;
        WorkspaceDir *self = open_locked(store, path, FALSE, &cause);
        if (self)
            return self;
        if (cause->code != ENOENT) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
}

WorkspaceDir *workspace_dir_visit(const Store *store, const char *path, GError **error)
{
    return open_locked(store, path, TRUE, error);
}

void workspace_dir_free(WorkspaceDir *self)
{
    if (self->is_private && self->phase == PHASE_IDLE)
        store_discard(self->store, self->path, NULL);
    fd_close(&self->lock);
    workspace_dir_end_turn(self);
    json_decref(self->session);
    g_free(self->path);
    g_free(self->draft_dir);
    g_free(self);
}

GPtrArray *workspace_dir_list_private(const Store *store)
{
    GPtrArray *paths = strings_new();
    g_autofree char *parent = path_join(store->checkout_dir, WORKSPACES);
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, parent);
    for (char **name = names; name && *name; name++)
        if (g_str_has_prefix(*name, PRIVATE_PREFIX))
            g_ptr_array_add(paths, path_join(parent, *name));
    return paths;
}

gboolean workspace_dir_take_turn(WorkspaceDir *self, GError **error)
{
    struct stat st;
    if (self->turn >= 0)
        return TRUE;
    self->turn = lock_dir(self->path, LOCK_EX);
    if (self->turn >= 0 && fstat(self->lock, &st) == 0 && st.st_nlink == 0) {
        workspace_dir_end_turn(self);
        errno = ENOENT;
    }
    if (self->turn < 0)
        return error_errno(error, "cannot lock '%s'", self->path);
    read_lock(self);
    return TRUE;
}

void workspace_dir_end_turn(WorkspaceDir *self)
{
    fd_close(&self->turn);
}

gboolean workspace_dir_set_phase(WorkspaceDir *self, Phase phase, GError **error)
{
    if (phase == PHASE_IDLE)
        g_clear_pointer(&self->session, json_decref);
    self->phase_began = moment_now();
    g_autoptr(json_t) metadata = json_pack(
        "{si sb so so sI sb sO*}", "version", JSON_FORMAT_VERSION, "has_draft",
        access(self->draft_dir, F_OK) == 0, "phase_began", moment_to_json(&self->phase_began),
        "changed", moment_to_json(&self->changed), "generation", (json_int_t)++self->generation,
        "is_replaced", self->is_replaced, "session", self->session);
    g_autofree char *json = json_format(metadata, JSON_COMPACT);
    g_autofree char *text = g_strdup_printf("%c%s\n", phase, json);

    /* If the lock file on disk says that the draft is whole, the new phase must reach the disk
     * before the draft changes. */
    gboolean flush = self->phase == PHASE_IDLE && phase != PHASE_IDLE && *self->changed.boot &&
                     !durable_is_pending(&self->changed);
    if (lseek(self->lock, 0, SEEK_SET) < 0 || !fd_write_all(self->lock, text, strlen(text)) ||
        (flush && fdatasync(self->lock) < 0))
        return error_errno(error, "cannot write '%s/lock'", self->path);
    self->phase = phase;
    return TRUE;
}

gboolean workspace_dir_is_durable(const WorkspaceDir *self)
{
    if (self->phase == PHASE_IDLE)
        return durable_is_intact(self->store, &self->changed);
    Moment now = moment_now();
    return g_str_equal(self->phase_began.boot, now.boot);
}

static char *find_base(const Store *store, const char *path)
{
    g_autofree char *link = path_join(path, "base");
    g_autofree char *place = file_read_link_at(AT_FDCWD, link);
    return place ? path_join(store->path, place) : NULL;
}

Manifest *workspace_dir_load_draft(const WorkspaceDir *self)
{
    g_autoptr(Manifest) draft =
        workspace_dir_is_durable(self) ? manifest_load(self->store, self->draft_dir) : NULL;
    g_autofree char *base = draft && !draft->is_copy ? find_base(self->store, self->path) : NULL;
    gboolean is_dead =
        base && access(base, F_OK) == 0 &&
        !(draft->below->len > 0 && g_str_equal(draft->below->pdata[0], path_name(base)));
    return is_dead ? NULL : g_steal_pointer(&draft);
}

gboolean workspace_dir_has_dead_draft(const WorkspaceDir *self)
{
    g_autoptr(Manifest) alive = workspace_dir_load_draft(self);
    g_autoptr(Manifest) any = alive ? NULL : manifest_load(self->store, self->draft_dir);
    return any && workspace_dir_is_durable(self);
}

Manifest *workspace_dir_load_base(const Store *store, const char *path)
{
    g_autofree char *base = find_base(store, path);
    return base ? manifest_load(store, base) : NULL;
}

gboolean workspace_dir_set_base(const WorkspaceDir *self, const char *snapshot, GError **error)
{
    if (snapshot)
        utimensat(AT_FDCWD, snapshot, NULL, AT_SYMLINK_NOFOLLOW);
    return set_link(self->path, "base", snapshot ? path_below(snapshot, self->store->path) : NULL,
                    error);
}

gboolean workspace_dir_keep_layer(const WorkspaceDir *self, gboolean always, char **place,
                                  GError **error)
{
    g_autofree char *layer = path_join(self->draft_dir, "layer/workspace");
    g_autoptr(GPtrArray) members = members_list(self->path, NULL);
    gboolean has_edits = members->len > 0 && json_get_boolean(self->session, "write_back");
    if (!(always || has_edits) || access(layer, F_OK) < 0)
        return TRUE;
    g_autofree char *name =
        members->len > 0 ? g_strdup(((Member *)members->pdata[0])->run) : store_name_run();
    g_autofree char *kept = store_kept_dir(self->store, name);
    *place = path_join(kept, "workspace");
    return dir_ensure(kept, error) &&
           (rename(layer, *place) == 0 || error_errno(error, "cannot move '%s'", layer));
}

gboolean workspace_dir_is_held(const char *path, gint64 *last_use)
{
    g_autofree char *file = path_join(path, "lock");
    struct stat st;
    auto_fd int fd = file_open_regular_at(AT_FDCWD, file, &st);
    struct flock range = {.l_type = F_WRLCK, .l_len = 1};
    if (fd >= 0)
        *last_use = time_from_timespec(st.st_mtim);
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

gboolean workspace_dir_drop_draft(WorkspaceDir *self, GError **error)
{
    /* A back end without namespaces keeps a journal of what it has changed in the draft. */
    g_autofree char *layout = path_join(self->path, "layout");
    if (!store_discard(self->store, layout, error) ||
        !store_discard(self->store, self->draft_dir, error))
        return FALSE;
    members_remove_dead(self->path);
    self->changed = (Moment){0};
    return workspace_dir_set_phase(self, PHASE_IDLE, error);
}
