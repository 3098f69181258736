#include "sandbox/swaps.h"

#include <stdio.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

#define ASIDE ".aside-"

struct Swaps {
    char *dir;
    char *journal; /* NULL if the swaps last for one run */
    GPtrArray *all;
};

/* A directory whose entries berth changes, and the time and mode that it is to keep. */
typedef struct {
    int fd;
    const char *name;
    struct stat st;
} Parent;

static gboolean parent_open(Parent *parent, const char *path, gboolean make)
{
    parent->fd = make ? dir_make_parent_at(AT_FDCWD, path, 0755, &parent->name)
                      : file_open_parent_at(AT_FDCWD, path, &parent->name);
    g_autofree char *dir = path_parent(path);
    if (parent->fd >= 0)
        dir_open_up_at(AT_FDCWD, dir);
    if (parent->fd >= 0 && fstat(parent->fd, &parent->st) < 0)
        fd_close(&parent->fd);
    if (parent->fd >= 0 && !(parent->st.st_mode & S_IWUSR))
        fchmodat(parent->fd, ".", parent->st.st_mode | S_IWUSR, 0);
    return parent->fd >= 0;
}

static void parent_close(Parent *parent)
{
    int cause = errno;
    if (parent->fd >= 0)
        file_set_mtime_at(parent->fd, ".", time_from_timespec(parent->st.st_mtim));
    if (parent->fd >= 0 && !(parent->st.st_mode & S_IWUSR))
        fchmodat(parent->fd, ".", parent->st.st_mode, 0);
    fd_close(&parent->fd);
    errno = cause;
}
#define auto_parent __attribute__((cleanup(parent_close)))

