/* What every unit test includes, in the order that cmocka needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

/* Up to `most` of the NULL-terminated `words`, picked at random and joined. */
static inline char *random_words(GRand *random, const char *const *words, const char *separator,
                                 int most)
{
    GString *text = g_string_new(NULL);
    int count = g_rand_int_range(random, 1, most + 1);
    for (int i = 0; i < count; i++) {
        g_string_append(text, i ? separator : "");
        g_string_append(text,
                        words[g_rand_int_range(random, 0, (int)g_strv_length((char **)words))]);
    }
    return g_string_free(text, FALSE);
}
