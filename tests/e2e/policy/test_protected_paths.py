"""What no grant opens: berth's store and config, and the checkout's .git."""

import pytest

from harness import GIT
from probe import (REFUSALS, access, attempt, attempts, creating, listing, refusal, renaming,
                   staged_and_live)

CONFIG = ".config/berth/config.yaml"


@pytest.fixture(params=["clone", "worktree", "submodule"])
def shaped(request, site, project):
    """A tagged checkout of each shape, below a directory that can be granted."""
    project.git("tag", "-a", "-m", "First", "v1")
    if request.param == "clone":
        return project
    if request.param == "worktree":
        return project.worktree("with space")
    outer = site.repository("outer", {"file": ""})
    outer.git("submodule", "add", "-q", project.path, "inner")
    return site.directory("outer/inner")


@pytest.mark.parametrize("flag", ["--ro", "--rw"])
@pytest.mark.parametrize("path", ["../store", "../link", "~/.config/berth", f"~/{CONFIG}"])
def test_store_and_config_cannot_be_granted(site, project, flag, path):
    site.home.write(CONFIG, "version: 1\n")
    project.run("true")
    site.root.symlink("link", next(p for p in (site.root / "store").iterdir() if p.is_dir()))
    assert "never granted" in refusal(project, f"{flag} {path}")


@pytest.mark.parametrize("flag, granted", [("--ro", "read-only"), ("--rw", "read-write")])
def test_store_and_config_are_masked_in_a_grant_of_the_home(site, project, flag, granted):
    del site.env["BERTH_HOME"]
    project.run("true")
    files = [site.home.write(name, "") for name in ("file", CONFIG, ".local/share/berth/file")]
    assert access(project, *files, flags=f"{flag} ~") == [granted, "deny", "deny"]


def test_run_cannot_plant_a_config_or_move_the_store(site, project):
    del site.env["BERTH_HOME"]
    config = site.home / CONFIG
    acts = [f"os.makedirs('{config.parent}', exist_ok=True); {creating(config)}",
            renaming(site.home / ".config", site.home / "x"),
            renaming(site.home / ".local", site.home / "y")]
    assert set(attempts(project.run, *acts, flags="--rw ~")) <= REFUSALS | {"EBUSY"}
    assert not config.exists()


@pytest.mark.parametrize("link, target", [
    (CONFIG, "dotfiles/config.yaml"), (".config/berth", "dotfiles")], ids=["file", "directory"])
def test_config_that_links_into_a_grant_is_masked_there(site, project, link, target):
    files = [site.home.write(name, "") for name in ("dotfiles/config.yaml", "file")]
    site.home.symlink(link, site.home / target)
    assert access(project, *files, flags="--rw ~") == ["deny", "read-write"]


def test_link_to_the_config_directory_cannot_be_replaced(site, project):
    site.home.write("dotfiles/config.yaml", "")
    link = site.home.symlink(".config/berth", "../dotfiles")
    assert attempt(project.run, f"os.unlink('{link}')", flags="--rw ~") in REFUSALS | {"EBUSY"}


def test_store_is_masked_behind_a_bind_mount(site, project):
    project.run("true")
    mirror = site.root.mkdir("view/mirror")
    site.mount(f"mount --bind {site.root / 'store'} {mirror}")
    assert attempt(project.host, listing(mirror)) == "ok"
    assert attempt(project.run, listing(mirror), flags=f"--rw {mirror.parent}") in REFUSALS


@staged_and_live
def test_store_in_the_checkout_is_masked(site, project, flags):
    site.env["BERTH_HOME"] = project / "state"
    assert attempt(project.run, listing("state"), flags=flags) in REFUSALS


@staged_and_live
def test_git_is_left_out_when_a_deny_covers_a_tracked_path(site, shaped, flags):
    shaped.write("key", "CANARY\n")
    shaped.commit()
    shaped.write("untracked", "")
    git_dir = shaped.git("rev-parse", "--absolute-git-dir")
    script = f"git show HEAD:key; git --git-dir='{git_dir}' show HEAD:key; echo done"
    for grant in ("", f"--ro {site.root.path}"):
        def shown(denied):
            return shaped.run("sh", "-c", script, flags=f"{flags} {grant} --deny {denied}").stdout
        assert shown("untracked").startswith("CANARY\n")
        assert shown("key") == shown("'k*'") == "done\n"


@pytest.mark.parametrize("flags", ["--live", "--rw {top}", "--live --rw {top}"],
                         ids=["live", "parent", "live-and-parent"])
def test_real_git_is_never_writable(site, shaped, flags):
    directories = shaped.git("rev-parse", "--path-format=absolute", "--git-dir",
                             "--git-common-dir").split("\n")

    def changing(path):
        return f"open({str(path)!r} + ('/new' if os.path.isdir({str(path)!r}) else ''), 'a')"

    acts = [changing(".git"), renaming(".git", "moved")]
    if "--rw" in flags:
        acts += [changing(path) for path in (shaped / ".git", *directories)]
        acts += [renaming(shaped / ".git", shaped / "moved"),
                 renaming(shaped.path, shaped.path.with_name("moved"))]
    before = shaped.fingerprint(directories[1])
    *verdicts, control = attempts(shaped.run, *acts, creating("new"),
                                  flags=flags.format(top=site.root.path))
    assert [act for act, v in zip(acts, verdicts) if v not in REFUSALS | {"EBUSY"}] == []
    assert control == "ok"
    assert shaped.fingerprint(directories[1]) == before


@staged_and_live
def test_deny_covers_each_shape_under_a_grant_of_its_parent(site, shaped, flags):
    key = shaped.write("key", "")
    flags += f" --ro {site.root.path} --deny key"
    assert access(shaped, "key", key, "main.c", flags=flags) == ["deny", "deny", "read-write"]


@pytest.mark.parametrize("path", [".git", ".git/hooks", "../link"])
def test_git_cannot_be_granted_for_writing(site, project, path):
    site.root.symlink("link", "a/.git")
    assert ".git" in refusal(project, f"--rw {path}")
    assert ".git" in refusal(project.worktree("b"), f"--rw {project / path}")


def test_git_answers_under_live(shaped):
    shaped.write("main.c", "changed\n")
    result = shaped.sh("git status --short; git describe", flags="--live")
    assert result.stdout == " M main.c\nv1\n"


@pytest.mark.parametrize("linked", [False, True], ids=["clone", "worktree"])
def test_submodule_of_a_live_checkout(site, project, linked):
    outer = site.repository("outer", {"file": ""})
    outer.git("submodule", "add", "-q", project.path, "inner")
    outer.commit()
    if linked:
        outer = outer.worktree("b")
        outer.host(*GIT, "submodule", "update", "-q", "--init")
    outer.write("inner/main.c", "changed\n")
    script = "git status --short; git -C inner status --short"
    assert outer.sh(script, flags="--live").stdout == outer.host("sh", "-ec", script).stdout
    assert access(outer, "inner/.git", flags="--live") == ["read-only"]
