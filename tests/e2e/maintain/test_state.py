"""`berth state` lists what the store holds, once it has proved the store."""

import re
import shutil

import pytest

from process import FAILURE
from sealing import sealable
from stores import (MEGABYTE, build, build_branch, buildable, disk_used, edit_json, gc, items,
                    remove, report, save_note, select, snapshots, store)

STORE_COMMANDS = [["state"], ["gc", "--apply"], ["gc", "--orphans", "--max-size", "0", "--apply"],
                  ["fsck", "--repair"], ["volume", "rm", "pool"]]


def test_empty_store_has_no_items(site):
    answer = report(site.home, "state")
    assert answer["items"] == []
    assert [answer["totals"][key] for key in ("bytes", "warm", "cold")] == [0, 0, 0]


def test_each_item_has_the_status_of_its_owner(site):
    a = buildable(site)
    b, c = a.worktree("b"), a.worktree("c")
    for checkout in (a, b, c):
        build(checkout, flags="--shared-volume pool:/pool")
    remove(c)
    found = items(a)
    for checkout, status in ((a, "CURRENT"), (b, "LIVE"), (c, "ORPHAN")):
        for kind in ("volume", "state"):
            owned = select(found, checkout=checkout.path, kind=kind)
            assert {item["status"] for item in owned} == {status}
    shared = select(found, kind="snapshot") + select(found, group="pool")
    assert [item["status"] for item in shared] == ["SHARED", "SHARED"]
    assert not select(found, in_use=True)
    text = a.berth("state", "--details", cwd=a.mkdir("sub")).stdout
    for word in ("CURRENT", "LIVE", "ORPHAN", "SHARED", str(c.path), "2 warm, 1 cold"):
        assert word in text


def test_text_has_a_line_for_each_project_and_details_on_request(site):
    a = buildable(site)
    b, c = a.worktree("0"), a.worktree("c")
    for checkout in (a, b, c):
        build(checkout)
    b.berth("reset")  # which leaves it a home, and no workspace
    remove(c)
    other = site.directory("other", {"file": ""})
    other.run("true")
    text = a.berth("state").stdout
    lines = re.findall(r"^ *[\d.]+ \w+ +(\d+) +(\d+) +\d+ min ago  (.*)", text, re.M)
    assert len(lines) == 2 and (lines[1][0], lines[1][2]) == ("1", str(other.path))
    count = len(items(a, kind="snapshot", project=items(a, "make")[0]["project"]))
    assert lines[0] == ("2", str(count), f"{a.path} (this project); 1 checkout gone")
    assert "gc --orphans" in text and "CURRENT" not in text

    def listed(*words):
        return re.findall(r"^  [A-Z]+ +(volume|workspace|snapshot) ",
                          a.berth("state", *words).stdout, re.M)
    assert len(listed("--details")) == len(items(a))
    assert listed("home") == ["volume"] * 4


def test_filter_is_a_group_or_a_tool(site):
    a = buildable(site)
    build(a, flags="--volume db:/data")
    assert [item["group"] for item in items(a, "db")] == ["db"]
    assert sorted(item["kind"] for item in items(a, "make")) == ["snapshot", "state"]
    assert items(a, "ninja") == []


def test_what_a_run_holds_is_in_use(site):
    a = buildable(site)
    build(a, flags="--volume idle:/data")
    running = a.paused()
    found = items(a)
    assert {item["kind"] for item in select(found, in_use=True)} == {"volume", "state", "snapshot"}
    assert select(found, group="idle", in_use=False)
    running.finish("\n")
    assert items(a, in_use=True) == []


def test_shared_bytes_are_counted_once(site):
    a = sealable(site, bulk=MEGABYTE, ballast=MEGABYTE)
    build_branch(a, "one")
    build_branch(a, "two")
    answer = report(a, "state")
    total = answer["totals"]["bytes"]
    assert total == sum(item["bytes"] for item in answer["items"])
    assert 3 * MEGABYTE < total <= disk_used(site) < 4 * MEGABYTE


def test_identical_content_is_stored_once(site):
    a = site.repository("a", {".gitignore": "/out\n"})
    script = f"yes | head -c {2 * MEGABYTE} > out; touch -d 2001-01-01 out"
    a.sh(script)
    items(a)
    b = a.worktree("b")
    b.sh(f"{script}; mkdir many; cd many; seq 1001 | xargs touch")  # so many files are sealed
    assert len(items(a, kind="snapshot")) >= 2
    assert disk_used(site) < 3 * MEGABYTE
    b.sh("echo more >> out")
    assert a.sh("wc -c < out").stdout == f"{2 * MEGABYTE}\n"


