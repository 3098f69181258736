#include "remote/helper/download.h"

#include "base/error.h"
#include "base/path.h"
#include "remote/helper/chunker.h"
#include "remote/helper/piece.h"

enum {
    FILES_AT_ONCE = 8
};

/* Where a chunk is to be written. Lists are chained by index plus one, and end with 0. */
typedef struct {
    guint32 node;
    guint32 next;
    gint64 offset;
} Target;

typedef struct {
    guint32 targets;
    guint32 next; /* the next wanted chunk in the same pack */
    gint written;
} Wanted;

typedef struct {
    Storage *storage;
    const Listing *listing;
    int root;
    const GPtrArray *layers;
    Target *targets;     /* for each use */
    Wanted *wanted;      /* for each chunk */
    guint32 *packs;      /* for each pack, its chunks */
    GHashTable *by_hash; /* -> the index of a chunk, plus one */
} Download;

static gboolean plan(Download *download, GError **error)
{
    const Listing *listing = download->listing;
    for (guint32 i = 0; i < listing->nodes->len; i++) {
        const Node *node = LISTING_NODE(listing, i);
        const char *name;
        auto_fd int parent = node->type == NODE_DIRECTORY
                                 ? file_open_parent_at(download->root, node->path, &name)
                                 : -1;
        if (node->type == NODE_DIRECTORY && (parent < 0 || mkdirat(parent, name, 0700) < 0))
            return error_errno(error, "cannot create '%s'", node->path);
        gint64 offset = 0;
        for (guint32 j = 0; node->type == NODE_FILE && j < node->number; j++) {
            guint32 chunk = LISTING_USE(listing, node, j);
            download->targets[node->first + j] =
                (Target){i, download->wanted[chunk].targets, offset};
            download->wanted[chunk].targets = node->first + j + 1;
            offset += LISTING_CHUNK(listing, chunk)->size;
        }
    }
    for (guint32 i = listing->chunks->len; i-- > 0;) {
        Chunk *chunk = LISTING_CHUNK(listing, i);
        download->wanted[i].written = !download->wanted[i].targets;
        download->wanted[i].next = download->packs[chunk->pack];
        download->packs[chunk->pack] = i + 1;
        g_hash_table_insert(download->by_hash, &chunk->hash, GUINT_TO_POINTER(i + 1));
    }
    return TRUE;
}

