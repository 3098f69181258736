#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/console.h"
#include "policy/places.h"
#include "record/host_mounts.h"
#include "run/run.h"
#include "sandbox/filter.h"

typedef struct {
    Settings *flags;
    GHashTable *options;
} Parsed;

static void parsed_clear(Parsed *parsed)
{
    g_ptr_array_unref(parsed->flags);
    g_hash_table_unref(parsed->options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parsed, parsed_clear)

static gboolean take_setting(const char *name, const char *value, gpointer data, GError **error)
{
    const char *flag = g_str_equal(name, "-q") ? "quiet" : name + strlen("--");
    Key key = 0;
    while (!g_str_equal(key_info(key)->flag, flag))
        key++;
    if (key_info(key)->type == VALUE_BOOLEAN)
        value = g_str_has_prefix(flag, "no-") ? "false" : "true";
    g_autofree char *origin = g_strconcat("flag --", flag, NULL);
    return settings_add(((Parsed *)data)->flags, key, value, origin, NULL, error) ||
           error_prefix(error, "%s", name);
}

static gboolean take_option(const char *name, const char *value, gpointer data,
                            G_GNUC_UNUSED GError **error)
{
    const char *option = g_str_equal(name, "-C")   ? "directory"
                         : g_str_equal(name, "-h") ? "help"
                                                   : name + strlen("--");
    g_ptr_array_add(g_hash_table_lookup(((Parsed *)data)->options, option),
                    g_strdup(value ? value : ""));
    return TRUE;
}

const GPtrArray *cli_option_list(const Invocation *invocation, const char *name)
{
    return g_hash_table_lookup(invocation->options, name);
}

const char *cli_option(const Invocation *invocation, const char *name)
{
    const GPtrArray *values = cli_option_list(invocation, name);
    return values && values->len > 0 ? values->pdata[values->len - 1] : NULL;
}

/* Values are taken as file names, which is to say as bytes. */
static void add_callback(GOptionGroup *group, const CliOption *option, GOptionArgFunc take)
{
    GOptionEntry entry = {option->name,
                          cli_option_letter(option),
                          option->placeholder ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
                          G_OPTION_ARG_CALLBACK,
                          G_GNUC_EXTENSION(gpointer) take,
                          option->help,
                          option->placeholder};
    g_option_group_add_entries(group, (GOptionEntry[]){entry, {0}});
}

/* Adds the nearest option to GLib's message about an unknown one. */
static void suggest_option(const GArray *all, GError *error)
{
    const char *dashes = strstr(error->message, " --");
    g_autofree char *typed = dashes ? g_strndup(dashes + 3, strcspn(dashes + 3, "=")) : NULL;
    const char *nearest = NULL;
    for (guint i = 0, best = 3; typed && i < all->len; i++) {
        const char *name = g_array_index(all, CliOption, i).name;
        if (text_distance(typed, name) < best) {
            best = text_distance(typed, name);
            nearest = name;
        }
    }
    g_autofree char *old = error->message;
    error->message =
        nearest ? g_strdup_printf("%s (did you mean --%s?)", old, nearest) : g_strdup(old);
}

static gboolean parse(const CliCommand *command, char ***args, Parsed *parsed, GError **error)
{
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    GOptionGroup *group = g_option_group_new("", "", "", parsed, NULL);
    g_option_context_set_main_group(options, group);
    g_option_context_set_help_enabled(options, FALSE);
    g_option_context_set_strict_posix(options, (command->takes & TAKES_COMMAND) != 0);

    g_autoptr(GArray) all = cli_list_options(command);
    guint own = all->len - (command->takes & TAKES_SETTINGS ? KEY_COUNT : 0);
    for (guint i = 0; i < all->len; i++) {
        const CliOption *option = &g_array_index(all, CliOption, i);
        add_callback(group, option, i < own ? take_option : take_setting);
        if (i < own)
            g_hash_table_insert(parsed->options, (char *)option->name, strings_new());
    }
    if (g_option_context_parse_strv(options, args, error))
        return TRUE;
    if (g_error_matches(*error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
        suggest_option(all, *error);
    return FALSE;
}

static gboolean check_count(const CliCommand *command, char **args, char **after, GError **error)
{
    guint count = g_strv_length(args);
    if ((command->takes & TAKES_DASHES) && (command->takes & TAKES_SETTINGS) && (!after || !*after))
        return error_set(error, "the command is missing; put it after '--'");
    if (count > command->max_args)
        return error_set(error, "unexpected argument '%s'", args[command->max_args]);
    return count >= command->min_args ||
           (command->takes & TAKES_COMMAND
                ? error_set(error, "the command is missing")
                : error_set(error, "an argument is missing: it takes %s", command->arguments));
}

/* A shell goes on with its script or loop after Ctrl-C unless the child died of it. It reports that
 * as 130 as well. A session's leader has no shell above it on this terminal. */
static void die_of_interrupt(void)
{
    if (getsid(0) == getpid())
        return;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    fflush(stdout);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static gboolean execute(const CliCommand *command, const Parsed *parsed, Invocation *invocation,
                        GError **error)
{
    const char *typed =
        cli_option(invocation, "directory") ? cli_option(invocation, "directory") : ".";
    g_autofree char *directory = chdir(typed) == 0 ? realpath(".", NULL) : NULL;
    if (!directory)
        return error_errno(error, "cannot enter '%s'", typed);
    if (command->execute_nested && filter_is_installed()) {
        if (cli_option(invocation, "directory"))
            g_setenv("PWD", directory, TRUE);
        return command->execute_nested(invocation, parsed->flags, error);
    }
    g_autofree char *store =
        command->takes & (TAKES_STATUS | TAKES_SETTINGS) ? places_store() : NULL;
    if (store)
        host_mounts_sweep(store);
    Console console = console_new();
    g_autoptr(Context) context = context_new(directory, &console.observer, error);
    if (!context || (store && !host_mounts_check(store, context->checkout->root, error)) ||
        (!(command->takes & TAKES_NO_CONFIG) &&
         !context_read_settings(context, parsed->flags, !(command->takes & TAKES_USER_CONFIG),
                                error)))
        return FALSE;
    console.settings = context->settings;
    invocation->context = context;
    gboolean done = command->execute(invocation, error);
    if (done && invocation->ended_by_ctrl_c)
        die_of_interrupt();
    return done;
}

int cli_invoke(const CliProgram *program, const CliCommand *command, char **argv)
{
    if (command->delegate)
        return command->delegate(argv);
    gboolean runs = (command->takes & TAKES_STATUS) != 0;
    g_autofree char *name = g_strconcat(program->name, " ", command->name, NULL);
    g_set_prgname(name);
    g_auto(Parsed) parsed = {.flags = settings_new(),
                             .options = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                              (GDestroyNotify)g_ptr_array_unref)};
    char **after = NULL;
    for (char **word = argv; (command->takes & TAKES_DASHES) && !after && *word; word++) {
        if (g_str_equal(*word, "--")) {
            *word = NULL;
            after = word + 1;
        }
    }
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    gboolean understood = parse(command, &words, &parsed, &error);
    char **args = words + (g_strcmp0(words[1], "--") == 0 ? 2 : 1);
    Invocation invocation = {.args = args, .command = after, .options = parsed.options};
    if (cli_option(&invocation, "help") || cli_option(&invocation, "help-all")) {
        cli_print_help(name, command, cli_option(&invocation, "help-all") != NULL);
        return EXIT_SUCCESS;
    }
    if (!understood || !check_count(command, args, after, &error)) {
        console_say("%s; see '%s --help'", error->message, name);
        return runs ? EXIT_BERTH_FAILED : EXIT_USAGE;
    }

    invocation.json = cli_option(&invocation, "json") != NULL;
    if (execute(command, &parsed, &invocation, &error))
        return invocation.status;
    console_say("%s", error->message);
    return invocation.status ? invocation.status : runs ? EXIT_BERTH_FAILED : EXIT_FAILURE;
}
