#include "remote/helper/storage_open.h"

#include "remote/helper/directory.h"
#include "remote/helper/http.h"
#include "remote/helper/s3.h"

Storage *storage_open(const char *url, gint64 patience_ms, Observer *observer, GError **error)
{
    const char *scheme = g_uri_peek_scheme(url);
    Storage *storage = NULL;
    if (g_strcmp0(scheme, "file") == 0) {
        storage = directory_open(url, patience_ms, error);
    } else {
        Endpoint endpoint = {.patience_ms = patience_ms};
        if ((g_strcmp0(scheme, "s3") == 0 ? s3_describe : http_describe)(url, &endpoint, error))
            storage = http_open(&endpoint, error);
        endpoint_clear(&endpoint);
    }
    if (storage)
        storage->observer = observer;
    return storage;
}
