#include "unit.h"

#include <string.h>

#include "sandbox/remap.h"

/* In one piece if `random` is NULL. */
static char *map(const char *text, GRand *random)
{
    Remap remap = {.from = "/berth/workspace", .to = "/home/me"};
    GString *out = g_string_new(NULL);
    for (gsize left = strlen(text), size; left > 0; left -= size, text += size) {
        size = random ? (gsize)g_rand_int_range(random, 1, (int)MIN(left, 9) + 1) : left;
        remap_feed(&remap, text, size, out);
    }
    remap_flush(&remap, out);
    return g_string_free(out, FALSE);
}

TEST(only_the_whole_path_is_mapped)
{
    static const char *const rows[][2] = {
        {"/berth/workspace", "/home/me"},
        {"cc -I/berth/workspace/a:/berth/workspace.", "cc -I/home/me/a:/home/me."},
        {"\033[1m/berth/workspace/a.c\033[m", "\033[1m/home/me/a.c\033[m"},
        {"file:///berth/workspace/a", "file:///home/me/a"},
        {"/berth/workspace2 /berth/workspace.old", "/berth/workspace2 /berth/workspace.old"},
        {"/mnt/berth/workspace /berth/berth/workspace",
         "/mnt/berth/workspace /berth/berth/workspace"},
        {"/berth/work", "/berth/work"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *mapped = map(rows[i][0], NULL);
        assert_string_equal(mapped, rows[i][1]);
    }
}

TEST(a_url_stays_one)
{
    const char *text = "path+file:///berth/workspace#app /berth/workspace";
    Remap remap = {.from = "/berth/workspace", .to = "/my app"};
    g_autoptr(GString) out = g_string_new(NULL);
    remap_feed(&remap, text, strlen(text), out);
    remap_flush(&remap, out);
    assert_string_equal(out->str, "path+file:///my%20app#app /my app");
}

TEST(cuts_make_no_difference)
{
    static const char *const words[] = {
        "/berth/workspace", "/berth", "/", "/work", "space", " ", ".", "\n", "x", NULL};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autofree char *text = random_words(random, words, "", 12);
        g_autofree char *whole = map(text, NULL);
        g_autofree char *cut = map(text, random);
        assert_string_equal(cut, whole);

        g_autoptr(GString) back = g_string_new(whole);
        g_string_replace(back, "/home/me", "/berth/workspace", 0);
        assert_string_equal(back->str, text);
    }
}

/* Single bytes never take the shortcut that long stretches of text take. */
TEST(long_text_is_mapped_as_byte_by_byte)
{
    static const char *const paths[] = {"/berth/workspace", "/a b/a", "/w", "/w/w", "/x:.y"};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (guint round = 0; round < 20000; round++) {
        const char *from = paths[round % G_N_ELEMENTS(paths)];
        const char *const words[] = {from, from, "/berth", "/a b", "/w", "/",  "file://", " ",
                                     ".",  ":",  "\n",     "x",    "e",  "\1", "é",       NULL};
        g_autofree char *text = random_words(random, words, "", 60);
        gsize size = strlen(text), cut = (gsize)g_rand_int_range(random, 0, (int)size + 1);
        g_strdelimit(text, "\1", 0);
        Remap slow = {.from = from, .to = "/my app"}, fast = slow;
        g_autoptr(GString) expected = g_string_new(NULL), got = g_string_new(NULL);
        for (gsize i = 0; i < size; i++)
            remap_feed(&slow, text + i, 1, expected);
        remap_flush(&slow, expected);
        remap_feed(&fast, text, cut, got);
        remap_feed(&fast, text + cut, size - cut, got);
        remap_flush(&fast, got);
        assert_true(g_string_equal(got, expected));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_path_is_mapped),
        cmocka_unit_test(a_url_stays_one),
        cmocka_unit_test(cuts_make_no_difference),
        cmocka_unit_test(long_text_is_mapped_as_byte_by_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
