/* Runs the git program. Start several, then wait for each: output goes to memory files, so none
 * blocks on another.
 *
 * Variables that point git at another repository (a hook's GIT_DIR, say) are removed, and git is
 * told not to write, fetch, start a file monitor or let one git object replace another. It passes
 * over refs to missing git objects. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct Git Git;

typedef struct {
    const char *dir;
    const char *const *args;
    const GString *input; /* its standard input, or NULL */
    const int *input_fd;  /* a file to read in place of `input`, or NULL */
    const char *index;    /* to use in place of the repository's own, or NULL */
    /* More directories of git objects, from git_list_directory(); or NULL. */
    const char *alternates;
    FILE **stream; /* if not NULL: set to its output, to read while it runs and then close */
} GitCall;

Git *git_call(const GitCall *call, GError **error);

/* Adds `dir` to a list of directories of git objects, as git reads it from its environment. */
void git_list_directory(GString *list, const char *dir);

/* Runs `git -C dir ARGS`, with `input` (may be NULL) as its standard input. */
Git *git_start(const char *dir, const char *const *args, const GString *input, GError **error);

/* Standard output, followed by an uncounted NUL. Statuses up to `max_status` count as success. */
GBytes *git_wait(Git *git, int max_status, GError **error);

/* Ends the program if it was not waited for. */
void git_free(Git *git);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Git, git_free)

GBytes *git_run(const char *dir, const char *const *args, int max_status, GError **error);

/* The output as one line of text. */
char *git_run_line(const char *dir, const char *const *args, int max_status, GError **error);

/* Hands each NUL-terminated field of `stream` to `take` as it comes, closes it, and waits for git.
 * Git is ended if `take` fails or there are more than `max_bytes`. */
typedef gboolean (*GitTake)(const char *field, gpointer data, GError **error);
gboolean git_read_fields(Git *git, FILE *stream, gsize max_bytes, GitTake take, gpointer data,
                         GError **error);

/* Steps through output that is a series of NUL-terminated fields: pass NULL for the first. */
const char *git_next_field(GBytes *output, const char *field);

#define GIT_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
