#include "tree/checkout.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/hook_state.h"

static char *resolve_from(const char *dir, const char *path)
{
    g_autofree char *joined = g_path_is_absolute(path) ? g_strdup(path) : path_join(dir, path);
    return realpath(joined, NULL);
}

static char *read_in(const char *dir, const char *name)
{
    g_autofree char *path = path_join(dir, name);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read_text(path) : NULL;
}

Checkout *checkout_open(const char *root)
{
    g_autofree char *pointer = read_in(root, ".git");
    if (pointer && !g_str_has_prefix(pointer, "gitdir: "))
        return NULL;
    g_autofree char *git_dir = resolve_from(root, pointer ? pointer + strlen("gitdir: ") : ".git");
    g_autofree char *head = git_dir ? read_in(git_dir, "HEAD") : NULL;
    if (!head)
        return NULL;
    g_autofree char *shared = read_in(git_dir, "commondir");
    char *common_dir = shared ? resolve_from(git_dir, shared) : g_strdup(git_dir);
    if (!common_dir)
        return NULL;

    Checkout *checkout = g_new0(Checkout, 1);
    checkout->root = g_strdup(root);
    checkout->git_dir = g_steal_pointer(&git_dir);
    checkout->common_dir = common_dir;
    checkout->hook_index = hook_state_find_index(root, checkout->git_dir);
    checkout->hook_objects = hook_state_find_objects(common_dir);
    return checkout;
}

static Checkout *open_bare(const char *dir)
{
    g_autofree char *head = g_str_equal(path_name(dir), ".git") ? NULL : read_in(dir, "HEAD");
    g_autofree char *objects = head ? resolve_from(dir, "objects") : NULL;
    g_autofree char *refs = objects ? resolve_from(dir, "refs") : NULL;
    if (!refs)
        return NULL;
    Checkout *checkout = g_new(Checkout, 1);
    *checkout = (Checkout){.root = g_strdup(dir),
                           .git_dir = g_strdup(dir),
                           .common_dir = g_strdup(dir),
                           .bare = TRUE,
                           .hook_objects = hook_state_find_objects(dir)};
    return checkout;
}

static gboolean tracks(const Checkout *checkout, const char *dir)
{
    g_autofree char *literal = g_strconcat(":(literal)", path_below(dir, checkout->root), NULL);
    g_autofree char *listing =
        git_run_line(checkout->root, GIT_ARGS("ls-files", "--", literal), 0, NULL);
    return !listing || *listing || path_below(dir, checkout->git_dir);
}

/* Without git, only a config of the user's own tells where a project begins. */
static char *find_plain_root(const char *dir)
{
    for (g_autofree char *root = g_strdup(dir); !g_str_equal(root, "/");) {
        g_autofree char *config = path_join(root, CONFIG_NAME);
        struct stat st;
        if (lstat(config, &st) == 0 && st.st_uid == geteuid())
            return g_steal_pointer(&root);
        g_autofree char *child = root;
        root = path_parent(child);
    }
    return g_strdup(dir);
}

Checkout *checkout_find(const char *dir, GError **error)
{
    g_autoptr(Checkout) bare = NULL;
    for (g_autofree char *root = g_strdup(dir);;) {
        /* A checkout comes first: a commit can hold what looks like a bare repository, with a
         * config that would make git run its programs. */
        Checkout *checkout = checkout_open(root);
        if (checkout && bare && !tracks(checkout, bare->root))
            g_clear_pointer(&checkout, checkout_free);
        else if (checkout)
            return checkout;
        if (!bare)
            bare = open_bare(root);
        g_autofree char *pointer = read_in(root, ".git");
        if (pointer && *pointer) {
            error_set(error, "'%s/.git' leads to no repository; try 'git worktree repair'", root);
            return NULL;
        }
        if (g_str_equal(root, "/"))
            break;
        g_autofree char *child = root;
        root = path_parent(child);
    }
    if (bare)
        return g_steal_pointer(&bare);
    Checkout *checkout = g_new0(Checkout, 1);
    checkout->root = find_plain_root(dir);
    return checkout;
}

static gboolean leads_to(const char *path, int dir)
{
    struct stat named, held;
    return lstat(path, &named) == 0 && fstat(dir, &held) == 0 && named.st_dev == held.st_dev &&
           named.st_ino == held.st_ino;
}

