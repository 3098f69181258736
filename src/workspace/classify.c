#include "workspace/classify.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"

typedef enum {
    /* Everything in a directory inherits these flags. */
    DIR_BUILD = 1 << 0,
    DIR_INTERMEDIATE = 1 << 1,
    DIR_HIDDEN = 1 << 2,
    DIR_INHERITED = (1 << 3) - 1,

    DIR_APPEARS = 1 << 3, /* a build or dependency directory that the checkout has too */
    DIR_UNIT = 1 << 4,
} DirFlags;

typedef enum {
    LIST_DEPENDENCY_DIRECTORIES,
    LIST_DEPENDENCY_MARKERS,
    LIST_INTERMEDIATE_FILES,
    LIST_INTERMEDIATE_DIRECTORIES,
    LIST_CACHE_DIRECTORIES,
    LIST_UNITS,
    LIST_HIDDEN_RESULTS,
    LIST_COMPILED,
    LIST_REBUILT,
    LIST_COUNT,
} List;

struct Classifier {
    const Stage *stage;
    const Scope *scope;
    GHashTable *flags_by_dir; /* directory -> its DirFlags */
    GStrv lists[LIST_COUNT];
};

Classifier *classifier_new(const Stage *stage, const Scope *scope)
{
    static const char *const keys[LIST_COUNT] = {
        "dependency_directories",   "dependency_markers", "intermediate_files",
        "intermediate_directories", "cache_directories",  "units",
        "hidden_results",           "compiled",           "rebuilt"};
    Classifier *self = g_new(Classifier, 1);
    *self = (Classifier){.stage = stage, .scope = scope, .flags_by_dir = string_set_new()};
    for (List list = 0; list < LIST_COUNT; list++)
        self->lists[list] = presets_list("outputs", keys[list]);
    return self;
}

void classifier_free(Classifier *self)
{
    for (List list = 0; list < LIST_COUNT; list++)
        g_strfreev(self->lists[list]);
    g_hash_table_unref(self->flags_by_dir);
    g_free(self);
}

/* Whether the directory has a file `name` that is not a source. */
static gboolean has_marker(const Classifier *self, const char *dir, const char *name)
{
    g_autofree char *path = path_join(dir, name);
    const Entry *known = tree_find(self->stage->tree, path);
    return (!known || known->kind == ENTRY_NONE || entry_is_output(known) ||
            (known->kind == ENTRY_DIRECTORY && !tree_has_sources(self->stage->tree, known))) &&
           file_stat_at(self->stage->workspace, path, &(struct stat){0});
}

static gboolean is_listed(const Classifier *self, List list, const char *path)
{
    for (char **item = self->lists[list]; *item; item++) {
        const char *beside = strchr(*item, '=');
        g_autofree char *glob = beside ? g_strndup(*item, (gsize)(beside - *item)) : NULL;
        if (fnmatch(glob ? glob : *item, path_name(path), 0) != 0)
            continue;
        g_autofree char *dir = path_parent(path);
        g_autofree char *above =
            beside && g_str_has_prefix(beside, "=../") ? path_parent(dir) : NULL;
        if (!beside ||
            has_marker(self, above ? above : dir, above ? path_name(beside) : beside + 1))
            return TRUE;
    }
    return FALSE;
}

static DirFlags find_own_dir_flags(const Classifier *self, const char *dir)
{
    const Entry *known = tree_find(self->stage->tree, dir);
    gboolean has_sources = entry_is_directory(known) && tree_has_sources(self->stage->tree, known);
    gboolean is_hidden = *path_name(dir) == '.';
    DirFlags dir_flags = is_hidden ? DIR_HIDDEN : 0;
    if (path_has_git(path_name(dir)))
        return dir_flags | DIR_UNIT;
    gboolean holds_dependencies = !has_sources && is_listed(self, LIST_DEPENDENCY_DIRECTORIES, dir);
    for (guint i = 0; i < self->scope->markers->len; i++) {
        const char *marker = self->scope->markers->pdata[i];
        if (!has_marker(self, dir, marker))
            continue;
        holds_dependencies |=
            !has_sources && text_matches_any(marker, self->lists[LIST_DEPENDENCY_MARKERS]);
        dir_flags |= DIR_BUILD | (is_hidden ? 0 : DIR_APPEARS);
    }
    if (holds_dependencies)
        return dir_flags | DIR_BUILD | DIR_INTERMEDIATE | DIR_APPEARS | DIR_UNIT;
    if (!has_sources && is_listed(self, LIST_UNITS, dir))
        return dir_flags | DIR_INTERMEDIATE | DIR_UNIT;
    if (!has_sources && is_listed(self, LIST_INTERMEDIATE_DIRECTORIES, dir))
        return dir_flags | DIR_INTERMEDIATE;
    if (!has_sources && is_listed(self, LIST_CACHE_DIRECTORIES, dir))
        return dir_flags | DIR_INTERMEDIATE | DIR_BUILD;
    return dir_flags;
}

