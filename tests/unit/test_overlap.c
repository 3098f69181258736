/* Runs that share a stage under the back end "landlock". Each is a process of its own. */
#include "stage.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/lock.h"
#include "base/path.h"
#include "sandbox/in_place.h"
#include "sandbox/sandbox.h"

#define PAUSE "echo; read -r _; "
#define AS_LAID_OUT                                                                                \
    "test -f .git/HEAD; test -f link; test -f data/mine; ! test -e data/covered || exit 1; "       \
    "test -f \"$CARGO_HOME/registry/crate\"; ! touch .git/new 2>/dev/null || exit 1; "
#define AS_RESTORED                                                                                \
    "cd stage/workspace; test ! -L .git; test -f .git/HEAD; test -f data/covered; "                \
    "test \"$(readlink link)\" = /berth/workspace/file; test ! -e .berth-link; "                   \
    "test \"$(cat .git/objects/info/alternates)\" = /berth/workspace/objects; cd ../..; "          \
    "test -z \"$(ls -A shared)\"; "

typedef struct {
    pid_t pid;
    int stream; /* its standard input and output */
} Child;

static char *absolute(const char *name)
{
    return g_canonicalize_filename(name, NULL);
}

static void add(GPtrArray *rules, RuleKind kind, Access access, const char *path, const char *name)
{
    g_autofree char *source = name ? absolute(name) : NULL;
    rules_add(rules, kind, access, path, source, ORIGIN_DEFAULT);
}

static GPtrArray *list_rules(const char *volume)
{
    g_autoptr(GPtrArray) idle = rules_new();
    GPtrArray *rules = list_system_rules();
    add(rules, RULE_DEVICE, ACCESS_READ_WRITE, "/dev/null", "/dev/null");
    add(rules, RULE_SCRATCH, ACCESS_READ_WRITE, "/tmp", NULL);
    add(rules, RULE_SCRATCH, ACCESS_READ_WRITE, "/berth/cargo", NULL);
    add(rules, RULE_DOWNLOADS, ACCESS_READ_WRITE, "/berth/cargo/registry", "downloads");
    add(rules, RULE_WORKSPACE, ACCESS_READ_WRITE, "/berth/workspace", "stage/workspace");
    add(rules, RULE_WORKSPACE, ACCESS_READ_ONLY, "/berth/workspace/.git", "stage/workspace/.git");
    add(rules, RULE_VOLUME, ACCESS_READ_WRITE, "/berth/workspace/data", volume);
    add(rules, RULE_SCRATCH, ACCESS_READ_WRITE, "/berth/workspace/scratch", NULL);
    rules_rank(rules, idle);
    return rules;
}

/* The command's status, or 125. */
static int execute(const char *script, const char *volume)
{
    g_autoptr(GPtrArray) rules = list_rules(volume);
    g_autofree char *store = absolute(".");
    g_autofree char *shared = absolute("shared");
    const char *argv[] = {"/bin/sh", "-ec", script, NULL};
    const char *environment[] = {"PATH=/usr/bin:/bin", "CARGO_HOME=/berth/cargo", NULL};
    Policy policy = {.checkout = store,
                     .workspace = (char *)"/berth/workspace",
                     .backend = backend_find("landlock")};
    Launch launch = {.policy = &policy,
                     .rules = rules,
                     .argv = (char **)argv,
                     .environment = (char **)environment,
                     .workspace = policy.workspace,
                     .directory = policy.workspace,
                     .remap = REMAP_NEVER,
                     .end_fd = -1,
                     .store = store,
                     .shared = shared};
    Ending ending;
    return sandbox_execute(&launch, &ending, NULL) ? ending.status : 125;
}

static Child start(const char *script, const char *volume)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(pair[1], STDIN_FILENO);
        dup2(pair[1], STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        _exit(execute(script, volume));
    }
    close(pair[1]);
    return (Child){.pid = pid, .stream = pair[0]};
}

static Child start_paused(const char *script)
{
    Child child = start(script, "volume");
    assert_int_equal(read(child.stream, &(char){0}, 1), 1);
    return child;
}

