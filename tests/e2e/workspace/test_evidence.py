"""A host file changes only because the command changed it."""

import os

import pytest

from harness import both_stages, both_stages_and_shim
from process import ANY
from stores import MEGABYTE, items, snapshots, store

FILES = {".gitignore": "/out*\n*.gz\n*.log\n", "a": "a\n", "b": "b\n",
         "d/x": "dx\n", "d/sub/y": "dy\n", "e/x": "ex\n", "e/z": "ez\n"}
BUILD = "[ -e out ] || { mkdir -p out/deep; echo result > out/deep/r; }"
LIST = """find * -name CMakeCache.txt -o -name .gitignore -o -printf '%p %y %m' \\
          -type f -printf ' ' -exec cat {} ';' -o -printf '\\n' | sort"""

# The scripts of each case run one after the other, each as a run of its own.
MOVES = {
    "away and back": ["mv a c", "mv c a"],
    "directory away and back": ["mv d f", "mv f d"],
    "swap files": ["mv a t; mv b a; mv t b"],
    "swap directories": ["mv d t; mv e d; mv t e"] * 2,
    "swap a file and a directory": ["mv d t; mv a d; mv t a"] * 2,
    "take anothers name": ["rm -r d; mv e d"],
    "beside a build marker": ["touch d/CMakeCache.txt", "mv d/x d/w"],
    "source to result and back": ["mv a a.gz", "mv a.gz a"],
    "sources among results and back": ["mv d out/d", "mv out/d d"],
    "bare rename": ["perl -e 'rename(\"d\", \"f\") && rename(\"out\", \"out2\") or die'"],
    "modes": ["chmod 600 a; chmod 750 d", "mv a key; mv d f"],
    "tracked under an ignore rule": ["rm t.log", "echo 1 > t.log"],
}


# The shim works on a copy too, so it gets only the swaps.
@pytest.mark.parametrize("case, stage_or_shim", [
    (case, way) for case in MOVES for way in ("overlay", "copy", "shim")
    if way != "shim" or "swap" in case], indirect=["stage_or_shim"])
def test_moves_leave_what_they_leave_in_a_plain_directory(site, case, stage_or_shim):
    files = {**FILES, "t.log": "1\n"}
    a, plain = site.repository("a", files), site.directory("plain", files)
    a.git("add", "-f", "t.log")
    for script in [BUILD, *MOVES[case]]:
        plain.host("sh", "-ec", f"umask 022; {script}")
        a.sh(f"umask 022; {script}")
        assert a.host("sh", "-c", LIST).stdout == plain.host("sh", "-c", LIST).stdout, script
    assert a.sh(LIST).stdout == plain.host("sh", "-c", LIST).stdout


@both_stages
def test_tracked_file_below_an_input_is_written_back_and_a_dropped_write_is_said(text):
    text.populate({"d/x": "1\n", "d/lent.log": "lent\n"}).commit()
    assert text.run("cat", "d/lent.log", flags="--input d").notices == ""
    result = text.sh("echo 2 >> d/x; echo more >> d/lent.log", flags="--input d")
    assert "'d/lent.log' is dropped" in result.notices
    assert (text.read("d/x"), text.read("d/lent.log")) == ("1\n2\n", "lent\n")


@both_stages_and_shim
def test_command_that_is_killed_leaves_sources_whole(text):
    text.sh("exec > a; kill -9 $$", status=137)
    assert text.read("a") == text.run("cat", "a").stdout == "v1\n"


@both_stages
def test_edits_in_a_removed_worktree_reach_no_new_one_at_its_path(site, text):
    running = text.worktree("b").paused("echo work > a; rm Makefile; echo old > .env")
    text.git("worktree", "remove", "--force", "../b")
    b = text.worktree("b")
    assert "has gone" in running.finish("\n", status=125).notices
    assert not b.holds(".env") and b.git("status", "--porcelain", "--ignored") == ""
    assert site.kept("unfinished") == {"a": "work\n"}


def test_new_sources_of_a_removed_worktree_are_kept(site, text):
    running = text.worktree("b").paused("echo work > new; make")
    text.git("worktree", "remove", "--force", "../b")
    assert "has gone" in running.finish("\n", status=125).notices
    assert site.kept("unfinished") == {"new": "work\n"}


def test_worktree_whose_repository_has_moved_is_written_back(site, text):
    b = text.worktree("b")
    running = b.paused("echo work > new")
    site.root.host("sh", "-ec", "mv a c; git -C c worktree repair")
    running.finish("\n")
    assert b.read("new") == "work\n"


DAMAGE = {"deleted": os.unlink, "truncated": lambda path: os.truncate(path, 0)}


@pytest.fixture(params=["overlay", "copy", "shim", "snapshot"])
def stored(request, site, text):
    """The store's copies of the untracked source `mine` and the result `out/a`."""
    if request.param == "shim":
        site.home.write(".config/berth/config.yaml", "backend: shim\n")
    else:
        site.stage = "copy" if request.param == "copy" else "overlay"
    is_sealed = request.param == "snapshot"
    if not is_sealed:
        text.run("make")
    text.populate({"mine": "mine\n", "a": "v2\n"})
    text.run("make")
    items(text)
    (layer,) = ([snapshot / "layer" for snapshot in snapshots(text)] if is_sealed
                else store(site).glob("checkouts/*/workspaces/own/draft/layer"))
    return [layer / "workspace" / name for name in ("mine", "out/a")]


