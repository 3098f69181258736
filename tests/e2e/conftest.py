"""Fixtures of the end-to-end suite.

    BERTH=/path/to/installed/berth python3 -m pytest -n 2 tests/e2e

BERTH_SANITIZED=1 says that berth was built with ASan and UBSan. TMPDIR moves the tests'
directories from /var/tmp; overlayfs must accept it as an upper layer. CI=true fails any skip.
S3 is tested on the tests' own server, and on `minio` if that is on PATH or in BERTH_MINIO.
BERTH_PART is "sanitized" or "package" when ./dev divides the suite between those two builds.
"""

import os
import signal
import zlib

import pytest

pytest.register_assert_rewrite("checks", "harness", "probe", "process", "records", "remotes",
                               "servers", "walks")

from harness import BERTH, ORDINARY_UID, Site  # noqa: E402
from projects import MAKE, TEXT  # noqa: E402
from records import Record, allow_fuse  # noqa: E402
from remotes import World  # noqa: E402

# These run on the package, whether or not they run under the sanitizers too.
CORE = {"test_install.py", "test_sandbox.py", "test_limits.py", "test_backends.py",
        "test_record_view.py"}


def pytest_sessionstart():
    # A script's background jobs ignore these, and every child of the tests would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    if not os.path.isfile(BERTH):
        raise pytest.UsageError("set BERTH to the path of an installed berth")


def select_part(items, part):
    """A sanitized berth is slow. So half of the test functions run under the sanitizers, with one
    set of their parameters. Both are picked by name. All other tests run on the package."""
    variants = {}
    for item in items:
        variants.setdefault(item.nodeid.partition("[")[0], []).append(item)
    lots = {name: zlib.crc32(name.encode()) for name in variants}
    picked = {group[lots[name] // 2 % len(group)] for name, group in variants.items()
              if lots[name] % 2}
    if part == "sanitized":
        return [item for item in items if item in picked]
    return [item for item in items if item not in picked or item.path.name in CORE]


def pytest_collection_modifyitems(config, items):
    if part := os.environ.get("BERTH_PART"):
        items[:] = select_part(items, part)
    # xdist gives each worker a long row of neighbours. Mixed, the slow tests go to all of them.
    if hasattr(config, "workerinput"):
        items[:] = [item for start in range(64) for item in items[start::64]]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"


@pytest.fixture
def site():
    """An ordinary user's machine: an empty home, and a store without builds."""
    with Site(os.geteuid() or ORDINARY_UID) as site:
        yield site.remember_tools()


@pytest.fixture
def root_site():
    """The same for root."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    with Site(0) as site:
        yield site


@pytest.fixture(params=["overlay", "copy"])
def stage(request, site):
    """Runs the test once for each stage. Tests ask for it through `harness.both_stages`."""
    site.stage = request.param


@pytest.fixture(params=["overlay", "copy", "shim"])
def stage_or_shim(request, site):
    """The same, and once more without namespaces: `harness.both_stages_and_shim`."""
    if request.param == "shim":
        site.home.write(".config/berth/config.yaml", "backend: shim\n")
    else:
        site.stage = request.param
    return request.param


@pytest.fixture
def project(site):
    """A committed C project, not yet built: `make` builds `./app`, which prints "one"."""
    return site.repository("a", MAKE)


@pytest.fixture
def text(site):
    """A committed project whose `make` needs no compiler: see `projects.TEXT`."""
    return site.repository("a", TEXT)


@pytest.fixture
def data(site):
    """A host directory beside the project, which no run sees unless it is granted."""
    return site.directory("data", dict.fromkeys(
        ["file", "sub/file", "sub/deep/file", "other/file"], "content\n"))


@pytest.fixture
def world(site):
    """A remote, and other machines to reach it from."""
    with World(site) as world:
        yield world


@pytest.fixture
def record(site):
    """The site's record, still empty. Its user may use FUSE."""
    allow_fuse(site)
    with Record(site) as record:
        yield record


@pytest.fixture
def plain(site):
    """A checkout with neither git nor sources."""
    return site.directory("plain")
