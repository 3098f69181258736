"""A check sees exactly the committed bytes and modes, or refuses the commit by name."""

import random

import pytest

from checks import (DIRECTORY, FILE, LINK, PROGRAM, check, check_error, check_sh, commit_aside,
                    commit_files, raw_commit, raw_object, raw_tree, seen, seen_files)
from harness import GIT, both_stages
from process import ANY
from projects import MAKE

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n"


@both_stages
def test_modes_links_and_dates(project):
    links = {"up": "../..", "absolute": "/etc/passwd", "loop": "loop", "backslash": "..\\..\\x",
             "drive": "C:\\Windows", "unc": "\\\\server\\share"}
    for name, target in links.items():
        project.symlink(name, target)
    commit_files(project, {"tool": "#!/bin/sh\n", "-odd\n\tname\\": "\0\r\n"})
    assert seen(project, umask=0o077) == {
        **{name: (FILE, content) for name, content in MAKE.items()},
        **{name: (LINK, target) for name, target in links.items()},
        "docs": (DIRECTORY, ""), "tool": (PROGRAM, "#!/bin/sh\n"),
        "-odd\n\tname\\": (FILE, "\0\r\n")}
    commit_files(project, {"docs/new": ""})
    dates = check_sh(project, "find . -mindepth 1 -printf '%TF %TT\\n' | sort -u").stdout
    assert dates == "2000-01-01 00:00:00.0000000000\n"


@pytest.mark.parametrize("scope", ["system", "global", "local", "environment"])
def test_git_config_has_no_effect(site, project, scope):
    files = {".gitattributes": "*.txt filter=one ident eol=crlf export-subst\n"
                               "*.bin filter=two export-ignore\n",
             "a.txt": "$Id$ $Format:%H$\n", "b.bin": "b\n"}
    commit_files(project, files)
    project.symlink("link", "a.txt")
    project.commit()
    trace = site.root / "trace"
    spy = site.root.write("hooks/post-checkout", f"#!/bin/sh\ntouch {trace}\n")
    for hook in ("post-index-change", "reference-transaction"):
        site.root.symlink(f"hooks/{hook}", spy)
    config = {"filter.one.smudge": spy, "filter.one.clean": spy, "filter.two.process": spy,
              "core.fsmonitor": spy, "core.hooksPath": spy.parent, "core.autocrlf": "true",
              "core.symlinks": "false", "diff.external": spy}
    env = {"GIT_CONFIG_SYSTEM": site.root / "system"}
    if scope == "environment":
        env["GIT_CONFIG_COUNT"] = len(config)
        for index, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    else:
        for key, value in config.items():
            project.host("git", "config", f"--{scope}", key, value, env=env)

    assert seen_files(project, env=env) == {**MAKE, **files, "link": "a.txt"}
    check(project, "true", flags="HEAD~2..HEAD --git --pin Makefile", env=env)
    assert not trace.exists()
    project.host("git", "status", env=env, status=ANY)
    assert trace.exists()


@pytest.mark.parametrize("replaced", ["HEAD", "HEAD^{tree}", "HEAD:main.c"])
@pytest.mark.parametrize("configured", [False, True])
def test_replace_refs_have_no_effect(project, replaced, configured):
    other = commit_aside(project, {"main.c": "replaced"})
    project.git("replace", replaced, replaced.replace("HEAD", other))
    if configured:
        project.git("config", "core.useReplaceRefs", "true")
    assert project.git("show", "HEAD:main.c") == "replaced"
    assert seen_files(project) == MAKE


def test_graft_hides_no_commit_of_a_range(project):
    base = project.git("rev-parse", "HEAD")
    commits = [project.commit(), project.commit()]
    project.write(".git/info/grafts", f"{commits[1]} {base}\n")
    assert project.git("rev-list", f"{base}..HEAD") == commits[1]
    report = check(project, "true", flags=f"{base}..HEAD").report
    assert [one["commit"] for one in report["checks"]] == commits


@both_stages
def test_sha256_repository(site):
    project = site.repository("a", MAKE, "--object-format=sha256")
    commit = commit_files(project, {"main.c": "two"})
    assert seen_files(project, "HEAD~") == MAKE
    assert seen_files(project) == {**MAKE, "main.c": "two"}
    result = check_sh(project, "git rev-parse HEAD; git status --porcelain", "--git")
    assert len(commit) == 64 and result.stdout.strip() == result.report["commit"] == commit


@both_stages
def test_lfs_pointers_stay_and_are_listed(project):
    first = commit_files(project, {"a.bin": POINTER, "b.bin": POINTER})
    second = commit_files(project, {"a.bin": "plain", "c.bin": POINTER})
    for commit, names in [(first, ["a.bin", "b.bin"]), (second, ["b.bin", "c.bin"])] * 2:
        result = check(project, "cat", "b.bin", flags=commit)
        assert (result.stdout, result.report["lfs_pointers"]) == (POINTER, names)
        assert names[0] in result.stderr


