"""What a worktree that starts from another's build adds to the store."""

import os
from pathlib import Path

from stores import assert_sound, items, snapshots


def warm_worktree(site, target="all"):
    """Returns it, its state's directory, and the snapshot that it stands on.

    A `target` that is a file leaves the second worktree nothing to do.
    """
    site.stage = "overlay"
    makefile = (f"{target}:\n\tmkdir -p out; date +%N > out/log\n"
                "\ttouch dir/temporary; rm dir/temporary\n")
    main = site.repository("main", {".gitignore": "/out\n", "Makefile": makefile,
                                    "dir/file": "", "dir/other": ""})
    a, b = main.worktree("a"), main.worktree("b")
    for checkout in (a, b):
        checkout.run("make")
    (snapshot,) = snapshots(a)
    (state,) = (Path(item["path"]) for item in items(b, checkout=b.path, kind="state"))
    return b, state, snapshot


def test_equal_files_share_the_snapshots_tree_until_they_differ(site):
    b, state, snapshot = warm_worktree(site, target="out/log")
    sealed = (snapshot / "tree").read_bytes()
    assert (state / "draft/tree").samefile(snapshot / "tree")
    b.sh("rm dir/file")
    assert not (b / "dir/file").exists() and (b / "dir/other").exists()
    assert not (state / "draft/tree").samefile(snapshot / "tree")
    assert (snapshot / "tree").read_bytes() == sealed
    assert_sound(b)


def test_state_keeps_nothing_of_the_mount(site):
    _, state, _ = warm_worktree(site)
    assert sorted(os.listdir(state)) == ["base", "draft", "lock", "runs"]
    assert os.listdir(state / "runs") == []


def test_roots_layers_hold_no_file_handles(root_site):
    _, state, _ = warm_worktree(root_site)
    out = state / "draft/layer/workspace/out"
    assert os.getxattr(out, "user.overlay.origin") == b""
