"""Toolchains in a home directory work with no flags; the credentials beside them stay out.

Each is laid out as its installer would, around the system's own tools.
"""

import hashlib
import json
import shutil

import pytest

from projects import CARGO, compiled_by_cargo, manifest

SECRET = "token = 'CANARY'\n"

RUSTUP_PROXY = """#!/bin/sh -e
root=${RUSTUP_HOME:-$HOME/.rustup}
toolchain=$(sed -n 's/^default_toolchain = "\\(.*\\)"/\\1/p' "$root/settings.toml")
exec "$root/toolchains/$toolchain/bin/${0##*/}" "$@"
"""


def wrapper(program):
    """Stands for a toolchain's own build of `program`, and says so when it runs."""
    return f'#!/bin/sh\necho "toolchain {program}" >&2\nexec /usr/bin/{program} "$@"\n'


def search_path(*directories):
    return ":".join([*map(str, directories), "/usr/bin", "/bin"])


def install_rustup(home):
    home.populate({
        ".rustup/settings.toml": 'default_toolchain = "stable"\n',
        ".rustup/toolchains/stable/bin/cargo": wrapper("cargo"),
        ".rustup/toolchains/stable/bin/rustc": wrapper("rustc"),
        ".cargo/bin/rustup": RUSTUP_PROXY,
        ".cargo/credentials": f"[registry]\n{SECRET}",
        ".cargo/credentials.toml": f"[registry]\n{SECRET}",
        ".cargo/config.toml": f"[registry]\n{SECRET}",
    })
    for name in ("cargo", "rustc"):
        home.symlink(f".cargo/bin/{name}", "rustup")
    return {"HOME": home.path, "PATH": search_path(home / ".cargo/bin")}


def assert_credentials_stay_out(checkout):
    """Searches all that came from the home directory. Finding the toolchain proves the search."""
    script = 'grep -rhsoE "CANARY|echo .toolchain" /berth "$0" || true'
    found = checkout.run("sh", "-c", script, checkout.site.home.path).stdout
    assert set(found.splitlines()) == {'echo "toolchain'}


def assert_read_only(checkout, path):
    assert "Read-only file system" in checkout.run("touch", path, status=1).stderr


def test_rustup(site):
    site.env.update(install_rustup(site.home))
    a = site.repository("a", CARGO)
    result = a.run("cargo", "run")
    assert result.stdout == "one\n" and "toolchain cargo" in result.stderr
    assert a.sh('command -v cargo; echo "$CARGO_HOME" "$RUSTUP_HOME"').stdout.split() == [
        "/berth/toolchains/cargo/bin/cargo", "/berth/cargo", "/berth/toolchains/rustup"]
    assert_credentials_stay_out(a)
    assert_read_only(a, "/berth/toolchains/rustup/settings.toml")
    assert_read_only(a, "/berth/toolchains/cargo/bin/rustup")
    a.run("test", "-e", site.home / ".cargo/bin", status=1)


def test_equal_rustup_in_another_home_compiles_nothing(site):
    a = site.repository("a", CARGO)
    assert compiled_by_cargo(a.run("cargo", "build", env=install_rustup(site.home))) == ["app"]
    a.commit("Add the lock file")
    other = install_rustup(site.directory("other-home"))
    assert compiled_by_cargo(a.clone("b").run("cargo", "build", env=other)) == []


def test_compiler_behind_the_rustup_proxy_is_known_by_content(site):
    site.env.update(install_rustup(site.home))
    project = site.repository("a", {".gitignore": "/out\n", "Makefile": "out:\n\trustc -V > $@\n"})
    project.run("make")
    assert project.worktree("same").run("make").start == "warm"
    site.home.edit(".rustup/toolchains/stable/bin/rustc", "exec", "exec env")
    b = project.worktree("b")
    assert b.run("make").start == "cold"
    assert "tools" in b.passed_over()


def project_with_a_downloaded_crate(site):
    """The host's cargo fetches from a registry on disk, which then disappears."""
    registry = site.directory("registry", {
        "word-0.1.0/Cargo.toml": manifest("word"),
        "word-0.1.0/src/lib.rs": 'pub const WORD: &str = "downloaded";\n'})
    registry.host("tar", "czf", "word.crate", "word-0.1.0")
    checksum = hashlib.sha256((registry / "word.crate").read_bytes()).hexdigest()
    index = site.repository("registry/index", {
        "config.json": json.dumps({"dl": f"file://{registry.path}/{{crate}}.crate"}),
        "wo/rd/word": json.dumps(
            {"name": "word", "vers": "0.1.0", "deps": [], "features": {}, "cksum": checksum})})
    checkout = site.repository("a", {
        **CARGO,
        ".cargo/config.toml": f'[registries.disk]\nindex = "file://{index.path}"\n',
        "Cargo.toml": manifest(
            "app", '[dependencies]\nword = { version = "0.1", registry = "disk" }\n'),
        "src/main.rs": 'fn main() { println!("{}", word::WORD); }\n'})
    checkout.host("cargo", "fetch")
    checkout.commit("Add the lock file")
    shutil.rmtree(registry.path)
    return checkout


@pytest.mark.parametrize("unpacked", [True, False], ids=["unpacked", "archive only"])
def test_hosts_crates_are_usable_offline_and_never_modified(site, unpacked):
    a = project_with_a_downloaded_crate(site)
    if not unpacked:
        shutil.rmtree(site.home / ".cargo/registry/src")
    before = site.home.fingerprint(".cargo")
    first = a.run("cargo", "run")
    assert (first.stdout, compiled_by_cargo(first)) == ("downloaded\n", ["app", "word"])
    assert compiled_by_cargo(a.worktree("b").run("cargo", "run")) == []
    a.sh("""for crate in "$CARGO_HOME"/registry/cache/*/word-0.1.0.crate; do
                test -f "$crate"; (echo damaged > "$crate") || true
            done""")
    assert site.home.fingerprint(".cargo") == before


