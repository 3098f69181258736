"""`berth doctor` tries each facility, and gives cause and cure for each that fails."""

import json

import pytest

from harness import BERTH
from probe import doctor, refusal

# The limit belongs to the new user namespace, so the machine's own is untouched.
WITHOUT_USER_NAMESPACES = [
    "unshare", "--map-current-user", "--keep-caps", "sh", "-ec",
    'echo 0 > /proc/sys/user/max_user_namespaces; exec setpriv --ambient-caps=-all "$@"', "sh"]


def assert_explained(check):
    assert not check["ok"] and check["cause"] and check["cure"], check


@pytest.mark.parametrize("user", ["site", "root_site"])
def test_machine_that_can_run(request, user):
    home = request.getfixturevalue(user).home
    checks = doctor(home)
    assert {"user namespaces", "overlayfs", "seccomp", "landlock", "memory limit"} <= set(checks)
    text = home.berth("doctor").stdout
    for name, check in checks.items():
        assert name in text
        if not check["ok"]:
            assert_explained(check)
            assert not check["required"] and check["cure"] in text


def test_user_namespaces_are_unavailable(project):
    result = project.host(*WITHOUT_USER_NAMESPACES, BERTH, "doctor", "--json", status=1)
    report = json.loads(result.stdout)
    (check,) = [check for check in report["checks"] if check["name"] == "user namespaces"]
    assert_explained(check)
    assert not report["ok"] and "max_user_namespaces" in check["cure"]
    for flags in ("", "--live"):
        assert "user namespace" in refusal(project, flags, under=WITHOUT_USER_NAMESPACES)


def test_git_is_missing(site):
    assert_explained(doctor(site.home, env={"PATH": site.home.path}, status=1)["git"])


def test_store_cannot_be_made(site):
    store = site.root.write("file", "") / "store"
    check = doctor(site.home, env={"BERTH_HOME": store}, status=1)["store"]
    assert_explained(check)
    assert str(store.parent) in check["cause"]


def test_proc_is_partly_covered_as_in_a_container(site, project):
    site.mount("mount -t tmpfs tmpfs /proc/sysvipc")
    checks = doctor(project, status=1)
    assert checks["user namespaces"]["ok"]
    assert_explained(checks["sandbox"])
    reason = refusal(project)
    assert "berth doctor" in reason or checks["sandbox"]["cure"] in reason


def test_cgroups_are_missing(site):
    site.mount("mount -t tmpfs tmpfs /sys/fs/cgroup")
    checks = doctor(site.home)
    assert_explained(checks["memory limit"])
    assert checks["pids limit"]["ok"]


def test_broken_config_does_not_stop_it(project):
    project.write("berth.yaml", "x: [")
    assert doctor(project)["sandbox"]["ok"]
