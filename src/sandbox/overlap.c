#include "sandbox/overlap.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/relink.h"

#define LAYOUT "layout"
#define COMMON "common"
#define RUNS "runs.json"
#define SLOT "slot-"

struct Overlap {
    char *dir;
    int lock; /* the lock on `shared`, held until the run starts */
    Swaps *swaps;
    json_t *metadata; /* the content of RUNS */
    gint64 slot;
    int slot_lock;
    char *root;
};

void overlap_free(Overlap *overlap)
{
    fd_close(&overlap->slot_lock);
    fd_close(&overlap->lock);
    g_clear_pointer(&overlap->swaps, swaps_free);
    json_decref(overlap->metadata);
    g_free(overlap->root);
    g_free(overlap->dir);
    g_free(overlap);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlap, overlap_free)

static Overlap *overlap_new(const char *shared)
{
    Overlap *overlap = g_new(Overlap, 1);
    *overlap = (Overlap){.dir = path_join(shared, LAYOUT), .lock = -1, .slot_lock = -1};
    return overlap;
}

static gboolean read_journals(Overlap *overlap, GError **error)
{
    g_autofree char *common = path_join(overlap->dir, COMMON);
    g_autofree char *file = path_join(overlap->dir, RUNS);
    if (!(overlap->swaps = swaps_open(common, error)))
        return FALSE;
    overlap->metadata = access(file, F_OK) == 0 ? json_read(file) : json_pack("{s[]}", "runs");
    return json_is_array(json_object_get(overlap->metadata, "runs")) ||
           error_set(error, "the journal '%s' is damaged", file);
}

static gboolean save_metadata(const Overlap *overlap, GError **error)
{
    g_autofree char *file = path_join(overlap->dir, RUNS);
    return json_write(file, overlap->metadata, error);
}

static char *name_slot(const Overlap *overlap, gint64 slot)
{
    return g_strdup_printf("%s/" SLOT "%" G_GINT64_FORMAT, overlap->dir, slot);
}

static gboolean take_slot(Overlap *overlap, GError **error)
{
    for (;; overlap->slot++) {
        g_autofree char *dir = name_slot(overlap, overlap->slot);
        if (!dir_ensure(dir, error))
            return FALSE;
        if ((overlap->slot_lock = lock_dir(dir, LOCK_EX | LOCK_NB)) >= 0) {
            overlap->root = path_join(dir, "root");
            return TRUE;
        }
        if (errno != EWOULDBLOCK)
            return error_errno(error, "cannot lock '%s'", dir);
    }
}

Overlap *overlap_join(const char *shared, GError **error)
{
    g_autoptr(Overlap) overlap = overlap_new(shared);
    if ((overlap->lock = lock_dir(shared, LOCK_EX)) < 0) {
        error_errno(error, "cannot lock '%s'", shared);
        return NULL;
    }
    return read_journals(overlap, error) && dir_ensure(swaps_dir(overlap->swaps), error) &&
                   swaps_recover(overlap->swaps, error) && take_slot(overlap, error)
               ? g_steal_pointer(&overlap)
               : NULL;
}

const char *overlap_root(const Overlap *overlap)
{
    return overlap->root;
}

Swaps *overlap_swaps(const Overlap *overlap)
{
    return overlap->swaps;
}

static gboolean is_running(const Overlap *overlap, const json_t *run)
{
    gint64 slot = json_get_integer(run, "slot");
    g_autofree char *dir = name_slot(overlap, slot);
    return slot != overlap->slot && lock_is_held(dir);
}

