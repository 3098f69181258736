#include "workspace/blend.h"

#include "base/path.h"
#include "base/text.h"
#include "share/tool.h"

typedef struct {
    const BlendInput *input;
    GHashTable *placements; /* by path */
    GPtrArray *dating;      /* the stacks whose outputs a tool judges by their times */
    GPtrArray *later;       /* the placements that have to be newer than every file in `dating` */
} Blend;

static Placement *put(Blend *self, const Entry *entry, const Stack *from)
{
    Placement *placement = g_new(Placement, 1);
    *placement = (Placement){.entry = *entry, .from = from};
    placement->entry.flags &= FLAGS_STORED & ~FLAG_IN_LAYER;
    g_hash_table_replace(self->placements, (char *)entry->path, placement);
    return placement;
}

static Placement *find(const Blend *self, const char *path)
{
    return g_hash_table_lookup(self->placements, path);
}

/* FALSE if a file is in the way, or the checkout lacks a directory of the sources. */
static gboolean put_parents(Blend *self, const char *path, const Stack *from)
{
    g_autofree char *parent = path_parent(path);
    const Placement *present = find(self, parent);
    const Entry *dir = tree_find(from->tree, parent);
    const Entry *host = self->input->host ? tree_find(self->input->host, parent) : NULL;
    if (!*path || entry_is_file(host) ||
        (self->input->host && !host && !entry_is_output(dir) && tree_has_sources(from->tree, dir)))
        return !*path;
    if (present)
        return entry_is_directory(&present->entry) && !entry_has(&present->entry, FLAG_UNIT);
    if (!put_parents(self, parent, from))
        return FALSE;
    put(self, dir, from);
    return TRUE;
}

static void put_own(Blend *self)
{
    const BlendInput *input = self->input;
    const Stack *from = input->own ? input->own : input->donors;
    for (guint i = 0; i < tree_size(from->tree); i++) {
        const Entry *entry = tree_entry(from->tree, i);
        gboolean stays =
            input->own || (!entry_is_output(entry) && (input->host || entry->role != ROLE_LENT));
        for (guint j = 0; stays && output_is_thing(entry) && j < input->adoptions->len; j++)
            stays = entry->maker != ((Adoption *)input->adoptions->pdata[j])->step->maker;
        /* Python compares a module's mtime in whole seconds, so it could miss a change. */
        if (stays && !(entry->role == ROLE_INTERMEDIATE && !entry->maker &&
                       g_str_has_suffix(entry->path, ".pyc")))
            put(self, entry, from);
    }
}

static void put_adopted(Blend *self, const Adoption *adoption, const Stack *from)
{
    for (guint i = 0; i < tree_size(from->tree); i++) {
        const Entry *theirs = tree_entry(from->tree, i);
        if (!rule_brings(adoption->step, adoption->keeps_results, theirs))
            continue;
        const Placement *mine = find(self, theirs->path);
        gboolean is_plain_dir = mine && entry_is_directory(&mine->entry) &&
                                !output_is_thing(theirs) && !entry_has(theirs, FLAG_BUILD_DIR);
        if (!is_plain_dir && (!mine || rule_replaces(adoption->step, theirs, &mine->entry)) &&
            put_parents(self, theirs->path, from))
            put(self, theirs, from);
    }
}

static gboolean is_pending(const Blend *self, const char *path)
{
    return self->input->pending && g_hash_table_contains(self->input->pending, path);
}

static gboolean is_equal(const Entry *theirs, const Entry *entry)
{
    return entry_is_file(theirs) && entry_same_content(theirs, entry) &&
           !entry_has(theirs, FLAG_REWRITE) && !hash_equal(&entry->hash, &(Hash){0});
}

static void date_source(Blend *self, const Entry *host)
{
    const Entry *latest = NULL;
    const Stack *from = NULL;
    gboolean is_shared = !is_pending(self, host->path);
    for (guint i = 0; is_shared && i < self->dating->len; i++) {
        const Stack *stack = self->dating->pdata[i];
        const Entry *theirs = tree_find(stack->tree, host->path);
        is_shared = is_equal(theirs, host) && !entry_is_output(theirs);
        if (is_shared && (!latest || theirs->stat.mtime > latest->stat.mtime)) {
            latest = theirs;
            from = stack;
        }
    }
    Placement *placement = find(self, host->path);
    if (is_shared && latest &&
        (!placement || (entry_is_file(&placement->entry) && !entry_is_output(&placement->entry))) &&
        put_parents(self, host->path, from))
        put(self, latest, from);
    /* A file that differs is copied in later, and dated then. */
    else if (placement && is_equal(&placement->entry, host))
        g_ptr_array_add(self->later, placement);
}

/* Outputs of other steps that a build has read, and all outputs of a configure step, are dated as
 * sources are. */
static void date_outputs(Blend *self, const Adoption *build, const Stack *stack)
{
    const BlendInput *input = self->input;
    g_autoptr(GList) all = g_hash_table_get_values(self->placements);
    for (const GList *at = all; at; at = at->next) {
        Placement *placement = at->data;
        const Entry *entry = &placement->entry;
        if (!entry_is_output(entry) || !entry_is_file(entry) ||
            placement->from->manifest == stack->manifest)
            continue;
        const Step *owner = steps_find_maker(placement->from->manifest->steps, entry->maker);
        const Entry *theirs = tree_find(stack->tree, entry->path);
        if (!(owner && owner->kind == STEP_CONFIGURE) &&
            !entry_has(tree_find(build->step->inputs, entry->path), INPUT_READ))
            continue;
        if (is_equal(theirs, entry) && entry_mode(theirs) == entry_mode(entry) &&
            (placement->from != input->own || !is_pending(self, entry->path))) {
            placement->from = stack;
            placement->entry.stat = theirs->stat;
        } else {
            g_ptr_array_add(self->later, placement);
        }
    }
}

