/* The runs that use a workspace. Each has a file in the workspace's `runs`, which the run keeps
 * locked for as long as it lives, and deletes once its changes have been dealt with. The caller has
 * the turn. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* The first byte of a member's file. The sandbox writes MEMBER_FINISHED. */
enum {
    MEMBER_RUNNING = 'r',
    MEMBER_FINISHED = 'f',
};

typedef struct {
    char *run; /* the run's id */
    gboolean is_alive;
    gboolean has_finished; /* its command has ended by itself */
    pid_t pid;             /* the launcher's process id; 0 if that is in another PID namespace */
} Member;

/* The Members of the workspace in the directory `workspace`, oldest first, except for the run
 * `except` (may be NULL). */
GPtrArray *members_list(const char *workspace, const char *except);
/* The first member that is alive, or NULL. */
const Member *members_find_alive(const GPtrArray *members);

/* Makes this process a member. Returns the descriptor that holds the lock, and sets *mark to one
 * that holds none, for writing MEMBER_FINISHED. */
int members_add(const char *workspace, const char *run, int *mark, GError **error);
void members_remove(const char *workspace, const char *run);
void members_remove_dead(const char *workspace);
