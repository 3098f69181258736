/* The record as one run may see it: the one filter, which also logs each get and keeps the run's
 * label. Hold `mutex` around every call. */
#pragma once

#include "record/entries.h"
#include "record/tape.h"

typedef struct {
    GMutex mutex;
    Database *database;
    char *run;
    Clearance granted;
    Clearance held;
    Tape *tape; /* or NULL */
    int log;
    GPtrArray *recalls; /* GBytes */
    char *trouble;      /* the first failure that a reader saw only as EIO */
} View;

/* `replay` is a run, or NULL. */
View *view_open(const Store *store, const char *run, const Clearance *granted, const char *replay,
                GError **error);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

typedef enum {
    DECISION_FAILED,
    DECISION_ABSENT,
    DECISION_REFUSED,
    DECISION_ALLOWED,
} Decision;

/* Sets *version to the version that a get would return now. Logs nothing. */
Decision view_judge(View *view, const char *domain, const char *name, Version *version,
                    GError **error);

/* Logs a get with view_judge()'s answer and, if it is allowed, raises the run's label. Nothing of
 * the entry may be handed out unless this succeeds. `how` is "open", "recall" or "render"; `pid`
 * may be 0. */
gboolean view_log_get(View *view, const Version *version, Decision decision, const char *how,
                      pid_t pid, GError **error);

/* Calls `take` for each entry of the domain that the run may get. */
gboolean view_list(View *view, const char *domain, VersionFunc take, gpointer data, GError **error);

/* The text of DOMAIN/README.md. */
GBytes *view_summarise(View *view, const char *domain, GError **error);

/* Searches, and adds the results to `recalls`. Returns them: "entry", "version", "label", "summary"
 * and "excerpt" of each. */
json_t *view_recall(View *view, const char *query, pid_t pid, GError **error);

/* Takes over `error`. */
void view_note_trouble(View *view, GError *error);
