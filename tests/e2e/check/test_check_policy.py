"""Neither the commit nor the working tree has a say in how a check is confined."""

import signal
from functools import partial

import pytest

from canaries import locked, loopback_server
from checks import (caveat_kinds, check, check_sh, commit_aside, commit_files, paused_check,
                    seen_files)
from harness import both_stages
from probe import attempt, attempts, creating, reading
from process import ANY, FAILURE
from projects import MAKE


def test_surroundings_are_fixed(site, project):
    project.host("git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit",
                 "--allow-empty", "-qm", "Dated", env={"GIT_COMMITTER_DATE": "1234567890 +0900"})
    script = "echo $LANG $LC_ALL $TZ $(umask) $SOURCE_DATE_EPOCH; uname -n; env | sort"
    plain = check_sh(project, script).stdout
    assert plain.startswith("C.UTF-8 C.UTF-8 UTC 0022 1234567890\nberth\n")
    env = {"LANG": "de_DE", "LC_ALL": "C", "LC_TIME": "C", "TZ": "Asia/Tokyo", "TOKEN": "secret",
           "SOURCE_DATE_EPOCH": "1"}
    assert check_sh(project, script, env=env, umask=0o077).stdout == plain


def test_time_and_processes_are_limited_by_default(project):
    limits = check(project, "true").report["policy"]["limits"]
    assert limits["timeout"] and limits["pids"]


def test_host_is_out_of_reach(site, project, data):
    paths = [site.home.write("canary", ""), data / "file", project.write(".env", ""),
             project / ".git/HEAD"]
    assert attempts(project.host, *map(reading, paths)) == ["ok"] * 4
    assert attempts(partial(check, project), *map(reading, paths)) == ["ENOENT"] * 4


def test_network_needs_the_flag(project):
    with loopback_server() as server:
        connect = f"socket.create_connection(('127.0.0.1', {server.server_port}))"
        assert attempt(partial(check, project), connect) == "ECONNREFUSED"
        assert attempt(partial(check, project), connect, flags="--net") == "ok"


def test_config_of_the_commit_is_only_a_file(project, data):
    other = commit_aside(project, {"berth.yaml": f"read_write: [{data.path}]\nnet: true\n"})
    assert attempt(partial(check, project), reading(data / "file"), flags=other) == "ENOENT"
    assert caveat_kinds(check(project, "test", "-e", "berth.yaml", flags=other)) == set()


@pytest.mark.parametrize("config", [
    "net: true", "deny: [main.c]", "env: {WEAK: yes}", "path: /elsewhere", "[malformed"])
def test_config_of_the_working_tree_is_ignored_until_trusted(project, config):
    commit_files(project, {"berth.yaml": config})
    result = check_sh(project, 'cat /berth/workspace/main.c; test -z "$WEAK"')
    assert caveat_kinds(result) == set() and "berth.yaml" in result.messages[0]


def test_trust_covers_exactly_the_approved_settings(project):
    project.write("berth.yaml", "env: {A: approved}\n")
    project.berth("trust", "--yes")
    assert check_sh(project, "echo $A").stdout == "approved\n"
    project.write("berth.yaml", "env: {A: approved, B: added}\n")
    result = check_sh(project, "echo $A$B")
    assert result.stdout == "\n" and "berth trust" in result.stderr


def test_users_config_exports_nothing(site, project):
    site.home.write(".config/berth/config.yaml", "export: [app]\n")
    check(project, "make", "app")
    assert not (project / "app").exists()


@pytest.mark.parametrize("entry", [
    ".", "", "bin", "{checkout}/bin", "/berth/workspace/bin", "{alias}/bin",
    "/usr/../berth/workspace/bin", "/proc/self/cwd/bin"])
def test_path_never_leads_into_the_tree(site, project, entry):
    planted = "#!/bin/sh\necho planted\n"
    commit_files(project, {"uname": planted, "bin/uname": planted})
    entry = entry.format(checkout=project.path, alias=site.root.symlink("alias", project.path))
    env = {"PATH": f"{entry}:/usr/bin:/bin"}
    assert check(project, "uname", env=env).stdout == "Linux\n"
    assert check_sh(project, "uname", env=env).stdout == "Linux\n"
    assert check(project, "bin/uname", env=env).stdout == "planted\n"


def test_commit_cannot_preload_a_library_through_the_users_environment(project):
    """`LD_LIBRARY_PATH=/opt/lib:$LD_LIBRARY_PATH` leaves an empty entry, which is the tree."""
    other = commit_aside(project, {"libc.so.6": "not a library"})
    check(project, "true", flags=other, env={"LD_LIBRARY_PATH": "/opt/lib:"})


@both_stages
def test_input_is_lent_and_unwritable_on_the_host(project):
    project.write("node_modules/dep/index.js", "lent\n")
    before = project.fingerprint()
    script = "cat node_modules/dep/index.js; echo >node_modules/dep/index.js || :"
    for _ in range(2):
        assert check_sh(project, script, "--input node_modules").stdout == "lent\n"
    assert project.fingerprint() == before
    assert seen_files(project) == MAKE


@both_stages
def test_commit_cannot_redirect_an_input(project, data):
    project.symlink("node_modules", data.path)
    other = commit_aside(project, {})
    project.write("node_modules/dep", "lent")
    assert seen_files(project, f"{other} --input node_modules") == {
        **MAKE, "node_modules/dep": "lent"}


def test_link_in_the_working_tree_cannot_redirect_an_input(project, data):
    """The working tree is the commit's too, once the user has checked it out."""
    project.symlink("node_modules", data.path)
    project.commit()
    result = check_sh(project, "cat node_modules/file", "--input node_modules", status=FAILURE)
    assert result.stdout == ""


def test_commit_cannot_redirect_the_working_directory(project):
    project.git("rm", "-qr", "docs")
    project.symlink("docs", "/usr")
    other = commit_aside(project, {})
    assert check(project, "pwd", "-P", flags=other, cwd="docs", status=FAILURE).stdout == ""


def test_write_grant_is_real(project, data):
    assert attempt(partial(check, project), creating(data / "new"), flags="--rw ../data") == "ok"
    assert (data / "new").exists()


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_check(site, project, data, ending):
    """The daemon holds a lock on a host file for as long as it lives."""
    daemon = (f"exec 9<{data / 'file'}; flock 9; setsid -f sleep 1000 <&- >&- 2>&-; exec 9<&-; "
              "echo litter >litter")
    before = project.fingerprint()
    process = paused_check(project, daemon, ":", flags="--ro ../data")
    assert locked(data / "file")
    if ending == signal.SIGKILL:
        process.kill()
        data.host("flock", "file", "true")
        check(project, "true")
    elif ending:
        process.popen.send_signal(ending)
        assert process.finish(status=128 + ending).report["verdict"] == "ERROR"
    else:
        process.finish("\n")
    assert not locked(data / "file")
    assert project.fingerprint() == before
    assert site.root.host("find", "store", "-name", "litter", status=ANY).stdout == ""


def test_command_cannot_turn_an_interrupt_into_a_pass(project):
    process = paused_check(project, "trap 'exit 0' INT", "while :; do sleep 0.01; done")
    process.popen.send_signal(signal.SIGINT)
    assert process.finish("\n", status=130).report["verdict"] == "ERROR"


def test_command_cannot_turn_a_timeout_into_a_pass(project):
    script = "trap 'exit 0' TERM; sleep 1000 & wait"
    assert check_sh(project, script, "--timeout 200ms", status=124).report["verdict"] == "FAIL"
