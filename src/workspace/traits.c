#include "workspace/traits.h"

#include <string.h>

#include "base/text.h"
#include "share/fingerprint.h"
#include "share/programs.h"
#include "share/tool.h"

void traits_add_flaw(Step *step, char *flaw)
{
    if (!*step->flaw)
        text_replace(&step->flaw, flaw);
    g_free(flaw);
}

/* A dependency step keeps the values of its first install, as the files from that install
 * remain. */
static void merge_values(Step *step, json_t *values, json_t *now, gboolean accumulates)
{
    g_autoptr(json_t) all = json_copy(now);
    if (!accumulates)
        json_object_update_missing(all, values);
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        const char *name = json_object_iter_key(at);
        json_t *old = json_object_get(values, name), *value = json_object_get(now, name);
        if (json_equal(old, value) || (old && step->kind == STEP_DEPENDENCIES))
            continue;
        if ((old || !accumulates) && !tool_lists(step->tool, "tracks", name))
            traits_add_flaw(step, g_strdup_printf("a change of %s", name));
        if (value)
            json_object_set(values, name, value);
        else
            json_object_del(values, name);
    }
}

void traits_note_setting(const SoleRun *sole_run, Step *step, gboolean has_older_outputs)
{
    ShareRequest *share_request = sole_run->share_request;
    const char *tool =
        step->kind == STEP_DEPENDENCIES ? share_request->request->installer : step->tool;
    g_autoptr(json_t) programs =
        programs_describe(share_request->store, share_request->policy, sole_run->sighting->programs,
                          tool_is(tool, "keeps_paths"));
    gboolean is_whole = step->kind == STEP_DEPENDENCIES || step->kind == STEP_CACHE;
    if (!has_older_outputs) {
        json_decref(step->fingerprint);
        step->fingerprint = json_deep_copy(share_request->fingerprint);
        json_object_clear(step->programs);
        text_replace(&step->system, share_request_system(share_request));
    }
    const char *part;
    json_t *values;
    json_object_foreach (step->fingerprint, part, values)
        merge_values(step, values, json_object_get(share_request->fingerprint, part),
                     is_whole && (g_str_equal(part, "env") || g_str_equal(part, "grants")));
    merge_values(step, step->programs, programs, TRUE);
    if (!g_str_equal(step->system, share_request_system(share_request)))
        traits_add_flaw(step, g_strdup("a change of the development packages"));
    step->is_native |= share_request->request->is_native;
    for (guint i = 0; i < share_request->policy->variables->len; i++) {
        const char *value = ((Variable *)share_request->policy->variables->pdata[i])->value;
        step->is_native |= strstr(value, "native") && text_asks_for_native(value, strlen(value));
    }
}

/* The name may be shown to another checkout as a command to run, so it includes the command that
 * made the environment. */
static void name_chain(Step *step, const Request *request)
{
    g_auto(GStrv) parts = g_strsplit(step->name, " && ", 2);
    gboolean is_chain = *parts && !tool_says(request->installer, "positional", "place") &&
                        (parts[1] || tool_says(step->tool, "positional", "place"));
    g_free(step->name);
    step->name = is_chain ? g_strjoin(" && ", parts[0], request->installer_name, NULL)
                          : g_strdup(request->installer_name);
    text_replace(&step->tool, request->installer);
}

GPtrArray *traits_name(const Owners *owners, Step *step)
{
    static const char *const additions[ADDITIONS_KINDS] = {"", "names", "make", "never"};
    const Request *request = owners->request;
    gboolean is_install = step->kind == STEP_DEPENDENCIES;
    if (step->kind == STEP_OTHER) {
        step->additions = ADDITIONS_NEVER;
        return strings_new();
    }
    if (is_install) {
        name_chain(step, request);
    } else if (step->kind == STEP_CACHE) {
        text_replace(&step->name, strchr(step->tool, ' ') + 1);
    } else {
        g_free(step->tool);
        step->tool = request_find_tool(request, owners->stage->tree);
        text_replace(&step->name, request->name);
    }
    step->additions = *step->tool ? ADDITIONS_IN_DIRECTORIES : ADDITIONS_AS_MAKE;
    for (Additions kind = 0; kind < ADDITIONS_KINDS; kind++)
        step->additions =
            tool_says(step->tool, "additions", additions[kind]) ? kind : step->additions;
    step->remakes = tool_is(step->tool, "remakes");
    step->follows_removal =
        tool_says(step->tool, "follows", "any") || tool_says(step->tool, "follows", "sources");
    GPtrArray *tools = *step->tool ? strings_new() : strings_copy(owners->tools);
    if (*step->tool)
        g_ptr_array_add(tools, g_strdup(step->tool));
    return tools;
}

/* An install is also special if it names a package and then lists it in no source file. */
void traits_note_special(const Owners *owners, Step *step, gboolean wrote,
                         gboolean has_older_outputs)
{
    const Request *request = owners->request;
    gboolean is_unrecorded = wrote && request->names_packages && !owners->effects->sources_changed;
    const char *now = is_unrecorded && !*request->special ? STEP_SEVERAL : request->special;
    if (!has_older_outputs || !*step->special)
        text_replace(&step->special, now);
    else if (*now && !g_str_equal(step->special, now))
        text_replace(&step->special, STEP_SEVERAL);
}

void traits_identify(Step *step)
{
    g_autofree char *fingerprint =
        step->kind == STEP_CONFIGURE ? fingerprint_id(step->fingerprint) : g_strdup(step->special);
    Hasher hasher;
    hasher_init(&hasher);
    hasher_add_text(&hasher, fingerprint);
    for (guint i = 0; i < tree_size(step->inputs); i++) {
        const Entry *input = tree_entry(step->inputs, i);
        /* A configure step may glob, and so depend on a file that it never opens. */
        if (!entry_is_file(input) ||
            (!entry_has(input, INPUT_READ) && step->kind != STEP_CONFIGURE))
            continue;
        hasher_add_text(&hasher, input->path);
        hasher_add(&hasher, &input->hash, sizeof input->hash);
    }
    g_free(step->identity);
    step->identity = g_str_equal(step->special, STEP_SEVERAL) ? hash_random_id()
                                                              : hash_to_id(hasher_finish(&hasher));
}
