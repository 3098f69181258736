#include "workspace/merge.h"

#include "base/path.h"
#include "tree/known.h"
#include "workspace/classify.h"

/* Marks a directory of the wanted tree, while that is built, to stay only if something in it
 * stays. */
#define FLAG_IF_NEEDED FLAG_DETACHED

typedef struct {
    const MergeInput *input;
    Merge merge;
    GHashTable *emptied;    /* the build directories that have lost their last result; "" in-tree */
    const char *doomed;     /* the directory to empty of all that the checkout lacks; or NULL */
    gboolean is_cleaning;   /* `doomed` is set because the user has deleted something */
    const Entry *build_dir; /* the outermost build directory above the present path, or NULL */
} Merging;

/* The three entries at one path. */
typedef struct {
    const Entry *held;
    const Entry *synced;
    const Entry *host;
} Sides;

static gboolean is_same(const Entry *a, const Entry *b)
{
    return a && b ? entry_same_content(a, b) : a == b;
}

/* Finds each directory that had results, of which the user has deleted the last. */
static GHashTable *find_emptied(const MergeInput *input)
{
    GHashTable *emptied = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    const char *place = "", *noted = NULL;
    for (TreeWalk walk = {.trees = {input->synced, input->host}}; tree_walk_next(&walk);) {
        const Entry *synced = entry_if_attached(walk.at[0]);
        if (!entry_is_output(synced) && !entry_has(synced, FLAG_BUILD_DIR))
            continue;
        if (!*place || !path_below(synced->path, place))
            place = entry_has(synced, FLAG_BUILD_DIR) ? synced->path : "";
        if (synced->role != ROLE_RESULT || !entry_is_file(synced) || place == noted)
            continue;
        gboolean is_left = entry_is_file(walk.at[1]);
        g_hash_table_add(is_left ? left : emptied, (char *)place);
        noted = is_left ? place : noted;
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, left);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);)
        g_hash_table_remove(emptied, path);
    return emptied;
}

static Entry *append(Merging *self, const Entry *entry)
{
    Tree *wanted = self->merge.wanted;
    g_array_append_vals(wanted->entries, entry, 1);
    Entry *added = tree_entry(wanted, tree_size(wanted) - 1);
    added->flags &= FLAGS_STORED;
    return added;
}

static void doom(Merging *self, const char *dir, gboolean is_cleaning)
{
    if (self->doomed)
        return;
    self->doomed = dir;
    self->is_cleaning = is_cleaning;
}

/* Whether a command's change that is about to be replaced would have met the user's at a sync out.
 */
static gboolean is_conflict(const MergeInput *input, const Sides *sides)
{
    const Entry *held = sides->held, *synced = sides->synced;
    if (!input->is_shared || !input->writes_back || is_same(held, synced))
        return FALSE;
    if (!held)
        return entry_is_file(synced) && synced->role == ROLE_SOURCE;
    return entry_is_file(held) && (held->role == ROLE_SOURCE ||
                                   (held->role == ROLE_RESULT && !entry_is_replaceable(held) &&
                                    entry_is_file(synced) && entry_is_file(sides->host)));
}

/* Every output that is dropped from a workspace which stays in use passes through here. */
static void discard(Merging *self, const Sides *sides)
{
    const Entry *held = sides->held;
    if (is_conflict(self->input, sides)) {
        g_ptr_array_add(self->merge.conflicts, (char *)(held ? held : sides->synced)->path);
        return;
    }
    if (!held || self->input->is_adopted ||
        (held->kind == ENTRY_DIRECTORY && !entry_has(held, FLAG_UNIT)))
        return;
    if (entry_is_output(held) && entry_has(held, FLAG_REWRITE)) {
        self->merge.lost = is_same(held, sides->synced) ? self->merge.lost : held->path;
    } else if (entry_is_replaceable(held)) {
        if (self->doomed && self->is_cleaning && !sides->synced)
            self->merge.cleaned = self->doomed;
    } else if (!is_same(held, sides->synced) &&
               (entry_is_output(held) || (self->input->is_shared && held->role == ROLE_SOURCE))) {
        g_ptr_array_add(self->merge.only_copies, (Entry *)held);
    }
}

