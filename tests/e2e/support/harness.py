"""A private machine for each test (`Site`) and the checkouts on it (`Checkout`).

Whatever runs a program checks that it exits 0, unless given `status=`, and that no sanitizer
spoke. A test holds a command at a known point with PAUSE, never with a delay.
"""

import functools
import itertools
import json
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from process import Process
from projects import MAKE

BERTH = os.path.abspath(os.environ.get("BERTH", ""))
NODE_TOOLS = Path(os.environ.get("BERTH_NODE_TOOLS")
                  or Path(__file__).resolve().parents[3] / "build/node-tools")
ORDINARY_UID = 54321
WORKSPACE = "/berth/workspace"
YEAR_2001 = 1_000_000_000
YEAR_2036 = 2_100_000_000

# A shell fragment: the test calls `expect("paused")`, acts, then `finish("\n")`.
PAUSE = "echo paused; read -r _"

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid",
       "-c", "init.defaultBranch=main", "-c", "protocol.file.allow=always"]

both_stages = pytest.mark.usefixtures("stage")
both_stages_and_shim = pytest.mark.usefixtures("stage_or_shim")


def sanitizer_environment():
    if os.environ.get("BERTH_SANITIZED") != "1":
        return {}
    # ASan's strstr() measures the whole text at each call, which makes g_strsplit() quadratic.
    defaults = {"ASAN_OPTIONS": "intercept_strstr=0", "LSAN_OPTIONS": "",
                "UBSAN_OPTIONS": "print_stacktrace=1", "G_SLICE": "always-malloc"}
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def wait_until(condition):
    """Poll for what no pipe can announce. The test's time limit is the only deadline."""
    while not condition():
        time.sleep(0.001)


@functools.cache
def known_tools():
    with Site(os.geteuid() or ORDINARY_UID) as site:
        site.directory("any", MAKE).run("make")
        return {name: (site.root / "store" / name).read_bytes()
                for name in ("format", "tools", "machine.json")}


