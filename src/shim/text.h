/* Strings without the heap or stdio, neither of which a signal handler may use. */
#pragma once

#include <stdbool.h>
#include <string.h>

enum {
    TEXT_MAX_DIGITS = 10
};

/* What follows `prefix`, or NULL. */
static inline const char *text_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Returns the new end, like stpcpy(). */
static inline char *text_put_number(char *end, unsigned number)
{
    if (number >= 10)
        end = text_put_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    *end = 0;
    return end;
}

/* Writes the first `size` bytes of `dir`, a slash and `name`. False if that does not fit. */
static inline bool text_join(char *buffer, size_t room, const char *dir, size_t size,
                             const char *name)
{
    if (size + 1 + strlen(name) >= room)
        return false;
    char *end = mempcpy(buffer, dir, size);
    *end = '/';
    stpcpy(end + 1, name);
    return true;
}
