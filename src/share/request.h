/* The step that a command is about to run. */
#pragma once

#include "store/step.h"

typedef struct {
    StepKind kind; /* a script counts as a build; STEP_CACHE and STEP_OTHER have no line */
    char *tool;    /* "" for a script */
    char *name;
    char *dir; /* the directory in which the command builds */
    char *line;
    /* make's other goals. If each is a file's name they are only targets; otherwise they are
     * settings, and the step has the line below. */
    GPtrArray *goals;
    char *line_with_goals;
    char *command;           /* the id of the whole command, targets included */
    char *family;            /* the family of the dependencies that it may install, or NULL */
    char *installer;         /* with a family: the tool that installs */
    char *installer_name;    /* with a family: the name of the install command */
    char *special;           /* the install's id if no source lists its packages, else "" */
    gboolean names_packages; /* it names packages, which it should then list in a source */
    GPtrArray *variables;    /* NAME=VALUE, set by wrappers and shell text */
    gboolean is_afresh;      /* the install keeps nothing of earlier ones */
    gboolean cleans;       /* the command throws earlier outputs away, so none are adopted for it */
    gboolean hides_status; /* it may exit with 0 although its tool failed */
    gboolean is_watched;   /* the files that the command reads have to be noted */
    gboolean is_native;
} Request;

/* `dir` is relative to `workspace`, the path of the checkout inside. */
Request *request_new(char *const *argv, const char *dir, const char *workspace);
/* The request of an interactive shell, in which any command may be typed. */
Request *request_new_shell(void);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* The tool, as it behaves in a workspace with these files. */
char *request_find_tool(const Request *request, const Tree *tree);

/* The request's line in a workspace with these files and steps; NULL if it has none. */
const char *request_find_line(const Request *request, const Tree *tree, const GPtrArray *steps);

/* Finds the file without which the command cannot start. Returns its maker, 0 if no step owns the
 * file, or -1 if there is no such file. */
gint64 request_find_configurer(const Request *request, const Tree *tree);
