#include "share/inputs.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "share/tool.h"

Hash inputs_digest(const Entry *entry, const GPtrArray *steps)
{
    if (!entry_is_directory(entry))
        return entry ? entry->hash : (Hash){0};
    const Step *step = output_is_dependencies(entry) ? steps_find_maker(steps, entry->maker) : NULL;
    return step && *step->identity && !*step->flaw
               ? hash_data(step->identity, strlen(step->identity))
               : (Hash){0};
}

Hash inputs_digest_head(const char *head)
{
    return hash_data(head, strlen(head));
}

guint64 inputs_origin(const Entry *entry, const GPtrArray *steps)
{
    const Step *step = entry_is_output(entry) ? steps_find_maker(steps, entry->maker) : NULL;
    return step && step->kind == STEP_CONFIGURE && !*step->flaw
               ? (guint64)g_str_hash(step->identity) << 32 | step->maker
               : 0;
}

static gboolean project_follows(const GPtrArray *follows, const char *path)
{
    for (guint i = 0; follows && i < follows->len; i++)
        if (path_matches(follows->pdata[i], path) ||
            fnmatch(follows->pdata[i], path_name(path), 0) == 0)
            return TRUE;
    return FALSE;
}

/* Tools see the time of a symlink's target, which says nothing of the link. */
gboolean inputs_follow(const Step *step, const Entry *input, const Entry *now,
                       const GPtrArray *follows)
{
    if (step->kind == STEP_DEPENDENCIES || entry_has(input, INPUT_PRIVATE) ||
        (now && (now->role == ROLE_LENT || now->kind == ENTRY_SYMLINK ||
                 input->kind == ENTRY_SYMLINK || (entry_is_output(now) && !now->maker))))
        return FALSE;
    return (project_follows(follows, input->path) &&
            (!entry_is_output(input) || entry_is_file(now))) ||
           (entry_has(input, INPUT_FOLLOWED) && (now || step->follows_removal));
}

GHashTable *inputs_list_names(const Tree *inputs)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tree_size(inputs); i++) {
        const Entry *input = tree_entry(inputs, i);
        if (entry_is_file(input) && entry_has(input, INPUT_READ) && input->kind != ENTRY_SYMLINK)
            g_hash_table_add(names, (char *)path_name(input->path));
    }
    return names;
}

gboolean inputs_may_add(const Entry *entry)
{
    return entry_is_file(entry) && entry->role != ROLE_MADE && !entry_is_replaceable(entry) &&
           !output_is_log(entry);
}

/* Whether the step has listed the directory in which `dir`, or a new parent of it, has appeared. */
static gboolean is_newly_listed(const Tree *inputs, const char *dir)
{
    g_autofree char *above = g_strdup(dir);
    const Entry *known = NULL;
    while (*above && !known) {
        char *slash = strrchr(above, '/');
        *(slash ? slash : above) = '\0';
        known = tree_find(inputs, above);
    }
    return entry_has(known, INPUT_LISTED);
}

static Addition judge_place(const Step *step, const Tree *inputs, const Entry *entry,
                            const GPtrArray *follows)
{
    g_autofree char *dir = path_parent(entry->path);
    const Entry *known = tree_find(inputs, dir);
    gboolean is_in_new = !known && !entry_is_output(entry) && is_newly_listed(inputs, dir);
    if (step->kind == STEP_DEPENDENCIES)
        return entry_has(known, INPUT_READ) ||
                       ((known || is_in_new) && files_have(FILES_MANIFESTS, entry->path))
                   ? ADDITION_BESIDE
                   : ADDITION_NONE;
    if (!entry_has(known, INPUT_READ) && !is_in_new)
        return ADDITION_NONE;
    /* make lists the checkout's root whatever it builds. */
    gboolean is_make = step->additions == ADDITIONS_AS_MAKE;
    return (is_make &&
            ((is_in_new && *step->tool) || files_have(FILES_COMPILED_SOURCES, entry->path))) ||
                   (entry->role == ROLE_SOURCE && project_follows(follows, entry->path))
               ? ADDITION_FOLLOWED
               : ADDITION_BESIDE;
}

Addition inputs_judge_addition(const Step *step, const Tree *inputs, GHashTable *names,
                               const Entry *entry, const GPtrArray *follows)
{
    Additions additions = step->additions;
    Addition addition = additions == ADDITIONS_IN_DIRECTORIES || additions == ADDITIONS_AS_MAKE
                            ? judge_place(step, inputs, entry, follows)
                            : ADDITION_NONE;
    if ((additions == ADDITIONS_BY_NAME || additions == ADDITIONS_AS_MAKE) &&
        g_hash_table_contains(names, path_name(entry->path)))
        addition = ADDITION_HIDING;
    return addition && !files_have(FILES_HARMLESS, entry->path) ? addition : ADDITION_NONE;
}

static void compare_input(const Step *step, const Entry *input, const Entry *entry,
                          const Findings *here, Difference *difference)
{
    gboolean is_head = g_str_equal(input->path, INPUT_HEAD);
    const Entry *now =
        is_head || entry_is_file(entry) || output_is_dependencies(entry) ? entry : NULL;
    Hash digest = is_head ? inputs_digest_head(here->head) : inputs_digest(now, here->steps);
    if (hash_equal(&digest, &input->hash) && !hash_equal(&digest, &(Hash){0}) &&
        (!entry_is_file(now) || now->kind == input->kind))
        return;
    if (!inputs_follow(step, input, is_head ? input : now, here->follows)) {
        difference->unfollowed = difference->unfollowed ? difference->unfollowed : input;
        return;
    }
    if (input->stat.inode && input->stat.inode == inputs_origin(now, here->steps))
        return;
    difference->distance++;
    difference->changes_plan |= !is_head && (!now || entry_is_output(input));
}

Difference inputs_compare(const Step *step, const Tree *theirs, const Findings *here)
{
    Difference difference = {0};
    g_autoptr(GHashTable) names = inputs_list_names(step->inputs);
    const char *foreign = NULL; /* a build directory that the step has read nothing in */
    TreeWalk walk = {.trees = {step->inputs, here->tree, theirs}};
    for (const char *path; (path = tree_walk_next(&walk));) {
        const Entry *input = walk.at[0], *entry = walk.at[1], *made = walk.at[2];
        if (!foreign || !path_below(path, foreign))
            foreign = !input && entry_has(entry, FLAG_BUILD_DIR) ? path : NULL;
        if (entry_is_file(input) && entry_has(input, INPUT_READ))
            compare_input(step, input, entry, here, &difference);
        if (entry_is_file(input) || foreign || difference.added || !inputs_may_add(entry) ||
            (entry_is_output(entry) && entry->maker == step->maker) ||
            (entry_is_output(made) && made->maker == step->maker))
            continue;
        Addition addition = inputs_judge_addition(step, step->inputs, names, entry, here->follows);
        difference.distance += addition == ADDITION_FOLLOWED;
        difference.added = addition > ADDITION_FOLLOWED ? entry : NULL;
    }
    return difference;
}
