"""A repository's config narrows freely, and widens only once `berth trust` has approved it."""

import pytest

from harness import BERTH
from probe import access, policy, refusal, why
from projects import MAKE


def trusted(checkout, config):
    checkout.write("berth.yaml", config)
    checkout.commit()
    checkout.berth("trust", "--yes")
    checkout.run("true")


def assert_needs_trust(checkout, **options):
    assert "berth trust" in refusal(checkout, **options)


@pytest.mark.parametrize("config", [
    "read_only: [../data]", "read_write: [../data]", "read_only: [.env]", "read_only: [link]",
    "net: true", "env: [TOKEN]", "env: {TOKEN: }", "input: [.env]", "export: [main.c]",
    "live: true", "report: ../report.json"])
def test_what_widens_needs_trust(project, data, config):
    project.populate({".gitignore": ".env\n", ".env": "", "berth.yaml": f"\n{config}\n"})
    project.symlink("link", "../data")
    reason = refusal(project)
    assert "berth trust" in reason and "berth.yaml:2" in reason
    before = project.fingerprint()
    assert config.split(":")[0] in project.berth("trust", "--yes").stdout
    assert project.fingerprint() == before
    assert project.run("echo", "started").stdout == "started\n"


@pytest.mark.parametrize("config", [
    "deny: [main.c, ~/.ssh]", "read_only: [main.c]", "read_only: [.]", "env: [A=b]", "env: {A: b}",
    "net: false", "outputs: [gen]", "limits: {timeout: 1h}", "stage: copy", "write_back: false"])
def test_what_narrows_needs_none(project, config):
    project.write("berth.yaml", config)
    assert project.run("echo", "started").stdout == "started\n"


def test_users_config_and_flags_need_none(site, project, data):
    site.home.write(".config/berth/config.yaml", f"read_only: [{data.path}]\nnet: true\n")
    assert access(project, data / "file", data / "sub/file", flags="--rw ../data/sub") == [
        "read-only", "read-write"]


@pytest.mark.parametrize("user, repository", [
    ("limits: {timeout: 1m}", "limits: {timeout: 1h}"), ("share: false", "share: true"),
    ("write_back: false", "write_back: true")])
def test_loosening_the_users_config_needs_trust(site, project, user, repository):
    project.write("berth.yaml", repository)
    project.run("true")
    site.home.write(".config/berth/config.yaml", user)
    assert_needs_trust(project)


def test_value_in_env_does_not_expand_the_callers_variables(project):
    project.write("berth.yaml", "env: {COPY: '$TOKEN ${TOKEN}'}\n")
    assert project.run("printenv", "COPY", env={"TOKEN": "x"}).stdout == "$TOKEN ${TOKEN}\n"


def test_path_in_env_grants_nothing(site, project):
    tool = site.home.write("private/bin/tool", "#!/bin/sh\n")
    project.write("berth.yaml", f"env: {{PATH: '/usr/bin:{tool.parent}'}}\n")
    assert access(project, tool) == ["none"]


@pytest.mark.parametrize("answer, approved", [
    ("y\n", True), ("YES\r\n", True), ("n\n", False), ("\n", False), ("\x04", False)])
def test_trust_shows_the_resolved_grant_and_asks(project, data, answer, approved):
    project.symlink("innocent", "../data")
    project.write("berth.yaml", "read_write: [innocent]\n")
    process = project.spawn(BERTH, "trust", terminal=True).expect(str(data.path)).expect("[y/N]")
    process.finish(answer, status=0 if approved else 1)
    project.run("true", status=0 if approved else 125)


def test_trust_without_an_answer_approves_nothing(project):
    project.write("berth.yaml", "net: true\n")
    assert "--yes" in project.berth("trust", status=1).stderr
    assert_needs_trust(project)


def test_policy_and_why_work_untrusted_with_a_warning(project, data):
    project.write("berth.yaml", "read_only: [../data]\n")
    assert not policy(project)["trusted"]
    assert why(project, data / "file")["access"] == "read-only"
    for command in (["policy"], ["why", "main.c"]):
        assert "berth trust" in project.berth(*command).stderr
    assert_needs_trust(project)
    project.berth("trust", "--yes")
    assert policy(project)["trusted"] and project.berth("policy").stderr == ""


def test_shell_needs_trust_too(project):
    project.write("berth.yaml", "net: true\n")
    assert "berth trust" in project.berth("shell", status=125).stderr


def test_other_worktrees_and_clones_need_not_ask(project, data):
    trusted(project, f"read_only: [{data.path}]\ninput: [.env]\nexport: [main.c]\ndeny: ['*.pem']")
    for other in (project.worktree("b"), project.clone("deep/c")):
        assert access(other, data / "file") == ["read-only"]


@pytest.mark.parametrize("changed", [
    "read_write: [../data/sub]", "read_only: [../data]", "read_only: [../data/sub]\nnet: true"])
def test_changed_grant_asks_again(project, data, changed):
    trusted(project, "read_only: [../data/sub]")
    project.write("berth.yaml", changed)
    assert_needs_trust(project)
    project.git("checkout", "berth.yaml")
    project.run("true")


def test_comments_order_and_added_denies_do_not_ask_again(project, data):
    trusted(project, "net: true\nread_only: [../data]\n")
    project.write("berth.yaml", "# Why.\nread_only:\n- ../data/\ndeny: [../data/sub]\nnet: yes\n")
    assert access(project, data / "file", data / "sub/file") == ["read-only", "deny"]


@pytest.mark.parametrize("config", ["read_only: [link]", "read_only: [../data]\ndeny: [link]"],
                         ids=["grant", "deny"])
def test_retargeted_symlink_asks_again(project, data, config):
    project.symlink("link", data / "sub")
    trusted(project, config)
    project.symlink("link", data / "other")
    assert_needs_trust(project)


def test_dropped_deny_asks_again(project, data):
    trusted(project, "read_only: [../data]\ndeny: [../data/sub]\n")
    project.write("berth.yaml", "read_only: [../data]\n")
    assert_needs_trust(project)


@pytest.mark.parametrize("config", ["net: true\n", "net: true\nproject: same\n"],
                         ids=["unnamed", "same-name"])
def test_another_project_with_the_same_config_asks(site, project, config):
    trusted(project, config)
    assert_needs_trust(site.repository("other", {**MAKE, "berth.yaml": config}))
    assert_needs_trust(site.directory("plain", {"berth.yaml": config}))


def test_run_cannot_widen_the_next_one(project):
    project.sh("echo 'net: true' > berth.yaml")
    assert_needs_trust(project)


@pytest.mark.parametrize("script", ["rm berth.yaml", "echo 'deny: []' > berth.yaml",
                                    "echo 'project: other' >> berth.yaml"])
def test_command_cannot_loosen_the_config(project, script):
    project.write("berth.yaml", "deny: [main.c]\n")
    assert "not written back" in project.sh(script, status=125).notices
    assert project.read("berth.yaml") == "deny: [main.c]\n"
    project.sh(f"! ({script})", flags="--live")
    assert project.read("berth.yaml") == "deny: [main.c]\n"


def test_command_may_tighten_the_config(project):
    project.write("berth.yaml", "deny: [main.c]\n")
    project.sh("echo 'deny: [main.c, other]' > berth.yaml")
    assert "other" in project.read("berth.yaml")
