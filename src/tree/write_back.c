#include "tree/write_back.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"

enum {
    MAX_REREAD_SIZE = 1 << 20,
    COMPARED_AT_ONCE = 16 * 1024,
};

typedef struct {
    const WriteBack *self;
    const Carry *carry;
    const char *path;
    char *temporary;
    Entry host; /* ENTRY_NONE if nothing is there */
    Entry *now;
} Step;

static gboolean holds(const Entry *found, const Entry *expected)
{
    return expected ? entry_same_content(found, expected) : found->kind == ENTRY_NONE;
}

static gboolean keep(const WriteBack *self, const char *group, const char *path, int dir,
                     const char *name)
{
    g_autofree char *destination = g_build_filename(self->kept, group, path, NULL);
    const char *kept_name;
    auto_fd int parent = dir_make_parent_at(AT_FDCWD, destination, 0700, &kept_name);
    if (parent < 0 || !dir_remove_at(parent, kept_name))
        return FALSE;
    g_auto(GStrv) names = dir_list_at(dir, name);
    if (!names)
        return file_copy_at(dir, name, parent, kept_name) ||
               errno == EINVAL; /* EINVAL: a FIFO cannot be copied */
    auto_fd int inner = file_open_at(dir, name, O_PATH | O_DIRECTORY, 0);
    for (char **child = names; *child; child++) {
        g_autofree char *child_path = path_join(path, *child);
        if (!keep(self, group, child_path, inner, *child))
            return FALSE;
    }
    return TRUE;
}

