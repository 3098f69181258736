#include "sandbox/sighting.h"

void sighting_clear(Sighting *sighting)
{
    g_clear_pointer(&sighting->opened, g_hash_table_unref);
    g_clear_pointer(&sighting->programs, g_hash_table_unref);
    if (sighting->messages)
        g_string_free(g_steal_pointer(&sighting->messages), TRUE);
    g_clear_pointer(&sighting->outlived, g_ptr_array_unref);
    g_clear_pointer(&sighting->written, g_ptr_array_unref);
}
