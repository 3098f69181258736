"""A walk: random steps in a checkout, each compared with a plain directory (twin.py)."""

import os
import random
import shlex

from edits import (ALL_EDITS, COMMAND_EDITS, FILE_EDITS, GIT_COMMANDS, LIST, MADE, Editor, digest,
                   parents, parse_listing)
from harness import GIT, PAUSE
from process import ANY
from stores import store
from twin import IGNORE_RULES, Twin

WAYS = {"overlay": "--stage overlay", "copy": "--stage copy", "shim": "--backend shim"}

PROJECT = {
    ".gitignore": IGNORE_RULES,
    "a.txt": "a\n",
    "d/b.txt": "b\n",
    "d/c/a.txt": "deep\n",
    f"{MADE}/Makefile": "app: one.o two.o\n\tcat $^ > $@\n%.o: %.c\n\tcat $< > $@\n",
    f"{MADE}/one.c": "one\n",
    f"{MADE}/two.c": "two\n",
}
TRACKED_THOUGH_IGNORED = {"kept.log": "log\n", "d/b.o": "object\n", "d/out/a.txt": "out\n"}


class TooSlow(Exception):
    """A time limit ended a command before its last edit, so nobody knows what it has done."""


class Shell:
    """Runs one line after another in a directory, outside any sandbox."""

    def __init__(self, directory):
        self.process = directory.spawn(
            "sh", "-c", 'while read -r line; do (set -e; eval "$line") 2>&1; echo "=$?="; done')

    def __call__(self, line):
        output = self.process.send(line + "\n").read_until("=")
        assert self.process.read_until("=\n") == "0", f"{line}: {output}"
        return output


def assert_same(what, found, expected):
    differences = [f"{path}: {found.get(path)}, but should be {expected.get(path)}"
                   for path in sorted({*found, *expected}) if found.get(path) != expected.get(path)]
    assert not differences, "\n".join([f"{what} differs:", *differences])


