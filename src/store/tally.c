#include "store/tally.h"

#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

Tally tally_read(const Store *store)
{
    g_autofree char *file = path_join(store->path, "tally.json");
    g_autoptr(json_t) json = json_read(file);
    return (Tally){json_get_integer(json, "warm"), json_get_integer(json, "cold"),
                   json_get_integer(json, "saved_ms")};
}

void tally_add(const Store *store, gboolean warm, gint64 saved_ms)
{
    g_autofree char *file = path_join(store->path, "tally.json");
    auto_fd int fd = file_open_at(AT_FDCWD, file, O_WRONLY | O_CREAT, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return;
    Tally tally = tally_read(store);
    g_autoptr(json_t) json =
        json_pack("{si sI sI sI}", "version", JSON_FORMAT_VERSION, "warm",
                  (json_int_t)tally.warm + (warm != 0), "cold", (json_int_t)tally.cold + !warm,
                  "saved_ms", (json_int_t)tally.saved_ms + saved_ms);
    g_autofree char *text = json_format(json, JSON_COMPACT);
    if (fd_write_all(fd, text, strlen(text)) && ftruncate(fd, (off_t)strlen(text)) < 0)
        unlink(file);
}
