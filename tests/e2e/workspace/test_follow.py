"""Under --follow, edits cross in both directions while the command runs."""

import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

from edits import LIST, listing, parse_listing
from harness import Checkout, both_stages_and_shim, wait_until
from process import ANY
from records import Record
from stores import assert_sound, rounds
from walks import WAYS, Walk, assert_same

LOOP = 'echo ready; while read -r line; do (set -e; eval "$line") 2>&1; echo "=$?="; done'


class Inside:
    """A run under --follow that takes one line of shell after another."""

    def __init__(self, checkout, flags="", **options):
        self.checkout = checkout
        self.process = checkout.start("sh", "-c", LOOP, flags=f"--follow {flags}", **options)
        self.process.expect("ready\n")

    def __call__(self, line):
        output = self.process.send(line + "\n").read_until("=")
        assert self.process.read_until("=\n") == "0", f"{line}: {output}"
        return output

    def sees(self, name, content):
        wait_until(lambda: self(f"cat {name} 2>/dev/null || :") == content)

    def shows(self, name, content):
        path = self.checkout / name
        wait_until(lambda: path.exists() and path.read_text() == content)

    def settle(self):
        """Returns once a round in each direction has begun and ended."""
        self("echo there > marker")
        self.shows("marker", "there\n")
        (self.checkout / "marker").unlink()
        self.sees("marker", "")

    def signal_follower(self, number):
        """The launcher's other child is the sandbox's init, which it starts later."""
        pid = self.process.popen.pid
        follower = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
        os.kill(int(follower), number)
        return Path(f"/proc/{follower}")

    def finish(self, status=0):
        return self.process.finish(status=status)


@both_stages_and_shim
def test_edits_come_in_and_edits_and_results_go_out(text):
    inside = Inside(text)
    text.write("a", "v2\n")
    inside.sees("a", "v2\n")
    inside("make; mkdir new; echo made > new/file")
    inside.shows("out/a", "v2\n")
    inside.shows("new/file", "made\n")
    (text / "new/file").unlink()
    inside.sees("new/file", "")
    inside("mkfifo new/pipe")
    (text / "new").rmdir()
    wait_until(lambda: inside("ls -d new 2>/dev/null || :") == "")
    assert not (text / "out/a.o").exists()
    assert inside.finish().notices == ""
    assert text.sh("make -q; test ! -e new").stdout == ""
    assert_sound(text)


def test_without_the_flag_nothing_crosses(text):
    follows = Inside(text.worktree("b"))
    run = text.paused("echo made > new", "cat a")
    text.write("a", "v2\n")
    follows.settle()
    assert not (text / "new").exists()
    assert run.finish("\n").stdout == "paused\nv1\n"


def test_save_by_rename_wakes_a_watcher(text):
    watch = ('require("fs").watch(".", (_, name) => name == "a" && '
             'console.log(require("fs").readFileSync("a", "utf8"))); console.log("watching")')
    run = text.start("node", "-e", watch, flags="--follow",
                     env={"PATH": os.environ["PATH"]}).expect("watching")
    for version in ("v2", "v3"):
        text.write("a.tmp", f"{version}\n").rename(text / "a")
        run.expect(version)


def test_checkout_of_many_files_that_overflows_the_queue(text):
    """The follower is stopped meanwhile, so the kernel has to drop events."""
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    text.host("sh", "-ec", "mkdir -p many/deep; cd many; seq 2000 | xargs touch; echo x > deep/x")
    many = text.commit()
    text.git("checkout", "-q", "HEAD~")
    inside = Inside(text)
    inside.settle()
    inside.signal_follower(signal.SIGSTOP)
    for number in range(limit + 1):
        os.utime(text / ("a", "Makefile")[number % 2])
    text.git("checkout", "-q", many)
    inside.signal_follower(signal.SIGCONT)
    wait_until(lambda: inside("ls many 2>/dev/null | wc -l; git rev-parse HEAD") ==
               f"2001\n{many}\n")
    text.write("many/deep/x", "y\n")
    inside.sees("many/deep/x", "y\n")
    text.git("checkout", "-qf", "HEAD~")
    wait_until(lambda: inside("ls -d many 2>/dev/null | wc -l") == "0\n")
    assert inside.finish().notices == ""


