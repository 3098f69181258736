"""Results are kept in step with the checkout in both directions, and intermediates stay inside."""

import json
import os
import stat

import pytest

from harness import both_stages, both_stages_and_shim
from process import ANY
from projects import CMAKE, compiled_by_make
from records import Record
from remotes import transfer, zstd
from stores import MEGABYTE, backdate, build, buildable, items, store

# A build directory, as its marker says. No rule has git ignore it.
FAKE_BUILD = "mkdir -p build/sub; touch build/CMakeCache.txt build/sub/x.o; echo app > build/app"
LIST_BUILD = "[ ! -d build ] || { cd build; find . -type f | sort; }"
# Waits for the clock that dates files, so that the next write is later than all before it.
TICK = "touch /tmp/then /tmp/now; until [ /tmp/now -nt /tmp/then ]; do touch /tmp/now; done"


@both_stages_and_shim
def test_result_follows_the_command(site, text):
    text.run("make")
    assert (text.files("out"), text.read("out/a")) == (["a"], "v1\n")
    text.write("a", "v2\n")
    text.run("make")
    assert text.read("out/a") == "v2\n"
    text.run("rm", "out/a")
    assert text.files("out") == [] and text.holds("out/a.o")
    assert site.kept("replaced") == {}


@both_stages_and_shim
def test_result_follows_the_hosts_edit_and_deletion(site, text):
    text.sh("make; echo example > .env; echo line > x.log")
    text.write(".env", "real\n")
    (text / "x.log").unlink()
    assert text.sh("cat .env; test ! -e x.log").stdout == "real\n"
    text.sh("echo again > .env")
    assert (text.read(".env"), site.kept("replaced")) == ("again\n", {".env": "real\n"})


@both_stages
def test_git_clean_takes_the_intermediates_of_an_in_tree_build_with_its_last_result(project):
    project.run("make")
    (project / "app").unlink()
    assert project.holds("main.o")
    project.git("clean", "-xfd")
    result = project.run("make")
    assert compiled_by_make(result) == ["level.c", "main.c"]
    assert "dropped the intermediates" in result.notices


@both_stages
@pytest.mark.parametrize("clean", ["rm -rf build", "rm -rf build; mkdir build", "rm -rf build/*",
                                   "git clean -xfd"])
def test_cleaning_a_build_directory_on_the_host_cleans_it_inside(text, clean):
    text.sh(f"{FAKE_BUILD}; echo kept > /berth/cache/other")
    text.host("sh", "-ec", clean)
    assert text.sh(f"cat /berth/cache/other; {LIST_BUILD}").stdout == "kept\n"
    text.sh(FAKE_BUILD)
    assert (text.read("build/app"), text.git("status", "--porcelain")) == ("app\n", "")


@both_stages
def test_unignored_build_directory_gets_a_gitignore_that_goes_with_it(text):
    text.sh(FAKE_BUILD)
    assert "berth" in text.read("build/.gitignore") and text.git("status", "--porcelain") == ""
    text.run("rm", "-r", "build")
    assert not (text / "build").exists()
    text.write(".git/info/exclude", "/build\n")
    text.sh(FAKE_BUILD)
    assert not (text / "build/.gitignore").exists()


@pytest.fixture
def cmake(site):
    return site.repository("a", CMAKE)


