/* Where the environment puts berth's own files. They need not exist. */
#pragma once

char *places_store(void);
/* The user's config file. */
char *places_config(void);