def test_each_conflict_keeps_the_commands_version(site, text):
    inside = Inside(text)
    for version in ("one", "two"):
        inside.settle()
        inside.signal_follower(signal.SIGSTOP)
        inside(f"echo command {version} > a")
        text.write("a", f"user {version}\n")
        inside.signal_follower(signal.SIGCONT)
        inside.sees("a", f"user {version}\n")
    assert "'a'" in inside.finish(status=ANY).notices and text.read("a") == "user two\n"
    kept = {path.read_text() for path in (site.root / "store").glob("kept/*/*/a")}
    assert {"command one\n", "command two\n"} <= kept


@pytest.mark.parametrize("edit, kept", [("echo command > .gitignore", {".gitignore": "command\n"}),
                                        ("rm .gitignore", {})])
def test_conflict_that_is_met_on_the_way_in(site, text, edit, kept):
    """A change to the ignore rules waits, so no sync out meets this conflict."""
    inside = Inside(text)
    inside(edit)
    text.write(".gitignore", "user\n")
    inside.sees(".gitignore", "user\n")
    assert "conflict: '.gitignore'" in inside.finish(status=125).notices
    assert (site.kept("conflicts"), site.kept("discarded")) == (kept, {})


def test_conflict_that_a_joining_run_meets(site, text):
    first = text.paused("echo command > a")
    text.write("a", "user\n")
    assert "conflict: 'a'" in text.sh("grep user a", status=125).notices
    first.finish("\n")
    assert (site.kept("conflicts"), text.read("a")) == ({"a": "command\n"}, "user\n")


def test_write_that_no_round_has_seen_is_not_overwritten(site, text):
    """Nothing reports a write through a link in a directory that is not watched."""
    inside = Inside(text)
    inside("mkdir node_modules; ln a node_modules/a")
    inside.settle()
    time.sleep(0.15)  # lets the follower deal with all that it has heard
    inside.signal_follower(signal.SIGSTOP)
    inside("echo command > node_modules/a")
    text.write("a", "user\n")
    inside.signal_follower(signal.SIGCONT)
    inside.sees("a", "user\n")
    inside.finish(status=125)
    assert site.kept("conflicts") == {"a": "command\n"}


@pytest.mark.parametrize("mishap", ["rm {workspace}/brief", "exit 128"])
def test_mishap_in_the_middle_of_a_round_is_made_good_in_silence(site, text, mishap):
    """Between the collect and the copy, a round asks the host's git about each new hidden file."""
    git = site.root.write("bin/git", f"""#!/bin/sh
        case "$*" in *"-C {text.path} "*check-ignore*) if [ -e a.pause ] && rm a.pause; then
            {mishap.format(workspace=site.root / "store/mount/workspace")}; fi;; esac
        exec {shutil.which("git")} "$@"
        """)
    git.chmod(0o755)
    text.write(".git/info/exclude", "a.pause\n")
    text.write("a.pause", "")
    inside = Inside(text, env={"PATH": f"{git.parent}:{site.env['PATH']}"})
    inside.signal_follower(signal.SIGSTOP)
    inside("echo x | tee brief .hidden")
    inside.signal_follower(signal.SIGCONT)
    inside.shows(".hidden", "x\n")
    assert inside.finish().notices == "" and not (text / "a.pause").exists()


@pytest.mark.parametrize("move", ["git -C a worktree move ../b ../c", "mv b c"])
def test_moved_checkout_is_followed(site, text, move):
    text.write("berth.yaml", "deny: ['*.pem']\n")
    text.commit()
    inside = Inside(text.clone("b") if move.startswith("mv") else text.worktree("b"), "--git-write")
    inside.settle()
    inside.signal_follower(signal.SIGSTOP)
    site.root.host("sh", "-c", move)
    inside.signal_follower(signal.SIGCONT)
    moved = inside.checkout = Checkout(site, site.root / "c")
    moved.write("new/x", "user\n")
    inside.sees("new/x", "user\n")
    inside(": > berth.yaml")
    inside.sees("berth.yaml", "deny: ['*.pem']\n")
    inside("echo v2 > a; git add -A; git -c user.name=A -c user.email=a@a.test commit -qm inside")
    assert "has stopped" not in inside.finish(status=125).notices
    assert (moved.git("log", "-1", "--format=%s"), moved.git("status", "-s")) == ("inside", "")


