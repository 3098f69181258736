"""A store of format 1, written by the last berth that had it, opens with nothing lost.

BERTH_RELEASED is the path of that berth. `./dev test` builds it from the history.
"""

import json
import os
import re
import signal

import pytest

from harness import BERTH, ORDINARY_UID, PAUSE, Site, both_stages
from process import ANY, FAILURE
from projects import MAKE, compiled_by_make, program_printing
from records import Record
from remotes import assert_built_here, assert_pulled, failure
from repositories import shallow_clone
from stores import assert_sound, items, rounds, store, without_leak_check

RELEASED = os.environ.get("BERTH_RELEASED", "")
VOLUMES = "--volume db:/data --shared-volume pool:/pool"
EVERYTHING = ["level.c", "main.c"]
# The calls that change the disk or take a lock.
WRITING_CALLS = ("/^(rename|unlink|mkdir|rmdir|link|symlink|f?chmod|p?write|f(data)?sync|syncfs"
                 "|flock)")

pytestmark = pytest.mark.skipif(not RELEASED, reason="needs BERTH_RELEASED")


@pytest.fixture
def site():
    """Without the store that the usual fixture prepares, which is of the present format."""
    with Site(os.geteuid() or ORDINARY_UID) as site:
        yield site


def old(directory, *args, **options):
    return directory.host(RELEASED, *args, **options)


def old_start(checkout, script, flags="", under=(), **options):
    stage = ["--stage", checkout.site.stage] if checkout.site.stage else []
    return checkout.spawn(*under, RELEASED, "run", *stage, *flags.split(), "--",
                          "sh", "-ec", script, **options)


def old_sh(checkout, script, flags="", **options):
    return old_start(checkout, script, flags, **options).finish()


def old_make(checkout, flags="", **options):
    stage = ["--stage", checkout.site.stage] if checkout.site.stage else []
    return old(checkout, "run", *stage, *flags.split(), "--", "make", **options)


def settle(site):
    """Waits for the old berth's upkeep."""
    old(site.root, "state")
    assert format_of(site) == 1


def format_of(site):
    return int((store(site) / "format").read_text().split()[-1])


def assert_upgraded(checkout):
    assert_sound(checkout)
    assert format_of(checkout.site) == 2


def test_volumes(site, project):
    sibling = project.worktree("b")
    old_sh(project, "echo own > /data/f; echo shared > /pool/f; echo home > ~/f", VOLUMES)
    old_sh(sibling, "echo sibling > /data/f", VOLUMES)
    assert project.sh("cat /data/f /pool/f ~/f", flags=VOLUMES).stdout == "own\nshared\nhome\n"
    assert sibling.sh("cat /data/f /pool/f; ls ~", flags=VOLUMES).stdout == "sibling\nshared\n"
    assert {item["status"] for item in items(project)} <= {"CURRENT", "LIVE", "SHARED"}
    assert_upgraded(project)


def test_record_with_its_log(site, project):
    old(site.root, "record", "write", "notes/a", input="one")
    old(site.root, "record", "write", "notes/a", input="two")
    old(site.root, "record", "write", "notes/key", "--label", "restricted", input="secret")
    old_sh(project, "cat /berth/record/notes/a", "--record notes --record-mode render")
    reports = [("record", verb, "--json") for verb in ("list", "log")]
    before = [json.loads(old(site.root, *words).stdout)["items"] for words in reports]
    assert all(before)
    assert [json.loads(site.root.berth(*words).stdout)["items"] for words in reports] == before
    record = Record(site)
    assert (record.get("notes/a"), record.get("notes/a", "--version", "1")) == ("two", "one")
    assert_upgraded(project)


def test_outputs_keep_their_label(site, project):
    old(site.root, "record", "write", "notes/key", "--label", "restricted", input="secret")
    cleared = "--record notes --clearance restricted --record-mode render"
    old_sh(project, "mkdir out; cp /berth/record/notes/key out/key", cleared)
    assert project.sh("cat out/key", flags=cleared).stdout == "secret"
    assert not (project / "out/key").exists()
    assert not project.worktree("b").holds("out/key")


def test_trust(project, data):
    project.write("berth.yaml", f"read_only: [{data.path}]\n")
    project.commit()
    old(project, "trust", "--yes")
    assert project.run("cat", data / "file").stdout == "content\n"
    project.write("berth.yaml", f"read_write: [{data.path}]\n")
    assert "berth trust" in project.run("true", status=FAILURE).notices


