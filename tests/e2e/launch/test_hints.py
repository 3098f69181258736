"""Hints need evidence, and the flag that one names makes the command work."""

import re

import pytest

from harness import BERTH, both_stages_and_shim
from process import FAILURE

DESKTOP = {"SHELL": "/bin/bash", "EDITOR": "vi", "DISPLAY": ":0", "XDG_RUNTIME_DIR": "/run/user/1",
           "GITHUB_TOKEN": "value", "OUT": "value", "UNUSED": "value"}


def flag(result):
    """The flag in the one hint of a run."""
    [found] = re.findall(r"^berth: .* add (--.*)$", result.notices, re.M)
    return found


def make_project(site, makefile, files=None):
    return site.repository("a", {"Makefile": makefile, ".gitignore": "config.mk\n/local\n.env\n",
                                 **(files or {})})


@pytest.mark.parametrize("flags", ["", "-q --live"])
@pytest.mark.parametrize("lines", ["ifdef WITH_FOO\nX = $(value WITH_FOO)\nendif",
                                   "WITH_FOO ?= no\nX = $(value WITH_FOO)", "X = $(WITH_FOO)"])
def test_variable_in_a_makefile_is_named_once(site, lines, flags):
    project = make_project(site, lines + "\nall:\n\t@echo $(X)\n")
    env = {"WITH_FOO": "sesame"}
    first = project.run("make", env=env, flags=flags)
    assert "sesame" not in first.stdout + first.stderr
    assert project.run("make", env=env, flags=flags).notices == ""
    assert project.run("make", env=env, flags=f"{flags} {flag(first)}").stdout == "sesame\n"


def test_variable_in_a_cmake_file(site):
    project = site.repository("a", {".gitignore": "/build\n", "CMakeLists.txt": (
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n"
        'message(STATUS "<$ENV{SDK_DIR}${OUT}>")\n')})
    env = {"SDK_DIR": "sdk", **DESKTOP}
    first = project.run("cmake", "-B", "build", env=env)
    assert "<sdk>" in project.run("cmake", "-B", "build", env=env, flags=flag(first)).stdout


def test_variable_in_a_message_is_named_at_each_failure(text):
    script, env = 'echo "${API_TOKEN:?}"', {"API_TOKEN": "sesame"}
    for _ in range(2):
        failed = text.sh(script, env=env, status=2)
        assert flag(failed) == "--env API_TOKEN" and "sesame" not in failed.stderr
    assert text.sh(script, env=env, flags=flag(failed)).stdout == "sesame\n"
    assert text.sh(script, status=2).notices == ""


def test_no_hint_without_evidence(site):
    project = make_project(site, (
        "OUT = out\n# ifdef UNUSED\n-include absent.mk\nall:\n"
        "\t@echo $(HOME) $(SHELL) $(EDITOR) $$DISPLAY $(OUT) $(GITHUB_TOKEN) $(GIVEN) .env\n"
        "bad:\n\t@echo local error >&2; rm gone; cat ./gone\n"), {"gone": ""})
    project.populate({".env": "", "local/x": "", "config.mk": ""})
    env = {"GIVEN": "1", **DESKTOP}
    assert project.run("make", "GIVEN=2", env=env).notices == ""
    assert project.run("make", "GIVEN=2", "bad", env=env, status=2).notices == ""
    assert project.run("false", env=env, status=1).notices == ""


@both_stages_and_shim
def test_ignored_file_that_a_makefile_includes(site):
    project = make_project(site, "-include config.mk\nall:\n\t@echo $(X)\n")
    project.write("config.mk", "X = fast\n")
    first = project.run("make")
    assert first.stdout == "\n"
    followed = project.run("make", flags=flag(first))
    assert (followed.stdout, followed.notices) == ("fast\n", "")


@pytest.mark.parametrize("cwd, name", [(".", ".env"), ("sub", "../local/it's here/x")])
def test_ignored_file_in_a_message(site, cwd, name):
    project = make_project(site, "", {"sub/file": ""})
    project.populate({".env": "found\n", "local/it's here/x": "found\n"})
    failed = project.run("cat", name, cwd=cwd, status=1)
    assert project.run("cat", name, cwd=cwd, flags=flag(failed)).stdout == "found\n"