static Entry *take(Merging *self, const Sides *sides)
{
    discard(self, sides);
    if (entry_is_directory(sides->held))
        doom(self, sides->held->path, FALSE);
    Entry *entry = tree_add_copy(self->merge.wanted, sides->host);
    entry->flags =
        (entry->flags & (FLAG_BUILD_DIR | FLAG_UNIGNORED | FLAG_REBUILT | FLAG_RELOCATED)) |
        FLAG_FRESH;
    entry->maker = 0;

    return entry;
}

static void drop(Merging *self, const Sides *sides)
{
    discard(self, sides);
    if (entry_is_directory(sides->held) && !entry_has(sides->held, FLAG_UNIT))
        append(self, sides->held)->flags |= FLAG_IF_NEEDED;
}

static gboolean is_set_aside(const Merging *self, const Entry *held)
{
    const MergeInput *input = self->input;
    return input->set_aside && entry_is_file(held) && entry_is_replaceable(held) &&
           (held->maker == input->set_aside ||
            (held->maker == 0 && held->role == ROLE_INTERMEDIATE)) &&
           !(self->build_dir && self->build_dir->role == ROLE_INTERMEDIATE) &&
           (input->set_aside_all || classify_is_compiled(held));
}

static gboolean lends(const MergeInput *input, const Entry *dir)
{
    if (!scope_is_input(input->scope, dir->path) || tree_has_sources(input->host, dir))
        return FALSE;
    for (const Entry *entry = dir, *end = tree_end_of(input->host, dir); entry < end; entry++)
        if (entry->role == ROLE_LENT && entry_is_file(entry))
            return TRUE;
    return FALSE;
}

static void merge_directory(Merging *self, const Sides *sides)
{
    const MergeInput *input = self->input;
    const Entry *held = sides->held, *synced = sides->synced, *host = sides->host;
    gboolean is_reborn = entry_is_directory(synced) && known_is_reborn(synced, host) &&
                         *host->path && !tree_has_sources(input->synced, synced);
    gboolean is_lent = lends(input, host);
    if (!entry_is_directory(held)) {
        /* Another run has removed the entry, and the user has not touched it. */
        gboolean is_pending = entry_is_directory(synced) && !entry_has(synced, FLAG_INCOMING) &&
                              !is_reborn && host->role != ROLE_MADE && !input->is_replaced &&
                              (input->is_shared || (entry_is_output(host) && !input->is_adopted));
        if (!is_pending)
            take(self, sides)->role = is_lent ? ROLE_LENT : host->role;
        else if (held)
            append(self, held);
        return;
    }
    if (is_reborn || (*host->path && g_hash_table_contains(self->emptied, host->path)))
        doom(self, host->path, TRUE);
    /* Lent files must not be mixed with what earlier commands left at that path. */
    if (is_lent && held->role != ROLE_LENT)
        doom(self, host->path, TRUE);
    if (self->doomed || entry_has(held, FLAG_REWRITE)) {
        Entry *entry =
            entry_has(held, FLAG_UNIT | FLAG_REWRITE) ? take(self, sides) : append(self, held);
        entry->role = is_lent ? ROLE_LENT : host->role;
        entry->mode = host->mode;
        entry->flags &= (guint16) ~(FLAG_BUILD_DIR | FLAG_UNIGNORED);
        return;
    }
    Entry *entry = append(self, held);
    if (is_lent || !entry_is_output(held) || tree_has_sources(input->host, host))
        entry->role = is_lent ? ROLE_LENT : host->role;
    if (*host->path && host->role != ROLE_MADE &&
        (!synced || synced->mode != host->mode || !(input->is_shared || entry_is_output(held))))
        entry->mode = host->mode;
}

static void merge_file(Merging *self, const Sides *sides)
{
    const MergeInput *input = self->input;
    const Entry *held = sides->held, *synced = sides->synced, *host = sides->host;
    gboolean is_edited = !is_same(synced, host) || entry_has(synced, FLAG_INCOMING);
    gboolean is_damaged = entry_has(held, FLAG_REWRITE) && !input->is_shared;
    /* A command's change may be waiting to be synced out. */
    gboolean may_wait = input->is_shared || entry_is_output(host);
    if (entry_is_output(host) && !is_edited && held && is_set_aside(self, held))
        return;
    if (is_same(held, host) && !is_damaged) {
        Entry *entry = append(self, held);
        if (!entry_is_output(host) || !entry_is_output(held))
            entry->role = host->role;
        if (!may_wait || !synced || entry_mode(synced) != entry_mode(host))
            entry->mode = host->mode;
    } else if (is_edited || !may_wait) {
        take(self, sides);
    } else if (is_damaged || input->is_replaced) {
        take(self, sides)->flags |= FLAG_REWRITE;
    } else if (held) {
        append(self, held);
    }
}

