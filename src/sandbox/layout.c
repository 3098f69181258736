#include "sandbox/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"
#include "sandbox/carve.h"

#define TEMPORARY_LINK ".temporary"

static void mapping_clear(gpointer data)
{
    g_free(((Mapping *)data)->inside);
    g_free(((Mapping *)data)->real);
}

static void add_mapping(Layout *layout, const char *inside, const char *real)
{
    g_array_append_val(layout->mappings, ((Mapping){g_strdup(inside), g_strdup(real)}));
}

static char *translate(const Layout *layout, const char *path, gboolean to_real)
{
    const char *from = NULL, *to = NULL;
    for (guint i = 0; i < layout->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(layout->mappings, Mapping, i);
        const char *start = to_real ? mapping->inside : mapping->real;
        if (path_below(path, start) && (!from || strlen(start) >= strlen(from))) {
            from = start;
            to = to_real ? mapping->real : mapping->inside;
        }
    }
    return from ? path_rebase(path, from, to) : NULL;
}

char *layout_to_real(const Layout *layout, const char *inside)
{
    return translate(layout, inside, TRUE);
}

char *layout_to_inside(const Layout *layout, const char *real)
{
    return translate(layout, real, FALSE);
}

void layout_keep(Layout *layout, const char *host)
{
    g_autofree char *real = layout_to_real(layout, host);
    if (real && !g_str_equal(real, host))
        add_mapping(layout, host, host);
}

static void grant(Layout *layout, RuleKind kind, Access access, const char *real,
                  const char *origin)
{
    rules_add(layout->grants, kind, access, real, real, origin);
}

/* Sets *real for a rule that shows a directory or a file. `spot` is where it would be found. */
static gboolean find_real(Layout *layout, const Rule *rule, const Rule *above, const char *spot,
                          char **real)
{
    if (rule->kind == RULE_WORKSPACE && path_has_git(rule->path)) {
        const Swap *swap = swaps_add_link(layout->swaps, spot, NULL);
        return (*real = swap ? g_strdup(swap->target) : NULL) != NULL;
    }
    if (rule->kind != RULE_SCRATCH)
        *real = g_strdup(rule->source);
    else if (spot && !above)
        *real = g_strdup(spot);
    else
        *real = g_strdup_printf("%s/%u", layout->temporary, layout->mappings->len);
    if (rule->kind == RULE_SCRATCH && g_mkdir_with_parents(*real, 0700) < 0)
        return FALSE;
    if (!spot || g_str_equal(spot, *real) || (above && above->kind == RULE_HOST))
        return TRUE;
    /* Other runs use a volume too, so there the shim's mapping has to do. */
    if (above && rule_is_volume(above)) {
        auto_fd int point = dir_make_at(AT_FDCWD, spot, 0755);
        return point >= 0;
    }
    Swap *swap = swaps_add_link(layout->swaps, spot, *real);
    if (swap && rule->access == ACCESS_READ_WRITE && rule->kind != RULE_SCRATCH &&
        path_below_any(spot, layout->lasting))
        swap->writable = g_strdup(rule->path);
    return swap != NULL;
}

static gboolean place_file(Layout *layout, const Rule *rule, const Rule *above, const char *spot,
                           GError **error)
{
    if (!above || !rule_is_volume(above))
        return swaps_add_file(layout->swaps, spot, rule->source, error);
    g_autofree char *real = g_strdup_printf("%s/.file-%u", layout->root, layout->mappings->len);
    add_mapping(layout, rule->path, real);
    return swaps_add_file(layout->swaps, real, rule->source, error);
}

/* realpath(1) and its like look at each directory on the way to a path. */
static void map_missing_parents(Layout *layout, const Rule *rule)
{
    g_autofree char *top = NULL;
    for (g_autofree char *dir = path_parent(rule->path); access(dir, F_OK) < 0;
         dir = path_parent(top)) {
        g_free(top);
        top = g_steal_pointer(&dir);
    }
    g_autofree char *skeleton =
        g_strdup_printf("%s/.parents-%u", layout->root, layout->mappings->len);
    if (top)
        add_mapping(layout, top, skeleton);
}

