"""`berth record recall` and `berth record write`, from inside a run."""

import hashlib
import json

import pytest

from records import CLEARED, NOTES, SECRET, VIEW

WRITER = f"{CLEARED} --record-write out"

# The pipe and the socket hold far less than is sent, so the server has begun to read.
KILL_A_WRITER = """
import subprocess
client = subprocess.Popen(["berth", "record", "write", "out/a"], stdin=subprocess.PIPE)
client.stdin.write(b"x" * 3_000_000)
client.kill()
client.wait()
"""


@pytest.mark.parametrize("mode", ["live", "render"])
def test_recall_goes_through_the_filter(record, plain, mode):
    record.fill()
    result = plain.sh(f"berth record recall text --json; cat {VIEW}/recall/*/0001.md >&2; "
                      f"test ! -e {VIEW}/recall/*/0002.md", flags=f"{NOTES} --record-mode {mode}")
    assert {item["entry"]: item["excerpt"].strip() for item in json.loads(result.stdout)["items"]
            } == {"notes/open": "open text", "notes/inner": "inner text"}
    assert "inner text" in result.stderr and SECRET not in result.stderr
    assert result.report["label"] == "internal"
    assert sorted(get for get in record.log(fields=["entry", "how"]) if get[1] != "render") == [
        ("notes/inner", "recall"), ("notes/open", "recall")]


def test_recall_wants_all_words_in_the_current_version(site, record, plain):
    record.write("notes/deploy", "former")
    record.write("notes/deploy", "alpha beta", "--summary Canary")
    record.write("notes/gone", "alpha")
    record("rm", "notes/gone")
    record("import", "notes",
           site.directory("many", {f"n{number}": "common" for number in range(12)}).path)
    table = {"beta alpha": 1, "alpha": 1, "deploy": 1, "canary": 1, "alpha common": 0, "former": 0,
             "alpha OR common": 0, 'al* "( NEAR body:': 0, "common": 10}
    result = plain.run("sh", "-c", 'for q; do berth record recall "$q" >/tmp/found || exit; '
                       'grep -c "^## " /tmp/found; done; ! berth record recall " "', "sh", *table,
                       flags=NOTES)
    assert dict(zip(table, map(int, result.stdout.split()))) == table
    assert len(record.log()) == sum(table.values())


def test_write_is_never_below_what_the_run_has_read(record, plain):
    record.fill()
    result = plain.sh(f"""
        echo a | berth record write out/before --label public --summary Early
        cat {VIEW}/notes/key >copy
        berth record write out/low --label internal <copy && exit 1
        berth record write out/after --file {VIEW}/notes/key""", flags=f"{WRITER} --no-write-back")
    assert "has read restricted" in result.stderr
    assert record.list("out", fields=["entry", "label", "summary"]) == [
        ("out/after", "restricted", ""), ("out/before", "public", "Early")]
    assert record.get("out/after") == f"{SECRET} text\n"


def test_write_counts_what_is_read_while_it_waits_and_what_is_inherited(record, plain):
    record.fill()
    plain.sh(f"{{ head -c 2000000 /dev/zero; tee /berth/cache/copy <{VIEW}/notes/key; }} | "
             "{ ! berth record write out/piped --label public; }", flags=WRITER)
    plain.sh("berth record write out/inherited </berth/cache/copy", flags=WRITER)
    assert record.list("out") == [("out/inherited", 1, "restricted")]


def test_inside_nothing_else_can_be_changed_or_got(record, plain):
    before = record.fill().list("--versions")
    commands = ["write other/thing", "write notes/key", "write notes/.hidden", "get notes/key",
                "list", "log", "rm notes/open", "import notes /etc", "mount /tmp/view"]
    result = plain.run("sh", "-c", 'for c; do berth record $c </dev/null || echo "$c"; done', "sh",
                       *commands, flags="--record other --record-write notes")
    assert result.stdout.splitlines() == commands
    assert "--record-write other" in result.stderr
    assert record.list("--versions") == before
    assert "inside a run" in record("recall", "text", status=1).notices


def test_large_write_is_whole_and_can_be_read_at_once(record, plain):
    result = plain.sh("head -c 3000000 /dev/urandom >/tmp/a; berth record write out/a </tmp/a; "
                      f"cmp /tmp/a {VIEW}/out/a; sha256sum </tmp/a; "
                      "! berth record write notes/a </tmp/a",
                      flags="--record out --record-write out")
    stored = record.get("out/a").encode(errors="surrogateescape")
    assert hashlib.sha256(stored).hexdigest() == result.stdout.split()[0]
    assert "--record-write notes" in result.stderr


def test_client_killed_midway_writes_nothing_and_harms_nothing(record, plain):
    record.write("out/a", "whole", "--label public")
    run = plain.start("sh", "-ec", 'python3 -IS -c "$0"; echo b | berth record write out/b; '
                      f"cat {VIEW}/out/a", KILL_A_WRITER, flags="--record out --record-write out")
    result = run.finish()
    assert (result.stdout, result.report["label"]) == ("whole", "public"), result.stderr
    assert record.list() == [("out/a", 1, "public"), ("out/b", 1, "internal")]