static DirFlags find_dir_flags(Classifier *self, const char *dir)
{
    gpointer known = NULL;
    if (!*dir || g_hash_table_lookup_extended(self->flags_by_dir, dir, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_autofree char *parent = path_parent(dir);
    DirFlags above = find_dir_flags(self, parent) & DIR_INHERITED, dir_flags = above;
    if (!(above & DIR_INTERMEDIATE) || !(above & DIR_BUILD))
        dir_flags |= find_own_dir_flags(self, dir);
    if (above & (DIR_INTERMEDIATE | DIR_HIDDEN))
        dir_flags &= ~(DirFlags)DIR_APPEARS;
    g_hash_table_insert(self->flags_by_dir, g_strdup(dir), GUINT_TO_POINTER(dir_flags));
    return dir_flags;
}

static gboolean is_program(const Classifier *self, const Entry *entry)
{
    char start[SELFMAG] = "";
    auto_fd int fd =
        entry->kind == ENTRY_EXECUTABLE
            ? file_open_regular_at(self->stage->workspace, entry->path, &(struct stat){0})
            : -1;
    return fd >= 0 && fd_read_all(fd, start, SELFMAG, 0) > 0 && memcmp(start, ELFMAG, SELFMAG) == 0;
}

gboolean classifier_judge(Classifier *self, Entry *entry)
{
    const char *path = entry->path;
    gboolean is_dir = entry->kind == ENTRY_DIRECTORY;
    g_autofree char *dir = is_dir ? g_strdup(path) : path_parent(path);
    DirFlags dir_flags = find_dir_flags(self, dir);
    if (!is_dir && !(dir_flags & DIR_INTERMEDIATE) &&
        is_listed(self, LIST_INTERMEDIATE_FILES, path))
        dir_flags |= DIR_INTERMEDIATE;
    if (!is_dir && *path_name(path) == '.' && !is_listed(self, LIST_HIDDEN_RESULTS, path))
        dir_flags |= DIR_HIDDEN;
    gboolean stays = scope_is_output(self->scope, path) || !scope_may_write_back(self->scope, path);

    gboolean is_private = (dir_flags & DIR_HIDDEN) && (dir_flags & DIR_BUILD);
    entry->role = (dir_flags & DIR_INTERMEDIATE) || is_private ? ROLE_INTERMEDIATE
                  : (dir_flags & DIR_HIDDEN) || stays          ? ROLE_HELD
                                                               : ROLE_RESULT;
    entry->flags &= (guint16) ~(FLAG_BUILD_DIR | FLAG_UNIT | FLAG_REBUILT);
    if (is_dir)
        entry->flags |=
            (dir_flags & DIR_APPEARS ? FLAG_BUILD_DIR : 0) | (dir_flags & DIR_UNIT ? FLAG_UNIT : 0);
    else if (entry->role != ROLE_INTERMEDIATE &&
             (is_listed(self, LIST_COMPILED, path) || is_listed(self, LIST_REBUILT, path) ||
              is_program(self, entry)))
        entry->flags |= FLAG_REBUILT;
    return stays || (dir_flags & DIR_BUILD);
}

gboolean classify_is_compiled(const Entry *entry)
{
    g_auto(GStrv) globs = presets_list("outputs", "compiled");
    return (entry->kind == ENTRY_EXECUTABLE && entry_is_replaceable(entry)) ||
           text_matches_any(path_name(entry->path), globs);
}
