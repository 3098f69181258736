"""Job control and terminal modes, under a real interactive shell on a pty.

Commands live in script files, so that the echo of what is typed never passes for their output.
"""

import fcntl
import os
import struct
import termios
from pathlib import Path

import pytest

from harness import BERTH, wait_until

PROMPT = "prompt> "
RUN = "berth run -q --"
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Shell:
    def __init__(self, checkout, *argv):
        self.checkout = checkout
        env = {"PS1": PROMPT, "TERM": "dumb", "PATH": f"{os.path.dirname(BERTH)}:/usr/bin:/bin"}
        self.process = checkout.spawn(*argv, "-i", terminal=True, env=env).expect(PROMPT)
        self.send, self.expect = self.process.send, self.process.expect

    def enter(self, line, **scripts):
        self.checkout.populate(scripts)
        return self.send(f"{line}\n")

    def assert_status(self, status):
        self.expect(PROMPT).send('echo "status=$?."\n').expect('$?."').expect("status=")
        assert self.process.read_until(".") == str(status)
        self.expect(PROMPT)

    def modes(self):
        return termios.tcgetattr(self.process.terminal)

    def resize(self, rows, columns):
        fcntl.ioctl(self.process.terminal, termios.TIOCSWINSZ,
                    struct.pack("4H", rows, columns, 0, 0))

    def states(self, program):
        """The scheduler's state letter for each descendant of the shell that has this name."""
        found, pids = [], [self.process.popen.pid]
        for pid in pids:
            try:
                name, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")
                pids += Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            except OSError:
                continue
            if name.endswith(f"({program}"):
                found.append(rest[0])
        return found


@pytest.fixture
def bash(project):
    return Shell(project, "bash", "--norc", "--noprofile")


def test_ctrl_c_runs_the_handler_and_its_status_is_returned(bash):
    job = "trap 'echo handled; exit 7' INT; echo ready; while :; do sleep 0.05; done"
    bash.enter(f"{RUN} sh job", job=job).expect("ready").send(CTRL_C).expect("handled")
    bash.assert_status(7)


@pytest.mark.parametrize("redirection", ["", "< /dev/null", "| cat"],
                         ids=["plain", "no-stdin", "pipeline"])
@pytest.mark.parametrize("caller", ["bash", "sh"])
def test_ctrl_c_reaches_the_calling_script(bash, project, caller, redirection):
    script = f"{RUN} sh job {redirection}\ntouch continued\n"
    bash.enter(f"{caller} script", script=script, job="echo ready; exec sleep 1000")
    bash.expect("ready").send(CTRL_C)
    bash.assert_status(130)
    assert not (project / "continued").exists()


def test_ctrl_c_keeps_the_state_and_writes_back(bash, project):
    job = "touch half.o; echo edit > new; echo ready; exec sleep 1000"
    bash.enter(f"{RUN} sh job", job=job).expect("ready").send(CTRL_C)
    bash.assert_status(130)
    assert project.read("new") == "edit\n" and project.holds("half.o")


@pytest.mark.parametrize("line", [f"{RUN} sh job", "sh script", f"{RUN} sh job | cat"],
                         ids=["direct", "script", "pipeline"])
def test_ctrl_z_stops_the_whole_job_and_fg_resumes_it(bash, line):
    job = 'sleep 1000 & echo ready; read -r word; echo "got $word"; kill $!'
    bash.enter(line, job=job, script=f"{RUN} sh job\nexit $?\n").expect("ready")
    for _ in range(2):
        wait_until(lambda: bash.states("sleep") == ["S"])
        bash.send(CTRL_Z).expect("Stopped").expect(PROMPT)
        wait_until(lambda: bash.states("sleep") == ["T"])
        bash.enter("fg")
    wait_until(lambda: bash.states("sleep") == ["S"])
    bash.send("hello\n").expect("got hello")
    bash.assert_status(0)


def test_modes_are_restored_while_stopped(project):
    # bash would restore them itself.
    dash = Shell(project, "dash")
    before = dash.modes()
    dash.enter(f"{RUN} sh job", job="echo ready; exec sleep 1000").expect("ready")
    dash.send(CTRL_Z).expect(PROMPT)
    assert dash.modes() == before


def test_resize(bash):
    bash.resize(30, 100)
    job = "trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.05; done"
    bash.enter(f"{RUN} sh job", job=job).expect("30 100")
    bash.resize(41, 121)
    bash.expect("41 121")


def test_resize_while_stopped(bash):
    bash.enter(f"{RUN} sh job", job="echo ready; read -r _; stty size").expect("ready")
    bash.send(CTRL_Z).expect("Stopped").expect(PROMPT)
    bash.resize(41, 121)
    bash.enter("fg")
    wait_until(lambda: bash.states("sh") == ["S"])
    bash.send("\n").expect(" 121")


@pytest.mark.parametrize("flags, ending", [
    ("", "exit"), ("", "kill -KILL $$"), ("--timeout 300ms", "sleep 1000")],
    ids=["exit", "killed", "timeout"])
def test_modes_are_passed_in_and_restored(bash, project, flags, ending):
    script = ("stty erase ^H -ixon; stty -g > before\n"
              f"berth run -q {flags} -- sh job; stty -g > after\n")
    bash.enter("sh script", script=script, job=f"stty -g; stty raw -echo; {ending}")
    shown = bash.process.read_until(PROMPT)
    assert project.read("after") == project.read("before")
    assert flags or project.read("before").strip() in shown


