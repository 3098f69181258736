"""`berth check`: which commit is judged, the verdict, and what a check leaves behind."""

import hashlib
import signal
from pathlib import Path

import pytest

from checks import (caveat_kinds, check, check_error, check_sh, commit_aside, commit_files,
                    paused_check, seen_files)
from harness import both_stages
from projects import MAKE, program_printing

BUILD = "make -s app && ./app"


@both_stages
def test_head_is_judged_whatever_the_working_tree_holds(project):
    project.write("main.c", "staged")
    project.git("add", "main.c")
    project.populate({"Makefile": "broken", "untracked": "", "app": "ignored"})
    (project / "level.c").unlink()
    assert seen_files(project) == MAKE
    assert check_sh(project, BUILD).stdout == "one\n"


def test_pass_is_one_line_and_a_report(project):
    commit = project.git("rev-parse", "HEAD")
    result = check(project, "true")
    assert (result.stdout, result.stderr) == ("", f"berth: PASS {commit[:12]}: hermetic\n")
    expected = {"commit": commit, "tree": project.git("rev-parse", "HEAD^{tree}"), "exit": 0,
                "verdict": "PASS", "hermetic": True, "caveats": [], "start": "cold", "pins": []}
    assert {key: result.report[key] for key in expected} == expected


def test_report_has_the_toolchain_and_the_policy(project, data):
    report = check(project, "make", "-n", flags="--ro ../data").report
    make, = (tool for tool in report["toolchain"] if tool["name"] == "make")
    assert make["hash"] == hashlib.sha256(Path(make["path"]).read_bytes()).hexdigest()
    assert str(data.path) in str(report["policy"])


@pytest.mark.parametrize("script, status", [
    ("exit 1", 1), ("exit 125", 125), ("no-such-program", 127), ("kill -INT $$", 130),
    ("kill -KILL $$", 137)])
def test_whatever_the_command_does_wrong_is_a_fail(project, script, status):
    result = check_sh(project, script, status=status)
    assert result.report["verdict"] == "FAIL" and result.messages[-1].startswith("berth: FAIL ")


def test_timeout_is_a_fail(project):
    report = check(project, "sleep", "1000", flags="--timeout 100ms", status=124).report
    assert (report["verdict"], report["limit"]) == ("FAIL", "timeout")


@pytest.mark.parametrize("program, status, verdict", [
    ("no-such-program", 127, "ERROR"), ("/no/such/program", 127, "ERROR"),
    ("./no-such-program", 127, "FAIL"), ("./main.c", 126, "FAIL")])
def test_program_that_cannot_start_is_a_fail_only_in_the_tree(project, program, status, verdict):
    assert check(project, program, status=status).report["verdict"] == verdict


@pytest.mark.parametrize("flags, reason", [
    ("nowhere", "nowhere"), ("HEAD^{tree}", "no commit"), ("HEAD..HEAD", "no commit"),
    ("nowhere..HEAD", "nowhere"), ("--ro ../absent", "absent"), ("--live", "--live"),
    ("--pin absent", "absent"), ("--pin ../outside", "outside"),
    ("--pin Makefile --pin-from nowhere", "nowhere")])
def test_own_failure_is_an_error(project, flags, reason):
    assert reason in check_error(project, flags)


def test_directory_without_git_is_an_error(site):
    assert "git" in check_error(site.directory("plain", MAKE))


@pytest.mark.parametrize("revision", ["HEAD~", "v1", "topic", "':/^Start'"])
def test_revisions_are_those_of_git(project, revision):
    first = project.git("rev-parse", "HEAD")
    project.git("tag", "-am", "One", "v1")
    project.git("branch", "topic")
    commit_files(project, {"main.c": "later"})
    result = check(project, "cat", "main.c", flags=revision)
    assert (result.report["commit"], result.stdout) == (first, MAKE["main.c"])


def test_range_checks_each_commit_and_prints_a_table(project):
    commits = [commit_files(project, {"status": str(status)}, subject)
               for status, subject in [(0, "First"), (3, "Second"), (0, "Third \x1b[2J")]]
    result = check_sh(project, "test ! -e left; touch left; exit $(cat status)", "HEAD~3..HEAD",
                      status=3)
    expected = list(zip(commits, ["PASS", "FAIL", "PASS"]))
    assert [(one["commit"], one["verdict"]) for one in result.report["checks"]] == expected
    assert result.report["verdict"] == "FAIL"
    rows = [line.split() for line in result.stdout.splitlines()[1:]]
    assert [row[:2] for row in rows] == [[commit[:12], verdict] for commit, verdict in expected]
    assert rows[1][-1] == "Second" and "\x1b" not in result.stdout + result.stderr


