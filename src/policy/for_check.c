#include "policy/for_check.h"

#include "base/path.h"
#include "policy/presets.h"
#include "policy/resolve.h"
#include "policy/rules.h"
#include "policy/widening.h"

typedef struct {
    const Checkout *checkout;
    const Settings *asked;    /* the settings given for checks, by "check" sections and flags */
    const Settings *baseline; /* what is in force without the config in question */
    gboolean is_users;
} Selection;

static char *find_place(const Setting *setting)
{
    g_autofree char *typed = setting_path(setting);
    return resolve_to_path(typed);
}

static gboolean is_below_write_grant(const Setting *setting, const Settings *asked)
{
    g_autofree char *place = find_place(setting);
    const Setting *grant;
    for (guint i = 0; (grant = settings_next(asked, KEY_READ_WRITE, &i));) {
        g_autofree char *writable = find_place(grant);
        if (path_below(place, writable))
            return TRUE;
    }
    return FALSE;
}

static gboolean judge(const Selection *selection, const Setting *setting, gboolean *is_taken,
                      GError **error)
{
    const KeyInfo *info = key_info(setting->key);
    *is_taken =
        info->in_checks == CHECKS_ALWAYS ||
        (info->in_checks == CHECKS_FROM_USER && selection->is_users) ||
        (info->trust == TRUST_UNLESS_SOURCE && is_below_write_grant(setting, selection->asked));
    if (*is_taken || info->in_checks == CHECKS_NEVER)
        return TRUE;
    gboolean widens;
    if (!widening_judge(setting, selection->baseline, selection->baseline, selection->checkout,
                        &widens, error))
        return FALSE;
    if (widens || info->in_checks != CHECKS_IF_PUBLIC) {
        *is_taken = !widens;
        return TRUE;
    }
    return selection->is_users ||
           checkout_has_sources(selection->checkout, CONFIG_NAME, is_taken, error);
}

static gboolean take(const Selection *selection, const Settings *config, Settings *taken,
                     GError **error)
{
    for (guint i = 0; i < config->len; i++) {
        Setting *setting = config->pdata[i];
        gboolean is_taken = FALSE;
        if (setting->section == SECTION_TOP && !judge(selection, setting, &is_taken, error))
            return FALSE;
        if (is_taken)
            g_ptr_array_add(taken, setting);
    }
    return TRUE;
}

/* A run has no limits by default, but a check has, so a config's may be the wider ones. */
static Settings *list_default_limits(void)
{
    Settings *limits = settings_new();
    for (Key key = 0; key < KEY_COUNT; key++) {
        g_autofree char *text =
            key_is_limit(key) ? presets_text("check", key_info(key)->name) : NULL;
        if (text)
            settings_add(limits, key, text, ORIGIN_DEFAULT, NULL, NULL);
    }
    return limits;
}

Settings *for_check_select(const Settings *user, const Settings *repository, const Settings *flags,
                           const Checkout *checkout, GError **error)
{
    g_autoptr(Settings) asked = g_ptr_array_new();
    settings_view_section(asked, user, SECTION_CHECK);
    settings_view_section(asked, repository, SECTION_CHECK);
    settings_view_section(asked, flags, SECTION_TOP);

    g_autoptr(Settings) limits = list_default_limits();
    g_autoptr(Settings) baseline = g_ptr_array_new();
    g_autoptr(Settings) taken = g_ptr_array_new();
    Selection selection = {
        .checkout = checkout, .asked = asked, .baseline = baseline, .is_users = TRUE};
    g_ptr_array_extend(baseline, limits, NULL, NULL);
    if (!take(&selection, user, taken, error))
        return NULL;
    g_ptr_array_extend(baseline, taken, NULL, NULL);
    selection.is_users = FALSE;
    if (!take(&selection, repository, taken, error))
        return NULL;
    g_ptr_array_extend(taken, asked, NULL, NULL);
    return g_steal_pointer(&taken);
}
