"""The projects that are built, made from the distribution's source packages."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .caches import CacheFactory, ccache, sccache
from .harness import BenchError, Runner, write_files

CRATES = Path("/usr/share/cargo/registry")
GOOGLETEST = Path("/usr/src/googletest")

# A string in each workload's edited file that ends up in its program.
MARK = "edit-mark-{}-end"


@dataclass(frozen=True)
class Workload:
    write_sources: Callable[[Runner, Path], None]
    configure: tuple[str, ...]
    build: tuple[str, ...]
    build_directory: str
    # Matches the build's output once for each piece of work.
    step_pattern: str
    # Matches the output of a build that had nothing to do.
    idle_pattern: str
    edited_file: str
    program: str
    cache: CacheFactory
    # Five commits, each a file and the text added to it. An @ stands for a number.
    commits: tuple[tuple[str, str], ...]
    # False where the cache is known to miss in another worktree; otherwise no hit is an error.
    cache_can_hit: bool = True
    # Files that tie a copied build directory to the sources of the worktree it came from.
    tied_files: tuple[str, ...] = ()
    # The target for a second worktree, as a multiple of the tool's own no-op.
    no_op_limit: float | None = None
    # The target for what it adds to the store, in percent of a build directory.
    store_percent: float = 1
    by_default: bool = True

    def steps(self, output: str) -> int:
        count = len(re.findall(self.step_pattern, output, re.MULTILINE))
        if count == 0 and not re.search(self.idle_pattern, output, re.MULTILINE):
            raise BenchError(f"cannot tell whether '{self.build[0]}' did any work\n{output}")
        return count


RUST_FILES = {
    ".gitignore": "/target/\n",
    "Cargo.toml": """\
[workspace]
members = ["app", "tally"]
exclude = ["crates"]
resolver = "2"
""",
    "tally/Cargo.toml": """\
[package]
name = "tally"
version = "0.1.0"
edition = "2021"

[dependencies]
regex = "1"
serde_json = "1"
""",
    "tally/src/lib.rs": """\
pub fn tally(pattern: &str, text: &str) -> Result<String, regex::Error> {
    let count = regex::Regex::new(pattern)?.find_iter(text).count();
    Ok(serde_json::json!({ "count": count, "mark": "%s" }).to_string())
}
""" % MARK.format(0),
    "app/Cargo.toml": """\
[package]
name = "app"
version = "0.1.0"
edition = "2021"

[dependencies]
clap = { version = "4", features = ["derive"] }
tally = { path = "../tally" }
""",
    "app/src/main.rs": """\
use clap::Parser;

#[derive(Parser)]
struct Options {
    pattern: String,
    text: String,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    println!("{}", tally::tally(&options.pattern, &options.text)?);
    Ok(())
}
""",
    # cargo caps the lints of registry crates only, and old crates fail a new compiler's.
    ".cargo/config.toml": """\
[build]
rustflags = ["--cap-lints=allow"]

[net]
offline = true
""",
}

RUST_COMMITS = (
    ("tally/src/lib.rs", "pub fn scaled(count: usize) -> usize { count * @ }"),
    ("README.md", "Counts can be scaled by @."),
    ("app/src/main.rs", "pub fn limit() -> usize { tally::scaled(@) }"),
    ("tally/Cargo.toml", '[features]\ndefault = ["extra-@"]\nextra-@ = []'),
    ("tally/src/lib.rs", "pub fn is_large(count: usize) -> bool { count > @ }"),
)

CPP_COMMITS = (
    ("googlemock/src/gmock-cardinalities.cc", "int MostCalls() { return @; }"),
    ("googletest/README.md", "A mock can be called @ times."),
    ("googletest/samples/sample2.h", "extern int longest_string_@;"),
    ("googletest/CMakeLists.txt", "target_compile_definitions(sample4_unittest PRIVATE STEP=@)"),
    ("googletest/samples/sample1.cc", "int LargestFactorial() { return @; }"),
)


def _needed_crates(native: Runner, root: Path) -> list[tuple[str, Path]]:
    """Lets cargo resolve the workspace against the distribution's crates."""
    metadata = native.run(
        root, "cargo", "metadata", "--quiet", "--format-version=1",
        "--config", 'source.crates-io.replace-with="system"',
        "--config", f'source.system.directory="{CRATES}"')
    (root / "Cargo.lock").unlink()
    packages = json.loads(metadata.output.splitlines()[-1])["packages"]
    return [(p["name"], Path(p["manifest_path"]).parent) for p in packages if p["source"]]


def _write_rust(native: Runner, root: Path, *, in_tree: bool) -> None:
    write_files(root, RUST_FILES)
    patches = ["\n[patch.crates-io]\n"]
    for name, source in _needed_crates(native, root):
        path = Path("crates", source.name) if in_tree else source
        if in_tree:
            shutil.copytree(source, root / path, ignore_dangling_symlinks=True)
        key = re.sub(r"\W", "-", source.name)
        patches.append(f'{key} = {{ package = "{name}", path = "{path}" }}\n')
    with open(root / "Cargo.toml", "a") as manifest:
        manifest.writelines(patches)
    native.run(root, "cargo", "generate-lockfile")


def _rust(*, in_tree: bool) -> Workload:
    # sccache hashes a crate's directory, so only crates outside the worktree can hit. That
    # layout is the peer's best case, and so the default; the other gives berth a larger tree.
    return Workload(
        write_sources=partial(_write_rust, in_tree=in_tree),
        configure=(),
        build=("cargo", "build"),
        build_directory="target",
        step_pattern=r"^ *Compiling ",
        idle_pattern=r"^ *Finished ",
        edited_file="tally/src/lib.rs",
        program="target/debug/app",
        cache=sccache,
        commits=RUST_COMMITS,
        cache_can_hit=not in_tree,
        no_op_limit=2,
        by_default=not in_tree,
    )


def _write_googletest(native: Runner, root: Path) -> None:
    if not GOOGLETEST.is_dir():
        raise BenchError(f"cannot find '{GOOGLETEST}': install the googletest package")
    shutil.copytree(GOOGLETEST, root, dirs_exist_ok=True)
    (root / ".gitignore").write_text("/build/\n")
    with open(root / "googletest/samples/sample1.cc", "a") as sample:
        sample.write(f'\nconst char* edit_mark = "{MARK.format(0)}";\n')


WORKLOADS = {
    "rust": _rust(in_tree=False),
    "rust-in-tree": _rust(in_tree=True),
    "cpp": Workload(
        write_sources=_write_googletest,
        configure=("cmake", "-G", "Ninja", "-B", "build", "-Dgtest_build_samples=ON"),
        build=("ninja", "-C", "build"),
        build_directory="build",
        step_pattern=r"^\[\d+/\d+\] ",
        idle_pattern=r"^ninja: no work to do",
        edited_file="googletest/samples/sample1.cc",
        program="build/googletest/sample1_unittest",
        cache=ccache,
        commits=CPP_COMMITS,
        tied_files=("CMakeCache.txt",),
        store_percent=2,
    ),
}
