/* Adds what a run was seen to read to a step's inputs. */
#pragma once

#include "sandbox/sighting.h"
#include "workspace/followed.h"
#include "workspace/owners.h"

typedef struct {
    const Owners *owners;
    const Step *step;
    const Tree *earlier; /* the step's inputs so far, or NULL */
    const Sighting *sighting;
    const Followed *followed;
    const char *head;
    const GPtrArray *follows;
    gboolean is_idle; /* the run wrote nothing, so no output depends on the newly read files */
} Reading;

typedef struct {
    Tree *inputs;
    char *unfollowed;      /* the first path that changed in a way that is not followed, or NULL */
    gboolean has_changed;  /* some input has changed */
    gboolean changes_plan; /* as in a Difference */
} Read;

Read reading_update(const Reading *reading);
void read_clear(Read *read);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Read, read_clear)

/* The directories in which opens tell what a command reads. */
GPtrArray *reading_list_watched(const Tree *tree, gboolean with_git);
