"""git inside agrees with the host's git, whatever its settings and whichever hook runs it."""

import pytest

from checks import check_sh
from harness import BERTH, GIT, Checkout
from repositories import shallow_clone, submodule

STATE = "git status --porcelain; git describe --dirty --always"
COMMIT = "cd $(mktemp -d); git init -q; git commit -qm x --allow-empty; git log --format='%an %ae'"


def assert_agrees(checkout, script=STATE, **options):
    inside = checkout.sh(script, **options)
    assert inside.stdout == checkout.host("sh", "-ec", script).stdout
    assert "error:" not in inside.stderr
    return inside.stdout


def assert_clean(checkout, **options):
    assert assert_agrees(checkout, **options) == checkout.git("describe", "--always") + "\n"


def add_hook(checkout, name, script):
    checkout.write(checkout.git("rev-parse", "--git-path", f"hooks/{name}"),
                   f"#!/bin/sh -e\n{script}\n")


def split(project):
    project.git("config", "core.splitIndex", "true")
    return project


@pytest.mark.parametrize("shape, flags", [
    (split, ""), (lambda project: project.worktree("b"), ""), (submodule, ""),
    (lambda project: project, "--live"), (lambda project: project.worktree("b"), "--live")])
def test_hook_sees_what_is_being_committed(project, shape, flags):
    checkout = shape(project)
    log = project.site.root / "log"
    staged = "git diff --cached --name-only"
    add_hook(checkout, "pre-commit",
             f"{staged} >{log}; cd docs; {BERTH} run -q {flags} -- {staged} >>{log}")
    for turn, (how, names) in enumerate([("-a", "main.c\nnew\n"), ("main.c", "main.c\n"),
                                         ("--amend -a", "main.c\nnew\n")]):
        checkout.populate({"main.c": f"{turn}\n", "new": f"{turn}\n"}).git("add", "new")
        checkout.git("commit", "-m", "Next", *how.split())
        assert log.read_text() == names * 2


@pytest.mark.parametrize("shape", [lambda project: project, lambda project: project.worktree("b")])
def test_hook_reads_the_message(project, shape):
    checkout, log = shape(project), project.site.root / "log"
    add_hook(checkout, "commit-msg", f'{BERTH} run -q -- cat "$1" >{log}')
    checkout.git("commit", "--allow-empty", "-m", "Words")
    assert log.read_text() == "Words\n"
    checkout.sh("test ! -e .git/COMMIT_EDITMSG")


def test_hook_knows_of_a_merge(project):
    other = project.git("commit-tree", "-p", "HEAD", "-m", "Other", "HEAD^{tree}")
    project.git("merge", "--no-ff", "--no-commit", other)
    add_hook(project, "pre-commit", f"{BERTH} run -q -- git rev-parse --verify MERGE_HEAD")
    project.git("commit", "-m", "Merge")


def test_names_of_files_and_branches_are_the_hosts(project):
    project.git("config", "--global", "init.defaultBranch", "trunk")
    project.git("config", "--global", "core.quotePath", "false")
    project.write("ü", "")
    assert_agrees(project, "git status -s; cd $(mktemp -d); git init -q; git branch --show-current")


def test_hooks_index_is_not_taken_for_another_repositorys(site, project):
    library = submodule(project)
    parent = Checkout(site, library.path.parent)
    run = f"{BERTH} run -q --"
    add_hook(parent, "pre-commit", f"""{run} git -C library status --porcelain
                                       cd library; {run} git status --porcelain
                                       cd {project.path}; {run} git status --porcelain; echo end""")
    parent.write("README", "edited\n")
    assert parent.host(*GIT, "commit", "-qam", "Next").stderr == "end\n"


@pytest.mark.parametrize("bare", [True, False])
def test_hook_of_a_push_sees_the_objects_in_quarantine(project, bare):
    remote = project.clone("a:b", "--no-local", *["--bare"] * bare)
    log = project.site.root / "log"
    script = f"read -r _ new _; {BERTH} check --git $new -- sh -c 'cat new; git show :new' >{log}"
    for flags in [] if bare else ["", "--live"]:
        script += f"; (cd ..; {BERTH} run {flags} -- git show $new:new) >>{log}"
    add_hook(remote, "pre-receive", script)
    project.populate({"new": "pushed\n"}).commit()
    project.git("push", remote.path, "main:topic")
    assert log.read_text() == "pushed\n" * (2 if bare else 4)


def test_large_files_are_clean_until_they_change(project):
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.populate({"a b.bin": "payload\n", "empty.bin": "", "large.bin": "x\0" * 70000}).commit()
    project.write("pointer.bin", project.git("show", ":large.bin") + "\n")
    project.commit()
    project.host("touch", "large.bin")
    assert_clean(project)
    assert_clean(project, flags="--backend landlock")
    project.host("touch", "-d", "2001-01-01", "large.bin")
    assert_clean(project, flags="--live")
    changed = assert_agrees(project, "echo PAYLOAD >'a b.bin'; git diff")
    assert "+oid sha256:" in changed


