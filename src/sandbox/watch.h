/* Notes what is opened in some directories of the workspace, through inotify. That includes
 * listing a directory, starting a program and renaming, but not stat() or a failed look-up.
 *
 * The last close of `fd` takes several milliseconds, so init keeps a copy until it exits. */
#pragma once

#include <poll.h>

#include "sandbox/launch.h"

typedef struct {
    int fd;             /* or -1 */
    GHashTable *dirs;   /* from a watch descriptor to its path, which belongs to the Launch */
    GHashTable *opened; /* NULL if nothing is watched, or an open may have been missed */
    gint64 rests_until; /* in milliseconds of the monotonic clock */
} Watch;

/* Watches `launch->watched`. A directory that does not exist is passed over. */
void watch_start(Watch *watch, const Launch *launch);

/* Fills in `entry` for poll(), and returns `timeout` or a shorter one. */
int watch_prepare(const Watch *watch, struct pollfd *entry, int timeout);

/* Reads what the kernel has queued. */
void watch_drain(Watch *watch);

/* Returns the set for Sighting's `opened`, and frees all else but `fd`. */
GHashTable *watch_finish(Watch *watch);

/* Closes `fd`, and leaves the last close to a child that nobody waits for. */
void watch_close_detached(int fd);
