"""Child processes of a test, on pipes or on a terminal."""

import errno
import fcntl
import os
import re
import shlex
import subprocess
import termios
from dataclasses import dataclass, field

ANY = object()
FAILURE = object()
SANITIZER_REPORT = re.compile(r"(Address|Leak|UndefinedBehavior)Sanitizer|: runtime error: ")


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict = field(default_factory=dict)

    @property
    def start(self):
        return self.report["start"]

    @property
    def messages(self):
        """The lines that berth itself wrote to stderr."""
        return [line for line in self.stderr.split("\n") if line.startswith("berth: ")]

    @property
    def notices(self):
        """berth's messages other than the status line, as one text."""
        status_line = ("berth: warm", "berth: cold")
        return "\n".join(line for line in self.messages if not line.startswith(status_line))


class Process:
    """A running program in a session of its own.

    With `terminal`, a new pty is its controlling terminal and all three of its streams; what
    the terminal shows is read as stdout. `options` are those of `subprocess.Popen`.
    """

    def __init__(self, argv, terminal=False, **options):
        self.argv = [os.fsdecode(word) for word in argv]
        self.terminal = None
        self.read_report = dict
        self._output = b""
        self._matched = 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        if terminal:
            self.terminal, inner = os.openpty()
            os.fchown(inner, options.get("user", -1), -1)
            streams = dict.fromkeys(streams, inner)
            options["preexec_fn"] = lambda: fcntl.ioctl(inner, termios.TIOCSCTTY, 0)
        try:
            self.popen = subprocess.Popen(
                self.argv, bufsize=0, start_new_session=True, **{**streams, **options})
        finally:
            if terminal:
                os.close(inner)

    def _read(self):
        try:
            data = os.read(self.terminal or self.popen.stdout.fileno(), 65536)
        except OSError as error:
            # A pty reports EIO where a pipe reports the end of the file.
            if error.errno != errno.EIO:
                raise
            data = b""
        self._output += data
        return bool(data)

    def expect(self, text):
        """Wait until stdout shows `text`, after whatever was expected before."""
        wanted = os.fsencode(text)
        while (found := self._output.find(wanted, self._matched)) < 0:
            assert self._read(), f"ended without printing {text!r}: {self.finish(status=ANY)}"
        self._matched = found + len(wanted)
        return self

    def read_until(self, text):
        """Like `expect`, and return what stdout showed on the way to `text`."""
        start = self._matched
        self.expect(text)
        return os.fsdecode(self._output[start:self._matched]).removesuffix(text)

    def send(self, text):
        os.write(self.terminal or self.popen.stdin.fileno(), os.fsencode(text))
        return self

    def finish(self, input="", status=0):
        """Send `input` and wait for the end. `status` is a number, FAILURE or ANY."""
        if self.terminal:
            if input:
                self.send(input)
            while self._read():
                pass
        stdout, stderr = self.popen.communicate(None if self.terminal else os.fsencode(input))
        result = Result(self.popen.returncode, os.fsdecode(self._output + (stdout or b"")),
                        os.fsdecode(stderr or b""), self.read_report())
        transcript = (f"{shlex.join(self.argv)} exited {result.status}\n"
                      f"--- stdout\n{result.stdout[-4000:]}\n--- stderr\n{result.stderr[-8000:]}")
        assert not SANITIZER_REPORT.search(result.stderr + result.stdout), transcript
        if status is FAILURE:
            assert result.status > 0, transcript
        elif status is not ANY:
            assert result.status == status, transcript
        return result

    def kill(self):
        """SIGKILL this one process, then wait until nothing holds its output open."""
        self.popen.kill()
        self.popen.wait()
        if self.popen.stdin:
            # Closing stdin first would release a command that is blocked on it.
            while self._read():
                pass
        return self.finish(status=ANY)

    def close(self):
        self.popen.kill()
        with self.popen:
            if self.terminal:
                os.close(self.terminal)
