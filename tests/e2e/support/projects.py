"""Tiny projects for the real build tools, as {path: content}, and readers of their logs."""

import re


def program_printing(word):
    return f'int puts(const char *);\nint main(void) {{ puts("{word}"); }}\n'


def rust_printing(word):
    return f'fn main() {{ println!("{word}"); }}\n'


def manifest(name, extra=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{extra}'


def compiled_by_make(result):
    return sorted(re.findall(r" -c (\S+)", result.stdout))


def compiled_by_cargo(result):
    return sorted(re.findall(r"Compiling (\S+)", result.stderr))


def compiled_by_ninja(result):
    """Reads the descriptions that CMake and Meson give their rules."""
    return sorted(re.findall(r"C object \S*?(\w+\.c)\.o", result.stdout))


MAKE = {
    ".gitignore": "*.o\n/app\n/level\n/out/\n/.env\nnode_modules/\n",
    "Makefile": """\
OPT ?= 0
all: app level
app: main.o
\t$(CC) -o $@ $^
level: level.o
\t$(CC) -o $@ $^
%.o: %.c
\t$(CC) $(CFLAGS) -DOPT=$(OPT) -c $<
""",
    "main.c": program_printing("one"),
    "level.c": 'int printf(const char *, ...);\nint main(void) { printf("%d\\n", OPT); }\n',
    "docs/notes.txt": "notes\n",
}

# No .gitignore: a preset has to recognise the build directories of CMake and Meson.
SHAPES = {
    "shape.h": """\
#ifndef LENGTH
#define LENGTH int
#endif
struct shape { LENGTH width; };
int shape_size(void);
""",
    "shape.c": '#include "shape.h"\nint shape_size(void) { return sizeof(struct shape); }\n',
    "other.c": "int other(void) { return 0; }\n",
    "main.c": """\
#include <stdio.h>
#include "shape.h"
int main(void) { printf("%d %d\\n", shape_size(), (int)sizeof(struct shape)); }
""",
}

CMAKE = {
    **SHAPES,
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(shapes C)
option(WIDE "Use 64-bit lengths" OFF)
add_executable(app main.c shape.c other.c)
if(WIDE)
  target_compile_definitions(app PRIVATE "LENGTH=long long")
endif()
""",
}

MESON = {
    **SHAPES,
    "meson.build": "project('shapes', 'c')\nexecutable('app', 'main.c', 'shape.c', 'other.c')\n",
}

CARGO = {
    ".gitignore": "/target\n",
    "Cargo.toml": manifest("app"),
    "src/main.rs": rust_printing("one"),
}

CARGO_WORKSPACE = {
    ".gitignore": "/target\n",
    "Cargo.toml": '[workspace]\nmembers = ["app", "answer", "stamped"]\n',
    "app/Cargo.toml": manifest("app", """\
[dependencies]
answer = { path = "../answer" }
stamped = { path = "../stamped" }
"""),
    "app/src/main.rs": 'fn main() { println!("{} {}", answer::answer!(), stamped::STAMP); }\n',
    "answer/Cargo.toml": manifest("answer", "[lib]\nproc-macro = true\n"),
    "answer/src/lib.rs": """\
use proc_macro::TokenStream;
#[proc_macro]
pub fn answer(_: TokenStream) -> TokenStream { "42".parse().unwrap() }
""",
    "stamped/Cargo.toml": manifest("stamped"),
    "stamped/src/lib.rs": 'pub const STAMP: &str = env!("STAMP");\n',
    # Without a rerun-if line, cargo compares the package's newest time for equality.
    "stamped/build.rs": """\
fn main() {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap();
    println!("cargo:rustc-env=STAMP={}", now.as_nanos());
}
""",
}


def cargo_embedding(expression, watched):
    """A crate that prints what its build script computed. The script watches one path."""
    return {
        **CARGO,
        "src/main.rs": 'fn main() { println!("{}", env!("VALUE")); }\n',
        "build.rs": f"""\
fn main() {{
    println!("cargo:rerun-if-changed={watched}");
    println!("cargo:rustc-env=VALUE={{}}", {expression});
}}
""",
    }


GO = {
    ".gitignore": "/app\n",
    "go.mod": "module app\n\ngo 1.18\n",
    "word/word.go": 'package word\n\nconst Word = "one"\n',
    "other/other.go": "package other\n\nfunc Touch() {}\n",
    "main.go": """\
package main

import (
\t"app/other"
\t"app/word"
)

func main() { other.Touch(); print(word.Word) }
""",
}

TYPESCRIPT = {
    ".gitignore": "/dist\n*.tsbuildinfo\n",
    "tsconfig.json": """\
{
  "compilerOptions": {
    "composite": true, "rootDir": "src", "outDir": "dist", "module": "commonjs",
    "lib": ["es5"], "types": [], "skipLibCheck": true
  },
  "include": ["src"]
}
""",
    "src/word.ts": 'export const word: string = "one";\n',
}

PYTHON = {
    ".gitignore": "/.venv\n__pycache__/\n*.egg-info/\n",
    "setup.py": """\
from setuptools import setup
setup(name="words", version="1", package_dir={"": "src"}, py_modules=["words"])
""",
    "Makefile": """\
install: .venv
\t@:
.venv:
\t@echo installing
\t@python3 -m venv --without-pip --system-site-packages .venv
\t@.venv/bin/python -m pip install -q --no-index --no-build-isolation -e .
""",
    "src/words.py": 'def word():\n    return "one"\n',
}

# `make` copies `a` to the result `out/a`, by way of the intermediate `out/a.o`.
TEXT = {
    ".gitignore": "/out\n*.log\n*.o\n.env\n",
    "a": "v1\n",
    "Makefile": "out/a: out/a.o\n\t@cp $< $@\nout/a.o: a\n\t@echo built; mkdir -p out; cp $< $@\n",
}