Checkout *checkout_find_moved(const Checkout *checkout, int root)
{
    if (leads_to(checkout->root, root) &&
        (!checkout->git_dir || access(checkout->git_dir, F_OK) == 0))
        return NULL;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", root);
    g_autofree char *path = file_read_link_at(AT_FDCWD, link);
    if (!path || !leads_to(path, root))
        return NULL;
    Checkout *moved = checkout->git_dir ? checkout_open(path) : g_new0(Checkout, 1);
    if (moved) {
        text_replace(&moved->root, path);
        moved->empty_git_dir = g_strdup(checkout->empty_git_dir);
    }
    return moved;
}

void checkout_free(Checkout *checkout)
{
    g_free(checkout->root);
    g_free(checkout->git_dir);
    g_free(checkout->common_dir);
    g_free(checkout->empty_git_dir);
    g_free(checkout->hook_index);
    g_clear_pointer(&checkout->hook_objects, g_ptr_array_unref);
    g_free(checkout);
}

Git *checkout_call_git(const Checkout *checkout, GitCall call, GError **error)
{
    g_autoptr(GString) alternates = g_string_new(call.alternates);
    for (guint i = 0; checkout->hook_objects && i < checkout->hook_objects->len; i++)
        git_list_directory(alternates, checkout->hook_objects->pdata[i]);
    call.alternates = alternates->str;
    call.dir = call.dir ? call.dir : checkout->root;
    call.index = call.index ? call.index : checkout->hook_index;
    return git_call(&call, error);
}

Git *checkout_start_git(const Checkout *checkout, const char *work_tree, const char *const *args,
                        const GString *input, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    /* Naming the repository turns off git's check of its owner, so it is done only when needed. */
    if (work_tree || !checkout->git_dir) {
        g_ptr_array_add(all, (char *)"--work-tree=.");
        g_ptr_array_add(all, (char *)"--git-dir");
        g_ptr_array_add(all, checkout->git_dir ? checkout->git_dir : checkout->empty_git_dir);
    }
    for (; *args; args++)
        g_ptr_array_add(all, (char *)*args);
    g_ptr_array_add(all, NULL);
    GitCall call = {.dir = work_tree, .args = (const char *const *)all->pdata, .input = input};
    return checkout_call_git(checkout, call, error);
}

GBytes *checkout_run_git(const Checkout *checkout, const char *const *args, int max_status,
                         GError **error)
{
    g_autoptr(Git) git = checkout_start_git(checkout, NULL, args, NULL, error);
    return git ? git_wait(git, max_status, error) : NULL;
}

gboolean checkout_has_sources(const Checkout *checkout, const char *path, gboolean *found,
                              GError **error)
{
    g_autofree char *host = path_join(checkout->root, path);
    g_autofree char *dir = path_parent(host);
    g_autoptr(Checkout) nearest = checkout_find(dir, NULL);
    if (nearest && nearest->git_dir)
        checkout = nearest;
    g_autofree char *literal = g_strconcat(":(literal)", path_below(host, checkout->root), NULL);
    g_autoptr(GBytes) listing = checkout_run_git(
        checkout,
        GIT_ARGS("ls-files", "-c", "-o", "--exclude-standard", "-x", JUJUTSU_DIR, "--", literal), 0,
        error);
    *found = listing && g_bytes_get_size(listing) > 0;
    return listing != NULL;
}

static char *find_uncommitted(const Checkout *checkout, const char *pathspec, GError **error)
{
    g_autoptr(GBytes) status = checkout_run_git(
        checkout,
        GIT_ARGS("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal",
                 "--ignore-submodules=none", "--", pathspec),
        0, error);
    const char *first = status ? git_next_field(status, NULL) : NULL;
    return status ? g_strdup(first ? first + strlen("XY ") : "") : NULL;
}

char *checkout_find_uncommitted(const Checkout *checkout, const char *suspect, GError **error)
{
    g_autofree char *literal = suspect ? g_strconcat(":(literal)", suspect, NULL) : NULL;
    g_autofree char *found = literal ? find_uncommitted(checkout, literal, NULL) : NULL;
    return found && *found ? g_steal_pointer(&found) : find_uncommitted(checkout, NULL, error);
}

static char *find_overlooked(const Checkout *checkout, GError **error)
{
    g_autoptr(GBytes) listed =
        checkout_run_git(checkout, GIT_ARGS("ls-files", "-v", "-s", "-z"), 0, error);
    gsize size = 0;
    const char *line = listed ? g_bytes_get_data(listed, &size) : NULL;
    for (const char *end = size ? line + size : line; line != end; line += strlen(line) + 1) {
        /* TAG MODE ID STAGE, a tab, and the path. */
        const char *path = strchr(line, '\t');
        g_autofree char *file = path && (*line == 'S' || g_ascii_islower(*line))
                                    ? path_join(checkout->root, ++path)
                                    : NULL;
        struct stat st;
        if (!file || lstat(file, &st) < 0 || !S_ISREG(st.st_mode))
            continue;
        g_autoptr(GBytes) object =
            checkout_run_git(checkout, GIT_ARGS("hash-object", "--", path), 0, error);
        if (!object)
            return NULL;
        g_autofree char *id = g_strdup(g_bytes_get_data(object, NULL));
        if (!g_str_has_prefix(line + strlen("S 100644 "), g_strchomp(id)))
            return g_strdup(path);
    }
    return listed ? g_strdup("") : NULL;
}

