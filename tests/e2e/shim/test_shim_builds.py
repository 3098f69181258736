"""Warm builds under the shim where user namespaces are unavailable, and across back ends."""

import pytest

from harness import WORKSPACE, YEAR_2001
from projects import (CARGO_WORKSPACE, CMAKE, MAKE, PYTHON, TYPESCRIPT, compiled_by_cargo,
                      compiled_by_make, compiled_by_ninja)
from restrictions import without_namespaces

SHIM = "--backend shim"
LINKS = """make; [ -d out ] || { mkdir out; ln -s $PWD/app /berth/cache out; echo linked; }
           out/app; readlink out/*"""


def build(checkout, script):
    """Runs the script, and checks that no message, output or symlink names the real paths."""
    store = checkout.site.env["BERTH_HOME"]
    search = f"""grep -rlE --exclude-dir=.git '{store}|/berth-[[:alnum:]]{{6}}/' . /berth/cache >&2
                 find . -name .git -prune -o -lname '{store}*' -print >&2"""
    result = checkout.sh(f"{script}\nset +e; exec 2>&1; echo leaks:; {search}", flags=SHIM)
    result.stdout, leaks = result.stdout.split("leaks:\n")
    assert leaks == ""
    assert str(store) not in result.stdout + result.stderr
    assert "bypasses" not in result.stderr
    return result


def two_worktrees(site, files, how):
    a = site.repository("a", files)
    b = a.worktree("b")
    without_namespaces(site, how)
    return a, b


@pytest.mark.parametrize("how", ["limit", "seccomp"])
def test_make(site, how):
    a, b = two_worktrees(site, MAKE, how)
    a.run("true", status=125)
    script = "make CFLAGS=-g; ./app"
    assert compiled_by_make(build(a, script)) == ["level.c", "main.c"]
    second = build(b, script)
    assert (second.start, compiled_by_make(second)) == ("warm", [])
    b.edit("main.c", "one", "two", mtime=YEAR_2001)
    edited = build(b, script)
    assert compiled_by_make(edited) == ["main.c"] and edited.stdout.endswith("two\n")


def test_cargo(site):
    a, b = two_worktrees(site, CARGO_WORKSPACE, "seccomp")
    first = build(a, "cargo run")
    assert compiled_by_cargo(first) == ["answer", "app", "stamped"]
    second = build(b, "cargo run")
    assert (compiled_by_cargo(second), second.stdout) == ([], first.stdout)
    b.edit("app/src/main.rs", "{} {}", "{}+{}", mtime=YEAR_2001)
    edited = build(b, "cargo run")
    assert (compiled_by_cargo(edited), edited.stdout) == (["app"], first.stdout.replace(" ", "+"))


def test_cmake_with_ninja(site):
    a, b = two_worktrees(site, CMAKE, "limit")
    script = "cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Debug; ninja -C build; build/app"
    assert compiled_by_ninja(build(a, script)) == ["main.c", "other.c", "shape.c"]
    assert "no work to do" in build(b, script).stdout
    b.edit("shape.h", "LENGTH width;", "LENGTH width, height;")
    edited = build(b, script)
    assert compiled_by_ninja(edited) == ["main.c", "shape.c"] and edited.stdout.endswith("8 8\n")


def test_typescript(site):
    a, b = two_worktrees(site, TYPESCRIPT, "seccomp")
    script = "tsc -b --verbose; cat dist/word.js"
    assert "Building project" in build(a, script).stdout
    assert "Building project" not in build(b, script).stdout
    b.edit("src/word.ts", "one", "two", mtime=YEAR_2001)
    assert '"two"' in build(b, script).stdout


def test_python(site):
    a, b = two_worktrees(site, PYTHON, "limit")
    b.edit("src/words.py", "one", "two")
    script = """
        (cd /tmp; "$OLDPWD/.venv/bin/python" -c 'import words as w; print(w.word(), w.__file__)')
    """
    for checkout, made, word in ((a, "installing\n", "one"), (b, "", "two")):
        assert checkout.run("make", flags=SHIM).stdout == made
        assert build(checkout, script).stdout == f"{word} {WORKSPACE}/src/words.py\n"


@pytest.mark.parametrize("first, second", [(SHIM, ""), ("", SHIM)], ids=["from", "to"])
def test_snapshot_crosses_back_ends(project, first, second):
    project.sh(LINKS, flags=first)
    result = project.worktree("b").sh(LINKS, flags=second)
    assert (result.start, compiled_by_make(result)) == ("warm", [])
    assert result.stdout.splitlines()[1:] == ["one", f"{WORKSPACE}/app", "/berth/cache"]


def test_run_that_changes_nothing_makes_no_snapshot(project):
    def snapshot_offered(name):
        return project.worktree(name).sh(LINKS, flags=SHIM).report["snapshot"]

    project.symlink("source-link", f"{WORKSPACE}/main.c")
    project.commit()
    before = project.fingerprint("source-link")
    project.sh(LINKS, flags=SHIM)
    made = snapshot_offered("b")
    assert project.sh(LINKS, flags=SHIM).report["changed_files"] == 0
    assert made and snapshot_offered("c") == made
    assert project.fingerprint("source-link") == before
