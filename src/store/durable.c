#include "store/durable.h"

#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"

enum {
    GATHER_SECONDS = 3, /* runs that end within this time share one flush */
    LAG_SECONDS = 2,    /* between the mark and the flush */
};

Moment moment_now(void)
{
    Moment now = {.uptime = time_now(CLOCK_BOOTTIME)};
    g_autofree char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
    g_strlcpy(now.boot, boot ? boot : "", sizeof now.boot);
    return now;
}

json_t *moment_to_json(const Moment *moment)
{
    return json_pack("{ss sI}", "boot", moment->boot, "uptime", (json_int_t)moment->uptime);
}

Moment moment_from_json(const json_t *json)
{
    Moment moment = {.uptime = json_get_integer(json, "uptime")};
    g_strlcpy(moment.boot, json_get_string(json, "boot"), sizeof moment.boot);
    return moment;
}

gboolean durable_is_intact(const Store *store, const Moment *moment)
{
    Moment now = moment_now();
    if (g_str_equal(moment->boot, now.boot))
        return TRUE;
    g_autofree char *file = g_build_filename(store->path, "boots", moment->boot, NULL);
    g_autoptr(json_t) mark = json_read(file);
    return mark && moment->uptime < json_get_integer(mark, "uptime");
}

gboolean durable_is_pending(const Moment *moment)
{
    Moment now = moment_now();
    return g_str_equal(moment->boot, now.boot) &&
           now.uptime - moment->uptime < LAG_SECONDS * NS_PER_SECOND / 2;
}

/* FALSE if the store is deleted meanwhile. */
static gboolean wait_beside(int dir, int seconds)
{
    struct stat st;
    for (int i = 0; i < seconds * 4; i++) {
        g_usleep(G_USEC_PER_SEC / 4);
        if (fstat(dir, &st) < 0 || st.st_nlink == 0)
            return FALSE;
    }
    return TRUE;
}

static void flush_later(const char *boots, int lock)
{
    if (!wait_beside(lock, GATHER_SECONDS))
        return;
    flock(lock, LOCK_UN);
    Moment now = moment_now();
    if (!wait_beside(lock, LAG_SECONDS) || syncfs(lock) < 0)
        return;

    g_autofree char *file = path_join(boots, now.boot);
    g_autoptr(json_t) mark = moment_to_json(&now);
    json_object_set_new(mark, "version", json_integer(JSON_FORMAT_VERSION));
    g_autofree char *text = json_format(mark, JSON_COMPACT);
    g_file_set_contents_full(
        file, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, NULL);
}

void durable_schedule(const Store *store)
{
    g_autofree char *boots = path_join(store->path, "boots");
    dir_ensure(boots, NULL);
    auto_fd int lock = lock_dir(boots, LOCK_EX | LOCK_NB);
    if (lock >= 0 && lock_detach_with(lock)) {
        flush_later(boots, STDIN_FILENO);
        _exit(0);
    }
}
