#include "launch/input_links.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "policy/resolve.h"
#include "tree/tree_file.h"

/* An empty file, whose time is when a command could first write to this path of the checkout. */
static char *name_note(const Store *store, const char *inner)
{
    g_autofree char *id = hash_text_to_id(inner);
    return g_build_filename(store->checkout_dir, "writable", id, NULL);
}

gboolean input_links_note_writable(const Store *store, const Policy *policy, GError **error)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind != RULE_HOST || rule->access != ACCESS_READ_WRITE)
            continue;
        const char *inner = path_below(policy->checkout, rule->source)
                                ? ""
                                : path_below(rule->source, policy->checkout);
        if (!inner)
            continue;
        g_autofree char *note = name_note(store, inner);
        g_autofree char *dir = path_parent(note);
        if (!dir_ensure(dir, error))
            return FALSE;
        if (mknod(note, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
            return error_errno(error, "cannot create '%s'", note);
    }
    return TRUE;
}

static gboolean was_writable(const Store *store, const char *inner, const FileStat *link)
{
    for (g_autofree char *dir = path_parent(inner);;) {
        g_autofree char *note = name_note(store, dir);
        struct stat st;
        if (lstat(note, &st) == 0 && time_from_timespec(st.st_mtim) <= link->ctime)
            return TRUE;
        if (!*dir)
            return FALSE;
        g_autofree char *child = dir;
        dir = path_parent(child);
    }
}

/* Whether a run wrote the link. A link that the user has made again has another target and time. */
static gboolean was_written_back(const Store *store, const Entry *link)
{
    g_autofree char *file = path_join(store->checkout_dir, SYNCED_LIST);
    g_autoptr(Tree) synced = tree_load(file);
    const Entry *then = synced ? tree_find(synced, link->path) : NULL;
    if (!synced)
        return access(file, F_OK) == 0;
    return entry_has(then, FLAG_BY_COMMAND | FLAG_WRITTEN) && then->kind == ENTRY_SYMLINK &&
           (hash_equal(&then->hash, &link->hash) || then->stat.mtime == link->stat.mtime ||
            entry_has(then, FLAG_RELOCATED));
}

/* berth does not know who made a further link on the way, such as one in another checkout. Only
 * links that no run could have made are accepted: another user's, and those on the way to the
 * home. */
static gboolean has_unknown_hop(const Resolved *resolved)
{
    for (guint i = 1; i < resolved->hops->len; i++) {
        const char *path = ((Hop *)resolved->hops->pdata[i])->path;
        struct stat st;
        if (lstat(path, &st) < 0 || (st.st_uid == geteuid() && !path_below(g_get_home_dir(), path)))
            return TRUE;
    }
    return FALSE;
}

/* Sets *doubt to why the link is not taken for the user's, or leaves it NULL. */
static gboolean find_doubt(const Store *store, const char *root, const Entry *link,
                           const Resolved *resolved, const char **doubt, GError **error)
{
    g_autofree char *host = path_join(root, link->path);
    g_autofree char *dir = path_parent(host);
    g_autoptr(Checkout) repository = checkout_find(dir, error);
    if (!repository)
        return FALSE;
    g_autofree char *spec = g_strconcat(":(literal)", path_below(host, repository->root), NULL);
    g_autoptr(GBytes) tracked =
        checkout_run_git(repository, GIT_ARGS("ls-files", "-z", "--", spec), 0, error);
    if (!tracked)
        return FALSE;
    if (g_bytes_get_size(tracked) > 0)
        *doubt = "git tracks it";
    else if (was_written_back(store, link))
        *doubt = "a run wrote it";
    else if (was_writable(store, link->path, &link->stat))
        *doubt = "a run with --live or --rw may have written it";
    else if (has_unknown_hop(resolved))
        *doubt = "it leads through another link";
    return TRUE;
}

static gboolean judge(const Store *store, const char *root, const Settings *settings,
                      Setting *setting, GError **error)
{
    g_autofree char *typed = setting_path(setting);
    g_autofree char *moved = path_rebase(typed, settings_text(settings, KEY_PATH), root);
    g_autofree char *host = resolve_parent(moved ? moved : typed);
    Entry link = {.path = path_below(host, root)};
    if (!link.path || !g_file_test(host, G_FILE_TEST_IS_SYMLINK) ||
        !entry_read_at(&link, AT_FDCWD, host, NULL))
        return TRUE;
    g_autoptr(Resolved) resolved = resolve_path(host);
    if (!find_doubt(store, root, &link, resolved, &setting->link_doubt, error))
        return FALSE;
    setting->is_users_link = !setting->link_doubt;
    return TRUE;
}

gboolean input_links_judge(const Store *store, const char *root, const Settings *settings,
                           GError **error)
{
    for (guint i = 0; store && i < settings->len; i++) {
        Setting *setting = settings->pdata[i];
        if (setting->key == KEY_INPUT && !judge(store, root, settings, setting, error))
            return FALSE;
    }
    return TRUE;
}
