#include "shim/shim.h"

#include "shim/contract.h"
#include "shim/environment.h"
#include "shim/text.h"

#define PRELOAD "LD_PRELOAD"
#define LIBRARIES "LD_LIBRARY_PATH"
#define AUDIT "LD_AUDIT"
#define AUDITOR "/audit.so" /* beside the library */

enum {
    MAX_ADDED = 7
};

static bool assigns(const char *entry, const char *name)
{
    const char *rest = text_after(entry, name);
    return rest && *rest == '=';
}

const char *environment_find(char *const *entries, const char *name)
{
    for (; entries && *entries; entries++)
        if (assigns(*entries, name))
            return *entries + strlen(name) + 1;
    return NULL;
}

void environment_restore(char **entries)
{
    if (!entries || !map_assignment())
        return;
    bool preload =
        environment_find(entries, SHIM_WAS PRELOAD) || environment_find(entries, SHIM_NOT PRELOAD);
    bool libraries = environment_find(entries, SHIM_WAS LIBRARIES) ||
                     environment_find(entries, SHIM_NOT LIBRARIES);
    bool audit =
        environment_find(entries, SHIM_WAS AUDIT) || environment_find(entries, SHIM_NOT AUDIT);
    /* Edit in place, as unsetenv() does: main() gets the same array. */
    char **kept = entries;
    for (; *entries; entries++) {
        char *entry = *entries;
        *entries = NULL;
        if (text_after(entry, SHIM_WAS))
            *kept++ = entry + strlen(SHIM_WAS);
        else if (!text_after(entry, SHIM_NOT) && !assigns(entry, SHIM_TABLE) &&
                 !(preload && assigns(entry, PRELOAD)) &&
                 !(libraries && assigns(entry, LIBRARIES)) && !(audit && assigns(entry, AUDIT)))
            *kept++ = entry;
    }
}

/* Writes the entry that says what value a variable had, and returns its end. */
static char *put_original(char *end, const char *name, const char *value)
{
    end = stpcpy(stpcpy(stpcpy(end, value ? SHIM_WAS : SHIM_NOT), name), "=");
    return stpcpy(end, value ? value : "") + 1;
}

/* The program's own preloads follow, by their real paths. */
static char *put_preload(char *end, const char *own)
{
    end = stpcpy(stpcpy(end, PRELOAD "="), map_library());
    const char *limit = end + PATH_MAX;
    for (size_t size; own && *own; own += size + (own[size] != 0)) {
        char name[PATH_MAX];
        size = strcspn(own, ": ");
        if (size == 0 || size >= sizeof name)
            continue;
        *(char *)mempcpy(name, own, size) = 0;
        const char *real = *name == '/' ? map_in(AT_FDCWD, name, name) : name;
        if (end + 1 + strlen(real) < limit)
            end = stpcpy(stpcpy(end, ":"), real);
    }
    return end + 1;
}

static void put_audit(char *end, const char *own)
{
    const char *library = map_library();
    end = mempcpy(stpcpy(end, AUDIT "="), library, (size_t)(strrchr(library, '/') - library));
    stpcpy(stpcpy(stpcpy(end, AUDITOR), own ? ":" : ""), own ? own : "");
}

static size_t measure(const char *text)
{
    return text ? strlen(text) : 0;
}

int environment_extend(char *const *entries, const Libraries *libraries, EnvironmentFunc use,
                       void *data)
{
    size_t count = 0, kept = 0;
    while (entries && entries[count])
        count++;
    if (!map_assignment())
        return use(entries, data);

    const char *path = libraries && libraries->has_path ? libraries->path : NULL;
    bool audit = libraries && libraries->needs_audit;
    const char *own_preload = environment_find(entries, PRELOAD);
    const char *own_path = environment_find(entries, LIBRARIES);
    const char *own_audit = environment_find(entries, AUDIT);
    char **all = alloca((count + MAX_ADDED + 1) * sizeof *all);
    char *end = alloca(MAX_ADDED * sizeof(SHIM_WAS LIBRARIES "=") + 2 * strlen(map_library()) +
                       (own_preload ? PATH_MAX + strlen(own_preload) : 0) + measure(path) +
                       measure(own_path) + 2 * measure(own_audit));
    for (size_t i = 0; i < count; i++)
        if (!assigns(entries[i], PRELOAD) && !assigns(entries[i], SHIM_TABLE) &&
            !(path && assigns(entries[i], LIBRARIES)) && !(audit && assigns(entries[i], AUDIT)))
            all[kept++] = entries[i];
    all[kept++] = (char *)map_assignment();
    end = put_preload(all[kept++] = end, own_preload);
    end = put_original(all[kept++] = end, PRELOAD, own_preload);
    if (path) {
        end = put_original(all[kept++] = end, LIBRARIES, own_path);
        end = stpcpy(stpcpy(all[kept++] = end, LIBRARIES "="), path) + 1;
    }
    if (audit) {
        end = put_original(all[kept++] = end, AUDIT, own_audit);
        put_audit(all[kept++] = end, own_audit);
    }
    all[kept] = NULL;
    return use(all, data);
}
