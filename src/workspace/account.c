#include "workspace/account.h"

#include "base/path.h"
#include "base/text.h"
#include "share/machine.h"
#include "share/tool.h"
#include "workspace/reading.h"
#include "workspace/traits.h"

enum {
    MAX_STEPS = 32,
    MAX_CLEANED = 64,
    MAX_HASHED = 1 << 20, /* bytes of an intermediate */
    WORTH_SEALING_MS = 1000,
};

typedef struct {
    const Lister *lister;
    Manifest *draft;
    const SoleRun *sole_run;
    Owners *owners;
    Accounted *accounted;
} Account;

/* What is left of a step's outputs from before this run. */
typedef struct {
    gboolean any;
    gboolean results;
} Survivors;

static Survivors find_survivors(const Tree *tree, const Step *step, gboolean with_fresh)
{
    Survivors found = {0};
    for (guint i = 0; !found.results && i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (entry->maker != step->maker || !output_is_thing(entry) ||
            (!with_fresh && entry_has(entry, FLAG_FRESH)) || output_is_note(entry))
            continue;
        found.any = TRUE;
        found.results |= entry->role != ROLE_INTERMEDIATE;
    }
    return found;
}

static gboolean has_grown(const Tree *tree, const Step *step)
{
    for (guint i = 0; i < tree_size(tree); i++) {
        const Entry *entry = tree_entry(tree, i);
        if (entry->maker == step->maker && entry_has(entry, FLAG_FRESH) && output_is_thing(entry) &&
            !output_is_note(entry))
            return TRUE;
    }
    return *step->place == '/';
}

static void drop(Stage *stage, guint index)
{
    const Step *step = stage->draft->steps->pdata[index];
    for (guint i = 0; i < tree_size(stage->tree); i++)
        if (tree_entry(stage->tree, i)->maker == step->maker)
            tree_entry(stage->tree, i)->maker = 0;
    stage->tree_changed = TRUE;
    g_ptr_array_remove_index(stage->draft->steps, index);
}

/* Outputs that were deleted on purpose must not come back from a snapshot. */
static void prune(Stage *stage)
{
    Manifest *draft = stage->draft;
    for (guint i = draft->steps->len; i-- > 0;) {
        const Step *step = draft->steps->pdata[i];
        g_autofree char *outer =
            *step->place == '/' ? g_strconcat(stage->root, "/cache", step->place, NULL) : NULL;
        if (outer ? access(outer, F_OK) == 0 : find_survivors(stage->tree, step, TRUE).any)
            continue;
        if (step->kind != STEP_OTHER && *step->name)
            strings_add_once(draft->cleaned, step->line);
        g_ptr_array_remove_index(draft->steps, i);
    }
    while (draft->steps->len > MAX_STEPS)
        drop(stage, ((Step *)draft->steps->pdata[0])->kind == STEP_OTHER);
    if (draft->cleaned->len > MAX_CLEANED)
        g_ptr_array_remove_range(draft->cleaned, 0, draft->cleaned->len - MAX_CLEANED);
}

void account_settle(Stage *stage, const Tree *before)
{
    gboolean has_lost = FALSE;
    for (TreeWalk walk = {.trees = {before, stage->tree}}; tree_walk_next(&walk);) {
        const Entry *then = walk.at[0], *now = walk.at[1];
        gboolean stays = output_is_thing(then) && output_is_thing(now) && then->maker == now->maker;
        if (output_is_thing(then) && !stays && then->maker && !output_is_note(then))
            owners_spoil(steps_find_maker(stage->draft->steps, then->maker));
        has_lost |= output_is_thing(then) && !stays;
    }
    if (has_lost)
        prune(stage);
}

void account_restart(Step *step, const json_t *fingerprint)
{
    json_object_clear(step->programs);
    json_object_set_new(step->fingerprint, "variables",
                        json_deep_copy(json_object_get(fingerprint, "variables")));
    text_replace(&step->flaw, "a change of build variables or programs");
}

/* Notes whether the step's results are all as new as its inputs, and which command keeps them
 * so. */
static void note_command(Step *step, const Request *request, const Read *read, gboolean wrote,
                         gboolean has_older)
{
    const char *command = request->command ? request->command : "";
    gboolean is_other = !g_str_equal(step->command, command);
    if (!has_older) {
        step->is_mixed = FALSE;
        text_replace(&step->command, command);
    } else if (step->kind == STEP_BUILD) {
        step->is_mixed |=
            read->changes_plan || (is_other && (read->has_changed || !step->succeeded));
    }
    if (has_older && is_other && wrote)
        text_replace(&step->command, "");
    step->is_mixed |= wrote && request->hides_status && *request->tool && step->kind == STEP_BUILD;
}

