#include "workspace/owners.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/tool.h"

#define CACHE_TAG "CACHEDIR.TAG"
#define STRANGE "what another command has left in them"

enum {
    MAX_TAG_DISTANCE = 3 /* target/TRIPLE/debug/.fingerprint */
};

typedef struct {
    Owners *owners;
    const char *line;
    GPtrArray *cache_tools; /* the tool of each of the caches */
    /* The dependency directory and the cache that hold the present entry. */
    const Entry *dependencies;
    guint cache; /* the cache's index, or the number of caches if there is none */
} Walk;

static Step *obtain(const Owners *self, StepKind kind, const char *line)
{
    GPtrArray *steps = self->stage->draft->steps;
    Step *step = steps_find(steps, line);
    if (!step)
        g_ptr_array_add(steps, step = step_new(kind, line));
    return step;
}

static Step *obtain_cache(const Owners *self, const char *tool, const char *place)
{
    g_autofree char *line = cache_line(tool, place);
    Step *step = obtain(self, STEP_CACHE, line);
    text_replace(&step->tool, tool);
    text_replace(&step->place, place);
    return step;
}

static void note_writer(Owners *self, Step *step)
{
    if (!g_ptr_array_find(self->writers, step, NULL))
        g_ptr_array_add(self->writers, step);
}

/* A later run of a build repairs its outputs. That is not so for a step whose directory counts as a
 * whole. */
void owners_spoil(Step *step)
{
    if (!step || step->kind == STEP_OTHER)
        return;
    step->is_changed = TRUE;
    if ((step->kind == STEP_CACHE || step->kind == STEP_DEPENDENCIES) && !*step->flaw)
        text_replace(&step->flaw, STRANGE);
}

const char *owners_find_line(const Owners *self)
{
    const Request *request = self->request;
    return request && self->tools->len > 0
               ? request_find_line(request, self->stage->tree, self->stage->draft->steps)
               : NULL;
}

static char *find_tagged(const Tree *tree, const char *marker)
{
    g_autofree char *dir = g_strdup(marker);
    char *slash;
    for (guint i = 0; i < MAX_TAG_DISTANCE && (slash = strrchr(dir, '/')); i++) {
        *slash = '\0';
        g_autofree char *tag = path_join(dir, CACHE_TAG);
        if (entry_is_output(tree_find(tree, tag)))
            return g_steal_pointer(&dir);
    }
    return path_parent(marker);
}

static void find_caches(Walk *walk, const char *tool)
{
    const Tree *tree = walk->owners->stage->tree;
    g_autofree char *beside = presets_text(tool, "cache_beside");
    g_autofree char *place = presets_text(tool, "cache");
    for (guint i = 0; (beside || *place != '/') && i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (!entry_is_directory(entry) || entry->role != ROLE_INTERMEDIATE ||
            !(beside ? g_str_equal(path_name(entry->path), beside)
                     : g_str_has_suffix(entry->path, place)))
            continue;
        g_autofree char *root = beside ? find_tagged(tree, entry->path) : g_strdup(entry->path);
        if (!*root || path_below_any(root, walk->owners->caches))
            continue;
        g_ptr_array_add(walk->owners->caches, g_steal_pointer(&root));
        g_ptr_array_add(walk->cache_tools, g_strdup(tool));
    }
}

/* Files in /berth/cache are in no tree, so they are assigned by directory name. */
static void assign_outer_cache(Owners *self, const char *tool)
{
    g_autofree char *place = presets_text(tool, "cache");
    if (!place || *place != '/' || !strings_contain(self->effects->caches, place + 1))
        return;
    g_autofree char *line = cache_line(tool, place);
    if (self->request && strings_contain(self->tools, tool))
        note_writer(self, obtain_cache(self, tool, place));
    else
        owners_spoil(steps_find(self->stage->draft->steps, line));
}

static gboolean is_cached(const Entry *entry)
{
    return entry->role == ROLE_INTERMEDIATE || entry_is_directory(entry) ||
           g_str_equal(path_name(entry->path), CACHE_TAG);
}

static Step *pick_installer(const Walk *walk, const Step *former)
{
    const Owners *self = walk->owners;
    g_autofree char *family = family_of(walk->dependencies->path);
    g_autofree char *line = family_line(family);
    if (g_strcmp0(family, self->request->family) == 0)
        return obtain(self, STEP_DEPENDENCIES, line);
    /* A script that installs can be identified only by the script itself. */
    return walk->line && self->request->kind == STEP_BUILD &&
                   (self->effects->installed || (former && g_str_equal(former->line, walk->line)))
               ? obtain(self, STEP_BUILD, walk->line)
               : NULL;
}

/* Picks the step that owns the entry. NULL stands for STEP_OTHER. */
static Step *pick(const Walk *walk, const Entry *entry, Step *former)
{
    const Owners *self = walk->owners;
    const Request *request = self->request;
    if (!request)
        return NULL;
    if (walk->dependencies)
        return pick_installer(walk, former);
    if (walk->cache < self->caches->len) {
        const char *tool = walk->cache_tools->pdata[walk->cache];
        return is_cached(entry) && strings_contain(self->tools, tool)
                   ? obtain_cache(self, tool, self->caches->pdata[walk->cache])
                   : NULL;
    }
    if (!walk->line || output_is_private(entry))
        return NULL;
    gboolean is_tool = *request->tool != '\0', is_note = output_is_note(entry);
    if (former && is_tool &&
        (is_note ? former->kind == STEP_BUILD && request->kind == STEP_CONFIGURE
                 : former->kind == STEP_CONFIGURE && request->kind == STEP_BUILD))
        return former;
    return obtain(self, request->kind, walk->line);
}