def test_interrupt_ends_a_range_without_a_verdict(project):
    project.commit(), project.commit()
    process = paused_check(project, flags="HEAD~2..HEAD")
    process.popen.send_signal(signal.SIGINT)
    process.popen.wait()
    report = process.finish(status=130).report
    assert [one["verdict"] for one in report["checks"]] == ["ERROR"]


def test_bare_repository(site, project):
    bare = project.clone("bare.git", "--bare")
    commit = commit_files(project, {"main.c": program_printing("two")})
    project.git("push", "-q", bare.path, "HEAD:refs/heads/topic")
    before = bare.fingerprint()
    assert seen_files(bare) == MAKE
    assert check_sh(bare, BUILD, "main..topic").stdout.startswith("two\n")
    assert check(bare, "git", "rev-parse", "HEAD", flags="topic --git").stdout == commit + "\n"
    assert bare.fingerprint() == before


def test_linked_worktree_has_its_own_head(project):
    other = project.worktree("b")
    commit_files(other, {"main.c": "other"})
    assert check(other, "cat", "main.c").stdout == "other"
    assert check(project, "cat", "main.c").stdout == MAKE["main.c"]


def test_working_directory_is_the_callers(project):
    assert check_sh(project, "pwd; ls", cwd="docs").stdout == "/berth/workspace/docs\nnotes.txt\n"


@both_stages
def test_nothing_written_reaches_the_checkout_a_run_or_a_check(project):
    places = 'new app "$HOME/x" "$XDG_CACHE_HOME/x" /tmp/x "$PIP_CACHE_DIR/x"'
    clean = f'for f in {places}; do test ! -e "$f"; done; grep -q one main.c; test -e level.c'
    before = project.fingerprint()
    check_sh(project, f"touch {places}; echo >main.c; rm level.c")
    assert project.fingerprint() == before
    check_sh(project, clean)
    check_sh(project, clean, "--warm")
    project.sh(clean)


@both_stages
def test_nothing_of_a_run_reaches_a_check(project):
    project.sh('make -s; touch "$HOME/x" "$XDG_CACHE_HOME/x"')
    check_sh(project, 'for f in app "$HOME/x" "$XDG_CACHE_HOME/x"; do test ! -e "$f"; done')
    project.sh('test -e app; test -e "$HOME/x"')


@both_stages
def test_checks_at_the_same_time_do_not_meet(project):
    other = commit_aside(project, {"main.c": "other"})
    first = paused_check(project, "echo mine >level.c", "cat main.c level.c")
    assert seen_files(project, other) == {**MAKE, "main.c": "other"}
    assert first.finish("\n").stdout == f"paused\n{MAKE['main.c']}mine\n"


@pytest.mark.parametrize("flags, kind", [
    ("--net", "network"), ("--rw ../data", "host write grant"),
    ("--input node_modules", "lent input"), ("--ro node_modules", "lent input"),
    ("--deny main.c", "denied source")])
def test_caveat_is_in_the_line_and_the_report(project, data, flags, kind):
    project.write("node_modules/x", "")
    result = check(project, "true", flags=flags)
    assert caveat_kinds(result) == {kind}
    assert kind in result.messages[-1] and "hermetic" not in result.messages[-1]


@both_stages
def test_warm_starts_from_a_run_and_says_so(project):
    other = commit_aside(project, {"main.c": program_printing("two")})
    project.run("make")
    result = check(project, "make", flags=f"{other} --warm --export app")
    assert "main.c" in result.stdout and "level.c" not in result.stdout
    assert project.host("./app").stdout == "two\n"
    assert result.start == "warm" and caveat_kinds(result) == {"warm start"}
    assert "warm" in result.messages[-1]
    assert " -c " not in check(project, "make", flags="--warm").stdout
    # The export has replaced a result. The workspace's own objects are as they were.
    assert project.sh("./app; cc -o /tmp/own main.o; /tmp/own").stdout == "two\none\n"


@both_stages
def test_warm_has_none_of_the_snapshots_sources(project):
    commit_files(project, {"Makefile": project.read("Makefile") + "test: app\n\t./app; ls -A\n"})
    project.populate({"untracked": "", "main.c": program_printing("dirty")})
    assert "untracked" in project.run("make", "-s", "test").stdout
    result = check(project, "make", "-s", "test", flags="--warm")
    assert result.start == "warm", result.stderr
    assert result.stdout.startswith("one\n")
    assert not {"untracked", ".git"} & set(result.stdout.split())


