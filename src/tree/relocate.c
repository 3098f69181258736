#include "tree/relocate.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "tree/compile_commands.h"
#include "tree/spelling.h"

/* pip's way to start an interpreter that a #! line cannot name: sh runs the second line, and Python
 * takes it for a string. */
#define EXEC_HEAD "#!/bin/sh\n'''exec' "
#define EXEC_TAIL " \"$0\" \"$@\"\n' '''"

enum {
    SHEBANG_MAX = 127 /* what every kernel reads of a #! line */
};

typedef enum {
    KIND_NONE,
    KIND_COMPILE_COMMANDS,
    KIND_LINES,
    KIND_PTH,
    KIND_PYTHON,
    KIND_DIRECT_URL,
    KIND_BIN,
    KIND_SHIM,
    KIND_YAML,
} Kind;

/* Whether the directory that holds `name`, the last part of `path`, ends in `ending`. */
static gboolean is_in(const char *path, const char *name, const char *ending, gboolean whole)
{
    gsize length = strlen(ending);
    if ((gsize)(name - path) <= length)
        return FALSE;
    const char *start = name - 1 - length;
    return memcmp(start, ending, length) == 0 && (!whole || start == path || start[-1] == '/');
}

static Kind classify(const char *path)
{
    const char *name = path_name(path);
    if (g_str_equal(name, COMPILE_COMMANDS))
        return KIND_COMPILE_COMMANDS;
    if (g_str_equal(name, "pyvenv.cfg"))
        return KIND_LINES;
    if (is_in(path, name, "bin", TRUE))
        return KIND_BIN;
    if (is_in(path, name, "node_modules/.bin", TRUE))
        return KIND_SHIM;
    if (g_str_equal(name, ".modules.yaml") && is_in(path, name, "node_modules", TRUE))
        return KIND_YAML;
    if (g_str_equal(name, "direct_url.json") && is_in(path, name, ".dist-info", FALSE))
        return KIND_DIRECT_URL;
    if (!is_in(path, name, "site-packages", TRUE) && !is_in(path, name, "dist-packages", TRUE))
        return KIND_NONE;
    if (g_str_has_suffix(name, ".pth"))
        return KIND_PTH;
    if (g_str_has_suffix(name, ".egg-link"))
        return KIND_LINES;
    /* Each build back end has its own name for the module that finds an editable install. */
    return strstr(name, "_editable") && g_str_has_suffix(name, ".py") ? KIND_PYTHON : KIND_NONE;
}

gboolean relocate_applies(const char *path)
{
    return classify(path) != KIND_NONE;
}

char *relocate_link(const char *target, const Relocation *list)
{
    const Relocation *best = NULL;
    for (; list->from; list++)
        if (path_below(target, list->from) && (!best || strlen(list->from) > strlen(best->from)))
            best = list;
    return best && !g_str_equal(best->from, best->to)
               ? g_strconcat(best->to, target + strlen(best->from), NULL)
               : NULL;
}

/* A pass over text that knows which quote is open. A quote ends with its line at the latest. */
typedef struct {
    const char *text;
    const char *at;
    Syntax syntax;
    char quote;
    GString *out;
} Scan;

static gboolean can_start_path(const Scan *scan)
{
    if (!strchr("/'\"", *scan->at))
        return FALSE;
    if (scan->syntax == SYNTAX_URL)
        return g_str_has_suffix(scan->out->str, "file://");
    return scan->at == scan->text || strchr("\n\t \"'=:([,", scan->at[-1]);
}

/* The length of `spelled` if the text goes on with it as whole components, or 0. */
static gsize match(const Scan *scan, const char *spelled)
{
    if (!g_str_has_prefix(scan->at, spelled))
        return 0;
    char next = scan->at[strlen(spelled)];
    const char *ends = scan->syntax == SYNTAX_URL ? "/\"#?"
                       : scan->quote              ? "/:"
                       : scan->syntax == SYNTAX_LINES || scan->syntax == SYNTAX_YAML
                           ? "/\r\n"
                           : "/\r\n\t :;)\"'";
    return next == scan->quote || strchr(ends, next) ? strlen(spelled) : 0;
}

/* YAML and Nushell cannot join strings, so the whole string that a path starts gets other quotes.
 */
