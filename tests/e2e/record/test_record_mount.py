"""`berth record mount` on the host, and the sweep of what it leaves when killed."""

import signal

import pytest

from process import ANY
from records import SECRET, Record, forbid_fuse


def test_mount_serves_the_view_and_is_logged_as_a_run(site, record):
    record.fill()
    view = site.root / "view"
    mount = record.mount(view)
    record.write("later/a", "later\n")
    result = site.root.host("sh", "-ec", "cd view; ls; cat notes/inner later/a; "
                            "cat notes/key || touch notes/new", status=1)
    assert result.stdout == "later\nnotes\nother\nrecall\ninner text\nlater\n"
    assert "Permission denied" in result.stderr and "Read-only" in result.stderr
    assert record.log() == [("notes/inner", 1, True), ("later/a", 1, True), ("notes/key", 1, False)]
    assert "already" in record("mount", view, status=1).notices
    mount.popen.send_signal(signal.SIGINT)
    mount.finish()
    assert (record.mounts(), record.locks(), view.exists()) == ([], [], False)


def test_mount_takes_domains_and_a_clearance_and_ends_when_unmounted(site, record):
    record.fill()
    view = site.root.mkdir("view")
    mount = record.mount(view, "--record", "notes", "--clearance", "restricted")
    assert site.root.host("sh", "-ec", "ls view; cat view/notes/key").stdout == (
        f"notes\nrecall\n{SECRET} text\n")
    site.root.host("fusermount3", "-u", view)
    mount.finish()
    assert (record.locks(), view.exists()) == ([], True)


def test_bad_mount_points_are_refused(site, record, project, data):
    for directory, reason in [(data.path, "not empty"), (project / "view", "checkout"),
                              (site.root / "store/view", "store"), (data / "file", "listed")]:
        assert reason in record("mount", directory, status=1).notices
    assert record.locks() == [] and not (project / "view").exists()


def test_mount_without_fuse_leaves_nothing(site):
    forbid_fuse(site)
    record = Record(site)
    assert "FUSE" in record("mount", "view", status=1).notices
    assert record.locks() == [] and not (site.root / "view").exists()


def test_run_gets_nothing_through_a_grant_of_the_mount(site, record, plain):
    record.fill()
    view = site.root.mkdir("above") / "view"
    record.mount(view, "--clearance", "restricted")
    result = plain.sh(f"cat {view}/notes/key || ls {view}/notes || echo refused",
                      flags=f"--ro {view.parent}")
    assert result.stdout == "refused\n"


def test_run_around_the_mount_takes_no_entries_for_sources(site, record):
    record.fill()
    record.mount(site.root.mkdir("above") / "view", "--clearance", "restricted")
    result = site.directory("above").run("cat", "view/notes/key", status=ANY)
    assert SECRET not in result.stdout


@pytest.mark.parametrize("sweeper", ["run", "mount"])
def test_killed_mounts_are_swept(site, record, plain, sweeper):
    made, given, second = site.root / "made", site.root.mkdir("given"), site.root / "second"
    for mount in [record.mount(made), record.mount(given)]:
        mount.kill()
    assert len(record.mounts()) == len(record.locks()) == 2
    if sweeper == "run":
        plain.run("true")
    else:
        record.mount(second)
    assert record.mounts() == [second] * (sweeper == "mount")
    assert len(record.locks()) == len(record.mounts())
    assert (made.exists(), given.exists()) == (False, True)


def test_stopped_mount_is_neither_touched_nor_waited_on(site, record, plain):
    record.write("notes/a", "text")
    view = site.root.mkdir("above") / "view"
    mount = record.mount(view)
    mount.popen.send_signal(signal.SIGSTOP)
    plain.run("true", flags=f"--record notes --ro {view.parent}")
    site.root.berth("gc")
    assert "already" in record("mount", view, status=1).notices
    assert (record.mounts(), len(record.locks())) == ([view], 1)
    mount.popen.send_signal(signal.SIGCONT)
    assert site.root.host("cat", view / "notes/a").stdout == "text"


def test_sweep_removes_stray_locks_and_follows_no_link(site, record, plain):
    def claim(directory):
        return f'{{"version": 1, "dir": "{directory}", "made": true}}'

    root, locks = site.root, record.path / "mounts"
    empty, full = root.mkdir("empty"), root.write("full/file", "").parent
    spared = [root.mkdir("target"), root.mkdir("parent/child"), root.mkdir("claimed"), full,
              root.write("elsewhere", claim(root / "claimed"))]
    root.populate({locks / "empty": claim(empty), locks / "full": claim(full),
                   locks / "link": claim(root.symlink("link", "target")),
                   locks / "below-link": claim(root.symlink("way", "parent") / "child"),
                   locks / "torn": '{"vers'})
    root.symlink(locks / "linked-lock", root / "elsewhere")
    plain.run("true")
    assert record.locks() == [] and not empty.exists()
    assert [path for path in spared if not path.exists()] == []


def test_roots_killed_mount_is_swept(root_site):
    with Record(root_site.remember_tools()) as record:
        record.write("notes/a", "text")
        root_site.mount_as_root(":")
        mount = record.mount("view")
        assert root_site.root.host("cat", "view/notes/a").stdout == "text"
        mount.kill()
        root_site.directory("plain").run("true")
        assert (record.mounts(), record.locks()) == ([], [])
