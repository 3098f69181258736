#include "tree/git_index.h"

#include <string.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"

#define PLAIN_INDEX                                                                                \
    "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false", "-c",                         \
        "core.sparseCheckout=false", "-c", "index.sparse=false"

gboolean git_index_is_sparse(GBytes *index)
{
    static const char extension[] = "sdir\0\0\0"; /* and a length of zero */
    gsize size;
    const void *data = g_bytes_get_data(index, &size);
    return size > 0 && memmem(data, size, extension, sizeof extension);
}

static GBytes *make_index(const Checkout *checkout, GitCall call, GError **error)
{
    g_autoptr(Git) git = checkout_call_git(checkout, call, error);
    g_autoptr(GBytes) done = git ? git_wait(git, 0, error) : NULL;
    g_autoptr(GMappedFile) file = done ? g_mapped_file_new(call.index, FALSE, error) : NULL;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GBytes *git_index_expand(const Checkout *checkout, GBytes *index, GError **error)
{
    g_autofree char *scratch = g_dir_make_tmp("berth-index-XXXXXX", error);
    if (!scratch)
        return NULL;
    g_autofree char *copy = g_canonicalize_filename("index", scratch);
    g_autofree char *empty = path_join(scratch, "empty");
    /* In the real work tree, git would run clean filters on the files that are as new as the index.
     */
    GitCall call = {.dir = empty,
                    .args = GIT_ARGS("--git-dir", checkout->git_dir, "--work-tree=.", PLAIN_INDEX,
                                     "update-index", "--force-write-index"),
                    .index = copy};
    gboolean ready = dir_ensure(empty, error) && file_replace(copy, g_bytes_get_data(index, NULL),
                                                              g_bytes_get_size(index), error);
    GBytes *full = ready ? make_index(checkout, call, error) : NULL;
    dir_remove_at(AT_FDCWD, scratch);
    return full;
}

GBytes *git_index_from_commit(const Checkout *checkout, const char *commit, const char *scratch,
                              GError **error)
{
    g_autofree char *index = path_join(scratch, "index");
    GitCall call = {.args = GIT_ARGS(PLAIN_INDEX, "-c", "core.protectNTFS=false", "-c",
                                     "submodule.recurse=false", "read-tree", commit),
                    .index = index};
    return make_index(checkout, call, error);
}
