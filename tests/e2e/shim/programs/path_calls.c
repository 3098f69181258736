/* Makes each libc call that takes or returns a path, in the new directory argv[1], and prints what
 * came of it. A line starts with "FAILED" if the call did not work. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <linux/openat2.h>
#include <mntent.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#define HOLDS(condition) report(#condition, condition)
#define WORKS(call) report(#call, (call) != -1)
#define SHOWS(call) show(#call, call)
#define CWD AT_FDCWD

static const char *top;

/* What the compiler cannot see makes a fortified build call the checking variants. */
static volatile int reading = O_RDONLY;
static volatile size_t room = PATH_MAX;

static char *in(const char *name)
{
    char *path;
    if (asprintf(&path, "%s/%s", top, name) < 0)
        abort();
    return path;
}

static void report(const char *call, int worked)
{
    printf("%s %s\n", worked ? "ok" : "FAILED", call);
}

static void show(const char *call, const char *text)
{
    printf("%s %s: %s\n", text ? "ok" : "FAILED", call, text ? text : strerror(errno));
}

static const char *ended(char *buffer, long size)
{
    buffer[size < 0 ? 0 : size] = 0;
    return size < 0 ? NULL : buffer;
}

static void make_entries(void)
{
    WORKS(mkdir(top, 0755));
    WORKS(mkdirat(CWD, in("dir"), 0755));
    WORKS(creat(in("file"), 0644));
    WORKS(open(in("file"), reading | O_CLOEXEC));
    WORKS(openat(CWD, in("file"), reading | O_CLOEXEC));
    WORKS(open(in("dir/made"), O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
    HOLDS(freopen(in("file"), "r", fopen(in("file"), "r")) != NULL);
    HOLDS(setmntent(in("file"), "r") != NULL);
    WORKS(truncate(in("file"), 3));
    WORKS(symlink(in("file"), in("link")));
    WORKS(symlinkat(in("dir"), CWD, in("to-dir")));
    WORKS(link(in("file"), in("a")));
    WORKS(linkat(CWD, in("file"), CWD, in("b"), 0));
    WORKS(rename(in("a"), in("c")));
    WORKS(renameat(CWD, in("c"), CWD, in("d")));
    WORKS(renameat2(CWD, in("d"), CWD, in("e"), RENAME_NOREPLACE));
    WORKS(unlink(in("e")));
    WORKS(unlinkat(CWD, in("b"), 0));
    WORKS(mkfifo(in("a"), 0600) | remove(in("a")));
    WORKS(mkfifoat(CWD, in("a"), 0600) | remove(in("a")));
    WORKS(mknod(in("a"), S_IFREG | 0600, 0) | remove(in("a")));
    WORKS(mknodat(CWD, in("a"), S_IFREG | 0600, 0) | remove(in("a")));
    WORKS(mkdir(in("a"), 0700) | rmdir(in("a")));
}

static void inspect(const char *file, const char *link)
{
    struct stat st;
    struct statx extended;
    HOLDS(stat(link, &st) == 0 && st.st_size == 3);
    HOLDS(lstat(link, &st) == 0 && (size_t)st.st_size == strlen(file));
    HOLDS(!fstatat(CWD, link, &st, AT_SYMLINK_NOFOLLOW) && (size_t)st.st_size == strlen(file));
    HOLDS(statx(CWD, link, AT_SYMLINK_NOFOLLOW, STATX_SIZE, &extended) == 0 &&
          extended.stx_size == strlen(file));
    WORKS(statfs(file, &(struct statfs){0}));
    WORKS(statvfs(file, &(struct statvfs){0}));
    WORKS(pathconf(file, _PC_NAME_MAX));
    WORKS(access(file, R_OK));
    WORKS(eaccess(file, R_OK));
    WORKS(euidaccess(file, R_OK));
    WORKS(faccessat(CWD, file, R_OK, 0));
    WORKS(ftok(file, 1));
    WORKS(inotify_add_watch(inotify_init1(IN_CLOEXEC), file, IN_MODIFY));
    WORKS(chmod(file, 0600));
    WORKS(lchmod(file, 0640));
    WORKS(fchmodat(CWD, file, 0644, 0));
    WORKS(chown(file, getuid(), getgid()));
    WORKS(lchown(link, getuid(), getgid()));
    WORKS(fchownat(CWD, file, getuid(), getgid(), 0));
    WORKS(utime(file, NULL));
    WORKS(utimes(file, NULL));
    WORKS(lutimes(link, NULL));
    WORKS(futimesat(CWD, file, NULL));
    WORKS(utimensat(CWD, file, NULL, 0));
}

/* Not every filesystem has attributes, but each can tell whether the file is there. */
#define FINDS(call) report(#call, (call) != -1 || errno != ENOENT)

static void use_attributes(const char *file)
{
    FINDS(setxattr(file, "user.a", "", 0, 0));
    FINDS(lsetxattr(file, "user.b", "", 0, 0));
    FINDS(getxattr(file, "user.a", NULL, 0));
    FINDS(lgetxattr(file, "user.b", NULL, 0));
    FINDS(listxattr(file, NULL, 0));
    FINDS(llistxattr(file, NULL, 0));
    FINDS(removexattr(file, "user.a"));
    FINDS(lremovexattr(file, "user.b"));
}

static void call_raw(const char *file)
{
    char buffer[PATH_MAX];
    struct open_how how = {.flags = O_CLOEXEC};
    WORKS(syscall(SYS_openat, CWD, file, O_CLOEXEC));
    WORKS(syscall(SYS_openat2, CWD, file, &how, sizeof how));
    WORKS(syscall(SYS_statx, CWD, file, 0, STATX_SIZE, &(struct statx){0}));
    WORKS(syscall(SYS_faccessat, CWD, file, R_OK));
    WORKS(syscall(SYS_utimensat, CWD, file, NULL, 0));
    WORKS(syscall(SYS_symlinkat, file, CWD, in("a")));
    WORKS(syscall(SYS_renameat2, CWD, in("a"), CWD, in("b"), 0));
    SHOWS(ended(buffer, syscall(SYS_readlinkat, CWD, in("b"), buffer, sizeof buffer)));
    WORKS(syscall(SYS_unlinkat, CWD, in("b"), 0));
    WORKS(syscall(SYS_chdir, top));
    SHOWS(ended(buffer, syscall(SYS_getcwd, buffer, sizeof buffer)));
    how.resolve = RESOLVE_IN_ROOT;
    HOLDS(mkdir("tmp", 0700) == 0 && syscall(SYS_openat2, CWD, "/tmp", &how, sizeof how) >= 0);
#ifdef __x86_64__
    /* As a program built before glibc 2.33 has it. */
    int old_stat(int version, const char *path, struct stat *st);
    int old_stat_at(int version, int dir, const char *path, struct stat *st, int flags);
    __asm__(".symver old_stat, __xstat@GLIBC_2.2.5");
    __asm__(".symver old_stat_at, __fxstatat64@GLIBC_2.4");
    WORKS(old_stat(1, file, &(struct stat){0}));
    WORKS(old_stat_at(1, CWD, file, &(struct stat){0}, 0));
    WORKS(syscall(SYS_stat, file, &(struct stat){0}));
#endif
}

static void get_answers(void)
{
    char buffer[PATH_MAX];
    WORKS(chdir(in("to-dir")));
    SHOWS(getcwd(buffer, room));
    SHOWS(getcwd(NULL, 0));
    SHOWS(getcwd(buffer, strlen(in("dir")) + 1));
    HOLDS(!getcwd(buffer, strlen(in("dir"))) && errno == ERANGE);
    SHOWS(get_current_dir_name());
    SHOWS(realpath(in("link"), buffer));
    SHOWS(realpath("../link", NULL));
    SHOWS(canonicalize_file_name("."));
    SHOWS(ended(buffer, readlink(in("link"), buffer, room)));
    SHOWS(ended(buffer, readlink(in("link"), buffer, 3)));
    SHOWS(ended(buffer, readlinkat(CWD, "/proc/self/cwd", buffer, room)));
    SHOWS(ended(buffer, readlink("/proc/self/exe", buffer, room)));
    WORKS(dup2(open("made", O_CLOEXEC), 99));
    SHOWS(ended(buffer, readlink("/proc/self/fd/99", buffer, room)));
}

static int visit(const char *path, const struct stat *st, int type, struct FTW *position)
{
    printf("ok nftw: %s %s %d %o\n", path, path + position->base, type, st->st_mode & S_IFMT);
    return 0;
}

static void walk(void)
{
    struct dirent **entries;
    glob_t found;
    HOLDS(opendir(in("dir")) != NULL);
    HOLDS(scandir(in("dir"), &entries, NULL, alphasort) == 3);
    HOLDS(scandirat(CWD, in("dir"), &entries, NULL, alphasort) == 3);
    SHOWS(glob(in("d*/m*"), 0, NULL, &found) == 0 ? found.gl_pathv[0] : NULL);
    WORKS(nftw(in("dir/"), visit, 4, FTW_PHYS));
    HOLDS(fts_read(fts_open((char *[]){in("dir"), NULL}, FTS_NOCHDIR, NULL))->fts_info == FTS_D);
}

static void make_temporaries(void)
{
    char *name;
    WORKS(mkstemp(name = in("XXXXXX")) < 0 ? -1 : unlink(name));
    WORKS(mkostemp(name = in("XXXXXX"), O_CLOEXEC) < 0 ? -1 : unlink(name));
    WORKS(mkstemps(name = in("XXXXXX.c"), 2) < 0 ? -1 : unlink(name));
    WORKS(mkostemps(name = in("XXXXXX.c"), 2, O_CLOEXEC) < 0 ? -1 : unlink(name));
    WORKS(rmdir(mkdtemp(in("XXXXXX"))));
    HOLDS(strncmp(tempnam(top, "a"), top, strlen(top)) == 0);
    HOLDS(tmpfile() != NULL);
    WORKS(shm_open("/a", O_CREAT | O_RDWR, 0600));
    WORKS(access("/dev/shm/a", F_OK));
    WORKS(shm_unlink("/a"));
    WORKS(sem_post(sem_open("/a", O_CREAT, 0666, 0)));
    WORKS(sem_trywait(sem_open("/a", 0)));
    struct stat st;
    HOLDS(stat("/dev/shm/sem.a", &st) == 0 && (st.st_mode & 0777) == 0644);
    WORKS(sem_unlink("/a"));
}

static void use_sockets(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX}, answer;
    struct sockaddr *name = (struct sockaddr *)&address;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", in("socket"));
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    WORKS(bind(server, name, sizeof address));
    WORKS(listen(server, 1));
    WORKS(connect(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), name, sizeof address));
    WORKS(getsockname(server, (struct sockaddr *)&answer, &(socklen_t){sizeof answer}));
    SHOWS(answer.sun_path);
    WORKS(unlink(address.sun_path));
}

int main(int argc, char **argv)
{
    top = argv[argc - 1];
    umask(022);
    make_entries();
    inspect(in("file"), in("link"));
    use_attributes(in("file"));
    call_raw(in("file"));
    get_answers();
    walk();
    make_temporaries();
    use_sockets();
    return 0;
}
