#include "workspace/damage.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/path.h"
#include "tree/known.h"

enum {
    SAMPLE_SIZE = 512, /* checking all of a large tree would double a run's start-up time */
    STATS_AT_ONCE = 512,
    FULL_BELOW = 64 * 1024,
};

typedef struct {
    Stage *stage;
    guint first; /* the index at which the sample starts */
    gint damaged;
    gint refreshed;
} Check;

static gboolean looks_the_same(const Entry *entry, const struct stat *st)
{
    if (entry->kind == ENTRY_DIRECTORY)
        return S_ISDIR(st->st_mode);
    return !S_ISDIR(st->st_mode) && st->st_size == entry->stat.size &&
           time_from_timespec(st->st_mtim) == entry->stat.mtime;
}

/* A store that was copied elsewhere has other inodes and ctimes, and is whole all the same. */
static gboolean is_intact(Check *check, Entry *entry, int parent)
{
    const char *name = *entry->path ? path_name(entry->path) : ".";
    struct stat st;
    if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !looks_the_same(entry, &st))
        return FALSE;
    if (entry->kind == ENTRY_DIRECTORY || !entry_has(entry, FLAG_IN_LAYER) ||
        time_from_timespec(st.st_ctim) == entry->stat.ctime)
        return TRUE;
    Entry now = *entry;
    if (entry->role != ROLE_MADE && !hash_equal(&entry->hash, &(Hash){0}) &&
        !entry_has(entry, FLAG_RELOCATED) &&
        (!entry_read_at(&now, parent, name, NULL) || !entry_same_content(&now, entry)))
        return FALSE;
    stage_note_stat(check->stage, entry);
    g_atomic_int_set(&check->refreshed, TRUE);
    return TRUE;
}

static gboolean check_range(gpointer data, guint begin, guint end, G_GNUC_UNUSED GError **error)
{
    Check *check = data;
    g_auto(Neighbours) neighbours = {.root = check->stage->workspace};
    for (guint i = begin; i < end; i++) {
        Entry *entry = tree_entry(check->stage->tree, i);
        if ((entry_has(entry, FLAG_IN_LAYER) || i - check->first < SAMPLE_SIZE) &&
            !entry_has(entry, FLAG_REWRITE) &&
            !is_intact(check, entry, neighbours_open_parent(&neighbours, entry->path))) {
            entry->flags |= FLAG_REWRITE;
            g_atomic_int_inc(&check->damaged);
        }
    }
    return TRUE;
}

guint damage_find(Stage *stage, Observer *observer)
{
    guint size = tree_size(stage->tree);
    Check check = {.stage = stage};
    if (size > SAMPLE_SIZE)
        check.first = (guint)(time_now(CLOCK_MONOTONIC) / 1000 % (size - SAMPLE_SIZE + 1));
    /* Most of a large overlay's entries are skipped, which is too quick to pay for threads. */
    parallel_for(size, stage->draft->is_copy ? STATS_AT_ONCE : MAX(size, 1), check_range, &check,
                 observer, "checking the workspace", NULL);
    stage->tree_changed |= check.damaged || check.refreshed;
    return (guint)check.damaged;
}

gboolean damage_is_intact_below(const Stage *stage, const Entry *entry)
{
    const Manifest *draft = stage->draft;
    if (entry_has(entry, FLAG_IN_LAYER) || draft->is_copy || !draft->lists_outputs || !*entry->path)
        return TRUE;
    for (guint i = 0; i < draft->below->len; i++) {
        g_autofree char *snapshot = snapshot_dir(draft->project_dir, draft->below->pdata[i]);
        g_autofree char *path = g_build_filename(snapshot, "layer/workspace", entry->path, NULL);
        struct stat st;
        if (lstat(path, &st) == 0)
            return looks_the_same(entry, &st);
    }
    return FALSE;
}

static gboolean has_content(const char *dir, const char *name)
{
    g_autofree char *path = path_join(dir, name);
    struct stat st;
    return stat(path, &st) == 0 && (S_ISDIR(st.st_mode) || st.st_size > 0);
}

gboolean damage_has_landmarks(const Stage *stage)
{
    static const char *const records[] = {"manifest.json", "tree", "layer"};
    for (gsize i = 0; i < G_N_ELEMENTS(records); i++)
        if (!has_content(stage->draft->dir, records[i]))
            return FALSE;
    struct stat st;
    if (!has_content(stage->dir->store->path, "format") || fstat(stage->workspace, &st) < 0 ||
        st.st_nlink == 0)
        return FALSE;
    const Entry *head = tree_find(stage->tree, ".git/HEAD");
    if (!head || head->role != ROLE_MADE)
        return TRUE;
    const char *name;
    auto_fd int git = stage_open_parent(stage, head->path, &name);
    return fstatat(git, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_nlink > 0 && st.st_size > 0;
}

gboolean damage_is_store_full(const Stage *stage)
{
    struct statvfs fs;
    return fstatvfs(stage->layer, &fs) == 0 && fs.f_blocks > 0 &&
           ((geteuid() == 0 ? fs.f_bfree : fs.f_bavail) * fs.f_frsize < FULL_BELOW ||
            (fs.f_files > 0 && fs.f_ffree == 0));
}
