"""What a program sees through the shim is what it sees under namespaces."""

from pathlib import Path

import pytest

from harness import WORKSPACE
from restrictions import compiled

SHIM = "--backend shim"
PROGRAMS = Path(__file__).parent / "programs"


def install(checkout, name, source, *flags):
    program = compiled((PROGRAMS / source).read_text(), "-w", "-O1", "-D_GNU_SOURCE", *flags)
    checkout.write(name, "", mode=0o755).write_bytes(program.read_bytes())


def alike(checkout, script, flags="", **options):
    """The script's output, which has to be the same under both back ends."""
    # Without git, what a run writes comes back to the checkout.
    script = f"trap 'rm -rf \"$OUT\"' EXIT; OUT=$PWD/out; mkdir out\n{script}"
    expected, found = (checkout.sh(script, flags=f"{backend} {flags}", **options)
                       for backend in ("", SHIM))
    assert found.stdout.splitlines() == expected.stdout.splitlines()
    assert [line for line in found.stderr.splitlines() if line not in found.messages] == [
        line for line in expected.stderr.splitlines() if line not in expected.messages]
    assert "bypasses" not in found.stderr
    return found.stdout


@pytest.mark.parametrize("flags", [(), ("-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")],
                         ids=["plain", "fortified"])
def test_every_call_with_a_path(plain, flags):
    install(plain, "probe", "path_calls.c", *flags)
    output = alike(plain, "for top in $OUT /tmp /var/tmp /berth/cache; do ./probe $top/new; done;"
                          "rm -r /berth/cache/new")
    assert "FAILED" not in output
    assert f"ok getcwd(NULL, 0): {WORKSPACE}/out/new/dir\n" in output


def test_every_way_to_start_a_program_and_threads_and_signals(plain):
    install(plain, "probe", "process_calls.c", "-pthread", "-Wl,-z,now")
    plain.write("bin/tell", '#!/bin/sh\necho "$0" "$@" $WORD; pwd -P; /bin/ls /berth/workspace/bin;'
                            "/usr/bin/env | /bin/grep -E '^(LD_|BERTH_(SHIM|WAS|NOT))' || :\n")
    plain.write("bin/lineless", 'echo "$0"\n', mode=0o755)
    output = alike(plain, "PATH=/nowhere:$PWD/bin:$PATH ./probe")
    assert "FAILED" not in output and output.endswith("ok threads\n")


RANDOM_PATHS = """
import os, random
random.seed(1)
os.makedirs("out/a/b/c"), os.makedirs("/tmp/a/b"), os.makedirs("/var/tmp/a")
os.symlink("a/b/c", "out/deep"), os.symlink("/berth/workspace/out/a", "/tmp/deep")
os.symlink("/tmp/a/b", "out/a/deep")
starts = ["/", "/berth", "/berth/workspace", "/berth/workspace/out/a", "/tmp", "/tmp/a", "/var/tmp"]
words = ["a", "b", "deep", "out", ".", "", "berth/workspace", "workspace", "workspace2", "tmp",
         "tmpa", "var/tmp", "berthx"]
for _ in range(4000):
    os.chdir(random.choice(starts))
    parts = [random.choice(starts + ["."] * 7)] + [".."] * random.choice([0, 0, 1, 2, 5])
    path = "/".join(parts + random.choices(words, k=random.randrange(4)))
    try:
        fd = os.open(path, os.O_PATH)
        print(os.getcwd(), path, os.readlink(f"/proc/self/fd/{fd}"))
        os.close(fd)
    except OSError as error:
        print(os.getcwd(), path, error.strerror)
for path in ("/berth/workspace/out/deep/../../../../out", "/tmp/deep/../../../cache"):
    os.chdir(path), print(os.getcwd())
"""


def test_random_paths_lead_to_the_same_places(plain):
    plain.write("paths.py", RANDOM_PATHS)
    assert alike(plain, "python3 paths.py").count(f" {WORKSPACE}/out/a\n") > 50


def test_script_lines(plain):
    plain.populate({
        "bin/inner": '#!/bin/sh\necho "$0" "$@"\n',
        "bin/outer": f"#! {WORKSPACE}/bin/inner  one argument \n",
        "bin/nested": f"#!{WORKSPACE}/bin/outer\n",
        "bin/by-env": "#!/usr/bin/env inner\n",
        "bin/lost": f"#!{WORKSPACE}/missing\n",
        "bin/loop": f"#!{WORKSPACE}/bin/loop\n",
    })
    output = alike(plain, """PATH=$PWD/bin:$PATH; outer x; bin/nested y; by-env z
                             env lost || echo $?; env loop || echo $?""")
    assert output.startswith(f"{WORKSPACE}/bin/inner one argument {WORKSPACE}/bin/outer x\n")


LIBRARIES = {
    "leaf.c": "int leaf(void) { return 7; }\n",
    "middle.c": "int leaf(void); int middle(void) { return leaf(); }\n",
    "main.c": '#include <stdio.h>\nint middle(void); int main() { printf("%d\\n", middle()); }\n',
    "loader.c": """\
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int middle(void) {
    void *library = dlopen(getenv("LIBRARY"), RTLD_NOW);
    return library ? ((int (*)(void))dlsym(library, "middle"))() : puts(dlerror()) < 0;
}
""",
    "build": """\
cd out; mkdir leaf middle loader; cc -fPIC -c ../*.c
cc -shared leaf.o -o leaf/libleaf.so -Wl,-soname,libleaf.so
cc -shared middle.o -o middle/libmiddle.so -Lleaf -lleaf -Wl,-rpath,$PWD/leaf
cc -shared loader.o -o loader/libloader.so -Wl,-rpath,$PWD/middle
link() { name=$1; shift; cc main.o -o $name -Lmiddle "$@"; }
link runpath -lmiddle -Wl,-rpath,$PWD/middle
link rpath -lmiddle -Wl,--disable-new-dtags,-rpath,$PWD/middle
link origin -lmiddle '-Wl,-rpath,$ORIGIN/middle'
link bare -lmiddle
link whole $PWD/middle/libmiddle.so
link opens loader.o '-Wl,-rpath,$ORIGIN/middle'
link opens-through -Lloader -lloader '-Wl,-rpath,$ORIGIN/loader'
""",
}


