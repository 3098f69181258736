/* Makes entries of the files in a directory. */
#pragma once

#include "base/observer.h"
#include "record/entries.h"

typedef struct {
    guint imported;
    guint refused; /* each with a warning; hidden files are not counted */
} Imported;

/* One transaction: on failure the record is as it was. */
gboolean import_directory(Database *database, const char *domain, const char *dir,
                          const Writing *writing, Observer *observer, Imported *imported,
                          GError **error);
