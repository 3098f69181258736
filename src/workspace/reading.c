#include "workspace/reading.h"

#include "base/path.h"
#include "base/text.h"
#include "share/inputs.h"
#include "share/tool.h"
#include "workspace/classify.h"

typedef struct {
    const Reading *reading;
    const Stage *stage;
    Tree *earlier;
    GHashTable *names; /* of the files that were read earlier */
    GHashTable *dirs;  /* path -> its flags */

    gboolean keeps_caches; /* the run has had a tool bring them up to date */
    Read read;
} Update;

static gboolean is_opened(const Update *self, const char *path)
{
    GHashTable *opened = self->reading->sighting->opened;
    return !opened || g_hash_table_contains(opened, path);
}

static gboolean has_run(const Update *self, const char *group, const char *directory)
{
    GHashTable *programs = self->reading->sighting->programs;
    g_autofree char *inside = directory ? path_join(self->stage->draft->path, directory) : NULL;
    g_autoptr(GList) all = programs ? g_hash_table_get_keys(programs) : NULL;
    for (const GList *program = all; program; program = program->next)
        if (inside ? path_below(program->data, inside) ||
                         tool_lists(group, "runtimes", path_name(program->data))
                   : g_str_equal(path_name(program->data), group))
            return TRUE;
    return !programs && directory;
}

static void note_directory(Update *self, const char *path, guint flags)
{
    flags |= GPOINTER_TO_UINT(g_hash_table_lookup(self->dirs, path));
    g_hash_table_insert(self->dirs, g_strdup(path), GUINT_TO_POINTER(flags));
}

static void note_unfollowed(Update *self, const char *path)
{
    if (!self->read.unfollowed)
        self->read.unfollowed = g_strdup(path);
}

static void note_change(Update *self, const Entry *old, const Entry *now)
{
    const Reading *reading = self->reading;
    gboolean is_alike =
        old->stat.inode && old->stat.inode == inputs_origin(now, self->stage->draft->steps);
    self->read.has_changed |= !is_alike;
    self->read.changes_plan |= !is_alike && (!now || entry_is_output(old));
    if (!inputs_follow(reading->step, old, now, reading->follows))
        note_unfollowed(self, old->path);
}

static Entry *add_input(Update *self, const Entry *entry, Hash digest)
{
    Entry *input =
        tree_add(self->read.inputs, entry->path, entry_is_file(entry) ? entry->kind : ENTRY_FILE);
    gboolean is_private = entry->role == ROLE_LENT || (entry_is_output(entry) && !entry->maker);
    input->role = entry->role;
    input->hash = digest;
    input->stat.inode = inputs_origin(entry, self->stage->draft->steps);
    input->flags = INPUT_READ | (is_private ? INPUT_PRIVATE : 0);
    gboolean is_manifest =
        self->reading->step->kind == STEP_DEPENDENCIES &&
        (files_have(FILES_MANIFESTS, entry->path) || files_have(FILES_HARMLESS, entry->path));
    g_autofree char *dir = path_parent(entry->path);
    if (entry->kind != ENTRY_SYMLINK && entry_is_file(entry) && !is_manifest)
        note_directory(self, dir, INPUT_READ);
    return input;
}

static void keep(Update *self, const Entry *old)
{
    if (entry_is_file(old))
        tree_add_copy(self->read.inputs, old);
}

static void add_read(Update *self, const Entry *entry, const Entry *old)
{
    const Reading *reading = self->reading;
    Hash digest = inputs_digest(entry, self->stage->draft->steps);
    gboolean was_read = entry_is_file(old) && entry_has(old, INPUT_READ);
    gboolean is_followed =
        (was_read && entry_has(old, INPUT_FOLLOWED)) || followed_has(reading->followed, entry);
    Addition addition = !entry_is_file(old) && inputs_may_add(entry)
                            ? inputs_judge_addition(reading->step, self->earlier, self->names,
                                                    entry, reading->follows)
                            : ADDITION_NONE;
    if (reading->is_idle && !was_read && !addition && entry->kind != ENTRY_SYMLINK) {
        keep(self, old);
        return;
    }
    Entry *input = add_input(self, entry, digest);
    input->flags |= is_followed ? INPUT_FOLLOWED : 0;
    /* A source that the step wrote is an input with the content that the step left. */
    if (entry_has(entry, FLAG_FRESH) && entry->role == ROLE_SOURCE)
        return;
    if (was_read && (old->kind != input->kind || !hash_equal(&old->hash, &digest)))
        note_change(self, old, entry);
    self->read.has_changed |= addition != ADDITION_NONE;
    if (addition == ADDITION_HIDING || (addition == ADDITION_BESIDE && !is_followed))
        note_unfollowed(self, entry->path);
}

