#include "workspace/export.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/resolve.h"
#include "tree/known.h"

/* The name is tried first, as that rules out nearly every path at little cost. */
static gboolean matches(const char *glob, const char *path)
{
    return g_str_equal(glob, path) ||
           (fnmatch(path_name(glob), path_name(path), 0) == 0 && glob_has_wildcard(glob) && *path &&
            path_matches(glob, path));
}

/* Whether the glob could match the unit or something in it. */
static gboolean reaches(const char *glob, const char *unit)
{
    g_autofree char *start = g_strndup(glob, strcspn(glob, "*?["));
    g_autofree char *fixed = glob_has_wildcard(glob) ? path_parent(start) : g_strdup(glob);
    return path_below(unit, fixed) || path_below(fixed, unit);
}

static gboolean open_units(const Sync *sync, const GPtrArray *globs, GError **error)
{
    const Tree *tree = sync->lister.stage->tree;
    g_autoptr(GPtrArray) units = strings_new();
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        for (guint j = 0;
             entry_has(entry, FLAG_UNIT) && !path_has_git(entry->path) && j < globs->len; j++)
            if (reaches(globs->pdata[j], entry->path))
                strings_add_once(units, entry->path);
    }
    return lister_open_units(&sync->lister, units, error);
}

GPtrArray *export_prepare(const Sync *sync, const GPtrArray *globs, GError **error)
{
    if (!open_units(sync, globs, error))
        return NULL;
    Tree *tree = sync->lister.stage->tree;
    g_autoptr(GPtrArray) found = strings_new();
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    const Entry *end = NULL;
    for (guint i = 0; i < tree_size(tree); i++) {
        Entry *entry = tree_entry(tree, i);
        for (guint j = 0; (!end || entry >= end) && j < globs->len; j++) {
            if (!matches(globs->pdata[j], entry->path) ||
                !scope_may_write_back(sync->lister.scope, entry->path))
                continue;
            g_ptr_array_add(found, g_strdup(entry->path));
            end = tree_end_of(tree, entry);
        }
        if (end && entry < end && entry_is_output(entry) && entry_is_file(entry) &&
            hash_equal(&entry->hash, &(Hash){0}))
            g_ptr_array_add(unread, entry);
    }
    if (!lister_read(&sync->lister, unread, error))
        return NULL;
    if (unread->len > 0)
        tree_finish(tree);
    return g_steal_pointer(&found);
}

gboolean export_check_found(const GPtrArray *found, const GPtrArray *globs, GError **error)
{
    for (guint i = 0; i < globs->len; i++) {
        const char *glob = globs->pdata[i];
        guint j = 0;
        while (j < found->len && !path_below(glob, found->pdata[j]) &&
               !path_matches(glob, found->pdata[j]))
            j++;
        if (j == found->len)
            return error_set(error,
                             "cannot export '%s': the workspace has no such file, or a symlink is "
                             "on the way to it",
                             glob);
    }
    return TRUE;
}

void export_forget_missing(const Sync *sync, int root, const GPtrArray *paths)
{
    Tree *synced = *sync->synced;
    g_autoptr(Tree) part = tree_new_beside(synced);
    for (guint i = 0; i < paths->len; i++) {
        const Entry *top = tree_find(synced, paths->pdata[i]);
        if (top)
            g_array_append_vals(part->entries, top, (guint)(tree_end_of(synced, top) - top));
        for (g_autofree char *dir = path_parent(paths->pdata[i]); *dir;) {
            g_autofree char *child = dir;
            if ((top = tree_find(synced, child)))
                g_array_append_vals(part->entries, top, 1);
            dir = path_parent(child);
        }
    }
    g_autoptr(Known) known = known_check(part, root, sync->lister.observer);
    gboolean has_gone = FALSE;
    for (guint i = 0; i < tree_size(part); i++) {
        const Entry *then = tree_entry(part, i);
        gboolean is_gone =
            known->states[i] == KNOWN_GONE ||
            (then->kind == ENTRY_DIRECTORY && known_is_reborn(then, tree_entry(known->now, i)));
        Entry *entry = is_gone ? tree_find(synced, then->path) : NULL;
        if (!entry || tree_has_sources(synced, entry) || entry->role == ROLE_MADE)
            continue;
        for (const Entry *end = tree_end_of(synced, entry); entry < end; entry++)
            entry->kind = ENTRY_NONE;
        has_gone = TRUE;
    }
    if (has_gone)
        tree_finish(synced);
}

static gboolean copy_file(const ExportCopy *self, Entry *wanted, int dir, const char *name,
                          GError **error)
{
    Entry present = {.path = wanted->path}, now;
    gboolean is_there = entry_read_at(&present, dir, name, NULL);
    Carry carry = {
        .parent = dir, .name = name, .synced = is_there ? &present : NULL, .wanted = wanted};
    if (is_there && !entry_is_file(&present))
        return error_set(error, "cannot export '%s': a directory or a special file is in its place",
                         wanted->path);
    Carried outcome = write_back_file(&self->from, &carry, &now);
    if (outcome == CARRY_CONFLICT)
        return error_set(error, "cannot export '%s': its copy is being changed", wanted->path);
    return outcome != CARRY_FAILED || error_errno(error, "cannot export '%s'", wanted->path);
}

gboolean export_copy(const ExportCopy *self, const char *path, int dir, const char *name,
                     GError **error)
{
    if (!scope_may_write_back(self->scope, path) ||
        (self->spared && entry_is_source(tree_find(self->spared, path))))
        return TRUE;
    const char *from_name;
    Entry entry = {.path = path, .role = ROLE_RESULT};
    auto_fd int from = file_open_parent_at(self->from.workspace, path, &from_name);
    if (from < 0 || !entry_read_at(&entry, from, from_name, NULL))
        return error_errno(error, "cannot export '%s'", path);
    if (entry.kind != ENTRY_DIRECTORY)
        return entry.kind == ENTRY_NONE || copy_file(self, &entry, dir, name, error);

    auto_fd int target = dir_make_at(dir, name, 0777);
    g_auto(GStrv) names = target < 0 ? NULL : dir_list_at(from, from_name);
    if (!names)
        return error_errno(error, "cannot export '%s' as a directory", path);
    for (char **child = names; *child; child++) {
        g_autofree char *child_path = path_join(path, *child);
        if (!export_copy(self, child_path, target, *child, error))
            return FALSE;
    }
    return TRUE;
}
