"""Full disks, and stores where overlayfs cannot be mounted."""

import os

import pytest

from harness import Checkout, both_stages
from process import FAILURE
from projects import compiled_by_make, program_printing

MEGABYTE = 1 << 20


def mount_small_disk(site):
    site.root.mkdir("disk")
    site.mount("mount -t tmpfs -o size=8m tmpfs disk")
    return site.root / "disk"


def fill(site, leaving=0):
    script = f"cat /dev/zero > filler || truncate -s -{leaving} filler"
    site.root.host("sh", "-ec", script, cwd="disk")


def assert_says_disk_is_full(result):
    assert "no space left" in result.notices.lower() or "full" in result.notices


def test_store_on_overlayfs_falls_back_to_copy_with_a_notice(site, project):
    for name in ("lower", "upper", "work", "merged"):
        site.root.mkdir(name)
    site.mount("mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work "
               "overlay merged")
    site.env["BERTH_HOME"] = site.root / "merged/store"
    first = project.run("make")
    assert first.report["stage"] == "copy" and "overlay" in first.notices
    assert compiled_by_make(project.worktree("b").run("make")) == []
    refused = project.run("echo", "started", flags="--stage overlay", status=125)
    assert refused.stdout == "" and "overlay" in refused.notices


@both_stages
def test_full_store_is_a_clear_error_and_recovers(site, project):
    site.env["BERTH_HOME"] = mount_small_disk(site) / "store"
    project.run("make")
    project.populate({"main.c": program_printing("two"), "large": "x" * 2 * MEGABYTE})
    before = project.fingerprint()
    for leaving in (0, MEGABYTE):
        fill(site, leaving)
        result = project.run("echo", "started", status=125)
        assert result.stdout == ""
        assert_says_disk_is_full(result)
    assert project.fingerprint() == before
    site.root.host("rm", "disk/filler")
    assert project.sh("make -s; ./app; wc -c < large").stdout == f"two\n{2 * MEGABYTE}\n"


@both_stages
def test_command_that_fills_the_store_does_not_wedge_it(site, project):
    site.env["BERTH_HOME"] = mount_small_disk(site) / "store"
    project.run("make")
    result = project.sh("cat /dev/zero > huge.o", status=FAILURE)
    assert "No space left" in result.stderr
    project.berth("reset")
    assert project.sh("make -s; ./app").stdout == "one\n"


@both_stages
def test_full_checkout_keeps_the_old_file_whole_and_loses_no_edit(site, project):
    disk = mount_small_disk(site)
    project.clone("disk/b")
    checkout = Checkout(site, disk / "b")
    fill(site, leaving=MEGABYTE // 2)
    result = checkout.sh(f"yes | head -c {MEGABYTE} > main.c", status=125)
    assert_says_disk_is_full(result)
    assert checkout.git("status", "--porcelain") == ""

    site.root.host("rm", "disk/filler")
    checkout.run("true")
    places = [checkout.host("cat", "main.c").stdout,
              site.kept("conflicts").get("main.c"), site.kept("unfinished").get("main.c")]
    assert any(content == "y\n" * (MEGABYTE // 2) for content in places)


@pytest.mark.parametrize("flags", ["noatime", "strictatime", "relatime,nodiratime"])
def test_hosts_mounts_with_other_atime_flags(site, plain, flags):
    """The kernel locks them in a user namespace. WSL2 mounts /proc with noatime."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    site.mount_as_root(f"for d in /proc /dev/pts /; do mount -o remount,bind,{flags} $d; done")
    show = ("findmnt", "-no", "VFS-OPTIONS", "/proc")
    outside, inside = ({word for word in result.stdout.split()[-1].split(",") if "atime" in word}
                       for result in (plain.host(*show), plain.run(*show)))
    assert inside == outside == set(flags.split(",")) - {"strictatime"}
