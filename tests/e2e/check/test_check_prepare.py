"""`--prepare`: what the install step sees, when its result is reused, and by whom."""

import shlex
import signal
import zlib

import pytest

from canaries import loopback_server
from checks import (caveat_kinds, check, check_error, check_sh, commit_aside, commit_files,
                    seen_files, start_check)
from harness import PAUSE, both_stages
from process import ANY

FILES = {"package.json": "{}", "package-lock.json": "lock", "src/a.js": "a", "setup.sh": "setup"}
INSTALL = "mkdir node_modules; cp package-lock.json node_modules/dep"


def step(script):
    return f"--prepare {shlex.quote(script)}"


def cached(checkout, flags, **options):
    return check(checkout, "true", flags=flags, **options).report["prepare"]["cached"]


@pytest.fixture
def app(site):
    return site.repository("a", FILES)


@both_stages
def test_result_is_reused_until_a_lock_file_changes(app):
    edited = commit_aside(app, {"src/a.js": "edited"})
    relocked = commit_aside(app, {"package-lock.json": "other"})
    script = "cat node_modules/dep; echo poison >node_modules/dep"
    for commit, content, reused in [("HEAD", "lock", False), (edited, "lock", True),
                                    (relocked, "other", False), ("HEAD", "lock", True)]:
        result = check_sh(app, script, f"{commit} {step(INSTALL)}")
        assert (result.stdout, result.report["prepare"]["cached"]) == (content, reused)
        assert caveat_kinds(result) == set()
    assert seen_files(app) == FILES
    assert not app.holds("node_modules")


def test_step_sees_only_the_files_of_its_key(app):
    keyed = {"sub/package.json": "", ".npmrc": "", ".pnpmfile.cjs": "", "patches/a.patch": ""}
    commit_files(app, keyed)
    app.write("node_modules/lent", "")
    flags = f"{step('find . ! -type d ! -name list >list')} --prepare-input setup.sh --git"
    listed = check(app, "cat", "list", flags=f"{flags} --input node_modules").stdout.split()
    assert {path[2:] for path in listed} == {*keyed, *FILES} - {"src/a.js"}


def test_step_learns_nothing_else_of_the_commit(app):
    other = app.host("git", "-c", "user.name=T", "-c", "user.email=t@example.invalid",
                     "commit-tree", "-m", "Old", "HEAD^{tree}",
                     env={"GIT_COMMITTER_DATE": "1234567890 +0000"}).stdout.strip()
    facts = seen_files(app, f"{other} {step('env >facts')}")["facts"]
    assert "PATH=" in facts and "1234567890" not in facts


def test_link_named_like_a_manifest_shows_the_step_nothing(app):
    app.symlink(".npmrc", "src/a.js")
    app.commit()
    assert seen_files(app, step("cat .npmrc >copy; :"))["copy"] == ""


@pytest.mark.parametrize("flags", [
    "--prepare-net", "--prepare-input setup.sh", "--env A=b", "--ro ../data", "--path /elsewhere"])
def test_what_the_step_can_see_is_in_the_key(app, data, flags):
    assert not cached(app, step("true"))
    assert not cached(app, f"{step('true')} {flags}")
    assert cached(app, f"{step('true')} {flags}")


def test_step_its_inputs_and_the_toolchain_are_in_the_key(site, app):
    tool = site.root.write("tools/bin/npm", "#!/bin/sh\n")
    site.env["PATH"] = f"{tool.parent}:{site.env['PATH']}"
    flags = f"{step('true')} --prepare-input setup.sh"
    assert [cached(app, flags), cached(app, flags)] == [False, True]
    assert not cached(app, flags.replace("true", ":"))
    commit_files(app, {"setup.sh": "changed"})
    assert not cached(app, flags)
    site.root.write("tools/bin/npm", "#!/bin/sh\n# newer\n")
    assert not cached(app, flags)


