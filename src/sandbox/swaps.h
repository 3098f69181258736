/* A swap is a link or a file that replaces a mount point where nothing can be mounted.
 *
 * Swaps from swaps_new() last for one run. Those from swaps_open() are shared by overlapping runs:
 * each change is in a journal before it is made, so any process can undo them, also after a kill.
 * The caller keeps other processes from using them at the same time. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

typedef enum {
    SWAP_CHANGING, /* the swap is being made or undone, and may be half done */
    SWAP_MADE,
    SWAP_UNDONE,
} SwapState;

typedef struct {
    SwapState state;
    char *spot;
    char *aside;  /* where the original file waits, or NULL */
    char *target; /* the link's target, or NULL */
    char *text;   /* the file's content, or NULL */
    ino_t inode;
    char *writable; /* the path inside, if the command is meant to write through the link */
} Swap;

typedef struct Swaps Swaps;

/* Files that a swap replaces wait in `dir`, on the same filesystem. */
Swaps *swaps_new(const char *dir);

/* Reads the journal in `dir`, if there is one, and changes nothing. */
Swaps *swaps_open(const char *dir, GError **error);

void swaps_free(Swaps *swaps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Swaps, swaps_free)

const char *swaps_dir(const Swaps *swaps);

/* Undoes what a killed process left half done. Call it after swaps_open(), before any change. */
gboolean swaps_recover(Swaps *swaps, GError **error);

/* The swap at `spot` that has not been undone, or NULL. */
const Swap *swaps_find(const Swaps *swaps, const char *spot);

/* Links `spot` to `real` or, if that is NULL, to where its content goes. `writable` is as in Swap.
 * If there is a swap at `spot` already, returns that one, whatever its target. NULL with errno. */
const Swap *swaps_add_link(Swaps *swaps, const char *spot, const char *real, const char *writable);

/* Gives a file other content until the swaps are undone. */
gboolean swaps_add_file(Swaps *swaps, const char *real, const char *text, GError **error);

/* Puts back what was swapped, keeping the times of directories. Fails if the command has removed
 * the link to something writable, which a mount point would not have let it do; what it has put
 * there instead goes to the directory `kept`. */
gboolean swaps_undo(Swaps *swaps, const char *kept, GError **error);

/* Whether nothing is left to undo, which may be true even if swaps_undo() failed. */
gboolean swaps_are_undone(const Swaps *swaps);

/* Whether this is one of the swaps' links, wherever the command has moved it. */
gboolean swaps_own(const Swaps *swaps, const struct stat *link, const char *target);
