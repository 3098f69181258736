#include "policy/linked_inputs.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"
#include "policy/typed_path.h"

static gboolean follow(Policy *policy, const Setting *setting, Settings *grants, GError **error)
{
    g_autofree char *inner = typed_path_in_checkout(policy, setting, NULL);
    g_autofree char *link = path_join(policy->checkout, inner);
    g_autoptr(Resolved) target = resolve_path(link);
    const char *own = path_below(target->path, policy->checkout);
    int failure = resolve_is_closed(link) ? EACCES : target->failure;
    /* A config file applies to every checkout, and not every checkout has every ignored file. */
    if (failure == ENOENT && !g_str_has_prefix(setting->origin, "flag"))
        return TRUE;
    if (failure)
        return error_set(error, "%s", g_strerror(failure));
    if (path_has_git(target->path) || path_below(policy->checkout, target->path))
        return error_set(error, "it leads to a .git, or to the whole checkout");

    gboolean is_file = g_file_test(target->path, G_FILE_TEST_IS_REGULAR);
    if (!is_file && !g_file_test(target->path, G_FILE_TEST_IS_DIR))
        return error_set(error, "it leads to neither a file nor a directory");
    if (is_file && !policy->live) {
        g_ptr_array_add(policy->scope->followed, g_steal_pointer(&inner));
        g_ptr_array_add(policy->scope->followed, g_strdup(target->path));
    } else if (own) {
        strings_add_once(policy->scope->inputs, own);
    } else {
        return settings_add(grants, KEY_READ_ONLY, link, setting->origin, "/", error);
    }
    return TRUE;
}

Settings *linked_inputs_follow(Policy *policy, const Settings *settings, GError **error)
{
    g_autoptr(Settings) grants = settings_new();
    const Setting *setting;
    for (guint i = 0; !policy->hermetic && (setting = settings_next(settings, KEY_INPUT, &i));)
        if (setting->is_users_link && !follow(policy, setting, grants, error) &&
            !error_prefix(error, "cannot follow the input '%s' (%s)", setting->value,
                          setting->origin))
            return NULL;
    return g_steal_pointer(&grants);
}

void linked_inputs_remark(Policy *policy, const Settings *settings)
{
    const Setting *setting;
    for (guint i = 0; (setting = settings_next(settings, KEY_INPUT, &i));) {
        if (!setting->link_doubt)
            continue;
        g_autofree char *inner = typed_path_in_checkout(policy, setting, NULL);
        g_autofree char *link = path_join(policy->checkout, inner);
        g_autofree char *target = resolve_to_path(link);
        const Rule *rule = rules_find(policy->rules, target);
        if (!path_below(target, policy->checkout) && !(rule && rule_shows_host(rule)))
            g_ptr_array_add(policy->remarks,
                            g_strdup_printf("the input '%s' is a link to '%s', and is not "
                                            "followed, as %s; --ro would follow it",
                                            setting->value, target, setting->link_doubt));
    }
}
