"""What a run sees under /berth/record, and what the log says of it."""

import hashlib
import json
import random
import signal
from datetime import datetime

import pytest

from probe import refusal
from records import CLEARED, NOTES, SECRET, VIEW, Record, forbid_fuse, opened, python, server_of

MAP = f"""
import mmap
with open("{VIEW}/notes/inner") as file:
    print(mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)[:].decode(), end="")
"""
CHANGE = f"""
import errno, os
os.chdir("{VIEW}/notes")
for change in [lambda: open("open", "w"), lambda: open("open", "r+"), lambda: open("new", "x"),
               lambda: os.mkdir("../new"), lambda: os.unlink("open"), lambda: os.utime("open"),
               lambda: os.rename("open", "new"), lambda: os.chmod("open", 0o777),
               lambda: os.symlink("open", "new"), lambda: os.truncate("open", 0)]:
    try:
        change()
    except OSError as error:
        print(errno.errorcode[error.errno])
"""
READ_UNCACHED = """
import concurrent.futures, hashlib, os, sys
def read(path):
    with open(path, "rb", buffering=0) as file:
        content = file.read()
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert os.pread(file.fileno(), 1 << 20, 0) == content
        return hashlib.sha256(content).hexdigest()
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    for path in sys.argv[1:]:
        print(*set(pool.map(read, [path] * 100)))
"""
modes = pytest.mark.parametrize("mode", ["live", "render"])


@modes
def test_listings_have_only_what_the_run_may_see(record, plain, mode):
    record.fill().write("notes/gone", "")
    record("rm", "notes/gone")
    result = plain.sh(f"cd {VIEW}; find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort; "
                      "cat notes/README.md", flags=f"{NOTES} --record-mode {mode}")
    assert result.stdout.splitlines() == [
        "notes", "notes/README.md", "notes/inner", "notes/open", "recall",
        f"recall/{result.report['run']}", "- inner (internal)", "- open (public): For all"]
    assert result.report["record_mode"] == mode
    assert result.report["run"] in result.messages[0]


def test_paths_are_classified(record, plain):
    earlier = plain.sh("berth record recall none", flags=NOTES).report["run"]
    record.fill()
    table = {"notes/open": "open text\n", "notes/inner": "inner text\n", "notes/key": "EACCES",
             "notes": "EISDIR", "recall": "EISDIR", "notes/open/deeper": "ENOTDIR",
             **dict.fromkeys(["notes/missing", "notes/.hidden", "notes/sub/open", "notes/a b",
                              "other", "other/thing", "other/README.md", "README.md", ".notes",
                              "entries.db", f"recall/{earlier}", f"recall/{earlier}/0001.md"],
                             "ENOENT")}
    assert dict(zip(table, opened(plain, *table, flags=NOTES))) == table
    assert record.log() == [("notes/open", 1, True), ("notes/inner", 1, True),
                            ("notes/key", 1, False)]


def test_clearance_and_domains_decide(record, plain):
    record.fill()
    for flags, expected in [
            (f"{NOTES} --clearance public", ["open text\n", "EACCES", "EACCES", "ENOENT"]),
            ("--record-write notes", ["ENOENT"] * 4), ("", ["ENOENT"] * 4),
            (f"{CLEARED} --record other",
             ["open text\n", "inner text\n", f"{SECRET} text\n", "other text\n"])]:
        assert opened(plain, "notes/open", "notes/inner", "notes/key", "other/thing",
                      flags=flags) == expected, flags


def test_looking_is_free_and_a_refusal_raises_no_label(record, plain):
    record.fill()
    result = plain.sh(f"cd {VIEW}; ls -lR >&2; cat notes/README.md >&2; "
                      "stat -c %s notes/inner notes/key; ! cat notes/key", flags=NOTES)
    assert (result.stdout, result.report["label"]) == ("11\n0\n", "public")
    assert record.log() == [("notes/key", 1, False)]
    assert "REFUSED" in record("log").stdout


