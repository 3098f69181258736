#include "tree/hook.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#define SCRIPT                                                                                     \
    "#!/bin/sh\n"                                                                                  \
    "# Checks each commit that is about to be pushed. `git push --no-verify` skips it.\n"          \
    "berth=$(command -v berth) || berth=%s\n"                                                      \
    "tips=$(while read -r _ new _ old; do\n"                                                       \
    "    case $new in *[!0]*) echo \"$new\" \"^$old\" ;; esac\n"                                   \
    "done)\n"                                                                                      \
    "[ -n \"$tips\" ] || exit 0\n"                                                                 \
    "# A push to an address has no remote-tracking branches to tell what is there.\n"              \
    "[ \"$1\" != \"$2\" ] || tips=\"$tips $(git ls-remote \"$2\" | cut -f 1 | sed 's/^/^/')\"\n"   \
    "# shellcheck disable=SC2086\n"                                                                \
    "commits=$(GIT_GRAFT_FILE=/dev/null/- git -c core.useReplaceRefs=false rev-list \\\n"          \
    "    --reverse --topo-order --ignore-missing $tips --not --remotes=\"$1\" --) || exit\n"       \
    "for commit in $commits; do\n"                                                                 \
    "    \"$berth\" check \"$commit\" -- %s </dev/null || exit\n"                                  \
    "done\n"

char *hook_install(const Checkout *checkout, const char *command, GError **error)
{
    if (!checkout->git_dir) {
        error_set(error, "'%s' is not in a git repository, so it takes no hook", checkout->root);
        return NULL;
    }
    g_autofree char *place = git_run_line(
        checkout->root, GIT_ARGS("rev-parse", "--git-path", "hooks/pre-push"), 0, error);
    g_autofree char *self = place ? g_file_read_link("/proc/self/exe", error) : NULL;
    if (!self)
        return NULL;
    g_autofree char *file = g_canonicalize_filename(place, checkout->root);
    g_autofree char *dir = path_parent(file);
    g_autofree char *program = g_shell_quote(self);
    g_autofree char *script = g_strdup_printf(SCRIPT, program, command);
    g_mkdir_with_parents(dir, 0777);
    return file_create(file, script, 0777, error) ? g_steal_pointer(&file) : NULL;
}
