"""What one checkout's package manager downloads is at the same path in the next."""

import pytest

UV = ["$UV_CACHE_DIR", "$UV_PYTHON_INSTALL_DIR"]
UV_OWN = ["$UV_CACHE_DIR/sdists-v9/path", "$UV_CACHE_DIR/sdists-v9/editable"]
YARN = ["$(cut -d' ' -f2 ~/.config/yarn/config)", "$HOME/.yarn/berry/cache"]
MAVEN = ["$HOME/.m2/repository/cached"]
MAVEN_OWN = ["$HOME/.m2/repository/installed", "$HOME/.m2/repository/org"]
GRADLE = ["$GRADLE_USER_HOME/" + name for name in ("caches/modules-2", "wrapper/dists", "jdks")]
GRADLE_OWN = ["$GRADLE_USER_HOME/daemon", "$GRADLE_USER_HOME/caches/build-cache-1"]


@pytest.fixture
def tools(site):
    """The only directory on PATH, so that the machine's own package managers do not count."""
    directory = site.directory("tools")
    for name in ("sh", "git", "mkdir", "cut", "ln", "env"):
        directory.symlink(name, f"/usr/bin/{name}")
    site.env["PATH"] = directory.path
    return directory


def fill(checkout, places, **options):
    checkout.sh("\n".join(f'mkdir -p "{place}"; echo > "{place}/file"' for place in places),
                **options)


def filled(checkout, places, **options):
    script = "\n".join(f'if [ -e "{place}/file" ]; then echo {i}; fi'
                       for i, place in enumerate(places))
    return [places[int(i)] for i in checkout.sh(script, **options).stdout.split()]


@pytest.mark.parametrize("program, file, shared, own", [
    ("uv", None, UV, UV_OWN),
    (None, "uv.lock", UV, UV_OWN),
    ("yarn", None, YARN, ["$HOME/.config/yarn/global", "/berth/downloads/yarn/v6/.tmp"]),
    (None, "yarn.lock", YARN, []),
    ("corepack", None, ["$COREPACK_HOME"], []),
    ("mvn", None, MAVEN, MAVEN_OWN),
    (None, "mvnw", [*MAVEN, "$HOME/.m2/wrapper/dists"], MAVEN_OWN),
    ("gradle", None, GRADLE, GRADLE_OWN),
    (None, "gradlew", GRADLE, GRADLE_OWN),
])
def test_only_downloads_reach_the_next_checkout(site, tools, program, file, shared, own):
    if program:
        tools.write(program, "#!/bin/sh\n")
    a = site.repository("a", {file or "README": ""})
    fill(a, shared + own)
    assert filled(a.worktree("b"), shared + own) == shared
    assert filled(site.repository("other", {file or "README": ""}), shared) == []


def test_no_preset_applies_without_its_tool(site, tools):
    policy = site.repository("a", {"README": ""}).berth("policy").stdout
    assert not [name for name in ("uv", "yarn", "maven", "gradle") if f"preset {name}" in policy]


@pytest.mark.parametrize("cwd, applies", [(".", False), ("java", True), ("java/src", True)])
def test_wrapper_is_found_at_or_above_the_working_directory(site, tools, cwd, applies):
    a = site.repository("a", {"java/gradlew": "", "java/src/file": ""})
    assert ("GRADLE_USER_HOME" in a.run("env", cwd=cwd).stdout) == applies


def test_users_volume_takes_the_place_of_downloads_in_the_home(site, tools):
    a = site.repository("a", {"mvnw": ""})
    flags = "--volume m2:~/.m2"
    fill(a, MAVEN, flags=flags)
    assert filled(a, MAVEN, flags=flags) == MAVEN
    assert filled(a, MAVEN) == []


@pytest.mark.parametrize("backend, shared", [("shim", UV + MAVEN), ("landlock", UV)])
def test_without_namespaces(site, tools, backend, shared):
    a = site.repository("a", dict.fromkeys(["uv.lock", "yarn.lock", "mvnw", "gradlew"], ""))
    fill(a, UV + MAVEN, flags=f"--backend {backend}")
    assert filled(a.worktree("b"), UV + MAVEN, flags=f"--backend {backend}") == shared


@pytest.mark.parametrize("program, backend, cure", [
    ("uv", "shim", "landlock"), ("mvn", "landlock", "shim"), ("gradle", "landlock", "shim"),
    ("yarn", "landlock", "shim")])
def test_back_end_that_hinders_a_tool_names_the_other(site, tools, program, backend, cure):
    tools.symlink(program, "/usr/bin/false")
    a = site.repository("a", {"README": ""})
    assert f"--backend {cure}" in a.run(program, flags=f"--backend {backend}", status=1).notices
    assert "--backend" not in a.run(program, flags=f"--backend {cure}", status=1).notices
    assert "--backend" not in a.sh("exit 1", flags=f"--backend {backend}", status=1).notices


def test_gradle_has_a_home_under_landlock(site, tools):
    a = site.repository("a", {"gradlew": ""})
    fill(a, GRADLE, flags="--backend landlock")
    assert filled(a, GRADLE, flags="--backend landlock") == GRADLE


def test_link_in_a_cache_is_not_followed(site, tools):
    file = site.directory("data").write("path/file", "")
    a = site.repository("a", {"uv.lock": ""})
    a.sh(f'ln -s {file.parent.parent} "$UV_CACHE_DIR/sdists-v9"')
    a.sh(":")
    assert file.exists()


def test_hosts_uv_python_still_runs(site, tools):
    tools.write("uv", "#!/bin/sh\n")
    python = site.home.write(".local/share/uv/python/cpython-3.12/bin/python3.12",
                             "#!/bin/sh\necho hello\n")
    tools.symlink("python3.12", python)
    assert site.repository("a", {"README": ""}).run("python3.12").stdout == "hello\n"


@pytest.mark.parametrize("program, host, inside", [
    ("mvn", ".m2/repository", "$HOME/.m2/repository"),
    ("mvn", ".m2/repository", MAVEN[0]),
    ("gradle", ".gradle/caches/modules-2", GRADLE[0]),
    ("uv", ".local/share/uv/python", "$UV_PYTHON_INSTALL_DIR")])
def test_hosts_downloads_show_and_stay_as_they_are(site, tools, program, host, inside):
    tools.write(program, "#!/bin/sh\n")
    site.home.populate({f"{host}/file": "host's\n", ".m2/settings.xml": "",
                        ".gradle/gradle.properties": ""})
    a = site.repository("a", {"README": ""})
    assert filled(a, [inside]) == [inside]
    a.sh("! test -e ~/.m2/settings.xml && ! test -e ~/.gradle/gradle.properties")
    fill(a, [inside])
    assert site.home.read(f"{host}/file") == "host's\n"


def test_what_an_old_maven_installs_stays_with_the_checkout(site, tools):
    tools.write("mvn", "#!/bin/sh\n")
    site.home.mkdir(".m2/repository")
    a = site.repository("a", {"README": ""})
    fill(a, MAVEN_OWN)
    assert filled(a, MAVEN_OWN) == MAVEN_OWN
    assert filled(a.worktree("b"), MAVEN_OWN) == []


def test_mavens_home_is_real_under_landlock(site, tools):
    a = site.repository("a", {"mvnw": ""})
    home, option = a.sh("echo $HOME $MAVEN_OPTS", flags="--backend landlock").stdout.split()[:2]
    assert option == f"-Duser.home={home}"
