#include "tree/clean_filter.h"

#include <string.h>

#include "base/path.h"
#include "tree/git_config.h"

#define LFS "lfs"

/* Git LFS leaves empty files and pointers as they are. */
static const char SCRIPT[] =
    "copy=$(mktemp) || exit\n"
    "trap 'rm -f \"$copy\"' EXIT\n"
    "cat >\"$copy\" && sum=$(sha256sum <\"$copy\") || exit\n"
    "sum=${sum%% *} version='version https://git-lfs.github.com/spec/v1'\n"
    "if [ \"$1\" = " LFS " ]; then\n"
    "    size=$(wc -c <\"$copy\") first=\n"
    "    [ \"$size\" -ge 1024 ] || read -r first <\"$copy\"\n"
    "    if [ \"$size\" -gt 0 ] && [ \"${first#\"$version\"}\" = \"$first\" ]; then\n"
    "        printf '%s\\noid sha256:%s\\nsize %d\\n' \"$version\" \"$sum\" \"$size\"\n"
    "        exit\n"
    "    fi\n"
    "else\n"
    "    name=$(printf %s \"$2\" | sha256sum)\n"
    "    if line=$(grep -s \"^$sum ${name%% *} \" .git/" CLEAN_FILTER_TABLE "); then\n"
    "        git cat-file blob \"${line##* }\"\n"
    "        exit\n"
    "    fi\n"
    "fi\n"
    "cat \"$copy\"\n";

void clean_filter_add_script(const GPtrArray *filters, GString *config, const char *git_dir,
                             Sources *sources)
{
    if (filters->len == 0)
        return;
    for (guint i = 0; i < filters->len; i++) {
        g_autofree char *key = g_strconcat("filter.", filters->pdata[i], ".clean", NULL);
        git_config_append(config, key,
                          g_str_equal(filters->pdata[i], LFS)
                              ? "set " LFS " && . .git/" CLEAN_FILTER_SCRIPT
                              : "set other %f && . .git/" CLEAN_FILTER_SCRIPT);
    }
    g_autofree char *path = path_join(git_dir, CLEAN_FILTER_SCRIPT);
    sources_add_made(sources, path, g_bytes_new_static(SCRIPT, strlen(SCRIPT)), NULL);
}

static gboolean names_any(const char *attributes, const GPtrArray *filters)
{
    g_autofree char *text =
        g_file_test(attributes, G_FILE_TEST_IS_REGULAR) ? file_read_text(attributes) : NULL;
    for (guint i = 0; text && i < filters->len; i++) {
        g_autofree char *use = g_strconcat("filter=", filters->pdata[i], NULL);
        if (!g_str_equal(filters->pdata[i], LFS) && strstr(text, use))
            return TRUE;
    }
    return FALSE;
}

/* A filter in the user's config must not cost the repositories that do not use it a process. */
static gboolean needs_table(const GPtrArray *filters, const Checkout *checkout, const char *prefix,
                            const char *attributes, const Tree *tree)
{
    if (filters->len == 0 || (filters->len == 1 && g_str_equal(filters->pdata[0], LFS)))
        return FALSE;
    g_autofree char *users = g_canonicalize_filename(attributes, checkout->root);
    g_autofree char *local = path_join(checkout->common_dir, "info/attributes");
    gboolean found = names_any(users, filters) || names_any(local, filters);
    for (guint i = 0; !found && i < tree_size(tree); i++) {
        const char *path = tree_entry(tree, i)->path;
        if (!g_str_equal(path_name(path), ".gitattributes") || !path_below(path, prefix))
            continue;
        g_autofree char *host = path_join(checkout->root, path_below(path, prefix));
        found = names_any(host, filters);
    }
    return found;
}

/* Whether the file is as it was when git last filtered it, and when berth read it. `details` is
 * what `git ls-files --debug` prints of it. The index keeps 32 bits of each number. */
static gboolean is_as_indexed(const Sources *sources, const Entry *entry, const char *details)
{
    struct stat st;
    if (!file_stat_at(sources->root, entry->path, &st) || !S_ISREG(st.st_mode))
        return FALSE;
    g_autofree char *times = g_strdup_printf("  ctime: %u:%u\n  mtime: %u:%u\n",
                                             (guint)st.st_ctim.tv_sec, (guint)st.st_ctim.tv_nsec,
                                             (guint)st.st_mtim.tv_sec, (guint)st.st_mtim.tv_nsec);
    g_autofree char *size = g_strdup_printf("\n  size: %u\t", (guint)st.st_size);
    const char *listed_size = strstr(details, "\n  size: ");
    return g_str_has_prefix(details, times) && listed_size && g_str_has_prefix(listed_size, size) &&
           entry->stat.mtime == time_from_timespec(st.st_mtim) && entry->stat.size == st.st_size;
}

/* Each entry is "MODE ID STAGE\tPATH", a NUL, and indented lines of details. A line of the table
 * has the digests of a file's content and of its path, and the id of its blob. */
static GString *make_table(GBytes *listing, const char *prefix, const Sources *sources)
{
    GString *table = g_string_new(NULL);
    const char *field = git_next_field(listing, NULL);
    for (const char *details; field && (details = git_next_field(listing, field));
         field = details) {
        while (*field == ' ' && strchr(field, '\n'))
            field = strchr(field, '\n') + 1;
        const char *id = strchr(field, ' '), *name = strchr(field, '\t');
        if (!id++ || !name++)
            continue;
        g_autofree char *path = path_join(prefix, name);
        const Entry *entry = tree_find(sources->tree, path);
        if (!entry_is_file(entry) || entry->role != ROLE_SOURCE ||
            !is_as_indexed(sources, entry, details))
            continue;
        g_autofree char *content = hash_to_hex(entry->hash);
        g_autofree char *place = hash_to_hex(hash_data(name, strlen(name)));
        g_string_append_printf(table, "%s %s %.*s\n", content, place, (int)strcspn(id, " "), id);
    }
    return table;
}

gboolean clean_filter_add_table(const GPtrArray *filters, const Checkout *checkout,
                                const char *prefix, const char *attributes, Sources *sources,
                                GError **error)
{
    if (!needs_table(filters, checkout, prefix, attributes, sources->tree))
        return TRUE;
    g_autoptr(GBytes) listing = checkout_run_git(
        checkout, GIT_ARGS("ls-files", "-z", "-s", "--debug", "--", ":(exclude,attr:!filter)"), 0,
        error);
    if (!listing)
        return FALSE;
    g_autofree char *path = path_join(prefix, ".git/" CLEAN_FILTER_TABLE);
    sources_add_made(sources, path, g_string_free_to_bytes(make_table(listing, prefix, sources)),
                     NULL);
    tree_finish(sources->tree);
    return TRUE;
}
