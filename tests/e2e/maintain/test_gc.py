"""What `berth gc` selects, and how it removes it."""

from pathlib import Path

import pytest

from harness import BERTH, both_stages
from stores import (MEGABYTE, assert_sound, backdate, build, build_branch, buildable, gc, items,
                    outcomes, remove, report, rounds, save_note, select, snapshots, store)

HOME, STATE, SNAPSHOT = ("volume", "home"), ("state", "build"), ("snapshot", "build")


@pytest.fixture
def a(site):
    return buildable(site)


@pytest.fixture
def three(a):
    """A current, a live and a vanished checkout, each with a build and the volume `db`."""
    checkouts = a, a.worktree("b"), a.worktree("c")
    for checkout in checkouts:
        build(checkout, flags="--volume db:/data")
    remove(checkouts[2])
    return checkouts


def paths(found):
    return {item["path"] for item in found}


@pytest.mark.parametrize("mode, owner", [([], 0), (["--orphans"], 2)], ids=["bare", "orphans"])
@pytest.mark.parametrize("word, wanted", [([], {}), (["db"], {"group": "db"}),
                                          (["make"], {"kind": "state"})])
def test_apply_removes_what_the_dry_run_selects(a, three, mode, owner, word, wanted):
    before = items(a)
    meant = paths(select(before, checkout=three[owner].path, **wanted))
    meant -= paths(select(before, kind="snapshot"))
    assert meant
    assert paths(select(gc(a, *mode, *word), outcome="selected")) == meant
    assert paths(items(a)) == paths(before)
    assert paths(select(gc(a, *mode, *word, "--apply"), outcome="removed")) == meant
    assert paths(items(a)) == paths(before) - meant
    assert not any(Path(path).exists() for path in meant)
    assert list(store(a.site).glob("scratch/*")) == []
    assert_sound(a)
    build(a)


def test_text_names_each_removal(a, three):
    assert "dry run" in a.berth("gc", "--orphans").stdout
    count = len(gc(a, "--orphans"))
    lines = a.berth("gc", "--orphans", "--apply").stdout.splitlines()
    assert sum("removed" in line and str(three[2].path) in line for line in lines) == count > 0
    assert len(list(store(a.site).glob("checkouts/*"))) == 2


def test_max_size_takes_only_snapshots_that_no_state_stands_on(a, three):
    old = build_branch(a, "old", flags="--cold")
    build_branch(a, "new", flags="--cold")
    assert gc(a, "cargo", "--max-size", "0", "--apply") == []
    assert paths(gc(a, "make", "--max-size", "0", "--apply")) == {str(old)}
    assert "over the limit" in a.berth("gc", "--max-size", "0").stdout
    assert build(a).stdout == "new\n" and build(three[1]).stdout == "start\n"


def test_max_size_takes_the_least_recently_used_until_the_store_fits(site):
    a = buildable(site, bulk=MEGABYTE)
    made = [build_branch(a, name, flags="--cold") for name in ("one", "two", "three", "four")]
    for snapshot, days in zip(made, (1, 3, 2)):
        backdate(snapshot, days)
    limit = report(a, "state")["totals"]["bytes"] - MEGABYTE * 3 // 2
    planned = report(a, "gc", "--max-size", f"{limit // 1024}K")
    done = report(a, "gc", "--max-size", f"{limit // 1024}K", "--apply")
    assert snapshots(a) == {made[0], made[3]}
    assert planned["left_bytes"] == done["left_bytes"] <= limit


@pytest.mark.parametrize("size", ["", "lots", "-1", "1X", "99999999999999999999G"])
def test_bad_size_is_a_usage_error(a, size):
    assert "--max-size" in a.berth("gc", f"--max-size={size}", "--apply", status=2).stderr


@both_stages
def test_what_a_run_uses_is_skipped(a):
    build(a)
    save_note(a)
    running = a.paused(after="cat out/result ~/note")
    found = gc(a, "--apply") + gc(a, "--max-size", "0", "--apply")
    assert set(outcomes(found)) >= {HOME, STATE, SNAPSHOT}
    assert {(item["outcome"], item["detail"]) for item in found} == {("skipped", "in use")}
    assert running.finish("\n").stdout == "paused\nstart\nprecious\n"


