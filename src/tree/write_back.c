#include "tree/write_back.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "tree/checkout.h"

/* One change on its way into the checkout. */
typedef struct {
    WriteBack *self;
    const char *path;
    const Entry *before; /* a file or symlink, or NULL */
    const Entry *after;
    int parent;
    const char *name;
    char *temporary;
    Entry host; /* ENTRY_NONE if nothing is there */
} Step;

typedef enum {
    OUTCOME_FAILED, /* see errno */
    OUTCOME_REFUSED,
    OUTCOME_CONFLICT,
    OUTCOME_DONE,
} Outcome;

static const Entry *as_file(const Entry *entry)
{
    return entry && entry->kind != ENTRY_DIRECTORY ? entry : NULL;
}

static gboolean holds(const Entry *found, const Entry *expected)
{
    return expected ? entry_same_content(found, expected) : found->kind == ENTRY_NONE;
}

static char *kept_path(const WriteBack *self, const char *group, const char *path)
{
    return g_build_filename(self->kept, group, path, NULL);
}

static gboolean keep(const WriteBack *self, const char *group, const char *path, int dir,
                     const char *name)
{
    g_autofree char *destination = kept_path(self, group, path);
    const char *kept_name;
    auto_fd int parent = dir_make_parent_at(AT_FDCWD, destination, 0700, &kept_name);
    return parent >= 0 && dir_remove_at(parent, kept_name) &&
           file_copy_at(dir, name, parent, kept_name);
}

static gboolean keep_from_workspace(const WriteBack *self, const char *group, const char *path,
                                    GError **error)
{
    const char *name;
    auto_fd int parent = file_open_parent_at(self->workspace, path, &name);
    return (parent >= 0 && keep(self, group, path, parent, name)) ||
           error_errno(error, "cannot keep the command's '%s' in '%s'", path, self->kept);
}

