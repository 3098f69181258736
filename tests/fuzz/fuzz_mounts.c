/* The kernel's mount table. */
#include "fuzz.h"

#include "policy/mounts.h"

static void ignore(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                   G_GNUC_UNUSED const char *message, G_GNUC_UNUSED gpointer data)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* GLib warns of each backslash at the end of a field. */
    g_log_set_default_handler(ignore, NULL);
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GPtrArray) mounts = mounts_parse(text);
    g_ptr_array_unref(mounts_find_aliases(mounts, "/home/a"));
    return 0;
}
