/* Prints the type that each way of listing a directory gives to each name below argv[1]. */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static int walk_flags;

static int show_filtered(const struct dirent *entry)
{
    printf("filter %s %d\n", entry->d_name, entry->d_type);
    return 1;
}

static void show_batch(const char *call, char *buffer, long size)
{
    for (struct dirent64 *entry; size > 0; size -= entry->d_reclen, buffer += entry->d_reclen) {
        entry = (void *)buffer;
        printf("%s %s %d\n", call, entry->d_name, entry->d_type);
    }
}

static void list(const char *top)
{
    static _Alignas(struct dirent64) char buffer[65536];
    struct dirent room, *entry, **entries;
    DIR *dir = opendir(top);
    if (!dir)
        return;
    while ((entry = readdir(dir))) {
        struct stat st = {0};
        if (strcmp(entry->d_name, "..") == 0)
            continue;
        snprintf(buffer, sizeof buffer, "%s/%s", top, entry->d_name);
        lstat(buffer, &st);
        printf("readdir %s %d, lstat %d, readlink %d, open %d\n", entry->d_name, entry->d_type,
               IFTODT(st.st_mode), readlink(buffer, &(char){0}, 1) > 0,
               open(buffer, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) >= 0);
    }
    for (rewinddir(dir); readdir_r(dir, &room, &entry) == 0 && entry;)
        printf("readdir_r %s %d\n", entry->d_name, entry->d_type);
    for (int i = scandir(top, &entries, show_filtered, alphasort); i-- > 0;)
        printf("scandir %s %d\n", entries[i]->d_name, entries[i]->d_type);
    rewinddir(dir);
    show_batch("getdents64", buffer, getdents64(dirfd(dir), buffer, sizeof buffer));
    rewinddir(dir);
    show_batch("syscall", buffer, syscall(SYS_getdents64, dirfd(dir), buffer, sizeof buffer));
    rewinddir(dir);
    show_batch("getdirentries", buffer,
               getdirentries64(dirfd(dir), buffer, sizeof buffer, &(off64_t){0}));
    closedir(dir);

    glob_t found = {0};
    snprintf(buffer, sizeof buffer, "%s/{*,.g*}/*", top);
    glob(buffer, GLOB_BRACE | GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        printf("glob %s\n", found.gl_pathv[i]);
}

static int visit(const char *path, const struct stat *st, int type, struct FTW *position)
{
    const char *name = path + position->base;
    printf("nftw %d %s %s %d %d %d %d\n", walk_flags, path, name, type, position->level,
           IFTODT(st->st_mode), access(walk_flags & FTW_CHDIR ? name : path, F_OK));
    return walk_flags & FTW_ACTIONRETVAL && strcmp(name, ".git") == 0 ? FTW_SKIP_SUBTREE : 0;
}

static void walk(char *top)
{
    const int ways[] = {0, FTW_DEPTH, FTW_CHDIR, FTW_ACTIONRETVAL};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        walk_flags = FTW_PHYS | ways[i];
        printf("nftw ended with %d\n", nftw(top, visit, 4, walk_flags));
    }
    const int options[] = {0, FTS_NOCHDIR, FTS_NOSTAT};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        FTS *tree = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | options[i], NULL);
        for (FTSENT *entry; (entry = fts_read(tree));)
            if (entry->fts_level > 0 && (options[i] != FTS_NOSTAT || entry->fts_info == FTS_D))
                printf("fts %d %s %d %d\n", options[i], entry->fts_name, entry->fts_level,
                       entry->fts_info);
        fts_close(tree);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        list(argv[i]);
        walk(argv[i]);
    }
}
