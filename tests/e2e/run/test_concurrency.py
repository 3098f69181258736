"""Runs at the same time are all right, and none waits for another's command.

A run that waited would never end: the other is held until it has.
"""

from harness import PAUSE, both_stages
from process import ANY
from projects import CARGO, compiled_by_cargo, compiled_by_make, program_printing, rust_printing

pytestmark = both_stages

BUILD_AND_RUN = "make -s; ./app"


def test_cargos_lock_in_one_worktree_does_not_block_another(site):
    origin = site.repository("origin", CARGO)
    origin.host("cargo", "generate-lockfile", "--offline")
    origin.commit()
    origin.run("cargo", "build")
    checksums = "find target -type f -name 'app*' -exec sha256sum {} + | sort"
    before = origin.sh(checksums).stdout
    a, b, c = (origin.worktree(name) for name in "abc")
    assert compiled_by_cargo(a.run("cargo", "build")) == []

    holder = a.start("flock", "target/debug/.cargo-lock", "sh", "-c",
                     f"echo damaged >> target/debug/app; {PAUSE}").expect("paused")
    b.write("src/main.rs", rust_printing("two"))
    result = b.run("cargo", "run")
    assert (result.start, result.stdout) == ("warm", "two\n")
    assert compiled_by_cargo(c.run("cargo", "build")) == []
    assert c.sh(checksums).stdout == before
    holder.finish("\n")
    assert origin.sh(checksums).stdout == before


def test_two_runs_in_one_checkout_build_the_same_tree(project):
    project.sh(BUILD_AND_RUN)
    first = project.paused(after=BUILD_AND_RUN)
    project.write("main.c", program_printing("two"))
    assert project.sh(BUILD_AND_RUN).stdout == "two\n"
    assert first.finish("\n").stdout == "paused\ntwo\n"
    assert project.sh(BUILD_AND_RUN).stdout == "two\n"


def test_second_run_and_sibling_start_from_the_last_seal(project):
    project.run("make")
    first = project.paused("echo half-written > app")
    for checkout in (project, project.worktree("b")):
        result = checkout.run("make")
        assert (result.start, compiled_by_make(result)) == ("warm", [])
    assert checkout.run("./app").stdout == "one\n"
    first.finish("\n")


def test_outputs_of_a_second_run_are_kept(project):
    project.run("make")
    first = project.paused()
    project.run("touch", "second.o")
    first.finish("\n")
    assert project.holds("second.o")


def test_both_runs_write_back_and_the_later_write_wins(site, project):
    first = project.paused("echo first > first.txt; echo first > main.c")
    project.sh("echo second > second.txt; echo second > main.c")
    first.finish("\n")
    assert [project.read(name) for name in ("first.txt", "second.txt", "main.c")] == [
        "first\n", "second\n", "second\n"]
    assert site.kept("conflicts") == {}
    assert site.kept("replaced") == {"main.c": program_printing("one")}


def test_runs_that_race_to_create_the_store(project):
    checkouts = {f"w{number}": project.worktree(f"w{number}") for number in range(3)}
    for word, checkout in checkouts.items():
        checkout.write("main.c", program_printing(word))
    for _ in range(2):
        # Two makes in one directory would get in each other's way without berth too.
        runs = [(word, checkout.start("flock", "Makefile", "sh", "-ec", BUILD_AND_RUN))
                for word, checkout in [*checkouts.items()] * 2]
        for word, process in runs:
            assert process.finish().stdout == f"{word}\n"


def test_reset_does_not_pull_the_stage_from_under_a_run(project):
    project.run("make")
    running = project.paused(after="./app")
    assert project.berth("reset", status=ANY).status in (0, 1)
    assert running.finish("\n").stdout == "paused\none\n"
    assert project.sh(BUILD_AND_RUN).stdout == "one\n"
