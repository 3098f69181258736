"""Runs of one checkout share its workspace while they overlap, or else say that they do not."""

import pytest

from harness import both_stages, both_stages_and_shim
from projects import TEXT
from records import Record
from restrictions import with_backend
from stores import assert_sound


def assert_runs_share(checkout):
    """The first run leaves before the second, and a third joins what is left."""
    checkout.write(".git/info/exclude", "node_modules\n")
    first = checkout.paused("make", "cat out/a node_modules/x")
    checkout.write("a", "v2\n")
    second = checkout.paused("cat out/a.o; make; mkdir node_modules; echo x > node_modules/x",
                             "cat out/third.o")
    assert first.finish("\n").stdout == "built\npaused\nv2\nx\n"
    third = checkout.sh("cat node_modules/x > out/third.o; make -q")
    assert "private copy" not in third.stderr and checkout.read("out/a") == "v2\n"
    assert second.finish("\n").stdout == "v1\nbuilt\npaused\nx\n"
    assert checkout.sh("make -q; cat out/third.o node_modules/x").stdout == "x\nx\n"
    assert_sound(checkout)


@both_stages
def test_runs_see_each_others_files(text):
    assert_runs_share(text)


@pytest.mark.parametrize("backend", ["shim", "landlock"])
def test_runs_without_namespaces_see_each_others_files(site, text, backend):
    with_backend(site, backend)
    assert_runs_share(text)


@pytest.mark.parametrize("stage", ["overlay", "copy"])
def test_roots_runs_see_each_others_files(root_site, stage):
    root_site.remember_tools().stage = stage
    assert_runs_share(root_site.repository("a", TEXT))


@both_stages_and_shim
def test_build_beside_a_debugger_comes_out_at_once_and_outlasts_its_kill(text):
    text.run("make")
    debugger = text.paused()
    text.write("a", "v2\n")
    text.run("make")
    assert text.read("out/a") == "v2\n"
    debugger.kill()
    assert text.sh("make -q; cat out/a.o out/a").stdout == "v2\nv2\n"


def test_each_run_has_its_own_tmp(text):
    first = text.paused("touch /tmp/first", "ls /tmp")
    assert text.sh("touch /tmp/second; ls /tmp").stdout == "second\n"
    assert first.finish("\n").stdout == "paused\nfirst\n"


@both_stages_and_shim
def test_edits_of_a_run_that_is_killed_beside_another_stay_and_that_is_said(site, text):
    survivor = text.paused(after="cat a")
    killed = text.sh("echo half > a; kill -9 $$", status=137)
    assert "its edits stay" in killed.notices and text.read("a") == "v1\n"
    assert survivor.finish("\n").stdout == "paused\nhalf\n"
    assert (text.read("a"), site.kept("replaced")) == ("half\n", {"a": "v1\n"})


@both_stages
@pytest.mark.parametrize("victim", [0, 1], ids=["first", "second"])
def test_run_outlasts_the_kill_of_anothers_launcher(site, text, victim):
    runs = [text.paused(f"echo {n} > new{n}; echo {n} >> a", "make") for n in range(2)]
    runs.pop(victim).kill()
    assert "killed" in runs[0].finish("\n").notices
    assert text.read("a") == text.read("out/a") == "v1\n0\n1\n"
    assert (text.read("new0"), text.read("new1")) == ("0\n", "1\n")
    assert site.kept("replaced") == {"a": "v1\n"}
    assert_sound(text)


@both_stages
@pytest.mark.parametrize("flags", ["--deny secret", "--input .env", "--record notes"])
def test_run_that_must_see_other_things_has_a_private_copy_and_writes_back(site, text, flags):
    text.populate({"secret": "", ".env": "lent\n"})
    if "record" in flags:
        Record(site).write("notes/n", "open\n", "--label public")
        flags += " --clearance public"
    first = text.paused("make", "test ! -e .env; test ! -e private.o")
    second = text.sh("cat out/a.o; echo edit > a; echo rows > x.log; touch private.o", flags=flags)
    assert second.stdout == "v1\n"
    assert "private copy" in second.notices and flags.split()[0] in second.notices
    assert "'private.o' are not kept" in second.notices
    assert (text.read("a"), text.read("x.log")) == ("edit\n", "rows\n")
    first.finish("\n")
    assert text.run("cat", "a", "x.log").stdout == "edit\nrows\n"
    assert (text.read("a"), text.read("x.log")) == ("edit\n", "rows\n")
    assert_sound(text)


def test_private_copy_without_namespaces_starts_from_the_last_seal(site, text):
    with_backend(site, "shim")
    text.write(".env", "lent\n")
    text.run("make")
    first = text.paused("echo unsealed > out/a.o", "test ! -e .env")
    second = text.sh("cat out/a.o; cp .env x.log; echo edit > a", flags="--input .env")
    assert second.stdout == "v1\n" and "private copy" in second.notices
    first.finish("\n")
    assert text.run("cat", "a", "x.log", "out/a.o").stdout == "edit\nlent\nunsealed\n"


@both_stages_and_shim
@pytest.mark.parametrize("order", ["first", "second"])
def test_edits_that_are_not_written_back_stay_private(text, order):
    scripts = [("echo private > a", "cat a", "--no-write-back"), ("echo new > new", "cat a", "")]
    runs = [text.paused(before, after, flags=flags)
            for before, after, flags in scripts[::1 if order == "first" else -1]]
    results = [run.finish("\n") for run in runs]
    assert "private copy" in results[1].notices and "--no-write-back" in results[1].notices
    seen = [result.stdout for result in results][::1 if order == "first" else -1]
    assert seen == ["paused\nprivate\n", "paused\nv1\n"]
    assert text.read("a") + text.read("new") == text.run("cat", "a", "new").stdout == "v1\nnew\n"


@both_stages
def test_private_copy_and_workspace_that_change_one_file_conflict(site, text):
    text.write(".env", "")
    first = text.paused("echo first > a")
    text.sh("echo second > a", flags="--input .env")
    first.finish("\n", status=125)
    assert (text.read("a"), site.kept("conflicts")) == ("second\n", {"a": "first\n"})
