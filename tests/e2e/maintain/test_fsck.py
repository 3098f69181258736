"""`berth fsck` finds damage, and `--repair` mends it without touching a volume."""

import os
import shutil
from pathlib import Path

import pytest

from harness import both_stages
from sealing import sealable
from stores import (MEGABYTE, assert_sound, build, build_commit, edit_json, items, report,
                    save_note, snapshots, store)

OWN = "checkouts/*/workspaces/own"
RESULT = "layer/workspace/out/result"
THIS_BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
OTHER_BOOT = "00000000-0000-4000-8000-000000000000"


@pytest.fixture
def a(site):
    checkout = sealable(site, ballast=MEGABYTE)
    build(checkout)
    return checkout


def assert_repairs(checkout):
    found = report(checkout, "fsck", status=1)["findings"]
    assert report(checkout, "fsck", status=1)["findings"] == found
    assert report(checkout, "fsck", "--repair")["ok"]
    assert report(checkout, "fsck")["findings"] == []
    return {Path(finding["path"]) for finding in found if finding["damage"]}


def flip_content(snapshot):
    before = (snapshot / RESULT).stat()
    (snapshot / RESULT).write_text("wrong\n")
    os.utime(snapshot / RESULT, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = {
    "content": flip_content,
    "time": lambda snapshot: os.utime(snapshot / RESULT, (1, 1)),
    "executable bit": lambda snapshot: (snapshot / RESULT).chmod(0o755),
    "missing file": lambda snapshot: (snapshot / RESULT).unlink(),
    "added file": lambda snapshot: (snapshot / "layer/workspace/extra").touch(),
    "missing layer": lambda snapshot: shutil.rmtree(snapshot / "layer"),
    "tree": lambda snapshot: os.truncate(snapshot / "tree", 20),
    "inputs": lambda snapshot: os.truncate(next(snapshot.glob("inputs.*")), 20),
    "contents": lambda snapshot: os.truncate(snapshot / "contents", 20),
    "manifest": lambda snapshot: os.truncate(snapshot / "manifest.json", 20),
    "missing manifest": lambda snapshot: (snapshot / "manifest.json").unlink(),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_snapshot_is_found_and_dropped(a, kind):
    (snapshot,) = snapshots(a)
    note = save_note(a)
    DAMAGE[kind](snapshot)
    assert snapshot in assert_repairs(a)
    assert not snapshot.exists() and note.exists()
    assert build(a).start == "cold"


@pytest.mark.parametrize("kind", ["missing layer", "tree", "inputs", "manifest"])
def test_run_survives_a_broken_snapshot_without_repair(a, kind):
    (snapshot,) = snapshots(a)
    DAMAGE[kind](snapshot)
    build(a.worktree("b"))
    build(a)


def test_what_stands_on_damage_goes_with_it_and_the_rest_stays(site, a):
    (bottom,) = snapshots(a)
    build_commit(a, "two")
    (upper,) = snapshots(a) - {bottom}
    other = sealable(site, "other")
    build(other)
    flip_content(bottom)
    assert assert_repairs(a) >= {bottom, upper}
    assert build(a).start == "cold" and build(other).stdout == "start\n"


def test_damage_is_still_found_after_a_merge(site):
    a = sealable(site, bulk=MEGABYTE, ballast=4096)
    build(a)
    (first,) = snapshots(a)
    ballast = first / "layer/workspace/out/ballast"
    os.truncate(ballast, 10)
    build_commit(a, "two")
    report(a, "fsck", "--repair")
    assert a.sh("make > /dev/null; wc -c < out/ballast").stdout == "4096\n"


def test_damaged_snapshot_in_use_is_left_until_it_is_free(a):
    (snapshot,) = snapshots(a)
    flip_content(snapshot)
    running = a.paused(after="cat in")
    report(a, "fsck", "--repair", status=1)
    assert running.finish("\n").stdout == "paused\nstart\n"
    assert_repairs(a)
    build(a)


def test_damaged_layer_of_a_check_is_found(site):
    a = sealable(site)
    a.berth("check", "HEAD", "--", "true")
    items(a)
    (source,) = store(site).glob("projects/*/sources/**/in")
    source.write_text("wrong\n")
    assert_repairs(a)
    assert a.berth("check", "HEAD", "--", "cat", "in").stdout == "start\n"


def test_running_command_is_no_finding(a):
    running = a.paused("echo new > in; make")
    assert report(a, "fsck", "--repair")["findings"] == []
    running.finish("\n")
    assert build(a).stdout == "new\n"


@both_stages
def test_what_killed_runs_left_is_swept_and_their_edits_kept(site, a):
    items(a)
    a.paused("echo unsaved > in").kill()
    leftover = site.root.write(store(site) / "scratch/leftover/file", "")
    found = report(a, "fsck")["findings"]
    assert len(found) >= 2 and leftover.exists()
    report(site.root, "fsck", "--repair")
    assert report(a, "fsck")["findings"] == [] and not leftover.exists()
    assert site.kept("unfinished") == {"in": "unsaved\n"}
    assert a.read("in") == "start\n" and build(a).start == "warm"


def spoil(site, pattern, how):
    (record, *others) = store(site).glob(pattern)
    for path in (record, *others):
        path.unlink() if how == "lost" else path.write_text('{"vers')


@pytest.mark.parametrize("how", ["lost", "corrupt"])
@pytest.mark.parametrize("patterns", [
    ["checkouts/*/checkout.json"], ["*/*/volumes/*/volume.json"],
    ["checkouts/*/checkout.json", "*/*/volumes/*/volume.json"]], ids=["checkout", "volumes", "all"])
def test_records_are_rebuilt_with_every_volume_intact(site, a, patterns, how):
    flags = "--volume db:/data --shared-volume pool:/pool"
    a.sh("echo 1 > ~/file; echo 2 > /data/file; echo 3 > /pool/file", flags=flags)
    before = {item["path"]: item["status"] for item in items(a)}
    for pattern in patterns:
        spoil(site, pattern, how)
    assert items(a, status="UNSAFE")
    assert_repairs(a)
    assert {item["path"]: item["status"] for item in items(a)} == before
    assert a.sh("cat ~/file /data/file /pool/file", flags=flags).stdout == "1\n2\n3\n"


def test_run_works_with_every_record_corrupt(site, a):
    save_note(a)
    for pattern in ("**/*.json", "repositories/*", "checkouts/*/synced", "tools",
                    f"{OWN}/lock"):
        spoil(site, pattern, "corrupt")
    assert a.sh("make > /dev/null; cat out/result ~/note").stdout == "start\nprecious\n"
    report(a, "fsck", "--repair")
    assert_sound(a)


@pytest.mark.parametrize("repair", [True, False], ids=["repaired", "unrepaired"])
def test_no_share_outlasts_a_corrupt_record(site, repair):
    a = sealable(site)
    build(a, flags="--no-share")
    items(a)
    spoil(site, "checkouts/*/checkout.json", "corrupt")
    if repair:
        assert_repairs(a)
    build_commit(a, "untrusted")
    assert build(a.worktree("b")).start == "cold"


def restart(site, flushed):
    """Make everything in the store the work of an earlier boot."""
    items(site.root)
    for pattern in ("projects/*/snapshots/*/manifest.json", f"{OWN}/lock",
                    f"{OWN}/draft/manifest.json"):
        paths = list(store(site).glob(pattern))
        assert paths
        for path in paths:
            path.write_text(path.read_text().replace(THIS_BOOT, OTHER_BOOT))
    if flushed is not None:
        site.root.write(store(site) / "boots" / OTHER_BOOT,
                        f'{{"version": 1, "boot": "{OTHER_BOOT}", "uptime": {flushed}}}')


@pytest.mark.parametrize("flushed, start", [(None, "cold"), (1, "cold"), (1 << 62, "warm")],
                         ids=["never flushed", "flushed earlier", "flushed later"])
@pytest.mark.parametrize("who", ["own", "sibling"])
def test_layer_of_another_boot_is_used_only_if_it_was_on_disk(site, a, flushed, start, who):
    a.write("in", "draft\n")
    build(a)
    restart(site, flushed)
    assert build(a if who == "own" else a.worktree("b")).start == start


def test_layer_that_was_not_on_disk_is_dropped_by_repair(a):
    (snapshot,) = snapshots(a)
    edit_json(snapshot / "manifest.json", lambda record: record["written"].update(boot=OTHER_BOOT))
    assert snapshot in assert_repairs(a)
    assert build(a).start == "cold"


def test_draft_that_was_not_on_disk_falls_back_to_the_last_seal(site, a):
    (snapshot,) = snapshots(a)
    a.write("in", "draft\n")
    build(a)
    restart(site, None)
    edit_json(snapshot / "manifest.json", lambda record: record["written"].update(boot=THIS_BOOT))
    (torn,) = store(site).glob(f"{OWN}/draft/{RESULT}")
    torn.write_text("")
    assert build(a).start == "warm"
