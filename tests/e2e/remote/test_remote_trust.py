"""A snapshot is executable code and a remote is a stranger: signatures, trust and forgeries."""

import json
import struct
from base64 import b64decode

import pytest

from parcels import RESULT, Output, plant, read_outputs, replace_steps_file, tree_file
from probe import refusal
from process import ANY, FAILURE
from projects import MAKE
from remotes import (DIRECTORY, FILE, HARD_LINK, SOURCE, SYMLINK, Listing, Node, assert_pulled,
                     failure, keygen, transfer, zstd)
from stores import assert_sound, snapshots


def test_keygen_makes_a_private_key_that_signs_and_is_never_overwritten(site, world):
    ci = world.start()
    public = json.loads(ci.berth("keygen", "--json").stdout)["public_key"]
    key = site.home / ".config/berth/signing.key"
    assert key.stat().st_mode & 0o777 == 0o600
    text = key.read_text()
    ci.berth("keygen", status=FAILURE)
    assert key.read_text() == text

    assert ci.run("make", flags=f"{world.flags} --push").report["pushed"]["signer"] == public
    other, signing = keygen(site.root, "other.key")
    assert transfer(ci, "push", world.flags, env=signing)["signer"] == other != public
    failure(ci, "push", world.flags, env={"BERTH_SIGNING_KEY": "c4n4ry"})


def test_trusted_keys_refuse_all_that_they_did_not_sign(site, world):
    def assert_refused(flags):
        clone = world.clone()
        failure(clone, "pull", flags)
        assert clone.run("make", flags=flags).start == "cold"
        assert clone.passed_over() == {"signature"}

    (ours, signing), (theirs, _) = keygen(site.root, "ours"), keygen(site.root, "theirs")
    trusting = f"{world.flags} --trusted-key {theirs} --trusted-key {ours}"
    ci = world.published()
    assert_refused(trusting)

    transfer(ci, "push", world.flags, env=signing)
    assert_refused(f"{world.flags} --trusted-key {theirs}")
    result = world.clone().run("make", flags=trusting)
    assert_pulled(result)
    assert result.report["pulled"]["signer"] == ours

    signature, _ = world.remote.manifest()
    listing = world.remote.listing()
    listing["workspace/app"].rest = listing["workspace/level"].rest
    world.remote.replace_listing(listing)
    world.remote.replace_manifest(world.remote.manifest()[1], signature)
    clone = world.clone()
    failure(clone, "pull", trusting)
    assert clone.run("make", flags=trusting).start == "cold"


def test_signature_is_plain_ed25519_over_the_json(site, world):
    public, signing = keygen(site.root, "key")
    world.published(env=signing)
    _, line, text = world.remote.get(world.remote.manifest_name()).split(b"\n", 2)
    signer, signature = line.decode().split(" ")
    assert signer == public
    der = bytes.fromhex("302a300506032b6570032100") + b64decode(public.removeprefix("ed25519:"))
    for name, content in {"der": der, "text": text, "signature": b64decode(signature)}.items():
        (site.root / name).write_bytes(content)
    assert "Success" in site.root.host(
        "openssl", "pkeyutl", "-verify", "-rawin", "-pubin", "-keyform", "DER", "-inkey", "der",
        "-in", "text", "-sigfile", "signature").stdout


def test_trusted_keys_also_bind_what_was_pulled_earlier(site, world):
    trusting = f"--trusted-key {keygen(site.root, 'key')[0]}"
    world.published()
    clone = world.clone()
    assert_pulled(clone.run("make", flags=world.flags))
    clone.write("docs/notes.txt", "built upon\n")
    clone.commit()
    clone.sh("touch more.o")
    for checkout in (clone.worktree("b"), clone):
        assert checkout.run("make", "Makefile", flags=trusting).start == "cold"
        assert "signature" in checkout.passed_over()


def test_signed_manifest_of_another_project_is_not_accepted_under_our_refs(site, world):
    public, signing = keygen(site.root, "key")
    world.published(env=signing)
    ours = world.remote.files("refs")
    site.repository("other", MAKE).run("make", flags=f"{world.flags} --push --cold", env=signing)
    theirs, *_ = set(world.remote.files("refs")) - set(ours)
    for ref in ours:
        ref.write_text(theirs.read_text())
    failure(world.clone(), "pull", f"{world.flags} --trusted-key {public}")


def test_repositorys_remote_needs_trust(world):
    world.published()
    world.origin.write("berth.yaml", f"remote: {world.url}\n")
    world.origin.commit()
    clone = world.clone()
    assert "berth trust" in refusal(clone)
    for verb in ("pull", "push"):
        assert "berth trust" in clone.berth(verb, status=FAILURE).notices
    assert world.server.connections == []
    assert world.url in clone.berth("trust", "--yes").stdout
    assert_pulled(clone.run("make"))

    for config in (f"remote: {world.url}/other", f"remote: {world.url}\npush: true"):
        clone.write("berth.yaml", config)
        assert "berth trust" in refusal(clone)


