"""Ask the kernel what a command may do, and berth what it says about that.

A verdict comes only from a command that started and exited 0, so a sandbox that fails to start
never passes for one that refuses.
"""

import json
import os
import shlex

import pytest

ATTEMPT = """
import errno, os, sys
for statement in (os.fsdecode(bytes.fromhex(word)) for word in sys.argv[1:]):
    if "socket." in statement:
        import socket
    try:
        exec(statement)
        print("ok")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""

# Which of these a mask answers with depends on the act and on the kernel's order of checks.
REFUSALS = {"EACCES", "EPERM", "EROFS"}

staged_and_live = pytest.mark.parametrize("flags", ["", "--live"], ids=["staged", "live"])


def attempts(run, *statements, **options):
    """The kernel's verdicts on Python statements in one process: "ok", or an errno's name."""
    # In plain text, the checkout's real path would become the workspace's.
    words = [os.fsencode(statement).hex() for statement in statements]
    verdicts = run("python3", "-IS", "-c", ATTEMPT, *words, **options).stdout.split()
    assert len(verdicts) == len(statements)
    return verdicts


def attempt(run, statement, **options):
    return attempts(run, statement, **options)[0]


def reading(path):
    return f"open({str(path)!r}).read()"


def writing(path):
    """Appends to a file that exists."""
    return f"os.write(os.open({str(path)!r}, os.O_WRONLY | os.O_APPEND), b'+')"


def creating(path):
    return f"open({str(path)!r}, 'x').close()"


def listing(path):
    return f"os.listdir({str(path)!r})"


def renaming(old, new):
    return f"os.rename({str(old)!r}, {str(new)!r})"


def linking(old, new):
    return f"os.link({str(old)!r}, {str(new)!r})"


def access_from(read, write):
    """Two verdicts on one file in the words of `berth why`, or as they are if none fits."""
    if read == "ok" and write == "ok":
        return "read-write"
    if read == "ok" and write in REFUSALS:
        return "read-only"
    if read in REFUSALS and write in REFUSALS:
        return "deny"
    return "none" if read == write == "ENOENT" else f"read: {read}, write: {write}"


def access(checkout, *paths, **options):
    """What one run can really do with each of these files."""
    statements = [act(path) for path in paths for act in (reading, writing)]
    verdicts = attempts(checkout.run, *statements, **options)
    return [access_from(*pair) for pair in zip(verdicts[::2], verdicts[1::2])]


def refusal(checkout, flags="", **options):
    """berth's reason for not starting a command."""
    result = checkout.run("echo", "started", flags=flags, status=125, **options)
    assert result.stdout == "" and result.notices
    return result.notices


def policy(checkout, flags="", **options):
    return json.loads(checkout.berth("policy", "--json", *shlex.split(flags), **options).stdout)


def why(checkout, path, flags="", **options):
    return json.loads(checkout.berth("why", "--json", path, *shlex.split(flags), **options).stdout)


def doctor(directory, **options):
    """The checks of `berth doctor`, by name."""
    report = json.loads(directory.berth("doctor", "--json", **options).stdout)
    return {check["name"]: check for check in report["checks"]}


def caveats(checkout, flags=""):
    return "\n".join(policy(checkout, flags)["caveats"])
