#include "gitwrite/state.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

enum {
    LARGEST_FILE = 1 << 30
};

const MergeFile MERGE_FILES[] = {
    {"MERGE_HEAD", TRUE}, {"CHERRY_PICK_HEAD", TRUE}, {"REVERT_HEAD", TRUE}, {"ORIG_HEAD", TRUE},
    {"MERGE_MSG", FALSE}, {"MERGE_MODE", FALSE},      {"SQUASH_MSG", FALSE},
};

GBytes *git_state_read_file(int dir, const char *path)
{
    struct stat st;
    auto_fd int fd = file_open_regular_at(dir, path, &st);
    if (fd < 0)
        return NULL;
    errno = EFBIG;
    return st.st_size < LARGEST_FILE ? fd_read_bytes(fd, st.st_size) : NULL;
}

static char *read_text(int dir, const char *path)
{
    GBytes *content = git_state_read_file(dir, path);
    return content ? g_bytes_unref_to_data(content, &(gsize){0}) : NULL;
}

static char *read_id(const GitState *state, const char *path)
{
    g_autofree char *text = read_text(state->dir, path);
    return text ? refs_parse_id(text, state->id_length) : NULL;
}

GPtrArray *git_state_read_log(const GitState *state, const char *name)
{
    g_autofree char *path = path_join("logs", name);
    g_autofree char *text = read_text(state->dir, path);
    return refs_parse_log(text ? text : "", state->id_length);
}

char *git_state_read_merge_file(int dir, const MergeFile *file, gsize id_length)
{
    g_autofree char *text = read_text(dir, file->name);
    if (!text || !file->has_ids)
        return g_steal_pointer(&text);
    GString *ids = g_string_new(NULL);
    const char *line = text;
    for (char *id; (id = refs_parse_id(line, id_length)); g_free(id)) {
        g_string_append_printf(ids, "%s\n", id);
        line += id_length + (line[id_length] != 0);
    }
    return g_string_free(ids, ids->len == 0);
}

static gboolean read_loose_refs(GitState *state, const char *path, GError **error)
{
    struct stat st;
    if (!file_stat_at(state->dir, path, &st))
        return errno == ENOENT || error_errno(error, "cannot read '.git/%s'", path);
    if (!S_ISDIR(st.st_mode)) {
        char *id = refs_is_name(path) ? read_id(state, path) : NULL;
        if (id)
            g_tree_insert(state->refs, g_strdup(path), id);
        else if (!g_str_has_suffix(path, ".lock"))
            g_ptr_array_add(state->unread, g_strdup(path));
        return TRUE;
    }
    g_auto(GStrv) names = dir_list_at(state->dir, path);
    if (!names)
        return error_errno(error, "cannot read '.git/%s'", path);
    for (char **name = names; *name; name++) {
        g_autofree char *child = path_join(path, *name);
        if (!read_loose_refs(state, child, error))
            return FALSE;
    }
    return TRUE;
}

static void read_head(GitState *state)
{
    g_autofree char *head = read_text(state->dir, "HEAD");
    if (head && g_str_has_prefix(g_strchomp(head), "ref: " REFS_BRANCHES) &&
        refs_is_name(head + strlen("ref: "))) {
        state->branch = g_strdup(head + strlen("ref: "));
        state->commit = g_strdup(g_tree_lookup(state->refs, state->branch));
    } else if (head) {
        state->commit = refs_parse_id(head, state->id_length);
    }
}

/* If refs/stash is not the last entry of its log, it is treated as an ordinary ref. */
static void read_stash(GitState *state)
{
    state->stash = git_state_read_log(state, REFS_STASH);
    const char *top = g_tree_lookup(state->refs, REFS_STASH);
    const LogEntry *last = state->stash->len ? state->stash->pdata[state->stash->len - 1] : NULL;
    if (!top)
        g_ptr_array_set_size(state->stash, 0);
    else if (last && g_str_equal(last->after, top))
        g_tree_remove(state->refs, REFS_STASH);
}

static void read_operations(GitState *state)
{
    static const char *const autostashes[] = {"rebase-merge/autostash", "rebase-apply/autostash",
                                              "MERGE_AUTOSTASH"};
    static const char *const marks[][2] = {{"BISECT_LOG", "bisection"},
                                           {"sequencer", "series of picks or reverts"},
                                           {"rebase-apply", "rebase or am"},
                                           {"rebase-merge", "rebase"}};
    for (gsize i = 0; i < G_N_ELEMENTS(autostashes); i++) {
        char *id = read_id(state, autostashes[i]);
        if (id)
            g_tree_insert(state->refs, g_strdup("refs/autostash"), id);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        if (file_stat_at(state->dir, marks[i][0], &(struct stat){0}))
            state->unfinished = marks[i][1];
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++)
        state->merge_files[i] =
            git_state_read_merge_file(state->dir, &MERGE_FILES[i], state->id_length);
}

