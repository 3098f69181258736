#include "store/usage.h"

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"

enum {
    BLOCK_SIZE = 512
};

typedef struct {
    guint64 inode;
    gint64 bytes;
    guint names; /* how many of the file's names have been seen and not released */
} Linked;

struct Ledger {
    GHashTable *linked;
};

Ledger *ledger_new(void)
{
    Ledger *ledger = g_new(Ledger, 1);
    ledger->linked = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_hash_table_unref(ledger->linked);
    g_free(ledger);
}

void usage_clear(Usage *usage)
{
    g_clear_pointer(&usage->linked, g_ptr_array_unref);
    g_clear_pointer(&usage->mount, g_free);
}

static void count(Ledger *ledger, Usage *usage, const struct statx *st)
{
    gint64 bytes = (gint64)st->stx_blocks * BLOCK_SIZE;
    if (S_ISDIR(st->stx_mode) || st->stx_nlink < 2) {
        usage->bytes += bytes;
        usage->own += bytes;
        return;
    }
    Linked *file = g_hash_table_lookup(ledger->linked, &st->stx_ino);
    if (!file) {
        file = g_new(Linked, 1);
        *file = (Linked){st->stx_ino, bytes, 0};
        g_hash_table_add(ledger->linked, file);
        usage->bytes += bytes;
    }
    file->names++;
    g_ptr_array_add(usage->linked, file);
}

static void walk(Ledger *ledger, Usage *usage, int dir, const char *name, const char *parent)
{
    struct statx st;
    if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &st) < 0)
        return;
    gboolean is_mount = (st.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    g_autofree char *path = is_mount || S_ISDIR(st.stx_mode) ? path_join(parent, name) : NULL;
    if (is_mount && !usage->mount)
        usage->mount = g_steal_pointer(&path);
    if (is_mount)
        return;
    count(ledger, usage, &st);
    auto_fd int fd = path ? file_open_at(dir, name, O_PATH | O_DIRECTORY, 0) : -1;
    g_auto(GStrv) names = fd < 0 ? NULL : dir_list_at(fd, "");
    for (char **child = names; child && *child; child++)
        walk(ledger, usage, fd, *child, path);
}

Usage usage_measure(Ledger *ledger, const char *path)
{
    Usage usage = {.linked = g_ptr_array_new()};
    walk(ledger, &usage, AT_FDCWD, path, "");
    return usage;
}

gint64 usage_release(Usage *usage)
{
    gint64 freed = usage->own;
    for (guint i = 0; usage->linked && i < usage->linked->len; i++) {
        Linked *file = usage->linked->pdata[i];
        freed += --file->names == 0 ? file->bytes : 0;
    }
    usage->own = 0;
    g_clear_pointer(&usage->linked, g_ptr_array_unref);
    return freed;
}

gint64 usage_of(const char *path)
{
    g_autoptr(Ledger) ledger = ledger_new();
    g_auto(Usage) usage = usage_measure(ledger, path);
    return usage.bytes;
}
