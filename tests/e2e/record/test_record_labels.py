"""A build carries the label of what went into it, and goes only where that label may."""

import os
import signal

import pytest

from checks import start_check
from harness import PAUSE, both_stages
from probe import refusal
from records import CLEARED, NOTES, SECRET, VIEW, opened, server_of
from remotes import failure, transfer, zstd

# Only the same step of a build tool is adopted, so make reads the scripts from stdin.
FILES = {".gitignore": "/out*\n", "Makefile": "all:\n\t@sh -e\n"}
COMMAND = ["make"]
TAKE_KEY = f"cat {VIEW}/notes/key >out"
SEARCH = f"grep -rls {SECRET} /berth/workspace /berth/cache || true"


@pytest.fixture
def project(site, record):
    record.fill()
    return site.repository("a", FILES)


def build(checkout, script, **options):
    return checkout.run(*COMMAND, input=script, **options)


def finds_key(checkout, flags=""):
    return build(checkout, SEARCH, flags=flags).stdout != ""


@both_stages
def test_own_build_is_continued_only_with_its_clearance_and_domains(project):
    assert build(project, "echo plain >out-plain").report["label"] == "public"
    assert build(project, TAKE_KEY, flags=CLEARED).report["label"] == "restricted"
    for flags in ("", NOTES, "--record other --clearance restricted", f"{CLEARED} --net"):
        result = build(project, f"cat out-plain; {SEARCH}", flags=flags)
        assert (result.stdout, result.report["label"]) == ("plain\n", "public"), flags


@both_stages
def test_label_is_inherited_and_adoption_needs_it(project):
    build(project, TAKE_KEY, flags=CLEARED)
    assert build(project, "cp out out-again", flags=CLEARED).report["label"] == "restricted"
    lower = project.worktree("lower")
    assert build(lower, SEARCH, flags=NOTES).stdout == ""
    assert lower.passed_over() == {"label"}
    result = build(project.worktree("cleared"), "cat out", flags=CLEARED)
    assert (result.stdout, result.report["label"]) == (f"{SECRET} text\n", "restricted")


@both_stages
def test_clearance_alone_labels_nothing(project):
    build(project, f"ls {VIEW}/notes >out", flags=CLEARED)
    assert project.holds("out")


@both_stages
@pytest.mark.parametrize("end", ["failure", "launcher killed", "server killed"])
def test_run_that_ends_badly_leaks_nothing(project, end):
    build(project, "touch out-plain")
    run = project.start(*COMMAND, flags=CLEARED).send(
        f'{TAKE_KEY}; cp out /berth/cache; {PAUSE}; test "{end}" != failure\n').expect("paused")
    if end == "launcher killed":
        run.kill()
    else:
        if end == "server killed":
            os.kill(server_of(run), signal.SIGKILL)
        assert run.finish("\n", status=2 * (end == "failure")).report["label"] == "restricted"
    assert not finds_key(project.worktree("b"), NOTES)
    assert not finds_key(project, NOTES)


def test_render_labels_a_build_that_read_nothing(project):
    result = build(project, "touch out", flags=f"{CLEARED} --record-mode render")
    assert result.report["label"] == "restricted"
    assert build(project, "ls", flags=NOTES).stdout == "Makefile\n"


@both_stages
def test_warm_check_needs_the_clearance(project):
    build(project, TAKE_KEY, flags=CLEARED)
    assert start_check(project, *COMMAND, flags=f"--warm {NOTES}").finish(SEARCH).stdout == ""
    result = start_check(project, *COMMAND, flags=f"--warm {CLEARED}").finish(
        f"cat out {VIEW}/notes/open")
    assert (result.stdout, result.report["label"]) == (f"{SECRET} text\nopen text\n", "restricted")


def test_network_caps_the_clearance(project):
    names = ["notes/open", "notes/inner", "notes/key"]
    assert opened(project, *names, flags=f"{CLEARED} --net") == ["open text\n", "EACCES", "EACCES"]
    assert opened(project, *names, flags=f"{CLEARED} --net --net-ceiling internal") == [
        "open text\n", "inner text\n", "EACCES"]
    for grant in "--net", "--allow-host localhost:1", "--publish 8000":
        assert "capped" in project.run("true", flags=f"{NOTES} {grant}").messages[0]


def test_restricted_bytes_reach_no_remote(record, world):
    record.fill()
    ci = world.start(FILES)
    result = build(ci, TAKE_KEY, flags=f"{CLEARED} {world.flags} --push")
    assert not result.report["pushed"] and "ceiling" in result.notices
    for flags in ("", "--dirty", "--ceiling internal"):
        assert "restricted" in failure(ci, "push", f"{world.flags} {flags}")
    assert world.remote.files("objects") == []

    assert build(ci, "echo harmless >out-plain", flags=f"{world.flags} --push").report["pushed"]
    sent = b"".join(zstd(path.read_bytes(), "-d") for path in world.remote.files("objects"))
    assert b"harmless" in sent and SECRET.encode() not in sent


def test_pulled_build_keeps_its_label(record, world):
    record.fill()
    ci = world.start(FILES)
    script = f"test -e out || cat {VIEW}/notes/inner >out; cat out"
    build(ci, script, flags=NOTES)
    assert "internal" in failure(ci, "push", world.flags)
    assert transfer(ci, "push", f"{world.flags} --ceiling internal")["sent_bytes"] > 0

    other = world.clone()
    assert build(other, script, flags=world.flags, status=2).stdout == ""
    other = world.clone()
    result = build(other, script, flags=f"{world.flags} {NOTES}")
    assert (result.stdout, result.report["label"]) == ("inner text\n", "internal")
    assert build(other, script, status=2).stdout == ""


def test_repository_needs_trust_to_widen_the_record(site, record, plain):
    record.write("notes/a", "text")
    run = plain.run("true", flags=NOTES).report["run"]
    for config in ["record: [notes]", "record_write: [notes]", "clearance: restricted",
                   "ceiling: internal", "net_ceiling: internal", "record_mode: render",
                   f"replay: {run}"]:
        plain.write("berth.yaml", config)
        assert "berth trust" in refusal(plain), config

    plain.write("berth.yaml", "clearance: public\nrecord_mode: live\nceiling: public\n")
    assert opened(plain, "notes/a", flags=NOTES) == ["EACCES"]
    plain.write("berth.yaml", "record: [notes]\n")
    plain.berth("trust", "--yes")
    assert opened(plain, "notes/a") == ["text"]
