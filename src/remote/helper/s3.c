#include "remote/helper/s3.h"

#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "remote/helper/aws_keys.h"

static gboolean sign_in(const AwsProfile *profile, Endpoint *endpoint, GError **error)
{
    g_auto(AwsKeys) keys = {0};
    if (!aws_keys_find(profile, endpoint->patience_ms, &keys, error))
        return FALSE;
    if (keys.id)
        endpoint->signing = g_strdup_printf("aws:amz:%s:s3", profile->region);
    if (keys.token)
        endpoint->header = g_strconcat("x-amz-security-token: ", keys.token, NULL);
    endpoint->user = g_steal_pointer(&keys.id);
    endpoint->password = g_steal_pointer(&keys.secret);
    return TRUE;
}

static char *locate_bucket(const AwsProfile *profile, const char *server, const char *bucket)
{
    const char *domain = aws_profile_domain(profile);
    if (server)
        return path_join(server, bucket);
    /* Amazon's certificates do not cover a host name with a bucket's dots in it. */
    return strchr(bucket, '.')
               ? g_strdup_printf("https://s3.%s.%s/%s", profile->region, domain, bucket)
               : g_strdup_printf("https://%s.s3.%s.%s", bucket, profile->region, domain);
}

gboolean s3_describe(const char *url, Endpoint *endpoint, GError **error)
{
    const char *rest = url + strlen("s3://");
    g_autofree char *bucket = g_strndup(rest, strcspn(rest, "/"));
    g_autofree char *clean = g_canonicalize_filename(rest + strlen(bucket), "/");
    g_autofree char *prefix = g_uri_escape_string(clean, "/", FALSE);
    if (!*bucket || bucket[strspn(bucket, ENDPOINT_NAME_CHARACTERS)])
        return error_set(error, "'%s' is no name of a bucket", bucket);
    g_autoptr(AwsProfile) profile = aws_profile_load(error);
    if (!profile || !aws_profile_find_endpoint(profile, "s3", endpoint, error))
        return FALSE;
    g_autofree char *server = g_steal_pointer(&endpoint->base);
    g_autofree char *root = locate_bucket(profile, server, bucket);
    endpoint->base = path_join(root, prefix + strspn(prefix, "/"));
    endpoint->region = g_strdup(profile->region);
    return sign_in(profile, endpoint, error);
}
