"""--ro and --rw: what they show, how they rank, and which are refused."""

import itertools

import pytest

from harness import WORKSPACE, both_stages
from probe import (access, attempt, attempts, creating, linking, refusal, renaming,
                   staged_and_live)
from process import ANY


@pytest.mark.parametrize("flag, expected, content", [
    ("--ro", "read-only", "content\n"), ("--rw", "read-write", "content\n+")])
@pytest.mark.parametrize("granted", ["sub", "sub/file"])
def test_grant_gives_its_access(project, data, flag, expected, content, granted):
    assert access(project, data / "sub/file") == ["none"]
    assert access(project, data / "sub/file", flags=f"{flag} {data / granted}") == [expected]
    assert data.read("sub/file") == content


def test_read_only_refuses_every_kind_of_change(project, data):
    file = str(data / "file")
    changes = [creating(data / "new"), f"os.mkdir('{data / 'dir'}')", f"os.chmod('{file}', 0o600)",
               f"os.utime('{file}', (1, 1))", f"os.truncate('{file}', 0)",
               renaming(data / "sub", data / "moved"), f"os.unlink('{file}')"]
    before = data.fingerprint()
    assert set(attempts(project.run, *changes, flags=f"--ro {data.path}")) == {"EROFS"}
    assert data.fingerprint() == before
    assert set(attempts(project.run, *changes, flags=f"--rw {data.path}")) == {"ok"}


@pytest.mark.parametrize("kinds, expected", [
    (["--ro", "--rw"], "read-only"), (["--deny", "--rw"], "deny"), (["--deny", "--ro"], "deny"),
    (["--deny", "--ro", "--rw"], "deny")], ids=["ro-rw", "deny-rw", "deny-ro", "all"])
def test_strictest_wins_on_one_object_in_any_order(site, project, data, kinds, expected):
    link = site.root.symlink("link", "data/sub")
    spellings = [link, "../data/other/..//sub/.", data / "sub"]
    for order in itertools.permutations(kinds):
        flags = " ".join(f"{kind} {path}" for kind, path in zip(order, spellings))
        assert access(project, data / "sub/file", flags=flags) == [expected], flags


@pytest.mark.parametrize("outer, inner, expected", [
    ("--ro", "--rw", ["read-only", "read-write", "read-only"]),
    ("--rw", "--ro", ["read-write", "read-only", "read-write"])], ids=["rw-in-ro", "ro-in-rw"])
def test_deeper_grant_wins_in_any_order(project, data, outer, inner, expected):
    grants = [f"{outer} {data.path}", f"{inner} {data / 'sub'}", f"{outer} {data / 'sub/deep'}"]
    files = [data / "file", data / "sub/file", data / "sub/deep/file"]
    for order in itertools.permutations(grants):
        assert access(project, *files, flags=" ".join(order)) == expected, order


def test_depth_is_judged_after_resolving(site, project, data):
    shallow = site.root.symlink("short", "data/sub/deep")
    deep = site.root.symlink("a-long/way/to/the/top", data.path)
    files = [deep / "file", deep / "sub/deep/file", shallow / "file", data / "sub/deep/file"]
    assert access(project, *files, flags=f"--ro {shallow} --rw {deep}") == [
        "read-write", "read-only", "read-only", "read-only"]


@pytest.mark.parametrize("relative", [True, False], ids=["relative", "absolute"])
def test_typed_and_resolved_spellings_are_one_object(site, project, data, relative):
    site.root.symlink("first", "data" if relative else data.path)
    target = "../first/sub" if relative else site.root / "first/sub"
    typed = site.root.symlink("links/second", target)
    script = f"echo new > {typed}/file; cat {data / 'sub/file'}"
    assert project.sh(script, flags=f"--rw {typed}").stdout == "new\n"
    assert data.read("sub/file") == "new\n"


