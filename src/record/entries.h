/* The record's entries. Every write or removal adds a version, and no version ever changes. Nothing
 * here filters: that is the work of view.h. */
#pragma once

#include "policy/clearance.h"
#include "record/content.h"

enum {
    ENTRIES_MAX_SUMMARY = 1024
};

#define ENTRIES_NOW G_MAXINT64

typedef struct {
    gint64 id; /* counts over the whole record; 0 for no version */
    char domain[RECORD_MAX_NAME + 1];
    char name[RECORD_MAX_NAME + 1];
    gint64 number; /* counts from 1 for each entry */
    Label label;
    char summary[ENTRIES_MAX_SUMMARY + 1];
    char hash[65]; /* "" for a removal */
    gint64 size;
    gint64 time;  /* nanoseconds */
    char run[32]; /* the run that wrote this version, or "" */
} Version;

static inline gboolean version_exists(const Version *version)
{
    return version->id && *version->hash;
}

/* Sets the domain and the name from "DOMAIN/NAME", and clears the rest. */
gboolean version_parse_path(const char *path, Version *version, GError **error);

/* Sets *version to the entry's last version with an id up to `horizon` and a number up to
 * `number`. */
gboolean entries_find(Database *database, const char *domain, const char *name, gint64 horizon,
                      gint64 number, Version *version, GError **error);
gboolean entries_find_by_id(Database *database, gint64 id, Version *version, GError **error);

/* The highest label that the entry has had from this version on. */
gboolean entries_highest_since(Database *database, const Version *version, Label *label,
                               GError **error);

/* The id of the last change to anything. */
gboolean entries_newest(Database *database, gint64 *id, GError **error);

/* These call `take` until it returns FALSE, and include removals. */
typedef gboolean (*VersionFunc)(const Version *version, gpointer data);

/* The last version of each entry of a domain, by name; or every version. */
gboolean entries_list(Database *database, const char *domain, gboolean every, VersionFunc take,
                      gpointer data, GError **error);

/* The versions that hold all the words of `query`, best first. */
gboolean entries_search(Database *database, const char *query, VersionFunc take, gpointer data,
                        GError **error);

/* The words of a found version around those of the query. */
char *entries_excerpt(Database *database, const char *query, gint64 id, GError **error);

GPtrArray *entries_list_domains(Database *database, GError **error);

typedef struct {
    const char *label;   /* NULL for the default, which never lowers the entry's label */
    const char *summary; /* NULL to keep the entry's summary */
    const char *run;     /* "" on the host */
    Label floor;         /* the highest label that the writer has read */
    Label clearance;     /* an entry above this cannot be replaced */
} Writing;

/* Call it in a transaction. Adds a version, or a removal if `content` is NULL. A write on the host
 * that changes nothing adds none. `version` comes with a domain and a name, and is set to the
 * entry's last version. */
gboolean entries_add(Database *database, const Writing *writing, const Content *content,
                     Version *version, GError **error);

/* entries_add() in a transaction of its own. */
gboolean entries_write(Database *database, const Writing *writing, const Content *content,
                       Version *version, GError **error);