static void note_run(const Account *self, Step *step, gboolean wrote)
{
    const SoleRun *sole_run = self->sole_run;
    const char *me = path_name(sole_run->share_request->store->checkout_dir);
    gboolean is_inherited = *step->sources && !g_str_equal(step->runner, me);
    if (is_inherited && sole_run->succeeded)
        self->accounted->saved_ms =
            MAX(self->accounted->saved_ms, step->cost_ms - sole_run->took_ms);
    if (wrote && has_grown(self->lister->stage->tree, step))
        step->grown = time_now(CLOCK_REALTIME);
    if (wrote && !is_inherited)
        step->cost_ms = MAX(step->cost_ms, sole_run->took_ms);
    text_replace(&step->runner, me);
    text_replace(&step->head, sole_run->share_request->head);
    text_replace(&step->sources, sole_run->sources);
    if (!wrote && !sole_run->succeeded)
        return;
    step->succeeded = sole_run->succeeded;
    step->is_changed &= !sole_run->succeeded && step->kind != STEP_CACHE;
}

static gboolean is_all_afresh(const Account *self, const Step *step)
{
    return step->kind == STEP_DEPENDENCIES && self->sole_run->share_request->request->is_afresh &&
           !find_survivors(self->lister->stage->tree, step, FALSE).any;
}

static gboolean update(const Account *self, Step *step, gboolean wrote, GError **error)
{
    const SoleRun *sole_run = self->sole_run;
    const Stage *stage = self->lister->stage;
    gboolean is_new = !*step->sources;
    Survivors older = find_survivors(stage->tree, step, FALSE);
    gboolean has_older_outputs =
        !is_new && (!wrote || (step->kind == STEP_BUILD ? older.any : !is_all_afresh(self, step)));
    const Tree *earlier = step_load_inputs(step, self->draft->dir);
    g_autoptr(GPtrArray) tools = traits_name(self->owners, step);
    g_autoptr(Followed) followed = followed_new(stage, step, tools, !*step->tool);
    g_auto(Read) read =
        reading_update(&(Reading){.owners = self->owners,
                                  .step = step,
                                  .earlier = has_older_outputs ? earlier : NULL,
                                  .sighting = sole_run->sighting,
                                  .followed = followed,
                                  .head = sole_run->share_request->head,
                                  .follows = sole_run->share_request->policy->follows,
                                  .is_idle = !wrote && step->kind != STEP_DEPENDENCIES});
    gboolean is_unfollowed =
        has_older_outputs && read.unfollowed && step->kind != STEP_DEPENDENCIES;
    if (!has_older_outputs) {
        step->born = time_now(CLOCK_REALTIME);
        if (!is_new)
            text_replace(&step->flaw, "");
    }
    if (has_older_outputs && !earlier)
        traits_add_flaw(step, g_strdup("the loss of its metadata"));
    if (wrote && is_unfollowed)
        traits_add_flaw(step, g_strdup_printf("a change of '%s', which `%s` does not follow",
                                              read.unfollowed, step->name));
    /* Outputs that nothing has touched are still what the old inputs made. */
    if (!wrote && is_unfollowed)
        return TRUE;
    if (!step_save_inputs(step, self->draft->dir, g_steal_pointer(&read.inputs), error))
        return FALSE;
    if (wrote)
        traits_note_setting(sole_run, step, has_older_outputs);
    note_command(step, sole_run->share_request->request, &read, wrote,
                 step->kind == STEP_BUILD ? older.results : has_older_outputs);
    step->made_private |= wrote && self->owners->has_withheld && step->kind != STEP_CACHE;
    step->is_mixed |= step->made_private;
    if (step->kind == STEP_DEPENDENCIES)
        traits_note_special(self->owners, step, wrote, has_older_outputs);
    if (step->kind == STEP_DEPENDENCIES || step->kind == STEP_CONFIGURE)
        traits_identify(step);
    return TRUE;
}

