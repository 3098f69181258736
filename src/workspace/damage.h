/* Notices what the store has lost or changed, so that it is never taken for a command's edit. */
#pragma once

#include "base/observer.h"
#include "workspace/stage.h"

/* Before a command: gives FLAG_REWRITE to each entry that is not as it was noted, and returns how
 * many there are. Checks all of the writable layer, and a sample of what snapshots hold. */
guint damage_find(Stage *stage, Observer *observer);

/* Whether the snapshots below the stage still hold the file as `entry` has it. Only then does a
 * change to it come from a command. */
gboolean damage_is_intact_below(const Stage *stage, const Entry *entry);

/* After a command: whether the store still has the files that no command can remove or empty. */
gboolean damage_has_landmarks(const Stage *stage);

/* Whether the store's filesystem is so full that a command's writes may have been cut short. */
gboolean damage_is_store_full(const Stage *stage);
