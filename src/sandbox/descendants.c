#include "sandbox/descendants.h"

#include <signal.h>
#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/text.h"

typedef struct {
    pid_t pid;
    pid_t parent;
    char state;
    char name[16];
} Process;

/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
static gboolean read_process(const char *pid, Process *process)
{
    g_autofree char *file = g_strdup_printf("/proc/%s/stat", pid);
    g_autofree char *text = file_read_text(file);
    const char *start = text ? strchr(text, '(') : NULL;
    char *end = start ? strrchr(start, ')') : NULL;
    if (!end || strlen(end) <= strlen(") S "))
        return FALSE;
    *process = (Process){.pid = (pid_t)g_ascii_strtoll(pid, NULL, 10),
                         .parent = (pid_t)g_ascii_strtoll(end + strlen(") S "), NULL, 10),
                         .state = end[strlen(") ")]};
    *end = 0;
    g_strlcpy(process->name, start + 1, sizeof process->name);
    return TRUE;
}

/* Parents come before their children. */
static GArray *list_descendants(void)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, "/proc");
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Process));
    Process process;
    for (char **name = names; name && *name; name++)
        if (g_ascii_isdigit(**name) && read_process(*name, &process))
            g_array_append_val(all, process);

    GArray *family = g_array_new(FALSE, FALSE, sizeof(Process));
    for (guint next = 0; next <= family->len; next++) {
        pid_t parent = next ? g_array_index(family, Process, next - 1).pid : getpid();
        for (guint i = 0; i < all->len; i++) {
            Process *other = &g_array_index(all, Process, i);
            if (other->parent != parent)
                continue;
            other->parent = 0;
            g_array_append_val(family, *other);
        }
    }
    return family;
}

void descendants_signal(int number)
{
    /* Parents first: a shell whose child has gone may end before its own handler has run. */
    g_autoptr(GArray) family = list_descendants();
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, Process, i).pid, number);
    for (guint i = 0; number == SIGTERM && i < family->len; i++)
        kill(g_array_index(family, Process, i).pid, SIGCONT);
}

GPtrArray *descendants_name(pid_t except)
{
    g_autoptr(GArray) family = list_descendants();
    GPtrArray *names = strings_new();
    for (guint i = 0; i < family->len; i++) {
        const Process *process = &g_array_index(family, Process, i);
        if (process->pid != except && process->state != 'Z')
            strings_add_once(names, process->name);
    }
    return names;
}