static gboolean place(Layout *layout, const Rule *rule, const Rule *above, GPtrArray *holes,
                      GError **error)
{
    g_autofree char *known = layout_to_real(layout, rule->path);
    if (!known && !above && rule->kind != RULE_MASK && rule->kind != RULE_LINK)
        map_missing_parents(layout, rule);
    g_autofree char *spot = layout_to_real(layout, rule->path);
    g_autofree char *real = NULL;
    if (rule->kind == RULE_MASK ||
        (rule->kind == RULE_SCRATCH && rule->access != ACCESS_READ_WRITE))
        g_ptr_array_add(holes, g_strdup(rule->kind == RULE_MASK ? rule->source : rule->path));
    else if (rule->kind == RULE_PROC)
        grant(layout, RULE_PROC, ACCESS_READ_ONLY, rule->path, rule->origin);
    else if (rule->kind == RULE_FILE && spot && !(above && above->kind == RULE_HOST))
        return place_file(layout, rule, above, spot, error);
    else if (rule->kind == RULE_FILE && !spot && (real = realpath(rule->path, NULL)))
        grant(layout, RULE_FILE, ACCESS_READ_ONLY, real, rule->origin); /* resolv.conf, in /run */
    else if (rule->kind == RULE_FILE || rule->kind == RULE_LINK || rule->kind == RULE_TERMINALS)
        return TRUE;
    else if (!find_real(layout, rule, above, spot, &real))
        return error_errno(error, "cannot set up '%s' (%s)", rule->path, rule->origin);
    else
        grant(layout, rule->kind, rule->access, real, rule->origin);

    if (real && rule->kind != RULE_FILE && g_strcmp0(real, spot ? spot : rule->path) != 0)
        add_mapping(layout, rule->path, real);
    if (real && (rule->kind == RULE_CACHE ||
                 (rule->kind == RULE_WORKSPACE && !path_below_any(real, layout->lasting) &&
                  !path_has_git(rule->path))))
        g_ptr_array_add(layout->lasting, g_steal_pointer(&real));
    return TRUE;
}

/* Elsewhere the host's own link shows. */
static gboolean place_link(Layout *layout, const Rule *rule, GError **error)
{
    g_autofree char *spot = layout_to_real(layout, rule->path);
    if (!spot || !path_below(spot, layout->temporary))
        return TRUE;
    g_autofree char *target = layout_to_real(layout, rule->source);
    return swaps_add_link(layout->swaps, spot, target ? target : rule->source) ||
           error_errno(error, "cannot set up '%s' (%s)", rule->path, rule->origin);
}

static gboolean make_directories(Layout *layout, GError **error)
{
    g_autofree char *link = path_join(layout->root, TEMPORARY_LINK);
    g_autofree char *left = file_read_link_at(AT_FDCWD, link);
    g_autofree char *base = realpath(g_get_tmp_dir(), NULL);
    struct stat st;
    if (left && lstat(left, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid())
        dir_remove_at(AT_FDCWD, left);
    g_autofree char *made = path_join(base ? base : "/tmp", "berth-XXXXXX");
    if (!g_mkdtemp(made))
        return error_errno(error, "cannot create '%s'", made);
    layout->temporary = g_steal_pointer(&made);
    return (dir_remove_at(AT_FDCWD, layout->root) && mkdir(layout->root, 0700) == 0 &&
            symlink(layout->temporary, link) == 0) ||
           error_errno(error, "cannot create '%s'", layout->root);
}

Layout *layout_new(const GPtrArray *rules, const char *root, GError **error)
{
    g_autoptr(Layout) layout = g_new(Layout, 1);
    *layout = (Layout){g_strdup(root), NULL,          g_array_new(FALSE, FALSE, sizeof(Mapping)),
                       rules_new(),    strings_new(), swaps_new(root)};
    g_array_set_clear_func(layout->mappings, mapping_clear);
    if (!make_directories(layout, error))
        return NULL;
    add_mapping(layout, "/berth", root);
    grant(layout, RULE_SCRATCH, ACCESS_READ_ONLY, root, ORIGIN_DEFAULT);

    g_autoptr(GPtrArray) enclosing = g_ptr_array_new();
    g_autoptr(GPtrArray) holes = strings_new();
    gboolean done = TRUE;
    for (guint i = 0; done && i < rules->len; i++)
        done =
            place(layout, rules->pdata[i], rules_enter(enclosing, rules->pdata[i]), holes, error);
    for (guint i = 0; done && i < rules->len; i++)
        done = ((Rule *)rules->pdata[i])->kind != RULE_LINK ||
               place_link(layout, rules->pdata[i], error);
    if (!done) {
        swaps_undo(layout->swaps, root, NULL);
        return NULL;
    }
    layout_keep(layout, layout->temporary);
    carve_grants(layout->grants, holes);
    return g_steal_pointer(&layout);
}

void layout_free(Layout *layout)
{
    if (layout->temporary) {
        dir_remove_at(AT_FDCWD, layout->temporary);
        dir_remove_at(AT_FDCWD, layout->root);
    }
    swaps_free(layout->swaps);
    g_array_unref(layout->mappings);
    g_ptr_array_unref(layout->grants);
    g_ptr_array_unref(layout->lasting);
    g_free(layout->root);
    g_free(layout->temporary);
    g_free(layout);
}
