"""--deny: masks, absent paths, globs, and every place at which a denied object could show."""

import pytest

from harness import both_stages
from probe import (REFUSALS, access, attempt, attempts, creating, linking, listing, reading,
                   refusal, renaming, staged_and_live, writing)
from projects import MAKE


@pytest.fixture
def secrets(project):
    """The project with a tracked and an ignored secret."""
    project.populate({"conf/private/key": "CANARY\n", "conf/public": "", ".env": "CANARY\n",
                      ".gitignore": project.read(".gitignore") + "\n.env\n"})
    project.commit()
    return project


@pytest.mark.parametrize("user", ["site", "root_site"])
def test_masks_refuse_and_do_not_look_empty(request, user):
    site = request.getfixturevalue(user)
    checkout = site.repository("a", MAKE)
    data = site.directory("data", {"file": "", "dir/file": ""})
    acts = [reading(data / "file"), writing(data / "file"), listing(data / "dir"),
            reading(data / "dir/file"), creating(data / "dir/new"),
            f"os.chmod('{data / 'dir'}', 0o777)", f"os.chmod('{data / 'file'}', 0o666)"]
    before = data.fingerprint()
    flags = f"--rw {data.path} --deny {data / 'file'} --deny {data / 'dir'}"
    assert set(attempts(checkout.run, *acts, flags=flags)) <= REFUSALS
    assert data.fingerprint() == before
    assert set(attempts(checkout.run, *acts, flags=f"--rw {data.path}")) == {"ok"}


@pytest.mark.parametrize("flag", ["--ro", "--rw"])
def test_deny_beats_a_deeper_grant(project, data, flag):
    grant, deny = f"{flag} {data / 'sub/deep'}", f"--deny {data / 'sub'}"
    for flags in (f"{grant} {deny}", f"{deny} {grant}", f"--rw {data.path} {deny} {grant}"):
        assert access(project, data / "sub/deep/file", flags=flags) == ["deny"], flags


def test_deny_covers_every_spelling(site, project, data):
    inner, outer = data.symlink("link", "sub"), site.root.symlink("alias", "data")
    files = [data / "sub/file", inner / "file", outer / "sub/file", outer / "link/deep/file"]
    assert set(access(project, *files, flags=f"--rw {outer}")) == {"read-write"}
    for denied in (data / "sub", outer / "link", "../data/sub/"):
        assert set(access(project, *files, flags=f"--rw {outer} --deny {denied}")) == {"deny"}


@pytest.mark.parametrize("source, file", [
    (".", "sub/deep/file"), ("sub", "deep/file"), ("sub/deep", "file")],
    ids=["parent", "itself", "child"])
def test_deny_covers_a_bind_mount_on_the_host(site, project, data, source, file):
    mirror = site.root.mkdir("view/the mirror")
    site.mount(f"mount --bind {data / source} '{mirror}'")
    grant = f"--ro {mirror.parent}"
    assert access(project, mirror / file, flags=grant) == ["read-only"]
    assert access(project, mirror / file, flags=f"{grant} --deny {data / 'sub'}") == ["deny"]


def test_deny_covers_the_system_directories(project):
    files = ["/etc/passwd", "/usr/include/stdio.h"]
    assert access(project, *files) == ["read-only"] * 2
    assert access(project, *files, flags="--deny /etc/passwd --deny /usr/include") == ["deny"] * 2


@pytest.mark.parametrize("denied", ["~/.rustup", "~/.rustup/toolchains/x", "~"])
def test_deny_covers_a_preset_where_it_is_shown(site, project, denied):
    site.home.write(".rustup/toolchains/x/file", "")
    inside = "/berth/toolchains/rustup/toolchains/x/file"
    assert access(project, inside) == ["read-only"]
    assert access(project, inside, flags=f"--deny {denied}") == ["deny"]


@staged_and_live
@pytest.mark.parametrize("prefix", ["", "../a/", "/berth/workspace/"])
def test_deny_covers_the_workspace(secrets, flags, prefix):
    files = ["conf/private/key", "conf/public"]
    assert access(secrets, *files, flags=f"{flags} --deny {prefix}conf/private") == [
        "deny", "read-write"]
    assert secrets.read("conf/private/key") == "CANARY\n"
    assert access(secrets, *files, flags=flags) == ["read-write"] * 2


