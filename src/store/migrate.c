#include "store/migrate.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/path.h"
#include "store/members.h"
#include "store/workspace_dir.h"

static gboolean move(const char *from, const char *to, GError **error)
{
    g_autofree char *parent = path_parent(to);
    return dir_ensure(parent, error) &&
           (rename(from, to) == 0 || error_errno(error, "cannot move '%s'", from));
}

/* A state's lock file had the phase of its one run, and the data for recovery after a kill. */
static gboolean convert_killed_run(const char *state, char phase, json_t *metadata, GError **error)
{
    json_t *run = json_object_get(metadata, "run");
    g_autofree char *runs = path_join(state, "runs");
    g_autofree char *member = path_join(runs, path_name(json_get_string(run, "id")));
    g_autofree char *lock = path_join(state, "lock");
    json_object_set(metadata, "phase_began", json_object_get(metadata, "changed"));
    json_object_set(metadata, "session", run);
    g_autofree char *json = json_format(metadata, JSON_COMPACT);
    g_autofree char *text = g_strdup_printf("%c%s\n", PHASE_IN_USE, json);
    char letter = phase == MEMBER_FINISHED ? MEMBER_FINISHED : MEMBER_RUNNING;
    /* A temporary file that a kill left among the members would count as one. */
    g_autofree char *beside = path_join(state, "member");
    return (access(member, F_OK) == 0 ||
            (file_replace(beside, &letter, 1, error) && move(beside, member, error))) &&
           file_replace(lock, text, strlen(text), error);
}

static gboolean seal(const Store *store, const char *state, const json_t *metadata, GError **error)
{
    g_autofree char *dir = path_join(state, DRAFT_NAME);
    g_autoptr(Manifest) draft = manifest_load(store, dir);
    if (!draft || !draft->has_news)
        return TRUE;
    g_autofree char *id = hash_random_id();
    g_autofree char *place = snapshot_dir(draft->project_dir, id);
    if (draft->is_copy)
        g_ptr_array_set_size(draft->below, 0);
    draft->is_copy = FALSE;
    draft->written = moment_from_json(json_object_get(metadata, "changed"));
    return manifest_save(draft, error) && move(dir, place, error);
}

static gboolean migrate_state(const Store *store, const char *checkout, const char *state,
                              gboolean is_current, GError **error)
{
    g_autofree char *lock = path_join(state, "lock");
    g_autofree char *text = file_read_text(lock);
    g_autoptr(json_t) metadata =
        text && *text ? json_loads(text + 1, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    gboolean was_killed = metadata && *json_get_string(json_object_get(metadata, "run"), "id") &&
                          (*text == MEMBER_RUNNING || *text == MEMBER_FINISHED);
    gboolean is_idle = metadata && *text == PHASE_IDLE;
    g_autofree char *draft = path_join(state, DRAFT_NAME);
    if (was_killed ? !convert_killed_run(state, *text, metadata, error)
                   : !is_idle && !store_discard(store, draft, error))
        return FALSE;
    if (!is_current && !was_killed)
        return seal(store, state, metadata, error) && store_discard(store, state, error);
    g_autofree char *place =
        g_strconcat(checkout, "/" WORKSPACES "/", is_current ? OWN_WORKSPACE : PRIVATE_PREFIX,
                    is_current ? "" : path_name(state), NULL);
    return move(state, place, error);
}

static gboolean migrate_checkout(const Store *store, const char *checkout, GError **error)
{
    g_autofree char *states = path_join(checkout, "states");
    g_autofree char *link = path_join(checkout, "current");
    g_autofree char *scan = path_join(checkout, "scan");
    g_autofree char *own = path_join(checkout, WORKSPACES "/" OWN_WORKSPACE);
    /* An earlier berth may have made a new state since a migration was cut short. */
    g_autofree char *current = access(own, F_OK) < 0 ? file_read_link_at(AT_FDCWD, link) : NULL;
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, states);
    if (!names && errno != ENOENT)
        return error_errno(error, "cannot list '%s'", states);
    for (char **name = names; name && *name; name++) {
        g_autofree char *state = path_join(states, *name);
        struct stat st;
        if (file_stat_at(AT_FDCWD, state, &st) && S_ISDIR(st.st_mode) &&
            !migrate_state(store, checkout, state,
                           current && g_str_equal(path_name(current), *name), error))
            return FALSE;
    }
    rmdir(states);
    unlink(link);
    unlink(scan);
    return TRUE;
}

gboolean migrate_store(const char *path, const char *format, GError **error)
{
    auto_fd int lock = lock_dir(path, LOCK_EX);
    g_autofree char *file = path_join(path, "format");
    g_autofree char *present = file_read_text(file);
    if (present && g_str_has_prefix(format, present))
        return TRUE;
    Store store = {.path = (char *)path};
    g_autofree char *checkouts = path_join(path, "checkouts");
    g_auto(GStrv) names = dir_list_at(AT_FDCWD, checkouts);
    /* Every run holds a shared lock on its checkout's directory. */
    for (guint pass = 0; pass < 2; pass++) {
        for (char **name = names; name && *name; name++) {
            g_autofree char *checkout = path_join(checkouts, *name);
            auto_fd int held = lock_dir(checkout, LOCK_EX | LOCK_NB);
            if (held < 0 && errno == EWOULDBLOCK)
                return error_set(error,
                                 "an earlier berth is still using the store '%s'; let its runs "
                                 "end, and the store is upgraded then",
                                 path);
            if (pass > 0 && held >= 0 && !migrate_checkout(&store, checkout, error))
                return error_prefix(error, "cannot upgrade the store '%s'", path);
        }
    }
    return (syncfs(lock) == 0 || error_errno(error, "cannot upgrade the store '%s'", path)) &&
           file_replace(file, format, strlen(format), error);
}
