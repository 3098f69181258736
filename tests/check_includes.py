"""Fails if includes in src/ form a cycle, or point up the table in docs/architecture.md.

A header and the .c file of the same name count as one module.
"""
import graphlib
import re
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent


def read_includes(src):
    """Maps each module, such as "store/store", to the other modules that it includes."""
    includes = {}
    for path in sorted(src.glob("*/**/*.[ch]")):
        module = str(path.relative_to(src).with_suffix(""))
        names = re.findall(r'^#include "(.+/.+)\.h"', path.read_text(), re.MULTILINE)
        includes.setdefault(module, set()).update(set(names) - {module})
    return includes


def find_faults(includes, layout):
    for module, others in includes.items():
        directory = module.split("/")[0]
        if directory not in layout:
            yield f"src/{directory} is not in the table in docs/architecture.md"
            continue
        for other in sorted(others):
            if other.split("/")[0] in layout[:layout.index(directory)]:
                yield f"src/{module} includes {other}.h, which is above it in docs/architecture.md"
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " -> ".join(reversed(error.args[1]))


def main():
    page = (TOP / "docs/architecture.md").read_text()
    layout = re.findall(r"^\| `(\w+)/` \|", page, re.MULTILINE)
    sys.exit("\n".join(find_faults(read_includes(TOP / "src"), layout)) or None)


if __name__ == "__main__":
    main()
