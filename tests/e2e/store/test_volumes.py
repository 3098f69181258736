"""Volumes outlive runs, belong to a checkout or a project, and go only when asked."""

import pytest

from harness import both_stages
from stores import buildable, gc, items, outcomes, remove, save_note

OWN = "--volume db:/data"
SHARED = "--shared-volume pool:/pool"


@pytest.fixture
def a(site):
    return buildable(site)


@both_stages
@pytest.mark.parametrize("path", ["~/data", "deep/er/data"])
def test_volume_outlives_the_build_and_stays_out_of_the_checkout(a, path):
    flags = f"--volume db:{path}"
    a.sh(f"echo kept > {path}/file", flags=flags)
    assert a.sh(f"cat {path}/file", flags=flags + " --cold").stdout == "kept\n"
    assert a.sh(f"cat {path}/file || echo absent").stdout == "absent\n"
    assert a.git("status", "--porcelain", "--ignored") == ""


def test_volume_is_known_by_its_group_not_its_path(a):
    a.sh("echo kept > /data/file", flags=OWN)
    assert a.sh("ls /moved", flags="--volume db:/moved").stdout == "file\n"
    assert a.sh("ls /data", flags="--volume other:/data").stdout == ""


def test_only_a_shared_volume_reaches_a_sibling_and_neither_another_project(site, a):
    flags = f"{OWN} {SHARED}"
    a.sh("touch /data/own /pool/shared ~/home", flags=flags)
    listing = "find /data /pool ~ -type f"
    assert a.worktree("b").sh(listing, flags=flags).stdout == "/pool/shared\n"
    assert buildable(site, "other").sh(listing, flags=flags).stdout == ""


def test_config_key_names_the_same_volume_as_the_flag(a):
    a.sh("echo kept > ~/db/file", flags="--volume db:~/db")
    a.write("berth.yaml", "volumes: ['db:~/db']\n")
    assert a.sh("cat ~/db/file").stdout == "kept\n"


def test_checkout_reached_through_a_symlink_has_the_same_volumes(site, a):
    save_note(a)
    link = site.root.symlink("link", a.path)
    assert a.sh("cat ~/note", cwd=link, env={"PWD": link}).stdout == "precious\n"


def test_writes_of_a_killed_run_stay_in_its_volume(a):
    a.paused("echo kept > /data/file", flags=OWN).kill()
    assert a.sh("cat /data/file", flags=OWN).stdout == "kept\n"


def test_reset_spares_volumes(a):
    note = save_note(a)
    a.berth("reset")
    assert note.read_text() == "precious\n"


def test_check_gets_an_empty_directory_in_the_place_of_a_volume(site, a):
    site.home.write(".config/berth/config.yaml", "volumes: ['db:~/db']\n")
    a.sh("touch ~/db/mine")
    assert a.berth("check", "HEAD", "--", "sh", "-ec", "ls ~/db; touch ~/db/new").stdout == ""
    assert a.sh("ls ~/db").stdout == "mine\n"


def test_bad_volume_is_refused(a):
    a.write("src/file", "")
    for value in ("db", ":/data", "db:", "..:/data", ".:/data", "a/b:/data",
                  "db:/", "db:.", "db:in", "db:src", "db:.git"):
        result = a.run("echo", "started", flags=f"--volume {value}", status=125)
        assert result.stdout == "" and "volume" in result.stderr


def test_shared_volume_goes_only_by_name(site, a):
    b = a.worktree("b")
    b.sh("touch /pool/file", flags=SHARED)
    remove(b)
    for mode in ([], ["--orphans"], ["--max-size", "0"], ["pool"], ["pool", "--orphans"]):
        assert ("volume", "pool") not in outcomes(gc(a, "--apply", *mode))
    assert a.sh("ls /pool", flags=SHARED).stdout == "file\n"
    assert "removed" in a.berth("volume", "rm", "pool").stdout
    assert a.sh("ls /pool", flags=SHARED).stdout == ""


def test_shared_volume_of_a_vanished_project_is_removed_by_its_full_name(site, a):
    a.run("true", flags=SHARED)
    remove(a)
    (volume,) = items(site.root, group="pool")
    site.root.berth("volume", "rm", "pool", status=1)
    site.root.berth("volume", "rm", f"{volume['project']}/pool")
    assert items(site.root, group="pool") == []


def test_volume_rm_skips_what_is_in_use(a):
    running = a.paused("touch /pool/file", "ls /pool", flags=SHARED)
    assert "in use" in a.berth("volume", "rm", "pool", status=1).stdout
    assert running.finish("\n").stdout.endswith("file\n")


def test_volume_rm_reaches_nothing_but_shared_volumes(a):
    note = save_note(a)
    owner = note.parents[3].name
    for name in ("home", "", "..", "absent", f"{owner}/home", f"../checkouts/{owner}/volumes/home"):
        assert "no shared volume" in a.berth("volume", "rm", name, status=1).stderr
    assert note.exists()
