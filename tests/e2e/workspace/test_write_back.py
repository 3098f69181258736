"""What a command does to sources reaches the checkout."""

import os

import pytest

from harness import both_stages
from projects import MAKE, program_printing

pytestmark = both_stages


def test_edit_is_written_back_and_the_old_content_kept(site, project):
    project.run("sed", "-i", "s/one/two/", "main.c")
    assert project.read("main.c") == program_printing("two")
    assert (project / "main.c").stat().st_uid == site.uid
    assert site.kept("replaced") == {"main.c": program_printing("one")}
    assert project.git("status", "--porcelain") == "M main.c"


def test_edit_that_keeps_size_and_mtime_is_written_back(project):
    project.sh("cp -p main.c /tmp/was; sed s/one/two/ /tmp/was > main.c; touch -r /tmp/was main.c")
    assert project.read("main.c") == program_printing("two")


def test_edit_does_not_write_through_a_hard_link_on_the_host(site, project):
    os.link(project / "main.c", site.root / "twin.c")
    project.sh("echo edited > main.c")
    assert project.read("main.c") == "edited\n"
    assert site.root.read("twin.c") == program_printing("one")


def test_new_sources_and_empty_directories_are_written_back_and_intermediates_are_not(project):
    project.sh("mkdir -p new/deep empty; echo text > new/deep/file; touch new/x.o; mkfifo fifo")
    assert project.read("new/deep/file") == "text\n"
    assert (project / "empty").is_dir()
    assert not any((project / name).exists() for name in ("new/x.o", "fifo"))
    assert project.holds("new/x.o")


def test_nested_and_private_ignore_rules_make_outputs(project):
    project.write("docs/.gitignore", ".*.html\n!.index.html\n")
    project.write(".git/info/exclude", "/.scratch\n")
    # With a hidden name, a source comes out and an output does not.
    project.run("touch", "docs/.page.html", "docs/.index.html", ".scratch")
    assert sorted(os.listdir(project / "docs")) == [".gitignore", ".index.html", "notes.txt"]
    assert not (project / ".scratch").exists()
    assert project.holds("docs/.page.html") and project.holds(".scratch")


def test_tagged_cache_directory_holds_outputs_that_git_does_not_see(project):
    project.sh("""mkdir cache; touch cache/entry
                  echo 'Signature: 8a477f597d28d172789f06886806bc55' > cache/CACHEDIR.TAG""")
    assert project.files("cache") == [".gitignore", "CACHEDIR.TAG", "entry"]
    assert project.git("status", "--porcelain") == ""
    assert project.holds("cache/entry")


def test_tracked_file_that_matches_an_ignore_rule_is_a_source(project):
    project.write("vendored.o", "old\n")
    project.git("add", "-f", "vendored.o")
    project.sh("echo new >> vendored.o")
    assert project.read("vendored.o") == "old\nnew\n"


def test_deletion_is_written_back_and_the_content_kept(site, project):
    project.run("rm", "-r", "main.c", "docs")
    assert not (project / "main.c").exists() and not (project / "docs/notes.txt").exists()
    assert site.kept("replaced") == {name: MAKE[name] for name in ("main.c", "docs/notes.txt")}
    assert not project.holds("main.c")


def test_deleting_a_directory_spares_what_the_command_never_saw(project):
    project.write("docs/ignored.o", "mine\n")
    project.run("rm", "-r", "docs")
    assert os.listdir(project / "docs") == ["ignored.o"]


def test_directory_of_a_snapshot_can_be_moved_or_made_anew(project):
    project.write("tools/old.txt", "")
    project.commit()
    project.run("make")
    b = project.worktree("b")
    b.run("make")
    b.sh("mv docs manual; rm -r tools; mkdir tools; touch tools/new.txt")
    assert b.read("manual/notes.txt") == "notes\n"
    assert not (b / "docs/notes.txt").exists()
    assert os.listdir(b / "tools") == ["new.txt"]


def test_executable_bit_is_written_back(project):
    project.run("chmod", "+x", "main.c")
    assert (project / "main.c").stat().st_mode & 0o100
    project.run("chmod", "-x", "main.c")
    assert not (project / "main.c").stat().st_mode & 0o111


def test_set_id_bits_never_reach_the_checkout(project):
    project.sh("echo text > tool; chmod 6755 tool")
    assert (project / "tool").stat().st_mode & 0o7100 == 0o100


def test_symlinks_are_written_back_as_symlinks(project):
    project.sh("ln -s main.c near; ln -s /nowhere far")
    assert [os.readlink(project / name) for name in ("near", "far")] == ["main.c", "/nowhere"]
    project.run("ln", "-sfn", "level.c", "near")
    assert os.readlink(project / "near") == "level.c"


def test_file_and_directory_swap_kinds(project):
    project.sh("rm -r main.c docs; mkdir main.c; echo in > main.c/file; echo flat > docs")
    assert (project.read("main.c/file"), project.read("docs")) == ("in\n", "flat\n")


