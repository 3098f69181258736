#include "shim/shim.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/libraries.h"
#include "shim/text.h"

enum {
    MAX_SEEN = 256,
    MAX_DEPTH = 8,
};

typedef struct {
    Libraries *found; /* NULL to load each library instead */
    int flags;        /* the flags of dlopen() */
    const char *own;
    ino_t seen[MAX_SEEN];
    size_t count;
} Walk;

/* A search path, and the real path of the file whose directory is its $ORIGIN. */
typedef struct {
    const char *list;
    const char *owner;
} Search;

DECLARE_NEXT(dlopen);

static const char *find_run_path(const Image *image)
{
    const char *path = image_next_string(image, DT_RUNPATH, &(size_t){0});
    return path ? path : image_next_string(image, DT_RPATH, &(size_t){0});
}

static void expand_origin(char *dir, const char *owner)
{
    const char *rest = text_after(dir, "$ORIGIN"), *slash = strrchr(owner, '/');
    rest = rest ? rest : text_after(dir, "${ORIGIN}");
    size_t size = slash ? (size_t)(slash - owner) : 1;
    if (rest && size + strlen(rest) < PATH_MAX) {
        memmove(dir + size, rest, strlen(rest) + 1);
        memcpy(dir, slash ? owner : ".", size);
    }
}

/* Leaves the next real directory in `dir`, and says whether the loader would miss it. */
static bool next_directory(Search *search, char *dir, bool *mapped)
{
    const char *item = search->list;
    if (!item || !*item)
        return false;
    size_t size = strcspn(item, ":");
    *(char *)mempcpy(dir, size ? item : ".", !size ? 1 : size < PATH_MAX ? size : 0) = 0;
    *mapped = *dir == '/' && map_concerns(dir) &&
              (strlen(map_in(AT_FDCWD, dir, dir)) != size || memcmp(dir, item, size) != 0);
    expand_origin(dir, search->owner);
    search->list += size + (item[size] != 0);
    return true;
}

static bool names_inside(const char *list)
{
    char dir[PATH_MAX];
    bool mapped = false;
    for (Search search = {list, ""}; !mapped && next_directory(&search, dir, &mapped);)
        continue;
    return mapped;
}

bool libraries_concern(const Image *program, const char *real, const char *own)
{
    const char *run_path = find_run_path(program);
    return *real != '/' || map_holds(real) || (run_path && names_inside(run_path)) ||
           (own && names_inside(own));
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

/* Adds all the directories, mapped or not, to keep their order. */
static void add_directories(Libraries *found, Search search)
{
    char dir[PATH_MAX];
    for (bool mapped; next_directory(&search, dir, &mapped); found->has_path |= mapped)
        add_directory(found->path, dir);
}

static bool locate_in(Search search, const char *name, char *real, bool *mapped)
{
    while (next_directory(&search, real, mapped)) {
        size_t size = strlen(real);
        if (size + 1 + strlen(name) >= PATH_MAX)
            continue;
        stpcpy(stpcpy(real + size, "/"), name);
        if (shim_syscall(SYS_faccessat, AT_FDCWD, (long)real, F_OK, 0) == 0)
            return true;
    }
    return false;
}

/* Finds a library that `image`, at `owner`, asks for. The system's directories are left out. */
static bool locate(const Walk *walk, const Image *image, const char *owner, const char *name,
                   char *real, bool *mapped)
{
    if (strchr(name, '/'))
        return next_directory(&(Search){name, owner}, real, mapped);
    const char *first = image_next_string(image, DT_RPATH, &(size_t){0});
    const char *lists[] = {first, walk->own, find_run_path(image),
                           walk->found ? walk->found->path : NULL};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        if (locate_in((Search){lists[i], owner}, name, real, mapped))
            return true;
    return false;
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

static void visit(Walk *walk, const Image *image, const char *owner, int depth)
{
    char real[PATH_MAX];
    bool mapped;
    const char *run_path = find_run_path(image), *name;
    if (walk->found && names_inside(run_path))
        add_directories(walk->found, (Search){run_path, owner});
    for (size_t i = 0; depth < MAX_DEPTH && (name = image_next_string(image, DT_NEEDED, &i));) {
        if (!locate(walk, image, owner, name, real, &mapped))
            continue;
        if (walk->found && mapped && *name == '/')
            walk->found->needs_audit = true;
        Image library = image_open(real);
        if (library.data && is_new(walk, library.inode))
            visit(walk, &library, real, depth + 1);
        image_close(&library);
        /* A library that is loaded is found by its soname from then on. */
        if (!walk->found && mapped && !NEXT(dlopen)(name, walk->flags | RTLD_NOLOAD))
            NEXT(dlopen)(real, walk->flags);
    }
}

void libraries_find(const Image *program, const char *real, const char *own, Libraries *found)
{
    const char *first = image_next_string(program, DT_RPATH, &(size_t){0});
    found->has_path = found->needs_audit = false;
    *found->path = 0;
    add_directories(found, (Search){first, real});
    add_directories(found, (Search){own, real});
    visit(&(Walk){.found = found, .own = own}, program, real, 0);
}

static Image open_caller(const void *address, char *real)
{
    Dl_info info;
    struct link_map *object = NULL;
    if (!dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP))
        object = NULL;
    const char *name = object && *object->l_name ? object->l_name : "/proc/self/exe";
    return realpath(name, real) ? image_open(map_in(AT_FDCWD, real, real)) : (Image){0};
}

typedef struct {
    bool tried;
    void *handle;
} Loaded;

/* Loads what the library needs from directories inside, and the library too if it lies in one. */
__attribute__((noinline)) static Loaded load(const char *name, int flags, const void *caller)
{
    char owner[PATH_MAX] = "", real[PATH_MAX];
    Walk walk = {.flags = RTLD_LAZY | (flags & RTLD_GLOBAL), .own = getenv("LD_LIBRARY_PATH")};
    int saved = errno;
    bool mapped = false;
    Image image = *name == '/' ? (Image){0} : open_caller(caller, owner);
    bool found = *name && locate(&walk, &image, owner, name, real, &mapped);
    image_close(&image);
    if (found && !(flags & RTLD_NOLOAD)) {
        image = image_open(real);
        visit(&walk, &image, real, 0);
        image_close(&image);
    }
    errno = saved;
    if (!found || !mapped)
        return (Loaded){0};
    void *handle = *name == '/' ? NULL : NEXT(dlopen)(name, flags | RTLD_NOLOAD);
    return (Loaded){true, handle ? handle : NEXT(dlopen)(real, flags)};
}

/* The loader searches by the run path of the caller, so this has to be a tail call.
 * meson.build sees to that. */
EXPORT void *dlopen(const char *name, int flags)
{
    Loaded loaded =
        name && map_assignment() ? load(name, flags, __builtin_return_address(0)) : (Loaded){0};
    return loaded.tried ? loaded.handle : NEXT(dlopen)(name, flags);
}

WRAP(void *, dlmopen, (Lmid_t list, const char *name, int flags), (list, IN(name), flags));
