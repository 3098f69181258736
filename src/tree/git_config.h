/* The few of the host's git settings that a run may know. Each is picked by its name, and none can
 * hold an address, a command or a secret. */
#pragma once

#include "tree/checkout.h"

/* Starts git, whose output is the `settings` of the calls below. */
Git *git_config_start(const Checkout *checkout, GError **error);

/* The last value of the git setting `key`, which is in lower case except for a subsection; or
 * NULL. */
const char *git_config_get(GBytes *settings, const char *key);

/* Appends one setting to the text of a config file. */
void git_config_append(GString *text, const char *key, const char *value);

/* Appends the settings that say how the repository is stored. */
void git_config_append_format(GString *text, GBytes *settings);

/* Appends what decides whether git finds a file modified or a submodule up to date. */
void git_config_append_checkout(GString *text, GBytes *settings);

/* The user's name and address, as the text of a config file. */
char *git_config_describe_user(GBytes *settings);

/* The names of the clean filters. */
GPtrArray *git_config_list_filters(GBytes *settings);

/* The user's own file of ignore rules or attributes: the one that `key` names, or else `name` in
 * git's directory of the user's config. A path in the checkout is returned relative to it. */
char *git_config_find_file(const Checkout *checkout, GBytes *settings, const char *key,
                           const char *name);