def test_warm_takes_no_unshared_snapshot(project):
    project.run("make", flags="--no-share")
    result = check(project, "make", flags="--warm")
    assert result.start == "cold" and caveat_kinds(result) == set()
    assert "cold" in result.stderr


@both_stages
def test_git_is_there_only_when_asked_and_names_the_commit(project):
    other = commit_aside(project, {"new": "new"})
    check_sh(project, "test ! -e .git", other)
    before = project.fingerprint()
    script = "git rev-parse HEAD; git status --porcelain; git rev-list --count HEAD; ! touch .git/x"
    assert check_sh(project, script, f"{other} --git").stdout == f"{other}\n2\n"
    assert project.fingerprint() == before
    check_sh(project, "test ! -e .git", other)


def test_git_cannot_reveal_a_denied_file(project):
    assert "--git" in check_sh(project, "true", "--git --deny main.c", status=125).stderr


def test_pin_undoes_a_weakened_check(project):
    weak = commit_aside(project, {"Makefile": "all:\n", "main.c": "broken"})
    result = check(project, "make", flags=weak)
    assert result.report["config_changed"] == ["Makefile"] and "Makefile" in result.messages[-1]
    project.write("Makefile", "all:\n")
    report = check(project, "make", flags=f"{weak} --pin Makefile", status=2).report
    assert (report["verdict"], report["pins"]) == ("FAIL", ["Makefile"])
    assert report["pin_from"] == project.git("rev-parse", "HEAD")
    check(project, "make", flags=weak)


def test_pin_from_another_commit(project):
    commit_files(project, {"Makefile": "all:\n", "sub/tsconfig.json": "{}"})
    result = check(project, "cat", "Makefile", flags="--pin Makefile --pin-from HEAD~")
    assert result.stdout == MAKE["Makefile"]
    assert result.report["config_changed"] == ["Makefile", "sub/tsconfig.json"]


@both_stages
def test_pin_replaces_a_directory_whole_and_removes_what_head_lacks(project):
    other = commit_aside(project, {"docs/notes.txt": "", "docs/more": "", "GNUmakefile": ""})
    assert seen_files(project, f"{other} --pin docs --pin GNUmakefile") == MAKE


@both_stages
def test_pin_follows_no_link_of_the_commit(project, data):
    project.git("rm", "-qr", "docs")
    project.symlink("docs", data.path)
    other = commit_aside(project, {})
    before = data.fingerprint()
    assert seen_files(project, f"{other} --pin docs/notes.txt") == MAKE
    assert data.fingerprint() == before


@both_stages
def test_export_copies_out_only_what_is_named(project):
    check(project, "make", flags="--export app")
    assert project.host("./app").stdout == "one\n" and not (project / "level").exists()


def test_export_follows_no_link_in_the_stage(project, data):
    check_sh(project, f"mkdir out; ln -s {data.path} out/link", "--export out")
    assert (project / "out/link").is_symlink()
    check_sh(project, f"ln -s {data.path} way", "--export way/file", status=125)
    assert not (project / "way").exists()


def test_export_follows_no_link_that_an_earlier_one_left(project, data):
    before = data.fingerprint()
    check_sh(project, f"mkdir out; ln -s {data.path} out/dir; ln -s {data / 'file'} out/file",
             "--export out")
    check_sh(project, "mkdir out; echo new >out/file", "--export out")
    check_sh(project, "mkdir -p out/dir; echo new >out/dir/file", "--export out", status=125)
    assert project.read("out/file") == "new\n" and data.fingerprint() == before


def test_export_overwrites_no_source_of_the_checkout(project):
    project.git("rm", "-q", "docs/notes.txt")
    other = commit_aside(project, {})
    project.write("docs/notes.txt", "uncommitted work")
    check_sh(project, "mkdir docs; echo made | tee docs/notes.txt >docs/index.html",
             f"{other} --export docs")
    assert project.read("docs/index.html") == "made\n"
    assert project.read("docs/notes.txt") == "uncommitted work"


def test_failed_export_does_not_hide_a_fail(project):
    project.mkdir("out/x")
    result = check_sh(project, "mkdir out; touch out/x; exit 3", "--export out", status=3)
    assert result.report["verdict"] == "FAIL"