static void read_setting(GitState *state, const char *path)
{
    struct stat st;
    /* `git gc` writes info/refs, which is no setting. */
    if (g_str_equal(path, "info/refs") || !file_stat_at(state->dir, path, &st))
        return;
    g_autoptr(GBytes) content = git_state_read_file(state->dir, path);
    g_hash_table_insert(state->settings, g_strdup(path),
                        content ? hash_to_hex(hash_bytes(content)) : g_strdup(""));
}

static void read_settings(GitState *state)
{
    static const char *const files[] = {"config", "config.worktree", "commondir", "shallow",
                                        "objects/info/alternates"};
    static const char *const dirs[] = {"hooks", "info", "modules", "worktrees"};
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        read_setting(state, files[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(dirs); i++) {
        g_auto(GStrv) names = dir_list_at(state->dir, dirs[i]);
        if (!names)
            read_setting(state, dirs[i]);
        for (char **name = names; name && *name; name++) {
            g_autofree char *path = path_join(dirs[i], *name);
            read_setting(state, path);
        }
    }
}

GitState *git_state_read(const char *dir, gsize id_length, GError **error)
{
    g_autoptr(GitState) state = g_new(GitState, 1);
    *state = (GitState){.id_length = id_length,
                        .refs = refs_new(),
                        .unread = strings_new(),
                        .settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        .dir = file_open_at(AT_FDCWD, dir, O_PATH | O_DIRECTORY, 0)};
    g_autofree char *packed = state->dir < 0 ? NULL : read_text(state->dir, "packed-refs");
    if (state->dir < 0 || (!packed && errno != ENOENT)) {
        error_errno(error, "cannot read the refs");
        return NULL;
    }
    refs_parse_list(state->refs, packed ? packed : "", id_length);
    if (!read_loose_refs(state, "refs", error))
        return NULL;
    read_head(state);
    read_stash(state);
    read_operations(state);
    read_settings(state);
    g_autoptr(GBytes) index = git_state_read_file(state->dir, "index");
    state->entries = index || errno == ENOENT ? entries_parse(index, id_length, NULL) : NULL;
    return g_steal_pointer(&state);
}

void git_state_free(GitState *state)
{
    fd_close(&state->dir);
    g_free(state->branch);
    g_free(state->commit);
    g_tree_unref(state->refs);
    g_clear_pointer(&state->stash, g_ptr_array_unref);
    g_clear_pointer(&state->entries, g_tree_unref);
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++)
        g_free(state->merge_files[i]);
    g_ptr_array_unref(state->unread);
    g_hash_table_unref(state->settings);
    g_free(state);
}

void git_state_list_dropped(const GitState *start, const GitState *end, GPtrArray *paths)
{
    GHashTableIter iter;
    gpointer path, digest;
    for (g_hash_table_iter_init(&iter, end->settings);
         g_hash_table_iter_next(&iter, &path, &digest);)
        if (g_strcmp0(digest, g_hash_table_lookup(start->settings, path)) != 0)
            g_ptr_array_add(paths, g_strdup(path));
    for (g_hash_table_iter_init(&iter, start->settings);
         g_hash_table_iter_next(&iter, &path, NULL);)
        if (!g_hash_table_contains(end->settings, path))
            g_ptr_array_add(paths, g_strdup(path));
    for (guint i = 0; i < end->unread->len; i++)
        g_ptr_array_add(paths, g_strdup(end->unread->pdata[i]));
    strings_sort(paths);
}

static gboolean is_same_commit(gconstpointer a, gconstpointer b)
{
    return g_str_equal(((const LogEntry *)a)->after, ((const LogEntry *)b)->after);
}

GPtrArray *git_state_subtract_stash(const GPtrArray *stash, const GPtrArray *other)
{
    GPtrArray *rest = g_ptr_array_new();
    g_ptr_array_extend(rest, (GPtrArray *)stash, NULL, NULL);
    for (guint i = 0, found; i < other->len; i++)
        if (g_ptr_array_find_with_equal_func(rest, other->pdata[i], is_same_commit, &found))
            g_ptr_array_remove_index(rest, found);
    return rest;
}
