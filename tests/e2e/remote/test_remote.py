"""What a push publishes, and which snapshot another machine then starts from."""

import os
import re
import time
from pathlib import Path

import pytest

from checks import check
from harness import BERTH, YEAR_2001, YEAR_2036, both_stages
from parcels import making, outputs_of, pushing, stored_by
from process import ANY
from projects import (CARGO_WORKSPACE, MAKE, compiled_by_cargo, compiled_by_make,
                      program_printing)
from remotes import EVERYTHING, Remote, assert_built_here, assert_pulled, failure, transfer
from stores import DAY, MEGABYTE, assert_sound

ODDITIES = """
mkdir -p out/empty out/locked
cd out
echo text > plain; ln plain twin; ln plain locked/triplet; : > nothing; mkfifo fifo
echo group > group; chmod 640 group; echo : > program; chmod 755 program
echo odd > "$(printf 'new\\nline \\377')"; seq 300000 > large; head -c 1000000 /dev/zero > zeros
ln -s plain link; ln -s /no/where dangling
touch -d @1500000000.123456789 plain empty; touch -h -d @1400000000.000000001 link
touch -d @0 nothing; chmod 444 large; chmod 555 locked
"""
DESCRIBE = """
find out ! -type p -printf '%p %y %m %T@ %l\\n' | sort
find out -type f -exec cksum {} + | sort
find out -samefile out/plain | sort
stat -c '%n %.9Y' main.c docs docs/notes.txt
"""


def publish_commit(world, ci, word):
    """Commit a program at the origin, on its current branch, and push its build from `ci`."""
    commit = world.origin.populate({"main.c": program_printing(word)}).commit()
    branch = world.origin.git("branch", "--show-current")
    ci.git("fetch", "-q")
    ci.git("checkout", "-q", "-B", branch, commit)
    assert pushing(world, ci, "make").report["pushed"]["commit"] == commit
    return commit


def test_cargo_compiles_nothing_on_another_machine(world):
    ci = world.start({**CARGO_WORKSPACE, ".gitignore": "/target\n/Cargo.lock\n"})
    flags = f"--remote file://{world.remote.path}"
    built = ci.run("cargo", "run", flags=f"{flags} --push")
    assert ci.sh("ls target/debug/incremental").stdout
    assert not [node for node in world.remote.listing().nodes if b"/incremental/" in node.path]

    clone = world.clone()
    result = clone.run("cargo", "run", flags=flags)
    assert (compiled_by_cargo(result), result.stdout) == ([], built.stdout)
    clone.edit("answer/src/lib.rs", "42", "43")
    assert clone.run("cargo", "run").stdout == built.stdout.replace("42", "43", 1)


def test_pull_serves_later_runs_without_the_remote(world):
    ci = world.start()
    ci.run("make")
    pushed = transfer(ci, "push", world.flags)
    assert (pushed["requests"], pushed["sent_bytes"]) == (
        len(world.server.requests), world.server.uploaded)

    world.server.reset()
    clone = world.clone()
    pulled = transfer(clone, "pull", world.flags)
    expected = {"remote": world.url, "commit": ci.git("rev-parse", "HEAD"), "signer": "unsigned",
                "requests": len(world.server.requests), "sent_bytes": 0,
                "received_bytes": world.server.downloaded}
    assert {key: pulled[key] for key in expected} == expected
    assert clone.git("status", "--porcelain", "--ignored") == ""

    world.server.reset()
    result = clone.run("make", flags=world.flags)
    assert (result.start, compiled_by_make(result)) == ("warm", [])
    assert_built_here(world.clone().run("make", flags=f"{world.flags} --cold"))
    assert world.server.requests == []
    assert_sound(clone)


def test_empty_remote_is_a_quiet_miss(world):
    ci = world.start()
    for flags in (world.flags, f"--remote file://{world.remote.path}"):
        failure(ci, "pull", flags)
        failure(ci, "push", flags)
        assert_built_here(world.clone().run("make", flags=flags))
    assert not world.remote.path.exists()


