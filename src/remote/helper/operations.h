/* What berth can ask of its helper. Each takes a request and returns an answer; the callers in
 * remote/client say what the fields mean. Paths in a request are written by json_bytes(). */
#pragma once

#include "base/json.h"
#include "remote/helper/storage.h"

json_t *operation_look_up(Storage *storage, const json_t *request, GError **error);
json_t *operation_fetch(Storage *storage, const json_t *request, GError **error);
json_t *operation_push(Storage *storage, const json_t *request, GError **error);
