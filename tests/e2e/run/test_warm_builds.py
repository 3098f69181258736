"""A second checkout starts from the first one's build, and is right, with the real tools."""

import pytest

from harness import YEAR_2001, both_stages
from projects import (CARGO, CARGO_WORKSPACE, CMAKE, GO, MESON, PYTHON, TYPESCRIPT,
                      cargo_embedding, compiled_by_cargo, compiled_by_make, compiled_by_ninja,
                      program_printing)

CONFIGURE = ("cmake", "-G", "Ninja", "-B", "build")
NINJA = ("ninja", "-C", "build")


def assert_only_results_came_out(checkout):
    assert checkout.host("build/app").stdout == "4 4\n"
    assert [name for name in checkout.files("build") if name.endswith((".o", ".ninja"))] == []
    assert checkout.git("status", "--porcelain") == ""


@both_stages
def test_second_worktree_compiles_nothing(site, project):
    first = project.run("make")
    assert (first.start, compiled_by_make(first)) == ("cold", ["level.c", "main.c"])
    assert first.report["stage"] == site.stage
    b = project.worktree("b")
    second = b.run("make")
    assert (second.start, compiled_by_make(second)) == ("warm", [])
    assert b.run("./app").stdout == "one\n"
    for checkout in (project, b):
        assert checkout.host("./app").stdout == "one\n" and not (checkout / "main.o").exists()


@both_stages
def test_worktree_older_than_the_build_gets_its_own_program(project):
    b = project.worktree("b")
    b.write("main.c", program_printing("b"))
    project.write("main.c", program_printing("a"))
    project.run("make")

    assert compiled_by_make(b.run("make")) == ["main.c"]
    assert b.run("./app").stdout == "b\n"
    assert compiled_by_make(project.run("make")) == []
    assert project.run("./app").stdout == "a\n"

    b.write("main.c", "syntax error", mtime=YEAR_2001)
    assert "error" in b.run("make", status=2).stderr


@both_stages
def test_backdated_replacement_of_the_same_size_is_rebuilt(project):
    for word in ("one", "two", "one"):
        project.write("next.c", program_printing(word), mtime=YEAR_2001).rename(project / "main.c")
        assert project.sh("make -s && ./app").stdout == f"{word}\n"


@both_stages
def test_cargo_workspace_builds_and_runs_its_script_once(site):
    a = site.repository("a", CARGO_WORKSPACE)
    a.host("cargo", "generate-lockfile", "--offline")
    a.commit()
    b = a.worktree("b")
    first = a.run("cargo", "run")
    assert compiled_by_cargo(first) == ["answer", "app", "stamped"]
    for checkout in (b, b, a):
        again = checkout.run("cargo", "run")
        assert (compiled_by_cargo(again), again.stdout) == ([], first.stdout)


@both_stages
def test_build_script_notices_a_file_missing_from_a_watched_directory(site):
    crate = cargo_embedding('std::fs::read_dir("assets").unwrap().count()', watched="assets")
    a = site.repository("a", {**crate, "assets/one": "", "assets/two": ""})
    b = a.worktree("b")
    (b / "assets/two").unlink()
    assert a.run("cargo", "run").stdout == "2\n"
    result = b.run("cargo", "run")
    assert (result.start, result.stdout) == ("warm", "1\n")


@both_stages
@pytest.mark.parametrize("config, start", [("", "cold"), ("follows: [.git]\n", "warm")])
def test_build_script_embeds_each_worktrees_own_commit(site, config, start):
    commit_id = """String::from_utf8(std::process::Command::new("git")
        .args(["rev-parse", "HEAD"]).output().unwrap().stdout).unwrap()"""
    a = site.repository("a", {**cargo_embedding(commit_id, watched=".git/HEAD"),
                              "berth.yaml": config})
    b = a.worktree("b")
    ahead = b.commit("Empty")
    assert a.run("cargo", "run").stdout.strip() == a.git("rev-parse", "HEAD")
    result = b.run("cargo", "run")
    assert (result.start, result.stdout.strip()) == (start, ahead)
    assert compiled_by_cargo(b.run("cargo", "run")) == []


def test_another_home_and_cargo_home_compile_nothing(site):
    a = site.repository("a", CARGO)
    site.home.mkdir(".cargo")
    assert compiled_by_cargo(a.run("cargo", "build")) == ["app"]
    a.commit("Add the lock file")
    elsewhere = {"HOME": site.root.mkdir("home2"), "CARGO_HOME": site.root.mkdir("cargo2")}
    result = a.clone("b").run("cargo", "build", env=elsewhere)
    assert (result.start, compiled_by_cargo(result)) == ("warm", [])


@both_stages
def test_changed_header_rebuilds_only_its_users(site):
    a = site.repository("a", CMAKE)
    b = a.worktree("b")
    b.edit("shape.h", "LENGTH width;", "LENGTH width, height;")
    build = "cmake -G Ninja -B build && ninja -C build && build/app"
    assert a.sh(build).stdout.endswith("4 4\n")
    result = b.sh(build)
    assert compiled_by_ninja(result) == ["main.c", "shape.c"]
    assert result.stdout.endswith("8 8\n")


