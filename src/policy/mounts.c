#include "policy/mounts.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static void mount_free(gpointer data)
{
    Mount *mount = data;
    g_free(mount->device);
    g_free(mount->root);
    g_free(mount->point);
    g_free(mount->type);
    g_free(mount->source);
    g_free(mount->options);
    g_free(mount);
}

GPtrArray *mounts_read(void)
{
    g_autofree char *text = file_read_text("/proc/self/mountinfo");
    return mounts_parse(text ? text : "");
}

GPtrArray *mounts_parse(const char *text)
{
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS, in octal escapes */
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        guint count = g_strv_length(fields);
        if (count < 10)
            continue;
        Mount *mount = g_new(Mount, 1);
        *mount = (Mount){g_ascii_strtoull(fields[0], NULL, 10),
                         g_strdup(fields[2]),
                         g_strcompress(fields[3]),
                         g_strcompress(fields[4]),
                         g_strdup(fields[count - 3]),
                         g_strcompress(fields[count - 2]),
                         g_strdup(fields[count - 1])};
        g_ptr_array_add(mounts, mount);
    }
    return mounts;
}

static const Mount *find_holder(const GPtrArray *mounts, const char *path)
{
    const Mount *holder = NULL;
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        if (path_below(path, mount->point) &&
            (!holder || strlen(mount->point) >= strlen(holder->point)))
            holder = mount;
    }
    return holder;
}

GPtrArray *mounts_find_aliases(const GPtrArray *mounts, const char *path)
{
    GPtrArray *aliases = strings_new();
    const Mount *holder = find_holder(mounts, path);
    g_autofree char *within = holder ? path_rebase(path, holder->point, holder->root) : NULL;
    for (guint i = 0; holder && i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        if (mount == holder || !g_str_equal(mount->device, holder->device))
            continue;
        g_autofree char *alias = path_below(mount->root, within)
                                     ? g_strdup(mount->point)
                                     : path_rebase(within, mount->root, mount->point);
        if (alias && !path_below(alias, path) && find_holder(mounts, alias) == mount)
            strings_add_once(aliases, alias);
    }
    return aliases;
}
