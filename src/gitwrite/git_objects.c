#include "gitwrite/git_objects.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "tree/git_config.h"

enum {
    UNPACK_LIMIT = 100, /* as in `git fetch`: fewer git objects are not worth a pack */
    PACK_COUNT_OFFSET = 8,
};

static gboolean is_hex(const char *text, gsize length)
{
    return strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

static gboolean run_in_scratch(const Host *host, const char *scratch, GitCall call, char **output,
                               GError **error)
{
    g_autoptr(GPtrArray) dirs = checkout_object_dirs(host->checkout);
    g_autoptr(GString) alternates = g_string_new(NULL);
    for (guint i = 0; i < dirs->len; i++)
        git_list_directory(alternates, dirs->pdata[i]);
    call.dir = scratch;
    call.alternates = alternates->str;
    g_autofree char *text = host_ask(host, call, 0, error);
    if (output)
        *output = g_strdup(text);
    return text != NULL;
}

static gboolean make_repository(const Host *host, const GitState *start, const char *scratch,
                                GError **error)
{
    g_autoptr(GString) config =
        g_string_new("[core]\n\tbare = true\n[pack]\n\tpackSizeLimit = 0\n");
    git_config_append_format(config, host->settings);
    g_autoptr(GBytes) shallow = git_state_read_file(start->dir, "shallow");
    const char *files[][2] = {{"HEAD", "ref: refs/heads/none\n"},
                              {"config", config->str},
                              {"shallow", shallow ? g_bytes_get_data(shallow, NULL) : NULL}};
    g_autofree char *refs = path_join(scratch, "refs");
    g_autofree char *packs = path_join(scratch, "objects/pack");
    gboolean done = dir_ensure(refs, error) && dir_ensure(packs, error);
    for (gsize i = 0; done && i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_join(scratch, files[i][0]);
        done = !files[i][1] || file_replace(path, files[i][1], strlen(files[i][1]), error);
    }
    return done;
}

static gboolean gather_loose(const GitState *end, const char *fan, const char *scratch,
                             GError **error)
{
    g_autofree char *dir = path_join("objects", fan);
    g_autofree char *target = path_join(scratch, dir);
    auto_fd int from = file_open_at(end->dir, dir, O_PATH | O_DIRECTORY, 0);
    g_auto(GStrv) names = from < 0 ? NULL : dir_list_at(from, "");
    auto_fd int to = names ? dir_make_at(AT_FDCWD, target, 0700) : -1;
    for (char **name = names; name && *name; name++) {
        struct stat st;
        if (is_hex(*name, end->id_length - 2) && file_stat_at(from, *name, &st) &&
            S_ISREG(st.st_mode) && linkat(from, *name, to, *name, 0) < 0 &&
            !file_copy_at(from, *name, to, *name))
            return error_errno(error, "cannot read '.git/%s/%s'", dir, *name);
    }
    return TRUE;
}

/* The command's own index of a pack is never used. A pack that cannot be read matters only if a git
 * object is then missing, which git_objects_take() finds out. */
static void gather_packs(const Host *host, const GitState *end, const char *scratch)
{
    g_auto(GStrv) names = dir_list_at(end->dir, "objects/pack");
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = path_join("objects/pack", *name);
        auto_fd int pack = g_str_has_suffix(path, ".pack")
                               ? file_open_regular_at(end->dir, path, &(struct stat){0})
                               : -1;
        GitCall call = {.args = GIT_ARGS("--git-dir=.", "index-pack", "--stdin"),
                        .input_fd = &pack};
        if (pack >= 0)
            run_in_scratch(host, scratch, call, NULL, NULL);
    }
}

gboolean git_objects_gather(const Host *host, const GitState *start, const GitState *end,
                            const char *scratch, GError **error)
{
    dir_remove_at(AT_FDCWD, scratch);
    if (!make_repository(host, start, scratch, error))
        return FALSE;
    gather_packs(host, end, scratch);
    g_auto(GStrv) fans = dir_list_at(end->dir, "objects");
    for (char **fan = fans; fan && *fan; fan++)
        if (is_hex(*fan, 2) && !gather_loose(end, *fan, scratch, error))
            return FALSE;
    return TRUE;
}

