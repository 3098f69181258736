#include "remote/client/names.h"

#include <string.h>

#include "base/text.h"
#include "share/fingerprint.h"

enum {
    MAX_BRANCHES = 4,
};

/* If git cannot answer, there are merely fewer refs to search. */
static GStrv ask(const Naming *naming, const char *const *args)
{
    g_autoptr(GBytes) output =
        naming->checkout->git_dir ? checkout_run_git(naming->checkout, args, 0, NULL) : NULL;
    g_autofree char *text = g_strdup(output ? g_bytes_get_data(output, NULL) : "");
    return g_strsplit(g_strchomp(text), "\n", -1);
}

/* A name that is the same for each way to reach a repository: https://token@host/a/b.git and
 * git@host:a/b. */
static char *name_origin(const Naming *naming)
{
    g_auto(GStrv) url = ask(naming, GIT_ARGS("config", "--get", "remote.origin.url"));
    g_autoptr(GRegex) noise =
        g_regex_new("^(\\w+://)?([^@/]*@)?|:\\d+(?=/)|/*(\\.git)?/*$", G_REGEX_RAW, 0, NULL);
    char *name = g_regex_replace_literal(noise, *url ? *url : naming->checkout->common_dir, -1, 0,
                                         "", 0, NULL);
    return g_strdelimit(name, ":", '/');
}

static gboolean is_named(const Naming *naming)
{
    return !g_str_equal(naming->store->project_id, naming->store->repository_id);
}

/* A shallow clone does not know its root commit, but a commit names its project by itself. */
static void add_commit(GPtrArray *places, const Naming *naming, const char *commit)
{
    g_autofree char *place =
        g_strjoin("\n", "commit", commit, is_named(naming) ? naming->store->project_id : "", NULL);
    if (*commit)
        strings_add_once(places, place);
}

static void add_branches(GPtrArray *places, const Naming *naming, const GPtrArray *branches)
{
    g_autofree char *origin =
        is_named(naming) || !naming->checkout->git_dir ? NULL : name_origin(naming);
    const char *projects[] = {naming->store->project_id, origin};
    for (guint i = 0; i < branches->len; i++)
        for (gsize j = 0; j < G_N_ELEMENTS(projects) && projects[j]; j++)
            g_ptr_array_add(places,
                            g_strjoin("\n", "branch", branches->pdata[i], projects[j], NULL));
}

static void take_branch(GPtrArray *branches, const char *ref)
{
    const char *prefixes[] = {"refs/heads/", "refs/remotes/origin/"};
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(ref, prefixes[i]) && !g_str_has_suffix(ref, "/HEAD"))
            strings_add_once(branches, ref + strlen(prefixes[i]));
}

/* CI often detaches at a branch's tip. */
static GPtrArray *list_own_branches(const Naming *naming)
{
    GPtrArray *branches = strings_new();
    if (naming->sources->branch || !naming->checkout->git_dir) {
        take_branch(branches, naming->sources->branch ? naming->sources->branch : "refs/heads/");
        return branches;
    }
    g_auto(GStrv) refs =
        ask(naming, GIT_ARGS("for-each-ref", "--points-at=HEAD", "--format=%(refname)",
                             "refs/heads", "refs/remotes/origin"));
    for (char **ref = refs; *ref && branches->len < MAX_BRANCHES; ref++)
        take_branch(branches, *ref);
    return branches;
}

static void add_id(json_t *ids, const char *place, const char *fingerprint, const char *detail)
{
    g_autofree char *text = g_strjoin("\n", place, fingerprint, detail, NULL);
    g_autofree char *id = hash_text_to_id(text);
    if (!json_array_has(ids, id))
        json_array_append_new(ids, json_string(id));
}

/* Installs and caches, and a snapshot as a whole, also serve runs that have more variables. */
static char *name_fingerprint(const Naming *naming, const json_t *fingerprint, gboolean is_exact)
{
    g_autoptr(json_t) all = json_deep_copy(fingerprint);
    json_object_set(all, "system", json_object_get(naming->machine, "system"));
    if (!is_exact) {
        json_object_del(all, "env");
        json_object_del(all, "grants");
    }
    return fingerprint_id(all);
}

static void add_step(json_t *ids, const Naming *naming, const char *place,
                     const json_t *fingerprint, StepKind kind, const char *detail)
{
    g_autofree char *id =
        name_fingerprint(naming, fingerprint, kind == STEP_BUILD || kind == STEP_CONFIGURE);
    if (detail)
        add_id(ids, place, id, detail);
}

json_t *names_to_push(const Naming *naming, const GPtrArray *steps)
{
    g_autoptr(GPtrArray) places = strings_new();
    g_autoptr(GPtrArray) branches = list_own_branches(naming);
    add_commit(places, naming, naming->sources->head);
    add_branches(places, naming, branches);
    json_t *ids = json_array();
    for (guint i = 0; i < places->len; i++) {
        add_id(ids, places->pdata[i], "", "");
        for (guint j = 0; j < steps->len; j++) {
            const Step *step = steps->pdata[j];
            add_step(ids, naming, places->pdata[i], step->fingerprint, step->kind,
                     step->kind == STEP_CACHE ? step->tool : step->line);
            add_step(ids, naming, places->pdata[i], step->fingerprint, STEP_OTHER, "");
        }
    }
    return ids;
}

static void add_ancestors(GPtrArray *places, const Naming *naming)
{
    g_auto(GStrv) commits = ask(naming, GIT_ARGS("rev-list", "--max-count=21", "HEAD", "--"));
    for (char **commit = commits; *commit; commit++)
        add_commit(places, naming, *commit);
    /* A clone of depth 1 lacks the parents, but the commit's own text still names them. */
    g_auto(GStrv) lines =
        g_strv_length(commits) == 1 ? ask(naming, GIT_ARGS("cat-file", "commit", "HEAD")) : NULL;
    for (char **line = lines; line && *line && **line && places->len < MAX_BRANCHES; line++)
        if (g_str_has_prefix(*line, "parent "))
            add_commit(places, naming, *line + strlen("parent "));
}

json_t *names_to_search(const Naming *naming, const json_t *fingerprint, const Request *request)
{
    g_autoptr(GPtrArray) places = strings_new();
    g_autoptr(GPtrArray) branches = list_own_branches(naming);
    g_auto(GStrv) usual = ask(naming, GIT_ARGS("symbolic-ref", "-q", "refs/remotes/origin/HEAD"));
    take_branch(branches, *usual ? *usual : "");
    strings_add_once(branches, "main");
    strings_add_once(branches, "master");
    add_ancestors(places, naming);
    add_branches(places, naming, branches);

    json_t *groups = json_array();
    for (guint i = 0; i < places->len; i++) {
        json_t *ids = json_array();
        const char *place = places->pdata[i];
        add_id(ids, place, "", "");
        if (request) {
            add_step(ids, naming, place, fingerprint, request->kind, request->line_with_goals);
            add_step(ids, naming, place, fingerprint, request->kind,
                     request->kind == STEP_CACHE ? request->tool : request->line);
        }
        add_step(ids, naming, place, fingerprint, STEP_OTHER, "");
        json_array_append_new(groups, ids);
    }
    return groups;
}
