"""What a command can reach. Every refusal is the kernel's answer to a command that did start."""

import socket
import uuid
from pathlib import Path

import pytest

from harness import wait_until
from probe import attempt, staged_and_live
from projects import MAKE, compiled_by_make


def creating_in(directory):
    # An unnamed file leaves nothing behind, should the sandbox fail to refuse it.
    return f"os.open('{directory}', os.O_TMPFILE | os.O_WRONLY)"


def environment(checkout, **options):
    entries = checkout.run("env", "-0", **options).stdout.split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry)


def assert_no_capabilities(checkout, **options):
    sets = checkout.run("grep", "-E", "^Cap(Inh|Prm|Eff|Amb)", "/proc/self/status", **options)
    assert [int(line.split()[1], 16) for line in sets.stdout.splitlines()] == [0] * 4


@staged_and_live
def test_every_namespace_is_new(project, flags):
    links = [f"/proc/self/ns/{name}" for name in ("user", "mnt", "pid", "net", "ipc", "uts")]
    inside = set(project.run("readlink", *links, flags=flags).stdout.split())
    assert len(inside) == len(links)
    assert inside.isdisjoint(project.host("readlink", *links).stdout.split())


@staged_and_live
def test_host_paths_are_absent(site, project, flags):
    project.run("true")
    key = site.home.write(".ssh/id", "secret\n")
    for path in (key, site.env["BERTH_HOME"], project.worktree("b") / "main.c"):
        statement = f"os.stat('{path}')"
        assert attempt(project.host, statement) == "ok"
        assert attempt(project.run, statement, flags=flags) == "ENOENT"
    assert project.sh("ls -A /tmp; [ ! -d /run ] || ls -A /run", flags=flags).stdout == ""


@pytest.mark.parametrize("directory, verdict", [
    ("/usr", "EROFS"), ("/etc", "EROFS"), ("/tmp", "ok"), ("/dev/shm", "ok"),
    ("/berth/home", "ok"), ("/berth/cache", "ok")])
def test_which_directories_are_writable(project, directory, verdict):
    assert attempt(project.run, creating_in(directory)) == verdict


def test_tmp_does_not_outlive_a_run(project):
    assert project.sh("touch /tmp/mark; ls /tmp").stdout == "mark\n"
    assert not project.holds("/tmp/mark")


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX], ids=["tcp", "abstract"])
def test_hosts_sockets_are_out_of_reach(project, family):
    with socket.socket(family) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"\0{uuid.uuid4()}")
        server.listen()
        connect = f"socket.socket({family.value}).connect({server.getsockname()!r})"
        assert attempt(project.host, connect) == "ok"
        assert attempt(project.run, connect) == "ECONNREFUSED"


def test_net_grants_the_hosts_network(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"socket.socket().connect({server.getsockname()!r})"
        assert attempt(project.run, connect, flags="--net") == "ok"
        assert attempt(project.run, connect) == "ECONNREFUSED"


def test_loopback_asyncio_and_multiprocessing_work(project):
    project.write("serve.py", """\
import asyncio, multiprocessing, socket
with socket.create_server(("localhost", 0)) as server:
    socket.create_connection(server.getsockname()).sendall(b"hello")
    print(server.accept()[0].recv(5).decode())
print(asyncio.run(asyncio.sleep(0, "awake")))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(abs, [-1]))
""")
    assert project.run("python3", "serve.py").stdout == "hello\nawake\n1\n"


def test_hosts_processes_are_out_of_reach(project):
    neighbour = project.spawn("cat")
    statement = f"os.kill({neighbour.popen.pid}, 0)"
    assert attempt(project.host, statement) == "ok"
    assert attempt(project.run, statement) == "ESRCH"


def test_environment_is_an_allow_list(site, project):
    site.env.update(API_TOKEN="secret", CARGO_REGISTRY_TOKEN="secret", SSH_AUTH_SOCK="secret",
                    CFLAGS="-O1", TERM="xterm")
    inside = environment(project)
    assert "secret" not in inside.values() and "BERTH_HOME" not in inside
    expected = dict(CFLAGS="-O1", TERM="xterm", HOME="/berth/home", XDG_CACHE_HOME="/berth/cache")
    assert {name: inside.get(name) for name in expected} == expected


def test_env_grants_a_variable(site, project):
    site.env.update(API_TOKEN="secret", OTHER="host")
    inside = environment(project, flags="--env API_TOKEN --env OTHER=a=b --env EMPTY=")
    assert (inside["API_TOKEN"], inside["OTHER"], inside["EMPTY"]) == ("secret", "a=b", "")
    assert "API_TOKEN" not in environment(project)


def test_no_process_inside_shows_the_callers_environment(project):
    script = "cat /proc/[0-9]*/environ || true"
    seen = project.sh(script, env={"API_TOKEN": "CANARY"}).stdout
    assert "HOME=/berth/home" in seen and "CANARY" not in seen


def test_granted_value_is_not_stored(site, project):
    project.run("make", flags="--env API_TOKEN", env={"API_TOKEN": "CANARY"})
    found = site.root.host("sh", "-c", "grep -rls CANARY store; grep -rls puts store | wc -l")
    assert found.stdout.strip().isdigit() and int(found.stdout) > 0


@staged_and_live
def test_no_capabilities(project, flags):
    assert_no_capabilities(project, flags=flags)


@staged_and_live
def test_no_descriptor_is_inherited(project, flags):
    with open(project / "main.c") as file:
        passed = dict(pass_fds=[file.fileno()])
        assert attempt(project.host, f"os.fstat({file.fileno()})", **passed) == "ok"
        # 3 is the directory that ls is reading.
        listing = project.run("ls", "/proc/self/fd", flags=flags, **passed)
        assert listing.stdout.split() == ["0", "1", "2", "3"]


def test_user_keeps_their_uid_and_has_a_name(site, project):
    uid, name = project.sh("id -u; whoami").stdout.split()
    assert int(uid) == site.uid and not name.isdigit()


def is_running(word):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes() == f"sleep\0{word}\0".encode():
                return True
        except OSError:
            continue
    return False


@pytest.mark.parametrize("ending", ["command", "launcher"])
def test_whole_process_tree_ends(project, ending):
    seconds = f"120.{uuid.uuid4().int}"
    process = project.paused(f"(setsid sleep {seconds} > /dev/null 2>&1 &)")
    wait_until(lambda: is_running(seconds))
    if ending == "command":
        process.finish("\n")
    else:
        process.kill()
    wait_until(lambda: not is_running(seconds))


@pytest.mark.parametrize("kind", ["overlay", "copy"])
def test_root_builds_warm_and_writes_back(root_site, kind):
    root_site.stage = kind
    a = root_site.repository("a", MAKE)
    a.run("make")
    b = a.worktree("b")
    assert compiled_by_make(b.run("make")) == []
    b.sh("./app > result")
    assert b.read("result") == "one\n"


def test_root_is_confined_too(root_site):
    checkout = root_site.repository("a", MAKE)
    assert_no_capabilities(checkout)
    for directory in ("/usr", "/etc", ".git/objects"):
        assert attempt(checkout.run, creating_in(directory)) == "EROFS"
    assert attempt(checkout.run, f"os.stat('{root_site.home.path}')") == "ENOENT"
    # Global sysctls check the uid alone, so only a read-only mount keeps root from them.
    assert attempt(checkout.run, "assert os.statvfs('/proc/sys').f_flag & os.ST_RDONLY") == "ok"