def test_conflict_fails_the_run_and_holds_no_commit_back(text):
    inside = Inside(text, "--git-write")
    inside.settle()
    text.write("berth.yaml", "deny: [secret]\n")
    inside.sees("berth.yaml", "deny: [secret]\n")
    inside(": > berth.yaml")
    inside.sees("berth.yaml", "deny: [secret]\n")
    inside("echo v2 > a; git add -A; git -c user.name=A -c user.email=a@a.test commit -qm inside")
    assert "would loosen" in inside.finish(status=125).notices
    assert (text.git("log", "-1", "--format=%s"), text.git("status", "-s")) == ("inside", "")


def test_only_the_users_version_of_a_growing_source_is_kept(site, text):
    inside = Inside(text)
    for number in range(2, 5):
        inside(f"echo v{number} > next; mv next a")
        inside.shows("a", f"v{number}\n")
    inside.finish()
    assert [path.read_text() for path in (site.root / "store").glob("kept/*/*/a")] == ["v1\n"]


def test_denied_and_ignored_files_stay_out_unless_lent(text):
    text.write("lent.log", "old\n")
    text.write(".git/info/exclude", "*.log\n")
    inside = Inside(text, "--deny '*.pem' --input lent.log")
    text.populate({"new.pem": "secret\n", "new.log": "secret\n", "lent.log": "new\n"})
    inside.sees("lent.log", "new\n")
    inside("echo planted > other.pem")
    inside.settle()
    assert inside("cat new.pem new.log 2>/dev/null || :") == ""
    assert not (text / "other.pem").exists()


def test_command_cannot_lift_an_ignore_rule_while_it_runs(text):
    rules = text.read(".gitignore") + "token\n.envrc\n"
    text.populate({".gitignore": rules, "token": "secret\n"}).commit()
    inside = Inside(text)
    inside("cp .gitignore /tmp/rules; : > .gitignore; echo planted > .envrc; echo x > .visible")
    inside.shows(".visible", "x\n")
    text.write("new", "to have it scanned\n")
    inside.settle()
    assert inside("cat token 2>/dev/null || :") == ""
    inside("cp /tmp/rules .gitignore; echo more >> .gitignore")
    inside.finish()
    assert not (text / ".envrc").exists() and text.read(".gitignore") == rules + "more\n"


def test_link_that_replaces_a_directory_with_ignore_rules_waits_with_them(text):
    text.populate({"d/.gitignore": "x\n", "d/file": "1\n"}).commit()
    inside = Inside(text)
    inside("rm -r d; ln -s a d")
    inside.settle()
    assert inside.finish().notices == "" and os.readlink(text / "d") == "a"


def test_saving_the_ignore_rules_lets_no_secret_in(text):
    rules = text.read(".gitignore") + "token\n"
    text.populate({".gitignore": rules, "token": "secret\n"})
    inside = Inside(text)
    inside.settle()
    inside("(until [ -e token ] || [ -e back2 ]; do sleep .005; done; ls > /tmp/seen) >/dev/null &")
    for _ in range(5):
        text.write(".gitignore", "")
        time.sleep(0.02)
        text.write(".gitignore", rules)
    text.write("back2", "")
    wait_until(lambda: "a" in inside("cat /tmp/seen 2>/dev/null || :"))
    assert "token" not in inside("cat /tmp/seen")
    text.write(".gitignore", "")
    inside.sees("token", "secret\n")


@pytest.mark.parametrize("moves", [False, True])
def test_build_is_shared_unless_its_sources_moved(text, moves):
    command = ("make", "--eval",
               "wait: out/a; @echo waiting; read -r name; until test -e $$name; do :; done", "wait")
    run = text.start(*command, flags="--follow").expect("waiting")
    wait_until((text / "out/a").exists)
    if moves:
        text.write("README.md", "new\n")
    run.finish("README.md\n" if moves else "a\n")
    second = text.worktree("b").run(*command, input="a\n")
    assert second.start == ("cold" if moves else "warm")


def test_private_copy_follows_and_gives_up_its_results(text):
    other = text.paused(flags="--deny x")
    inside = Inside(text)
    text.write("a", "v2\n")
    inside.sees("a", "v2\n")
    inside("make")
    inside.shows("out/a", "v2\n")
    assert "private copy" in inside.finish().notices
    other.finish("\n")
    assert text.sh("cat out/a").stdout == "v2\n"


def test_without_write_back_edits_only_come_in(text):
    inside = Inside(text, "--no-write-back")
    inside("echo made > new")
    text.write("a", "v2\n")
    inside.sees("a", "v2\n")
    assert inside("cat new") == "made\n"
    inside.finish()
    assert not (text / "new").exists()


