"""Which state a run starts from: the key, arguments, sharing, `--cold` and `reset`."""

import pytest

from harness import PAUSE, both_stages
from projects import CARGO, MAKE, compiled_by_cargo, compiled_by_make, program_printing

EVERYTHING = ["level.c", "main.c"]


def test_clone_is_the_same_project(project):
    project.run("make")
    assert compiled_by_make(project.clone("b").run("make")) == []


def test_shallow_clones_of_one_origin_are_the_same_project(project):
    project.commit("Second")
    first = project.clone("b", "--no-local", "--depth=1")
    project.commit("Third")
    second = project.clone("c", "--no-local", "--depth=1")
    first.run("make")
    assert compiled_by_make(second.run("make")) == []


def test_equal_files_with_another_history_are_another_project(site, project):
    project.run("make")
    assert site.repository("other", MAKE).run("make").start == "cold"


def test_checkout_reached_through_a_symlink_is_the_same_checkout(site, project):
    project.run("make", flags="--no-share")
    link = site.root.symlink("link", project.path)
    assert site.root.berth("run", "-C", link, "--", "./app").stdout == "one\n"


@pytest.mark.parametrize("name, value", [("CFLAGS", "-O1"), ("CC", "gcc"), ("RUSTFLAGS", "-g")])
def test_build_variable_is_part_of_the_key(project, name, value):
    project.run("make")
    b = project.worktree("b")
    result = b.run("make", env={name: value})
    assert (result.start, compiled_by_make(result)) == ("cold", EVERYTHING)
    assert "variables" in b.passed_over()
    assert compiled_by_make(project.worktree("c").run("make", env={name: value})) == []


def test_build_variable_binds_a_checkouts_own_state_too(project):
    project.run("make")
    assert compiled_by_make(project.run("make", env={"CFLAGS": "-O1"})) == EVERYTHING


def test_tokens_and_colour_settings_are_not_part_of_the_key(project):
    project.run("make")
    env = {"CARGO_REGISTRY_TOKEN": "x", "NO_COLOR": "1", "CARGO_TERM_COLOR": "never",
           "TERM": "xterm"}
    assert project.worktree("b").run("make", env=env).start == "warm"


def test_compiler_is_known_by_content(site, project):
    compiler = '#!/bin/sh\nexec /usr/bin/gcc -O0 "$@"\n'
    tools = site.directory("tools", {"bin/cc": compiler})
    site.env["PATH"] = f"{tools / 'bin'}:/usr/bin:/bin"
    project.run("make")

    (tools / "bin/cc").unlink()
    tools.write("bin/cc", compiler)
    assert project.worktree("b").run("make").start == "warm"

    tools.edit("bin/cc", "-O0", "-O1")
    c = project.worktree("c")
    assert c.run("make").start == "cold"
    assert "tools" in c.passed_over()


@pytest.mark.parametrize("first, second, level", [(["OPT=3"], [], "0\n"), ([], ["OPT=3"], "3\n")])
def test_make_assignment_does_not_leak(project, first, second, level):
    project.run("make", *first)
    b = project.worktree("b")
    result = b.run("make", *second)
    assert result.start == "cold" and "with other arguments" in result.messages[0]
    assert b.run("./level").stdout == level


def test_equal_assignments_share(project):
    project.run("make", "OPT=3")
    assert compiled_by_make(project.worktree("b").run("make", "OPT=3")) == []


def test_assignment_does_not_leak_through_a_later_plain_build(project):
    project.run("make", "OPT=3", "level")
    project.run("make")
    b = project.worktree("b")
    b.run("make")
    assert b.run("./level").stdout == "0\n"


def test_env_values_are_part_of_the_step(project):
    project.run("make", flags="--env OPT=3")
    b = project.worktree("b")
    b.run("make", flags="--env OPT=2")
    assert b.run("./level").stdout == "2\n"
    same = project.worktree("c").run("make", flags="--env OPT", env={"OPT": "3"})
    assert compiled_by_make(same) == []


@pytest.mark.parametrize("arguments", ["app", "-j2", "-j 2 all", "--jobs=3"])
def test_targets_and_job_counts_are_not_part_of_the_step(project, arguments):
    project.run("make")
    result = project.worktree("b").run("make", *arguments.split())
    assert (result.start, compiled_by_make(result)) == ("warm", [])


def test_cargo_flags_are_not_part_of_the_step(site):
    a = site.repository("a", CARGO)
    a.run("cargo", "build", "--offline")
    a.commit("Add the lock file")
    result = a.worktree("b").run("cargo", "run")
    assert (compiled_by_cargo(result), result.stdout) == ([], "one\n")


def test_command_that_changes_no_output_leaves_the_build_shared(project):
    project.run("make")
    project.run("ls", "-l")
    assert compiled_by_make(project.worktree("b").run("make")) == []


