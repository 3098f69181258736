"""Paths in a command's messages point at the checkout."""

import subprocess

import pytest

from harness import WORKSPACE

ON_BOTH_STREAMS = f"echo out {WORKSPACE}/main.c; echo err {WORKSPACE}/main.c >&2"

# Waits until each byte has been taken from the pipe, so berth reads them one at a time.
BYTE_BY_BYTE = """
import fcntl, os, sys, termios
for byte in os.fsencode(sys.argv[1]):
    os.write(2, bytes([byte]))
    while any(fcntl.ioctl(2, termios.FIONREAD, bytes(4))):
        os.sched_yield()
"""


@pytest.mark.parametrize("flags, on_stdout, on_stderr", [
    ("", False, True),
    ("--remap auto", False, True),
    ("--remap always", True, True),
    ("--remap never", False, False),
    ("--live", False, True),
])
def test_which_streams_are_mapped(project, flags, on_stdout, on_stderr):
    result = project.sh(ON_BOTH_STREAMS, flags=f"-q {flags}")
    assert result.stdout == f"out {project.path if on_stdout else WORKSPACE}/main.c\n"
    assert result.stderr == f"err {project.path if on_stderr else WORKSPACE}/main.c\n"


def test_stdout_that_is_stderr_is_mapped_and_keeps_its_order(project):
    result = project.sh(f"for _ in $(seq 200); do {ON_BOTH_STREAMS}; done", flags="-q",
                        stderr=subprocess.STDOUT)
    assert result.stdout == f"out {project.path}/main.c\nerr {project.path}/main.c\n" * 200


def test_path_split_across_reads(project):
    text = "at {0}/main.c:1, '/berth/w' and '{0}'\n"
    result = project.run("python3", "-c", BYTE_BY_BYTE, text.format(WORKSPACE), flags="-q")
    assert result.stderr == text.format(project.path)


def test_long_output_is_mapped_whole(project):
    lines = "".join(f"{'.' * (number % 61)} {WORKSPACE}/f\n" for number in range(20000))
    result = project.sh("cat >&2", input=lines, flags="-q")
    assert result.stderr.split("\n") == lines.replace(WORKSPACE, str(project.path)).split("\n")


@pytest.mark.parametrize("text", ["ends with /berth/work", f"{WORKSPACE}s/file\n",
                                  "\0\udcff\r\x1b[0m"])
def test_other_bytes_pass_unchanged(project, text):
    assert project.sh("cat >&2", input=text, flags="-q").stderr == text


def test_path_at_the_very_end_is_mapped(project):
    assert project.sh("cat >&2", input=WORKSPACE, flags="-q").stderr == str(project.path)


def test_warm_sibling_is_told_its_own_path(project):
    script = 'make -s; echo "$PWD/main.c" >&2'
    project.sh(script)
    b = project.worktree("b")
    assert b.sh(script, flags="-q").stderr == f"{b.path}/main.c\n"


def test_compiler_keeps_its_colours_on_a_terminal(project):
    project.write("main.c", "syntax error\n")
    screen = project.run("gcc", "-c", f"{WORKSPACE}/main.c", flags="-q", terminal=True,
                         env={"TERM": "xterm"}, status=1).stdout
    assert f"\x1b[K{project.path}/main.c:1" in screen
    assert WORKSPACE not in screen


@pytest.mark.parametrize("flags, mapped", [("", True), ("--remap never", False)])
def test_terminal_stays_a_terminal(project, flags, mapped):
    script = f"for fd in 0 1 2; do test -t $fd; done; {ON_BOTH_STREAMS}"
    screen = project.sh(script, flags=f"-q {flags}", terminal=True).stdout
    root = project.path if mapped else WORKSPACE
    assert screen == f"out {root}/main.c\r\nerr {root}/main.c\r\n"


def test_prompt_without_a_newline_is_shown_at_once(project):
    process = project.start("sh", "-c", 'printf "name? " >&2; read -r name; echo "hello $name"',
                            terminal=True)
    assert "hello you" in process.expect("name? ").finish("you\n").stdout
