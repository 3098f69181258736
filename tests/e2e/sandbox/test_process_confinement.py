"""The walls behind the mounts: no_new_privs, seccomp, Landlock, and unix sockets."""

import ctypes
import socket
import termios
import uuid

import pytest

from probe import (REFUSALS, access, attempt, attempts, caveats, doctor, reading, refusal,
                   staged_and_live, writing)

CLONE_NEWUSER = 0x10000000
KEY_SPEC_PROCESS_KEYRING = -2
PTRACE_SEIZE = 0x4206


def calling(name, *arguments):
    """A statement that makes one system call. Each argument is a Python expression."""
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(name.encode())
    assert number >= 0
    words = ", ".join(f"ctypes.c_long({a})" if isinstance(a, int) else a for a in arguments)
    return ("import ctypes\n"
            f"result = ctypes.CDLL(None, use_errno=True).syscall({number}, {words})\n"
            "if result < 0: raise OSError(ctypes.get_errno(), '')\n")


def connecting(address):
    return f"socket.socket(socket.AF_UNIX).connect({address!r})"


@pytest.fixture
def listener(site, data):
    """The path of a listening unix socket in `data`."""
    path = str(data / "sub/socket")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        site.own(path)
        yield path


@staged_and_live
def test_no_new_privs_and_a_filter_are_inherited(project, flags):
    status = project.sh("grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status | cat", flags=flags)
    assert status.stdout.split() == ["NoNewPrivs:", "1", "Seccomp:", "2"]


def test_nested_namespaces_are_refused(project):
    clone = calling("clone", CLONE_NEWUSER | 17, 0, 0, 0, 0) + "result or os._exit(0)"
    acts = [clone, calling("unshare", CLONE_NEWUSER)]
    assert attempts(project.host, *acts) == ["ok", "ok"]
    assert attempts(project.run, *acts) == ["EPERM", "EPERM"]


@pytest.mark.parametrize("name, arguments", [
    ("add_key", ["b'user'", "b'name'", "b'x'", 1, KEY_SPEC_PROCESS_KEYRING]),
    ("keyctl", [0, KEY_SPEC_PROCESS_KEYRING, 1]), ("request_key", ["b'user'", "b'name'", 0, 0]),
    ("io_uring_setup", [1, "ctypes.create_string_buffer(120)"]), ("bpf", [-1, 0, 0]),
    ("mount", [0, 0, 0, 0, 0]), ("umount2", [0, 0]), ("setns", [-1, 0]), ("clone3", [0, 0])],
    ids=lambda value: value if isinstance(value, str) else "")
def test_system_call_is_filtered(project, name, arguments):
    # A call that needs a privilege gets arguments which the kernel rejects before it asks for one.
    act = calling(name, *arguments)
    refused = "ENOSYS" if name == "clone3" else "EPERM"
    assert attempt(project.run, act) == refused
    if attempt(project.host, act) == refused:
        pytest.skip(f"{name} is refused outside berth too")


@pytest.mark.parametrize("high", [0, 1 << 32], ids=["plain", "high-bits"])
def test_terminal_injection_is_filtered(project, high):
    # On a pipe the kernel answers ENOTTY, whether or not it allows these on a terminal.
    acts = [calling("ioctl", 0, high | request, "b'x'")
            for request in (termios.TIOCSTI, termios.TIOCLINUX)]
    assert attempts(project.host, *acts) == ["ENOTTY"] * 2
    assert attempts(project.run, *acts) == ["EPERM"] * 2


def test_threads_and_tracing_ones_own_child_work(project):
    thread = "import threading; t = threading.Thread(); t.start(); t.join()"
    child = "import signal\npid = os.fork() or signal.pause()\n"
    assert attempts(project.run, thread, child + calling("ptrace", PTRACE_SEIZE, "pid", 0, 0)) == [
        "ok", "ok"]


@pytest.mark.parametrize("user", ["site", "root_site"])
@pytest.mark.parametrize("terminal", [False, True], ids=["pipes", "terminal"])
def test_berths_own_processes_cannot_be_traced(request, user, terminal):
    checkout = request.getfixturevalue(user).directory("plain", {"file": ""})
    acts = [calling("ptrace", PTRACE_SEIZE, "pid", 0, 0), "open(f'/proc/{pid}/mem')",
            "open(f'/proc/{pid}/environ').read()", "os.readlink(f'/proc/{pid}/root')"]
    # init is the first process, and whatever else berth starts comes before the command.
    each = [f"pid = {pid}\n{act}" for pid in ("1", "os.getpid() - 1") for act in acts]
    verdicts = attempts(checkout.run, *each, f"pid = os.getpid()\n{acts[1]}", flags="-q",
                        terminal=terminal)
    assert set(verdicts[:-1]) <= {"EPERM", "EACCES"} and verdicts[-1] == "ok"


