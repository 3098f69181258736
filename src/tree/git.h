/* Runs the git program. Start several, then wait for each: output goes to memory files, so none
 * blocks on another.
 *
 * Variables that point git at another repository (a hook's GIT_DIR, say) are removed, and git is
 * told not to write, fetch or start a file monitor. */
#pragma once

#include <glib.h>

typedef struct Git Git;

/* Runs `git -C dir ARGS`, with `input` (may be NULL) as its standard input. */
Git *git_start(const char *dir, const char *const *args, const GString *input, GError **error);

/* Standard output, followed by an uncounted NUL. Statuses up to `max_status` count as success. */
GBytes *git_wait(Git *git, int max_status, GError **error);

/* Ends the program if it was not waited for. */
void git_free(Git *git);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Git, git_free)

GBytes *git_run(const char *dir, const char *const *args, int max_status, GError **error);

/* Steps through output that is a series of NUL-terminated fields: pass NULL for the first. */
const char *git_next_field(GBytes *output, const char *field);

#define GIT_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
