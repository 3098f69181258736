#include "store/tally.h"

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
    auto_fd int lock = json_lock(file);
    Tally tally = tally_read(store);
    g_autoptr(json_t) json = json_pack("{sI sI sI}", "warm", (json_int_t)tally.warm + (warm != 0),
                                       "cold", (json_int_t)tally.cold + !warm, "saved_ms",
                                       (json_int_t)tally.saved_ms + saved_ms);
    json_overwrite(lock, json);
}
