#include "shim/shim.h"

#include <dlfcn.h>
#include <elf.h>

#include "shim/libraries.h"
#include "shim/text.h"

enum {
    MAX_SEEN = 256,
    MAX_DEPTH = 8,
};

typedef struct Walk Walk;
struct Walk {
    char *path; /* gathers the real directories; NULL to load each library instead */
    int flags;  /* of dlopen() */
    ino_t seen[MAX_SEEN];
    size_t count;
};

DECLARE_NEXT(dlopen);

static const char *find_run_path(const Image *image)
{
    const char *path = image_next_string(image, DT_RUNPATH, &(size_t){0});
    return path ? path : image_next_string(image, DT_RPATH, &(size_t){0});
}

/* Steps through a search path. Leaves the real directory in `dir`, and says whether it differs. */
static bool next_directory(const char **list, char *dir, bool *mapped)
{
    if (!*list || !**list)
        return false;
    size_t size = strcspn(*list, ":");
    *(char *)mempcpy(dir, *list, size < PATH_MAX ? size : 0) = 0;
    *mapped = *dir == '/' && map_concerns(dir) &&
              (strlen(map_in(AT_FDCWD, dir, dir)) != size || memcmp(dir, *list, size) != 0);
    *list += size + ((*list)[size] != 0);
    return true;
}

static bool names_inside(const char *list)
{
    char dir[PATH_MAX];
    bool mapped = false;
    while (!mapped && next_directory(&list, dir, &mapped))
        continue;
    return mapped;
}

bool libraries_concern(const Image *program, const char *own)
{
    const char *run_path = find_run_path(program);
    return (run_path && names_inside(run_path)) || (own && names_inside(own));
}

static void add_directory(char *path, const char *dir)
{
    size_t size = strlen(dir), used = strlen(path);
    for (const char *at = path; size && (at = strstr(at, dir)); at++)
        if ((at == path || at[-1] == ':') && (!at[size] || at[size] == ':'))
            return;
    if (used + 1 + size < LIBRARIES_MAX_PATH)
        stpcpy(stpcpy(path + used, used ? ":" : ""), dir);
}

static bool is_new(Walk *walk, ino_t inode)
{
    for (size_t i = 0; i < walk->count; i++)
        if (walk->seen[i] == inode)
            return false;
    if (walk->count == MAX_SEEN)
        return false;
    walk->seen[walk->count++] = inode;
    return true;
}

static void visit(Walk *walk, const Image *image, int depth);

/* False if the file is not there. One that is loaded answers to its name from then on. */
static bool visit_file(Walk *walk, const char *real, int depth)
{
    Image library = image_open(real);
    if (!library.data)
        return false;
    if (is_new(walk, library.inode)) {
        visit(walk, &library, depth + 1);
        if (!walk->path && depth > 0)
            NEXT(dlopen)(real, walk->flags);
    }
    image_close(&library);
    return true;
}

static void visit(Walk *walk, const Image *image, int depth)
{
    char dir[PATH_MAX];
    bool mapped;
    const char *run_path = depth <= MAX_DEPTH ? find_run_path(image) : NULL, *name;
    for (const char *list = run_path; walk->path && next_directory(&list, dir, &mapped);)
        if (mapped)
            add_directory(walk->path, dir);
    for (size_t i = 0; run_path && (name = image_next_string(image, DT_NEEDED, &i));) {
        for (const char *list = run_path; next_directory(&list, dir, &mapped);) {
            size_t size = strlen(dir);
            if (!mapped || size + 1 + strlen(name) >= sizeof dir)
                continue;
            stpcpy(stpcpy(dir + size, "/"), name);
            if (visit_file(walk, dir, depth))
                break;
        }
    }
}

void libraries_find_path(const Image *program, const char *own, char *path)
{
    char dir[PATH_MAX];
    bool mapped;
    *path = 0;
    while (next_directory(&own, dir, &mapped))
        add_directory(path, *dir ? dir : ".");
    visit(&(Walk){.path = path}, program, 1);
}

/* Loads what the library needs from directories inside, and returns its real path. */
__attribute__((noinline)) static const char *prepare(const char *name, int flags)
{
    static __thread char buffer[PATH_MAX];
    int saved = errno;
    const char *real = IN(name);
    visit_file(&(Walk){.flags = RTLD_LAZY | (flags & RTLD_GLOBAL)}, real, 0);
    errno = saved;
    return real == name ? name : memcpy(buffer, real, strlen(real) + 1);
}

/* The loader searches by the run path of the caller, so this has to be a tail call. */
EXPORT void *dlopen(const char *name, int flags)
{
    if (name && strchr(name, '/') && map_assignment())
        name = prepare(name, flags);
    return NEXT(dlopen)(name, flags);
}

WRAP(void *, dlmopen, (Lmid_t list, const char *name, int flags), (list, IN(name), flags));
