"""Renaming directories that come from a snapshot, which overlayfs alone refuses with EXDEV."""

import os

import pytest

from harness import YEAR_2001
from stores import store

FILES = {".gitignore": "out*\n", "d/x": "x\n", "d/sub/y": "y\n", "other/z": "z\n", "file": "f\n"}
BUILD = f"""mkdir -p out/closed/deep out/empty
echo a > out/a; echo b > out/closed/deep/b; ln -s a out/link; chmod 640 out/a
python3 -c 'import os; os.setxattr("out", "user.note", b"kept")'
touch -hd @{YEAR_2001} out/a out/link out/closed/deep out/closed out/empty out
chmod 555 out/closed/deep out/closed; chmod 750 out"""

PRELUDE = """
import ctypes, errno, glob, os, signal, time
def attempt(old, new, flags=0):
    libc = ctypes.CDLL(None, use_errno=True)
    failed = libc.renameat2(-100, old.encode(), -100, new.encode(), flags)
    return errno.errorcode[ctypes.get_errno()] if failed else "done"
def describe(top):
    paths = [top] + [f"{d}/{n}" for d, dirs, files in os.walk(top) for n in dirs + files]
    return {p[len(top):]: (os.lstat(p).st_mode, os.lstat(p).st_mtime_ns) for p in paths}
def is_deleted(fd):
    return os.readlink(f"/proc/self/fd/{fd}").endswith("(deleted)")
NOREPLACE, EXCHANGE = 1, 2
"""

# Runs its arguments below a seccomp listener that traps nothing.
HOLD_LISTENER = """
import ctypes, os, platform, struct, subprocess, sys
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
number = {"x86_64": 317, "aarch64": 277}[platform.machine()]
assert libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))) >= 0
sys.exit(subprocess.call(sys.argv[1:]))
"""


def make_warm(site, files):
    """A checkout whose sources and outputs all lie in a lower layer."""
    site.stage = "overlay"
    first = site.repository("a", {**files, "build": BUILD, "Makefile": "out:\n\tsh -e build\n"})
    first.run("make")
    second = first.worktree("b")
    assert second.run("make").start == "warm"
    return second


@pytest.fixture
def warm(site):
    return make_warm(site, FILES)


def python(checkout, script, **options):
    return checkout.run("python3", "-c", PRELUDE + script, **options).stdout.split()


def test_source_directory_is_renamed_in_the_checkout(warm):
    python(warm, "os.rename('d', 'e')")
    assert (warm.read("e/x"), warm.read("e/sub/y")) == ("x\n", "y\n")
    assert not (warm / "d").exists() and not list(warm.path.rglob(".berth-*"))


def test_modes_times_and_attributes_stay(warm):
    python(warm, """
before = describe('out')
os.rename('out', 'out2')
assert describe('out2') == before and len(before) == 7
assert os.getxattr('out2', 'user.note') == b'kept' and not glob.glob('.berth-*')""")
    assert warm.sh("cat out2/link out2/closed/deep/b; ! ls out").stdout == "a\nb\n"


@pytest.mark.parametrize("call", [
    "os.rename('/berth/workspace/d/', '/berth/workspace/e/')",
    "os.chdir('other'); os.rename('../d', '../e')",
    "os.chdir('d/sub'); os.rename('../../d', '../../e')",
    "os.symlink('/berth/workspace', '/tmp/w'); os.rename('/tmp/w/d', 'e')",
    "f = os.open('.', os.O_PATH); os.chdir('/'); os.rename('d', 'e', src_dir_fd=f, dst_dir_fd=f)",
    "os.mkdir('e'); os.rename('d', 'e')",
    "assert attempt('d', 'e', NOREPLACE) == 'done'",
    "import threading; threading.Thread(target=os.rename, args=('d', 'e')).start()",
], ids=["absolute", "relative", "within", "symlink", "descriptor", "onto-empty", "flag", "thread"])
def test_ways_to_name_a_directory(warm, call):
    python(warm, call)
    assert warm.read("e/sub/y") == "y\n" and not (warm / "d").exists()


