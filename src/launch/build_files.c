/* Clues in the build files among a project's sources: the variables that they read, and the files
 * that they take in if they exist. Generated files name too much to tell anything. */
#include "launch/clues.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"

enum {
    MAX_BYTES = 2 * 1024 * 1024, /* of all files together */
    MAX_DIRECTORIES = 16,
};

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *const *names;    /* file names; a leading "*" stands for any start */
    const char *const *tests;    /* the text before a variable that is read from the environment */
    const char *const *uses;     /* like `tests`, but only if no build file assigns the variable */
    const char *const *includes; /* the words that come before a path */
} Language;

static const Language LANGUAGES[] = {
    {.names = LIST("Makefile", "makefile", "GNUmakefile", "Kbuild", "*.mk", "*.mak"),
     .tests = LIST("ifdef ", "ifndef ", "$(origin "),
     .uses = LIST("$(", "${", "$$"),
     .includes = LIST("include", "sinclude", "wildcard")},
    {.names = LIST("CMakeLists.txt", "CMakePresets.json", "*.cmake"),
     .tests = LIST("ENV{", "env{"),
     .includes = LIST("include", "EXISTS")},
    {.names = LIST("configure", "package.json", "*.sh"),
     .uses = LIST("$", "${"),
     .includes = LIST("source", ".")},
    {.names = LIST("build.rs", "setup.py", "conftest.py", "*.gradle", "*.gradle.kts", "*.config.js",
                   "*.config.mjs", "*.config.cjs", "*.config.ts"),
     .tests = LIST("var(\"", "var_os(\"", "env!(\"", "env(\"", "env('", "environ[\"", "environ['",
                   "environ.get(\"", "environ.get('", "process.env.")},
};

typedef struct {
    Clues *clues;
    GHashTable *used;     /* variable -> the first file that uses it */
    GHashTable *assigned; /* variables */
    gint64 bytes;
    const char *file;
    const Language *language;
} Reader;

static const Language *find_language(const char *path)
{
    const char *name = path_name(path);
    for (gsize i = 0; i < G_N_ELEMENTS(LANGUAGES); i++)
        for (const char *const *known = LANGUAGES[i].names; *known; known++)
            if (**known == '*' ? g_str_has_suffix(name, *known + 1) : g_str_equal(name, *known))
                return &LANGUAGES[i];
    return NULL;
}

static gboolean follows_any(const char *line, const char *at, const char *const *texts)
{
    for (; texts && *texts; texts++)
        if ((gsize)(at - line) >= strlen(*texts) && g_str_has_prefix(at - strlen(*texts), *texts))
            return TRUE;
    return FALSE;
}

static void read_variables(Reader *reader, const char *line, GString *name)
{
    const char *start, *assignment = NULL;
    for (const char *end = line; (start = clues_next_name(&end, name));) {
        if (!clues_is_withheld(reader->clues, name->str))
            continue;
        const char *next = end + strspn(end, " \t");
        /* X=${X:-default} asks for it too. */
        gboolean is_used = follows_any(line, start, reader->language->uses);
        if (follows_any(line, start, reader->language->tests) || g_str_has_prefix(next, "?=") ||
            (is_used && assignment && g_str_has_prefix(assignment, name->str)))
            clues_add(reader->clues, CLUE_VARIABLE, name->str, reader->file);
        else if (is_used && !g_hash_table_contains(reader->used, name->str))
            g_hash_table_insert(reader->used, g_strdup(name->str), (char *)reader->file);
        else if (!is_used && next[strspn(next, ":")] == '=') {
            g_hash_table_add(reader->assigned, g_strdup(name->str));
            assignment = start;
        }
    }
}

/* Takes the paths up to the end of the call or command. Any variable but HOME at the start of one,
 * as in
 * "$(srcdir)/config.mk", is taken for the build file's directory. */
static void read_paths(Reader *reader, const char *rest)
{
    while (*(rest += strspn(rest, " \t\r\"'")) && !strchr(");&|#", *rest)) {
        const char *start = rest;
        gboolean has_variable = *rest == '$';
        if (has_variable)
            rest += rest[1] == '(' || rest[1] == '{' ? strcspn(rest, ")}") : strcspn(rest, "/ ");
        rest += has_variable && (*rest == ')' || *rest == '}');
        g_autofree char *word = g_strndup(rest, strcspn(rest, " \t\r\"');&|"));
        rest += strlen(word);
        if (strpbrk(word, "$*?%\\") || (has_variable && *word != '/'))
            continue;
        gboolean is_in_home =
            follows_any(start, rest - strlen(word), LIST("$(HOME)", "{HOME}", "$HOME"));
        g_autofree char *path =
            is_in_home ? g_strconcat(POLICY_HOME, word, NULL) : g_strdup(word + has_variable);
        clues_add(reader->clues, CLUE_READ, path, reader->file);
    }
}

