#include "share/search.h"

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "share/configure_hint.h"
#include "share/pending.h"
#include "share/reasons.h"
#include "share/tool.h"
#include "store/step_index.h"
#include "tree/known.h"

enum {
    MAX_TREES_READ = 16, /* for one step */
};

typedef struct {
    ShareRequest *share_request;
    Choice *choice;
    const Tree *synced;
    GPtrArray *listed;
    json_t *unasked; /* why steps that the command does not ask for were passed over */

    /* The workspace as the adoptions so far would leave it. NULL until it is needed. */
    Tree *tree;
    GPtrArray *steps;      /* not owned */
    Step *strangers;       /* stands for the maker of outputs that no step owns */
    gboolean is_unsettled; /* the user has changed outputs, and they are not synced in yet */
} Search;

static gboolean is_changed_by_user(const Entry *synced, const Entry *host)
{
    return (entry_is_output(synced) || entry_has(synced, FLAG_BUILD_DIR)) &&
           (!host || !entry_same_content(synced, host) || entry_has(synced, FLAG_INCOMING) ||
            (entry_is_directory(host) && known_is_reborn(synced, host)));
}

static void survey(Search *search)
{
    const Choice *choice = search->choice;
    Manifest *own = choice->manifest;
    search->tree = tree_new();
    search->steps = g_ptr_array_new();
    gboolean has_strangers = FALSE;
    TreeWalk walk = {.trees = {search->share_request->tree, search->synced, choice->tree}};
    while (tree_walk_next(&walk)) {
        const Entry *host = entry_if_attached(walk.at[0]), *held = walk.at[2];
        search->is_unsettled |= own && is_changed_by_user(entry_if_attached(walk.at[1]), host);
        const Entry *entry =
            entry_is_output(held) && (!entry_is_file(host) || entry_is_output(host)) ? held : host;
        if (!entry)
            continue;
        Entry *added = tree_add_copy(search->tree, entry);
        added->maker = entry == held ? held->maker : 0;
        has_strangers |= output_is_thing(added) && !added->maker;
    }
    tree_finish(search->tree);
    for (guint i = 0; own && i < own->steps->len; i++) {
        step_load_inputs(own->steps->pdata[i], own->dir);
        g_ptr_array_add(search->steps, own->steps->pdata[i]);
    }
    if (has_strangers && !steps_find_maker(search->steps, 0)) {
        search->strangers = step_new(STEP_OTHER, "");
        search->strangers->reads_all = TRUE;
        g_ptr_array_add(search->steps, search->strangers);
    }
}

/* The pending changes of the checkout's own steps, except for `line` (may be NULL) and those that
 * are replaced already. */
static GHashTable *find_pending(const Search *search, const char *line)
{
    const Manifest *own = search->choice->manifest;
    g_autoptr(GPtrArray) staying = g_ptr_array_new();
    for (guint i = 0; search->steps && i < search->steps->len; i++) {
        Step *step = search->steps->pdata[i];
        if (g_strcmp0(step->line, line) != 0 &&
            (step == search->strangers || (own && steps_find(own->steps, step->line) == step)))
            g_ptr_array_add(staying, step);
    }
    return pending_find(staying, search->choice->tree, search->share_request->tree);
}

static Donor *open_donor(ShareRequest *share_request, Choice *choice, const char *holder)
{
    gpointer donor = NULL;
    if (!g_hash_table_lookup_extended(choice->donors, holder, NULL, &donor)) {
        donor = donor_open(share_request->store, holder, &share_request->summary);
        g_hash_table_insert(choice->donors, g_strdup(holder), donor);
    }
    return donor;
}

/* The donors that the step index lists with a step of this line or, if `line` is NULL, of this
 * kind. */