gboolean overlap_start(Overlap *overlap, const Layout *layout, GError **error)
{
    g_autoptr(GArray) running = mappings_new();
    g_autoptr(GArray) ended = mappings_new();
    g_autoptr(json_t) remaining = json_array();
    json_t *runs = json_object_get(overlap->metadata, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        gboolean remains = is_running(overlap, run);
        mappings_add_json(remains ? running : ended, json_object_get(run, "mappings"));
        if (remains)
            json_array_append(remaining, run);
    }
    json_t *own = json_pack("{sIso}", "slot", (json_int_t)overlap->slot, "mappings",
                            mappings_to_json(layout->mappings));
    json_array_append(remaining, own);
    json_array_append_new(runs, own);
    json_object_set_new(overlap->metadata, "lasting", json_bytes_array(layout->lasting));
    json_object_del(overlap->metadata, "ended_at");

    Relink relink = {.lasting = layout->lasting,
                     .swaps = overlap->swaps,
                     .running = running,
                     .ended = ended,
                     .starting = layout->mappings};
    gboolean done = save_metadata(overlap, error) && relink_all(&relink, error);
    /* No link is left that leads to a real path of a run that has ended. */
    json_object_set(overlap->metadata, "runs", remaining);
    done = done && (ended->len == 0 || save_metadata(overlap, error));
    fd_close(&overlap->lock);
    return done;
}

/* The time is saved, so that what a killed attempt touched still counts as berth's doing. */
static gboolean mark_end(Overlap *overlap, int clock, gint64 *ended_at, GError **error)
{
    if ((*ended_at = json_get_integer(overlap->metadata, "ended_at")))
        return TRUE;
    if (!layout_mark_end(clock, ended_at, error))
        return FALSE;
    json_object_set_new(overlap->metadata, "ended_at", json_integer(*ended_at));
    return save_metadata(overlap, error);
}

static gboolean restore_links(const Overlap *overlap, GError **error)
{
    g_autoptr(GArray) ended = mappings_new();
    g_autoptr(GPtrArray) lasting = strings_new();
    const json_t *runs = json_object_get(overlap->metadata, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        mappings_add_json(ended, json_object_get(json_array_get(runs, i), "mappings"));
    json_to_bytes_array(json_object_get(overlap->metadata, "lasting"), lasting);
    return relink_all(&(Relink){.lasting = lasting, .swaps = overlap->swaps, .ended = ended},
                      error);
}

static void clear_slots(const Overlap *overlap)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, overlap->dir);
    for (char **name = names; name && *name; name++) {
        g_autofree char *root = g_build_filename(overlap->dir, *name, "root", NULL);
        if (g_str_has_prefix(*name, SLOT))
            layout_remove_leftovers(root);
    }
}

/* Moves to `kept` what cannot be put back, as leaving it would stop every later run. */
static gboolean give_up(const Overlap *overlap, const char *kept, GError **error)
{
    g_autofree char *place = path_join(kept, LAYOUT);
    if (dir_ensure(kept, NULL) && rename(overlap->dir, place) == 0)
        error_prefix(error, "cannot restore the workspace, so '%s' keeps what was moved out of it",
                     place);
    return FALSE;
}

gboolean overlap_restore(const char *shared, const char *kept, gint64 *ended_at, GError **error)
{
    g_autoptr(Overlap) overlap = overlap_new(shared);
    auto_fd int clock = file_open_at(AT_FDCWD, overlap->dir, O_RDONLY | O_DIRECTORY, 0);
    *ended_at = 0;
    if (clock < 0)
        return errno == ENOENT || error_errno(error, "cannot open '%s'", overlap->dir);
    clear_slots(overlap);
    if (!read_journals(overlap, error))
        return give_up(overlap, kept, error);
    if (!mark_end(overlap, clock, ended_at, error) || !swaps_recover(overlap->swaps, error))
        return FALSE;
    gboolean done = swaps_undo(overlap->swaps, kept, error);
    /* The journals stay for another attempt while any of their work is left. */
    if (!restore_links(overlap, done ? error : NULL) || !swaps_are_undone(overlap->swaps))
        return FALSE;
    return (dir_remove_at(AT_FDCWD, overlap->dir) ||
            error_errno(done ? error : NULL, "cannot remove '%s'", overlap->dir)) &&
           done;
}

char *overlap_find_moved(const char *shared, const char *spot)
{
    g_autofree char *common = g_build_filename(shared, LAYOUT, COMMON, NULL);
    g_autoptr(Swaps) swaps = swaps_open(common, NULL);
    const Swap *swap = swaps ? swaps_find(swaps, spot) : NULL;
    return swap && swap->aside && file_stat_at(AT_FDCWD, swap->aside, &(struct stat){0})
               ? g_strdup(swap->aside)
               : NULL;
}
