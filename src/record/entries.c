#include "record/entries.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define COLUMNS "id, domain, versions.name, version, label, versions.summary, hash, size, time, run"

enum {
    MAX_QUERY = 1024,
    MAX_EXCERPT = 600,
};

gboolean version_parse_path(const char *path, Version *version, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", 2);
    if (!parts[0] || !parts[1])
        return error_set(error, "'%s' is not DOMAIN/NAME", path);
    if (!record_check_domain(parts[0], error) || !record_check_name(parts[1], error))
        return FALSE;
    *version = (Version){0};
    g_strlcpy(version->domain, parts[0], sizeof version->domain);
    g_strlcpy(version->name, parts[1], sizeof version->name);
    return TRUE;
}

static void copy_text(sqlite3_stmt *row, int column, char *into, gsize size)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    g_strlcpy(into, text ? text : "", size);
}

static gboolean take_version(sqlite3_stmt *row, gpointer data)
{
    Version *version = data;
    version->id = sqlite3_column_int64(row, 0);
    copy_text(row, 1, version->domain, sizeof version->domain);
    copy_text(row, 2, version->name, sizeof version->name);
    version->number = sqlite3_column_int64(row, 3);
    version->label = MIN((guint)sqlite3_column_int(row, 4), LABEL_RESTRICTED);
    copy_text(row, 5, version->summary, sizeof version->summary);
    copy_text(row, 6, version->hash, sizeof version->hash);
    version->size = sqlite3_column_int64(row, 7);
    version->time = sqlite3_column_int64(row, 8);
    copy_text(row, 9, version->run, sizeof version->run);
    return FALSE;
}

gboolean entries_find(Database *database, const char *domain, const char *name, gint64 horizon,
                      gint64 number, Version *version, GError **error)
{
    version->id = 0;
    return database_query(database, take_version, version, error,
                          "SELECT " COLUMNS " FROM versions WHERE domain = ? AND name = ? AND "
                          "+id <= ? AND version <= ? ORDER BY version DESC LIMIT 1",
                          "ttii", domain, name, horizon, number);
}

gboolean entries_find_by_id(Database *database, gint64 id, Version *version, GError **error)
{
    version->id = 0;
    return database_query(database, take_version, version, error,
                          "SELECT " COLUMNS " FROM versions WHERE id = ?", "i", id);
}

static gboolean take_number(sqlite3_stmt *row, gpointer number)
{
    *(gint64 *)number = sqlite3_column_int64(row, 0);
    return FALSE;
}

gboolean entries_newest(Database *database, gint64 *id, GError **error)
{
    return database_query(database, take_number, id, error, "SELECT max(id) FROM versions", "");
}

gboolean entries_highest_since(Database *database, const Version *version, Label *label,
                               GError **error)
{
    gint64 highest = LABEL_RESTRICTED;
    gboolean done = database_query(
        database, take_number, &highest, error,
        "SELECT max(label) FROM versions WHERE domain = ? AND name = ? AND version >= ?", "tti",
        version->domain, version->name, version->number);
    *label = MIN((guint)highest, LABEL_RESTRICTED);
    return done;
}

typedef struct {
    VersionFunc take;
    gpointer data;
} Listing;

static gboolean take_each(sqlite3_stmt *row, gpointer data)
{
    const Listing *listing = data;
    Version version;
    take_version(row, &version);
    return listing->take(&version, listing->data);
}

gboolean entries_list(Database *database, const char *domain, gboolean every, VersionFunc take,
                      gpointer data, GError **error)
{
    /* Beside max(), SQLite takes the other columns from the row that has the maximum. */
    return database_query(
        database, take_each, &(Listing){take, data}, error,
        every ? "SELECT " COLUMNS " FROM versions WHERE domain = ? ORDER BY name, version"
              : "SELECT " COLUMNS ", max(version) FROM versions WHERE domain = ? GROUP BY name "
                "ORDER BY name",
        "t", domain);
}

/* Each word becomes a phrase, so that nothing in it is an operator. */
static char *quote_query(const char *query, GError **error)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(query, -1);
    g_auto(GStrv) words = g_strsplit_set(g_strdelimit(valid, "\"", ' '), " \t\r\n", -1);
    for (char **word = words; *word; word++)
        if (**word)
            g_string_append_printf(quoted, "\"%s\" ", *word);
    if (quoted->len > 0 && strlen(query) <= MAX_QUERY)
        return g_string_free(g_steal_pointer(&quoted), FALSE);
    error_set(error, "a query is one or more words, of at most %d bytes together", MAX_QUERY);
    return NULL;
}

gboolean entries_search(Database *database, const char *query, VersionFunc take, gpointer data,
                        GError **error)
{
    g_autofree char *quoted = quote_query(query, error);
    return quoted && database_query(database, take_each, &(Listing){take, data}, error,
                                    "SELECT " COLUMNS " FROM search JOIN versions ON id = "
                                    "search.rowid WHERE search MATCH ? ORDER BY rank",
                                    "t", quoted);
}

