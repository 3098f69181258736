"""What confines a command where there are no namespaces, and what berth says about it."""

import contextlib
import socket
import uuid

import pytest

from checks import caveat_kinds, check_error, check_sh
from probe import (REFUSALS, attempts, caveats, creating, linking, listing, policy, reading,
                   refusal, renaming, writing)
from process import FAILURE
from restrictions import (LANDLOCK_VERSION, both_backends, landlock_version, with_backend,
                          without_namespaces)


def assert_verdicts(run, allowed=(), refused=(), **options):
    acts = [*allowed, *refused]
    verdicts = ["refused" if verdict in REFUSALS else verdict
                for verdict in attempts(run, *acts, **options)]
    assert dict(zip(acts, verdicts)) == {**dict.fromkeys(allowed, "ok"),
                                         **dict.fromkeys(refused, "refused")}


def really(path):
    """A spelling of a host path that the shim leaves alone, so that Landlock must judge it."""
    return f"/proc/self/root{path}"


@contextlib.contextmanager
def listening(family, address, kind=socket.SOCK_STREAM):
    with socket.socket(family, kind) as server:
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        yield server.getsockname()


def connecting(family, address):
    return f"socket.socket({int(family)}).connect({address!r})"


@pytest.fixture(params=["landlock-site-limit", "shim-site-limit", "landlock-root_site-seccomp",
                        "shim-root_site-seccomp"])
def anyone(request):
    """A site for each back end and user. Root has all its capabilities, as in a container."""
    backend, user, how = request.param.split("-")
    site = request.getfixturevalue(user)
    return with_backend(site.remember_tools() if site.uid == 0 else site, backend, how)


def test_host_files_need_a_grant(anyone):
    checkout = anyone.repository("a", {"file": "", ".gitignore": ".env\n"})
    data = anyone.directory("data", {"file": "", "one/file": "", "two/file": ""})
    secret, ignored = anyone.home.write("own/secret", ""), checkout.write(".env", "")
    file, store = really(data / "file"), really(anyone.env["BERTH_HOME"])
    reads = [reading(file), listing(really(data.path)), reading(really(secret)),
             reading(really(ignored))]
    writes = [writing(file), f"os.truncate({file!r}, 0)", creating(really(data / "new")),
              writing(really(secret)), renaming(really(data / "one/file"), really(data / "moved")),
              linking(really(data / "two/file"), really(data / "one/linked"))]
    never = [reading(f"{store}/format"), creating(f"{store}/new"),
             writing(really(anyone.home / ".config/berth/config.yaml")),
             writing(really(checkout / "file")), writing(really(checkout / ".git/config")),
             creating(really(checkout / ".git/objects/new")), writing(".git/HEAD"),
             creating("/etc/berth-test"), reading("/etc/shadow")]
    own = [writing("file"), reading(".git/HEAD"), reading("/etc/passwd"), writing("/dev/null")]
    before = data.fingerprint(), checkout.fingerprint(".git")

    def granting(flag):
        return f"{flag} {data.path} {flag} {secret.parent} --ro .env"

    assert_verdicts(checkout.run, own, reads + writes + never)
    assert_verdicts(checkout.run, reads, writes + never, flags=granting("--ro"))
    assert (data.fingerprint(), checkout.fingerprint(".git")) == before
    assert_verdicts(checkout.run, reads + writes, never, flags=granting("--rw"))


def test_command_has_no_privileges_and_nothing_of_its_callers(anyone):
    checkout = anyone.directory("plain", {"file": ""})
    script = ("grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status | cut -f2; "
              'echo "${HIDDEN-unset} $PASSED"; { true <&7; } 2>/dev/null && echo leaked; '
              "grep -l c4n4ry /proc/$$/environ /proc/$PPID/environ; true")
    result = checkout.run("sh", "-c", script, flags="--env PASSED",
                          env={"HIDDEN": "c4n4ry", "PASSED": "passed"},
                          under=["sh", "-c", 'exec "$@" 7< file', "sh"])
    assert result.stdout.split() == ["0" * 16] * 3 + ["1", "unset", "passed"]


@both_backends
def test_other_processes_are_out_of_reach(site, plain, backend):
    with_backend(site, backend)
    other = plain.spawn("sh", "-c", "echo ready; read -r _").expect("ready").popen.pid
    acts = ["open(f'/proc/{pid}/environ').read()", "os.listdir(f'/proc/{pid}/cwd')"]
    if LANDLOCK_VERSION >= 6:
        acts.append("os.kill(pid, 0)")
    foreign = [f"pid = {other}; {act}" for act in acts]
    foreign.append(f"import resource; resource.prlimit({other}, resource.RLIMIT_CORE)")
    assert_verdicts(plain.host, foreign)
    assert_verdicts(plain.run, [f"pid = os.getpid(); {act}" for act in acts],
                    foreign + [f"pid = os.getppid(); {act}" for act in acts])


