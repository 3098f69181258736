"""Paths that work on the host work inside: in arguments, beside the checkout, and on PATH."""

import shutil
from pathlib import Path

import pytest

from harness import BERTH, WORKSPACE
from probe import access, policy, refusal, why

every_backend = pytest.mark.parametrize("backend", ["namespaces", "shim", "landlock"])
fixed_paths = pytest.mark.parametrize("backend", ["namespaces", "shim"])
TOOL = "#!/bin/sh\necho ran\n"


@pytest.fixture
def app(site):
    """`make` joins the file `a` and those in MORE to `out`."""
    return site.repository("a", {
        "a": "one\n", ".gitignore": "/out\n.env\n/ignored\n",
        "Makefile": "out: a $(MORE)\n\t@echo BUILT; cat $^ > out\n"})


def bash(checkout, script, **options):
    return checkout.host("bash", "-ec", script, BERTH, **options)


@every_backend
def test_checkouts_path_works_in_arguments(site, app, backend):
    link = site.root.symlink("link", "a")
    script = f'cat {app / "a"} "{link}/a" "$IN" "${{0#-I}}"; echo new > "${{1#--out=}}"'
    result = app.run("sh", "-ec", script, f"-I{app.path}/a", f"--out={link}/new", env={"PWD": link},
                     flags=f"--backend {backend} --env IN={app / 'a'}")
    assert result.stdout == "one\n" * 4
    assert app.read("new") == "new\n"


def test_only_the_checkouts_own_path_is_replaced(site, app):
    site.root.mkdir("a copy")
    others = [f"{app.path}2/x", f"{app.path} copy/x", f"/mnt{app.path}", f"${{D}}{app.path}"]
    assert app.run("printf", r"%s\n", app.path, *others).stdout.splitlines() == [WORKSPACE, *others]
    assert access(app, app / "a") == ["none"]


def test_output_from_such_an_argument_is_right_in_another_worktree(app):
    app.write("Makefile", "out:\n\t@echo BUILT; echo $(DIR) > out\n")
    app.commit()
    b = app.worktree("b")
    results = [one.run("make", "-sC", one.path, f"DIR={one.path}") for one in (app, b)]
    assert [result.stdout for result in results] == ["BUILT\n", ""]
    assert b.read("out") == WORKSPACE + "\n"


@fixed_paths
def test_grant_shows_beside_the_workspace_and_in_the_home(site, app, data, backend):
    site.home.populate({"sdk/file": "sdk\n", "sdk/key": "", ".rc": "rc\n", "other": ""})
    flags = (f"--backend {backend} --ro {data.path} --rw ../data/sub --deny ../data/file "
             "--ro ~/sdk --deny ~/sdk/key --ro ~/.rc")
    paths = ["../data/other/file", "../data/sub/file", "../data/file", "/berth/home/sdk/file",
             "/berth/home/sdk/key", "/berth/home/other"]
    assert access(app, *paths, flags=flags) == [
        "read-only", "read-write", "deny", "read-only", "deny", "none"]
    assert data.read("sub/file") == "content\n+"
    assert app.sh("cat ~/.rc; find ../data -name deep", flags=flags).stdout.split() == [
        "rc", "../data/sub/deep"]


@fixed_paths
def test_way_back_from_a_relative_place_leads_to_the_workspace(site, backend):
    app = site.repository("home/a", {"a": "one\n"})
    script = "cd -P ../build; cat ../workspace/a"
    assert app.sh(script, flags=f"--backend {backend} --rw ../build").stdout == "one\n"


def test_grant_in_the_home_may_change_its_kind(site, app):
    site.home.write("x", "file\n")
    assert app.sh("cat ~/x", flags="--ro ~/x").stdout == "file\n"
    (site.home / "x").unlink()
    site.home.write("x/y", "below\n")
    assert app.sh("cat ~/x/y", flags="--ro ~/x").stdout == "below\n"


def test_what_is_read_only_in_a_grant_is_so_at_its_relative_place(site, data):
    deep = site.repository("x/a", {"a": ""})
    assert access(deep, "../../data/file", "../../data/sub/file",
                  flags=f"--rw ../../data --ro {data / 'sub'}") == ["read-write", "read-only"]


def test_steps_are_shared_where_the_relative_place_is_the_same(site, app):
    site.root.populate({"lib/h": "near\n", "far/lib/h": "far\n"})
    b, c = app.worktree("b"), app.worktree("far/c")
    flags = f"--ro {site.root / 'lib'} --ro {site.root / 'far/lib'}"
    built = [one.run("make", "-s", "MORE=../lib/h", flags=flags).stdout for one in (app, b, c)]
    assert built == ["BUILT\n", "", "BUILT\n"]
    assert (b.read("out"), c.read("out")) == ("one\nnear\n", "one\nfar\n")


@pytest.mark.parametrize("flags", ["--ro ../cache", "--ro ..", "--ro ../data --backend landlock"])
def test_grant_that_cannot_have_its_relative_place_says_so(site, app, data, flags):
    site.root.mkdir("cache")
    assert "is only at" in app.run("true", flags=flags).notices


@pytest.mark.parametrize("path", ["../build", "ignored/"])
def test_missing_writable_directory_is_made_for_a_command(app, path):
    policy(app, f"--rw {path}")
    assert why(app, f"{path}/x", f"--rw {path}")["access"] == "read-write"
    app.write("berth.yaml", f"read_write: [{path}]\n")
    assert "not trusted" in refusal(app)
    assert not (app / path).exists()
    (app / "berth.yaml").unlink()
    app.sh(f"echo new > {path}/x", flags=f"--rw {path}")
    assert app.read(f"{path}/x") == "new\n"


