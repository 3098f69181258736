/* Compares what a step read with what a workspace has. This code does no I/O. */
#pragma once

#include "store/step.h"

/* What a step would find if it ran in a workspace. */
typedef struct {
    const Tree *tree;         /* sources and outputs */
    const GPtrArray *steps;   /* the steps that own the outputs */
    const char *head;         /* the commit, or "" */
    const GPtrArray *follows; /* the globs of the config key `follows` */
} Findings;

/* The digest by which an entry of the tree counts as an input. A zero digest matches no other. */
Hash inputs_digest(const Entry *entry, const GPtrArray *steps);
Hash inputs_digest_head(const char *head);
/* An id for what a configure step's output was made from, or 0. An input stores it in its inode
 * field. Files of one origin may differ, as a second run of CMake's do, and still describe one
 * build. */
guint64 inputs_origin(const Entry *entry, const GPtrArray *steps);

/* Whether the step's tool, or the project, follows the change of `input` into `now`, which is NULL
 * if the file has gone. */
gboolean inputs_follow(const Step *step, const Entry *input, const Entry *now,
                       const GPtrArray *follows);

/* The base names of the files that were read. The strings belong to `inputs`. */
GHashTable *inputs_list_names(const Tree *inputs);

typedef enum {
    ADDITION_NONE,
    ADDITION_FOLLOWED, /* beside files that the step read, but of a kind that its tool follows */
    ADDITION_BESIDE,   /* in a directory that the step read from */
    ADDITION_HIDING,   /* with the name of a file that the step read */
} Addition;

/* Whether a file of a workspace could be an addition at all. */
gboolean inputs_may_add(const Entry *entry);
/* How a file that `inputs` lacks counts for the step. */
Addition inputs_judge_addition(const Step *step, const Tree *inputs, GHashTable *names,
                               const Entry *entry, const GPtrArray *follows);

typedef struct {
    const Entry *unfollowed; /* the first input that differs in a way that is not followed */
    const Entry *added;      /* the first added file that counts as a change */
    guint distance;          /* how many inputs differ in a way that is followed */
    gboolean changes_plan;   /* such an input is gone, or is another step's output */
} Difference;

/* The step's inputs have been loaded. `theirs` (may be NULL) is the tree that has its outputs. */
Difference inputs_compare(const Step *step, const Tree *theirs, const Findings *here);
