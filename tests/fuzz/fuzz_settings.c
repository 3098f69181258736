/* The readers of other tools' settings, and of the addresses in them. */
#include "fuzz.h"

#include "base/toml.h"
#include "policy/address.h"
#include "policy/tool_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    static const char *const formats[] = {"yaml", "xml", "ini", "npmrc", "yarnrc", "env"};
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(json_t) settings = tool_files_parse(formats[i], text, NULL);
        if (settings)
            g_free(tool_files_format(formats[i], settings));
    }
    g_free(address_strip_secrets(text, NULL, &(gboolean){FALSE}));

    /* What is written reads back as the same, unless it is nested too deeply. */
    g_autoptr(json_t) table = toml_parse(text, NULL);
    g_autofree char *once = table ? toml_format(table) : NULL;
    g_autoptr(json_t) again = once ? toml_parse(once, NULL) : NULL;
    g_autofree char *twice = again ? toml_format(again) : NULL;
    if (twice ? !g_str_equal(once, twice) : once && size < 32)
        abort();
    return 0;
}