static gboolean take_text(sqlite3_stmt *row, gpointer texts)
{
    const char *text = (const char *)sqlite3_column_text(row, 0);
    g_ptr_array_add(texts, g_strdup(text ? text : ""));
    return TRUE;
}

char *entries_excerpt(Database *database, const char *query, gint64 id, GError **error)
{
    g_autofree char *quoted = quote_query(query, error);
    g_autoptr(GPtrArray) texts = strings_new();
    if (!quoted ||
        !database_query(database, take_text, texts, error,
                        "SELECT substr(snippet(search, 2, '', '', '...', 40), 1, ?) FROM "
                        "search WHERE search MATCH ? AND rowid = ?",
                        "iti", (gint64)MAX_EXCERPT, quoted, id))
        return NULL;
    return strings_join(texts, "");
}

GPtrArray *entries_list_domains(Database *database, GError **error)
{
    g_autoptr(GPtrArray) domains = strings_new();
    return database_query(database, take_text, domains, error,
                          "SELECT DISTINCT domain FROM versions ORDER BY domain", "")
               ? g_steal_pointer(&domains)
               : NULL;
}

static gboolean settle(const Writing *writing, const Version *old, Version *next, GError **error)
{
    gboolean exists = version_exists(old);
    if (old->id && old->label > writing->clearance && !g_str_equal(old->run, writing->run))
        return error_set(error, "the entry is above this run's clearance");
    next->label = MAX(MAX(LABEL_INTERNAL, writing->floor),
                      exists || (old->id && *writing->run) ? old->label : LABEL_PUBLIC);
    if (writing->label && !label_parse(writing->label, &next->label, error))
        return FALSE;
    if (next->label < writing->floor)
        return error_set(error, "this run has read %s data, so it cannot write below that label",
                         label_name(writing->floor));

    if (*writing->run && old->id && next->label < old->label)
        return error_set(error, "the entry is %s, and a run cannot lower a label",
                         label_name(old->label));

    const char *summary = writing->summary                      ? writing->summary
                          : exists && next->label >= old->label ? old->summary
                                                                : "";
    if (strlen(summary) > ENTRIES_MAX_SUMMARY || strpbrk(summary, "\r\n") ||
        !g_utf8_validate(summary, -1, NULL))
        return error_set(error, "a summary is one line of UTF-8, of at most %d bytes",
                         ENTRIES_MAX_SUMMARY);
    g_strlcpy(next->summary, summary, sizeof next->summary);
    return TRUE;
}

static gboolean index_version(Database *database, const Version *version, const Content *content,
                              GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(content->start, &size);
    g_autofree char *body =
        size == 0 || memchr(data, 0, size) ? g_strdup("") : g_utf8_make_valid(data, (gssize)size);
    return database_query(database, NULL, NULL, error,
                          "INSERT INTO search (rowid, name, summary, body) VALUES (?, ?, ?, ?)",
                          "ittt", version->id, version->name, version->summary, body);
}

gboolean entries_add(Database *database, const Writing *writing, const Content *content,
                     Version *version, GError **error)
{
    Version old;
    if (!entries_find(database, version->domain, version->name, ENTRIES_NOW, ENTRIES_NOW, &old,
                      error))
        return FALSE;
    if (!content && !version_exists(&old))
        return error_set(error, "there is no such entry");
    if (content && !settle(writing, &old, version, error))
        return FALSE;
    g_strlcpy(version->hash, content ? content->hash : "", sizeof version->hash);
    version->label = content ? version->label : old.label;
    /* A run always adds a version. Otherwise it could learn that its content equals an entry that
     * it may not read. */
    if (old.id && !*writing->run && g_str_equal(old.hash, version->hash) &&
        old.label == version->label && g_str_equal(old.summary, version->summary)) {
        *version = old;
        return TRUE;
    }
    version->number = old.id ? old.number + 1 : 1;
    version->size = content ? content->size : 0;
    version->time = time_now(CLOCK_REALTIME);
    if (!database_query(database, NULL, NULL, error,
                        "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        "ttiittiit", version->domain, version->name, version->number,
                        (gint64)version->label, version->summary, version->hash, version->size,
                        version->time, writing->run))
        return FALSE;
    version->id = sqlite3_last_insert_rowid(database->connection);
    return !content || (content_keep(content, database, error) &&
                        index_version(database, version, content, error));
}

gboolean entries_write(Database *database, const Writing *writing, const Content *content,
                       Version *version, GError **error)
{
    if (database_run(database, "BEGIN IMMEDIATE", error) &&
        entries_add(database, writing, content, version, error) &&
        database_run(database, "COMMIT", error))
        return TRUE;
    database_run(database, "ROLLBACK", NULL);
    return error_prefix(error, "cannot %s '%s/%s'", content ? "write" : "remove", version->domain,
                        version->name);
}
