#include "remote/helper/aws_profile.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "remote/helper/aws_file.h"

static char *find_file(const char *variable, const char *usual)
{
    g_autofree char *given = endpoint_read_variable(variable, NULL);
    const char *path = given ? given : usual;
    return g_str_has_prefix(path, "~/") ? path_join(g_get_home_dir(), path + 2) : g_strdup(path);
}

/* The last section of the config file that is headed [KIND NAME]. The name may be quoted. */
static json_t *find_section(json_t *config, const char *kind, const char *name)
{
    gboolean is_default = g_str_equal(kind, "profile") && g_str_equal(name, "default");
    const char *heading;
    json_t *section, *found = NULL;
    json_object_foreach (config, heading, section) {
        g_auto(GStrv) words = NULL;
        if (g_shell_parse_argv(heading, NULL, &words, NULL) &&
            (g_strv_equal((const char *const *)words, (const char *[]){kind, name, NULL}) ||
             (is_default && g_str_equal(heading, name))))
            found = section;
    }
    return json_incref(found);
}

static const json_t *find_setting(const AwsProfile *profile, const char *name)
{
    const json_t *value = json_object_get(profile->credentials, name);
    return value ? value : json_object_get(profile->config, name);
}

char *aws_profile_get(const AwsProfile *profile, const char *variable, const char *name)
{
    char *value = variable ? endpoint_read_variable(variable, NULL) : NULL;
    return value ? value : g_strdup(json_string_value(find_setting(profile, name)));
}

static gboolean read_sections(AwsProfile *profile, GError **error)
{
    g_autofree char *config_file = find_file("AWS_CONFIG_FILE", "~/.aws/config");
    g_autofree char *keys_file = find_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    g_autoptr(json_t) config = aws_file_read(config_file, error);
    g_autoptr(json_t) keys = config ? aws_file_read(keys_file, error) : NULL;
    if (!keys)
        return FALSE;
    profile->config = find_section(config, "profile", profile->name);
    profile->credentials = json_incref(json_object_get(keys, profile->name));
    if (profile->is_named && !profile->config && !profile->credentials)
        return error_set(error,
                         "AWS_PROFILE is '%s', but '%s' has no [profile %s] and '%s' no [%s]",
                         profile->name, config_file, profile->name, keys_file, profile->name);
    g_autofree char *services = aws_profile_get(profile, NULL, "services");
    profile->services = services ? find_section(config, "services", services) : NULL;
    return !services || profile->services ||
           error_set(error, "'%s' has no [services %s], which the AWS profile '%s' names",
                     config_file, services, profile->name);
}

static gboolean find_region(AwsProfile *profile, GError **error)
{
    char *region = endpoint_read_variable("AWS_REGION", NULL);
    if (!region)
        region = aws_profile_get(profile, "AWS_DEFAULT_REGION", "region");
    profile->region = region ? region : g_strdup("us-east-1");
    /* A line that is indented by mistake continues the value, and may hold a secret. */
    if (strchr(profile->region, '\n'))
        return error_set(error, "an indented line follows the region of the AWS profile '%s'",
                         profile->name);
    return !profile->region[strspn(profile->region, ENDPOINT_NAME_CHARACTERS)] ||
           error_set(error, "'%s' is no name of a region", profile->region);
}

AwsProfile *aws_profile_load(GError **error)
{
    char *name = endpoint_read_variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    g_autoptr(AwsProfile) profile = g_new(AwsProfile, 1);
    *profile = (AwsProfile){.name = name ? name : g_strdup("default"), .is_named = name != NULL};
    return read_sections(profile, error) && find_region(profile, error) ? g_steal_pointer(&profile)
                                                                        : NULL;
}

void aws_profile_free(AwsProfile *profile)
{
    g_free(profile->name);
    g_free(profile->region);
    json_decref(profile->credentials);
    json_decref(profile->config);
    json_decref(profile->services);
    g_free(profile);
}

static char *find_address(const AwsProfile *profile, const char *service)
{
    g_autofree char *upper = g_ascii_strup(service, -1);
    g_autofree char *variable = g_strconcat("AWS_ENDPOINT_URL_", upper, NULL);
    char *address = endpoint_read_variable(variable, "AWS_ENDPOINT_URL");
    /* The last is where the CLI's endpoint plugin looks, which some providers' manuals use. */
    const json_t *places[] = {
        json_object_get(json_object_get(profile->services, service), "endpoint_url"),
        find_setting(profile, "endpoint_url"),
        json_object_get(find_setting(profile, service), "endpoint_url")};
    for (gsize i = 0; !address && i < G_N_ELEMENTS(places); i++)
        address = g_strdup(json_string_value(places[i]));
    return address;
}

static gboolean is_plain_url(const char *url)
{
    const char *scheme = g_uri_peek_scheme(url);
    return (g_strcmp0(scheme, "http") == 0 || g_strcmp0(scheme, "https") == 0) &&
           !strpbrk(url, " \t\n?#");
}

gboolean aws_profile_find_endpoint(const AwsProfile *profile, const char *service,
                                   Endpoint *endpoint, GError **error)
{
    g_autofree char *ignore = aws_profile_get(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                                              "ignore_configured_endpoint_urls");
    endpoint->authorities = aws_profile_get(profile, "AWS_CA_BUNDLE", "ca_bundle");
    if (ignore && g_ascii_strcasecmp(ignore, "true") == 0)
        return TRUE;
    endpoint->base = find_address(profile, service);
    if (!endpoint->base && json_object_get(profile->services, "endpoint_url"))
        return error_set(error,
                         "in the services of the AWS profile '%s', endpoint_url must be indented "
                         "below a line such as '%s ='",
                         profile->name, service);
    return !endpoint->base || is_plain_url(endpoint->base) ||
           error_set(error,
                     "AWS_ENDPOINT_URL, or the endpoint_url of the AWS profile '%s', must start "
                     "with https:// or http:// and have nothing after the address",
                     profile->name);
}

const char *aws_profile_domain(const AwsProfile *profile)
{
    return g_str_has_prefix(profile->region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}
