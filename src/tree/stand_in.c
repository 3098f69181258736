#include "tree/stand_in.h"

#include <string.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"

enum {
    SHA256_HEX_LENGTH = 64
};

struct StandIn {
    const Checkout *checkout;
    Git *refs;
    Git *config;
    Sources *sources;
    char *dir;
};

StandIn *stand_in_start(const Checkout *checkout, GError **error)
{
    /* What decides whether git finds a file modified, and how it reads and abbreviates objects. */
    const char *settings = "^(core\\.(filemode|autocrlf|eol|symlinks|abbrev)|"
                           "extensions\\.objectformat)$";
    g_autoptr(StandIn) self = g_new0(StandIn, 1);
    self->checkout = checkout;
    self->refs = checkout_start_git(checkout, NULL, GIT_ARGS("show-ref", "--head"), NULL, error);
    if (self->refs)
        self->config = checkout_start_git(
            checkout, NULL, GIT_ARGS("config", "-z", "--get-regexp", settings), NULL, error);
    return self->config ? g_steal_pointer(&self) : NULL;
}

void stand_in_free(StandIn *self)
{
    g_clear_pointer(&self->refs, git_free);
    g_clear_pointer(&self->config, git_free);
    g_free(self->dir);
    g_free(self);
}

/* Takes over `text`. */
static void add_text(StandIn *self, const char *name, char *text, const Hash *identity)
{
    g_autofree char *path = path_join(self->dir, name);
    sources_add_made(self->sources, path, g_bytes_new_take(text, strlen(text)), identity);
}

static void add_file(StandIn *self, const char *name, const char *from, const Hash *identity)
{
    g_autofree char *path = path_join(self->dir, name);
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, NULL);
    if (file)
        sources_add_made(self->sources, path, g_mapped_file_get_bytes(file), identity);
}

static void add_copy(StandIn *self, const char *from_dir, const char *name, const Hash *identity)
{
    g_autofree char *from = path_join(from_dir, name);
    add_file(self, name, from, identity);
}

static void add_index(StandIn *self, const Hash *identity)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, self->checkout->git_dir);
    for (char **name = names; name && *name; name++) {
        if (g_str_has_prefix(*name, "sharedindex.")) {
            add_copy(self, self->checkout->git_dir, *name, NULL);
            identity = NULL; /* a split index names its other half by hash */
        }
    }
    if (self->checkout->hook_index)
        add_file(self, "index", self->checkout->hook_index, identity);
    else
        add_copy(self, self->checkout->git_dir, "index", identity);
}

static void add_config(StandIn *self, GBytes *settings)
{
    GString *text = g_string_new("[core]\n\tbare = false\n\tuntrackedCache = false\n"
                                 "[submodule]\n\tactive = .\n");
    int format = 0;
    for (const char *field = NULL; (field = git_next_field(settings, field));) {
        g_auto(GStrv) words = g_strsplit_set(field, ".\n", 3);
        const char *value = words[1] && words[2] ? words[2] : "true";
        if (!words[1] || value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)])
            continue;
        g_string_append_printf(text, "[%s]\n\t%s = %s\n", words[0], words[1], value);
        format |= g_str_equal(words[0], "extensions");
    }
    g_string_append_printf(text, "[core]\n\trepositoryformatversion = %d\n", format);
    add_text(self, "config", g_string_free(text, FALSE), NULL);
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

    /* Build scripts watch these two to learn of a new commit, on the same branch as well. */
    char *head = g_strconcat(branch ? "ref: " : "", branch ? branch : commit, "\n", NULL);
    g_autofree char *position = g_strconcat(head, commit, NULL);
    Hash identity = hash_data(position, strlen(position));
    add_text(self, "HEAD", head, &identity);
    add_text(self, "logs/HEAD", g_strdup(""), &identity);
    return g_strdup(commit);
}

/* show-ref passes over other refs to missing objects, but fails for HEAD. */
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

static gboolean add_all_but_index(StandIn *self, const char *prefix, const char *detached,
                                  Sources *sources, GError **error)
{
    g_autofree char *refs = list_refs(self, error);
    g_autoptr(GBytes) settings = refs ? git_wait(self->config, 1, error) : NULL;
    if (!settings)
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
    add_config(self, settings);
    add_alternates(self, prefix);
    add_copy(self, self->checkout->common_dir, "shallow", NULL);
    return TRUE;
}

gboolean stand_in_add(StandIn *self, const char *prefix, const Hash *index, Sources *sources,
                      GError **error)
{
    if (!add_all_but_index(self, prefix, NULL, sources, error))
        return FALSE;
    add_index(self, index);
    add_copy(self, self->checkout->common_dir, "info/exclude", NULL);
    return TRUE;
}

gboolean stand_in_add_commit(StandIn *self, const char *commit, const char *scratch,
                             Sources *sources, GError **error)
{
    g_autofree char *index = path_join(scratch, "index");
    GitCall call = {.args =
                        GIT_ARGS("-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false",
                                 "-c", "core.sparseCheckout=false", "-c", "core.protectNTFS=false",
                                 "-c", "submodule.recurse=false", "read-tree", commit),
                    .index = index};
    g_autoptr(Git) git = checkout_call_git(self->checkout, call, error);
    g_autoptr(GBytes) done = git ? git_wait(git, 0, error) : NULL;
    if (!done || !add_all_but_index(self, "", commit, sources, error))
        return FALSE;
    add_copy(self, scratch, "index", NULL);
    return TRUE;
}
