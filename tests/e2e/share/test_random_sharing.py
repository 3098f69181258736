"""Seeded histories in three worktrees; then new worktrees, whose results must be a clean build's.

The clean build runs the same commands on the same sources in a plain directory. BERTH_WORKTREES
sets the number of new worktrees for each history, and BERTH_SEEDS the seeds, as "7" or "100-119".
The seed selects the build system. `pytest -s` shows how many worktrees adopted a build step.

The programs have no C library, which makes them quick to link. They are compared, never run.
"""

import collections
import hashlib
import os
import random
import re
import shlex
import shutil
from dataclasses import dataclass, replace

import pytest

from harness import Checkout
from process import ANY
from stores import rounds

WORKTREES = int(os.environ.get("BERTH_WORKTREES", rounds(24)))
FIRST_SEED, _, LAST_SEED = os.environ.get("BERTH_SEEDS", "1-4").partition("-")
# Any ten seeds in a row have CMake twice, as it takes longest.
SYSTEMS = ["depfiles", "make", "depfiles", "cmake-make", "cmake-ninja",
           "make", "depfiles", "make", "depfiles", "make"]
FAIR_SHARE = 0.2

# An edit changes the digit in a mark such as "main_0". Each mark ends up in some result.
MARK = re.compile(r"(?<=[a-z]_)\d\b")
BREAKAGE = "#error broken\n"
HEADER = '#define COMMON "common_0"\n'
PART = '#include "common.h"\nconst char {0}[] = "{0}_0 " COMMON " " FLAG " " OPTION;\n'
PROGRAM = """\
#include "common.h"
#include "version.h"
#ifndef SETTING
#define SETTING plain
#endif
#define QUOTE(word) #word
#define TEXT(word) QUOTE(word)
const char text[] = "{0}_0 " COMMON " " VERSION " " FLAG " " OPTION " " TEXT(SETTING);
int main(void) {{ return 0; }}
"""
SOURCES = {
    ".gitignore": "*.o\n*.d\n/app\n/tool_*\n/extra\n/version.h\n/config.mk\n/tested\n/build/\n",
    "README.md": "readme_0\n",
    "version.in": '#define VERSION "version_0"\n',
    "include/common.h": HEADER,
    "parts/one.c": PART.format("one"),
    "app.c": PROGRAM.format("app"),
    "extra.c": PROGRAM.format("extra"),
}
# The last hides include/common.h from the sources beside it.
OPTIONAL = {"parts/one.c": PART.format("one"), "parts/two.c": PART.format("two"),
            "NOTES.md": "notes_0\n", "parts/common.h": HEADER.replace("common", "hiding")}

CONFIGURE = '#!/bin/sh\necho "OPTION = ${1:-default_0}" | sed s/--with-// > config.mk\n'
MAKEFILE = """\
MAKEFLAGS += -r
OPTION = unconfigured
-include config.mk
TOOL = tool_0
FLAGS = -Iinclude -DFLAG='"flag_0"' -DOPTION='"$(OPTION)"' $(CFLAGS)
ifneq ($(filter debug,$(MAKECMDGOALS)),)
FLAGS += -USETTING -DSETTING=debug
endif
all: app $(TOOL)
debug: all
app: app.o $(patsubst %.c,%.o,$(sort $(wildcard parts/*.c)))
\tld -e main -o $@ $^
extra: extra.o
\tld -e main -o $@ $^
$(TOOL): app.o
\tld -e main -o $@ $^
app.o extra.o: version.h
version.h: version.in
\tcp $< $@
%.o: %.c
\t$(CC) $(FLAGS) -c -o $@ $<
test: app
\tcksum app > tested
clean:
\trm -f app extra tool_* tested version.h *.[od] parts/*.[od]
.PHONY: all debug test clean
"""
DEPFILES = "FLAGS += -MMD -MP\n-include $(wildcard *.d parts/*.d)\n"
CMAKELISTS = """\
cmake_minimum_required(VERSION 3.16)
set(CMAKE_C_COMPILER_ID_RUN TRUE)
set(CMAKE_C_COMPILER_FORCED TRUE)
set(CMAKE_C_COMPILER_ID GNU)
set(CMAKE_C_COMPILER_VERSION 9.0)
set(CMAKE_C_STANDARD_COMPUTED_DEFAULT 11)
set(CMAKE_C_EXTENSIONS_COMPUTED_DEFAULT ON)
project(sample C)
set(CMAKE_C_LINK_EXECUTABLE "ld -e main -o <TARGET> <OBJECTS>")
set(OPTION default_0 CACHE STRING "")
add_compile_definitions(FLAG="flag_0" OPTION="${OPTION}")
include_directories(include ${CMAKE_BINARY_DIR})
configure_file(version.in version.h COPYONLY)
file(GLOB parts parts/*.c)
add_executable(app app.c ${parts})
add_executable(tool_0 app.c)
add_executable(extra EXCLUDE_FROM_ALL extra.c)
add_custom_command(OUTPUT tested COMMAND cksum app > tested DEPENDS app)
add_custom_target(check DEPENDS tested)
"""
BUILD_FILES = {
    "make": {"Makefile": MAKEFILE, "configure": CONFIGURE},
    "depfiles": {"Makefile": MAKEFILE + DEPFILES, "configure": CONFIGURE},
    "cmake-make": {"CMakeLists.txt": CMAKELISTS},
    "cmake-ninja": {"CMakeLists.txt": CMAKELISTS},
}
SOURCE_NAMES = sorted({*SOURCES, *OPTIONAL, "Makefile", "configure", "CMakeLists.txt"})
RESULT_NAMES = ["app", "extra", "tested", "version.h", "config.mk", "tool_0", "tool_1", "tool_2"]


