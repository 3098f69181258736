#include "workspace/sync.h"

#include <errno.h>
#include <fcntl.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/widening.h"
#include "share/tool.h"
#include "tree/ignore.h"
#include "workspace/host_dirs.h"

typedef struct {
    Entry *synced; /* either may be NULL */
    const Entry *held;
    gboolean is_export;
} Pending;

/* Paths that are reported together in one line. */
typedef struct {
    const char *first;
    guint count;
} Group;

typedef struct {
    const Sync *sync;
    const SyncOut *what;
    SyncedOut *result;
    WriteBack write_back;
    HostDirs dirs;
    GArray *removals;
    GArray *writes;
    Group spared;
    Group native;
    Group failed;
    int failure; /* the errno of the first failure */
} Out;

static void count(Group *group, const char *path)
{
    if (group->count++ == 0)
        group->first = path;
}

static gboolean is_in_checkout(const Entry *synced)
{
    return synced && synced->role != ROLE_UNSEEN && synced->role != ROLE_MADE &&
           (synced->role != ROLE_LENT || synced->kind == ENTRY_DIRECTORY) &&
           !entry_has(synced, FLAG_INCOMING);
}

/* Whether a change to an entry with this role and these flags is synced out without an export. */
static gboolean comes_out(const Out *self, const Entry *entry)
{
    if (entry->role == ROLE_SOURCE)
        return self->what->with_sources;
    return self->what->with_results && (entry_has(entry, FLAG_BUILD_DIR) ||
                                        (entry->role == ROLE_RESULT &&
                                         !scope_is_output(self->sync->lister.scope, entry->path)));
}

static gboolean differs(const Entry *synced, const Entry *held)
{
    if (!is_in_checkout(synced) || entry_has(synced, FLAG_DETACHED) ||
        !entry_same_content(synced, held) || entry_mode(synced) != entry_mode(held))
        return TRUE;
    if (held->kind == ENTRY_DIRECTORY)
        return entry_has(held, FLAG_BUILD_DIR) && !entry_has(synced, FLAG_BUILD_DIR);
    return held->role == ROLE_RESULT && entry_has(held, FLAG_FRESH) &&
           entry_has(synced, FLAG_WRITTEN) && synced->stat.mtime != held->stat.mtime;
}

static gboolean is_written(const Out *self, const Pending *pending)
{
    const Entry *held = pending->held;
    if (!*held->path || held->role == ROLE_LENT || held->role == ROLE_MADE ||
        !differs(pending->synced, held))
        return FALSE;
    if (pending->is_export && entry_is_output(held))
        return TRUE;
    if (!entry_has(held, FLAG_FRESH) && entry_is_output(held) &&
        (self->what->only_fresh ||
         (held->maker && held->maker == self->sync->lister.stage->draft->unproven &&
          entry_is_file(held))))
        return FALSE;
    return comes_out(self, held);
}

static void find_pending(Out *self)
{
    const Lister *lister = &self->sync->lister;
    const GPtrArray *exports = self->what->exports;
    const char *removed = NULL, *unit = NULL, *exported = NULL;
    guint next_export = 0;
    TreeWalk walk = {.trees = {*self->sync->synced, lister->stage->tree}};
    for (const char *path; (path = tree_walk_next(&walk));) {
        removed = removed && path_below(path, removed) ? removed : NULL;
        exported = exported && path_below(path, exported) ? exported : NULL;
        for (; exports && next_export < exports->len &&
               path_compare(exports->pdata[next_export], path) <= 0;
             next_export++)
            exported =
                !exported && g_str_equal(exports->pdata[next_export], path) ? path : exported;
        if (unit && path_below(path, unit))
            continue;
        Pending pending = {.synced = walk.at[0], .held = walk.at[1], .is_export = exported != NULL};
        const Entry *synced = pending.synced;
        unit = entry_has(pending.held, FLAG_UNIT) ? path : NULL;

        gboolean is_gone =
            is_in_checkout(synced) &&
            (!pending.held || entry_is_directory(synced) != entry_is_directory(pending.held));
        gboolean removes =
            is_gone &&
            (removed || (!entry_has(synced, FLAG_DETACHED) &&
                         (comes_out(self, synced) || (exported && entry_is_output(synced)))));
        gboolean writes = pending.held && is_written(self, &pending);
        removes |= is_gone && writes;
        if (!(removes || writes) || !scope_may_write_back(lister->scope, path))
            continue;
        if (removes)
            g_array_append_val(self->removals, pending);
        if (removes && !removed && synced->kind == ENTRY_DIRECTORY)
            removed = path;
        if (writes)
            g_array_append_val(self->writes, pending);
    }
}