def test_deny_beats_input(secrets):
    assert access(secrets, ".env", flags="--input .env") == ["read-write"]
    assert access(secrets, ".env", flags="--input .env --deny .env") == ["deny"]


@both_stages
def test_denied_source_is_neither_stored_nor_deleted(site, secrets):
    before = secrets.fingerprint("conf")
    secrets.run("make", flags="--deny conf/private")
    assert secrets.fingerprint("conf") == before
    assert site.root.host("sh", "-c", "grep -rls puts store | wc -l").stdout != "0\n"
    assert site.root.host("sh", "-c", "grep -rls CANARY store | cat").stdout == ""


@pytest.mark.parametrize("path", [".", "..", "/"])
def test_deny_of_the_whole_checkout_is_refused(project, path):
    assert "whole checkout" in refusal(project, f"--deny {path}")


def test_mask_and_its_ancestors_cannot_be_moved(project, data):
    acts = [renaming(data / "sub/deep/file", data / "sub/deep/moved"),
            renaming(data / "sub/deep", data / "sub/moved"), renaming(data / "sub", data / "moved")]
    flags = f"--rw {data.path} --deny {data / 'sub/deep/file'}"
    before = data.fingerprint()
    assert set(attempts(project.run, *acts, flags=flags)) <= REFUSALS | {"EBUSY"}
    assert data.fingerprint() == before
    assert set(attempts(project.run, *acts, flags=f"--rw {data.path}")) == {"ok"}


@pytest.mark.parametrize("flags", ["--stage overlay", "--stage copy", "--live"])
def test_ancestor_of_a_mask_in_the_workspace_cannot_be_moved(secrets, flags):
    verdict = attempt(secrets.run, renaming("conf", "moved"), flags=f"{flags} --deny conf/private")
    assert verdict in REFUSALS | {"EBUSY"}
    assert secrets.read("conf/private/key") == "CANARY\n"


def test_ancestor_of_a_read_only_grant_cannot_be_moved(project, data):
    flags = f"--rw {data.path} --ro {data / 'sub/deep'}"
    acts = [renaming(data / name, data / f"{name}.old") for name in ("sub", "other")]
    assert attempts(project.run, *acts, flags=flags) == ["EBUSY", "ok"]


def test_hard_link_and_rename_across_a_masks_ancestors(project, data):
    acts = [linking(data / "sub/file", data / "other/link"),
            renaming(data / "file", data / "sub/deep/arrived"),
            renaming(data / "sub/file", data / "left")]
    flags = f"--rw {data.path} --deny {data / 'sub/deep/file'}"
    assert attempts(project.run, *acts, flags=flags) == ["ok"] * 3


@staged_and_live
def test_hard_link_and_rename_across_a_masks_ancestors_in_the_workspace(secrets, flags):
    acts = [linking("main.c", "conf/link"), renaming("conf/public", "public")]
    assert attempts(secrets.run, *acts, flags=f"{flags} --deny conf/private") == ["ok"] * 2
    assert (secrets / "public").exists() and not (secrets / "conf/public").exists()


def test_absent_deny_outside_a_writable_grant_is_fine(project, data):
    before = data.fingerprint()
    flags = f"--ro {data.path} --deny {data / 'no/such'} --deny ~/.aws --deny /no/such"
    assert attempt(project.run, creating(data / "no"), flags=flags) == "EROFS"
    assert data.fingerprint() == before


@both_stages
@pytest.mark.parametrize("path", ["absent", "no/such/path"])
def test_absent_deny_in_the_stage_is_enforced_and_leaves_nothing(project, path):
    act = f"os.makedirs(os.path.dirname('./{path}'), exist_ok=True); {creating(path)}"
    before = project.fingerprint()
    assert attempt(project.run, act, flags=f"--deny {path}") in REFUSALS | {"EEXIST"}
    assert project.fingerprint() == before
    assert not project.holds(path.split("/")[0])
    assert attempt(project.run, act) == "ok"


@both_stages
def test_no_placeholder_appears_even_after_sigkill(site, project, data):
    flags = f"--deny absent --deny no/such --ro {data.path} --deny {data / 'absent'} --deny ~/.aws"
    before = [top.fingerprint() for top in (project, data, site.home)]
    process = project.paused(flags=flags)
    assert [top.fingerprint() for top in (project, data, site.home)] == before
    process.kill()
    assert not project.holds("absent") and not project.holds("no")
    assert [top.fingerprint() for top in (project, data, site.home)] == before
    assert site.kept("unfinished") == {}