@both_stages
def test_configure_and_build_as_two_runs(site):
    a = site.repository("a", CMAKE)
    a.run(*CONFIGURE)
    assert compiled_by_ninja(a.run(*NINJA)) == ["main.c", "other.c", "shape.c"]
    b = a.worktree("b")
    b.run(*CONFIGURE)
    assert "no work to do" in b.run(*NINJA).stdout
    assert b.run("build/app").stdout == "4 4\n"
    for checkout in (a, b):
        assert_only_results_came_out(checkout)


def test_cmake_option_does_not_leak(site):
    a = site.repository("a", CMAKE)
    for checkout, options, sizes in ((a, ["-DWIDE=ON"], "8 8\n"), (a.worktree("b"), [], "4 4\n")):
        checkout.run(*CONFIGURE, *options)
        checkout.run(*NINJA)
        assert checkout.run("build/app").stdout == sizes


def test_meson(site):
    a = site.repository("a", MESON)
    build = "[ -d build ] || meson setup build; ninja -C build; build/app"
    assert compiled_by_ninja(a.sh(build)) == ["main.c", "other.c", "shape.c"]
    b = a.worktree("b")
    b.edit("other.c", "0", "1", mtime=YEAR_2001)
    assert compiled_by_ninja(b.sh(build)) == ["other.c"]
    assert_only_results_came_out(a)


def test_typescript(site):
    a = site.repository("a", TYPESCRIPT)
    b = a.worktree("b")
    build = ("tsc", "-b", "--verbose")
    assert "Building project" in a.run(*build).stdout
    assert "Building project" not in b.run(*build).stdout
    b.edit("src/word.ts", "one", "two", mtime=YEAR_2001)
    b.run(*build)
    assert b.run("node", "-p", "require('./dist/word').word").stdout == "two\n"


def test_go(site):
    def compiled(checkout):
        return set(checkout.run("go", "build", "-v", "-o", "app").stderr.splitlines())

    a = site.repository("a", GO)
    b = a.worktree("b")
    libraries = {"app/word", "app/other"}
    assert compiled(a) & libraries == libraries
    assert compiled(b) & libraries == set()
    b.edit("word/word.go", "one", "two", mtime=YEAR_2001)
    assert compiled(b) & libraries == {"app/word"}
    assert b.run("./app").stderr.endswith("two")


def test_editable_install_sees_the_second_worktrees_function(site):
    a = site.repository("a", PYTHON)
    b = a.worktree("b")
    b.edit("src/words.py", "one", "two")
    script = """cd /tmp && "$OLDPWD/.venv/bin/python" -c 'import words; print(words.word())'"""
    for checkout, start, word in ((a, "cold", "one\n"), (b, "warm", "two\n")):
        assert checkout.run("make").start == start
        assert checkout.sh(script).stdout == word


@both_stages
def test_outputs_of_every_kind_survive_in_the_second_worktree(project):
    project.write("generate", """#!/bin/sh -e
        [ ! -d out ] || exit 0
        echo generating
        mkdir -p out/empty out/sealed
        cd out
        printf '#!/bin/sh\\necho ran\\n' > tool && chmod 755 tool
        echo data > first && ln first second && ln -s first link
        echo inside > sealed/file && chmod 555 sealed
        mkfifo fifo
    """)
    project.write("Makefile", "all:\n\t@./generate\n")
    project.commit()
    assert project.run("make").stdout == "generating\n"
    b = project.worktree("b")
    assert b.run("make").stdout == ""
    seen = b.sh("""cd out; echo *; ./tool; readlink link; cat second sealed/file
                   stat -c %a sealed; stat -c %F empty; stat -c %h first second""")
    assert seen.stdout.splitlines() == [
        "empty first link sealed second tool", "ran", "first", "data", "inside",
        "555", "directory", "2", "2"]
    assert not project.holds("out/fifo")


@both_stages
def test_cache_that_no_tool_verifies_is_the_checkouts_own(project):
    script = 'make -s; cd "$XDG_CACHE_HOME"; [ -f entry ] && echo hit || touch entry'
    assert project.sh(script).stdout == ""
    assert project.sh(script).stdout == "hit\n"
    assert project.worktree("b").sh(script).stdout == ""


@both_stages
def test_a_long_line_of_worktrees_stays_warm_and_right(project):
    """Each builds on the one before, so layers pile up until berth has to merge them."""
    project.write("berth.yaml", "follows: ['in/*']\n")
    project.write("Makefile", """\
all: $(patsubst in/%,out/%,$(wildcard in/*))
out/%: in/%
\t@mkdir -p out; rm -f out/*.last; cp $< $@; touch $@.last; echo $*
""")
    checkout = project
    names = [f"{number:02}" for number in range(24)]
    for name in names:
        checkout.write(f"in/{name}", f"{name}\n")
        checkout.commit()
        assert checkout.run("make").stdout == f"{name}\n"
        last, checkout = checkout, checkout.worktree(name)
    assert last.sh("cat out/??; ls out/*.last").stdout.split() == [*names, "out/23.last"]
