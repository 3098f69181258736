#include "policy/clearance.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const char *const NAMES[] = {"public", "internal", "restricted"};

const char *label_name(Label label)
{
    return NAMES[label];
}

gboolean label_parse(const char *text, Label *label, GError **error)
{
    for (*label = LABEL_PUBLIC; *label < LABEL_RESTRICTED; ++*label)
        if (g_ascii_strcasecmp(text, NAMES[*label]) == 0)
            return TRUE;
    return g_ascii_strcasecmp(text, NAMES[*label]) == 0 ||
           error_set(error, "the label '%s' is not one of " LABEL_CHOICES, text);
}

Label label_from_name(const char *name)
{
    Label label;
    label_parse(name, &label, NULL);
    return label;
}

static gboolean check(const char *text, const char *kind, const char *reserved, GError **error)
{
    gsize length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
    if (length > RECORD_MAX_NAME)
        return error_set(error, "the %s '%.40s...' is longer than %d bytes", kind, text,
                         RECORD_MAX_NAME);
    if (length == 0 || text[length])
        return error_set(error, "the %s '%s' is not made of letters, digits, '-', '_' and '.'",
                         kind, text);
    if (*text == '.')
        return error_set(error, "the %s '%s' is hidden; start it without a dot", kind, text);
    return !g_str_equal(text, reserved) ||
           error_set(error, "the %s '%s' is reserved for berth's own use", kind, text);
}

gboolean record_check_domain(const char *domain, GError **error)
{
    return check(domain, "domain", RECORD_RECALLS, error);
}

gboolean record_check_name(const char *name, GError **error)
{
    return check(name, "name", RECORD_SUMMARIES, error);
}

Clearance clearance_new(Label label)
{
    return (Clearance){label, strings_new()};
}

void clearance_clear(Clearance *clearance)
{
    g_clear_pointer(&clearance->domains, g_ptr_array_unref);
}

void clearance_raise(Clearance *clearance, const Clearance *other)
{
    clearance->label = MAX(clearance->label, other->label);
    for (guint i = 0; i < other->domains->len; i++)
        strings_add_once(clearance->domains, other->domains->pdata[i]);
}

gboolean clearance_covers(const Clearance *granted, const Clearance *needed)
{
    for (guint i = 0; i < needed->domains->len; i++)
        if (!strings_contain(granted->domains, needed->domains->pdata[i]))
            return FALSE;
    return granted->label >= needed->label;
}

char *clearance_to_flags(const Clearance *needed)
{
    GString *flags = g_string_new(NULL);
    for (guint i = 0; i < needed->domains->len; i++)
        g_string_append_printf(flags, "--record %s ", (char *)needed->domains->pdata[i]);
    g_string_append_printf(flags, "--clearance %s", label_name(needed->label));
    return g_string_free(flags, FALSE);
}

json_t *clearance_add_to_json(const Clearance *clearance, json_t *object)
{
    json_object_set_new(object, "label", json_string(label_name(clearance->label)));
    json_object_set_new(object, "domains", json_bytes_array(clearance->domains));
    return object;
}

Clearance clearance_from_json(const json_t *object)
{
    Clearance clearance = clearance_new(json_object_get(object, "label")
                                            ? label_from_name(json_get_string(object, "label"))
                                            : LABEL_PUBLIC);
    json_to_bytes_array(json_object_get(object, "domains"), clearance.domains);
    return clearance;
}
