"""`export` brings intermediates out on request, and copies only what has changed."""

import pytest

from harness import both_stages, both_stages_and_shim

NODE = {
    ".gitignore": "node_modules\n",
    ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\ninstall-links=true\n",
    "package.json": '{"name": "app", "dependencies": {"dep": "file:dep"}}\n',
    "dep/package.json": '{"name": "dep", "version": "1.0.0"}\n',
    "dep/index.js": "console.log(1)\n",
}
INSTALL = """mkdir -p node_modules/dep sub/node_modules
             echo top > node_modules/dep/x; echo sub > sub/node_modules/x"""

MAKE_VENV = """python3 -m venv --without-pip .venv
echo $PWD/src > $(echo .venv/lib/*/site-packages)/mine.pth
printf '#!%s\\nimport mine\\n' $PWD/.venv/bin/python > .venv/bin/tool; chmod +x .venv/bin/tool"""


@pytest.fixture
def node(site):
    return site.repository("a", NODE)


@both_stages
def test_glob_exports_every_match(node):
    node.sh(INSTALL)
    assert node.files("node_modules") == []
    node.berth("export", "**/node_modules")
    assert (node.read("node_modules/dep/x"), node.read("sub/node_modules/x")) == ("top\n", "sub\n")
    assert "*.none" in node.berth("export", "*.none", status=1).notices


def test_matches_go_into_the_destination_and_not_to_the_checkout(site, text):
    text.sh("make; echo b > out/b.o")
    before = text.fingerprint()
    text.berth("export", "out/*.o", site.root / "objects")
    text.berth("export", "out", site.root / "whole")
    assert site.root.files("objects") == ["a.o", "b.o"]
    assert site.root.files("whole") == ["a", "a.o", "b.o"]
    assert site.root.read("objects/a.o") == "v1\n" and text.fingerprint() == before


@both_stages_and_shim
@pytest.mark.parametrize("top", ["out", "node_modules"])
def test_only_changes_are_copied(text, top):
    text.write(".git/info/exclude", "node_modules\n")
    text.sh(f"mkdir {top}; cd {top}; echo 1 | tee same.o gone.o changed.o", flags=f"--export {top}")
    before = text.fingerprint(f"{top}/same.o")
    text.write(f"{top}/mine", "mine\n")
    text.sh(f"cd {top}; rm gone.o; echo 2 > changed.o")
    text.berth("export", top)
    assert text.files(top) == ["changed.o", "mine", "same.o"]
    assert text.read(f"{top}/changed.o") == "2\n" and text.fingerprint(f"{top}/same.o") == before


def test_newly_tracked_file_is_spared(text):
    text.run("make")
    text.write("out/a.o", "mine\n")
    text.git("add", "-f", "out/a.o")
    assert "out/a.o" in text.berth("export", "out", status=1).notices
    assert text.read("out/a.o") == "mine\n"


@both_stages_and_shim
def test_export_while_a_run_is_under_way(text):
    running = text.paused("make; echo edited > a", "echo later > out/b.o; cat out/a.o")
    text.berth("export", "out/a.o")
    assert (text.read("out/a.o"), text.read("a")) == ("v1\n", "v1\n")
    assert running.finish("\n").stdout.endswith("paused\nv1\n")
    assert (text.files("out"), text.read("a")) == (["a", "a.o"], "edited\n")


@pytest.mark.parametrize("name, stage_or_shim", [
    ("a", "overlay"), ("with space", "overlay"), ("with space", "shim")],
    indirect=["stage_or_shim"])
def test_exported_environment_works_and_imports_this_checkout(site, name, stage_or_shim):
    a = site.repository(name, {".gitignore": "__pycache__\n", "src/mine.py": "print(__file__)\n"})
    a.sh(MAKE_VENV)
    a.berth("export", ".venv")
    for command in (".venv/bin/python -c 'import mine'", ".venv/bin/tool",
                    ". .venv/bin/activate; python -c 'import mine'", ". .venv/bin/activate; tool"):
        assert a.host("bash", "-ec", command).stdout == f"{a / 'src/mine.py'}\n", command
    assert a.git("status", "--porcelain") == ""
    assert a.run(".venv/bin/tool").stdout == "/berth/workspace/src/mine.py\n"


def test_one_line_after_an_install_says_how_to_get_it_out(node):
    assert node.run("npm", "install").notices.count("`berth export node_modules`") == 1
    assert node.run("true").notices == ""


def test_init_exports_what_an_editor_needs(node):
    node.berth("init")
    node.berth("trust", "--yes")
    assert "berth export" not in node.run("npm", "install").notices
    assert node.host("node", "node_modules/dep").stdout == "1\n"
