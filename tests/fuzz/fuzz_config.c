/* berth.yaml, and the values of its keys. */
#include "fuzz.h"

#include "policy/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GError) error = NULL;
    if (config_read(fuzz_file(data, size), "/base", settings, &error) == (error != NULL))
        abort();
    return 0;
}
