/* Tries what berth needs of the machine. */
#pragma once

#include "base/json.h"

/* An array of JSON objects: name, ok, required, and for a failure its cause and cure. */
json_t *doctor_examine(void);