def test_grant_below_a_closed_directory_is_refused(app, data):
    assert access(app, data / "sub/file", flags="--ro ../data/sub") == ["read-only"]
    data.path.chmod(0o600)
    for flags in ("--ro ../data/sub", "--rw ../data/new"):
        assert "Permission denied" in refusal(app, flags)


@every_backend
def test_program_behind_a_chain_of_links(site, app, backend):
    home = site.home.populate({
        "apps/tool-1/bin/tool": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/text"\n',
        "apps/tool-1/share/text": "shared\n", "apps/other": "", "bin/lone": TOOL, "bin/other": "",
        "key": ""})
    home.symlink("apps/tool", "tool-1")
    for name, target in dict(tool="apps/tool/bin/tool", lone="bin/lone", key="key").items():
        home.symlink(f".local/bin/{name}", home / target)
    options = dict(env={"PATH": f"{home / '.local/bin'}:/usr/bin:/bin"},
                   flags=f"--backend {backend}")
    assert app.sh("tool; lone", **options).stdout == "shared\nran\n"
    hidden = access(app, home / "apps/other", home / "bin/other", home / "key", **options)
    assert set(hidden) <= {"none", "deny"}


@every_backend
def test_pipe_that_an_argument_names_is_passed(app, backend):
    script = f'''
        "$0" run -q --backend {backend} -- sh -c 'cat "$0" /proc/self/fd/5 > "${{1#--to=}}"
            for fd in 6 7; do test ! -e /dev/fd/$fd; done' \\
            <(echo one) --to=>(tr a-z A-Z) /dev/fd/6 5< <(echo two) 6< a 7< <(echo unnamed)'''
    assert bash(app, script).stdout == "ONE\nTWO\n"


def test_check_refuses_a_pipe_and_gives_no_verdict(app):
    said = bash(app, '"$0" check -- cat <(echo one) 2>&1 || echo $?').stdout
    assert "pipe" in said and said.endswith("125\n")


def test_commands_that_need_the_store_are_refused_within_a_run(app):
    assert "within a run" in app.run("berth", "reset", status=1).stderr


def test_step_that_read_a_pipe_is_not_shared(app):
    b = app.worktree("b")
    for one, word in ((app, "first"), (b, "second")):
        bash(one, f'"$0" run -- make -f <(echo "out:; echo {word} > out")')
        assert one.read("out") == word + "\n"


@every_backend
def test_run_within_a_run_just_runs(site, app, data, backend):
    installed = site.home.mkdir("opt/bin") / "berth"
    shutil.copy(BERTH, installed)
    site.home.symlink("opt/lib", Path(BERTH).parents[1] / "lib")
    script = f'''berth run -q --env A=b --ro {data.path} -- printenv A
        env -i {installed} run -C {data.path} -- ls sub/deep
        berth run -- sh -c "exit 7" || echo $?
        for flag in --net --no-write-back --deny=a --timeout=1s --ro=a --rw={data.path} --env=NO; do
            berth run $flag -- echo started 2>&1 | grep -c "cannot honour ${{flag%=*}} "
        done'''
    result = app.host(installed, "run", "--backend", backend, "--ro", data.path, "--",
                      "sh", "-ec", script)
    assert result.stdout.split() == ["b", "file", "7", *"1111111"]


def reads_env(checkout, flags=""):
    return checkout.sh("cat .env || true", flags=f"--input .env {flags}")


@every_backend
def test_input_follows_the_users_link(app, backend):
    b = app.worktree("b")
    link = b.symlink(".env", "../a/.env")
    for text in ("one\n", "two\n"):
        app.write(".env", text)
        script = "cat .env; echo changed > .env"
        assert b.sh(script, flags=f"--input .env --backend {backend}").stdout == text
        assert link.is_symlink() and app.read(".env") == text
    assert not b.holds(".env", flags=f"--backend {backend}")


def test_step_is_not_shared_when_a_linked_input_differs(site, app):
    secret = site.root.write("secret", "one\n")
    b = app.worktree("b")
    for one, text in ((app, "first\n"), (b, "second\n")):
        secret.write_text(text)
        one.symlink(".env", secret)
        one.run("make", "MORE=.env", flags="--input .env")
        assert one.read("out") == "one\n" + text


def test_input_follows_a_link_to_a_directory_and_keeps_denies(app, data):
    app.symlink("ignored", "../data")
    app.symlink(".env", "../data/file")
    flags = "--input ignored --input .env"
    paths = ["ignored/sub/file", "ignored/file", ".env"]
    assert access(app, *paths, flags=flags) == ["read-only", "read-only", "read-write"]
    assert access(app, *paths, flags=f"{flags} --deny ../data/file") == [
        "read-only", "deny", "deny"]


@pytest.mark.parametrize("way", ["run", "reset", "live", "replaced", "commit", "chain"])
def test_input_never_follows_a_link_that_a_run_wrote(app, data, way):
    plant = f"ln -sf {data / 'file'} .env"
    if way in ("replaced", "commit"):
        app.write(".gitignore", "")
        app.symlink(".env", "a")
    app.sh(plant, flags="--live" if way == "live" else "")
    assert (app / ".env").readlink() == data / "file"
    app.run("true")
    reader = app
    if way == "reset":
        app.berth("reset")
    elif way == "replaced":
        app.run("true", flags="--deny '.en*'")
    elif way == "commit":
        app.commit()
        reader = app.worktree("b")
    elif way == "chain":
        reader = app.worktree("b")
        reader.symlink(".env", "../a/.env")
    for _ in range(2):
        result = reads_env(reader)
        assert result.stdout == "" and "is not followed" in result.notices
    assert reader.run("cat", data / "file", flags="--ro .env").stdout == "content\n"
