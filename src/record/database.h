/* The record's SQLite database, and statements on it. One thread at a time may use one. */
#pragma once

#include <sqlite3.h>

#include "store/store.h"

typedef struct {
    const Store *store;
    char *dir;
    sqlite3 *connection;
    GHashTable *statements;
} Database;

/* Creates the database if there is none. Refuses one of a newer format. */
Database *database_open(const Store *store, GError **error);
void database_free(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_free)

gboolean database_run(Database *database, const char *sql, GError **error);

/* Called for each row, until it returns FALSE. */
typedef gboolean (*RowFunc)(sqlite3_stmt *row, gpointer data);

/* Runs the string literal `sql`. Each letter of `types` binds an argument: 't' a string, 'i' a
 * gint64, 'b' a GBytes. `take` may be NULL. */
gboolean database_query(Database *database, RowFunc take, gpointer data, GError **error,
                        const char *sql, const char *types, ...);
