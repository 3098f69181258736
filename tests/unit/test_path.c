#include "unit.h"

#include "base/path.h"
#include "base/text.h"

TEST(below_compares_whole_parts)
{
    assert_string_equal(path_below("/a/b/c", "/a"), "b/c");
    assert_string_equal(path_below("/a", "/a"), "");
    assert_string_equal(path_below("/a", "/"), "a");
    assert_string_equal(path_below("a", ""), "a");
    assert_null(path_below("/ab", "/a"));
    assert_null(path_below("/a", "/a/b"));
}

TEST(git_is_found_in_any_part_and_case)
{
    static const struct {
        const char *path;
        gboolean found;
    } rows[] = {{".git", TRUE},   {"a/.GiT/b", TRUE},    {"a.b/.git", TRUE},
                {"a.git", FALSE}, {".gitignore", FALSE}, {"a/.github/b", FALSE}};
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_int_equal(path_has_git(rows[i].path), rows[i].found);
}

TEST(globs_match_a_path_or_a_directory_above_it)
{
    static const struct {
        const char *glob, *path;
        gboolean matches;
    } rows[] = {
        {"*.pem", "a.pem", TRUE},      {"*.pem", "d/a.pem", FALSE},
        {"**/*.pem", "a.pem", TRUE},   {"**/*.pem", "d/e/.a.pem", TRUE},
        {"a", "a/b/c", TRUE},          {"a/b", "a", FALSE},
        {"a/**/z", "a/z/y/z/x", TRUE}, {"a/**/y/z", "a/y/y/x", FALSE},
        {"a/**/y/z", "a/y/y/z", TRUE}, {"\\*", "*", TRUE},
        {"\\*", "a", FALSE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        if (path_matches(rows[i].glob, rows[i].path) != rows[i].matches)
            fail_msg("'%s' against '%s'", rows[i].glob, rows[i].path);
}

TEST(escaped_text_is_safe_on_a_terminal)
{
    g_autofree char *text = text_escape("é \n\033[2J\xff\xc2\x9b\xe2\x80");
    assert_string_equal(text, "é \\x0a\\x1b[2J\\xff\\xc2\\x9b\\xe2\\x80");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(below_compares_whole_parts),
        cmocka_unit_test(git_is_found_in_any_part_and_case),
        cmocka_unit_test(globs_match_a_path_or_a_directory_above_it),
        cmocka_unit_test(escaped_text_is_safe_on_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
