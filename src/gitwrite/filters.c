#include "gitwrite/filters.h"

#include <stdio.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/clean_filter.h"
#include "tree/git_config.h"

#define SCRIPT_NAME "berth-filter"
#define NEW_OBJECTS "berth-lfs"
#define KNOWN_FILES "berth-smudged"

/* Its arguments are "clean" or "smudge", "lfs" or "other", and the path. git does not tell a filter
 * whether it will store the result, so the script looks at which git command is running. */
static const char SCRIPT[] =
    "input=$(mktemp) || exit\n"
    "trap 'rm -f \"$input\"' EXIT\n"
    "cat >\"$input\" || exit\n"
    "name=$(printf %s \"$3\" | sha256sum) table=.git/" CLEAN_FILTER_TABLE "\n"
    "find_object() {\n"
    "    rest=${1#??} object=.git/" NEW_OBJECTS "/$1\n"
    "    [ -f \"$object\" ] ||\n"
    "        object=" FILTERS_LFS_OBJECTS "/${1%\"$rest\"}/${rest%\"${rest#??}\"}/$1\n"
    "    [ -f \"$object\" ]\n"
    "}\n"
    "case $1-$2 in\n"
    "clean-lfs)\n"
    "    sum=$(sha256sum <\"$input\") && sum=${sum%% *} || exit\n"
    "    (set lfs && . .git/" CLEAN_FILTER_SCRIPT ") <\"$input\" >\"$input.out\" || exit\n"
    "    if grep -qx \"oid sha256:$sum\" \"$input.out\" && ! find_object \"$sum\"; then\n"
    "        new=.git/" NEW_OBJECTS "/$sum\n"
    "        cp \"$input\" \"$new.$$\" && mv \"$new.$$\" \"$new\" || exit\n"
    "    fi\n"
    "    cat \"$input.out\" && rm \"$input.out\"\n"
    "    exit;;\n"
    "smudge-lfs)\n"
    "    sum=$(head -c 200 \"$input\" | sed -n '2s/^oid sha256:\\([0-9a-f]\\{64\\}\\)$/\\1/p')\n"
    "    [ -n \"$sum\" ] && find_object \"$sum\" || object=$input\n"
    "    cat \"$object\"\n"
    "    exit;;\n"
    "clean-other)\n"
    "    sum=$(sha256sum <\"$input\")\n"
    "    if line=$(grep -s \"^${sum%% *} ${name%% *} \" $table); then\n"
    "        git cat-file blob \"${line##* }\"\n"
    "        exit\n"
    "    elif tr '\\0\\n' '  ' </proc/$PPID/cmdline | head -c 999 | grep -Eq \\\n"
    "        '^[^ ]*git( -[cC] [^ ]+| --[^ ]+)* (status|describe|ls-files|diff[a-z-]*) '; then\n"
    "        cat \"$input\"\n"
    "        exit\n"
    "    fi;;\n"
    "smudge-other)\n"
    "    id=$(git hash-object --stdin <\"$input\")\n"
    "    if line=$(grep -s \" ${name%% *} $id\\$\" $table); then\n"
    "        cat \".git/" KNOWN_FILES "/${line%% *}\"\n"
    "        exit\n"
    "    fi;;\n"
    "esac\n"
    "printf \"berth: '%s' needs a git filter that does not run inside; \" \"$3\" >&2\n"
    "echo 'add, commit or check out that file outside berth' >&2\n"
    "exit 1\n";

/* Each line of the table starts with the digest of a file's content. */
static gboolean copy_known_files(const Sources *sources, int dir, GError **error)
{
    GBytes *table = g_hash_table_lookup(sources->made, ".git/" CLEAN_FILTER_TABLE);
    if (!table || g_bytes_get_size(table) == 0)
        return TRUE;
    g_autofree char *text = g_strndup(g_bytes_get_data(table, NULL), g_bytes_get_size(table));
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; words[i]; i++)
        if (i % 3 == 0)
            g_hash_table_add(wanted, words[i]);
    auto_fd int known = dir_make_at(dir, KNOWN_FILES, 0755);
    for (guint i = 0; i < tree_size(sources->tree); i++) {
        Entry entry = *tree_entry(sources->tree, i);
        g_autofree char *digest = hash_to_hex(entry.hash);
        if (entry.role == ROLE_SOURCE && entry_is_file(&entry) && entry.kind != ENTRY_SYMLINK &&
            g_hash_table_remove(wanted, digest) &&
            !sources_write_at(sources, &entry, NULL, known, digest, error))
            return FALSE;
    }
    return TRUE;
}

static void append_setting(GString *config, const char *filter, const char *name, const char *value)
{
    g_autofree char *key = g_strconcat("filter.", filter, ".", name, NULL);
    git_config_append(config, key, value);
}

gboolean filters_prepare(const Host *host, const Sources *sources, int dir, GString *config,
                         GError **error)
{
    g_autoptr(GPtrArray) filters = git_config_list_filters(host->settings);
    if (filters->len == 0)
        return TRUE;
    for (guint i = 0; i < filters->len; i++) {
        const char *filter = filters->pdata[i];
        const char *kind = g_str_equal(filter, "lfs") ? "lfs" : "other";
        for (const char *const *way = GIT_ARGS("clean", "smudge"); *way; way++) {
            g_autofree char *command =
                g_strdup_printf("set %s %s %%f && . .git/" SCRIPT_NAME, *way, kind);
            append_setting(config, filter, *way, command);
        }
        append_setting(config, filter, "required", "true");
    }
    auto_fd int script = file_open_at(dir, SCRIPT_NAME, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (script < 0 || !fd_write_all(script, SCRIPT, strlen(SCRIPT)) ||
        mkdirat(dir, NEW_OBJECTS, 0755) < 0)
        return error_errno(error, "cannot write '.git/" SCRIPT_NAME "'");
    return copy_known_files(sources, dir, error);
}

/* The content is stored under its own digest, whatever the command has named it. */
static gboolean take_lfs_object(const char *objects, int from, GError **error)
{
    Hash hash;
    if (!hash_fd(from, &hash))
        return error_errno(error, "cannot read a new file of Git LFS");
    g_autofree char *sum = hash_to_hex(hash);
    g_autofree char *dir = g_strdup_printf("%s/%.2s/%.2s", objects, sum, sum + 2);
    g_autofree char *path = path_join(dir, sum);
    g_autofree char *draft = path_join(dir, "berth-XXXXXX");
    if (access(path, F_OK) == 0)
        return TRUE;
    auto_fd int to =
        g_mkdir_with_parents(dir, 0777) < 0 ? -1 : g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0666);
    if (to >= 0 && fd_copy(from, to) && fsync(to) == 0 && rename(draft, path) == 0)
        return TRUE;
    error_errno(error, "cannot write '%s'", path);
    if (to >= 0)
        unlink(draft);
    return FALSE;
}

gboolean filters_take_lfs_objects(const Host *host, int dir, GError **error)
{
    g_autofree char *objects = host_find_lfs_objects(host);
    g_auto(GStrv) names = dir_list_at(dir, NEW_OBJECTS);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = path_join(NEW_OBJECTS, *name);
        auto_fd int from =
            strchr(*name, '.') ? -1 : file_open_regular_at(dir, path, &(struct stat){0});
        if (from >= 0 && !take_lfs_object(objects, from, error))
            return FALSE;
    }
    return TRUE;
}
