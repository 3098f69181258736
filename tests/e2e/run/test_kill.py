"""SIGKILL leaves the checkout whole and the next run right, and loses no finished edit."""

import random
import re
import signal
from functools import partial

import pytest

from harness import BERTH, both_stages, wait_until
from process import ANY
from projects import compiled_by_make
from stores import (MEGABYTE, assert_sound, build, buildable, items, remove, report, rounds, store,
                    without_leak_check)

pytestmark = both_stages

EDITED = ("edited/a", "edited/b", "edited/c")

EDITING_BUILD = {
    ".gitignore": "/out\n",
    "in": "start\n",
    **dict.fromkeys(EDITED, "start\n"),
    "Makefile": f"""\
show: out
\t@cat out
out: in
\t@echo half-written > out; cp in out
edit: out
\t@for f in {' '.join(EDITED)}; do cp in $$f; done; echo finished
""",
}

# The calls that change the disk, and those that start the command and wait for it.
WRITING_CALLS = ("/^(rename|unlink|mkdir|rmdir|link|symlink|f?chmod|utimens|p?write|f(data)?sync"
                 "|ftruncate|copy_file_range|flock|mount|umount|wait|clone)")


def test_outputs_of_a_killed_run_stay_in_the_workspace_and_are_not_shared(project):
    project.run("make")
    project.paused("echo half-written > app").kill()
    assert project.host("./app").stdout == "one\n"
    result = project.run("make")
    assert (result.start, compiled_by_make(result)) == ("warm", [])
    assert project.run("cat", "app").stdout == "half-written\n"
    b = project.worktree("b")
    assert compiled_by_make(b.run("make")) == []
    assert b.run("./app").stdout == "one\n"


def test_edits_of_an_unfinished_command_are_set_aside(site, project):
    before = project.fingerprint_without()
    project.paused("echo half > main.c; echo new > docs/new.txt").kill()
    result = project.sh("make -s; ./app")
    assert result.stdout == "one\n" and "unfinished" in result.notices
    assert project.fingerprint_without("app", "level") == before
    assert site.kept("unfinished") == {"main.c": "half\n", "docs/new.txt": "new\n"}
    assert "unfinished" not in project.run("true").notices


def test_interrupted_write_back_is_completed_by_the_next_run(site):
    names = [f"{number:03}" for number in range(300)]
    checkout = site.repository("a", dict.fromkeys(names, "old\n"))
    process = checkout.start("sh", "-c", "for f in *; do echo new > $f; done")
    wait_until(lambda: "new\n" in map(checkout.read, names[::30])
               or process.popen.poll() is not None)
    process.kill()
    assert set(map(checkout.read, names)) <= {"old\n", "new\n"}
    assert checkout.sh("cat *").stdout == "new\n" * len(names)
    assert set(map(checkout.read, names)) == {"new\n"}
    assert checkout.git("ls-files", "--others") == ""


def traced(site, launch, *options):
    """Calls `launch` with berth's first process, and no other, under strace."""
    log = site.root / "strace.log"
    result = launch(under=["strace", "-o", log, "-e", f"trace={WRITING_CALLS}", *options],
                    env=without_leak_check(site), status=ANY)
    return result, re.findall(r"^(\w+)\(", log.read_text(errors="replace"), re.MULTILINE)


def traced_make(checkout, target, *options):
    return traced(checkout.site, partial(checkout.run, "make", target), *options)


def kill_points(calls, count, seed, first=0):
    """Options for strace: one point from each slice of `calls[first:]`, so every phase is hit."""
    generator = random.Random(seed)
    for number in range(count):
        point = first + int((number + generator.random()) * (len(calls) - first) / count)
        call = calls[point]
        nth = calls[:point + 1].count(call)
        print(f"round {number + 1}: kill at {call} #{nth}")
        yield "-e", f"inject={call}:signal=KILL:when={nth}"


def was_killed(result):
    assert result.status in (0, -signal.SIGKILL), result.stderr
    return result.status != 0