static GPtrArray *list_donors(Search *search, StepKind kind, const char *line)
{
    GPtrArray *donors = g_ptr_array_new();
    for (guint i = 0; i < search->listed->len; i++) {
        const Listed *listed = search->listed->pdata[i];
        g_autofree char *holder = (line ? g_str_equal(listed->line, line) : listed->kind == kind)
                                      ? step_index_resolve(search->share_request->store, listed)
                                      : NULL;
        Donor *donor = holder ? open_donor(search->share_request, search->choice, holder) : NULL;
        if (donor && !g_ptr_array_find(donors, donor, NULL))
            g_ptr_array_add(donors, donor);
    }
    donors_sort(donors, line);
    if (donors->len > 0 && !search->tree)
        survey(search);
    g_ptr_array_set_size(donors, search->is_unsettled ? 0 : (gint)donors->len);
    return donors;
}

static Adopter make_taker(const Search *search, const Step *step, GHashTable *pending)
{
    Adopter adopter = share_request_adopter(search->share_request, step);
    adopter.here.tree = search->tree;
    adopter.here.steps = search->steps;
    adopter.pending = pending;
    adopter.is_setting_aside = search->choice->sets_aside && adopter.request;
    return adopter;
}

static void pass_over(Search *search, const Ruling *ruling, Donor *donor, Step *step,
                      const Adopter *adopter)
{
    const Candidate *candidate = &(Candidate){.snapshot = donor->manifest, .step = step};
    reasons_add_ruling(adopter->request ? search->choice->passed_over : search->unasked, ruling,
                       candidate, adopter);
    if (adopter->request || !ruling->miss || step->kind == STEP_CACHE || search->choice->advice)
        return;
    const char *part;
    g_autofree char *reason = reasons_describe(ruling, candidate, adopter, &part);
    gboolean configures = step->kind == STEP_CONFIGURE;
    g_autofree char *cure = configures ? configure_hint(search->share_request, donor, step)
                                       : g_strdup_printf("run `%s` first", step->name);
    search->choice->advice =
        g_strdup_printf("another checkout's %s not fit this one: %s; %s",
                        configures ? "configuration does" : "dependencies do", reason, cure);
}

static Ruling judge(Search *search, Donor *donor, Step *step, GHashTable *pending,
                    guint *trees_read)
{
    Adopter adopter = make_taker(search, step, pending);
    Candidate candidate = {.snapshot = donor->manifest, .step = step};
    Ruling ruling = rule_judge(&candidate, &adopter);
    if (!ruling.miss) {
        ++*trees_read;
        step_load_inputs(step, donor->manifest->dir);
        candidate.tree = donor_load_tree(donor);
        ruling = candidate.tree ? rule_judge(&candidate, &adopter) : (Ruling){.miss = MISS_DAMAGED};
    }
    if (ruling.miss)
        pass_over(search, &ruling, donor, step, &adopter);
    return ruling;
}

static gboolean is_whole(Search *search, Donor *donor, Step *step)
{
    if (donor_is_whole(search->share_request->store, donor))
        return TRUE;
    Adopter adopter = make_taker(search, step, NULL);
    pass_over(search, &(Ruling){.miss = MISS_DAMAGED}, donor, step, &adopter);
    return FALSE;
}

static void adopt(Search *search, Donor *donor, const Step *step, const Ruling *ruling)
{
    Adoption *adoption = g_new(Adoption, 1);
    *adoption = (Adoption){.donor = donor,
                           .step = step_copy(step),
                           .distance = ruling->distance,
                           .keeps_results = ruling->keeps_results};
    adoption->step->inputs = tree_copy(step->inputs);
    g_ptr_array_add(search->choice->adoptions, adoption);
    g_ptr_array_remove(search->steps, steps_find(search->steps, step->line));
    g_ptr_array_add(search->steps, adoption->step);
    for (guint i = 0; i < tree_size(donor->tree); i++)
        if (rule_brings(step, ruling->keeps_results, tree_entry(donor->tree, i)))
            tree_add_copy(search->tree, tree_entry(donor->tree, i));
    tree_finish(search->tree);
}

