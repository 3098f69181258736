"""Random edits of a directory as shell text, and the listings that they are drawn from."""

import hashlib
import itertools
import os
import stat
from typing import NamedTuple

FILE_NAMES = ("a.txt", "b.txt", "c", ".dot", "a.log", "b.log", "kept.log", "a.o", "b.o", ".state")
DIRECTORY_NAMES = ("c", "d", "d.x", "out", ".cache")
MAX_DEPTH = 3

# make has a directory to itself, as a file that is moved there with its old time would be
# rebuilt under berth and not without it.
MADE = "made"
MARKER = "build/CMakeCache.txt"
# These are made and removed whole, and never moved.
FIXED = ("build", "build/CMakeFiles", "node_modules")

FILE_EDITS = ("create", "create", "append", "rewrite", "touch", "chmod", "delete", "rename",
              "swap", "symlink", "edit_for_make")
ALL_EDITS = FILE_EDITS + ("create", "mkdir", "mkdir", "rmdir", "remove_tree", "chmod_directory",
                          "rename_directory", "swap_any", "change_kind", "remake_directory",
                          "delete_product")
COMMAND_EDITS = ALL_EDITS + ("hard_link", "configure", "install", "mkdir")

GIT_COMMANDS = ("add -A", "add -A", "commit -qam Change", "commit -qam Change", "checkout -q main",
                "checkout -q side", "checkout -qf main", "checkout -qf side", "stash -q",
                "stash -qu", "stash pop -q", "clean -qfd", "clean -qxfd", "clean -qXfd",
                "reset -q --hard", "reset -q --hard start")


class Node(NamedTuple):
    kind: str  # as find prints it: d, f or l
    mode: str
    content: str = ""  # a file's digest, or a link's target


# Prints what `parse_listing` reads.
LIST = ('set --; for name in * .[!.]*; do [ "$name" = .git ] || set -- "$@" "$name"; done; '
        r"""find "$@" -printf '%y:%m:%p:%l\n' -type f -exec md5sum {} +; echo listed""")


def parse_listing(text):
    lines = [line.split(":") for line in text.splitlines()]
    digests = dict(words[0].split("  ")[::-1] for words in lines if len(words) == 1)
    return {words[2]: Node(words[0], words[1], digests.get(words[2], words[3]))
            for words in lines if len(words) == 4}


def digest(content):
    return hashlib.md5(content).hexdigest()


def listing(top, prefix=""):
    """{path: Node} for everything below `top` but .git."""
    found = {}
    for entry in list(os.scandir(top)):
        path = prefix + entry.name
        mode = f"{stat.S_IMODE(entry.stat(follow_symlinks=False).st_mode):o}"
        if entry.is_symlink():
            found[path] = Node("l", mode, os.readlink(entry))
        elif entry.is_file():
            with open(entry, "rb") as file:
                found[path] = Node("f", mode, digest(file.read()))
        elif path != ".git":
            found[path] = Node("d", mode)
            found.update(listing(entry, path + "/"))
    return found


def is_below(path, top):
    return path == top or path.startswith(top + "/")


def parents(path):
    return [path[:end] for end, letter in enumerate(path) if letter == "/"]


class Impossible(Exception):
    """The directory has nothing that this edit could be made to."""