def assert_recovers(checkout, old, new, finished):
    """The edits of a command that `finished` are in the checkout, or else set aside."""
    assert set(map(checkout.read, EDITED)) <= {old, new}
    write_back_began = new in map(checkout.read, EDITED)
    assert checkout.run("make", "show").stdout == new
    after = set(map(checkout.read, EDITED))
    assert after == {new} or (after == {old} and not write_back_began)
    if finished and after == {old}:
        kept = checkout.site.env["BERTH_HOME"].glob("kept/*/unfinished/edited/*")
        assert [path.read_text() for path in kept].count(new) == len(EDITED)
    assert (checkout.git("ls-files", "--others"), checkout.read("out")) == ("out", new)
    assert_sound(checkout)


@pytest.mark.parametrize("state", ["cold", "own", "adopted"])
def test_kill_at_seeded_system_calls(site, state):
    origin = site.repository("origin", EDITING_BUILD)
    origin.run("make", "show")

    def prepare(number):
        if state == "cold":
            site.env["BERTH_HOME"] = site.root / f"store-{number}"
            # To a new store, the result of an earlier one is the user's own file.
            (origin / "out").unlink()
        checkout = origin.worktree(f"w{number}") if state == "adopted" else origin
        checkout.write("in", f"round {number}\n")
        return checkout

    result, calls = traced_make(prepare(0), "edit")
    assert result.status == 0, result.stderr
    count, killed = rounds(16), 0
    for number, options in enumerate(kill_points(calls, count, state), 1):
        checkout = prepare(number)
        old = checkout.read(EDITED[0])
        result, _ = traced_make(checkout, "edit", *options)
        killed += was_killed(result)
        assert_recovers(checkout, old, f"round {number}\n", "finished" in result.stdout)
    assert killed >= count // 2
    assert origin.worktree("last").run("make", "show").stdout == "start\n"


@pytest.mark.parametrize("work", ["seal", "merge"])
def test_kill_while_a_layer_is_published(site, work):
    # A layer that outweighs the bottom one is merged with it.
    a = buildable(site, **{"bulk" if work == "merge" else "ballast": MEGABYTE})
    build(a)
    b = a.worktree("b")

    def commit_and_build(number, *options):
        a.write("in", f"round {number}\n")
        a.git("commit", "-qam", "Change")
        return traced_make(a, "show", *options)

    def is_sealed():
        return any(path.read_text() == a.read("in")
                   for path in store(site).glob("projects/*/snapshots/*/layer/workspace/in"))

    _, calls = commit_and_build(0)
    assert site.stage == "copy" or ("linkat" in calls) == (work == "merge")
    # Publishing takes a few locks and makes its directories, then links the draft's tree.
    first = calls.index("link") - 8
    count, killed = rounds(16), 0
    for number, options in enumerate(kill_points(calls, count, work, first), 1):
        killed += was_killed(commit_and_build(number, *options)[0])
        assert_sound(a)
        if number % 2:
            b.write("in", a.read("in"))
            build(b)
        assert build(a).start == "warm"
        assert_sound(a)
        if not is_sealed():
            # A workspace in which a run was cut short is never published.
            build(a, flags="--cold")
    assert killed >= count // 2
    report(a, "fsck", "--repair")
    assert report(a, "fsck")["findings"] == []


def test_killed_gc_is_finished_by_the_next(site):
    a = buildable(site)
    a.sh("make; echo precious > ~/note")
    words = ["gc", "--orphans", "--max-size", "0", "--apply"]

    def all_but_shared_volumes():
        return {item["path"] for item in items(a) if item["checkout"]}

    def collect(under, **options):
        return a.host(*under, BERTH, *words, **options)

    def orphan_and_collect(*options):
        gone = site.directory("gone", {".gitignore": "/out\n"})
        gone.sh("mkdir out ~/dir; touch out/file ~/dir/file; chmod 555 ~/dir")
        remove(gone)
        return traced(site, collect, *options)

    kept = all_but_shared_volumes()
    _, calls = orphan_and_collect()
    count, killed = rounds(20), 0
    for options in kill_points(calls, count, "gc"):
        killed += was_killed(orphan_and_collect(*options)[0])
        assert_sound(a)
        a.berth(*words)
        assert all_but_shared_volumes() == kept
        assert len(list(store(site).glob("checkouts/*"))) == 1
        assert a.sh("make; cat ~/note").stdout == "start\nprecious\n"
        assert report(a, "fsck")["findings"] == []
    assert killed >= count // 2
