#include "launch/withheld.h"

#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "launch/remedy.h"
#include "policy/compiler_caches.h"
#include "policy/network.h"
#include "policy/presets.h"
#include "policy/tool_files.h"

#define TOLD_FILE "hints"

enum {
    MAX_HINTS = 3,
    MAX_NAMED = 5,
    MAX_TOLD_BYTES = 4096,
};

/* Whether `hint` has not been given in this checkout yet. The call marks it as given. */
static gboolean is_news(const Task *task, const char *hint)
{
    g_autofree char *file = path_join(task->context->store->checkout_dir, TOLD_FILE);
    g_autofree char *told = file_read_text(file);
    g_autofree char *id = hash_text_to_id(hint);
    if (told && strstr(told, id))
        return FALSE;
    g_autofree char *text = g_strdup_printf("%s\n%.*s\n", id, MAX_TOLD_BYTES, told ? told : "");
    file_replace(file, text, strlen(text), NULL);
    return TRUE;
}

/* A source that was added during the run is not inside either. */
static gboolean is_confirmed(const Task *task, const Remedy *remedy)
{
    gboolean is_source = FALSE;
    return !remedy->ignored ||
           (checkout_has_sources(task->context->checkout, remedy->ignored, &is_source, NULL) &&
            !is_source);
}

/* `cures` holds the cures that this run has already shown. */
static void tell(const Task *task, const Remedy *remedy, gboolean repeats, GPtrArray *cures)
{
    if (cures->len >= MAX_HINTS || strings_contain(cures, remedy->cure) ||
        !(is_news(task, remedy->cure) || repeats) || !is_confirmed(task, remedy))
        return;
    strings_add_once(cures, remedy->cure);
    observer_tell(task->context->observer, NOTICE_WARNING, "%s; %s", remedy->cause, remedy->cure);
}

static void follow_clues(const Task *task, const Ending *ending, const Sighting *sighting,
                         GPtrArray *cures)
{
    gboolean has_failed = ending->status != 0;
    g_auto(Clues) clues = clues_new(task);
    const char *program = task->argv[0];
    if (ending->exec_errno == ENOENT && strchr(program, '/') && !strstr(program, "../") &&
        (*program != '/' || path_below(program, task->policy->workspace)))
        clues_add(&clues, CLUE_READ, program, NULL);
    clues_read_messages(&clues, sighting->messages, has_failed);
    clues_read_build_files(&clues, sighting->opened);
    clues_read_searched(&clues);
    for (guint i = 0; i < clues.list->len && cures->len < MAX_HINTS; i++) {
        const Clue *clue = clues.list->pdata[i];
        g_autoptr(Remedy) remedy = remedy_find(&clues, clue, has_failed);
        if (remedy)
            tell(task, remedy, has_failed && !clue->file, cures);
    }
}

/* A compiler cache's server is meant to end with the run. */
static void mention_outlived(const Task *task, const GPtrArray *all)
{
    g_autoptr(GPtrArray) outlived = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (!compiler_caches_include(all->pdata[i]))
            g_ptr_array_add(outlived, all->pdata[i]);
    if (outlived->len == 0)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(outlived->len, MAX_NAMED); i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", (char *)outlived->pdata[i]);
    if (outlived->len > MAX_NAMED)
        g_string_append_printf(names, " and %u more", outlived->len - MAX_NAMED);
    g_autofree char *command = text_quote_command(task->argv);
    if (is_news(task, command))
        observer_tell(task->context->observer, NOTICE_WARNING,
                      "background processes were ended with the command: %s; start and use them "
                      "in one run, or wait for them",
                      names->str);
}

void withheld_mention_registries(const Task *task)
{
    const Policy *policy = task->policy;
    if (!policy_is_online(policy) || policy->hermetic || !task->view.root)
        return;
    g_auto(Clues) clues = clues_new(task);
    g_auto(GStrv) names = presets_list("registries", "project_files");
    g_autoptr(GPtrArray) dirs = tool_files_list_dirs(policy);
    for (guint i = 0; i < dirs->len && path_below(dirs->pdata[i], policy->checkout); i++) {
        for (char **name = names; *name; name++) {
            g_autofree char *host = path_join(dirs->pdata[i], *name);
            g_autoptr(Remedy) remedy = remedy_for_ignored_settings(&clues, host);
            if (remedy && is_confirmed(task, remedy))
                observer_tell(task->context->observer, NOTICE_WARNING, "%s; %s", remedy->cause,
                              remedy->cure);
        }
    }
}

void withheld_mention(const Task *task, const Ending *ending, const Sighting *sighting)
{
    g_autoptr(GPtrArray) cures = strings_new();
    for (guint i = 0; i < sighting->written->len; i++) {
        g_autoptr(Remedy) remedy = remedy_for_lost(task, sighting->written->pdata[i]);
        tell(task, remedy, TRUE, cures);
    }
    follow_clues(task, ending, sighting, cures);
    mention_outlived(task, sighting->outlived);
    if (ending->status != 0 && task->policy->scope->without_git &&
        task->context->checkout->git_dir &&
        (strstr(sighting->messages->str, "git repository") ||
         strstr(sighting->messages->str, ".git")))
        observer_tell(task->context->observer, NOTICE_WARNING,
                      ".git was left out: history would reveal a denied file");
}
