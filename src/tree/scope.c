#include "tree/scope.h"

#include "base/path.h"
#include "base/text.h"

static const struct {
    const char *name;
    glong offset;
} LISTS[] = {
    {"inputs", offsetof(Scope, inputs)},     {"withheld", offsetof(Scope, withheld)},
    {"covered", offsetof(Scope, covered)},   {"denied", offsetof(Scope, denied)},
    {"outputs", offsetof(Scope, outputs)},   {"markers", offsetof(Scope, markers)},
    {"followed", offsetof(Scope, followed)},
};

#define LIST(scope, i) G_STRUCT_MEMBER(GPtrArray *, scope, LISTS[i].offset)

Scope *scope_new(void)
{
    Scope *scope = g_new0(Scope, 1);
    for (gsize i = 0; i < G_N_ELEMENTS(LISTS); i++)
        LIST(scope, i) = strings_new();
    return scope;
}

void scope_free(Scope *scope)
{
    for (gsize i = 0; i < G_N_ELEMENTS(LISTS); i++)
        g_ptr_array_unref(LIST(scope, i));
    g_free(scope);
}

json_t *scope_to_json(const Scope *scope)
{
    json_t *json = json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(LISTS); i++)
        json_object_set_new(json, LISTS[i].name, json_bytes_array(LIST(scope, i)));
    return json;
}

Scope *scope_from_json(const json_t *json)
{
    Scope *scope = scope_new();
    for (gsize i = 0; i < G_N_ELEMENTS(LISTS); i++)
        json_to_bytes_array(json_object_get(json, LISTS[i].name), LIST(scope, i));
    return scope;
}

static gboolean matches_any(const GPtrArray *globs, const char *path)
{
    for (guint i = 0; i < globs->len; i++)
        if (path_matches(globs->pdata[i], path))
            return TRUE;
    return FALSE;
}

gboolean scope_is_input(const Scope *scope, const char *path)
{
    return path_below_any(path, scope->inputs);
}

gboolean scope_is_denied(const Scope *scope, const char *path)
{
    return matches_any(scope->denied, path);
}

gboolean scope_is_mount_point(const Scope *scope, const char *path)
{
    return path_below_any(path, scope->withheld) || path_below_any(path, scope->covered);
}

gboolean scope_is_hidden(const Scope *scope, const char *path)
{
    return scope_is_mount_point(scope, path) || scope_is_denied(scope, path);
}

gboolean scope_is_output(const Scope *scope, const char *path)
{
    return matches_any(scope->outputs, path);
}

gboolean scope_may_write_back(const Scope *scope, const char *path)
{
    return !path_has_git(path) && !scope_is_hidden(scope, path);
}
