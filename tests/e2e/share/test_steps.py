"""A new checkout adopts a step however it was typed, and gets what it would have made itself."""

import re

import pytest

from process import FAILURE
from projects import GO
from steps import (CONFIGURE, CONFIGURED, NINJA, SWITCHED, adopted, append, compilations, printed,
                   reasons, run)


@pytest.fixture
def a(site):
    return site.repository("a", SWITCHED)


def commit_second_word(checkout):
    checkout.edit("main.c", "one", "two")
    checkout.commit()


def test_spelling_does_not_count(a):
    run(a, "make")
    for number, line in enumerate(["make V=1", "make -C . -O -j", "timeout 60 make", "nice make",
                                   "env make", "sh -c make", "bash -lc 'make -j4'",
                                   "sh -c 'make 2>&1 | tail'"]):
        assert compilations(a.worktree(f"b{number}"), line) == 0, line


@pytest.mark.parametrize("lines", [
    [NINJA], ["cmake -S . -B build -G Ninja", "cmake --build build"],
], ids=["unconfigured", "respelled"])
def test_ninja_is_adopted_however_the_directory_is_reached(a, lines):
    run(a, CONFIGURE, NINJA)
    b = a.worktree("b")
    assert compilations(b, *lines) == 0
    assert printed(b, "build/app") == "one plain"


def test_status_line_and_report_name_what_came_and_from_where(a):
    run(a, CONFIGURE, NINJA)
    b = a.worktree("b")
    result = run(b, NINJA)
    assert adopted(result) == ["cmake", "ninja"]
    step = result.report["adopted"][-1]
    assert (step["checkout"], step["changed_inputs"]) == (str(a.path), 0)
    line = result.messages[0]
    assert f"from snapshot {step['snapshot'][:8]} of '{a.path}' (cmake, ninja)" in line
    again = run(b, NINJA)
    assert adopted(again) == [] and "from this checkout's own build" in again.messages[0]


def test_donors_other_commands_stay_behind(a):
    run(a, "make", "sh -c './app > first.log; cp app other'")
    commit_second_word(a)
    run(a, "make")
    b = a.worktree("b")
    assert compilations(b, "make") == 0
    assert b.sh("./app; ! ls first.log && ! ls other").stdout == "two plain\n"


def test_donors_other_build_directory_stays_behind(a):
    run(a, CONFIGURE, NINJA, "cmake -GNinja -B other -DLOUD=ON", "ninja -C other")
    commit_second_word(a)
    run(a, NINJA)
    b = a.worktree("b")
    assert compilations(b, CONFIGURE, NINJA) == 0
    assert printed(b, "build/app") == "two plain" and not b.holds("other")


def test_checkout_that_ran_something_else_first_adopts_and_keeps_that(a):
    run(a, "make")
    b = a.worktree("b")
    assert compilations(b, "sh -c 'echo mine > notes.log'", "make") == 0
    assert printed(b, "cat notes.log") == "mine"


@pytest.mark.parametrize("theirs, mine", [
    (["make loud"], ["make", "./app"]),
    (["./choose LOUD", "make"], ["make", "./app"]),
    ([f"{CONFIGURE} -DLOUD=ON", NINJA], [CONFIGURE, NINJA, "build/app"]),
], ids=["goal", "script", "option"])
def test_donors_setting_does_not_leak(a, theirs, mine):
    a.write("choose", '#!/bin/sh\necho "CFLAGS = -D$1" > flags.mk\n')
    a.commit()
    assert printed(a, *theirs, mine[-1]) == "one loud"
    assert printed(a.worktree("b"), *mine) == "one plain"


@pytest.mark.parametrize("name, old, new, lines", [
    ("Makefile", "-include", "CFLAGS += -DLOUD\n-include", ["make", "./app"]),
    ("word.h", "", "#define LOUD\n", ["make", "./app"]),
    ("CMakeLists.txt", "OFF", "ON", [CONFIGURE, NINJA, "build/app"]),
], ids=["flags", "forgotten header", "cached default"])
def test_change_that_the_tool_would_miss_takes_effect(a, name, old, new, lines):
    run(a, *lines[:-1])
    b = a.worktree("b")
    b.edit(name, old, new)
    assert printed(b, *lines) == "one loud"


def test_configuration_that_does_not_fit_names_the_command_to_run(a):
    run(a, "meson setup build", NINJA)
    b = a.worktree("b")
    b.edit("meson_options.txt", "false", "true")
    notices = run(b, NINJA, status=1).notices
    assert "meson_options.txt" in notices and "run `meson setup build` first" in notices
    assert printed(b, "meson setup build", NINJA, "build/app") == "one loud"


