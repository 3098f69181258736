#include "workspace/compose.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "share/tool.h"
#include "store/census.h"
#include "store/usage.h"
#include "workspace/layer.h"

enum {
    UNIT_COST = 5000 /* the cost of a unit, counted in links */
};

typedef struct {
    const Composition *composition;
    GArray *placements;
    Tree *tree;         /* one entry for each placement, in the same order */
    const Stack *floor; /* or NULL */
    GHashTable *caches; /* name in /berth/cache -> its Stack */
    GHashTable *layers; /* Manifest -> the directories of its layers */
    GHashTable *made;   /* the directories of the tree that the new layer has */
    int root;
    gboolean has_written;
} Composer;

static const GPtrArray *layers_of(Composer *self, const Stack *stack)
{
    if (!g_hash_table_contains(self->layers, stack->manifest))
        g_hash_table_insert(self->layers, (Manifest *)stack->manifest,
                            manifest_layers(stack->manifest));
    return g_hash_table_lookup(self->layers, stack->manifest);
}

static const Placement *placement_of(const Composer *self, const Entry *entry)
{
    return entry ? &g_array_index(self->placements, Placement, entry - tree_entry(self->tree, 0))
                 : NULL;
}

/* Whether the floor's entry can be used unchanged. */
static gboolean serves(const Stack *floor, const Entry *below, const Placement *placement)
{
    const Entry *entry = &placement->entry;
    if (!floor || !below || placement->is_redated || below->kind != entry->kind ||
        entry_has(below, FLAG_UNIT) != entry_has(entry, FLAG_UNIT))
        return FALSE;
    if (entry_is_directory(entry) && !entry_has(entry, FLAG_UNIT))
        return entry_mode(below) == entry_mode(entry) && below->stat.mtime == entry->stat.mtime;
    return placement->from->manifest == floor->manifest ||
           (entry_is_file(entry) && entry_mode(below) == entry_mode(entry) &&
            below->stat.mtime == entry->stat.mtime && hash_equal(&below->hash, &entry->hash) &&
            !entry_has(below, FLAG_REWRITE) && !hash_equal(&entry->hash, &(Hash){0}));
}

static guint64 count_cost(const Composer *self, const Stack *floor)
{
    guint64 cost = 0;
    for (TreeWalk walk = {.trees = {floor->tree, self->tree}}; tree_walk_next(&walk);)
        if (walk.at[1] && !serves(floor, walk.at[0], placement_of(self, walk.at[1])))
            cost += entry_has(walk.at[1], FLAG_UNIT) ? UNIT_COST : 1;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, self->caches);
    for (gpointer from; g_hash_table_iter_next(&iter, NULL, &from);)
        cost += ((Stack *)from)->manifest != floor->manifest ? UNIT_COST : 0;
    return cost;
}

static const Stack *choose_floor(const Composer *self)
{
    const BlendInput *blend = &self->composition->blend;
    const Stack *floor = blend->donors;
    guint count = blend->adoptions->len + (blend->own != NULL);
    guint64 least = count > 1 ? count_cost(self, floor) : 0;
    for (guint i = 1; i < count; i++) {
        const Stack *stack = i < blend->adoptions->len ? &blend->donors[i] : blend->own;
        guint64 cost = count_cost(self, stack);
        floor = cost < least ? stack : floor;
        least = MIN(cost, least);
    }
    return floor;
}

/* Opens the directory of the new layer that is to hold `path`, a path in the workspace. */
static int open_parent(Composer *self, const char *path, const char **name)
{
    g_autofree char *parent = path_parent(path);
    g_autofree char *in_layer = g_build_filename("workspace", parent, NULL);
    for (char *dir = g_strdup(parent); g_hash_table_add(self->made, dir);)
        dir = path_parent(dir);
    *name = path_name(path);
    self->has_written = TRUE;
    return dir_make_at(self->root, in_layer, 0700);
}