char *checkout_find_overlooked(const Checkout *checkout, GError **error)
{
    char *found = find_overlooked(checkout, error);
    g_autoptr(GPtrArray) submodules = checkout_submodules(checkout);
    for (guint i = 0; found && !*found && i < submodules->len; i++) {
        g_autofree char *root = path_join(checkout->root, submodules->pdata[i]);
        g_autoptr(Checkout) submodule = checkout_open(root);
        g_autofree char *inner = submodule ? find_overlooked(submodule, error) : g_strdup("");
        g_free(found);
        found = inner && *inner ? path_join(submodules->pdata[i], inner) : g_strdup(inner);
    }
    return found;
}

/* The user of an ssh address stays: it is no secret, and a path may start at that user's home. */
static char *drop_credentials(const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new("\\b(https?|ftps?)://\\K[^/]*@", G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
}

char *checkout_identify_project(const Checkout *checkout, gboolean *lasting, char **verbatim,
                                GError **error)
{
    *verbatim = NULL;
    *lasting = FALSE;
    if (!checkout->git_dir)
        return g_strconcat("directory ", checkout->root, NULL);

    g_autofree char *boundary = read_in(checkout->common_dir, "shallow");
    gboolean shallow = boundary && *boundary;
    /* First parents lead to one root, which a merge of unrelated history does not change. */
    const char *const *find_root =
        GIT_ARGS("rev-list", "--first-parent", "--max-parents=0", "--ignore-missing", "HEAD", "--");
    const char *const *find_origin = GIT_ARGS("config", "--get", "remote.origin.url");
    g_autoptr(GBytes) found =
        checkout_run_git(checkout, shallow ? find_origin : find_root, 1, error);
    if (!found)
        return NULL;
    if (g_bytes_get_size(found) == 0)
        return g_strconcat("directory ", checkout->common_dir, NULL);
    *lasting = TRUE;
    char *text = g_strchomp(
        g_strconcat(shallow ? "origin " : "commit ", g_bytes_get_data(found, NULL), NULL));
    if (!shallow)
        return text;
    *verbatim = text;
    return drop_credentials(text);
}

GPtrArray *checkout_object_dirs(const Checkout *checkout)
{
    GPtrArray *dirs = strings_new();
    char *own = resolve_from(checkout->common_dir, "objects");
    if (own)
        g_ptr_array_add(dirs, own);
    for (guint i = 0; i < checkout->hook_objects->len; i++)
        strings_add_once(dirs, checkout->hook_objects->pdata[i]);
    for (guint i = 0; i < dirs->len; i++) {
        g_autofree char *text = read_in(dirs->pdata[i], "info/alternates");
        g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
        for (char **line = lines; *line; line++) {
            g_autofree char *dir = **line != '#' ? resolve_from(dirs->pdata[i], *line) : NULL;
            if (dir && g_str_equal(path_name(dir), "objects"))
                strings_add_once(dirs, dir);
        }
    }
    return dirs;
}

static void add_submodules(const char *root, const char *prefix, GPtrArray *found)
{
    g_autofree char *dir = path_join(root, prefix);
    g_autofree char *text = read_in(dir, ".gitmodules");
    if (!text)
        return;
    g_autoptr(GRegex) regex =
        g_regex_new("^\\s*path\\s*=\\s*\"?(.*?)\"?\\s*$",
                    G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *sub = g_canonicalize_filename(name, dir);
        g_autofree char *git = path_join(sub, ".git");
        struct stat st;
        const char *below = path_below(sub, dir);
        if (below && *below && file_stat_at(AT_FDCWD, git, &st) &&
            !strings_contain(found, path_below(sub, root))) {
            g_ptr_array_add(found, g_strdup(path_below(sub, root)));
            add_submodules(root, path_below(sub, root), found);
        }
    }
}

GPtrArray *checkout_submodules(const Checkout *checkout)
{
    GPtrArray *found = strings_new();
    add_submodules(checkout->root, "", found);
    return found;
}