@dataclass(frozen=True)
class Settings:
    """What a user keeps the same from one command to the next."""
    option: str = ""  # for the configure step
    cflags: str = ""
    word: str = ""  # for hand-written make
    configures: bool = True

    @property
    def env(self):
        return {"CFLAGS": self.cflags} if self.cflags else {}


def read_sources(checkout):
    return {name: checkout.read(name) for name in SOURCE_NAMES if (checkout / name).exists()}


def read_results(checkout):
    """For each result, its digest and the words in it that tell what it was made from."""
    results = {}
    for name in RESULT_NAMES:
        for path in (name, f"build/{name}"):
            if (checkout / path).exists():
                content = (checkout / path).read_bytes()
                words = re.findall(rb"[a-z]+_\d[ \w]*", content)
                results[path] = (hashlib.sha256(content).hexdigest()[:8], *map(os.fsdecode, words))
    return results


class Commands:
    """The commands of one build system, in their plainest spelling and in others."""

    def __init__(self, system, generator):
        self.system, self.random = system, generator
        self.is_cmake = system.startswith("cmake")
        self.test = "check" if self.is_cmake else "test"

    def draw_settings(self):
        def rarely(*values):
            return self.random.choice(values) if self.random.random() < 0.25 else ""
        return Settings(option=rarely("x", "y"), cflags=rarely("-DSETTING=variable"),
                        word="" if self.is_cmake else rarely("debug", "OPTION=argument"),
                        configures=self.is_cmake or self.random.random() < 0.6)

    def draw_goals(self):
        others = [("all",), ("app",), ("extra",), ("all", "extra"), (self.test,)]
        return self.random.choice(others) if self.random.random() < 0.4 else ()

    def configure(self, settings):
        if not self.is_cmake:
            return ["./configure", *([f"--with-{settings.option}"] if settings.option else [])]
        return ["cmake", "-B", "build", *(["-GNinja"] if self.system == "cmake-ninja" else []),
                *([f"-DOPTION={settings.option}"] if settings.option else [])]

    def build(self, settings, goals):
        tool = "ninja" if self.system == "cmake-ninja" else "make"
        return [tool, *(["-C", "build"] if self.is_cmake else settings.word.split()), *goals]

    def build_everything(self, settings):
        argv = self.build(settings, ("all", "extra", self.test))
        return [*argv, "-k0" if argv[0] == "ninja" else "-k"]

    def respell_build(self, settings, goals):
        argv = self.build(settings, goals)
        spellings = [argv, argv, [*argv, "-j2"], [argv[0], "-j", "1", *argv[1:]]]
        if self.is_cmake:
            spellings += [["cmake", "--build", "build", *(["--target", *goals] if goals else [])],
                          ["sh", "-c", f"cd build && {shlex.join([argv[0], *goals])}"]]
        else:
            spellings += [[*argv, "-s"], [*argv, "-C", "."]]
        return self.random.choice(spellings)

    def wrap(self, argv, env):
        """Returns the command, its environment, and whether it exits as `argv` does."""
        text = shlex.join(argv)
        assignments = [f"{name}={value}" for name, value in env.items()]
        return self.random.choice([
            *[(argv, env, True)] * 5,
            (["timeout", "600", *argv], env, True),
            (["nice", "-n", "1", *argv], env, True),
            (["env", *assignments, *argv], {}, True),
            (["sh", "-c", " ".join([*assignments, text])], {}, True),
            (["bash", "-c", f"{text} >/dev/null && echo done"], env, True),
            (["sh", "-c", f"{text} 2>&1 | tail -n 5"], env, False),
            (["sh", "-c", f"{text} || true"], env, False),
            (["sh", "-c", f"if true; then {text}; fi"], env, True),
        ])