def test_run_in_a_deleted_checkout_keeps_its_volume(site, a):
    note = save_note(a)
    running = a.paused(flags="--no-write-back")
    remove(a)
    assert outcomes(gc(site.root, "--orphans", "--apply"))[HOME] == "skipped"
    assert note.exists()
    running.kill()


def test_snapshot_under_a_private_copy_stays(a):
    build(a)
    first = a.paused()
    second = a.paused(after="cat out/result", flags="--no-write-back")
    first.finish("\n")
    build_branch(a, "other", flags="--cold")
    gc(a, "--max-size", "0", "--apply")
    assert second.finish("\n").stdout == "paused\nstart\n"


def test_snapshot_under_a_check_stays(a):
    running = a.spawn(BERTH, "check", "HEAD", "--", "sh", "-ec", "echo paused; read _; cat in")
    running.expect("paused")
    assert "removed" not in outcomes(gc(a, "--max-size", "0", "--apply")).values()
    assert running.finish("\n").stdout == "paused\nstart\n"
    gc(a, "--max-size", "0", "--apply")
    assert snapshots(a) == set()
    assert a.berth("check", "HEAD", "--", "cat", "in").stdout == "start\n"


@pytest.mark.parametrize("mode", ["555", "0"])
def test_directories_without_write_permission_are_removed_whole(site, a, mode):
    a.sh(f"for d in ~ out; do mkdir -p $d/mod/pkg; touch $d/mod/pkg/file; "
         f"chmod {mode} $d/mod/pkg $d/mod; done")
    found = gc(a, "--apply") + gc(a, "--max-size", "0", "--apply")
    assert outcomes(found) == dict.fromkeys([HOME, STATE, SNAPSHOT], "removed")
    assert list(store(site).rglob("pkg")) == []


def test_links_in_a_volume_are_not_followed(a, data):
    a.sh(f"ln -s {data.path} ~/dir; ln -s {data.path}/file ~/file")
    before = data.fingerprint()
    assert outcomes(gc(a, "--apply"))[HOME] == "removed"
    assert data.fingerprint() == before


def test_tree_deeper_than_the_descriptor_limit_is_removed(site, a):
    a.sh("mkdir -p ~/" + "d/" * 300)
    limited = a.host("sh", "-c", 'ulimit -n 256; exec "$0" gc --apply', BERTH)
    assert "removed" in limited.stdout and list(store(site).glob("scratch/*")) == []


def test_edits_of_a_killed_run_outlast_its_state(site, a):
    a.paused("echo unsaved > in").kill()
    (state,) = select(gc(a, "--apply"), kind="state")
    (kept,) = store(site).glob("kept/*/*/in")
    assert kept.read_text() == "unsaved\n" and str(kept.parent) in state["detail"]


def test_what_write_back_replaced_is_kept_for_two_weeks(site, a):
    a.sh("echo new > in")
    for days, expected in ((13, {"in": "start\n"}), (15, {})):
        backdate(store(site) / "kept", days)
        gc(a, "--max-size", "0", "--apply")
        assert site.kept("replaced") == expected


@both_stages
def test_eight_runs_race_gc(site):
    a = buildable(site, bulk=32768)
    build(a)
    checkouts = [a.worktree(f"w{number}") for number in range(8)]
    collecting = site.root.spawn("sh", "-ec", """
        until [ -e stop ]; do
            for w in w?; do (cd $w; "$0" gc --apply; "$0" gc --max-size 0 --apply); done
        done""" + " > gc.log", BERTH)
    for number in range(max(rounds(4), 2)):
        for checkout in checkouts:
            checkout.write("in", f"{checkout.path.name} {number}\n")
        script = "cp in ~/note; make > /dev/null; cat out/result ~/note"
        running = [checkout.start("sh", "-ec", script) for checkout in checkouts]
        for checkout, process in zip(checkouts, running):
            result = process.finish()
            assert (result.stdout, result.notices) == (checkout.read("in") * 2, "")
    site.root.write("stop", "")
    collecting.finish()
    assert "removed" in site.root.read("gc.log")
    assert_sound(a)
