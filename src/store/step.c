#include "store/step.h"

#include <string.h>

#include "base/dir.h"
#include "base/path.h"
#include "store/fields.h"
#include "tree/tree_file.h"

#define INPUTS_PREFIX "inputs."

static const Field FIELDS[] = {FIELD(Step, line, TEXT),
                               FIELD(Step, name, TEXT),
                               FIELD(Step, tool, TEXT),
                               FIELD(Step, place, TEXT),
                               FIELD(Step, system, TEXT),
                               FIELD(Step, command, TEXT),
                               FIELD(Step, special, TEXT),
                               FIELD(Step, identity, TEXT),
                               FIELD(Step, flaw, TEXT),
                               FIELD(Step, inputs_id, TEXT),
                               FIELD(Step, head, TEXT),
                               FIELD(Step, sources, TEXT),
                               FIELD(Step, runner, TEXT),
                               FIELD(Step, born, NUMBER),
                               FIELD(Step, grown, NUMBER),
                               FIELD(Step, cost_ms, NUMBER),
                               FIELD(Step, succeeded, BOOLEAN),
                               FIELD(Step, is_changed, BOOLEAN),
                               FIELD(Step, is_partial, BOOLEAN),
                               FIELD(Step, is_mixed, BOOLEAN),
                               FIELD(Step, remakes, BOOLEAN),
                               FIELD(Step, follows_removal, BOOLEAN),
                               FIELD(Step, made_private, BOOLEAN),
                               FIELD(Step, reads_all, BOOLEAN),
                               FIELD(Step, is_native, BOOLEAN),
                               {0}};

static json_t *to_json(const Step *step)
{
    json_t *json =
        json_pack("{si si so so}", "kind", step->kind, "additions", step->additions, "key",
                  json_deep_copy(step->fingerprint), "programs", json_deep_copy(step->programs));
    fields_to_json(FIELDS, step, FALSE, json);
    return json;
}

static json_t *copy_object(const json_t *value)
{
    return json_is_object(value) ? json_deep_copy(value) : json_object();
}

static Step *from_json(const json_t *json)
{
    Step *step = g_new0(Step, 1);
    step->kind = (StepKind)((guint64)json_get_integer(json, "kind") % STEP_KINDS);
    step->additions = (Additions)((guint64)json_get_integer(json, "additions") % ADDITIONS_KINDS);
    step->fingerprint = copy_object(json_object_get(json, "key"));
    step->programs = copy_object(json_object_get(json, "programs"));
    fields_from_json(FIELDS, step, json);
    /* These become parts of file names. */
    g_strcanon(step->line, "0123456789abcdef", '0');
    g_strcanon(step->inputs_id, "0123456789abcdef", '0');
    step->maker = *step->line ? g_str_hash(step->line) | 1 : 0;
    return step;
}

Step *step_new(StepKind kind, const char *line)
{
    g_autoptr(json_t) json = json_pack("{si ss}", "kind", kind, "line", line);
    return from_json(json);
}

Step *step_copy(const Step *step)
{
    g_autoptr(json_t) json = to_json(step);
    return from_json(json);
}

void step_free(Step *step)
{
    fields_clear(FIELDS, step);
    json_decref(step->fingerprint);
    json_decref(step->programs);
    g_clear_pointer(&step->inputs, tree_free);
    g_free(step);
}

GPtrArray *steps_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
}

json_t *steps_to_json(const GPtrArray *steps)
{
    json_t *json = json_array();
    for (guint i = 0; i < steps->len; i++)
        json_array_append_new(json, to_json(steps->pdata[i]));
    return json;
}

GPtrArray *steps_from_json(const json_t *json)
{
    GPtrArray *steps = steps_new();
    for (size_t i = 0; i < json_array_size(json); i++)
        g_ptr_array_add(steps, from_json(json_array_get(json, i)));
    return steps;
}

Step *steps_find(const GPtrArray *steps, const char *line)
{
    for (guint i = 0; line && i < steps->len; i++)
        if (g_str_equal(((Step *)steps->pdata[i])->line, line))
            return steps->pdata[i];
    return NULL;
}

Step *steps_find_maker(const GPtrArray *steps, guint32 maker)
{
    for (guint i = 0; i < steps->len; i++)
        if (((Step *)steps->pdata[i])->maker == maker)
            return steps->pdata[i];
    return NULL;
}

static char *find_inputs(const Step *step, const char *dir)
{
    return g_strconcat(dir, "/" INPUTS_PREFIX, step->inputs_id, NULL);
}

const Tree *step_load_inputs(Step *step, const char *dir)
{
    g_autofree char *file = step->inputs ? NULL : find_inputs(step, dir);
    if (file)
        step->inputs = *step->inputs_id ? tree_load(file) : tree_new_root();
    return step->inputs;
}

/* A new file has a new name, so the manifest never names inputs that are not its own. */
gboolean step_save_inputs(Step *step, const char *dir, Tree *inputs, GError **error)
{
    gboolean is_same = step->inputs && *step->inputs_id && tree_equal(step->inputs, inputs);
    g_clear_pointer(&step->inputs, tree_free);
    step->inputs = inputs;
    if (is_same)
        return TRUE;
    g_free(step->inputs_id);
    step->inputs_id = hash_random_id();
    g_autofree char *file = find_inputs(step, dir);
    return tree_save(inputs, file, error);
}

gboolean step_share_inputs(const Step *step, const char *from, const char *to)
{
    g_autofree char *file = find_inputs(step, from);
    g_autofree char *shared = find_inputs(step, to);
    return !*step->inputs_id || link(file, shared) == 0;
}

void steps_sweep_inputs(const GPtrArray *steps, const char *dir)
{
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, dir);
    for (char **name = names; name && *name; name++) {
        gboolean stays = !g_str_has_prefix(*name, INPUTS_PREFIX);
        for (guint i = 0; !stays && i < steps->len; i++)
            stays =
                g_str_equal(*name + strlen(INPUTS_PREFIX), ((Step *)steps->pdata[i])->inputs_id);
        g_autofree char *file = stays ? NULL : path_join(dir, *name);
        if (file)
            unlink(file);
    }
}
