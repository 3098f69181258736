"""Files in kept/ count towards the store's size, and are never evicted for it."""

import pytest

from stores import MEGABYTE, build, build_commit, buildable, gc, report, store


@pytest.fixture
def a(site):
    site.home.write(".config/berth/config.yaml", "max_size: 2M\n")
    checkout = buildable(site)
    build(checkout)
    return checkout


def keep(site):
    return site.root.write(store(site) / "kept/run/replaced/big", "x" * 3 * MEGABYTE)


def test_state_counts_them(site, a):
    before = report(a, "state")["totals"]
    assert not before["over_max_size"] and "is passed" not in a.berth("state").stdout
    keep(site)
    after = report(a, "state")["totals"]
    assert after["bytes"] - before["bytes"] == after["kept_bytes"] - before["kept_bytes"]
    assert after["kept_bytes"] >= 3 * MEGABYTE
    assert after["over_max_size"] and "is passed" in a.berth("state").stdout


def test_runs_warn_of_them_and_they_stay(site, a):
    file = keep(site)
    build_commit(a, "one")
    report(a, "state")
    notices = build_commit(a, "two").notices
    assert "max_size" in notices and str(store(site) / "kept") in notices
    assert "over the limit" in a.berth("gc", "--max-size", "2M").stdout
    gc(a, "--max-size", "0", "--apply")
    assert file.exists()
