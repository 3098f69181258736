"""Repositories of other shapes, made from a project."""

from harness import Checkout


def submodule(project):
    parent = project.site.repository("parent", {"README": "parent\n"})
    parent.git("submodule", "add", "-q", project.path, "library")
    parent.commit()
    return Checkout(project.site, parent / "library")


def shallow_clone(project, name, url):
    clone = project.clone(name, "--no-local", "--depth=1")
    clone.git("remote", "set-url", "origin", url)
    return clone