static gboolean requote(Scan *scan, const char *to)
{
    if (scan->syntax == SYNTAX_YAML && !scan->quote && !spelling_is_plain(to)) {
        g_autofree char *rest = g_strndup(scan->at, strcspn(scan->at, "\r\n"));
        g_autofree char *whole = g_strconcat(to, rest, NULL);
        g_autofree char *spelled = spelling_of(whole, SYNTAX_YAML, '"');
        g_string_append_printf(scan->out, "\"%s\"", spelled);
        scan->at += strlen(rest);
        return TRUE;
    }
    const char *end = strchr(scan->at, '\'');
    if (scan->syntax != SYNTAX_NU || !strchr(to, '\'') || !end || end[1] == '#' ||
        !g_str_has_suffix(scan->out->str, "'"))
        return FALSE;
    g_string_truncate(scan->out, scan->out->len - 1);
    g_string_append_printf(scan->out, "r#'%s%.*s'#", to, (int)(end - scan->at), scan->at);
    scan->at = end + 1;
    scan->quote = 0;
    return TRUE;
}

static gboolean move_path(Scan *scan, const Relocation *list)
{
    const Relocation *best = NULL;
    gsize length = 0;
    for (; list->from; list++) {
        g_autofree char *spelled = spelling_of(list->from, scan->syntax, scan->quote);
        gsize found = MAX(match(scan, spelled), match(scan, list->from));
        if (found > length) {
            best = list;
            length = found;
        }
    }
    if (!best)
        return FALSE;
    scan->at += length;
    g_autofree char *to = spelling_of(best->to, scan->syntax, scan->quote);
    if (!requote(scan, best->to))
        g_string_append(scan->out, to);
    return TRUE;
}

/* Copies one character, an escape or a comment. */
static void advance(Scan *scan)
{
    const char *at = scan->at;
    gboolean quotes = scan->syntax != SYNTAX_LINES && scan->syntax != SYNTAX_URL;
    gboolean escapes =
        scan->quote != '\'' || scan->syntax == SYNTAX_PYTHON || scan->syntax == SYNTAX_FISH;
    gsize length = 1;
    if (*at == '\n' || *at == scan->quote)
        scan->quote = 0;
    else if (quotes && !scan->quote && (*at == '"' || *at == '\''))
        scan->quote = *at;
    else if (quotes && escapes && *at == (scan->syntax == SYNTAX_POWERSHELL ? '`' : '\\') && at[1])
        length = 2;
    else if (quotes && !scan->quote && *at == '#' && (at == scan->text || g_ascii_isspace(at[-1])))
        length = strcspn(at, "\n");
    g_string_append_len(scan->out, at, (gssize)length);
    scan->at += length;
}

static char *rewrite(const char *text, Syntax syntax, const Relocation *list)
{
    Scan scan = {.text = text, .at = text, .syntax = syntax, .out = g_string_new(NULL)};
    while (*scan.at)
        if (!can_start_path(&scan) || !move_path(&scan, list))
            advance(&scan);
    return g_string_free(scan.out, FALSE);
}

/* A line is a directory, or Python if it starts with "import". */
static char *rewrite_pth_line(const char *line, const Relocation *list)
{
    if (g_str_has_prefix(line, "import ") || g_str_has_prefix(line, "import\t"))
        return rewrite(line, SYNTAX_PYTHON, list);
    g_autofree char *moved = relocate_link(line, list);
    if (!moved)
        return g_strdup(line);
    if (spelling_is_printable(moved) && !g_str_has_suffix(moved, " "))
        return g_steal_pointer(&moved);
    g_autofree char *spelled = spelling_of(moved, SYNTAX_PYTHON, '\'');
    return g_strdup_printf("import sys; sys.path.append('%s')", spelled);
}

static char *rewrite_pth(const char *text, const Relocation *list)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *old = *line;
        *line = rewrite_pth_line(old, list);
    }
    return g_strjoinv("\n", lines);
}

/* The head of a script for `python`, followed by `body`. `option` may be empty. */
static char *start_script(const char *python, const char *option, const char *body)
{
    const char *gap = *option ? " " : "";
    g_autofree char *line = g_strconcat("#!", python, gap, option, NULL);
    if (strlen(line) <= SHEBANG_MAX && spelling_is_printable(python) && !strchr(python, ' '))
        return g_strconcat(line, body, NULL);
    g_autofree char *program = spelling_of(python, SYNTAX_SH, '\'');
    g_autofree char *argument = spelling_of(option, SYNTAX_SH, 0);
    return g_strconcat(EXEC_HEAD "'", program, "'", gap, argument, EXEC_TAIL, body, NULL);
}

