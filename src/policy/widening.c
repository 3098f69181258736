#include "policy/widening.h"

#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/config.h"
#include "policy/resolve.h"

char *widening_describe(const Setting *setting, const Checkout *checkout)
{
    const char *name = key_info(setting->key)->name;
    if (!key_info(setting->key)->is_path)
        return g_strdup_printf("%s: %s", name, setting->value);
    g_autofree char *typed = setting_path(setting);
    g_autofree char *path = resolve_to_path(typed);
    const char *inner = path_below(path, checkout->root);
    return g_strdup_printf("%s: %s%s", name, inner ? "./" : "", inner ? inner : path);
}

/* Making sources read-only shows nothing new. */
static gboolean shows_more(const Setting *setting, const Checkout *checkout, gboolean *widens,
                           GError **error)
{
    g_autofree char *typed = setting_path(setting);
    g_autoptr(Resolved) resolved = resolve_path(typed);
    const char *inner = resolved->hops->len ? NULL : path_below(resolved->path, checkout->root);
    gboolean is_source = inner && !*inner;
    if (inner && *inner && !checkout_has_sources(checkout, inner, &is_source, error))
        return FALSE;
    *widens = !is_source;
    return TRUE;
}

/* Whether the setting may widen a run, as far as can be told without looking at the checkout. */
static gboolean may_widen(const Setting *setting, const Settings *repository, const Settings *user)
{
    Key key = setting->key;
    gboolean on = g_str_equal(setting->value, "true");
    const Setting *overridden = settings_last(user, key);
    switch (key_info(key)->trust) {
    case TRUST_NEEDLESS:
    case TRUST_IDENTITY:
    case TRUST_DENIAL:
        return FALSE;
    case TRUST_IF_PASSED_ON:
        return !strchr(setting->value, '=');
    case TRUST_IF_ON:
        return on;
    case TRUST_IF_SHARED:
        return g_str_equal(setting->value, "shared");
    case TRUST_IF_BACK_ON:
        return on && !settings_boolean(user, key);
    case TRUST_LABEL:
        return label_from_name(setting->value) > settings_label(user, key);
    case TRUST_LIMIT:
        return overridden && setting->number > overridden->number;
    case TRUST_UNLESS_ISOLATING:
        return !backend_find(setting->value)->isolates;
    case TRUST_UNLESS_LOGGED:
        return !g_str_equal(setting->value, "live");
    case TRUST_SIGNERS: /* the first public keys narrow; further ones widen */
        return overridden || settings_last(repository, KEY_REMOTE);
    case TRUST_ALWAYS:
    case TRUST_UNLESS_SOURCE:
        break;
    }
    return TRUE;
}

gboolean widening_judge(const Setting *setting, const Settings *repository, const Settings *user,
                        const Checkout *checkout, gboolean *widens, GError **error)
{
    *widens = may_widen(setting, repository, user);
    return key_info(setting->key)->trust != TRUST_UNLESS_SOURCE ||
           shows_more(setting, checkout, widens, error);
}

static gboolean is_guard(const Setting *setting)
{
    TrustClass trust = key_info(setting->key)->trust;
    return trust == TRUST_DENIAL || trust == TRUST_UNLESS_SOURCE || trust == TRUST_LABEL;
}

Widening *widening_find(const Settings *repository, const Settings *user, const Checkout *checkout,
                        GError **error)
{
    g_autoptr(Widening) widening = g_new(Widening, 1);
    *widening =
        (Widening){.grants = strings_new(), .origins = strings_new(), .guards = strings_new()};
    g_autoptr(Settings) repository_top = g_ptr_array_new();
    g_autoptr(Settings) user_top = g_ptr_array_new();
    settings_view_section(repository_top, repository, SECTION_TOP);
    settings_view_section(user_top, user, SECTION_TOP);
    Hasher whole;
    hasher_init(&whole);
    for (guint i = 0; i < repository->len; i++) {
        const Setting *setting = repository->pdata[i];
        g_autofree char *text = widening_describe(setting, checkout);
        if (setting->section == SECTION_CHECK) {
            g_autofree char *qualified = g_strconcat("check.", text, NULL);
            hasher_add_text(&whole, qualified);
            continue;
        }
        hasher_add_text(&whole, text);
        gboolean widens;
        if (!widening_judge(setting, repository_top, user_top, checkout, &widens, error))
            return NULL;
        if (widens) {
            g_ptr_array_add(widening->grants, g_steal_pointer(&text));
            g_ptr_array_add(widening->origins, g_strdup(setting->origin));
        } else if (is_guard(setting)) {
            g_ptr_array_add(widening->guards, g_steal_pointer(&text));
        }
    }
    widening->whole = hash_to_hex(hasher_finish(&whole));
    return g_steal_pointer(&widening);
}

