#include "unit.h"

#include <stdlib.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/resolve.h"

static const char *const NAMES[] = {"a", "b", "c", NULL};
static const char *const STEPS[] = {"a", "b", "c", ".", "..", NULL};

static void grow(GRand *random, const char *top)
{
    for (int i = 0; i < 14; i++) {
        g_autofree char *name = random_words(random, NAMES, "/", 3);
        g_autofree char *target = random_words(random, STEPS, "/", 3);
        const char *last;
        auto_fd int root = open(top, O_PATH | O_CLOEXEC);
        auto_fd int parent = dir_make_parent_at(root, name, 0700, &last);
        if (parent >= 0 && (g_rand_boolean(random) ? symlinkat(target, parent, last)
                                                   : mkdirat(parent, last, 0700)) < 0)
            assert_int_equal(errno, EEXIST);
    }
}

TEST(resolution_agrees_with_the_kernel)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    guint through_links = 0;
    for (int round = 0; round < 40; round++) {
        g_autofree char *top = g_dir_make_tmp("berth-unit-XXXXXX", NULL);
        grow(random, top);
        for (int i = 0; i < 100; i++) {
            g_autofree char *steps = random_words(random, STEPS, "/", 4);
            g_autofree char *path = path_join(top, steps);
            g_autofree char *expected = realpath(path, NULL);
            g_autoptr(Resolved) resolved = resolve_path(path);
            assert_int_equal(resolved->failure == 0, expected != NULL);
            if (expected)
                assert_string_equal(resolved->path, expected);
            through_links += expected && resolved->hops->len > 0;
        }
        assert_true(dir_remove_at(AT_FDCWD, top));
    }
    assert_true(through_links > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(resolution_agrees_with_the_kernel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
