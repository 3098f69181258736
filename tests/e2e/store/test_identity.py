"""A checkout is known by its directories, not by its path."""

import hashlib
import shutil
from pathlib import Path

import pytest

from harness import Checkout
from stores import assert_sound, edit_json, gc, items, mounter, save_note, select, store

FILES = {".gitignore": "*.o\n", "file": "one\n"}


@pytest.fixture
def a(site):
    return site.repository("a", FILES)


def has_note(checkout):
    return checkout.sh("ls ~").stdout == "note\n"


def homes(directory):
    """The status of each home volume, by the path that its note has on the host."""
    return {Path(item["path"]) / "data/note": item["status"]
            for item in items(directory, group="home")}


def move(checkout, name):
    checkout.site.root.host("mv", checkout.path, name)
    return Checkout(checkout.site, checkout.site.root / name)


# How `b` is made, and how it is taken away before it is made again.
REMAKES = {
    "worktree": ("git -C a worktree add -q --detach ../b", "git -C a worktree remove -f ../b"),
    "clone": ("git clone -q a b", "rm -rf b"),
    "clone in place": ("git clone -q a b", "rm -rf b/* b/.git b/.gitignore"),
    "plain": ("mkdir b", "rm -r b"),
}


@pytest.mark.parametrize("case", REMAKES)
def test_new_checkout_at_an_old_path_inherits_nothing(site, a, case):
    make, remove = REMAKES[case]
    site.root.host("sh", "-ec", make)
    b = Checkout(site, site.root / "b")
    note = save_note(b)
    b.sh("touch /berth/cache/old", flags="--no-share")
    site.root.host("sh", "-ec", f"{remove}; {make}")
    assert homes(b) == {note: "ORPHAN"} and gc(b) == []
    assert not has_note(b) and not b.holds("/berth/cache/old")
    assert {item["status"] for item in gc(b, "--apply")} == {"CURRENT"} and note.exists()
    assert {item["outcome"] for item in gc(b, "--orphans", "--apply")} == {"removed"}
    (left,) = store(site).glob("checkouts/*")
    assert {link.readlink().name for link in (store(site) / "index").iterdir()} == {left.name}
    assert not note.exists()


@pytest.mark.parametrize("link", [False, True], ids=["gone", "link left behind"])
def test_moved_checkout_follows_at_its_next_command(site, a, link):
    note = save_note(a)
    b = move(a, "b")
    if link:
        site.root.symlink("a", "b")
    assert homes(b) == {note: "CURRENT"}
    assert homes(site.root) == {note: "LIVE"} and has_note(b)
    assert_sound(b)


def test_checkouts_that_swap_places_keep_their_own(site, a):
    b = a.clone("b")
    save_note(a), b.run("true")
    site.root.host("sh", "-ec", "mv a c; mv b a; mv c b")
    assert not has_note(a) and has_note(b)


def test_git_shows_where_a_worktree_went(site, a):
    note = save_note(a.worktree("b"))
    a.git("worktree", "move", "../b", "../c")
    assert gc(a, "--orphans", "--apply") == []
    assert not has_note(a.worktree("b")) and homes(a)[note] == "LIVE"
    assert items(a, group="home", checkout=site.root / "c")
    assert has_note(Checkout(site, site.root / "c"))


def test_worktree_outlasts_a_move_of_its_repository_to_another_disk(site, a):
    b = a.worktree("b")
    note = save_note(b)
    site.root.host("sh", "-ec", "cp -a a c; rm -rf a")
    assert homes(site.root) == {note: "UNSAFE"}
    site.root.host("git", "-C", "c", "worktree", "repair")
    assert has_note(b)


def test_first_git_init_keeps_the_checkout_and_a_second_does_not(plain):
    save_note(plain)
    plain.git("init", "-q")
    plain = move(plain, "moved")
    assert has_note(plain)
    plain.host("sh", "-ec", "rm -rf .git; git init -q")
    assert not has_note(plain)


def test_checkout_without_its_git_directory_is_in_doubt(site, a):
    note = save_note(a)
    a.host("mv", ".git", "../parked")
    assert not has_note(a) and homes(a)[note] == "UNSAFE"
    a.host("mv", "../parked", ".git")
    assert has_note(a)


@pytest.mark.parametrize("script", ["cp -a a b", "mkdir b; mount --bind a b"])
def test_second_directory_is_another_checkout(site, a, script):
    save_note(a)
    mounter(site)(script)
    b = Checkout(site, site.root / "b")
    assert not has_note(b) and has_note(a) and not has_note(b)


def test_copy_up_on_overlayfs_keeps_the_checkout(site):
    site.repository("lower/a", FILES)
    for name in ("upper", "work", "disk"):
        site.root.mkdir(name)
    site.mount("mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work x disk")
    a = Checkout(site, site.root / "disk/a")
    note = save_note(a)
    assert not (site.root / "upper/a").exists()
    a.host("touch", "new", ".git/new")
    assert homes(a) == {note: "CURRENT"} and has_note(a)
    site.root.host("sh", "-ec", "rm -rf disk/a; git clone -q lower/a disk/a")
    assert homes(a) == {note: "ORPHAN"} and not has_note(a)


def test_lost_index_is_made_again(site, a):
    save_note(a)
    shutil.rmtree(store(site) / "index")
    assert has_note(a) and has_note(move(a, "b"))


def test_first_runs_at_once_agree(site, a):
    for process in [a.start("true") for _ in range(4)]:
        process.finish()
    assert len(list(store(site).glob("checkouts/*"))) == 1


def use_pool(checkout, script):
    return checkout.sh(script, flags="--shared-volume pool:/pool").stdout


def test_project_without_git_is_its_directory(site, plain):
    use_pool(plain, "touch /pool/old")
    moved = move(plain, "moved")
    assert use_pool(site.directory("plain"), "ls /pool") == ""
    assert use_pool(moved, "ls /pool") == "old\n"


def short_hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def make_path_only(checkout):
    """Turn the store's one checkout, and its project if it has no git, into the earlier form."""
    def strip(record):
        for name in ("id", "binding", "identity", "project"):
            del record["anchor"][name]

    top = store(checkout.site)
    items(checkout)
    shutil.rmtree(top / "index")
    (old,) = top.glob("checkouts/*")
    for record in [old / "checkout.json", *old.glob("volumes/*/volume.json")]:
        edit_json(record, strip)
    for project in top.glob("projects/" + short_hash(f"directory {old.name}")):
        project.rename(project.with_name(short_hash(f"directory {checkout.path}")))
    old.rename(old.with_name(short_hash(str(checkout.path))))


def test_path_only_records_are_taken_over(plain):
    use_pool(plain, "touch /pool/old ~/note")
    make_path_only(plain)
    assert list(homes(plain).values()) == ["CURRENT"] and has_note(plain)
    moved = move(plain, "moved")
    assert has_note(moved) and use_pool(moved, "ls /pool") == "old\n"


def test_path_only_records_outlast_a_first_git_init(plain):
    save_note(plain)
    make_path_only(plain)
    plain.git("init", "-q")
    assert has_note(plain)


@pytest.mark.parametrize("case", ["clone", "clone in place"])
def test_path_only_records_are_not_for_a_younger_checkout(site, a, case):
    b = a.clone("b")
    save_note(b)
    make_path_only(b)
    site.root.host("sh", "-ec", "{1}; sleep .02; {0}".format(*REMAKES[case]))
    assert not has_note(b)
    assert select(gc(b, "--orphans", "--apply"), group="home", status="ORPHAN", outcome="removed")