/* The checkout's file wins, and the next sync in takes it for the user's change. */
static void concede(Out *self, Entry *synced, const Entry *held)
{
    /* An ignored file that left the list would be hidden from now on. */
    if (synced && !held && entry_is_output(synced))
        synced->flags |= FLAG_INCOMING;
    else if (synced)
        synced->kind = ENTRY_NONE;
    if (!held)
        return;
    Entry *entry = tree_add_copy(self->dirs.updates, held);
    entry->flags = 0;
    entry->stat = (FileStat){0};
}

static gboolean tell_conflict(Out *self, const char *path, const char *cause, Entry *synced,
                              const Entry *held, GError **error)
{
    self->result->conflicts++;
    if (!sync_tell_conflict(self->sync, path, held != NULL, cause, error))
        return FALSE;
    concede(self, synced, held);
    return TRUE;
}

/* An output that cannot be synced out waits in the workspace. */
static void hold_back(Out *self, const Pending *pending, Group *group, const char *path)
{
    self->result->spared += pending->is_export != 0;
    if (entry_has(pending->held, FLAG_FRESH) || pending->is_export)
        count(group, path);
}

/* After a failure: whether a running command may have removed or replaced the file since it was
 * collected. The next sync out then finds what is there. */
static gboolean may_have_gone(const Out *self)
{
    return self->sync->lister.stage->is_shared && (file_was_absent() || errno == EINVAL);
}

static gboolean settle(Out *self, const Pending *pending, const Carry *carry, Carried outcome,
                       GError **error)
{
    const Entry *either = carry->wanted ? carry->wanted : pending->synced;
    if (outcome == CARRY_FAILED && may_have_gone(self))
        return TRUE;
    if (outcome == CARRY_FAILED && entry_is_output(either)) {
        self->failure = self->failed.count ? self->failure : errno;
        self->result->conflicts++;
        count(&self->failed, either->path);
        return TRUE;
    }
    if (entry_is_output(either) && (!carry->synced || entry_is_replaceable(either))) {
        hold_back(self, pending, &self->spared, either->path);
        return TRUE;
    }
    g_autofree char *cause =
        outcome == CARRY_CONFLICT
            ? NULL
            : g_strdup_printf("cannot write back '%s': %s", either->path, g_strerror(errno));
    return tell_conflict(self, either->path, cause, (Entry *)carry->synced, carry->wanted, error);
}

static gboolean is_in_build_directory(const Tree *synced, const char *path)
{
    g_autofree char *dir = path_parent(path);
    return *dir && (entry_has(tree_find(synced, dir), FLAG_BUILD_DIR) ||
                    is_in_build_directory(synced, dir));
}

/* In a copy, a file that the store has lost looks like one that the command deleted. A command
 * that cleans removes whole directories, or what a build has made. For a secret or a database,
 * one of these two signs is too little. */
static gboolean may_be_lost(const Out *self, const Entry *result)
{
    const Stage *stage = self->sync->lister.stage;
    if (!stage->draft->is_copy)
        return FALSE;
    g_autofree char *dir = path_parent(result->path);
    gboolean has_directory = entry_is_directory(tree_find(stage->tree, dir));
    const Entry *found = self->what->found ? tree_find(self->what->found, result->path) : NULL;
    gboolean is_built =
        (found && found->maker) || is_in_build_directory(*self->sync->synced, result->path);
    return output_is_private(result) ? has_directory || !is_built : has_directory && !is_built;
}