def reading_from(path):
    return ["sh", "-c", 'exec "$@" < "$0"', path]


def test_landlock_stops_what_the_mounts_cannot(project, data):
    """Opening /dev/stdin anew leads past every mount, to the host's own."""
    acts = [reading("/dev/stdin"), writing("/dev/stdin")]
    under = reading_from(data / "file")
    assert attempts(project.run, *acts, under=under, flags=f"--rw {data.path}") == ["ok", "ok"]
    if doctor(project)["landlock"]["ok"]:
        assert attempts(project.run, *acts, under=under) == ["ok", "EACCES"]
    else:
        assert "Landlock" in caveats(project)


def test_directory_on_stdin_is_refused(project, data):
    assert "directory" in refusal(project, under=reading_from(data.path))


def test_output_redirected_to_a_file_can_be_reopened(project, data):
    project.sh("echo shown > /dev/stdout", under=["sh", "-c", 'exec "$@" > "$0"', data / "log"])
    assert data.read("log") == "shown\n"


def test_abstract_sockets_of_the_host_stay_out_of_reach_under_net(project):
    inner = f"\0{uuid.uuid4()}"
    own = f"s = socket.socket(socket.AF_UNIX); s.bind({inner!r}); s.listen(); {connecting(inner)}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{uuid.uuid4()}")
        server.listen()
        act = connecting(server.getsockname())
        assert attempt(project.host, act) == "ok"
        verdicts = attempts(project.run, act, own, flags="--net")
    if doctor(project)["abstract socket scope"]["ok"]:
        assert verdicts == ["EPERM", "ok"]
    else:
        assert "abstract" in caveats(project, "--net")


@pytest.mark.parametrize("flags", [
    "--ro ../data", "--ro ../data/sub/socket", "--rw ../data --ro ../data/sub"])
def test_socket_in_a_read_only_grant_is_unreachable_or_policy_says_so(project, listener, flags):
    verdict = attempt(project.run, connecting(listener), flags=flags)
    if doctor(project)["read-only sockets"]["ok"] and "--rw" not in flags:
        assert verdict in ("EACCES", "EPERM") and "socket" not in caveats(project, flags)
    else:
        assert verdict in ("EACCES", "EPERM") or "socket" in caveats(project, flags)


@pytest.mark.parametrize("granted", ["../data", "../data/sub/socket"])
def test_socket_in_a_read_write_grant_is_reachable_unless_denied(project, listener, granted):
    act = connecting(listener)
    assert attempt(project.run, act, flags=f"--rw {granted}") == "ok"
    assert attempt(project.run, act, flags=f"--rw {granted} --deny {listener}") in REFUSALS


@staged_and_live
def test_commands_own_sockets_work(project, flags):
    acts = [f"s = socket.socket(socket.AF_UNIX); s.bind({path!r}); s.listen(); "
            f"{connecting(path)}; os.unlink({path!r})"
            for path in ("/tmp/socket", "/berth/home/socket", "socket")]
    assert attempts(project.run, *acts, flags=flags) == ["ok"] * 3


def test_resolv_conf_that_links_into_run(site, project):
    etc = site.directory("etc", {"passwd": "", "group": "", "hosts": ""})
    etc.symlink("resolv.conf", "../run/resolve/stub.conf")
    site.mount("mount -t tmpfs tmpfs /run; mkdir /run/resolve; touch /run/resolve/other; "
               "echo 'nameserver 127.0.0.53' > /run/resolve/stub.conf; "
               f"mount --rbind {etc.path} /etc")
    result = project.sh("cat /etc/resolv.conf; [ ! -e /run ] || ls -A /run", flags="--net")
    assert result.stdout == "nameserver 127.0.0.53\n"
    assert access(project, "/etc/resolv.conf", flags="--net") == ["read-only"]
    assert access(project, "/etc/resolv.conf") == ["none"]
