#include "share/request.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "share/spelling.h"
#include "share/tool.h"

/* A tool's arguments, sorted by what they mean. */
typedef struct {
    Request *request;
    const Plain *plain;
    const char *workspace;
    char *source;
    GPtrArray *settings; /* arguments that make another step */
    GPtrArray *targets;  /* arguments that make another command of the same step */
    GPtrArray *goals;    /* arguments that may be either */
    guint positionals;
    gboolean is_never_shared;
} Arguments;

static Request *request_new_empty(StepKind kind, const char *dir)
{
    Request *request = g_new(Request, 1);
    *request = (Request){.kind = kind,
                         .dir = g_strdup(dir),
                         .goals = strings_new(),
                         .variables = strings_new(),
                         .is_watched = TRUE};
    return request;
}

void request_free(Request *request)
{
    char *texts[] = {request->tool,   request->name,      request->dir,
                     request->line,   request->command,   request->line_with_goals,
                     request->family, request->installer, request->installer_name,
                     request->special};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_ptr_array_unref(request->goals);
    g_ptr_array_unref(request->variables);
    g_free(request);
}

static void move_to(const Arguments *args, char **place, const char *from, const char *path)
{
    char *moved = spelling_resolve(path, from, args->workspace);
    g_free(*place);
    *place = moved;
}

static void take_positional(Arguments *args, const char *word)
{
    Request *request = args->request;
    g_auto(GStrv) meanings = presets_list(request->tool, "positional");
    const char *meaning =
        *meanings ? meanings[MIN(args->positionals, g_strv_length(meanings) - 1)] : "";
    args->positionals++;
    if (g_str_equal(meaning, "directory"))
        move_to(args, &request->dir, args->plain->dir, word);
    else if (g_str_equal(meaning, "source"))
        move_to(args, &args->source, args->plain->dir, word);
    else if (g_str_equal(meaning, "goal") && !strchr(word, '='))
        g_ptr_array_add(tool_lists(request->tool, "goals", word) ? args->targets : args->goals,
                        g_strdup(word));
    else if (g_str_equal(meaning, "target") && !strchr(word, '='))
        g_ptr_array_add(args->targets, g_strdup(word));
    else
        g_ptr_array_add(request->kind == STEP_DEPENDENCIES && *meaning ? args->targets
                                                                       : args->settings,
                        g_strdup(word));
    request->names_packages |= g_str_equal(meaning, "recorded");
}

/* Splits -Cdir, --directory=dir and -C dir alike. Returns how many further words the option
 * takes. */
static guint split_option(const char *tool, char *const *word, char **option, const char **value)
{
    gboolean is_long = (*word)[1] == '-';
    gsize length = is_long ? strcspn(*word, "=") : MIN(strlen(*word), 2);
    *option = g_strndup(*word, length);
    *value = "";
    if (**word == '-' && presets_list_has(tool, "with_value", *option)) {
        gboolean is_apart = !(*word)[length] && word[1];
        *value = is_apart ? word[1] : *word + length + (is_long && (*word)[length]);
        return is_apart ? 1 : 0;
    }
    text_replace(option, *word);
    return word[1] && g_ascii_isdigit(*word[1]) && presets_list_has(tool, "counted", *word);
}

/* The words of the request's name that follow the program's, without an alias. */
static const char *find_words(const Request *request)
{
    const char *words = strchr(request->name, ' ');
    words = words ? words + 1 : "";
    gsize length = strcspn(words, " ");
    g_autofree char *first = g_strndup(words, length);
    return tool_lists(request->tool, "aliases", first) ? words + length + (words[length] == ' ')
                                                       : words;
}

