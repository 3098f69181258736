"""berth.yaml and the user's config: keys, layers, errors, and `berth init`."""

import os
import re

import pytest

from probe import access, policy, refusal

USER_CONFIG = ".config/berth/config.yaml"

KEYS = {
    "--ro ../data": "read_only: [../data]", "--rw ../data": "read_write: [../data]",
    "--deny *.c": "deny: ['*.c']", "--env A=b": "env: [A=b]", "--net": "net: true",
    "--allow-host a.test": "allow_hosts: [a.test]", "--publish 1:2": "publish: [1:2]",
    "--input main.c": "input: [main.c]", "--outputs gen": "outputs: [gen]",
    "--export app": "export: [app]", "--no-write-back": "write_back: false",
    "--no-share": "share: false", "--cold": "cold: true", "--live": "live: true",
    "--follow": "follow: true",
    "--stage copy": "stage: copy", "--path /src": "path: /src", "--project x": "project: x",
    "--remap never": "remap: never", "--report r.json": "report: r.json", "--quiet": "quiet: true",
    "--timeout 90s": "limits: {timeout: 90s}", "--memory 4G": "limits: {memory: 4G}",
    "--pids 64": "limits: {pids: 64}", "--max-size 1G": "max_size: 1G",
    "--volume v:/v": "volumes: ['v:/v']", "--shared-volume v:/v": "shared_volumes: ['v:/v']",
    "--remote s3://b": "remote: s3://b", "--push": "push: true", "--dirty": "dirty: true",
    "--ceiling internal": "ceiling: internal", "--record d": "record: [d]",
    "--record-write d": "record_write: [d]", "--clearance public": "clearance: public",
    "--net-ceiling internal": "net_ceiling: internal", "--record-mode live": "record_mode: live",
    "--git-write": "git_write: true", "--compiler-cache none": "compiler_cache: none",
    "--backend shim": "backend: shim", "--follows *.h": "follows: ['*.h']",
    "--system x": "system: x", "--remote-timeout 9s": "remote_timeout: 9s",
    f"--trusted-key ed25519:{'A' * 43}=": f"trusted_keys: ['ed25519:{'A' * 43}=']"}


def meaning(value):
    """A policy without what tells a flag from a key."""
    if isinstance(value, dict):
        return {k: meaning(v) for k, v in value.items() if k not in ("origin", "trusted")}
    return [meaning(item) for item in value] if isinstance(value, list) else value


@pytest.fixture
def plain(site):
    """A checkout without git, which is enough to read a config in."""
    return site.directory("plain", {"main.c": "", "src/file": ""})


def test_every_flag_has_its_key(plain, data):
    flags = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", plain.berth("run", "--help-all").stdout,
                           re.M))
    assert flags - {"--help", "--help-all", "--directory", "--replay"} == {
        flag.split()[0] for flag in KEYS}
    plain.write("berth.yaml", "")
    plain.git("init", "-q")
    default = meaning(policy(plain))
    by_flag = {flag: meaning(policy(plain, flag)) for flag in KEYS}
    for flag, line in KEYS.items():
        plain.write("berth.yaml", line)
        assert meaning(policy(plain)) == by_flag[flag] != default, flag


def test_keys_take_effect_in_a_run(project):
    project.write("berth.yaml", "version: 1\npath: /src\nstage: copy\noutputs: [gen]\n"
                                "env: {WORD: hello, EMPTY: '', NUMBER: 010}\n")
    result = project.sh('echo "$PWD $WORD ${EMPTY-unset} $NUMBER"; touch gen')
    assert (result.stdout, result.report["stage"]) == ("/src hello  010\n", "copy")
    assert project.holds("gen") and not (project / "gen").exists()


def test_flags_over_repository_over_user(site, plain):
    site.home.write(USER_CONFIG, "env: {A: user, B: user, C: user}\n")
    plain.write("berth.yaml", "env: {B: repository, C: repository}\n")
    assert plain.sh("echo $A $B $C", flags="--env C=flag").stdout == "user repository flag\n"


def test_deny_of_a_weaker_layer_still_wins(site, plain, data):
    site.env["XDG_CONFIG_HOME"] = site.root / "xdg"
    site.root.write("xdg/berth/config.yaml", f"deny: [{data / 'sub'}]\n")
    plain.write("berth.yaml", "deny: [../data/other]\n")
    assert access(plain, data / "file", data / "sub/file", data / "other/file",
                  flags="--rw ../data --rw ../data/sub") == ["read-write", "deny", "deny"]


def test_relative_path_starts_at_the_checkouts_root(project):
    project.populate({"berth.yaml": "deny: [main.c]\n", "src/main.c": ""})
    assert access(project, "../main.c", "main.c", cwd="src") == ["deny", "read-write"]


