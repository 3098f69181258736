#include "unit.h"

#include "base/text.h"
#include "record/node_kind.h"

TEST(paths_are_classified)
{
    static const struct {
        const char *path;
        NodeKind kind;
        guint recall;
    } rows[] = {
        {"", NODE_ROOT, 0},
        {"notes", NODE_DOMAIN, 0},
        {"notes/README.md", NODE_SUMMARIES, 0},
        {"notes/readme.md", NODE_ENTRY, 0},
        {"notes/a-b_c.1", NODE_ENTRY, 0},
        {"notes/recall", NODE_ENTRY, 0},
        {"notes/.hidden", NODE_NONE, 0},
        {"notes/..", NODE_NONE, 0},
        {"notes/two words", NODE_NONE, 0},
        {"notes/a/b", NODE_NONE, 0},
        {"notes/README.md/b", NODE_NONE, 0},
        {"Notes", NODE_NONE, 0},
        {"note", NODE_NONE, 0},
        {"keys", NODE_NONE, 0},
        {"keys/a", NODE_NONE, 0},
        {"keys/README.md", NODE_NONE, 0},
        {"README.md", NODE_NONE, 0},
        {".hidden", NODE_NONE, 0},
        {"recall", NODE_RECALLS, 0},
        {"recall/mine", NODE_OWN_RECALLS, 0},
        {"recall/mine/0012.md", NODE_RECALL, 12},
        {"recall/mine/12.md", NODE_NONE, 0},
        {"recall/mine/0000.md", NODE_NONE, 0},
        {"recall/mine/0012.txt", NODE_NONE, 0},
        {"recall/mine/0012.md/x", NODE_NONE, 0},
        {"recall/theirs", NODE_NONE, 0},
        {"recall/theirs/0001.md", NODE_NONE, 0},
    };
    g_autoptr(GPtrArray) domains = strings_new();
    strings_add_once(domains, "notes");
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        guint recall = 0;
        NodeKind kind = node_kind_classify(rows[i].path, domains, "mine", &recall);
        if (kind != rows[i].kind || (kind == NODE_RECALL && recall != rows[i].recall))
            fail_msg("'%s' gave %d and %u", rows[i].path, kind, recall);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_are_classified)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
