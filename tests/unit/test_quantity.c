#include "unit.h"

#include "policy/quantity.h"

TEST(quantities_are_read_or_refused)
{
    static const struct {
        Quantity quantity;
        const char *text;
        gint64 value; /* 0 if it is refused */
    } rows[] = {
        {QUANTITY_DURATION, "90", 90000},
        {QUANTITY_DURATION, "1.5M", 90000},
        {QUANTITY_DURATION, "1h 30m", 5400000},
        {QUANTITY_DURATION, "250ms", 250},
        {QUANTITY_DURATION, "0", 0},
        {QUANTITY_DURATION, "-1s", 0},
        {QUANTITY_DURATION, "1,5s", 0},
        {QUANTITY_DURATION, "1 2", 0},
        {QUANTITY_DURATION, "1e9", 0},
        {QUANTITY_DURATION, "999d", 0},
        {QUANTITY_DURATION, "s", 0},
        {QUANTITY_DURATION, "1..5", 0},
        {QUANTITY_SIZE, "4G", 4LL << 30},
        {QUANTITY_SIZE, " 0.5 mib ", 1 << 19},
        {QUANTITY_SIZE, "4096", 4096},
        {QUANTITY_SIZE, "4G4M", 0},
        {QUANTITY_SIZE, "99999999999999T", 0},
        {QUANTITY_COUNT, "64", 64},
        {QUANTITY_COUNT, "1.5", 0},
        {QUANTITY_COUNT, "1k", 0},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        gint64 value = 0;
        gboolean read = quantity_parse(rows[i].quantity, rows[i].text, &value, NULL);
        if (read != (rows[i].value != 0) || value != rows[i].value)
            fail_msg("'%s' gave %lld", rows[i].text, (long long)value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantities_are_read_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
