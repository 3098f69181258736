#include "share/reasons.h"

#include <string.h>

#include "base/path.h"
#include "policy/presets.h"

static const struct {
    const char *part;
    const char *before; /* the text before the subject, if there is one */
    const char *after;
} WORDS[] = {
    [MISS_NONE] = {"distance", "another is at least as close", ""},
    [MISS_NEVER_SHARED] = {"sharing", "it runs no tool that berth knows, and is never shared", ""},
    [MISS_SPECIAL] = {"recipe",
                      "one of the two installs names packages that no source lists, or "
                      "narrows them",
                      ""},
    [MISS_FAILED] = {"sharing", "its last command failed", ""},
    [MISS_CHANGED] = {"sharing", "its outputs have been changed since it ran", ""},
    [MISS_PROGRAM] = {"tools", "it was made with another ", ""},
    [MISS_SYSTEM] = {"system", "it was made with other development packages", ""},
    [MISS_PRIVATE_INPUT] = {"input", "it read '", "', which is private, and not the same here"},
    [MISS_STALE_RESULTS] = {"input",
                            "some of its results are private, or may come from other sources", ""},
    [MISS_HISTORY] = {"history", "its outputs are older than ", ""},
    [MISS_REPLACES] = {"recipe", "it would replace this checkout's own '", "'"},
    [MISS_READ_HERE] = {"recipe", "another command here has read '", "'"},
    [MISS_NO_SHARE] = {"sharing", "it was made under --no-share", ""},
    [MISS_REAL_PATHS] = {"sharing", "a program that bypasses the shim helped to make it", ""},
    [MISS_RESET] = {"sharing", "there has been a reset since it was made", ""},
    [MISS_DENY] = {"deny", "'", "' was not denied when it was made"},
    [MISS_SIGNATURE] = {"signature", "it stands on a pulled snapshot that no trusted key signed",
                        ""},
    [MISS_CLOCK] = {"clock", "it holds a file dated ahead of this clock", ""},
    [MISS_DAMAGED] = {"durability", "some of its files are lost or damaged", ""},
};

static char *describe_fingerprint(const Ruling *ruling, const json_t *here, const json_t *there)
{
    const char *part = ruling->part, *name = ruling->subject;
    const char *is = json_get_string(json_object_get(here, part), name);
    const char *was = json_get_string(json_object_get(there, part), name);
    if (g_str_equal(part, "grants"))
        return g_strdup("it was granted other paths or volumes");
    if (!g_str_equal(part, "variables") && !g_str_equal(part, "env"))
        return g_strdup_printf("%s is '%s' here, but was '%s'", name, is, was);
    return g_strdup_printf("%s %s", name,
                           !*is    ? "is not set here, but was"
                           : !*was ? "is set here, but was not"
                                   : "has another value here");
}

/* The glob for `follows` that would allow the change: all files of a kind, unless it is a build
 * file. */
static char *suggest_glob(const char *path)
{
    const char *name = path_name(path), *suffix = strrchr(name, '.');
    return suffix && suffix > name && !presets_list_has("check", "config_files", name)
               ? g_strconcat("*", suffix, NULL)
               : g_strdup(path);
}

static char *describe_input(const Ruling *ruling, const Candidate *candidate,
                            const Adopter *adopter)
{
    const char *path = ruling->subject, *name = candidate->step->name;
    const Entry *now = tree_find(adopter->here.tree, path);
    if (g_str_equal(path, INPUT_HEAD))
        return g_strdup_printf("it asked git about another commit, which `%s` does not follow; "
                               "'follows: [.git]' would allow it",
                               name);
    g_autofree char *glob = suggest_glob(path);
    g_autoptr(GPtrArray) follows = g_ptr_array_new();
    g_ptr_array_add(follows, glob);
    g_autoptr(GHashTable) names = inputs_list_names(candidate->step->inputs);
    gboolean would_help =
        ruling->miss == MISS_ADDED
            ? inputs_judge_addition(candidate->step, candidate->step->inputs, names, now,
                                    follows) <= ADDITION_FOLLOWED
            : inputs_follow(candidate->step, tree_find(candidate->step->inputs, path), now,
                            follows);
    return g_strdup_printf("'%s' %s, which `%s` does not follow%s%s%s", path,
                           ruling->miss == MISS_ADDED ? "is new"
                           : now                      ? "differs"
                                                      : "is missing",
                           name, would_help ? "; 'follows: [\"" : "", would_help ? glob : "",
                           would_help ? "\"]' would allow it" : "");
}

char *reasons_describe(const Ruling *ruling, const Candidate *candidate, const Adopter *adopter,
                       const char **part)
{
    if (ruling->miss == MISS_FINGERPRINT) {
        *part = g_str_equal(ruling->part, "env") || g_str_equal(ruling->part, "grants")
                    ? "recipe"
                    : ruling->part;
        return describe_fingerprint(ruling, adopter->fingerprint, candidate->step->fingerprint);
    }
    if (ruling->miss == MISS_INPUT || ruling->miss == MISS_ADDED) {
        *part = "input";
        return describe_input(ruling, candidate, adopter);
    }
    if (ruling->miss == MISS_LABEL) {
        g_autofree char *flags = clearance_to_flags(&candidate->snapshot->holds);
        *part = "label";
        return g_strdup_printf("it holds data of the record, and needs %s", flags);
    }
    *part = WORDS[ruling->miss].part;
    return g_strconcat(WORDS[ruling->miss].before, ruling->subject, WORDS[ruling->miss].after,
                       NULL);
}

void reasons_add(json_t *passed_over, const char *id, const char *checkout, const char *step,
                 const char *part, const char *reason)
{
    json_array_append_new(passed_over, json_pack("{ss? so so ss so}", "snapshot", id, "checkout",
                                                 json_text(checkout), "step", json_text(step),
                                                 "part", part, "reason", json_text(reason)));
}

void reasons_add_ruling(json_t *passed_over, const Ruling *ruling, const Candidate *candidate,
                        const Adopter *adopter)
{
    const char *part;
    g_autofree char *reason = reasons_describe(ruling, candidate, adopter, &part);
    reasons_add(passed_over, manifest_snapshot_id(candidate->snapshot),
                candidate->snapshot->checkout, candidate->step ? candidate->step->name : NULL, part,
                reason);
}