def test_symlinked_home(site, project):
    site.home.populate({"sdk/file": "", "sdk/key": "", "other": ""})
    link = site.env["HOME"] = site.root.symlink("home-link", "home")
    files = [top / name for name in ("sdk/file", "sdk/key", "other") for top in (link, site.home)]
    for denied in ("~/sdk/key", site.home / "sdk/key"):
        assert access(project, *files, flags=f"--ro ~/sdk --deny {denied}") == [
            "read-only", "read-only", "deny", "deny", "none", "none"]


def test_both_spellings_of_home_and_checkout_share_one_state(site, project):
    del site.env["BERTH_HOME"]
    project.sh("make; echo kept > ~/mark")
    link = site.root.symlink("checkout-link", "a")
    env = {"HOME": site.root.symlink("home-link", "home"), "PWD": link}
    result = project.sh("./app; cat ~/mark", cwd=link, env=env)
    assert (result.start, result.stdout) == ("warm", "one\nkept\n")


def test_dotfile_that_links_elsewhere(site, project):
    target = site.home.populate({"dotfiles/rc": "", "dotfiles/token": ""}) / "dotfiles/rc"
    link = site.home.symlink(".rc", "dotfiles/rc")
    assert access(project, link, target, site.home / "dotfiles/token", flags="--ro ~/.rc") == [
        "read-only", "read-only", "none"]


@staged_and_live
def test_link_in_the_checkout_works_once_it_is_granted(project, data, flags):
    project.symlink("relative", "../data/sub")
    project.symlink("absolute", data / "other")
    files = ["relative/file", "absolute/file"]
    assert access(project, *files, flags=flags) == ["none", "none"]
    assert access(project, *files, flags=f"{flags} --ro relative --rw absolute") == [
        "read-only", "read-write"]


def test_relative_path_starts_at_the_working_directory(project, data):
    project.write("src/file", "")
    assert access(project, data / "file", flags="--ro ../../data", cwd="src") == ["read-only"]


def test_awkward_names(site, project):
    names = ["with space", "a:b,c=d", "quote\"'", "back\\slash", "new\nline", "[x]*", "naïve"]
    files = [site.root.write(f"{name}/file", "") for name in names]
    flags = [word for file in files for word in ("--ro", file.parent)]
    assert project.berth("run", *flags, "--", "cat", *files).stdout == ""


def test_no_siblings_and_no_parents(site, project, data):
    data.write("sub-two/file", "")
    data.symlink("sub/out", "../other")
    flags = f"--rw {data / 'sub'}"
    others = ["file", "other/file", "sub-two/file", "sub/../file", "sub/out/file"]
    assert set(access(project, *(data / name for name in others), flags=flags)) == {"none"}
    assert project.run("ls", "-A", data.path, flags=flags).stdout == "sub\n"
    assert project.run("ls", "-A", site.root.path, flags=flags).stdout == "data\n"
    attempt(project.run, creating(data / "new"), flags=flags)
    assert not (data / "new").exists()


@pytest.mark.parametrize("flag", ["--ro", "--rw"])
@pytest.mark.parametrize("path, cause", [
    ("../data/missing/below", "not exist"), ("../data/dangling", "not exist"),
    ("../data/link/../file", "symlink"), ("../data/loop", "symbolic links"),
    ("../data/file/below", "Not a directory"), ("/", "cannot grant")])
def test_grant_that_is_an_error(project, data, flag, path, cause):
    data.symlink("dangling", "missing")
    data.symlink("link", "sub/deep")
    data.symlink("loop", "loop")
    reason = refusal(project, f"{flag} {path}")
    assert f"'{path}'" in reason and flag in reason and cause in reason
    assert not (data / "missing").exists()


def test_read_only_is_recursive(site, project, data):
    site.mount(f"mount -t tmpfs tmpfs {data / 'sub'}; echo mounted > {data / 'sub/inner'}")
    assert access(project, data / "sub/inner", flags=f"--ro {data.path}") == ["read-only"]
    assert access(project, data / "sub/inner", flags=f"--rw {data.path}") == ["read-write"]


def test_hard_link_and_rename_within_one_grant(project, data):
    acts = [linking(data / "sub/file", data / "other/link"),
            renaming(data / "sub/deep/file", data / "other/moved"),
            renaming(data / "sub/deep", data / "other/deep")]
    assert attempts(project.run, *acts, flags=f"--rw {data.path}") == ["ok"] * 3
    assert (data / "other/link").samefile(data / "sub/file")


