/* Calls that walk a tree. libc does that without the wrappers, so it takes a mapping that is a
 * symlink on disk for a symlink, and has to be led past it. */
#include "shim/shim.h"

#include <fts.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

/* A callback has no argument of its own, and may start another walk. */
typedef struct {
    int (*visit)(const char *, const void *, int, struct FTW *);
    int (*start)(const char *, void *, int, int); /* libc's nftw() or nftw64() */
    int (*examine)(const char *, void *);         /* the stat() that goes with it */
    int fds;
    int flags;
    const char *path;
    size_t size;
    size_t real_size;
    int level; /* above 0 within a mapping, whose top the outer walk reports */
} Walk;

static __thread const Walk *current;

static int visit_new(const char *real, const void *st, int type, struct FTW *position);

static size_t measure(const char *path)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return size;
}

static int walk_within(const char *path, const char *real, int level)
{
    const Walk *outer = current;
    Walk walk = *outer;
    walk.path = path;
    walk.size = measure(path);
    walk.real_size = measure(real);
    walk.level = level;
    current = &walk;
    int result = walk.start(real, (void *)visit_new, walk.fds, walk.flags);
    current = outer;
    return result;
}

/* `link` and `st` are a struct stat or a struct stat64, which both start with the device. */
static int visit_mapping(const char *path, const char *real, const void *link, struct FTW *position)
{
    const Walk *walk = current;
    struct stat64 st;
    if (walk->examine(real, &st) < 0)
        return walk->visit(path, link, FTW_NS, position);
    if (walk->flags & FTW_MOUNT && memcmp(&st, link, sizeof(dev_t)) != 0)
        return 0;
    int dir = open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return walk->visit(path, &st, errno == ENOTDIR ? FTW_F : FTW_DNR, position);
    close(dir);
    int level = position->level;
    int result = walk->flags & FTW_DEPTH ? 0 : walk->visit(path, &st, FTW_D, position);
    if (result == 0)
        result = walk_within(path, real, level);
    return result == 0 && walk->flags & FTW_DEPTH ? walk->visit(path, &st, FTW_DP, position)
                                                  : result;
}

static int visit_new(const char *real, const void *st, int type, struct FTW *position)
{
    const Walk *walk = current;
    if (walk->level > 0 && position->level == 0)
        return 0;
    const char *rest = real + strnlen(real, walk->real_size);
    char *path = alloca(walk->size + strlen(rest) + 1);
    stpcpy(mempcpy(path, walk->path, walk->size), rest);
    const char *slash = strrchr(path, '/');
    struct FTW moved = {slash ? (int)(slash + 1 - path) : 0, walk->level + position->level};
    const char *link = walk->flags & FTW_CHDIR ? real + position->base : real;
    const char *past = type == FTW_SL && map_may_be_link(link)
                           ? map_past_link(AT_FDCWD, link, alloca(PATH_MAX))
                           : link;
    return past == link ? walk->visit(path, st, type, &moved)
                        : visit_mapping(path, past, st, &moved);
}

/* ftw() follows every symlink. It passes no position, and its callbacks read none. */
static int visit_old(const char *real, const void *st, int type)
{
    return visit_new(real, st, type, &(struct FTW){0});
}

#define WRAP_WALK(name, stand_in, suffix, options, parameters, ...)                                \
    DECLARE_NEXT(name);                                                                            \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        const char *real = AT_END(AT_FDCWD, path);                                                 \
        const Walk *outer = current;                                                               \
        current = &(Walk){.visit = (void *)visit,                                                  \
                          .start = (void *)NEXT(name),                                             \
                          .examine = (void *)stat##suffix,                                         \
                          .fds = fds,                                                              \
                          .flags = (options),                                                      \
                          .path = path,                                                            \
                          .size = measure(path),                                                   \
                          .real_size = measure(real)};                                             \
        int result = NEXT(name)(real, (void *)(stand_in), __VA_ARGS__);                            \
        current = outer;                                                                           \
        return result;                                                                             \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_WALK(ftw, visit_old, , 0, (const char *path, __ftw_func_t visit, int fds), fds);
WRAP_WALK(ftw64, visit_old, 64, 0, (const char *path, __ftw64_func_t visit, int fds), fds);
WRAP_WALK(nftw, visit_new, , flags, (const char *path, __nftw_func_t visit, int fds, int flags),
          fds, flags);
WRAP_WALK(nftw64, visit_new, 64, flags,
          (const char *path, __nftw64_func_t visit, int fds, int flags), fds, flags);

/* The entries of fts hold their paths in one buffer of libc's, so these stay real. */
#define WRAP_TREE(name, Tree, Entry)                                                               \
    DECLARE_NEXT(name);                                                                            \
    EXPORT Tree *name(char *const *paths, int options,                                             \
                      int (*compare)(const Entry **, const Entry **))                              \
    {                                                                                              \
        size_t count = 0;                                                                          \
        while (paths[count])                                                                       \
            count++;                                                                               \
        char **real = alloca((count + 1) * sizeof *real), buffer[PATH_MAX];                        \
        for (size_t i = 0; i < count; i++)                                                         \
            real[i] = strdupa(map_in(AT_FDCWD, paths[i], buffer));                                 \
        real[count] = NULL;                                                                        \
        return NEXT(name)(real, options, compare);                                                 \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_TREE(fts_open, FTS, FTSENT);
WRAP_TREE(fts64_open, FTS64, FTSENT64);

static bool is_mapping(const char *real)
{
    return map_may_be_link(real) && map_past_link(AT_FDCWD, real, alloca(PATH_MAX)) != real;
}

/* Under FTS_NOSTAT, libc does not look at what it takes for no directory. */
#define WRAP_STEP(prefix, Tree, Entry)                                                             \
    DECLARE_NEXT(prefix##_read);                                                                   \
    EXPORT Entry *prefix##_read(Tree *tree)                                                        \
    {                                                                                              \
        Entry *entry = NEXT(prefix##_read)(tree);                                                  \
        if (!entry || (entry->fts_info != FTS_SL && entry->fts_info != FTS_NSOK) ||                \
            !is_mapping(entry->fts_accpath))                                                       \
            return entry;                                                                          \
        entry->fts_info = FTS_SL;                                                                  \
        prefix##_set(tree, entry, FTS_FOLLOW);                                                     \
        return NEXT(prefix##_read)(tree);                                                          \
    }                                                                                              \
    DECLARE_NEXT_END

WRAP_STEP(fts, FTS, FTSENT);
WRAP_STEP(fts64, FTS64, FTSENT64);