static gboolean exists_at(int dir, const char *name)
{
    return faccessat(dir, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static json_t *optional_to_json(const char *bytes)
{
    return bytes ? json_bytes(bytes) : json_null();
}

static char *optional_from_json(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_string(value) ? json_to_bytes(value) : NULL;
}

/* FALSE with errno. */
static gboolean save(const Swaps *swaps)
{
    if (!swaps->journal)
        return TRUE;
    json_t *list = json_array();
    for (guint i = 0; i < swaps->all->len; i++) {
        const Swap *swap = swaps->all->pdata[i];
        json_t *entry = json_pack("{sisI}", "state", swap->state, "inode", (json_int_t)swap->inode);
        json_object_set_new(entry, "spot", json_bytes(swap->spot));
        json_object_set_new(entry, "aside", optional_to_json(swap->aside));
        json_object_set_new(entry, "target", optional_to_json(swap->target));
        json_object_set_new(entry, "text", optional_to_json(swap->text));
        json_object_set_new(entry, "writable", optional_to_json(swap->writable));
        json_array_append_new(list, entry);
    }
    g_autoptr(json_t) object = json_pack("{so}", "swaps", list);
    g_autoptr(GError) cause = NULL;
    if (json_write(swaps->journal, object, &cause))
        return TRUE;
    errno = cause->code;
    return FALSE;
}

static gboolean set_state(const Swaps *swaps, Swap *swap, SwapState state)
{
    swap->state = state;
    return save(swaps);
}

static Swap *find(const Swaps *swaps, const char *spot)
{
    for (guint i = 0; i < swaps->all->len; i++) {
        Swap *swap = swaps->all->pdata[i];
        if (swap->state != SWAP_UNDONE && g_str_equal(swap->spot, spot))
            return swap;
    }
    return NULL;
}

const Swap *swaps_find(const Swaps *swaps, const char *spot)
{
    return find(swaps, spot);
}

static Swap *plan(Swaps *swaps, const Parent *parent, const char *spot)
{
    Swap *swap = g_new(Swap, 1);
    *swap = (Swap){.state = SWAP_CHANGING, .spot = g_strdup(spot)};
    if (exists_at(parent->fd, parent->name))
        swap->aside = g_strdup_printf("%s/" ASIDE "%u", swaps->dir, swaps->all->len);
    g_ptr_array_add(swaps->all, swap);
    return swap;
}

static gboolean vacate(const Swaps *swaps, const Parent *parent, const Swap *swap)
{
    return save(swaps) &&
           (!swap->aside || renameat(parent->fd, parent->name, AT_FDCWD, swap->aside) == 0);
}

static gboolean make_link(const Swaps *swaps, const Parent *parent, Swap *swap)
{
    struct stat st;
    if (symlinkat(swap->target, parent->fd, parent->name) < 0 ||
        fstatat(parent->fd, parent->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    swap->inode = st.st_ino;
    return set_state(swaps, swap, SWAP_MADE);
}

/* A command may have moved the former link elsewhere, so swaps_own() has to know that one too. */
static gboolean renew_link(Swaps *swaps, const Parent *parent, Swap *swap)
{
    Swap *former = g_new(Swap, 1);
    *former = (Swap){.state = SWAP_UNDONE,
                     .spot = g_strdup(swap->spot),
                     .target = g_strdup(swap->target),
                     .inode = swap->inode};
    g_ptr_array_add(swaps->all, former);
    return make_link(swaps, parent, swap);
}

const Swap *swaps_add_link(Swaps *swaps, const char *spot, const char *real, const char *writable)
{
    Swap *swap = find(swaps, spot);
    if (swap && !swap->target) {
        errno = EEXIST;
        return NULL;
    }
    /* The removal of a writable link has to show when the swaps are undone. */
    if (swap && (swap->writable || exists_at(AT_FDCWD, spot)))
        return swap;
    auto_parent Parent parent = {.fd = -1};
    if (!parent_open(&parent, spot, TRUE))
        return NULL;
    if (swap)
        return renew_link(swaps, &parent, swap) ? swap : NULL;
    if (!real && !exists_at(parent.fd, parent.name))
        return NULL;
    swap = plan(swaps, &parent, spot);
    swap->target = g_strdup(real ? real : swap->aside);
    swap->writable = g_strdup(writable);
    return vacate(swaps, &parent, swap) && make_link(swaps, &parent, swap) ? swap : NULL;
}

static gboolean holds_text(const char *path, const char *text)
{
    struct stat st;
    gsize size = strlen(text);
    auto_fd int fd = file_open_regular_at(AT_FDCWD, path, &st);
    g_autofree char *found = g_malloc(size + 1);
    return fd >= 0 && fd_read_all(fd, found, size + 1, 0) == (gssize)size &&
           memcmp(found, text, size) == 0;
}

/* Replaces the file in one step, since the command of another run may be reading the file. */
static gboolean write_text(const Swaps *swaps, const Parent *parent, const char *text)
{
    g_autofree char *draft = path_join(swaps->dir, ".draft");
    unlink(draft);
    auto_fd int fd = file_open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL, 0444);
    if (fd < 0 || !fd_write_all(fd, text, strlen(text)))
        return FALSE;
    if (renameat(AT_FDCWD, draft, parent->fd, parent->name) == 0)
        return TRUE;
    /* Scratch directories may be on another filesystem. They are each run's own. */
    return errno == EXDEV && dir_remove_at(parent->fd, parent->name) &&
           file_copy_at(AT_FDCWD, draft, parent->fd, parent->name) && unlink(draft) == 0;
}

gboolean swaps_add_file(Swaps *swaps, const char *real, const char *text, GError **error)
{
    Swap *swap = find(swaps, real);
    if (swap && g_strcmp0(swap->text, text) == 0 && holds_text(real, text))
        return TRUE;
    auto_parent Parent parent = {.fd = -1};
    if (!parent_open(&parent, real, TRUE))
        return error_errno(error, "cannot write '%s'", real);
    gboolean is_new = !swap;
    swap = is_new ? plan(swaps, &parent, real) : swap;
    g_free(swap->text);
    swap->text = g_strdup(text);
    return ((is_new ? vacate(swaps, &parent, swap) : set_state(swaps, swap, SWAP_CHANGING)) &&
            write_text(swaps, &parent, text) && set_state(swaps, swap, SWAP_MADE)) ||
           error_errno(error, "cannot write '%s'", real);
}

static void swap_free(gpointer data)
{
    Swap *swap = data;
    g_free(swap->spot);
    g_free(swap->aside);
    g_free(swap->target);
    g_free(swap->text);
    g_free(swap->writable);
    g_free(swap);
}

static gboolean is_linked(const Parent *parent, const Swap *swap)
{
    g_autofree char *target = parent->fd >= 0 ? file_read_link_at(parent->fd, parent->name) : NULL;
    return target && g_strcmp0(target, swap->target) == 0;
}

/* Safe to repeat from any point: content that is not aside is at its spot. FALSE with errno. */
static gboolean put_back(const Swaps *swaps, const Parent *parent, Swap *swap)
{
    gboolean occupied =
        swap->aside ? exists_at(AT_FDCWD, swap->aside)
                    : swap->state == SWAP_MADE || !swap->writable || is_linked(parent, swap);
    /* On a full disk this save fails. The swap is undone all the same, and saved again below. */
    set_state(swaps, swap, SWAP_CHANGING);
    if (parent->fd >= 0 && occupied &&
        (!dir_remove_at(parent->fd, parent->name) ||
         (swap->aside && renameat(AT_FDCWD, swap->aside, parent->fd, parent->name) < 0)))
        return FALSE;
    return set_state(swaps, swap, SWAP_UNDONE);
}

/* The command may have put anything there, or above it. */
static gboolean swap_back(const Swaps *swaps, Swap *swap, const char *kept, GError **error)
{
    auto_parent Parent parent = {.fd = -1};
    gboolean found = parent_open(&parent, swap->spot, FALSE);
    gboolean lost = swap->state == SWAP_MADE && swap->writable && !is_linked(&parent, swap);
    g_autofree char *place = lost ? path_join(kept, swap->writable + 1) : NULL;
    g_autofree char *above = lost ? path_parent(place) : NULL;
    gboolean replaced = lost && found && exists_at(parent.fd, parent.name);
    if (replaced &&
        (!dir_ensure(above, NULL) || renameat(parent.fd, parent.name, AT_FDCWD, place) < 0))
        return error_errno(error, "cannot keep what the command put in the place of '%s'",
                           swap->writable);
    if (!put_back(swaps, &parent, swap))
        return error_errno(error, "cannot put '%s' back", swap->spot);
    return !lost ||
           error_set(
               error,
               "the command removed '%s', which without namespaces is only a link, so what it "
               "stands for is unchanged%s%s%s",
               swap->writable, replaced ? "; what was put there instead is kept in '" : "",
               replaced ? place : "", replaced ? "'" : "");
}

gboolean swaps_undo(Swaps *swaps, const char *kept, GError **error)
{
    gboolean done = TRUE;
    for (guint i = swaps->all->len; i-- > 0;) {
        Swap *swap = swaps->all->pdata[i];
        if (swap->state != SWAP_UNDONE)
            done = swap_back(swaps, swap, kept, done ? error : NULL) && done;
    }
    return done;
}

/* No command can write to what has been moved aside. So if a swapped file in there has changed,
 * berth has written it anew, and the older content must not come back. */
static gboolean is_superseded(const Swaps *swaps, const Swap *swap)
{
    const char *below = path_below(swap->spot, swaps->dir);
    return swap->state == SWAP_MADE && swap->text && below && g_str_has_prefix(below, ASIDE) &&
           !holds_text(swap->spot, swap->text);
}

gboolean swaps_recover(Swaps *swaps, GError **error)
{
    for (guint i = swaps->all->len; i-- > 0;) {
        Swap *swap = swaps->all->pdata[i];
        if (swap->state == SWAP_CHANGING && !swap_back(swaps, swap, swaps->dir, error))
            return FALSE;
        if (is_superseded(swaps, swap) && !set_state(swaps, swap, SWAP_UNDONE))
            return error_errno(error, "cannot write '%s'", swaps->journal);
    }
    return TRUE;
}

gboolean swaps_are_undone(const Swaps *swaps)
{
    for (guint i = 0; i < swaps->all->len; i++)
        if (((Swap *)swaps->all->pdata[i])->state != SWAP_UNDONE)
            return FALSE;
    return TRUE;
}

gboolean swaps_own(const Swaps *swaps, const struct stat *link, const char *target)
{
    for (guint i = 0; i < swaps->all->len; i++) {
        const Swap *swap = swaps->all->pdata[i];
        if (swap->inode == link->st_ino && g_strcmp0(swap->target, target) == 0)
            return TRUE;
    }
    return FALSE;
}

Swaps *swaps_new(const char *dir)
{
    Swaps *swaps = g_new(Swaps, 1);
    *swaps = (Swaps){.dir = g_strdup(dir), .all = g_ptr_array_new_with_free_func(swap_free)};
    return swaps;
}

Swaps *swaps_open(const char *dir, GError **error)
{
    g_autoptr(Swaps) swaps = swaps_new(dir);
    swaps->journal = path_join(dir, "swaps.json");
    g_autoptr(json_t) object = json_read(swaps->journal);
    if (!object && exists_at(AT_FDCWD, swaps->journal)) {
        error_set(error, "the journal '%s' is damaged", swaps->journal);
        return NULL;
    }
    const json_t *list = json_object_get(object, "swaps");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        Swap *swap = g_new(Swap, 1);
        *swap = (Swap){.state = (SwapState)json_get_integer(entry, "state"),
                       .spot = json_to_bytes(json_object_get(entry, "spot")),
                       .aside = optional_from_json(entry, "aside"),
                       .target = optional_from_json(entry, "target"),
                       .text = optional_from_json(entry, "text"),
                       .inode = (ino_t)json_get_integer(entry, "inode"),
                       .writable = optional_from_json(entry, "writable")};
        g_ptr_array_add(swaps->all, swap);
    }
    return g_steal_pointer(&swaps);
}

const char *swaps_dir(const Swaps *swaps)
{
    return swaps->dir;
}

void swaps_free(Swaps *swaps)
{
    g_free(swaps->dir);
    g_free(swaps->journal);
    g_ptr_array_unref(swaps->all);
    g_free(swaps);
}