static gboolean update_other(const Account *self, Step *step, GError **error)
{
    text_replace(&step->name, "other commands");
    step->reads_all |=
        self->owners->has_private && (!self->sole_run || !self->sole_run->sighting->opened);
    if (step->reads_all || !self->owners->has_private || !self->sole_run)
        return TRUE;
    g_autoptr(GPtrArray) tools = traits_name(self->owners, step);
    g_autoptr(Followed) followed = followed_new(self->lister->stage, step, tools, FALSE);
    g_auto(Read) read =
        reading_update(&(Reading){.owners = self->owners,
                                  .step = step,
                                  .earlier = step_load_inputs(step, self->draft->dir),
                                  .sighting = self->sole_run->sighting,
                                  .followed = followed});
    return step_save_inputs(step, self->draft->dir, g_steal_pointer(&read.inputs), error);
}

/* Hashes outputs: another checkout can tell that it has the same file only by the digest. */
static gboolean read_outputs(const Account *self, GError **error)
{
    const Tree *tree = self->lister->stage->tree;
    GHashTable *opened = self->sole_run->sighting->opened;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (Entry *entry = tree_entry(tree, 0), *end = entry + tree_size(tree); entry < end;) {
        const Step *owner =
            entry_is_output(entry) && entry_is_file(entry) && hash_equal(&entry->hash, &(Hash){0})
                ? steps_find_maker(self->draft->steps, entry->maker)
                : NULL;
        gboolean is_wanted =
            owner &&
            (entry_has(entry, FLAG_FRESH)
                 ? entry->stat.size <= MAX_HASHED && !files_have(FILES_OBJECT_FILES, entry->path)
                 : opened && !share_request_asks_for(self->sole_run->share_request, owner) &&
                       g_hash_table_contains(opened, entry->path));
        if (is_wanted && owner->kind != STEP_CACHE && !output_is_note(entry) &&
            !output_is_log(entry))
            g_ptr_array_add(entries, entry);
        entry = output_is_dependencies(entry) ? tree_end_of(tree, entry) : entry + 1;
    }
    return entries->len == 0 || lister_read(self->lister, entries, error);
}

static gboolean has_shared_steps(const Manifest *draft)
{
    for (guint i = 0; i < draft->steps->len; i++)
        if (*((Step *)draft->steps->pdata[i])->sources)
            return TRUE;
    return FALSE;
}

static gboolean account_for_step(const Account *self, Step *step, GError **error)
{
    const SoleRun *sole_run = self->sole_run;
    Manifest *draft = self->draft;
    gboolean wrote = g_ptr_array_find(self->owners->writers, step, NULL);
    gboolean is_first = !*step->sources || step->kind == STEP_DEPENDENCIES ||
                        !g_str_equal(step->head, sole_run->share_request->head);
    gboolean is_sound = sole_run->succeeded && !(step->kind == STEP_DEPENDENCIES && wrote &&
                                                 sole_run->share_request->request->hides_status &&
                                                 !self->owners->effects->installed);
    /* A successful clean command leaves no output worth sharing. */
    gboolean is_cleaned = !wrote && step->is_changed && sole_run->share_request->request->cleans;
    if (wrote) {
        manifest_narrow_denied(draft, sole_run->share_request->policy->scope->denied,
                               !has_shared_steps(draft));
        machine_note_cpu(sole_run->share_request->store, draft);
    }
    g_autofree char *inputs_id = g_strdup(step->inputs_id);
    gboolean was_usable = step->succeeded && !step->is_changed;
    if ((wrote || (is_sound && !is_cleaned &&
                   (!was_usable || step->kind == STEP_DEPENDENCIES ||
                    !g_str_equal(step->sources, sole_run->sources)))) &&
        !update(self, step, wrote, error))
        return FALSE;
    if (!is_cleaned)
        note_run(self, step, wrote);
    step->succeeded &= is_sound || !wrote;
    gboolean is_usable = !rule_judge(&(Candidate){.snapshot = draft, .step = step}, NULL).miss;
    self->accounted->has_news |=
        wrote || !g_str_equal(inputs_id, step->inputs_id) || (is_usable && !was_usable);
    self->accounted->is_milestone |=
        wrote && is_first && is_usable && (*step->tool || sole_run->took_ms >= WORTH_SEALING_MS);
    guint index;
    if (wrote && g_ptr_array_find_with_equal_func(draft->cleaned, step->line, g_str_equal, &index))
        g_ptr_array_remove_index(draft->cleaned, index);
    if (wrote && g_ptr_array_find(draft->steps, step, &index))
        g_ptr_array_add(draft->steps, g_ptr_array_steal_index(draft->steps, index));
    return TRUE;
}

/* The steps that wrote, and the steps that the command found up to date. Dependency steps come
 * first, as the others may have read their outputs. */
