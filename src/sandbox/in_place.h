/* The back ends "landlock" and "shim", which run a command among the host's own paths. The first
 * hands it real paths; the second has a preload library translate. */
#pragma once

#include "sandbox/launch.h"

/* Lays the rules out, calls supervisor_execute() with a Launch of real paths, and undoes the
 * layout. With Launch.shared, what it changed in the stage stays for the other runs. */
gboolean in_place_execute(const Launch *launch, Ending *ending, GError **error);

/* Makes the stage as it would be under namespaces, and removes what dead runs have left. Call it
 * with the flock() on `shared` and no run present, from any process and as often as you like. The
 * stage must still be where the runs had it.
 *
 * A ctime in the stage that is later than *ended_at is berth's doing; it is 0 if there was nothing
 * to restore. If a command removed the link to something writable, this restores everything, moves
 * what was put there to `kept`, and fails once. */
gboolean in_place_restore(const char *shared, const char *kept, gint64 *ended_at, GError **error);

/* Where the content of `spot`, an absolute path in the stage, waits while something else has its
 * place; else NULL. Call it with the flock() on `shared`. */
char *in_place_find_moved(const char *shared, const char *spot);
