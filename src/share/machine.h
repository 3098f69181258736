/* What has to agree between two machines, beyond the fingerprint. */
#pragma once

#include "base/json.h"
#include "policy/settings.h"
#include "store/manifest.h"

/* A JSON object with "system", the development packages' versions by name, and "cpu", its
 * features. */
json_t *machine_describe(const Settings *settings, GError **error);

/* Why outputs that were made `there` are of no use `here`; NULL if they are. Sets *part. */
char *machine_find_mismatch(const json_t *here, const json_t *there, const char **part);

/* The id of the development packages, or of the name that the config gives this machine's image. */
char *machine_name_system(const Store *store, const Settings *settings);

/* Adds this processor's features to those that the manifest's outputs may use. */
void machine_note_cpu(const Store *store, Manifest *manifest);