/* A result that berth wrote needs no copy, unless damage to the store may be what changed it. */
static Keep choose_keep(const Out *self, const Entry *synced, const Entry *wanted)
{
    const Hash *written = wanted && synced && self->what->written
                              ? g_hash_table_lookup(self->what->written, synced->path)
                              : NULL;
    if (written && hash_equal(written, &synced->hash))
        return KEEP_IF_CUT_SHORT;
    if (!entry_is_output(synced) || !entry_has(synced, FLAG_WRITTEN))
        return KEEP_ALWAYS;
    if (entry_is_replaceable(synced))
        return KEEP_NEVER;
    if (entry_has(synced, FLAG_DETACHED))
        return KEEP_ALWAYS;
    if (output_is_log(synced))
        return KEEP_NEVER;
    return wanted ? KEEP_IF_CUT_SHORT : may_be_lost(self, synced) ? KEEP_ALWAYS : KEEP_NEVER;
}

static gboolean carry_file(Out *self, const Pending *pending, const Entry *wanted, GError **error)
{
    const Sync *sync = self->sync;
    Entry *synced =
        is_in_checkout(pending->synced) && entry_is_file(pending->synced) ? pending->synced : NULL;
    const char *path = wanted ? wanted->path : pending->synced->path;
    if (path_below(path, CONFIG_NAME) &&
        widening_loosens_config(sync->lister.checkout->root, sync->lister.stage->workspace_path))
        return tell_conflict(self, path,
                             "the command's " CONFIG_NAME
                             " would loosen later runs, so it is not written back",
                             synced, wanted, error);

    Carry carry = {.synced = synced, .wanted = wanted, .keep = choose_keep(self, synced, wanted)};
    auto_fd int parent = carry.parent = file_open_parent_at(self->what->root, path, &carry.name);
    gboolean is_absent = parent < 0 && file_was_absent();
    Entry now = {0};
    Carried outcome = parent >= 0  ? write_back_file(&self->write_back, &carry, &now)
                      : !is_absent ? CARRY_FAILED
                      : wanted     ? CARRY_CONFLICT
                                   : CARRY_NEEDLESS;
    if (outcome < CARRY_NEEDLESS)
        return settle(self, pending, &carry, outcome, error);
    self->result->written += outcome == CARRY_DONE;
    if (outcome == CARRY_DONE && entry_is_source(wanted) && self->what->written)
        g_hash_table_insert(self->what->written, g_strdup(path),
                            g_memdup2(&now.hash, sizeof now.hash));
    if (synced)
        synced->kind = ENTRY_NONE;
    if (wanted)
        tree_add_copy(self->dirs.updates, &now)->flags |= wanted->flags & FLAG_REBUILT;
    return TRUE;
}

static gboolean carry_out(Out *self, const Pending *pending, GError **error)
{
    const Entry *held = pending->held;
    const char *culprit = NULL;
    g_autofree char *dir =
        held->kind == ENTRY_DIRECTORY ? g_strdup(held->path) : path_parent(held->path);
    if (held->kind == ENTRY_DIRECTORY && entry_is_directory(pending->synced) &&
        is_in_checkout(pending->synced) && !entry_has(pending->synced, FLAG_DETACHED) &&
        entry_mode(pending->synced) != entry_mode(held))
        host_dirs_change_mode(&self->dirs, pending->synced, held);
    HostDirState state = host_dirs_attach(&self->dirs, dir, &culprit);
    if (held->role == ROLE_SOURCE && entry_is_file(held)) {
        /* A new source is synced out even where the user has removed its directory. */
        auto_fd int made = state == HOST_DIR_GONE && !pending->synced
                               ? dir_make_at(self->what->root, dir, 0777)
                               : -1;
        return carry_file(self, pending, held, error);
    }
    if (state == HOST_DIR_NATIVE)
        hold_back(self, pending, &self->native, culprit);
    else if (state == HOST_DIR_BLOCKED && entry_is_output(held))
        hold_back(self, pending, &self->spared, culprit ? culprit : held->path);
    if (state != HOST_DIR_READY || held->kind == ENTRY_DIRECTORY)
        return TRUE;
    /* berth wrote the .gitignore of a build directory. */
    gboolean is_taken = g_str_equal(path_name(held->path), ".gitignore") &&
                        entry_has(tree_find(self->sync->lister.stage->tree, dir), FLAG_UNIGNORED);
    return is_taken || carry_file(self, pending, held, error);
}

