#include "store/step_index.h"

#include <string.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

/* A link is named KIND LINE "." HOLDER, and holds the holder's path in the store. */
#define STEP_INDEX "steps"

static char *name_holder(const Store *store, const char *holder)
{
    g_autofree char *id = hash_text_to_id(path_below(holder, store->path));
    return g_strconcat(".", id, NULL);
}

static void remove_others(int dir, const char *suffix, const GPtrArray *kept)
{
    g_auto(GStrv) names = dir_list_at(dir, "");
    for (char **name = names; name && *name; name++)
        if (g_str_has_suffix(*name, suffix) && !(kept && strings_contain(kept, *name)))
            unlinkat(dir, *name, 0);
}

gboolean step_index_publish(const Store *store, const Manifest *manifest, const char *holder,
                            GError **error)
{
    g_autofree char *path = path_join(manifest->project_dir, STEP_INDEX);
    g_autofree char *suffix = name_holder(store, holder);
    g_autoptr(GPtrArray) names = strings_new();
    if (!dir_ensure(path, error))
        return FALSE;
    auto_fd int dir = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    for (guint i = 0; i < manifest->steps->len; i++) {
        const Step *step = manifest->steps->pdata[i];
        if (step->kind == STEP_OTHER)
            continue;
        char *name = g_strdup_printf("%d%s%s", step->kind, step->line, suffix);
        g_ptr_array_add(names, name);
        if (symlinkat(path_below(holder, store->path), dir, name) < 0 && errno != EEXIST)
            return error_errno(error, "cannot write to '%s'", path);
    }
    remove_others(dir, suffix, names);
    return TRUE;
}

void step_index_withdraw(const Store *store, const char *project_dir, const char *holder)
{
    g_autofree char *path = path_join(project_dir, STEP_INDEX);
    g_autofree char *suffix = name_holder(store, holder);
    auto_fd int dir = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    remove_others(dir, suffix, NULL);
}

static void listed_free(gpointer data)
{
    Listed *listed = data;
    g_free(listed->line);
    g_free(listed->name);
    g_free(listed);
}

GPtrArray *step_index_list(const Store *store, const char *own)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(listed_free);
    g_autofree char *path = path_join(store->project_dir, STEP_INDEX);
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, path);
    g_autofree char *suffix = own ? name_holder(store, own) : NULL;
    for (char **name = names; names && *name; name++) {
        if (**name <= '0' || **name >= '0' + STEP_KINDS ||
            (suffix && g_str_has_suffix(*name, suffix)))
            continue;
        Listed *listed = g_new(Listed, 1);
        *listed = (Listed){.kind = (StepKind)(**name - '0'),
                           .line = g_strndup(*name + 1, strcspn(*name + 1, ".")),
                           .name = g_strdup(*name)};
        g_ptr_array_add(all, listed);
    }
    return all;
}

static char *follow(const Store *store, const char *project_dir, const char *name)
{
    g_autofree char *link = g_build_filename(project_dir, STEP_INDEX, name, NULL);
    g_autofree char *place = file_read_link_at(AT_FDCWD, link);
    g_autofree char *holder = place ? path_join(store->path, place) : NULL;
    if (!holder || access(holder, F_OK) == 0)
        return g_steal_pointer(&holder);
    unlink(link);
    return NULL;
}

char *step_index_resolve(const Store *store, const Listed *listed)
{
    return follow(store, store->project_dir, listed->name);
}

void step_index_sweep(const Store *store)
{
    g_autofree char *projects = path_join(store->path, "projects");
    g_auto(GStrv) ids = dir_list_at(AT_FDCWD, projects);
    for (char **id = ids; id && *id; id++) {
        g_autofree char *project = path_join(projects, *id);
        g_autofree char *path = path_join(project, STEP_INDEX);
        g_auto(GStrv) names = dir_list_at(AT_FDCWD, path);
        for (char **name = names; name && *name; name++)
            g_free(follow(store, project, *name));
    }
}
