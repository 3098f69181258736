/* The AWS access keys that sign requests to S3, from the source that the AWS CLI would take. If
 * berth cannot use that source, it is an error: a later one could be another identity. */
#pragma once

#include "remote/helper/aws_profile.h"

typedef struct {
    char *id;
    char *secret;
    char *token; /* of a session, or NULL */
} AwsKeys;

void aws_keys_clear(AwsKeys *keys);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AwsKeys, aws_keys_clear)

/* Leaves `keys` empty if nothing is configured. May run the profile's program, or ask STS. */
gboolean aws_keys_find(const AwsProfile *profile, gint64 patience_ms, AwsKeys *keys,
                       GError **error);