static guint count_read(const Step *step)
{
    guint count = 0;
    for (guint i = 0; step->inputs && i < tree_size(step->inputs); i++)
        count += entry_is_file(tree_entry(step->inputs, i)) &&
                 entry_has(tree_entry(step->inputs, i), INPUT_READ);
    return count;
}

/* Lower is better. Of two chains of installs, the longer one has all that the shorter has. */
static gint64 rank(const Step *step, guint distance, gboolean keeps_results)
{
    return step->kind == STEP_DEPENDENCIES
               ? (gint64)distance * G_MAXINT - count_read(step) * 2LL - (*step->special != '\0')
               : distance * 2LL + !keeps_results;
}

/* The rank that another checkout's step has to beat. */
static gint64 rank_own(const Search *search, const Step *own)
{
    if (!own || search->choice->sets_aside)
        return G_MAXINT64;
    Adopter adopter = make_taker(search, own, NULL);
    Difference difference =
        own->inputs ? inputs_compare(own, NULL, &adopter.here) : (Difference){0};
    return difference.unfollowed ? G_MAXINT64 : rank(own, difference.distance, TRUE);
}

/* A chain of installs must not lose what an install here has added. */
static gboolean covers(const Step *theirs, const Step *own)
{
    for (guint i = 0; own && own->kind == STEP_DEPENDENCIES && i < tree_size(own->inputs); i++) {
        const Entry *input = tree_entry(own->inputs, i);
        if (entry_has(input, INPUT_READ) &&
            !entry_has(tree_find(theirs->inputs, input->path), INPUT_READ))
            return FALSE;
    }
    return TRUE;
}

static gboolean may_replace(const Search *search, const Step *own)
{
    if (!share_request_asks_for(search->share_request, own))
        return FALSE;
    if (own->kind == STEP_DEPENDENCIES)
        return !*own->special && !*own->flaw &&
               search->share_request->request->kind == STEP_DEPENDENCIES;
    return search->choice->sets_aside ||
           (own->kind != STEP_CONFIGURE && !g_str_equal(own->head, search->share_request->head));
}

/* Whether a goal is a file's name shows only in a workspace where it has been built. So does
 * whether the command can do without its tool's usual build file. */
static gboolean is_meant(const Search *search, Donor *donor, const Step *step)
{
    const Request *request = search->share_request->request;
    if (!step || step->kind != STEP_BUILD)
        return step != NULL;
    gboolean lacks_file = request_find_configurer(request, search->tree) < 0;
    if ((request->goals->len == 0 && !lacks_file) || !donor_load_tree(donor))
        return TRUE;
    return (!lacks_file || request_find_configurer(request, donor->tree) < 0) &&
           g_str_equal(step->line, request_find_line(request, donor->tree, donor->manifest->steps));
}

/* Adopts the best step of this line, from `only` if that is not NULL. */
static gboolean try_line(Search *search, const char *line, const Donor *only)
{
    const Manifest *manifest = search->choice->manifest;
    Step *own = manifest ? steps_find(manifest->steps, line) : NULL;
    if (!line ||
        (own ? !may_replace(search, own) : manifest && strings_contain(manifest->cleaned, line)))
        return FALSE;
    g_autoptr(GPtrArray) donors = list_donors(search, STEP_OTHER, line);
    if (donors->len == 0 || (own && !own->inputs))
        return FALSE;
    g_autoptr(GHashTable) pending = find_pending(search, line);
    gint64 best = rank_own(search, own);
    Donor *winner = NULL;
    Ruling won = {0};
    for (guint i = 0, trees_read = 0; i < donors->len && trees_read < MAX_TREES_READ; i++) {
        Donor *donor = donors->pdata[i];
        Step *step = steps_find(donor->manifest->steps, line);
        if ((only && donor != only) || !is_meant(search, donor, step))
            continue;
        gboolean is_settled = best == 0 && step->kind != STEP_DEPENDENCIES;
        Ruling ruling = is_settled ? (Ruling){0} : judge(search, donor, step, pending, &trees_read);
        if (ruling.miss)
            continue;
        Adopter adopter = make_taker(search, step, NULL);
        gint64 score = is_settled ? best : rank(step, ruling.distance, ruling.keeps_results);
        /* An empty environment is of no use to a command that does not make one. */
        if (!adopter.request && score == 0 && step->kind == STEP_DEPENDENCIES)
            continue;
        if (score >= best || !covers(step, own)) {
            pass_over(search, &ruling, donor, step, &adopter);
        } else if (is_whole(search, donor, step)) {
            best = score;
            winner = donor;
            won = ruling;
        }
    }
    if (winner)
        adopt(search, winner, steps_find(winner->manifest->steps, line), &won);
    return winner != NULL;
}

