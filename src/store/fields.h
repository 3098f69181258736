/* The members of a struct that are stored in JSON under their own names. */
#pragma once

#include "base/json.h"

typedef enum {
    FIELD_TEXT,    /* char *, never NULL */
    FIELD_LIST,    /* GPtrArray * of texts */
    FIELD_NUMBER,  /* gint64 */
    FIELD_BOOLEAN, /* gboolean */
} FieldKind;

/* A table of these ends with a row that has no name. */
typedef struct {
    const char *name;
    gsize offset;
    FieldKind kind;
} Field;

#define FIELD_AS(stored_name, type, member, of)                                                    \
    {                                                                                              \
        .name = (stored_name), .offset = offsetof(type, member), .kind = FIELD_##of                \
    }
/* The member's name is part of the stored format. To rename the member, use FIELD_AS. */
#define FIELD(type, member, of) FIELD_AS(#member, type, member, of)

/* Adds the members to the JSON object. Empty texts and false are left out unless `with_empty`. */
void fields_to_json(const Field *fields, const void *owner, gboolean with_empty, json_t *json);
/* Takes untrusted input. What is missing or of another type becomes empty. */
void fields_from_json(const Field *fields, void *owner, const json_t *json);
/* Frees the texts and lists. */
void fields_clear(const Field *fields, void *owner);
