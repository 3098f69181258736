"""What shared steps cost the store, and when a snapshot is not to be used again."""

import os

import pytest

from harness import both_stages
from steps import adopted, run
from stores import MEGABYTE, disk_used, snapshots


@both_stages
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 1)],
                         ids=["lost", "truncated"])
@pytest.mark.parametrize("name", ["out/a.o", "a"])
def test_snapshot_with_a_damaged_file_is_passed_over(text, damage, name):
    run(text, "make")
    (snapshot,) = snapshots(text)
    damage(snapshot / "layer/workspace" / name)
    b = text.worktree("b")
    result = run(b, "make")
    assert (result.start, result.stdout) == ("cold", "built\n")
    assert "durability" in b.passed_over()
    assert b.run("cat", "a", "out/a.o", "out/a").stdout == "v1\n" * 3


def test_project_reset_makes_a_new_worktree_cold_though_a_sibling_keeps_the_build(text):
    run(text, "make")
    b = text.worktree("b")
    assert adopted(run(b, "make")) == ["make"]
    text.berth("reset", "--project")
    b.commit()
    assert "built" not in run(b, "make").stdout
    result = run(text.worktree("c"), "make")
    assert (result.start, result.stdout) == ("cold", "built\n")


@pytest.mark.parametrize("delete", [
    lambda checkout: checkout.host("rm", "-r", "out"),
    lambda checkout: checkout.git("clean", "-qxfd"),
    lambda checkout: checkout.run("rm", "-r", "out"),
    lambda checkout: checkout.run("make", "clean"),
], ids=["on the host", "git clean", "in a run", "make clean"])
def test_deleted_outputs_do_not_come_back_from_a_snapshot(text, delete):
    text.write("Makefile", text.read("Makefile") + "clean:\n\trm -r out\n")
    text.commit()
    run(text, "make")
    b = text.worktree("b")
    assert "built" not in run(b, "make").stdout
    for checkout in (b, text):
        delete(checkout)
        assert not checkout.holds("out")
        assert run(checkout, "make").stdout == "built\n"


def test_cold_start_stores_no_second_copy_of_the_sources(site, text):
    site.stage = "overlay"
    text.write("large", "x" * 8 * MEGABYTE)
    text.commit()
    run(text, "true")
    assert run(text.worktree("b"), "make OPT=1").start == "cold"
    assert disk_used(site) < 12 * MEGABYTE


@pytest.mark.parametrize("how", ["--cold", "--cold elsewhere", "reset"])
def test_fresh_start_stands_on_the_sources_and_takes_no_output(site, text, how):
    site.stage = "overlay"
    text.write("large", "x" * 8 * MEGABYTE)
    text.commit()
    run(text, "make")
    (first,) = snapshots(text)
    checkout = text.worktree("b") if "elsewhere" in how else text
    for word in ("v1", "v2", "v3"):
        checkout.write("a", f"{word}\n")
        if how == "reset":
            checkout.berth("reset")
        result = checkout.sh("test ! -e out/a; test ! -e out/a.o; make; cat out/a",
                             flags="" if how == "reset" else "--cold")
        assert (result.start, result.stdout, adopted(result)) == ("cold", f"built\n{word}\n", [])
        holders = [path for path in snapshots(text) if (path / "layer/workspace/large").exists()]
        assert holders == [first] and disk_used(site) < 12 * MEGABYTE


def test_many_different_shell_lines_leave_few_snapshots(site, text):
    for number in range(30):
        text.write("note", f"{number}\n")
        text.sh(f"make; head -c 1M /dev/urandom > {number % 2}.log # {number}")
    assert len(snapshots(text)) <= 5
    assert disk_used(site) < 12 * MEGABYTE
