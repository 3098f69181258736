/* What a command is, as far as sharing its outputs goes. */
#pragma once

#include "base/json.h"

typedef struct {
    char *text;            /* for messages */
    char *id;              /* of the directory, the arguments and the --env values */
    char *recipe;          /* of what the tool would not notice a change in */
    char *program;         /* "make", "./configure", "cmake --build" */
    gboolean has_settings; /* its recipe holds an option or an assignment */
    gboolean is_native;    /* its arguments or variables ask for code for this very CPU */
    gboolean on_commit;    /* it last changed outputs in a checkout with nothing uncommitted */
    gboolean builds;       /* a build tool: it brings its outputs up to date by itself */
    gboolean is_shell;     /* anything may be run in it */
    char *tree;            /* the tree on which it last succeeded, or "" */
    gint64 cost_ms;        /* the longest that it has taken */
    char *runner;          /* names the checkout that ran it last, or is "" */
} Command;

/* `dir` is relative to the checkout; `variables` holds the NAME=VALUE of each --env. */
Command *command_new(char *const *argv, const char *dir, const GPtrArray *variables);
/* What was typed into a shell is unknown, so its recipe is like no other checkout's. */
Command *command_new_shell(char *const *argv, const char *checkout);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Whether text holds -march=native or its like. */
gboolean recipe_asks_for_native(const char *text, gsize size);

/* Lists of commands are ordered by last use, oldest first. */
GPtrArray *commands_new(void);
json_t *commands_to_json(const GPtrArray *commands);
GPtrArray *commands_from_json(const json_t *json);

const Command *commands_find(const GPtrArray *commands, const char *id);
/* The last one with this recipe, or NULL. */
const Command *commands_find_recipe(const GPtrArray *commands, const char *recipe);

/* Moves the command to the end of the list, adding it if it is new. */
void commands_record(GPtrArray *commands, const Command *command, const char *tree);

/* Why a checkout that has run `own`, and now runs `command`, must not take over outputs that were
 * made by `offered`; NULL if it may. `tree` names the checkout's sources. */
char *commands_object(const GPtrArray *own, const Command *command, const GPtrArray *offered,
                      const char *tree);

/* Whether every checkout that may adopt outputs made by `older` may adopt those made by `newer`. */
gboolean commands_cover(const GPtrArray *newer, const GPtrArray *older);
