/* Each row changes a few things in one scene: a donor has run `make`, and a new checkout with the
 * same sources is about to. */
#include "unit.h"

#include <string.h>

#include "base/text.h"
#include "share/rule.h"

#define NOW (100 * NS_PER_SECOND)
#define FOLLOWED (INPUT_READ | INPUT_FOLLOWED)

typedef enum {
    BY_NOBODY,
    BY_STEP, /* the one on offer */
    BY_CONFIGURE,
    BY_OTHER_BUILD,
    MAKERS,
} Maker;

typedef struct {
    const char *path;
    const char *content; /* NULL if it is gone */
    Role role;
    Maker maker;
    guint16 flags;
    EntryKind kind; /* ENTRY_FILE unless given */
} File;

typedef struct {
    const char *name;
    Miss miss;
    const char *subject;
    guint distance;
    gboolean withholds_results;

    /* Laid over the scene's files. */
    File input, here[2];
    const char *read_here; /* by the checkout's other build step */

    Step step; /* only its booleans, `additions`, and a `kind` that is set */
    const char *flaw, *special;
    gboolean never_shared, failed, lost_inputs, unasked;
    Manifest snapshot; /* only `names_real_paths`, `newest` and its label */
    const char *signer;
    gboolean unshared, is_mine;

    Adopter adopter; /* only its times, `is_setting_aside` and a `system` that is set */
    const char *command, *compiler, *head, *follows, *denied, *trusted, *pending;
    const char *fingerprint, *donor_key; /* JSON */
} Row;

static const File SOURCES[] = {
    {"Makefile", "1", .flags = INPUT_READ},
    {"src", "", .flags = INPUT_READ, .kind = ENTRY_DIRECTORY},
    {"src/a.c", "1", .flags = FOLLOWED},
    {"src/a.h", "1", .flags = INPUT_READ},
    {"src/unread.txt", "1", .flags = 0},
};
static const File OUTPUTS[] = {
    {"app", "1", ROLE_RESULT, BY_STEP, .flags = FLAG_REBUILT},
    {"src/a.o", "1", ROLE_INTERMEDIATE, .maker = BY_STEP},
    {"src/a.d", "1", ROLE_INTERMEDIATE, .maker = BY_STEP},
};

#define EDITED                                                                                     \
    {                                                                                              \
        .path = "src/a.c", .content = "2"                                                          \
    }
#define ADDED(at)                                                                                  \
    {                                                                                              \
        .path = (at), .content = "new"                                                             \
    }
#define RESULT(at, text, by)                                                                       \
    {                                                                                              \
        .path = (at), .content = (text), .role = ROLE_RESULT, .maker = (by)                        \
    }
#define HEAD                                                                                       \
    {                                                                                              \
        INPUT_HEAD, "commit", .flags = INPUT_READ                                                  \
    }