static void merge_absent(Merging *self, const Sides *sides)
{
    const MergeInput *input = self->input;
    const Entry *held = sides->held, *synced = sides->synced;
    gboolean was_there = synced && synced->role != ROLE_MADE && synced->role != ROLE_LENT &&
                         !scope_is_hidden(input->scope, held->path);
    gboolean is_dir = held->kind == ENTRY_DIRECTORY;
    if (is_dir &&
        (entry_is_directory(synced) ? was_there : input->is_adopted && !entry_is_output(held)))
        doom(self, held->path, TRUE);
    gboolean follows_results = held->role == ROLE_INTERMEDIATE && !self->build_dir &&
                               g_hash_table_contains(self->emptied, "");
    if (follows_results && !self->merge.cleaned)
        self->merge.cleaned = "";

    gboolean stays = entry_is_output(held) ? !was_there && !entry_has(held, FLAG_REWRITE)
                                           : input->is_shared && !synced;
    if (stays && !self->doomed && !follows_results && !is_set_aside(self, held))
        append(self, held);
    else
        drop(self, sides);
}

/* Drops the directories that nothing needs. Those that stay hold only outputs now. */
static void settle_directories(Tree *wanted)
{
    const char *next = NULL;
    for (guint i = tree_size(wanted); i-- > 0;) {
        Entry *entry = tree_entry(wanted, i);
        if (entry_has(entry, FLAG_IF_NEEDED) && !(next && path_below(next, entry->path))) {
            entry->kind = ENTRY_NONE;
            continue;
        }
        if (entry_has(entry, FLAG_IF_NEEDED) && !entry_is_output(entry))
            entry->role = ROLE_RESULT;
        entry->flags &=
            (guint16) ~(FLAG_IF_NEEDED | (entry->kind == ENTRY_DIRECTORY ? FLAG_REWRITE : 0));
        next = entry->path;
    }
    tree_finish(wanted);
}

Merge merge_trees(const MergeInput *input)
{
    g_autoptr(GHashTable) emptied = find_emptied(input);
    Merging self = {.input = input,
                    .merge = {.wanted = tree_new_beside(input->held),
                              .only_copies = g_ptr_array_new(),
                              .conflicts = g_ptr_array_new()},
                    .emptied = emptied};
    tree_reserve(self.merge.wanted, MAX(tree_size(input->held), tree_size(input->host)));
    TreeWalk walk = {.trees = {input->held, input->synced, input->host}};
    for (const char *path; (path = tree_walk_next(&walk));) {
        Sides sides = {.held = walk.at[0],
                       .synced = entry_if_attached(walk.at[1]),
                       .host = entry_if_attached(walk.at[2])};
        if (self.doomed && !path_below(path, self.doomed))
            self.doomed = NULL;
        if (!self.build_dir || !path_below(path, self.build_dir->path))
            self.build_dir = entry_has(sides.held, FLAG_BUILD_DIR) ? sides.held : NULL;

        /* An output that this run must not see stays as it is, under a mount. */
        if (entry_is_output(sides.held) && !self.doomed && scope_is_hidden(input->scope, path))
            append(&self, sides.held);
        else if (sides.host && sides.host->kind == ENTRY_DIRECTORY)
            merge_directory(&self, &sides);
        else if (sides.host)
            merge_file(&self, &sides);
        else if (sides.held)
            merge_absent(&self, &sides);
    }
    settle_directories(self.merge.wanted);
    return self.merge;
}

void merge_clear(Merge *merge)
{
    g_clear_pointer(&merge->wanted, tree_free);
    g_clear_pointer(&merge->only_copies, g_ptr_array_unref);
    g_clear_pointer(&merge->conflicts, g_ptr_array_unref);
}
