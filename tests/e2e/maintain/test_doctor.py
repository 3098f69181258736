"""`berth doctor` tries each facility, and gives cause and cure for each that fails."""

import re
from pathlib import Path

import pytest

from harness import BERTH
from probe import doctor, refusal
from restrictions import without_namespaces
from stores import without_leak_check

PROFILE = Path(BERTH).resolve().parents[1] / "share/berth/apparmor/berth"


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


def assert_offers(text, cure):
    assert cure in text and "--backend shim" in text and "--backend landlock" in text


@pytest.mark.parametrize("how, cure", [
    ("limit", "sysctl user.max_user_namespaces="),
    ("seccomp", "--security-opt seccomp=unconfined")], ids=["limit", "seccomp"])
def test_user_namespaces_are_unavailable(site, plain, how, cure):
    without_namespaces(site, how)
    checks = doctor(plain, status=1)
    assert_explained(checks["user namespaces"])
    assert_offers(checks["user namespaces"]["cure"], cure)
    assert checks["landlock"]["ok"] and checks["seccomp"]["ok"]
    for flags in ("", "--live"):
        assert_offers(refusal(plain, flags), cure)


@pytest.mark.parametrize("fault, cause", [
    ("-P self/uid_map -e inject=openat:error=EACCES", "map the user"),
    ("-e inject=ioctl:error=EPERM", "loopback")], ids=["uid-map", "loopback"])
def test_apparmor_lets_a_namespace_be_made_and_refuses_its_use(site, plain, fault, cause):
    kernel = site.directory("kernel", {
        "apparmor_restrict_unprivileged_userns": "1\n",
        "random/boot_id": Path("/proc/sys/kernel/random/boot_id").read_text()})
    site.mount(f"mount --bind {kernel.path} /proc/sys/kernel")
    site.wrap("strace", "-f", "-o", "/dev/null", *fault.split())
    site.env.update(without_leak_check(site))
    (check, *_) = (check for check in doctor(plain, status=1).values()
                   if cause in (check["cause"] or ""))
    # strace would wait for what a staged run leaves working in the background.
    for text in (check["cure"], refusal(plain, "--live")):
        assert_offers(text, "apparmor_parser -r /etc/apparmor.d/berth")
        assert Path(re.search("cp '(.*?)' ", text)[1]).samefile(PROFILE)


def test_apparmor_profile_names_the_installed_program():
    (name,) = re.findall(r'^profile berth "(/[^{"]*)', PROFILE.read_text(), re.MULTILINE)
    # A staged installation lies below its DESTDIR.
    assert BERTH.endswith(name) and name.endswith("/bin/berth")
    assert "\n  userns,\n" in PROFILE.read_text()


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