def test_search_takes_the_commit_then_an_ancestor_then_the_branch_then_the_default(world):
    def found(*clone_flags):
        return world.clone(*clone_flags).run("make", flags=world.flags).report["pulled"]["commit"]

    ci = world.start()
    origin = world.origin
    older = publish_commit(world, ci, "older")
    origin.commit()
    origin.commit()
    origin.git("branch", "unbuilt")
    origin.git("checkout", "-q", "-b", "topic", older)
    topic = publish_commit(world, ci, "topic")
    origin.commit()
    origin.commit()
    origin.git("checkout", "-q", "main")
    newest = publish_commit(world, ci, "newest")
    origin.git("tag", "older", older)

    assert found("--branch=older", "--depth=1") == older
    assert found("--branch=unbuilt") == older
    assert found("--branch=topic", "--depth=1") == topic
    shallow = world.clone("--branch=unbuilt", "--depth=1")
    assert shallow.run("make", flags=world.flags).report["pulled"]["commit"] == newest
    assert shallow.run("./app").stdout == "older\n"


def test_shallow_clone_serves_shallow_and_full_clones(world):
    world.start()
    world.origin.commit()
    assert world.clone("--depth=1").run("make", flags=f"{world.flags} --push").report["pushed"]
    world.origin.commit()
    world.origin.commit()
    assert_pulled(world.clone("--depth=1").run("make", flags=world.flags))
    assert_pulled(world.clone().run("make", flags=world.flags))


def test_builds_with_other_settings_neither_displace_nor_leak(world):
    push = f"{world.flags} --push"
    ci = world.published("make", "OPT=3")
    assert compiled_by_make(world.clone().run("make", flags=push)) == EVERYTHING
    assert ci.run("make", flags=push, env={"CFLAGS": "-O1"}).report["pushed"]
    for arguments, level in (["OPT=3"], "3\n"), ([], "0\n"):
        clone = world.clone()
        assert_pulled(clone.run("make", *arguments, flags=world.flags))
        assert clone.run("./level").stdout == level


def test_build_that_adds_a_setting_does_not_displace_the_one_it_stands_on(world):
    ci = world.published()
    assert ci.run("make", "-B", "OPT=3", flags=f"{world.flags} --push").report["pushed"]
    assert_pulled(world.clone().run("make", flags=world.flags))


@both_stages
def test_sources_that_differ_from_the_pushed_ones_are_never_stale(site, world):
    def machine():
        clone = world.clone()
        clone.site.stage = site.stage
        return clone

    def built(checkout):
        result = checkout.run("make", flags=world.flags)
        script = "./app; find docs -type f -exec grep -H . {} +"
        return compiled_by_make(result), checkout.sh(script).stdout

    world.published()
    pushed = ([], "one\ndocs/notes.txt:notes\n")
    edited = machine()
    edited.write("main.c", program_printing("two"), mtime=YEAR_2001)
    (edited / "docs/notes.txt").unlink()
    edited.write("docs/notes.txt/new", "new\n")
    assert built(edited) == (["main.c"], "two\ndocs/notes.txt/new:new\n")
    assert built(edited.worktree("unedited"))[1] == pushed[1]

    # The pulled snapshot never held the pushed content of these, yet it comes back.
    returning = machine()
    returning.populate({"main.c": program_printing("six"), "docs/notes.txt": "other\n"})
    transfer(returning, "pull", world.flags)
    assert built(returning.worktree("unedited"))[1] == pushed[1]
    assert built(returning) == (["main.c"], "six\ndocs/notes.txt:other\n")
    returning.git("checkout", "-q", ".")
    assert built(returning)[1] == pushed[1]
    assert_sound(returning)


def test_source_that_was_edited_after_its_build_is_rebuilt_elsewhere(world):
    ci = world.start()
    ci.run("make")
    world.advance({"main.c": program_printing("two"), "level.c": program_printing("2")}, ci)
    ci.run("make", "level")
    assert "other sources" in failure(ci, "push", world.flags)
    transfer(ci, "push", f"{world.flags} --dirty")
    clone = world.clone()
    assert compiled_by_make(clone.run("make", flags=world.flags)) == ["main.c"]
    assert clone.run("./app").stdout == "two\n"