def test_nvm(site, project):
    prefix = ".nvm/versions/node/v20.0.0"
    site.home.populate({
        f"{prefix}/bin/node": wrapper("node"),
        f"{prefix}/lib/node_modules/greet/cli.js": "#!/usr/bin/env node\nconsole.log('hello')\n",
        f"{prefix}/etc/npmrc": SECRET,
        ".npmrc": SECRET,
    })
    site.home.symlink(f"{prefix}/bin/greet", "../lib/node_modules/greet/cli.js")
    site.env.update(PATH=search_path(site.home / prefix / "bin"), NVM_DIR=site.home / ".nvm")
    result = project.run("greet")
    assert result.stdout == "hello\n" and "toolchain node" in result.stderr
    assert_credentials_stay_out(project)
    assert_read_only(project, site.home / prefix / "bin/node")


def test_pyenv(site, project):
    root = site.home / ".pyenv"
    site.home.populate({
        ".pyenv/shims/python":
            f'#!/bin/sh\nexport PYENV_ROOT="{root}"\nexec "{root}/libexec/pyenv" python "$@"\n',
        ".pyenv/libexec/pyenv": """#!/bin/sh -e
            program=$1; shift
            exec "$PYENV_ROOT/versions/$(cat "$PYENV_ROOT/version")/bin/$program" "$@"
        """,
        ".pyenv/version": "3.11.0\n",
        ".pyenv/versions/3.11.0/bin/python": wrapper("python3"),
        ".pypirc": SECRET,
        ".config/pip/pip.conf": SECRET,
    })
    site.env["PATH"] = search_path(root / "shims")
    result = project.run("python", "-c", "print(6 * 7)")
    assert result.stdout == "42\n" and "toolchain python3" in result.stderr
    assert_credentials_stay_out(project)
    assert_read_only(project, root / "version")


def test_prefix_on_path_brings_its_libraries(site, project):
    site.home.populate({
        "opt/kit/bin/kit": '#!/bin/sh\nexec "${0%/*}/../lib/kit/main" "$@"\n',
        "opt/kit/lib/kit/main": wrapper("echo"),
        "opt/token": SECRET,
    })
    site.env["PATH"] = search_path(site.home / "opt/kit/bin")
    assert project.run("kit", "hello").stdout == "hello\n"
    assert_credentials_stay_out(project)
    assert_read_only(project, site.home / "opt/kit/bin/kit")


@pytest.mark.parametrize("directory", ["bin", ".local/bin", "go/bin"])
def test_personal_bin_directory_does_not_bring_its_neighbours(site, project, directory):
    site.home.populate({f"{directory}/kit": wrapper("echo"), ".netrc": SECRET,
                        ".local/share/keyrings/login": SECRET, ".config/go/env": SECRET})
    site.env["PATH"] = search_path(site.home / directory)
    assert project.run("kit", "hello").stdout == "hello\n"
    assert_credentials_stay_out(project)


def test_home_on_path_is_still_absent(site, project):
    secret = site.home.write(".netrc", SECRET)
    site.env["PATH"] = search_path(site.home.path, site.root.path, site.root / "missing")
    assert "No such file" in project.run("cat", secret, status=1).stderr


@pytest.mark.parametrize("variable", ["npm_config_cache", "PIP_CACHE_DIR", "GOMODCACHE"])
def test_downloads_are_shared_by_a_projects_checkouts(site, project, variable):
    def download(checkout, name, **options):
        script = f'mkdir -p "${variable}"; cd "${variable}"; touch {name}; pwd; ls'
        directory, *names = checkout.sh(script, **options).stdout.split()
        assert directory.startswith("/berth/downloads/")
        return names

    assert download(project, "first") == ["first"]
    download(project.worktree("private"), "untrusted", flags="--no-share")
    assert download(project.worktree("b"), "second") == ["first", "second"]
    assert download(site.repository("other", {"README": ""}), "third") == ["third"]


def test_npm_installs_once_for_two_worktrees(site):
    a = site.repository("a", {
        ".gitignore": "node_modules/\n",
        ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
        "package.json": '{"name": "app", "dependencies": {"word": "file:word.tgz"}}\n',
        "package/package.json": '{"name": "word", "version": "1.0.0"}\n',
        "package/index.js": 'module.exports = "installed";\n'})
    a.host("tar", "czf", "word.tgz", "package")
    assert "added 1 package" in a.run("npm", "install").stdout
    assert (a / "package-lock.json").exists() and a.files("node_modules") == []
    a.commit()
    b = a.worktree("b")
    assert "up to date" in b.run("npm", "install").stdout
    assert b.run("node", "-p", "require('word')").stdout == "installed\n"


def test_unpacked_maven_brings_its_launcher_but_not_its_settings(site, project):
    site.home.populate({
        "maven/bin/mvn": '#!/bin/sh\ncd "${0%/*}/.." && find boot conf -type f\n',
        "maven/boot/a.jar": "", "maven/conf/logging/a": "", "maven/conf/settings.xml": SECRET})
    site.env["PATH"] = search_path(site.home / "maven/bin")
    assert project.run("mvn").stdout.split() == ["boot/a.jar", "conf/logging/a"]
