#include "sandbox/terminal.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"

static gboolean is_foreground(const Terminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->fd);
    return group < 0 || group == getpgrp(); /* no job control on another session's terminal */
}

static gboolean is_pipe(int fd)
{
    struct stat st;
    return fstat(fd, &st) == 0 && (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode));
}

void terminal_open(Terminal *terminal)
{
    static const int order[] = {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO};
    *terminal = (Terminal){.fd = -1, .keyboard = -1};
    for (gsize i = 0; i < G_N_ELEMENTS(order) && terminal->fd < 0; i++)
        if (tcgetattr(order[i], &terminal->modes) == 0)
            terminal->fd = order[i];
    if (terminal->fd < 0)
        return;
    ioctl(terminal->fd, TIOCGWINSZ, &terminal->size);
    terminal->keyboard = isatty(STDIN_FILENO) ? STDIN_FILENO : terminal->fd;
    terminal->alone = terminal->keyboard == STDIN_FILENO && is_foreground(terminal) &&
                      !is_pipe(STDOUT_FILENO) && !is_pipe(STDERR_FILENO) &&
                      (terminal->modes.c_lflag & ICANON);
    terminal->wanted = terminal->alone;
}

int terminal_create_inner(const Terminal *terminal, int *master, GError **error)
{
    struct termios modes = terminal->modes;
    if (!terminal->alone) {
        /* The outer terminal goes on converting newlines, and its other modes may be a pager's. */
        modes.c_oflag &= ~(tcflag_t)OPOST;
        modes.c_iflag |= ICRNL;
        modes.c_lflag |= ICANON | ECHO | ISIG;
    }
    *master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
    auto_fd int slave = *master < 0 || unlockpt(*master) < 0
                            ? -1
                            : ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (slave < 0 || tcsetattr(slave, TCSANOW, &modes) < 0 ||
        ioctl(slave, TIOCSWINSZ, &terminal->size) < 0 || ioctl(slave, TIOCSCTTY, 0) < 0) {
        error_errno(error, "cannot make a terminal in the sandbox");
        return -1;
    }
    return g_steal_fd(&slave);
}

/* In canonical mode the kernel queues an end of file as a marked NUL byte. Raw mode drops the mark,
 * so the keystroke is put back for the job's terminal to act on. */
static void read_typed_ahead(const Terminal *terminal, GString *typed)
{
    int waiting = 0;
    if (!(terminal->modes.c_lflag & ICANON) || ioctl(terminal->keyboard, FIONREAD, &waiting) < 0 ||
        waiting <= 0)
        return;
    g_autofree char *bytes = g_malloc((gsize)waiting);
    gssize count = read(terminal->keyboard, bytes, (gsize)waiting);
    for (gssize i = 0; i < count; i++)
        g_string_append_c(typed, bytes[i] ? bytes[i] : (char)terminal->modes.c_cc[VEOF]);
}

void terminal_take(Terminal *terminal, GString *typed)
{
    if (!terminal->wanted || terminal->taken || !is_foreground(terminal) ||
        tcgetattr(terminal->fd, &terminal->modes) < 0)
        return;
    struct termios raw = terminal->modes;
    cfmakeraw(&raw);
    raw.c_cflag = terminal->modes.c_cflag;
    if (!terminal->alone)
        raw.c_oflag = terminal->modes.c_oflag;
    terminal->taken = tcsetattr(terminal->fd, TCSADRAIN, &raw) == 0;
    if (terminal->taken)
        read_typed_ahead(terminal, typed);
}

void terminal_release(Terminal *terminal)
{
    if (terminal->taken && is_foreground(terminal))
        tcsetattr(terminal->fd, TCSADRAIN, &terminal->modes);
    terminal->taken = FALSE;
}

void terminal_copy_size(const Terminal *terminal, int master)
{
    struct winsize size;
    if (master >= 0 && ioctl(terminal->fd, TIOCGWINSZ, &size) == 0)
        ioctl(master, TIOCSWINSZ, &size);
}
