"""A run and a check get the version that the user's version manager selects."""

import json

import pytest

PROXY = '#!/bin/sh\nexec "$RUSTUP_HOME/toolchains/${RUSTUP_TOOLCHAIN:-stable}/bin/rustc"\n'


@pytest.fixture
def rustup(site):
    site.home.populate({
        ".rustup/settings.toml": "default_toolchain = 'stable'\n", ".cargo/bin/rustup": PROXY,
        **{f".rustup/toolchains/{name}/bin/rustc": f"#!/bin/sh\necho {name}\n"
           for name in ("stable", "1.7", "1.70")}})
    site.home.symlink(".cargo/bin/rustc", "rustup")
    site.home.symlink(".cargo/bin/cargo", "rustup")
    site.env["PATH"] = f"{site.home / '.cargo/bin'}:/usr/bin:/bin"


def selected(checkout, *argv, **options):
    """What the check printed, and the paths that it names for the version managers."""
    report = checkout.site.root / "report.json"
    result = checkout.berth("check", "HEAD", "--report", report, "--", *argv, **options)
    tools = json.loads(report.read_text())["toolchain"]
    return result.stdout.strip(), [tool["path"] for tool in tools if "'s " in tool["name"]]


@pytest.mark.parametrize("place, content", [
    ("a/rust-toolchain.toml", "\ufeff[toolchain]\r\n  channel = '1.7' # old\r\n"),
    ("a/sub/rust-toolchain.toml", '# channel = "1.70"\ntoolchain.channel = """1.7"""\n'),
    ("a/sub/rust-toolchain", "1.7\n"),
    ("rust-toolchain", 'toolchain = { components = [\n"a",\n], "channel" = "1\\u002e7" }\n# end\n'),
    ("home/.rustup/settings.toml", "[overrides]\n'ROOT/a' = '1.7'\n")])
def test_rust_toolchain(site, rustup, place, content):
    a = site.repository("a", {"sub/file": ""})
    site.root.write(place, content.replace("ROOT", str(site.root.path)))
    assert selected(a, "rustc", cwd="sub") == (
        "1.7", [str(site.home / ".rustup/toolchains/1.7/bin/rustc")])
    if not place.startswith("a/"):
        assert a.run("rustc").stdout == "1.7\n"


@pytest.mark.parametrize("content", [
    "[toolchain]\nchannel = 1.7'\n", "[toolchain]\npath = '/usr'\n"])
def test_no_other_compiler_stands_in_for_an_unusable_choice(site, rustup, content):
    a = site.repository("a", {"rust-toolchain.toml": content})
    result = a.berth("check", "HEAD", "--", "rustc", status=127)
    assert result.stdout == "" and "rustup may not start" in result.notices


def test_python_version_above_the_checkout(site, text):
    site.home.populate({".pyenv/version": "3.9\n",
                        ".pyenv/versions/3.1.4/bin/python": "#!/bin/sh\n",
                        ".pyenv/versions/3.10.0/bin/python": "#!/bin/sh\n"})
    site.root.write(".python-version", "# ours\r\n  3.1\r\nsystem\r\n")
    assert text.run("printenv", "PYENV_VERSION").stdout == "3.1:system\n"
    assert selected(text, "printenv", "PYENV_VERSION") == (
        "3.1:system", [str(site.home / ".pyenv/versions/3.1.4/bin/python")])


def test_mise_gets_its_versions_and_no_secret(site):
    installs = ".local/share/mise/installs/node"
    site.home.populate({
        ".config/mise/config.toml":
            "[tools]\nnode = '18'\ngo = {version = '1'}\n[env]\nA = 'CANARY'\n",
        f"{installs}/18.1.0/bin/node": "#!/bin/sh\n", f"{installs}/20.1.0/bin/node": "#!/bin/sh\n"})
    a = site.repository("a", {".tool-versions": "nodejs 20 # ours\n"})
    script = 'ls "$MISE_DATA_DIR/installs/node"; cat "$MISE_GLOBAL_CONFIG_FILE"'
    seen = a.sh(script).stdout
    assert "20.1.0" in seen and '"go" = ["1"]' in seen and "CANARY" not in seen
    seen, paths = selected(a, "sh", "-c", script)
    assert '"node" = ["20"]' in seen and paths == [str(site.home / installs / "20.1.0/bin/node")]


def test_asdf_gets_the_default_and_volta_its_home(site, text):
    go, node = ".asdf/installs/golang/1.2/go/bin/go", ".volta/tools/image/node/20.1.0/bin/node"
    site.home.populate({".tool-versions": "golang 1.2\n", go: "#!/bin/sh\n", node: "#!/bin/sh\n",
                        ".volta/tools/user/platform.json": '{"node": {"runtime": "20.1.0"}}'})
    script = 'cat ~/.tool-versions; ls "$ASDF_DATA_DIR/installs" && ls "$VOLTA_HOME/tools/image"'
    assert text.sh(script).stdout == "golang 1.2\ngolang\nnode\n"
    assert selected(text, "printenv", "ASDF_GOLANG_VERSION") == (
        "1.2", [str(site.home / go), str(site.home / node)])
