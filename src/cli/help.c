/* The options of a command, and its --help. */
#include <stdio.h>

#include "cli/cli.h"

static const char *const HEADINGS[TOPIC_COUNT] = {
    [TOPIC_WORKSPACE] = "The workspace and the checkout",
    [TOPIC_ACCESS] = "What the command may reach",
    [TOPIC_LIMITS] = "Limits",
    [TOPIC_SHARING] = "Sharing builds",
    [TOPIC_REMOTES] = "Remotes",
    [TOPIC_RECORD] = "The record",
    [TOPIC_OUTPUT] = "What berth prints",
};

static CliOption option_from_key(Key key)
{
    const KeyInfo *info = key_info(key);
    return (CliOption){.name = info->flag, .placeholder = info->placeholder, .help = info->help};
}

/* The command's options that are not settings. */
static GArray *list_own_options(const CliCommand *command)
{
    GArray *options = g_array_new(FALSE, FALSE, sizeof(CliOption));
    for (gsize i = 0; i < MAX_OPTIONS && command->options[i].name; i++)
        g_array_append_val(options, command->options[i]);
    if (command->takes & TAKES_JSON)
        g_array_append_val(options, ((CliOption){"json", NULL, "Print JSON"}));
    g_array_append_val(options, ((CliOption){"directory", "DIR", "Act as if started in DIR"}));
    g_array_append_val(options, ((CliOption){"help", NULL, "Show help"}));
    if (command->takes & TAKES_SETTINGS)
        g_array_append_val(options, ((CliOption){"help-all", NULL, "Show all flags, in groups"}));
    return options;
}

GArray *cli_list_options(const CliCommand *command)
{
    GArray *options = list_own_options(command);
    for (Key key = 0; (command->takes & TAKES_SETTINGS) && key < KEY_COUNT; key++) {
        CliOption option = option_from_key(key);
        g_array_append_val(options, option);
    }
    return options;
}

char cli_option_letter(const CliOption *option)
{
    static const char *const with_letter[][2] = {{"quiet", "q"}, {"directory", "C"}, {"help", "h"}};
    for (gsize i = 0; i < G_N_ELEMENTS(with_letter); i++)
        if (g_str_equal(option->name, with_letter[i][0]))
            return *with_letter[i][1];
    return 0;
}

static void print_option(CliOption option)
{
    const int column = 30;
    char letter = cli_option_letter(&option);
    int width = letter ? printf("  -%c, --%s", letter, option.name) : printf("  --%s", option.name);
    if (option.placeholder)
        width += printf(" %s", option.placeholder);
    if (width + 2 > column)
        printf("\n%*s%s\n", column, "", option.help);
    else
        printf("%*s%s\n", column - width, "", option.help);
}

static gboolean is_in_short_help(const CliCommand *command, const KeyInfo *info)
{
    if (command->help_flags == HELP_DAILY)
        return info->is_daily;
    return info->topic == (command->help_flags == HELP_ACCESS ? TOPIC_ACCESS : TOPIC_REMOTES);
}

static void print_settings(const CliCommand *command, gboolean all)
{
    for (Topic topic = 0; all && topic < TOPIC_COUNT; topic++) {
        printf("\n%s:\n", HEADINGS[topic]);
        for (Key key = 0; key < KEY_COUNT; key++)
            if (key_info(key)->topic == topic)
                print_option(option_from_key(key));
    }
    if (all)
        return;
    puts("\nCommon flags:");
    for (Key key = 0; key < KEY_COUNT; key++)
        if (is_in_short_help(command, key_info(key)))
            print_option(option_from_key(key));
}

void cli_print_help(const char *name, const CliCommand *command, gboolean all)
{
    printf("Usage: %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", name, command->arguments ? " " : "",
           command->arguments ? command->arguments : "", command->summary);
    g_autoptr(GArray) options = list_own_options(command);
    for (guint i = 0; i < options->len; i++)
        print_option(g_array_index(options, CliOption, i));
    if (command->takes & TAKES_SETTINGS)
        print_settings(command, all);
    printf("\n%s", command->examples);
}