@pytest.fixture
def nested(site):
    inner = site.repository("inner", {"file": "inner"})
    middle = site.repository("middle", {"file": "middle"})
    middle.git("submodule", "add", "-q", inner.path, "inner")
    middle.commit()
    outer = site.repository("outer", {"file": "outer"})
    outer.git("submodule", "add", "-q", middle.path, "libs/middle")
    outer.git("submodule", "update", "-q", "--init", "--recursive")
    outer.commit()
    return outer


def assert_recorded_submodules(checkout):
    files = seen_files(checkout)
    assert {path: content for path, content in files.items() if ".gitmodules" not in path} == {
        "file": "outer", "libs/middle/file": "middle", "libs/middle/inner/file": "inner"}


def test_submodules_come_at_their_recorded_commit(nested):
    nested.write("libs/middle/file", "moved on")
    nested.git("-C", "libs/middle", "commit", "-qam", "Move on")
    nested.write("libs/middle/inner/file", "dirty")
    assert_recorded_submodules(nested)
    assert_recorded_submodules(nested.worktree("b"))


def test_deinitialised_submodules_come_from_their_objects(nested):
    nested.git("submodule", "deinit", "-q", "-f", "--all")
    assert not (nested / "libs/middle/file").exists()
    assert_recorded_submodules(nested)


def test_submodules_below_a_directory_that_is_not_ascii(site, nested):
    nested.git("submodule", "deinit", "-q", "-f", "--all")
    nested.path = nested.path.rename(site.root / 'caf\u00e9:"x"')
    assert_recorded_submodules(nested)


def test_missing_submodule_is_named_and_not_fetched(nested):
    clone = nested.clone("clone")
    before = clone.fingerprint()
    assert "'libs/middle'" in check_error(clone)
    assert clone.fingerprint() == before
    clone.git("submodule", "update", "-q", "--init")
    assert "'libs/middle/inner'" in check_error(clone)


@pytest.mark.parametrize("cwd", [".", "libs", "other/deep"])
def test_error_gives_the_flag_that_leaves_a_submodule_out(nested, cwd):
    nested.git("mv", "libs/middle", "libs/it's here")
    commit_files(nested, {"other/deep/file": ""})
    clone = nested.clone("clone")
    flag = "--without" + check_error(clone, cwd=cwd).split("--without")[1]
    result = check(clone, "ls", "-A", "/berth/workspace/libs/it's here", flags=flag, cwd=cwd)
    assert result.stdout == "" and "submodule left out" in result.messages[-1]
    assert (result.report["without"], result.report["hermetic"]) == (["libs/it's here"], False)


def test_submodule_is_left_out_of_that_check_alone(nested):
    assert_recorded_submodules(nested)
    files = seen_files(nested, "--without libs/middle/inner/ --git --pin file")
    assert "libs/middle/file" in files and "libs/middle/inner/file" not in files
    both = check(nested, "true", flags="--without libs/middle/inner --without libs/middle")
    assert both.report["without"] == ["libs/middle"]
    assert_recorded_submodules(nested)


def test_only_a_submodule_can_be_left_out(nested):
    for path in "file", "libs", ".":
        assert "no submodule" in check_error(nested, f"--without {path}")
    earlier = check(nested, "true", flags="HEAD~ --without libs/middle")
    assert "no 'libs/middle'" in earlier.stderr
    assert (earlier.report["without"], earlier.report["hermetic"]) == ([], True)


@pytest.mark.parametrize("filter, named", [("blob:none", "main.c"), ("tree:0", "missing")])
def test_partial_clone_is_not_filled(site, project, filter, named):
    commit_files(project, {"main.c": "two"})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = site.directory("clone")
    clone.git("clone", "-q", f"--filter={filter}", f"file://{project.path}", ".")
    clone.git("config", "protocol.file.allow", "always")
    before = clone.fingerprint()
    assert seen_files(clone)["main.c"] == "two"
    assert named in check_error(clone, "HEAD~")
    assert clone.fingerprint() == before
    clone.git("checkout", "-q", "HEAD~")
    assert seen_files(clone) == MAKE


def test_partial_clone_needs_no_more_than_the_checked_commit(site, project):
    commit_files(project, {"docs/notes.txt": "two"})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = site.directory("clone")
    clone.git("clone", "-qn", "--filter=tree:0", f"file://{project.path}", ".")
    clone.git("archive", "-o", site.root / "fetched.tar", "HEAD~")
    assert seen_files(clone, "HEAD~") == MAKE


@pytest.mark.parametrize("name", [".", "..", ".git", ".GIT", ".gIt", "a/../../x", "a/.git"])
def test_forbidden_name_is_refused(project, name):
    blob = raw_object(project, "blob", "x")
    inner = raw_tree(project, ("40000", name, raw_tree(project, ("100644", "config", blob))))
    assert f"'{name}'" in check_error(project, raw_commit(project, ("100644", name, blob)))
    assert f"'sub/{name}'" in check_error(project, raw_commit(project, ("40000", "sub", inner)))


