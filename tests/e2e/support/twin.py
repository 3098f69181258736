"""A plain directory that stands for a checkout's workspace: the oracle of the differential test.

Commands run in it as they are. The user's edits are made to the checkout, which is a plain
directory to them, and are then copied to it. The rules here are all the ways in which a checkout
may differ from it.
"""

import os
import shutil

from edits import is_below, listing, parents

IGNORE_RULES = "*.log\n*.o\nout/\nnode_modules/\n.cache\n.state\napp\n"
BERTHS_OWN = "build/.gitignore"


class Twin:
    def __init__(self, checkout):
        self.checkout = checkout
        self.directory = checkout.site.directory("twin")
        self.tracked = set()
        # What the user has made in the checkout and no run sees, as {path: Node}.
        self.hidden = {}
        # What the checkout is to hold until a run next ends.
        self.host = {}
        self.take_edits(replaced=(), used_git=True)

    def inside(self):
        return listing(self.directory.path)

    def outside(self):
        found = listing(self.checkout.path)
        found.pop(BERTHS_OWN, None)
        return found

    def linked(self, inside):
        """Hard links are separate files in the checkout, so a later write may reach either."""
        return {path for path, node in inside.items()
                if node.kind == "f" and os.lstat(self.directory / path).st_nlink > 1}

    def is_output(self, path, node):
        names = path.split("/")
        directories = names if node.kind == "d" else names[:-1]
        return not any(is_below(tracked, path) if node.kind == "d" else tracked == path
                       for tracked in self.tracked) and (
            any(name.endswith((".log", ".o")) or name in (".cache", ".state", "app")
                for name in names)
            or bool({"out", "node_modules", "build"} & set(directories)))

    def is_intermediate(self, path, node):
        names = path.split("/")
        return self.is_output(path, node) and (
            (node.kind != "d" and path.endswith(".o")) or "node_modules" in names[:-1]
            or "CMakeFiles" in names or any(name.startswith(".") for name in names))

    def come_out(self):
        """A run has ended. All but intermediates comes out, and overwrites nothing hidden."""
        inside = self.inside()
        shown = {path: node for path, node in inside.items()
                 if not self.is_intermediate(path, node)
                 or (node.kind == "d" and path in self.host and self.host[path].kind == "d")}
        for path in list(shown):
            shown.update({parent: inside[parent] for parent in parents(path)})
        # Like any change to an intermediate, a new mode of such a directory may stay inside.
        outside = self.outside()
        shown.update({path: outside[path] for path, node in shown.items()
                      if node.kind == "d" and self.is_intermediate(path, node) and path in outside
                      and outside[path].kind == "d" and outside[path] == self.host.get(path)})
        # A directory that a command has removed stays for the sake of what is hidden in it.
        for path in list(self.hidden):
            self.hidden.update({parent: self.host[parent] for parent in parents(path)
                                if parent not in inside})
        self.host = {**shown, **self.hidden}

    def take_edits(self, replaced, used_git=False):
        """Copies in what the user has changed. `replaced` are directories that were made anew."""
        before, after = self.host, self.outside()
        shared = {path: node for path, node in before.items() if path not in self.hidden}
        results = [path for path, node in shared.items()
                   if node.kind != "d" and self.is_output(path, node)]
        if used_git:
            self.tracked = set(self.checkout.git("ls-files").splitlines())
        # git removes directories of sources and makes them again, which is no reason to rebuild.
        for top in replaced:
            below = [path for path in shared if is_below(path, top)]
            if all(shared[path].kind == "d" or path in results for path in below):
                for path in below:
                    del shared[path]
                    self.remove(path)
        self.hidden = self.find_hidden(after, shared)
        now = {path: node for path, node in after.items() if path not in self.hidden}
        for path in shared.keys() - now.keys():
            self.remove(path)
        for path in sorted(now):
            if now[path] != shared.get(path):
                self.copy_in(path, now[path])
        in_tree = [path for path in results if not is_below(path, "build")]
        if in_tree and not any(path in now and now[path].kind != "d" for path in in_tree):
            self.remove_objects()
        self.host = after

    def find_hidden(self, host, shared):
        """Ignored files that the user made, and new directories with no other files in them."""
        files = {path for path, node in host.items() if node.kind != "d"}
        hidden = {path for path in files if self.is_output(path, host[path])
                  and (path not in shared or shared[path].kind == "d")}
        needed = {parent for path in files - hidden for parent in parents(path)}
        # berth's file stays with the user's when a command removes the build, and counts as one.
        left = {BERTHS_OWN} if (self.checkout / BERTHS_OWN).exists() else set()
        tops = {parent for path in hidden | left for parent in parents(path)
                if parent not in needed and (parent not in shared or shared[parent].kind != "d")}
        return {path: node for path, node in host.items()
                if path in hidden or any(is_below(path, top) for top in tops)}

    def remove_objects(self):
        """The intermediates of an in-tree build go with the last of its results."""
        for path, node in self.inside().items():
            if (path.endswith(".o") and node.kind != "d" and self.is_output(path, node)
                    and path.split("/")[0] not in ("build", "node_modules")):
                self.remove(path)

    def undo_sources(self):
        """After a kill. Returns the versions of sources that the command had written."""
        inside, lost = self.inside(), {}
        for path in sorted({*inside, *self.host}):
            node, original = inside.get(path), None if path in self.hidden else self.host.get(path)
            if node == original or self.is_output(path, node or original):
                continue
            if node and node.kind == "f" and (not original or node.content != original.content):
                lost[path] = node.content
            self.remove(path)
            if original:
                self.copy_in(path, original)
        return lost

    def remove(self, path):
        target = self.directory / path
        if any((self.directory / parent).is_symlink() for parent in parents(path)):
            return
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        elif os.path.lexists(target):
            target.unlink()

    def copy_in(self, path, node):
        target = self.directory / path
        if node.kind != "d" or target.is_symlink() or not target.is_dir():
            self.remove(path)
        if node.kind == "l":
            self.directory.symlink(path, node.content)
        elif node.kind == "d":
            self.directory.mkdir(path).chmod(int(node.mode, 8))
        else:
            self.directory.write(path, self.checkout.read(path), mode=int(node.mode, 8))
