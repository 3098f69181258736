/* The set-up of tests that launch commands. Each has a directory of its own as its working one. */
#pragma once

#include "unit.h"

#include "base/dir.h"
#include "base/file.h"
#include "policy/rules.h"

/* The test file defines set_up(), which calls enter_stage(). */
#define IN_STAGE(test) cmocka_unit_test_setup_teardown(test, set_up, leave_stage)

static inline void host(const char *script)
{
    int status = -1;
    const char *argv[] = {"/bin/sh", "-ec", script, NULL};
    g_spawn_sync(NULL, (char **)argv, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL);
    assert_int_equal(status, 0);
}

/* `script` fills the new directory. */
static inline int enter_stage(void **state, const char *script)
{
    *state = g_strdup("/var/tmp/stage-XXXXXX");
    if (!g_mkdtemp(*state) || chdir(*state) < 0)
        return -1;
    host(script);
    return 0;
}

static inline int leave_stage(void **state)
{
    g_autofree char *top = *state;
    return chdir("/") == 0 && dir_remove_at(AT_FDCWD, top) ? 0 : -1;
}

/* What a shell needs of the host. */
static inline GPtrArray *list_system_rules(void)
{
    static const char *const system[] = {"/bin", "/etc", "/lib", "/lib64", "/usr"};
    GPtrArray *rules = rules_new();
    for (gsize i = 0; i < G_N_ELEMENTS(system); i++)
        if (!g_file_test(system[i], G_FILE_TEST_IS_SYMLINK))
            rules_add(rules, RULE_HOST, ACCESS_READ_ONLY, system[i], system[i], ORIGIN_DEFAULT);
    return rules;
}