static GPtrArray *list_concerned(const Account *self)
{
    GPtrArray *steps = g_ptr_array_new();
    const char *line = owners_find_line(self->owners);
    for (guint i = 0; i < self->draft->steps->len; i++) {
        Step *step = self->draft->steps->pdata[i];
        gboolean is_asked = step->kind == STEP_BUILD || step->kind == STEP_CONFIGURE
                                ? g_strcmp0(step->line, line) == 0
                                : share_request_asks_for(self->sole_run->share_request, step) &&
                                      (step->kind == STEP_CACHE ||
                                       self->sole_run->share_request->request->kind == step->kind);
        if (step->kind != STEP_OTHER &&
            (is_asked || g_ptr_array_find(self->owners->writers, step, NULL)))
            g_ptr_array_insert(steps, step->kind == STEP_DEPENDENCIES ? 0 : -1, step);
    }
    return steps;
}

/* A build has run the configure step again, which reused its cached settings. */
static void note_reconfigured(const Account *self, Step *step)
{
    Findings here = {.tree = self->lister->stage->tree,
                     .steps = self->draft->steps,
                     .head = self->sole_run->share_request->head,
                     .follows = self->sole_run->share_request->policy->follows};
    Difference difference = step_load_inputs(step, self->draft->dir)
                                ? inputs_compare(step, NULL, &here)
                                : (Difference){0};
    gboolean is_same =
        step->inputs && !difference.unfollowed && !difference.added && difference.distance == 0 &&
        json_equal(json_object_get(step->fingerprint, "variables"),
                   json_object_get(self->sole_run->share_request->fingerprint, "variables"));
    owners_spoil(step);
    if (!is_same)
        traits_add_flaw(step, g_strdup("a change that made a build configure again"));
}

static GPtrArray *list_tools(const SoleRun *sole_run)
{
    const Request *request = sole_run ? sole_run->share_request->request : NULL;
    GPtrArray *tools = tools_among(sole_run ? sole_run->sighting->programs : NULL);
    if (request && *request->tool)
        strings_add_once(tools, request->tool);
    return tools;
}

/* A run that has changed nothing matters only to the step that it has found up to date. */
static gboolean is_idle(const Manifest *draft, const Effects *effects, const SoleRun *sole_run)
{
    for (guint i = 0; sole_run && !effects->outputs_changed && i < draft->steps->len; i++) {
        const Step *step = draft->steps->pdata[i];
        if (share_request_asks_for(sole_run->share_request, step) &&
            (!step->succeeded || step->is_changed ||
             !g_str_equal(step->sources, sole_run->sources) ||
             !g_str_equal(step->head, sole_run->share_request->head) ||
             step->kind == STEP_DEPENDENCIES ||
             !g_str_equal(step->runner, path_name(sole_run->share_request->store->checkout_dir))))
            return FALSE;
    }
    return !effects->outputs_changed;
}

gboolean account_for(const Lister *lister, const Effects *effects, const SoleRun *sole_run,
                     Accounted *accounted, GError **error)
{
    Stage *stage = lister->stage;
    Manifest *draft = stage->draft;
    *accounted = (Accounted){.has_news = effects->outputs_changed};
    draft->has_news |= effects->outputs_changed;
    if (is_idle(draft, effects, sole_run))
        return TRUE;
    g_autoptr(GPtrArray) tools = list_tools(sole_run);
    g_auto(Owners) owners = {.stage = stage,
                             .effects = effects,
                             .request = sole_run ? sole_run->share_request->request : NULL,
                             .tools = tools};
    owners_assign(&owners);
    Account self = {.lister = lister,
                    .draft = draft,
                    .sole_run = sole_run,
                    .owners = &owners,
                    .accounted = accounted};
    g_autoptr(GPtrArray) concerned = sole_run ? list_concerned(&self) : g_ptr_array_new();
    if (sole_run && !read_outputs(&self, error))
        return FALSE;
    for (guint i = 0; sole_run && i < owners.reconfigured->len; i++)
        note_reconfigured(&self, owners.reconfigured->pdata[i]);
    for (guint i = 0; sole_run && i < concerned->len; i++)
        if (!account_for_step(&self, concerned->pdata[i], error))
            return FALSE;
    Step *other = steps_find_maker(draft->steps, 0);
    if (g_ptr_array_find(owners.writers, other, NULL) && !update_other(&self, other, error))
        return FALSE;
    prune(stage);
    draft->has_news |= accounted->has_news;
    stage->touched |= accounted->has_news;
    return TRUE;
}
