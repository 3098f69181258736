#include "gitwrite/git_write.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "gitwrite/copy.h"
#include "gitwrite/filters.h"
#include "gitwrite/git_objects.h"
#include "gitwrite/moves.h"
#include "gitwrite/position.h"
#include "policy/rules.h"

#define COPIES "git"
#define OWNER_FILE "owner.json" /* written last, so a copy without it holds nothing */

enum {
    MAX_NAMED = 10
};

struct GitWrite {
    GitWriteContext context;
    char *run;
    char *place;
    char *dir;             /* the command's .git */
    char *start;           /* a copy of `dir` as it was at the start */
    char *scratch;         /* for git_objects_gather() */
    gboolean is_recovered; /* an earlier run made this copy */
    int lock;
    int head_watch;
    Host *host;
    char *no_commit;
    char *workspace;
    GPtrArray *staged; /* the files of the workspace whose entries in the index are new */
};

static GitWrite *git_write_new(const GitWriteContext *context, const char *run)
{
    GitWrite *self = g_new(GitWrite, 1);
    char *place = g_build_filename(context->store->path, COPIES, run, NULL);
    *self = (GitWrite){.context = *context,
                       .run = g_strdup(run),
                       .place = place,
                       .dir = path_join(place, "copy"),
                       .start = path_join(place, "start"),
                       .scratch = path_join(place, "scratch"),
                       .staged = strings_new(),
                       .lock = -1,
                       .head_watch = -1};
    return self;
}

void git_write_free(GitWrite *self)
{
    fd_close(&self->lock);
    fd_close(&self->head_watch);
    g_clear_pointer(&self->host, host_free);
    g_free(self->run);
    g_free(self->place);
    g_free(self->dir);
    g_free(self->start);
    g_free(self->scratch);
    g_free(self->no_commit);
    g_free(self->workspace);
    g_ptr_array_unref(self->staged);
    g_free(self);
}

static void mention_missing_hooks(const GitWrite *self, const Policy *policy, const char *workspace)
{
    g_autofree char *hooks = git_copy_find_missing_hooks(self->host, policy, workspace);
    if (!hooks)
        return;
    g_autofree char *path = g_canonicalize_filename(hooks, self->context.checkout->root);
    g_autofree char *flag =
        text_quote_command((char *[]){(char *)(g_path_is_absolute(hooks) ? "--ro" : "--input"),
                                      *policy->directory ? path : hooks, NULL});
    observer_tell(self->context.observer, NOTICE_WARNING,
                  "git's hooks in '%s' are not inside, so they do not run; add %s", hooks, flag);
}

GitWrite *git_write_start(const GitWriteContext *context, const char *run, const Policy *policy,
                          const Sources *sources, const char *workspace, GError **error)
{
    g_autoptr(GitWrite) self = git_write_new(context, run);
    g_autofree char *metadata = path_join(self->place, OWNER_FILE);
    g_autoptr(json_t) owner =
        json_pack("{ss so}", "checkout", path_name(context->store->checkout_dir), "repository",
                  json_bytes(context->checkout->common_dir));
    if (!store_check_present(context->store, error) ||
        (self->lock = lock_make_dir(self->place, error)) < 0 ||
        !(self->host = host_open(context->checkout, error)) ||
        !git_copy_make(self->host, policy, sources, self->dir, self->start, error) ||
        !json_write(metadata, owner, error)) {
        error_prefix(error, "cannot make a private copy of .git");
        return NULL;
    }
    self->workspace = g_strdup(workspace);
    mention_missing_hooks(self, policy, workspace);
    g_autofree char *head = path_join(self->dir, "HEAD");
    self->head_watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (inotify_add_watch(self->head_watch, head, IN_OPEN | IN_ONESHOT) < 0)
        fd_close(&self->head_watch);
    return g_steal_pointer(&self);
}

const char *git_write_dir(const GitWrite *self)
{
    return self->dir;
}

void git_write_add_rules(const GitWrite *self, GPtrArray *rules)
{
    g_autofree char *typed = host_find_lfs_objects(self->host);
    g_autofree char *objects = resolve_to_path(typed);
    /* A directory elsewhere may be denied, or hold the files of other repositories. */
    if (path_below(objects, self->context.checkout->common_dir) &&
        g_file_test(objects, G_FILE_TEST_IS_DIR))
        rules_add(rules, RULE_HOST, ACCESS_READ_ONLY, FILTERS_LFS_OBJECTS, objects, ORIGIN_DEFAULT);
}

