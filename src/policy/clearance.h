/* Labels of the record's entries: what a run may read, and what a run or a snapshot holds. */
#pragma once

#include "base/json.h"

#define LABEL_CHOICES "public|internal|restricted"

typedef enum {
    LABEL_PUBLIC,
    LABEL_INTERNAL,
    LABEL_RESTRICTED,
} Label;

const char *label_name(Label label);
gboolean label_parse(const char *text, Label *label, GError **error);

/* What is not understood counts as restricted. */
Label label_from_name(const char *name);

enum {
    RECORD_MAX_NAME = 255
};

#define RECORD_RECALLS "recall"
#define RECORD_SUMMARIES "README.md"

gboolean record_check_domain(const char *domain, GError **error);
gboolean record_check_name(const char *name, GError **error);

typedef struct {
    Label label;
    GPtrArray *domains;
} Clearance;

Clearance clearance_new(Label label);
void clearance_clear(Clearance *clearance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Clearance, clearance_clear)

void clearance_raise(Clearance *clearance, const Clearance *other);
gboolean clearance_covers(const Clearance *granted, const Clearance *needed);

/* The flags that give a run this clearance. */
char *clearance_to_flags(const Clearance *needed);

/* These write and read "label" and "domains" in a JSON object. Without either, the clearance is
 * public. */
json_t *clearance_add_to_json(const Clearance *clearance, json_t *object);
Clearance clearance_from_json(const json_t *object);