/* Returns the open pack. */
static int make_pack(const Host *host, const char *scratch, const GString *wanted, GError **error)
{
    g_autoptr(Refs) present = host_list_refs(host, error);
    if (!present)
        return -1;
    g_autoptr(GString) input = g_string_new(wanted->str);
    for (GTreeNode *node = g_tree_node_first(present); node; node = g_tree_node_next(node))
        g_string_append_printf(input, "^%s\n", (char *)g_tree_node_value(node));
    GitCall call = {.args = GIT_ARGS("--git-dir=.", "pack-objects", "-q", "--revs", "--local",
                                     "--delta-base-offset", "--missing=allow-any", "new"),
                    .input = input};
    g_autofree char *name = NULL;
    if (!run_in_scratch(host, scratch, call, &name, error))
        return -1;
    g_autofree char *path = g_strdup_printf("%s/new-%s.pack", scratch, name);
    int pack = open(path, O_RDONLY | O_CLOEXEC);
    if (pack < 0)
        error_errno(error, "cannot read '%s'", path);
    return pack;
}

gboolean git_objects_take(const Host *host, const char *scratch, const GString *wanted,
                          GError **error)
{
    auto_fd int pack = make_pack(host, scratch, wanted, error);
    guint32 count;
    if (pack < 0)
        return FALSE;
    if (fd_read_all(pack, &count, sizeof count, PACK_COUNT_OFFSET) != sizeof count)
        return error_errno(error, "cannot read the pack of new git objects");
    /* --strict also wants every git object that a new one names, and a partial clone lacks some. */
    const char *const *in_part = GIT_ARGS("index-pack", "--stdin", "--fsck-objects");
    const char *const *packed = GIT_ARGS("index-pack", "--stdin", "--strict");
    const char *const *loose = GIT_ARGS("unpack-objects", "-q", "--strict");
    GitCall receive = {.args = host->is_partial                        ? in_part
                               : GUINT32_FROM_BE(count) < UNPACK_LIMIT ? loose
                                                                       : packed,
                       .input_fd = &pack};
    GitCall connect = {
        .args =
            GIT_ARGS("rev-list", host->is_partial ? "--missing=allow-promisor" : "--missing=error",
                     "--objects", "--quiet", "--stdin", "--not", "--all"),
        .input = wanted};
    return (count == 0 || host_run(host, receive, error)) && host_run(host, connect, error);
}

static void want_log(GString *wanted, const GitState *end, const char *name)
{
    g_autoptr(GPtrArray) log = git_state_read_log(end, name);
    for (guint i = 0; i < log->len; i++) {
        const LogEntry *entry = log->pdata[i];
        g_string_append_printf(wanted, "%s^{commit}\n", entry->after);
        if (entry->before)
            g_string_append_printf(wanted, "%s^{commit}\n", entry->before);
    }
}

static void want_index(GString *wanted, const Host *host, Entries *before, Entries *after)
{
    g_autoptr(GPtrArray) paths = entries_compare(before, after);
    for (guint i = 0; i < paths->len; i++)
        for (const IndexEntry *entry = g_tree_lookup(after, paths->pdata[i]); entry;
             entry = entry->next)
            if (entry->mode != INDEX_MODE_SUBMODULE && !(host->is_partial && entry->is_skipped))
                g_string_append_printf(wanted, "%s^{blob}\n", entry->id);
}

GString *git_objects_list_wanted(const Host *host, const GitState *start, const GitState *end)
{
    GString *wanted = g_string_new(NULL);
    if (end->commit && g_strcmp0(end->commit, start->commit) != 0)
        g_string_append_printf(wanted, "%s^{commit}\n", end->commit);
    want_log(wanted, end, "HEAD");
    for (GTreeNode *node = g_tree_node_first(end->refs); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node), *id = g_tree_node_value(node);
        if (g_strcmp0(id, g_tree_lookup(start->refs, name)) == 0)
            continue;
        g_string_append_printf(wanted, "%s\n", id);
        if (g_str_has_prefix(name, REFS_BRANCHES))
            want_log(wanted, end, name);
    }
    g_autoptr(GPtrArray) pushed = git_state_subtract_stash(end->stash, start->stash);
    for (guint i = 0; i < pushed->len; i++)
        g_string_append_printf(wanted, "%s^{commit}\n", ((LogEntry *)pushed->pdata[i])->after);
    for (gsize i = 0; i < MERGE_FILE_COUNT; i++)
        if (MERGE_FILES[i].has_ids && end->merge_files[i] &&
            g_strcmp0(end->merge_files[i], start->merge_files[i]) != 0)
            g_string_append(wanted, end->merge_files[i]);
    if (start->entries && end->entries)
        want_index(wanted, host, start->entries, end->entries);
    return wanted;
}
