/* The AWS profile that the environment selects. Its settings are found as the AWS CLI finds them:
 * in a variable, else in the credentials file, else in the config file. */
#pragma once

#include "base/json.h"
#include "remote/helper/http.h"

typedef struct {
    char *name;
    gboolean is_named; /* a variable has selected the profile */
    char *region;
    json_t *credentials; /* its section in each file, or NULL */
    json_t *config;
    json_t *services; /* the section that its setting "services" names, or NULL */
} AwsProfile;

AwsProfile *aws_profile_load(GError **error);
void aws_profile_free(AwsProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AwsProfile, aws_profile_free)

/* A copy of a setting, or NULL. `variable` may be NULL. */
char *aws_profile_get(const AwsProfile *profile, const char *variable, const char *name);

/* Sets `authorities`, and `base` if an address is configured for `service`, such as "s3". */
gboolean aws_profile_find_endpoint(const AwsProfile *profile, const char *service,
                                   Endpoint *endpoint, GError **error);

/* What Amazon's host names end with in the profile's region. */
const char *aws_profile_domain(const AwsProfile *profile);
