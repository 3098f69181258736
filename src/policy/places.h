/* Where the environment puts berth's own files. They need not exist. */
#pragma once

char *places_store(void);
/* The user's config file. */
char *places_config(void);
char *places_signing_key(void);

/* A path relative to the directory of the running program. */
char *places_beside_program(const char *path);

/* The root of the checkout whose runs would take a file in the resolved `dir` for a source, or
 * NULL. */
char *places_find_checkout(const char *dir);
