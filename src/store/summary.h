/* A few hundred bytes that stand for a tree's sources, so that snapshots can be ranked without
 * reading their trees. */
#pragma once

#include "base/json.h"
#include "tree/tree.h"

enum {
    SUMMARY_BUCKETS = 64,
    SUMMARY_ID_SIZE = 25,
};

typedef struct {
    char sources[SUMMARY_ID_SIZE];
    guint32 buckets[SUMMARY_BUCKETS]; /* each is a digest of the sources whose path hashes to it */
} Summary;

Summary summary_of(const Tree *tree);

/* At least this many sources differ. */
guint summary_min_distance(const Summary *a, const Summary *b);

json_t *summary_to_json(const Summary *summary);
Summary summary_from_json(const json_t *json);
