#include "gitwrite/moves.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "gitwrite/git_objects.h"
#include "gitwrite/position.h"
#include "gitwrite/reflog.h"

enum {
    MAX_SALVAGED = 100
};

typedef struct {
    const Moves *moves;
    Refs *now;            /* the host's */
    GPtrArray *taken;     /* the branches that worktrees have checked out */
    const char *obstacle; /* why the position (see position.h) cannot move, or NULL */
    const char *branch;   /* the branch that HEAD is to name; NULL to detach it */
    gboolean moves_stash;
    GString *transaction;
    GArray *log_sizes; /* for each of the outcome's `moved` */
    guint salvaged;
    GitOutcome outcome; /* once the transaction has succeeded */
} Plan;

GitOutcome git_outcome_new(void)
{
    return (GitOutcome){.moved = json_array(),
                        .saved = json_array(),
                        .dropped = strings_new(),
                        .warnings = strings_new(),
                        .is_complete = TRUE};
}

void git_outcome_clear(GitOutcome *outcome)
{
    json_decref(outcome->moved);
    json_decref(outcome->saved);
    g_ptr_array_unref(outcome->dropped);
    g_ptr_array_unref(outcome->warnings);
}

static void plan_clear(Plan *plan)
{
    g_clear_pointer(&plan->now, g_tree_unref);
    g_ptr_array_unref(plan->taken);
    g_string_free(plan->transaction, TRUE);
    g_array_unref(plan->log_sizes);
    git_outcome_clear(&plan->outcome);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static void note_move(GitOutcome *outcome, const char *name, const char *from, const char *to)
{
    json_array_append_new(outcome->moved, json_pack("{so so so}", "name", json_text(name), "from",
                                                    json_text(from), "to", json_text(to)));
}

static void save(Plan *plan, const char *name, const char *id, const char *reason)
{
    const Moves *moves = plan->moves;
    g_autoptr(GString) wanted = g_string_new(id);
    g_string_append_c(wanted, '\n');
    if (moves->is_salvage && (plan->salvaged++ >= MAX_SALVAGED ||
                              !git_objects_take(moves->host, moves->scratch, wanted, NULL)))
        return;
    g_autofree char *as =
        g_strdup_printf("refs/berth/%s/%s", moves->run,
                        g_str_has_prefix(name, "refs/") ? name + strlen("refs/") : name);
    g_string_append_printf(plan->transaction, "update %s %s\n", as, id);
    json_array_append_new(plan->outcome.saved,
                          json_pack("{so so ss so}", "name", json_text(name), "as", json_text(as),
                                    "id", id, "reason", json_text(reason)));
}

/* Whether a branch of this name would hide a tag or a remote's branch, or pass for an option. */
static gboolean is_misleading(const Plan *plan, const char *name)
{
    const char *shown = name + strlen(REFS_BRANCHES);
    gboolean found =
        *shown == '-' || g_str_equal(shown, "HEAD") || g_str_has_prefix(shown, "refs/");
    for (const char *const *place = GIT_ARGS("refs/tags/", "refs/remotes/"); *place; place++) {
        g_autofree char *other = g_strconcat(*place, shown, NULL);
        found |= g_tree_lookup(plan->now, other) != NULL;
    }
    return found;
}

/* git cannot have both `a` and `a/b`, and would refuse the whole transaction. */
static gboolean is_nested(const Plan *plan, const char *name)
{
    g_autofree char *dir = g_strconcat(name, "/", NULL);
    GTreeNode *next = g_tree_lower_bound(plan->now, dir);
    gboolean found = next && g_str_has_prefix(g_tree_node_key(next), dir);
    for (char *slash; !found && (slash = strrchr(dir, '/'));) {
        *slash = '\0';
        found = g_tree_lookup(plan->now, dir) != NULL;
    }
    return found;
}

/* Why a changed ref does not move, or NULL. *is_due tells whether a ref of its kind usually
 * does. */
static const char *find_obstacle(const Plan *plan, const char *name, gboolean *is_due)
{
    const GitState *start = plan->moves->start;
    gboolean is_own = g_strcmp0(name, start->branch) == 0;
    *is_due =
        is_own || (g_str_has_prefix(name, REFS_BRANCHES) && !g_tree_lookup(start->refs, name));
    if (is_own || plan->moves->hold)
        return plan->obstacle;
    if (!*is_due)
        return "only this checkout's branch, new branches and the stash move";
    if (g_tree_lookup(plan->now, name) || strings_contain(plan->taken, name))
        return "the host has a branch of that name now";
    if (is_nested(plan, name))
        return "the host has a branch above or below that name";
    return is_misleading(plan, name) ? "the name could be taken for something else" : NULL;
}

static void plan_ref(Plan *plan, const char *name, const char *id)
{
    const char *before = g_tree_lookup(plan->moves->start->refs, name);
    if (g_strcmp0(id, before) == 0 || g_strcmp0(id, g_tree_lookup(plan->now, name)) == 0)
        return;
    gboolean is_due;
    const char *reason = find_obstacle(plan, name, &is_due);
    if (reason) {
        save(plan, name, id, reason);
        plan->outcome.is_complete &= !is_due;
        return;
    }
    g_string_append_printf(plan->transaction, "%s %s %s%s%s\n", before ? "update" : "create", name,
                           id, before ? " " : "", before ? before : "");
    g_tree_insert(plan->now, g_strdup(name), g_strdup(id));
    gsize size = reflog_measure(plan->moves->host, name);
    g_array_append_val(plan->log_sizes, size);
    note_move(&plan->outcome, name, before, id);
}

static void plan_refs(Plan *plan)
{
    const GitState *start = plan->moves->start, *end = plan->moves->end;
    for (GTreeNode *node = g_tree_node_first(end->refs); node; node = g_tree_node_next(node))
        plan_ref(plan, g_tree_node_key(node), g_tree_node_value(node));
    for (GTreeNode *node = g_tree_node_first(start->refs); node; node = g_tree_node_next(node))
        if (!g_tree_lookup(end->refs, g_tree_node_key(node)))
            g_ptr_array_add(plan->outcome.dropped,
                            g_strconcat("the deletion of ", g_tree_node_key(node), NULL));
}

/* The files are those of the command's last commit, so HEAD goes there even where it cannot go
 * onto the command's branch. */
static gboolean plan_head(Plan *plan, GError **error)
{
    const GitState *start = plan->moves->start, *end = plan->moves->end;
    plan->branch = end->branch;
    if (!end->branch || g_strcmp0(end->branch, start->branch) == 0)
        return TRUE;
    const char *now = g_tree_lookup(plan->now, end->branch);
    const char *cause = strings_contain(plan->taken, end->branch)
                            ? "is checked out in another worktree"
                        : g_strcmp0(now, end->commit) == 0 ? NULL
                        : now                              ? "is at another commit on the host"
                                                           : "is not on the host";
    if (!cause)
        return TRUE;
    if (!end->commit)
        return error_set(error, "'%s' %s", end->branch, cause);
    plan->branch = NULL;
    plan->outcome.is_complete = FALSE;
    g_ptr_array_add(plan->outcome.warnings,
                    g_strdup_printf("HEAD is detached at %.12s, as '%s' %s", end->commit,
                                    end->branch + strlen(REFS_BRANCHES), cause));
    return TRUE;
}

static void plan_staying(Plan *plan)
{
    const Moves *moves = plan->moves;
    const GitState *start = moves->start, *end = moves->end;
    if (!position_differs(start, end))
        return;
    plan->outcome.is_complete = FALSE;
    g_ptr_array_add(plan->outcome.warnings,
                    g_strconcat("HEAD and the index stay as they were: ", plan->obstacle, NULL));
    if (!end->branch && end->commit && g_strcmp0(end->commit, start->commit) != 0)
        save(plan, "HEAD", end->commit, plan->obstacle);
    if (moves->is_salvage)
        return;
    g_autoptr(GError) cause = NULL;
    g_autofree char *staged = position_save_index(moves->host, start, end, moves->scratch, &cause);
    if (!staged)
        g_ptr_array_add(plan->outcome.warnings,
                        g_strconcat("what was staged is not saved: ", cause->message, NULL));
    else if (*staged)
        save(plan, "index", staged, plan->obstacle);
}

static void save_stash(Plan *plan, const GPtrArray *entries, const char *kind, const char *reason)
{
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *name = g_strdup_printf("%s-%u", kind, entries->len - 1 - i);
        save(plan, name, ((LogEntry *)entries->pdata[i])->after, reason);
    }
}