def test_cmake_build_is_used_and_cleaned_from_the_host(cmake):
    cmake.run("cmake", "-GNinja", "-B", "build", "-DWIDE=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    cmake.run("ninja", cwd="build")
    assert cmake.host("build/app").stdout == "8 8\n" and not list(cmake.path.rglob("*.o"))
    database = json.loads(cmake.read("build/compile_commands.json"))
    assert str(cmake / "main.c") in [entry["file"] for entry in database]
    cmake.run("ninja", "-C", "build", "clean")
    assert not (cmake / "build/app").exists()
    cmake.host("rm", "-r", "build")
    cmake.mkdir("build")
    cmake.sh("cmake -GNinja ..; ninja", cwd="build")
    assert cmake.host("build/app").stdout == "4 4\n"


def test_native_build_is_left_alone(text):
    text.write(".git/info/exclude", "/build\n")
    text.host("sh", "-ec", f"{FAKE_BUILD}; echo native > build/app")
    before = text.fingerprint("build")
    result = text.sh(f"{FAKE_BUILD}; touch build/more")
    assert result.notices.count("'build") == 1 and "left alone" in result.notices
    text.berth("export", "build", status=1)
    assert text.fingerprint("build") == before
    assert text.run("cat", "build/app").stdout == "app\n"


@both_stages
def test_ignored_file_of_the_user_is_never_overwritten(text):
    text.write(".env", "mine\n")
    assert "'.env'" in text.sh("test ! -e .env; echo theirs > .env").notices
    assert (text.read(".env"), text.run("cat", ".env").stdout) == ("mine\n", "theirs\n")


def test_outputs_key_keeps_results_inside(text):
    text.write("berth.yaml", "outputs: [/out]\n")
    text.run("make")
    assert not (text / "out/a").exists() and text.run("cat", "out/a").stdout == "v1\n"


def test_hidden_outputs_stay_inside_but_for_settings_of_the_project(text):
    hidden, shown = [".envrc", ".vscode/tasks.json", "out/.hook"], [".config", ".env", ".env.test"]
    text.write(".git/info/exclude", ".*\n")
    text.sh(f"mkdir .vscode out; touch {' '.join(hidden + shown)}")
    assert [name for name in hidden + shown if (text / name).exists()] == shown
    text.run("ls", *hidden)


def test_labelled_results_stay_inside(site, text):
    Record(site).write("notes/n", "secret\n", "--label internal")
    flags = "--record notes"
    text.sh("cat /berth/record/notes/n > copy.log", flags=flags)
    assert not (text / "copy.log").exists()
    assert text.run("cat", "copy.log", flags=flags).stdout == "secret\n"
    assert not text.holds("copy.log") and not (text / "copy.log").exists()


@both_stages
def test_sparse_result_keeps_its_holes(text):
    text.sh("echo head > disk.log; truncate -s 64M disk.log; echo tail >> disk.log")
    assert (text / "disk.log").stat().st_blocks * 512 < MEGABYTE
    assert text.host("cksum", "disk.log").stdout == text.run("cksum", "disk.log").stdout


@both_stages_and_shim
def test_empty_directories_go_both_ways(text):
    for name in ("results", "out"):
        text.mkdir(name)
    text.sh("touch results/x out/x; mkdir made")
    assert (text / "made").is_dir() and (text / "out/x").exists()
    (text / "made").rmdir()
    assert not text.holds("made")


@both_stages
def test_files_that_change_together_keep_their_order(site):
    a = site.repository("a", {"Makefile": "gen zgen: in\n\tcp in $@\n", "in": "1", "gen": "1"})
    a.host("sh", "-ec", f"{TICK}; printf 2 > in".replace("/tmp/", "../"))
    a.run("make")
    assert a.read("gen") == "2"
    a.sh(f"make zgen; {TICK}; printf 3 > in")
    a.host("make", "zgen")
    assert a.read("zgen") == "3"


@both_stages
@pytest.mark.parametrize("forget", ["reset", "--cold"])
def test_forgotten_results_stay_in_the_checkout_and_are_hidden(text, forget):
    text.sh("make; echo rows > x.log")
    if forget == "reset":
        text.berth("reset")
    text.sh("test ! -e x.log; test ! -e out/a", flags="" if forget == "reset" else forget)
    assert not text.holds("x.log")
    assert (text.read("x.log"), text.read("out/a")) == ("rows\n", "v1\n")
    text.write("a", "v2\n")
    text.run("make")
    assert text.read("out/a") == "v2\n"


@both_stages
def test_make_with_other_flags_sets_its_objects_aside_and_nothing_else(project):
    project.write(".git/info/exclude", "*.log\n")
    project.run("make")
    project.sh("echo rows > x.log")
    result = project.run("make", env={"CFLAGS": "-O1"})
    assert compiled_by_make(result) == ["level.c", "main.c"] and "set aside" in result.notices
    assert project.sh("./app; cat x.log").stdout == "one\nrows\n"


def test_outputs_outlast_other_tools_variables_denies_and_dates(site, project):
    project.run("make")
    site.root.write("venv/bin/python3", "#!/bin/sh\n")
    with_tool = {"PATH": f"{site.root / 'venv/bin'}:/usr/bin:/bin"}
    for env in (with_tool, {"NODE_ENV": "test", "LIBRARY_PATH": "/usr/lib"}):
        assert project.sh("./app; test -e main.o", env=env).stdout == "one\n"
    project.run("true", flags="--deny app --deny main.o")
    project.run("touch", "-d", "tomorrow", "later.o")
    assert compiled_by_make(project.run("make", env=with_tool)) == []
    assert project.sh("./app; test -e later.o").stdout == "one\n"


@both_stages
def test_own_data_and_installs_are_never_replaced_by_a_siblings(text):
    def add(checkout, word):
        script = "read -r word; mkdir -p node_modules; echo $word | tee -a rows.log node_modules/x"
        checkout.sh(script, input=f"{word}\n")

    text.write(".git/info/exclude", "node_modules\n")
    add(text, "one")
    b = text.worktree("b")
    b.write("a", "v2\n")
    theirs = b.commit()
    add(b, "theirs")
    add(text, "two")
    text.git("merge", "-q", theirs)
    add(text, "three")
    assert text.read("rows.log") == "one\ntwo\nthree\n"
    assert text.run("cat", "rows.log", "node_modules/x").stdout == "one\ntwo\nthree\n" * 2


def test_result_that_the_user_edited_reaches_neither_a_sibling_nor_a_remote(world):
    makefile = "out: in\n\tcp in out\n\ttest -e .env || echo example > .env\n"
    a = world.start({".gitignore": "/out\n.env\n", "Makefile": makefile, "in": "one\n"})
    a.run("make")
    a.write(".env", "real-password\n")
    a.write("in", "two\n")
    a.commit()
    a.run("make")
    assert a.run("cat", ".env").stdout == "real-password\n"
    b = a.worktree("b")
    b.run("make")
    assert b.read(".env") == b.run("cat", ".env").stdout == "example\n"
    for flags in ("", "--dirty"):
        a.berth("push", *f"{world.flags} {flags}".split(), status=ANY)
    transfer(b, "push", world.flags)
    stored = b"".join(zstd(path.read_bytes(), "-d") for path in world.remote.files("objects"))
    assert b"two\n" in stored and b"real-password" not in stored


def test_workspace_with_outputs_that_exist_nowhere_else_is_not_evicted(site):
    precious, plain = (buildable(site, name, ballast=MEGABYTE) for name in ("precious", "plain"))
    for checkout in (precious, plain):
        build(checkout)
    precious.sh("echo rows > out/.database")
    items(plain)
    backdate(store(site), 30)
    site.home.write(".config/berth/config.yaml", "max_size: 100K\n")
    build(buildable(site))
    assert items(plain, kind="state", checkout=plain.path) == []
    assert precious.run("cat", "out/.database").stdout == "rows\n"


@both_stages
def test_result_keeps_its_mode_and_time(text):
    text.sh("mkdir -m 750 out; echo key > out/key; chmod 600 out/key; touch -d @1000 out/key")
    assert [stat.S_IMODE(os.stat(text / name).st_mode) for name in ("out", "out/key")] == [
        0o750, 0o600]
    assert (text / "out/key").stat().st_mtime == 1000


def test_swapped_directories_of_one_age_do_not_keep_their_intermediates(site):
    a = site.repository("a", {".gitignore": "/one\n/two\n"})
    a.host("mkdir", "one", "two")
    a.sh("for d in one two; do echo $d > $d/app; echo $d > $d/a.o; done")
    a.host("sh", "-ec", "mv one aside; mv two one; mv aside two")
    assert a.run("find", ".", "-name", "a.o").stdout == ""