/* FALSE with errno. */
static gboolean write_chunk(const Download *download, guint32 index, const guint8 *data)
{
    if (!g_atomic_int_compare_and_exchange(&download->wanted[index].written, FALSE, TRUE))
        return TRUE;
    for (guint32 at = download->wanted[index].targets; at; at = download->targets[at - 1].next) {
        const Target *target = &download->targets[at - 1];
        auto_fd int fd =
            file_open_at(download->root, LISTING_NODE(download->listing, target->node)->path,
                         O_WRONLY | O_CREAT, 0600);
        if (fd < 0 || lseek(fd, target->offset, SEEK_SET) < 0 ||
            !fd_write_all(fd, data, LISTING_CHUNK(download->listing, index)->size))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_local_chunk(const Hash *hash, const guint8 *data, gsize size, gpointer context)
{
    const Download *download = context;
    guint32 known = GPOINTER_TO_UINT(g_hash_table_lookup(download->by_hash, hash));
    return !known || LISTING_CHUNK(download->listing, known - 1)->size != size ||
           write_chunk(download, known - 1, data);
}

static gboolean is_complete(const Download *download, const Node *node)
{
    for (guint32 i = 0; node->type == NODE_FILE && i < node->number; i++)
        if (!g_atomic_int_get(&download->wanted[LISTING_USE(download->listing, node, i)].written))
            return FALSE;
    return TRUE;
}

static gboolean take_local_range(gpointer data, guint begin, guint end, GError **error)
{
    Download *download = data;
    for (guint i = begin; i < end; i++) {
        const Node *node = LISTING_NODE(download->listing, i);
        for (guint j = 0; j < download->layers->len && !is_complete(download, node); j++) {
            g_autofree char *path = path_join(download->layers->pdata[j], node->path);
            struct stat st;
            auto_fd int fd = file_open_regular_at(AT_FDCWD, path, &st);
            if (fd >= 0 && !chunker_cut(fd, take_local_chunk, download))
                return error_errno(error, "cannot copy '%s'", path);
        }
    }
    return TRUE;
}

static gboolean fetch_pack(gpointer data, guint index, G_GNUC_UNUSED guint end, GError **error)
{
    const Download *download = data;
    const Pack *pack = LISTING_PACK(download->listing, index);
    g_autoptr(GBytes) content = NULL;
    for (guint32 at = download->packs[index]; at; at = download->wanted[at - 1].next) {
        const Chunk *chunk = LISTING_CHUNK(download->listing, at - 1);
        if (download->wanted[at - 1].written)
            continue;
        if (!content && !(content = piece_get(download->storage, &pack->hash, pack->size, error)))
            return FALSE;
        /* A push trusts an earlier listing about a pack's content, so each chunk is verified by its
         * own hash. */
        const guint8 *bytes = g_bytes_get_region(content, 1, chunk->offset, chunk->size);
        Hash found = bytes ? hash_data(bytes, chunk->size) : (Hash){0};
        if (!bytes || !hash_equal(&found, &chunk->hash))
            return error_set(error, "a pack is damaged: a chunk in it has another hash");
        if (!write_chunk(download, at - 1, bytes))
            return error_errno(error, "cannot write to the store");
    }
    return TRUE;
}

/* Creates the node, without any content. FALSE with errno. */
static gboolean create(const Download *download, const Node *node, int parent, const char *name)
{
    if (node->type == NODE_SYMLINK)
        return symlinkat(node->target, parent, name) == 0;
    if (node->type == NODE_LINK)
        return linkat(download->root, LISTING_NODE(download->listing, node->number)->path, parent,
                      name, 0) == 0;
    return node->type != NODE_FILE || node->number > 0 ||
           mknodat(parent, name, S_IFREG | 0600, 0) == 0;
}

/* The sources are still to be written into their directories. */
static gboolean settle(G_GNUC_UNUSED const Download *download, const Node *node, int parent,
                       const char *name)
{
    guint32 mode = node->type == NODE_DIRECTORY && node->number ? node->mode | 0700 : node->mode;
    return node->type == NODE_LINK ||
           ((node->type == NODE_SYMLINK || fchmodat(parent, name, mode, 0) == 0) &&
            file_set_mtime_at(parent, name, node->mtime));
}

typedef gboolean (*Step)(const Download *download, const Node *node, int parent, const char *name);

static gboolean step_through(const Download *download, Step step, gboolean backwards,
                             GError **error)
{
    guint count = download->listing->nodes->len;
    for (guint i = 0; i < count; i++) {
        const Node *node = LISTING_NODE(download->listing, backwards ? count - 1 - i : i);
        if (node->type == NODE_SOURCE)
            continue;
        const char *name;
        auto_fd int parent = file_open_parent_at(download->root, node->path, &name);
        if (parent < 0 || !step(download, node, parent, name))
            return error_errno(error, "cannot create '%s'", node->path);
    }
    return TRUE;
}

static Tree *list_sources(const Listing *listing)
{
    Tree *tree = tree_new();
    for (guint i = 0; i < listing->nodes->len; i++) {
        const Node *node = LISTING_NODE(listing, i);
        gboolean is_dir = node->type == NODE_DIRECTORY && node->number;
        if (!is_dir && node->type != NODE_SOURCE)
            continue;
        Entry *entry = tree_add(tree, path_below(node->path, "workspace"),
                                is_dir ? ENTRY_DIRECTORY : node->number % LISTING_RESTAMP);
        entry->flags = node->number & LISTING_RESTAMP ? FLAG_REWRITE : 0;
        entry->hash = node->hash;
        entry->stat.mtime = node->mtime;
    }
    tree_finish(tree);
    return tree;
}

Tree *download_files(Storage *storage, const Listing *listing, int root, const GPtrArray *layers,
                     GError **error)
{
    g_autofree Target *targets = g_new0(Target, listing->uses->len + 1);
    g_autofree Wanted *wanted = g_new0(Wanted, listing->chunks->len + 1);
    g_autofree guint32 *packs = g_new0(guint32, listing->packs->len + 1);
    g_autoptr(GHashTable) by_hash = hash_table_new();
    Download download = {storage, listing, root, layers, targets, wanted, packs, by_hash};
    gboolean done =
        plan(&download, error) &&
        parallel_for(layers->len ? listing->nodes->len : 0, FILES_AT_ONCE, take_local_range,
                     &download, storage->observer, "comparing", error) &&
        storage_each(storage, listing->packs->len, fetch_pack, &download, "fetching packs",
                     error) &&
        step_through(&download, create, FALSE, error) &&
        step_through(&download, settle, TRUE, error);
    return done ? list_sources(listing) : NULL;
}
