"""Files of another group or owner, which overlayfs cannot copy up in a user namespace."""

import os

import pytest

from projects import compiled_by_make, program_printing

OTHER = 54400
REGISTRY = '"$CARGO_HOME"/registry'
CHANGE_ALL = "find . -name .git -prune -o -exec touch -h {} +"


@pytest.fixture
def crate(site):
    site.newgrp(site.uid)
    site.home.write(".cargo/registry/index/a/file", "host\n")
    return site.repository("crate", {"Cargo.toml": ""})


def test_builds_pass_between_groups(site, project):
    project.run("make")
    for name, group in (("b", OTHER), ("c", site.uid)):
        site.newgrp(group)
        other = project.worktree(name)
        assert compiled_by_make(other.run("make")) == []
        for checkout in (other, project):
            checkout.write("main.c", program_printing(name))
            assert compiled_by_make(checkout.run("make")) == ["main.c"]
            assert name in checkout.run("./app").stdout
        assert other.sh(CHANGE_ALL).report["stage"] == "overlay"
    project.berth("fsck")


def test_run_does_not_join_one_of_another_group(site, project):
    first = project.paused()
    site.newgrp(OTHER)
    assert "group" in project.sh(f"{CHANGE_ALL}; echo new > new").notices
    first.finish("\n")
    assert project.read("new") == "new\n"


def test_store_that_was_given_to_a_group(site, project):
    site.newgrp(site.uid)
    project.run("make")
    for path in (site.root / "store").rglob("*"):
        os.lchown(path, -1, OTHER)
        if path.is_dir() and not path.is_symlink():
            path.chmod(0o2000 | path.stat().st_mode)
    assert compiled_by_make(project.run("make")) == []
    other = project.worktree("b")
    assert compiled_by_make(other.run("make")) == []
    for checkout in (other, project):
        checkout.sh(CHANGE_ALL)


def test_directory_of_another_group_that_is_lent_to_a_check(site):
    site.newgrp(site.uid)
    checkout = site.repository("a", {".gitignore": "/data\n"})
    os.chown(checkout.write("data/file", "host\n"), -1, OTHER)
    script = "echo run >> data/file; cat data/file"
    result = checkout.berth("check", "--input", "data", "--", "sh", "-ec", script)
    assert "host\nrun\n" in result.stdout


def test_downloads_pass_between_groups(site, crate):
    (site.home / ".cargo/registry/index").rename(site.home / "away")
    for group in (site.uid, OTHER, site.uid):
        site.newgrp(group)
        result = crate.sh(f"cd {REGISTRY}; mkdir -p a/b; echo x >> a/b/file; cat a/b/file")
    assert result.stdout == "x\n" * 3


@pytest.mark.parametrize("owner, group", [(OTHER, OTHER), (-1, OTHER)])
def test_hosts_downloads_of_another_owner(site, crate, owner, group):
    site.home.write(".cargo/registry/index/closed", "", mode=0o600)
    for path in (site.home / ".cargo").rglob("*"):
        os.chown(path, owner, group)
    before = site.home.fingerprint(".cargo")
    script = f"cd {REGISTRY}/index/a; mkdir new; echo run >> file; cat file"
    assert "host\nrun\n" in crate.berth("check", "--", "sh", "-ec", script).stdout
    assert crate.sh(script).stdout == "host\nrun\n"
    assert site.home.fingerprint(".cargo") == before