static void list_staged(GitWrite *self, Entries *before, Entries *after)
{
    auto_fd int workspace = file_open_at(AT_FDCWD, self->workspace, O_PATH | O_DIRECTORY, 0);
    g_autoptr(GPtrArray) paths = entries_compare(before, after);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const IndexEntry *entry = g_tree_lookup(after, path);
        if (entry && entries_is_valid(path, entry) &&
            file_stat_at(workspace, path, &(struct stat){0}))
            g_ptr_array_add(self->staged, g_strdup(path));
    }
}

static gboolean has_head_moved(const GitState *start, const GitState *end)
{
    if (!start || !end || position_head_differs(start, end))
        return TRUE;
    g_autoptr(GPtrArray) log = git_state_read_log(end, "HEAD");
    gboolean moved = FALSE;
    for (guint i = 0; i < log->len; i++)
        moved |= g_strcmp0(((LogEntry *)log->pdata[i])->after, start->commit) != 0;
    return moved;
}

void git_write_observe(GitWrite *self, Sighting *sighting, const char **head)
{
    struct inotify_event event;
    if (sighting->opened && (read(self->head_watch, &event, sizeof event) >= 0 || errno != EAGAIN))
        g_hash_table_add(sighting->opened, g_strdup(".git/HEAD"));
    g_autoptr(GitState) start = git_state_read(self->start, self->host->id_length, NULL);
    g_autoptr(GitState) end = git_state_read(self->dir, self->host->id_length, NULL);
    if (start && end && start->entries && end->entries)
        list_staged(self, start->entries, end->entries);
    if (!has_head_moved(start, end))
        return;
    self->no_commit = hash_to_hex(hash_data(self->run, strlen(self->run)));
    self->no_commit[self->host->id_length] = 0;
    *head = self->no_commit;
}

/* Refs that cannot move are saved. If the git objects are refused as a whole, those of the sound
 * refs are saved. */
static gboolean apply(const GitWrite *self, Moves moves, GitOutcome *outcome, GError **error)
{
    g_autoptr(GString) wanted = git_objects_list_wanted(self->host, moves.start, moves.end);
    if (!git_objects_gather(self->host, moves.start, moves.end, self->scratch, error) ||
        (wanted->len > 0 && !filters_take_lfs_objects(self->host, moves.end->dir, error)))
        return FALSE;
    if (wanted->len > 0 && !git_objects_take(self->host, self->scratch, wanted, error)) {
        moves.hold = "some of the command's git objects were refused";
        moves.is_salvage = TRUE;
        moves_apply(&moves, outcome, NULL);
        return FALSE;
    }
    g_autoptr(GError) cause = NULL;
    if (!moves.hold && moves_apply(&moves, outcome, &cause))
        return TRUE;
    moves.hold = cause ? cause->message : moves.hold;
    outcome->is_complete = FALSE;
    return moves_apply(&moves, outcome, error);
}

static gboolean take_over(const GitWrite *self, const char *hold, GitOutcome *outcome,
                          GError **error)
{
    const Host *host = self->host;
    g_autoptr(GitState) start = git_state_read(self->start, host->id_length, error);
    g_autoptr(GitState) end = start ? git_state_read(self->dir, host->id_length, error) : NULL;
    if (!end)
        return FALSE;
    git_state_list_dropped(start, end, outcome->dropped);
    if (start->entries && end->entries &&
        entries_drop_marks(end->entries, start->entries, host->is_sparse))
        g_ptr_array_add(outcome->dropped,
                        g_strdup("new marks of assume-unchanged or skip-worktree"));
    if (end->unfinished)
        g_ptr_array_add(outcome->warnings,
                        g_strdup_printf("the %s that the command left unfinished cannot be "
                                        "continued; start it again from its branch",
                                        end->unfinished));
    Moves moves = {.host = host,
                   .start = start,
                   .end = end,
                   .run = self->run,
                   .scratch = self->scratch,
                   .hold = hold};
    return apply(self, moves, outcome, error);
}

static char *join_first(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MAX_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
    if (names->len > MAX_NAMED)
        g_string_append_printf(text, " and %u more", names->len - MAX_NAMED);
    return g_string_free(text, FALSE);
}

static void tell(const GitWrite *self, const GitOutcome *outcome)
{
    Observer *observer = self->context.observer;
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(outcome->moved); i++)
        g_ptr_array_add(moved, (char *)json_get_string(json_array_get(outcome->moved, i), "name"));
    g_autofree char *names = join_first(moved);
    if (moved->len > 0)
        observer_tell(observer, NOTICE_STATUS, "git: updated %s", names);
    for (guint i = 0; i < outcome->warnings->len; i++)
        observer_tell(observer, NOTICE_WARNING, "git: %s", (char *)outcome->warnings->pdata[i]);
    size_t count = json_array_size(outcome->saved);
    for (size_t i = 0; i < MIN(count, MAX_NAMED); i++) {
        const json_t *saved = json_array_get(outcome->saved, i);
        observer_tell(observer, NOTICE_WARNING, "git: saved '%s' as '%s': %s",
                      json_get_string(saved, "name"), json_get_string(saved, "as"),
                      json_get_string(saved, "reason"));
    }
    if (count > MAX_NAMED)
        observer_tell(observer, NOTICE_WARNING, "git: saved %zu more under 'refs/berth/%s'",
                      count - MAX_NAMED, self->run);
    g_autofree char *dropped = join_first(outcome->dropped);
    if (outcome->dropped->len > 0)
        observer_tell(observer, NOTICE_WARNING,
                      "git: dropped these changes to .git, which never reach the host: %s",
                      dropped);
}