def test_added_header_that_hides_another_takes_effect(a):
    a.populate({"near/.keep": "", "far/manner.h": "", "word.h": "#include <manner.h>\n"})
    append(a, "CMakeLists.txt", "target_include_directories(app PRIVATE near far)")
    a.commit()
    run(a, CONFIGURE, NINJA)
    b = a.worktree("b")
    b.write("near/manner.h", "#define LOUD\n")
    assert printed(b, CONFIGURE, NINJA, "build/app") == "one loud"


def test_added_source_is_all_that_make_compiles_under_cmake(a):
    lines = ["cmake -B build", "make -C build"]
    run(a, *lines)
    b = a.worktree("b")
    b.write("extra.c", "int extra;\n")
    b.edit("CMakeLists.txt", "main.c", "main.c extra.c")
    assert compilations(b, *lines) == 1


def test_configured_variable_and_a_harmless_file_change_nothing(site):
    a = site.repository("a", {**SWITCHED, "berth.yaml": "env: [MODE=test]\n"})
    run(a, CONFIGURE, NINJA)
    b = a.worktree("b")
    b.write("README.md", "New\n")
    assert compilations(b, CONFIGURE, NINJA) == 0


def test_no_program_from_other_sources_is_left_lying(a):
    append(a, "CMakeLists.txt", "add_executable(twin main.c)")
    a.commit()
    run(a, CONFIGURE, NINJA)
    b = a.worktree("b")
    b.edit("main.c", "one", "two")
    run(b, CONFIGURE)
    assert not b.holds("build/app")
    assert printed(b, f"{NINJA} app", "build/app") == "two plain"
    assert not b.holds("build/twin")


@pytest.mark.parametrize("flags, compiled", [("-O1", "right.o"), ("-O2", "left.o right.o")])
def test_build_is_adopted_after_a_fresh_configure_that_agrees(site, flags, compiled):
    a = site.repository("a", CONFIGURED)
    run(a, "./configure -O1", "make")
    b = a.worktree("b")
    append(b, "right.c", "int more;")
    assert printed(b, f"./configure {flags}", "make") == compiled


def test_objects_that_outlived_their_flags_do_not_spread(a):
    append(a, "Makefile", "CFLAGS += -DLOUD")
    run(a, "make")
    a.git("checkout", "Makefile")
    assert printed(a, "make", "./app") == "one loud"
    assert printed(a.worktree("b"), "make", "./app") == "one plain"


def test_touched_outputs_do_not_spread(a):
    run(a, "make")
    commit_second_word(a)
    run(a, "make -t")
    assert printed(a.worktree("b"), "make", "./app") == "two plain"


def test_program_that_only_the_makefile_names_is_known_by_content(site):
    tools = site.directory("tools", {"bin/generator": "#!/bin/sh\necho one\n"})
    site.env["PATH"] = f"{tools / 'bin'}:/usr/bin:/bin"
    a = site.repository("a", {".gitignore": "/out\n", "Makefile": "out:\n\t@generator > $@\n"})
    run(a, "make")
    tools.write("bin/go", "#!/bin/sh\n")
    assert adopted(run(a.worktree("b"), "make")) == ["make"]
    tools.edit("bin/generator", "one", "two")
    c = a.worktree("c")
    run(c, "make")
    assert "generator" in reasons(c)
    assert printed(c, "cat out") == "two"


@pytest.mark.parametrize("name", ["word.h", "added.txt"])
def test_follows_allows_what_explain_suggests(a, name):
    run(a, "make")
    b, c = a.worktree("b"), a.worktree("c")
    b.write(name, "/* b */\n")
    assert adopted(run(b, "make")) == []
    (entry,) = set(re.findall(r"'(follows: .*?)' would allow it", b.berth("explain").stdout))
    b.berth("reset")
    c.populate({name: "/* c */\n", "berth.yaml": entry + "\n"})
    result = run(c, "make")
    assert adopted(result) == ["make"], reasons(c)


def test_last_build_is_the_one_that_later_commands_see(a):
    run(a, "make")
    run(a, "make", env={"CFLAGS": "-DLOUD"})
    assert printed(a, "./app") == "one loud"
    assert compilations(a, "make") == 0
    assert printed(a, "./app") == "one plain"


def test_going_back_to_a_built_commit_compiles_nothing_and_keeps_other_results(a):
    run(a, "make")
    commit_second_word(a)
    run(a, "make", "sh -c 'echo kept > notes.log'")
    a.git("checkout", "-q", "HEAD~")
    assert compilations(a, "make") == 0
    assert printed(a, "sh -c './app; cat notes.log'") == "one plain kept"


