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

char *layout_to_real(const Layout *layout, const char *inside)
{
    return mappings_to_real(layout->mappings, inside);
}

static gboolean is_common(const Layout *layout, const char *spot)
{
    return layout->common && spot &&
           (path_below_any(spot, layout->lasting) || path_below(spot, swaps_dir(layout->common)));
}

Swaps *layout_swaps_for(const Layout *layout, const char *spot)
{
    return is_common(layout, spot) ? layout->common : layout->swaps;
}

void layout_keep(Layout *layout, const char *host)
{
    g_autofree char *real = layout_to_real(layout, host);
    if (real && !g_str_equal(real, host))
        mappings_add(layout->mappings, host, host);
}

static void grant(Layout *layout, RuleKind kind, Access access, const char *real,
                  const char *origin)
{
    rules_add(layout->grants, kind, access, real, real, origin);
}

/* The path of the one directory that all overlapping runs share for a rule. */
static char *name_common(const Layout *layout, const Rule *rule)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, rule->path, -1);
    return g_strdup_printf("%s/%.16s", swaps_dir(layout->common), digest);
}

/* Outputs name files in a tool's downloads by way of the scratch directory that holds them, such as
 * CARGO_HOME. Where the command sees real paths, that directory must therefore not differ between
 * runs. It has to differ, though, if another run has linked other downloads into `common`. */
static gboolean is_common_tool_home(const Layout *layout, const Rule *home, const char *common)
{
    gboolean holds_downloads = FALSE;
    for (guint i = 0; !layout->policy->backend->fixes_paths && i < layout->rules->len; i++) {
        const Rule *rule = layout->rules->pdata[i];
        g_autofree char *spot = path_rebase(rule->path, home->path, common);
        const Swap *swap = spot ? swaps_find(layout->common, spot) : NULL;
        if (swap && swap->target && rule->source && !g_str_equal(swap->target, rule->source))
            return FALSE;
        holds_downloads |= spot && rule->kind == RULE_DOWNLOADS;
    }
    return holds_downloads;
}

/* A link in the stage has one target for all runs, so scratch in the workspace is common too. */
static char *make_scratch(const Layout *layout, const Rule *rule, const Rule *above,
                          const char *spot)
{
    g_autofree char *common = layout->common ? name_common(layout, rule) : NULL;
    g_autofree char *real = NULL;
    if (common && (is_common(layout, spot) || is_common_tool_home(layout, rule, common)))
        real = g_steal_pointer(&common);
    else if (spot && !above)
        real = g_strdup(spot);
    else
        real = g_strdup_printf("%s/%u", layout->temporary, layout->mappings->len);
    return g_mkdir_with_parents(real, 0700) == 0 ? g_steal_pointer(&real) : NULL;
}

static gboolean make_mount_point(const char *spot, const char *real)
{
    const char *name;
    auto_fd int parent = dir_make_parent_at(AT_FDCWD, spot, 0755, &name);
    return parent >= 0 && ((g_file_test(real, G_FILE_TEST_IS_DIR)
                                ? mkdirat(parent, name, 0755)
                                : mknodat(parent, name, S_IFREG | 0644, 0)) == 0 ||
                           errno == EEXIST);
}

/* Sets *real for a rule that shows a directory or a file. `spot` is where it would be found. */
static gboolean find_real(Layout *layout, const Rule *rule, const Rule *above, const char *spot,
                          char **real)
{
    Swaps *swaps = layout_swaps_for(layout, spot);
    if (rule->kind == RULE_WORKSPACE && path_has_git(rule->path)) {
        const Swap *swap = swaps_add_link(swaps, spot, NULL, NULL);
        return (*real = swap ? g_strdup(swap->target) : NULL) != NULL;
    }
    *real = rule->kind == RULE_SCRATCH ? make_scratch(layout, rule, above, spot)
                                       : g_strdup(rule->source);
    if (!*real)
        return FALSE;
    if (!spot || g_str_equal(spot, *real) || (above && above->kind == RULE_HOST))
        return TRUE;
    /* Other runs use a volume too, so there the shim's mapping has to suffice. */
    if (above && rule_is_volume(above))
        return make_mount_point(spot, *real);
    gboolean writable = rule->access == ACCESS_READ_WRITE && rule->kind != RULE_SCRATCH &&
                        path_below_any(spot, layout->lasting);
    const Swap *swap = swaps_add_link(swaps, spot, *real, writable ? rule->path : NULL);
    if (swap)
        errno = EBUSY; /* if another run has something else there */
    return swap && g_str_equal(swap->target, *real);
}