class History:
    def __init__(self, site, seed):
        self.site, self.random = site, random.Random(seed)
        self.system = SYSTEMS[seed % len(SYSTEMS)]
        self.commands = Commands(self.system, self.random)
        self.first = site.repository("a", {**SOURCES, **BUILD_FILES[self.system]})
        self.commits = [self.first.git("rev-parse", "HEAD")]
        self.donors = [self.first, self.first.worktree("b"), self.first.worktree("c")]
        self.usual = self.commands.draw_settings()
        self.settings = dict.fromkeys(self.donors, self.usual)
        self.configured = set()
        self.clean_builds = {}
        self.log = []

    def note(self, checkout, text):
        self.log.append(f"{checkout.path.name}: {text}")

    def edit(self, checkout):
        sources = read_sources(checkout)
        kind = self.random.choices(["source", "any", "toggle", "break"], [8, 7, 4, 1])[0]
        compiled = [name for name in sources if name.endswith(".c")]
        if kind == "toggle":
            name = self.random.choice(sorted(OPTIONAL))
            self.note(checkout, f"{'delete' if name in sources else 'add'} {name}")
            if name in sources:
                (checkout / name).unlink()
            else:
                checkout.write(name, OPTIONAL[name])
        elif kind == "break":
            name = self.random.choice(compiled)
            self.note(checkout, f"break {name}")
            checkout.write(name, sources[name] + BREAKAGE)
        else:
            marked = [name for name in sources if MARK.search(sources[name])]
            name = self.random.choice(compiled if kind == "source" else marked)
            text = sources[name]
            at = self.random.choice([mark.start() for mark in MARK.finditer(text)])
            digit = self.random.choice("012".replace(text[at], ""))
            self.note(checkout, f"edit {name}: {re.findall('[a-z]+_', text[:at])[-1]}{digit}")
            checkout.write(name, text[:at] + digit + text[at + 1:])

    def mend(self, checkout):
        for name, text in read_sources(checkout).items():
            if BREAKAGE in text:
                self.note(checkout, f"mend {name}")
                checkout.write(name, text.replace(BREAKAGE, ""))

    def revert(self, checkout):
        self.note(checkout, "git reset --hard")
        checkout.git("reset", "-q", "--hard")

    def commit(self, checkout):
        self.mend(checkout)
        self.note(checkout, f"commit, as number {len(self.commits)}")
        self.commits.append(checkout.commit())

    def draw_commit(self):
        number = self.random.randrange(len(self.commits))
        return self.random.choice([number, len(self.commits) - 1])

    def switch(self, checkout):
        number = self.draw_commit()
        self.note(checkout, f"git checkout -f number {number}")
        checkout.git("checkout", "-qf", "--detach", self.commits[number])

    def resettle(self, checkout):
        self.settings[checkout] = self.random.choice([self.usual, self.commands.draw_settings()])
        self.configured.discard(checkout)

    def clean(self, checkout):
        if self.random.random() < 0.5:
            settings = replace(self.settings[checkout], word="")
            self.run(checkout, self.commands.build(settings, ("clean",)), settings)
        else:
            self.note(checkout, "git clean -xfd")
            checkout.git("clean", "-qxfd")
            self.configured.discard(checkout)

    def run(self, checkout, argv, settings):
        """Returns the result, and whether the command succeeded: None if its spelling hides it."""
        argv, env, shows_status = self.commands.wrap(argv, settings.env)
        result = checkout.run(*argv, env=env, status=ANY)
        self.note(checkout, f"{env or ''} berth run -- {shlex.join(argv)}  # {result.status}")
        self.log += [f"        {line}" for line in result.messages]
        assert result.status in (0, 1, 2), result.stderr
        return result, result.status == 0 if shows_status else None

    def advance(self):
        """One of the three worktrees changes, and builds."""
        checkout = self.random.choice(self.donors)
        weights = {self.edit: 8, self.commit: 5, self.switch: 3, self.revert: 2, self.mend: 2,
                   self.resettle: 2, self.clean: 2}
        count = self.random.randint(0, 3)
        for change in self.random.choices(list(weights), list(weights.values()), k=count):
            change(checkout)
        settings = self.settings[checkout]
        if settings.configures and checkout not in self.configured:
            self.run(checkout, self.commands.configure(settings), settings)
            self.configured.add(checkout)
        goals = self.commands.draw_goals()
        self.run(checkout, self.commands.respell_build(settings, goals), settings)

    def build_clean(self, sources, settings, builds):
        """Whether each of the commands `builds` succeeds in a plain directory, and the results."""
        key = repr((sources, settings, builds))
        if key not in self.clean_builds:
            plain = self.site.directory("clean", sources)
            if settings.configures:
                plain.host(*self.commands.configure(settings), env=settings.env)
            successes = [plain.host(*argv, env=settings.env, status=ANY).status == 0
                         for argv in builds]
            self.clean_builds[key] = successes, read_results(plain)
            shutil.rmtree(plain.path)
        return self.clean_builds[key]

    def compare(self, checkout, settings, goal_lists, successes, may_have_more):
        sources, found = read_sources(checkout), read_results(checkout)
        builds = [self.commands.build(settings, goals) for goals in goal_lists]
        should_succeed, expected = self.build_clean(sources, settings, builds)
        faults = [f"{shlex.join(argv)} should {'succeed' if should else 'fail'}"
                  for argv, did, should in zip(builds, successes, should_succeed)
                  if did not in (None, should)]
        if not all(should_succeed):
            # How far a build gets before it fails depends on the order of its jobs.
            expected = {path: held for path, held in expected.items() if path in found}
        if found.keys() - expected.keys() and (may_have_more or not all(should_succeed)):
            _, everything = self.build_clean(sources, settings,
                                             [self.commands.build_everything(settings)])
            expected = {**{path: everything.get(path) for path in found}, **expected}
        return faults + [f"{path}: {found.get(path)}, but should be {expected.get(path)}"
                         for path in sorted({*found, *expected})
                         if found.get(path) != expected.get(path)]

    def try_new_worktree(self, name):
        """Returns whether it adopted a build step, and how it differs from a clean build."""
        number, checkout = self.draw_commit(), Checkout(self.site, self.site.root / name)
        self.first.git("worktree", "add", "-q", "--detach", checkout.path, self.commits[number])
        self.note(checkout, f"a new worktree at number {number}")
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            self.edit(checkout)
        settings = self.random.choice([self.usual, *self.settings.values(), self.usual,
                                       self.commands.draw_settings()])
        if settings.configures:
            self.run(checkout, self.commands.configure(settings), settings)
        goal_lists = [self.commands.draw_goals() for _ in range(self.random.choice([1, 1, 1, 2]))]
        runs = [self.run(checkout, self.commands.respell_build(settings, goals), settings)
                for goals in goal_lists]
        adopted = [step for result, _ in runs for step in result.report["adopted"]
                   if step["step"] not in ("cmake", "configure")]
        faults = self.compare(checkout, settings, goal_lists, [success for _, success in runs],
                              may_have_more=any(step["changed_inputs"] == 0 for step in adopted))
        if self.random.random() < 0.8:
            self.note(checkout, "removed")
            shutil.rmtree(checkout.path)
        return bool(adopted), [f"{name}: {fault}" for fault in faults]