/* All worktrees have one stash, so an entry that the command drops may be somebody else's work. */
static gboolean plan_stash(Plan *plan, GError **error)
{
    const Moves *moves = plan->moves;
    g_autoptr(GPtrArray) pushed = git_state_subtract_stash(moves->end->stash, moves->start->stash);
    g_autoptr(GPtrArray) gone = git_state_subtract_stash(moves->start->stash, moves->end->stash);
    if (pushed->len + gone->len == 0)
        return TRUE;
    g_autoptr(GPtrArray) now = host_list_stash(moves->host, error);
    if (!now)
        return FALSE;
    plan->moves_stash = !moves->hold && now->len == moves->start->stash->len;
    for (guint i = 0; plan->moves_stash && i < now->len; i++)
        plan->moves_stash = g_str_equal(((LogEntry *)now->pdata[i])->after,
                                        ((LogEntry *)moves->start->stash->pdata[i])->after);
    if (plan->moves_stash) {
        save_stash(plan, gone, "dropped-stash", "the command took it off the stash");
        return TRUE;
    }
    plan->outcome.is_complete = FALSE;
    save_stash(plan, pushed, "stash",
               moves->hold ? moves->hold : "the host's stash has changed meanwhile");
    if (gone->len > 0)
        g_ptr_array_add(plan->outcome.dropped, g_strdup("the removal of entries from the stash"));
    return TRUE;
}

