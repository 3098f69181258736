"""What counts as a source, whatever its name or kind."""

import os
import shlex
import shutil

import pytest

from harness import WORKSPACE, both_stages
from projects import MAKE, compiled_by_make, program_printing

ODD_NAMES = ["with space", "new\nline", "com,ma", "co:lon", "back\\slash", "-dash", "qu\"o'te",
             "st*r", ":(top)magic", ".wh.hidden", "é", os.fsdecode(b"\xff\xfe"), "n" * 255]


def test_tracked_and_untracked_files_are_sources_and_ignored_ones_are_not(project):
    project.populate({"untracked.c": "", "stale.o": "", ".env": ""})
    project.mkdir("empty")
    (project / "level.c").unlink()
    os.mkfifo(project / "fifo")
    assert sorted(project.run("ls", "-A").stdout.split()) == [
        ".git", ".gitignore", "Makefile", "docs", "empty", "main.c", "untracked.c"]


@both_stages
def test_permissions_are_the_checkouts_less_the_set_id_bits(project):
    for mode in (0o600, 0o700, 0o444, 0o6755):
        (project / "main.c").chmod(mode)
        assert project.run("stat", "-c", "%a", "main.c").stdout == f"{mode & 0o777:o}\n"


@both_stages
def test_odd_names_reach_the_stage_a_sibling_and_the_checkout(site):
    paths = [f"{name}/{name}" for name in ODD_NAMES]
    script = (f"set -- {shlex.join(paths)}\n"
              'for f; do cat "./$f"; echo run >> "./${f%/*}/x.o"; done')
    a = site.repository("a", {".gitignore": "*.o\n", "Makefile": "all:\n\t@sh -e script\n",
                              "script": script, **dict.fromkeys(paths, "old\n")})
    for checkout in (a, a.worktree("b")):
        assert checkout.run("make").stdout == "old\n" * len(paths)
        assert checkout.explain()["exit"] == 0
        checkout.run("sh", "-ec", 'for f; do echo new > "./$f"; done', "sh", *paths)
        assert [checkout.read(path) for path in paths] == ["new\n"] * len(paths)
        assert not list(checkout.path.rglob("x.o"))
    assert checkout.sh("cat ./*/x.o .wh.*/x.o").stdout == "run\nrun\n" * len(paths)


@both_stages
def test_odd_names_of_checkout_and_store(site):
    odd = os.fsdecode(b"a b,c:d\\e\nf\xff")
    site.env["BERTH_HOME"] = site.root / f"store {odd}"
    a = site.repository(f"a {odd}", MAKE)
    a.run("make")
    b = a.clone(f"b {odd}")
    assert compiled_by_make(b.run("make")) == []
    b.sh("./app > result")
    assert b.read("result") == "one\n"


def test_control_characters_in_names_are_escaped_in_messages(project):
    project.run("make")
    project.write("bell\a\x1b[2Jname", "")
    project.run("make")
    text = project.berth("explain").stdout
    assert "[2Jname" in text and "\x1b" not in text and "\a" not in text


@both_stages
def test_symlinks_are_staged_and_never_followed(site, project):
    outside = site.directory("outside", {"secret": "secret\n"})
    links = {"dangling": "nowhere", "loop": "loop", "up": "../outside",
             "file": str(outside / "secret"), "directory": str(outside.path)}
    for name, target in links.items():
        project.symlink(name, target)
    assert project.run("readlink", *links).stdout.splitlines() == list(links.values())
    result = project.run("cat", "file", "directory/secret", "up/secret", status=1)
    assert (result.stdout, result.stderr.count("No such file")) == ("", 3)


def test_tracked_directory_replaced_by_a_symlink_is_not_followed(site, project):
    outside = site.directory("outside", {"notes.txt": "secret\n"})
    shutil.rmtree(project / "docs")
    project.symlink("docs", outside.path)
    assert project.run("readlink", "docs").stdout == f"{outside.path}\n"
    assert not project.holds("docs/notes.txt")


@both_stages
def test_symlink_left_as_an_output_is_not_followed_when_staging(site, project):
    outside = site.directory("outside")
    project.run("ln", "-s", outside.path, "link.o")
    project.write("link.o/file", "source\n")
    project.git("add", "-f", "link.o/file")
    assert project.run("cat", "link.o/file").stdout == "source\n"
    assert os.listdir(outside.path) == []


@both_stages
def test_file_becomes_a_directory_and_back(project):
    project.run("make")
    b = project.worktree("b")
    shutil.rmtree(b / "docs")
    b.write("docs", "flat\n")
    assert b.run("make", flags="--follows docs").start == "warm"
    assert b.run("cat", "docs").stdout == "flat\n"
    (b / "docs").unlink()
    b.write("docs/other.txt", "")
    assert b.run("ls", "docs").stdout == "other.txt\n"


@both_stages
def test_untracked_source_of_one_checkout_is_absent_from_the_next(project):
    project.write("private/draft.txt", "")
    project.run("make")
    b = project.worktree("b")
    assert b.run("make").start == "warm"
    assert not b.holds("private")


@both_stages
def test_input_adds_an_ignored_path_for_that_run_only(project):
    project.populate({".env": "one\n", "node_modules/left/index.js": "left\n"})
    assert "No such file" in project.run("cat", ".env", status=1).stderr
    assert project.run("cat", ".env", flags="--input .env").stdout == "one\n"
    assert not project.holds("node_modules", flags="--input .env")
    project.write(".env", "two\n")
    both = project.run("cat", ".env", "node_modules/left/index.js",
                       flags="--input .env --input node_modules")
    assert both.stdout == "two\nleft\n"
    assert not project.holds(".env")


@both_stages
def test_input_does_not_reach_a_sibling(project):
    project.write(".env", "secret\n")
    project.run("make", flags="--input .env")
    b = project.worktree("b")
    b.run("make")
    assert not b.holds(".env")


@pytest.mark.parametrize("path", ["missing", "../outside/secret"])
def test_input_must_be_in_the_checkout(site, project, path):
    site.directory("outside", {"secret": ""})
    result = project.run("echo", "started", flags=f"--input {path}", status=125)
    assert result.stdout == "" and os.path.basename(path) in result.notices


@both_stages
def test_directory_without_git(site):
    plain = site.directory("plain", MAKE)
    assert plain.sh("pwd; make -s; ./app").stdout == f"{WORKSPACE}\none\n"
    again = plain.run("make")
    assert (again.start, compiled_by_make(again)) == ("warm", [])
    plain.write("main.c", program_printing("two"))
    plain.sh("make -s; ./app > result")
    assert plain.read("result") == "two\n"
    assert not (plain / ".git").exists()
    assert site.directory("other", MAKE).run("make").start == "cold"


def test_checkout_that_contains_home_is_refused(site, project):
    for home in (project.path, project.mkdir("users/me")):
        result = project.run("echo", "started", env={"HOME": home}, status=125)
        assert result.stdout == "" and "home" in result.notices.lower()


def test_listing_that_is_not_gits_is_refused(site, project):
    wrapper = site.root.write("bin/git", '#!/bin/sh\ncase "$*" in *ls-files*) printf "hello\\0";; '
                              '*) exec /usr/bin/git "$@";; esac\n', mode=0o755)
    result = project.run("true", env={"PATH": f"{wrapper.parent}:{site.env['PATH']}"}, status=125)
    assert "git lists 'hello'" in result.notices