class Walk:
    def __init__(self, site, flags, seed):
        self.site, self.flags = site, flags
        self.random = random.Random(seed)
        self.editor = Editor(self.random)
        self.checkout = site.repository("a", PROJECT).populate(TRACKED_THOUGH_IGNORED)
        self.checkout.git("add", "-f", ".")
        self.checkout.commit()
        self.checkout.git("tag", "start")
        self.checkout.git("branch", "side")
        self.twin = Twin(self.checkout)
        self.in_twin, self.on_host = Shell(self.twin.directory), Shell(self.checkout)
        self.waiting = None  # a run that others overlap
        self.log = []

    def step(self):
        weights = {self.command: 36, self.host_edits: 22, self.git: 12, self.make: 6,
                   self.overlap: 8, self.race: 6, self.kill: 6, self.shadow: 2}
        self.random.choices(list(weights), list(weights.values()))[0]()

    def draw_command(self, kinds=COMMAND_EDITS):
        """Makes a few edits to the twin, and returns them as a script."""
        hidden = self.twin.hidden
        reserved = {*hidden, *(parent for path in hidden for parent in parents(path))}
        lines = []
        for _ in range(self.random.randint(1, 4)):
            inside = self.twin.inside()
            lines.append(self.editor.draw(kinds, inside, self.twin.linked(inside), reserved))
            self.in_twin(lines[-1])
        return "; ".join(lines)

    def start(self, script, sees):
        self.log.append(f"run: {script.replace(LIST, 'list')}")
        process = self.checkout.start("sh", "-ec", f"{LIST}; {script}", flags=self.flags)
        assert_same("what the run sees", parse_listing(process.read_until("listed\n")), sees)
        return process

    def finish(self, process, input="", status=0, comes_out=True):
        result = process.finish(input, status)
        self.log += [f"    {line}" for line in result.notices.splitlines()]
        if comes_out:
            self.twin.come_out()
        assert_same("the checkout", self.twin.outside(), self.twin.host)
        return result

    def look(self):
        self.finish(self.start(":", self.twin.inside()))

    def command(self):
        sees = self.twin.inside()
        self.finish(self.start(self.draw_command(), sees))

    def make(self):
        """It has to run the same recipes, too."""
        sees, script = self.twin.inside(), f"make --no-print-directory -C {MADE}"
        recipes = self.in_twin(script)
        assert self.finish(self.start(script, sees)).stdout.partition("listed\n")[2] == recipes

    def shadow(self):
        """A command writes a file by the name of one that the user has hidden from it."""
        sees = self.twin.inside()
        paths = [path for path, node in sorted(self.twin.hidden.items())
                 if node.kind != "d" and path not in sees
                 and not self.twin.hidden.keys() & parents(path)]
        script = f"{self.editor.text()} > {self.random.choice(paths)}" if paths else ":"
        self.in_twin(script)
        self.finish(self.start(script, sees))

    def as_user(self, draw, used_git=False):
        # An open directory keeps its inode number from being used again.
        held = {path: os.open(self.checkout / path, os.O_PATH)
                for path, node in self.twin.host.items() if node.kind == "d"}
        for _ in range(self.random.randint(1, 3)):
            line = draw()
            self.log.append(f"host: {line.replace(shlex.join(GIT), 'git')}")
            self.on_host(line)
        after = self.twin.outside()
        replaced = [path for path, fd in sorted(held.items()) if path in after
                    and not os.path.samestat(os.fstat(fd), os.lstat(self.checkout / path))]
        for fd in held.values():
            os.close(fd)
        self.twin.take_edits(replaced, used_git)

    def draw_edit(self, kinds=ALL_EDITS):
        return self.editor.draw(kinds, self.twin.outside(), self.twin.linked(self.twin.inside()))

    def host_edits(self):
        self.as_user(self.draw_edit)
        self.random.choice([self.look, self.command])()

    def draw_git(self):
        """git may refuse, and what it leaves of a conflict is one more edit."""
        return f"{shlex.join(GIT)} {self.random.choice(GIT_COMMANDS)} >/dev/null 2>&1 || :"

    def git(self):
        self.as_user(self.draw_git, used_git=True)
        self.random.choice([self.look, self.command])()

    def overlap(self):
        """Starts a run that stays through the next steps, or lets that run go on and end."""
        sees = self.twin.inside()
        script = self.draw_command()
        if not self.waiting:
            script += f'; echo paused; read -r line; {LIST}; eval "$line"'
            self.waiting = self.start(script, sees).expect("paused\n")
            return self.command()
        process, self.waiting = self.waiting, None
        self.log.append(f"the waiting run: {script}")
        seen = process.send(script + "\n").read_until("listed\n")
        assert_same("what the waiting run sees", parse_listing(seen), sees)
        self.finish(process)

    def race(self):
        """The user writes files while a command does. The user's win, and the others are kept."""
        sees, before = self.twin.inside(), self.twin.host
        script = self.draw_command(("create", "append", "rewrite", "delete"))
        process = self.start(f"{script}; {PAUSE}", sees).expect("paused")
        written = self.twin.inside()
        self.as_user(lambda: self.draw_edit(("create", "append", "append")))
        lost = {path: node.content for path, node in written.items()
                if node != sees.get(path) and path not in self.twin.hidden
                and self.twin.host.get(path) != before.get(path)}
        if self.random.random() < 0.5:
            # A run that joins now is the one that meets the conflicts.
            joined = self.finish(self.start(":", self.twin.inside()), status=ANY)
            assert joined.status == (125 if "conflict" in joined.notices else 0)
        self.finish(process, "\n", status=ANY)
        self.assert_kept(lost)
        self.look()

    def kill(self):
        """Nothing comes out until the next run. Edits to sources stay only beside another run."""
        sees = self.twin.inside()
        script = self.draw_command(FILE_EDITS)
        victim = self.random.choices(["command", "launcher", "limit"], [8, 8, 1])[0]
        if victim == "command":
            self.finish(self.start(f"{script}; kill -KILL $$", sees), status=137, comes_out=False)
        elif victim == "launcher":
            self.start(f"{script}; {PAUSE}", sees).expect("paused").kill()
            self.log.append("SIGKILL to berth")
            assert_same("the checkout", self.twin.outside(), self.twin.host)
        else:
            self.log.append(f"run --timeout: {script}")
            process = self.checkout.start("sh", "-ec", f"{script}; echo edited; sleep 1000",
                                          flags=f"{self.flags} --timeout 500ms")
            if "edited" not in self.finish(process, status=124, comes_out=False).stdout:
                raise TooSlow
        lost = {} if self.waiting else self.twin.undo_sources()
        self.look()
        self.assert_kept(lost)

    def assert_kept(self, lost):
        for path, content in lost.items():
            copies = [copy for copy in store(self.site).glob(f"kept/*/*/{path}")
                      if not copy.is_symlink() and copy.is_file()]
            assert content in [digest(copy.read_bytes()) for copy in copies], f"{path} is lost"