/* clang-format off */
static const Row ROWS[] = {
    {"all is equal", .miss = MISS_NONE},
    {"other targets", .command = "make test"},
    {"unasked", .unasked = TRUE, .step.kind = STEP_CONFIGURE},

    /* 1: the step */
    {"a command that is never shared", MISS_NEVER_SHARED, .never_shared = TRUE},
    {"another variable", MISS_FINGERPRINT, "CC", .fingerprint = "{\"variables\": {\"CC\": \"1\"}}"},
    {"a further --env", MISS_FINGERPRINT, "A", .fingerprint = "{\"env\": {\"A\": \"1\"}}"},
    {"a further --env, unasked", .fingerprint = "{\"env\": {\"A\": \"1\"}}", .unasked = TRUE,
     .step.kind = STEP_CACHE},
    {"the donor's --env, unasked", MISS_FINGERPRINT, "A", .donor_key = "{\"env\": {\"A\": \"1\"}}",
     .unasked = TRUE, .step.kind = STEP_CACHE},
    {"a narrowed install", MISS_SPECIAL, .command = "npm ci",
     .step.kind = STEP_DEPENDENCIES, .special = "1"},
    {"a narrowed install is asked for", MISS_SPECIAL, .command = "npm ci --omit=dev",
     .step.kind = STEP_DEPENDENCIES},
    {"it failed", MISS_FAILED, .failed = TRUE},
    {"a cache of a run that failed", .failed = TRUE, .step.kind = STEP_CACHE},
    {"its outputs were changed", MISS_CHANGED, .step.is_changed = TRUE},

    /* 2: programs and packages */
    {"another compiler", MISS_PROGRAM, "cc", .compiler = "2"},
    {"other packages", MISS_SYSTEM, .adopter.system = "2"},

    /* 3: inputs that differ */
    {"a followed change", .distance = 1, .here = {EDITED}},
    {"an unfollowed change", MISS_INPUT, "Makefile", .here = {{"Makefile", .content = "2"}}},
    {"an unread file changed", .here = {{"src/unread.txt", .content = "2"}}},
    {"an input became executable", MISS_INPUT, "src/a.h",
     .here = {{"src/a.h", "1", .kind = ENTRY_EXECUTABLE}}},
    {"an input became a symlink", MISS_INPUT, "src/a.c",
     .here = {{"src/a.c", "1", .kind = ENTRY_SYMLINK}}},
    {"a deletion", MISS_INPUT, "src/a.c", .here = {{.path = "src/a.c"}}},
    {"`follows` by name", .distance = 1, .here = {{"src/a.h", .content = "2"}}, .follows = "*.h"},
    {"`follows` of other files", MISS_INPUT, "src/a.h", .here = {{"src/a.h", .content = "2"}},
     .follows = "*.hpp"},
    {"the same HEAD", .input = HEAD, .head = "commit"},
    {"another HEAD", MISS_INPUT, INPUT_HEAD, .input = HEAD, .head = "other"},
    {"`follows` HEAD", .distance = 1, .input = HEAD, .head = "other", .follows = ".git"},

    /* 3: private inputs */
    {"an equal private input", .input = {"key", "1", ROLE_LENT, .flags = FOLLOWED | INPUT_PRIVATE},
     .here = {{"key", "1", .role = ROLE_LENT}}},
    {"another private input", MISS_PRIVATE_INPUT, "key", .follows = "*",
     .input = {"key", "1", ROLE_LENT, .flags = FOLLOWED | INPUT_PRIVATE},
     .here = {{"key", "2", .role = ROLE_LENT}}},
    {"no private input", MISS_PRIVATE_INPUT, "key", .step.follows_removal = TRUE,
     .input = {"key", "1", ROLE_LENT, .flags = FOLLOWED | INPUT_PRIVATE}},
    {"a lent file for a source", MISS_INPUT, "src/a.c",
     .here = {{"src/a.c", "2", .role = ROLE_LENT}}},
    {"an unshared result for a source", MISS_INPUT, "src/a.c",
     .here = {RESULT("src/a.c", "2", BY_NOBODY)}},

    /* 3: results */
    {"a change, and other targets", .distance = 1, .withholds_results = TRUE, .here = {EDITED},
     .command = "make test", .step.remakes = TRUE},
    {"a change, and a hidden status", .distance = 1, .withholds_results = TRUE, .here = {EDITED},
     .command = "sh -c 'make | tail'", .step.remakes = TRUE},
    {"a followed deletion", .distance = 1, .withholds_results = TRUE,
     .here = {{.path = "src/a.c"}}, .step = {.follows_removal = TRUE, .remakes = TRUE}},
    {"another plan", .distance = 1, .withholds_results = TRUE, .step.remakes = TRUE,
     .input = {"plan", "1", ROLE_RESULT, .flags = FOLLOWED},
     .here = {RESULT("plan", "2", BY_CONFIGURE)}},
    {"results of mixed age", .withholds_results = TRUE,
     .step = {.is_mixed = TRUE, .remakes = TRUE}},
    {"results of mixed age that are not made again", MISS_STALE_RESULTS, .step.is_mixed = TRUE},
    {"withheld results that are not made again", MISS_STALE_RESULTS, .distance = 1,
     .here = {EDITED}, .command = "make test"},

    /* 3: additions */
    {"in directories: beside", MISS_ADDED, "src/b.c", .here = {ADDED("src/b.c")}},
    {"in directories: elsewhere", .here = {ADDED("docs/a.h")}},
    {"in directories: harmless", .here = {ADDED("src/notes.md")}},
    {"in directories: `follows`", .distance = 1, .here = {ADDED("src/b.h")}, .follows = "*.h"},
    {"in directories: a log", .here = {RESULT("src/a.gcda", "1", BY_NOBODY)}},
    {"in directories: a result", MISS_ADDED, "src/b.h",
     .here = {RESULT("src/b.h", "1", BY_NOBODY)}},
    {"by name: beside", .here = {ADDED("src/b.h")}, .step.additions = ADDITIONS_BY_NAME},
    {"by name: hiding", MISS_ADDED, "docs/a.h", .here = {ADDED("docs/a.h")},
     .step.additions = ADDITIONS_BY_NAME},
    {"by name: hiding, with `follows`", MISS_ADDED, "docs/a.h", .here = {ADDED("docs/a.h")},
     .step.additions = ADDITIONS_BY_NAME, .follows = "*.h"},
    {"by name: in another build directory", .step.additions = ADDITIONS_BY_NAME,
     .here = {{"out", "", ROLE_RESULT, .flags = FLAG_BUILD_DIR, .kind = ENTRY_DIRECTORY},
              RESULT("out/a.h", "1", BY_CONFIGURE)}},
    {"as make: beside", MISS_ADDED, "src/b.h", .here = {ADDED("src/b.h")},
     .step.additions = ADDITIONS_AS_MAKE},
    {"as make: a compiled source", .distance = 1, .here = {ADDED("src/b.c")},
     .step.additions = ADDITIONS_AS_MAKE},
    {"as make: a compiled source, and other targets", .distance = 1, .withholds_results = TRUE,
     .here = {ADDED("src/b.c")}, .command = "make test",
     .step = {.additions = ADDITIONS_AS_MAKE, .remakes = TRUE}},
    {"as make: hiding", MISS_ADDED, "docs/a.c", .here = {ADDED("docs/a.c")},
     .step.additions = ADDITIONS_AS_MAKE},
    {"never", .here = {ADDED("src/b.h"), ADDED("docs/a.h")}, .step.additions = ADDITIONS_NEVER},

    /* 4: history */
    {"it lived through a change", MISS_HISTORY, "Makefile", .flaw = "Makefile"},

    /* 5: what is here already */
    {"a source in its place", MISS_REPLACES, "app", .here = {ADDED("app")}},
    {"another step's result", MISS_REPLACES, "app", .here = {RESULT("app", "2", BY_OTHER_BUILD)}},
    {"another step's equal result", .here = {RESULT("app", "1", BY_OTHER_BUILD)}},
    {"its own result", .here = {RESULT("app", "2", BY_STEP)}},
    {"its own result, which would go", MISS_REPLACES, "old",
     .here = {{"old", "1", ROLE_RESULT, BY_STEP, .flags = FLAG_REBUILT}}},
    {"its own result, which is set aside", .adopter.is_setting_aside = TRUE,
     .here = {{"old", "1", ROLE_RESULT, BY_STEP, .flags = FLAG_REBUILT}}},
    {"a file as it found it", .input = {"app", "0", ROLE_RESULT, .flags = INPUT_READ},
     .here = {RESULT("app", "0", BY_CONFIGURE)}},
    {"a note that configure began",
     .here = {{"src/a.d", "0", ROLE_INTERMEDIATE, .maker = BY_CONFIGURE}}},
    {"another step read its result", MISS_READ_HERE, "app", .read_here = "app",
     .here = {RESULT("app", "2", BY_STEP)}},
    {"another step read its equal result", .read_here = "app",
     .here = {RESULT("app", "1", BY_STEP)}},
    {"a change that another step has yet to see", MISS_READ_HERE, "src/a.c", .pending = "src/a.c",
     .here = {RESULT("app", "1", BY_STEP)}},

    /* 6: the snapshot */
    {"--no-share", MISS_NO_SHARE, .unshared = TRUE},
    {"its own --no-share", .unshared = TRUE, .is_mine = TRUE},
    {"tied to a checkout", MISS_REAL_PATHS, .snapshot.names_real_paths = TRUE},
    {"tied to this checkout", .snapshot.names_real_paths = TRUE, .is_mine = TRUE},
    {"its own, before a reset", MISS_RESET, .is_mine = TRUE, .adopter.reset_at = NOW},
    {"another's, before a reset", .adopter.reset_at = NOW},
    {"before the project's reset", MISS_RESET, .adopter.project_reset_at = NOW},
    {"a step from before the project's reset", MISS_RESET, .adopter.project_reset_at = 1},
    {"a deny that the donor lacked", MISS_DENY, "*.pem", .denied = "*.pem"},
    {"a deny that the donor had", .denied = ".env"},
    {"a higher label", MISS_LABEL, .snapshot.holds.label = LABEL_INTERNAL},
    {"an unknown signer", MISS_SIGNATURE, .signer = "them", .trusted = "us"},
    {"a trusted signer", .signer = "us", .trusted = "us"},
    {"dated in the future", MISS_CLOCK, .snapshot.newest = 2 * NOW},
    {"dated a moment ahead", .snapshot.newest = NOW + NS_PER_SECOND},
    {"its inputs are lost", MISS_DAMAGED, .lost_inputs = TRUE},
};
/* clang-format on */

