#include "workspace/followed.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/spelling.h"
#include "share/tool.h"

struct Followed {
    const Tree *tree;
    char *tool; /* the tool that misses some kinds of change, or NULL */
    gboolean all;
    gboolean sources;
    gboolean compiled;
    GPtrArray *kinds;    /* globs, with a NULL after the last */
    GHashTable *named;   /* the paths in dependency files */
    GHashTable *objects; /* the names of object files, without their suffix */
};

/* The compiler's working directory is not known, but the dependency file usually lies in or below
 * it. */
static void add_named(Followed *self, const Stage *stage, const char *file, const char *name)
{
    g_autofree char *dir = g_strdup(file);
    do {
        char *slash = strrchr(dir, '/');
        *(slash ? slash : dir) = '\0';
        g_autofree char *path = spelling_resolve(name, dir, stage->draft->path);
        if (entry_is_file(tree_find(stage->tree, path))) {
            g_hash_table_add(self->named, g_steal_pointer(&path));
            return;
        }
    } while (*dir && *name != '/');
}

static void read_dependencies(Followed *self, const Stage *stage, const char *file,
                              GHashTable *seen)
{
    struct stat st;
    auto_fd int fd = file_open_regular_at(stage->workspace, file, &st);
    g_autoptr(GMappedFile) mapped = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    const char *at = mapped ? g_mapped_file_get_contents(mapped) : NULL;
    g_autofree char *dir = path_parent(file);
    g_autoptr(GString) word = g_string_new("");
    for (const char *end = at ? at + g_mapped_file_get_length(mapped) : NULL; at && at <= end;
         at++) {
        gboolean is_escaped = at + 1 < end && *at == '\\' && at[1] == ' ';
        if (is_escaped || (at < end && !strchr(" \t\n\\:", *at))) {
            g_string_append_c(word, *(at += is_escaped));
            continue;
        }
        if (word->len > 0 && (*word->str != '/' || path_below(word->str, stage->draft->path)) &&
            g_hash_table_add(seen, g_strconcat(dir, "\n", word->str, NULL)))
            add_named(self, stage, file, word->str);
        g_string_truncate(word, 0);
    }
}

static char *strip_suffix(const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return g_strndup(name, dot ? (gsize)(dot - name) : strlen(name));
}

static void look_at_outputs(Followed *self, const Stage *stage, const Step *step)
{
    g_autoptr(GHashTable) seen = string_set_new();
    for (guint i = 0; i < tree_size(stage->tree); i++) {
        const Entry *entry = tree_entry(stage->tree, i);
        if (!entry_is_output(entry) || !entry_is_file(entry) || entry->maker != step->maker)
            continue;
        if (files_have(FILES_OBJECT_FILES, entry->path))
            g_hash_table_add(self->objects, strip_suffix(entry->path));
        else if (entry_has(entry, FLAG_FRESH) && files_have(FILES_DEPENDENCY_FILES, entry->path))
            read_dependencies(self, stage, entry->path, seen);
    }
}

Followed *followed_new(const Stage *stage, const Step *step, const GPtrArray *tools,
                       gboolean is_script)
{
    Followed *self = g_new(Followed, 1);
    *self = (Followed){.tree = stage->tree,
                       .kinds = strings_new(),
                       .named = string_set_new(),
                       .objects = string_set_new()};
    for (guint i = 0; i < tools->len; i++) {
        const char *tool = tools->pdata[i];
        self->all |= !is_script && tool_says(tool, "follows", "any");
        self->sources |= !is_script && tool_says(tool, "follows", "sources");
        self->compiled |= tool_says(tool, "follows", "compiled");
        g_autofree char *misses = presets_text(tool, "misses");
        if (misses && !is_script)
            text_replace(&self->tool, tool);
        g_auto(GStrv) kinds = presets_list(tool, "kinds");
        for (char **kind = kinds; is_script && *kind; kind++)
            strings_add_once(self->kinds, *kind);
    }
    g_ptr_array_add(self->kinds, NULL);
    if (self->compiled)
        look_at_outputs(self, stage, step);
    return self;
}

void followed_free(Followed *self)
{
    g_free(self->tool);
    g_ptr_array_unref(self->kinds);
    g_hash_table_unref(self->named);
    g_hash_table_unref(self->objects);
    g_free(self);
}

/* If there are object files, a C source without one of its own is only included by another
 * source. */
static gboolean is_compiled(const Followed *self, const char *path)
{
    g_autofree char *stem = files_have(FILES_COMPILED_SOURCES, path) ? strip_suffix(path) : NULL;
    return stem &&
           (g_hash_table_size(self->objects) == 0 || g_hash_table_contains(self->objects, stem) ||
            g_hash_table_contains(self->objects, path_name(path)));
}

static gboolean is_missed(const Followed *self, const Entry *input)
{
    if (!self->tool || !tool_lists(self->tool, "misses", path_name(input->path)))
        return FALSE;
    g_autofree char *parent = path_parent(input->path);
    const Entry *dir = tree_find(self->tree, parent), *end = tree_end_of(self->tree, dir);
    for (const Entry *other = dir + 1; !entry_is_output(input) && other < end;
         other = tree_end_of(self->tree, other))
        if (tool_lists(self->tool, "kinds", path_name(other->path)))
            return FALSE;
    return TRUE;
}

gboolean followed_has(const Followed *self, const Entry *input)
{
    if (is_missed(self, input))
        return FALSE;
    return self->all || (self->sources && input->role == ROLE_SOURCE) ||
           text_matches_any(path_name(input->path), (char **)self->kinds->pdata) ||
           (self->compiled &&
            (g_hash_table_contains(self->named, input->path) || is_compiled(self, input->path)));
}

gboolean followed_has_all(const Followed *self)
{
    return self->all;
}