static gboolean move_stash(const Moves *moves, GitOutcome *outcome, GError **error)
{
    const GPtrArray *before = moves->start->stash;
    g_autoptr(GPtrArray) pushed = git_state_subtract_stash(moves->end->stash, before);
    g_autoptr(GPtrArray) gone = git_state_subtract_stash(before, moves->end->stash);
    const char *first = before->len ? ((LogEntry *)before->pdata[before->len - 1])->after : NULL;
    const char *top = NULL;
    /* Drop from the oldest on, so that the other entries keep their numbers. */
    for (guint i = 0; i < before->len; i++) {
        g_autofree char *name = g_strdup_printf(REFS_STASH "@{%u}", before->len - 1 - i);
        const char *id = ((LogEntry *)before->pdata[i])->after;
        if (!g_ptr_array_find(gone, before->pdata[i], NULL)) {
            top = id;
            continue;
        }
        g_autofree char *found = host_ask(
            moves->host, (GitCall){.args = GIT_ARGS("rev-parse", "--verify", name)}, 0, NULL);
        if (g_strcmp0(found, id) != 0)
            return error_set(error, "the host's stash has changed meanwhile");
        if (!host_run(moves->host, (GitCall){.args = GIT_ARGS("stash", "drop", "-q", name)}, error))
            return FALSE;
    }
    for (guint i = 0; i < pushed->len; i++) {
        const LogEntry *entry = pushed->pdata[i];
        GitCall push = {.args = GIT_ARGS("update-ref", "--create-reflog", "-m",
                                         *entry->message ? entry->message : "made inside berth",
                                         REFS_STASH, entry->after, top ? top : "")};
        if (!host_run(moves->host, push, error))
            return FALSE;
        top = entry->after;
    }
    note_move(outcome, REFS_STASH, first, top);
    return TRUE;
}

