"""`berth init --hook`, with real pushes."""

import re

import pytest

from checks import commit_files
from harness import GIT
from process import FAILURE

GOOD, BAD = {"state": "it's good"}, {"state": "bad"}


@pytest.fixture
def remote(project):
    """The project's origin. The project has the hook."""
    commit_files(project, GOOD)
    remote = project.clone("remote.git", "--bare")
    project.git("remote", "add", "origin", remote.path)
    project.git("fetch", "-q", "origin")
    project.berth("init", "--hook", "--", "grep", "-q", "it's good", "state")
    return remote


def push(checkout, *args, status=0):
    """The verdicts that the push printed."""
    result = checkout.host(*GIT, "push", *args, status=status)
    return re.findall(r"^berth: (PASS|FAIL|ERROR) (\w+)", result.stderr, re.MULTILINE)


def passes(*commits):
    return [("PASS", commit[:12]) for commit in commits]


def test_each_new_commit_is_checked_and_not_the_working_tree(project, remote):
    commits = project.commit(), project.commit()
    project.populate(BAD)
    assert push(project, "origin", "main") == passes(*commits)
    assert remote.git("rev-parse", "main") == commits[1]


def test_failing_commit_below_a_good_one_stops_the_push(project, remote):
    before = remote.git("rev-parse", "main")
    bad = commit_files(project, BAD)
    commit_files(project, GOOD)
    assert ("FAIL", bad[:12]) in push(project, "origin", "main", status=FAILURE)
    assert remote.git("rev-parse", "main") == before
    assert push(project, "--no-verify", "origin", "main") == []


def test_new_branch_tag_forced_push_and_deletion(project, remote):
    other = project.worktree("b")
    commit = other.commit("Topic")
    assert push(other, "origin", "HEAD:refs/heads/topic") == passes(commit)
    project.git("tag", "-am", "One", "v1", commit)
    assert push(project, "origin", "v1") == []
    rewritten = project.commit("Rewritten")
    assert push(project, "-f", "origin", "main:topic") == passes(rewritten)
    assert push(project, "origin", ":topic") == []


def test_commit_pushed_under_two_names_is_checked_once(project, remote):
    commit = project.commit()
    assert push(project, "origin", "main", "main:refs/heads/copy") == passes(commit)


def test_push_to_a_path_checks_nothing_that_is_there_already(project, remote):
    commit = project.commit()
    assert push(project, remote.path, "main:refs/heads/topic") == passes(commit)


def test_replace_ref_hides_no_commit(project, remote):
    bad = commit_files(project, BAD)
    commit_files(project, GOOD)
    project.git("replace", "--graft", "HEAD", "origin/main")
    project.git("config", "core.useReplaceRefs", "true")
    assert ("FAIL", bad[:12]) in push(project, "origin", "main", status=FAILURE)


@pytest.mark.parametrize("is_link", [False, True])
def test_hook_is_never_overwritten(project, is_link):
    if is_link:
        project.symlink(".git/hooks/pre-push", "../../absent")
    else:
        project.write(".git/hooks/pre-push", "#!/bin/sh\n")
    before = project.fingerprint()
    assert "pre-push" in project.berth("init", "--hook", "--", "true", status=1).stderr
    assert project.fingerprint() == before


def test_hook_goes_where_git_looks_and_guesses_the_command(site, project):
    remote = project.clone("remote.git", "--bare")
    project.git("config", "core.hooksPath", site.root / "hooks")
    project.berth("init", "--hook", cwd="docs")
    assert not (project / "berth.yaml").exists()
    broken = commit_files(project, {"main.c": "broken"})
    assert push(project, remote.path, "main", status=FAILURE) == [("FAIL", broken[:12])]