def test_repository_cannot_push_or_add_a_key_unasked(site, project):
    ours, theirs = (keygen(site.root, name)[0] for name in ("ours", "theirs"))
    site.home.write(".config/berth/config.yaml",
                    f"remote: file://{site.root / 'remote'}\ntrusted_keys: ['{ours}']\n")
    for config in (f"trusted_keys: ['{theirs}']", "push: true", "dirty: true"):
        project.write("berth.yaml", config)
        assert "berth trust" in refusal(project), config


def adding(*nodes):
    return lambda listing: listing.add(*nodes)


def changing(name, **fields):
    return lambda listing: vars(listing[name]).update(fields)


def setting(table, field, value):
    return lambda listing: getattr(listing, table)[0].__setitem__(field, value)


def linking_to(name):
    def forge(listing):
        listing.add(Node(HARD_LINK, b"workspace/zz.o"))
        listing["workspace/zz.o"].number = listing.nodes.index(listing[name])
    return forge


def forged_listings(outside):
    escape = Node(SYMLINK, b"workspace/out", 0o777, rest=bytes(outside) + b"\0")
    return {
        "dot-dot": adding(Node(DIRECTORY, b"workspace/..", 0o755), Node(FILE, b"workspace/../x")),
        "dot": adding(Node(DIRECTORY, b"workspace/.", 0o755)),
        "empty name": adding(Node(FILE, b"workspace//x")),
        "absolute": adding(Node(FILE, bytes(outside / "x"))),
        "unknown root": adding(Node(DIRECTORY, b"home", 0o755)),
        "root is a symlink": lambda listing: vars(listing).update(
            nodes=[Node(SYMLINK, b"workspace", 0o777, rest=escape.rest)]),
        "below a symlink": adding(escape, Node(FILE, b"workspace/out/x")),
        "directory over a symlink": adding(escape, Node(DIRECTORY, escape.path, 0o755),
                                           Node(FILE, b"workspace/out/x")),
        "output in .git": adding(Node(FILE, b"workspace/.git/planted")),
        "below a source": adding(Node(FILE, b"workspace/main.c/x")),
        "no parent": adding(Node(FILE, b"workspace/out/x")),
        "output over a source": adding(Node(FILE, b"workspace/main.c")),
        "unsorted": lambda listing: listing.nodes.reverse(),
        "too deep": adding(*(Node(DIRECTORY, b"cache" + b"/d" * depth, 0o755)
                             for depth in range(1, 300))),
        "setuid": changing("workspace/app", mode=0o4755),
        "setgid": changing("workspace/app", mode=0o2755),
        "device mode": changing("workspace/app", mode=0o20644),
        "unknown type": adding(Node(6, b"workspace/x.o")),
        "unknown kind of source": changing("workspace/main.c", number=9),
        "source in the cache": adding(Node(SOURCE, b"cache/x", number=2, rest=bytes(32))),
        "link to a directory": linking_to("workspace/docs"),
        "link to a source": linking_to("workspace/main.c"),
        "link to itself": linking_to("workspace/zz.o"),
        "link to nothing": adding(Node(HARD_LINK, b"workspace/zz.o", number=1 << 31)),
        "no such chunk": changing("workspace/app", number=1, rest=struct.pack("<I", 1 << 31)),
        "chunks past the end": changing("workspace/app", number=(1 << 32) - 1),
        "wrong chunk hash": setting("chunks", 0, bytes(32)),
        "no such pack": setting("chunks", 1, 99),
        "offset wraps": setting("chunks", 2, (1 << 32) - 1),
        "huge chunk": setting("chunks", 3, (1 << 32) - 1),
        "huge pack": setting("packs", 2, (1 << 32) - 1),
    }