def test_sibling_directory(site, data):
    project = make_project(site, "all: ../data/sub/file\n\t@cat $<\n")
    failed = project.run("make", status=2)
    assert flag(failed) == "--ro ../data/sub"
    assert project.run("make", flags=flag(failed)).stdout == "content\n"


def test_file_in_the_home_that_a_makefile_includes(site):
    project = make_project(site, "-include $(HOME)/sdk/rules.mk\nall:\n\t@echo $(X)\n")
    site.home.write("sdk/rules.mk", "X = sdk\n")
    followed = project.run("make", flags=flag(project.run("make")))
    assert (followed.stdout, followed.notices) == ("sdk\n", "")


@pytest.mark.parametrize("flags", ["", "--live", "--backend landlock"])
def test_host_file_in_a_message(text, data, flags):
    name = data.write("two words/file", "found\n")
    failed = text.run("cat", name, flags=flags, status=1)
    assert text.run("cat", name, flags=f"{flags} {flag(failed)}").stdout == "found\n"


def test_message_on_a_terminal_and_after_much_output(text, data):
    script = f"seq 30000 >&2; cat {data / 'file'}"
    assert flag(text.sh(script, status=1)) == f"--ro {data.path}"
    assert f"add --ro {data.path}" in text.sh(script, status=1, terminal=True).stdout


def test_protected_and_denied_paths_are_not_suggested(site, text, data):
    plain = site.home.write("sdk/file", "")
    text.symlink("out", site.home / ".ssh")
    data.symlink("link", site.home / ".ssh")
    text.write(".env", "")
    names = [site.home.write(".ssh/config", ""), site.home.write(".hidden/file", ""),
             site.home.path, site.root.path, site.root / "store/checkouts", "out/config",
             data / "link/config", data / "sub/file", data.write("server.pem", ""), ".env",
             f"/{data.path}/sub/file", "/berth/home/.ssh/config"]

    def complain(*paths):
        script = 'printf "%s: No such file or directory\\n" "$@" >&2; exit 1'
        return text.run("sh", "-c", script, "sh", *paths, status=1,
                        flags=f"--deny {data / 'sub'} --deny .env")

    assert complain(*names).notices == ""
    assert flag(complain(*names, plain)) == f"--ro {plain.parent}"


@pytest.mark.parametrize("flags", ["", "-q --live", "--backend shim"])
@pytest.mark.parametrize("program, name", [("install -D", "new/bin/a"), ("cp", "copy")])
def test_output_outside_the_checkout(text, data, program, name, flags):
    """It is lost in the private /var/tmp, or cannot be written."""
    script = f"{program} a {data / name} || :"
    first = text.sh(script, flags=flags)
    assert not (data / name).exists()
    assert text.sh(script, flags=f"{flags} {flag(first)}").notices == ""
    assert data.read(name) == "v1\n"


@pytest.mark.parametrize("argv", [["make"], ["install", "-D", "Makefile", "/mnt/prefix/bin/a"]])
def test_install_where_not_even_the_top_directory_is_inside(site, argv):
    project = make_project(site, "prefix = /mnt/prefix\nall:\n"
                                 "\t@mkdir -p $(prefix)/bin; cp Makefile $(prefix)/bin/a\n")
    site.mount("mount -t tmpfs none /mnt")
    failed = project.run(*argv, status=FAILURE)
    assert flag(failed) == "--rw /mnt/prefix"
    project.run(*argv, flags=flag(failed))
    project.host("cmp", "Makefile", "/mnt/prefix/bin/a")


@pytest.mark.parametrize("argv", [["cmake", "-B"], ["meson", "setup"]])
def test_build_directory_beside_the_checkout(site, argv):
    project = site.repository("a", {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n",
        "meson.build": "project('p')\n"})
    failed = project.run(*argv, "../build", status=FAILURE)
    assert flag(failed) == "--rw ../build"
    project.run(*argv, "../build", flags=flag(failed))
    assert site.root.files("build")


def test_write_to_a_read_only_grant(text, data):
    failed = text.run("touch", data / "sub/new", flags=f"--ro {data.path}", status=1)
    text.run("touch", data / "sub/new", flags=f"--ro {data.path} {flag(failed)}")
    assert (data / "sub/new").exists()


