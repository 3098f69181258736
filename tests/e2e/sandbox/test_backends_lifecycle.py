"""Runs without namespaces, from start to end: the stage, write-back, processes and the store."""

import os
import select
import signal

import pytest

from projects import program_printing
from records import NOTES, Record
from remotes import transfer
from restrictions import with_backend
from stores import report

# Prints the id of a process that has left the command's session and lost its parent.
DAEMON = "setsid -f sh -c 'echo $$; exec sleep 1000 >/dev/null 2>&1' </dev/null | cat"
CTRL_C = "\x03"


@pytest.fixture(params=["landlock", "shim"])
def backend(request, site):
    with_backend(site, request.param)
    return request.param


@pytest.fixture
def watch():
    """Gives a function that waits for a process to end. One that never does is ended afterwards."""
    handles = []

    def watch(pid):
        handles.append(handle := os.pidfd_open(int(pid)))
        return lambda timeout=None: bool(select.select([handle], [], [], timeout)[0])

    yield watch
    for handle in handles:
        if not select.select([handle], [], [], 0)[0]:
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


def changes(checkout):
    return checkout.git("status", "--porcelain", "--ignored").split()


def test_sources_are_written_back_and_outputs_stay(project, backend):
    first = project.sh("echo edit > main.c; echo new > new; rm level.c; echo built > main.o")
    assert (first.report["backend"], first.start) == (backend, "cold")
    assert changes(project) == ["D", "level.c", "M", "main.c", "??", "new"]
    second = project.sh("cat main.o main.c")
    assert (second.start, second.stdout) == ("warm", "built\nedit\n")


def test_git_reads_but_a_stash_fails_and_loses_nothing(project, backend):
    project.write("main.c", "uncommitted\n")
    before = project.fingerprint(".git")
    result = project.sh("! git -c user.name=a -c user.email=a@example.invalid stash >&2; "
                        "git status --porcelain; git log --format=%H; cat main.c")
    assert project.fingerprint(".git") == before
    assert result.stdout.split() == ["M", "main.c", project.git("rev-parse", "HEAD"), "uncommitted"]
    assert project.read("main.c") == "uncommitted\n"


@pytest.mark.parametrize("damage", ["rm -rf .git; mkdir .git", "mv .git moved", "chmod 555 ."])
def test_stand_in_for_git_survives_a_command(site, project, damage):
    with_backend(site, "landlock")
    project.sh(f"touch main.o; {damage}")
    assert changes(project) == []
    assert project.sh("ls main.o; git log --format=%H").stdout.split() == [
        "main.o", project.git("rev-parse", "HEAD")]


def test_volumes_and_ignored_grants_in_the_workspace(project, backend):
    project.populate({"node_modules/lent": "lent\n", "out/old": ""})
    flags = "--volume db:deep/db --volume own:/berth/own --ro node_modules --rw out"
    flags += " --env OWN=/berth/own"
    project.sh("echo db > deep/db/file; echo own > $OWN/file; cp node_modules/lent out/new; "
               "! touch node_modules/new", flags=flags)
    assert project.read("out/new") == "lent\n"
    assert changes(project) == ["!!", "node_modules/", "!!", "out/"]
    assert project.sh("find . ~ -name .git -prune -o -type l -print").stdout == ""
    assert project.sh("cat deep/db/file $OWN/file", flags=f"{flags} --cold").stdout == "db\nown\n"


def test_link_to_a_volume_is_never_written_back(project, backend):
    result = project.sh("mv deep moved", flags="--volume db:deep/db", status=125)
    assert "deep/db', which without namespaces is only a link" in result.notices
    assert not (project / "moved/db").is_symlink()


def test_grant_that_is_removed_and_made_anew_loses_nothing_unsaid(site, project, backend):
    project.write("out/old", "")
    is_link = backend == "landlock"
    result = project.sh("rm -rf out || true; mkdir -p out; touch out/new", flags="--rw out",
                        status=125 if is_link else 0)
    assert os.listdir(project / "out") == ["old" if is_link else "new"]
    assert site.kept("berth") == ({"workspace/out/new": ""} if is_link else {})
    assert ("is kept in" in result.notices) == is_link


def test_outputs_that_are_closed_to_their_owner(project, backend):
    project.sh("mkdir -p out/shut out/fixed; echo one > out/shut/file; echo two > out/fixed/file; "
               "chmod 0 out/shut/file out/shut; chmod 555 out/fixed")
    result = project.sh("stat -c %a out/fixed; chmod -R u+rX out; cat out/*/file")
    assert (result.start, result.stdout) == ("warm", "555\ntwo\none\n")
    project.berth("export", "out")
    assert project.read("out/shut/file") == "one\n"
    assert report(project, "fsck")["ok"]
    project.berth("reset")
    report(project, "gc", "--apply")
    assert not project.holds("out/fixed") and report(project, "fsck")["ok"]


def test_daemon_ends_with_the_run(plain, backend, watch):
    run = plain.start("sh", "-c", f"{DAEMON}; read -r _; exit 3")
    has_ended = watch(run.read_until("\n"))
    assert not has_ended(0)
    run.finish("\n", status=3)
    assert has_ended(0)