def test_only_a_clean_shared_success_is_pushed(world):
    ci = world.start()
    push = f"{world.flags} --push"

    def assert_refused(result):
        assert result.report["pushed"] is None
        reason = failure(ci, "push", world.flags)
        assert not world.remote.path.exists()
        return reason

    assert_refused(ci.run("make", "app", "missing", flags=push, status=2))
    assert_refused(ci.run("make", flags=f"{push} --no-share"))
    ci.berth("reset")
    ci.write("untracked", "")
    assert "--dirty" in assert_refused(ci.run("make", flags=push))
    (ci / "untracked").unlink()
    ci.write("main.c", program_printing("two"))
    assert "--dirty" in assert_refused(ci.run("make", flags=push))

    # The checkout is clean again, but its build is not.
    ci.git("stash", "-q")
    assert "--dirty" in failure(ci, "push", world.flags)
    ci.git("stash", "pop", "-q")
    transfer(ci, "push", f"{world.flags} --dirty")
    clone = world.clone()
    assert compiled_by_make(clone.run("make", flags=world.flags)) == ["main.c"]
    assert clone.run("./app").stdout == "one\n"


def test_outputs_of_uncommitted_sources_do_not_ride_on_a_later_clean_build(world):
    ci = world.start({**MAKE, "generate": "#!/bin/sh\nmkdir out; cp docs/notes.txt out\n"})
    ci.write("docs/notes.txt", "uncommitted\n")
    ci.run("./generate")
    ci.git("checkout", "-q", ".")
    pushing(world, ci, "make")
    assert outputs_of(world.remote) == {"app", "level", "main.o", "level.o"}
    assert b"uncommitted" not in stored_by(world.remote)


def test_step_that_read_an_uncommitted_source_is_not_pushed_after_the_undo(world):
    ci = world.start(making("mkdir out; cp docs/notes.txt out"))
    ci.write("docs/notes.txt", "uncommitted\n")
    ci.run("make")
    ci.git("checkout", "-q", ".")
    assert ci.run("make", flags=f"{world.flags} --push").report["pushed"] is None
    assert "docs/notes.txt" in failure(ci, "push", world.flags)
    assert not world.remote.path.exists()


@pytest.mark.parametrize("other_edit", [False, True])
def test_undoing_an_edit_makes_a_build_clean_unless_another_remains(world, other_edit):
    ci = world.start()
    ci.write("main.c", program_printing("edited"))
    if other_edit:
        ci.write("docs/notes.txt", "uncommitted\n")
    ci.run("make")
    ci.git("checkout", "-q", "main.c")
    ci.run("make")
    ci.git("checkout", "-q", ".")
    if other_edit:
        assert "--dirty" in failure(ci, "push", world.flags)
    else:
        ci.berth("push", *world.flags.split())
    assert world.remote.path.exists() != other_edit


def test_check_never_pushes(site, world):
    ci = world.start()
    site.home.write(".config/berth/config.yaml", f"remote: {world.url}\npush: true\n")
    check(ci, "make")
    assert not world.remote.path.exists()
    assert ci.run("make").report["pushed"]


@both_stages
def test_outputs_survive_in_every_detail(site, world):
    ci = world.published(files=making(ODDITIES))
    expected = ci.sh(DESCRIBE).stdout
    assert "out/locked d 555" in expected and "1500000000.123456789" in expected
    clone = world.clone()
    clone.site.stage = site.stage
    result = clone.run("make", flags=world.flags)
    assert result.report["pulled"] and "up to date" in result.stdout
    assert clone.sh(DESCRIBE).stdout == expected
    assert not clone.holds("out/fifo")
    assert_sound(clone)


def test_sources_volumes_and_the_home_stay_here(site, world):
    script = """for path in ~/file /own/file /pool/file /tmp/file data/file /berth/cache/file; do
                    echo volume-c4n$((2 + 2))ry > $path
                done; mkdir out; echo output-$((2 + 2)) > out/file"""
    ci = world.start({**making(script), "docs/notes.txt": "source-c4n4ry\n"})
    ci.write(".env", "input-c4n4ry\n")
    flags = ("--volume own:/own --shared-volume pool:/pool --volume inner:data --input .env "
             "--env TOKEN")
    pushing(world, ci, "make", flags=flags, env={"TOKEN": "env-c4n4ry"})
    stored = stored_by(world.remote)
    assert b"output-4" in stored
    assert not re.findall(rb"\w+-c4n4ry", stored)
    assert os.fsencode(site.root.path) not in stored


