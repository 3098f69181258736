"""The record's entries, as `berth record` keeps them on the host."""

import os
import random
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from harness import BERTH
from records import Record

MEBIBYTE = 1 << 20


@pytest.fixture
def record(site):
    """Nothing here needs FUSE."""
    return Record(site)


def test_writes_and_removals_keep_earlier_versions(site, record):
    record.write("notes/a", "one", "--summary First")
    record("write", "notes/a", "--file", site.root.write("file", "second"))
    assert (record.get("notes/a"), record.get("notes/a", "--version", "1")) == ("second", "one")
    record("rm", "notes/a")
    assert record.list() == []
    for args in (["get"], ["rm"], ["get", "--version", "3"], ["get", "--version", "9"]):
        assert "notes/a" in record(*args, "notes/a", status=1).notices
    assert record.get("notes/a", "--version", "2") == "second"
    record.write("notes/a", "")
    assert record.list("--versions", fields=("version", "bytes", "summary", "removed")) == [
        (1, 3, "First", False), (2, 6, "First", False), (3, 0, "", True), (4, 0, "", False)]
    assert record.log(None) == []


def test_list_has_all_domains_or_one(record):
    record.fill()
    assert record.list() == [("notes/inner", 1, "internal"), ("notes/key", 1, "restricted"),
                             ("notes/open", 1, "public"), ("other/thing", 1, "public")]
    ((domain, name, time),) = record.list("other", fields=("domain", "name", "time"))
    assert (domain, name) == ("other", "thing") and datetime.fromisoformat(time).tzinfo
    assert "The key" in record("list").stdout


def test_label_falls_only_when_asked(record):
    for number, flags in enumerate(["--label public", "", "--label restricted", "",
                                    "--label public"]):
        record.write("notes/a", str(number), flags)
    assert [label for _, _, label in record.list("--versions")] == [
        "public", "internal", "restricted", "restricted", "public"]


def test_names_are_one_plain_component(record):
    good = ["A-z_0.9/a..b", "d/recall", "d" * 255 + "/" + "n" * 255]
    bad = ["", "d", "d/", "/n", "d/n/deeper", "d/.hidden", ".d/n", "d/..", "../n", "d/a b", "d/é",
           "d/a\nb", "d/README.md", "recall/n", "d/" + "n" * 256, "d" * 256 + "/n"]
    for entry in good:
        record.write(entry, entry)
    for entry in bad:
        assert record("write", entry, status=2).notices, entry
    assert [entry for entry, _, _ in record.list()] == good


def test_bad_write_adds_nothing(site, record):
    record.write("d/n", "kept", "--summary " + "s" * 1024)
    for flags, status in [(["--label", "secret"], 2), (["--summary", "s" * 1025], 1),
                          (["--summary", "two\nlines"], 1), (["--file", "missing"], 1),
                          (["--file", site.home.path], 1)]:
        assert record("write", "d/n", *flags, status=status).notices
    assert record.list("--versions") == [("d/n", 1, "internal")]


def test_content_is_any_bytes(record):
    for size in (0, 4096, MEBIBYTE, MEBIBYTE + 1, 3 * MEBIBYTE):
        content = random.Random(size).randbytes(size)
        record.write("d/n", content)
        assert os.fsencode(record.get("d/n")) == content, size


def test_damaged_content_is_not_served(record):
    record.write("d/n", "x" * (MEBIBYTE + 1))
    (stored,) = record.path.glob("contents/*")
    stored.chmod(0o600)
    stored.write_text("x")
    result = record("get", "d/n", status=1)
    assert result.stdout == "" and "damaged" in result.notices


def test_import_takes_regular_files_and_names_the_rest(site, record):
    source = site.directory("source", {"a": "one", "b": "two", ".hidden": ""})
    record("import", "d", source.path, "--label", "public")
    assert record.list() == [("d/a", 1, "public"), ("d/b", 1, "public")]

    source.populate({"b": "changed", "bad name": "", "README.md": "", "sub/file": ""})
    source.symlink("link", "a")
    os.mkfifo(source / "pipe")
    notices = record("import", "d", source.path, "--label", "public", status=1).notices
    assert all(f"'{name}'" in notices for name in ("bad name", "README.md", "sub", "link", "pipe"))
    assert record.list() == [("d/a", 1, "public"), ("d/b", 2, "public")]
    assert record.get("d/b") == "changed"


def test_simultaneous_first_writes_are_all_kept(site, record):
    writers = [site.root.spawn(BERTH, "record", "write", "d/n", "--file",
                               site.root.write(f"file-{number}", "x" * number))
               for number in range(6)]
    for writer in writers:
        writer.finish()
    assert sorted(record.list("--versions", fields=("bytes",))) == [(n,) for n in range(6)]


def test_killed_write_leaves_the_entry_as_it_was(site, record):
    record.write("d/n", "whole")
    site.root.spawn(BERTH, "record", "write", "d/n").send("x" * 2 * MEBIBYTE).kill()
    assert record.list("--versions", fields=("bytes",)) == [(5,)]


def test_gc_spares_the_record(site, record):
    record.write("d/n", "x" * (MEBIBYTE + 1))
    record("rm", "d/n")
    site.root.berth("gc")
    assert len(record.get("d/n", "--version", "1")) == MEBIBYTE + 1


def test_newer_format_is_refused(record):
    record.write("d/n", "")
    with closing(sqlite3.connect(record.path / "entries.db")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer berth" in record("list", status=1).notices
