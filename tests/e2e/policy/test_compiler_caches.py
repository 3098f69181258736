"""The host's ccache and sccache work inside, and change no result."""

import json
import os
import shutil
from pathlib import Path

import pytest

from checks import check_sh
from records import CLEARED

SCCACHE = os.environ.get("BERTH_SCCACHE") or shutil.which("sccache")
VOLUME = "/berth/compiler-cache"
SHARED = "--compiler-cache shared"
FILES = {
    ".gitignore": "/app\n*.o\n/build\n/lent\n",
    "Makefile": "app: main.c\n\t@$(CC) -Ifirst -Isecond -c main.c && $(CC) -o app main.o\n",
    "main.c": '#include <word.h>\nint puts(const char *);\nint main(void) { puts(WORD); }\n',
    "second/word.h": '#define WORD "one"\n',
}
CRATE = {
    ".gitignore": "/target\n",
    "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\n',
    "src/lib.rs": "pub fn one() -> u8 { 1 }\n",
}


@pytest.fixture
def project(site):
    """ccache is told to trust files that are less than a second old."""
    site.env["CC"] = "ccache gcc"
    site.home.write(".config/berth/config.yaml",
                    'env: ["CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime"]\n')
    return site.repository("a", FILES)


@pytest.fixture
def sccache(site):
    """Outside PATH, so that no other tool finds it."""
    if not SCCACHE:
        pytest.skip("needs sccache")
    return Path(shutil.copy(SCCACHE, site.root.mkdir("tools/bin")))


def hits(checkout, flags="", source="main.c", **options):
    """Whether ccache has the object."""
    script = (f"CCACHE_LOGFILE=/tmp/log $CC -Ifirst -Isecond -c {source} -o /tmp/main.o;"
              "cat /tmp/log")
    return "_cache_hit" in checkout.sh(script, flags=flags, **options).stdout


def volumes(checkout):
    items = json.loads(checkout.berth("state", "--json").stdout)["items"]
    return {item["project"]: Path(item["path"]) for item in items
            if item["group"] == "_compiler-cache"}


def contents(checkout):
    return {path: path.read_bytes() for volume in volumes(checkout).values()
            for path in volume.rglob("*") if path.is_file()}


def kind(checkout, *flags, **options):
    rules = json.loads(checkout.berth("policy", "--json", *flags, **options).stdout)["rules"]
    return next((rule["kind"] for rule in rules if rule["path"] == VOLUME), None)


def test_cache_is_the_projects_unless_it_is_shared(site, project):
    assert not hits(project)
    assert hits(project.worktree("sibling"), "--backend shim")
    assert not hits(project, "--cold")
    assert not hits(project, "--compiler-cache none")
    assert not hits(site.repository("b", FILES))
    assert not hits(project, SHARED)
    assert hits(site.repository("c", FILES), SHARED)


def test_ccache_hits_under_landlock(project):
    script = "make -B; make -B; ./app; ccache --print-stats"
    output = project.sh(script, flags="--backend landlock").stdout
    assert output.startswith("one\n") and "preprocessed_cache_hit\t1\n" in output


def test_volume_comes_only_where_a_cache_may_be_used(site):
    project = site.repository("a", FILES)
    assert kind(project) is None
    for env in ({"CC": "ccache gcc"}, {"PATH": "/usr/lib/ccache:/usr/bin"},
                {"CC": "/usr/lib/ccache/gcc"}, {"CMAKE_C_COMPILER_LAUNCHER": "ccache"},
                {"CCACHE_DIR": site.home.path}):
        assert kind(project, env=env) == "compiler cache", env
    assert kind(project, "--env", "CC=ccache gcc") == "compiler cache"
    assert kind(project, "--compiler-cache", "shared") == "shared compiler cache"
    for name in ("meson.build", "CMakeLists.txt"):
        assert kind(site.directory(f"with-{name}", {name: ""})) == "compiler cache"


def test_hosts_settings_and_other_wrappers_stay_out(site, project):
    site.home.write(".config/ccache/ccache.conf", "remote_storage = file:/canary\n")
    env = {"CCACHE_REMOTE_STORAGE": "file:/canary", "SCCACHE_WEBDAV_TOKEN": "canary",
           "RUSTC_WRAPPER": "canary", "CMAKE_CXX_COMPILER_LAUNCHER": "canary",
           "CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_DISABLE": "1"}
    seen = project.sh("env; ccache --show-config", env=env).stdout
    assert "disable = true" in seen
    assert "canary" not in seen and "CMAKE_C_COMPILER_LAUNCHER=ccache\n" in seen


def test_shared_needs_trust(project):
    project.write("berth.yaml", "compiler_cache: project\n")
    project.run("true")
    project.write("berth.yaml", "compiler_cache: shared\n")
    assert "compiler_cache" in project.run("true", status=125).stderr
    project.berth("trust", "--yes")
    project.run("true")
    assert "all" in volumes(project)


@pytest.mark.parametrize("flags", ["--no-share", "--no-share --backend shim", CLEARED,
                                   "--input lent"])
