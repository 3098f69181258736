#include "remote/helper/upload.h"

#include "base/error.h"
#include "base/file.h"
#include "remote/helper/chunker.h"
#include "remote/helper/piece.h"

#define UNPLACED G_MAXUINT32

enum {
    FILES_AT_ONCE = 8,
    MAX_WASTE = 3, /* a pack is used again only if one part in this many is still needed */
};

/* Where a chunk can be read. */
typedef struct {
    guint32 node;
    gint64 offset;
} Origin;

typedef struct {
    Storage *storage;
    Listing *listing;
    int root;
    gboolean force;
    GArray **cuts;       /* for each node, its Chunks */
    GArray *origins;     /* for each chunk */
    GHashTable *by_hash; /* -> the index of a chunk, plus one */
    const Listing *base;
    gboolean *reusable; /* for each pack of the base */
    guint first_new;    /* the packs from here on have to be sent */
    GArray *starts;     /* for each new pack, its first chunk */
} Upload;

static gboolean note_cut(const Hash *hash, G_GNUC_UNUSED const guint8 *data, gsize size,
                         gpointer cuts)
{
    Chunk chunk = {*hash, UNPLACED, 0, (guint32)size};
    g_array_append_val(cuts, chunk);
    return TRUE;
}

static gboolean cut_range(gpointer data, guint begin, guint end, GError **error)
{
    Upload *upload = data;
    for (guint i = begin; i < end; i++) {
        const Node *node = LISTING_NODE(upload->listing, i);
        if (node->type != NODE_FILE)
            continue;
        struct stat st;
        auto_fd int fd = file_open_regular_at(upload->root, node->path, &st);
        upload->cuts[i] = g_array_new(FALSE, FALSE, sizeof(Chunk));
        if (fd < 0 || !chunker_cut(fd, note_cut, upload->cuts[i]))
            return error_errno(error, "cannot read '%s'", node->path);
    }
    return TRUE;
}

static void add_cuts(Upload *upload, guint32 index)
{
    Listing *listing = upload->listing;
    Node *node = LISTING_NODE(listing, index);
    const GArray *cuts = upload->cuts[index];
    Origin origin = {index, 0};
    node->first = listing->uses->len;
    node->number = cuts->len;
    for (guint i = 0; i < cuts->len; i++) {
        Chunk *cut = &g_array_index(cuts, Chunk, i);
        guint32 known = GPOINTER_TO_UINT(g_hash_table_lookup(upload->by_hash, &cut->hash));
        guint32 use = known ? known - 1 : listing->chunks->len;
        g_array_append_val(listing->uses, use);
        if (!known) {
            g_hash_table_insert(upload->by_hash, &cut->hash, GUINT_TO_POINTER(use + 1));
            g_array_append_val(listing->chunks, *cut);
            g_array_append_val(upload->origins, origin);
        }
        origin.offset += cut->size;
    }
}

/* The chunk of this push that equals one of the base's, if it is in no pack yet. */
static Chunk *find_unplaced(const Upload *upload, const Chunk *theirs)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(upload->by_hash, &theirs->hash));
    Chunk *mine = known ? LISTING_CHUNK(upload->listing, known - 1) : NULL;
    return mine && mine->pack == UNPLACED && mine->size == theirs->size ? mine : NULL;
}

static gboolean confirm_pack(gpointer data, guint index, G_GNUC_UNUSED guint end, GError **error)
{
    const Upload *upload = data;
    const Pack *pack = LISTING_PACK(upload->base, index);
    return !upload->reusable[index] || piece_is_fresh(upload->storage, &pack->hash, pack->stored,
                                                      &upload->reusable[index], error);
}

