#include "tree/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"

enum {
    HUGE_FILE = 1 << 30,
    HUGE_FILE_BLOCK = 64 * 1024,
};

EntryKind entry_kind_from_mode(mode_t mode)
{
    if (S_ISREG(mode))
        return mode & S_IXUSR ? ENTRY_EXECUTABLE : ENTRY_FILE;
    return S_ISDIR(mode) ? ENTRY_DIRECTORY : S_ISLNK(mode) ? ENTRY_SYMLINK : ENTRY_NONE;
}

mode_t entry_kind_mode(EntryKind kind)
{
    return kind == ENTRY_FILE ? 0644 : kind == ENTRY_SYMLINK ? 0777 : 0755;
}

guint16 entry_mode_from(mode_t mode)
{
    return (guint16)((mode & 0777) | (S_ISDIR(mode) ? S_IRWXU : S_IRUSR));
}

mode_t entry_mode(const Entry *entry)
{
    return entry->mode ? entry->mode : entry_kind_mode(entry->kind);
}

gboolean entry_same_content(const Entry *a, const Entry *b)
{
    return a->kind == b->kind && hash_equal(&a->hash, &b->hash);
}

gboolean entry_is_source(const Entry *entry)
{
    return entry_is_file(entry) && entry->role < ROLE_RESULT && !path_has_git(entry->path);
}

gboolean entry_is_replaceable(const Entry *entry)
{
    return entry_is_output(entry) &&
           (entry->role == ROLE_INTERMEDIATE || entry_has(entry, FLAG_REBUILT));
}

/* Only the blocks that are not all zeros count, each with its offset, so holes are never read. */
static gboolean hash_huge_file(int fd, gint64 size, Hash *hash)
{
    guint8 block[HUGE_FILE_BLOCK];
    Hasher hasher;
    hasher_init(&hasher);
    for (gint64 at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0; at += HUGE_FILE_BLOCK) {
        at -= at % HUGE_FILE_BLOCK;
        gssize n = fd_read_all(fd, block, sizeof block, at);
        if (n < 0)
            return FALSE;
        if (n > 0 && (block[0] || memcmp(block, block + 1, (gsize)n - 1) != 0)) {
            hasher_add(&hasher, &(gint64){GINT64_TO_LE(at)}, sizeof at);
            hasher_add(&hasher, block, (gsize)n);
        }
    }
    hasher_add(&hasher, &(gint64){GINT64_TO_LE(size)}, sizeof size);
    *hash = hasher_finish(&hasher);
    /* The digest must differ from that of a smaller file which holds exactly the hashed bytes. */
    hash->bytes[0] ^= 0xff;
    return errno == ENXIO;
}

static gboolean hash_file(int fd, const struct stat *st, Hash *hash)
{
    return st->st_size < HUGE_FILE ? hash_fd(fd, hash) : hash_huge_file(fd, st->st_size, hash);
}

gboolean entry_hash_fd(int fd, Hash *hash)
{
    struct stat st;
    return fstat(fd, &st) == 0 && hash_file(fd, &st, hash);
}

gboolean entry_read_at(Entry *entry, int dir, const char *name, const Entry *known)
{
    struct stat st;
    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    FileStat stat = file_stat_from(&st);
    EntryKind kind = entry_kind_from_mode(st.st_mode);
    Hash hash = {0};
    if (known && known->kind == kind && file_stat_equal(&known->stat, &stat)) {
        hash = known->hash;
    } else if (kind == ENTRY_SYMLINK) {
        g_autofree char *target = file_read_link_at(dir, name);
        if (!target)
            return FALSE;
        hash = hash_data(target, strlen(target));
    } else if (S_ISREG(st.st_mode)) {
        auto_fd int fd = file_open_regular_at(dir, name, &st);
        if (fd < 0 || !hash_file(fd, &st, &hash))
            return FALSE;
    }
    entry->kind = kind;
    entry->mode = entry_mode_from(st.st_mode);
    entry->stat = stat;
    entry->hash = hash;
    return TRUE;
}
