"""What the tests of remotes share: other machines, and the stored format as documented."""

import contextlib
import hashlib
import json
import os
import shlex
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import ORDINARY_UID, Checkout, Site
from projects import MAKE, compiled_by_make
from servers import Faulty

EVERYTHING = ["level.c", "main.c"]
DIRECTORY, FILE, SYMLINK, HARD_LINK, SOURCE = range(1, 6)


class World(contextlib.ExitStack):
    """Machines that share only an origin and `commons`, a directory that all may write to.

    `remote` is a directory in there, which `server` also serves, at `url`.
    """

    def __init__(self, site):
        super().__init__()
        self.site = site
        self.commons = self.enter_context(Site(site.uid)).root
        self.commons.path.chmod(0o777)
        self.remote = Remote(self.commons / "remote")
        self.server = self.enter_context(Faulty(self.commons.path))
        self.url = f"{self.server.url}/remote"
        self.flags = f"--remote {self.url}"

    def start(self, files=MAKE):
        """Make the origin. Returns the first machine's clone of it."""
        self.origin = self.site.repository("origin", files)
        return self.origin.clone("ci", "--no-local")

    def published(self, *argv, files=MAKE, flags="", **options):
        """`start`, and push a build from there."""
        ci = self.start(files)
        result = ci.run(*(argv or ["make"]), flags=f"{self.flags} --push {flags}", **options)
        assert result.report["pushed"], result.stderr
        self.server.reset()
        return ci

    def clone(self, *flags):
        """A clone on a new machine, with its own home, store and, if we are root, user."""
        other = self.enter_context(Site(os.geteuid() or ORDINARY_UID + 1)).remember_tools()
        other.env.update(USER="other", LOGNAME="other", CARGO_HOME=other.home / "cargo")
        path = other.root / "clone"
        self.origin.clone("travelling", "--no-local", *flags).path.rename(path)
        for entry in [path, *path.rglob("*")]:
            other.own(entry)
        return Checkout(other, path)

    def advance(self, files, *checkouts):
        """Commit at the origin, and bring that to checkouts, whose users may not read it."""
        self.origin.populate(files).commit()
        self.origin.git("bundle", "create", "-q", self.commons / "bundle", "HEAD")
        for checkout in checkouts:
            checkout.git("pull", "-q", self.commons / "bundle")


def transfer(checkout, verb, flags, **options):
    """What a `push` or `pull` that succeeds says of itself."""
    return json.loads(checkout.berth(verb, "--json", *shlex.split(flags), **options).stdout)


def failure(checkout, verb, flags, **options):
    """Why a `push` or `pull` exits 1."""
    result = checkout.berth(verb, *shlex.split(flags), status=1, **options)
    assert result.notices and "c4n4ry" not in (result.stdout + result.stderr).lower()
    return result.notices


def warnings_of(result):
    return [line for line in result.notices.splitlines() if not line.startswith("berth: pushed")]


def assert_pulled(result):
    assert (result.start, compiled_by_make(result)) == ("warm", []), result.stderr
    assert result.report["pulled"]


def assert_built_here(result, warnings=0):
    assert (result.start, compiled_by_make(result)) == ("cold", EVERYTHING), result.stderr
    assert result.report["pulled"] is None
    assert len(warnings_of(result)) == warnings, result.stderr


def keygen(directory, name):
    """A new key's public half, and the environment that signs with it."""
    (public,) = (word for word in directory.berth("keygen", name).stdout.split()
                 if word.startswith("ed25519:"))
    return public, {"BERTH_SIGNING_KEY": directory.read(name)}


def zstd(data, *flags):
    return subprocess.run(["zstd", "-qc", *flags], input=data, stdout=subprocess.PIPE,
                          check=True).stdout


@dataclass
class Node:
    type: int
    path: bytes
    mode: int = 0o644
    mtime: int = 10**18
    number: int = 0
    rest: bytes = b""


@dataclass
class Listing:
    """A pack is [hash, stored size, unpacked size]; a chunk is [hash, pack, offset, size]."""
    packs: list
    chunks: list
    nodes: list

    MAGIC = b"berth listing 1\n"
    COUNTS, PACK, CHUNK, NODE = map(struct.Struct, ("<III", "<32sII", "<32sIII", "<BHqI"))

    @classmethod
    def parse(cls, data):
        assert data.startswith(cls.MAGIC)
        position = len(cls.MAGIC)

        def take(size):
            nonlocal position
            position += size
            return data[position - size:position]

        def record(layout):
            return list(layout.unpack(take(layout.size)))

        def string():
            return take(data.index(0, position) + 1 - position)

        def node():
            type, mode, mtime, number = record(cls.NODE)
            path = string()[:-1]
            size = {FILE: 4 * number, SOURCE: 32}.get(type, 0)
            return Node(type, path, mode, mtime, number,
                        string() if type == SYMLINK else take(size))

        packs, chunks, nodes = record(cls.COUNTS)
        listing = cls([record(cls.PACK) for _ in range(packs)],
                      [record(cls.CHUNK) for _ in range(chunks)], [node() for _ in range(nodes)])
        assert position == len(data)
        return listing

    def __bytes__(self):
        return b"".join([
            self.MAGIC, self.COUNTS.pack(len(self.packs), len(self.chunks), len(self.nodes)),
            *(self.PACK.pack(*pack) for pack in self.packs),
            *(self.CHUNK.pack(*chunk) for chunk in self.chunks),
            *(self.NODE.pack(node.type, node.mode, node.mtime, node.number) + node.path + b"\0"
              + node.rest for node in self.nodes)])

    def __getitem__(self, path):
        (node,) = (node for node in self.nodes if node.path == path.encode())
        return node

    def add(self, *nodes):
        """Sorted in, so that what is wrong with them is not merely their order."""
        self.nodes = sorted([*self.nodes, *nodes], key=lambda node: node.path.split(b"/"))


class Remote:
    """A remote's directory. All but the first four methods expect it to hold a single push."""

    def __init__(self, path):
        self.path = Path(path)

    def files(self, kind):
        return sorted((self.path / "v1" / kind).glob("*"))

    def object(self, name):
        return self.path / "v1/objects" / name

    def get(self, name):
        stored = self.object(name).read_bytes()
        assert hashlib.sha256(stored).hexdigest() == name
        return zstd(stored, "-d")

    def put(self, stored):
        name = hashlib.sha256(stored).hexdigest()
        self.object(name).write_bytes(stored)
        return name

    def manifest_name(self):
        (ref,) = {path.read_text() for path in self.files("refs")}
        return ref.removeprefix("berth ref 1 ").removesuffix("\n")

    def manifest(self):
        """Its signature's line, and its JSON."""
        magic, signature, text = self.get(self.manifest_name()).split(b"\n", 2)
        assert magic == b"berth manifest 2"
        return signature.decode(), json.loads(text)

    def listing(self):
        return Listing.parse(self.get(self.manifest()[1]["listing"]))

    def packs(self):
        return [pack[0].hex() for pack in self.listing().packs]

    def replace_manifest(self, body, signature="unsigned"):
        text = body if isinstance(body, str) else json.dumps(body)
        name = self.put(zstd(f"berth manifest 2\n{signature}\n{text}".encode()))
        for ref in self.files("refs"):
            ref.write_text(f"berth ref 1 {name}\n")

    def edit_snapshot(self, change):
        body = self.manifest()[1]
        change(body["snapshot"])
        self.replace_manifest(body)

    def replace_listing(self, listing):
        self.replace_manifest({**self.manifest()[1], "listing": self.put(zstd(bytes(listing)))})