/* By lifting an ignore rule, a command that still runs could have the user's secrets brought in. */
static gboolean must_wait(const Out *self, const Entry *entry)
{
    return self->what->written && ignore_is_rule_file(entry->path);
}

static gboolean carry_all(Out *self, GError **error)
{
    Observer *observer = self->sync->lister.observer;
    /* Removals come first, deepest first: they make room where a file replaces a directory, or the
     * reverse. */
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (guint i = self->removals->len; i-- > 0;) {
        const Pending *pending = &g_array_index(self->removals, Pending, i);
        if (must_wait(self, pending->synced) ||
            (waiting->len > 0 &&
             path_below(waiting->pdata[waiting->len - 1], pending->synced->path)))
            g_ptr_array_add(waiting, (char *)pending->synced->path);
        else if (pending->synced->kind == ENTRY_DIRECTORY)
            host_dirs_remove(&self->dirs, pending->synced);
        else if (!carry_file(self, pending, NULL, error))
            return FALSE;
    }
    for (guint i = 0; i < self->writes->len; i++) {
        const Pending *pending = &g_array_index(self->writes, Pending, i);
        /* What stays in the checkout for now is in the way of what replaces it. */
        if (must_wait(self, pending->held))
            g_ptr_array_add(waiting, (char *)pending->held->path);
        else if (!path_below_any(pending->held->path, waiting) && !carry_out(self, pending, error))
            return FALSE;
        observer->progress(observer, "copying out", i + 1, self->writes->len);
    }
    return TRUE;
}

static void tell_held_back(const Out *self)
{
    Observer *observer = self->sync->lister.observer;
    g_autofree char *spared = text_name_first(self->spared.first, self->spared.count);
    g_autofree char *failed = text_name_first(self->failed.first, self->failed.count);
    if (self->native.count > 0)
        observer_tell(observer, NOTICE_WARNING,
                      "'%s' in the checkout was made without berth, so it is left alone and this "
                      "build stays inside; "
                      "remove it to have the build come out",
                      self->native.first);
    if (spared)
        observer_tell(observer, NOTICE_WARNING,
                      "the checkout has its own %s, which berth never overwrites; the command's "
                      "stays inside until you remove yours",
                      spared);
    if (failed)
        observer_tell(observer, NOTICE_WARNING, "cannot copy out %s: %s; the next run tries again",
                      failed, g_strerror(self->failure));
}

gboolean sync_out(const Sync *self, const SyncOut *what, SyncedOut *result, GError **error)
{
    const Stage *stage = self->lister.stage;
    g_autoptr(GArray) removals = g_array_new(FALSE, FALSE, sizeof(Pending));
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(Pending));
    g_autoptr(Tree) updates = tree_new_beside(*self->synced);
    g_autoptr(GHashTable) states = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(Relocations) relocations;
    relocations_init(&relocations, stage->dir->store, self->path, stage->workspace_path);
    *result = (SyncedOut){0};
    Out out = {.sync = self,
               .what = what,
               .result = result,
               .write_back = {.workspace = stage->workspace,
                              .kept = self->kept,
                              .outward = relocations.outward,
                              .observer = self->lister.observer},
               .dirs = {.sync = self, .root = what->root, .updates = updates, .states = states},
               .removals = removals,
               .writes = writes};
    find_pending(&out);
    gboolean done = carry_all(&out, error);
    tell_held_back(&out);
    if (removals->len + writes->len > 0) {
        tree_add_all(*self->synced, updates);
        tree_finish(*self->synced);
    }
    return done;
}

gboolean sync_keep_unfinished(const Sync *self, guint *files, GError **error)
{
    WriteBack copier = {.workspace = self->lister.stage->workspace, .kept = self->kept};
    *files = 0;
    for (TreeWalk walk = {.trees = {*self->synced, self->lister.stage->tree}};
         tree_walk_next(&walk);) {
        const Entry *synced = walk.at[0], *held = walk.at[1];
        if (!entry_is_file(held) || held->role != ROLE_SOURCE ||
            (synced && entry_same_content(synced, held)) ||
            !scope_may_write_back(self->lister.scope, held->path))
            continue;
        if (!write_back_keep(&copier, "unfinished", held->path, error))
            return FALSE;
        ++*files;
    }
    return TRUE;
}