def test_requests_do_not_grow_with_the_number_of_files(world):
    script = "mkdir out; cd out; seq $(cat ../count) | split -l 1 -a 3"
    ci = world.start({**making(script), "count": "2"})
    counts = []
    for count in (2, 500):
        world.advance({"count": str(count)}, ci)
        ci.run("make", flags="--cold")
        flags = f"{world.flags}/{count}"
        world.server.reset()
        transfer(ci, "push", flags)
        assert len(world.server.connections) < len(world.server.requests)
        clone = world.clone()
        assert clone.run("make", flags=flags).report["pulled"]
        assert clone.sh("cat out/*").stdout.split() == [str(n + 1) for n in range(count)]
        counts.append(sum(not request.is_ref for request in world.server.requests))
    assert counts[0] == counts[1]


def test_only_what_the_other_side_lacks_travels_and_refs_go_last(world):
    makefile = ("out/linked: in out/bulk\n\tcat $^ > $@\n"
                "out/bulk:\n\tmkdir out; head -c 6M /dev/urandom > $@; seq 500000 > out/text\n")
    ci = world.start({".gitignore": "/out\n", "Makefile": makefile, "in": "short\n",
                      "berth.yaml": "follows: [in]\n"})
    server = world.server

    def pushed(flags=""):
        server.reset()
        transfer(ci, "push", f"{world.flags} {flags}")
        kinds = [request.is_ref for request in server.requests if request.method == "PUT"]
        assert kinds == sorted(kinds)
        return server.uploaded

    def pulled():
        server.reset()
        transfer(clone, "pull", world.flags)
        assert clone.run("make").stdout == "make: 'out/linked' is up to date.\n"
        assert clone.sh("cksum out/*").stdout == ci.sh("cksum out/*").stdout
        return server.downloaded

    ci.run("make")
    first = pushed()
    assert 6 * MEGABYTE < first < 8 * MEGABYTE
    objects = [request.name for request in server.requests
               if request.method == "PUT" and not request.is_ref]
    assert objects[-1] == world.remote.manifest_name()
    clone = world.clone()
    assert pulled() > 6 * MEGABYTE
    assert pushed() < first / 100

    world.advance({"in": "a line that shifts all that follows\n"}, ci, clone)
    ci.run("make")
    assert pushed() < first / 10
    assert pulled() < first / 10
    assert pushed("--force") > 6 * MEGABYTE


def test_push_replaces_what_has_expired_or_soon_will(world):
    ci = world.start()
    ci.run("make")
    for flags in (f"--remote file://{world.remote.path}", world.flags):
        transfer(ci, "push", flags)
        world.remote.object(world.remote.packs()[0]).unlink()
        transfer(ci, "push", flags)
        assert all(world.remote.object(pack).exists() for pack in world.remote.packs())

        for path in world.remote.files("objects") + world.remote.files("refs"):
            os.utime(path, (time.time() - 8 * DAY,) * 2)
        transfer(ci, "push", flags)
        for path in world.remote.files("objects") + world.remote.files("refs"):
            if path.stat().st_mtime < time.time() - DAY:
                path.unlink()
        assert_pulled(world.clone().run("make", flags=flags))


def test_concurrent_pushes_leave_a_whole_snapshot(world):
    world.start()
    machines = [world.clone() for _ in range(3)]
    for machine in machines:
        machine.run("make")
    for url in (f"file://{world.commons / 'directory'}", world.url):
        pushes = [machine.spawn(BERTH, "push", "--remote", url) for machine in machines]
        for push in pushes:
            push.finish()
        clone = world.clone()
        assert_pulled(clone.run("make", flags=f"--remote {url}"))
        assert clone.run("./app").stdout == "one\n"


def test_other_tools_are_a_miss(world):
    world.published()
    clone = world.clone()
    tools = clone.site.directory("tools", {"bin/cc": '#!/bin/sh\nexec /usr/bin/gcc "$@"\n'})
    clone.site.env["PATH"] = f"{tools / 'bin'}:/usr/bin:/bin"
    assert "cc" in failure(clone, "pull", world.flags)
    assert_built_here(clone.run("make", flags=world.flags))
    assert clone.passed_over() == {"tools"}