class Editor:
    """Each method that is named in the lists above returns one edit that will succeed."""

    def __init__(self, random):
        self.random = random
        self.serial = itertools.count()

    def draw(self, kinds, tree, linked=(), reserved=()):
        """Files in `linked` are not changed in place, and nothing is moved to `reserved`."""
        self.tree, self.linked, self.reserved = tree, linked, reserved
        # git puts a space in the name of a file that it moves out of a directory's way.
        self.paths = [path for path in sorted(tree) if " " not in path
                      and not is_below(path, MADE) and path not in (".gitignore", MARKER)]
        for _ in range(20):
            try:
                return getattr(self, self.random.choice(kinds))()
            except Impossible:
                pass
        return ":"

    def pick(self, choices):
        if not choices:
            raise Impossible
        return self.random.choice(choices)

    def existing(self, kinds, but=()):
        return self.pick([path for path in self.paths
                          if self.tree[path].kind in kinds and path not in but])

    def replaceable(self, kinds):
        return self.existing(kinds, but=(*FIXED, *self.reserved))

    def place(self, names, over=""):
        """A path that is free, or that holds one of the kinds `over`."""
        directory = self.pick(["", ""] + [path + "/" for path in self.paths if
                                          self.tree[path].kind == "d" and
                                          path.count("/") < MAX_DEPTH - 1])
        path = directory + self.pick(names)
        if path in self.reserved or (path in self.tree and self.tree[path].kind not in over):
            raise Impossible
        return path

    def text(self):
        """Each is new and all have one length, so a size tells nothing."""
        return f"echo {next(self.serial):06}"

    def move(self, source, target):
        if is_below(target, source):
            raise Impossible
        # mv would copy where the call fails.
        return self.pick(["mv -T", "perl -e 'rename shift, shift or die $!'"]) + (
            f" {source} {target}")

    def create(self):
        return f"{self.text()} > {self.place(FILE_NAMES)}"

    def append(self):
        return f"{self.text()} >> {self.existing('f', self.linked)}"

    def rewrite(self):
        path = self.existing("f", self.linked)
        return self.pick([f"{self.text()} > {path}", f"{self.text()} > new; mv new {path}",
                          f"{self.text()} > {path}; touch -d 2001-01-01 {path}"])

    def touch(self):
        return f"touch {self.existing('f', self.linked)}"

    def chmod(self):
        return f"chmod {self.pick([600, 644, 664, 700, 755])} {self.existing('f', self.linked)}"

    def chmod_directory(self):
        return f"chmod {self.pick([700, 755, 775])} {self.existing('d', FIXED)}"

    def delete(self):
        return f"rm {self.existing('fl')}"

    def rename(self):
        source, target = self.existing("fl", self.linked), self.place(FILE_NAMES, over="fl")
        return self.move(source, target)

    def rename_directory(self):
        return self.move(self.existing("d", FIXED), self.place(DIRECTORY_NAMES))

    def swap(self, kinds="fl"):
        a, b = self.replaceable(kinds), self.replaceable(kinds)
        if is_below(a, b) or is_below(b, a):
            raise Impossible
        return "; ".join([self.move(a, "aside"), self.move(b, a), self.move("aside", b)])

    def swap_any(self):
        return self.swap(self.pick(["d", "dfl"]))

    def symlink(self):
        target = self.pick(FILE_NAMES + DIRECTORY_NAMES)
        return f"ln -sfT {target} {self.place(FILE_NAMES, over='l')}"

    def hard_link(self):
        path = self.place(FILE_NAMES)
        link = f"ln {self.existing('f', self.linked)} {path}"
        return self.pick([link, f"{link}; {self.text()} >> {path}"])

    def mkdir(self):
        path = self.place(DIRECTORY_NAMES)
        return self.pick([f"mkdir {path}", self.filled(path), self.filled(path)])

    def filled(self, path):
        names = self.random.sample(FILE_NAMES, 2)
        return "; ".join([f"mkdir {path}", *(f"{self.text()} > {path}/{name}" for name in names)])

    def rmdir(self):
        return f"rmdir {self.existing('d', {path.rpartition('/')[0] for path in self.tree})}"

    def remove_tree(self):
        return f"rm -rf {self.existing('d')}"

    def remake_directory(self):
        path = self.replaceable("d")
        return f"rm -rf {path}; " + self.pick([f"mkdir {path}", self.filled(path)])

    def change_kind(self):
        path = self.replaceable("dfl")
        if self.tree[path].kind != "d":
            return f"rm {path}; {self.filled(path)}"
        return f"rm -rf {path}; " + self.pick([f"{self.text()} > {path}", f"ln -s d {path}"])

    def configure(self):
        if "build" in self.reserved and "build" not in self.tree:
            raise Impossible
        return (f"mkdir -p build/CMakeFiles; {self.text()} > {MARKER}; "
                f"{self.text()} > build/CMakeFiles/{next(self.serial)}")

    def install(self):
        if "node_modules" in self.reserved and "node_modules" not in self.tree:
            raise Impossible
        package = f"node_modules/p{next(self.serial)}"
        return f"mkdir -p {package}; {self.text()} > {package}/index.js"

    def edit_for_make(self):
        return f"{self.text()} > {MADE}/{self.pick(['one.c', 'two.c'])}"

    def delete_product(self):
        products = [f"{MADE}/{name}" for name in ("app", "one.o", "two.o")]
        return f"rm {self.pick([path for path in products if path in self.tree])}"
