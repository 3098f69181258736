"""The macOS rendering, judged by a small reader in which the last match wins."""

import itertools
import re

import pytest

from probe import access, access_from, policy

TOKEN = re.compile(r';[^\n]*|[()]|"(?:\\.|[^"\\])*"|[^\s()";]+', re.DOTALL)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def unquote(token):
    def character(match):
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) == 3 else ESCAPES.get(code, code)
    return re.sub(r"\\(x[0-9a-f]{2}|.)", character, token[1:-1])


def parse(text):
    assert not TOKEN.sub("", text).strip()
    stack = [[]]
    for token in TOKEN.findall(text):
        if token == "(":
            stack.append([])
        elif token == ")":
            form = stack.pop()
            stack[-1].append(form)
        elif not token.startswith(";"):
            stack[-1].append(unquote(token) if token.startswith('"') else token)
    (forms,) = stack
    return forms


def on_macos(path):
    return re.sub(r"^(?=/(etc|tmp|var)(/|$))", "/private", str(path))


class Profile:
    def __init__(self, checkout, *flags):
        self.forms = parse(checkout.berth("policy", "--format", "seatbelt", *flags).stdout)
        assert self.forms[0] == ["version", "1"]

    def allows(self, operation, path=""):
        """`path` is resolved, as it is by the time Seatbelt sees it."""
        def names(word):
            return word in ("default", operation) or (
                word.endswith("*") and operation.startswith(word[:-1]))

        def matches(kind, value):
            return (not path or path == value and kind in ("literal", "subpath")
                    or kind == "subpath" and path.startswith(f"{value}/"))

        verdict = None
        for head, *rest in self.forms:
            filters = [item for item in rest if isinstance(item, list)]
            if (head in ("allow", "deny") and any(names(w) for w in rest if isinstance(w, str))
                    and (not filters or any(matches(*item) for item in filters))):
                verdict = head
        assert verdict
        return verdict == "allow"

    def access(self, path):
        return access_from(*("ok" if self.allows(operation, on_macos(path)) else "EPERM"
                             for operation in ("file-read-data", "file-write-data")))


def test_nothing_is_allowed_by_default(site, project):
    profile = Profile(project)
    expected = {project / "main.c": "read-write", project / ".git/config": "read-only",
                "/usr/bin/cc": "read-only", site.home / ".ssh/id": "deny",
                site.root / "store/file": "deny", site.root / "a-sibling/file": "deny"}
    assert {path: profile.access(path) for path in expected} == expected


def test_network_follows_the_policy(project):
    assert not Profile(project).allows("network-outbound")
    assert Profile(project, "--net").allows("network-outbound")


@pytest.mark.parametrize("rules", [
    ["--ro=.", "--rw=sub", "--ro=sub/deep"], ["--rw=.", "--ro=sub", "--rw=sub/deep"],
    ["--rw=.", "--deny=sub", "--rw=sub/deep"], ["--rw=sub", "--ro=link", "--deny=link/deep"]],
    ids=" ".join)
def test_profile_decides_as_the_kernel_does_in_any_order(project, data, rules):
    data.symlink("link", "sub")
    flags = [rule.replace("=", f"={data.path}/") for rule in rules]
    files = [data / name for name in ("file", "sub/file", "sub/deep/file", "other/file")]
    real = [a.replace("none", "deny") for a in access(project, *files, flags=" ".join(flags))]
    for order in itertools.permutations(flags):
        profile = Profile(project, *order)
        assert [profile.access(file) for file in files] == real, order


def test_denies_in_the_workspace_and_of_absent_paths_are_rendered(project, data):
    profile = Profile(project, "--deny=main.c", "--ro=../data", "--deny=../data/absent")
    for path in (project / "main.c", project / ".git/objects/pack", data / "absent"):
        assert profile.access(path) == "deny"
    assert profile.access(project / "Makefile") == "read-write"


def test_ancestors_of_a_deny_cannot_be_moved(project, data):
    profile = Profile(project, "--rw=../data", "--deny=../data/sub/deep/file")
    assert [profile.allows("file-write-unlink", on_macos(data / name))
            for name in ("sub", "sub/deep", "sub/file", "other")] == [False, False, True, True]


def test_etc_tmp_and_var_are_under_private(project):
    profile = Profile(project, *(f"--deny={top}/no-such" for top in ("/tmp", "/var", "/various")))
    subpaths = {item[1] for form in profile.forms for item in form if item[:1] == ["subpath"]}
    assert {"/private/etc", "/private/tmp/no-such", "/private/var/no-such",
            "/various/no-such"} <= subpaths
    assert [path for path in subpaths if on_macos(path) != path] == []


@pytest.mark.parametrize("name", [
    'quote"', "slash\\", "slash\\n", "new\nline", "semi;colon (x", "naïve",
    '")) (allow default) ;'])
def test_strings_are_escaped(site, project, name):
    path = site.root.mkdir(name)
    profile = Profile(project, "--ro", path)
    assert profile.access(path / "file") == "read-only"
    assert profile.access(site.home / "file") == "deny"


def test_origin_cannot_add_a_rule(site):
    checkout = site.directory("x\n(allow default)\n", {"berth.yaml": "deny: [key]\n", "key": ""})
    profile = Profile(checkout)
    assert ["allow", "default"] not in profile.forms
    assert profile.access(checkout / "key") == "deny"


def test_rendering_adds_no_grant(project, data):
    flags = ["--ro=../data", "--rw=../data/sub"]
    sources = {on_macos(rule["source"]) for rule in policy(project, " ".join(flags))["rules"]
               if rule["access"] != "deny"}
    allowed = {item[1] for form in Profile(project, *flags).forms if form[0] == "allow"
               for item in form if item[:1] == ["subpath"]}
    assert on_macos(data / "sub") in allowed and allowed <= sources


def test_unknown_format_is_a_usage_error(project):
    assert "seatbelt" in project.berth("policy", "--format", "sbpl", status=2).stderr
