#include "share/rule.h"

#include "base/text.h"
#include "share/fingerprint.h"
#include "share/tool.h"

#define MAX_CLOCK_WAIT (2 * NS_PER_SECOND)

static Ruling miss(Miss reason, const char *subject)
{
    return (Ruling){.miss = reason, .subject = subject};
}

static Ruling judge_record(const Step *step)
{
    if (step->kind == STEP_OTHER)
        return miss(MISS_NEVER_SHARED, NULL);
    if (!step->succeeded && step->kind != STEP_CACHE)
        return miss(MISS_FAILED, NULL);
    if (*step->flaw)
        return miss(MISS_HISTORY, step->flaw);
    if (step->is_changed)
        return miss(MISS_CHANGED, NULL);
    if (step->is_mixed && !step->remakes)
        return miss(MISS_STALE_RESULTS, NULL);
    return miss(g_str_equal(step->special, STEP_SEVERAL) ? MISS_SPECIAL : MISS_NONE, NULL);
}

static Ruling judge_snapshot(const Manifest *snapshot, gboolean with_outputs,
                             const Adopter *adopter)
{
    gboolean is_mine = g_strcmp0(snapshot->checkout_id, adopter->checkout_id) == 0;
    if (!is_mine && !snapshot->shared)
        return miss(MISS_NO_SHARE, NULL);
    if (!is_mine && snapshot->names_real_paths)
        return miss(MISS_REAL_PATHS, NULL);
    if (snapshot->made < MAX(is_mine ? adopter->reset_at : 0, adopter->project_reset_at))
        return miss(MISS_RESET, NULL);
    /* Outputs may hold anything that their step could read. */
    for (guint i = 0; with_outputs && i < adopter->denied->len; i++)
        if (!strings_contain(snapshot->denied, adopter->denied->pdata[i]))
            return miss(MISS_DENY, adopter->denied->pdata[i]);
    if (!clearance_covers(adopter->clearance, &snapshot->holds) ||
        (!with_outputs && snapshot->holds.label != LABEL_PUBLIC))
        return miss(MISS_LABEL, NULL);
    if (*snapshot->signer && adopter->trusted->len > 0 &&
        !strings_contain(adopter->trusted, snapshot->signer))
        return miss(MISS_SIGNATURE, NULL);
    return miss(snapshot->newest > adopter->now + MAX_CLOCK_WAIT ? MISS_CLOCK : MISS_NONE, NULL);
}

static Ruling judge_setting(const Step *step, const Adopter *adopter)
{
    const Request *request = adopter->request;
    gboolean comes_unasked =
        !request || step->kind == STEP_DEPENDENCIES || step->kind == STEP_CACHE;
    Ruling ruling = {.miss = MISS_FINGERPRINT};
    if ((ruling.part = fingerprint_compare(adopter->fingerprint, step->fingerprint, comes_unasked,
                                           &ruling.subject)))
        return ruling;
    if (step->born < adopter->project_reset_at)
        return miss(MISS_RESET, NULL);
    if (!g_str_equal(step->special, request && request->special && step->kind == STEP_DEPENDENCIES
                                        ? request->special
                                        : ""))
        return miss(MISS_SPECIAL, NULL);
    const char *name;
    json_t *digest;
    json_object_foreach (step->programs, name, digest)
        if (!json_equal(digest, json_object_get(adopter->programs, name)))
            return miss(MISS_PROGRAM, name);
    return miss(g_str_equal(step->system, adopter->system) ? MISS_NONE : MISS_SYSTEM, NULL);
}

static Ruling judge_inputs(const Candidate *candidate, const Adopter *adopter)
{
    const Step *step = candidate->step;
    Difference difference = inputs_compare(step, candidate->tree, &adopter->here);
    if (difference.unfollowed)
        return miss(entry_has(difference.unfollowed, INPUT_PRIVATE) ? MISS_PRIVATE_INPUT
                                                                    : MISS_INPUT,
                    difference.unfollowed->path);
    if (difference.added)
        return miss(MISS_ADDED, difference.added->path);
    /* Only the donor's own command is sure to bring every result up to date. */
    gboolean is_same_command =
        adopter->request && g_strcmp0(adopter->request->command, step->command) == 0;
    gboolean keeps = step->kind != STEP_BUILD ||
                     (!step->is_mixed &&
                      (difference.distance == 0 || (is_same_command && !difference.changes_plan &&
                                                    !adopter->request->hides_status)));
    return (Ruling){.miss = keeps || step->remakes ? MISS_NONE : MISS_STALE_RESULTS,
                    .distance = difference.distance,
                    .keeps_results = keeps};
}

gboolean rule_brings(const Step *step, gboolean keeps_results, const Entry *entry)
{
    return entry_is_output(entry) && entry->maker == step->maker &&
           (keeps_results || entry->role == ROLE_INTERMEDIATE);
}