void widening_free(Widening *widening)
{
    g_ptr_array_unref(widening->grants);
    g_ptr_array_unref(widening->origins);
    g_ptr_array_unref(widening->guards);
    g_free(widening->whole);
    g_free(widening);
}

static gboolean is_in_force(const Setting *setting, const Settings *settings)
{
    return key_info(setting->key)->type == VALUE_LIST ||
           setting == settings_last(settings, setting->key);
}

static gboolean has_item(const Settings *settings, const Setting *item)
{
    const Setting *other;
    for (guint i = 0; (other = settings_next(settings, item->key, &i));)
        if (g_str_equal(other->value, item->value) && is_in_force(other, settings))
            return TRUE;
    return FALSE;
}

static gboolean is_kept(const Setting *old, const Settings *now)
{
    const Setting *last = settings_last(now, old->key);
    switch (key_info(old->key)->trust) {
    case TRUST_IDENTITY:
    case TRUST_DENIAL:
    case TRUST_UNLESS_SOURCE:
    case TRUST_UNLESS_ISOLATING:
    case TRUST_SIGNERS:
        return has_item(now, old);
    case TRUST_IF_ON:
    case TRUST_IF_BACK_ON:
        return g_str_equal(old->value, "true") || has_item(now, old);
    case TRUST_LABEL:
        return last && label_from_name(last->value) <= label_from_name(old->value);
    case TRUST_LIMIT:
        return last && last->number <= old->number;
    case TRUST_ALWAYS:
    case TRUST_NEEDLESS:
    case TRUST_IF_PASSED_ON:
    case TRUST_IF_SHARED:
    case TRUST_UNLESS_LOGGED:
        break;
    }
    return TRUE;
}

static gboolean is_loosening_addition(const Setting *setting, const Settings *old)
{
    TrustClass trust = key_info(setting->key)->trust;
    return (trust == TRUST_IDENTITY || trust == TRUST_SIGNERS) && !has_item(old, setting);
}

static gboolean loosens(const Settings *old, const Settings *now)
{
    for (guint i = 0; i < old->len; i++)
        if (is_in_force(old->pdata[i], old) && !is_kept(old->pdata[i], now))
            return TRUE;
    for (guint i = 0; i < now->len; i++)
        if (is_in_force(now->pdata[i], now) && is_loosening_addition(now->pdata[i], old))
            return TRUE;
    return FALSE;
}

gboolean widening_loosens_config(const char *checkout, const char *workspace)
{
    g_autofree char *old_file = path_join(checkout, CONFIG_NAME);
    g_autofree char *new_file = path_join(workspace, CONFIG_NAME);
    g_autoptr(Settings) old = settings_new();
    g_autoptr(Settings) now = settings_new();
    if (g_file_test(new_file, G_FILE_TEST_IS_SYMLINK))
        return TRUE;
    config_read(old_file, checkout, old, NULL);
    config_read(new_file, checkout, now, NULL);
    /* First as runs see the files, then with what checks put on top. */
    g_autoptr(Settings) old_view = g_ptr_array_new();
    g_autoptr(Settings) now_view = g_ptr_array_new();
    for (Section section = SECTION_TOP; section <= SECTION_CHECK; section++) {
        settings_view_section(old_view, old, section);
        settings_view_section(now_view, now, section);
        if (loosens(old_view, now_view))
            return TRUE;
    }
    return FALSE;
}