static gboolean place(Composer *self, const Placement *placement, const Entry *below,
                      GError **error)
{
    const Entry *entry = &placement->entry;
    gboolean is_plain_dir = entry_is_directory(entry) && !entry_has(entry, FLAG_UNIT);
    g_autofree char *path = path_join("workspace", entry->path);
    const char *name;
    auto_fd int parent = open_parent(self, entry->path, &name);
    if (is_plain_dir)
        g_hash_table_add(self->made, g_strdup(entry->path));
    if (parent < 0 || (is_plain_dir && *name && mkdirat(parent, name, 0700) < 0))
        return error_errno(error, "cannot create '%s' in the store", path);
    if (!is_plain_dir && !layer_lift(layers_of(self, placement->from), path, parent,
                                     placement->is_redated ? FOLD_COPY : FOLD_LINK, error))
        return FALSE;
    gboolean hides = entry_is_directory(entry) && entry_is_directory(below) &&
                     (!is_plain_dir || entry_has(below, FLAG_UNIT));
    return ((!placement->is_redated || file_set_mtime_at(parent, name, entry->stat.mtime)) &&
            (!hides || layer_make_opaque(parent, name))) ||
           error_errno(error, "cannot create '%s' in the store", path);
}

static gboolean hide(Composer *self, const char *path, GError **error)
{
    const char *name;
    auto_fd int parent = open_parent(self, path, &name);
    return (parent >= 0 && layer_hide(parent, name)) ||
           error_errno(error, "cannot hide '%s' in the store", path);
}

/* Leaves out the files that other commands have added to another checkout's dependencies. */
static gboolean leave_litter(Composer *self, const Placement *placement, gboolean is_placed,
                             GError **error)
{
    if (!output_is_dependencies(&placement->entry) || !entry_has(&placement->entry, FLAG_UNIT) ||
        placement->from == self->composition->blend.own)
        return TRUE;
    g_autofree char *unit = path_join("workspace", placement->entry.path);
    g_autoptr(GPtrArray) names = layer_list(layers_of(self, placement->from), unit);
    for (guint i = 0; i < names->len; i++) {
        if (!files_have(FILES_LITTER, names->pdata[i]))
            continue;
        g_autofree char *path = path_join(placement->entry.path, names->pdata[i]);
        const char *name;
        auto_fd int parent = is_placed ? open_parent(self, path, &name) : -1;
        if (is_placed
                ? !dir_remove_at(parent, name) && !error_errno(error, "cannot remove '%s'", path)
                : !hide(self, path, error))
            return FALSE;
    }
    return TRUE;
}

/* A tree gives the owner of a directory every right, which a command may have taken away. */
static mode_t find_mode(Composer *self, const Entry *dir, const char *in_layer)
{
    const GPtrArray *layers = layers_of(self, placement_of(self, dir)->from);
    for (guint i = 0; entry_is_output(dir) && i < layers->len; i++) {
        g_autofree char *path = path_join(layers->pdata[i], in_layer);
        struct stat st;
        if (file_stat_at(AT_FDCWD, path, &st))
            return S_ISDIR(st.st_mode) ? (st.st_mode & 01777) | S_IRUSR | S_IXUSR : entry_mode(dir);
    }
    return entry_mode(dir);
}

static gboolean write_workspace(Composer *self, GError **error)
{
    g_autoptr(Tree) nothing = tree_new();
    const char *covered = NULL; /* below this path, the floor is hidden */
    TreeWalk walk = {.trees = {self->floor ? self->floor->tree : nothing, self->tree}};
    for (const char *path; (path = tree_walk_next(&walk));) {
        covered = covered && path_below(path, covered) ? covered : NULL;
        const Entry *below = covered ? NULL : walk.at[0];
        const Placement *placement = placement_of(self, walk.at[1]);
        gboolean is_placed = placement && !serves(self->floor, below, placement);
        if (below && !placement && !hide(self, path, error))
            return FALSE;
        if (placement && ((is_placed && !place(self, placement, below, error)) ||
                          !leave_litter(self, placement, is_placed, error)))
            return FALSE;
        if (!covered && (!placement || !entry_is_directory(&placement->entry) ||
                         entry_has(&placement->entry, FLAG_UNIT)))
            covered = path;
    }

    GHashTableIter iter;
    g_hash_table_iter_init(&iter, self->made);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);) {
        const Entry *dir = tree_find(self->tree, path);
        g_autofree char *in_layer = g_build_filename("workspace", path, NULL);
        if (fchmodat(self->root, in_layer, find_mode(self, dir, in_layer), 0) < 0 ||
            !file_set_mtime_at(self->root, in_layer, dir->stat.mtime))
            return error_errno(error, "cannot date '%s' in the store", in_layer);
    }
    return TRUE;
}