static gboolean is_never_read(const Entry *entry)
{
    return entry_is_output(entry) && (output_is_log(entry) || output_is_note(entry) ||
                                      files_have(FILES_VOLATILE, entry->path));
}

/* Another step's output that this one has rewritten is an input with its earlier content. A
 * compiler or a linker reads nothing of what it replaces. */
static gboolean add_found(Update *self, const Entry *entry, const Entry *found)
{
    if (!entry_is_output(found) || !entry_is_file(found) || found->maker == entry->maker ||
        is_never_read(found) || !is_opened(self, entry->path) ||
        self->reading->step->kind == STEP_DEPENDENCIES || self->reading->step->kind == STEP_OTHER ||
        (classify_is_compiled(found) && !g_str_has_suffix(found->path, ".a")))
        return FALSE;
    add_input(self, found, found->hash);
    return TRUE;
}

static gboolean is_read(const Update *self, const Entry *entry)
{
    if (output_is_dependencies(entry)) {
        g_autofree char *family = family_of(entry->path);
        g_autofree char *group = g_strconcat("family ", family, NULL);
        return has_run(self, group, entry->path);
    }
    /* inotify does not report that a path went through a symlink. */
    if (entry->kind == ENTRY_SYMLINK && entry->role <= ROLE_LENT)
        return self->reading->step->kind != STEP_OTHER;
    gboolean is_fresh = entry_has(entry, FLAG_FRESH);
    if (!entry_is_file(entry) || entry->role == ROLE_MADE ||
        (is_fresh && entry_is_output(entry) && !entry->maker))
        return FALSE;
    return ((is_fresh && entry->role == ROLE_SOURCE) || is_opened(self, entry->path)) &&
           !is_never_read(entry);
}

static void visit(Update *self, const Entry *entry, const Entry *old, const Entry *found)
{
    const Step *step = self->reading->step;
    if (entry_is_directory(old) && old->flags)
        note_directory(self, old->path, old->flags);
    if (!entry_is_file(entry) && !output_is_dependencies(entry)) {
        if (entry && !entry_is_output(entry) && entry->role != ROLE_MADE &&
            is_opened(self, entry->path))
            note_directory(self, entry->path,
                           INPUT_LISTED | (step->kind == STEP_DEPENDENCIES ? 0 : INPUT_READ));
        if (!entry_is_file(old) || !entry_has(old, INPUT_READ))
            return;
        if (g_str_equal(old->path, INPUT_HEAD) ||
            (step->kind == STEP_CACHE && entry_has(old, INPUT_PRIVATE)))
            keep(self, old);
        else if (!found)
            note_change(self, old, NULL);
    } else if (entry_is_output(entry) && entry->maker == step->maker) {
        if (entry_is_file(old) || !found || !add_found(self, entry, found))
            keep(self, old);
    } else if (is_read(self, entry)) {
        add_read(self, entry, old);
    } else {
        keep(self, old);
    }
}

/* go asks git in every build, and cargo reruns a build script that has asked for that. */
static void add_head(Update *self)
{
    const Reading *reading = self->reading;
    StepKind kind = reading->step->kind;
    GHashTable *opened = reading->sighting->opened;
    gboolean has_looked =
        opened ? g_hash_table_contains(opened, ".git/HEAD") : !reading->sighting->programs;
    if (kind == STEP_DEPENDENCIES || kind == STEP_OTHER ||
        (reading->is_idle && !tree_find(self->earlier, INPUT_HEAD)) ||
        !(has_run(self, "git", NULL) || (has_looked && kind != STEP_CACHE)))
        return;
    const Entry *old = tree_find(self->earlier, INPUT_HEAD);
    Entry *head = tree_add(self->read.inputs, INPUT_HEAD, ENTRY_FILE);
    head->hash = inputs_digest_head(reading->head);
    head->role = ROLE_MADE;
    head->flags = INPUT_READ | (followed_has_all(reading->followed) ? INPUT_FOLLOWED : 0);
    if (entry_is_file(old) && !hash_equal(&old->hash, &head->hash) && kind != STEP_CACHE)
        note_change(self, old, old);
}