static void note_transfer(const Walk *walk, const Entry *found, Step *former, Step *owner)
{
    if (walk->dependencies && files_have_above(FILES_LITTER, found->path))
        return;
    if (former && former->kind == STEP_CONFIGURE && output_is_note(found))
        former->is_partial = TRUE;
    else
        owners_spoil(former);
    if (owner &&
        (walk->dependencies ? !walk->owners->request->is_afresh : owner->kind == STEP_CACHE))
        text_replace(&owner->flaw, STRANGE);
}

/* `found` is the output that was there before, or NULL. */
static void hand_over(const Walk *walk, Entry *entry, const Entry *found)
{
    Owners *self = walk->owners;
    Step *former =
        found && found->maker ? steps_find_maker(self->stage->draft->steps, found->maker) : NULL;
    Step *owner = pick(walk, entry, former);
    if (output_is_thing(entry) || !found)
        entry->maker = owner ? owner->maker : 0;
    if (!output_is_thing(entry))
        return;
    /* A build and its configure step each touch some of the other's files. */
    if (owner && (owner->kind == STEP_BUILD || owner->kind == STEP_CONFIGURE) &&
        g_strcmp0(owner->line, walk->line) != 0) {
        if (owner->kind == STEP_CONFIGURE && !g_ptr_array_find(self->reconfigured, owner, NULL))
            g_ptr_array_add(self->reconfigured, owner);
        return;
    }
    if (found && owner != former && output_is_thing(found))
        note_transfer(walk, found, former, owner);
    note_writer(self, owner ? owner : obtain(self, STEP_OTHER, ""));
    if (owner)
        return;
    gboolean is_in_cache = walk->cache < self->caches->len;
    self->has_private |= !is_in_cache || !entry_is_replaceable(entry);
    self->has_withheld |=
        !is_in_cache && entry->role == ROLE_RESULT && !files_have(FILES_LOGS, entry->path);
}

static void enter(Walk *walk, const Entry *entry)
{
    const GPtrArray *caches = walk->owners->caches;
    if (!walk->dependencies || !path_below(entry->path, walk->dependencies->path))
        walk->dependencies = output_is_dependencies(entry) ? entry : NULL;
    for (walk->cache = 0; walk->cache < caches->len; walk->cache++)
        if (path_below(entry->path, caches->pdata[walk->cache]))
            break;
}

/* A cache that has lost a part can no longer be shared. */
static void check_cache(const Walk *walk, const Entry *entry)
{
    const Owners *self = walk->owners;
    if (walk->cache == self->caches->len || entry->maker || !entry_has(entry, FLAG_UNIT))
        return;
    g_autofree char *line =
        cache_line(walk->cache_tools->pdata[walk->cache], self->caches->pdata[walk->cache]);
    owners_spoil(steps_find(self->stage->draft->steps, line));
}

static void note_removal(const Walk *walk, const Entry *found)
{
    Step *former = steps_find_maker(walk->owners->stage->draft->steps, found->maker);
    const Request *request = walk->owners->request;
    if (!former || !output_is_thing(found) || output_is_note(found) ||
        files_have_above(FILES_LITTER, found->path))
        return;
    gboolean is_its_own = g_ptr_array_find(walk->owners->writers, former, NULL) ||
                          (request && former->kind == STEP_CACHE &&
                           strings_contain(walk->owners->tools, former->tool));
    if (!is_its_own)
        owners_spoil(former);
}

void owners_assign(Owners *self)
{
    g_autoptr(GPtrArray) cache_tools = strings_new();
    g_autoptr(GPtrArray) tools = tools_with_caches();
    Walk walk = {.owners = self, .line = owners_find_line(self), .cache_tools = cache_tools};
    self->writers = g_ptr_array_new();
    self->reconfigured = g_ptr_array_new();
    self->caches = strings_new();
    for (guint i = 0; i < tools->len; i++) {
        find_caches(&walk, tools->pdata[i]);
        assign_outer_cache(self, tools->pdata[i]);
    }
    const Tree *tree = self->stage->tree, *found = self->effects->found;
    for (TreeWalk both = {.trees = {tree, found}}; tree_walk_next(&both);) {
        if (!entry_is_output(both.at[0]))
            continue;
        enter(&walk, both.at[0]);
        if (entry_has(both.at[0], FLAG_FRESH))
            hand_over(&walk, both.at[0], entry_is_output(both.at[1]) ? both.at[1] : NULL);
    }
    for (TreeWalk both = {.trees = {tree, found}}; tree_walk_next(&both);) {
        if (entry_has(both.at[0], FLAG_UNIT)) {
            enter(&walk, both.at[0]);
            check_cache(&walk, both.at[0]);
        }
        if (both.at[1] && !entry_is_output(both.at[0]))
            note_removal(&walk, both.at[1]);
    }
}

void owners_clear(Owners *self)
{
    g_clear_pointer(&self->writers, g_ptr_array_unref);
    g_clear_pointer(&self->reconfigured, g_ptr_array_unref);
    g_clear_pointer(&self->caches, g_ptr_array_unref);
}