def test_size_includes_a_directory_that_its_owner_cannot_list(site):
    a = buildable(site)
    a.sh(f"mkdir ~/shut; head -c {MEGABYTE} /dev/urandom > ~/shut/file; chmod 0 ~/shut")
    (home,) = items(a, group="home")
    assert home["bytes"] >= MEGABYTE


def test_time_is_saved_by_a_sibling_once(site):
    a = buildable(site)
    build(a)
    (snapshot,) = snapshots(a)
    manifest, hour = snapshot / "manifest.json", 3_600_000
    manifest.write_text(re.sub(r'("cost\w*": ?)\d+', rf"\g<1>{hour}", manifest.read_text()))
    b = a.worktree("b")
    saved = []
    for checkout in (b, b):
        build(checkout)
        saved.append(round(report(a, "state")["totals"]["saved_ms"] / hour))
    assert saved == [1, 1]


def test_odd_checkout_name_is_reported_and_collected(site):
    odd = site.directory("line\nbreak\x1b[2J not-utf8-\udcff back\\slash \"q\"", {"file": ""})
    odd.run("true")
    assert {item["status"] for item in items(odd, group="home")} == {"CURRENT"}
    assert "\x1b" not in odd.berth("state", "--details").stdout
    assert gc(site.root, "--orphans", "--apply") == []
    remove(odd)
    assert {item["outcome"] for item in gc(site.root, "--orphans", "--apply")} == {"removed"}


def open_to_others(site):
    store(site).chmod(0o755)
    return "mode"


def link_in_layout(site):
    (store(site) / "checkouts").rename(site.root / "elsewhere")
    site.root.symlink(store(site) / "checkouts", site.root / "elsewhere")
    return "sym"


def newer_format(site):
    (store(site) / "format").write_text("berth store 3\n")
    return "newer"


@pytest.mark.parametrize("spoil", [open_to_others, link_in_layout, newer_format])
def test_store_that_cannot_be_proved_is_refused_untouched(site, spoil):
    a = buildable(site)
    build(a, flags="--shared-volume pool:/pool")
    items(a)
    reason = spoil(site)

    def fingerprint():
        # A detached process may still note how far this boot is on disk.
        return {path: stat for path, stat in site.root.fingerprint("store").items()
                if "boots" not in path.parts}

    before = fingerprint()
    for command in STORE_COMMANDS:
        result = a.berth(*command, status=1)
        assert result.stdout == "" and reason in result.stderr
    if spoil is newer_format:
        for command in (["run", "--", "true"], ["check", "HEAD", "--", "true"], ["reset"]):
            assert reason in a.berth(*command, status=FAILURE).stderr
    assert fingerprint() == before


def test_store_of_another_user_is_refused(site, root_site):
    site.env["BERTH_HOME"] = root_site.root.mkdir("store")
    root_site.root.path.chmod(0o755)
    assert "another user" in site.home.berth("state", status=1).stderr


def test_directory_that_is_no_store_is_left_alone(site, data):
    site.env["BERTH_HOME"] = data.path
    data.write("scratch/work/file", "mine\n")
    before = data.fingerprint()
    for command in STORE_COMMANDS:
        site.home.berth(*command, status=1)
    assert data.fingerprint() == before


def test_record_that_leads_to_another_directory_is_unsafe(site):
    a = buildable(site)
    note = save_note(a)
    edit_json(note.parents[1] / "volume.json",
              lambda record: record["anchor"].update(path=str(site.root / "gone")))
    (home,) = items(a, group="home")
    assert home["status"] == "UNSAFE" and home["reason"]
    gc(a, "--orphans", "--apply")
    gc(a, "--apply")
    assert note.exists()


@pytest.mark.parametrize("level", [1, 2, 3], ids=["volume", "volumes", "checkout"])
def test_symlink_deeper_in_the_layout_is_unsafe_and_not_followed(site, level):
    a = buildable(site)
    place = save_note(a).parents[level]
    remove(a)
    shutil.move(place, site.root / "moved")
    site.root.symlink(place, site.root / "moved")
    before = site.root.fingerprint("moved")
    assert items(site.root, path=place, status="UNSAFE")
    gc(site.root, "--orphans", "--apply")
    report(site.root, "fsck", "--repair", status=1)
    assert site.root.fingerprint("moved") == before


def test_store_can_be_moved(site):
    a = buildable(site)
    build(a)
    save_note(a)
    store(site).rename(site.root / "moved")
    site.env["BERTH_HOME"] = site.root / "moved"
    assert items(a, status="UNSAFE") == []
    assert a.sh("make; cat ~/note").stdout == "start\nprecious\n"


def test_its_owner_can_delete_the_store(site):
    a = buildable(site)
    build(a)
    build(a.worktree("b"))
    report(a, "state")
    a.host("rm", "-rf", store(site))
    assert not store(site).exists()
    assert "cold" in a.sh("make").stderr
