/* The checkout's directories, as one sync out makes, finds and removes them. */
#pragma once

#include "workspace/sync.h"

typedef struct {
    const Sync *sync;
    int root;
    Tree *updates;      /* new entries for the synced list */
    GHashTable *states; /* path -> HostDirState */
} HostDirs;

typedef enum {
    HOST_DIR_READY = 1,
    HOST_DIR_GONE,    /* the user has removed or replaced the directory since it was synced */
    HOST_DIR_NATIVE,  /* it holds a build that was made without berth */
    HOST_DIR_BLOCKED, /* something else is in its place, or it cannot be made */
} HostDirState;

/* Makes the workspace's directory `path` in the checkout, with those above it, and adds them to the
 * synced list. For HOST_DIR_NATIVE, sets *culprit to the directory that holds the build. */
HostDirState host_dirs_attach(HostDirs *self, const char *path, const char **culprit);

/* Removes a directory unless something of the user's is in it, and updates its entry. */
void host_dirs_remove(const HostDirs *self, Entry *synced);

/* Gives the checkout's directory the permissions that the command set in the workspace. */
void host_dirs_change_mode(const HostDirs *self, Entry *synced, const Entry *held);

/* Has git ignore a build directory, unless the directory has a .gitignore. */
void host_dirs_ignore(int dir);
