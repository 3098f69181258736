"""What is installed beside the program: helpers, manual pages, completions. And first contact."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import BERTH

PREFIX = Path(BERTH).parent.parent


def commands(directory, *words):
    return re.findall(r"^  (\w+) {2,}[A-Z]", directory.berth(*words, "--help").stdout, re.M)


def test_moved_installation_does_the_main_job(site, project):
    moved = site.root / "moved-prefix"
    for part in "bin", "lib/berth":
        shutil.copytree(PREFIX / part, moved / part, ignore=lambda _, names: [
            name for name in names if part == "bin" and not name.startswith("berth")])
    berth = site.root.symlink("links/berth", moved / "bin/berth")
    remote = f"--remote=file://{site.root / 'remote'}"
    project.host(berth, "run", "--push", remote, "make")
    project.host(berth, "record", "write", "notes/a", input="noted\n")

    result = project.clone("b").host(berth, "run", "--backend=shim", remote, "make",
                                     env={"BERTH_HOME": site.root / "other"})
    assert "warm from snapshot" in result.stderr and "cc " not in result.stdout
    assert project.host(berth, "run", "--record=notes", "cat",
                        "/berth/record/notes/a").stdout == "noted\n"


def test_each_command_has_a_page_with_its_options(plain):
    names = [[name] for name in commands(plain)]
    names += [["record", name] for name in commands(plain, "record")]
    assert ["run"] in names and ["record", "write"] in names
    for words in [[], *names]:
        (page,) = PREFIX.glob(f"share/man/man1/{'-'.join(['berth', *words])}.1*")
        shown = plain.host("man", "--warnings", "-l", page, env={"MANWIDTH": "300"})
        text = plain.berth(*words, "--help").stdout
        if "--help-all" in text:
            text = plain.berth(*words, "--help-all").stdout
        options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M))
        assert shown.stderr == "" and options - {"--help"} <= set(shown.stdout.split()), page
    assert list(PREFIX.glob("share/man/man5/berth.yaml.5*"))


def complete_in_bash(directory, line):
    script = ('source "$0"; read -ra COMP_WORDS <<<"$1"; [[ $1 != *" " ]] || COMP_WORDS+=(""); '
              'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _berth berth; echo "${COMPREPLY[@]}"')
    return directory.host("bash", "-c", script, PREFIX / "share/bash-completion/completions/berth",
                          line).stdout


def complete_in_fish(directory, line):
    return directory.host("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                          PREFIX / "share/fish/vendor_completions.d/berth.fish", line).stdout


def complete_in_zsh(directory, line):
    """zsh completes only in its line editor."""
    (function,) = PREFIX.glob("share/zsh/*/_berth")
    shell = directory.spawn("zsh", "-f", terminal=True, env={"TERM": "dumb"})
    shell.send(f"autoload -U compinit; compinit -u -D; autoload {function}; compdef _berth berth; "
               "PS1=ready'> '\n").expect("ready> ")
    shell.send(f"{line}\t\x01print -r BEGIN''S \x05 END''S; exit\n").expect("BEGINS")
    return shell.read_until("ENDS")


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
def test_completion(site, plain, complete):
    site.env["PATH"] = f"{PREFIX / 'bin'}:{site.env['PATH']}"
    for line, word in {"berth expl": "explain", "berth run --backe": "--backend",
                       "berth run --backend la": "landlock", "berth record mo": "mount",
                       "berth run --net -- sha256s": "sha256sum"}.items():
        assert word in complete(plain, line).split(), line


@pytest.mark.parametrize("words, advice, status", [
    (["rnu"], "'berth run'", 2), (["Check"], "'berth check'", 2),
    (["make"], "'berth run -- make'", 2), (["record", "lst"], "'berth record list'", 2),
    (["xyzzy-plugh"], "'berth --help'", 2), (["run", "--tiemout=1", "true"], "--timeout?", 125)])
def test_slips_get_advice(plain, words, advice, status):
    assert advice in plain.berth(*words, status=status).stderr


@pytest.mark.parametrize("name, backend", [("a", "namespaces"), ('b "c" \\d', "landlock")])
def test_exported_compile_commands_name_the_checkout(site, name, backend):
    checkout = site.repository(name, {
        "include/one.h": "#define ONE 1\n",
        "main.c": '#include "one.h"\nint main(void) { return ONE; }\n',
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(app C)\n"
                          "add_executable(app main.c)\ninclude_directories(include)\n"
                          'add_compile_definitions(OTHER="/x/berth/workspace")\n'})
    checkout.run("cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                 flags=f"--backend {backend} --export build/compile_commands.json")
    checkout.run("cmake", "-B", "build", flags=f"--backend {backend}")
    assert checkout.git("status", "--porcelain") == ""
    (entry,) = json.loads(checkout.read("build/compile_commands.json"))
    assert entry["file"] == str(checkout / "main.c")
    assert entry["directory"] == str(checkout / "build")
    assert "/x/berth/workspace" in entry["command"]
    checkout.host("sh", "-c", f"{entry['command']} -fsyntax-only", cwd="build")