static const char *const LINES[MAKERS] = {"", "a1", "b2", "c3"};

static void add_files(Tree *tree, const File *files, gsize count, guint16 kept_flags)
{
    for (const File *file = files; file < files + count && file->path; file++) {
        g_autoptr(Step) maker = step_new(STEP_BUILD, LINES[file->maker]);
        Entry *entry = tree_add(tree, file->path, file->kind ? file->kind : ENTRY_FILE);
        entry->role = file->role;
        entry->flags = file->flags & kept_flags;
        entry->maker = maker->maker;
        if (file->content)
            entry->hash = hash_data(file->content, strlen(file->content));
    }
}

/* The scene's sources, with these files laid over them. */
static Tree *make_tree(gboolean is_inputs, const File *files, gsize count)
{
    Tree *tree = tree_new_root();
    add_files(tree, SOURCES, G_N_ELEMENTS(SOURCES), is_inputs ? G_MAXUINT16 : 0);
    add_files(tree, files, count, G_MAXUINT16);
    tree_finish(tree);
    for (const File *file = files; file < files + count && file->path; file++)
        if (!file->content)
            tree_find(tree, file->path)->kind = ENTRY_NONE;
    tree_finish(tree);
    return tree;
}

static const char *or_else(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static GPtrArray *list_of(const char *text)
{
    GPtrArray *list = strings_new();
    if (text)
        strings_add_once(list, text);
    return list;
}

static Request *make_request(const char *text)
{
    g_auto(GStrv) argv = NULL;
    assert_true(g_shell_parse_argv(text, NULL, &argv, NULL));
    return request_new(argv, "", "/berth/workspace");
}

static Step *make_step(const Row *row)
{
    g_autoptr(Request) request = make_request("make");
    Step *step = row->never_shared
                     ? step_new(STEP_OTHER, "")
                     : step_new(row->step.kind ? row->step.kind : STEP_BUILD, LINES[BY_STEP]);
    text_replace(&step->command, request->command);
    text_replace(&step->system, "1");
    text_replace(&step->flaw, or_else(row->flaw, ""));
    text_replace(&step->special, or_else(row->special, ""));
    json_object_update_new(step->fingerprint, json_loads(or_else(row->donor_key, "{}"), 0, NULL));
    json_object_set_new(step->programs, "cc", json_string("1"));
    step->inputs = row->lost_inputs ? NULL : make_tree(TRUE, &row->input, 1);
    step->succeeded = !row->failed;
    step->additions = row->step.additions;
    step->is_changed = row->step.is_changed;
    step->is_mixed = row->step.is_mixed;
    step->remakes = row->step.remakes;
    step->follows_removal = row->step.follows_removal;
    return step;
}

/* The checkout has another build step, and those that made its files. */
static GPtrArray *make_steps_here(const Row *row)
{
    GPtrArray *steps = steps_new();
    for (Maker maker = BY_STEP; maker < MAKERS; maker++) {
        if (maker != BY_OTHER_BUILD && maker != row->here[0].maker && maker != row->here[1].maker)
            continue;
        Step *step = step_new(maker == BY_CONFIGURE ? STEP_CONFIGURE : STEP_BUILD, LINES[maker]);
        File read = {maker == BY_OTHER_BUILD ? row->read_here : NULL, "1", .flags = INPUT_READ};
        step->inputs = make_tree(TRUE, &read, 1);
        g_ptr_array_add(steps, step);
    }
    return steps;
}

static gboolean rules_as_expected(const Row *row, const Candidate *offer, const Adopter *adopter)
{
    Ruling ruling = rule_judge(offer, adopter);
    if (ruling.miss == row->miss && g_strcmp0(ruling.subject, row->subject) == 0 &&
        ruling.distance == row->distance &&
        (ruling.miss || ruling.keeps_results != row->withholds_results))
        return TRUE;
    print_error("%s: miss %d (should be %d) about '%s', distance %u, keeps results %d\n", row->name,
                ruling.miss, row->miss, or_else(ruling.subject, ""), ruling.distance,
                ruling.keeps_results);
    return FALSE;
}

static gboolean check_taker(const Row *row, const Candidate *offer)
{
    g_autoptr(Request) request = make_request(or_else(row->command, "make"));
    g_autoptr(json_t) fingerprint = json_loads(or_else(row->fingerprint, "{}"), 0, NULL);
    g_autoptr(json_t) programs = json_pack("{ss}", "cc", or_else(row->compiler, "1"));
    g_autoptr(GPtrArray) denied = list_of(row->denied);
    g_autoptr(GPtrArray) trusted = list_of(row->trusted);
    g_autoptr(GPtrArray) follows = list_of(row->follows);
    g_autoptr(GPtrArray) steps = make_steps_here(row);
    g_autoptr(Tree) tree = make_tree(FALSE, row->here, G_N_ELEMENTS(row->here));
    g_auto(Clearance) clearance = clearance_new(LABEL_PUBLIC);
    g_autoptr(GHashTable) pending = g_hash_table_new(g_str_hash, g_str_equal);
    if (row->pending)
        g_hash_table_add(pending, (char *)row->pending);
    Adopter adopter = {
        .request = row->unasked ? NULL : request,
        .fingerprint = fingerprint,
        .programs = programs,
        .system = or_else(row->adopter.system, "1"),
        .checkout_id = row->is_mine ? "donor" : "taker",
        .reset_at = row->adopter.reset_at,
        .project_reset_at = row->adopter.project_reset_at,
        .now = NOW,
        .denied = denied,
        .trusted = trusted,
        .clearance = &clearance,
        .here = {.tree = tree, .steps = steps, .head = or_else(row->head, ""), .follows = follows},
        .pending = pending,
        .is_setting_aside = row->adopter.is_setting_aside,
    };
    return rules_as_expected(row, offer, &adopter);
}

static gboolean check_row(const Row *row)
{
    g_autoptr(Step) step = make_step(row);
    g_autoptr(Tree) tree = make_tree(FALSE, OUTPUTS, G_N_ELEMENTS(OUTPUTS));
    g_autoptr(GPtrArray) denied = list_of(".env");
    g_auto(Clearance) holds = clearance_new(row->snapshot.holds.label);
    Manifest snapshot = {.checkout_id = (char *)"donor",
                         .denied = denied,
                         .holds = holds,
                         .signer = (char *)or_else(row->signer, ""),
                         .made = NOW - 1,
                         .newest = row->snapshot.newest,
                         .shared = !row->unshared,
                         .names_real_paths = row->snapshot.names_real_paths};
    return check_taker(row, &(Candidate){.snapshot = &snapshot, .step = step, .tree = tree});
}

TEST(offers_fit_or_miss)
{
    guint wrong = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(ROWS); i++)
        wrong += !check_row(&ROWS[i]);
    assert_int_equal(wrong, 0);
}