def test_private_runs_read_the_cache_and_cannot_write_it(project, record, flags):
    record.fill()
    plant = f"touch {VOLUME}/planted"
    project.sh(plant, flags=SHARED)
    hits(project, SHARED)
    before = contents(project)
    private = project.worktree("private").populate({"lent": "", "new.c": "int secret;\n"})
    assert hits(private, f"{SHARED} {flags}")
    assert not hits(private, f"{SHARED} {flags}", "new.c")
    private.sh(f"{plant}-too", flags=f"{SHARED} {flags}", status=1)
    if flags == "--no-share":
        private.sh(f"{plant}-later", flags=SHARED, status=1)
    assert contents(project) == before


def test_check_sees_no_cache(site, project):
    site.home.write(".config/berth/config.yaml", "compiler_cache: shared\n")
    assert not hits(project) and hits(project)
    before = contents(project)
    assert check_sh(project, f"test ! -e {VOLUME}; make; ./app").stdout == "one\n"
    assert contents(project) == before


def test_run_with_a_deny_does_not_see_what_others_compiled(project):
    project.write("secret.c", 'char *key = "secret";\n')
    hits(project, source="secret.c")
    listing = f"find {VOLUME} -type f"
    assert project.sh(listing).stdout != ""
    assert project.sh(listing, flags="--deny secret.c").stdout == ""


@pytest.mark.parametrize("direct", [False, True])
def test_step_of_hits_is_known_by_its_headers_and_compiler(site, project, direct):
    site.root.write("bin/mycc", '#!/bin/sh\nexec gcc "$@"\n')
    site.env.update(CC="ccache mycc", PATH=f"{site.root / 'bin'}:/usr/bin")
    if direct:
        site.home.write(".config/ccache/ccache.conf", "base_dir = /home\r\n")
    project.write("Makefile", "main.o: main.c\n\t@$(CC) -Ifirst -Isecond -c main.c\n")
    project.commit()
    log = {"flags": "--env CCACHE_LOGFILE=/berth/home/log"}
    hits(project)
    project.run("make", **log)
    wanted = "direct_cache_hit" if direct else "preprocessed_cache_hit"
    assert wanted in project.sh("cat ~/log").stdout
    assert project.worktree("same").run("make", **log).report["adopted"]

    edited = project.worktree("edited")
    edited.edit("second/word.h", "one", "two")
    edited.run("make", **log)
    assert edited.sh("gcc -o app main.o; ./app").stdout == "two\n"

    site.root.write("bin/mycc", '#!/bin/sh\nexec gcc -Dputs=other "$@"\n')
    upgraded = project.worktree("upgraded")
    upgraded.run("make", **log)
    assert "U other" in upgraded.run("nm", "main.o").stdout


def test_configure_step_is_adopted_only_where_its_cache_is(site):
    launcher = shutil.copy(shutil.which("ccache"), site.root.mkdir("bin"))
    site.env["PATH"] = f"{site.root / 'bin'}:/usr/bin"
    script = "#!/bin/sh\nccache --version && echo 'all:' >Makefile\n"
    project = site.repository("a", {".gitignore": "/Makefile\n", "configure": script})
    project.run("./configure")
    assert project.worktree("with").run("make").report["adopted"]
    os.unlink(launcher)
    assert not project.worktree("without").run("make", status=2).report["adopted"]


def test_header_that_hides_another_is_noticed(project):
    project.run("make")
    hiding = project.worktree("hiding")
    hiding.write("first/word.h", '#define WORD "two"\n')
    assert hiding.sh("make -B; ./app").stdout == "two\n"


def test_volume_is_bounded_and_evicted(site, project):
    limit = project.run("ccache", "--get-config", "max_size", flags="--max-size 4096000000").stdout
    assert limit.startswith("1.0")
    hits(project)
    hits(project, SHARED)
    project.berth("fsck")
    project.berth("gc", "--orphans", "--apply")
    assert len(volumes(project)) == 2
    project.berth("reset", "--project")
    assert list(volumes(project)) == ["all"]
    project.berth("gc", "--max-size", "1K", "--apply")
    assert not volumes(project)


def test_sccache_from_cargos_config_hits_in_another_project(site, sccache):
    site.home.write(".cargo/config.toml", f'[build]\nrustc-wrapper = "{sccache}"\n')
    build = "cargo build -q --offline --release; $RUSTC_WRAPPER -s --stats-format json"
    for name, expected in (("a", {}), ("b", {"Rust": 1})):
        result = site.repository(name, CRATE).sh(build, flags=SHARED)
        assert json.loads(result.stdout)["stats"]["cache_hits"]["counts"] == expected
        assert "background" not in result.stderr
    plain = site.directory("b").worktree("plain")
    again = plain.run("cargo", "build", "--offline", "--release", env={"RUSTC_WRAPPER": ""})
    assert "Compiling" not in again.stderr


def test_runs_on_the_hosts_network_each_have_their_own_sccache_server(site, sccache):
    site.env["CC"] = f"{sccache} gcc"
    first = site.repository("a", FILES)
    second = first.worktree("b")
    second.edit("second/word.h", "one", "two")
    run = first.paused('test "$SCCACHE_SERVER_PORT"; make', "./app", flags="--net")
    assert second.sh("make; ./app", flags="--net").stdout == "two\n"
    assert run.finish("\n").stdout.endswith("one\n")