def test_moving_to_a_siblings_commit_keeps_the_results_of_other_goals(a):
    append(a, "Makefile", "measure: app\n\t./app > measured.log")
    a.commit()
    run(a, "make")
    b = a.worktree("b")
    run(b, "make", "make measure")
    commit_second_word(a)
    run(a, "make")
    b.git("checkout", "-q", "--detach", "main")
    assert printed(b, "make", "sh -c './app; cat measured.log'") == "two plain one plain"


def test_script_without_a_build_tool_is_never_shared(site):
    a = site.repository("a", {".gitignore": "/dist\n", "src/gone": "", "src/kept": ""})
    script = "mkdir -p dist; cp -u src/* dist; ls dist"
    a.sh(script)
    assert a.worktree("same").sh(script).start == "cold"
    b = a.worktree("b")
    (b / "src/gone").unlink()
    assert b.sh(script).stdout == "kept\n"


def test_go_cache_of_a_failed_run_comes_to_any_script(site):
    a = site.repository("a", {**GO, "other/other.go": "package other\n\nvar Broken int = true\n",
                              "ci": "#!/bin/sh\ngo build -v ./word\n"})
    assert "app/word" in run(a, "go build -v ./word ./other", status=FAILURE).stderr
    result = run(a.worktree("b"), "./ci")
    assert adopted(result) == ["go"] and "app/word" not in result.stderr


def test_build_from_a_lent_file_is_not_adopted_without_it(text):
    text.write("Makefile", "out/a: a $(wildcard .env)\n\t@mkdir -p out; cat $^ > $@\n")
    text.commit()
    text.write(".env", "secret\n")
    assert printed(text, "make", "cat out/a", flags="--input .env") == "v1 secret"
    assert printed(text.worktree("b"), "make", "cat out/a") == "v1"


def test_build_from_a_granted_directory_is_not_adopted_with_another(text):
    append(text, ".gitignore", "/vendor")
    text.write("Makefile", "out/a: vendor/part\n\t@mkdir -p out; cp $< $@\n")
    text.commit()
    for checkout, word in ((text, "first"), (text.worktree("b"), "second")):
        checkout.write("vendor/part", word)
        assert printed(checkout, "make", "cat out/a", flags="--ro vendor") == word


@pytest.mark.parametrize("line", ["./prepare", "make prepared"])
def test_generated_secret_is_each_checkouts_own(text, line):
    text.write("prepare", "#!/bin/sh\n[ -e .env ] || date +%N > .env\n")
    append(text, "Makefile", "prepared: out/a\n\t./prepare")
    text.commit()
    assert printed(text, line, "cat .env") != printed(text.worktree("b"), line, "cat .env")


def test_source_in_a_new_directory_changes_a_configuration_that_globs(site):
    a = site.repository("a", {
        ".gitignore": "/build\n", "src/first/main.c": "int main(void) { return 0; }\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
                          "file(GLOB_RECURSE ALL src/*.c)\nadd_executable(app ${ALL})\n"})
    run(a, CONFIGURE, NINJA)
    assert adopted(run(a.worktree("same"), NINJA)) == ["cmake", "ninja"]
    b = a.worktree("b")
    b.write("src/second/more.c", "int more;\n")
    assert adopted(run(b, NINJA, status=FAILURE)) == []


def test_header_that_came_to_hide_another_in_the_donor_spoils_its_objects(site):
    a = site.repository("a", {
        ".gitignore": "/app\n", "later/word.h": '#define WORD "old"\n',
        "main.c": '#include <stdio.h>\n#include "word.h"\nint main(void) { puts(WORD); }\n',
        "Makefile": "app: main.c\n\t@cc -Ilater -o $@ $<\n"})
    run(a, "make")
    a.write("word.h", '#define WORD "new"\n')
    a.commit()
    assert printed(a, "make", "./app") == "old"
    assert printed(a.worktree("b"), "make", "./app") == "new"


def test_what_cargo_built_is_an_input_of_a_later_step(site):
    a = site.repository("a", {
        ".gitignore": "/target\n/said\nCargo.lock\n",
        "src/main.rs": 'fn main() { print!("one"); }\n',
        "Cargo.toml": '[package]\nname = "word"\nversion = "0.1.0"\n',
        "Makefile": "said: target/debug/word\n\t@$< > $@\n"})
    b = a.worktree("b")
    b.edit("src/main.rs", "one", "two")
    run(b, "cargo build -q")
    assert printed(a, "cargo build -q", "make", "cat said") == "one"
    assert printed(b, "make", "cat said") == "two"
