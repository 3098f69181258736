/* Stands in for the host's clean filters, such as Git LFS or git-crypt, so that git inside finds a
 * filtered file unchanged when it is.
 *
 * The real filters may need secrets, or a .git that they can write to. Nor can berth run them on
 * the host: one may be a script that a command has changed. So a script computes the pointers of
 * Git LFS, and answers for other filters from a table of what the host's git has seen them do. */
#pragma once

#include "tree/checkout.h"
#include "tree/sources.h"

/* The names of the script and its table in .git. */
#define CLEAN_FILTER_SCRIPT "berth-clean"
#define CLEAN_FILTER_TABLE "berth-cleaned"

/* Appends the settings that put the script in the place of `filters`, and adds it to `git_dir`. */
void clean_filter_add_script(const GPtrArray *filters, GString *config, const char *git_dir,
                             Sources *sources);

/* Adds the table for the repository at `prefix`, if its attributes name a filter that needs one.
 * `attributes` is the user's own file of them. The sources' tree has to be finished, and stays so.
 */
gboolean clean_filter_add_table(const GPtrArray *filters, const Checkout *checkout,
                                const char *prefix, const char *attributes, Sources *sources,
                                GError **error);
