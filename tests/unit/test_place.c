#include "unit.h"

#include "base/text.h"
#include "record/place.h"

TEST(paths_are_classified)
{
    static const struct {
        const char *path;
        Place place;
        guint recall;
    } rows[] = {
        {"", PLACE_ROOT, 0},
        {"notes", PLACE_DOMAIN, 0},
        {"notes/README.md", PLACE_SUMMARIES, 0},
        {"notes/readme.md", PLACE_ENTRY, 0},
        {"notes/a-b_c.1", PLACE_ENTRY, 0},
        {"notes/recall", PLACE_ENTRY, 0},
        {"notes/.hidden", PLACE_NONE, 0},
        {"notes/..", PLACE_NONE, 0},
        {"notes/two words", PLACE_NONE, 0},
        {"notes/a/b", PLACE_NONE, 0},
        {"notes/README.md/b", PLACE_NONE, 0},
        {"Notes", PLACE_NONE, 0},
        {"note", PLACE_NONE, 0},
        {"keys", PLACE_NONE, 0},
        {"keys/a", PLACE_NONE, 0},
        {"keys/README.md", PLACE_NONE, 0},
        {"README.md", PLACE_NONE, 0},
        {".hidden", PLACE_NONE, 0},
        {"recall", PLACE_RECALLS, 0},
        {"recall/mine", PLACE_OWN_RECALLS, 0},
        {"recall/mine/0012.md", PLACE_RECALL, 12},
        {"recall/mine/12.md", PLACE_NONE, 0},
        {"recall/mine/0000.md", PLACE_NONE, 0},
        {"recall/mine/0012.txt", PLACE_NONE, 0},
        {"recall/mine/0012.md/x", PLACE_NONE, 0},
        {"recall/theirs", PLACE_NONE, 0},
        {"recall/theirs/0001.md", PLACE_NONE, 0},
    };
    g_autoptr(GPtrArray) domains = strings_new();
    strings_add_once(domains, "notes");
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        guint recall = 0;
        Place place = place_classify(rows[i].path, domains, "mine", &recall);
        if (place != rows[i].place || (place == PLACE_RECALL && recall != rows[i].recall))
            fail_msg("'%s' gave %d and %u", rows[i].path, place, recall);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_are_classified)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
