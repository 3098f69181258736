/* The shim's reader of ELF files, which sees every program that a command starts. */
#include "fuzz.h"

#include <elf.h>

#include "shim/image.h"

/* Only image_open() makes system calls. */
long shim_syscall(long number, long a, long b, long c, long d);
long shim_syscall(long number, long a, long b, long c, long d)
{
    return syscall(number, a, b, c, d);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Image image = {.data = (const char *)data, .size = size};
    image_bypasses(&image);
    const char *name;
    for (size_t i = 0; (name = image_next_string(&image, DT_NEEDED, &i));)
        if (name < image.data || name + strlen(name) >= image.data + size)
            abort();
    return 0;
}
