#include "shim/shim.h"

#include <dlfcn.h>
#include <unistd.h>

#include "shim/environment.h"

/* The linker defines these around the section. */
extern Next NEXT_BEGIN[] __asm__("__start_shim_next") __attribute__((visibility("hidden")));
extern Next NEXT_END[] __asm__("__stop_shim_next") __attribute__((visibility("hidden")));

void *next_find(Next *next)
{
    if (!next->function)
        next->function = dlsym(RTLD_NEXT, next->name);
    return next->function;
}

/* dlsym() is not safe in a signal handler, so every function is looked up now. */
__attribute__((constructor)) static void set_up(void)
{
    int saved = errno;
    map_load();
    for (Next *next = NEXT_BEGIN; next < NEXT_END; next++)
        if (!next_find(next))
            dlerror();
    environment_restore(environ);
    errno = saved;
}

/* A sanitizer's runtime would refuse to start behind another library. */
EXPORT const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
