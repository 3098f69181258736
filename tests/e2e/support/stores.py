"""What the tests of the store share: a cheap build, berth's reports, and ways to hold berth."""

import contextlib
import json
import os
import re
import signal
import time
from pathlib import Path

from harness import BERTH, wait_until

KILOBYTE = 1 << 10
MEGABYTE = 1 << 20
DAY = 24 * 60 * 60

# `make` prints "built" if it had work, then the content of `in`. `out/bulk` is remade along with
# `out/result`; `out/ballast` only once.
BUILD = {
    ".gitignore": "/out\n",
    "in": "start\n",
    "Makefile": """\
show: out/result out/ballast
\t@cat out/result
out/result: in
\t@mkdir -p out; echo half-written > $@; head -c {bulk} /dev/urandom > out/bulk; cp in $@
\t@echo built
out/ballast:
\t@head -c {ballast} /dev/urandom > $@
""",
}


def buildable(site, name="a", bulk=0, ballast=0):
    makefile = BUILD["Makefile"].format(bulk=bulk, ballast=ballast)
    return site.repository(name, {**BUILD, "Makefile": makefile})


def build(checkout, **options):
    """Run `make`, and insist that its output follows the checkout's source."""
    result = checkout.run("make", **options)
    assert result.stdout.removeprefix("built\n") == checkout.read("in"), result.stderr
    return result


def build_commit(checkout, content, **options):
    """The first build of a commit is sealed."""
    checkout.write("in", content + "\n")
    checkout.commit()
    return build(checkout, **options)


def build_branch(checkout, name, **options):
    """A snapshot that none of another branch supersedes. Returns its directory."""
    before = snapshots(checkout)
    checkout.git("checkout", "-q", "-b", name)
    build_commit(checkout, name, **options)
    (made,) = snapshots(checkout) - before
    return made


def rounds(count):
    """./dev test has time for a quarter of each long walk."""
    is_short = os.environ.get("BERTH_SANITIZED") == "1" or "BERTH_PART" in os.environ
    return count // 4 if is_short else count


def store(site):
    return Path(site.env["BERTH_HOME"])


def report(directory, *args, **options):
    """`state`, `gc` and `fsck` all wait for the upkeep that earlier runs have left behind."""
    return json.loads(directory.berth(*args, "--json", **options).stdout)


def select(found, **wanted):
    return [item for item in found
            if all(str(item[key]) == str(value) for key, value in wanted.items())]


def items(directory, *args, **wanted):
    return select(report(directory, "state", *args)["items"], **wanted)


def snapshots(directory):
    return {Path(item["path"]) for item in items(directory, kind="snapshot")}


def gc(directory, *args, **options):
    return report(directory, "gc", *args, **options)["items"]


def outcomes(found):
    return {(item["kind"], item["group"]): item["outcome"] for item in found}


def assert_sound(directory):
    assert report(directory, "fsck")["ok"]


def save_note(checkout, text="precious"):
    """Put something in the checkout's home volume. Returns where the host has it."""
    checkout.sh(f"echo {text} > ~/note")
    (volume,) = items(checkout, group="home", checkout=checkout.path)
    return Path(volume["path"]) / "data/note"


def remove(checkout):
    checkout.site.root.host("rm", "-r", checkout.path)


def disk_used(site):
    return int(site.root.host("sh", "-c", 'du -sB1 "$0"; :', store(site)).stdout.split()[0])


def backdate(top, days):
    """Make the records below `top` older. Layers stay, as their times are part of a build."""
    then = time.time() - days * DAY
    for directory, children, files in os.walk(top):
        children[:] = set(children) - {"layer", "data"}
        for name in [".", *files]:
            os.utime(Path(directory, name), (then, then), follow_symlinks=False)


def edit_json(path, change):
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))


def without_leak_check(site):
    """LeakSanitizer needs ptrace for itself."""
    return {"ASAN_OPTIONS": site.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}


@contextlib.contextmanager
def gc_held_after_planning(site, *args):
    """Stops `gc --apply` as it sweeps, which is after its survey and before its first removal.

    Yields a list, which has gc's items once the block has ended.
    """
    report(site.root, "state")
    site.root.write(store(site) / "scratch/leftover/file", "")
    log = site.root.write("held.log", "")
    tracer = site.root.spawn("strace", "-o", log, "-e", "trace=unlinkat",
                             "-e", "inject=unlinkat:signal=STOP:when=1",
                             BERTH, "gc", "--apply", "--json", *args, env=without_leak_check(site))
    wait_until(lambda: re.search(r"stopped by SIGSTOP|\+\+\+", log.read_text()))
    assert "stopped by SIGSTOP" in log.read_text()
    pid = tracer.popen.pid
    held = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
    found = []
    try:
        yield found
    finally:
        os.kill(held, signal.SIGCONT)
    found += json.loads(tracer.finish().stdout)["items"]


def mounter(site):
    """Like `Site.mount`, but returns a function that runs scripts there, so mounts can go again."""
    site.mount('echo paused; while read -r line; do eval "$line"; echo done; done')
    holder = site._processes[-1]
    return lambda script: holder.send(script + "\n").expect("done")