static void try_unasked(Search *search, StepKind kind)
{
    g_autoptr(GPtrArray) tried = strings_new();
    for (guint i = 0; i < search->listed->len; i++) {
        const Listed *listed = search->listed->pdata[i];
        if (listed->kind != kind || strings_contain(tried, listed->line))
            continue;
        g_ptr_array_add(tried, g_strdup(listed->line));
        g_autofree char *advice = g_strdup(search->choice->advice);
        if (try_line(search, listed->line, NULL))
            text_replace(&search->choice->advice, advice);
    }
}

static gboolean try_asked(Search *search, const Donor *only)
{
    const Request *request = search->share_request->request;
    return try_line(search, request->line_with_goals, only) ||
           try_line(search, request->line, only);
}

/* A configure step that has passed files on to a build is complete only together with that
 * build. */
static gboolean try_configure(Search *search, Donor *donor, Step *step, const Ruling *ruling)
{
    g_autoptr(Tree) before = tree_copy(search->tree);
    GPtrArray *adoptions = search->choice->adoptions;
    adopt(search, donor, step, ruling);
    if (try_asked(search, step->is_partial ? donor : NULL) || !step->is_partial)
        return TRUE;
    g_ptr_array_remove_index(search->steps, search->steps->len - 1);
    g_ptr_array_remove_index(adoptions, adoptions->len - 1);
    tree_free(search->tree);
    search->tree = g_steal_pointer(&before);
    return FALSE;
}