def test_scratch_files_are_no_loss(text):
    assert text.sh("echo 1 >/tmp/x; cat /tmp/x").notices == ""
    assert text.run("env", "TMPDIR=/tmp", "sh", "-c", 'rm "$(mktemp)"').notices == ""
    assert text.run("echo", "/tmp/unwritten").notices == ""
    assert "'/tmp/x' is lost" in text.sh("echo 1 >/tmp/x").notices


@both_stages_and_shim
def test_background_processes_are_named(text):
    script = """cp /bin/sh "$0"; mkfifo out; "$0" -c 'echo >out; sleep 60; :' & read _ <out
                rm out "$0" """
    assert "'x\\x1b[2J'" in text.run("sh", "-c", script, "./x\x1b[2J").notices
    assert text.sh("true & wait").notices == ""
    assert "background" not in text.run("true", terminal=True).stdout


@pytest.mark.parametrize("flags", ["", "-q --live"])
def test_write_to_git(text, flags):
    for checkout in text, text.worktree("b"):
        checkout.write("a", "v2\n")
        failed = checkout.run("git", "add", "a", flags=flags, status=128)
        assert "could not write to .git" in failed.notices
        assert checkout.run("git", "status", flags=flags).notices == ""


def test_write_to_gits_config_needs_the_host(text):
    assert "outside berth" in text.run("git", "config", "a.b", "c", status=FAILURE).notices


def test_directory_that_a_tool_is_told_to_search(site, text):
    prefix = site.home.write(".sdk/lib/pkgconfig/a.pc", "").parents[2]
    env = {"PKG_CONFIG_PATH": f"/usr/lib/pkgconfig:{prefix}/lib/pkgconfig",
           "CFLAGS": f"-I/missing -fdebug-prefix-map={prefix}/lib=."}
    assert flag(text.run("true", env=env)) == f"--ro {prefix}"
    assert text.run("true", env=env).notices == ""
    local = site.home.mkdir(".local/include").parent
    env = {"PKG_CONFIG_PATH": f"{local}/lib/pkgconfig"}
    assert flag(text.run("true", env=env)) == f"--ro {local}/include"
    assert flag(text.run("false", f"-L{prefix}/lib", status=1)) == f"--ro {prefix}/lib"
    assert text.run("false", f"-L{prefix}/lib", flags=f"--ro {prefix}", status=1).notices == ""


def test_program_on_path_that_is_named_from_the_home(site, text):
    tool = site.home.write("bin/tool", "#!/bin/sh\necho ran\n")
    env = {"PATH": f"{tool.parent}:{site.env['PATH']}"}
    failed = text.sh("~/bin/tool", env=env, status=127)
    assert text.sh("~/bin/tool", env=env, flags=flag(failed)).stdout == "ran\n"


def test_interpreter_in_a_virtual_environment(site, text):
    venv = site.home.write("venv/pyvenv.cfg", "home = /usr/bin\n").parent
    site.home.symlink("venv/bin/python", "/usr/bin/python3")
    text.write("tool", f"#!{venv}/bin/python\nimport sys; print(sys.prefix)\n")
    failed = text.run("./tool", status=127)
    assert text.run("./tool", flags=flag(failed)).stdout == f"{venv}\n"


def test_install_into_a_prefix_on_path(site, text):
    bin = site.home.mkdir(".local/bin")
    env = {"PATH": f"{bin}:{site.env['PATH']}", "PREFIX": str(bin.parent)}
    script = "install a $PREFIX/bin/a"
    failed = text.sh(script, env=env, status=1)
    assert "drop" not in failed.notices
    text.sh(script, env=env, flags=f"--rw {site.home.path}", status=1)
    text.sh(script, env=env, flags=flag(failed))
    assert (bin / "a").exists()


def test_missing_history_is_mentioned_only_to_git(text):
    assert "history" in text.run("git", "log", flags="--deny a", status=128).notices
    assert text.run("false", flags="--deny a", status=1).notices == ""


def test_check_gives_no_hints(text, data):
    result = text.host(BERTH, "check", "HEAD", "--", "cat", data / "file", status=1)
    assert "No such file" in result.stderr and "--ro" not in result.stderr