def test_directory_in_the_cache(site):
    """No other checkout gets this one, but a checkout's first run is sealed."""
    site.stage = "overlay"
    first = site.repository("a", FILES)
    first.sh("mkdir /berth/cache/c; echo c > /berth/cache/c/file")
    assert list(store(site).glob("projects/*/snapshots/*/layer/cache/c/file"))
    assert python(first, "print(attempt('/berth/cache/c', '/berth/cache/d'))") == ["done"]


@pytest.mark.parametrize("other, moved", [("other", "d/z"), ("file", "d")])
def test_exchange(warm, other, moved):
    python(warm, f"assert attempt('{other}', 'd', EXCHANGE) == 'done'; open('{moved}')")
    assert warm.read(f"{other}/sub/y") == "y\n"


@pytest.mark.parametrize("arguments, outcome", [
    ("'d', 'other', NOREPLACE", "EEXIST"), ("'d', 'file'", "ENOTDIR"), ("'d', 'd'", "done"),
    ("'d', 'd/sub/e'", "EINVAL"), ("'d', '/tmp/e'", "EXDEV"), ("'d', 'missing/e'", "ENOENT"),
    ("'.git/objects', '.git/moved'", "EROFS"), ("'d', 'out/closed/e'", "EACCES")])
def test_call_that_moves_nothing_changes_nothing(warm, arguments, outcome):
    assert python(warm, f"""
before, fd = describe('.'), os.open('d', os.O_RDONLY)
print(attempt({arguments}))
assert describe('.') == before and not is_deleted(fd)""") == [outcome]


def test_target_that_is_not_empty(warm):
    assert python(warm, """
before = describe('.')
print(attempt('d', 'other'))
assert describe('.') == before""") == ["ENOTEMPTY"]
    assert warm.git("status", "--porcelain") == ""


def test_new_directory_is_not_rebuilt(warm):
    python(warm, """
os.makedirs('new/a'); os.makedirs('d/new')
os.chdir('new'); os.rename('../new', '../newer'); os.rmdir('a')
os.chdir('../d/new'); os.rename('../../d', '../../e')
assert os.getcwd() == '/berth/workspace/e/new'""")


def test_directory_that_holds_a_denied_file_stays(warm):
    assert python(warm, "print(attempt('d', 'e'), attempt('d/sub', 'e'), open('d/x').read())",
                  flags="--deny d/sub/y") == ["EBUSY", "EBUSY", "x"]
    assert warm.git("status", "--porcelain") == ""


def test_process_that_tidies_up_after_the_command_can_rename(warm):
    python(warm, """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
if os.fork() == 0:
    signal.sigwait([signal.SIGTERM]); os.rename('d', 'e')""")
    assert warm.read("e/x") == "x\n"


def test_command_does_not_inherit_the_listener(warm):
    assert "seccomp" not in warm.sh("ls -l /proc/self/fd/").stdout


@pytest.mark.skipif(os.uname().machine not in ("x86_64", "aarch64"), reason="system call numbers")
def test_run_works_below_another_listener(warm):
    assert python(warm, "print(attempt('file', 'moved'), attempt('d', 'e'))",
                  under=["python3", "-c", HOLD_LISTENER]) == ["done", "EXDEV"]


def test_directory_that_cannot_be_rebuilt_stays_whole(site):
    assert python(make_warm(site, {**FILES, "d/" + "z/" * 300 + "file": "deep\n"}), """
before = describe('.')
print(attempt('d', 'e'))
assert describe('.') == before""") == ["EXDEV"]


def test_check_can_rename(warm):
    warm.berth("check", "--", "python3", "-c", "import os; os.rename('d', 'e'); open('e/sub/y')")


def test_root_can_rename(root_site):
    assert python(make_warm(root_site, FILES), "print(attempt('d', 'e'))") == ["done"]
