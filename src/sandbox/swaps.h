/* What takes the place of a mount point where nothing can be mounted: a link or a file, for the
 * length of one run. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

typedef struct {
    char *spot;
    char *aside;  /* where what was there waits, or NULL */
    char *target; /* of the link, or NULL */
    ino_t inode;
    char *writable; /* the path inside, if the command is meant to write through the link */
} Swap;

typedef struct Swaps Swaps;

/* What has to make room waits in `dir`, on the same filesystem. */
Swaps *swaps_new(const char *dir);
void swaps_free(Swaps *swaps);

/* Links `spot` to `real` or, if that is NULL, to where its content goes. NULL with errno. */
Swap *swaps_add_link(Swaps *swaps, const char *spot, const char *real);

/* Gives a file other content for the run. */
gboolean swaps_add_file(Swaps *swaps, const char *real, const char *text, GError **error);

/* Puts back what was swapped, keeping the times of directories. Fails if the command has removed
 * the link to something writable, which a mount point would not have let it do; what it has put
 * there instead goes to the directory `kept`. */
gboolean swaps_undo(const Swaps *swaps, const char *kept, GError **error);

/* Whether this is one of the links, wherever the command has moved it. */
gboolean swaps_own(const Swaps *swaps, const struct stat *link, const char *target);
