"""The command line: statuses, streams, reports, `explain`, `export`, `shell` and `--live`."""

import os
import re
import signal

import pytest

from harness import WORKSPACE, both_stages
from projects import compiled_by_make, program_printing


@pytest.mark.parametrize("argv, status", [
    (["true"], 0),
    (["sh", "-c", "exit 7"], 7),
    (["sh", "-c", "exit 255"], 255),
    (["sh", "-c", "kill -TERM $$"], 128 + signal.SIGTERM),
    (["sh", "-c", "kill -KILL $$"], 128 + signal.SIGKILL),
    (["sh", "-c", "kill -PIPE $$"], 128 + signal.SIGPIPE),
])
def test_status_is_the_commands(project, argv, status):
    assert project.run(*argv, status=status).report["exit"] == status


@pytest.mark.parametrize("program, status", [
    ("no-such-program", 127), ("./no-such-program", 127), ("./main.c", 126), ("./docs", 126)])
def test_command_that_cannot_start(project, program, status):
    assert program in project.run(program, status=status).notices


def test_sigterm_reaches_the_command(project):
    process = project.start("sh", "-c", "trap 'exit 9' TERM; echo ready; sleep 100 & wait")
    process.expect("ready").popen.terminate()
    process.finish(status=9)


@pytest.mark.parametrize("line, status, subject", [
    ("run", 125, "command"),
    ("run --bogus -- true", 125, "--bogus"),
    ("run --stage bogus -- true", 125, "bogus"),
    ("run --remap bogus -- true", 125, "bogus"),
    ("run --env =value -- true", 125, "--env"),
    ("run -C bogus -- true", 125, "bogus"),
    ("shell --bogus", 125, "--bogus"),
    ("bogus", 2, "bogus"),
    ("export", 2, "export"),
    ("explain --bogus", 2, "--bogus"),
    ("reset --bogus", 2, "--bogus"),
])
def test_usage_error(project, line, status, subject):
    result = project.berth(*line.split(), status=status)
    assert result.stdout == "" and subject in result.notices


@pytest.mark.parametrize("command, words", [
    ("", "run shell export reset explain"),
    ("run", "--ro --rw --cold --input --export --follow --env --net --help-all -q -C"),
    ("push", "--force --remote --dirty"), ("check", "--pin --deny"),
    ("shell", "--cold"), ("export", "DEST"), ("reset", "reset"), ("explain", "--json"),
])
def test_help(site, command, words):
    text = site.root.berth(*command.split(), "--help").stdout
    assert [word for word in words.split() if word not in text] == []
    assert "example" in text.lower()


def listed_flags(site, *words):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", site.root.berth(*words).stdout, re.M)


@pytest.mark.parametrize("command", ["run", "shell", "verify", "check", "policy", "push"])
def test_help_is_short_and_help_all_lists_each_flag_once(site, command):
    completed = site.root.berth("__complete", command, "--").stdout.splitlines()
    everything = listed_flags(site, command, "--help-all")
    assert sorted(everything) == sorted(line.split("\t")[0] for line in completed)
    short = listed_flags(site, command, "-h")
    assert set(short) < set(everything) and "--record-mode" in set(everything) - set(short)
    assert len(short) <= (24 if command == "check" else 16)
    assert re.search(r"^Limits:\n(  .*\n)*  --timeout ",
                     site.root.berth(command, "--help-all").stdout, re.M)


def test_help_after_the_program_is_the_programs(project):
    assert project.berth("run", "printf", "%s", "--help-all", "-h").stdout == "--help-all-h"


def test_arguments_and_streams_pass_untouched(project):
    words = ["", "two words", "--cold", "--", "$HOME", "*", "\udcff"]
    assert project.run("printf", "[%s]", *words).stdout == "".join(f"[{w}]" for w in words)
    data = os.fsdecode(bytes(range(256)) * 1024)
    assert project.run("cat", input=data).stdout == data


def test_one_status_line_comes_before_the_commands_output(project):
    for start in ("cold", "warm"):
        result = project.berth("run", "--", "sh", "-c", "make -s; echo out; echo err >&2")
        line, *rest = result.stderr.splitlines()
        assert line.startswith(f"berth: {start}")
        assert (result.stdout, rest) == ("out\n", ["err"])
    assert project.run("true", flags="-q").stderr == ""


def test_no_color_is_honoured(project):
    screen = project.run("true", terminal=True, env={"TERM": "xterm", "NO_COLOR": "1"}).stdout
    assert "berth: cold" in screen and "\x1b" not in screen


def test_working_directory_is_translated(site, project):
    assert project.run("pwd").stdout == f"{WORKSPACE}\n"
    assert project.sh("pwd; cat ../docs/notes.txt", cwd="docs").stdout == (
        f"{WORKSPACE}/docs\nnotes\n")
    assert site.root.berth("run", "-C", "a/docs", "--", "pwd").stdout == f"{WORKSPACE}/docs\n"


def test_working_directory_without_sources(project):
    project.mkdir("empty")
    assert project.run("pwd", cwd="empty").stdout == f"{WORKSPACE}/empty\n"


@pytest.mark.parametrize("data_home, store", [(None, ".local/share/berth"), ("data", "data/berth")])
def test_default_store_is_private(site, project, data_home, store):
    env = {"BERTH_HOME": None, "XDG_DATA_HOME": data_home and site.home / data_home}
    project.run("true", env=env)
    assert (site.home / store).stat().st_mode & 0o777 == 0o700


