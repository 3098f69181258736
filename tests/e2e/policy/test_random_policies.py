"""Seeded trees with symlinks and random policies: `berth why` agrees with the kernel.

BERTH_SEEDS=N tries more seeds.
"""

import os
import random
from pathlib import Path

import pytest

from probe import access_from, attempts, creating, reading, refusal, why, writing

POLICIES = 3
FILES_ASKED = 16
DIRECTORIES_ASKED = 4


class World:
    """A tree in the checkout and one beside it, with links within and between them."""

    def __init__(self, site, seed):
        self.random = random.Random(seed)
        self.checkout = site.repository("a", {"f": ""})
        self.host = site.directory("host")
        self.directories = []
        for top, count in ((self.host.path, 7), (self.checkout.path, 3)):
            below = [top]
            for index in range(count):
                below.append(site.root.mkdir(self.random.choice(below) / f"d{index}"))
            self.directories += below
        self.files = [site.root.write(directory / "f", "") for directory in self.directories]
        for index in range(9):
            link = self.random.choice(self.directories) / f"l{index}"
            target = self.random.choice(self.spellings())
            relative = os.path.relpath(target, link.parent)
            site.root.symlink(link, self.random.choice([target, relative]))
        self.checkout.commit()

    def spellings(self):
        """Every path of a few steps that leads to something, links not resolved."""
        found = level = [self.host.path, self.checkout.path]
        for _ in range(4):
            level = [entry for path in level if path.is_dir() for entry in sorted(path.iterdir())
                     if entry.name[0] in "dfl" and entry.exists()]
            found = found + level
        return found

    def typed(self, path):
        """Inside, the checkout goes by the working directory."""
        inner = path.is_relative_to(self.checkout.path)
        return f"./{path.relative_to(self.checkout.path)}" if inner else str(path)

    def draw_rules(self):
        paths = self.spellings()
        likely = paths + [path for path in paths if path.is_dir()] * 2
        return [(self.random.choice(["--ro", "--ro", "--rw", "--rw", "--deny"]),
                 self.random.choice(likely)) for _ in range(self.random.randint(2, 6))]

    def draw(self, test, count):
        paths = [path for path in self.spellings() if test(path)]
        return self.random.sample(paths, min(count, len(paths)))


def steps(path):
    """Every directory and link that the kernel passes on its way along a path."""
    for step in [*reversed(path.parents), path][1:]:
        place = step.parent.resolve() / step.name
        yield Path(os.path.normpath(place))
        if place.is_symlink():
            yield from steps(place.parent / place.readlink())


def specified(rules, file):
    """The accesses that the rules allow for a resolved host path outside the checkout."""
    above = [(flag, path.resolve()) for flag, path in rules if file.is_relative_to(path.resolve())]
    if any(flag == "--deny" for flag, _ in above):
        return {"deny", "none"}
    if not above:
        return {"none"}
    flag, _ = max(above, key=lambda rule: (len(rule[1].parts), rule[0] == "--ro"))
    return {"read-only" if flag == "--ro" else "read-write"}


def check_files(world, rules, flags):
    resolved = [file for file in world.files if file.is_relative_to(world.host.path)]
    granted = [path if path.is_file() else path / "f" for flag, path in rules if flag != "--deny"]
    paths = resolved + granted + world.draw(Path.is_file, FILES_ASKED - len(resolved))
    said = [why(world.checkout, world.typed(path), flags)["access"] for path in paths]
    sizes = {file: file.stat().st_size for file in world.files}
    verdicts = attempts(world.checkout.run, flags=flags,
                        *(act(world.typed(path)) for path in paths for act in (reading, writing)))
    denied = [path.resolve() for flag, path in rules if flag == "--deny"]
    for path, claim, read, write in zip(paths, said, verdicts[::2], verdicts[1::2]):
        real, story = access_from(read, write), f"{world.typed(path)} under {flags}"
        # What is denied and lies in no grant is simply absent.
        assert real == claim or (real, claim) == ("none", "deny"), story
        if any(path.resolve().is_relative_to(top) for top in denied):
            assert real in ("deny", "none"), story
        elif path in granted and not any(
                step.is_relative_to(top) for step in steps(path) for top in denied):
            assert real in ("read-only", "read-write"), story
        if path in resolved:
            assert real in specified(rules, path), story
    written = {path.resolve() for path, claim in zip(paths, said) if claim == "read-write"}
    assert {file for file in world.files if file.stat().st_size != sizes[file]} == written, flags


def check_new_files(world, flags, name):
    paths = [directory / f"{name}-{index}"
             for index, directory in enumerate(world.draw(Path.is_dir, DIRECTORIES_ASKED))]
    answers = [why(world.checkout, world.typed(path), flags) for path in paths]
    verdicts = attempts(world.checkout.run, *(creating(world.typed(p)) for p in paths), flags=flags)
    for path, answer, verdict in zip(paths, answers, verdicts):
        story = f"{world.typed(path)} under {flags}"
        writable = answer["access"] == "read-write"
        # The private /tmp and /var/tmp take writes that never reach the host.
        if answer["access"] != "none":
            assert (verdict == "ok") == writable, story
        assert path.exists() == (writable and answer["rule"]["kind"] != "scratch"), story


@pytest.mark.parametrize("seed", range(int(os.environ.get("BERTH_SEEDS", 5))))
def test_why_agrees_with_the_kernel(site, seed):
    world = World(site, seed)
    checked = 0
    while checked < POLICIES:
        rules = world.draw_rules()
        words = [f"{flag}={world.typed(path)}" for flag, path in rules]
        words.append(world.random.choice(["--stage=overlay", "--stage=copy", "--live"]))
        flags = " ".join(words)
        if any(flag == "--deny" and path.resolve() == world.checkout.path for flag, path in rules):
            assert "whole checkout" in refusal(world.checkout, flags)
            continue
        check_files(world, rules, flags)
        check_new_files(world, flags, f"new{checked}")
        checked += 1
