#include "store/recipe.h"

#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"

enum {
    COMMANDS_PER_RECIPE = 16
};

static char *name_program(char *const *argv, const char *dir)
{
    if (strchr(argv[0], '/') && !g_path_is_absolute(argv[0])) {
        g_autofree char *from = path_join("/", dir);
        return g_canonicalize_filename(argv[0], from);
    }
    g_autofree char *pair = g_strjoin(" ", path_name(argv[0]), argv[1], NULL);
    return presets_list_has("recipes", "take_targets", pair) ||
                   presets_list_has("recipes", "configure_nothing", pair)
               ? g_steal_pointer(&pair)
               : g_strdup(path_name(argv[0]));
}

gboolean recipe_asks_for_native(const char *text, gsize size)
{
    g_auto(GStrv) flags = presets_list("remote", "native_flags");
    for (char **flag = flags; *flag; flag++)
        if (memmem(text, size, *flag, strlen(*flag)))
            return TRUE;
    return FALSE;
}

static gboolean is_setting(const char *arg)
{
    return (arg[0] == '-' && arg[1]) || strchr(arg, '=');
}

/* For make and its like: all but the targets, the job counts and what only changes the chatter. */
static void add_make_arguments(Command *command, char *const *args, Hasher *recipe)
{
    g_auto(GStrv) neutral = presets_list("recipes", "neutral_options");
    g_auto(GStrv) places = presets_list("recipes", "directory_options");
    for (; *args; args++) {
        if (!is_setting(*args) || text_matches_any(*args, neutral))
            continue;
        command->has_settings |= !text_matches_any(*args, places);
        hasher_add_text(recipe, *args);
        if (args[1] && presets_list_has("recipes", "options_with_value", *args))
            hasher_add_text(recipe, *++args);
    }
}

Command *command_new(char *const *argv, const char *dir, const GPtrArray *variables)
{
    Command *command = g_new0(Command, 1);
    g_autofree char *text = text_quote_command(argv);
    g_autofree char *program = name_program(argv, dir);
    command->text = text_escape(text);
    command->program = text_escape(program);
    command->tree = g_strdup("");
    command->runner = g_strdup("");
    command->has_settings = variables->len > 0;
    g_autofree char *values = strings_join(variables, " ");
    g_autofree char *all = g_strconcat(text, " ", values, NULL);
    command->is_native = recipe_asks_for_native(all, strlen(all));

    Hasher recipe;
    hasher_init(&recipe);
    for (guint i = 0; i < variables->len; i++)
        hasher_add_text(&recipe, variables->pdata[i]);
    hasher_add_text(&recipe, "");
    hasher_add_text(&recipe, program);
    Hasher id = recipe;
    hasher_add_text(&id, dir);
    hasher_add_text(&id, text);

    gboolean takes_targets = presets_list_has("recipes", "take_targets", program);
    command->builds = takes_targets || presets_list_has("recipes", "track_flags", program);
    if (takes_targets)
        add_make_arguments(command, argv + (strchr(program, ' ') ? 2 : 1), &recipe);
    gboolean configures = !presets_list_has("recipes", "configure_nothing", program);
    for (char *const *arg = argv + 1; !command->builds && *arg; arg++) {
        command->has_settings |= configures && is_setting(*arg);
        hasher_add_text(&recipe, *arg);
    }
    /* The same settings given in another directory configure something else. */
    if (command->has_settings)
        hasher_add_text(&recipe, dir);
    command->id = hash_to_id(hasher_finish(&id));
    command->recipe = hash_to_id(hasher_finish(&recipe));
    return command;
}

Command *command_new_shell(char *const *argv, const char *checkout)
{
    g_autoptr(GPtrArray) unique = strings_new();
    g_ptr_array_add(unique, g_strdup(checkout));
    Command *command = command_new(argv, "", unique);
    g_free(command->text);
    command->text = g_strdup("berth shell");
    command->is_shell = TRUE;
    return command;
}

void command_free(Command *command)
{
    g_free(command->text);
    g_free(command->id);
    g_free(command->recipe);
    g_free(command->program);
    g_free(command->tree);
    g_free(command->runner);
    g_free(command);
}

GPtrArray *commands_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
}

static Command *command_copy(const Command *from, const char *tree)
{
    Command *command = g_new(Command, 1);
    *command = (Command){g_strdup(from->text),    g_strdup(from->id), g_strdup(from->recipe),
                         g_strdup(from->program), from->has_settings, from->is_native,
                         from->on_commit,         from->builds,       from->is_shell,
                         g_strdup(tree),          from->cost_ms,      g_strdup(from->runner)};
    return command;
}

json_t *commands_to_json(const GPtrArray *commands)
{
    json_t *json = json_array();
    for (guint i = 0; i < commands->len; i++) {
        const Command *c = commands->pdata[i];
        json_array_append_new(json,
                              json_pack("{ss ss ss ss sb sb sb ss sI ss}", "text", c->text, "id",
                                        c->id, "recipe", c->recipe, "program", c->program,
                                        "has_settings", c->has_settings, "is_native", c->is_native,
                                        "on_commit", c->on_commit, "tree", c->tree, "cost_ms",
                                        (json_int_t)c->cost_ms, "runner", c->runner));
    }
    return json;
}