gboolean write_back_keep(const WriteBack *self, const char *group, const char *path, GError **error)
{
    const char *name;
    auto_fd int parent = file_open_parent_at(self->workspace, path, &name);
    /* Another run may have removed the file since. */
    if (parent < 0 ? errno == ENOENT : faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        return TRUE;
    return (parent >= 0 && keep(self, group, path, parent, name)) ||
           error_errno(error, "cannot keep the command's '%s' in '%s'", path, self->kept);
}

/* Only root can give a file away: to the owner of what it replaces, or else of its directory. */
static void give_away(const Step *step, const char *name)
{
    const Carry *carry = step->carry;
    struct stat owner;
    if (geteuid() == 0 &&
        (fstatat(carry->parent, carry->name, &owner, AT_SYMLINK_NOFOLLOW) == 0 ||
         fstat(carry->parent, &owner) == 0) &&
        fchownat(carry->parent, name, owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW) < 0)
        errno = 0;
}

/* The host's permissions stay unless the command has changed them. */
static mode_t find_mode(const Step *step)
{
    const Entry *synced = step->carry->synced, *wanted = step->carry->wanted;
    return synced && step->host.kind == wanted->kind && entry_mode(synced) == entry_mode(wanted)
               ? entry_mode(&step->host)
               : entry_mode(wanted);
}

static gboolean write_link(const Step *step, int from_dir, const char *name)
{
    g_autofree char *target = file_read_link_at(from_dir, name);
    g_autofree char *relocated = target ? relocate_link(target, step->self->outward) : NULL;
    step->now->flags |= relocated ? FLAG_RELOCATED : 0;
    return target &&
           symlinkat(relocated ? relocated : target, step->carry->parent, step->temporary) == 0;
}

static gboolean write_content(const Step *step, int from_dir, const char *name)
{
    const Entry *wanted = step->carry->wanted;
    struct stat st;
    auto_fd int from = file_open_regular_at(from_dir, name, &st);
    auto_fd int to = from < 0 ? -1
                              : file_open_at(step->carry->parent, step->temporary,
                                             O_RDWR | O_CREAT | O_EXCL, 0600);
    if (to < 0)
        return FALSE;
    /* Filesystems without modes refuse this, and then have none to get wrong. */
    (void)fchmod(to, find_mode(step));
    g_autoptr(GBytes) relocated = relocate_fd(wanted->path, from, step->self->outward);
    if (relocated) {
        step->now->flags |= FLAG_RELOCATED;
        return fd_write_all(to, g_bytes_get_data(relocated, NULL), g_bytes_get_size(relocated));
    }
    if (!fd_copy_showing(from, to, step->self->observer, "copying out, in MiB") ||
        fstat(from, &st) < 0)
        return FALSE;
    /* Another run may be writing to the file. */
    if ((wanted->stat.ctime == 0 || time_from_timespec(st.st_mtim) != wanted->stat.mtime) &&
        !entry_hash_fd(to, &step->now->hash))
        return FALSE;
    /* Without the flush, a crash could leave an empty source where a whole one was. */
    return step->host.kind == ENTRY_NONE || entry_is_output(wanted) || fdatasync(to) == 0;
}

/* The temporary file gets the workspace's time, so that files keep their order for a build outside
 * berth. */
static gboolean write_temporary(const Step *step)
{
    const Entry *wanted = step->carry->wanted;
    const char *name;
    auto_fd int from_dir = file_open_parent_at(step->self->workspace, wanted->path, &name);
    if (from_dir < 0 ||
        !(wanted->kind == ENTRY_SYMLINK ? write_link : write_content)(step, from_dir, name))
        return FALSE;
    give_away(step, step->temporary);
    /* Python would take the bytecode of the workspace's version for that of a relocated module. */
    gboolean is_module =
        entry_has(step->now, FLAG_RELOCATED) && g_str_has_suffix(wanted->path, ".py");
    (void)file_set_mtime_at(step->carry->parent, step->temporary,
                            wanted->stat.mtime - (is_module ? 2 * NS_PER_SECOND : 0));
    return TRUE;
}

static gboolean move(const Step *step, const char *from, const char *to, unsigned flags)
{
    /* NFS and Windows drives support no rename flags, so there the check before the move has to
     * suffice. */
    int parent = step->carry->parent;
    return renameat2(parent, from, parent, to, flags) == 0 ||
           (errno == EINVAL && renameat(parent, from, parent, to) == 0);
}

/* Moves the host's file to the temporary name, and back if it was saved to in the last moment. */
static Carried displace(const Step *step)
{
    const Carry *carry = step->carry;
    if (!(carry->wanted ? move(step, step->temporary, carry->name, RENAME_EXCHANGE)
                        : move(step, carry->name, step->temporary, 0)))
        return CARRY_FAILED;
    struct stat st;
    if (fstatat(carry->parent, step->temporary, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return CARRY_DONE;
    FileStat displaced = file_stat_from(&st);
    displaced.ctime = step->host.stat.ctime; /* the move has changed the ctime */
    if (file_stat_equal(&displaced, &step->host.stat))
        return CARRY_DONE;
    if (!move(step, step->temporary, carry->name,
              carry->wanted ? RENAME_EXCHANGE : RENAME_NOREPLACE))
        keep(step->self, "replaced", step->path, carry->parent, step->temporary);
    return CARRY_CONFLICT;
}

/* Whether the temporary file is a truncated copy of the host's. */
static gboolean is_cut_short(const Step *step)
{
    const Carry *carry = step->carry;
    if (!carry->wanted || carry->wanted->stat.size >= step->host.stat.size)
        return FALSE;
    struct stat st;
    auto_fd int whole = file_open_regular_at(carry->parent, carry->name, &st);
    auto_fd int part = file_open_regular_at(carry->parent, step->temporary, &st);
    char before[COMPARED_AT_ONCE], after[COMPARED_AT_ONCE];
    for (gint64 at = 0; whole >= 0 && part >= 0; at += COMPARED_AT_ONCE) {
        gssize size = fd_read_all(part, after, sizeof after, at);
        if (size <= 0)
            return TRUE;
        if (fd_read_all(whole, before, (gsize)size, at) != size ||
            memcmp(before, after, (gsize)size) != 0)
            break;
    }
    return FALSE;
}

static Carried replace(const Step *step)
{
    const Carry *carry = step->carry;
    if (carry->wanted && !write_temporary(step))
        return CARRY_FAILED;
    if (step->host.kind == ENTRY_NONE)
        return move(step, step->temporary, carry->name, RENAME_NOREPLACE) ? CARRY_DONE
               : errno == EEXIST                                          ? CARRY_CONFLICT
                                                                          : CARRY_FAILED;
    gboolean keeps =
        carry->keep == KEEP_ALWAYS || (carry->keep == KEEP_IF_CUT_SHORT && is_cut_short(step));
    if (keeps && !keep(step->self, "replaced", step->path, carry->parent, carry->name))
        return CARRY_FAILED;
    return displace(step);
}

/* The host has the content already. A time is moved only on a result that berth wrote. */
static Carried adjust(const Step *step)
{
    const Carry *carry = step->carry;
    const Entry *wanted = carry->wanted;
    gboolean is_berths =
        entry_has(carry->synced, FLAG_WRITTEN) && holds(&step->host, carry->synced);
    step->now->flags = (guint16)((carry->synced ? carry->synced->flags : step->host.flags) &
                                 (FLAG_BY_COMMAND | FLAG_RELOCATED));
    step->now->flags |= is_berths || entry_has(&step->host, FLAG_WRITTEN) ? FLAG_WRITTEN : 0;
    if (is_berths && wanted->role == ROLE_RESULT && step->host.stat.mtime != wanted->stat.mtime)
        (void)file_set_mtime_at(carry->parent, carry->name, wanted->stat.mtime);
    if (!carry->synced || wanted->kind == ENTRY_SYMLINK || find_mode(step) == step->host.mode)
        return CARRY_NEEDLESS;
    auto_fd int fd = file_open_regular_at(carry->parent, carry->name, &(struct stat){0});
    return fd >= 0 && fchmod(fd, find_mode(step)) == 0 ? CARRY_DONE : CARRY_FAILED;
}

/* Sets `host`, reading the file only where its stat cannot settle the matter. */
static gboolean examine(Step *step)
{
    const Carry *carry = step->carry;
    const Entry *wanted = carry->wanted;
    struct stat st;
    if (fstatat(carry->parent, carry->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (S_ISDIR(st.st_mode) && !carry->synced &&
        unlinkat(carry->parent, carry->name, AT_REMOVEDIR) == 0)
        return TRUE;
    step->host = (Entry){.kind = S_ISDIR(st.st_mode) ? ENTRY_DIRECTORY : ENTRY_FILE,
                         .mode = entry_mode_from(st.st_mode),
                         .stat = file_stat_from(&st)};
    gboolean same_size = wanted && st.st_size == wanted->stat.size;
    gboolean may_move = wanted && (wanted->kind == ENTRY_SYMLINK || relocate_applies(wanted->path));
    if (!carry->synced && entry_is_output(wanted) && step->host.stat.mtime == wanted->stat.mtime &&
        !same_size && may_move) {
        /* berth wrote the file, and was killed before it had noted that. */
        step->host.kind = wanted->kind;
        step->host.hash = wanted->hash;
        step->host.flags = FLAG_RELOCATED | FLAG_WRITTEN;
        return TRUE;
    }
    if (!carry->synced &&
        (!same_size || (entry_is_output(wanted) && !entry_has(wanted, FLAG_FRESH) &&
                        step->host.stat.mtime != wanted->stat.mtime)))
        return TRUE;
    return entry_read_at(&step->host, carry->parent, carry->name, carry->synced);
}

static char *name_temporary(const char *salt, const char *path)
{
    g_autofree char *text = g_strconcat(salt, path, NULL);
    g_autofree char *id = hash_text_to_id(text);
    return g_strconcat(".berth-", id, NULL);
}

/* The temporary file that a killed write-back left may be the host's file. */
static gboolean clear_leftover(const Step *step, const char *name)
{
    int parent = step->carry->parent;
    return faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0 ||
           (keep(step->self, "unfinished", step->path, parent, name) &&
            unlinkat(parent, name, 0) == 0);
}

static Carried attempt(Step *step)
{
    const Carry *carry = step->carry;
    /* With store format 1, the name came from the run's id too, which is the name of `kept`. */
    g_autofree char *former = name_temporary(path_name(step->self->kept), step->path);
    if (!clear_leftover(step, former) || !clear_leftover(step, step->temporary) || !examine(step))
        return CARRY_FAILED;
    if (!carry->wanted && !entry_is_file(&step->host))
        return CARRY_NEEDLESS;
    if (carry->wanted && holds(&step->host, carry->wanted))
        return adjust(step);
    /* The user loses nothing by an output that is made again after they have deleted it. */
    if (!holds(&step->host, carry->synced) &&
        !(step->host.kind == ENTRY_NONE && entry_is_output(carry->wanted)))
        return CARRY_CONFLICT;
    if (carry->wanted && entry_is_file(&step->host) && step->host.kind != ENTRY_SYMLINK &&
        carry->wanted->kind != ENTRY_SYMLINK && hash_equal(&step->host.hash, &carry->wanted->hash))
        return adjust(step);

    Carried outcome = replace(step);
    int cause = errno;
    if (outcome != CARRY_DONE || step->host.kind != ENTRY_NONE)
        unlinkat(carry->parent, step->temporary, 0);
    errno = cause;
    return outcome;
}

/* A write within the tick of the file's time would not show in its stat. */
static void note_stat(const Carry *carry, Entry *now)
{
    struct stat st;
    now->stat = fstatat(carry->parent, carry->name, &st, AT_SYMLINK_NOFOLLOW) == 0
                    ? file_stat_from(&st)
                    : (FileStat){0};
    if (!entry_has(now, FLAG_RELOCATED) && now->stat.size <= MAX_REREAD_SIZE &&
        file_stat_is_young(&(FileStat){.ctime = now->stat.mtime}, time_now(CLOCK_REALTIME)))
        now->stat.ctime = 0;
}

Carried write_back_file(const WriteBack *self, const Carry *carry, Entry *now)
{
    const Entry *either = carry->wanted ? carry->wanted : carry->synced;
    g_autofree char *temporary = name_temporary("", either->path);
    *now = (Entry){.path = either->path};
    if (carry->wanted) {
        *now = *carry->wanted;
        now->maker = 0;
        now->flags = FLAG_WRITTEN |
                     (carry->synced ? carry->synced->flags & FLAG_BY_COMMAND : FLAG_BY_COMMAND);
        /* A symlink cannot be edited, only made again. */
        now->flags |= now->kind == ENTRY_SYMLINK ? FLAG_BY_COMMAND : 0;
    }
    Step step = {
        .self = self, .carry = carry, .path = either->path, .temporary = temporary, .now = now};
    Carried outcome = attempt(&step);
    if (outcome >= CARRY_NEEDLESS && carry->wanted)
        note_stat(carry, now);
    return outcome;
}