TEST(every_miss_has_a_row)
{
    gboolean has_row[MISS_DAMAGED + 1] = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(ROWS); i++)
        has_row[ROWS[i].miss] = TRUE;
    for (Miss miss = MISS_NONE; miss <= MISS_DAMAGED; miss++)
        if (!has_row[miss])
            fail_msg("no row has miss %d", miss);
}

TEST(without_a_taker_only_the_step_counts)
{
    g_autoptr(Step) step = make_step(&ROWS[0]);
    Candidate offer = {.step = step};
    assert_int_equal(rule_judge(&offer, NULL).miss, MISS_NONE);
    text_replace(&step->special, STEP_SEVERAL);
    assert_int_equal(rule_judge(&offer, NULL).miss, MISS_SPECIAL);
    step->succeeded = FALSE;
    assert_int_equal(rule_judge(&offer, NULL).miss, MISS_FAILED);
}

TEST(withheld_results_stay_behind)
{
    g_autoptr(Step) step = make_step(&ROWS[0]);
    g_autoptr(Tree) tree = make_tree(FALSE, OUTPUTS, G_N_ELEMENTS(OUTPUTS));
    assert_true(rule_brings(step, TRUE, tree_find(tree, "app")));
    assert_false(rule_brings(step, FALSE, tree_find(tree, "app")));
    assert_true(rule_brings(step, FALSE, tree_find(tree, "src/a.o")));
    assert_false(rule_brings(step, TRUE, tree_find(tree, "src/a.c")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offers_fit_or_miss),
        cmocka_unit_test(every_miss_has_a_row),
        cmocka_unit_test(without_a_taker_only_the_step_counts),
        cmocka_unit_test(withheld_results_stay_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