def test_other_clean_filter_is_stood_in_for_and_never_run(site, project):
    ran = site.root / "ran"
    project.git("config", "filter.my.rot.clean", f"touch {ran}; tr a-z n-za-m")
    project.git("config", "filter.my.rot.required", "true")
    project.populate({".gitattributes": "*.key filter=my.rot\n", "it's.key": "one\n",
                      "docs/b.key": "two\n", "c.key": "six\n"}).commit()
    ran.unlink()
    assert project.sh("git status --porcelain").stdout == ""
    project.write("c.key", "ten\n")
    changed = project.sh("echo one >docs/b.key; git status --porcelain").stdout
    assert not ran.exists()
    assert changed == project.host("git", "status", "--porcelain").stdout != ""


@pytest.mark.parametrize("version", ["2", "4"])
def test_index_follows_changes_that_keep_each_blob(project, version):
    project.git("update-index", "--index-version", version)
    project.write("z-empty", "")
    project.git("add", "-N", "z-empty")
    assert_agrees(project)
    project.git("add", "z-empty")
    assert_agrees(project)
    project.git("config", "core.autocrlf", "true")
    (project / "main.c").unlink()
    project.git("checkout", "main.c")
    assert "\r" in project.read("main.c") and "main.c" not in assert_agrees(project)


def test_sparse_index_is_clean(project):
    project.git("sparse-checkout", "set", "--sparse-index", "elsewhere")
    assert_clean(project)
    assert_agrees(project, "git ls-files -t; git sparse-checkout list")


def test_users_own_attributes_and_ignore_rules_count(site, project):
    site.home.populate({".config/git/attributes": "*.txt eol=crlf\n", "ignore": "*.tmp\n"})
    project.git("config", "--global", "core.excludesFile", "~/ignore")
    project.git("config", "core.fileMode", "false")
    project.write(".git/info/attributes", "*.id ident\n")
    project.populate({"a.txt": "a\r\n", "a.id": "$Id: 1 $\n"}).commit()
    (project / "main.c").chmod(0o755)
    project.sh("touch made.tmp")
    assert_clean(project)


def test_ignore_file_in_the_checkout_is_not_followed_out_of_it(site, project):
    project.git("config", "core.excludesFile", project / "rules")
    project.symlink("rules", site.home.write("secret", "CANARY\n"))
    assert project.sh("grep -Rl CANARY .git || echo none").stdout == "none\n"


def test_user_is_known_and_nothing_else(site, project):
    site.home.write(".gitconfig", '[User]\r\n\tName = "A \\"B\\" C" ; me\r\n\temail=a@b.invalid\n'
                    '\tsigningKey = CANARY\n[http]\n\textraHeader = CANARY\n[x]\nname = CANARY\n')
    user = assert_agrees(project, COMMIT)
    for flags in "--live", "--backend landlock", "--backend shim":
        assert project.sh(COMMIT, flags=flags).stdout == user
    assert site.directory("plain").sh(COMMIT).stdout == user
    assert check_sh(project, COMMIT).stdout == "berth berth@berth.invalid\n"
    assert "CANARY" not in project.sh("git config -l; env; cat $GIT_CONFIG_SYSTEM").stdout
    own = COMMIT.replace("git commit", "git config user.name Own; git commit")
    assert project.sh(own).stdout == "Own a@b.invalid\n"
    assert project.sh(COMMIT, env={"GIT_AUTHOR_NAME": "Env"}).stdout == "Env a@b.invalid\n"
    site.home.write("work", "[user]\nemail = a@work.invalid\n")
    project.git("config", "--global", "include.path", "work")
    assert "a@work.invalid" in assert_agrees(project, COMMIT)


def test_submodule_update_has_nothing_to_do(site, project):
    top = site.repository("top", {"README": "top\n"})
    top.git("submodule", "add", "--name", 'a.b "c"', submodule(project).path.parent, "parent")
    top.git("submodule", "add", project.path, "optional")
    top.git("config", "-f", ".gitmodules", "submodule.optional.update", "none")
    top.commit()
    clone = top.clone("b")
    clone.git("submodule", "update", "--init", "--recursive")
    clone.git("config", 'submodule.a.b "c".url', "https://u:CANARY@example.invalid/?CANARY")
    assert_agrees(clone, "git submodule update --init --recursive; git submodule status")
    assert "CANARY" not in clone.sh("git config -l").stdout


def test_ref_to_a_missing_object_stops_nothing(project):
    project.write(".git/refs/heads/lost", "1" * 40 + "\n")
    assert_clean(project)
    check_sh(project, "git log", flags="--git")
    project.git("symbolic-ref", "HEAD", "refs/heads/lost")
    assert_agrees(project, "git rev-parse HEAD main")


def test_jujutsu_directory_is_no_source(site, project):
    for checkout in project, site.directory("plain"):
        checkout.write(".jj/repo/config.toml", "mine\n")
        assert not checkout.holds(".jj")
        checkout.sh("mkdir .jj; echo planted >.jj/new")
        assert checkout.files(".jj") == ["repo/config.toml"]


def test_shallow_clones_that_differ_in_credentials_are_one_project(project):
    project.commit()
    urls = ["ci:one@example.invalid/a", "ci:t@o@example.invalid/a", "example.invalid/a",
            "example.invalid/b@example.invalid/a"]
    seen = [shallow_clone(project, f"c{i}", f"https://{url}").sh(
        "echo >>/pool/f; wc -l </pool/f", flags="--shared-volume pool:/pool").stdout
        for i, url in enumerate(urls)]
    assert seen == ["1\n", "2\n", "3\n", "1\n"]