def test_each_open_is_logged_once_whatever_the_tool(record, plain):
    record.write("notes/inner", "text\n")
    script = (f'f={VIEW}/notes/inner; cat $f $f; grep -rh text {VIEW}; '
              'python3 -IS -c "print(open(\'$f\').read(), end=\'\')"; python3 -IS -c "$0"')
    result = plain.run("sh", "-ec", script, MAP, flags=NOTES)
    assert (result.stdout, result.report["label"]) == ("text\n" * 5, "internal")
    assert [name.partition(".")[0] for name, in record.log(fields=["program"])] == [
        "cat", "cat", "grep", "python3", "python3"]
    assert set(record.log(fields=["run", "entry", "version", "label", "how", "allowed"])) == {
        (result.report["run"], "notes/inner", 1, "internal", "open", True)}
    assert all(datetime.fromisoformat(time).tzinfo for time, in record.log(fields=["time"]))


def test_parallel_opens_are_all_logged(record, plain):
    record.write("notes/a", "x")
    result = plain.sh(f"yes {VIEW}/notes/a | head -400 | xargs -P4 -n100 cat", flags=NOTES)
    assert result.stdout == "x" * 400
    assert record.log() == [("notes/a", 1, True)] * 400


def test_small_entries_are_whole_for_readers_at_once(record, plain):
    """Up to 16 KiB, the content is sent with the first open, beside other readers' requests."""
    contents = {f"n{size}": random.Random(size).randbytes(size)
                for size in (1, 4095, 4096, 4097, 16383, 16384, 16385)}
    for name, content in contents.items():
        record.write(f"notes/{name}", content)
    result = python(plain, READ_UNCACHED, *(f"{VIEW}/notes/{name}" for name in contents),
                    flags=NOTES)
    assert result.stdout.split() == [hashlib.sha256(each).hexdigest() for each in contents.values()]


def test_log_is_kept_run_by_run(record, plain):
    record.write("notes/a", "")
    runs = [plain.run("cat", f"{VIEW}/notes/a", flags=NOTES).report["run"] for _ in range(2)]
    assert record.log(None, ["run"]) == [(run,) for run in runs]
    assert record.log(runs[0], ["run"]) == [(runs[0],)]
    assert record.log("last", ["run"]) == [(runs[1],)]
    (record.path / "log" / runs[0]).unlink()
    for run in (runs[0], "../entries.db"):
        assert "no run" in record("log", "--run", run, status=1).notices


@modes
def test_any_bytes_arrive_and_nothing_can_be_written(record, plain, mode):
    contents = {"open": b"", "small": bytes(range(256)),
                "large": random.Random(1).randbytes(3_000_001)}
    for name, content in contents.items():
        record.write(f"notes/{name}", content)
    result = plain.run("sh", "-ec", f'python3 -IS -c "$0"; cd {VIEW}/notes; sha256sum "$@"',
                       CHANGE, *contents, flags=f"{NOTES} --record-mode {mode}")
    assert result.stdout.splitlines() == ["EROFS"] * 10 + [
        f"{hashlib.sha256(content).hexdigest()}  {name}" for name, content in contents.items()]


def test_long_listing_is_whole(site, record, plain):
    names = [f"{number:03}" + "n" * (number % 250) for number in range(400)]
    record("import", "notes", site.directory("many", dict.fromkeys(names, "")).path)
    assert sorted(plain.run("ls", f"{VIEW}/notes", flags=NOTES).stdout.split()) == [
        *names, "README.md"]