def test_interactive_shell_exits_and_the_calling_script_reads(bash):
    script = ("berth run -q --env 'PS1=inner> ' -- bash --norc -i\n"
              'echo "left with $?"; read -r word; echo "got $word"\n')
    bash.enter("sh script", script=script).expect("inner> ")
    bash.send("exit 3\n").expect("left with 3").send("hello\n").expect("got hello")
    bash.assert_status(0)


def test_job_control_works_in_a_shell_inside(bash):
    bash.enter("sh script", script="berth run -q --env 'PS1=inner> ' -- bash --norc -i",
               job="echo ready; exec sleep 1000").expect("inner> ")
    bash.send("sh job\n").expect("ready").send(CTRL_Z).expect("Stopped").expect("inner> ")
    bash.send("fg\n")
    wait_until(lambda: bash.states("sleep") == ["S"])
    bash.send(CTRL_C).expect("inner> ").send("exit 0\n")
    bash.assert_status(0)


def test_ctrl_d_ends_the_input(bash):
    bash.enter(f"{RUN} sh job", job="echo ready; tr a-z A-Z").expect("ready")
    bash.send(f"hello\n{CTRL_D}").expect("HELLO")
    bash.assert_status(0)


@pytest.mark.parametrize("pipeline", ["", "| cat"], ids=["alone", "pipeline"])
@pytest.mark.parametrize("typed, size", [("", 0), ("one\ntwo\n", 8), (f"one{CTRL_D}", 3)],
                         ids=["nothing", "lines", "part-of-a-line"])
def test_ctrl_d_typed_before_berth_starts_ends_the_input(bash, typed, size, pipeline):
    script = f'echo ready; read -r _; {RUN} sh job {pipeline}'
    bash.enter("sh script", script=script, job='echo "got $(wc -c) bytes"').expect("ready")
    bash.send(f"\n{typed}{CTRL_D}").expect(f"got {size} bytes")
    bash.assert_status(0)


def test_reader_in_a_pipeline_gets_the_keyboard(bash):
    pager = 'read -r line; echo "$line"; read -r key < /dev/tty; echo "pager got $key"'
    bash.enter(f"{RUN} sh job | sh pager", job="echo ready; exec yes", pager=pager)
    bash.expect("ready").send("q\n").expect("pager got q")
    bash.assert_status(0)


def test_command_in_a_pipeline_can_ask_for_a_password(bash):
    job = ('read -r piped; stty -echo < /dev/tty; echo ready > /dev/tty; read -r word < /dev/tty; '
           'echo "$piped ${#word}"')
    bash.enter(f"echo length | {RUN} sh job", job=job).expect("ready").send("CANARY\n")
    assert "CANARY" not in bash.process.read_until("length 6")
    bash.assert_status(0)


def test_background_job_runs_and_leaves_the_keyboard_alone(bash):
    bash.enter(f"{RUN} sh job &", job="echo ready; exec sleep 1000").expect("ready")
    bash.enter("echo typed-$((1 + 1))").expect("typed-2").expect(PROMPT)
    wait_until(lambda: bash.states("sleep") == ["S"])
    bash.enter("kill %1; wait %1")
    bash.expect("wait %1")
    bash.assert_status(143)


def test_background_job_that_reads_stops_until_fg(bash):
    bash.enter(f"set -b; {RUN} sh job &", job='read -r word; echo "got $word"').expect("Stopped")
    bash.enter("fg")
    wait_until(lambda: bash.states("sh") == ["S"])
    bash.send("hello\n").expect("got hello")
    bash.assert_status(0)


def test_bg_lets_a_stopped_job_go_on(bash):
    bash.enter(f"{RUN} sh job", job="echo ready; exec sleep 1000").expect("ready")
    wait_until(lambda: bash.states("sleep") == ["S"])
    bash.send(CTRL_Z).expect("Stopped").expect(PROMPT)
    wait_until(lambda: bash.states("sleep") == ["T"])
    bash.enter("bg; echo typed-$((1 + 1))").expect("typed-2").expect(PROMPT)
    wait_until(lambda: bash.states("sleep") == ["S"])
    bash.enter("fg")
    wait_until(lambda: os.tcgetpgrp(bash.process.terminal) != bash.process.popen.pid)
    bash.send(CTRL_C).expect("fg")
    bash.assert_status(130)


def test_fg_continues_the_job_once(bash):
    """A second SIGCONT would undo a Ctrl-Z that came between the two."""
    job = ("import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])\n"
           "for count in range(1000):\n"
           "    print(f'continued {count} times', flush=True)\n"
           "    signal.sigwait([signal.SIGCONT])\n")
    bash.enter(f"{RUN} python3 job", job=job).expect("continued 0 times")
    for count in range(1, 200):
        bash.send(CTRL_Z).expect("Stopped").expect(PROMPT).send("fg\n").expect("continued ")
        assert bash.process.read_until(" times") == str(count)


def test_ctrl_z_is_not_lost_when_a_pipeline_first_reads_the_keyboard(bash):
    job = """trap 'read -r word; echo "got $word"; exit' TSTP; echo ready; while :; do :; done"""
    bash.enter(f"{RUN} sh job | cat", job=job).expect("ready")
    bash.send(CTRL_Z).expect("Stopped").expect(PROMPT)
    bash.enter("fg")
    wait_until(lambda: bash.states("sh") == ["S"])
    bash.send("hello\n").expect("got hello")