@pytest.mark.parametrize("text, line, words", [
    ("readonly: [x]", 1, ["'readonly'", "'read_only'"]), ("ro: [x]", 1, ["'read_only'"]),
    ("net: false\ndney: [x]", 2, ["'deny'"]), ("network: true", 1, ["'net'"]),
    ("timeout: 5s", 1, ["'limits'"]), ("limits:\n  memroy: 1G", 2, ["'memory'"]),
    ("deny: [a]\nnet: false\ndeny: [b]", 3, ["'deny'", "repeated"]),
    ("deny: [a]\nDeny: [b]", 2, ["repeated"]), ("limits:\n  pids: 9\n  pids: 8", 3, ["repeated"]),
    ("env:\n  A: x\n  A: y", 3, ["repeated"]), ("deny: secret", 1, ["'deny'", "list"]),
    ("deny:\n  - a: b", 2, ["'deny'"]), ("deny:\n  - a\n  -", 3, ["'deny'"]),
    ("net: [true]", 1, ["'net'"]), ("net: perhaps", 1, ["'net'", "perhaps"]),
    ("stage: fast", 1, ["overlay"]), ("limits: 5", 1, ["'limits'"]),
    ("limits:\n  timeout: soon", 2, ["soon"]), ("limits:\n  pids: -1", 2, ["-1"]),
    ("- deny", 1, ["keys"]), ("version: 2", 1, ["version"]),
    ("deny: &a [x]\noutputs: *a", 2, ["alias"]), ("deny:\n  - *.pem", 2, ["quote"]),
    ("deny:\n\t- x", 2, ["tab"]), ("deny: [$HOME/.ssh]", 1, ["~/"]),
    ('deny: ["a\\0b"]', 1, ["NUL"]), ("net: false\ndeny: [\udcff]", 2, ["UTF-8"]),
    ("net: false\n---\ndeny: [x]", 3, ["document"]),
    pytest.param("deny: " + "[" * 50_000 + "]" * 50_000, 1, ["nest"], id="deep")])
def test_error_names_file_line_and_remedy(plain, text, line, words):
    file = plain.write("berth.yaml", f"# A comment.\n{text}\n")
    reason = refusal(plain)
    assert f"{file}:{line + 1}:" in reason
    assert [word for word in words if word not in reason] == [], reason


def test_error_in_the_users_config_names_that_file(site, plain):
    file = site.home.write(USER_CONFIG, "\r\n\r\ndney: [x]\r\n")
    assert f"{file}:3:" in refusal(plain)
    assert f"{file}:3:" in plain.berth("policy", status=1).stderr


def test_size_is_bounded(plain):
    plain.write("berth.yaml", "# padding\n" * 1000)
    plain.run("true")
    plain.write("berth.yaml", "# padding\n" * 200_000)
    assert "too large" in refusal(plain)


@pytest.mark.parametrize("kind", ["directory", "fifo", "endless", "dangling", "yml", "unreadable"])
def test_config_that_cannot_be_read_is_not_passed_over(plain, kind):
    {"directory": lambda: plain.mkdir("berth.yaml"),
     "fifo": lambda: os.mkfifo(plain / "berth.yaml"),
     "endless": lambda: plain.symlink("berth.yaml", "/dev/zero"),
     "dangling": lambda: plain.symlink("berth.yaml", "missing"),
     "yml": lambda: plain.write("berth.yml", "deny: [main.c]\n"),
     "unreadable": lambda: plain.write("berth.yaml", "deny: [main.c]\n", mode=0o200)}[kind]()
    assert "berth.yaml" in refusal(plain)


@pytest.mark.parametrize("text", [
    "deny:\r\n  - main.c\r\nstage: copy\r\n", "\ufeffdeny: [main.c]\nstage: copy\n",
    "\n\ndeny:   \n\n  - main.c  \n\nstage: copy", "DENY: [main.c]\nStage: COPY\nNet: No\n",
    "---\ndeny: [main.c] # why\nstage: 'copy'\nread_only:\nlimits:\n...\n",
    '{"deny": ["main.c"], "stage": "copy"}'],
    ids=["crlf", "bom", "blank", "case", "markers", "json"])
def test_spellings_that_mean_the_same(plain, text):
    expected = meaning(policy(plain, "--deny main.c --stage copy"))
    plain.write("berth.yaml", text)
    assert meaning(policy(plain)) == expected


@pytest.mark.parametrize("text", ["", " \n\n", "# Nothing yet.\n", "---\n", "\ufeff", "{}"])
def test_empty_config_is_no_config(plain, text):
    expected = policy(plain)
    plain.write("berth.yaml", text)
    assert policy(plain) == expected


@pytest.mark.parametrize("found, word", [
    ("Cargo.toml", "cargo"), ("CMakeLists.txt", "cmake"), ("README", "berth")])
def test_init_writes_a_short_config_that_runs_untrusted(plain, found, word):
    plain.write(found, "")
    plain.git("init", "-q")
    assert "berth.yaml" in plain.berth("init", cwd="src").stdout
    text = plain.read("berth.yaml")
    assert word in text and text.startswith("#") and len(text.splitlines()) < 30
    assert plain.run("true").notices == ""


@pytest.mark.parametrize("found, glob", [
    ("package.json", "**/node_modules"), ("pyproject.toml", "**/.venv")])
def test_init_exports_what_an_editor_needs(plain, found, glob):
    plain.populate({found: ""}).berth("init")
    assert f'needs `berth trust`.\nexport: ["{glob}"]\n' in plain.read("berth.yaml")
    assert not policy(plain)["trusted"]


def test_what_init_offers_in_comments_is_valid(site, plain):
    plain.populate({"package.json": "", ".env": ""}).berth("init")
    site.home.mkdir("sdk")
    text, count = re.subn(r"(?m)^# (?=[a-z_]+: )", "", plain.read("berth.yaml"))
    plain.write("berth.yaml", text)
    assert count > 0 and not policy(plain)["trusted"]


@pytest.mark.parametrize("link", [False, True], ids=["file", "link"])
def test_init_overwrites_nothing(site, plain, link):
    plain.symlink("berth.yaml", site.home / "new") if link else plain.write("berth.yaml", "x: [")
    before = plain.fingerprint()
    assert "exists" in plain.berth("init", status=1).stderr
    assert plain.fingerprint() == before and not (site.home / "new").exists()
