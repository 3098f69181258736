#include "sandbox/swaps.h"

#include <stdio.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

struct Swaps {
    char *dir;
    GPtrArray *all;
};

/* A directory whose entries berth changes, and the time that it is to keep. */
typedef struct {
    int fd;
    const char *name;
    struct stat st;
} Parent;

static gboolean parent_open(Parent *parent, const char *path, gboolean make)
{
    parent->fd = make ? dir_make_parent_at(AT_FDCWD, path, 0755, &parent->name)
                      : file_open_parent_at(AT_FDCWD, path, &parent->name);
    return parent->fd >= 0 && fstat(parent->fd, &parent->st) == 0;
}

static void parent_close(Parent *parent)
{
    int cause = errno;
    if (parent->fd >= 0)
        file_set_mtime_at(parent->fd, ".", time_from_timespec(parent->st.st_mtim));
    fd_close(&parent->fd);
    errno = cause;
}
#define auto_parent __attribute__((cleanup(parent_close)))

static Swap *vacate(Swaps *swaps, const Parent *parent, const char *spot)
{
    g_autofree char *aside = g_strdup_printf("%s/.aside-%u", swaps->dir, swaps->all->len);
    gboolean present = faccessat(parent->fd, parent->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    if (present && renameat(parent->fd, parent->name, AT_FDCWD, aside) < 0)
        return NULL;
    Swap *swap = g_new(Swap, 1);
    *swap = (Swap){g_strdup(spot), .aside = present ? g_steal_pointer(&aside) : NULL};
    g_ptr_array_add(swaps->all, swap);
    return swap;
}

Swap *swaps_add_link(Swaps *swaps, const char *spot, const char *real)
{
    auto_parent Parent parent = {.fd = -1};
    Swap *swap = parent_open(&parent, spot, TRUE) ? vacate(swaps, &parent, spot) : NULL;
    struct stat st;
    if (!swap || !(swap->target = g_strdup(real ? real : swap->aside)) ||
        symlinkat(swap->target, parent.fd, parent.name) < 0 ||
        fstatat(parent.fd, parent.name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return NULL;
    swap->inode = st.st_ino;
    return swap;
}

static gboolean write_text(const Parent *parent, const char *text)
{
    auto_fd int fd = file_open_at(parent->fd, parent->name, O_WRONLY | O_CREAT | O_EXCL, 0444);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

gboolean swaps_add_file(Swaps *swaps, const char *real, const char *text, GError **error)
{
    auto_parent Parent parent = {.fd = -1};
    return (parent_open(&parent, real, TRUE) && vacate(swaps, &parent, real) &&
            write_text(&parent, text)) ||
           error_errno(error, "cannot write '%s'", real);
}

static void swap_free(gpointer data)
{
    Swap *swap = data;
    g_free(swap->spot);
    g_free(swap->aside);
    g_free(swap->target);
    g_free(swap->writable);
    g_free(swap);
}

/* The command may have put anything there, or above it. */
static gboolean swap_back(const Swap *swap, const char *kept, GError **error)
{
    auto_parent Parent parent = {.fd = -1};
    gboolean found = parent_open(&parent, swap->spot, FALSE);
    g_autofree char *target = found ? file_read_link_at(parent.fd, parent.name) : NULL;
    gboolean lost = swap->writable && g_strcmp0(target, swap->target) != 0;
    g_autofree char *place = lost ? path_join(kept, swap->writable + 1) : NULL;
    g_autofree char *above = lost ? path_parent(place) : NULL;
    gboolean replaced =
        lost && found && faccessat(parent.fd, parent.name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    if (replaced &&
        (!dir_ensure(above, NULL) || renameat(parent.fd, parent.name, AT_FDCWD, place) < 0))
        return error_errno(error, "cannot keep what the command put in the place of '%s'",
                           swap->writable);
    if (found && dir_remove_at(parent.fd, parent.name) && swap->aside)
        renameat(AT_FDCWD, swap->aside, parent.fd, parent.name);
    return !lost ||
           error_set(
               error,
               "the command removed '%s', which without namespaces is only a link, so what it "
               "stands for is unchanged%s%s%s",
               swap->writable, replaced ? "; what was put there instead is kept in '" : "",
               replaced ? place : "", replaced ? "'" : "");
}

gboolean swaps_undo(const Swaps *swaps, const char *kept, GError **error)
{
    gboolean done = TRUE;
    for (guint i = swaps->all->len; i-- > 0;)
        done = swap_back(swaps->all->pdata[i], kept, done ? error : NULL) && done;
    return done;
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
    *swaps = (Swaps){g_strdup(dir), g_ptr_array_new_with_free_func(swap_free)};
    return swaps;
}

void swaps_free(Swaps *swaps)
{
    g_free(swaps->dir);
    g_ptr_array_unref(swaps->all);
    g_free(swaps);
}
