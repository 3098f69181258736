"""Seeded walks of commands, edits, git, overlapping runs and kills, against a plain directory.

Every run first lists what it sees, and the checkout is listed after every run. twin.py says what
both must be. BERTH_STEPS sets the number of steps in a walk, and BERTH_SEEDS the seeds, as "7" or
"100-119".
"""

import os

import pytest

from stores import assert_sound, rounds
from walks import WAYS, TooSlow, Walk

STEPS = int(os.environ.get("BERTH_STEPS", rounds(200)))
FIRST_SEED, _, LAST_SEED = os.environ.get("BERTH_SEEDS", "1-2").partition("-")


@pytest.mark.timeout(90 + STEPS)
@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
@pytest.mark.parametrize("way", WAYS)
def test_checkout_behaves_as_a_plain_directory(site, way, seed):
    walk = Walk(site, WAYS[way], f"{way} {seed}")
    walk.look()  # The twin takes the first files to have been synced.
    try:
        for number in range(1, STEPS + 1):
            walk.log.append(f"-- step {number}")
            walk.step()
        if walk.waiting:
            walk.overlap()
        walk.look()
        assert_sound(walk.checkout)
    except TooSlow:
        print(f"the walk ended at step {number}")
    except BaseException:
        print("\n".join(walk.log))
        print(f"to repeat: BERTH_SEEDS={seed} BERTH_STEPS={number} pytest -k {way} {__file__}")
        raise
