#include "policy/quantity.h"

#include <string.h>

#include "base/error.h"

typedef struct {
    const char *names; /* the unit's names, each between two spaces */
    double factor;
} Unit;

static const struct {
    const char *example;
    double max;
    Unit units[6];
} QUANTITIES[] = {
    [QUANTITY_DURATION] =
        {"a duration such as 90s, 10m or 1h, up to a year",
         366 * 86400e3,
         {{" ms ", 1}, {"  s sec ", 1e3}, {" m min ", 60e3}, {" h ", 3600e3}, {" d ", 86400e3}}},
    [QUANTITY_SIZE] = {"a size such as 512M or 4G, up to 1024T",
                       0x1p50,
                       {{"  b ", 1},
                        {" k kb kib ", 0x1p10},
                        {" m mb mib ", 0x1p20},
                        {" g gb gib ", 0x1p30},
                        {" t tb tib ", 0x1p40}}},
    [QUANTITY_COUNT] = {"a whole number from 1 to 4194304", 4194304, {{"  ", 1}}},
};

/* Reads one number and its unit. Negative if there is none. */
static double read_term(Quantity quantity, const char **text)
{
    const char *allowed = quantity == QUANTITY_COUNT ? G_CSET_DIGITS : G_CSET_DIGITS ".";
    g_autofree char *digits = g_strndup(*text, strspn(*text, allowed));
    char *end;
    double number = g_ascii_strtod(digits, &end);
    if (!*digits || *end)
        return -1;
    const char *unit = *text + strlen(digits);
    unit += strspn(unit, " ");
    gsize length = strspn(unit, G_CSET_a_2_z);
    g_autofree char *name = g_strdup_printf(" %.*s ", (int)length, unit);
    *text = unit + length;
    if (length == 0 && **text)
        return -1;
    for (const Unit *known = QUANTITIES[quantity].units; known->names; known++)
        if (strstr(known->names, name))
            return number * known->factor;
    return -1;
}

gboolean quantity_parse(Quantity quantity, const char *text, gint64 *value, GError **error)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    const char *rest = lower;
    double total = 0, term;
    do {
        total += term = read_term(quantity, &rest);
        rest += strspn(rest, " ");
    } while (quantity == QUANTITY_DURATION && term >= 0 && *rest);
    if (term < 0 || *rest || total < 1 || total > QUANTITIES[quantity].max)
        return error_set(error, "'%s' is not %s", text, QUANTITIES[quantity].example);
    *value = (gint64)total;
    return TRUE;
}