def test_entry_is_judged_as_it_is_at_each_open(record, plain):
    for name in ("changed", "raised", "removed"):
        record.write(f"notes/{name}", "old\n")
    record.write("notes/lowered", "old\n", "--label restricted")
    read = "for f in changed raised removed lowered added; do cat $f || echo no; done"
    run = plain.paused(f"cd {VIEW}/notes; {read}; cat README.md >&2; exec 3<changed",
                       f"{read}; cat <&3; ls | xargs; cut -d' ' -f2 README.md | xargs", flags=NOTES)
    record.write("notes/changed", "new and longer\n")
    record.write("notes/raised", "old\n", "--label restricted")
    record("rm", "notes/removed")
    record.write("notes/lowered", "lowered\n", "--label public")
    record.write("notes/added", "added\n")
    assert run.finish("\n").stdout.splitlines() == [
        "old", "old", "old", "no", "no", "paused", "new and longer", "no", "no", "lowered", "added",
        "old", "README.md added changed lowered", "added changed lowered"]
    assert record.log()[5:] == [("notes/changed", 2, True), ("notes/raised", 2, False),
                                ("notes/lowered", 2, True), ("notes/added", 1, True)]


def test_descriptor_is_no_way_round_a_raised_label(record, plain):
    record.write("notes/a", "text")
    run = plain.paused(f"exec 3<{VIEW}/notes/a", "! cat /proc/self/fd/3", flags=NOTES)
    record.write("notes/a", "text", "--label restricted")
    assert run.finish("\n").stdout == "paused\n"
    assert record.log() == [("notes/a", 1, True), ("notes/a", 2, False)]


def test_open_fails_once_the_log_is_gone(record, plain):
    record.write("notes/a", SECRET)
    run = plain.paused(after=f"! cat {VIEW}/notes/a; ! berth record recall record", flags=NOTES)
    (log,) = record.path.glob("log/*")
    log.unlink()
    result = run.finish("\n")
    assert (result.stdout, result.report["label"]) == ("paused\n", "public")
    assert "Input/output error" in result.stderr and "log" in result.notices


def test_full_log_admits_only_the_opens_that_it_holds(site, record, plain):
    record.write("notes/a", "x")
    run = plain.paused(after=f"yes {VIEW}/notes/a | head -50 | xargs cat || true", flags=NOTES)
    site.root.host("prlimit", "--pid", str(server_of(run)), "--fsize=2000")
    result = run.finish("\n")
    assert 0 < result.stdout.count("x") == len(record.log()) < 50
    assert "Input/output error" in result.stderr


def test_run_does_not_start_without_a_log(record, plain):
    record.write("notes/a", "")
    record.site.root.write(record.path / "log", "")
    assert "log" in refusal(plain, NOTES)


@modes
def test_backing_files_have_no_other_way_in(site, record, plain, mode):
    record.fill()
    result = plain.sh(f"! ls {record.path} >&2; ! grep -rs {SECRET} {site.root.path} /berth; "
                      "readlink /proc/[0-9]*/fd/* || true",
                      flags=f"{NOTES} --record-mode {mode} --ro {site.root.path}")
    assert "pipe:" in result.stdout
    assert not any(word in result.stdout for word in ("entries.db", "fuse", "/log/", SECRET))


def test_domain_without_entries_is_mentioned(record, plain):
    result = plain.run("ls", f"{VIEW}/notes", flags=NOTES)
    assert result.stdout == "README.md\n" and "'notes'" in result.notices
    assert "hidden" in refusal(plain, "--record .notes")


def test_replay_serves_the_versions_get_by_get(record, plain):
    for name in ("a", "unread", "removed"):
        record.write(f"notes/{name}", f"{name} 1\n")
    first = plain.paused(f"cd {VIEW}/notes; cat a", "cat a removed", flags=NOTES)
    record.write("notes/a", "a 2\n")
    run = first.finish("\n").report["run"]
    for name in ("a", "unread", "added"):
        record.write(f"notes/{name}", "later\n")
    record("rm", "notes/removed")

    def replay(names):
        result = plain.sh(f"cd {VIEW}/notes; cat {names} || true", flags=f"--replay {run}")
        found = result.report["replay"]
        assert found["run"] == run and found["diverged"] == ("diverges" in result.notices)
        return result.stdout, found["at"], found["expected"], found["found"]

    assert replay("a a removed") == ("a 1\na 2\nremoved 1\n", None, None, None)
    assert replay("a unread added") == ("a 1\nunread 1\n", 2, "notes/a", "notes/unread")
    assert replay("a") == ("a 1\n", 2, "notes/a", None)
    assert replay("a a removed a")[1:] == (4, None, "notes/a")