/* A directory's time tells tools that an entry has come or gone. */
static void date_directories(Blend *self, gint64 stamp)
{
    g_autoptr(GHashTable) changed = string_set_new();
    for (guint i = 0; i < self->dating->len; i++) {
        const Stack *stack = self->dating->pdata[i];
        TreeWalk walk = {.trees = {stack->tree, self->input->host}};
        for (const char *path; (path = tree_walk_next(&walk));) {
            const Entry *theirs = walk.at[0], *host = walk.at[1];
            gboolean is_theirs = theirs && !entry_is_output(theirs);
            if (is_theirs != (host && !entry_is_output(host) && host->role != ROLE_UNSEEN))
                g_hash_table_add(changed, path_parent(path));
            Placement *placement =
                is_theirs && entry_is_directory(theirs) ? find(self, path) : NULL;
            if (placement && entry_is_directory(&placement->entry) &&
                !entry_has(&placement->entry, FLAG_UNIT) &&
                (i == 0 || theirs->stat.mtime > placement->entry.stat.mtime))
                placement->entry.stat.mtime = theirs->stat.mtime;
        }
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, changed);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);) {
        Placement *placement = find(self, path);
        if (placement && entry_is_directory(&placement->entry) &&
            !entry_has(&placement->entry, FLAG_UNIT))
            placement->entry.stat.mtime = stamp;
    }
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    gint64 a = (*(Placement *const *)left)->entry.stat.mtime,
           b = (*(Placement *const *)right)->entry.stat.mtime;
    return (a > b) - (a < b);
}

/* The `later` files keep their order, so if one has to be redated, all are. */
static void date_later(Blend *self, gint64 newest, gint64 stamp)
{
    g_ptr_array_sort(self->later, compare_times);
    if (self->later->len == 0 || ((Placement *)self->later->pdata[0])->entry.stat.mtime > newest)
        return;
    gint64 previous = G_MININT64;
    for (guint i = 0; i < self->later->len; i++) {
        Placement *placement = self->later->pdata[i];
        stamp += placement->entry.stat.mtime != previous;
        previous = placement->entry.stat.mtime;
        placement->entry.stat.mtime = stamp;
        placement->is_redated = TRUE;
    }
}

static gboolean uses_times(const Step *step)
{
    return step->kind == STEP_BUILD || step->kind == STEP_CONFIGURE ||
           tool_is(step->tool, "uses_times");
}

static void date(Blend *self)
{
    const BlendInput *input = self->input;
    gint64 newest = 0;
    for (guint i = 0; i < input->adoptions->len; i++) {
        const Stack *stack = &input->donors[i];
        if (!uses_times(((Adoption *)input->adoptions->pdata[i])->step))
            continue;
        g_ptr_array_add(self->dating, (Stack *)stack);
        newest = MAX(newest, stack->manifest->newest);
    }
    if (self->dating->len == 0)
        return;
    for (guint i = 0; i < tree_size(input->host); i++) {
        const Entry *host = tree_entry(input->host, i);
        if (entry_is_file(host) && !entry_is_output(host))
            date_source(self, host);
    }
    for (guint i = 0; i < input->adoptions->len; i++)
        if (((Adoption *)input->adoptions->pdata[i])->step->kind == STEP_BUILD)
            date_outputs(self, input->adoptions->pdata[i], &input->donors[i]);
    gint64 stamp = MAX(input->now, newest + 1);
    date_later(self, newest, stamp);
    if (input->own || self->dating->len > 1 ||
        ((Stack *)self->dating->pdata[0])->manifest != input->donors->manifest)
        date_directories(self, stamp);
}

static int compare_paths(gconstpointer left, gconstpointer right)
{
    return path_compare(((const Placement *)left)->entry.path,
                        ((const Placement *)right)->entry.path);
}

GArray *blend_placements(const BlendInput *input)
{
    g_autoptr(GHashTable) placements = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GPtrArray) dating = g_ptr_array_new();
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    Blend self = {.input = input, .placements = placements, .dating = dating, .later = later};
    put_own(&self);
    for (guint i = 0; i < input->adoptions->len; i++)
        put_adopted(&self, input->adoptions->pdata[i], &input->donors[i]);
    if (input->host)
        date(&self);

    GArray *sorted =
        g_array_sized_new(FALSE, FALSE, sizeof(Placement), g_hash_table_size(placements));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, placements);
    for (gpointer placement; g_hash_table_iter_next(&iter, NULL, &placement);)
        g_array_append_vals(sorted, placement, 1);
    g_array_sort(sorted, compare_paths);

    /* Drop the entries below a directory that has gone or has become a unit. */
    guint count = 0;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < sorted->len; i++) {
        Placement placement = g_array_index(sorted, Placement, i);
        const char *path = placement.entry.path;
        while (open->len > 0 && !path_below(path, open->pdata[open->len - 1]))
            g_ptr_array_set_size(open, (gint)open->len - 1);
        if (*path &&
            (open->len == 0 || path_below(path, open->pdata[open->len - 1]) != path_name(path)))
            continue;
        if (entry_is_directory(&placement.entry) && !entry_has(&placement.entry, FLAG_UNIT))
            g_ptr_array_add(open, (char *)path);
        g_array_index(sorted, Placement, count++) = placement;
    }
    return g_array_set_size(sorted, count);
}
