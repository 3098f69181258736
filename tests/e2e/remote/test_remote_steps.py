"""Which of a checkout's steps a push carries, and what never leaves the machine."""

import json

import pytest

from parcels import making, outputs_of, pushing, steps_of, stored_by
from projects import CMAKE, MAKE, compiled_by_make, compiled_by_ninja, program_printing
from remotes import assert_built_here, assert_pulled, failure, transfer
from stores import assert_sound

BUILT = {"app", "level", "main.o", "level.o"}
CONFIGURE, BUILD = ["cmake", "-B", "build", "-G", "Ninja"], ["ninja", "-C", "build"]
# A second step beside `make`. It copies the file `.env`, if it finds one.
EXTRA = {**MAKE, "extra.mk": "out/extra:\n\t@mkdir out; cat .env > $@ || :\n"}


def adopted(result):
    return [entry["step"] for entry in result.report["adopted"]]


def test_manifest_and_listing_have_the_steps(world):
    world.published()
    snapshot = world.remote.manifest()[1]["snapshot"]
    assert not {"key", "commands"} & set(snapshot)
    (step,) = snapshot["steps"]
    assert step["name"] == "make"
    paths = [node.path.decode() for node in world.remote.listing().nodes]
    assert [path for path in paths if "/" not in path] == ["cache", "steps", "workspace"]
    assert {path for path in paths if path.startswith("steps/")} == {
        "steps/outputs", f"steps/{step['line']}"}


@pytest.mark.parametrize("pull_first", [False, True], ids=["run", "pull"])
def test_configure_and_build_both_come_warm(world, pull_first):
    ci = world.start(CMAKE)
    ci.run(*CONFIGURE)
    pushing(world, ci, *BUILD)
    assert steps_of(world.remote) == ["cmake", "ninja"]

    clone, flags = world.clone(), "" if pull_first else world.flags
    if pull_first:
        transfer(clone, "pull", world.flags)
    assert adopted(clone.run(*CONFIGURE, flags=flags)) == ["cmake"]
    result = clone.run(*BUILD, flags=flags)
    assert (adopted(result), compiled_by_ninja(result)) == (["ninja"], [])
    assert clone.host("build/app").stdout == "4 4\n"
    assert_sound(clone)


def test_install_and_build_both_come_warm(world):
    ci = world.start({**MAKE, "package.json": json.dumps({
        "name": "app", "dependencies": {"word": "file:word.tgz"}})})
    package = ci.site.directory("package", {
        "package.json": '{"name": "word", "version": "1.0.0"}', "index.js": "console.log('word')"})
    world.origin.host("tar", "czf", "word.tgz", "-C", package.path.parent, "package")
    world.advance({".npmrc": "offline=true\naudit=false\nfund=false\npackage-lock=false\n"}, ci)
    ci.run("npm", "install")
    pushing(world, ci, "make")
    assert steps_of(world.remote) == ["npm install", "make"]

    clone = world.clone()
    result = clone.run("make", flags=world.flags)
    assert_pulled(result)
    assert sorted(adopted(result)) == ["make", "npm install"]
    assert clone.run("node", "-e", "require('word')").stdout == "word\n"


def test_each_step_comes_only_to_its_own_command(world):
    ci = world.start(EXTRA)
    ci.run("make", "-f", "extra.mk")
    pushing(world, ci, "make")
    clone = world.clone()
    assert_pulled(clone.run("make", flags=world.flags))
    assert not clone.holds("out/extra")
    assert "up to date" in clone.run("make", "-f", "extra.mk").stdout


def test_script_that_runs_no_build_tool_is_not_pushed(world):
    ci = world.start()
    result = ci.sh("mkdir out; echo script-$((2 + 2)) > out/file", flags=f"{world.flags} --push")
    assert result.report["pushed"] is None
    assert "never shared" in failure(ci, "push", f"{world.flags} --dirty")
    assert not world.remote.path.exists()

    pushing(world, ci, "make")
    assert outputs_of(world.remote) == BUILT and b"script-4" not in stored_by(world.remote)


def test_failed_step_is_left_out_and_named(world):
    ci = world.start(EXTRA)
    ci.run("make", "-f", "extra.mk", "out/extra", "missing", status=2)
    notices = pushing(world, ci, "make").notices
    assert "left out of the push" in notices and "failed" in notices
    assert outputs_of(world.remote) == BUILT
    assert_pulled(world.clone().run("make", flags=world.flags))


