#include "sandbox/programs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/channel.h"
#include "sandbox/exec.h"
#include "sandbox/mappings.h"

enum {
    MAX_PROGRAMS = 65536 /* init's memory does not count against the command's limit */
};

void programs_give_up(GHashTable **programs)
{
    g_clear_pointer(programs, g_hash_table_unref);
}

static gboolean is_program(const char *path, struct stat *st)
{
    return stat(path, st) == 0 && S_ISREG(st->st_mode) && (st->st_mode & 0111);
}

static gboolean leads_to(const char *path, const struct stat *file)
{
    struct stat st;
    return stat(path, &st) == 0 && st.st_dev == file->st_dev && st.st_ino == file->st_ino;
}

/* NULL if no name is found. If the path has ".." after a symlink, its directory is resolved, as
 * dropping the ".." would name another file. */
static char *name_program(const char *path, const struct stat *file)
{
    g_autofree char *name = g_canonicalize_filename(path + strspn(path, "/"), "/");
    if (!strstr(path, "/../") || leads_to(name, file))
        return g_steal_pointer(&name);
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *real = realpath(dir, NULL);
    return real ? path_join(real, path_name(path)) : NULL;
}

/* Takes over `name`, which is NULL for a program that has none. */
static void add(GHashTable **programs, char *name)
{
    if (name)
        g_hash_table_add(*programs, name);
    if (!name || g_hash_table_size(*programs) > MAX_PROGRAMS)
        programs_give_up(programs);
}

void programs_note_in(GHashTable **programs, const char *directory, const char *path)
{
    g_autofree char *full = *path == '/' ? g_strdup(path) : g_strconcat(directory, "/", path, NULL);
    struct stat st;
    if (*programs && !g_hash_table_contains(*programs, full) && is_program(full, &st))
        add(programs, name_program(full, &st));
}

/* A path in /proc means nothing after the run, so the program gets the name of its file. */
static void note_through_proc(GHashTable **programs, const char *path)
{
    struct stat st;
    if (is_program(path, &st))
        add(programs, realpath(path, NULL));
    else if (access(path, F_OK) < 0 && errno == EACCES)
        programs_give_up(programs);
}

/* The descriptor that a program was started from is gone if it was close-on-exec. The program is
 * then not a script, as its interpreter could not have read it. */
static char *find_in_proc(pid_t pid, const char *path)
{
    const char *rest = path_below(path, "/dev/fd");
    g_autofree char *own = NULL;
    if (rest)
        own = g_strdup_printf("/proc/%d/fd/%s", pid, rest);
    else if ((rest = path_below(path, "/proc/self")) ||
             (rest = path_below(path, "/proc/thread-self")))
        own = g_strdup_printf("/proc/%d/%s", pid, rest);
    else if (path_below(path, "/proc"))
        own = g_strdup(path);
    else
        return NULL;
    return is_program(own, &(struct stat){0}) ? g_steal_pointer(&own)
                                              : g_strdup_printf("/proc/%d/exe", pid);
}

static void note_path(GHashTable **programs, pid_t pid, const char *path)
{
    if (*path == '/') {
        g_autofree char *in_proc = find_in_proc(pid, path);
        if (in_proc)
            note_through_proc(programs, in_proc);
        else
            programs_note_in(programs, "/", path);
        return;
    }
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *directory = file_read_link_at(AT_FDCWD, link);
    if (directory && *directory == '/')
        programs_note_in(programs, directory, path);
    else if (!directory && errno != ENOENT)
        programs_give_up(programs);
}

/* The kernel refuses a script without "#!", and the caller then gives it to the shell. */
static void note_script(GHashTable **programs, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    char words[2 * PATH_MAX] = {0};
    if (fd < 0 || read(fd, words, sizeof words - 2) < 0)
        return;
    const char *script = words + strlen(words) + 1;
    if (*script && *script != '-')
        note_path(programs, pid, script);
}

void programs_note(GHashTable **programs, pid_t pid, const char *path)
{
    if (*programs)
        note_path(programs, pid, path);
    if (*programs && g_str_equal(path, EXEC_SHELL))
        note_script(programs, pid);
}

void programs_send(GHashTable *programs, int channel)
{
    if (!programs)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, programs);
    for (gpointer name; g_hash_table_iter_next(&iter, &name, NULL);)
        g_string_append_len(names, name, (gssize)strlen(name) + 1);
    auto_fd int fd = memfd_create("programs", MFD_CLOEXEC);
    if (fd >= 0 && fd_write_all(fd, names->str, names->len))
        channel_send(channel, MESSAGE_PROGRAMS, (int)names->len, NULL, fd);
}

GHashTable *programs_receive(int fd, int size, const GArray *mappings)
{
    auto_fd int file = fd;
    g_autofree char *names = g_malloc0((gsize)size + 1);
    if (file < 0 || fd_read_all(file, names, (gsize)size, 0) != size)
        return NULL;
    GHashTable *programs = string_set_new();
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        char *inside = mappings ? mappings_to_inside(mappings, name) : NULL;
        g_hash_table_add(programs, inside ? inside : g_strdup(name));
    }
    return programs;
}
