#include "record/import.h"

#include <stdlib.h>

#include "base/dir.h"
#include "base/error.h"
#include "base/file.h"

/* Returns the file, or -1 with the reason why it cannot be an entry. */
static int open_candidate(int dir, const char *name, GError **error)
{
    struct stat st;
    if (!record_check_name(name, error))
        return -1;
    int fd = file_open_regular_at(dir, name, &st);
    if (fd < 0 && (errno == EINVAL || errno == ELOOP || errno == ENXIO))
        error_set(error, "it is no regular file");
    else if (fd < 0)
        error_errno(error, "it cannot be read");
    return fd;
}

gboolean import_directory(Database *database, const char *domain, const char *dir,
                          const Writing *writing, Observer *observer, Imported *imported,
                          GError **error)
{
    auto_fd int top = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(GStrv) names = top < 0 ? NULL : dir_list_at(top, "");
    if (!names)
        return error_errno(error, "cannot list '%s'", dir);
    if (!record_check_domain(domain, error) || !database_run(database, "BEGIN IMMEDIATE", error))
        return FALSE;
    guint count = g_strv_length(names);
    for (guint i = 0; i < count; i++) {
        g_autoptr(GError) cause = NULL;
        auto_fd int fd = open_candidate(top, names[i], &cause);
        observer->progress(observer, "importing", i, count);
        if (fd < 0) {
            observer_tell(observer, NOTICE_WARNING, "left out '%s': %s", names[i], cause->message);
            imported->refused += *names[i] != '.';
            continue;
        }
        Version version = {0};
        g_strlcpy(version.domain, domain, sizeof version.domain);
        g_strlcpy(version.name, names[i], sizeof version.name);
        g_autoptr(Content) content = content_read(database->store, fd, error);
        if (!content || !entries_add(database, writing, content, &version, error)) {
            database_run(database, "ROLLBACK", NULL);
            return error_prefix(error, "nothing is imported: '%s'", names[i]);
        }
        imported->imported++;
    }
    observer->progress(observer, "importing", count, count);
    return database_run(database, "COMMIT", error);
}
