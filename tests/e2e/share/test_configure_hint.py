"""The hint for a build whose configure step does not fit works when it is followed."""

import re

import pytest

from process import FAILURE
from steps import SWITCHED, append, run

NESTED = {".gitignore": "/build\n", **{f"sub dir/{name}": text for name, text in SWITCHED.items()}}
APART = {".gitignore": "/build\n", "configure": "#!/bin/sh\necho 'all: ; touch app' > Makefile\n"}
IN_TREE = {**APART, ".gitignore": "/Makefile\n/app\n"}


@pytest.mark.parametrize("files, edited, configure, build, cwd, hint", [
    (SWITCHED, "CMakeLists.txt", "cmake -B build", "cmake --build build", ".",
     "`cmake -B build` first"),
    (SWITCHED, "CMakeLists.txt", "cmake -GNinja -B build -DLOUD=1", "ninja -C build", ".",
     "`cmake -GNinja -B build` first, with any options that you need"),
    (NESTED, "sub dir/CMakeLists.txt", "cmake -S 'sub dir' -B build", "make -C build", ".",
     "`cmake -B build -S 'sub dir'` first"),
    (NESTED, "sub dir/meson.build", "meson setup build 'sub dir'", "ninja -C ../build", "sub dir",
     "`meson setup ../build` first"),
    (IN_TREE, "configure", "./configure", "make", ".", "`./configure` first"),
    (APART, "configure", "../configure", "make -C build", ".",
     "`sh -c 'mkdir -p build && cd build && ../configure'` first"),
], ids=["cmake", "options", "source", "meson", "in tree", "apart"])
def test_hint_configures(site, files, edited, configure, build, cwd, hint):
    a = site.repository("a", files)
    if files is APART:
        a.host("mkdir", "build")
    run(a, configure, cwd="build" if files is APART else ".")
    b = a.worktree("b")
    append(b, edited, "# another")
    notices = run(b, build, cwd=cwd, status=FAILURE).notices
    assert re.search("; run (`.*)", notices)[1] == hint
    run(b, hint.split("`")[1], build, cwd=cwd)
