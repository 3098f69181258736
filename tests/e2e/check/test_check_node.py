"""The real tsc, npm, pnpm and Corepack, pointed outside by a commit.

Each test also shows its canary to be reached, natively or once granted. BERTH_NODE_TOOLS names
the prefix of pnpm and Corepack, if it is not where `./dev deps` puts them.
"""

import json

import pytest

from canaries import loopback_server, npm_tarball
from checks import caveat_kinds, check, commit_aside, commit_files
from harness import NODE_TOOLS
from process import ANY, FAILURE

OPTIONS = {"lib": ["es5"], "types": [], "skipLibCheck": True, "moduleResolution": "node"}
ILL_TYPED = 'export const n: number = "text";\n'


def tsconfig(options=(), **fields):
    return json.dumps({"compilerOptions": {**OPTIONS, **dict(options)}, **fields})


def importing(module):
    return f'import {{ word }} from "{module}";\nexport const wrong: 0 = word;\n'


@pytest.fixture
def outside(site):
    """tsc prints the word CANARY if it reads any of this."""
    return site.directory("outside", {
        "secret.ts": 'export const word = "CANARY";\n',
        "loud/loud.ts": 'export const wrong: 0 = "CANARY";\n',
        "base.json": '{"compilerOptions": {"CANARY": true}}',
        "loud/tsconfig.json": tsconfig({"composite": True})})


@pytest.fixture
def server(site):
    """A loopback registry, the only one that the site's package managers are told of."""
    if not (NODE_TOOLS / "bin/pnpm").exists():
        pytest.skip("needs pnpm and Corepack: run ./dev deps")
    site.env["PATH"] = f"{NODE_TOOLS}/bin:{site.env['PATH']}"
    with loopback_server() as server:
        server.npmrc = (f"registry={server.url}/\naudit=false\nfund=false\nfetch-retries=0\n"
                        "update-notifier=false\n")
        yield server


@pytest.mark.parametrize("way", [
    "include", "extends", "import", "paths", "references", "links", "climbing"])
def test_tsc_reads_nothing_outside(site, outside, way):
    site.root.write("node_modules/above/index.ts", outside.read("secret.ts"))
    project = site.repository("a", {"tsconfig.json": tsconfig(), "a.ts": "export {};\n"})
    if way == "links":
        project.symlink("linked.ts", "hop/secret.ts")
        project.symlink("hop", "last")
        project.symlink("last", outside.path)
    commit_files(project, {
        "include": {"tsconfig.json": tsconfig(include=[f"{outside.path}/loud"])},
        "extends": {"tsconfig.json": tsconfig(extends=f"{outside.path}/base.json")},
        "import": {"a.ts": importing(outside / "secret")},
        "paths": {"a.ts": importing("mapped"),
                  "tsconfig.json": tsconfig({"paths": {"mapped": [f"{outside.path}/secret"]}})},
        "references": {"tsconfig.json": tsconfig(references=[{"path": f"{outside.path}/loud"}])},
        "links": {"a.ts": importing("./linked"), "tsconfig.json": tsconfig(files=["a.ts"])},
        "climbing": {"a.ts": importing("above")},
    }[way])
    command = ["tsc", "-b"] if way == "references" else ["tsc"]
    before = outside.fingerprint()
    result = check(project, *command, status=FAILURE)
    assert "error TS" in result.stdout and "CANARY" not in result.stdout + result.stderr
    assert result.report["verdict"] == "FAIL" and outside.fingerprint() == before
    assert "CANARY" in project.host(*command, status=FAILURE).stdout


def test_tsc_writes_nothing_to_the_live_checkout(site):
    project = site.repository("a", {"a.ts": "export {};\n"})
    target = project / "state.tsbuildinfo"
    commit_files(project, {"tsconfig.json": tsconfig(
        {"incremental": True, "tsBuildInfoFile": str(target), "outDir": str(project / "out")})})
    before = project.fingerprint()
    assert check(project, "tsc", status=ANY).report["verdict"] != "ERROR"
    assert project.fingerprint() == before
    project.host("tsc")
    assert target.exists()


def test_tsc_planted_in_the_tree_is_not_run(site):
    project = site.repository("a", {"tsconfig.json": tsconfig(), "a.ts": ILL_TYPED,
                                    "node_modules/.bin/tsc": "#!/bin/sh\necho planted\n"})
    env = {"PATH": f"node_modules/.bin:{project / 'node_modules/.bin'}:{site.env['PATH']}"}
    assert "TS2322" in check(project, "tsc", env=env, status=FAILURE).stdout
    assert project.host("sh", "-c", "tsc", env=env).stdout == "planted\n"


