/* Tells results from intermediates, by the presets and by what lies around a file. */
#pragma once

#include "tree/scope.h"
#include "workspace/stage.h"

typedef struct Classifier Classifier;

/* A Classifier caches what it has seen of the stage, so use it for one pass only. */
Classifier *classifier_new(const Stage *stage, const Scope *scope);
void classifier_free(Classifier *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Classifier, classifier_free)

/* Sets the role and flags that `entry` has if it is an output. Returns TRUE if it is an output
 * whatever git says: in a build directory, or matched by `outputs`. */
gboolean classifier_judge(Classifier *self, Entry *entry);

/* Whether the entry is an object file, a library or a program. */
gboolean classify_is_compiled(const Entry *entry);