def test_every_process_is_asked_to_end_before_it_is_killed(site, plain):
    with_backend(site, "shim")
    plain.populate({"outer": "setsid sh inner & wait",
                    "inner": "trap 'echo tidied > new; exit' TERM; echo ready; sleep 1000 & wait"})
    plain.start("sh", "-c", "sh outer & read -r _").expect("ready").finish("\n")
    assert plain.read("new") == "tidied\n"


def test_timeout(plain, backend):
    result = plain.sh("sleep 1000 & wait", flags="--timeout 100ms", status=124)
    assert result.report["limit"] == "timeout"


def test_ctrl_c_on_a_terminal_runs_the_handler(plain, backend):
    script = ("trap 'echo handled > new; exit 7' INT; [ -t 0 ]; stty size; echo ready > /dev/tty; "
              'read -r word; echo "got $word"; while :; do sleep 0.05 || :; done')
    run = plain.start("sh", "-ec", script, terminal=True).expect("ready")
    run.send("hello\n").expect("got hello").finish(CTRL_C, status=7)
    assert plain.read("new") == "handled\n"


def test_killed_launcher_leaves_no_process_and_loses_no_edit(site, project, backend, watch):
    flags = "--volume db:db"
    run = project.start("sh", "-ec", f"echo edit > main.c; echo kept > db/file; {DAEMON}; read _",
                        flags=flags)
    has_ended = watch(run.read_until("\n"))
    run.kill()
    assert has_ended()
    result = project.sh("cat db/file; git status --porcelain -uno", flags=flags)
    assert result.stdout == "kept\n" and changes(project) == []
    (kept,) = site.root.path.glob("store/kept/*/unfinished")
    assert {path.name for path in kept.iterdir()} == {"main.c"}
    assert site.kept("unfinished") == {"main.c": "edit\n"}


def test_namespaces_work_after_a_killed_run(plain):
    flags = "--volume own:~/own"
    plain.paused("echo kept > ~/own/file", flags=f"{flags} --backend shim").kill()
    assert plain.sh("cat ~/own/file", flags=flags).stdout == "kept\n"


def test_run_that_ends_leaves_the_volume_of_another_in_place(project):
    refused = project.run("true", flags="--volume own:~/own --backend landlock", status=125)
    assert "cannot put a volume" in refused.notices
    flags = "--volume own:~/own --backend shim"
    first = project.paused("echo kept > ~/own/file", "cat ~/own/file", flags=flags)
    project.run("true", flags=flags)
    assert first.finish("\n").stdout == "paused\nkept\n"


def test_record_is_rendered(site, plain, backend):
    Record(site).write("notes/open", "open text\n", "--label public")
    result = plain.run("cat", "/berth/record/notes/open", flags=NOTES)
    assert (result.stdout, result.report["record_mode"]) == ("open text\n", "render")


def test_push_and_pull(site, project):
    with_backend(site, "shim")
    remote = f"--remote file://{site.root.path}/remote"
    project.write("Makefile", "all: out\n\t@cat out/file\n"
                              "out:\n\t@mkdir out; echo $$$$ > out/file; chmod 555 out\n")
    project.commit()
    built = project.run("make").stdout
    transfer(project, "push", remote)
    elsewhere = {"BERTH_HOME": site.root / "other-store"}
    transfer(project, "pull", remote, env=elsewhere)
    result = project.run("make", env=elsewhere)
    assert (result.start, result.stdout) == ("warm", built)


def test_landlock_keeps_one_path_for_a_checkout_and_shares_nothing(site, project):
    with_backend(site, "landlock")
    script = '[ -e path.o ] || pwd > path.o; [ "$(cat path.o)" = "$(pwd -P)" ]; pwd'
    path = project.sh(script).stdout
    assert path.startswith(str(site.env["BERTH_HOME"]))
    busy = project.paused()
    joined = project.sh(f"touch second.o; {script}")
    assert (joined.start, joined.stdout) == ("warm", path)
    busy.finish("\n")
    project.commit()
    again = project.sh(script)
    assert (again.start, again.stdout) == ("warm", path)
    assert project.worktree("b").sh(script).start == "cold"
    assert project.worktree("c").sh(script, flags="--backend shim").start == "cold"
    assert project.run("cat", "path.o", flags="--backend shim").stdout == path


def test_landlock_runs_static_and_go_programs(site, plain):
    with_backend(site, "landlock")
    plain.populate({"main.c": program_printing("static"), "main.go": "package   main\n"})
    result = plain.sh('cc -static -o "$TMPDIR/app" main.c; "$TMPDIR/app"; gofmt "$PWD/main.go"')
    assert (result.stdout, result.notices) == ("static\npackage main\n", "")


def test_hosts_modules_are_copied_for_a_project_that_can_use_them(site, project):
    with_backend(site, "shim")
    site.home.write("go/pkg/mod/example.org/one@v1/go.mod", "")
    listing = "cd $GOMODCACHE; echo */*"
    assert project.sh(listing).stdout == "*/*\n"
    project.write("tool/go.mod", "")
    assert project.sh(listing).stdout == "example.org/one@v1\n"
    site.home.write("go/pkg/mod/example.org/two@v1/go.mod", "")
    assert project.sh(listing).stdout == "example.org/one@v1 example.org/two@v1\n"
