#include "shim/shim.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "shim/contract.h"
#include "shim/text.h"

typedef struct {
    const char *inside;
    const char *real;
    const char *name; /* the last component inside */
} Mapping;

/* Written once, before the program has a second thread. */
static struct {
    bool loaded;
    size_t count;
    const char *library;
    const char *notes;
    bool first_bytes[256]; /* of the first components inside */
    bool name_bytes[256];
    Mapping mappings[SHIM_MAX_MAPPINGS];
    char assignment[SHIM_MAX_TABLE];
    char lines[SHIM_MAX_TABLE];
} table;

void map_load(void)
{
    if (table.loaded || !environ)
        return;
    table.loaded = true;
    const char *found = NULL;
    for (char **entry = environ; *entry && !found; entry++)
        if (text_after(*entry, SHIM_TABLE "=") && strlen(*entry) < SHIM_MAX_TABLE)
            found = *entry;
    if (!found)
        return;
    memcpy(table.assignment, found, strlen(found) + 1);
    char *rest = memcpy(table.lines, found, strlen(found) + 1);
    rest += strlen(SHIM_TABLE "=");
    table.library = strsep(&rest, "\n");
    table.notes = strsep(&rest, "\n");
    while (rest && table.count < SHIM_MAX_MAPPINGS) {
        Mapping mapping = {.inside = strsep(&rest, "\n")};
        if (*mapping.inside != '/' || !(mapping.real = strsep(&rest, "\n")))
            break;
        mapping.name = strrchr(mapping.inside, '/') + 1;
        table.first_bytes[(unsigned char)mapping.inside[1]] = true;
        table.name_bytes[(unsigned char)*mapping.name] = true;
        table.mappings[table.count++] = mapping;
    }
}

const char *map_assignment(void)
{
    map_load();
    return table.notes ? table.assignment : NULL;
}

const char *map_library(void)
{
    return table.library;
}

const char *map_notes(void)
{
    return table.notes;
}

/* Past slashes and "." components. */
static const char *skip_filler(const char *path)
{
    while (*path == '/' || (*path == '.' && (path[1] == '/' || !path[1])))
        path++;
    return path;
}

static bool is_up(const char *path)
{
    return path[0] == '.' && path[1] == '.' && (path[2] == '/' || !path[2]);
}

/* What follows the components of `prefix` in `path`, or NULL. */
static const char *match(const char *path, const char *prefix)
{
    while (*prefix) {
        prefix += *prefix == '/';
        for (path = skip_filler(path); *prefix && *prefix != '/'; prefix++, path++)
            if (*path != *prefix)
                return NULL;
        if (*path && *path != '/')
            return NULL;
    }
    return path;
}

/* Of two that are as long, the later counts. */
static const Mapping *find(const char *path, bool by_real, const char **rest)
{
    const Mapping *best = NULL;
    for (size_t i = 0; i < table.count; i++) {
        const char *after =
            match(path, by_real ? table.mappings[i].real : table.mappings[i].inside);
        if (after && (!best || after >= *rest)) {
            best = &table.mappings[i];
            *rest = after;
        }
    }
    return best;
}

bool map_concerns(const char *path)
{
    map_load();
    if (!path || table.count == 0)
        return false;
    const char *first = skip_filler(path);
    if (is_up(first))
        return true;
    if (*path == '/')
        return table.first_bytes[(unsigned char)*first];
    /* As with "cd /var; cd tmp", a relative path can step onto a mapping. */
    for (size_t i = 0; table.name_bytes[(unsigned char)*first] && i < table.count; i++)
        if (match(first, table.mappings[i].name))
            return true;
    return false;
}

/* Where a ".." in `rest` first leaves the directory that it starts from, or NULL. */
static const char *find_escape(const char *rest)
{
    int depth = 0;
    for (; *(rest = skip_filler(rest)); rest = strchrnul(rest, '/'))
        if ((depth += is_up(rest) ? -1 : 1) < 0)
            return rest;
    return NULL;
}

/* Puts the first `size` bytes of `start` in front of `rest`, which may lie in `buffer`. What is too
 * long becomes a name that the kernel refuses as such. */
static const char *join(char *buffer, const char *start, size_t size, const char *rest)
{
    if (size + strlen(rest) >= PATH_MAX) {
        memset(buffer, 'x', PATH_MAX - 1);
        buffer[PATH_MAX - 1] = 0;
        return buffer;
    }
    memmove(buffer + size, rest, strlen(rest) + 1);
    return memcpy(buffer, start, size);
}

static const char *map_absolute(const char *path, char *buffer)
{
    for (;;) {
        const char *rest = NULL;
        const Mapping *mapping = find(path, false, &rest);
        const char *escape = mapping ? find_escape(rest) : NULL;
        if (!mapping)
            return path;
        if (!escape)
            return join(buffer, mapping->real, strlen(mapping->real), rest);
        /* Above a mapping lies its parent inside, not that of the real directory. */
        path = join(buffer, mapping->inside, (size_t)(mapping->name - mapping->inside), escape + 2);
    }
}

static bool find_directory(int dir, char *buffer)
{
    char link[sizeof "/proc/self/fd/" + TEXT_MAX_DIGITS];
    text_put_number(stpcpy(link, "/proc/self/fd/"), (unsigned)dir);
    long size = dir == AT_FDCWD ? shim_syscall(SYS_getcwd, (long)buffer, PATH_MAX, 0, 0)
                                : shim_syscall(SYS_readlinkat, AT_FDCWD, (long)link, (long)buffer,
                                               PATH_MAX - 1);
    if (size > 0 && size < PATH_MAX)
        buffer[size] = 0;
    return size > 0 && size < PATH_MAX && *buffer == '/';
}

static const char *map_relative(int dir, const char *path, char *buffer)
{
    const char *rest = NULL;
    if (!find_directory(dir, buffer))
        return path;
    const Mapping *start = find(buffer, true, &rest);
    if (start)
        join(buffer, start->inside, strlen(start->inside), rest);
    size_t size = strlen(buffer);
    if (size + 1 + strlen(path) >= PATH_MAX)
        return path;
    buffer[size] = '/';
    memcpy(buffer + size + 1, path, strlen(path) + 1);
    const Mapping *end = find(buffer, false, &rest);
    return end == start && (!end || !find_escape(rest)) ? path : map_absolute(buffer, buffer);
}

const char *map_in(int dir, const char *path, char *buffer)
{
    int saved = errno;
    const char *real = *path == '/' ? map_absolute(path, buffer) : map_relative(dir, path, buffer);
    errno = saved;
    return real;
}

const char *map_out(const char *real, char *buffer)
{
    map_load();
    const char *rest = NULL;
    const Mapping *mapping = *real == '/' ? find(real, true, &rest) : NULL;
    return mapping ? join(buffer, mapping->inside, strlen(mapping->inside), rest) : real;
}
