"""--timeout, --memory and --pids: enforced for the whole tree and named, or refused."""

import pytest

from harness import both_stages
from probe import doctor, policy, refusal
from process import FAILURE
from projects import MAKE

FORK = """
import os, signal
count = 0
try:
    while count < 40:
        if os.fork() == 0:
            os.setsid()
            signal.pause()
        count += 1
except BlockingIOError:
    pass
print(count)
raise SystemExit(count < 40)
"""

# Each child stays under the limit; only their sum is over it.
ALLOCATE = """
import os, signal
children = []
for _ in range(4):
    ready, told = os.pipe()
    children.append(os.fork())
    if children[-1] == 0:
        held = b"x" * (24 << 20)
        os.close(told)
        signal.pause()
    os.close(told)
    os.read(ready, 1)
for child in children:
    os.kill(child, signal.SIGTERM)
raise SystemExit(any(os.waitpid(child, 0)[1] != signal.SIGTERM for child in children))
"""


@pytest.fixture(params=["site", "root_site"], ids=["user", "root"])
def checkout(request):
    return request.getfixturevalue(request.param).repository("a", MAKE)


def hide_cgroups(site):
    site.mount("mount -t tmpfs tmpfs /sys/fs/cgroup")


def test_timeout_ends_the_whole_tree_and_is_named(project):
    # The result comes only once nothing holds stdout open.
    script = "trap '' TERM INT HUP; setsid sleep 1000 & sleep 1000"
    result = project.sh(script, flags="--timeout 200ms", status=124)
    assert "timeout" in result.notices and "200ms" in result.notices
    assert (result.report["limit"], result.report["exit"]) == ("timeout", 124)


def test_commands_own_124_is_no_timeout(project):
    result = project.sh("exit 124", flags="--timeout 1h", status=124)
    assert result.report["limit"] is None and result.notices == ""


def test_timeout_from_the_config_names_its_line(checkout):
    checkout.write("berth.yaml", "limits:\n  timeout: 50ms\n")
    assert "berth.yaml:2" in checkout.run("sleep", "1000", flags="--live", status=124).notices


@both_stages
def test_timeout_writes_nothing_back_and_its_outputs_stay_inside(site, project):
    project.run("make")
    before = project.fingerprint()
    process = project.paused("echo half > main.c; touch half.o", flags="--timeout 1s")
    process.popen.wait()
    process.finish(status=124)
    assert project.fingerprint() == before
    assert project.holds("half.o") and project.run("./app").stdout == "one\n"
    assert site.kept("unfinished") == {"main.c": "half\n"}


def test_pids_bounds_the_whole_tree_or_is_refused(checkout):
    if not doctor(checkout)["pids limit"]["ok"]:
        assert "pids" in refusal(checkout, "--pids 8")
        return
    result = checkout.run("python3", "-ISc", FORK, flags="--pids 8", status=1)
    assert result.stdout == "7\n" and "pids limit" in result.notices
    # The kernel does not count what an rlimit refuses, so there berth may only suspect it.
    assert result.report["limit"] == (None if "may have" in result.notices else "pids")
    roomy = checkout.run("python3", "-ISc", FORK, flags="--pids 64")
    assert (roomy.stdout, roomy.notices, roomy.report["limit"]) == ("40\n", "", None)


@pytest.mark.parametrize("terminal", [False, True], ids=["pipes", "terminal"])
def test_rlimit_counts_only_the_runs_own_processes(site, project, terminal):
    hide_cgroups(site)
    for _ in range(8):
        project.spawn("cat")
    result = project.run("python3", "-ISc", FORK, flags="-q --pids 8", status=1, terminal=terminal)
    assert result.stdout.split()[0] == "7"


def test_memory_bounds_the_whole_tree_or_is_refused(checkout):
    if not doctor(checkout)["memory limit"]["ok"]:
        assert "memory" in refusal(checkout, "--memory 64M")
        return
    result = checkout.run("python3", "-ISc", ALLOCATE, flags="--memory 64M", status=FAILURE)
    assert "memory limit" in result.notices and result.report["limit"] == "memory"
    roomy = checkout.run("python3", "-ISc", ALLOCATE, flags="--memory 512M --pids 64")
    assert (roomy.notices, roomy.report["limit"]) == ("", None)


def test_memory_without_a_cgroup_is_refused_and_keeps_the_state(site, project):
    hide_cgroups(site)
    project.run("make")
    reason = refusal(project, "--memory 1G")
    assert "--memory" in reason and "cgroup" in reason
    assert project.run("./app").stdout == "one\n"


def test_pids_without_a_cgroup_is_refused_to_root(root_site):
    checkout = root_site.repository("a", MAKE)
    hide_cgroups(root_site)
    checkout.run("true")
    reason = refusal(checkout, "--pids 8")
    assert "--pids" in reason and "root" in reason
    assert not doctor(checkout)["pids limit"]["ok"]


def test_quantities(site):
    checkout = site.directory("plain")
    for name, text, value in [
            ("timeout", "90", 90_000), ("timeout", "1h30m", 5_400_000), ("timeout", "1.5M", 90_000),
            ("memory", "512MiB", 512 << 20), ("memory", "1.5g", 3 << 29), ("pids", "100", 100)]:
        assert policy(checkout, f"--{name} {text}")["limits"][name]["value"] == value


@pytest.mark.parametrize("name, texts", [
    ("timeout", ["0", "-1s", "soon", "5x", "nan", "1e400", "9" * 30]),
    ("memory", ["0", "-1G", "4X", "inf", "99999999999T"]), ("pids", ["0", "-1", "1.5", "9" * 30])],
    ids=["timeout", "memory", "pids"])
def test_quantity_that_is_none_is_refused(site, name, texts):
    checkout = site.directory("plain")
    for text in texts:
        assert f"--{name}" in refusal(checkout, f"--{name}={text}")
