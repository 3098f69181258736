#include "run/hints.h"

#include <elf.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/presets.h"
#include "tree/ignore.h"

enum {
    MAX_NAMED = 3,
    FIRST_SIGNAL_STATUS = 129,
};

static gboolean is_product(const Run *run, const Change *change, char *const *globs)
{
    char start[SELFMAG] = "";
    const Entry *entry = change->before ? NULL : change->after;
    auto_fd int fd =
        entry && entry->kind == ENTRY_EXECUTABLE
            ? file_open_regular_at(run->stage->workspace, entry->path, &(struct stat){0})
            : -1;
    return entry && entry_is_source(entry) &&
           (text_matches_any(path_name(entry->path), globs) ||
            (fd >= 0 && fd_read_all(fd, start, SELFMAG, 0) > 0 &&
             memcmp(start, ELFMAG, SELFMAG) == 0));
}

void hints_mention_products(const Run *run, const GArray *changes)
{
    g_auto(GStrv) globs = presets_list("outputs", "products");
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        if (!is_product(run, change, globs))
            continue;
        observer_tell(
            run->context->observer, NOTICE_STATUS,
            "build products such as '%s' are written back as sources, and no worktree starts "
            "from them; have git ignore them, or name them with --outputs",
            change_path(change));
        return;
    }
}

/* Ignored paths that the stage has too, such as a build directory, were not missed. */
void hints_mention_left_out(const Run *run)
{
    if (run->ending.status == 0 || run->ending.limit > HIT_MAYBE_PIDS ||
        run->ending.status >= FIRST_SIGNAL_STATUS)
        return;
    const Context *context = run->context;
    if (context->policy->scope->without_git && context->checkout->git_dir)
        observer_tell(context->observer, NOTICE_WARNING,
                      ".git was left out: history would reveal a denied file");
    g_autoptr(GPtrArray) ignored = ignore_list(context->checkout, NULL);
    g_autoptr(GPtrArray) named = strings_new();
    guint count = 0;
    for (guint i = 0; ignored && i < ignored->len; i++) {
        const char *path = ignored->pdata[i];
        struct stat st;
        if (!scope_is_hidden(context->policy->scope, path) &&
            !file_stat_at(run->stage->workspace, path, &st) && count++ < MAX_NAMED)
            g_ptr_array_add(named, g_strdup_printf("'%s'", path));
    }
    g_autofree char *names = strings_join(named, ", ");
    g_autofree char *more =
        count > MAX_NAMED ? g_strdup_printf(" and %u more", count - MAX_NAMED) : NULL;
    if (count > 0)
        observer_tell(
            context->observer, NOTICE_WARNING,
            "left out as ignored: %s%s; bring along what the command needs with --input PATH",
            names, more ? more : "");
}

void hints_mention_dependencies(const Run *run, const Effects *effects)
{
    const char *installed = run->stage->draft->installed;
    if (run->new_lock && !effects->installed && *installed &&
        !g_str_equal(installed, run->wish.summary.installs))
        observer_tell(run->context->observer, NOTICE_WARNING,
                      "the installed dependencies come from another %s; install them again",
                      run->new_lock);
}