@pytest.mark.parametrize("argv", [
    ["make", "KEY=argument-c4n4ry"], ["env", "KEY=wrapper-c4n4ry", "make"],
    ["sh", "-c", "make; test -n text-c4n4ry"], ["./build", "--key=argument-c4n4ry"],
    ["make", "goal-c4n4ry"]], ids=["argument", "wrapper", "shell", "script", "goal"])
def test_no_argument_or_value_is_stored(world, argv):
    options = dict(env={"TOKEN": "env-c4n4ry", "LDFLAGS": "-L/variable-c4n4ry"})
    flags = "--env TOKEN --env GIVEN=flag-c4n4ry"
    files = {**MAKE, "build": "#!/bin/sh\nmake\n", "Makefile": MAKE["Makefile"] + "goal-%: all;\n"}
    world.published(*argv, files=files, flags=flags, **options)
    assert b"c4n4ry" not in stored_by(world.remote)
    assert_pulled(world.clone().run(*argv, flags=f"{world.flags} {flags}", **options))
    other = [word.replace("c4n4ry", "other") for word in argv]
    assert_built_here(world.clone().run(*other, flags=f"{world.flags} {flags}", **options))


def test_step_that_read_a_lent_file_is_pushed_only_with_dirty(world):
    ci = world.start(EXTRA)
    ci.write(".env", "lent-c4n4ry\n")
    lending = "--input .env"
    result = ci.run("make", "-f", "extra.mk", flags=f"{lending} {world.flags} --push")
    assert ci.read("out/extra") == "lent-c4n4ry\n" and result.report["pushed"] is None
    reason = failure(ci, "push", world.flags)
    assert ".env" in reason and "--dirty" in reason
    assert not world.remote.path.exists()

    assert ".env" in pushing(world, ci, "make", flags=lending).notices
    assert outputs_of(world.remote) == BUILT and b"c4n4ry" not in stored_by(world.remote)

    transfer(ci, "push", f"{world.flags} --dirty")
    assert outputs_of(world.remote) == BUILT | {"out/extra"}
    clone = world.clone()
    clone.write(".env", "other\n")
    clone.run("make", "-f", "extra.mk", flags=f"{lending} {world.flags}")
    assert clone.read("out/extra") == "other\n"


@pytest.mark.parametrize("bit", ["--skip-worktree", "--assume-unchanged"])
def test_edit_that_git_overlooks_is_not_pushed(world, bit):
    ci = world.start()
    ci.git("update-index", bit, "main.c")
    ci.write("main.c", program_printing("local-c4n4ry"))
    assert ci.git("status", "--porcelain") == ""
    assert ci.run("make", flags=f"{world.flags} --push").report["pushed"] is None
    reason = failure(ci, "push", world.flags)
    assert "main.c" in reason and "--dirty" in reason
    assert not world.remote.path.exists()

    # The bit alone is no obstacle.
    ci.write("main.c", MAKE["main.c"])
    assert compiled_by_make(pushing(world, ci, "make")) == ["main.c"]
    assert b"c4n4ry" not in stored_by(world.remote)


@pytest.mark.parametrize("flags", ["", "--dirty"])
def test_secrets_databases_logs_and_coverage_stay_behind(world, flags):
    names = [".env", "out/.env.local", "out/server.pem", "out/id_ed25519", "out/secrets.json",
             "out/app.sqlite3", "out/build.log", "out/main.gcda", "out/coverage/index.html",
             "out/closed"]
    ci = world.published(flags=flags, files=making(f"""
        mkdir -p out/coverage; echo open > out/open
        for name in {" ".join(names)}; do
            echo private-c4n$((2 + 2))ry $(od -An -N8 -tx8 /dev/urandom) > $name
        done
        chmod 600 out/closed"""))
    assert all("c4n4ry" in ci.read(name) for name in names)
    assert outputs_of(world.remote) == {"out/open"}
    assert b"c4n4ry" not in stored_by(world.remote)
    clone = world.clone()
    assert clone.run("make", flags=world.flags).report["pulled"]
    # No `out` arrives that would keep make from generating this machine's own.
    assert all(clone.read(name) != ci.read(name) for name in names)