/* A file outside the tree is no source, so it makes the option a setting. */
static gboolean is_neutral(const Arguments *args, const char *option, const char *value,
                           const char *whole)
{
    const char *tool = args->request->tool;
    g_autofree char *file = presets_list_has(tool, "files", option)
                                ? spelling_resolve(value, args->plain->dir, args->workspace)
                                : NULL;
    return !(file && (*file == '/' || strstr(value, "://"))) &&
           (tool_lists(tool, "neutral", option) || tool_lists(tool, "neutral", whole));
}

/* `after_name` is the first of `words` that came after the words of the tool's name. */
static void take_arguments(Arguments *args, char *const *words, char *const *after_name)
{
    Request *request = args->request;
    const char *tool = request->tool;
    gboolean is_verbatim = FALSE;
    for (; *words; words++) {
        gboolean has_name = args->positionals > 0 || (*find_words(request) && words >= after_name);
        is_verbatim |= (g_str_equal(*words, "--") && !tool_lists(tool, "neutral", "--")) ||
                       (has_name && tool_is(tool, "passes_arguments"));
        if (is_verbatim) {
            g_ptr_array_add(args->settings, g_strdup(*words));
            continue;
        }
        g_autofree char *option = NULL;
        const char *value = "";
        if (**words)
            words += split_option(tool, words, &option, &value);
        else
            option = g_strdup("");
        g_autofree char *whole = g_strconcat(option, value, NULL);
        request->cleans |= tool_lists(tool, "cleaning", option);
        args->is_never_shared |= tool_lists(tool, "never", option);
        if (presets_list_has(tool, "directory", option))
            move_to(args, &request->dir, request->dir, value);
        else if (presets_list_has(tool, "source", option))
            move_to(args, &args->source, args->plain->dir, value);
        else if (presets_list_has(tool, "target", option))
            g_ptr_array_add(args->targets, g_strdup(value));
        else if (is_neutral(args, option, value, whole))
            continue;
        else if (*option != '-' && tool_is(tool, "installs_too"))
            return;
        else if (*option != '-')
            take_positional(args, option);
        else
            g_ptr_array_add(tool_is(tool, "tracks_arguments") ? args->targets : args->settings,
                            g_steal_pointer(&whole));
    }
}

/* Settings of one name keep their order, as the last one counts. */
static int compare_names(gconstpointer left, gconstpointer right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    gsize length = MIN(strcspn(a, "=:"), strcspn(b, "=:"));
    int order = strncmp(a, b, length);
    return order ? order : (int)strcspn(a, "=:") - (int)strcspn(b, "=:");
}

static char *name_words(const char *start, const GPtrArray *words)
{
    Hasher hasher;
    hasher_init(&hasher);
    hasher_add_text(&hasher, start);
    for (guint i = 0; i < words->len; i++)
        hasher_add_text(&hasher, words->pdata[i]);
    return hash_to_id(hasher_finish(&hasher));
}

/* The word for the tool in a line. It is the same for all tools that build a configured
 * directory. */
static char *name_program(const Arguments *args)
{
    const Request *request = args->request;
    const char *program = args->plain->argv[0];
    char *shared = presets_text(request->tool, "line");
    if (shared)
        return shared;
    g_autofree char *path = strchr(program, '/') && *program != '/'
                                ? spelling_resolve(program, args->plain->dir, args->workspace)
                                : g_strdup(path_name(program));
    return g_strjoin(" ", path, find_words(request), NULL);
}

