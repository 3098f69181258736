"""The times that a command sees in the stage."""

import os

import pytest

from harness import YEAR_2001, YEAR_2036, both_stages
from projects import compiled_by_make, program_printing

pytestmark = both_stages


def times(checkout, *paths):
    """Nanosecond mtimes in the stage, through symlinks, as make reads them."""
    lines = checkout.run("stat", "-L", "-c", "%.9Y", *paths).stdout.split()
    return [int(line.replace(".", "")) for line in lines]


def test_unchanged_content_keeps_its_time_whatever_the_host_says(project):
    project.run("make")
    paths = ("main.c", "Makefile", "docs/notes.txt", "docs")
    before = times(project, *paths)
    project.write("main.c", project.read("main.c"))
    os.utime(project / "Makefile", (YEAR_2001, YEAR_2001))
    assert times(project, *paths) == before
    b = project.worktree("b")
    b.run("make")
    assert times(b, *paths) == before


@pytest.mark.parametrize("host_time", [YEAR_2001, YEAR_2036], ids=["past", "future"])
def test_changed_source_is_later_than_the_outputs_and_earlier_than_now(project, host_time):
    project.run("make")
    project.write("main.c", program_printing("two"), mtime=host_time)
    project.write("new.c", "", mtime=host_time)
    lines = project.sh(": > now.o; stat -c %.9Y app level main.c new.c now.o").stdout.split()
    app, level, changed, new, now = (int(line.replace(".", "")) for line in lines)
    assert max(app, level) < min(changed, new)
    assert max(changed, new) < now


def test_content_that_comes_back_is_stamped_anew(project):
    stamps = []
    for word in ("one", "two", "one", "two", "one"):
        project.write("main.c", program_printing(word), mtime=YEAR_2001)
        stamps += times(project, "main.c")
    assert stamps == sorted(set(stamps))


def test_outputs_are_never_restamped(project):
    project.run("make")
    before = times(project, "level.o", "level")
    b = project.worktree("b")
    b.write("main.c", program_printing("two"))
    b.run("make")
    assert times(b, "level.o", "level") == before
    assert times(project, "level.o", "level") == before


def test_directory_time_moves_only_with_its_entries(project):
    project.write("docs/deep/page.txt", "page\n")
    project.run("make")
    docs, deep = times(project, "docs", "docs/deep")

    project.write("docs/deep/page.txt", "edited\n")
    assert times(project, "docs", "docs/deep") == [docs, deep]

    project.write("docs/deep/added.txt", "")
    after_adding = times(project, "docs", "docs/deep")
    assert after_adding[0] == docs and after_adding[1] > deep

    (project / "docs/deep/added.txt").unlink()
    os.utime(project / "docs/deep", (YEAR_2001, YEAR_2001))
    after_removing = times(project, "docs", "docs/deep")
    assert after_removing[0] == docs and after_removing[1] > after_adding[1]


def test_retargeted_symlink_is_rebuilt(project):
    project.populate({"one.c": program_printing("one"), "two.c": program_printing("two")})
    for word in ("one", "two", "one"):
        project.symlink("main.c", f"{word}.c")
        assert project.sh("make -s && ./app").stdout == f"{word}\n"


def test_python_sees_every_edit_within_one_second(site):
    checkout = site.repository("a", {".gitignore": "__pycache__/\n"})
    for value in range(1, 7):
        checkout.write("module.py", f"x={value}\n")
        result = checkout.run("python3", "-S", "-c", "import module; print(module.x)")
        assert result.stdout == f"{value}\n"
    assert checkout.holds("__pycache__")


def project_dating_its_output(site, ahead):
    makefile = f"out: in\n\t@cp in out; touch -d '{ahead}' out\nshow: out\n\t@cat out\n"
    checkout = site.repository("a", {".gitignore": "/out\n", "Makefile": makefile, "in": "one"})
    assert checkout.run("make", "show").stdout == "one"
    return checkout


def test_snapshot_just_ahead_of_the_clock_does_not_hide_an_edit(site):
    b = project_dating_its_output(site, "1 second").worktree("b")
    b.write("in", "two")
    assert b.run("make", "show").stdout == "two"


def test_snapshot_far_ahead_of_the_clock_is_passed_over(site):
    a = project_dating_its_output(site, "1 hour")
    b = a.worktree("b")
    b.write("in", "two")
    result = b.run("make", "show")
    assert (result.start, result.stdout) == ("cold", "two")
    assert "clock" in b.passed_over()


def test_output_far_ahead_of_the_clock_hides_an_edit_as_in_a_plain_directory(site):
    a = project_dating_its_output(site, "1 hour")
    plain = a.clone("plain")
    plain.host("make")
    for checkout in (a, plain):
        checkout.write("in", "six")
    assert a.run("make", "show").stdout == plain.host("make", "show").stdout == "one"


def test_source_edited_and_built_in_one_run_is_not_rebuilt(project):
    project.sh("sed -i s/one/two/ main.c; make")
    assert compiled_by_make(project.run("make")) == []
    assert project.run("./app").stdout == "two\n"


def test_source_touched_by_a_command_keeps_that_time(project):
    project.run("make")
    project.run("touch", "-r", "level", "-d", "1 day ago", "docs/notes.txt")
    level, notes = times(project, "level", "docs/notes.txt")
    assert level - notes == 24 * 3600 * 10**9


def test_edit_in_the_stage_that_hides_its_time_is_still_undone(project):
    project.run("make")
    project.sh("""cp -p main.c /tmp/was; sed s/one/two/ /tmp/was > main.c
                  make; touch -r /tmp/was main.c""", flags="--no-write-back")
    assert project.sh("make -s && ./app").stdout == "one\n"


def test_host_edit_that_keeps_inode_size_and_mtime_is_seen(project):
    for word in ("one", "two", "six"):
        project.write("main.c", program_printing(word), mtime=YEAR_2001)
        # The second run lets berth come to trust the file's stat.
        for _ in range(2):
            assert project.sh("make -s && ./app").stdout == f"{word}\n"


def test_the_users_files_are_never_restamped(project):
    project.write("main.c", program_printing("two"), mtime=YEAR_2001)
    before = project.fingerprint_without()
    project.run("make")
    project.sh("touch main.c docs; git status")
    assert project.fingerprint_without("app", "level") == before


@both_stages
def test_unignored_object_older_than_its_source_is_rebuilt(site):
    checkout = site.repository("a", {"Makefile": "copy.o: text\n\tcp text copy.o\n",
                                     "text": "one"})
    assert "build products such as 'copy.o'" in checkout.run("make").notices
    assert "up to date" in checkout.run("make", flags="--cold").stdout
    checkout.write("copy.o", "one", mtime=YEAR_2001)
    checkout.write("text", "two")
    checkout.run("make", flags="--cold")
    assert checkout.read("copy.o") == "two"
