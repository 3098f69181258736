#include "store/tally.h"

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

static Tally from_json(const json_t *json)
{
    return (Tally){json_get_integer(json, "warm"), json_get_integer(json, "cold"),
                   json_get_integer(json, "saved_ms")};
}

Tally tally_read(const Store *store)
{
    g_autofree char *file = path_join(store->path, "tally.json");
    g_autoptr(json_t) json = json_read_locked(file);
    return from_json(json);
}

void tally_add(const Store *store, gboolean warm, gint64 saved_ms)
{
    g_autofree char *file = path_join(store->path, "tally.json");
    auto_fd int lock = json_lock(file);
    g_autoptr(json_t) before = json_read(file);
    Tally tally = from_json(before);
    g_autoptr(json_t) json = json_pack("{sI sI sI}", "warm", (json_int_t)tally.warm + (warm != 0),
                                       "cold", (json_int_t)tally.cold + !warm, "saved_ms",
                                       (json_int_t)tally.saved_ms + saved_ms);
    json_overwrite(lock, json);
}