static gboolean place_file(Layout *layout, const Rule *rule, const Rule *above, const char *spot,
                           GError **error)
{
    if (!above || !rule_is_volume(above))
        return swaps_add_file(layout_swaps_for(layout, spot), spot, rule->source, error);
    g_autofree char *real = g_strdup_printf("%s/.file-%u", layout->root, layout->mappings->len);
    mappings_add(layout->mappings, rule->path, real);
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
        mappings_add(layout->mappings, top, skeleton);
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
        mappings_add(layout->mappings, rule->path, real);
    if (real && (rule->kind == RULE_CACHE ||
                 (rule->kind == RULE_WORKSPACE && !path_below_any(real, layout->lasting) &&
                  !path_has_git(rule->path))))
        g_ptr_array_add(layout->lasting, g_steal_pointer(&real));
    return TRUE;
}

/* Outside berth's own directories, the host's link shows as it is. */
static gboolean place_link(Layout *layout, const Rule *rule, GError **error)
{
    g_autofree char *spot = layout_to_real(layout, rule->path);
    if (!spot || !(path_below(spot, layout->temporary) || path_below(rule->path, POLICY_PROGRAMS)))
        return TRUE;
    g_autofree char *target = layout_to_real(layout, rule->source);
    return swaps_add_link(layout_swaps_for(layout, spot), spot, target ? target : rule->source,
                          NULL) ||
           error_errno(error, "cannot set up '%s' (%s)", rule->path, rule->origin);
}

/* The shim cannot tell by which of a grant's paths a command entered it, so it maps a real path
 * back to the one that the user named. Of equal mappings, the later counts. */
static void choose_names(Layout *layout, gboolean preferred)
{
    for (guint i = 0; i < layout->rules->len; i++) {
        const Rule *rule = layout->rules->pdata[i];
        if (!rule->is_second || rule->kind != RULE_HOST || rule->is_preferred != preferred)
            continue;
        const char *name = preferred ? rule->path : rule->source;
        g_autofree char *known = mappings_to_inside(layout->mappings, rule->source);
        if (g_strcmp0(known, name) != 0)
            mappings_add(layout->mappings, name, rule->source);
    }
}

gboolean layout_remove_leftovers(const char *root)
{
    g_autofree char *link = path_join(root, TEMPORARY_LINK);
    dir_open_up_at(AT_FDCWD, root);
    g_autofree char *left = file_read_link_at(AT_FDCWD, link);
    struct stat st;
    if (left && lstat(left, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid())
        dir_remove_at(AT_FDCWD, left);
    return dir_remove_at(AT_FDCWD, root);
}

static gboolean make_directories(Layout *layout, GError **error)
{
    g_autofree char *link = path_join(layout->root, TEMPORARY_LINK);
    g_autofree char *base = realpath(g_get_tmp_dir(), NULL);
    g_autofree char *made = path_join(base ? base : "/tmp", "berth-XXXXXX");
    if (!layout_remove_leftovers(layout->root))
        return error_errno(error, "cannot create '%s'", layout->root);
    if (!g_mkdtemp(made))
        return error_errno(error, "cannot create '%s'", made);
    layout->temporary = g_steal_pointer(&made);
    return (mkdir(layout->root, 0700) == 0 && symlink(layout->temporary, link) == 0) ||
           error_errno(error, "cannot create '%s'", layout->root);
}

gboolean layout_mark_end(int clock, gint64 *ended_at, GError **error)
{
    return file_pass_time(clock, 0, ended_at, error) &&
           file_pass_time(clock, *ended_at, &(gint64){0}, error);
}

Layout *layout_new(const Policy *policy, const GPtrArray *rules, const char *root, Swaps *common,
                   GError **error)
{
    g_autoptr(Layout) layout = g_new(Layout, 1);
    *layout = (Layout){.policy = policy,
                       .rules = rules,
                       .root = g_strdup(root),
                       .mappings = mappings_new(),
                       .grants = rules_new(),
                       .lasting = strings_new(),
                       .swaps = swaps_new(root),
                       .common = common};
    if (!make_directories(layout, error))
        return NULL;
    mappings_add(layout->mappings, "/berth", root);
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
    choose_names(layout, FALSE);
    choose_names(layout, TRUE);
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
