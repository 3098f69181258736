#include "cli/console.h"

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"

enum {
    PROGRESS_DELAY_US = 1000000,
    PROGRESS_INTERVAL_US = 100000,
};

G_GNUC_PRINTF(3, 0)
static void print_line(FILE *stream, const char *prefix, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autofree char *safe = text_escape(text);
    /* A command that runs may have the terminal in raw mode. */
    struct termios modes;
    gboolean is_raw =
        stream == stderr && tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST);
    fprintf(stream, "%s%s%s\n", prefix, safe, is_raw ? "\r" : "");
}

void console_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(stderr, "berth: ", format, args);
    va_end(args);
}

void console_print(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(stdout, "", format, args);
    va_end(args);
}

void console_print_json(const json_t *value)
{
    /* ASCII, because JSON itself lets C1 controls through. */
    g_autofree char *text = json_format(value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    puts(text);
}

void console_print_rule(const char *prefix, const json_t *rule)
{
    const char *kind = json_get_string(rule, "kind"), *path = json_get_string(rule, "path");
    const char *source = json_get_string(rule, "source");
    gboolean is_link = g_str_equal(kind, "link"), moved = *source && !g_str_equal(source, path);
    gboolean plain = is_link || g_str_equal(kind, "host") || g_str_equal(kind, "mask");
    console_print("%s%-10s  %s%s%s%s%s%s  [%s]", prefix,
                  is_link ? "link" : json_get_string(rule, "access"), path, plain ? "" : " (",
                  plain ? "" : kind, plain ? "" : ")",
                  !moved    ? ""
                  : is_link ? " -> "
                            : " from ",
                  moved ? source : "", json_get_string(rule, "origin"));
}

static gboolean is_quiet(const Console *console)
{
    return console->settings && settings_boolean(console->settings, KEY_QUIET);
}

static void clear_progress(Console *console)
{
    if (console->progress_shown)
        fputs("\r\033[K", stderr);
    console->progress_shown = 0;
}

static void notice(Observer *observer, NoticeKind kind, const char *message)
{
    Console *console = (Console *)observer;
    clear_progress(console);
    if (kind != NOTICE_STATUS || !is_quiet(console))
        console_say("%s", message);
}

static void progress(Observer *observer, const char *work, guint done, guint total)
{
    Console *console = (Console *)observer;
    gint64 now = g_get_monotonic_time();
    if (!console->work_began)
        console->work_began = now;
    if (done == total) {
        clear_progress(console);
        console->work_began = 0;
    } else if (now - console->work_began > PROGRESS_DELAY_US &&
               now - console->progress_shown > PROGRESS_INTERVAL_US && !is_quiet(console) &&
               isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rberth: %s: %u of %u\033[K", work, done, total);
        console->progress_shown = now;
    }
}

Console console_new(void)
{
    return (Console){.observer = {notice, progress}};
}
