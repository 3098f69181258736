/* Serves a view through FUSE. */
#pragma once

#include "record/view.h"

typedef struct Filesystem Filesystem;

/* Serves on a FUSE device that is mounted already. */
Filesystem *filesystem_adopt(View *view, int device, GError **error);

/* Mounts on the host, under `name`. Processes that are more confined than this one are refused, as
 * a run could otherwise reach the mount through a grant. */
Filesystem *filesystem_mount(View *view, gboolean all_domains, const char *dir, const char *name,
                             GError **error);

/* The descriptor to poll for requests. */
int filesystem_device(const Filesystem *filesystem);

/* Answers one request. FALSE once the filesystem has been unmounted. */
gboolean filesystem_step(Filesystem *filesystem);

/* Does not unmount. */
void filesystem_free(Filesystem *filesystem);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filesystem, filesystem_free)
