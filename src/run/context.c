#include "run/context.h"

Context *context_new(const char *directory, const Settings *flags, Observer *observer,
                     GError **error)
{
    g_autoptr(Context) context = g_new0(Context, 1);
    context->observer = observer;
    context->directory = g_strdup(directory);
    context->settings = settings_new();
    context->checkout = checkout_find(directory, error);
    if (!context->checkout)
        return NULL;
    for (guint i = 0; i < flags->len; i++) {
        const Setting *flag = flags->pdata[i];
        if (!settings_add(context->settings, flag->key, flag->value, flag->origin, directory,
                          error))
            return NULL;
    }
    return g_steal_pointer(&context);
}

void context_free(Context *context)
{
    g_free(context->directory);
    g_clear_pointer(&context->checkout, checkout_free);
    g_ptr_array_unref(context->settings);
    g_clear_pointer(&context->policy, policy_free);
    g_clear_pointer(&context->store, store_free);
    g_free(context);
}

gboolean context_resolve_policy(Context *context, GError **error)
{
    context->policy =
        policy_resolve(context->settings, context->checkout, context->directory, error);
    return context->policy != NULL;
}

gboolean context_open_store(Context *context, GError **error)
{
    context->store = store_open(error);
    return context->store &&
           store_attach(context->store, context->checkout,
                        settings_text(context->settings, KEY_PROJECT, NULL), error);
}
