#include "shim/libc.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "shim/contract.h"
#include "shim/map.h"
#include "shim/text.h"

typedef struct {
    const char *inside;
    const char *real;
} Mapping;

/* Written once, before the program has a second thread. */
static struct {
    bool loaded;
    size_t count;
    const char *library;
    const char *notes;
    bool first_bytes[256]; /* the first bytes of the first components of the paths inside */
    bool name_bytes[256];  /* the first bytes of all their components */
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
        table.first_bytes[(unsigned char)mapping.inside[1]] = true;
        for (const char *slash = mapping.inside; slash; slash = strchr(slash + 1, '/'))
            table.name_bytes[(unsigned char)slash[1]] = true;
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

/* Skips slashes and "." components. */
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
    do {
        prefix += *prefix == '/';
        for (path = skip_filler(path); *prefix && *prefix != '/'; prefix++, path++)
            if (*path != *prefix)
                return NULL;
        if (*path && *path != '/')
            return NULL;
    } while (*prefix);
    return path;
}

/* Of two matches of equal length, the later counts. */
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
        for (const char *tail = table.mappings[i].inside; tail; tail = strchr(tail + 1, '/'))
            if (match(first, tail))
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

/* Applies the ".." at the start of `path` to `directory`, which holds no symlink. */
static const char *climb(char *directory, const char *path)
{
    for (; is_up(skip_filler(path)); path = skip_filler(path) + 2) {
        char *slash = strrchr(directory, '/');
        *(slash ? slash : directory) = 0;
    }
    return *path || *directory ? path : "/";
}

/* ".." from a mapping has to lead to its parent inside, not to the real directory's parent. What
 * leads to the ".." may hold symlinks, so the kernel is asked where it ends. NULL if it ends
 * nowhere. */
__attribute__((noinline)) static const char *leave(const Mapping *mapping, const char *rest,
                                                   const char *escape, char *buffer)
{
    char directory[PATH_MAX];
    size_t size = (size_t)(escape - rest);
    if (strlen(mapping->real) + size >= PATH_MAX || strlen(mapping->inside) >= PATH_MAX)
        return NULL;
    if (skip_filler(rest) == escape) {
        stpcpy(directory, mapping->inside);
    } else {
        *(char *)mempcpy(stpcpy(directory, mapping->real), rest, size) = 0;
        int fd = (int)shim_syscall(SYS_openat, AT_FDCWD, (long)directory,
                                   O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
        bool found = fd >= 0 && find_directory(fd, directory);
        shim_syscall(SYS_close, fd, 0, 0, 0);
        if (!found)
            return NULL;
        map_out(directory, directory);
    }
    rest = climb(directory, escape);
    return join(buffer, directory, strlen(directory), rest);
}

static const char *map_absolute(const char *path, char *buffer)
{
    for (;;) {
        const char *rest = "";
        const Mapping *mapping = find(climb((char[]){0}, path), false, &rest);
        if (!mapping)
            return path;
        const char *escape = find_escape(rest);
        path = escape ? leave(mapping, rest, escape, buffer) : NULL;
        if (!path)
            return join(buffer, mapping->real, strlen(mapping->real), rest);
    }
}

static const char *map_relative(int dir, const char *path, char *buffer)
{
    const char *rest = NULL;
    if (!find_directory(dir, buffer))
        return path;
    const Mapping *start = find(buffer, true, &rest);
    if (start)
        join(buffer, start->inside, strlen(start->inside), rest);
    const char *below = climb(buffer, path);
    size_t size = strlen(buffer);
    bool left = start && !match(buffer, start->inside);
    if (size + 1 + strlen(below) >= PATH_MAX)
        return path;
    stpcpy(stpcpy(buffer + size, below == path ? "/" : ""), below);
    const Mapping *end = find(buffer, false, &rest);
    return !left && end == start && (!end || !find_escape(rest)) ? path
                                                                 : map_absolute(buffer, buffer);
}

const char *map_in(int dir, const char *path, char *buffer)
{
    int saved = errno;
    const char *real = *path == '/' ? map_absolute(path, buffer) : map_relative(dir, path, buffer);
    errno = saved;
    return real;
}

bool map_may_be_link(const char *real)
{
    map_load();
    const char *slash = real ? strrchr(real, '/') : NULL, *name = slash ? slash + 1 : real;
    for (size_t i = 0; name && table.name_bytes[(unsigned char)*name] && i < table.count; i++)
        if (strcmp(strrchr(table.mappings[i].inside, '/') + 1, name) == 0)
            return true;
    return false;
}

const char *map_past_link(int dir, const char *real, char *buffer)
{
    int saved = errno;
    const Mapping *mapping = NULL;
    const char *rest = "";
    if (shim_syscall(SYS_readlinkat, dir, (long)real, (long)buffer, 1) > 0) {
        int fd = (int)shim_syscall(SYS_openat, dir, (long)real, O_PATH | O_NOFOLLOW | O_CLOEXEC, 0);
        if (fd >= 0 && find_directory(fd, buffer))
            mapping = find(map_out(buffer, buffer), false, &rest);
        shim_syscall(SYS_close, fd, 0, 0, 0);
    }
    errno = saved;
    return mapping && !*rest ? join(buffer, mapping->real, strlen(mapping->real), "") : real;
}

bool map_holds(const char *real)
{
    return find(real, true, &(const char *){NULL});
}

const char *map_out(const char *real, char *buffer)
{
    map_load();
    const char *rest = NULL;
    const Mapping *mapping = *real == '/' ? find(real, true, &rest) : NULL;
    return mapping ? join(buffer, mapping->inside, strlen(mapping->inside), rest) : real;
}
