"""Seeded changes across three worktrees: every warm result equals a clean build's."""

import os
import random
import shutil

import pytest

from harness import YEAR_2001, YEAR_2036, both_stages

STEPS = 50
NAMES = [f"src/{letter}" for letter in "abcde"]
# Few contents of one size, so that files often return to what some snapshot once held.
CONTENTS = ["one\n", "two\n", "six\n"]

# The rules lean on the times of files, of a directory and of a symlink's target.
PROJECT = {
    ".gitignore": "/out/\n",
    "berth.yaml": "follows: ['src/*', 'headers/*']\n",
    "Makefile": """\
PARTS := $(patsubst src/%,out/%.part,$(sort $(wildcard src/*)))
show: out/all
\t@cat $<
out/all: $(PARTS) src
\t@tail -v $(PARTS) > $@
out/%.part: src/% header
\t@mkdir -p out; cat $^ > $@; echo making $@ >&2
""",
    "src/fixed": "fixed\n",
    "headers/x": "xxx\n",
    "headers/y": "yyy\n",
    **dict.fromkeys(NAMES[:3], CONTENTS[0]),
}


def edit(generator, checkout):
    name = generator.choice([*NAMES, "headers/x"])
    checkout.write(name, generator.choice(CONTENTS))


def edit_with_a_false_date(generator, checkout):
    checkout.write(generator.choice(NAMES), generator.choice(CONTENTS),
                   mtime=generator.choice([YEAR_2001, YEAR_2036]))


def backdate_everything(generator, checkout):
    for path in [checkout / "src", *checkout.path.glob("*/*")]:
        if ".git" not in path.parts:
            os.utime(path, (YEAR_2001, YEAR_2001))


def delete(generator, checkout):
    (checkout / generator.choice(NAMES)).unlink(missing_ok=True)


def revert(generator, checkout):
    checkout.git("reset", "-q", "--hard")
    checkout.git("clean", "-qf")


def commit(generator, checkout):
    checkout.commit()


def take_a_siblings_commit(generator, checkout):
    checkout.git("reset", "-q", "--hard", f"worktrees/{generator.choice('abc')}/HEAD")


def retarget(generator, checkout):
    checkout.symlink("header", generator.choice(["headers/x", "headers/y"]))


def edit_in_the_stage(generator, checkout):
    script = f"echo ten > {generator.choice(NAMES)}; make show"
    checkout.sh(script, flags=generator.choice(["", "--no-write-back"]))


def reset(generator, checkout):
    checkout.berth("reset")


CHANGES = {edit: 4, edit_with_a_false_date: 4, backdate_everything: 2, delete: 3, revert: 3,
           commit: 2, take_a_siblings_commit: 2, retarget: 1, edit_in_the_stage: 1, reset: 1}


def clean_build(site, checkout):
    shutil.rmtree(site.root / "clean", ignore_errors=True)
    script = 'cp -R "$0" clean; git -C clean clean -qfdX; exec make -s -C clean show'
    return site.root.host("sh", "-ec", script, checkout.path)


@both_stages
@pytest.mark.parametrize("seed", [1, 2])
def test_warm_builds_equal_clean_builds(site, seed):
    generator = random.Random(seed)
    origin = site.repository("origin", PROJECT)
    origin.symlink("header", "headers/x")
    origin.commit()
    worktrees = [origin.worktree(name) for name in "abc"]
    made_warm = made_clean = 0
    for step in range(STEPS):
        checkout = generator.choice(worktrees)
        for change in generator.choices(list(CHANGES), list(CHANGES.values()), k=2):
            print(step, checkout.path.name, change.__name__)
            change(generator, checkout)
        warm, clean = checkout.run("make", "show"), clean_build(site, checkout)
        assert warm.stdout == clean.stdout, checkout.explain()
        made_warm += warm.stderr.count("making")
        made_clean += clean.stderr.count("making")
    # Starting cold every time would be right too, and prove nothing.
    assert made_warm < made_clean * 2 / 3
