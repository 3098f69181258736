#include "record/database.h"

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/path.h"

enum {
    FORMAT = 1,
    PATIENCE_MS = 60000,
};

static const char SCHEMA[] =
    "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS versions (id INTEGER PRIMARY KEY, domain TEXT NOT NULL,"
    " name TEXT NOT NULL, version INTEGER NOT NULL, label INTEGER NOT NULL, summary TEXT NOT NULL,"
    " hash TEXT NOT NULL, size INTEGER NOT NULL, time INTEGER NOT NULL, run TEXT NOT NULL,"
    " UNIQUE (domain, name, version));"
    "CREATE TABLE IF NOT EXISTS contents (hash TEXT PRIMARY KEY, data BLOB NOT NULL);"
    "CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (name, summary, body);"
    "PRAGMA user_version = 1; COMMIT";

static gboolean fail(const Database *database, GError **error)
{
    return error_set(error, "cannot use the record in '%s': %s", database->dir,
                     sqlite3_errmsg(database->connection));
}

gboolean database_run(Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail(database, error);
}

static void bind_all(sqlite3_stmt *statement, const char *types, va_list args)
{
    for (int i = 0; types[i]; i++) {
        if (types[i] == 't') {
            sqlite3_bind_text(statement, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
        } else if (types[i] == 'i') {
            sqlite3_bind_int64(statement, i + 1, va_arg(args, gint64));
        } else {
            gsize size;
            const void *data = g_bytes_get_data(va_arg(args, GBytes *), &size);
            sqlite3_bind_blob64(statement, i + 1, size ? data : "", size, SQLITE_STATIC);
        }
    }
}

gboolean database_query(Database *database, RowFunc take, gpointer data, GError **error,
                        const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement) {
        if (sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL) != SQLITE_OK)
            return fail(database, error);
        g_hash_table_insert(database->statements, (char *)sql, statement);
    }
    va_list args;
    va_start(args, types);
    bind_all(statement, types, args);
    va_end(args);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && take && take(statement, data))
        continue;
    gboolean done = status == SQLITE_ROW || status == SQLITE_DONE || fail(database, error);
    sqlite3_reset(statement);
    return done;
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

static gboolean take_format(sqlite3_stmt *row, gpointer format)
{
    *(int *)format = sqlite3_column_int(row, 0);
    return FALSE;
}

static gboolean prepare(Database *database, GError **error)
{
    int format = 0;
    sqlite3_busy_timeout(database->connection, PATIENCE_MS);
    if (!database_query(database, take_format, &format, error, "PRAGMA user_version", ""))
        return FALSE;
    if (format > FORMAT)
        return error_set(error, "the record in '%s' has the format %d, not %d; use a newer berth",
                         database->dir, format, FORMAT);
    /* If two processes switch to WAL at once, SQLite fails one without waiting. */
    auto_fd int lock = format == 0 ? lock_dir(database->dir, LOCK_EX) : -1;
    return database_run(database, "PRAGMA synchronous = FULL", error) &&
           (format == FORMAT || database_run(database, SCHEMA, error));
}

Database *database_open(const Store *store, GError **error)
{
    g_autoptr(Database) database = g_new(Database, 1);
    *database = (Database){store, path_join(store->path, "record"), NULL,
                           g_hash_table_new_full(NULL, NULL, NULL, finalize)};
    g_autofree char *file = path_join(database->dir, "entries.db");
    if (!dir_ensure(database->dir, error))
        return NULL;
    if (sqlite3_open_v2(file, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                        NULL) != SQLITE_OK) {
        fail(database, error);
        return NULL;
    }
    return prepare(database, error) ? g_steal_pointer(&database) : NULL;
}

void database_free(Database *database)
{
    g_hash_table_unref(database->statements);
    sqlite3_close(database->connection);
    g_free(database->dir);
    g_free(database);
}
