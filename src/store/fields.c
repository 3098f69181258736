#include "store/fields.h"

#include "base/text.h"

static json_t *to_json(const Field *field, const void *owner)
{
    if (field->kind == FIELD_TEXT)
        return json_bytes(G_STRUCT_MEMBER(char *, owner, field->offset));
    if (field->kind == FIELD_LIST)
        return json_bytes_array(G_STRUCT_MEMBER(GPtrArray *, owner, field->offset));
    if (field->kind == FIELD_NUMBER)
        return json_integer(G_STRUCT_MEMBER(gint64, owner, field->offset));
    return json_boolean(G_STRUCT_MEMBER(gboolean, owner, field->offset));
}

static gboolean is_empty(const Field *field, const void *owner)
{
    return (field->kind == FIELD_TEXT && !*G_STRUCT_MEMBER(char *, owner, field->offset)) ||
           (field->kind == FIELD_BOOLEAN && !G_STRUCT_MEMBER(gboolean, owner, field->offset));
}

void fields_to_json(const Field *fields, const void *owner, gboolean with_empty, json_t *json)
{
    for (const Field *field = fields; field->name; field++)
        if (with_empty || !is_empty(field, owner))
            json_object_set_new(json, field->name, to_json(field, owner));
}

void fields_from_json(const Field *fields, void *owner, const json_t *json)
{
    for (const Field *field = fields; field->name; field++) {
        const json_t *value = json_object_get(json, field->name);
        void *member = G_STRUCT_MEMBER_P(owner, field->offset);
        if (field->kind == FIELD_TEXT)
            *(char **)member = json_to_bytes(value);
        else if (field->kind == FIELD_LIST)
            json_to_bytes_array(value, *(GPtrArray **)member = strings_new());
        else if (field->kind == FIELD_NUMBER)
            *(gint64 *)member = json_get_integer(json, field->name);
        else
            *(gboolean *)member = json_get_boolean(json, field->name);
    }
}

void fields_clear(const Field *fields, void *owner)
{
    for (const Field *field = fields; field->name; field++)
        if (field->kind == FIELD_TEXT)
            g_free(G_STRUCT_MEMBER(char *, owner, field->offset));
        else if (field->kind == FIELD_LIST)
            g_ptr_array_unref(G_STRUCT_MEMBER(GPtrArray *, owner, field->offset));
}