/* A replacement keeps the permissions and owner of the file it replaces. */
static gboolean inherit(const Step *step, int fd)
{
    struct stat old, dir;
    gboolean replaces = step->host.kind != ENTRY_NONE && step->host.kind != ENTRY_SYMLINK &&
                        fstatat(step->parent, step->name, &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (replaces) {
        mode_t mode = old.st_mode & 0777;
        if (step->host.kind != step->after->kind)
            mode = step->after->kind == ENTRY_FILE ? mode & 0666 : mode | 0100 | (mode & 0444) >> 2;
        (void)fchmod(fd, mode);
    }
    const struct stat *owner = replaces ? &old : fstat(step->parent, &dir) == 0 ? &dir : NULL;
    /* Only root can give a file away. */
    if (owner && geteuid() == 0 && fchown(fd, owner->st_uid, owner->st_gid) < 0)
        errno = 0;
    /* Else a crash could leave an empty file where a whole one was. */
    return !replaces || fdatasync(fd) == 0;
}

static gboolean write_temporary(const Step *step)
{
    const char *name;
    auto_fd int from_dir = file_open_parent_at(step->self->workspace, step->path, &name);
    if (from_dir < 0)
        return FALSE;
    if (step->after->kind == ENTRY_SYMLINK)
        return file_copy_at(from_dir, name, step->parent, step->temporary);

    struct stat st;
    auto_fd int from = file_open_regular_at(from_dir, name, &st);
    auto_fd int to = from < 0 ? -1
                              : file_open_at(step->parent, step->temporary,
                                             O_WRONLY | O_CREAT | O_EXCL, st.st_mode & 0777);
    return to >= 0 && fd_copy(from, to) && inherit(step, to);
}

static gboolean move(const Step *step, const char *from, const char *to, unsigned flags)
{
    /* NFS and drives of Windows know no flags; there the check before the move has to do. */
    return renameat2(step->parent, from, step->parent, to, flags) == 0 ||
           (errno == EINVAL && renameat(step->parent, from, step->parent, to) == 0);
}

/* Moves the host's file to the temporary name, and back if it was saved to in the last moment. */
static Outcome displace(const Step *step)
{
    if (!(step->after ? move(step, step->temporary, step->name, RENAME_EXCHANGE)
                      : move(step, step->name, step->temporary, 0)))
        return OUTCOME_FAILED;
    Entry displaced;
    if (!entry_read_at(&displaced, step->parent, step->temporary, NULL) ||
        holds(&displaced, step->before))
        return OUTCOME_DONE;
    if (!move(step, step->temporary, step->name, step->after ? RENAME_EXCHANGE : RENAME_NOREPLACE))
        keep(step->self, "replaced", step->path, step->parent, step->temporary);
    return OUTCOME_CONFLICT;
}

static Outcome replace(const Step *step)
{
    if (step->after && !write_temporary(step))
        return OUTCOME_FAILED;
    if (step->host.kind == ENTRY_NONE)
        return move(step, step->temporary, step->name, RENAME_NOREPLACE) ? OUTCOME_DONE
               : errno == EEXIST                                         ? OUTCOME_CONFLICT
                                                                         : OUTCOME_FAILED;
    if (!keep(step->self, "replaced", step->path, step->parent, step->name))
        return OUTCOME_FAILED;
    return displace(step);
}

static Outcome attempt(Step *step, int root)
{
    auto_fd int parent = step->after && !step->before
                             ? dir_make_parent_at(root, step->path, 0777, &step->name)
                             : file_open_parent_at(root, step->path, &step->name);
    if (parent < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        return OUTCOME_FAILED;
    if (parent < 0)
        return step->after ? OUTCOME_CONFLICT : OUTCOME_DONE;
    step->parent = parent;

    /* What a killed write-back left may be the host's file. */
    if (faccessat(parent, step->temporary, F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
        (!keep(step->self, "unfinished", step->path, parent, step->temporary) ||
         unlinkat(parent, step->temporary, 0) < 0))
        return OUTCOME_FAILED;

    if (!entry_read_at(&step->host, parent, step->name, NULL) && errno != ENOENT)
        return OUTCOME_FAILED;
    if (step->host.kind == ENTRY_DIRECTORY && !step->after)
        return OUTCOME_DONE;
    if (step->host.kind == ENTRY_DIRECTORY && !step->before &&
        unlinkat(parent, step->name, AT_REMOVEDIR) == 0)
        step->host.kind = ENTRY_NONE;
    if (holds(&step->host, step->after))
        return OUTCOME_DONE;
    if (!holds(&step->host, step->before))
        return OUTCOME_CONFLICT;

    Outcome outcome = replace(step);
    int cause = errno;
    unlinkat(parent, step->temporary, 0);
    errno = cause;
    step->self->written += outcome == OUTCOME_DONE;
    return outcome;
}

static gboolean carry(WriteBack *self, int root, const Change *change, GError **error)
{
    g_autofree char *unique = g_strconcat(self->run, change_path(change), NULL);
    g_autofree char *id = hash_text_to_id(unique);
    g_autofree char *temporary = g_strconcat(".berth-", id, NULL);
    Step step = {self, change_path(change), as_file(change->before), as_file(change->after),
                 .temporary = temporary};
    if (step.before && step.after && entry_same_content(step.before, step.after))
        return TRUE;

    Outcome outcome = self->spare_config && path_below(step.path, CONFIG_NAME)
                          ? OUTCOME_REFUSED
                          : attempt(&step, root);
    if (outcome == OUTCOME_DONE)
        return TRUE;
    g_autofree char *cause =
        outcome == OUTCOME_REFUSED ? g_strdup("the command's " CONFIG_NAME
                                              " would loosen later runs, so it is not written back")
        : outcome == OUTCOME_CONFLICT
            ? g_strdup_printf("conflict: '%s' changed in the checkout during the run", step.path)
            : g_strdup_printf("cannot write back '%s': %s", step.path, g_strerror(errno));
    if (step.after && !keep_from_workspace(self, "conflicts", step.path, error))
        return FALSE;

    g_autofree char *kept = kept_path(self, "conflicts", step.path);
    if (step.after)
        observer_tell(self->observer, NOTICE_WARNING, "%s; the command's version is kept at '%s'",
                      cause, kept);
    else
        observer_tell(self->observer, NOTICE_WARNING, "%s; the command deleted it, but it stays",
                      cause);
    self->conflicts++;
    return TRUE;
}

/* Only if the command removed it too, and the host has nothing else in it. */
static void remove_directory(int root, const char *path)
{
    const char *name;
    auto_fd int parent = file_open_parent_at(root, path, &name);
    if (parent >= 0)
        unlinkat(parent, name, AT_REMOVEDIR);
}

gboolean write_back_changes(WriteBack *self, const GArray *changes, GError **error)
{
    auto_fd int root = open(self->checkout, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return error_errno(error, "cannot write back to '%s'", self->checkout);

    /* Removals come first, deepest first: they make room where a file and a directory swap. */
    for (guint i = changes->len; i-- > 0;) {
        const Change *change = &g_array_index(changes, Change, i);
        if (!change->before || !scope_may_write_back(self->scope, change->before->path))
            continue;
        if (change->before->kind == ENTRY_DIRECTORY)
            remove_directory(root, change->before->path);
        else if (!as_file(change->after) && !carry(self, root, change, error))
            return FALSE;
    }
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (as_file(change->after) && scope_may_write_back(self->scope, change->after->path) &&
            !carry(self, root, change, error))
            return FALSE;
        self->observer->progress(self->observer, "writing back", i + 1, changes->len);
    }
    return TRUE;
}

gboolean write_back_set_aside(WriteBack *self, const GArray *changes, GError **error)
{
    for (guint i = 0; i < changes->len; i++) {
        const Entry *after = as_file(g_array_index(changes, Change, i).after);
        if (!after || !scope_may_write_back(self->scope, after->path))
            continue;
        if (!keep_from_workspace(self, "unfinished", after->path, error))
            return FALSE;
        self->written++;
    }
    return TRUE;
}
