#include "share/shell_text.h"

#include <string.h>

#include "base/text.h"

#define PROCESSORS "$(nproc)" /* only ever a number of processes */
#define ENDS_WORD " \t\n;&|>"
#define HAS_MEANING "$`()<*?[{~!"

static void command_free(gpointer data)
{
    ShellCommand *command = data;
    g_ptr_array_unref(command->words);
    g_ptr_array_unref(command->targets);
    g_free(command);
}

/* NULL unless the word is plain text. */
static char *read_word(const char **text)
{
    g_autoptr(GString) word = g_string_new("");
    const char *at = *text;
    for (char quote = 0; quote || (*at && !strchr(ENDS_WORD, *at)); at++) {
        if (quote != '\'' && g_str_has_prefix(at, PROCESSORS)) {
            g_string_append_c(word, '1');
            at += strlen(PROCESSORS) - 1;
        } else if (!*at || (quote != '\'' && *at == '\\') ||
                   (quote != '\'' && strchr(quote ? "$`" : HAS_MEANING, *at))) {
            return NULL;
        } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
        } else {
            g_string_append_c(word, *at);
        }
    }
    if (at == *text)
        return NULL;
    *text = at;
    return g_strdup(word->str);
}

static gboolean skip(const char **text, const char *prefix)
{
    gboolean has = g_str_has_prefix(*text, prefix);
    *text += has ? strlen(prefix) : 0;
    return has;
}

static gboolean read_redirection(const char **text, ShellCommand *command)
{
    if (skip(text, "&1") || skip(text, "&2"))
        return strchr(ENDS_WORD, **text) != NULL;
    skip(text, ">");
    *text += strspn(*text, " \t");
    char *target = read_word(text);
    if (target)
        g_ptr_array_add(command->targets, target);
    return target != NULL;
}

static gboolean read_command(const char **text, ShellCommand *command)
{
    for (;;) {
        *text += strspn(*text, " \t");
        if (**text == '#')
            *text += strcspn(*text, "\n");
        command->joint = skip(text, "&&")                      ? JOINT_AND
                         : skip(text, "||")                    ? JOINT_OR
                         : skip(text, "|")                     ? JOINT_PIPE
                         : skip(text, ";") || skip(text, "\n") ? JOINT_NEXT
                                                               : JOINT_END;
        if (command->joint != JOINT_END || !**text)
            return TRUE;
        if (skip(text, ">") || skip(text, "1>") || skip(text, "2>")) {
            if (!read_redirection(text, command))
                return FALSE;
            continue;
        }
        /* Digits before a ">" name a descriptor. */
        char *word = (*text)[strspn(*text, G_CSET_DIGITS)] == '>' ? NULL : read_word(text);
        if (!word)
            return FALSE;
        g_ptr_array_add(command->words, word);
    }
}

GPtrArray *shell_text_split(const char *text)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(command_free);
    while (*text) {
        ShellCommand *command = g_new(ShellCommand, 1);
        *command = (ShellCommand){.words = strings_new(), .targets = strings_new()};
        g_ptr_array_add(commands, command);
        if (!read_command(&text, command))
            return NULL;
        g_ptr_array_add(command->words, NULL);
        if (command->words->len == 1 && command->targets->len == 0)
            g_ptr_array_remove(commands, command);
    }
    return g_steal_pointer(&commands);
}