/* Returns the entry's path if nothing below it is a separate input; else NULL. */
static const char *skip_inside(const Update *self, const Entry *entry)
{
    return entry && (output_is_dependencies(entry) ||
                     (entry->role == ROLE_MADE && entry_is_directory(entry)) ||
                     (entry_is_directory(entry) && self->keeps_caches &&
                      strings_contain(self->reading->owners->caches, entry->path)))
               ? entry->path
               : NULL;
}

/* Notes unread files by name, so that they do not count as added in a later comparison. */
static void add_names(Update *self)
{
    const Reading *reading = self->reading;
    Tree *inputs = self->read.inputs;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, self->dirs);
    for (gpointer path, flags; g_hash_table_iter_next(&iter, &path, &flags);) {
        const Tree *tree = self->stage->tree;
        const Entry *dir = tree_find(tree, path);
        if (!entry_is_directory(dir))
            continue;
        tree_add(inputs, path, ENTRY_DIRECTORY)->flags = (guint16)GPOINTER_TO_UINT(flags);
        for (const Entry *child = dir + 1, *end = tree_end_of(tree, dir); child < end;
             child = tree_end_of(tree, child))
            if (entry_is_directory(child) && child->role <= ROLE_LENT &&
                !g_hash_table_contains(self->dirs, child->path))
                tree_add(inputs, child->path, ENTRY_DIRECTORY);
    }
    tree_finish(inputs);
    g_autoptr(GHashTable) names = inputs_list_names(inputs);
    g_autoptr(GPtrArray) present = g_ptr_array_new();
    for (TreeWalk walk = {.trees = {self->stage->tree, inputs}};
         reading->step->additions != ADDITIONS_NEVER && tree_walk_next(&walk);) {
        Entry *entry = walk.at[0];
        if (walk.at[1] || !inputs_may_add(entry) ||
            (entry_is_output(entry) && entry->maker == reading->step->maker) ||
            !inputs_judge_addition(reading->step, inputs, names, entry, NULL))
            continue;
        g_ptr_array_add(present, entry);
        /* A file that shadows another is not read until something else makes the tool look. */
        Addition addition = entry_has(entry, FLAG_FRESH)
                                ? ADDITION_NONE
                                : inputs_judge_addition(reading->step, self->earlier, self->names,
                                                        entry, reading->follows);
        self->read.has_changed |= addition != ADDITION_NONE;
        if (addition == ADDITION_HIDING)
            note_unfollowed(self, entry->path);
    }
    for (guint i = 0; i < present->len; i++)
        tree_add(inputs, ((Entry *)present->pdata[i])->path, ENTRY_FILE);
    tree_finish(inputs);
}

Read reading_update(const Reading *reading)
{
    const Stage *stage = reading->owners->stage;
    g_autoptr(Tree) earlier = reading->earlier ? tree_copy(reading->earlier) : tree_new_root();
    g_autoptr(GHashTable) names = inputs_list_names(earlier);
    g_autoptr(GHashTable) dirs = string_set_new();
    Update self = {.reading = reading,
                   .stage = stage,
                   .earlier = earlier,
                   .names = names,
                   .dirs = dirs,
                   .read = {.inputs = tree_new_root()}};
    for (guint i = 0; i < reading->owners->tools->len; i++)
        self.keeps_caches |= tool_kind(reading->owners->tools->pdata[i]) == STEP_CACHE;
    const char *skipped = NULL;
    TreeWalk walk = {.trees = {stage->tree, earlier, reading->owners->effects->found}};
    for (const char *path; (path = tree_walk_next(&walk));) {
        if (skipped && path_below(path, skipped))
            continue;
        skipped = skip_inside(&self, walk.at[0]);
        visit(&self, walk.at[0], walk.at[1], walk.at[2]);
    }
    add_head(&self);
    add_names(&self);
    return self.read;
}

void read_clear(Read *read)
{
    g_clear_pointer(&read->inputs, tree_free);
    g_free(read->unfollowed);
}

GPtrArray *reading_list_watched(const Tree *tree, gboolean with_git)
{
    GPtrArray *dirs = strings_new();
    for (const Entry *entry = tree_entry(tree, 0), *end = entry + tree_size(tree); entry < end;) {
        gboolean is_whole = entry_has(entry, FLAG_UNIT) || output_is_dependencies(entry) ||
                            (entry_is_directory(entry) && entry->role == ROLE_MADE);
        if (entry_is_directory(entry) &&
            (!is_whole || (with_git && g_str_equal(entry->path, ".git"))))
            g_ptr_array_add(dirs, g_strdup(entry->path));
        entry = is_whole ? tree_end_of(tree, entry) : entry + 1;
    }
    return dirs;
}
