/* Descriptors and single files.
 *
 * Calls that return a descriptor or take no GError behave like system calls: -1 or FALSE, with
 * errno. Every descriptor is close-on-exec. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/observer.h"

#define NS_PER_SECOND G_GINT64_CONSTANT(1000000000)
#define NS_PER_MS G_GINT64_CONSTANT(1000000)

gboolean fd_write_all(int fd, const void *data, gsize size);

/* Reads at `offset`, and less than `size` only at the end of the file. */
gssize fd_read_all(int fd, void *data, gsize size, gint64 offset);

/* The first `size` bytes or all there are, with a NUL after them; NULL with errno. A mapping would
 * raise SIGBUS if the file shrank. */
GBytes *fd_read_bytes(int fd, gint64 size);

/* Copies all of `from` into the empty file `to`, sharing blocks where the filesystem can, and
 * keeping holes. */
gboolean fd_copy(int from, int to);

/* Like fd_copy(), and reports a large file's progress in MiB as `work`. `observer` may be NULL;
 * with one, call it from the main thread only. */
gboolean fd_copy_showing(int from, int to, Observer *observer, const char *work);

/* What is compared to tell that a file is untouched. All zero stands for "unknown". */
typedef struct {
    guint64 inode;
    gint64 size;
    gint64 mtime; /* nanoseconds */
    gint64 ctime;
} FileStat;

FileStat file_stat_from(const struct stat *st);
gboolean file_stat_equal(const FileStat *a, const FileStat *b);
/* A file can change again within one tick of its filesystem's clock and keep its stat, so a stat
 * taken that soon after the last change proves nothing later on. */
gboolean file_stat_is_young(const FileStat *stat, gint64 now);

gint64 time_from_timespec(struct timespec time);
gint64 time_now(clockid_t clock);

/* Opens `path` below `dir`, following no symlink at all. "" is `dir` itself. */
int file_open_at(int dir, const char *path, int flags, mode_t mode);

/* Opens a regular file for reading in the same way; anything else is EINVAL, never a wait. */
int file_open_regular_at(int dir, const char *path, struct stat *st);

/* Opens the directory that holds `path`, in the same way, and points *name at the last part. */
int file_open_parent_at(int dir, const char *path, const char **name);

/* lstat() that follows no symlink on the way either. */
gboolean file_stat_at(int dir, const char *path, struct stat *st);

/* After one of these has failed: whether the path is missing, or leads through a file or a link. */
gboolean file_was_absent(void);

char *file_read_link_at(int dir, const char *name);
gboolean file_set_mtime_at(int dir, const char *name, gint64 mtime);

/* Waits until the clock of the store's filesystem shows a time later than `time`, and sets *now to
 * it. The clock is read by touching `fd`. */
gboolean file_pass_time(int fd, gint64 time, gint64 *now, GError **error);

/* Copies one regular file or symlink, with its permissions and mtime, to a name that is free. */
gboolean file_copy_at(int from_dir, const char *from, int to_dir, const char *to);

/* The text of a small file without surrounding white space, or NULL. */
char *file_read_text(const char *path);

/* Replaces a file of the store in one step. It is not flushed: see store/durable.h. */
gboolean file_replace(const char *path, const void *data, gsize size, GError **error);

/* Writes a new file for the user, and never replaces one. */
gboolean file_create(const char *path, const char *text, mode_t mode, GError **error);
