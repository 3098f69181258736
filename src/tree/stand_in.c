#include "tree/stand_in.h"

#include <string.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/clean_filter.h"
#include "tree/git_config.h"
#include "tree/git_index.h"
#include "tree/hook_state.h"

enum {
    SHA256_HEX_LENGTH = 64
};

struct StandIn {
    const Checkout *checkout;
    Git *refs;
    Git *config;
    GBytes *settings; /* what `config` has printed */
    Sources *sources;
    char *dir;
};

StandIn *stand_in_start(const Checkout *checkout, GError **error)
{
    g_autoptr(StandIn) self = g_new0(StandIn, 1);
    self->checkout = checkout;
    self->refs = checkout_start_git(checkout, NULL, GIT_ARGS("show-ref", "--head"), NULL, error);
    if (self->refs)
        self->config = git_config_start(checkout, error);
    return self->config ? g_steal_pointer(&self) : NULL;
}

void stand_in_free(StandIn *self)
{
    g_clear_pointer(&self->refs, git_free);
    g_clear_pointer(&self->config, git_free);
    g_clear_pointer(&self->settings, g_bytes_unref);
    g_free(self->dir);
    g_free(self);
}

/* Takes over `text`. */
static void add_text(StandIn *self, const char *name, char *text, const Hash *identity)
{
    g_autofree char *path = path_join(self->dir, name);
    sources_add_made(self->sources, path, g_bytes_new_take(text, strlen(text)), identity);
}

static GBytes *read_file(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* Takes over `content`, which is NULL for a file that the host lacks. Returns whether the file was
 * added. */
static gboolean add_file(StandIn *self, const char *name, GBytes *content, const Hash *identity)
{
    g_autofree char *path = path_join(self->dir, name);
    if (content)
        sources_add_made(self->sources, path, content, identity);
    return content != NULL;
}

static void add_copy(StandIn *self, const char *from_dir, const char *name)
{
    g_autofree char *from = path_join(from_dir, name);
    add_file(self, name, read_file(from), NULL);
}

/* Returns whether there is a shared index. */
static gboolean add_shared_indexes(StandIn *self)
{
    gboolean found = FALSE;
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, self->checkout->git_dir);
    for (char **name = names; name && *name; name++) {
        if (g_str_has_prefix(*name, "sharedindex.")) {
            add_copy(self, self->checkout->git_dir, *name);
            found = TRUE;
        }
    }
    return found;
}

static gboolean add_index(StandIn *self, GError **error)
{
    const Checkout *checkout = self->checkout;
    g_autofree char *usual = path_join(checkout->git_dir, "index");
    g_autoptr(GBytes) index = read_file(checkout->hook_index ? checkout->hook_index : usual);
    if (!index)
        return TRUE;
    gboolean is_sparse =
        git_config_get(self->settings, "core.sparsecheckout") && git_index_is_sparse(index);
    GBytes *full = is_sparse ? git_index_expand(checkout, index, error) : g_bytes_ref(index);
    if (!full)
        return FALSE;
    const char *format = git_config_get(self->settings, "extensions.objectformat");
    gsize id_size = (gsize)g_checksum_type_get_length(
        g_strcmp0(format, "sha256") == 0 ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1);
    Hash identity;
    /* A split index names its other half by hash, so all of its bytes count. */
    gboolean identified = !add_shared_indexes(self) && git_index_identify(full, id_size, &identity);
    return add_file(self, "index", full, identified ? &identity : NULL);
}

static GString *start_config(const StandIn *self)
{
    /* Git LFS fails without a place to write to. */
    GString *config = g_string_new("[core]\n\tbare = false\n\tuntrackedCache = false\n"
                                   "[lfs]\n\tstorage = /tmp/git-lfs\n");
    git_config_append_format(config, self->settings);
    return config;
}

/* A file in the checkout is not copied: a command could have made it a link to any other. */
static void add_users_file(StandIn *self, GString *config, const char *key, const char *name)
{
    g_autofree char *path = git_config_find_file(self->checkout, self->settings, key, name);
    g_autofree char *copy = g_strconcat(".git/info/user-", name, NULL);
    if (!g_path_is_absolute(path))
        git_config_append(config, key, path);
    else if (add_file(self, path_below(copy, ".git"), read_file(path), NULL))
        git_config_append(config, key, copy);
}

/* All that git needs to tell what has changed in the checkout. */
static void add_checkout_config(StandIn *self)
{
    GString *config = start_config(self);
    git_config_append_checkout(config, self->settings);
    add_users_file(self, config, "core.excludesfile", "ignore");
    add_users_file(self, config, "core.attributesfile", "attributes");
    g_autoptr(GPtrArray) filters = git_config_list_filters(self->settings);
    clean_filter_add_script(filters, config, self->dir, self->sources);
    add_text(self, "config", g_string_free(config, FALSE), NULL);
    add_copy(self, self->checkout->common_dir, "info/exclude");
    add_copy(self, self->checkout->common_dir, "info/attributes");
    add_copy(self, self->checkout->git_dir, "info/sparse-checkout");
}

char *stand_in_place_objects(const char *prefix, guint index)
{
    g_autofree char *id = *prefix ? hash_text_to_id(prefix) : NULL;
    return g_strdup_printf("/berth/git/%s%s%u", id ? id : "", id ? "-" : "", index);
}

static void add_alternates(StandIn *self, const char *prefix)
{
    g_autoptr(GPtrArray) dirs = checkout_object_dirs(self->checkout);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < dirs->len; i++) {
        char *inside = stand_in_place_objects(prefix, i);
        g_string_append_printf(text, "%s\n", inside);
        g_ptr_array_add(self->sources->object_dirs, inside);
        g_ptr_array_add(self->sources->object_dirs, g_strdup(dirs->pdata[i]));
    }
    add_text(self, "objects/info/alternates", g_string_free(text, FALSE), NULL);
}

