/* The readers of text: quantities, globs, names in the record, command lines, and the two that map
 * paths. */
#include "fuzz.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/quantity.h"
#include "record/node_kind.h"
#include "sandbox/remap.h"
#include "share/request.h"
#include "tree/compile_commands.h"

static GString *remap_in_two(const char *text, gsize cut)
{
    Remap remap = {.from = "/berth/workspace", .to = "/home"};
    GString *out = g_string_new(NULL);
    remap_feed(&remap, text, cut, out);
    remap_feed(&remap, text + cut, strlen(text) - cut, out);
    remap_flush(&remap, out);
    return out;
}

/* As shell text, and as one argument on each line. */
static void read_commands(char *text)
{
    request_free(
        request_new((char **)(const char *[]){"sh", "-c", text, NULL}, "", "/berth/workspace"));
    g_auto(GStrv) argv = g_strsplit(text, "\n", -1);
    if (*argv)
        request_free(request_new(argv, "sub", "/berth/workspace"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    gint64 value;
    for (Quantity kind = 0; kind <= QUANTITY_COUNT; kind++)
        if (quantity_parse(kind, text, &value, NULL) && value <= 0)
            abort();
    path_matches(text, text + strlen(text) / 2);
    g_autoptr(GPtrArray) domains = strings_new();
    strings_add_once(domains, "notes");
    node_kind_classify(text, domains, "run", &(guint){0});
    read_commands(text);

    g_autofree char *safe = text_escape(text);
    g_autoptr(GString) whole = remap_in_two(text, 0);
    g_autoptr(GString) halves = remap_in_two(text, strlen(text) / 2);
    g_autoptr(GString) same =
        compile_commands_map(text, (Relocation[]){{.from = "/berth", .to = "/berth"}, {0}});
    if (!g_utf8_validate(safe, -1, NULL) || !g_string_equal(whole, halves) ||
        !g_str_equal(same->str, text))
        abort();
    return 0;
}
