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

        GBytes *content = loaded->paths->loaded;
        Entry *last = tree_entry(loaded, tree_size(loaded) - 1);
        assert_true(tree_is_encoded_as(tree, content) && tree_is_encoded_as(loaded, content));
        last->stat.ctime--;
        assert_false(tree_is_encoded_as(loaded, content));
        last->stat.ctime++;
        last->path = "other";
        assert_false(tree_is_encoded_as(loaded, content));
        g_array_set_size(loaded->entries, tree_size(loaded) - 1);
        assert_false(tree_is_encoded_as(loaded, content));
        tree_add(tree, "more", ENTRY_FILE);
        assert_false(tree_is_encoded_as(tree, content));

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

/* Its checksum is worked out by another thread. */
TEST(a_large_tree_file_is_checked_too)
{
    g_autoptr(Tree) tree = tree_new();
    for (guint i = 0; i < 50000; i++) {
        g_autofree char *path = g_strdup_printf("%u/%u", i / 100, i);
        tree_add(tree, path, ENTRY_FILE);
    }
    tree_finish(tree);
    g_autofree char *file = NULL;
    auto_fd int fd = g_file_open_tmp("berth-unit-XXXXXX", &file, NULL);
    assert_true(tree_save(tree, file, NULL));
    g_autoptr(Tree) loaded = tree_load(file);
    assert_true(tree_equal(loaded, tree));
    const Entry *dir = tree_find(loaded, "7");
    assert_int_equal(tree_end_of(loaded, dir) - dir, 101);

    gsize size;
    g_autofree char *bytes = g_bytes_unref_to_data(tree_encode(tree), &size);
    bytes[size - sizeof(Hash) - 2] ^= 1; /* in the last path */
    assert_true(file_replace(file, bytes, size, NULL));
    assert_null(tree_load(file));
    unlink(file);
}

/* Sorted entries take a shortcut, which one that is out of order rules out. */
TEST(sorted_entries_are_finished_as_others_are)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Tree) sorted = random_tree(random);
        guint place = (guint)g_rand_int_range(random, 0, (int)tree_size(sorted));
        if (round % 2)
            g_array_remove_index(sorted->entries, place);
        else
            tree_entry(sorted, place)->kind = g_rand_boolean(random) ? ENTRY_FILE : ENTRY_NONE;
        g_autoptr(Tree) unsorted = tree_copy(sorted);
        tree_add(unsorted, "", ENTRY_NONE);
        tree_finish(sorted);
        tree_finish(unsorted);
        assert_true(tree_equal(sorted, unsorted));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finished_tree_is_sorted_and_has_its_directories),
        cmocka_unit_test(a_difference_turns_one_tree_into_the_other),
        cmocka_unit_test(a_tree_file_comes_back_whole_or_not_at_all),
        cmocka_unit_test(a_large_tree_file_is_checked_too),
        cmocka_unit_test(sorted_entries_are_finished_as_others_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
