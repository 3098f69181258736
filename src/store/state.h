/* A checkout's own build state under one key: a draft, the snapshot it last stood on (its base),
 * and a lock file that also records how far the last run came.
 *
 * Holding a State means holding its lock, which the kernel frees when the process dies. Whoever
 * then finds a phase other than PHASE_IDLE knows that the draft was left half done. */
#pragma once

#include "store/snapshot.h"

typedef enum {
    PHASE_IDLE = 'i',
    PHASE_CHANGING = 'c', /* the draft does not match its tree; nothing of the user's is in it */
    PHASE_RUNNING = 'r',  /* the tree is as the command found it */
    PHASE_FINISHED = 'f', /* and the command has ended */
} Phase;

typedef enum {
    STATE_WAIT,  /* for a run: fails if another run has it, waits out a visitor */
    STATE_VISIT, /* for a short job: fails if anyone has it */
} StateUse;

typedef struct {
    const Store *store;
    char *dir;
    char *draft_dir;
    int lock;
    Phase phase;
    Moment changed; /* when the draft was last written to */
    json_t *run;    /* what the holder of the last unfinished phase left for its successor */
    gboolean spare; /* not kept after the run */
} State;

char *state_dir(const Store *store, const json_t *key);

/* The directories of all the checkout's states. */
GPtrArray *state_list(const Store *store);

/* The state that the checkout's last staged run belonged to, or NULL. */
char *state_get_current(const Store *store);
gboolean state_set_current(const Store *store, const char *dir, GError **error);

/* Fails with the code EAGAIN if the state is in use. */
State *state_lock(const Store *store, const char *dir, StateUse use, GError **error);

/* A state for a run that finds the checkout's own in use. */
State *state_new_spare(const Store *store, GError **error);

/* Unlocks. An idle spare state is deleted. */
void state_free(State *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(State, state_free)

/* Leaving PHASE_IDLE comes before any change to the draft. */
gboolean state_set_phase(State *state, Phase phase, GError **error);

/* A descriptor on which writing the byte PHASE_FINISHED sets that phase. It holds no lock. */
int state_open_phase(const State *state);

/* NULL if there is none, or it cannot be trusted. */
Snapshot *state_load_draft(const State *state);

/* Needs no lock. NULL if there is none. */
Snapshot *state_load_base(const Store *store, const char *dir);
gboolean state_set_base(const State *state, const Snapshot *base, GError **error);

/* If a run was killed in the state, moves all it wrote to `kept` and sets *place to where. */
gboolean state_keep_unfinished(const State *state, char **place, GError **error);

/* Takes no lock. Sets *last_use if the state has been used. */
gboolean state_is_held(const char *dir, gint64 *last_use);

/* Deletes the draft and leaves the state idle. */
gboolean state_drop_draft(State *state, GError **error);

/* Tells other checkouts whether sealing this draft would give them something new. */
gboolean state_set_offered(const State *state, const Snapshot *draft, gboolean offered,
                           GError **error);

/* The directories of the project's states that have such a draft. */
GPtrArray *state_list_offered(const Store *store);
