"""`berth policy`, `berth why`, and the advice for a command that is missing inside."""

import re

import pytest

from harness import WORKSPACE
from probe import access, policy, refusal, staged_and_live, why


def test_policy_gives_each_rule_resolved_with_its_origin(site, project, data):
    site.home.write(".nvm/versions/node/v1/bin/node", "")
    user = site.home.write(".config/berth/config.yaml", f"\nread_only: [{data.path}]\n")
    config = project.write("berth.yaml", "deny:\n  - main.c\n  - ../data/other\n")
    flags = ["--rw", str(site.root.symlink("link", "data/sub"))]
    expected = {
        "/usr": ("read-only", "default"), WORKSPACE: ("read-write", "default"),
        str(site.home / ".nvm/versions/node/v1/bin"): ("read-only", "preset nvm"),
        str(data.path): ("read-only", f"{user}:2"), f"{WORKSPACE}/main.c": ("deny", f"{config}:2"),
        str(data / "other"): ("deny", f"{config}:3"),
        str(data / "sub"): ("read-write", "flag --rw")}
    rules = {rule["path"]: (rule["access"], rule["origin"])
             for rule in policy(project, " ".join(flags))["rules"]}
    assert {path: rules.get(path) for path in expected} == expected
    text = project.berth("policy", *flags).stdout
    for path, (allowed, origin) in expected.items():
        assert re.search(rf"{allowed} +{re.escape(path)} .*\[{re.escape(origin)}\]", text)


@staged_and_live
def test_every_mount_inside_shows_in_the_policy(project, data, flags):
    flags += " --ro ../data --deny ../data/sub"
    rules = [rule["path"] for rule in policy(project, flags)["rules"]]
    table = project.run("cat", "/proc/self/mountinfo", flags=flags).stdout
    points = {line.split()[4] for line in table.splitlines()} - {"/"}
    assert WORKSPACE in points
    assert [p for p in points if not any(f"{p}/".startswith(f"{r}/") for r in rules)] == []


def test_policy_shows_what_is_outranked(project, data):
    idle = policy(project, "--rw ../data --ro ../data --deny /no/such")["idle"]
    assert {(str(data.path), "flag --rw"), ("/no/such", "flag --deny")} <= {
        (rule["path"], rule["origin"]) for rule in idle}


def test_policy_shows_network_variables_and_limits_but_no_secret(project):
    flags = "--net --env TOKEN --env SET=CANARY --timeout 90s --memory 4G --pids 7"
    env = {"TOKEN": "CANARY"}
    shown = policy(project, flags, env=env)
    assert shown["net"] == {"allowed": True, "origin": "flag --net", "hosts": [], "published": []}
    assert not policy(project)["net"]["allowed"]
    assert {v["name"] for v in shown["env"] if v["origin"] == "flag --env"} == {"TOKEN", "SET"}
    assert {name: limit["value"] for name, limit in shown["limits"].items()} == {
        "timeout": 90_000, "memory": 4 << 30, "pids": 7}
    text = project.berth("policy", *flags.split(), env=env).stdout
    assert "TOKEN" in text and "CANARY" not in text + str(shown)


@pytest.mark.parametrize("command", [["policy"], ["why", "main.c"]], ids=["policy", "why"])
@pytest.mark.parametrize("flags", ["--ro missing", "--live --deny absent"])
def test_policy_that_a_run_refuses_is_an_error(project, command, flags):
    result = project.berth(*command, *flags.split(), status=1)
    assert (result.stdout, result.notices) == ("", refusal(project, flags))


def test_asking_changes_nothing_on_the_host(site, project):
    before = site.home.fingerprint()
    policy(project, "--rw ~")
    why(project, "main.c", "--rw ~")
    assert site.home.fingerprint() == before


def test_control_characters_in_paths_are_escaped(site, project):
    path = site.root.mkdir("red\x1b[31m\nline")
    for command in (["policy"], ["why", path]):
        text = project.berth(*command, "--ro", path).stdout
        assert "[31m" in text and "\x1b" not in text and "\nline" not in text


def test_why_names_the_rule_that_decides(site, project, data):
    link = site.root.symlink("link", "data")
    flags = f"--ro {link} --rw {data / 'sub'} --deny {data / 'sub/deep'}"
    expected = {link / "file": ("read-only", "flag --ro"),
                link / "sub/file": ("read-write", "flag --rw"),
                link / "sub/deep/file": ("deny", "flag --deny"),
                "main.c": ("read-write", "default"), ".git/HEAD": ("read-only", "default"),
                site.home.write("file", ""): ("none", None)}
    answers = [why(project, path, flags) for path in expected]
    assert [(a["access"], a["rule"] and a["rule"]["origin"]) for a in answers] == [
        *expected.values()]
    assert [a["access"] for a in answers] == access(project, *expected, flags=flags)
    text = project.berth("why", link / "sub/file", *flags.split()).stdout
    assert text.startswith(f"{link}/sub/file: read-write\n") and "flag --rw" in text


def test_why_takes_host_inner_relative_and_home_paths(site, project):
    project.write("src/file", "")
    for path in ("file", "../src/file", project / "src/file", f"{WORKSPACE}/src/file"):
        assert why(project, path, cwd="src")["inside"] == f"{WORKSPACE}/src/file"
    key = site.home.write(".ssh/id", "")
    answer = why(project, "~/.ssh/id")
    assert (answer["inside"], answer["access"]) == (str(key), "none") and "--ro" in answer["remark"]


def test_why_understands_the_checkout_spelled_through_a_link(site, project):
    link = site.root.symlink("link", "a")
    answer = why(project, link / "main.c")
    assert f"{WORKSPACE}/main.c" in f"{answer['inside']} {answer['remark']}"


def test_why_says_how_to_bring_an_ignored_file(project):
    project.populate({".gitignore": ".env\n", ".env": ""})
    answer = why(project, ".env")
    assert [answer["access"]] == access(project, ".env") == ["none"]
    assert "--input" in answer["remark"]
    assert why(project, ".env", "--input .env")["access"] == "read-write"


@pytest.mark.parametrize("named", ["directly", "link", "space"])
def test_command_that_is_only_on_the_host_gets_the_grant_to_add(site, project, named):
    tool = site.root.write("my tools/tool" if "space" in named else "tools/tool",
                           "#!/bin/sh\necho ran\n")
    if "link" in named:
        tool = site.root.symlink("links/tool", tool)
    advice = re.search(r"--ro .*", project.run(tool, status=127).notices)
    assert project.run(tool, flags=advice.group()).stdout == "ran\n"


def test_command_that_is_nowhere_gets_no_grant(project):
    notices = project.run("no-such-program", status=127).notices
    assert "no-such-program" in notices and "--ro" not in notices


def test_script_whose_interpreter_is_only_on_the_host_gets_advice(site, project):
    interpreter = site.root.write("tools/interpreter", "#!/bin/sh\necho ran\n")
    project.write("script", f"#!{interpreter}\n")
    assert project.run("./script", flags="--ro ../tools").stdout == "ran\n"
    assert "--ro" in project.run("./script", status=127).notices


def test_ignored_command_in_the_checkout_gets_advice(project):
    project.populate({".gitignore": "tools\n", "tools/tool": "#!/bin/sh\necho ran\n"})
    assert project.run("tools/tool", flags="--input tools").stdout == "ran\n"
    assert re.search("--input|--ro", project.run("tools/tool", status=127).notices)