static gboolean reuse(Upload *upload, const Listing *base, GError **error)
{
    guint count = base->packs->len;
    g_autofree guint64 *needed = g_new0(guint64, count + 1);
    g_autofree gboolean *reusable = g_new0(gboolean, count + 1);
    /* For each pack of the base, its index here plus one. */
    g_autofree guint32 *taken = g_new0(guint32, count + 1);
    for (guint i = 0; i < base->chunks->len; i++)
        if (find_unplaced(upload, LISTING_CHUNK(base, i)))
            needed[LISTING_CHUNK(base, i)->pack] += LISTING_CHUNK(base, i)->size;
    for (guint i = 0; i < count; i++)
        reusable[i] = needed[i] > 0 && needed[i] * MAX_WASTE >= LISTING_PACK(base, i)->size;
    upload->base = base;
    upload->reusable = reusable;
    gboolean done = storage_each(upload->storage, count, confirm_pack, upload, "comparing", error);
    upload->reusable = NULL;

    for (guint i = 0; done && i < base->chunks->len; i++) {
        const Chunk *theirs = LISTING_CHUNK(base, i);
        Chunk *mine = reusable[theirs->pack] ? find_unplaced(upload, theirs) : NULL;
        if (!mine)
            continue;
        if (!taken[theirs->pack])
            taken[theirs->pack] =
                g_array_append_val(upload->listing->packs, *LISTING_PACK(base, theirs->pack))->len;
        mine->pack = taken[theirs->pack] - 1;
        mine->offset = theirs->offset;
    }
    return done;
}

static void plan_packs(Upload *upload)
{
    Listing *listing = upload->listing;
    Pack *pack = NULL;
    upload->first_new = listing->packs->len;
    for (guint32 i = 0; i < listing->chunks->len; i++) {
        Chunk *chunk = LISTING_CHUNK(listing, i);
        if (chunk->pack != UNPLACED)
            continue;
        if (!pack || pack->size + chunk->size > LISTING_MAX_PACK) {
            g_array_set_size(listing->packs, listing->packs->len + 1);
            g_array_append_val(upload->starts, i);
            pack = LISTING_PACK(listing, listing->packs->len - 1);
        }
        chunk->pack = listing->packs->len - 1;
        chunk->offset = pack->size;
        pack->size += chunk->size;
    }
}

static gboolean send_pack(gpointer data, guint number, G_GNUC_UNUSED guint end, GError **error)
{
    const Upload *upload = data;
    const Listing *listing = upload->listing;
    guint index = upload->first_new + number;
    Pack *pack = LISTING_PACK(listing, index);
    guint8 *buffer = g_malloc(pack->size);
    g_autoptr(GBytes) content = g_bytes_new_take(buffer, pack->size);
    for (guint32 i = g_array_index(upload->starts, guint32, number), filled = 0;
         filled < pack->size; i++) {
        const Chunk *chunk = LISTING_CHUNK(listing, i);
        const Origin *origin = &g_array_index(upload->origins, Origin, i);
        if (chunk->pack != index)
            continue;
        const char *path = LISTING_NODE(listing, origin->node)->path;
        auto_fd int fd = file_open_at(upload->root, path, O_RDONLY, 0);
        if (fd < 0 || fd_read_all(fd, buffer + filled, chunk->size, origin->offset) != chunk->size)
            return error_errno(error, "cannot read '%s'", path);
        filled += chunk->size;
    }
    Stored stored;
    if (!piece_put(upload->storage, content, upload->force, &stored, error))
        return FALSE;
    pack->hash = stored.hash;
    pack->stored = (guint32)stored.stored;
    return TRUE;
}

gboolean upload_files(Storage *storage, Listing *listing, int root, const GPtrArray *bases,
                      gboolean force, GError **error)
{
    guint count = listing->nodes->len;
    g_autofree GArray **cuts = g_new0(GArray *, count + 1);
    g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(Origin));
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint32));
    g_autoptr(GHashTable) by_hash = hash_table_new();
    Upload upload = {storage, listing, root, force, cuts, origins, by_hash, .starts = starts};

    gboolean done =
        parallel_for(count, FILES_AT_ONCE, cut_range, &upload, storage->observer, "hashing", error);
    for (guint i = 0; done && i < count; i++)
        if (cuts[i])
            add_cuts(&upload, i);
    for (guint i = 0; done && i < bases->len; i++)
        done = reuse(&upload, bases->pdata[i], error);
    for (guint i = 0; i < count; i++)
        g_clear_pointer(&cuts[i], g_array_unref);
    if (!done)
        return FALSE;
    plan_packs(&upload);
    return storage_each(storage, starts->len, send_pack, &upload, "sending packs", error);
}
