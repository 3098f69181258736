"""The variables and settings of the caller's that a run gets."""

import pytest


def test_only_variables_that_change_a_build_keep_it_from_being_shared(text):
    text.run("make")
    steering = {"V": "1", "RUST_LOG": "debug", "GTEST_FILTER": "A.*", "DESTDIR": "/tmp/root"}
    assert text.run("printenv", *steering, env=steering).stdout.split() == list(steering.values())
    assert text.worktree("b").run("make", env=steering).start == "warm"
    assert text.worktree("c").run("make", env={"DEBUG": "1"}).start == "cold"


def test_glob_passes_what_matches_and_replaces_nothing(text):
    env = {"VITE_A": "1", "VITE_B": "2", "OTHER": "3"}
    assert text.sh("echo $VITE_A $VITE_B $OTHER", flags="--env VITE_*", env=env).stdout == "1 2\n"
    assert text.sh("echo $OTHER $HOME", flags="--env *", env=env).stdout == "3 /berth/home\n"
    assert "glob" in text.run("true", flags="--env VITE_*=1", status=125).stderr


def test_glob_in_a_repository_needs_trust(text):
    text.write("berth.yaml", "version: 1\nenv: ['VITE_*']\n")
    assert "berth trust" in text.run("true", status=125).stderr
    text.berth("trust", "--yes")
    assert text.run("printenv", "VITE_A", env={"VITE_A": "1"}).stdout == "1\n"


def test_java_home_brings_its_programs(site, text):
    site.home.populate({"jdk/bin/java": "#!/bin/sh\necho mine\n"})
    assert text.sh("$JAVA_HOME/bin/java", env={"JAVA_HOME": site.home / "jdk"}).stdout == "mine\n"


def test_gdb_has_its_init_file_except_in_a_check(site, text):
    site.home.write(".config/gdb/gdbinit", "set pagination off\n")
    assert text.sh("cat ~/.gdbinit").stdout == "set pagination off\n"
    text.berth("check", "HEAD", "--", "test", "!", "-e", "/berth/home/.gdbinit")


def test_cargos_build_dir_outlives_the_run(site):
    a = site.repository("a", {
        ".cargo/config.toml": "build.build-dir = '{cargo-cache-home}/build'\n"})
    a.sh('mkdir -p "${CARGO_BUILD_BUILD_DIR:?}"; echo kept > "$CARGO_BUILD_BUILD_DIR/file"')
    assert a.sh('cat "$CARGO_BUILD_BUILD_DIR/file"').stdout == "kept\n"


def test_make_gets_the_job_count_and_no_other_flag(text):
    env = {"MAKEFLAGS": "-k -j3 --jobserver-auth=3,4 -- A=5"}
    assert text.run("printenv", "MAKEFLAGS", env=env).stdout == "-j3\n"


@pytest.mark.parametrize("backend", ["namespaces", "shim", "landlock"])
def test_python_finds_what_the_user_has_installed(site, text, backend):
    packages = text.host("/usr/bin/python3", "-c", "import site; print(site.USER_SITE)").stdout
    site.root.write(f"{packages.strip()}/mine.py", "print('mine')\n")
    result = text.run("/usr/bin/python3", "-m", "mine", flags=f"--backend {backend}")
    assert result.stdout == "mine\n"
