#include "gitwrite/position.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "tree/git_config.h"
#include "tree/git_index.h"

enum {
    LOCK_TRIES = 200,
    LOCK_PAUSE_US = 10000,
};

struct Position {
    const Host *host;
    const GitState *start;
    const GitState *end;
    char *index;
    char *lock; /* the path of the index's lock file, while it is held */
    gboolean has_new_index;
};

static gboolean has_branch_moved(const GitState *start, const GitState *end)
{
    const char *now = start->branch ? g_tree_lookup(end->refs, start->branch) : NULL;
    return now && g_strcmp0(now, start->commit) != 0;
}

gboolean position_head_differs(const GitState *start, const GitState *end)
{
    return g_strcmp0(start->branch, end->branch) != 0 ||
           g_strcmp0(start->commit, end->commit) != 0 || has_branch_moved(start, end);
}

gboolean position_index_differs(const GitState *start, const GitState *end)
{
    g_autoptr(GPtrArray) paths =
        start->entries && end->entries ? entries_compare(start->entries, end->entries) : NULL;
    return !paths || paths->len > 0;
}

/* ORIG_HEAD is only a bookmark, so the later writer wins. */
static gboolean is_merge_changed(const GitState *start, const GitState *end, gsize number)
{
    return g_strcmp0(start->merge_files[number], end->merge_files[number]) != 0 &&
           !g_str_equal(MERGE_FILES[number].name, "ORIG_HEAD");
}

gboolean position_differs(const GitState *start, const GitState *end)
{
    gboolean differs = position_head_differs(start, end) || position_index_differs(start, end);
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++)
        differs |= is_merge_changed(start, end, i);
    return differs;
}

static gboolean merge_file_differs(const Position *self, gsize number)
{
    return g_strcmp0(self->start->merge_files[number], self->end->merge_files[number]) != 0;
}

/* An editor's `git status` holds the lock for a moment. */
static int lock_index(Position *self, GError **error)
{
    g_autofree char *lock = g_strconcat(self->index, ".lock", NULL);
    int fd;
    for (guint tries = LOCK_TRIES;
         (fd = open(lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0 && errno == EEXIST &&
         tries > 0;
         tries--)
        g_usleep(LOCK_PAUSE_US);
    if (fd < 0)
        error_errno(error, "cannot create '%s'", lock);
    else
        self->lock = g_steal_pointer(&lock);
    return fd;
}

static gboolean check_head(const Position *self, GError **error)
{
    GitCall ask_branch = {.args = GIT_ARGS("symbolic-ref", "-q", "HEAD")};
    GitCall ask_commit = {.args = GIT_ARGS("rev-parse", "-q", "--verify", "HEAD")};
    g_autofree char *branch = host_ask(self->host, ask_branch, 1, error);
    g_autofree char *commit = branch ? host_ask(self->host, ask_commit, 1, error) : NULL;
    if (!commit)
        return FALSE;
    return (g_strcmp0(*branch ? branch : NULL, self->start->branch) == 0 &&
            g_strcmp0(*commit ? commit : NULL, self->start->commit) == 0) ||
           error_set(error, "the host has moved HEAD meanwhile");
}

static gboolean check_merge_files(const Position *self, GError **error)
{
    auto_fd int dir = open(self->host->checkout->git_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++) {
        g_autofree char *now =
            git_state_read_merge_file(dir, &MERGE_FILES[i], self->host->id_length);
        if (is_merge_changed(self->start, self->end, i) &&
            g_strcmp0(now, self->start->merge_files[i]) != 0)
            return error_set(error, "the host has changed %s meanwhile", MERGE_FILES[i].name);
    }
    return TRUE;
}

static Entries *read_host_index(const Position *self, GError **error)
{
    g_autoptr(GBytes) index = git_state_read_file(AT_FDCWD, self->index);
    if (!index && errno != ENOENT) {
        error_errno(error, "cannot read '%s'", self->index);
        return NULL;
    }
    Entries *entries = entries_parse(index, self->host->id_length, NULL);
    g_autoptr(GBytes) whole = entries ? NULL : git_index_expand(self->host->checkout, index, error);
    return whole ? entries_parse(whole, self->host->id_length, error) : entries;
}

/* The new file gets the old one's time. git distrusts the stat data of files that are as new as the
 * index, and would otherwise overlook an edit made right after a file was staged. */
static gboolean write_index(const Position *self, int lock, GError **error)
{
    g_autoptr(Entries) entries = read_host_index(self, error);
    if (!entries || !entries_merge(entries, self->start->entries, self->end->entries, error))
        return FALSE;
    g_autoptr(GBytes) index = entries_format(entries, self->host->id_length);
    struct stat st;
    return (fd_write_all(lock, g_bytes_get_data(index, NULL), g_bytes_get_size(index)) &&
            (stat(self->index, &st) < 0 ||
             (fchmod(lock, st.st_mode & 0777) == 0 &&
              futimens(lock, (struct timespec[]){st.st_atim, st.st_mtim}) == 0)) &&
            fsync(lock) == 0) ||
           error_errno(error, "cannot write '%s'", self->lock);
}

static gboolean prepare(Position *self, GError **error)
{
    const GitState *start = self->start, *end = self->end;
    if (!end->entries || !start->entries)
        return error_set(error, "the command's index is damaged, split or sparse");
    gboolean moves_head = position_head_differs(start, end);
    if (moves_head && !end->commit && (!end->branch || g_strcmp0(end->branch, start->branch) == 0))
        return error_set(error, "the command has left HEAD without a commit");
    if (!position_differs(start, end))
        return TRUE;
    self->has_new_index = position_index_differs(start, end);
    auto_fd int lock = lock_index(self, error);
    return lock >= 0 && (!moves_head || check_head(self, error)) &&
           check_merge_files(self, error) &&
           (!self->has_new_index || write_index(self, lock, error));
}

Position *position_prepare(const Host *host, const GitState *start, const GitState *end,
                           GError **error)
{
    g_autoptr(Position) self = g_new(Position, 1);
    *self = (Position){.host = host, .start = start, .end = end, .index = host_find_index(host)};
    return prepare(self, error) ? g_steal_pointer(&self) : NULL;
}

static gboolean move_head(const Position *self, const char *branch, const char *message,
                          GError **error)
{
    const GitState *start = self->start, *end = self->end;
    if (branch)
        return g_strcmp0(branch, start->branch) == 0 ||
               host_run(self->host,
                        (GitCall){.args = GIT_ARGS("symbolic-ref", "-m", message, "HEAD", branch)},
                        error);
    /* git cannot check the old value of a HEAD that names a branch; check_head() has done that. */
    GitCall detach = {.args = GIT_ARGS("update-ref", "--no-deref", "-m", message, "HEAD",
                                       end->commit, start->branch ? NULL : start->commit)};
    return !position_head_differs(start, end) || host_run(self->host, detach, error);
}

static gboolean write_merge_files(const Position *self, GError **error)
{
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++) {
        const char *text = self->end->merge_files[i];
        g_autofree char *path = path_join(self->host->checkout->git_dir, MERGE_FILES[i].name);
        if (!merge_file_differs(self, i))
            continue;
        if (text ? !g_file_set_contents(path, text, -1, error)
                 : unlink(path) < 0 && errno != ENOENT &&
                       !error_errno(error, "cannot remove '%s'", path))
            return FALSE;
    }
    return TRUE;
}

/* Spares the next git from reading the changed files. Filters are turned off, as one may be a
 * script that the command has changed. */
static void refresh_index(const Host *host)
{
    g_autoptr(GPtrArray) filters = git_config_list_filters(host->settings);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < filters->len; i++) {
        if (strchr(filters->pdata[i], '=')) /* -c cannot name it */
            return;
        for (const char *const *off = GIT_ARGS("clean=", "process=", "required=false"); *off;
             off++) {
            g_autofree char *setting = g_strconcat("filter.", filters->pdata[i], ".", *off, NULL);
            g_strv_builder_add_many(builder, "-c", setting, NULL);
        }
    }
    g_strv_builder_add_many(builder, "update-index", "-q", "--ignore-submodules", "--unmerged",
                            "--refresh", NULL);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    host_run(host, (GitCall){.args = (const char *const *)args}, NULL);
}