static void name_step(const Arguments *args)
{
    Request *request = args->request;
    if (tool_is(request->tool, "sorted"))
        g_ptr_array_sort(args->settings, compare_names);
    g_autofree char *program = name_program(args);
    g_autofree char *settings = strings_join(args->settings, " ");
    /* A configure step's settings may be paths, which mean something else in another directory. */
    gboolean has_paths = request->kind == STEP_CONFIGURE && strpbrk(settings, "/.");
    g_autofree char *start =
        g_strjoin("\n", program, request->dir, request->kind == STEP_CONFIGURE ? args->source : "",
                  has_paths ? args->plain->dir : "", NULL);
    g_autofree char *line = name_words(start, args->settings);
    if (args->goals->len > 0)
        request->line_with_goals = name_words(line, args->goals);
    for (guint i = 0; i < args->goals->len; i++) {
        g_ptr_array_add(request->goals,
                        spelling_resolve(args->goals->pdata[i], request->dir, args->workspace));
        g_ptr_array_add(args->targets, g_strdup(args->goals->pdata[i]));
    }
    g_autofree char *usual = presets_text(request->tool, "default_command");
    if (usual && !g_str_equal(usual, request->name))
        g_ptr_array_add(args->targets, g_strdup(request->name));
    request->command = name_words(line, args->targets);

    if ((request->family = presets_text(request->tool, "family"))) {
        request->installer = g_strdup(request->tool);
        request->installer_name = g_strdup(request->name);
        request->special = g_strdup(args->settings->len > 0 ? request->command : "");
        request->is_afresh = tool_lists(request->tool, "afresh", request->name);
    }
    if (request->kind == STEP_DEPENDENCIES)
        request->line = family_line(request->family);
    else if (request->kind == STEP_BUILD || request->kind == STEP_CONFIGURE)
        request->line = g_steal_pointer(&line);
}

/* NULL if the command starts no tool of the presets. */
static Request *read_tool(const Plain *plain, const char *workspace)
{
    char *name = NULL;
    guint leading = 0;
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    char *tool = tool_find(plain->argv, &name, rest, &leading);
    if (!tool)
        return NULL;
    Request *request = request_new_empty(tool_kind(tool), plain->dir);
    request->tool = tool;
    request->name = name;
    g_autoptr(GPtrArray) settings = strings_new();
    g_autoptr(GPtrArray) targets = strings_new();
    g_autoptr(GPtrArray) goals = strings_new();
    Arguments args = {.request = request,
                      .plain = plain,
                      .workspace = workspace,
                      .source = g_strdup(plain->dir),
                      .settings = settings,
                      .targets = targets,
                      .goals = goals};
    g_ptr_array_add(rest, NULL);
    take_arguments(&args, (char **)rest->pdata, (char **)rest->pdata + leading);
    if (args.is_never_shared)
        request->kind = STEP_OTHER;
    else
        name_step(&args);
    g_free(args.source);
    g_ptr_array_unref(request->variables);
    request->variables = strings_copy(plain->variables);
    return request;
}

static gboolean is_same_step(const Request *a, const Request *b)
{
    g_autofree char *mine = strings_join(a->variables, "\n");
    g_autofree char *theirs = b ? strings_join(b->variables, "\n") : NULL;
    return b && a->kind == b->kind && g_str_equal(mine, theirs) &&
           g_strcmp0(a->line, b->line) == 0 && (a->line || g_str_equal(a->tool, b->tool)) &&
           g_strcmp0(a->line_with_goals, b->line_with_goals) == 0 &&
           g_strcmp0(a->special, b->special) == 0;
}

static char *name_script(const Spelling *spelling, const char *workspace)
{
    g_autoptr(GPtrArray) words = strings_new();
    for (guint i = 0; i < spelling->commands->len; i++) {
        const Plain *plain = spelling->commands->pdata[i];
        g_ptr_array_add(words, g_strdup(plain->dir));
        g_ptr_array_add(words, strings_join(plain->variables, "\n"));
        g_ptr_array_add(words, strchr(*plain->argv, '/')
                                   ? spelling_resolve(*plain->argv, plain->dir, workspace)
                                   : g_strdup(*plain->argv));
        g_ptr_array_add(words, text_quote_command(plain->argv + 1));
    }
    return name_words("script", words);
}

/* `first` is the request of the script's first command, if all later commands are tools that
 * install nothing. */
