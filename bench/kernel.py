"""Debian's linux-source as a repository: the large tree."""

from pathlib import Path

from .harness import BenchError, Harness, Runner, progress, remove

ARCHIVES = Path("/usr/src")
KEPT = Path(__file__).resolve().parents[1] / "build" / "bench"
# What the last commit changes, and the text that it adds.
EDITED = ("Makefile", "kernel/fork.c", "fs/open.c", "mm/memory.c", "include/linux/sched.h")
MARK = "edited by the benchmark"


def prepared_repository(harness: Harness) -> Path:
    """Two commits with packed objects. Making them takes minutes, so they are kept."""
    archives = sorted(ARCHIVES.glob("linux-source-*.tar.*"))
    if not archives:
        raise BenchError(f"no kernel source in '{ARCHIVES}': install the linux-source package")
    repository = KEPT / archives[-1].name.partition(".tar")[0]
    if repository.exists():
        return repository

    progress(f"making a repository of '{archives[-1]}' in '{repository}'")
    draft = KEPT / "draft"
    if draft.exists():
        remove(draft)
    draft.mkdir(parents=True)
    harness.native.run(draft, "tar", "-xf", str(archives[-1]), "--strip-components=1",
                       "--no-same-owner")
    git = Runner(harness.native.env,
                 ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid",
                  "-c", "gc.auto=0", "-c", "core.looseCompression=0"))
    git.run(draft, "init", "-q")
    # Debian's .gitignore matches everything at the top.
    git.run(draft, "add", "-Af")
    git.run(draft, "commit", "-qm", "Add the sources")
    for name in EDITED:
        with open(draft / name, "a") as file:
            file.write(f"# {MARK}\n")
    git.run(draft, "commit", "-qam", "Edit a few files")
    git.run(draft, "repack", "-adq")
    return draft.rename(repository)
