"""Run `berth check`, and make the commits that git's own commands would not."""

import json
import shlex

from harness import BERTH, GIT, PAUSE

# Prints all that a command can learn of the tree's paths, modes and bytes.
DUMP = """
import json, os, stat
found = {}
for parent, directories, files in os.walk("."):
    for name in directories + files:
        path = os.path.join(parent, name)[2:]
        mode = os.lstat(path).st_mode
        found[path] = [stat.filemode(mode), os.readlink(path) if stat.S_ISLNK(mode) else
                       "" if stat.S_ISDIR(mode) else open(path, "rb").read().decode("latin-1")]
print(json.dumps(found))
"""
FILE, PROGRAM, LINK, DIRECTORY = "-rw-r--r--", "-rwxr-xr-x", "lrwxrwxrwx", "drwxr-xr-x"


def start_check(checkout, *argv, flags="", under=(), **options):
    """Start `berth check FLAGS -- ARGV`. The revision is one of the flags."""
    site = checkout.site
    report = site.root / f"report-{next(site.serial)}.json"
    words = shlex.split(flags) + (["--stage", site.stage] if site.stage else [])
    process = checkout.spawn(*under, BERTH, "check", "--report", report, *words, "--", *argv,
                             **options)
    process.read_report = lambda: json.loads(report.exists() and report.read_text() or "{}")
    return process


def check(checkout, *argv, status=0, **options):
    return start_check(checkout, *argv, **options).finish(status=status)


def check_sh(checkout, script, flags="", **options):
    return check(checkout, "sh", "-ec", script, flags=flags, **options)


def paused_check(checkout, before=":", after=":", **options):
    script = f"{before}; {PAUSE}; {after}"
    return start_check(checkout, "sh", "-ec", script, **options).expect("paused")


def check_error(checkout, flags="", **options):
    """berth's reason for giving no verdict."""
    result = check(checkout, "echo", "started", flags=flags, status=125, **options)
    assert result.stdout == "" and result.messages[-1].startswith("berth: ERROR")
    assert (result.report["verdict"], result.report["hermetic"]) == ("ERROR", False)
    return result.messages[-1]


def caveat_kinds(result):
    kinds = {caveat["kind"] for caveat in result.report["caveats"]}
    assert all(caveat["detail"] for caveat in result.report["caveats"])
    assert result.report["hermetic"] == (not kinds)
    return kinds


def seen(checkout, flags="", **options):
    """The workspace of a check, as {path: (mode, content)}."""
    dump = check(checkout, "python3", "-IS", "-c", DUMP, flags=flags, **options).stdout
    return {path: tuple(entry) for path, entry in json.loads(dump).items()}


def seen_files(checkout, flags="", **options):
    return {path: content for path, (mode, content) in seen(checkout, flags, **options).items()
            if not mode.startswith("d")}


def commit_files(checkout, files, message="Change"):
    return checkout.populate(files).commit(message)


def commit_aside(checkout, files):
    """Commit on top of HEAD, and leave HEAD and the working tree as they were."""
    commit = commit_files(checkout, files)
    checkout.git("reset", "-q", "--hard", "HEAD~")
    return commit


def raw_object(checkout, kind, content):
    if isinstance(content, bytes):
        content = content.decode(errors="surrogateescape")
    return checkout.host(*GIT, "hash-object", "-w", "--literally", "-t", kind, "--stdin",
                         input=content).stdout.strip()


def raw_tree(checkout, *entries):
    """Entries are (mode, name, id), and are stored as given."""
    return raw_object(checkout, "tree", b"".join(
        f"{mode} {name}\0".encode() + bytes.fromhex(id) for mode, name, id in entries))


def raw_commit(checkout, *entries):
    return checkout.git("commit-tree", "-p", "HEAD", "-m", "Raw", raw_tree(checkout, *entries))
