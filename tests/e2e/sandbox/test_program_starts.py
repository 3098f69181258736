"""berth sees the programs that a command starts, and no signal makes a start fail for that."""

import pytest

from steps import adopted, reasons, run

# Each child is signalled without pause while it calls execv(), and its handler lacks SA_RESTART.
STORM = r"""
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
static void note(int number) {}
int main(void) {
    sigaction(SIGURG, &(struct sigaction){.sa_handler = note}, NULL);
    int failed = 0, status;
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(execv("/bin/true", (char *[]){"true", NULL}));
        while (waitpid(child, &status, WNOHANG) == 0)
            kill(child, SIGURG);
        failed += status != 0;
    }
    printf("%d failed", failed);
}
"""

C = {"tool.c": "int main(void) { return 0; }\n"}
GO = {"tool.go": "package main\nfunc main() {}\n"}
BY_DESCRIPTOR = """python3 -c 'import os, shutil; \
    os.execve(os.open(shutil.which("tool"), os.O_RDONLY), ["tool"], {})'"""


def test_signals_do_not_make_a_start_fail(site):
    a = site.repository("a", {".gitignore": "/storm\n", "storm.c": STORM})
    assert a.sh("cc -o storm storm.c && ./storm").stdout == "0 failed"


@pytest.mark.parametrize("files, build, start", [
    (C, "cc -static -o bin/tool tool.c", "tool"),
    (GO, "GOCACHE=$PWD/cache go build -o bin/tool tool.go", "tool"),
    (C, "cc -o bin/tool tool.c", BY_DESCRIPTOR),
    ({}, "echo true > bin/tool; chmod +x bin/tool", "tool"),
], ids=["static", "go", "descriptor", "bare-script"])
def test_changed_program_is_noticed(site, files, build, start):
    tools = site.directory("tools", {**files, "bin/other": ""})
    tools.host("sh", "-ec", build)
    site.env["PATH"] = f"{tools / 'bin'}:/usr/bin:/bin"
    a = site.repository("a", {".gitignore": "/out\n", "Makefile": f"out:\n\t{start}; touch $@\n"})
    run(a, "make")
    assert adopted(run(a.worktree("b"), "make")) == ["make"]
    tools.host("sh", "-ec", "echo >> bin/tool")
    c = a.worktree("c")
    assert adopted(run(c, "make")) == []
    assert "tool" in reasons(c)
