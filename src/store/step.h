/* A step as a manifest stores it. It holds digests of arguments and variables, never their text.
 *
 * The outputs that it owns are the entries of the workspace's tree with its `maker`. What it read
 * is a tree of its own, in a file beside the manifest. */
#pragma once

#include "base/json.h"
#include "tree/tree.h"

typedef enum {
    STEP_OTHER, /* all commands that are never shared, as one step whose maker is 0 */
    STEP_BUILD,
    STEP_CONFIGURE,
    STEP_DEPENDENCIES, /* the chain of installs of one family */
    STEP_CACHE,        /* a directory that its tool verifies itself */
    STEP_KINDS,
} StepKind;

/* Which added files count as a change. */
typedef enum {
    ADDITIONS_IN_DIRECTORIES, /* files in a directory that the step read from */
    ADDITIONS_BY_NAME,        /* files with the name of a file that the step read */
    ADDITIONS_AS_MAKE,        /* both kinds, except for compiled sources */
    ADDITIONS_NEVER,
    ADDITIONS_KINDS,
} Additions;

/* The flags of an entry among a step's inputs. A file without INPUT_READ existed but was not
 * read. */
#define INPUT_READ                                                                                 \
    FLAG_IN_LAYER /* on a directory: it was listed, or holds a file that was read                  \
                   */
#define INPUT_FOLLOWED FLAG_UNIT
#define INPUT_LISTED FLAG_UNIGNORED /* a directory */
#define INPUT_PRIVATE FLAG_BUILD_DIR
#define INPUT_HEAD ".git" /* the path of the input that stands for HEAD */

#define STEP_SEVERAL "*"

typedef struct {
    StepKind kind;
    guint32 maker;
    char *line;          /* the id of its tool, arguments and directory */
    char *name;          /* "make", "npm ci": only words of the presets, or a script's name */
    char *tool;          /* its group in the presets; "" for a script */
    char *place;         /* of a cache: its directory, or "/NAME" in /berth/cache */
    json_t *fingerprint; /* see share/fingerprint.h */
    char *system;        /* the id of the development packages */
    json_t *programs;    /* name -> digest */
    char *inputs_id;     /* names the file of its inputs, or is "" */
    Tree *inputs;        /* NULL until they are loaded */
    Additions additions;
    char *command;  /* the id of the one command, targets included, that made its results; or "" */
    char *special;  /* the id of an install that no source lists, STEP_SEVERAL, or "" */
    char *identity; /* of an install or a configure step: the digest of its inputs */
    char *flaw;     /* a change since its first run that its tool does not follow; or "" */
    char *head;     /* the commit at its last run */
    char *sources;  /* the summary's id at its last run */
    char *runner;   /* the checkout that ran it last, or "" */
    gint64 born;    /* when the oldest of its outputs was made, or came here from a remote */
    gint64 grown;   /* when it last wrote more than a tool's bookkeeping files */
    gint64 cost_ms; /* the longest that it has taken */
    gboolean succeeded;
    gboolean is_changed; /* another command, or the user, has changed its outputs since */
    gboolean is_partial; /* a build has taken over some of this configure step's outputs */
    gboolean is_mixed;   /* some of its results may be older than its inputs */
    /* It made a private result, which is not shared although other outputs may rely on it. */
    gboolean made_private;
    gboolean remakes;         /* its tool makes a result again if that is missing */
    gboolean follows_removal; /* its tool notices when a followed input is removed */
    gboolean reads_all;       /* of STEP_OTHER: what it read is not known */
    gboolean is_native;       /* its arguments or variables ask for code for this very CPU */
} Step;

/* `line` is "" for STEP_OTHER. */
Step *step_new(StepKind kind, const char *line);
/* Copies a step, without the loaded inputs. */
Step *step_copy(const Step *step);
void step_free(Step *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, step_free)

/* Lists of steps are ordered by last use, oldest first. */
GPtrArray *steps_new(void);
json_t *steps_to_json(const GPtrArray *steps);
/* Takes untrusted input. */
GPtrArray *steps_from_json(const json_t *json);

/* NULL if there is none. */
Step *steps_find(const GPtrArray *steps, const char *line);
Step *steps_find_maker(const GPtrArray *steps, guint32 maker);

/* `dir` is the directory of the step's manifest. Returns NULL if the inputs are lost or damaged. */
const Tree *step_load_inputs(Step *step, const char *dir);
/* Takes over `inputs`. */
gboolean step_save_inputs(Step *step, const char *dir, Tree *inputs, GError **error);
/* Hard-links the step's file of inputs into `to`. A failure shows later, as lost inputs. */
gboolean step_share_inputs(const Step *step, const char *from, const char *to);
/* Deletes the files of inputs in `dir` that no step has any more. */
void steps_sweep_inputs(const GPtrArray *steps, const char *dir);