@staged_and_live
def test_hard_link_and_rename_within_what_berth_provides(project, flags):
    acts = [act for top in ("/tmp", "/berth/home", "/berth/cache", WORKSPACE) for act in (
        f"os.mkdir('{top}/x'); os.mkdir('{top}/y')", creating(f"{top}/x/file"),
        linking(f"{top}/x/file", f"{top}/y/link"), renaming(f"{top}/x/file", f"{top}/y/file"))]
    assert set(attempts(project.run, *acts, flags=flags)) == {"ok"}


def test_read_only_file_cannot_be_linked_into_a_writable_grant(project, data):
    act = linking(data / "sub/file", data / "link")
    assert attempt(project.run, act, flags=f"--rw {data.path} --ro {data / 'sub'}") == "EXDEV"
    assert attempt(project.run, act, flags=f"--rw {data.path}") == "ok"


@staged_and_live
def test_read_only_sources(project, flags):
    project.write("docs/page", "")
    assert access(project, "docs/page", "main.c", flags=f"{flags} --ro docs") == [
        "read-only", "read-write"]
    assert access(project, "docs/page", "main.c", flags=f"{flags} --ro . --rw docs") == [
        "read-write", "read-only"]


@both_stages
def test_grant_of_sources_applies_to_the_stages_copy(project):
    project.write("docs/page", "old\n")
    process = project.paused("echo new > docs/page", flags="--rw docs")
    assert project.read("docs/page") == "old\n"
    process.finish("\n")
    assert project.read("docs/page") == "new\n"


@both_stages
@pytest.mark.parametrize("name", ["ignored", "empty"])
def test_grant_of_anything_else_in_the_checkout_binds_the_hosts(project, name):
    project.populate({".gitignore": "ignored\n", "ignored/old": ""}).mkdir("empty")
    process = project.paused(f"echo new > {name}/file", flags=f"--rw {name}")
    assert project.read(f"{name}/file") == "new\n"
    process.finish("\n")
    assert access(project, f"{name}/file", flags=f"--ro {name}") == ["read-only"]
    assert project.read(f"{name}/file") == "new\n"


@both_stages
@pytest.mark.parametrize("flag", ["--ro", "--rw"])
def test_mount_point_does_not_follow_a_link_that_a_run_left(project, data, flag):
    project.populate({".gitignore": "vendor\n", "vendor/lib/file": "vendored\n"})
    project.run("ln", "-s", data.path, "vendor")
    before = data.fingerprint()
    result = project.sh(f"cat vendor/lib/file; ls {data.path}",
                        flags=f"{flag} vendor/lib --rw {data.path}")
    assert result.stdout.split() == ["vendored", "file", "other", "sub"]
    assert data.fingerprint() == before


@both_stages
def test_mount_point_does_not_follow_a_link_in_a_siblings_tree(project, data):
    project.write(".gitignore", project.read(".gitignore") + "vendor/\n")
    project.commit()
    b = project.worktree("b").populate({"vendor/lib/file": "vendored\n"})
    project.symlink("vendor", data.path)
    project.run("make")
    before = data.fingerprint()
    flags = f"--ro vendor/lib --rw {data.path}"
    # With other grants the build is not adopted, but the start stands on the sibling's sources.
    assert b.run("make", flags=flags).start == "cold"
    assert b.run("cat", "vendor/lib/file", flags=flags).stdout == "vendored\n"
    assert data.fingerprint() == before


def test_mount_point_does_not_follow_a_link_left_in_the_home(project, data):
    project.sh(f"ln -s {data.path} ~/.config")
    before = data.fingerprint()
    flags = f"--rw {data.path} --deny /berth/home/.config/token"
    result = project.run("sh", "-c", "echo > ~/.config/token || echo refused", flags=flags,
                         status=ANY)
    assert data.fingerprint() == before
    assert (result.status, result.stdout) in [(0, "refused\n"), (125, "")], result.stderr
