#include "remote/helper/operations.h"

#include "base/error.h"
#include "base/text.h"
#include "remote/helper/download.h"
#include "remote/helper/manifest.h"
#include "remote/helper/piece.h"
#include "remote/helper/refs.h"
#include "remote/helper/survey.h"
#include "remote/helper/upload.h"
#include "tree/tree_file.h"

json_t *operation_look_up(Storage *storage, const json_t *request, GError **error)
{
    json_t *found = refs_look_up(storage, json_object_get(request, "groups"),
                                 json_object_get(request, "trusted"), error);
    return found ? json_pack("{so}", "found", found) : NULL;
}

static Listing *get_listing(Storage *storage, const char *hex, gint64 max_bytes, GError **error)
{
    Hash hash = {0};
    hash_from_hex(hex, &hash);
    g_autoptr(GBytes) content = piece_get(storage, &hash, LISTING_MAX_SIZE, error);
    return content ? listing_parse(content, max_bytes, error) : NULL;
}

static int open_root(const json_t *request, GError **error)
{
    g_autofree char *path = json_to_bytes(json_object_get(request, "root"));
    int root = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    if (root < 0)
        error_errno(error, "cannot open '%s'", path);
    return root;
}

static gint64 find_newest(const Listing *listing, gint64 newest)
{
    for (guint i = 0; i < listing->nodes->len; i++)
        newest = MAX(newest, LISTING_NODE(listing, i)->mtime);
    return newest;
}

json_t *operation_fetch(Storage *storage, const json_t *request, GError **error)
{
    g_autoptr(Listing) listing = get_listing(storage, json_get_string(request, "listing"),
                                             json_get_integer(request, "max_size"), error);
    if (!listing)
        return NULL;
    gint64 newest = json_get_integer(request, "newest");
    if (find_newest(listing, newest) > newest) {
        error_set(error, "its listing is refused: a file is dated later than its manifest says");
        return NULL;
    }
    g_autoptr(GPtrArray) layers = strings_new();
    json_to_bytes_array(json_object_get(request, "layers"), layers);
    g_autofree char *tree_file = json_to_bytes(json_object_get(request, "tree"));
    auto_fd int root = open_root(request, error);
    g_autoptr(Tree) tree = root < 0 ? NULL : download_files(storage, listing, root, layers, error);
    return tree && tree_save(tree, tree_file, error) ? json_object() : NULL;
}

/* A listing that cannot be read only makes the push larger. */
static GPtrArray *get_bases(Storage *storage, const json_t *hashes)
{
    GPtrArray *bases = g_ptr_array_new_with_free_func((GDestroyNotify)listing_free);
    for (size_t i = 0; i < json_array_size(hashes); i++) {
        const char *hex = json_string_value(json_array_get(hashes, i));
        Listing *base = get_listing(storage, hex, G_MAXINT64, NULL);
        if (base)
            g_ptr_array_add(bases, base);
    }
    return bases;
}

static Listing *send_files(Storage *storage, const json_t *request, json_t *snapshot,
                           GError **error)
{
    g_autofree char *tree_file = json_to_bytes(json_object_get(request, "tree"));
    g_autoptr(Tree) tree = tree_load(tree_file);
    if (!tree) {
        error_set(error, "'%s' is damaged; see 'berth fsck'", tree_file);
        return NULL;
    }
    gboolean native;
    auto_fd int root = open_root(request, error);
    g_autoptr(Tree) sources = tree_without_outputs(tree);
    g_autoptr(Listing) listing = root < 0 ? NULL : survey_snapshot(root, sources, &native, error);
    if (!listing)
        return NULL;
    if (native)
        json_object_set_new(snapshot, "native", json_true());
    json_object_set_new(snapshot, "newest",
                        json_integer(find_newest(listing, json_get_integer(snapshot, "newest"))));
    g_autoptr(GPtrArray) bases = get_bases(storage, json_object_get(request, "bases"));
    return upload_files(storage, listing, root, bases, json_get_boolean(request, "force"), error)
               ? g_steal_pointer(&listing)
               : NULL;
}

static char *send_listing(Storage *storage, const Listing *listing, gboolean force, GError **error)
{
    g_autoptr(GBytes) content = listing_format(listing);
    if (g_bytes_get_size(content) > LISTING_MAX_SIZE) {
        error_set(error, "the snapshot has too many files for a remote");
        return NULL;
    }
    g_autoptr(Listing) again = listing_parse(content, G_MAXINT64, error);
    Stored stored;
    return again && piece_put(storage, content, force, &stored, error) ? hash_to_hex(stored.hash)
                                                                       : NULL;
}

json_t *operation_push(Storage *storage, const json_t *request, GError **error)
{
    gboolean force = json_get_boolean(request, "force");
    json_t *snapshot = json_object_get(request, "snapshot");
    json_t *refs = json_object_get(request, "refs");
    g_autoptr(Listing) listing = send_files(storage, request, snapshot, error);
    g_autofree char *listed = listing ? send_listing(storage, listing, force, error) : NULL;
    if (!listed)
        return NULL;

    g_autoptr(json_t) fields =
        json_pack("{ss sO sO}", "listing", listed, "refs", refs, "snapshot", snapshot);
    g_autofree char *key_file = json_to_bytes(json_object_get(request, "key_file"));
    g_autofree char *signer = NULL;
    g_autoptr(GBytes) manifest = manifest_format(fields, key_file, &signer, error);
    Stored stored;
    if (!manifest || !piece_put(storage, manifest, TRUE, &stored, error) ||
        !refs_put(storage, refs, &stored.hash, error))
        return NULL;
    return json_pack("{ss}", "signer", signer);
}
