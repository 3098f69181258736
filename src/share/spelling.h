/* What a command line comes down to, once wrappers and plain shell text are taken off. */
#pragma once

#include <glib.h>

typedef struct {
    GStrv argv;
    char *dir;            /* relative to the workspace */
    GPtrArray *variables; /* NAME=VALUE, set for this command alone */
} Plain;

typedef struct {
    GPtrArray *commands;   /* of Plain, in order; never empty */
    gboolean hides_status; /* the exit status may hide that one of the commands failed */
} Spelling;

/* `dir` is relative to `workspace`, the path of the checkout inside. Shell text that does more than
 * run commands stays one command, of the shell. */
Spelling spelling_read(char *const *argv, const char *dir, const char *workspace);
void spelling_clear(Spelling *spelling);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spelling, spelling_clear)

/* `path`, typed in `dir`, relative to the workspace; absolute if it lies elsewhere. */
char *spelling_resolve(const char *path, const char *dir, const char *workspace);

gboolean spelling_is_shell(const char *program);
/* Whether the program is a wrapper or a filter, which has no part in what a command makes. */
gboolean spelling_is_bystander(const char *program);
