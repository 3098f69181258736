#include <stdio.h>

#include "cli/cli.h"

static void offer(const char *typed, const char *prefix, const char *word, const char *help)
{
    g_autofree char *whole = g_strconcat(prefix, word, NULL);
    if (g_str_has_prefix(whole, typed))
        printf("%s\t%s\n", whole, help);
}

static const CliOption *find_option(const GArray *options, const char *word)
{
    const char *name = g_str_equal(word, "-C")        ? "directory"
                       : g_str_has_prefix(word, "--") ? word + 2
                                                      : "";
    for (guint i = 0; i < options->len; i++)
        if (g_str_equal(g_array_index(options, CliOption, i).name, name))
            return &g_array_index(options, CliOption, i);
    return NULL;
}

static void complete_value(const CliOption *option, const char *typed)
{
    g_auto(GStrv) choices = g_strsplit(option->placeholder, "|", -1);
    for (char **choice = choices; choices[1] && *choice; choice++)
        offer(typed, "", *choice, option->help);
    if (g_strv_contains((const char *[]){"PATH", "FILE", "DIR", "GLOB", NULL}, option->placeholder))
        puts(":files");
}

/* `words` start with the command's name. */
static void complete_arguments(const CliCommand *command, char **words)
{
    g_autoptr(GArray) options = cli_list_options(command);
    guint last = g_strv_length(words) - 1;
    for (guint i = 1; i <= last; i++) {
        const CliOption *option = i < last ? find_option(options, words[i]) : NULL;
        gboolean is_dashes = i < last && g_str_equal(words[i], "--");
        if (option && option->placeholder && ++i == last) {
            complete_value(option, words[last]);
            return;
        }
        if (is_dashes ? command->takes & (TAKES_COMMAND | TAKES_DASHES)
                      : !option && (command->takes & TAKES_COMMAND) && *words[i] != '-') {
            printf(":command %u\n", is_dashes ? i + 1 : i);
            return;
        }
    }
    if (*words[last] != '-' && command->arguments &&
        g_regex_match_simple("PATH|DIR|FILE", command->arguments, 0, 0))
        puts(":files");
    else if (*words[last] == '-' || command->max_args == 0)
        for (guint i = 0; i < options->len; i++)
            offer(words[last], "--", g_array_index(options, CliOption, i).name,
                  g_array_index(options, CliOption, i).help);
}

int cli_complete(const CliProgram *program, char **words)
{
    if (!words[0])
        return EXIT_USAGE;
    const CliCommand *command = cli_find_command(program, words[0]);
    if (!words[1] || (g_str_equal(words[0], "help") && !words[2])) {
        for (const CliCommand *const *each = program->commands; *each; each++)
            offer(words[words[1] != NULL], "", (*each)->name, (*each)->summary);
    } else if (command && command->delegate) {
        words[0] = (char *)"__complete";
        return command->delegate(words - 1);
    } else if (command) {
        complete_arguments(command, words);
    }
    return 0;
}