static gboolean look_at_host(Plan *plan, GError **error)
{
    const Host *host = plan->moves->host;
    g_autofree char *worktrees =
        host_ask(host, (GitCall){.args = GIT_ARGS("worktree", "list", "--porcelain")}, 0, error);
    g_auto(GStrv) lines = g_strsplit(worktrees ? worktrees : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "branch "))
            g_ptr_array_add(plan->taken, g_strdup(*line + strlen("branch ")));
    return worktrees && (plan->now = host_list_refs(host, error));
}

static gboolean move_position(const Plan *plan, Position *position, const char *message,
                              GitOutcome *outcome, GError **error)
{
    const GitState *start = plan->moves->start, *end = plan->moves->end;
    if (!position_commit(position, plan->branch, message, error))
        return FALSE;
    outcome->has_position = TRUE;
    const char *from = start->branch ? start->branch : start->commit;
    const char *to = plan->branch ? plan->branch : end->commit;
    if (g_strcmp0(from, to) != 0)
        note_move(outcome, "HEAD", from, to);
    if (position_index_differs(start, end))
        note_move(outcome, "index", NULL, NULL);
    return TRUE;
}

static gboolean carry_out(Plan *plan, Position *position, GitOutcome *outcome, GError **error)
{
    const Moves *moves = plan->moves;
    g_autofree char *message = g_strconcat("berth: run ", moves->run, NULL);
    gsize head_log_size = reflog_measure(moves->host, "HEAD");
    GitCall update = {.args = GIT_ARGS("update-ref", "--no-deref", "-m", message, "--stdin"),
                      .input = plan->transaction};
    if (plan->transaction->len > 0 && !host_run(moves->host, update, error))
        return FALSE;
    json_array_extend(outcome->moved, plan->outcome.moved);
    if (position && !move_position(plan, position, message, outcome, error))
        return FALSE;
    if (position)
        reflog_replay(moves->host, moves->end, "HEAD", head_log_size, message);
    /* A name that is not UTF-8 is spelled otherwise here, and so finds no log to replay. */
    for (guint i = 0; i < plan->log_sizes->len; i++)
        reflog_replay(moves->host, moves->end,
                      json_get_string(json_array_get(plan->outcome.moved, i), "name"),
                      g_array_index(plan->log_sizes, gsize, i), message);
    return !plan->moves_stash || move_stash(moves, outcome, error);
}

gboolean moves_apply(const Moves *moves, GitOutcome *outcome, GError **error)
{
    g_autoptr(GError) obstacle = NULL;
    g_autoptr(Position) position =
        moves->hold ? NULL : position_prepare(moves->host, moves->start, moves->end, &obstacle);
    g_auto(Plan) plan = {.moves = moves,
                         .taken = strings_new(),
                         .obstacle = obstacle ? obstacle->message : moves->hold,
                         .transaction = g_string_new(NULL),
                         .log_sizes = g_array_new(FALSE, FALSE, sizeof(gsize)),
                         .outcome = git_outcome_new()};
    if (!look_at_host(&plan, error))
        return FALSE;
    plan_refs(&plan);
    if (!position && !outcome->has_position)
        plan_staying(&plan);
    if ((position && !plan_head(&plan, error)) || !plan_stash(&plan, error) ||
        !carry_out(&plan, position, outcome, error))
        return FALSE;
    json_array_extend(outcome->saved, plan.outcome.saved);
    g_ptr_array_extend_and_steal(outcome->dropped, strings_copy(plan.outcome.dropped));
    g_ptr_array_extend_and_steal(outcome->warnings, strings_copy(plan.outcome.warnings));
    outcome->is_complete &= plan.outcome.is_complete;
    return TRUE;
}