static int finish(Child child)
{
    int status = -1;
    send(child.stream, "\n", 1, MSG_NOSIGNAL);
    waitpid(child.pid, &status, 0);
    while (read(child.stream, &(char){0}, 1) > 0)
        continue;
    close(child.stream);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void run(const char *script)
{
    assert_int_equal(finish(start(script, "volume")), 0);
}

static gboolean restore(gint64 *ended_at)
{
    g_autofree char *shared = absolute("shared");
    g_autofree char *kept = absolute("kept");
    auto_fd int lock = lock_dir(shared, LOCK_EX);
    return in_place_restore(shared, kept, ended_at, NULL);
}

static void assert_restored(void)
{
    assert_true(restore(&(gint64){0}));
    host(AS_RESTORED);
}

static int set_up(void **state)
{
    return enter_stage(state,
                       "mkdir -p shared volume other downloads stage/workspace; touch volume/mine "
                       "downloads/crate; cd stage/workspace; mkdir -p .git/objects/info data; "
                       "echo /berth/workspace/objects > .git/objects/info/alternates; "
                       "touch .git/HEAD file data/covered; ln -s /berth/workspace/file link");
}

TEST(runs_overlap_and_either_may_leave_first)
{
    Child first = start_paused(AS_LAID_OUT "echo \"$CARGO_HOME\" > home; touch scratch/x "
                                           "\"$TMPDIR/x\"; " PAUSE AS_LAID_OUT);
    run(AS_LAID_OUT);
    host("ln -s /berth/workspace/file stage/workspace/later");
    Child second = start_paused("test -f later; test ! -e \"$TMPDIR/x\"; " PAUSE AS_LAID_OUT
                                "test -f scratch/x; test \"$(cat home)\" = \"$CARGO_HOME\"");
    assert_int_equal(finish(first), 0);
    assert_int_equal(finish(second), 0);
    assert_restored();
    run("test ! -e scratch/x; test \"$(cat home)\" = \"$CARGO_HOME\"");
    assert_restored();
}

TEST(link_to_scratch_follows_the_run_that_is_present)
{
    Child first = start_paused("ln -s \"$TMPDIR/x\" own; touch own; " PAUSE "test -f own");
    run("true");
    assert_int_equal(finish(first), 0);
    run("touch \"$TMPDIR/x\"; test -f own");
    assert_restored();
    host("test \"$(readlink stage/workspace/own)\" = /tmp/x");
}

TEST(other_volume_at_the_same_place_is_refused)
{
    run("true");
    assert_int_equal(finish(start("true", "other")), 125);
    assert_restored();
}

TEST(killed_run_leaves_nothing_behind)
{
    Child child = start_paused("echo \"$TMPDIR\" > temporary; mv .git moved; " PAUSE);
    kill(child.pid, SIGKILL);
    assert_int_equal(finish(child), -1);
    run(AS_LAID_OUT);
    assert_restored();
    host("cd stage/workspace; test ! -e \"$(cat temporary)\"; test ! -L moved");
}

TEST(end_lies_between_the_command_and_the_restoring)
{
    gint64 ended_at;
    struct stat file, link;
    run("touch file");
    assert_true(restore(&ended_at));
    assert_int_equal(lstat("stage/workspace/file", &file) | lstat("stage/workspace/link", &link),
                     0);
    assert_true(time_from_timespec(file.st_ctim) <= ended_at);
    assert_true(time_from_timespec(link.st_ctim) > ended_at);
    assert_true(restore(&ended_at));
    assert_int_equal(ended_at, 0);
}

TEST(removed_link_to_a_volume_fails_once)
{
    run("rm data; mkdir data; touch data/new");
    assert_false(restore(&(gint64){0}));
    host(AS_RESTORED "test -f kept/berth/workspace/data/new");
    assert_restored();
}

TEST(moved_content_is_found_and_can_be_updated)
{
    g_autofree char *shared = absolute("shared");
    g_autofree char *spot = absolute("stage/workspace/.git");
    assert_null(in_place_find_moved(shared, spot));
    run("rm .git; ln -s data .git");
    g_autofree char *moved = in_place_find_moved(shared, spot);
    g_autofree char *file = path_join(moved, "objects/info/alternates");
    assert_true(file_replace(file, "/new\n", strlen("/new\n"), NULL));
    assert_true(restore(&(gint64){0}));
    host("test \"$(cat stage/workspace/.git/objects/info/alternates)\" = /new");
    assert_null(in_place_find_moved(shared, spot));
}

/* Kills a process before its system call number `count`. FALSE if it ended sooner. */
static gboolean kill_at(int count, gboolean restoring)
{
    int status = 0;
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        raise(SIGSTOP);
        /* A directory as standard input ends a run when its layout is complete. */
        dup2(open("/", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        _exit(restoring ? restore(&(gint64){0}) : execute("true", "volume"));
    }
    waitpid(pid, &status, 0);
    for (int stop = 0; stop < 2 * count && WIFSTOPPED(status); stop++) {
        ptrace(PTRACE_SYSCALL, pid, NULL, NULL);
        waitpid(pid, &status, 0);
    }
    return WIFSTOPPED(status) && kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid;
}

/* Every other time, a run comes between the kill and the restoring. */
static void kill_everywhere(gboolean restoring)
{
    int count = 0;
    for (gboolean killed = TRUE; killed; count++) {
        if (restoring)
            run("true");
        killed = kill_at(count, restoring);
        if (count % 2)
            run(AS_LAID_OUT);
        assert_restored();
    }
    assert_true(count > 100);
}

TEST(kill_while_laying_out_is_recovered)
{
    kill_everywhere(FALSE);
}

TEST(kill_while_restoring_is_recovered)
{
    kill_everywhere(TRUE);
}

int main(void)
{
    /* A process that is killed may not have noted its directory there yet. */
    char temporary[] = "/var/tmp/overlap-XXXXXX";
    if (!g_mkdtemp(temporary) || !g_setenv("TMPDIR", temporary, TRUE))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        IN_STAGE(runs_overlap_and_either_may_leave_first),
        IN_STAGE(link_to_scratch_follows_the_run_that_is_present),
        IN_STAGE(other_volume_at_the_same_place_is_refused),
        IN_STAGE(killed_run_leaves_nothing_behind),
        IN_STAGE(end_lies_between_the_command_and_the_restoring),
        IN_STAGE(removed_link_to_a_volume_fails_once),
        IN_STAGE(moved_content_is_found_and_can_be_updated),
        IN_STAGE(kill_while_laying_out_is_recovered),
        IN_STAGE(kill_while_restoring_is_recovered),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dir_remove_at(AT_FDCWD, temporary);
    return failures;
}
