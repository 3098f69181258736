/* What a launch sees of its command, under the back end "landlock". */
#include "stage.h"

#include "base/text.h"
#include "sandbox/sandbox.h"
#include "sandbox/watch.h"

static int set_up(void **state)
{
    return enter_stage(state, "mkdir -p shared stage/d stage/e; cd stage; touch d/a d/b e/c; "
                              "cp /bin/true e/tool; echo 'test $1 = x' > plain; chmod +x plain");
}

static GPtrArray *list_rules(const char *stage)
{
    g_autoptr(GPtrArray) idle = rules_new();
    GPtrArray *rules = list_system_rules();
    rules_add(rules, RULE_WORKSPACE, ACCESS_READ_WRITE, "/berth/workspace", stage, ORIGIN_DEFAULT);
    rules_rank(rules, idle);
    return rules;
}

static Sighting observe(const char *const *argv, const char *const *dirs)
{
    g_autofree char *store = g_get_current_dir();
    g_autofree char *shared = g_canonicalize_filename("shared", NULL);
    g_autofree char *stage = g_canonicalize_filename("stage", NULL);
    g_autoptr(GPtrArray) rules = list_rules(stage);
    g_autoptr(GPtrArray) watched = strings_new();
    for (; *dirs; dirs++)
        strings_add_once(watched, *dirs);
    const char *environment[] = {"PATH=/missing:/usr/bin", NULL};
    Policy policy = {.checkout = store,
                     .workspace = (char *)"/berth/workspace",
                     .backend = backend_find("landlock")};
    Sighting sighting = {0};
    Launch launch = {.policy = &policy,
                     .rules = rules,
                     .argv = (char **)argv,
                     .environment = (char **)environment,
                     .workspace = policy.workspace,
                     .directory = policy.workspace,
                     .remap = REMAP_NEVER,
                     .end_fd = -1,
                     .sighting = &sighting,
                     .notes_programs = TRUE,
                     .watched = watched,
                     .stage = stage,
                     .store = store,
                     .shared = shared};
    Ending ending;
    assert_true(sandbox_execute(&launch, &ending, NULL));
    sandbox_release(&ending);
    assert_int_equal(ending.status, 0);
    return sighting;
}

static void assert_set(GHashTable *set, const char *expected)
{
    assert_non_null(set);
    g_autoptr(GPtrArray) names = strings_new();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, set);
    for (gpointer name; g_hash_table_iter_next(&iter, &name, NULL);)
        strings_add_once(names, name);
    strings_sort(names);
    g_autofree char *found = strings_join(names, " ");
    assert_string_equal(found, expected);
}

TEST(opens_and_programs_are_seen)
{
    const char *script = "env cat d/a; test -f d/b; cd d; .././e/tool; ls ../e > ../list";
    Sighting seen =
        observe((const char *[]){"sh", "-ec", script, NULL}, (const char *[]){"d", "e", "f", NULL});
    assert_set(seen.opened, "d/a e e/tool");
    assert_set(seen.programs,
               "/berth/workspace/e/tool /usr/bin/cat /usr/bin/env /usr/bin/ls /usr/bin/sh");
    sighting_clear(&seen);
}

TEST(renamed_file_counts_as_opened)
{
    Sighting seen = observe((const char *[]){"mv", "d/a", "e", NULL}, (const char *[]){"d", NULL});
    assert_set(seen.opened, "d/a");
    sighting_clear(&seen);
}

TEST(first_program_may_be_a_script_without_an_interpreter)
{
    Sighting seen = observe((const char *[]){"./plain", "x", NULL}, (const char *[]){"", NULL});
    assert_set(seen.opened, "plain");
    assert_set(seen.programs, "/berth/workspace/plain /bin/sh");
    sighting_clear(&seen);
}

TEST(later_program_may_be_a_script_without_an_interpreter)
{
    Sighting seen = observe((const char *[]){"env", "./plain", "x", NULL}, (const char *[]){NULL});
    assert_set(seen.programs, "/berth/workspace/plain /bin/sh /usr/bin/env");
    sighting_clear(&seen);
}

TEST(opens_are_unknown_if_a_directory_cannot_be_watched)
{
    Sighting seen = observe((const char *[]){"true", NULL}, (const char *[]){"", "plain", NULL});
    assert_null(seen.opened);
    assert_set(seen.programs, "/usr/bin/true");
    sighting_clear(&seen);
}

TEST(opens_are_unknown_after_an_overflow)
{
    g_autofree char *limit = file_read_text("/proc/sys/fs/inotify/max_queued_events");
    g_autoptr(GPtrArray) watched = strings_new();
    strings_add_once(watched, "d");
    Watch watch;
    watch_start(&watch, &(Launch){.watched = watched, .stage = "stage"});
    assert_non_null(watch.opened);
    for (gint64 i = g_ascii_strtoll(limit, NULL, 10); i >= 0; i--)
        close(open(i % 2 ? "stage/d/a" : "stage/d/b", O_RDONLY | O_CLOEXEC));
    assert_null(watch_finish(&watch));
    close(watch.fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_STAGE(opens_and_programs_are_seen),
        IN_STAGE(renamed_file_counts_as_opened),
        IN_STAGE(first_program_may_be_a_script_without_an_interpreter),
        IN_STAGE(later_program_may_be_a_script_without_an_interpreter),
        IN_STAGE(opens_are_unknown_if_a_directory_cannot_be_watched),
        IN_STAGE(opens_are_unknown_after_an_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
