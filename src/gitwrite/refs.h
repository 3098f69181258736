/* Refs and their logs as text, which a command may have written. `id_length` is the length of a git
 * object's id in hexadecimal. */
#pragma once

#include <glib.h>

#define REFS_BRANCHES "refs/heads/"
#define REFS_STASH "refs/stash"

/* Name -> id, sorted. */
typedef GTree Refs;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Refs, g_tree_unref)
Refs *refs_new(void);

/* Whether the name is below refs/, and git-check-ref-format(1) allows it. */
gboolean refs_is_name(const char *name);

/* The id that `text` starts with, if white space or the end follows; else NULL. All zeros is none.
 */
char *refs_parse_id(const char *text, gsize id_length);

/* Adds the lines "ID NAME" of packed-refs or `git show-ref`, and passes over all others. */
void refs_parse_list(Refs *refs, const char *text, gsize id_length);

typedef struct {
    char *before;  /* an id, or NULL */
    char *after;   /* an id */
    char *stamp;   /* "NAME <ADDRESS> SECONDS ZONE" */
    char *message; /* neither text has a control character */
} LogEntry;

/* The well-formed entries of a reflog, oldest first. */
GPtrArray *refs_parse_log(const char *text, gsize id_length);
char *refs_format_log(const GPtrArray *log);