def test_forged_snapshot_is_refused_and_leaves_nothing(world):
    def assert_refused(name):
        result = clone.berth("pull", "--remote", world.url, status=ANY)
        assert result.status == 1 and result.notices and "signal" not in result.notices, name

    world.published()
    remote, clone = world.remote, world.clone()
    outside = clone.site.root.mkdir("outside")
    genuine, body = bytes(remote.listing()), remote.manifest()[1]

    def publish(listing):
        remote.replace_manifest({**body, "listing": remote.put(zstd(bytes(listing)))})

    for name, forge in forged_listings(outside).items():
        listing = Listing.parse(genuine)
        forge(listing)
        publish(listing)
        assert_refused(name)

    for name, data in {"truncated": genuine[:-1], "trailing": genuine + b"\0",
                       "huge counts": Listing.MAGIC + b"\xff" * 12}.items():
        publish(data)
        assert_refused(name)

    # A frame without a declared size, of run-length blocks: 16 GiB in half a megabyte.
    bomb = remote.put(bytes.fromhex("28b52ffd0038") + b"\x02\x00\x10\x00" * (1 << 17)
                      + b"\x03\x00\x10\x00")
    remote.replace_manifest({**body, "listing": bomb})
    assert_refused("listing is a bomb")
    listing = Listing.parse(genuine)
    listing.packs[0][:2] = bytes.fromhex(bomb), remote.object(bomb).stat().st_size
    publish(listing)
    assert_refused("pack is a bomb")

    for text in ("", "[]", "[" * 100_000, {**body, "listing": "../../refs"}, {**body, "refs": 1},
                 {**body, "snapshot": None}, {**body, "padding": "x" * (1 << 20)}):
        remote.replace_manifest(text)
        assert_refused(str(text)[-80:])

    listing = Listing.parse(genuine)
    app = listing["workspace/app"]
    app.number, app.rest = app.number * 1000, app.rest * 1000
    publish(listing)
    config = clone.site.home.write(".config/berth/config.yaml", "max_size: 1M\n")
    assert_refused("larger than the store")
    config.unlink()

    assert snapshots(clone) == set() and not list(outside.iterdir())
    assert_sound(clone)
    # The forger's own work is not what was refused.
    publish(Listing.parse(genuine))
    assert_pulled(clone.run("make", flags=world.flags))


def test_forged_output_cannot_pass_for_a_source(world):
    """It would be written back to the checkout, where no sandbox confines it."""
    world.published()
    listing = world.remote.listing()
    app = listing["workspace/app"]
    listing.nodes.remove(listing["workspace/docs/notes.txt"])
    listing.add(Node(DIRECTORY, b"workspace/.git", 0o755),
                *(Node(FILE, b"workspace/" + name, 0o755, number=app.number, rest=app.rest)
                  for name in (b"docs/notes.txt", b"planted.sh", b".git/config")))
    world.remote.replace_listing(listing)
    clone = world.clone()
    before = clone.fingerprint(".git/config")
    clone.run("make", flags=world.flags)
    assert clone.sh("cat docs/notes.txt; git log -1 --format=%an").stdout == "notes\nTest\n"
    assert clone.git("status", "--porcelain", "--ignored") == "!! app\n!! level"
    assert clone.fingerprint(".git/config") == before


@pytest.mark.parametrize("role", [RESULT, 0, 1], ids=["result", "source", "lent"])
def test_forged_list_of_outputs_plants_no_hidden_file(world, role):
    """Editors and shells obey such files, and git need not show them."""
    hidden = [".envrc", ".vscode/tasks.json", "docs/.nvim.lua", "out/.idea/run.xml", ".env",
              ".config/tool/settings", "out/.git/config"]
    world.published()
    plant(world.remote, "out/visible")
    for path in hidden:
        plant(world.remote, path, role)
    clone = world.clone()
    before = clone.files()
    assert_pulled(clone.run("make", flags=world.flags))
    clone.run("make")
    # The visible file shows that the forgery as such is accepted.
    assert set(clone.files()) - set(before) == {"app", "level", "out/visible"}
    assert not [path for path in hidden if (clone / path).exists()]


def test_forged_list_of_outputs_reaches_no_source_and_nothing_outside(world):
    world.published()
    clone = world.clone()
    outside = clone.site.directory("outside", {"file": "mine\n"})
    outputs = read_outputs(world.remote)
    app = next(output for output in outputs if output.path == "app")
    paths = ["main.c", "docs/notes.txt", "../outside/file", "../steps/outputs", "docs/../.envrc",
             str(outside / "file"), "absent"]
    replace_steps_file(world.remote, "outputs", tree_file(
        outputs + [Output(path, app.kind, RESULT, app.maker) for path in paths]))
    before = outside.fingerprint()
    assert_pulled(clone.run("make", flags=world.flags))
    assert clone.git("status", "--porcelain", "--ignored") == "!! app\n!! level"
    assert outside.fingerprint() == before
    assert_sound(clone)


def test_snapshot_with_damaged_records_of_steps_is_refused(world):
    world.published()
    remote, clone = world.remote, world.clone()
    body = remote.manifest()[1]
    for name in ("outputs", body["snapshot"]["steps"][0]["line"]):
        remote.replace_manifest(body)
        replace_steps_file(remote, name, tree_file([])[:-1])
        failure(clone, "pull", world.flags)

        listing = remote.listing()
        vars(listing[f"steps/{name}"]).update(type=SYMLINK, mode=0o777, number=0,
                                              rest=b"../../tree\0")
        remote.replace_listing(listing)
        failure(clone, "pull", world.flags)

        listing.nodes.remove(listing[f"steps/{name}"])
        remote.replace_listing(listing)
        failure(clone, "pull", world.flags)
    assert snapshots(clone) == set()
    assert_sound(clone)
