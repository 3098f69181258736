"""Output that berth relays and cannot write."""

import pytest


def redirected(redirection):
    return ["sh", "-c", f'"$@" {redirection}', "sh"]


@pytest.mark.parametrize("flags, redirection, script", [
    ("", ">/dev/full 2>&1", "echo x"),
    ("", "2>/dev/full", "echo x >&2"),
    ("", "2>/dev/full", "printf /berth/work >&2"),
    ("--remap always", ">/dev/full", "echo x"),
    ("--backend landlock", "2>/dev/full", "echo x >&2"),
], ids=["both", "stderr", "held-back", "remapped", "landlock"])
def test_lost_output_fails_the_run(plain, flags, redirection, script):
    plain.sh(script, flags=f"-q {flags}", under=redirected(redirection), status=125)


def test_status_of_a_failed_command_stays(plain):
    plain.sh("echo x >&2; exit 3", flags="-q", under=redirected("2>/dev/full"), status=3)


def test_full_stream_that_is_not_written_is_no_failure(plain):
    plain.sh("true", flags="-q", under=redirected(">/dev/full 2>&1"))


def test_reader_that_has_gone_is_no_failure(plain):
    caller = ("import os, subprocess, sys; reader, writer = os.pipe(); os.close(reader); "
              "sys.exit(subprocess.call(sys.argv[1:], stderr=writer))")
    plain.sh("echo x >&2", flags="-q", under=["python3", "-c", caller])


# Reads only once the command has heard a signal, which berth must pass on while it cannot write.
STALLED_READER = """
import os, select, socket, subprocess, sys, time
kind, *argv = sys.argv[1:]
reader, writer = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
run = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=writer)
while select.select([], [writer], [], 0)[1]:
    time.sleep(0.01)
os.close(writer)
run.terminate()
heard = select.select([run.stdout], [], [], 30)[0]
lines = os.fdopen(reader).read().splitlines()
run.wait()
print(bool(heard), *set(lines[:-1]))
"""


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_stalled_reader_holds_up_no_signal_and_loses_nothing(plain, kind):
    script = "trap 'echo heard; exit 0' TERM; yes /berth/workspace/a.c >&2 & wait"
    result = plain.sh(script, flags="-q", under=["python3", "-c", STALLED_READER, kind])
    assert result.stdout == f"True {plain.path}/a.c\n"


def test_much_lost_output_fails_the_run(plain):
    script = "head -c 60000 /dev/zero >&2 || true"  # head may find its pipe closed
    plain.sh(script, flags="-q", under=redirected("2>/dev/full"), status=125)
