#include "share/spelling.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/shell_text.h"

enum {
    MAX_NESTING = 4
};

typedef struct {
    Spelling *spelling;
    const char *workspace;
    guint depth;
} Reader;

static void plain_free(gpointer data)
{
    Plain *plain = data;
    g_strfreev(plain->argv);
    g_free(plain->dir);
    g_ptr_array_unref(plain->variables);
    g_free(plain);
}

char *spelling_resolve(const char *path, const char *dir, const char *workspace)
{
    g_autofree char *from = g_canonicalize_filename(dir, workspace);
    g_autofree char *whole = g_canonicalize_filename(path, from);
    const char *inner = path_below(whole, workspace);
    return g_strdup(inner ? inner : whole);
}

/* A program in the workspace may have any name. */
static gboolean is_listed(const char *key, const char *program)
{
    return (!strchr(program, '/') || *program == '/') &&
           presets_list_has("spelling", key, path_name(program));
}

gboolean spelling_is_shell(const char *program)
{
    return is_listed("shells", program);
}

/* The wrapper's options that take a value; NULL if the program is no wrapper. */
static GStrv find_wrapper(const char *program)
{
    g_auto(GStrv) wrappers = presets_list("spelling", "wrappers");
    g_autofree char *prefix = g_strconcat(path_name(program), "=", NULL);
    for (char **wrapper = wrappers; *wrapper && (!strchr(program, '/') || *program == '/');
         wrapper++)
        if (g_str_has_prefix(*wrapper, prefix))
            return g_strsplit(*wrapper + strlen(prefix), " ", -1);
    return NULL;
}

gboolean spelling_is_bystander(const char *program)
{
    g_auto(GStrv) options = find_wrapper(program);
    return options || is_listed("filters", program);
}

/* With another PATH, the names of programs would mean something else. */
static gboolean is_assignment(const char *word)
{
    gsize length = strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    return length > 0 && word[length] == '=' && !g_str_has_prefix(word, "PATH=");
}

static char *const *take_assignments(char *const *argv, GPtrArray *variables)
{
    for (; *argv && is_assignment(*argv); argv++)
        g_ptr_array_add(variables, g_strdup(*argv));
    return argv;
}

/* The command that a wrapper starts; NULL if `argv` is no wrapper, or its options may matter. */
static char *const *unwrap(char *const *argv, GPtrArray *variables)
{
    g_auto(GStrv) options = find_wrapper(*argv);
    if (!options)
        return NULL;
    gboolean is_env = g_str_equal(path_name(*argv), "env");
    for (argv++; *argv && **argv == '-'; argv++) {
        if (!*options)
            return NULL;
        argv += argv[1] && g_strv_contains((const char **)options, *argv);
    }
    argv += *argv && g_strv_contains((const char **)options, "+");
    argv = is_env ? take_assignments(argv, variables) : argv;
    return *argv && !strchr(*argv, '=') ? argv : NULL;
}

static gboolean is_sink(const char *path)
{
    g_auto(GStrv) sinks = presets_list("spelling", "sinks");
    return text_matches_any(path, sinks);
}

static gboolean writes_only_to_sinks(const ShellCommand *command)
{
    char **words = (char **)command->words->pdata;
    for (guint i = 0; i < command->targets->len; i++)
        if (!is_sink(command->targets->pdata[i]))
            return FALSE;
    for (guint i = 1; *words && g_str_equal(*words, "tee") && words[i]; i++)
        if (*words[i] != '-' && !is_sink(words[i]))
            return FALSE;
    return *words != NULL;
}

static void read_command(const Reader *reader, char *const *argv, const char *dir,
                         const GPtrArray *inherited);

static gboolean read_text(const Reader *reader, const char *text, const char *start,
                          const GPtrArray *inherited)
{
    g_autoptr(GPtrArray) commands = shell_text_split(text);
    g_autofree char *dir = g_strdup(start);
    guint first = reader->spelling->commands->len;
    Joint before = JOINT_NEXT;
    for (guint i = 0; commands && i < commands->len; i++) {
        const ShellCommand *command = commands->pdata[i];
        g_autoptr(GPtrArray) variables = strings_copy(inherited);
        char *const *words = take_assignments((char **)command->words->pdata, variables);
        if (!*words || !writes_only_to_sinks(command) ||
            (before == JOINT_PIPE && !is_listed("filters", *words)))
            return FALSE;
        reader->spelling->hides_status |=
            before == JOINT_OR || (before != JOINT_AND && reader->spelling->commands->len > first);
        if (g_str_equal(*words, "cd") && words[1] && !words[2]) {
            g_autofree char *old = dir;
            dir = spelling_resolve(words[1], old, reader->workspace);
        } else if (before != JOINT_PIPE && !is_listed("idle", *words)) {
            read_command(reader, words, dir, variables);
        }
        before = command->joint;
    }
    return reader->spelling->commands->len > first;
}

/* The text of `sh -c TEXT`, with options such as -l or -e beside the c; or NULL. */
static const char *find_text(char *const *argv)
{
    gboolean takes_text = FALSE;
    if (!spelling_is_shell(*argv))
        return NULL;
    for (argv++; *argv && **argv == '-' && !(*argv)[1 + strspn(*argv + 1, "celux")]; argv++)
        takes_text |= strchr(*argv, 'c') != NULL;
    return takes_text && *argv && !argv[1] ? *argv : NULL;
}

static void read_command(const Reader *reader, char *const *argv, const char *dir,
                         const GPtrArray *inherited)
{
    GPtrArray *commands = reader->spelling->commands;
    g_autoptr(GPtrArray) variables = strings_copy(inherited);
    for (char *const *inner; (inner = unwrap(argv, variables));)
        argv = inner;

    const char *text = reader->depth < MAX_NESTING ? find_text(argv) : NULL;
    Reader deeper = *reader;
    deeper.depth++;
    guint count = commands->len;
    gboolean hid_status = reader->spelling->hides_status;
    if (text && read_text(&deeper, text, dir, variables))
        return;
    g_ptr_array_set_size(commands, (gint)count);
    reader->spelling->hides_status = hid_status;
    Plain *plain = g_new(Plain, 1);
    *plain = (Plain){.argv = g_strdupv((char **)argv),
                     .dir = g_strdup(dir),
                     .variables = g_steal_pointer(&variables)};
    g_ptr_array_add(commands, plain);
}

Spelling spelling_read(char *const *argv, const char *dir, const char *workspace)
{
    Spelling spelling = {.commands = g_ptr_array_new_with_free_func(plain_free)};
    g_autoptr(GPtrArray) none = strings_new();
    read_command(&(Reader){.spelling = &spelling, .workspace = workspace}, argv, dir, none);
    return spelling;
}

void spelling_clear(Spelling *spelling)
{
    g_clear_pointer(&spelling->commands, g_ptr_array_unref);
}