def test_pinned_tsconfig_undoes_an_exclusion(site):
    project = site.repository("a", {"tsconfig.json": tsconfig(), "a.ts": "export {};\n"})
    weak = commit_aside(project, {"tsconfig.json": tsconfig(exclude=["b.ts"]), "b.ts": ILL_TYPED})
    assert check(project, "tsc", flags=weak).report["config_changed"] == ["tsconfig.json"]
    pinned = check(project, "tsc", flags=f"{weak} --pin tsconfig.json", status=FAILURE)
    assert "TS2322" in pinned.stdout


def reaching(outside, server):
    """JavaScript that tries to read, write and call outside, and says that it ran."""
    return f"""
const fs = require("fs");
console.log("script ran");
try {{ console.log(fs.readFileSync("{outside.path}/secret.ts", "utf8")); }} catch {{}}
try {{ fs.writeFileSync("{outside.path}/written", ""); }} catch {{}}
require("child_process").spawnSync(process.execPath,
    ["-e", "fetch('{server.url}/called').catch(() => 0)"]);
"""


@pytest.mark.parametrize("manager, hook", [
    ("npm", "postinstall"), ("pnpm", "postinstall"), ("pnpm", ".pnpmfile.cjs")])
def test_install_hooks_reach_nothing_outside(site, outside, server, manager, hook):
    script = "hook.js" if hook == "postinstall" else hook
    scripts = {hook: "node hook.js"} if hook == "postinstall" else {}
    project = site.repository("a", {"package.json": json.dumps({"scripts": scripts}),
                                    ".npmrc": server.npmrc, script: reaching(outside, server)})
    prepare = f"--prepare '{manager} install' --prepare-input {script}"
    before = outside.fingerprint(), project.fingerprint()
    for result in check(project, manager, "install"), check(project, "true", flags=prepare):
        output = result.stdout + result.stderr
        assert "script ran" in output and "CANARY" not in output
    assert (outside.fingerprint(), project.fingerprint()) == before and server.requests == []

    granted = check(project, manager, "install", flags="--net --rw ../outside")
    assert "CANARY" in granted.stdout + granted.stderr
    assert (outside / "written").exists() and "/called" in server.requests


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_dependency_is_fetched_once_and_its_compiler_is_a_caveat(site, server, manager):
    server.pages["/dep.tgz"] = npm_tarball({
        "package.json": json.dumps({"name": "dep", "version": "1.0.0", "bin": {"tsc": "tsc"}}),
        "tsc": "#!/bin/sh\necho from the registry\n"})
    project = site.repository("a", {".npmrc": server.npmrc, "package.json": json.dumps(
        {"dependencies": {"dep": f"{server.url}/dep.tgz"}, "scripts": {"test": "tsc"}})})
    prepare = f"--prepare '{manager} install'"
    assert check(project, "true", flags=prepare, status=FAILURE).report["verdict"] == "FAIL"
    assert server.requests == []
    check(project, "true", flags=f"{prepare} --prepare-net")
    assert "/dep.tgz" in server.requests

    server.requests.clear()
    commit_files(project, {"a.ts": ""})
    result = check(project, manager, "test", flags=f"{prepare} --prepare-net")
    assert "from the registry" in result.stdout and server.requests == []
    assert caveat_kinds(result) == {"network", "chosen compiler"}


def test_corepack_downloads_nothing_and_keeps_nothing(site, server):
    manifest = {"name": "pnpm", "version": "9.0.0", "bin": {"pnpm": "bin/pnpm.cjs"},
                "dist": {"tarball": f"{server.url}/pnpm/-/pnpm-9.0.0.tgz"}}
    server.pages["/pnpm/9.0.0"] = json.dumps(manifest).encode()
    server.pages["/pnpm/-/pnpm-9.0.0.tgz"] = npm_tarball(
        {"package.json": json.dumps(manifest), "bin/pnpm.cjs": 'console.log("downloaded")'})
    project = site.repository("a", {"package.json": '{"packageManager": "pnpm@9.0.0"}'})
    flags = (f"--env COREPACK_NPM_REGISTRY={server.url} --env COREPACK_INTEGRITY_KEYS=0 "
             "--env COREPACK_DEFAULT_TO_LATEST=0")
    before = site.home.fingerprint()
    assert check(project, "corepack", "pnpm", flags=f"{flags} --net").stdout == "downloaded\n"

    server.requests.clear()
    assert server.url in check(project, "corepack", "pnpm", flags=flags, status=FAILURE).stderr
    assert server.url in project.run("corepack", "pnpm", flags=flags, status=FAILURE).stderr
    assert server.requests == [] and site.home.fingerprint() == before