class Directory:
    """A host directory. What a test writes through it belongs to the site's user."""

    def __init__(self, site, path):
        self.site = site
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def mkdir(self, name="."):
        path = self / name
        for directory in reversed([path, *path.parents]):
            if not directory.exists():
                directory.mkdir()
                self.site.own(directory)
        return path

    def write(self, name, content, mtime=None, mode=None):
        """Write in place, so an existing file keeps its inode. `#!` makes a file executable."""
        path = self / name
        self.mkdir(path.parent)
        path.write_bytes(os.fsencode(content))
        self.site.own(path)
        if mode or content.startswith("#!"):
            path.chmod(mode or 0o755)
        if mtime is not None:
            os.utime(path, (mtime, mtime))
        return path

    def populate(self, files):
        for name, content in files.items():
            self.write(name, content)
        return self

    def symlink(self, name, target):
        path = self / name
        self.mkdir(path.parent)
        path.unlink(missing_ok=True)
        path.symlink_to(target)
        self.site.own(path)
        return path

    def edit(self, name, old, new, **options):
        content = self.read(name)
        assert old in content
        return self.write(name, content.replace(old, new), **options)

    def read(self, name):
        return os.fsdecode((self / name).read_bytes())

    def fingerprint(self, name="."):
        """Everything that a write below `name` would change, to compare before and after."""
        top = self / name
        stats = {path: path.lstat() for path in [top, *top.rglob("*")]}
        return {path: (s.st_ino, s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
                for path, s in stats.items()}

    def files(self, name="."):
        """The sorted paths of all that is below `name` and is no directory, .git aside."""
        top = self / name
        found = (path.relative_to(top) for path in top.rglob("*")
                 if path.is_symlink() or not path.is_dir())
        return sorted(str(path) for path in found if ".git" not in path.parts)

    def spawn(self, *argv, cwd=".", **options):
        return self.site.spawn(argv, self / cwd, **options)

    def host(self, *argv, input="", status=0, **options):
        """Run a program here, outside any sandbox."""
        return self.spawn(*argv, **options).finish(input, status)

    def git(self, *args):
        return self.host(*GIT, "-c", "maintenance.auto=false", *args).stdout.strip()

    def berth(self, *args, **options):
        """Run berth with exactly these arguments."""
        return self.host(BERTH, *args, **options)


class Checkout(Directory):
    def fingerprint_without(self, *results):
        """Like `fingerprint`, but for these names at the root, and the root's own times."""
        skipped = {self.path, *(self / name for name in results)}
        return {path: stat for path, stat in self.fingerprint().items() if path not in skipped}

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def worktree(self, name):
        path = self.site.root / name
        self.git("worktree", "add", "-q", "--detach", path)
        return Checkout(self.site, path)

    def clone(self, name, *flags):
        path = self.site.root / name
        self.git("clone", "-q", *flags, self.path, path)
        return Checkout(self.site, path)

    def start(self, *argv, flags="", under=(), **options):
        """Start `berth run FLAGS -- ARGV`, as an argument of the command `under` if given."""
        report = self.site.root / f"report-{next(self.site.serial)}.json"
        words = shlex.split(flags)
        if self.site.stage:
            words += ["--stage", self.site.stage]
        process = self.spawn(*under, BERTH, "run", "--report", report, *words, "--", *argv,
                             **options)
        process.read_report = lambda: json.loads(report.exists() and report.read_text() or "{}")
        return process

    def run(self, *argv, input="", status=0, **options):
        return self.start(*argv, **options).finish(input, status)

    def sh(self, script, **options):
        return self.run("sh", "-ec", script, **options)

    def paused(self, before=":", after=":", **options):
        """Start a script and return once it has run `before`. `finish("\\n")` runs `after`."""
        return self.start("sh", "-ec", f"{before}; {PAUSE}; {after}", **options).expect("paused")

    def holds(self, name, **options):
        """Whether the next run finds `name` in its stage."""
        script = '[ -e "$0" ] || [ -L "$0" ]; echo $?'
        return self.run("sh", "-c", script, name, **options).stdout == "0\n"

    def explain(self):
        return json.loads(self.berth("explain", "--json").stdout)

    def passed_over(self):
        """The parts of the key for which the last run passed a snapshot over."""
        return {entry["part"] for entry in self.explain()["passed_over"]}


class Site:
    """One test's directory, user, environment and processes. All are gone when it ends."""

    def __init__(self, uid):
        self.uid = uid
        self.stage = None
        self.serial = itertools.count()
        self._entry = []
        self._entry_sets_user = False
        self._processes = []
        self._user = {} if uid == os.geteuid() else dict(user=uid, group=uid, extra_groups=[])
        parent = os.environ.get("TMPDIR", "/var/tmp")
        self.root = Directory(self, Path(tempfile.mkdtemp(prefix="e2e-", dir=parent)).resolve())
        self.own(self.root.path)
        self.home = self.directory("home")
        self.env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": self.home.path,
                    "BERTH_HOME": self.root / "store", **sanitizer_environment()}

    def remember_tools(self):
        """Start the store with the hashes of the machine's tools, which take a run 0.2 s."""
        store = self.root.mkdir("store")
        store.chmod(0o700)
        for name, content in known_tools().items():
            (store / name).write_bytes(content)
            self.own(store / name)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.close()
        # Tests leave closed directories, and berth may still be flushing the store.
        remove = 'rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; }'
        for _attempt in range(5):
            done = subprocess.run(["sh", "-c", remove, self.root.path], capture_output=True)
            if done.returncode == 0:
                return
        pytest.fail(f"cannot remove the test's directory: {done.stderr}")

    def own(self, path):
        if self._user:
            os.lchown(path, self.uid, self.uid)

    def newgrp(self, gid):
        """Give all later programs this group."""
        if not self._user:
            pytest.skip("needs root")
        self._user["group"] = gid

    def spawn(self, argv, cwd, env=None, **options):
        """`env` is laid over the site's environment; a value of None unsets a variable."""
        merged = {**self.env, **(env or {})}
        if self._entry:
            argv, cwd = [*self._entry, "env", "-C", cwd, *argv], "/"
        user = {} if self._entry_sets_user else self._user
        process = Process(argv, cwd=cwd, **user, **options,
                          env={name: str(v) for name, v in merged.items() if v is not None})
        self._processes.append(process)
        return process

    def spawn_outside(self, argv):
        """As the site's user, but outside what `mount` and `wrap` have set up."""
        process = Process(argv, cwd="/", **self._user, env={"PATH": self.env["PATH"]})
        self._processes.append(process)
        return process

    def directory(self, name, files=None):
        """A checkout without git, or any other directory."""
        return Checkout(self, self.root.mkdir(name)).populate(files or {})

    def repository(self, name, files, *init_flags):
        checkout = self.directory(name, files)
        checkout.git("init", "-q", *init_flags)
        # The message keeps two repositories with equal files from sharing a root commit.
        checkout.commit(f"Start {next(self.serial)}")
        return checkout

    def kept(self, kind):
        """What berth kept as "conflicts", "replaced", "unfinished" or "discarded", by path."""
        return {str(path.relative_to(top)): os.fsdecode(path.read_bytes())
                for top in Path(self.env["BERTH_HOME"]).glob(f"kept/*/{kind}")
                for path in top.rglob("*") if path.is_file()}

    def mount(self, script):
        """Run `script` in a private mount namespace, where all later programs run too.

        The test itself stays outside and reaches those mounts only through `host`.
        """
        holder = self.root.spawn("unshare", "--map-current-user", "--keep-caps", "--mount",
                                 "sh", "-ec", f"{script}; {PAUSE}").expect("paused")
        self._entry = ["nsenter", f"--target={holder.popen.pid}", "--user", "--mount",
                       "--preserve-credentials"]

    def wrap(self, *argv):
        """Start all later programs as arguments of this command. Call it after any `mount`."""
        self._entry = [*self._entry, *argv]

    def mount_as_root(self, script):
        """Like `mount`, without a user namespace: devices and setuid programs work there."""
        self._entry_sets_user = True
        holder = self.root.spawn("unshare", "--mount", "sh", "-ec", f"{script}; {PAUSE}",
                                 env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}).expect("paused")
        self._entry = ["nsenter", f"--target={holder.popen.pid}", "--mount",
                       f"--setuid={self.uid}", f"--setgid={self.uid}"]