@both_stages
def test_malformed_trees_are_refused(project, data):
    blob, target = raw_object(project, "blob", "x"), raw_object(project, "blob", str(data.path))
    tree = raw_tree(project, ("100644", "file", blob))
    link = ("120000", "a", target)
    before = data.fingerprint()
    for reason, *entries in [
        ("duplicate", ("100644", "a", blob), ("100644", "a", target)),
        ("duplicate", ("40000", "a", tree), ("100644", "b", blob), ("40000", "a", tree)),
        ("duplicate", link, ("100644", "a.b", blob), ("40000", "a", tree)),
        ("duplicate", link, ("160000", "a", project.git("rev-parse", "HEAD"))),
        ("symlink", link, ("100644", "a-b", blob), ("100644", "a/file", blob)),
        (str(data.path), ("100644", str(data / "file"), blob)),
        ("damaged", ("100644", "", blob)),
        ("damaged", ("40000", "a", blob)),
        ("'a'", ("100644", "a", tree)),
        ("'a'", ("120000", "a", raw_object(project, "blob", "x\0y"))),
        ("'a'", ("120000", "a", raw_object(project, "blob", "x" * 5000))),
        ("xxx", ("100644", "x" * 300, blob)),
    ]:
        assert reason in check_error(project, raw_commit(project, *entries)), entries
    assert data.fingerprint() == before
    assert seen_files(project) == MAKE


def test_setuid_bit_is_dropped(project):
    commit = raw_commit(project, ("106777", "a", raw_object(project, "blob", "x")))
    assert seen(project, commit) == {"a": (PROGRAM, "x")}


def test_tree_bomb_is_refused(project):
    """It stands for 10^12 files: whatever tries to list them all never ends."""
    entry = ("100644", raw_object(project, "blob", "x"))
    for _ in range(12):
        entry = ("40000", raw_tree(project, *((entry[0], f"{n:0200}", entry[1])
                                              for n in range(10))))
    commit = raw_commit(project, (entry[0], "a", entry[1]))
    # Unlike the test's own time limit, timeout ends git too.
    assert "more than" in check_error(project, commit, under=("timeout", "60"))


def test_error_in_a_range_outweighs_a_fail_and_stops_nothing(project):
    project.commit()
    bad = raw_commit(project, ("100644", ".git", raw_object(project, "blob", "")))
    tip = project.git("commit-tree", "-p", bad, "-m", "Mend", "HEAD^{tree}")
    report = check(project, "false", flags=f"HEAD~..{tip}", status=125).report
    assert [one["verdict"] for one in report["checks"]] == ["FAIL", "ERROR", "FAIL"]
    assert report["verdict"] == "ERROR"


def mutate(rng, files, count):
    """Few names, so that a path is by turns a file, a link and a directory."""
    files = dict(files)
    for _ in range(count):
        path = "/".join(rng.choices(["a", "b", "a.b", ".wh.a"], k=rng.randint(1, 3)))
        files = {other: entry for other, entry in files.items()
                 if not (f"{other}/".startswith(f"{path}/") or path.startswith(f"{other}/"))}
        if rng.random() < 0.8:
            files[path] = (rng.choice([FILE, PROGRAM, LINK]), rng.choice(["a", "b", "../a", "/"]))
    return files


def import_commit(checkout, branch, files):
    modes = {FILE: "100644", PROGRAM: "100755", LINK: "120000"}
    stream = f"commit refs/heads/{branch}\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n"
    for path, (mode, content) in files.items():
        stream += f"M {modes[mode]} inline {path}\ndata {len(content)}\n{content}\n"
    checkout.host(*GIT, "fast-import", "--quiet", input=stream)


@both_stages
@pytest.mark.parametrize("seed", range(3))
def test_random_commits_are_exact_whatever_was_checked_before(project, seed):
    rng = random.Random(seed)
    files, expected = {}, {}
    for number in range(8):
        files = mutate(rng, files, rng.choice([1, 4, 20]))
        # Enough differences that the sources kept from another commit are no longer near.
        bulk = {f"bulk/{n}": (FILE, str(number)) for n in range(210 * (number % 3 == 2))}
        tree = {**files, **bulk}
        import_commit(project, f"c{number}", tree)
        parents = {path[:i] for path in tree for i, letter in enumerate(path) if letter == "/"}
        expected[f"c{number}"] = {**tree, **dict.fromkeys(parents, (DIRECTORY, ""))}
    for branch in rng.sample([*expected] * 2, 16):
        assert seen(project, branch) == expected[branch], branch
        if rng.random() < 0.3:
            check_sh(project, "find . -type f -exec truncate -s 7 {} +; chmod -R 700 .", branch)