gboolean position_commit(Position *self, const char *branch, const char *message, GError **error)
{
    if (!move_head(self, branch, message, error) || !write_merge_files(self, error))
        return FALSE;
    if (!self->has_new_index)
        return TRUE;
    if (rename(self->lock, self->index) < 0)
        return error_errno(error, "cannot replace '%s'", self->index);
    g_clear_pointer(&self->lock, g_free);
    refresh_index(self->host);
    return TRUE;
}

void position_free(Position *self)
{
    if (self->lock)
        unlink(self->lock);
    g_free(self->lock);
    g_free(self->index);
    g_free(self);
}

/* A tree cannot hold a conflict, whose sides are in commits anyway. */
static char *write_tree(const Host *host, const GitState *end, const char *scratch, GError **error)
{
    g_autoptr(Entries) none = entries_parse(NULL, host->id_length, NULL);
    g_autoptr(Entries) entries = entries_parse(NULL, host->id_length, NULL);
    if (!entries_merge(entries, none, end->entries, error))
        return NULL;
    for (GTreeNode *node = g_tree_node_first(end->entries); node; node = g_tree_node_next(node))
        if (((IndexEntry *)g_tree_node_value(node))->stage != 0)
            g_tree_remove(entries, g_tree_node_key(node));
    g_autoptr(GBytes) index = entries_format(entries, host->id_length);
    g_autofree char *file = path_join(scratch, "saved-index");
    /* In the real work tree, git could run clean filters while it writes the index. */
    GitCall call = {.dir = scratch,
                    .args = GIT_ARGS("--git-dir", host->checkout->git_dir, "--work-tree=refs", "-c",
                                     "core.splitIndex=false", "-c", "core.sparseCheckout=false",
                                     "write-tree", "--missing-ok"),
                    .index = file};
    return file_replace(file, g_bytes_get_data(index, NULL), g_bytes_get_size(index), error)
               ? host_ask(host, call, 0, error)
               : NULL;
}

char *position_save_index(const Host *host, const GitState *start, const GitState *end,
                          const char *scratch, GError **error)
{
    if (!end->entries || !start->entries || !position_index_differs(start, end))
        return g_strdup("");
    g_autofree char *tree = write_tree(host, end, scratch, error);
    if (!tree)
        return NULL;
    g_autofree char *name = g_strconcat(end->commit ? end->commit : tree, "^{tree}", NULL);
    g_autofree char *committed =
        host_ask(host, (GitCall){.args = GIT_ARGS("rev-parse", "--verify", name)}, 0, error);
    if (!committed || (end->commit && g_str_equal(committed, tree)))
        return committed ? g_strdup("") : NULL;
    GitCall commit = {.args =
                          GIT_ARGS("-c", "user.name=berth", "-c", "user.email=berth@berth.invalid",
                                   "commit-tree", "--no-gpg-sign", "-m", "What was staged inside",
                                   tree, end->commit ? "-p" : NULL, end->commit)};
    return host_ask(host, commit, 0, error);
}
