/* Completes a snapshot that came from a remote, which carries no source's content. */
#pragma once

#include "base/observer.h"
#include "store/manifest.h"
#include "tree/sources.h"

/* `snapshot` lies in a scratch directory, with its outputs and its tree. Each source that the
 * checkout has too is copied from there under the snapshot's time. Any other becomes an empty file
 * that no checkout matches, so that every run replaces or removes it. The files that describe its
 * steps move out of its layer. */
gboolean import_snapshot(const Manifest *snapshot, const Sources *sources, Observer *observer,
                         GError **error);