@both_stages
def test_nearest_snapshot_wins_over_the_newest(project):
    b, c = project.worktree("b"), project.worktree("c")
    project.run("make")
    b.write("main.c", program_printing("two"))
    b.commit()
    b.run("make")
    c.populate({"main.c": program_printing("six"), "docs/notes.txt": "other\n"}).commit()
    c.run("make")
    result = b.worktree("d").run("make")
    assert (result.report["changed_files"], compiled_by_make(result)) == (0, [])


@both_stages
def test_checkout_adopts_a_snapshot_closer_than_its_own_state(project):
    project.run("make")
    b = project.worktree("b")
    b.write("main.c", program_printing("two"))
    commit = b.commit()
    b.run("make")
    project.git("merge", "-q", commit)
    assert compiled_by_make(project.run("make")) == []
    assert project.run("./app").stdout == "two\n"


def test_adopting_never_loses_the_outputs_of_another_command(project):
    project.run("make")
    b = project.worktree("b")
    b.write("main.c", program_printing("two"))
    commit = b.commit()
    b.run("make")
    project.run("touch", "mine.o")
    project.git("merge", "-q", commit)
    project.run("make")
    assert project.sh("./app; ls mine.o").stdout == "two\nmine.o\n"


def test_dependencies_from_another_lock_file_are_not_adopted(site):
    a = site.repository("a", {
        ".gitignore": "node_modules/\n",
        "package.json": "{}\n",
        "package-lock.json": "1\n",
        "Makefile": "node_modules:\n\tmkdir -p $@/left && cp package-lock.json $@/left/index.js\n"})
    a.run("make")
    assert "mkdir" not in a.worktree("same").run("make").stdout
    b = a.worktree("b")
    b.edit("package-lock.json", "1", "2")
    b.run("make")
    assert "package-lock.json" in b.berth("explain").stdout
    assert b.run("cat", "node_modules/left/index.js").stdout == "2\n"


@both_stages
def test_failed_run_is_continued_but_not_offered(project):
    project.run("make", "app", "missing", status=2)
    assert project.worktree("b").run("make", "level").start == "cold"
    result = project.run("./app")
    assert (result.start, result.stdout) == ("warm", "one\n")


@both_stages
def test_interrupted_run_is_continued(project):
    process = project.start("sh", "-c", f"make; {PAUSE}", terminal=True).expect("paused")
    process.finish("\x03", status=130)
    assert project.run("./app").stdout == "one\n"


@both_stages
def test_no_share_sticks_to_the_checkouts_state(project):
    project.run("make", "app", flags="--no-share")
    assert compiled_by_make(project.run("make")) == ["level.c"]
    assert project.worktree("b").run("make").start == "cold"


def test_reset_ends_no_share(project):
    project.run("make", flags="--no-share")
    project.berth("reset")
    assert compiled_by_make(project.run("make")) == EVERYTHING
    assert project.worktree("b").run("make").start == "warm"


@both_stages
def test_cold_ignores_own_state_and_snapshots(project):
    project.run("make")
    project.run("touch", "old.o")
    for checkout in (project.worktree("b"), project):
        result = checkout.run("make", flags="--cold")
        assert (result.start, compiled_by_make(result)) == ("cold", EVERYTHING)
    assert not project.holds("old.o")
    assert compiled_by_make(project.run("make")) == []


@both_stages
def test_reset_forgets_only_this_checkouts_state(project):
    project.run("make")
    b = project.worktree("b")
    b.run("make")
    project.berth("reset")
    assert b.run("./app").stdout == "one\n"
    assert compiled_by_make(project.worktree("c").run("make")) == []
    assert not project.holds("app")


@both_stages
def test_reset_checkout_does_not_adopt_its_own_snapshots(project):
    project.run("make")
    project.berth("reset")
    result = project.run("make")
    assert (result.start, compiled_by_make(result)) == ("cold", EVERYTHING)


def test_home_volume_is_the_checkouts_own_and_survives_cold_and_reset(project):
    script = 'make -s; echo run >> "$HOME/log"; wc -l < "$HOME/log"'
    assert project.sh(script).stdout == "1\n"
    assert project.sh(script, flags="--cold").stdout == "2\n"
    project.berth("reset")
    assert project.sh(script).stdout == "3\n"
    assert project.worktree("b").sh(script).stdout == "1\n"


def test_switching_the_stage_stays_right(project):
    for stage, word in (("overlay", "one"), ("copy", "two"), ("overlay", "six"), ("copy", "one")):
        project.write("main.c", program_printing(word))
        result = project.sh("make -s && ./app", flags=f"--stage {stage}")
        assert (result.report["stage"], result.stdout) == (stage, f"{word}\n")


def test_options_of_a_test_runner_do_not_keep_a_build_from_others(project):
    project.run("make")
    project.write("main.c", program_printing("two"))
    project.commit()
    project.run("make")
    project.run("ctest", "--output-log", "log.o", "--show-only")
    assert project.holds("log.o")
    other = project.worktree("b")
    assert not compiled_by_make(other.run("make")) and not other.holds("log.o")