static Request *read_script(const Spelling *spelling, Request *first, char *const *argv,
                            const char *workspace)
{
    const Plain *plain = spelling->commands->pdata[0];
    gboolean is_one = spelling->commands->len == 1;
    Request *request = request_new_empty(STEP_BUILD, plain->dir);
    request->tool = g_strdup("");
    request->name = text_escape(path_name(is_one ? *plain->argv : *argv));
    /* Among several commands, what joins them counts too. */
    g_autofree char *line = name_script(spelling, workspace);
    g_autofree char *typed = is_one ? NULL : text_quote_command(argv);
    request->line = typed ? cache_line(line, typed) : g_strdup(line);
    request->command = g_strdup(request->line);
    request->is_watched = !is_one || strchr(*plain->argv, '/') || spelling_is_shell(*plain->argv);
    if (first && first->kind == STEP_DEPENDENCIES && first->variables->len == 0) {
        request->family = g_steal_pointer(&first->family);
        request->installer = g_steal_pointer(&first->installer);
        request->installer_name = g_steal_pointer(&first->installer_name);
        request->special = g_steal_pointer(&first->special);
        request->names_packages = first->names_packages;
    }
    return request;
}

Request *request_new(char *const *argv, const char *dir, const char *workspace)
{
    g_auto(Spelling) spelling = spelling_read(argv, dir, workspace);
    g_autoptr(Request) first = read_tool(spelling.commands->pdata[0], workspace);
    gboolean is_one = first != NULL, follows_install = is_one;
    for (guint i = 1; first && i < spelling.commands->len; i++) {
        g_autoptr(Request) next = read_tool(spelling.commands->pdata[i], workspace);
        is_one &= is_same_step(first, next);
        follows_install &= next && !next->family;
        if (!is_one || !first->command || !next || !next->command)
            continue;
        g_autofree char *earlier = first->command;
        first->command = cache_line(earlier, next->command);
        first->cleans |= next->cleans;
    }
    Request *request =
        is_one ? g_steal_pointer(&first)
               : read_script(&spelling, follows_install ? first : NULL, argv, workspace);
    g_autofree char *text = g_strjoinv(" ", (char **)argv);
    request->hides_status = spelling.hides_status;
    request->is_native = text_asks_for_native(text, strlen(text));
    return request;
}

Request *request_new_shell(void)
{
    Request *request = request_new_empty(STEP_OTHER, "");
    request->tool = g_strdup("");
    request->name = g_strdup("berth shell");
    return request;
}

static const Entry *find_file(const Request *request, const Tree *tree, const char *name)
{
    g_autofree char *path = path_join(request->dir, name);
    const Entry *entry = tree_find(tree, path);
    return entry_is_file(entry) ? entry : NULL;
}

char *request_find_tool(const Request *request, const Tree *tree)
{
    g_autofree char *managed = presets_text(request->tool, "managed");
    g_auto(GStrv) parts = g_strsplit(managed ? managed : "", "=", 2);
    return g_strdup(*parts && entry_is_output(find_file(request, tree, *parts)) ? parts[1]
                                                                                : request->tool);
}

const char *request_find_line(const Request *request, const Tree *tree, const GPtrArray *steps)
{
    if (!request->line_with_goals || steps_find(steps, request->line_with_goals))
        return request->line_with_goals ? request->line_with_goals : request->line;
    g_autofree char *tool = request_find_tool(request, tree);
    for (guint i = 0; g_str_equal(tool, request->tool) && i < request->goals->len; i++)
        if (!entry_is_file(tree_find(tree, request->goals->pdata[i])))
            return request->line_with_goals;
    return request->line;
}

gint64 request_find_configurer(const Request *request, const Tree *tree)
{
    g_auto(GStrv) names = presets_list(request->tool, "needs");
    for (char **name = names; *name; name++) {
        const Entry *entry = find_file(request, tree, *name);
        if (entry)
            return entry_is_output(entry) ? entry->maker : 0;
    }
    return *names && request->kind == STEP_BUILD ? -1 : 0;
}