def test_replacing_a_symlink_does_not_write_through_it(site, project):
    outside = site.directory("outside", {"file": "outside\n"})
    project.symlink("file", outside / "file")
    project.symlink("directory", outside.path)
    before = outside.fingerprint()
    project.sh("rm file directory; echo new > file; mkdir directory; echo new > directory/file")
    assert outside.fingerprint() == before
    assert (project.read("file"), project.read("directory/file")) == ("new\n", "new\n")


def test_directory_that_became_a_symlink_meanwhile_is_not_followed(site, project):
    outside = site.root / "moved"
    process = project.paused("echo edited > docs/notes.txt; echo new > docs/new.txt")
    (project / "docs").rename(outside)
    project.symlink("docs", outside)
    before = site.root.fingerprint("moved")
    process.finish("\n", status=125)
    assert site.root.fingerprint("moved") == before
    assert site.kept("conflicts") == {"docs/notes.txt": "edited\n", "docs/new.txt": "new\n"}


def test_failed_command_is_written_back_too(project):
    project.sh("echo edited > main.c; exit 3", status=3)
    assert project.read("main.c") == "edited\n"


@pytest.mark.parametrize("name", ["main.c", "new.c"])
@pytest.mark.parametrize("own_status, status", [(0, 125), (3, 3)])
def test_conflict_leaves_the_hosts_file_and_keeps_the_other(site, project, name, own_status,
                                                            status):
    process = project.paused(f"echo command > {name}; echo calm > level.c", f"exit {own_status}")
    project.write(name, "host\n")
    result = process.finish("\n", status=status)
    assert (project.read(name), project.read("level.c")) == ("host\n", "calm\n")
    [kept] = (site.root / "store").glob(f"kept/*/conflicts/{name}")
    assert kept.read_text() == "command\n"
    assert str(kept) in result.stderr
    assert project.run("cat", name).stdout == "host\n"


def test_deleting_what_the_host_edited_is_a_conflict(project):
    process = project.paused("rm main.c")
    project.write("main.c", "host\n")
    assert "main.c" in process.finish("\n", status=125).notices
    assert project.read("main.c") == "host\n"


def test_editing_what_the_host_deleted_is_a_conflict(site, project):
    process = project.paused("echo command > main.c")
    (project / "main.c").unlink()
    process.finish("\n", status=125)
    assert not (project / "main.c").exists()
    assert site.kept("conflicts") == {"main.c": "command\n"}


def test_host_edit_during_a_run_is_unseen_by_it_and_built_by_the_next(project):
    process = project.paused(after="make -s; ./app")
    project.write("main.c", program_printing("two"))
    assert process.finish("\n").stdout == "paused\none\n"
    assert project.sh("make -s; ./app").stdout == "two\n"


def test_nothing_is_written_to_a_path_with_a_git_component(project):
    project.sh("""mkdir -p vendor/.git/hooks; echo text > vendor/.git/hooks/pre-commit
                  echo 'gitdir: elsewhere' > docs/.git; echo text > docs/.gitkeep""")
    assert not (project / "vendor/.git").exists() and not (project / "docs/.git").exists()
    assert project.read("docs/.gitkeep") == "text\n"


def test_input_is_never_written_back(project):
    project.populate({".env": "host\n", "node_modules/left/index.js": "host\n"})
    before = project.fingerprint()
    flags = "--input .env --input node_modules"
    project.sh("echo edit > .env; rm node_modules/left/index.js; touch node_modules/new",
               flags=flags)
    assert project.fingerprint() == before
    assert project.run("cat", ".env", "node_modules/left/index.js", flags=flags).stdout == (
        "host\nhost\n")


def test_no_write_back_drops_every_change(project):
    before = project.fingerprint()
    edited = project.sh("sed -i s/one/two/ main.c; make -s; ./app; touch new.c; rm docs/notes.txt",
                        flags="--no-write-back")
    assert edited.stdout == "two\n"
    assert project.fingerprint() == before
    before = project.fingerprint_without()
    assert project.sh("make -s; ./app; cat docs/notes.txt").stdout == "one\nnotes\n"
    assert not project.holds("new.c")
    assert project.fingerprint_without("app", "level") == before


def test_dropped_edit_does_not_reach_a_sibling(project):
    project.write("Makefile", MAKE["Makefile"] + "edit:\n\tsed -i s/one/two/ main.c\n")
    project.commit()
    project.run("make", "edit", "all", flags="--no-write-back")
    b = project.worktree("b")
    b.run("make")
    assert b.run("./app").stdout == "one\n"


def test_ignored_file_that_git_comes_to_track_during_the_run_is_written_back(site):
    a = site.repository("a", {".gitignore": "*.o\n"})
    running = a.paused(after="echo new > blob.o")
    a.write("blob.o", "old\n")
    a.git("add", "-f", "blob.o")
    a.run("rm", "blob.o")
    running.finish("\n")
    assert a.read("blob.o") == "new\n"
