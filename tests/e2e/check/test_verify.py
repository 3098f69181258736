"""`berth verify` tells a stale warm build from one that never comes out the same."""

import json

import pytest

from harness import both_stages

MAKEFILE = """\
out/page: page
\tmkdir -p out; cat page header >$@
"""


@pytest.fixture
def pages(site):
    """Built once. Its Makefile does not know that the page depends on the header."""
    pages = site.repository("a", {".gitignore": "/out/\n", "Makefile": MAKEFILE,
                                  "page": "page\n", "header": "one\n"})
    pages.run("make")
    return pages


def verify(checkout, *argv, status=0):
    """The lists of the report that are not empty."""
    flags = ["--stage", checkout.site.stage] if checkout.site.stage else []
    result = checkout.berth("verify", "--json", *flags, "--", *argv, status=status)
    report = json.loads(result.stdout)
    assert report["ok"] == (status == 0)
    return {name: report[name] for name in ("differing", "left_over", "missing", "unstable")
            if report[name]}


@both_stages
def test_sound_build_of_the_working_tree(pages):
    pages.write("page", "uncommitted\n")
    assert verify(pages, "make") == {}


@both_stages
def test_missing_dependency_shows_as_a_difference(pages):
    pages.write("header", "two\n")
    assert verify(pages, "make", status=1) == {"differing": ["out/page"]}
    lines = pages.berth("verify", "--", "make", status=1).stdout.splitlines()
    assert lines[0].split() == ["differs", "out/page"] and len(lines) == 2


@both_stages
def test_output_of_a_removed_rule_is_left_over(pages):
    pages.edit("Makefile", "out/page", "out/renamed")
    assert verify(pages, "make", status=1) == {"left_over": ["out/page"]}


def test_output_that_only_a_cold_build_makes_is_missing(pages):
    pages.edit("Makefile", ">$@", ">$@; touch out/index")
    assert verify(pages, "make", status=1) == {"missing": ["out/index"]}


def test_unstable_output_is_told_apart(pages):
    pages.write("Makefile", f"all: out/page\n\thead -c 16 /dev/urandom >out/noise\n{MAKEFILE}")
    assert verify(pages, "make") == {"unstable": ["out/noise"]}
    pages.write("header", "two\n")
    assert verify(pages, "make", status=1) == {"differing": ["out/page"],
                                               "unstable": ["out/noise"]}


def test_mode_and_link_target_count(pages):
    script = "all: out/a\nout/a:\n\tmkdir -p out; touch $@; chmod {} $@; ln -s {} out/link\n"
    pages.write("Makefile", script.format(644, "one") + "\trm -f out/page\n")
    pages.run("make")
    pages.write("Makefile", script.format(755, "two"))
    assert verify(pages, "make", status=1) == {"differing": ["out/a", "out/link"]}


def test_sibling_snapshot_is_verified(pages):
    other = pages.worktree("b")
    assert verify(other, "make") == {}
    other.write("header", "two\n")
    result = other.berth("verify", "--", "make", status=1)
    assert result.stdout == "" and "berth run" in result.notices
    # Only a wrong claim lets the stale page through.
    other.write("berth.yaml", "follows: [header]\n")
    assert verify(other, "make", status=1) == {"differing": ["out/page"]}


def test_real_compiler(project):
    project.run("make")
    project.edit("main.c", "one", "two")
    assert verify(project, "make") == {}


def test_nothing_is_written_back_and_the_next_run_is_warm(pages):
    pages.edit("Makefile", "out/page: page", "all: out/page\n\techo x >>header\nout/page: page")
    before = pages.fingerprint()
    verify(pages, "make")
    assert pages.fingerprint() == before
    assert pages.run("cat", "out/page").stdout == "page\none\n"


def test_cold_build_that_fails_is_no_success(pages):
    pages.edit("Makefile", "mkdir -p out", "exit 1")
    result = pages.berth("verify", "--", "make", status=1)
    assert "cold build failed" in result.stderr and result.stdout == ""


def test_first_build_is_not_called_a_warm_one(project):
    result = project.berth("verify", "--", "make", status=1)
    assert result.stdout == "" and "berth run" in result.notices
