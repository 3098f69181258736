#include "sandbox/layout.h"

#include <stdio.h>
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

typedef struct {
    char *spot;
    char *aside; /* where what was there waits, or NULL */
} Swap;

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

/* A directory whose entries berth changes, and the time that it is to keep. */
typedef struct {
    int fd;
    const char *name;
    struct stat st;
} Parent;

static gboolean parent_open(Parent *parent, const char *path, gboolean make)
{
    parent->fd = make ? dir_make_parent_at(AT_FDCWD, path, 0755, &parent->name)
                      : file_open_parent_at(AT_FDCWD, path, &parent->name);
    return parent->fd >= 0 && fstat(parent->fd, &parent->st) == 0;
}

static void parent_close(Parent *parent)
{
    int cause = errno;
    if (parent->fd >= 0)
        file_set_mtime_at(parent->fd, ".", time_from_timespec(parent->st.st_mtim));
    fd_close(&parent->fd);
    errno = cause;
}
#define auto_parent __attribute__((cleanup(parent_close)))

/* Clears the spot. What a volume holds there is the user's, and would be lost with the root if
 * berth were killed, so only a mere mount point is taken away. */
static Swap *vacate(Layout *layout, const Parent *parent, const char *spot, gboolean in_volume)
{
    g_autofree char *aside = g_strdup_printf("%s/.aside-%u", layout->root, layout->swaps->len);
    struct stat st;
    gboolean present = fstatat(parent->fd, parent->name, &st, AT_SYMLINK_NOFOLLOW) == 0;
    errno = ENOTEMPTY;
    if (present && (in_volume ? (S_ISREG(st.st_mode) && st.st_size > 0) ||
                                    unlinkat(parent->fd, parent->name,
                                             S_ISDIR(st.st_mode) ? AT_REMOVEDIR : 0) < 0
                              : renameat(parent->fd, parent->name, AT_FDCWD, aside) < 0))
        return NULL;
    Swap *swap = g_new(Swap, 1);
    *swap = (Swap){g_strdup(spot), present && !in_volume ? g_steal_pointer(&aside) : NULL};
    g_ptr_array_add(layout->swaps, swap);
    return swap;
}

/* Links `spot` to `real` or, if that is NULL, to where its content goes. Returns the target. */
static char *swap_in_link(Layout *layout, const char *spot, const char *real, gboolean in_volume)
{
    auto_parent Parent parent = {.fd = -1};
    const Swap *swap =
        parent_open(&parent, spot, TRUE) ? vacate(layout, &parent, spot, in_volume) : NULL;
    const char *target = !swap ? NULL : real ? real : swap->aside;
    return target && symlinkat(target, parent.fd, parent.name) == 0 ? g_strdup(target) : NULL;
}

static gboolean write_text(const Parent *parent, const char *text)
{
    auto_fd int fd = file_open_at(parent->fd, parent->name, O_WRONLY | O_CREAT | O_EXCL, 0444);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

gboolean layout_swap_file(Layout *layout, const char *real, const char *text, GError **error)
{
    auto_parent Parent parent = {.fd = -1};
    return (parent_open(&parent, real, TRUE) && vacate(layout, &parent, real, FALSE) &&
            write_text(&parent, text)) ||
           error_errno(error, "cannot write '%s'", real);
}

/* The command may have put anything there, or above it. */
static void swap_back(gpointer data)
{
    Swap *swap = data;
    auto_parent Parent parent = {.fd = -1};
    if (parent_open(&parent, swap->spot, FALSE) &&
        (swap->aside ? dir_remove_at(parent.fd, parent.name)
                     : unlinkat(parent.fd, parent.name, 0) == 0) &&
        swap->aside)
        renameat(AT_FDCWD, swap->aside, parent.fd, parent.name);
    parent_close(&parent);
    g_free(swap->spot);
    g_free(swap->aside);
    g_free(swap);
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
    gboolean in_volume =
        above && (above->kind == RULE_VOLUME || above->kind == RULE_SHARED_VOLUME ||
                  above->kind == RULE_DOWNLOADS);
    if (rule->kind == RULE_WORKSPACE && path_has_git(rule->path))
        return (*real = swap_in_link(layout, spot, NULL, FALSE)) != NULL;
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
    g_autofree char *linked = swap_in_link(layout, spot, *real, in_volume);
    return linked != NULL;
}

static gboolean place(Layout *layout, const Rule *rule, const Rule *above, GPtrArray *holes,
                      GError **error)
{
    g_autofree char *spot = layout_to_real(layout, rule->path);
    g_autofree char *real = NULL;
    if (rule->kind == RULE_MASK ||
        (rule->kind == RULE_SCRATCH && rule->access != ACCESS_READ_WRITE))
        g_ptr_array_add(holes, g_strdup(rule->kind == RULE_MASK ? rule->source : rule->path));
    else if (rule->kind == RULE_PROC)
        grant(layout, RULE_PROC, ACCESS_READ_ONLY, rule->path, rule->origin);
    else if (rule->kind == RULE_FILE && spot && !(above && above->kind == RULE_HOST))
        return layout_swap_file(layout, spot, rule->source, error);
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
    if (real && (rule->kind == RULE_CACHE || rule->kind == RULE_VOLUME ||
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
    g_autofree char *linked = swap_in_link(layout, spot, target ? target : rule->source, FALSE);
    return linked || error_errno(error, "cannot set up '%s' (%s)", rule->path, rule->origin);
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
                       rules_new(),    strings_new(), g_ptr_array_new_with_free_func(swap_back)};
    g_array_set_clear_func(layout->mappings, mapping_clear);
    if (!make_directories(layout, error))
        return NULL;
    add_mapping(layout, "/berth", root);
    grant(layout, RULE_SCRATCH, ACCESS_READ_ONLY, root, ORIGIN_DEFAULT);

    g_autoptr(GPtrArray) enclosing = g_ptr_array_new();
    g_autoptr(GPtrArray) holes = strings_new();
    for (guint i = 0; i < rules->len; i++)
        if (!place(layout, rules->pdata[i], rules_enter(enclosing, rules->pdata[i]), holes, error))
            return NULL;
    for (guint i = 0; i < rules->len; i++)
        if (((Rule *)rules->pdata[i])->kind == RULE_LINK &&
            !place_link(layout, rules->pdata[i], error))
            return NULL;
    layout_keep(layout, layout->temporary);
    carve_grants(layout->grants, holes);
    return g_steal_pointer(&layout);
}

void layout_free(Layout *layout)
{
    while (layout->swaps->len > 0)
        g_ptr_array_remove_index(layout->swaps, layout->swaps->len - 1);
    if (layout->temporary) {
        dir_remove_at(AT_FDCWD, layout->temporary);
        dir_remove_at(AT_FDCWD, layout->root);
    }
    g_ptr_array_unref(layout->swaps);
    g_array_unref(layout->mappings);
    g_ptr_array_unref(layout->grants);
    g_ptr_array_unref(layout->lasting);
    g_free(layout->root);
    g_free(layout->temporary);
    g_free(layout);
}
