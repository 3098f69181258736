#include "share/configure_hint.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/tool.h"

/* The directory of the topmost file that has one of the names, and that `maker` wrote or, if
 * `maker` is 0, that was read. NULL if there is none. */
static char *find_top(const Tree *tree, char *const *names, guint32 maker)
{
    const char *top = NULL;
    for (guint i = 0; tree && i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (entry_is_file(entry) &&
            (maker ? entry->maker == maker : entry_has(entry, INPUT_READ)) &&
            text_matches_any(path_name(entry->path), names) &&
            (!top || path_name(entry->path) - entry->path < path_name(top) - top))
            top = entry->path;
    }
    return top ? path_parent(top) : NULL;
}

/* The relative path from one directory of the tree to another. It never looks like an option. */
static char *find_way(const char *from, const char *to)
{
    GString *way = g_string_new(NULL);
    g_autofree char *dir = g_strdup(from);
    while (*dir && !path_below(to, dir)) {
        g_autofree char *child = dir;
        dir = path_parent(child);
        g_string_append(way, way->len ? "/.." : "..");
    }
    const char *rest = *dir ? path_below(to, dir) : to;
    if (!way->len && (!*rest || *rest == '-'))
        g_string_append_c(way, '.');
    g_string_append_printf(way, "%s%s", way->len && *rest ? "/" : "", rest);
    return g_string_free(way, FALSE);
}

static void add_place(GStrvBuilder *words, const char *tool, const char *key, const char *way)
{
    g_autofree char *option = presets_text(tool, key);
    if (option)
        g_strv_builder_add(words, option);
    g_strv_builder_add(words, way);
}

static GStrv spell_program(const Step *step, const Tree *tree, const char *from, const char *build,
                           const char *source)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) name = g_strsplit(step->name, " ", -1);
    g_autofree char *to_build = find_way(from, build);
    g_autofree char *to_source = find_way(from, source);
    g_strv_builder_addv(words, (const char **)name);
    g_auto(GStrv) options = presets_list(step->tool, "options_for");
    for (char **item = options; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        g_autofree char *file = path_join(build, pair[0]);
        if (tree_find(tree, file))
            g_strv_builder_add(words, pair[1]);
    }
    add_place(words, step->tool, "directory", to_build);
    if (!g_str_equal(from, source))
        add_place(words, step->tool, "source", to_source);
    return g_strv_builder_end(words);
}

/* A script among the sources configures the directory that it is run in. */
static GStrv spell_script(const Step *step, const char *from, const char *build, const char *source)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *to_source = find_way(build, source);
    g_autofree char *script = path_join(to_source, step->name);
    g_autofree char *to_build = find_way(from, build);
    g_autofree char *dir = text_quote_command((char *[]){to_build, NULL});
    g_autofree char *quoted = text_quote_command((char *[]){script, NULL});
    g_autofree char *text = g_strdup_printf("mkdir -p %s && cd %s && %s", dir, dir, quoted);
    if (g_str_equal(from, build))
        g_strv_builder_add(words, script);
    else
        g_strv_builder_add_many(words, "sh", "-c", text, NULL);
    return g_strv_builder_end(words);
}

static gboolean is_step(const Step *step, char *const *argv, const char *dir,
                        const ShareRequest *share_request)
{
    g_autoptr(Request) request = request_new(argv, dir, share_request->policy->workspace);
    return g_strcmp0(request->line, step->line) == 0;
}

char *configure_hint(const ShareRequest *share_request, Donor *donor, Step *step)
{
    const char *from = share_request->policy->directory;
    const Tree *tree = donor_load_tree(donor);
    g_auto(GStrv) made = presets_list(share_request->request->tool, "needs");
    g_auto(GStrv) read = presets_list(step->tool, "reads");
    g_autofree char *build = find_top(tree, made, step->maker);
    g_autofree char *source = find_top(step_load_inputs(step, donor->manifest->dir), read, 0);
    if (!build || !source)
        return g_strdup_printf("configure this one first, with `%s`", step->name);
    gboolean is_script = tool_lists(step->tool, "reads", step->name);
    g_auto(GStrv) argv = is_script ? spell_script(step, from, build, source)
                                   : spell_program(step, tree, from, build, source);
    g_auto(GStrv) plain = is_script ? spell_script(step, build, build, source) : g_strdupv(argv);
    g_autofree char *command = text_quote_command(argv);
    return g_strdup_printf("run `%s` first%s", command,
                           is_step(step, plain, is_script ? build : from, share_request)
                               ? ""
                               : ", with any options that you need");
}