def test_tools_that_the_build_did_not_run_may_differ(world):
    world.published()
    clone = world.clone()
    tools = clone.site.directory("tools", dict.fromkeys(
        ["bin/node", "bin/rustc", "bin/cmake", "bin/go", "bin/clang"], "#!/bin/sh\nexit 1\n"))
    clone.site.env["PATH"] = f"{tools / 'bin'}:/usr/bin:/bin"
    assert_pulled(clone.run("make", flags=world.flags))


def test_clock_behind_the_snapshot_is_a_miss(world):
    world.published()
    world.remote.edit_snapshot(lambda fields: fields.update(newest=YEAR_2036 * 10**9))
    clone = world.clone()
    assert_built_here(clone.run("make", flags=world.flags))
    assert clone.passed_over() == {"clock"}


def installing(package, checkout):
    """From now on, the checkout's machine has this package too."""
    status = checkout.site.root.write("status", Path("/var/lib/dpkg/status").read_text() + (
        f"Package: {package}\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n\n"))
    checkout.site.mount(f"mount --bind {status} /var/lib/dpkg/status")
    return checkout


def test_other_development_packages_are_a_miss_unless_the_system_is_named(world):
    def passed_over(clone, flags):
        clone.berth("reset")
        result = clone.run("make", "Makefile", flags=f"{world.flags} {flags}")
        assert result.report["pulled"] is None
        return clone.passed_over()

    ci = world.published()
    assert_pulled(installing("editor", world.clone()).run("make", flags=world.flags))
    clone = installing("libextra-dev", world.clone())
    assert passed_over(clone, "") == {"system"}

    ci.run("make", flags=f"{world.flags} --system image-1 --cold --push")
    assert passed_over(clone, "--system image-2") == {"system"}
    clone.berth("reset")
    assert_pulled(clone.run("make", flags=f"{world.flags} --system image-1"))


def test_build_is_not_passed_off_as_one_for_packages_that_came_later(world):
    ci, clone = world.start(), world.clone()
    ci.run("make")
    installing("libextra-dev", ci).berth("push", "--remote", world.url, status=ANY)
    assert installing("libextra-dev", clone).run("make", flags=world.flags).start == "cold"


def test_lesser_cpu_is_a_miss_only_for_a_native_build(world):
    ci = world.published()
    lesser = world.clone()
    features = re.sub(r" (sse2|asimd)\b", "", Path("/proc/cpuinfo").read_text())
    lesser.site.mount(f"mount --bind {lesser.site.root.write('cpu', features)} /proc/cpuinfo")
    transfer(lesser, "pull", world.flags)

    native = {"CFLAGS": "-march=native"}
    ci.run("make", flags=f"{world.flags}/variable --push", env=native)
    assert re.search("sse2|asimd", failure(lesser, "pull", f"{world.flags}/variable", env=native))

    world.advance({"Makefile": MAKE["Makefile"].replace("$(CFLAGS)", "-march=native")}, ci)
    flags = f"{world.flags}/makefile"
    ci.run("make", flags=f"{flags} --push --cold")
    assert_pulled(world.clone().run("make", flags=flags))
    # No sandbox starts while a part of /proc is covered, so here the pusher's CPU is changed.
    Remote(world.remote.path / "makefile").edit_snapshot(lambda fields: fields["cpu"].append("new"))
    clone = world.clone()
    assert_built_here(clone.run("make", flags=flags))
    assert clone.passed_over() == {"cpu"}


def test_only_the_helper_links_curl_and_zstd(site):
    def libraries(program):
        dynamic = site.root.host("readelf", "--dynamic", program).stdout
        return set(re.findall(r"\(NEEDED\).*\[lib(.*)\.so", dynamic))

    expected = {"c"}
    if os.environ.get("BERTH_SANITIZED") == "1":
        expected |= {"asan", "ubsan"}
    assert libraries(BERTH) == expected
    # The launcher's other libraries are linked in, so only their strings can give them away.
    for sign in b"libcurl", b"Unknown frame descriptor", b"SQLite format":
        assert sign not in Path(BERTH).read_bytes()
    assert {"curl", "zstd"} <= libraries(f"{BERTH}-remote")