GPtrArray *commands_from_json(const json_t *json)
{
    GPtrArray *commands = commands_new();
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        Command view = {(char *)json_get_string(item, "text"),
                        (char *)json_get_string(item, "id"),
                        (char *)json_get_string(item, "recipe"),
                        (char *)json_get_string(item, "program"),
                        .has_settings = json_get_boolean(item, "has_settings"),
                        .is_native = json_get_boolean(item, "is_native"),
                        .on_commit = json_get_boolean(item, "on_commit"),
                        .cost_ms = json_get_integer(item, "cost_ms"),
                        .runner = (char *)json_get_string(item, "runner")};
        g_ptr_array_add(commands, command_copy(&view, json_get_string(item, "tree")));
    }
    return commands;
}

const Command *commands_find(const GPtrArray *commands, const char *id)
{
    for (guint i = 0; i < commands->len; i++)
        if (g_str_equal(((Command *)commands->pdata[i])->id, id))
            return commands->pdata[i];
    return NULL;
}

/* -1 if there is none. */
static int last_use(const GPtrArray *commands, const char *recipe)
{
    int i = (int)commands->len - 1;
    while (i >= 0 && !g_str_equal(((Command *)commands->pdata[i])->recipe, recipe))
        i--;
    return i;
}

const Command *commands_find_recipe(const GPtrArray *commands, const char *recipe)
{
    int index = last_use(commands, recipe);
    return index < 0 ? NULL : commands->pdata[index];
}

void commands_record(GPtrArray *commands, const Command *command, const char *tree)
{
    guint alike = 0;
    for (guint i = commands->len; i-- > 0;) {
        const Command *old = commands->pdata[i];
        if (g_str_equal(old->id, command->id) ||
            (g_str_equal(old->recipe, command->recipe) && ++alike >= COMMANDS_PER_RECIPE))
            g_ptr_array_remove_index(commands, i);
    }
    g_ptr_array_add(commands, command_copy(command, tree));
}

/* Whether the checkout has run, or is about to run, `program` with settings. */
static gboolean has_configured(const GPtrArray *own, const Command *command, const char *program)
{
    for (guint i = 0; i <= own->len; i++) {
        const Command *mine = i < own->len ? own->pdata[i] : command;
        if (mine->has_settings && g_str_equal(mine->program, program))
            return TRUE;
    }
    return FALSE;
}

static char *object_to_settings(const GPtrArray *own, const Command *command,
                                const GPtrArray *offered)
{
    for (guint i = 0; i < offered->len; i++) {
        const Command *theirs = offered->pdata[i];
        gboolean known = g_str_equal(theirs->recipe, command->recipe) ||
                         commands_find_recipe(own, theirs->recipe);
        /* Next to `make OPT=3`, a plain `make` is a setting too. */
        if (!known && (theirs->has_settings || has_configured(own, command, theirs->program)))
            return g_strdup_printf("it was also made by `%s`, which this checkout has not run",
                                   theirs->text);
    }

    /* Of two configurations the last one counts, so they must have come in the same order. */
    for (guint i = 0; i < own->len; i++) {
        for (guint j = i + 1; j < own->len; j++) {
            const Command *first = own->pdata[i], *second = own->pdata[j];
            if ((first->has_settings || second->has_settings) &&
                g_str_equal(first->program, second->program) &&
                (last_use(own, first->recipe) < last_use(own, second->recipe)) !=
                    (last_use(offered, first->recipe) < last_use(offered, second->recipe)))
                return g_strdup_printf("it ran `%s` and `%s` in the other order", first->text,
                                       second->text);
        }
    }
    return NULL;
}

/* `ctest` after `make` must test what this checkout built, not what another one did. A build tool
 * may be handed older outputs, unless they replace what was made from these very sources. */
static char *object_to_staleness(const GPtrArray *own, const Command *command,
                                 const GPtrArray *offered, const char *tree)
{
    for (guint i = 0; i < own->len; i++) {
        const Command *mine = own->pdata[i];
        const Command *theirs = commands_find(offered, mine->id);
        if (g_str_equal(mine->id, command->id) ||
            (command->builds && !g_str_equal(mine->tree, tree)))
            continue;
        if (!theirs || !*theirs->tree ||
            (!g_str_equal(theirs->tree, tree) && !g_str_equal(theirs->tree, mine->tree)))
            return g_strdup_printf(
                "it has not run `%s` on the sources that this checkout ran it on", mine->text);
    }
    return NULL;
}

char *commands_object(const GPtrArray *own, const Command *command, const GPtrArray *offered,
                      const char *tree)
{
    for (guint i = command->is_shell ? 1 : 0; i <= own->len; i++) {
        const Command *mine = i == 0 ? command : own->pdata[i - 1];
        if (!commands_find_recipe(offered, mine->recipe))
            return g_strdup_printf("it was not made by `%s`", mine->text);
    }
    char *objection = object_to_settings(own, command, offered);
    return objection ? objection : object_to_staleness(own, command, offered, tree);
}

gboolean commands_cover(const GPtrArray *newer, const GPtrArray *older)
{
    for (guint i = 0; i < older->len; i++)
        if (!commands_find_recipe(newer, ((Command *)older->pdata[i])->recipe))
            return FALSE;
    if (older->len == 0)
        return TRUE;
    g_autofree char *objection = object_to_settings(older, older->pdata[older->len - 1], newer);
    return !objection;
}
