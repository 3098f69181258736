/* Writes the seccomp filters as C, at build time: compiling one for each run would take longer than
 * all the sandbox's mounts. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "sandbox/trapped.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    API_WITH_LISTENER = 5,       /* libseccomp's level */
    SET_THREAD_POINTER = 0x1002, /* ARCH_SET_FS */
    /* Go's runtime, which needs no libc, starts by asking for a CPU set of this size. */
    GO_CPU_SET_SIZE = 8192,
};

static const char *const REFUSED[] = {
    /* Namespaces and mounts. */
    "setns",
    "mount",
    "umount",
    "umount2",
    "pivot_root",
    "open_tree",
    "move_mount",
    "fsopen",
    "fsconfig",
    "fsmount",
    "fspick",
    "mount_setattr",
    "open_by_handle_at",
    /* Keyrings and the kernel's log belong to no namespace. */
    "add_key",
    "keyctl",
    "request_key",
    "syslog",
    /* Large parts of the kernel that no build needs. io_uring also bypasses this filter. */
    "bpf",
    "io_uring_setup",
    "io_uring_enter",
    "io_uring_register",
    "userfaultfd",
    "perf_event_open",
};

static const scmp_datum_t NAMESPACES[] = {CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
                                          CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP};

typedef struct {
    const char *name;
    Trapped call;
    unsigned argument;
    scmp_datum_t value; /* the value that the argument must have; 0 for any */
} Trap;

/* A signal whose handler lacks SA_RESTART makes a trapped call fail with EINTR, so execve() is not
 * trapped. execve() resets every handler, and the new program's runtime makes one of these calls
 * before it installs any. */
static const Trap TRAPS[] = {
#if defined(__x86_64__) || defined(__i386__)
    {.name = "arch_prctl", .call = TRAPPED_START, .argument = 0, .value = SET_THREAD_POINTER},
    {.name = "set_thread_area", .call = TRAPPED_START},
#else
    {.name = "set_tid_address", .call = TRAPPED_START},
    {.name = "sched_getaffinity", .call = TRAPPED_START, .argument = 1, .value = GO_CPU_SET_SIZE},
#endif
    {.name = "rename", .call = TRAPPED_RENAME},
    {.name = "renameat", .call = TRAPPED_RENAMEAT},
    {.name = "renameat2", .call = TRAPPED_RENAMEAT2},
};

static void check(int result, const char *step)
{
    if (result >= 0)
        return;
    fprintf(stderr, "cannot make the seccomp filter: %s failed with %d\n", step, result);
    exit(EXIT_FAILURE);
}

static void refuse_if(scmp_filter_ctx filter, const char *name, unsigned argument,
                      scmp_datum_t mask, scmp_datum_t value)
{
    struct scmp_arg_cmp test = {argument, SCMP_CMP_MASKED_EQ, mask, value};
    check(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name),
                                 mask ? 1 : 0, &test),
          name);
}

static void add_always(scmp_filter_ctx filter)
{
    for (size_t i = 0; i < COUNT(REFUSED); i++)
        refuse_if(filter, REFUSED[i], 0, 0, 0);
    for (size_t i = 0; i < COUNT(NAMESPACES); i++) {
        refuse_if(filter, "unshare", 0, NAMESPACES[i], NAMESPACES[i]);
        refuse_if(filter, "clone", 0, NAMESPACES[i], NAMESPACES[i]);
    }
    /* A filter cannot read clone3's flags. On ENOSYS, libc falls back to clone. */
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0), "clone3");
    /* The kernel ignores the upper half of these arguments, so the filter must too. */
    refuse_if(filter, "ioctl", 1, UINT32_MAX, TIOCSTI);
    refuse_if(filter, "ioctl", 1, UINT32_MAX, TIOCLINUX);
    /* AF_VSOCK reaches the hypervisor from any network namespace. */
    refuse_if(filter, "socket", 0, UINT32_MAX, AF_VSOCK);
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EALREADY), SCMP_SYS(prctl), 1,
                           SCMP_A0(SCMP_CMP_EQ, PRCTL_WITHIN_RUN, 0)),
          "prctl");
}

static void add_traps(scmp_filter_ctx filter, bool with_renames)
{
    for (const Trap *trap = TRAPS; trap < TRAPS + COUNT(TRAPS); trap++) {
        struct scmp_arg_cmp test = {
            .arg = trap->argument, .op = SCMP_CMP_EQ, .datum_a = trap->value};
        if (with_renames || trap->call == TRAPPED_START)
            check(seccomp_rule_add_array(filter, SCMP_ACT_NOTIFY,
                                         seccomp_syscall_resolve_name(trap->name),
                                         trap->value ? 1 : 0, &test),
                  trap->name);
    }
}

/* One filter both refuses and traps, since loading a second would slow every start. */
static void add_listening(scmp_filter_ctx filter)
{
    add_always(filter);
    add_traps(filter, false);
}

