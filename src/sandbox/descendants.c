#include "sandbox/descendants.h"

#include <signal.h>
#include <string.h>

#include "base/dir.h"
#include "base/file.h"

/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
static pid_t read_parent(const char *pid)
{
    g_autofree char *file = g_strdup_printf("/proc/%s/stat", pid);
    g_autofree char *text = file_read_text(file);
    const char *end = text ? strrchr(text, ')') : NULL;
    return end && strlen(end) > strlen(") S ")
               ? (pid_t)g_ascii_strtoll(end + strlen(") S "), NULL, 10)
               : 0;
}

void descendants_signal(int number)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, "/proc");
    guint count = names ? g_strv_length(names) : 0, found = 1;
    g_autofree pid_t *parents = g_new0(pid_t, count + 1);
    g_autofree pid_t *family = g_new(pid_t, count + 1);
    for (guint i = 0; i < count; i++)
        parents[i] = g_ascii_isdigit(*names[i]) ? read_parent(names[i]) : 0;

    /* Parents first: a shell whose child has gone may end before its own handler has run. */
    family[0] = getpid();
    for (guint next = 0; next < found; next++) {
        for (guint i = 0; i < count; i++) {
            if (parents[i] != family[next])
                continue;
            parents[i] = 0;
            family[found] = (pid_t)g_ascii_strtoll(names[i], NULL, 10);
            kill(family[found++], number);
        }
    }
}