def test_results_of_a_run_with_the_record_wait_for_its_label(site, text):
    with Record(site) as record:
        record.write("hr/pay", "secret\n", "--label internal")
        inside = Inside(text, "--record hr --record-mode render")
        inside("mkdir out; cat /berth/record/hr/pay > out/pay")
        inside.settle()
        inside.finish()
    assert not (text / "out/pay").exists()


def test_follower_ends_with_a_killed_run(text):
    inside = Inside(text)
    inside("echo v2 > a")
    inside.shows("a", "v2\n")
    follower = inside.signal_follower(signal.SIGSTOP)
    inside("echo half > a")
    inside.process.kill()
    wait_until(lambda: not follower.exists() or "zombie" in (follower / "status").read_text())
    assert text.sh("cat a").stdout == "v2\n"
    assert_sound(text)


def test_two_followers_and_a_build_share_the_workspace(text):
    first, second = Inside(text), Inside(text)
    text.write("a", "v2\n")
    second.sees("a", "v2\n")
    assert text.sh("make; cat out/a").stdout == "built\nv2\n"
    first.finish()
    second("echo v3 > a; make")
    second.shows("out/a", "v3\n")
    assert second.finish().notices == ""
    assert_sound(text)


def test_changes_cross_without_inotify(site, text):
    site.mount("echo 0 > /proc/sys/user/max_inotify_watches")
    inside = Inside(text)
    inside.settle()
    assert "max_user_watches" in inside.finish().notices


def test_config_key_needs_trust_and_shows_in_the_policy(text):
    text.write("berth.yaml", "follow: true\n")
    assert "berth trust" in text.run("true", status=125).stderr
    text.berth("trust", "--yes")
    assert "follow=true" in text.berth("policy").stdout
    run = text.paused("echo made > new")
    wait_until((text / "new").exists)
    run.finish("\n")


def soon(compare):
    """Repeats an assertion until it holds, and shows its failure if it never does."""
    deadline = time.monotonic() + 15
    while True:
        try:
            return compare()
        except (AssertionError, FileNotFoundError, NotADirectoryError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


@pytest.mark.parametrize("way", WAYS)
def test_followed_checkout_behaves_as_a_plain_directory(site, way):
    """The differential test's walk, in one run. The follower sees each of the user's steps whole,
    since the twin does."""
    walk = Walk(site, WAYS[way], f"follow {way} {os.environ.get('BERTH_SEEDS')}")
    inside, twin = Inside(walk.checkout, WAYS[way]), walk.twin
    try:
        for _ in range(int(os.environ.get("BERTH_STEPS", rounds(25)))):
            if walk.random.random() < 0.5:
                walk.log.append(f"run: {(script := walk.draw_command())}")
                inside(script)
            else:
                used_git = walk.random.random() < 0.3
                inside.signal_follower(signal.SIGSTOP)
                walk.as_user(walk.draw_git if used_git else walk.draw_edit, used_git)
                inside.signal_follower(signal.SIGCONT)
            inside.settle()
            twin.come_out()
            soon(lambda: assert_same("the workspace", parse_listing(
                inside(LIST).removesuffix("listed\n")), twin.inside()))
            soon(lambda: assert_same("the checkout", twin.outside(), twin.host))
        walk.finish(inside.process)
        walk.look()
        assert_sound(walk.checkout)
    except BaseException:
        print("\n".join(walk.log), inside.process.kill().stderr)
        raise


def test_edits_on_both_sides_at_once_all_arrive(text):
    """Each side has its own files, so nothing conflicts, and no round is ever waited for."""
    draw = random.Random(1)
    inside = Inside(text)
    expected = {}
    for number in range(rounds(150)):
        side = draw.choice(["user", "command"])
        path = f"{side}/{draw.randrange(3)}/{draw.randrange(4)}"
        script = draw.choice([f"echo {number} > {path}", f"rm -f {path}",
                              f"echo {number} > {path}.new; mv {path}.new {path}"])
        script = f"mkdir -p {os.path.dirname(path)}; {script}"
        inside(script) if side == "command" else text.host("sh", "-ec", script)
        expected[path] = None if "rm -f" in script else f"{number}\n"
        time.sleep(draw.choice([0, 0, 0.01]))
    expected = {path: content for path, content in expected.items() if content}
    soon(lambda: assert_same("the workspace", parse_listing(inside(LIST).removesuffix("listed\n")),
                             listing(text.path)))
    assert inside.finish().notices == ""
    assert {path: text.read(path) for path in text.files() if "/" in path} == expected