EVERY_KEY = f"""
read_only: [docs, /usr/share]
read_write: [../out]
deny: [secrets, "**/*.pem"]
env: [TOKEN, MODE=test]
volumes: ["db:/data"]
shared_volumes: ["pool:/pool"]
input: [.env]
outputs: [/coverage]
export: [dist]
stage: copy
path: /src
remap: never
report: report.json
max_size: 20G
remote: file:///nowhere
trusted_keys: ["ed25519:{'A' * 43}="]
system: debian
remote_timeout: 9s
record: [notes]
record_write: [notes]
replay: some-run
limits: {{timeout: 1h, memory: 1G, pids: 100}}
"""
SWITCHES = "net write_back share cold live quiet push dirty".split()


@pytest.mark.parametrize("user", ["", "share: false\nwrite_back: false\nlimits: {timeout: 1m}\n"])
@pytest.mark.parametrize("switch, label, rest", [
    ("true", "restricted", "backend: shim\nrecord_mode: render\n"),
    ("false", "public", "backend: namespaces\nrecord_mode: live\n")])
def test_approval_of_every_key_is_the_same(site, project, user, switch, label, rest):
    def approvals():
        return {path.name: json.loads(path.read_text()) for path in store(site).glob("trust/*/*")}

    site.home.write(".config/berth/config.yaml", user)
    project.write("berth.yaml", EVERY_KEY + rest + "".join(
        [f"{key}: {switch}\n" for key in SWITCHES]
        + [f"{key}: {label}\n" for key in ("ceiling", "clearance", "net_ceiling")]))
    old(project, "trust", "--yes")
    released = approvals()
    assert len(released) == 1
    project.berth("trust")
    project.host("rm", "-r", store(site) / "trust")
    project.berth("trust", "--yes")
    assert approvals() == released


def test_kept_files(site, project):
    old_sh(project, "echo new > docs/notes.txt")
    assert site.kept("replaced") == {"docs/notes.txt": "notes\n"}
    project.run("make")
    project.berth("fsck", "--repair")
    assert site.kept("replaced") == {"docs/notes.txt": "notes\n"}


def test_no_share(project):
    old_make(project, "--no-share")
    assert compiled_by_make(project.run("make")) == []
    project.write("main.c", program_printing("two"))
    project.commit()
    project.run("make")
    assert compiled_by_make(project.worktree("b").run("make")) == EVERYTHING


@both_stages
@pytest.mark.parametrize("history", ["sealed", "unsealed", "without git"])
def test_outputs_open_whole_and_results_come_out(site, history):
    checkout = (site.directory if history == "without git" else site.repository)("a", MAKE)
    old_make(checkout)
    word = "one"
    if history == "unsealed":
        word = "two"
        checkout.write("main.c", program_printing(word))
        old_make(checkout)
    old_sh(checkout, "mkdir -p out/empty node_modules/p; echo data > out/db; ln -s db out/link; "
                     "echo code > node_modules/p/index.js; echo cached > /berth/cache/file")
    assert not (checkout / "app").exists()

    assert compiled_by_make(checkout.run("make")) == []
    assert checkout.host("./app").stdout == f"{word}\n"
    assert checkout.read("out/link") == "data\n" and (checkout / "out/empty").is_dir()
    assert not (checkout / "main.o").exists() and not (checkout / "node_modules/p").exists()
    assert checkout.sh("cat out/db node_modules/p/index.js /berth/cache/file").stdout == (
        "data\ncode\ncached\n")
    assert_upgraded(checkout)


@both_stages
def test_edits_since_the_last_old_run_count(project):
    old_make(project)
    project.write("main.c", program_printing("two"))
    (project / "docs/notes.txt").unlink()
    assert compiled_by_make(project.run("make")) == ["main.c"]
    assert project.host("./app").stdout == "two\n"
    assert not project.holds("docs/notes.txt") and not (project / "docs/notes.txt").exists()


@both_stages
def test_old_build_is_not_adopted_but_continues_in_its_own_checkout(project):
    """Nothing records what it read and ran."""
    old_make(project)
    sibling = project.worktree("b")
    result = sibling.run("make")
    assert (result.start, compiled_by_make(result)) == ("cold", EVERYTHING)
    assert sibling.host("./app").stdout == "one\n"
    assert compiled_by_make(project.run("make")) == []
    assert project.host("./app").stdout == "one\n"
    assert_upgraded(sibling)