def test_report(project):
    cold = project.run("make").report
    assert cold["version"] and cold["reason"]
    expected = dict(start="cold", snapshot=None, exit=0, backend="namespaces", stage="overlay")
    assert {key: cold[key] for key in expected} == expected
    assert set(cold["times"]) == {"scan_ms", "stage_ms", "command_ms", "finish_ms", "total_ms"}
    assert all(0 <= part <= cold["times"]["total_ms"] for part in cold["times"].values())

    b = project.worktree("b")
    b.commit("Move HEAD, which is not a source")
    b.write("main.c", program_printing("two"))
    warm = b.run("make").report
    assert (warm["start"], warm["changed_files"]) == ("warm", 1)
    assert warm["snapshot"] is not None
    assert b.run("make").report["changed_files"] == 0


def test_explain_lists_the_files_that_differed(project):
    project.run("make")
    b = project.worktree("b")
    b.populate({"main.c": program_printing("two"), "added.txt": ""})
    (b / "docs/notes.txt").unlink()
    report = b.run("make", "app", flags="--follows added.txt").report
    explanation = b.explain()
    assert {key: explanation[key] for key in report if key != "times"} == (
        {key: report[key] for key in report if key != "times"})
    assert explanation["command"] == ["make", "app"]
    changes = {entry["path"]: entry["change"] for entry in explanation["differing"]}
    assert changes == {"main.c": "modified", "added.txt": "added", "docs/notes.txt": "removed"}
    text = b.berth("explain").stdout
    assert "warm" in text and all(path in text for path in changes)
    assert project.explain()["start"] == "cold"


def test_explain_says_why_a_snapshot_was_passed_over(project):
    project.run("make")
    b = project.worktree("b")
    b.run("make", env={"CFLAGS": "-O1"})
    [entry] = b.explain()["passed_over"]
    assert entry["snapshot"] and entry["part"] == "variables" and "CFLAGS" in entry["reason"]
    assert "CFLAGS" in b.berth("explain").stdout


def test_explain_and_export_before_any_run(project):
    assert project.berth("explain", status=1).notices
    assert project.berth("export", "app", status=1).notices
    assert not list(project.site.root.path.rglob("last-run.json"))


@both_stages
def test_export_flag_copies_only_the_files_and_directories_that_it_names(project):
    project.write("berth.yaml", "outputs: [/app, /level, /out]\n")
    project.sh("make; mkdir -p out/deep; echo text > out/deep/file; ln -s deep out/link",
               flags="--export app --export out")
    assert project.host("./app").stdout == "one\n"
    assert (project.read("out/deep/file"), os.readlink(project / "out/link")) == ("text\n", "deep")
    assert not (project / "level").exists() and not (project / "main.o").exists()


def test_export_flag_for_a_missing_path_fails_the_run(project):
    assert "missing" in project.run("true", flags="--export missing", status=125).notices


@both_stages
def test_export_command_works_like_cp(site, project):
    project.run("make")
    b = project.worktree("b")
    b.run("make")
    elsewhere = site.directory("elsewhere")
    b.berth("export", "app")
    b.berth("export", "app", elsewhere.path)
    b.berth("export", "app", elsewhere / "renamed")
    b.berth("export", "../app", "relative", cwd="docs")
    for copy in (b / "app", elsewhere / "app", elsewhere / "renamed", b / "docs/relative"):
        assert b.host(copy).stdout == "one\n"
    assert "missing" in b.berth("export", "missing", status=1).notices


@both_stages
def test_exported_file_is_a_copy_whose_edit_reaches_only_its_own_workspace(project):
    project.run("make", flags="--export app")
    project.write("app", "overwritten in place")
    assert project.worktree("b").sh("make -s; ./app").stdout == "one\n"
    assert project.run("cat", "app").stdout == "overwritten in place"
    project.berth("export", "app")
    assert project.read("app") == "overwritten in place"


@both_stages
def test_file_exported_elsewhere_is_a_copy_that_the_next_export_replaces(site, project):
    project.run("make")
    project.berth("export", "app", site.root / "copy")
    site.root.write("copy", "overwritten in place")
    assert project.run("./app").stdout == "one\n"
    project.berth("export", "app", site.root / "copy")
    assert site.root.host("./copy").stdout == "one\n"


def test_export_does_not_follow_a_link_out_of_the_stage(site, project):
    outside = site.directory("outside", {"secret": "secret\n"})
    project.run("ln", "-s", outside.path, "link.o")
    project.berth("export", "link.o/secret", "copy", status=1)
    assert not (project / "copy").exists()


def test_shell_is_the_users_in_the_same_stage_and_maps_nothing(project):
    project.run("make")
    result = project.berth("shell", "-q", env={"SHELL": "/bin/bash"}, status=4,
                           input='./app; echo "${BASH_VERSION:+bash}"; pwd >&2; touch new; exit 4')
    assert (result.stdout, result.stderr) == ("one\nbash\n", f"{WORKSPACE}\n")
    assert (project / "new").exists()


def test_shell_on_a_terminal(project):
    result = project.berth("shell", env={"SHELL": "/bin/sh"}, terminal=True, status=5,
                           input="test -t 0 && echo $((6 * 7)); exit 5\n")
    assert "42\r\n" in result.stdout


def test_live_binds_the_checkout_itself(project):
    project.write(".env", "ignored\n")
    process = project.paused("make -s", "pwd; cat .env later", flags="--live")
    assert project.host("./app").stdout == "one\n"
    project.write("later", "later\n")
    result = process.finish("\n")
    assert result.stdout == f"paused\n{WORKSPACE}\nignored\nlater\n"
    assert (result.start, result.report["stage"]) == ("cold", "live")


def test_live_neither_uses_nor_makes_snapshots(project):
    b = project.worktree("b")
    project.run("make", flags="--live")
    assert b.run("make").start == "cold"
    assert compiled_by_make(b.run("make", flags="--live")) == ["level.c", "main.c"]