static gboolean is_equal(const Entry *a, const Entry *b)
{
    return entry_is_file(a) && entry_same_content(a, b) && !hash_equal(&a->hash, &(Hash){0});
}

gboolean rule_replaces(const Step *step, const Entry *theirs, const Entry *mine)
{
    if (!entry_is_output(mine) || entry_is_file(mine) != entry_is_file(theirs))
        return FALSE;
    const Entry *found = tree_find(step->inputs, mine->path);
    return mine->maker == step->maker || !output_is_thing(mine) || is_equal(theirs, mine) ||
           (output_is_note(mine) && mine->maker) ||
           (entry_has(found, INPUT_READ) && is_equal(found, mine));
}

/* Whether a step here, configure steps aside, has made something from the file. */
static gboolean is_read_here(const Step *step, const Entry *mine, const Adopter *adopter)
{
    for (guint i = 0; i < adopter->here.steps->len; i++) {
        const Step *other = adopter->here.steps->pdata[i];
        if (other->maker != step->maker && other->maker != mine->maker &&
            other->kind != STEP_CONFIGURE &&
            (other->reads_all || !other->inputs ||
             entry_has(tree_find(other->inputs, mine->path), INPUT_READ)))
            return TRUE;
    }
    return FALSE;
}

static Miss judge_place(const Candidate *candidate, const Adopter *adopter, const Entry *theirs,
                        const Entry *mine)
{
    const Step *step = candidate->step;
    if (!theirs)
        return output_is_thing(mine) && mine->maker == step->maker &&
                       mine->role != ROLE_INTERMEDIATE &&
                       !(adopter->is_setting_aside && entry_is_replaceable(mine))
                   ? MISS_REPLACES
                   : MISS_NONE;
    if (entry_is_directory(theirs) && !output_is_thing(theirs) && mine->role != ROLE_MADE &&
        mine->role != ROLE_LENT && entry_is_directory(mine) && !output_is_thing(mine))
        return MISS_NONE;
    if (rule_replaces(step, theirs, mine))
        return entry_is_file(mine) && !is_equal(theirs, mine) && !output_is_note(mine) &&
                       is_read_here(step, mine, adopter)
                   ? MISS_READ_HERE
                   : MISS_NONE;
    /* A tool that follows anything takes another configuration's file as a change. */
    const Step *owner =
        entry_is_output(mine) ? steps_find_maker(adopter->here.steps, mine->maker) : NULL;
    return owner && owner->kind == STEP_CONFIGURE && step->kind == STEP_BUILD &&
                   step->follows_removal && entry_is_file(theirs) && entry_is_file(mine)
               ? MISS_NONE
               : MISS_REPLACES;
}

static Ruling judge_places(const Candidate *candidate, const Adopter *adopter, Ruling fit)
{
    const Step *step = candidate->step;
    gboolean is_here = steps_find(adopter->here.steps, step->line) != NULL;
    TreeWalk walk = {.trees = {candidate->tree, adopter->here.tree, step->inputs}};
    for (const char *path; (path = tree_walk_next(&walk));) {
        const Entry *theirs = rule_brings(step, fit.keeps_results, walk.at[0]) ? walk.at[0] : NULL;
        Miss reason = walk.at[1] ? judge_place(candidate, adopter, theirs, walk.at[1]) : MISS_NONE;
        /* The file would have to be dated later, and then adopting gains nothing over the step
         * here. */
        if (!reason && is_here && entry_is_file(walk.at[2]) && entry_has(walk.at[2], INPUT_READ) &&
            adopter->pending && g_hash_table_contains(adopter->pending, path) &&
            step->kind != STEP_DEPENDENCIES && !adopter->is_setting_aside)
            reason = MISS_READ_HERE;
        if (reason)
            return miss(reason, path);
    }
    return fit;
}

Ruling rule_judge(const Candidate *candidate, const Adopter *adopter)
{
    const Step *step = candidate->step;
    Ruling ruling =
        adopter ? judge_snapshot(candidate->snapshot, step != NULL, adopter) : (Ruling){0};
    if (step && adopter && (!ruling.miss || ruling.miss == MISS_REAL_PATHS)) {
        Ruling setting = judge_setting(step, adopter);
        ruling = setting.miss == MISS_FINGERPRINT || !ruling.miss ? setting : ruling;
    }
    if (step && !ruling.miss)
        ruling = judge_record(step);
    if (ruling.miss || !step || !adopter || !candidate->tree)
        return ruling;
    if (!step->inputs)
        return miss(MISS_DAMAGED, NULL);
    ruling = judge_inputs(candidate, adopter);
    return ruling.miss ? ruling : judge_places(candidate, adopter, ruling);
}