static char *rewrite_exec(const char *text, const Relocation *list)
{
    const char *start = text + strlen(EXEC_HEAD), *end = strstr(start, EXEC_TAIL);
    if (!end)
        return NULL;
    g_autofree char *old = g_strndup(start, (gsize)(end - start));
    g_autofree char *command = rewrite(old, SYNTAX_SH, list);
    g_auto(GStrv) words = NULL;
    int count = 0;
    if (g_str_equal(old, command))
        return NULL;
    if (!strchr(command, '$') && g_shell_parse_argv(command, &count, &words, NULL) && count <= 2)
        return start_script(words[0], count == 2 ? words[1] : "", end + strlen(EXEC_TAIL));
    return g_strconcat(EXEC_HEAD, command, end, NULL);
}

static char *rewrite_script(const char *text, const Relocation *list)
{
    if (g_str_has_prefix(text, EXEC_HEAD))
        return rewrite_exec(text, list);
    if (!g_str_has_prefix(text, "#!"))
        return NULL;
    const char *start = text + 2 + strspn(text + 2, " \t"), *body = strchrnul(start, '\n');
    g_autofree char *old = g_strndup(start, strcspn(start, " \t\n"));
    g_autofree char *option = g_strndup(start + strlen(old), (gsize)(body - start) - strlen(old));
    g_autofree char *python = relocate_link(old, list);
    const char *name = path_name(old);
    return python && (g_str_has_prefix(name, "python") || g_str_has_prefix(name, "pypy"))
               ? start_script(python, g_strstrip(option), body)
               : NULL;
}

static char *rewrite_bin(const char *name, const char *text, const Relocation *list)
{
    static const struct {
        const char *name;
        Syntax syntax;
    } scripts[] = {
        {.name = "activate", .syntax = SYNTAX_SH},
        {.name = "activate.csh", .syntax = SYNTAX_CSH},
        {.name = "activate.fish", .syntax = SYNTAX_FISH},
        {.name = "activate.nu", .syntax = SYNTAX_NU},
        {.name = "activate.ps1", .syntax = SYNTAX_POWERSHELL},
        {.name = "activate.xsh", .syntax = SYNTAX_PYTHON},
        {.name = "activate_this.py", .syntax = SYNTAX_PYTHON},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(scripts); i++)
        if (g_ascii_strcasecmp(name, scripts[i].name) == 0 && strstr(text, "VIRTUAL_ENV"))
            return rewrite(text, scripts[i].syntax, list);
    return rewrite_script(text, list);
}

static char *rewrite_file(const char *path, const char *text, const Relocation *list)
{
    switch (classify(path)) {
    case KIND_COMPILE_COMMANDS:
        return g_string_free(compile_commands_map(text, list), FALSE);
    case KIND_LINES:
        return rewrite(text, SYNTAX_LINES, list);
    case KIND_PTH:
        return rewrite_pth(text, list);
    case KIND_PYTHON:
        return rewrite(text, SYNTAX_PYTHON, list);
    case KIND_DIRECT_URL:
        return rewrite(text, SYNTAX_URL, list);
    case KIND_BIN:
        return rewrite_bin(path_name(path), text, list);
    case KIND_SHIM:
        return g_str_has_prefix(text, "#!/bin/sh\n") ? rewrite(text, SYNTAX_SH, list) : NULL;
    case KIND_YAML:
        return rewrite(text, SYNTAX_YAML, list);
    case KIND_NONE:
        break;
    }
    return NULL;
}

GBytes *relocate_content(const char *path, GBytes *content, const Relocation *list)
{
    gsize size;
    const char *data = g_bytes_get_data(content, &size);
    if (size == 0 || !relocate_applies(path) || memchr(data, 0, size))
        return NULL;
    g_autofree char *text = g_strndup(data, size);
    g_autofree char *moved = rewrite_file(path, text, list);
    if (!moved || g_str_equal(moved, text))
        return NULL;
    size = strlen(moved);
    return g_bytes_new_take(g_steal_pointer(&moved), size);
}

GBytes *relocate_fd(const char *path, int fd, const Relocation *list)
{
    /* A console script starts with text, and a program beside it may be large. */
    char start[256];
    struct stat st;
    gssize peeked = relocate_applies(path) && fstat(fd, &st) == 0
                        ? fd_read_all(fd, start, sizeof start, 0)
                        : -1;
    g_autoptr(GBytes) content =
        peeked > 0 && !memchr(start, 0, (gsize)peeked) ? fd_read_bytes(fd, st.st_size) : NULL;
    return content ? relocate_content(path, content, list) : NULL;
}
