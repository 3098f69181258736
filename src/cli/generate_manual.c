/* Writes a manual page at build time, from the tables that --help and the parser use. Its argument
 * is the page's name. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/record/record.h"

#define DOCS "The full manual is in share/doc/berth of the installation."

/* Writes text so that roff never takes it for a request. */
static void put(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && (*at == '.' || *at == '\''))
            fputs("\\&", stdout);
        fputs(*at == '\\'   ? "\\e"
              : *at == '-'  ? "\\-"
              : *at == '\'' ? "\\(aq"
                            : (char[]){*at, 0},
              stdout);
    }
    if (!g_str_has_suffix(text, "\n"))
        putchar('\n');
}

static void put_item(const char *term, const char *rest, const char *text)
{
    g_autofree char *line = g_strconcat(term, rest ? " " : "", rest, NULL);
    fputs(".TP\n.B\n", stdout);
    put(line);
    put(text);
}

static void put_section(const char *title, const char *text, gboolean as_it_is)
{
    printf(".SH %s\n%s", title, as_it_is ? ".nf\n" : "");
    put(text);
    fputs(as_it_is ? ".fi\n" : "", stdout);
}

static void put_head(const char *page, int section, const char *summary)
{
    g_autofree char *title = g_ascii_strup(page, -1);
    g_autofree char *line = g_strdup_printf("%s - %s", page, summary);
    printf(".TH %s %d \"\" \"berth " BERTH_VERSION "\"\n.ad l\n", title, section);
    put_section("NAME", line, FALSE);
}

static void put_command(const char *page, const CliProgram *program, const CliCommand *command)
{
    g_autofree char *usage =
        g_strjoin(" ", program->name, command->name, "[OPTION...]", command->arguments, NULL);
    put_head(page, 1, command->summary);
    put_section("SYNOPSIS", usage, FALSE);
    puts(".SH OPTIONS");
    g_autoptr(GArray) options = cli_list_options(command);
    for (guint i = 0; i < options->len; i++) {
        const CliOption *option = &g_array_index(options, CliOption, i);
        g_autofree char *flag = g_strconcat("--", option->name, NULL);
        put_item(flag, option->placeholder, option->help);
    }
    put_section("USE", command->examples, TRUE);
    put_section("SEE ALSO", "berth(1), berth.yaml(5). " DOCS, FALSE);
}

static void put_general(void)
{
    static const char *const variables[][2] = {
        {"BERTH_HOME", "The store; by default $XDG_DATA_HOME/berth."},
        {"BERTH_SIGNING_KEY", "The text of the signing key for pushes."},
        {"BERTH_REMOTE_TOKEN",
         "A bearer token for an HTTP remote. S3 takes the usual AWS variables."},
    };
    put_section("EXIT STATUS",
                "run, shell and check exit with the command's status, or 124 for a timeout, 125 "
                "for berth's "
                "own failure, and 126 or 127 if the program cannot start. Other commands exit with "
                "0, 1, or "
                "2 for a usage error.",
                FALSE);
    puts(".SH ENVIRONMENT");
    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++)
        put_item(variables[i][0], NULL, variables[i][1]);
}

static void put_program(const char *page, const CliProgram *program, const char *summary)
{
    g_autofree char *usage = g_strconcat(program->name, " COMMAND [OPTION...]", NULL);
    put_head(page, 1, summary);
    put_section("SYNOPSIS", usage, FALSE);
    put_section("DESCRIPTION", program->summary, FALSE);
    puts(".SH COMMANDS");
    for (const CliCommand *const *command = program->commands; *command; command++) {
        g_autofree char *reference = g_strdup_printf("%s-%s(1)", page, (*command)->name);
        put_item(reference, NULL, (*command)->summary);
    }
    if (program == &CLI_PROGRAM)
        put_general();
    put_section("EXAMPLES", program->examples, TRUE);
    put_section("SEE ALSO", "berth.yaml(5). " DOCS, FALSE);
}

static void put_config(void)
{
    put_head(CONFIG_NAME, 5, "the settings of berth");
    put_section(
        "DESCRIPTION",
        "None is needed. Settings come from $XDG_CONFIG_HOME/berth/config.yaml, then " CONFIG_NAME
        " at the checkout's root, then flags. Lists add up; of anything else, the last counts. "
        "What "
        "widens a run needs 'berth trust' if it comes from the repository. Each key is described "
        "by what its flag does.",
        FALSE);
    puts(".SH KEYS");
    for (Key key = 0; key < KEY_COUNT; key++) {
        const KeyInfo *info = key_info(key);
        const char *value = info->placeholder                     ? info->placeholder
                            : g_str_has_prefix(info->flag, "no-") ? "false"
                                                                  : "true";
        g_autofree char *term = g_strdup_printf(key_is_limit(key)          ? "limits: {%s: %s}"
                                                : info->type == VALUE_LIST ? "%s: [%s, ...]"
                                                                           : "%s: %s",
                                                info->name, value);
        g_autofree char *text = g_strdup_printf("%s (--%s)", info->help, info->flag);
        put_item(term, NULL, text);
    }
    put_section("SEE ALSO", "berth(1), berth-init(1), berth-trust(1). " DOCS, FALSE);
}

int main(int argc, char **argv)
{
    const char *page = argc == 2 ? argv[1] : "";
    const CliProgram *program =
        g_str_has_prefix(page, "berth-record") ? &RECORD_PROGRAM : &CLI_PROGRAM;
    const char *rest = page + MIN(strlen(page), strlen(program->name));
    const CliCommand *command = *rest ? cli_find_command(program, rest + 1) : NULL;
    if (g_str_equal(page, CONFIG_NAME))
        put_config();
    else if (command)
        put_command(page, program, command);
    else if (!*rest)
        put_program(page, program,
                    program == &CLI_PROGRAM
                        ? "run builds confined, starting from another checkout's"
                        : CLI_RECORD.summary);
    else
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