static void add_overlay(scmp_filter_ctx filter)
{
    add_always(filter);
    add_traps(filter, true);
}

static void refuse_unless(scmp_filter_ctx filter, const char *name, scmp_datum_t first)
{
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name), 1,
                           SCMP_A0(SCMP_CMP_NE, first, 0)),
          name);
}

/* Refuses the calls that an IPC and a PID namespace would otherwise confine. */
static void add_in_place(scmp_filter_ctx filter)
{
    static const char *const shared[] = {"shmget", "shmat",   "shmctl",   "msgget", "msgsnd",
                                         "msgrcv", "msgctl",  "semget",   "semop",  "semtimedop",
                                         "semctl", "mq_open", "mq_unlink"};
    for (size_t i = 0; i < COUNT(shared); i++)
        refuse_if(filter, shared[i], 0, 0, 0);
    refuse_unless(filter, "prlimit64", 0);
}

static void add_offline(scmp_filter_ctx filter)
{
    refuse_unless(filter, "socket", AF_UNIX);
    refuse_unless(filter, "socketpair", AF_UNIX);
}

/* One of a pair of datagram sockets can still send to any address. SOCK_RAW is taken for that type.
 */
static void add_unix_sockets(scmp_filter_ctx filter)
{
    const scmp_datum_t type = 0xf;
    refuse_if(filter, "socket", 0, UINT32_MAX, AF_UNIX);
    refuse_if(filter, "socketpair", 1, type, SOCK_DGRAM);
    refuse_if(filter, "socketpair", 1, type, SOCK_RAW);
}

/* The ways to empty a file without opening it for writing. A filter cannot read openat2's flags. */
static void add_truncate(scmp_filter_ctx filter)
{
    refuse_if(filter, "truncate", 0, 0, 0);
    refuse_if(filter, "truncate64", 0, 0, 0);
    const scmp_datum_t without_writing[] = {O_RDONLY, O_ACCMODE};
    for (size_t i = 0; i < COUNT(without_writing); i++) {
        refuse_if(filter, "open", 1, O_ACCMODE | O_TRUNC, without_writing[i] | O_TRUNC);
        refuse_if(filter, "openat", 2, O_ACCMODE | O_TRUNC, without_writing[i] | O_TRUNC);
    }
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), seccomp_syscall_resolve_name("openat2"),
                           0),
          "openat2");
}

/* The architecture of the 32-bit programs which this machine also runs, or 0. */
static uint32_t find_second_architecture(void)
{
    uint32_t native = seccomp_arch_native();
    return native == SCMP_ARCH_X86_64    ? SCMP_ARCH_X86
           : native == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM
                                         : 0;
}

static void print_trapped(void)
{
    const uint32_t architectures[] = {seccomp_arch_native(), find_second_architecture()};
    puts("static const TrappedNumber TRAPPED_NUMBERS[] = {");
    for (size_t i = 0; i < COUNT(architectures) && architectures[i]; i++)
        for (const Trap *trap = TRAPS; trap < TRAPS + COUNT(TRAPS); trap++)
            printf("    {.architecture = %uU, .number = %d, .call = %d},\n", architectures[i],
                   seccomp_syscall_resolve_name_arch(architectures[i], trap->name),
                   (int)trap->call);
    puts("};");
}

static void print_filter(const char *name, void (*add_rules)(scmp_filter_ctx))
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    check(filter ? 0 : -1, "seccomp_init");
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)),
          "seccomp_attr_set");
    /* Compile to a binary tree: while loading, the kernel runs the filter once for every system
     * call. */
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "seccomp_attr_set");
    if (find_second_architecture())
        check(seccomp_arch_add(filter, find_second_architecture()), "seccomp_arch_add");
    add_rules(filter);

    FILE *program = tmpfile();
    check(program ? seccomp_export_bpf(filter, fileno(program)) : -1, "seccomp_export_bpf");
    rewind(program);
    printf("static const struct sock_filter FILTER_%s[] = {\n", name);
    for (struct sock_filter step; fread(&step, sizeof step, 1, program) == 1;)
        printf("    {%u, %u, %u, %uU},\n", step.code, step.jt, step.jf, step.k);
    puts("};");
    fclose(program);
    seccomp_release(filter);
}

int main(void)
{
    /* The kernel that builds berth need not have what the one that runs it has. */
    check(seccomp_api_set(API_WITH_LISTENER), "seccomp_api_set");
    print_trapped();
    print_filter("ALWAYS", add_always);
    print_filter("LISTENING", add_listening);
    print_filter("OVERLAY", add_overlay);
    print_filter("IN_PLACE", add_in_place);
    print_filter("OFFLINE", add_offline);
    print_filter("UNIX_SOCKETS", add_unix_sockets);
    print_filter("TRUNCATE", add_truncate);
    return EXIT_SUCCESS;
}
