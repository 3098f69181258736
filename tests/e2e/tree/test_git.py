"""The read-only stand-in at /berth/workspace/.git, for each shape of repository."""

import pytest

from harness import Checkout, both_stages
from process import FAILURE
from projects import MAKE, compiled_by_make
from repositories import submodule


def sparse(project):
    checkout = project.clone("b")
    checkout.git("sparse-checkout", "set", "--sparse-index", "elsewhere")
    assert not (checkout / "docs").exists()
    return checkout


def packed(project):
    project.git("gc", "-q")
    return project


def split_index(project):
    project.git("update-index", "--split-index")
    return project


def sha256(project):
    checkout = project.site.repository("b", MAKE, "--object-format=sha256")
    checkout.git("tag", "-a", "-m", "First", "v1")
    return checkout


SHAPES = {
    "plain": lambda project: project,
    "clone": lambda project: project.clone("b"),
    "linked worktree": lambda project: project.worktree("b"),
    "path with spaces": lambda project: project.worktree("my b, c: d"),
    "shared clone": lambda project: project.clone("b", "--shared"),
    "shallow clone": lambda project: project.clone("b", "--no-local", "--depth=1"),
    "submodule": submodule,
    "sparse": sparse,
    "packed": packed,
    "split index": split_index,
    "sha256": sha256,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_git_answers_inside_as_it_does_outside(project, shape):
    project.commit("Second")
    project.git("tag", "-a", "-m", "First", "v1")
    checkout = SHAPES[shape](project)
    checkout.populate({"main.c": "edited\n", "staged.c": "staged\n", "untracked.c": ""})
    checkout.git("add", "staged.c")
    script = """git status --porcelain; git describe --dirty; git log --format='%H %s'
                git rev-parse --abbrev-ref HEAD; git show HEAD:main.c; git diff --cached; ls"""
    assert checkout.sh(script).stdout == checkout.host("sh", "-ec", script).stdout


def test_repository_without_a_commit(site):
    checkout = site.directory("a", MAKE)
    checkout.git("init", "-q")
    checkout.git("add", "main.c")
    status = ("git", "status", "--porcelain")
    assert checkout.run(*status).stdout == checkout.host(*status).stdout
    checkout.run("make")
    assert compiled_by_make(checkout.run("make")) == []
    checkout.commit()
    assert checkout.sh("make -s; ./app").stdout == "one\n"


def test_stand_in_is_a_directory_in_a_linked_worktree_too(project):
    result = project.worktree("b").sh("stat -c %F .git .git/HEAD; git rev-parse --git-common-dir")
    assert result.stdout == "directory\nregular file\n.git\n"


@both_stages
def test_stand_in_follows_commits_branches_and_tags(project):
    project.git("tag", "-a", "-m", "First", "v1")
    script = "git rev-parse HEAD; git describe; git branch --show-current; git tag"
    for change in ("commit --allow-empty -m Second", "switch -c topic", "tag -a -m Second v2",
                   "pack-refs --all", "tag -d v2", "switch --detach v1"):
        project.git(*change.split())
        assert project.sh(script).stdout == project.host("sh", "-ec", script).stdout, change


@pytest.mark.parametrize("flags", ["--stage overlay", "--stage copy", "--live"])
def test_git_cannot_be_written(project, flags):
    project.write("main.c", "edited\n")
    before = project.fingerprint(".git")
    for command in ("git add main.c", "git tag v1", "touch .git/new", "touch .git/objects/new"):
        assert "Read-only file system" in project.sh(command, flags=flags, status=FAILURE).stderr
    stash = "echo started; git -c user.name=a -c user.email=a@example.invalid stash"
    assert project.sh(stash, flags=flags, status=FAILURE).stdout.startswith("started\n")
    assert project.fingerprint(".git") == before
    assert project.read("main.c") == "edited\n"


def test_git_works_in_a_live_linked_worktree(project):
    b = project.worktree("b")
    commit = b.commit("Ahead")
    assert b.run("git", "rev-parse", "HEAD", flags="--live").stdout == f"{commit}\n"


def test_stand_in_has_no_hooks_remotes_or_credentials(project):
    project.git("remote", "add", "origin", "https://user:CANARY@example.invalid/a.git")
    project.git("config", "http.extraHeader", "Authorization: CANARY")
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho CANARY\n")
    project.write(".git/FETCH_HEAD", "CANARY\n")
    result = project.sh("git remote; grep -Rl CANARY .git || echo none")
    assert result.stdout == "none\n"


@both_stages
def test_files_of_a_submodule_are_sources(site, project):
    library = submodule(project)
    parent = Checkout(site, library.path.parent)
    library.write("untracked.txt", "untracked\n")
    library.write("ignored.o", "")
    assert parent.sh("cd library; cat docs/notes.txt untracked.txt").stdout == "notes\nuntracked\n"
    assert not parent.holds("library/ignored.o")

    parent.sh("make -C library; echo edited > library/docs/notes.txt; git status")
    assert library.read("docs/notes.txt") == "edited\n"
    assert library.host("./app").stdout == "one\n" and not (library / "main.o").exists()
    assert parent.run("library/app").stdout == "one\n"


def test_submodule_that_is_not_checked_out(site, project):
    parent = Checkout(site, submodule(project).path.parent).clone("b")
    assert parent.run("cat", "README").stdout == "parent\n"
    assert parent.git("status", "--porcelain") == ""


@both_stages
def test_sparse_checkout_does_not_inherit_the_files_it_left_out(project):
    project.run("make")
    checkout = sparse(project)
    assert compiled_by_make(checkout.run("make")) == []
    assert not checkout.holds("docs")
    assert checkout.git("status", "--porcelain") == ""


def test_unresolved_merge(project):
    b = project.worktree("b")
    b.write("main.c", "theirs\n")
    theirs = b.commit()
    project.write("main.c", "ours\n")
    project.commit()
    project.git("read-tree", "-m", "HEAD~", "HEAD", theirs)
    assert project.sh("cat main.c; git status --porcelain").stdout == "ours\nUU main.c\n"
