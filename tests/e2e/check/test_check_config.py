"""A check takes from the configs what narrows, and their `check:` sections."""

import json
from functools import partial

import pytest

from canaries import loopback_server
from checks import caveat_kinds, check, check_error, check_sh
from probe import attempt, attempts, creating, reading
from process import FAILURE

USER_CONFIG = ".config/berth/config.yaml"


def trusted(project, text):
    project.write("berth.yaml", text)
    return project.berth("trust", "--yes").stdout


@pytest.fixture(params=["repository", "user"])
def configure(request, site, project):
    if request.param == "user":
        return partial(site.home.write, USER_CONFIG)
    return partial(trusted, project)


def test_grants_are_for_runs_or_for_checks(site, project, data, configure):
    out = site.directory("out")
    project.write(".git/info/exclude", ".env\n")
    project.write(".env", "secret")
    grants = (f"{{input: [.env], env: [TOKEN], net: true, read_only: [{data.path}], "
              f"read_write: [{out.path}]}}")
    with loopback_server() as server:
        def succeeding(start):
            return [outcome == "ok" for outcome in attempts(
                start, reading(".env"), "os.environ.get('TOKEN') or os.stat('/absent')",
                f"socket.create_connection(('127.0.0.1', {server.server_port}))",
                reading(data / "file"), creating(out / str(next(site.serial))),
                env={"TOKEN": "secret"})]

        configure(grants)
        assert succeeding(project.run) == [True] * 5
        assert succeeding(partial(check, project)) == [False] * 5
        result = check(project, "true")
        assert caveat_kinds(result) == set()
        assert "(input, env, net, read_only, read_write)" in result.stderr

        configure(f"check: {grants}")
        assert succeeding(project.run) == [False] * 5
        assert succeeding(partial(check, project)) == [True] * 5
        result = check(project, "true")
        assert caveat_kinds(result) == {"lent input", "network", "host write grant"}
        assert result.report["policy"]["net"]["origin"].endswith(".yaml:1")
        assert "left out" not in result.stderr


def test_what_narrows_is_taken(project, data, configure):
    (data.write("kept/file", "")).parent.chmod(0o777)
    configure(f"deny: [main.c]\nread_only: [docs, {data / 'kept'}]\nlimits: {{timeout: 1m}}\n")
    outcomes = attempts(partial(check, project), reading("main.c"), creating("docs/new"),
                        creating(data / "kept/new"), creating(data / "new"), flags="--rw ../data")
    assert [outcome == "ok" for outcome in outcomes] == [False, False, False, True]
    assert check(project, "true").report["policy"]["limits"]["timeout"]["text"] == "1m"


def test_only_the_section_raises_a_limit(project, configure):
    def timeout(flags=""):
        return check(project, "true", flags=flags).report["policy"]["limits"]["timeout"]

    configure("limits: {timeout: 9h}")
    assert timeout()["origin"] == "default"
    configure("check: {limits: {timeout: 3h}}\nlimits: {timeout: 1m}")
    assert (timeout()["text"], timeout("--timeout 4h")["text"]) == ("3h", "4h")


def test_value_in_a_private_config_stays_out(site, project):
    site.home.write(USER_CONFIG, "env: {A: secret}\n")
    trusted(project, "env: {B: public}\n")
    assert check_sh(project, "echo $A $B").stdout == "public\n"
    project.write(".git/info/exclude", "berth.yaml\n")
    assert check_sh(project, "echo $A $B").stdout == "\n"
    assert project.sh("echo $A $B").stdout == "secret public\n"


def test_only_the_user_picks_a_weaker_back_end(site, project):
    site.home.write(USER_CONFIG, "")
    trusted(project, "backend: landlock\n")
    assert check(project, "true").report["policy"]["backend"] == "namespaces"
    site.home.write(USER_CONFIG, "backend: landlock\n")
    assert caveat_kinds(check(project, "true")) == {"weaker back end"}


def test_section_needs_trust_and_stops_no_run(project):
    trusted(project, "net: true\n")
    project.write("berth.yaml", "check:\n  net: true\n")
    project.run("true")
    result = check(project, "true")
    assert caveat_kinds(result) == set() and "berth trust" in result.stderr
    shown = project.berth("trust", "--yes").stdout
    assert "every check" in shown and "net: true" in shown.split("every check")[1]
    assert caveat_kinds(check(project, "true")) == {"network"}


def test_trust_in_the_section_lapses_with_a_symlink(site, project, data):
    project.symlink("sdk", site.directory("harmless").path)
    trusted(project, "check: {read_only: [sdk]}\n")
    (project / "sdk").unlink()
    project.symlink("sdk", data.path)
    assert attempt(partial(check, project), reading(data / "file")) == "ENOENT"
    project.berth("trust", "--yes")
    assert attempt(partial(check, project), reading(data / "file")) == "ok"


def test_install_step_gets_nothing_of_the_runs(project):
    trusted(project, "env: [TOKEN, OTHER]\ncheck: {env: [OTHER]}\n")
    result = check_sh(project, "cat got", "--prepare 'echo $TOKEN $OTHER >got'",
                      env={"TOKEN": "secret", "OTHER": "given"})
    assert result.stdout == "given\n"


def test_section_names_the_report(project):
    trusted(project, "report: run.json\ncheck: {report: verdict.json}\n")
    project.berth("check", "--", "true")
    assert json.loads(project.read("verdict.json"))["verdict"] == "PASS"
    assert not (project / "run.json").exists()


@pytest.mark.parametrize("key", ["live", "push"])
def test_section_cannot_ask_what_no_check_does(project, key):
    trusted(project, f"check: {{{key}: true}}\n")
    assert "berth.yaml:1" in check_error(project)


@pytest.mark.parametrize("old, new, loosens", [
    ("check: {deny: [a]}", "check: {}", True),
    ("deny: [a]", "check: {deny: [a]}", True),
    ("net: false", "{net: false, check: {net: true}}", True),
    ("check: {limits: {pids: 9}}", "check: {limits: {pids: 10}}", True),
    ("check: {}", "check: {project: other}", True),
    ("check: {deny: [a]}", "deny: [a]", False),
    ("net: true", "{net: true, check: {net: false}}", False)])
def test_commands_edit_of_the_section(project, old, new, loosens):
    trusted(project, old + "\n")
    project.sh(f"echo '{new}' >berth.yaml", status=FAILURE if loosens else 0)
    assert project.read("berth.yaml") == (old if loosens else new) + "\n"


@pytest.mark.parametrize("text, said", [
    ("check: make test", "'check' takes keys and values"),
    ("checks: {}", "nearest valid key is 'check'"),
    ("check: {check: {}}", "'check' cannot be under 'check'"),
    ("limits: {check: {}}", "'check' cannot be under 'limits'"),
    ("check: {timeout: 1m}", "under 'limits'")])
def test_malformed_section(project, text, said):
    project.write("berth.yaml", text)
    assert said in project.run("true", status=FAILURE).notices
