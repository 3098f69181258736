/* The fields that git lists of a checkout, each before a NUL. */
#include "fuzz.h"

#include "tree/git.h"
#include "tree/raw.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) listing =
        g_string_free_to_bytes(g_string_new_len((const char *)data, (gssize)size));
    for (const char *field = NULL; (field = git_next_field(listing, field));) {
        /* A copy, so that a read past the field's end is seen. */
        g_autofree char *alone = g_strdup(field);
        Listed listed;
        if (raw_read_listed(alone, &listed, NULL) &&
            (!*listed.path || !g_str_has_suffix(alone, listed.path)))
            abort();
    }
    return 0;
}
