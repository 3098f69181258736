"""A remote that fails costs a run one warning, and makes `push` and `pull` exit 1."""

import collections
import threading

import pytest

from harness import BERTH
from parcels import making
from projects import compiled_by_make
from remotes import EVERYTHING, assert_built_here, assert_pulled, failure, transfer, warnings_of
from servers import LOOPBACK, free_ports
from stores import assert_sound

IMPATIENT = "--remote-timeout 200ms"


def assert_survived(clone, flags):
    """A pull fails; a run warns once and goes on. The reset makes the run ask the remote again."""
    clone.berth("reset")
    pull = clone.spawn(BERTH, "pull", *flags.split())
    result = clone.run("make", "Makefile", flags=flags)
    assert (result.report["pulled"], len(warnings_of(result))) == (None, 1), result.stderr
    assert pull.finish(status=1).notices


@pytest.mark.parametrize("target, faults", {
    "ref": ["silent", 503, 301, "endless", "short"],
    "manifest": ["corrupt", "endless", 404],
    "listing": ["short", 404],
    "pack": ["silent", "cut", "corrupt", "endless", 404]}.items())
def test_broken_download(world, target, faults):
    world.published()
    remote, clone = world.remote, world.clone()
    names = {"ref": [path.name for path in remote.files("refs")], "pack": remote.packs(),
             "manifest": [remote.manifest_name()], "listing": [remote.manifest()[1]["listing"]]}
    for fault in faults:
        print("fault:", fault)
        world.server.reset(lambda request: fault if request.name in names[target] else None)
        assert_survived(clone, f"{world.flags} {IMPATIENT}")
        assert not [request for request in world.server.requests if "/moved/" in request.path]
    assert compiled_by_make(clone.run("make")) == EVERYTHING
    assert_sound(clone)


def test_run_does_not_wait_for_a_trickle(world):
    """Either download would outlast the test's time limit."""
    world.published()
    (pack,) = world.remote.packs()
    assert world.remote.object(pack).stat().st_size * 0.05 > 90
    for slow in (lambda request: True, lambda request: request.name == pack):
        world.server.reset(lambda request: "trickle" if slow(request) else None)
        assert_built_here(world.clone().run("make", flags=f"{world.flags} {IMPATIENT}"), warnings=1)


def test_remote_that_is_down(world):
    ci = world.start()
    flags = f"--remote http://{LOOPBACK}:{free_ports(1)[0]} {IMPATIENT}"
    assert_survived(world.clone(), flags)
    result = ci.run("make", flags=f"{flags} --push --cold")
    assert_built_here(result, warnings=1)
    assert result.report["pushed"] is None
    failure(ci, "push", flags)


def test_damaged_directory_is_survived_and_mended_by_a_forced_push(world):
    flags = f"--remote file://{world.remote.path}"
    ci = world.start()
    ci.run("make", flags=f"{flags} --push")
    pack = world.remote.object(world.remote.packs()[0])
    pack.write_bytes(bytes(pack.stat().st_size))
    assert_survived(world.clone(), flags)
    transfer(ci, "push", f"{flags} --force")
    assert_pulled(world.clone().run("make", flags=flags))

    pack = world.remote.object(world.remote.packs()[0])
    pack.unlink()
    ci.host("mkfifo", "-m", "666", pack)
    assert_survived(world.clone(), f"{flags} {IMPATIENT}")


def test_half_evicted_remote_is_mended_by_the_run_that_it_failed(world):
    world.published()
    world.remote.object(world.remote.packs()[0]).unlink()
    assert_built_here(world.clone().run("make", flags=f"{world.flags} --push"), warnings=1)
    assert_pulled(world.clone().run("make", flags=world.flags))


def test_failed_push_publishes_nothing(world):
    ci = world.start()
    ci.run("make")
    for fault in (507, 403):
        world.server.reset(lambda request: fault if len(request.body) > 2000 else None)
        failure(ci, "push", f"{world.flags} {IMPATIENT}")
        assert world.remote.files("refs") == []
        tries = collections.Counter(request.path for request in world.server.requests
                                    if request.method == "PUT")
        assert max(tries.values()) <= (1 if fault == 403 else 6)


def test_passing_faults_are_retried(world):
    def first_tries(*faults):
        tries = collections.defaultdict(lambda: iter(faults))
        world.server.reset(lambda request: next(tries[request.method, request.path], None))

    ci = world.start()
    ci.run("make")
    first_tries(429)
    transfer(ci, "push", world.flags)
    for fault in (500, "hang-up", "cut"):
        first_tries(fault)
        clone = world.clone()
        result = clone.run("make", flags=world.flags)
        assert_pulled(result)
        assert result.notices == ""
    assert_sound(clone)


def test_packs_travel_in_parallel(world):
    def wait_for_another(request):
        if request.name in packs or len(request.body) > 1_000_000:
            if request.method != "HEAD":
                both.wait()

    both, packs = threading.Barrier(2, timeout=20), []
    ci = world.start(making("mkdir out; head -c 7M /dev/urandom > out/bulk"))
    ci.run("make")
    world.server.reset(wait_for_another)
    transfer(ci, "push", f"{world.flags} --remote-timeout 30s")
    packs += world.remote.packs()
    assert len(packs) == 2
    transfer(world.clone(), "pull", f"{world.flags} --remote-timeout 30s")
    assert not both.broken


def test_slow_transfers_show_progress_on_a_terminal(world):
    """The server holds the only pack back until the terminal says what is going on."""
    def watch(checkout, verb, text):
        shown, in_time = threading.Event(), []

        def hold(request):
            if request.name in packs or (len(request.body) > 2000 and not in_time):
                in_time.append(shown.wait(10))

        world.server.reset(hold)
        process = checkout.spawn(BERTH, verb, "--remote", world.url, "--remote-timeout", "1m",
                                 terminal=True).expect(f"\rberth: {text}")
        shown.set()
        process.finish()
        assert in_time == [True]

    ci, packs = world.start(), []
    ci.run("make")
    watch(ci, "push", "sending")
    packs += world.remote.packs()
    watch(world.clone(), "pull", "fetching")
