#include "policy/policy.h"

#include <string.h>

#include "base/text.h"
#include "policy/hosts.h"

static void limit_clear(Limit *limit)
{
    g_free(limit->text);
    g_free(limit->origin);
}

void policy_free(Policy *policy)
{
    g_free(policy->checkout);
    g_free(policy->hook_dir);
    g_free(policy->workspace);
    g_free(policy->directory);
    g_ptr_array_unref(policy->rules);
    g_ptr_array_unref(policy->idle);
    g_ptr_array_unref(policy->variables);
    g_ptr_array_unref(policy->exports);
    g_ptr_array_unref(policy->required_exports);
    g_ptr_array_unref(policy->to_create);
    g_ptr_array_unref(policy->missing);
    g_ptr_array_unref(policy->remarks);
    g_ptr_array_unref(policy->certificates);
    g_ptr_array_unref(policy->follows);
    scope_free(policy->scope);
    g_free(policy->net);
    g_ptr_array_unref(policy->hosts);
    for (guint i = 0; i < policy->published->len; i++)
        g_free(g_array_index(policy->published, PublishedPort, i).origin);
    g_array_unref(policy->published);
    clearance_clear(&policy->clearance);
    g_ptr_array_unref(policy->writable);
    limit_clear(&policy->timeout);
    limit_clear(&policy->memory);
    limit_clear(&policy->pids);
    g_free(policy->git_write);
    g_free(policy);
}

void policy_warn(Policy *policy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    strings_add_once(policy->remarks, text);
}