def assert_whole(checkout):
    assert checkout.read("mine") + checkout.read("out/a") == "mine\nv2\n"
    assert checkout.run("cat", "mine", "out/a").stdout == "mine\nv2\n"
    assert checkout.read("mine") + checkout.read("out/a") == "mine\nv2\n"


@pytest.mark.parametrize("how", DAMAGE)
def test_damage_to_the_store_between_runs_is_mended_from_the_checkout(text, stored, how):
    for path in stored:
        DAMAGE[how](path)
    assert "in the store" in text.run("touch", "new").notices
    assert (text / "new").exists()
    assert_whole(text)


@pytest.mark.parametrize("how", DAMAGE)
def test_damage_to_the_store_during_a_run_loses_nothing_of_the_users(site, text, stored, how):
    running = text.paused("echo new > new")
    for path in stored:
        DAMAGE[how](path)
    result = running.finish("\n", status=ANY)
    is_in_snapshot = "snapshots" in stored[0].parts
    if is_in_snapshot or (site.stage, how) == ("overlay", "deleted"):
        assert_whole(text)
        assert (text / "new").exists() or (result.status, site.kept("unfinished")) == (
            125, {"new": "new\n"})
    else:
        # The command could have left just this in the writable layer.
        assert site.kept("replaced")["mine"] == "mine\n"


def layer_of(site):
    (layer,) = store(site).glob("checkouts/*/workspaces/own/draft/layer/workspace")
    return layer


@pytest.fixture
def filled(site):
    """A checkout whose results lie in the writable layer."""
    a = site.repository("a", {".gitignore": "/build\n*.csv\n*.db\n*.log\n", "a": "a\n"})
    a.run("true")
    a.sh("mkdir build; touch build/CMakeCache.txt; "
         "for f in data.csv build/app.db build/page run.log; do seq 3 > $f; done")
    items(a)
    return a


@both_stages_and_shim
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 2)],
                         ids=["deleted", "truncated"])
def test_result_that_is_damaged_during_a_run_stays_or_is_kept(site, filled, damage):
    names = ["data.csv", "build/app.db"]
    running = filled.paused("true")
    for name in names:
        damage(layer_of(site) / name)
    running.finish("\n", status=ANY)
    for name in names:
        assert (site.kept("replaced").get(name) or filled.read(name)) == "1\n2\n3\n"


@both_stages_and_shim
def test_rebuilding_and_cleaning_keep_nothing(site, filled):
    filled.sh("echo 4 > data.csv; echo 4 > build/page; : > run.log")
    filled.sh("rm build/page run.log")
    filled.sh("rm -r build")
    assert not (filled / "build").exists() and site.kept("replaced") == {}


@pytest.mark.parametrize("stage_or_shim", ["copy"], indirect=True)
def test_copy_that_is_emptied_during_a_run_changes_nothing(site, stage_or_shim, filled):
    before = filled.fingerprint()
    running = filled.paused("true")
    site.root.host("find", layer_of(site), "-type", "f", "-exec", "truncate", "-s0", "{}", "+")
    assert "nothing is written back" in running.finish("\n", status=125).notices
    assert filled.fingerprint() == before
    assert filled.run("cat", "a", "data.csv").stdout == "a\n1\n2\n3\n"


@both_stages
def test_lists_that_are_emptied_during_a_run_change_nothing(site, filled):
    running = filled.paused("echo edited > a")
    site.root.host("find", store(site), "-type", "f", "(", "-name", "tree", "-o", "-name", "synced",
                   ")", "-exec", "truncate", "-s0", "{}", "+")
    assert "nothing is written back" in running.finish("\n", status=125).notices
    assert site.kept("unfinished") == {"a": "edited\n"}
    assert filled.run("cat", "a").stdout == "a\n"
    assert filled.read("data.csv") == "1\n2\n3\n"


@both_stages_and_shim
def test_store_that_is_deleted_during_a_run_deletes_nothing_of_the_checkout(site, text):
    text.run("make")
    items(text)
    before = text.fingerprint()
    running = text.paused("echo edit > a")
    site.root.host("sh", "-ec", 'chmod -R u+rwX "$0"; rm -r "$0"', store(site))
    assert "nothing is written back" in running.finish("\n", status=125).notices
    assert text.fingerprint() == before
    assert text.run("cat", "a").stdout == "v1\n"


@both_stages_and_shim
def test_write_that_a_full_store_cut_short_does_not_reach_the_checkout(site, text):
    site.root.mkdir("disk")
    site.mount("mount -t tmpfs -o size=2m tmpfs disk")
    site.env["BERTH_HOME"] = site.root / "disk/store"
    result = text.sh(f"head -c {4 * MEGABYTE} /dev/zero > a || :", status=125)
    assert "full" in result.notices and text.read("a") == "v1\n"
    assert "is kept in" in text.berth("reset").notices
    site.root.host("rm", "-r", store(site) / "kept")
    assert text.read("a") == text.run("cat", "a").stdout == "v1\n"