static void read_includes(Reader *reader, const char *line)
{
    for (const char *const *word = reader->language->includes; word && *word; word++) {
        for (const char *at = line; (at = strstr(at, *word)); at++) {
            const char *rest = at + strlen(*word);
            if ((*rest == ' ' || *rest == '(') &&
                (at == line ||
                 follows_any(line, at, LIST("-", "(", "( ", "&& ", "; ", "then ", "NOT ", "AND "))))
                read_paths(reader, rest + strspn(rest, " ("));
        }
    }
}

/* NULL if the file is no regular file, is denied, or has more than `limit` bytes. */
static char *load(const Clues *clues, const char *file, gint64 limit)
{
    if (scope_is_hidden(clues->task->policy->scope, file))
        return NULL;
    struct stat st;
    auto_fd int fd = file_open_regular_at(clues->workspace, file, &st);
    if (fd < 0 || st.st_size > limit)
        return NULL;
    char *text = g_malloc0((gsize)st.st_size + 1);
    fd_read_all(fd, text, (gsize)st.st_size, 0);
    return text;
}

static void read_file(Reader *reader)
{
    g_autofree char *text = load(reader->clues, reader->file, MAX_BYTES - reader->bytes);
    reader->bytes += text ? (gint64)strlen(text) : 0;
    g_autoptr(GString) name = g_string_new(NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t");
        if (*line == '#' || g_str_has_prefix(line, "//"))
            continue;
        read_variables(reader, line, name);
        read_includes(reader, line);
    }
}

/* Where opens were not watched, make at least is known to read its makefile. */
static void guess_files(const Clues *clues, GPtrArray *files)
{
    const Task *task = clues->task;
    if (!g_strv_contains(LIST("make", "gmake"), path_name(task->argv[0])) ||
        g_strv_contains((const char *const *)task->argv, "-f"))
        return;
    for (const char *const *name = LIST("GNUmakefile", "makefile", "Makefile"); *name; name++) {
        g_autofree char *path = path_join(clues->directories->pdata[0], *name);
        if (files->len == 0 && file_stat_at(clues->workspace, path, &(struct stat){0}))
            g_ptr_array_add(files, g_steal_pointer(&path));
    }
}

static GPtrArray *list_files(const Clues *clues, GHashTable *opened)
{
    GPtrArray *files = strings_new();
    if (!opened) {
        guess_files(clues, files);
        return files;
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, opened);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);)
        if (find_language(path))
            g_ptr_array_add(files, g_strdup(path));
    strings_sort(files);
    return files;
}

void clues_read_build_files(Clues *clues, GHashTable *opened)
{
    const Task *task = clues->task;
    g_autoptr(GPtrArray) files = list_files(clues, opened);
    g_autoptr(GHashTable) used = string_set_new();
    g_autoptr(GHashTable) assigned = string_set_new();
    Reader reader = {.clues = clues, .used = used, .assigned = assigned};
    for (guint i = 0; i < files->len; i++) {
        reader.file = files->pdata[i];
        reader.language = find_language(reader.file);
        const Entry *entry = task->sources ? tree_find(task->sources->tree, reader.file) : NULL;
        if (task->sources && (!entry || entry_is_output(entry)))
            continue;
        read_file(&reader);
        g_autofree char *dir = path_parent(reader.file);
        if (clues->directories->len < MAX_DIRECTORIES)
            strings_add_once(clues->directories, dir);
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, used);
    for (gpointer name, file; g_hash_table_iter_next(&iter, &name, &file);)
        if (!g_hash_table_contains(assigned, name))
            clues_add(clues, CLUE_VARIABLE, name, file);
}

char *clues_read_prefix(const Clues *clues)
{
    for (const char *const *name = LIST("CMakeCache.txt", "Makefile"); *name; name++) {
        g_autofree char *file = path_join(clues->directories->pdata[0], *name);
        g_autofree char *text = load(clues, file, MAX_BYTES);
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
            gsize length = strcspn(line, " \t:?=");
            const char *equals = strchr(line, '=');
            if (!equals)
                continue;
            char *value = g_strstrip(line + (equals - line) + 1);
            line[length] = 0;
            if (*value == '/' && !strchr(value, '$') &&
                g_strv_contains(LIST("prefix", "PREFIX", "CMAKE_INSTALL_PREFIX"), line))
                return g_canonicalize_filename(value, "/");
        }
    }
    return NULL;
}
