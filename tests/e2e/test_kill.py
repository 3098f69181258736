"""SIGKILL leaves the checkout whole and the next run right, and loses no finished edit."""

import random
import re
import signal

import pytest

from harness import both_stages, wait_until
from process import ANY
from projects import compiled_by_make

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


def test_killed_run_is_dropped_back_to_the_last_seal(project):
    project.run("make")
    project.paused("echo half-written > app").kill()
    result = project.run("make")
    assert (result.start, compiled_by_make(result)) == ("warm", [])
    assert project.run("./app").stdout == "one\n"


def test_edits_of_an_unfinished_command_are_set_aside(site, project):
    before = project.fingerprint()
    project.paused("echo half > main.c; echo new > docs/new.txt").kill()
    result = project.sh("make -s; ./app")
    assert result.stdout == "one\n" and "unfinished" in result.notices
    assert project.fingerprint() == before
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


def traced_edit(checkout, *options):
    """Runs `make edit` with berth's first process, and no other, under strace."""
    log = checkout.site.root / "strace.log"
    # LeakSanitizer needs ptrace for itself.
    env = {"ASAN_OPTIONS": checkout.site.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    result = checkout.run("make", "edit", env=env, status=ANY,
                          under=["strace", "-o", log, "-e", f"trace={WRITING_CALLS}", *options])
    return result, re.findall(r"^(\w+)\(", log.read_text(errors="replace"), re.MULTILINE)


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
    assert checkout.git("ls-files", "--others") == ""


@pytest.mark.parametrize("state", ["cold", "own", "adopted"])
def test_kill_at_seeded_system_calls(site, state):
    origin = site.repository("origin", EDITING_BUILD)
    origin.run("make", "show")

    def prepare(number):
        if state == "cold":
            site.env["BERTH_HOME"] = site.root / f"store-{number}"
        checkout = origin.worktree(f"w{number}") if state == "adopted" else origin
        checkout.write("in", f"round {number}\n")
        return checkout

    result, calls = traced_edit(prepare(0))
    assert result.status == 0, result.stderr
    # One point from each slice of the run, so that every phase is hit.
    rounds, generator, killed = 10, random.Random(state), 0
    for number in range(1, rounds + 1):
        point = int((number - generator.random()) * len(calls) / rounds) % len(calls)
        call = calls[point]
        nth = calls[:point + 1].count(call)
        print(f"round {number}: kill at {call} #{nth}")
        checkout = prepare(number)
        old = checkout.read(EDITED[0])
        result, _ = traced_edit(checkout, "-e", f"inject={call}:signal=KILL:when={nth}")
        assert result.status in (0, -signal.SIGKILL), result.stderr
        killed += result.status != 0
        assert_recovers(checkout, old, f"round {number}\n", "finished" in result.stdout)
    assert killed >= rounds // 2
    assert origin.worktree("last").run("make", "show").stdout == "start\n"
