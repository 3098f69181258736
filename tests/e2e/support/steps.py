"""What the tests of shared steps have in common: two projects, and short ways to run commands."""

import shlex

CONFIGURE = "cmake -GNinja -B build"
NINJA = "ninja -C build"

# make, CMake and Meson each build `app`. It prints "one plain", or "one loud" under -DLOUD.
SWITCHED = {
    ".gitignore": "/app\n/build\n/other\n/flags.mk\n*.log\n",
    "word.h": "",
    "main.c": """\
#include "word.h"
int puts(const char *);
#ifdef LOUD
#define MANNER "loud"
#else
#define MANNER "plain"
#endif
int main(void) { puts("one " MANNER); }
""",
    # It does not mention the header.
    "Makefile": """\
-include flags.mk
app: main.c $(wildcard flags.mk)
\t@echo Building C; $(CC) $(CFLAGS) -o $@ main.c
loud: CFLAGS += -DLOUD
loud: app
""",
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
set(CMAKE_C_COMPILER_FORCED TRUE) # saves the trial compilations
project(switched C)
option(LOUD "" OFF)
if(LOUD)
  add_compile_definitions(LOUD)
endif()
add_executable(app main.c)
""",
    "meson.build": """\
project('switched', 'c')
executable('app', 'main.c', c_args: get_option('loud') ? ['-DLOUD'] : [])
""",
    "meson_options.txt": "option('loud', type: 'boolean', value: false)\n",
}

# `./configure FLAGS` writes the same config.h each time. `make` names the objects that it compiles.
CONFIGURED = {
    ".gitignore": "*.o\n*.d\n/config.*\n",
    "configure": """\
#!/bin/sh
echo '#define SIZE 1' > config.h
echo "CFLAGS = $1" > config.mk
date +%N > config.log
""",
    "Makefile": """\
all: left.o right.o
include config.mk
-include *.d
%.o: %.c
\t@echo $@; $(CC) -MMD -MP $(CFLAGS) -c $<
""",
    "left.c": '#include "config.h"\nint left = SIZE;\n',
    "right.c": '#include "config.h"\nint right = SIZE;\n',
}


def run(checkout, *lines, **options):
    """Each line is a run of its own, split into words without a shell. Returns the last result."""
    return [checkout.run(*shlex.split(line), **options) for line in lines][-1]


def printed(checkout, *lines, **options):
    """What the last of the lines printed, on one line."""
    return " ".join(run(checkout, *lines, **options).stdout.split())


def compilations(checkout, *lines, **options):
    """How many files of SWITCHED the last of the lines compiled."""
    return run(checkout, *lines, **options).stdout.count("Building C")


def adopted(result):
    return [entry["step"] for entry in result.report["adopted"]]


def reasons(checkout):
    """Why the last run passed steps over, as one text."""
    return "\n".join(entry["reason"] for entry in checkout.explain()["passed_over"])


def append(checkout, name, line):
    checkout.write(name, checkout.read(name) + line + "\n")