@both_stages
def test_state_under_other_variables_is_not_lost(project):
    first, second = {"CFLAGS": "-O1"}, {"CFLAGS": "-O2"}
    old_make(project, env=first)
    old_sh(project, "mkdir out; echo only-copy > out/first", env=first)
    old_make(project, env=second)
    assert compiled_by_make(project.run("make", env=second)) == []
    found = [path.read_text() for path in store(project.site).rglob("out/first")]
    assert "only-copy\n" in found
    assert compiled_by_make(project.worktree("b").run("make", env=first)) == EVERYTHING
    assert_upgraded(project)


@both_stages
def test_files_exported_earlier_are_kept_in_step(site, project):
    old_make(project)
    old(project, "export", "app")
    old(project, "export", "level")
    old_sh(project, "mkdir -p out/deep; echo one > out/deep/report")
    old(project, "export", "out")
    project.write("level", "the user's\n")
    project.write("main.c", program_printing("two"))
    project.sh("make; echo two > out/deep/report")
    assert project.host("./app").stdout == project.read("out/deep/report") == "two\n"
    assert project.read("level") == "the user's\n"
    assert_upgraded(project)


def kill_unfinished(checkout):
    script = f"echo half > docs/notes.txt; echo new > new.txt; mkdir out; echo x > out/db; {PAUSE}"
    old_start(checkout, script).expect("paused").kill()


def kill_finished(checkout):
    """Kills the old berth as it is about to replace the checkout's file."""
    result = old_start(checkout, "echo whole > docs/notes.txt; echo new > new.txt", under=[
        "strace", "-o", checkout.site.root / "old.log", "-P", checkout / "docs",
        "-e", "trace=renameat2", "-e", "inject=renameat2:signal=KILL"]).finish(status=ANY)
    assert result.status == -signal.SIGKILL and checkout.read("docs/notes.txt") == "notes\n"


def assert_unfinished_is_kept(checkout):
    assert checkout.sh("cat docs/notes.txt out/db").stdout == "notes\nx\n"
    assert checkout.git("status", "--porcelain") == ""
    assert checkout.site.kept("unfinished").items() >= {
        "docs/notes.txt": "half\n", "new.txt": "new\n"}.items()


def assert_finished_is_written_back(checkout):
    assert checkout.sh("cat docs/notes.txt new.txt").stdout == "whole\nnew\n"
    assert (checkout.read("docs/notes.txt"), checkout.read("new.txt")) == ("whole\n", "new\n")
    assert checkout.git("ls-files", "--others", "--exclude-standard") == "new.txt"


@both_stages
@pytest.mark.parametrize("kill, check", [(kill_unfinished, assert_unfinished_is_kept),
                                         (kill_finished, assert_finished_is_written_back)])
def test_edits_of_a_killed_run_are_not_lost(project, kill, check):
    old_make(project)
    kill(project)
    check(project)
    assert compiled_by_make(project.run("make")) == []
    assert_upgraded(project)


@both_stages
def test_edits_of_a_killed_second_run_are_not_lost(site, project):
    first = old_start(project, PAUSE).expect("paused")
    old_start(project, f"echo half > docs/notes.txt; {PAUSE}").expect("paused").kill()
    first.finish("\n")
    assert project.sh("cat docs/notes.txt").stdout == "notes\n"
    assert site.kept("unfinished") == {"docs/notes.txt": "half\n"}
    assert_upgraded(project)


def test_store_in_use_is_refused_untouched(site, project):
    idle = project.worktree("b")
    old_make(idle)
    running = old_start(project, f"{PAUSE}; echo new > docs/notes.txt").expect("paused")
    checkouts = store(site) / "checkouts"
    before = site.root.fingerprint(checkouts)
    assert "still using" in idle.run("true", status=FAILURE).notices
    assert site.root.fingerprint(checkouts) == before and format_of(site) == 1
    running.finish("\n")
    assert project.read("docs/notes.txt") == "new\n"
    assert compiled_by_make(idle.run("make")) == []
    assert_upgraded(project)


def test_old_berth_refuses_an_upgraded_store(site, project):
    old_make(project)
    project.run("make")
    assert "newer berth" in old(project, "run", "--", "true", status=FAILURE).stderr


