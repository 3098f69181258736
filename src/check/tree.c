#include "check/tree.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "tree/pins.h"
#include "tree/stand_in.h"

/* A path in the tree, as the user would type it in the working directory. */
static char *spell_path(const Check *check, const char *path)
{
    const char *directory = check->policy->directory;
    const char *below = path_below(path, directory);
    g_autoptr(GString) typed = g_string_new(!below ? path : *below ? below : ".");
    g_auto(GStrv) levels = g_strsplit(directory, "/", -1);
    for (guint i = 0; !below && levels[i]; i++)
        g_string_prepend(typed, "../");
    return text_quote_command((char *[]){typed->str, NULL});
}

static Tree *read_commit(const Check *check, const Commit *commit, Submodules submodules,
                         GError **error)
{
    g_autoptr(GError) cause = NULL;
    Tree *tree = commit_read_tree(check->objects, commit, &submodules, &cause);
    g_autofree char *missing = submodules.missing;
    g_autofree char *typed = missing ? spell_path(check, missing) : NULL;
    if (missing)
        error_set(error, "%s, or leave it out with --without %s", cause->message, typed);
    else if (!tree)
        g_propagate_error(error, g_steal_pointer(&cause));
    return tree;
}

static gboolean apply_pins(const Check *check, Tree *pinning, const Commit *from,
                           Submodules submodules, GPtrArray *pinned, GError **error)
{
    const GPtrArray *pins = check->request->pins;
    g_autoptr(Tree) tree = pins->len > 0 ? read_commit(check, from, submodules, error) : NULL;
    for (guint i = 0; i < pins->len; i++) {
        char *path = tree ? check_find_path(check, pins->pdata[i], "--pin", error) : NULL;
        if (!path)
            return FALSE;
        g_ptr_array_add(pinned, path);
        if (!pins_apply(pinning, tree, path, error))
            return FALSE;
    }
    return TRUE;
}

static json_t *list_changed_config(const Check *check, const Commit *from)
{
    g_autoptr(GPtrArray) paths =
        commit_list_differences(check->context->checkout, from, check->commit, NULL);
    g_auto(GStrv) globs = presets_list("check", "config_files");
    json_t *changed = paths ? json_array() : NULL;
    for (guint i = 0; paths && i < paths->len; i++)
        if (text_matches_any(path_name(paths->pdata[i]), globs))
            json_array_append_new(changed, json_text(paths->pdata[i]));
    return changed;
}

static gboolean compare_with_own(const Check *check, Tree *tree, Submodules submodules,
                                 GError **error)
{
    const CheckRequest *request = check->request;
    /* A bare repository's HEAD may name no commit, which matters only to pins. */
    gboolean needed = request->pin_from || request->pins->len > 0;
    g_autoptr(Commit) from =
        commit_find(check->context->checkout, request->pin_from ? request->pin_from : "HEAD",
                    needed ? error : NULL);
    if (!from)
        return !needed;
    g_autoptr(GPtrArray) pinned = strings_new();
    if (!apply_pins(check, tree, from, submodules, pinned, error))
        return FALSE;
    /* In a partial clone, the other commit's trees may be missing. */
    json_t *changed = list_changed_config(check, from);
    g_ptr_array_add(pinned, NULL);
    report_set(check->report, "pin_from", json_string(from->id));
    report_set(check->report, "pins", json_text_array((char **)pinned->pdata));
    report_set(check->report, "config_changed", changed ? changed : json_null());
    return TRUE;
}

/* A submodule that the commit lacks is no error, as the same flags serve a range or a hook. */
static gboolean report_left_out(const Check *check, const Tree *tree, Submodules submodules,
                                GError **error)
{
    g_autoptr(json_t) paths = json_array();
    for (guint i = 0; i < submodules.unwanted->len; i++) {
        const char *path = submodules.unwanted->pdata[i];
        const Entry *entry = tree_find(tree, path);
        gboolean is_left_out = path_below_any(path, submodules.left_out);
        if (entry && (!is_left_out || entry->kind != ENTRY_DIRECTORY ||
                      tree_end_of(tree, entry) > entry + 1))
            return error_set(error, "'%s' (flag --without) is no submodule in this commit",
                             *path ? path : ".");
        if (entry) {
            json_array_append_new(paths, json_text(path));
            check_add_caveat(check, "submodule left out", "'%s' (flag --without)", path);
        } else if (!is_left_out) {
            observer_tell(check->context->observer, NOTICE_WARNING,
                          "this commit has no '%s' to leave out (flag --without)", path);
        }
    }
    report_set(check->report, "without", g_steal_pointer(&paths));
    return TRUE;
}

static Tree *read_as_asked(const Check *check, GError **error)
{
    g_autoptr(GPtrArray) unwanted = strings_new();
    g_autoptr(GPtrArray) left_out = strings_new();
    for (guint i = 0; i < check->request->without->len; i++) {
        g_autofree char *path =
            check_find_path(check, check->request->without->pdata[i], "--without", error);
        if (!path)
            return NULL;
        strings_add_once(unwanted, path);
    }
    Submodules submodules = {.unwanted = unwanted, .left_out = left_out};
    g_autoptr(Tree) tree = read_commit(check, check->commit, submodules, error);
    return tree && compare_with_own(check, tree, submodules, error) &&
                   report_left_out(check, tree, submodules, error)
               ? g_steal_pointer(&tree)
               : NULL;
}

/* Returns whether the commit has something that is denied. */
static gboolean leave_out_hidden(const Check *check, Tree *tree)
{
    const Scope *scope = check->policy->scope;
    const char *denied = NULL;
    for (guint i = 0; scope->denied->len > 0 && i < tree_size(tree); i++) {
        Entry *entry = tree_entry(tree, i);
        if (scope_is_denied(scope, entry->path)) {
            denied = denied ? denied : entry->path;
            entry->kind = ENTRY_NONE;
        }
    }
    if (denied) {
        check_add_caveat(check, "denied source", "the commit's '%s' is denied", denied);
        tree_finish(tree);
    }
    for (guint i = 0; i < scope->withheld->len; i++)
        pins_make_room(tree, scope->withheld->pdata[i]);
    for (guint i = 0; i < scope->covered->len; i++)
        if (pins_make_room(tree, scope->covered->pdata[i]))
            check_add_caveat(check, "denied source", "a volume covers the commit's '%s'",
                             (char *)scope->covered->pdata[i]);
    return denied != NULL;
}

gboolean check_tree_read(const Check *check, CheckTree *read, GError **error)
{
    const Checkout *checkout = check->context->checkout;
    Tree *tree = read->tree = read_as_asked(check, error);
    if (!tree)
        return FALSE;
    gboolean with_git = !leave_out_hidden(check, tree) && !check->policy->scope->without_git;
    if (check->request->git && !with_git)
        return error_set(
            error, "--git would reveal a denied file through history; leave out one or the other");

    Sources *sources = read->sources = sources_new();
    tree_free(sources->tree);
    sources->tree = tree_copy(tree);
    sources_add_mount_points(sources, check->policy->scope, checkout->root);
    g_autoptr(StandIn) stand_in = with_git ? stand_in_start(checkout, error) : NULL;
    if (with_git &&
        !(stand_in && stand_in_add_commit(stand_in, check->commit->id,
                                          check->throwaway->scratch->path, sources, error)))
        return FALSE;
    tree_finish(sources->tree);
    return TRUE;
}

void check_tree_clear(CheckTree *read)
{
    g_clear_pointer(&read->sources, sources_free);
    g_clear_pointer(&read->tree, tree_free);
}
