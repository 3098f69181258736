#include "sandbox/probes.h"

#include "base/file.h"
#include "sandbox/channel.h"
#include "sandbox/mappings.h"

/* All zero if nothing is there. */
static struct stat look(const Launch *launch, const char *path)
{
    g_autofree char *real = launch->mappings ? mappings_to_real(launch->mappings, path) : NULL;
    struct stat st;
    return (real || !launch->mappings) && file_stat_at(AT_FDCWD, real ? real : path, &st)
               ? st
               : (struct stat){0};
}

GArray *probes_take(const Launch *launch)
{
    if (!launch->probed || launch->probed->len == 0)
        return NULL;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct stat));
    for (guint i = 0; i < launch->probed->len; i++) {
        struct stat st = look(launch, launch->probed->pdata[i]);
        g_array_append_val(found, st);
    }
    return found;
}

void probes_report(GArray *before, const Launch *launch, int channel)
{
    g_autoptr(GArray) owned = before;
    for (guint i = 0; owned && i < owned->len; i++) {
        const struct stat *old = &g_array_index(owned, struct stat, i);
        struct stat now = look(launch, launch->probed->pdata[i]);
        /* On tmpfs a directory's size counts its entries. Its time would count deleted ones too. */
        if ((S_ISREG(now.st_mode) || S_ISDIR(now.st_mode)) &&
            (now.st_ino != old->st_ino || now.st_size != old->st_size))
            channel_send(channel, MESSAGE_WRITTEN, S_ISDIR(now.st_mode), launch->probed->pdata[i],
                         -1);
    }
}