static void list_caches(Composer *self)
{
    const BlendInput *blend = &self->composition->blend;
    g_autoptr(GPtrArray) own = blend->own ? layer_list(layers_of(self, blend->own), "cache") : NULL;
    for (guint i = 0; own && i < own->len; i++)
        g_hash_table_insert(self->caches, g_strdup(own->pdata[i]), (Stack *)blend->own);
    for (guint i = 0; i < blend->adoptions->len; i++) {
        const char *place = ((Adoption *)blend->adoptions->pdata[i])->step->place;
        g_autoptr(GPtrArray) theirs =
            *place == '/' ? layer_list(layers_of(self, &blend->donors[i]), "cache") : NULL;
        if (theirs && strings_contain(theirs, place + 1))
            g_hash_table_insert(self->caches, g_strdup(place + 1), (Stack *)&blend->donors[i]);
    }
}

static gboolean write_caches(Composer *self, GError **error)
{
    g_autoptr(GPtrArray) below =
        self->floor ? layer_list(layers_of(self, self->floor), "cache") : strings_new();
    auto_fd int cache = dir_make_at(self->root, "cache", 0755);
    for (guint i = 0; i < below->len; i++) {
        if (g_hash_table_contains(self->caches, below->pdata[i]))
            continue;
        self->has_written = TRUE;
        if (!layer_hide(cache, below->pdata[i]))
            return error_errno(error, "cannot hide a cache in the store");
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, self->caches);
    for (gpointer name, from; g_hash_table_iter_next(&iter, &name, &from);) {
        g_autofree char *path = path_join("cache", name);
        if (self->floor && ((Stack *)from)->manifest == self->floor->manifest)
            continue;
        self->has_written = TRUE;
        if (!layer_lift(layers_of(self, from), path, cache, FOLD_LINK, error))
            return FALSE;
        if (strings_contain(below, name) && !layer_make_opaque(cache, name) && errno != ENOTDIR)
            return error_errno(error, "cannot create '%s' in the store", path);
    }
    return TRUE;
}

static void take_over(Manifest *manifest, const Adoption *adoption, const Manifest *donor)
{
    gboolean has_shared = FALSE;
    for (guint i = 0; i < manifest->steps->len; i++)
        has_shared |= ((Step *)manifest->steps->pdata[i])->kind != STEP_OTHER;
    manifest_narrow_denied(manifest, donor->denied, !has_shared);
    Step *step = step_copy(adoption->step);
    g_ptr_array_remove(manifest->steps, steps_find(manifest->steps, step->line));
    g_ptr_array_add(manifest->steps, step);
    step_share_inputs(step, donor->dir, manifest->dir);
    step->is_changed = !adoption->keeps_results;
    if (adoption->distance > 0 && adoption->keeps_results && step->kind == STEP_BUILD)
        manifest->unproven = step->maker;
    clearance_raise(&manifest->holds, &donor->holds);
    manifest->names_real_paths |= donor->names_real_paths;
    manifest_add_cpu(manifest, donor->cpu);
}

static Manifest *describe(const Composer *self, const char *dir)
{
    const Composition *composition = self->composition;
    const BlendInput *blend = &composition->blend;
    Manifest *manifest = manifest_new_draft(composition->store, dir, composition->own);
    g_ptr_array_set_size(manifest->below, 0);
    if (!blend->own)
        g_ptr_array_set_size(manifest->steps, 0);
    for (guint i = 0; i < manifest->steps->len; i++)
        step_share_inputs(manifest->steps->pdata[i], composition->own->dir, dir);
    for (guint i = 0; i < MAX(blend->adoptions->len, 1); i++) {
        const Manifest *donor = blend->donors[i].manifest;
        if (i < blend->adoptions->len)
            take_over(manifest, blend->adoptions->pdata[i], donor);
        if (*donor->signer)
            text_replace(&manifest->signer, donor->signer);
        manifest->newest = MAX(manifest->newest, MIN(donor->newest, blend->now + NS_PER_SECOND));
    }
    for (guint i = 0; i < tree_size(self->tree); i++)
        manifest->newest = MAX(manifest->newest, tree_entry(self->tree, i)->stat.mtime);
    manifest->summary = (Summary){0};
    manifest->shared = !composition->store->unshared;
    manifest->is_copy = manifest->has_news = FALSE;
    manifest->is_composed = TRUE;
    manifest->made = blend->now;
    return manifest;
}

