"""Installed dependencies come to any command of a new checkout, if its sources call for them."""

import json
import zipfile

import pytest

from process import FAILURE
from steps import adopted, printed, run

# Prints the version of the installed dependency.
USE = "node node_modules/dep"


def node_project(site, **scripts):
    files = {".gitignore": "node_modules\n", "schema": "committed\n",
             ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n"
                       "loglevel=silent\ninstall-links=true\n",
             "package.json": json.dumps({"name": "app", "dependencies": {"dep": "file:v1"},
                                         "scripts": {"test": USE, **scripts}})}
    for version in (1, 2):
        files[f"v{version}/package.json"] = json.dumps({"name": "dep", "version": f"{version}.0.0"})
        files[f"v{version}/index.js"] = f"console.log('{version}')\n"
    checkout = site.repository("a", files)
    checkout.host("npm", "install", "--package-lock-only", "--ignore-scripts")
    checkout.commit()
    return checkout


@pytest.fixture
def a(site):
    return node_project(site)


def test_any_command_gets_them_without_what_others_left_there(a):
    run(a, "npm install --no-fund", "mkdir node_modules/.cache", "touch node_modules/.cache/left")
    for name, line in (("b", "npm test"), ("c", USE)):
        checkout = a.worktree(name)
        result = run(checkout, line)
        assert (result.stdout, adopted(result)) == ("1\n", ["npm install"])
        assert "(npm install)" in result.messages[0]
        assert not checkout.holds("node_modules/.cache/left")


def test_each_lock_file_gets_its_own(a):
    run(a, "npm ci")
    b = a.worktree("b")
    run(b, "npm install dep@file:v2")
    b.commit()
    assert printed(b.worktree("c"), USE) == "2"
    assert printed(a.worktree("d"), USE) == "1"


def test_package_added_by_name_comes_once_the_sources_record_it(a):
    run(a, "npm ci", "npm install dep@file:v2")
    a.commit()
    assert printed(a.worktree("b"), USE) == "2"


def test_another_lock_file_gets_none_and_is_told_what_to_run(a):
    run(a, "npm ci")
    b = a.worktree("b")
    b.host("npm", "install", "--package-lock-only", "dep@file:v2")
    assert "run `npm ci` first" in run(b, USE, status=FAILURE).notices
    assert not b.holds("node_modules")


def test_checkouts_own_from_another_lock_file_are_warned_about(a):
    run(a, "npm ci")
    b = a.worktree("b")
    assert "lock" not in run(b, USE).notices
    b.edit("package-lock.json", "1.0.0", "1.0.1")
    assert "come from another package-lock.json" in run(b, USE).notices


def test_source_that_an_install_script_read_is_an_input(site):
    a = node_project(site, postinstall="cp -n schema node_modules/client")
    a.write("schema", "edited\n")
    assert printed(a, "npm install", "cat node_modules/client") == "edited"
    assert printed(a.worktree("b"), "npm install", "cat node_modules/client") == "committed"


def test_virtual_environment_comes_with_its_packages(site):
    wheel = "dep-1-py3-none-any.whl"
    a = site.repository("a", {".gitignore": "/.venv\n", "requirements.txt": f"./{wheel}\n"})
    with zipfile.ZipFile(a.write(wheel, ""), "w") as archive:
        archive.writestr("dep.py", "print('imported')\n")
        archive.writestr("dep-1.dist-info/METADATA",
                         "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        archive.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("dep-1.dist-info/RECORD", "")
    a.commit()
    run(a, "python3 -m venv .venv", ".venv/bin/pip install --no-index -r requirements.txt")
    assert printed(a.worktree("b"), ".venv/bin/python -m dep") == "imported"
