"""The store stays small by itself, and builds stay right while layers are merged and dropped."""

import json

import pytest

from harness import both_stages
from sealing import FOLLOWS, sealable
from stores import (KILOBYTE, MEGABYTE, assert_sound, backdate, build, build_branch, build_commit,
                    disk_used, gc, items, report, rounds, save_note, snapshots, store)


def limit_store(site, size):
    site.home.write(".config/berth/config.yaml", f"max_size: {size}\n")


def chain_length(checkout):
    return max(1 + len(json.loads((snapshot / "manifest.json").read_text())["below"])
               for snapshot in snapshots(checkout))


def test_least_recently_used_snapshots_go_past_the_limit(site):
    a = sealable(site, bulk=MEGABYTE)
    # Results that a cold build replaces would add to kept/.
    a.write("berth.yaml", f"{FOLLOWS}outputs: [/out]\n")
    made = [build_branch(a, name, flags="--cold") for name in ("one", "two", "three")]
    backdate(made[1], 1)
    limit_store(site, "3900K")
    newest = build_branch(a, "four", flags="--cold")
    assert snapshots(a) == {made[0], made[2], newest}
    assert build_commit(a, "five", flags="--cold").notices == ""
    assert_sound(a)


def test_what_cannot_be_evicted_stays_and_is_mentioned(site):
    limit_store(site, "100K")
    a = sealable(site, ballast=MEGABYTE)
    build(a)
    note = save_note(a)
    result = build_commit(a, "two")
    assert result.start == "warm" and "max_size" in result.notices
    assert "passed" in a.berth("state").stdout
    assert note.exists() and build(a).stdout == "two\n"


def test_notice_ends_once_gc_has_made_room(site):
    limit_store(site, "1M")
    a = sealable(site)
    a.sh(f"make; head -c {2 * MEGABYTE} /dev/urandom > ~/big")
    items(a)
    assert "max_size" in build_commit(a, "two").notices
    assert report(a, "gc", "home", "--apply")["left_bytes"] < MEGABYTE
    assert "max_size" not in build_commit(a, "three").notices


@pytest.mark.parametrize("days, evicted", [(6, False), (8, True)])
def test_state_is_evicted_after_a_week_but_never_a_volume(site, days, evicted):
    old = sealable(site, "old", ballast=MEGABYTE)
    build(old)
    note = save_note(old)
    backdate(store(site), days)
    limit_store(site, "500K")
    a = sealable(site)
    build(a)
    kinds = {item["kind"] for item in items(a, checkout=old.path)}
    assert kinds == ({"volume"} if evicted else {"volume", "state", "snapshot"})
    assert note.exists()
    assert_sound(a)
    assert build(old).start == ("cold" if evicted else "warm")


def test_old_state_stays_while_the_store_fits(site):
    old = sealable(site, "old")
    build(old)
    items(old)
    backdate(store(site), 100)
    build(sealable(site))
    items(old)
    assert build(old).stdout == "start\n"


def test_run_that_changes_nothing_counts_as_use(site):
    old = sealable(site, "old", ballast=MEGABYTE)
    build(old)
    items(old)
    backdate(store(site), 30)
    build(old)
    limit_store(site, "100K")
    build(sealable(site))
    items(old)
    assert build(old).stdout == "start\n"


def test_state_of_an_unplugged_drive_is_not_evicted(site):
    old = sealable(site, "disk/old", ballast=MEGABYTE)
    build(old)
    items(old)
    backdate(store(site), 30)
    site.mount("mount -t tmpfs tmpfs disk")
    limit_store(site, "100K")
    build(sealable(site))
    assert items(site.root, checkout=old.path, kind="state", status="UNSAFE")


def test_superseded_snapshot_goes_once_nothing_stands_on_it(site):
    a = sealable(site, bulk=MEGABYTE)
    build(a)
    (first,) = snapshots(a)
    b = a.worktree("b")
    build(b)
    # A checkout's last two versions of a step stay in any case.
    build_commit(a, "two")
    build_commit(a, "three")
    assert first in snapshots(a) and build(b).stdout == "start\n"
    gc(b, "--apply")
    build_commit(a, "four")
    assert first not in snapshots(a) and len(snapshots(a)) == 2


@pytest.mark.parametrize("commit", [False, True], ids=["uncommitted", "committed"])
def test_disk_stays_under_three_builds_through_many_rounds(site, commit):
    bulk, ballast = 128 * KILOBYTE, 896 * KILOBYTE
    a = sealable(site, bulk=bulk, ballast=ballast)
    build(a)
    for number in range(rounds(200)):
        a.write("in", f"round {number}\n")
        if commit:
            a.git("commit", "-qam", "Change")
        assert build(a).start == "warm"
        if number % 11 == 0 or number == rounds(200) - 1:
            assert chain_length(a) <= 6
            assert disk_used(site) < 3 * (bulk + ballast), f"round {number}"
    assert_sound(a)


# Each step is sealed as a layer of its own.
STEPS = [
    "mkdir -p d/sub e/sub f g; touch d/a d/b d/sub/c e/old e/sub/old f/x g/y h i; ln -s h link",
    "rm d/a link; rm -r d/sub",
    "rm -r e; mkdir -p e/sub; touch e/new",
    "rm -r f h; touch f; mkdir h; touch h/z",
    "rm g/y; chmod 555 g; mv i j; ln -s j link",
    "mkdir d/sub; touch d/a; rm e/new",
    "rm d/b h/z",
    "rm f; mkdir f; rmdir e/sub",
    "rm d/a j",
]


@both_stages
def test_merged_layers_list_what_a_plain_directory_does(site):
    listing = "ls -AR; find . -printf '%p %y %m\\n' | sort"
    plain = site.directory("plain")
    makefile = "all:\n\t@set -e; umask 022; mkdir -p out; cd out; touch stamp; . ../step\n"
    plain.write("Makefile", makefile)
    a = site.repository("a", {".gitignore": "/out\n", "step": "", "Makefile": makefile,
                              "berth.yaml": "follows: [step]\n"})
    lengths = []
    for step in [f"head -c {4 * MEGABYTE} /dev/zero > ballast", *STEPS]:
        for directory in (a, plain):
            directory.write("step", step)
        a.commit()
        expected = plain.host("sh", "-ec", "make; cd out; " + listing).stdout
        assert a.run("make").stderr.count("\n") == 1
        assert a.sh("cd out; " + listing).stdout == expected
        lengths.append(chain_length(a))
    assert site.stage == "copy" or (max(lengths) == 6 and lengths[-1] < 6)
    assert_sound(a)


def test_deleted_source_is_no_ghost_after_a_merge(site):
    a = sealable(site, bulk=MEGABYTE).populate({"dir/gone": "", "dir/stays": "", "all/gone": ""})
    build_commit(a, "one")
    a.host("rm", "-r", "dir/gone", "all")
    build_commit(a, "two")
    assert chain_length(a) == 1
    script = "make; ls . dir"
    expected = "two\n.:\nMakefile\nberth.yaml\ndir\nin\nout\n\ndir:\nstays\n"
    assert a.sh(script).stdout == expected
