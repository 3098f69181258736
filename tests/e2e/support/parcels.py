"""What a push holds: its steps, its outputs, and the records in the directory `steps`."""

import hashlib
import struct
from dataclasses import dataclass

from projects import MAKE
from remotes import DIRECTORY, FILE, HARD_LINK, SYMLINK, Node, zstd

TREE_MAGIC = b"berth tree 2\n"
# Kind, flags, hash and stat, flags, role, mode and maker. The path and a NUL follow.
TREE_RECORD = struct.Struct("<BB64xBBHI")
KIND_DIRECTORY, KIND_FILE = 1, 2
RESULT = 3


def making(script):
    """A project whose `make` runs `script` unless there is an `out`."""
    return {**MAKE, "Makefile": "out:\n\t@sh -e script\n", "script": script}


def pushing(world, checkout, *argv, flags="", **options):
    """Run a command with --push, and insist that something was pushed."""
    result = checkout.run(*argv, flags=f"{world.flags} --push {flags}", **options)
    assert result.report["pushed"], result.stderr
    return result


def stored_by(remote):
    """All that a remote holds, unpacked, and its refs."""
    return b"".join([*(remote.get(path.name) for path in remote.files("objects")),
                     *(path.name.encode() + path.read_bytes() for path in remote.files("refs"))])


def steps_of(remote):
    return [step["name"] for step in remote.manifest()[1]["snapshot"]["steps"]]


def outputs_of(remote):
    """The files of the workspace whose content was sent."""
    return {node.path.decode().removeprefix("workspace/") for node in remote.listing().nodes
            if node.type in (FILE, SYMLINK, HARD_LINK) and node.path.startswith(b"workspace/")}


@dataclass
class Output:
    path: str
    kind: int
    role: int
    maker: int


def tree_file(outputs):
    data = TREE_MAGIC + b"".join(
        TREE_RECORD.pack(output.kind, 0, 0, output.role, 0, output.maker)
        + output.path.encode() + b"\0" for output in outputs)
    return data + hashlib.sha256(data).digest()


def read_outputs(remote):
    listing = remote.listing()
    chunks = (listing.chunks[index]
              for (index,) in struct.iter_unpack("<I", listing["steps/outputs"].rest))
    data = b"".join(remote.get(listing.packs[pack][0].hex())[offset:offset + size]
                    for _, pack, offset, size in chunks)
    assert data.startswith(TREE_MAGIC)
    data, outputs = data[len(TREE_MAGIC):-32], []
    while data:
        kind, _, _, role, _, maker = TREE_RECORD.unpack_from(data)
        path, data = data[TREE_RECORD.size:].split(b"\0", 1)
        outputs.append(Output(path.decode(), kind, role, maker))
    return outputs


def replace_steps_file(remote, name, content):
    """The content goes into a pack of its own."""
    listing, stored = remote.listing(), zstd(content, f"--stream-size={len(content)}")
    vars(listing[f"steps/{name}"]).update(number=1, rest=struct.pack("<I", len(listing.chunks)))
    listing.chunks.append([hashlib.sha256(content).digest(), len(listing.packs), 0, len(content)])
    listing.packs.append([bytes.fromhex(remote.put(stored)), len(stored), len(content)])
    remote.replace_listing(listing)


def plant(remote, path, role=RESULT):
    """Add a copy of `app` to a push of `projects.MAKE`, and list it among the step's outputs."""
    listing, outputs = remote.listing(), read_outputs(remote)
    app = listing["workspace/app"]
    maker = next(output.maker for output in outputs if output.path == "app")
    parts = path.split("/")
    for parent in ("/".join(parts[:count]) for count in range(1, len(parts))):
        name = f"workspace/{parent}".encode()
        if all(node.path != name for node in listing.nodes):
            listing.add(Node(DIRECTORY, name, 0o755))
            outputs.append(Output(parent, KIND_DIRECTORY, role, maker))
    listing.add(Node(FILE, f"workspace/{path}".encode(), number=app.number, rest=app.rest))
    remote.replace_listing(listing)
    outputs.append(Output(path, KIND_FILE, role, maker))
    replace_steps_file(remote, "outputs", tree_file(outputs))