def test_clone_with_a_forged_object_poisons_no_other(app):
    """git does not verify a loose object as it reads it, so an id proves nothing elsewhere."""
    clone = app.clone("clone", "--no-hardlinks")
    blob = clone.git("rev-parse", "HEAD:package-lock.json")
    path = clone / f".git/objects/{blob[:2]}/{blob[2:]}"
    path.chmod(0o644)
    path.write_bytes(zlib.compress(b"blob 6\0forged"))
    assert clone.git("cat-file", "blob", blob) == "forged"
    check(clone, "true", flags=step(INSTALL), status=ANY)
    assert seen_files(app, step(INSTALL)) == {**FILES, "node_modules/dep": "lock"}


@both_stages
def test_step_leaves_nothing_in_shared_places(app):
    places = '"$HOME/x" "$XDG_CACHE_HOME/x" "$PIP_CACHE_DIR/x"'
    clean = f'for f in {places}; do test ! -e "$f"; done'
    check(app, "true", flags=step(f"touch {places}"))
    check_sh(app, clean, step(f"set -e; {clean}"))
    app.sh(clean)


@both_stages
def test_step_cannot_replace_the_commits_files(app, data):
    script = f"echo x >package.json; rm package-lock.json; mkdir setup.sh; ln -s {data.path} src"
    before = data.fingerprint()
    for _ in range(2):
        assert seen_files(app, step(script)) == FILES
    assert data.fingerprint() == before


@both_stages
def test_result_does_not_depend_on_the_commit_checked_before(app):
    flags = step(INSTALL)
    covering = commit_aside(app, {"node_modules/dep": "committed"})
    assert seen_files(app, f"{covering} {flags}")["node_modules/dep"] == "committed"
    assert seen_files(app, flags) == {**FILES, "node_modules/dep": "lock"}


def test_network_is_for_the_step_alone_and_only_when_asked(app):
    with loopback_server() as server:
        get = f"python3 -Ic 'import socket; socket.create_connection({server.server_address})'"
        get = get.replace("('127.0.0.1'", '("127.0.0.1"')
        for flags in ("", "--net"):
            assert "refused" in check(app, "true", flags=f"{step(get)} {flags}", status=1).stderr
        for _ in range(2):
            result = check_sh(app, f"! {get}", f"{step(get)} --prepare-net")
            assert caveat_kinds(result) == {"network"}


def test_failed_step_is_a_fail_and_is_not_kept(app):
    for _ in range(2):
        result = check(app, "echo", "started", flags=step("exit 3"), status=3)
        assert (result.stdout, result.report["verdict"]) == ("", "FAIL")
        assert not result.report["prepare"]["cached"]


def test_interrupted_step_is_not_kept(app):
    flags = step(f"trap 'exit 0' INT; {PAUSE} || exit 0; while :; do sleep 0.01; done")
    process = start_check(app, "true", flags=flags).expect("paused")
    process.popen.send_signal(signal.SIGINT)
    assert process.finish("\n", status=130).report["verdict"] == "ERROR"
    assert not cached(app, flags)


@pytest.mark.parametrize("command", [["node_modules/.bin/tsc"], ["sh", "-c", ":"]])
def test_installed_compiler_is_a_caveat(app, command):
    flags = step("mkdir -p node_modules/.bin; cp /bin/true node_modules/.bin/tsc")
    for _ in range(2):
        assert caveat_kinds(check(app, *command, flags=flags)) == {"chosen compiler"}


def test_compiler_installed_for_one_package_of_a_workspace_is_a_caveat(app):
    commit_files(app, {"packages/web/package.json": "{}"})
    flags = step("cd packages/web; mkdir -p node_modules/.bin; cp /bin/true node_modules/.bin/tsc")
    result = check_sh(app, "cd packages/web; node_modules/.bin/tsc", flags)
    assert caveat_kinds(result) == {"chosen compiler"}


def test_missing_input_is_an_error(app):
    assert "absent" in check_error(app, "--prepare true --prepare-input absent")


@pytest.mark.parametrize("flags", ["--prepare true --warm", "--prepare-net"])
def test_flags_that_do_not_go_together(app, flags):
    result = check(app, "echo", "started", flags=flags, status=125)
    assert result.stdout == "" and "--prepare" in result.stderr