static gboolean try_with_configure(Search *search)
{
    const Manifest *own = search->choice->manifest;
    g_autoptr(GPtrArray) donors = list_donors(search, STEP_CONFIGURE, NULL);
    g_autoptr(GHashTable) pending = donors->len > 0 ? find_pending(search, NULL) : NULL;
    g_autofree char *advice = g_strdup(search->choice->advice);
    for (guint i = 0, trees_read = 0; i < MIN(donors->len, MAX_TREES_READ); i++) {
        Donor *donor = donors->pdata[i];
        gint64 maker = donor_load_tree(donor)
                           ? request_find_configurer(search->share_request->request, donor->tree)
                           : 0;
        Step *step = maker > 0 ? steps_find_maker(donor->manifest->steps, (guint32)maker) : NULL;
        if (!step || step->kind != STEP_CONFIGURE ||
            (own &&
             (steps_find(own->steps, step->line) || strings_contain(own->cleaned, step->line))))
            continue;
        Ruling ruling = judge(search, donor, step, pending, &trees_read);
        if (!ruling.miss && is_whole(search, donor, step) &&
            try_configure(search, donor, step, &ruling)) {
            text_replace(&search->choice->advice, advice);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean can_start(const Search *search)
{
    const Request *request = search->share_request->request;
    return request_find_configurer(request, search->share_request->tree) >= 0 ||
           (search->choice->tree && request_find_configurer(request, search->choice->tree) >= 0);
}

static void note_shortfall(const Search *search)
{
    Choice *choice = search->choice;
    for (guint i = 0; i < choice->adoptions->len; i++)
        if (share_request_asks_for(search->share_request,
                                   ((Adoption *)choice->adoptions->pdata[i])->step))
            return;
    if (choice_find_own(search->share_request, choice->manifest))
        return;
    const json_t *nearest = json_array_get(choice->passed_over, 0);
    if (search->choice->advice || (!nearest && !choice->manifest && choice->adoptions->len == 0))
        nearest = json_array_get(search->unasked, 0);
    if (nearest)
        choice->shortfall = g_strdup(json_get_string(nearest, "reason"));
    else if (!choice->manifest && choice->adoptions->len == 0 && search->listed->len > 0 &&
             search->share_request->request->is_watched)
        choice->shortfall = g_strconcat("it was made by other commands, or with other arguments",
                                        *search->share_request->request->tool
                                            ? NULL
                                            : "; a script is shared only if it runs a build tool",
                                        NULL);
}

void search_steps(ShareRequest *share_request, Choice *choice, const Tree *synced)
{
    const Request *request = share_request->request;
    g_autofree char *own =
        g_build_filename(share_request->store->checkout_dir, WORKSPACES, OWN_WORKSPACE, NULL);
    g_autoptr(GPtrArray) listed =
        step_index_list(share_request->store, share_request->only_shared ? NULL : own);
    g_autoptr(json_t) unasked = json_array();
    Search search = {.share_request = share_request,
                     .choice = choice,
                     .synced = synced,
                     .listed = listed,
                     .unasked = unasked};
    try_unasked(&search, STEP_DEPENDENCIES);
    try_unasked(&search, STEP_CACHE);
    if ((request->kind == STEP_BUILD || request->kind == STEP_CONFIGURE) && !request->cleans) {
        if (can_start(&search) || !try_with_configure(&search))
            try_asked(&search, NULL);
    }
    note_shortfall(&search);
    for (size_t i = 0; i < json_array_size(unasked); i++)
        json_array_insert(choice->passed_over,
                          choice->advice ? i : json_array_size(choice->passed_over),
                          json_array_get(unasked, i));
    if (choice->adoptions->len > 0)
        choice->pending = find_pending(&search, NULL);
    g_clear_pointer(&search.tree, tree_free);
    g_clear_pointer(&search.steps, g_ptr_array_unref);
    g_clear_pointer(&search.strangers, step_free);
}

/* A reset or --cold is about outputs, so a snapshot that the checkout has forgotten may still
 * supply sources. Only a bottom layer may, or each cold start would keep one more forgotten build
 * on disk. */
static gboolean may_be_floor(const ShareRequest *share_request, const Manifest *snapshot,
                             Adopter adopter)
{
    if (snapshot->below->len == 0 && snapshot->shared && !*snapshot->signer)
        adopter.reset_at = 0;
    /* A workspace takes on the signer of its floor, and --cold is the way to be rid of a signer. */
    return !(share_request->is_cold && *snapshot->signer) &&
           !rule_judge(&(Candidate){.snapshot = snapshot}, &adopter).miss;
}

Donor *search_floor(ShareRequest *share_request, Choice *choice)
{
    g_autofree char *snapshots = path_join(share_request->store->project_dir, "snapshots");
    g_auto(GStrv) ids = dir_list_at(AT_FDCWD, snapshots);
    g_autoptr(GPtrArray) donors = g_ptr_array_new();
    Adopter adopter = share_request_adopter(share_request, NULL);
    for (char **id = ids; id && *id; id++) {
        g_autofree char *dir = path_join(snapshots, *id);
        Donor *donor = open_donor(share_request, choice, dir);
        if (donor && may_be_floor(share_request, donor->manifest, adopter))
            g_ptr_array_add(donors, donor);
    }
    donors_sort(donors, NULL);
    for (guint i = 0; i < MIN(donors->len, MAX_TREES_READ); i++)
        if (donor_is_whole(share_request->store, donors->pdata[i]))
            return donors->pdata[i];
    return NULL;
}
