"""`berth gc --orphans` frees a project only once everything that used it is proved gone."""

import shutil
from pathlib import Path

import pytest

from sealing import sealable
from stores import (assert_sound, build, build_branch, buildable, edit_json, gc,
                    gc_held_after_planning, items, remove, select, snapshots, store)


@pytest.fixture
def a(site):
    """A checkout with snapshots, a check's shelf and downloads."""
    checkout = sealable(site)
    build(checkout)
    build_branch(checkout, "topic")
    checkout.sh('echo wheel > "$PIP_CACHE_DIR/file"')
    checkout.berth("check", "--", "true")
    return checkout


def projects(site):
    return set(store(site).glob("projects/*"))


def paths(found):
    return {item["path"] for item in found}


def assert_kept(site, directory=None):
    before = paths(items(site.root, status="SHARED"))
    gc(directory or site.root, "--orphans", "--apply")
    assert before and paths(items(site.root, status="SHARED")) == before


def assert_freed(site):
    gc(site.root, "--orphans", "--apply")
    assert items(site.root) == [] and projects(site) == set()


def as_from_an_earlier_berth(site):
    for project in projects(site):
        shutil.rmtree(project / "users")


def test_project_goes_with_its_last_checkout(site, a):
    (project,) = projects(site)
    site.root.symlink(project / "steps/stale", "../snapshots/missing")
    doomed = paths(items(a))
    other = buildable(site, "other")
    build(other)
    spared = paths(items(other)) - doomed
    remove(a)
    assert paths(select(gc(other, "--orphans"), outcome="selected")) == doomed
    assert paths(items(other)) == doomed | spared
    assert paths(select(gc(site.root, "--orphans", "--apply"), outcome="removed")) == doomed
    assert paths(items(other)) == spared and not project.exists()
    assert_sound(other)


def test_project_without_git_goes_too(site, plain):
    plain.sh("touch /berth/cache/output")
    assert_kept(site)
    remove(plain)
    assert_freed(site)


def test_only_orphans_frees_a_project_and_a_filter_narrows_it(site, a):
    remove(a)
    assert gc(site.root, "--apply") == []
    before = snapshots(site.root)
    assert [item["group"] for item in gc(site.root, "--orphans", "pip", "--apply")] == ["pip"]
    assert snapshots(site.root) == before


def test_clone_without_a_workspace_keeps_it(site, a):
    b = a.clone("b")
    b.run("true", flags="--live")
    remove(a)
    assert_kept(site)
    remove(b)
    assert_freed(site)


def test_clone_that_gc_is_run_in_keeps_it(site, a):
    b = a.clone("b")
    remove(a)
    assert_kept(site, b)


def test_repository_of_removed_worktrees_keeps_it(site):
    main = buildable(site)
    first = main.worktree("first")
    build(first)
    main.git("worktree", "remove", "--force", first.path)
    assert_kept(site)
    assert build(main.worktree("second")).start == "warm"


@pytest.mark.parametrize("earlier", [False, True], ids=["listed", "earlier berth"])
def test_bare_repository_keeps_it(site, a, earlier):
    bare = a.clone("bare.git", "--bare")
    bare.berth("check", "--", "true")
    if earlier:
        as_from_an_earlier_berth(site)
    remove(a)
    assert_kept(site)
    remove(bare)
    assert_freed(site)


@pytest.mark.parametrize("earlier", [False, True], ids=["listed", "earlier berth"])
def test_unprovable_checkout_keeps_it(site, a, earlier):
    b = a.clone("b")
    b.run("true", flags="--live")
    if earlier:
        as_from_an_earlier_berth(site)
    remove(a)
    remove(b)
    site.root.symlink("b", "elsewhere")
    assert_kept(site)


def test_damaged_record_of_a_repository_keeps_it(site, a):
    (record,) = store(site).glob("projects/*/users/repository-*")
    edit_json(record, lambda json: json["anchor"].update(path="/missing"))
    remove(a)
    assert_kept(site)


def test_run_in_a_removed_checkout_keeps_it(site, a):
    run = a.paused(flags="--no-write-back")
    remove(a)
    assert_kept(site)
    run.close()


def test_checkout_that_arrives_during_gc_keeps_it(site, a):
    b = a.clone("b")
    remove(a)
    before = snapshots(site.root)
    with gc_held_after_planning(site, "--orphans") as found:
        b.berth("policy")
    assert {item["outcome"] for item in select(found, status="SHARED")} == {"skipped"}
    assert snapshots(site.root) == before


@pytest.mark.parametrize("group", ["db", "pip"])
def test_shared_volume_stays_even_under_a_toolchains_name(site, a, group):
    a.sh("echo precious > /data/note", flags=f"--shared-volume {group}:/data")
    remove(a)
    (skipped,) = select(gc(site.root, "--orphans", "--apply"), outcome="skipped")
    assert paths(items(site.root)) == {skipped["path"]}
    assert Path(skipped["path"], "data/note").read_text() == "precious\n"
    name = f"{skipped['project']}/{group}"
    assert f"berth volume rm {name}" in skipped["detail"]
    elsewhere = site.directory("elsewhere")
    elsewhere.berth("volume", "rm", name)
    remove(elsewhere)
    assert_freed(site)