static void stand_on(Manifest *manifest, const Stack *floor)
{
    g_autofree char *layer = path_join(manifest->dir, "layer");
    gint64 bytes = usage_of(layer);
    manifest->bottom_bytes = floor ? floor->manifest->bottom_bytes : bytes;
    manifest->upper_bytes = floor ? floor->manifest->upper_bytes + bytes : 0;
    for (guint i = 0; floor && i <= floor->manifest->below->len; i++)
        g_ptr_array_add(manifest->below, g_strdup(i ? floor->manifest->below->pdata[i - 1]
                                                    : manifest_snapshot_id(floor->manifest)));
    g_free(manifest->census);
    manifest->census = census_take(manifest->dir);
    manifest->written = moment_now();
}

/* With `may_borrow`, no snapshot is written if the floor already has exactly the wanted files. */
static Manifest *compose(const Composition *composition, const char *dir, gboolean may_borrow,
                         Tree **tree, GError **error)
{
    g_autoptr(GArray) placements = blend_placements(&composition->blend);
    g_autoptr(Tree) listed = tree_new();
    for (guint i = 0; i < placements->len; i++)
        tree_add_copy(listed, &g_array_index(placements, Placement, i).entry);
    g_autoptr(GHashTable) caches = string_set_new();
    g_autoptr(GHashTable) made = string_set_new();
    g_autoptr(GHashTable) layers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autofree char *layer = path_join(dir, "layer");
    if (!dir_ensure(layer, error))
        return NULL;
    auto_fd int root = file_open_at(AT_FDCWD, layer, O_PATH | O_DIRECTORY, 0);
    Composer self = {.composition = composition,
                     .placements = placements,
                     .tree = listed,
                     .caches = caches,
                     .layers = layers,
                     .made = made,
                     .root = root};
    list_caches(&self);
    self.floor = composition->is_flat ? NULL : choose_floor(&self);
    if (!write_workspace(&self, error) || !write_caches(&self, error))
        return NULL;

    g_autoptr(Manifest) manifest = describe(&self, dir);
    const Manifest *floor = self.floor ? self.floor->manifest : NULL;
    gboolean borrows = may_borrow && floor && !self.has_written && !composition->blend.own &&
                       tree_equal(listed, self.floor->tree);
    for (guint i = 0; i < composition->blend.adoptions->len; i++)
        borrows = borrows && composition->blend.donors[i].manifest == floor;
    if (borrows) {
        text_replace(&manifest->dir, floor->dir);
        g_ptr_array_extend_and_steal(manifest->below, strings_copy(floor->below));
        manifest->bottom_bytes = floor->bottom_bytes;
        manifest->upper_bytes = floor->upper_bytes;
    } else {
        stand_on(manifest, self.floor);
        if (!manifest_save_tree(manifest, listed, error) || !manifest_save(manifest, error))
            return NULL;
    }
    *tree = g_steal_pointer(&listed);
    return g_steal_pointer(&manifest);
}

Manifest *compose_into(const Composition *composition, const char *dir, Tree **tree, GError **error)
{
    return compose(composition, dir, FALSE, tree, error);
}

Manifest *compose_snapshot(const Composition *composition, Tree **tree, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(composition->store, error);
    g_autofree char *dir = scratch ? path_join(scratch->path, "snapshot") : NULL;
    g_autoptr(Manifest) manifest = dir ? compose(composition, dir, TRUE, tree, error) : NULL;
    if (!manifest || !g_str_equal(manifest->dir, dir))
        return g_steal_pointer(&manifest);
    g_autofree char *id = hash_random_id();
    g_autofree char *place = snapshot_dir(manifest->project_dir, id);
    if (rename(dir, place) < 0) {
        error_errno(error, "cannot move '%s'", dir);
        return NULL;
    }
    text_replace(&manifest->dir, place);
    return g_steal_pointer(&manifest);
}
