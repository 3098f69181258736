"""What the tests of the record share: FUSE for the site's user, and `berth record` on the host."""

import contextlib
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import BERTH

VIEW = "/berth/record"
SECRET = "c4n4ry-of-the-record"
NOTES = "--record notes"
CLEARED = "--record notes --clearance restricted"

# Prints what opening each argument gives: the content, or the name of the error.
OPEN = """
import errno, json, sys
def attempt(path):
    try:
        return open(path).read()
    except OSError as error:
        return errno.errorcode[error.errno]
print(json.dumps([attempt(path) for path in sys.argv[1:]]))
"""


def allow_fuse(site):
    """Leaves the machine's /dev/fuse as it is. fusermount3 wants the user in /etc/passwd."""
    if os.geteuid() == 0 and os.path.exists("/dev/fuse"):
        site.root.write("passwd", Path("/etc/passwd").read_text()
                        + f"tester:x:{site.uid}:{site.uid}::{site.home.path}:/bin/sh\n")
        site.root.mkdir("devices")
        site.mount_as_root("mount -t tmpfs devices devices; mknod -m 666 devices/fuse c 10 229; "
                           "mount --bind devices/fuse /dev/fuse; mount --bind passwd /etc/passwd")
    elif not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("needs root, or access to /dev/fuse")


def forbid_fuse(site, how="mount --bind -o nodev /dev/fuse /dev/fuse"):
    if os.path.exists("/dev/fuse"):
        site.mount(how)


def python(checkout, script, *args, **options):
    return checkout.run("python3", "-IS", "-c", script, *args, **options)


def opened(checkout, *paths, **options):
    """For each path in the view, its content or the name of the error."""
    result = python(checkout, OPEN, *(f"{VIEW}/{path}" for path in paths), **options)
    return json.loads(result.stdout)


def server_of(run):
    """The id of the process that serves this run's record."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            pid, name, _state, parent = path.read_bytes().split()[:4]
            if name == b"(berth-record)" and int(parent) == run.popen.pid:
                return int(pid)
    pytest.fail("the run has no server")


class Record:
    def __init__(self, site):
        self.site = site
        self.path = Path(site.env["BERTH_HOME"]) / "record"
        self._has_mounted = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for point in self.mounts() if self._has_mounted else []:
            self.site.root.host("fusermount3", "-uz", point)

    def __call__(self, *args, **options):
        return self.site.root.berth("record", *args, **options)

    def write(self, entry, content, flags=""):
        return self("write", entry, *shlex.split(flags), input=content)

    def fill(self):
        """One note of each label, and an entry of another domain."""
        self.write("notes/open", "open text\n", "--label public --summary 'For all'")
        self.write("notes/inner", "inner text\n")
        self.write("notes/key", f"{SECRET} text\n", "--label restricted --summary 'The key'")
        self.write("other/thing", "other text\n", "--label public")
        return self

    def get(self, entry, *flags):
        return self("get", entry, *flags).stdout

    def list(self, *args, fields=("entry", "version", "label")):
        items = json.loads(self("list", "--json", *args).stdout)["items"]
        return [tuple(item[field] for field in fields) for item in items]

    def log(self, run="last", fields=("entry", "version", "allowed")):
        """The gets of one run, or of all for None."""
        items = json.loads(self("log", "--json", *(["--run", run] if run else [])).stdout)["items"]
        return [tuple(item[field] for field in fields) for item in items]

    def mount(self, directory, *flags):
        self._has_mounted = True
        # libfuse frees the mount point's name only if it is left to unmount, which it does by path.
        leaks = self.site.root.write("leaks", "leak:fuse_session_mount\n")
        return self.site.root.spawn(BERTH, "record", "mount", directory, *flags,
                                    env={"LSAN_OPTIONS": f"suppressions={leaks}:"
                                                         "print_suppressions=0"},
                                    stderr=subprocess.STDOUT).expect("Ctrl-C")

    def mounts(self):
        """The mount points of the record on this site, found without touching them."""
        table = self.site.root.host("cat", "/proc/self/mountinfo").stdout
        points = [Path(line.split()[4]) for line in table.splitlines() if " - fuse.berth" in line]
        return [point for point in points if point.is_relative_to(self.site.root.path)]

    def locks(self):
        return sorted(self.path.glob("mounts/*"))