def test_run_paths(plain):
    plain.populate(LIBRARIES)
    output = alike(plain, """. ./build; ./runpath; $PWD/rpath; ./origin; ./whole
        LD_LIBRARY_PATH=$PWD/middle ./bare; LD_LIBRARY_PATH=middle ./bare
        for name in libmiddle.so $PWD/middle/libmiddle.so middle/libmiddle.so; do
            LIBRARY=$name ./opens; LIBRARY=$name ./opens-through
        done
        LIBRARY=$PWD/missing.so ./opens
        ldd $PWD/opens | grep -c libc.so; /sbin/ldconfig -p >/dev/null""")
    assert output.startswith("7\n" * 12 + f"{WORKSPACE}/out/missing.so: cannot open")


def test_own_preload_and_sanitizer(plain):
    plain.write("own.c", "int geteuid(void) { return 4242; }\n")
    plain.write("main.c", f"""#include <stdio.h>\n#include <stdlib.h>
        int main() {{ char path[4096]; puts(realpath("{WORKSPACE}/main.c", path)); }}""")
    output = alike(plain, """cc -shared own.c -o out/own.so; cc -fsanitize=address main.c -o out/app
        ASAN_OPTIONS=detect_leaks=0 out/app; export LD_PRELOAD=$OUT/own.so
        id -u; printenv LD_PRELOAD; awk 'BEGIN { system("id -u") }'""")
    assert output == f"{WORKSPACE}/main.c\n4242\n{WORKSPACE}/out/own.so\n4242\n"


def test_python_multiprocessing_and_asyncio(plain):
    plain.write("main.py", """\
import asyncio, multiprocessing, os

async def talk(path):
    server = await asyncio.start_unix_server(lambda _, out: out.write(b"hello\\n"), path)
    answer, _ = await asyncio.open_unix_connection(path)
    print(server.sockets[0].getsockname(), await answer.readline(), flush=True)
    await (await asyncio.create_subprocess_exec("/bin/pwd", cwd="/tmp", env={})).wait()

if __name__ == "__main__":
    for method in ("fork", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(os.getcwd), flush=True)
    asyncio.run(talk(os.path.abspath("out/socket")))
""")
    assert alike(plain, "python3 main.py").splitlines() == [
        WORKSPACE, WORKSPACE, f"{WORKSPACE}/out/socket b'hello\\n'", "/tmp"]


@pytest.mark.parametrize("path", [WORKSPACE, "/src", "/nowhere/deep/tree", "/tmp/deep/tree"])
def test_chosen_path_with_a_store_behind_a_symlink(site, plain, path):
    site.env["BERTH_HOME"] = site.root.symlink("alias", "store")
    output = alike(plain, """pwd -P; realpath -e $OUT; mkdir -p $OUT/a/b; cd $OUT/a/..; pwd -P
                             python3 -c 'import os; print(os.path.realpath(".", strict=True))'
                             cd -P ../..; pwd -P""", flags=f"--path {path}")
    assert output.startswith(f"{path}\n" + f"{path}/out\n" * 3)


@pytest.mark.parametrize("command, bypasses", [
    ("cc -static main.c -o app; ./app; ./app", True), ("gofmt; gofmt", True), ("make", False)])
def test_program_that_bypasses_is_named_once_and_not_shared(site, project, command, bypasses):
    script = f"[ ! -f built.o ] || echo kept; touch built.o; {command}"
    remote = site.root.mkdir("remote")
    result = project.sh(script, flags=f"{SHIM} --remote file://{remote} --push")
    assert result.stderr.count("bypasses the shim and cannot find") == bypasses
    assert ("--backend landlock" in result.notices) == bypasses
    assert bool(result.report["pushed"]) != bypasses
    assert ("kept" in project.worktree("b").sh(script, flags=SHIM).stdout) != bypasses
    assert "kept" in project.sh(script, flags=SHIM).stdout


def test_listing_shows_the_stand_in_for_git_as_a_directory(project):
    """Otherwise `find -name .git -prune` skips the next directory too."""
    script = "import os; print([entry.name for entry in os.scandir() if entry.is_symlink()])"
    assert project.run("python3", "-IS", "-c", script, flags="--backend shim").stdout == "[]\n"


def test_every_way_to_list_sees_mount_points_as_what_they_show(site, project):
    install(project, "probe", "listing_calls.c")
    project.populate({f"{name}/x.c": "" for name in "abcd"}).symlink("a/top", "..")
    project.commit()
    script = """touch data/file a/deep/file; ./probe . $PWD a/.. a/top/ a | sort
                find . -name .git -prune -o -name x.c -print | wc -l"""
    output = alike(project, script, flags="--volume one:data --volume two:a/deep")
    assert "scandir .git 4\n" in output and "/.git/HEAD HEAD 0 2" in output
    assert "fts 0 file 3" in output and output.endswith("\n4\n")