static void mention_intermediates(const GitWrite *self)
{
    const char *first = NULL;
    guint count = 0;
    for (guint i = 0; i < self->staged->len; i++) {
        g_autofree char *path = path_join(self->context.checkout->root, self->staged->pdata[i]);
        if (lstat(path, &(struct stat){0}) < 0 && count++ == 0)
            first = self->staged->pdata[i];
    }
    g_autofree char *names = text_name_first(first, count);
    if (names)
        observer_tell(self->context.observer, NOTICE_WARNING,
                      "git now tracks %s, which stayed in the workspace; 'git restore' brings "
                      "such a file into the checkout",
                      names);
}

static void keep(const GitWrite *self, const char *cause)
{
    g_autofree char *kept = store_kept_dir(self->context.store, self->run);
    g_autofree char *target = path_join(kept, "git");
    gboolean is_kept = dir_ensure(kept, NULL) && rename(self->dir, target) == 0;
    observer_tell(self->context.observer, NOTICE_WARNING,
                  "git: cannot take over all that the command did: %s; its .git is in '%s', where "
                  "it is not safe to run git",
                  cause, is_kept ? target : self->dir);
    if (is_kept)
        store_discard(self->context.store, self->place, NULL);
}

/* The repository may have been replaced, and then git would find another. */
static gboolean is_repository_there(const GitWrite *self)
{
    auto_fd int root = open(self->context.checkout->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root >= 0 && self->context.checkout->git_dir &&
           store_checkout_is_at(self->context.store, root);
}

json_t *git_write_finish(GitWrite *self, const Checkout *checkout, const char *hold,
                         gboolean *is_complete)
{
    self->context.checkout = self->host->checkout = checkout;
    g_auto(GitOutcome) outcome = git_outcome_new();
    g_autoptr(GError) cause = NULL;
    gboolean is_there = is_repository_there(self);
    gboolean done = is_there && take_over(self, hold, &outcome, &cause);
    tell(self, &outcome);
    if (outcome.has_position)
        mention_intermediates(self);
    if (done)
        store_discard(self->context.store, self->place, NULL);
    else if (is_there && (self->is_recovered || json_array_size(outcome.saved) > 0))
        keep(self, cause->message);
    else /* The cause may be temporary, like a full disk. */
        observer_tell(self->context.observer, NOTICE_WARNING,
                      "git: %s; the next run in this repository tries again to save what the "
                      "command committed",
                      is_there ? cause->message : "the checkout has gone");
    *is_complete &= done && (hold || outcome.is_complete);
    g_ptr_array_add(outcome.dropped, NULL);
    return json_pack("{sO sO so}", "moved", outcome.moved, "saved", outcome.saved, "dropped",
                     json_text_array((char **)outcome.dropped->pdata));
}

static void recover(const GitWriteContext *context, const char *run)
{
    g_autoptr(GitWrite) self = git_write_new(context, run);
    if ((self->lock = lock_dir(self->place, LOCK_EX | LOCK_NB)) < 0)
        return;
    g_autofree char *metadata = path_join(self->place, OWNER_FILE);
    g_autoptr(json_t) owner = json_read(metadata);
    g_autofree char *repository =
        owner ? json_to_bytes(json_object_get(owner, "repository")) : NULL;
    if (access(metadata, F_OK) < 0 && errno == ENOENT)
        store_discard(context->store, self->place, NULL);
    if (g_strcmp0(repository, context->checkout->common_dir) != 0 &&
        !g_str_equal(json_get_string(owner, "checkout"), path_name(context->store->checkout_dir)))
        return;
    self->is_recovered = TRUE;
    if ((self->host = host_open(context->checkout, NULL)))
        json_decref(git_write_finish(self, context->checkout, "an earlier run did not finish",
                                     &(gboolean){TRUE}));
}

void git_write_recover(const GitWriteContext *context)
{
    g_autofree char *copies = path_join(context->store->path, COPIES);
    g_auto(GStrv) runs = context->checkout->git_dir ? dir_list_at(AT_FDCWD, copies) : NULL;
    for (char **run = runs; run && *run; run++)
        recover(context, *run);
}
