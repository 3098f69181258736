/* Clues in what a command said. The phrases are English; in another language, the paths and
 * variables in a failed command's messages still count. */
#include "launch/clues.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"

#define QUOTES "'\"`"
#define SEPARATORS " \t:,;()[]<>=" QUOTES

static const char *const MISSING[] = {
    "no such file",   "not found", "no rule to make", "not exist",         "n't exist",
    "enoent",         "t cd to",   "cannot open",     "can't open",        "cannot find",
    "could not find", "missing",   "not an existing", "permission denied", NULL};
static const char *const WRITING[] = {"read-only file",   "erofs",
                                      "cannot create",    "can't create",
                                      "unable to create", "could not create",
                                      "failed to create", "cannot make",
                                      "cannot touch",     "cannot open output",
                                      "for writ",         "(re)create",
                                      "could not lock",   NULL};
static const char *const MAKING_DIRECTORY[] = {"create dir",   "make dir", "mkdir",
                                               "directory: /", "makedirs", NULL};
static const char *const UNSET[] = {"not set",  "unset",   "be set",      "please set",  "variable",
                                    "keyerror", "environ", "not defined", "is required", NULL};

static gboolean has_any(const char *line, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(line, *phrases))
            return TRUE;
    return FALSE;
}

/* Without colours, with plain quotes, and with "\n" for every other control character. */
static char *make_plain(const GString *messages)
{
    GString *plain = g_string_sized_new(messages->len);
    for (const char *c = messages->str, *end = c + messages->len; c < end; c++) {
        if (c[0] == '\033' && c[1] == '[') {
            c += 2 + strspn(c + 2, "0123456789;?");
        } else if (*c == *"‘" && (g_str_has_prefix(c, "‘") || g_str_has_prefix(c, "’"))) {
            g_string_append_c(plain, '\'');
            c += strlen("‘") - 1;
        } else if (c[0] != '\r' || c[1] != '\n') {
            g_string_append_c(plain, g_ascii_iscntrl(*c) && *c != '\t' ? '\n' : *c);
        }
    }
    /* CMake wraps a message before a long path. */
    g_string_replace(plain, "\n  /", " /", 0);
    g_string_replace(plain, "\n  \"/", " \"/", 0);
    g_string_replace(plain, "directory:\n/", "directory: /", 0);
    return g_string_free(plain, FALSE);
}

/* The words that could be paths. A name without a dot or a slash has to be quoted, or to stand
 * between colons, as in "cat: notes: No such file". */
static GPtrArray *list_paths(const char *line, gboolean with_bare_names)
{
    GPtrArray *paths = strings_new();
    for (const char *c = line; *(c += strspn(c, SEPARATORS));) {
        gboolean is_quoted = c > line && strchr(QUOTES, c[-1]);
        gsize length = strcspn(c, SEPARATORS),
              quoted = strcspn(c, is_quoted && c[-1] == '"' ? "\"" : QUOTES);
        if (is_quoted && c[quoted] && (*c == '/' || *c == '.'))
            length = quoted;
        gboolean is_set_off = is_quoted || (c > line + 1 && c[-2] == ':' && c[length] == ':');
        g_autofree char *word = g_strndup(c, length - (!is_quoted && c[length - 1] == '.'));
        if (strpbrk(word, "./") || (with_bare_names && is_set_off))
            g_ptr_array_add(paths, g_steal_pointer(&word));
        c += length;
    }
    return paths;
}

/* Python names the call that failed in the line before. */
static gboolean is_mkdir(const char *lower, const char *before)
{
    const char *last = strrchr(before, '\n');
    return strstr(lower, "[errno ") ? has_any(last ? last : before, MAKING_DIRECTORY)
                                    : has_any(lower, MAKING_DIRECTORY);
}

static void read_paths(Clues *clues, const char *line, const char *lower, const char *before,
                       gboolean has_failed)
{
    gboolean is_write = has_any(lower, WRITING), is_missing = has_any(lower, MISSING);
    if (!is_write && !is_missing && !has_failed)
        return;
    g_autoptr(GPtrArray) paths = list_paths(line, is_missing && !is_write);
    /* The target of a write comes after the program's name and the source. */
    if (is_write && paths->len > 0)
        clues_add(clues, is_mkdir(lower, before) ? CLUE_MKDIR : CLUE_WRITE,
                  paths->pdata[paths->len - 1], NULL);
    for (guint i = 0; !is_write && i < paths->len; i++)
        clues_add(clues, is_missing ? CLUE_READ : CLUE_MENTION, paths->pdata[i], NULL);
}

static void read_variables(Clues *clues, const char *line, const char *lower, gboolean has_failed)
{
    gboolean is_unset = has_any(lower, UNSET);
    if (!is_unset && !has_failed)
        return;
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *cursor = line; clues_next_name(&cursor, name);)
        if ((is_unset || strchr(name->str, '_')) && g_ascii_isupper(*name->str) &&
            clues_is_withheld(clues, name->str))
            clues_add(clues, CLUE_VARIABLE, name->str, NULL);
}

/* `git stash` fails without a word if it cannot lock the index, and lint-staged starts with one. */
static void read_silent_stash(Clues *clues, const char *text)
{
    char *const *argv = clues->task->argv;
    g_autofree char *index = path_join(clues->task->policy->workspace, ".git/index");
    if ((!*text && g_str_equal(path_name(argv[0]), "git") && g_strcmp0(argv[1], "stash") == 0) ||
        strstr(text, "lint-staged failed due to a git error"))
        clues_add(clues, CLUE_WRITE, index, NULL);
}

void clues_read_messages(Clues *clues, const GString *messages, gboolean has_failed)
{
    g_autofree char *text = make_plain(messages);
    if (has_failed)
        read_silent_stash(clues, text);
    for (char *end = text + strlen(text); end;) {
        end = memrchr(text, '\n', (gsize)(end - text));
        const char *line = end ? end + 1 : text;
        if (end)
            *end = 0;
        if (!*line)
            continue;
        g_autofree char *lower = g_ascii_strdown(line, -1);
        read_paths(clues, line, lower, end ? text : "", has_failed);
        read_variables(clues, line, lower, has_failed);
    }
}