@both_backends
def test_network_and_sockets_need_a_grant(site, plain, data, backend):
    with_backend(site, backend)
    with (listening(socket.AF_INET, ("127.0.0.1", 0)) as port,
          listening(socket.AF_UNIX, str(data / "socket")) as path,
          listening(socket.AF_UNIX, f"\0{uuid.uuid4()}") as name):
        site.own(path)
        ip = [connecting(socket.AF_INET, port), "socket.socket(type=socket.SOCK_DGRAM)"]
        named, abstract = connecting(socket.AF_UNIX, really(path)), connecting(socket.AF_UNIX, name)
        assert_verdicts(plain.host, [*ip, named, abstract])
        assert_verdicts(plain.run, ["socket.socketpair()"], [*ip, named, abstract],
                        flags="--ro ../data")
        granted = [named] if LANDLOCK_VERSION >= 9 else []
        assert_verdicts(plain.run, ip + granted, [abstract], flags="--net --rw ../data")


@pytest.mark.parametrize("version", [2, 5, 8])
def test_filters_stand_in_for_what_an_older_landlock_lacks(site, plain, data, version):
    with_backend(site, "landlock").wrap(*landlock_version(version))
    file = str(data / "file")
    with listening(socket.AF_UNIX, str(data / "socket"), socket.SOCK_DGRAM) as path:
        site.own(path)
        send = f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {path!r})"
        assert_verdicts(
            plain.run, [reading(file), "socket.socketpair()", "open('own', 'w').truncate(1)"],
            [f"os.truncate({file!r}, 0)", f"os.open({file!r}, os.O_RDONLY | os.O_TRUNC)", send,
             "socket.socket(socket.AF_UNIX)"], flags="--net --ro ../data")
    assert data.read("file") == "content\n"
    listed = caveats(plain)
    assert "unix sockets" in listed
    assert ("signalling" in listed) == (min(version, LANDLOCK_VERSION) < 6)


@pytest.mark.parametrize("backend, version", [("landlock", 0), ("shim", 1)])
def test_nothing_runs_without_a_usable_landlock(site, plain, backend, version):
    with_backend(site, backend)
    assert "Landlock" in refusal(plain, under=landlock_version(version))


@both_backends
def test_policy_that_landlock_cannot_express_is_refused(site, project, data, backend):
    with_backend(site, backend)
    for flags in ["--deny docs", "--ro docs", "--deny '**/*.txt'", "--live", "--rw ..",
                  "--rw ../data --deny ../data/file", "--rw ../data --ro ../data/sub",
                  "--ro ../data --deny ../data/sub"]:
        assert "Landlock cannot" in refusal(project, flags), flags
    assert "overlay" in refusal(project, "--stage overlay")
    assert_verdicts(project.run, [reading(data / "file"), writing(data / "other/file")],
                    [reading(data / "sub/file"), writing(data / "file")],
                    flags="--ro ../data --deny ../data/sub/file --rw ../data/other")


def test_policy_says_what_is_weaker(site, plain):
    without_namespaces(site, "limit")
    for backend, own in [("landlock", "not shared"), ("shim", "static and Go")]:
        shown = policy(plain, f"--backend {backend}")
        text = plain.berth("policy", "--backend", backend).stdout
        assert shown["backend"] == backend and "Network: none" in text
        for word in ("chmod", "utimensat", "loopback", "SIGKILL", own):
            assert any(word in caveat and caveat in text for caveat in shown["caveats"]), word
    assert "chmod" not in caveats(plain)


def test_repository_needs_trust_to_choose_a_back_end(site, plain):
    without_namespaces(site, "limit")
    plain.write("berth.yaml", "backend: shim\n")
    assert "trust" in refusal(plain)
    plain.berth("trust", "--yes")
    result = plain.run("true")
    assert (result.report["backend"], result.report["stage"]) == ("shim", "copy")
    assert "back end shim" in result.stderr
    plain.write("berth.yaml", "backend: landlock\n")
    assert "trust" in refusal(plain)


@both_backends
def test_check_works_and_is_not_hermetic(site, project, backend):
    with_backend(site, backend)
    project.populate({"node_modules/lent": "lent\n", "docs/notes.txt": "uncommitted\n"})
    before = project.fingerprint()
    result = check_sh(project, "cat docs/notes.txt node_modules/lent; touch node_modules/new",
                      "--input node_modules")
    assert (result.stdout, result.report["backend"]) == ("notes\nlent\n", backend)
    assert caveat_kinds(result) == {"weaker back end", "lent input"}
    for cached in (False, True):
        result = check_sh(project, "cat out/made; echo spoilt > out/made",
                          "--prepare 'mkdir out; echo made > out/made'")
        assert (result.stdout, result.report["prepare"]["cached"]) == ("made\n", cached)
        assert caveat_kinds(result) == {"weaker back end"}
    assert project.fingerprint() == before


def test_landlock_refuses_what_needs_a_shared_build(site, project):
    with_backend(site, "landlock")
    project.sh("touch made.o")
    assert "landlock" in check_error(project, "--warm")
    for argv in (["verify", "--", "true"], ["push", "--remote", f"file://{site.root.path}/remote"]):
        assert "landlock" in project.berth(*argv, status=FAILURE).notices
    assert not (site.root / "remote/v1/refs").exists()