@pytest.fixture(scope="session")
def tally():
    """Counts over all histories. Never sharing would give the right results too."""
    counts = collections.Counter()
    yield counts
    total, adopted = counts["worktrees"], counts["adopted"]
    print(f"\n{total} new worktrees: {adopted} ({adopted / max(total, 1):.0%}) adopted a build "
          f"step, {counts['wrong']} differed from a clean build")
    assert adopted >= int(FAIR_SHARE * total)


@pytest.mark.timeout(90 + 5 * WORKTREES)
@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_new_worktree_gets_what_a_clean_build_makes(site, tally, seed):
    history, faults, adoptions = History(site, seed), [], 0
    try:
        for number in range(WORKTREES):
            for _ in range(6 if number == 0 else number % 2):
                history.advance()
            adopted, differences = history.try_new_worktree(f"new{number}")
            tally.update(worktrees=1, adopted=int(adopted), wrong=int(bool(differences)))
            adoptions += adopted
            faults += differences
            history.log += [f"WRONG {difference}" for difference in differences]
        assert not faults, "\n".join(faults)
        assert adoptions or WORKTREES < 16, "no worktree adopted a build step"
    except BaseException:
        print("\n".join(history.log))
        print(f"to repeat: BERTH_SEEDS={seed} BERTH_WORKTREES={number + 1} pytest {__file__}")
        raise
    print(f"\nseed {seed}, {history.system}: {adoptions} of {WORKTREES} adopted a build step")