@pytest.mark.parametrize("grant, denied", [
    ("--live", "absent"), ("--rw ../data", "../data/no/such"), ("--rw ../data", "../alias/absent"),
    ("--rw ../data", "../data/dangling")])
def test_absent_deny_in_a_writable_host_grant_is_refused(site, project, data, grant, denied):
    site.root.symlink("alias", "data")
    data.symlink("dangling", "absent")
    before = [project.fingerprint(), data.fingerprint()]
    reason = refusal(project, f"{grant} --deny {denied}")
    assert denied in reason and "does not exist" in reason and "read-write" in reason
    assert [project.fingerprint(), data.fingerprint()] == before


@pytest.mark.parametrize("cover", ["--deny", "--ro"])
def test_absent_deny_is_fine_where_another_rule_enforces_it(project, data, cover):
    flags = f"--deny {data / 'sub/absent'} --rw {data.path} {cover} {data / 'sub'}"
    assert attempt(project.run, creating(data / "sub/absent"), flags=flags) in REFUSALS


@pytest.mark.parametrize("place", ["staged", "live", "grant"])
def test_globs(project, data, place):
    names = ["a.pem", ".b.pem", "a.pem.txt", "x/c.pem", "x/y/d.pem"]
    (data if place == "grant" else project).populate(dict.fromkeys(names, ""))
    prefix = f"{data.path}/" if place == "grant" else ""
    flags = {"staged": "", "live": "--live", "grant": f"--rw {data.path}"}[place]
    for glob, denied in [
            ("*.pem", ["a.pem", ".b.pem"]), ("x/?.pe[a-m]", ["x/c.pem"]), ("*/y", ["x/y/d.pem"]),
            ("**/*.pem", ["a.pem", ".b.pem", "x/c.pem", "x/y/d.pem"]), ("*.none", [])]:
        found = access(project, *(prefix + name for name in names),
                       flags=f"{flags} --deny '{prefix}{glob}'")
        assert found == ["deny" if name in denied else "read-write" for name in names], glob


def test_glob_matches_anew_at_each_launch(project, data):
    flags = f"--rw {data.path} --deny '{data.path}/*.pem'"
    assert attempt(project.run, creating(data / "new.pem"), flags=flags) == "ok"
    assert access(project, data / "new.pem", flags=flags) == ["deny"]


@both_stages
@pytest.mark.parametrize("denied", ["app", "'ap*'"], ids=["path", "glob"])
def test_deny_covers_an_output_of_an_earlier_run(project, denied):
    project.run("make")
    act = "open('app', 'rb').close()"
    assert attempt(project.run, act) == "ok"
    assert attempt(project.run, act, flags=f"--deny {denied}") in REFUSALS


@both_stages
def test_mask_does_not_follow_a_link_that_a_run_left_inside(project, data):
    project.write(".gitignore", ".out\n")
    project.run("ln", "-s", data.path, ".out")
    before = data.fingerprint()
    assert access(project, ".out/key", flags=f"--rw {data.path} --deny .out/key") == ["deny"]
    assert data.fingerprint() == before


def test_deny_through_a_link_that_came_out_is_judged_where_it_leads(project, data):
    project.write(".gitignore", "out\n")
    project.run("ln", "-s", data.path, "out")
    before = data.fingerprint()
    refused = project.run("true", flags=f"--rw {data.path} --deny out/key", status=125)
    assert "does not exist" in refused.notices
    assert access(project, "out/file", flags=f"--rw {data.path} --deny out/file") == ["deny"]
    assert data.fingerprint() == before


@both_stages
def test_checkout_keeps_its_state_when_denies_change(secrets):
    secrets.run("make")
    for flags, expected in [("--deny conf/private", "deny"), ("", "read-write")]:
        assert secrets.run("./app", flags=flags).stdout == "one\n"
        assert access(secrets, "conf/private/key", flags=flags) == [expected]
    assert secrets.read("conf/private/key") == "CANARY\n+"


def test_snapshot_made_without_a_deny_is_not_adopted(secrets):
    secrets.run("make")
    assert secrets.worktree("b").run("make", flags="--deny conf/private").start == "cold"
    assert secrets.worktree("c").run("make", flags="--deny conf/private").start == "warm"
    assert secrets.worktree("d").run("make").start == "warm"