def test_replay_is_no_way_round_a_label(record, plain):
    record.fill()
    run = plain.sh(f"cd {VIEW}/notes; cat key inner", flags=CLEARED).report["run"]
    record.write("notes/key", "harmless", "--label public")
    record.write("notes/inner", "inner text\n", "--label restricted")
    assert opened(plain, "notes/key", "notes/inner", flags=f"--replay {run}") == ["EACCES"] * 2
    assert opened(plain, "notes/key", flags=f"--replay {run} --clearance restricted") == [
        f"{SECRET} text\n"]
    assert "no run" in refusal(plain, "--replay unknown")


@pytest.mark.parametrize("how", ["mount --bind -o nodev /dev/fuse /dev/fuse",
                                 "mount --bind /dev/null /dev/fuse"], ids=["open", "mount"])
def test_without_fuse_a_run_has_read_the_whole_render(site, plain, how):
    record = Record(site).fill()
    forbid_fuse(site, how)
    result = plain.sh(f"cat {VIEW}/notes/open; test ! -e {VIEW}/notes/key", flags=NOTES)
    assert result.stdout == "open text\n"
    assert (result.report["record_mode"], result.report["label"]) == ("render", "internal")
    assert "rendered" in result.messages[0] and "fuse" in result.messages[0].lower()
    assert record.log(fields=["entry", "how"]) == [("notes/inner", "render"),
                                                   ("notes/open", "render")]
    assert "fuse" in refusal(plain, f"{NOTES} --record-mode live").lower()


def test_killed_launcher_leaves_its_log_and_no_mount(record, plain):
    record.write("notes/a", "text")
    plain.paused(f"cat {VIEW}/notes/a", flags=NOTES).kill()
    assert record.log() == [("notes/a", 1, True)]
    assert record.mounts() == []
    assert opened(plain, "notes/a", flags=NOTES) == ["text"]


def test_stopped_launcher_holds_nobody_up(site, record, plain):
    record.write("notes/a", "one")
    stopped = plain.paused(f"cat {VIEW}/notes/a", f"cat {VIEW}/notes/a", flags=NOTES)
    stopped.popen.send_signal(signal.SIGSTOP)
    record.write("notes/a", "two")
    assert opened(site.directory("second"), "notes/a", flags=NOTES) == ["two"]
    site.root.berth("gc")
    stopped.popen.send_signal(signal.SIGCONT)
    assert stopped.finish("\n").stdout == "onepaused\ntwo"


def test_run_in_the_checkout_has_the_record_too(record, plain):
    record.write("notes/a", "text")
    result = plain.run("cat", f"{VIEW}/notes/a", flags=f"{NOTES} --live")
    assert (result.stdout, result.report["label"]) == ("text", "internal")


def test_root_is_filtered_like_anyone(root_site):
    record, checkout = Record(root_site.remember_tools()).fill(), root_site.directory("plain")
    flags = f"{NOTES} --record-mode live"
    assert opened(checkout, "notes/inner", "notes/key", flags=flags) == ["inner text\n", "EACCES"]
    assert record.log() == [("notes/inner", 1, True), ("notes/key", 1, False)]
    assert python(checkout, CHANGE, flags=flags).stdout == "EROFS\n" * 10
    found = checkout.sh("berth record recall text --json", flags=flags).stdout
    assert {item["entry"] for item in json.loads(found)["items"]} == {"notes/inner", "notes/open"}
