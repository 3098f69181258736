"""An orphan is proved, not guessed, and proved again just before it goes."""

import pytest

from stores import (build, build_branch, buildable, gc, gc_held_after_planning, items, mounter,
                    outcomes, remove, save_note, select, store)


def checkout_on_disk(site):
    """Made through `host`, as the test cannot see into the private mounts."""
    site.root.host("sh", "-ec", "mkdir -p disk/work/a; touch disk/work/a/file")
    return site.root / "disk/work/a"


def run_in(site, path, script):
    return site.root.berth("run", "--", "sh", "-ec", script, cwd=path)


def assert_unsafe_and_kept(site, path, reason):
    found = [item for item in items(site.root, checkout=path) if item["kind"] != "snapshot"]
    assert {item["kind"] for item in found} == {"volume", "state"}
    for item in found:
        assert item["status"] == "UNSAFE" and reason in item["reason"]
    collected = gc(site.root, "--orphans", "--apply")
    assert {item["outcome"] for item in select(collected, checkout=path)} == {"skipped"}
    assert [note.read_text() for note in store(site).rglob("note")] == ["precious\n"]
    return collected


@pytest.fixture
def mount(site):
    for name in ("disk", "parked", "one", "two"):
        site.root.mkdir(name)
    return mounter(site)


TMPFS = "mount -t tmpfs tmpfs disk"

# How the disk is mounted, what then happens, and a word of the reason.
DOUBTS = {
    "drive has gone": (TMPFS, "umount disk", "no longer mounted"),
    "mount point has gone too": (TMPFS, "umount disk; rmdir disk", "no longer mounted"),
    "drive is mounted elsewhere": (TMPFS, "mount --bind disk parked; umount disk", "no longer"),
    "another drive in its place": (TMPFS, f"umount disk; {TMPFS}", "another filesystem"),
    "another drive on top": (TMPFS, TMPFS, "another filesystem"),
    "another directory of one drive": ("mount --bind one disk",
                                       "umount disk; mount --bind two disk", "another filesystem"),
    "ancestor is covered": (":", "mount -t tmpfs tmpfs disk/work", "another filesystem"),
    "ancestor is covered from the same drive": (":", "mount --bind two disk/work", "another"),
    "ancestor is a symlink": (":", "mv disk/work one; ln -s ../two disk/work", "symlink"),
    "checkout is a dangling symlink": (":", "rm -r disk/work/a; ln -s no disk/work/a", "symlink"),
    "ancestor is a file": (":", "rm -r disk/work; touch disk/work", "not a directory"),
    "ancestor cannot be searched": (":", "chmod 0 disk/work", "cannot examine"),
}


@pytest.mark.parametrize("case", DOUBTS)
def test_doubt_is_unsafe_and_does_not_stop_the_rest(site, mount, case):
    setup, event, reason = DOUBTS[case]
    mount(setup)
    path = checkout_on_disk(site)
    run_in(site, path, "echo precious > ~/note")
    gone = site.directory("gone", {"file": ""})
    gone.run("true")
    remove(gone)
    mount(event)
    collected = assert_unsafe_and_kept(site, path, reason)
    assert {item["outcome"] for item in select(collected, checkout=gone.path)} == {"removed"}


def test_drive_that_comes_back_is_trusted_again(site, mount):
    mount(TMPFS)
    path = checkout_on_disk(site)
    run_in(site, path, "echo precious > ~/note")
    mount("mount --bind disk parked; umount disk")
    assert_unsafe_and_kept(site, path, "no longer mounted")
    mount("mount --bind parked disk")
    assert items(site.root, group="home", status="LIVE")
    mount("rm -r disk/work")
    assert set(outcomes(gc(site.root, "--orphans", "--apply")).values()) == {"removed"}


def test_checkout_that_moved_onto_a_drive_is_no_orphan_when_that_is_unplugged(site, mount):
    path = checkout_on_disk(site)
    run_in(site, path, "true")
    mount(f"mv disk/work one; {TMPFS}; cp -r one/work disk")
    run_in(site, path, "echo precious > ~/note")
    mount("mount --bind disk parked; umount disk")
    gc(site.root, "--orphans", "--apply")
    assert [note.read_text() for note in store(site).rglob("note")] == ["precious\n"]


def test_checkout_made_again_on_a_new_filesystem_can_be_collected(site, mount):
    """A tmpfs is a new filesystem after every restart."""
    for script in (TMPFS, f"umount disk; {TMPFS}"):
        mount(script)
        path = checkout_on_disk(site)
        run_in(site, path, "true")
    assert outcomes(gc(site.root, "--apply", cwd=path))["state", "build"] == "removed"


@pytest.mark.parametrize("inside", ["dir", "shut/dir"])
def test_mount_inside_a_volume_is_not_crossed(site, mount, data, inside):
    a = buildable(site)
    home = save_note(a).parent
    remove(a)
    mount(f"cd {home}; mkdir -p shut {inside}; mount --bind {data.path} {inside}; chmod 0 shut")
    before = data.fingerprint()
    (volume,) = items(site.root, group="home")
    assert volume["status"] == "UNSAFE" and "mounted" in volume["reason"]
    gc(site.root, "--orphans", "--apply")
    assert data.fingerprint() == before and (home / "note").exists()


def test_checkout_put_back_between_plan_and_removal_keeps_its_state(site):
    a = buildable(site)
    note = save_note(a)
    a.path.rename(site.root / "away")
    with gc_held_after_planning(site, "--orphans") as found:
        (site.root / "away").rename(a.path)
    assert {(item["status"], item["outcome"]) for item in found} == {("ORPHAN", "skipped"),
                                                                     ("SHARED", "skipped")}
    assert note.exists() and items(site.root, kind="state", status="LIVE")


def test_drive_unplugged_between_plan_and_removal_keeps_its_state(site, mount):
    mount(TMPFS)
    path = checkout_on_disk(site)
    run_in(site, path, "echo precious > ~/note")
    mount("rm -r disk/work")
    with gc_held_after_planning(site, "--orphans") as found:
        mount("umount disk")
    assert {(item["status"], item["outcome"]) for item in found} == {("ORPHAN", "skipped"),
                                                                     ("SHARED", "skipped")}
    assert_unsafe_and_kept(site, path, "no longer mounted")


def test_snapshot_adopted_between_plan_and_removal_stays(site):
    a = buildable(site)
    old = build_branch(a, "old")
    b = a.worktree("b")
    build_branch(a, "new", flags="--cold")
    with gc_held_after_planning(site, "--max-size", "0") as found:
        assert build(b).report["snapshot"] == old.name
    assert [(item["path"], item["outcome"]) for item in found] == [(str(old), "skipped")]
    assert build(b).stdout == "old\n"
