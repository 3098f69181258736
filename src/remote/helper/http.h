/* A remote that speaks GET, HEAD and PUT. */
#pragma once

#include "remote/helper/storage.h"

/* The characters allowed in the name of a bucket or a region. */
#define ENDPOINT_NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._"

/* Where requests go, and how they prove who sends them. All but `base` may be NULL. */
typedef struct {
    char *base;
    char *authorities; /* a file of certificates */
    char *header;      /* a whole line, with a token in it */
    char *signing;     /* libcurl's description of a SigV4 scope */
    char *region;      /* set for S3 alone */
    char *user;
    char *password;
    gboolean netrc;
    gint64 patience_ms;
} Endpoint;

void endpoint_clear(Endpoint *endpoint);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Endpoint, endpoint_clear)

/* The first of these variables that is set to something, without surrounding white space. */
char *endpoint_read_variable(const char *name, const char *other);

/* Fills in an Endpoint from an http or https URL and the environment. */
gboolean http_describe(const char *url, Endpoint *endpoint, GError **error);

/* Takes over the fields of `endpoint`. */
Storage *http_open(Endpoint *endpoint, GError **error);

/* Sends one URL-encoded form to `base` and returns the answer. Takes over the fields likewise. */
GBytes *http_post_form(Endpoint *endpoint, const char *form, GError **error);