/* The branch that HEAD names, or NULL. */
static char *read_branch(const Checkout *checkout)
{
    g_autofree char *path = path_join(checkout->git_dir, "HEAD");
    g_autofree char *head = file_read_text(path);
    if (!head || !g_str_has_prefix(head, "ref: refs/") || strstr(head, ".."))
        return NULL;
    if (!g_str_has_suffix(head, "/.invalid"))
        return g_strdup(head + strlen("ref: "));

    /* The real HEAD is in a reftable. */
    return git_run_line(checkout->root, GIT_ARGS("symbolic-ref", "HEAD"), 0, NULL);
}

/* Returns HEAD's commit, or "". */
static char *add_refs(StandIn *self, const char *listing, const char *detached)
{
    g_autofree char *branch = detached ? NULL : read_branch(self->checkout);
    char commit[SHA256_HEX_LENGTH + 1] = "";
    GString *packed = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *name = strchr(*line, ' ');
        if (!name)
            continue;
        *name++ = 0;
        if (g_str_equal(name, "HEAD"))
            g_strlcpy(commit, *line, sizeof commit);
        else if (!g_str_equal(name, "refs/stash"))
            g_string_append_printf(packed, "%s %s\n", *line, name);
    }
    if (detached)
        g_strlcpy(commit, detached, sizeof commit);
    add_text(self, "packed-refs", g_string_free(packed, FALSE), NULL);
    if (branch && *commit)
        add_text(self, branch, g_strconcat(commit, "\n", NULL), NULL);

    if (g_str_equal(self->dir, ".git"))
        self->sources->branch = g_strdup(branch);

    /* Build scripts watch HEAD and the branch's ref to learn of a new commit, on the same branch as
     * well. */
    char *head = g_strconcat(branch ? "ref: " : "", branch ? branch : commit, "\n", NULL);
    g_autofree char *position = g_strconcat(head, commit, NULL);
    Hash identity = hash_data(position, strlen(position));
    add_text(self, "HEAD", head, &identity);
    add_text(self, "logs/HEAD", g_strdup(""), &identity);
    return g_strdup(commit);
}

/* show-ref passes over other refs to missing git objects, but fails for HEAD. */
static char *list_refs(StandIn *self, GError **error)
{
    g_autoptr(GBytes) refs = git_wait(self->refs, 1, NULL);
    if (refs)
        return g_strdup(g_bytes_get_data(refs, NULL));
    refs = checkout_run_git(self->checkout, GIT_ARGS("show-ref"), 1, error);
    g_autofree char *head =
        refs ? git_run_line(self->checkout->root, GIT_ARGS("rev-parse", "-q", "--verify", "HEAD"),
                            1, error)
             : NULL;
    return head ? g_strconcat(head, " HEAD\n", g_bytes_get_data(refs, NULL), NULL) : NULL;
}

static gboolean add_history(StandIn *self, const char *prefix, const char *detached,
                            Sources *sources, GError **error)
{
    g_autofree char *refs = list_refs(self, error);
    self->settings = refs ? git_wait(self->config, 1, error) : NULL;
    if (!self->settings)
        return FALSE;
    self->sources = sources;
    self->dir = path_join(prefix, ".git");
    g_ptr_array_add(sources->stand_ins, g_strdup(self->dir));

    g_autofree char *heads = path_join(self->dir, "refs/heads");
    g_autofree char *tags = path_join(self->dir, "refs/tags");
    tree_add(sources->tree, heads, ENTRY_DIRECTORY)->role = ROLE_MADE;
    tree_add(sources->tree, tags, ENTRY_DIRECTORY)->role = ROLE_MADE;
    g_autofree char *commit = add_refs(self, refs, detached);
    if (!*prefix) {
        g_free(sources->head);
        sources->head = g_steal_pointer(&commit);
    }
    add_alternates(self, prefix);
    add_copy(self, self->checkout->common_dir, "shallow");
    return TRUE;
}

gboolean stand_in_add(StandIn *self, const char *prefix, Sources *sources, GError **error)
{
    if (!add_history(self, prefix, NULL, sources, error))
        return FALSE;
    add_checkout_config(self);
    if (!*prefix)
        sources->user = git_config_describe_user(self->settings);
    if (!*prefix && hook_state_is_committing()) {
        add_copy(self, self->checkout->git_dir, "COMMIT_EDITMSG");
        add_copy(self, self->checkout->git_dir, "MERGE_MSG");
        add_copy(self, self->checkout->git_dir, "MERGE_HEAD");
    }
    return add_index(self, error);
}

gboolean stand_in_complete(StandIn *self, GError **error)
{
    g_autoptr(GPtrArray) filters = git_config_list_filters(self->settings);
    g_autofree char *prefix = path_parent(self->dir);
    g_autofree char *attributes =
        git_config_find_file(self->checkout, self->settings, "core.attributesfile", "attributes");
    return clean_filter_add_table(filters, self->checkout, prefix, attributes, self->sources,
                                  error);
}

gboolean stand_in_add_commit(StandIn *self, const char *commit, const char *scratch,
                             Sources *sources, GError **error)
{
    if (!add_history(self, "", commit, sources, error))
        return FALSE;
    GString *config = start_config(self);
    git_config_append(config, "submodule.active", ".");
    add_text(self, "config", g_string_free(config, FALSE), NULL);
    return add_file(self, "index", git_index_from_commit(self->checkout, commit, scratch, error),
                    NULL);
}