def test_remote_that_the_old_berth_pushed_to_is_a_named_miss_until_the_next_push(site, project):
    def new_machine(name):
        site.env["BERTH_HOME"] = site.root / f"store-{name}"
        return project.clone(name)

    remote = f"--remote file://{site.root.mkdir('remote')}"
    old_make(project, f"{remote} --push")
    assert list((site.root / "remote").rglob("refs/*"))

    clone = new_machine("b")
    assert "format 1" in failure(clone, "pull", remote)
    assert_built_here(clone.run("make", flags=f"{remote} --push"))
    assert clone.passed_over() == {"format"}
    assert "format 1" in clone.berth("explain").stdout
    assert_upgraded(clone)

    clone = new_machine("c")
    assert_pulled(clone.run("make", flags=remote))
    assert clone.host("./app").stdout == "one\n"
    assert_upgraded(clone)


def test_old_berth_may_run_after_a_killed_migration(site, project):
    old_make(project)
    settle(site)
    site.root.host("strace", "-o", "log", "-e", "inject=syncfs:signal=KILL", BERTH, "state",
                   env=without_leak_check(site), status=-signal.SIGKILL)
    project.write("main.c", program_printing("two"))
    old_make(project)
    assert project.sh("make -s; ./app").stdout == "two\n"
    assert_upgraded(project)


def layout(site):
    """What a migration moves. A snapshot's id is random, and a kill may leave a temporary."""
    paths = (str(path.relative_to(store(site))) for top in ("checkouts", "projects")
             for path in (store(site) / top).rglob("*"))
    return sorted(re.sub(r"snapshots/\w+", "snapshots/ID", path) for path in paths
                  if not re.search(r"/(lock|member|manifest.json)\.\w{6}$", path))


@pytest.mark.timeout(600)
def test_migration_killed_at_each_system_call_is_finished(site, project):
    killed = project.worktree("killed")
    old_sh(project, "mkdir out; echo first > out/first", env={"CFLAGS": "-O1"})
    old_sh(project, "echo again >> out/first", env={"CFLAGS": "-O1"})
    old_make(project)
    old_sh(project, "mkdir -p out; echo data > out/db; echo home > ~/note")
    kill_unfinished(killed)
    settle(site)
    site.root.host("sh", "-c", "chmod -R u+rwX store/checkouts/*/states/*/work; cp -a store saved")

    def migrate(*options):
        site.root.host("sh", "-ec", "chmod -R u+rwX store; rm -r store; cp -a saved store")
        status = site.root.host("strace", "-o", "log", "-e", f"trace={WRITING_CALLS}", *options,
                                BERTH, "record", "list", env=without_leak_check(site),
                                status=ANY).status
        return status, re.findall(r"^(\w+)\(", site.root.read("log"), re.MULTILINE)

    _, calls = migrate()
    expected = layout(site)
    # After the flush, three calls replace the file "format". The rest are the command's own.
    del calls[calls.index("syncfs") + 4:]
    for point, call in enumerate(calls):
        print(f"kill at call {point}, {call}")
        nth = calls[:point + 1].count(call)
        assert migrate("-e", f"inject={call}:signal=KILL:when={nth}")[0] == -signal.SIGKILL
        site.root.berth("record", "list")
        assert format_of(site) == 2
        assert layout(site) == expected
        if point % (16 // rounds(4)) == 0:
            assert project.sh("make -q; cat out/db ~/note").stdout == "data\nhome\n"
            assert_unfinished_is_kept(killed)
            assert_sound(project)
            for checkout in (project, killed):
                checkout.git("clean", "-qxfd")


@pytest.mark.parametrize("first", ["b", "c"])
def test_project_that_was_named_with_credentials_keeps_its_volumes_and_trust(site, first):
    project = site.repository("a", {"berth.yaml": "net: true\n"})
    project.commit()
    clones = {name: shallow_clone(project, name, f"https://ci:{token}@example.invalid/a")
              for name, token in [("b", "one"), ("c", "one"), ("d", "two")]}
    old(clones["b"], "trust", "--yes")
    old_sh(clones["b"], "echo kept >/pool/f", VOLUMES)
    for name in first, "d", "b":
        assert clones[name].run("cat", "/pool/f", flags=VOLUMES).stdout == "kept\n"
