"""`berth reset --project` forgets a project's snapshots, and frees them once it can."""

import pytest

from sealing import sealable
from stores import (assert_sound, build, build_branch, build_commit, gc, items, save_note,
                    snapshots, store)


@pytest.fixture
def a(site):
    checkout = sealable(site)
    build(checkout)
    build_branch(checkout, "topic")
    return checkout


def test_snapshots_and_shelves_go_and_the_rest_stays(site, a):
    a.berth("check", "--", "true")
    note = save_note(a)
    own = snapshots(a)
    other = sealable(site, "other")
    build(other)
    others = snapshots(a) - own
    a.berth("reset", "--project")
    assert snapshots(a) == others and note.exists()
    assert not a.holds("out/result")
    assert build(a.worktree("b")).start == "cold"
    assert_sound(a)


def test_later_snapshots_are_shared_again(a):
    a.berth("reset", "--project")
    build(a.worktree("b"))
    gc(a, "--orphans", "--apply")
    assert build(a.worktree("c")).start == "warm"


def test_plain_reset_leaves_snapshots(a):
    before = snapshots(a)
    a.berth("reset")
    assert snapshots(a) == before


@pytest.mark.parametrize("let_go", [
    lambda b: b.berth("reset"),
    lambda b: gc(b, "--apply"),
    lambda b: build_commit(b, "new", flags="--cold"),
], ids=["reset", "gc", "upkeep"])
def test_other_checkout_stays_whole_until_it_lets_go(a, let_go):
    b = a.worktree("b")
    assert build(b).start == "warm"
    old = snapshots(a)
    assert "no other checkout needs" in a.berth("reset", "--project").stderr
    assert snapshots(a)
    assert "built" not in build(b).stdout
    assert_sound(a)
    let_go(b)
    assert not snapshots(a) & old


def test_refused_during_a_run_and_then_forgets_nothing(site, a):
    before = snapshots(a)
    run = a.paused()
    assert "a run is under way" in a.berth("reset", "--project", status=1).stderr
    run.finish("\n")
    assert snapshots(a) == before and not list(store(site).glob("projects/*/reset.json"))


def test_damaged_record_still_forgets(site, a):
    b = a.worktree("b")
    build(b)
    a.berth("reset", "--project")
    (record,) = store(site).glob("projects/*/reset.json")
    record.write_text("{")
    b.berth("reset")
    assert items(a, kind="snapshot") == []
