#include "unit.h"

#include <string.h>

#include "base/path.h"
#include "store/summary.h"
#include "tree/tree_file.h"

/* Names that sort on both sides of a slash. */
static const char *const NAMES[] = {"a", "a.b", "a b", "a0", "\xff", NULL};

static Tree *random_tree(GRand *random)
{
    Tree *tree = tree_new();
    for (int i = g_rand_int_range(random, 0, 30); i > 0; i--) {
        g_autofree char *path = random_words(random, NAMES, "/", 3);
        Entry *entry = tree_add(tree, path,
                                (EntryKind)g_rand_int_range(random, ENTRY_NONE, ENTRY_SYMLINK + 1));
        entry->hash.bytes[0] = entry->kind != ENTRY_DIRECTORY && g_rand_boolean(random);
        entry->stat = (FileStat){g_rand_int(random), i, -i, G_MAXINT64 - i};
    }
    tree_finish(tree);
    return tree;
}

TEST(a_finished_tree_is_sorted_and_has_its_directories)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 500; round++) {
        g_autoptr(Tree) tree = random_tree(random);
        for (guint i = 1; i < tree_size(tree); i++) {
            const Entry *entry = tree_entry(tree, i);
            g_autofree char *dir = path_parent(entry->path);
            const Entry *parent = tree_find(tree, dir);
            assert_true(path_compare(entry[-1].path, entry->path) < 0);
            assert_true(parent && parent->kind == ENTRY_DIRECTORY && parent < entry &&
                        entry < tree_end_of(tree, parent));
        }
    }
}

TEST(a_difference_turns_one_tree_into_the_other)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 500; round++) {
        g_autoptr(Tree) before = random_tree(random);
        g_autoptr(Tree) after = random_tree(random);
        g_autoptr(GArray) changes = tree_diff(before, after);
        g_autoptr(Tree) patched = tree_copy(before);
        for (guint i = 0; i < changes->len; i++) {
            const Change *change = &g_array_index(changes, Change, i);
            if (change->before)
                tree_entry(patched, (guint)(change->before - tree_entry(before, 0)))->kind =
                    ENTRY_NONE;
            if (change->after)
                tree_add(patched, change->after->path, change->after->kind)->hash =
                    change->after->hash;
        }
        tree_finish(patched);
        g_autoptr(GArray) left = tree_diff(patched, after);
        assert_int_equal(left->len, 0);

        Summary a = summary_of(before), b = summary_of(after), c = summary_of(patched);
        assert_true(summary_min_distance(&a, &b) <= changes_count_sources(changes));
        assert_int_equal(g_str_equal(a.sources, b.sources), changes_count_sources(changes) == 0);
        assert_string_equal(b.sources, c.sources);
    }
}

TEST(a_tree_file_comes_back_whole_or_not_at_all)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autofree char *file = NULL;
    auto_fd int fd = g_file_open_tmp("berth-unit-XXXXXX", &file, NULL);
    for (int round = 0; round < 100; round++) {
        g_autoptr(Tree) tree = random_tree(random);
        assert_true(tree_save(tree, file, NULL));
        g_autoptr(Tree) loaded = tree_load(file);
        assert_int_equal(tree_size(loaded), tree_size(tree));
        for (guint i = 0; i < tree_size(tree); i++) {
            assert_string_equal(tree_entry(loaded, i)->path, tree_entry(tree, i)->path);
            assert_true(entry_same_content(tree_entry(loaded, i), tree_entry(tree, i)));
            assert_memory_equal(&tree_entry(loaded, i)->stat, &tree_entry(tree, i)->stat,
                                sizeof(FileStat));
        }

        g_autofree char *bytes = NULL;
        gsize size;
        assert_true(g_file_get_contents(file, &bytes, &size, NULL));
        int place = g_rand_int_range(random, 0, (int)size);
        bytes[place] ^= 1;
        assert_true(file_replace(file, bytes, round % 2 ? size : (gsize)place, NULL));
        assert_null(tree_load(file));
    }
    unlink(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finished_tree_is_sorted_and_has_its_directories),
        cmocka_unit_test(a_difference_turns_one_tree_into_the_other),
        cmocka_unit_test(a_tree_file_comes_back_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
