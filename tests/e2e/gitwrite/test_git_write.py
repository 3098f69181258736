"""--git-write: what git does inside reaches the host as in a plain clone, or is saved."""

import json
import random
import time

import pytest

from harness import BERTH, Checkout, NODE_TOOLS
from process import FAILURE
from projects import TEXT

WRITE = "--git-write"
COMMIT = "echo inside >a; git commit -qam inside"
LINT_STAGED = NODE_TOOLS / "lib/node_modules/lint-staged/bin/lint-staged.js"


@pytest.fixture(autouse=True)
def user(site):
    site.home.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n")


def write(checkout, script, flags="", **options):
    return checkout.sh(script, flags=f"{WRITE} {flags}", **options)


def saved(checkout):
    """The subject of each commit under refs/berth/RUN/, by its name there."""
    lines = checkout.git("for-each-ref", "--format=%(refname:lstrip=3) %(subject)", "refs/berth")
    return dict(line.split(" ", 1) for line in lines.splitlines())


def saved_file(checkout, name, path):
    ref = checkout.git("for-each-ref", "--format=%(refname)", f"refs/berth/*/{name}")
    return checkout.git("show", f"{ref}:{path}")


def subject(checkout, name="HEAD"):
    return checkout.git("log", "-1", "--format=%s", name)


def status(checkout):
    return checkout.host("git", "status", "--porcelain").stdout


def test_commit_in_a_worktree(text):
    text.git("worktree", "add", "-qb", "task", "../b")
    other, before = Checkout(text.site, text.site.root / "b"), text.git("rev-parse", "HEAD")
    result = write(other, "echo v2 >a; git mv Makefile GNUmakefile; git commit -qam inside")
    assert other.git("log", "-1", "--format=%s %an", "task") == "inside Tester"
    other.git("diff-index", "--quiet", "HEAD")
    assert status(other) == status(text) == ""
    other.git("fsck", "--strict")
    assert result.report["git_write"] == {"saved": [], "dropped": [], "moved": [
        {"name": "refs/heads/task", "from": before, "to": other.git("rev-parse", "HEAD")},
        {"name": "index", "from": None, "to": None}]}
    assert not list(text.site.root.path.glob("store/git/*"))


def test_masks_of_denied_paths_are_not_added(text):
    text.write(".git/info/exclude", "mine")
    text.write("keys/k", "secret\n")
    result = write(text, "echo x | tee mine >new; git add -A && git commit -qm inside",
                   "--deny secret --deny keys --deny 'not there '")
    assert text.git("show", "--format=", "--name-only") == "new" and "dropped" not in result.notices


def test_hint_names_the_flag_and_the_key_needs_trust(text):
    assert "add --git-write" in text.sh(COMMIT, status=128).stderr
    assert "add --git-write" in text.run("git", "stash", status=FAILURE).stderr
    assert WRITE not in text.sh(COMMIT, flags="--live", status=128).stderr
    text.write("berth.yaml", "git_write: true\n")
    text.sh(COMMIT, status=125)
    text.berth("trust", "--yes")
    assert json.loads(text.berth("policy", "--json").stdout)["git_write"]["allowed"]
    assert "Git: may move" in text.berth("policy").stdout
    text.sh(COMMIT)
    assert subject(text) == "inside"


@pytest.mark.parametrize("args, cause", [
    ("run --live", "--live"), ("run --deny a", "deny"), ("run --backend landlock", "namespaces"),
    ("check HEAD", "a check never")])
def test_refusals(text, args, cause):
    result = text.berth(*args.split(), WRITE, "--", "true", status=125)
    assert cause in result.stderr and "git_write" in result.stderr


OPERATIONS = [
    "echo {n} >>{file}", "echo {n} >>{file}; git add {file}", "git add -A; git commit -qm c{n}",
    "echo {n} >{file}; git add -A; git commit -qm c{n}", "git commit -q --amend -m a{n}",
    "git rm -qf {file}", "git stash -q", "git stash -qu -m s{n}", "git stash pop -q",
    "git stash drop -q", "git checkout -qb b{n}", "git branch k{n}", "git reset -q HEAD~",
    "git reset -q --hard", "echo {n} >n{n}; git add -N n{n}", "chmod +x {file}; git add {file}",
    "git checkout -q --detach", "git gc -q", "git update-index --index-version 4",
    "git revert --no-edit HEAD", "ln -s a l{n}; git add l{n}",
]
PICTURE = """git symbolic-ref -q HEAD; git show-ref --head --heads; git ls-files -s
    git status --porcelain=2; git stash list --format='%H %gs'; git reflog --format='%H %gs'
    git diff; git fsck --no-dangling 2>&1"""


@pytest.mark.parametrize("seed, init", [(1, "sha1"), (2, "sha256"), (3, "sha1")])
def test_random_operations_match_a_plain_clone(site, seed, init):
    dates = {f"GIT_{who}_DATE": f"{int(time.time())} +0000" for who in ("AUTHOR", "COMMITTER")}
    site.env.update(dates)
    ours = site.repository("a", {"a": "1\n", "b c": "2\n", "d/e": "3\n"}, f"--object-format={init}")
    ours.host("cp", "-a", ".", "../plain")
    plain, dice = Checkout(site, site.root / "plain"), random.Random(seed)
    for turn in range(4):
        script = "\n".join(dice.choice(OPERATIONS).format(
            n=f"{turn}{i}", file=dice.choice(["a", "'b c'", "f"])) for i in range(6))
        plain.host("sh", "-c", script + "\ntrue")
        ours.run("sh", "-c", script + "\ntrue", flags=f"{WRITE} --env 'GIT_*_DATE'")
        found, expected = (side.host("sh", "-c", PICTURE).stdout for side in (ours, plain))
        assert found == expected, script


def test_other_refs_are_saved_and_settings_dropped(text):
    text.git("branch", "other")
    text.git("branch", "doomed")
    config = text.read(".git/config")
    result = write(text, f"""{COMMIT}; git branch -f other; git branch -D doomed; git tag v1
        git notes add -m note; git branch "it's\\$(x)"; git config core.fsmonitor ./planted
        echo true >.git/hooks/post-commit; git update-index --assume-unchanged Makefile""")
    assert set(saved(text)) == {"heads/other", "tags/v1", "notes/commits"}
    assert subject(text, "main") == subject(text, "it's$(x)") == "inside"
    assert subject(text, "other") == subject(text, "doomed") != "inside"
    assert text.read(".git/config") == config and not (text / ".git/hooks/post-commit").exists()
    assert text.git("ls-files", "-v", "Makefile") == "H Makefile"
    for words in "config, hooks/post-commit", "deletion of refs/heads/doomed", "/tags/v1'":
        assert words in result.stderr


def test_switching_branches(text):
    text.git("branch", "free")
    text.git("worktree", "add", "-qb", "taken", "../b")
    write(text, "git switch -q free")
    assert text.git("branch", "--show-current") == "free"
    assert "another worktree" in write(text, "git switch -q taken", status=125).stderr
    assert text.git("branch", "--show-current") == ""
    write(text, f"git switch -q main; {COMMIT}", status=125)
    assert (subject(text), saved(text), status(text)) == ("inside", {"heads/main": "inside"}, "")
    assert subject(text, "main") != "inside"


def test_branch_that_clashes_with_the_hosts_holds_nothing_else_back(text):
    text.host("sh", "-ec", "git branch one; git branch two/x")
    result = write(text, f"{COMMIT}; git branch -D one two/x; git branch one/x; git branch two; "
                   "git branch on", status=125)
    assert (subject(text, "main"), subject(text, "on"), status(text)) == ("inside", "inside", "")
    assert set(saved(text)) == {"heads/one/x", "heads/two"} and "fatal" not in result.stderr


def test_hosts_intent_to_add_gives_way(text):
    text.write("new", "1\n")
    run = text.paused("git add new; git commit -qm inside", flags=WRITE)
    text.git("add", "-N", "new")
    run.finish("\n")
    assert (subject(text), status(text)) == ("inside", "")


def test_committed_intermediate_is_named(text):
    assert "tracks 'out/a.o'," in write(text, "make; git add -f out; git commit -qm out").stderr
    text.git("restore", "out/a.o")
    assert status(text) == ""


def test_first_commit(site):
    checkout = site.directory("a", TEXT)
    checkout.git("init", "-q")
    write(checkout, "git add .; git commit -qm first")
    assert (subject(checkout, "main"), status(checkout)) == ("first", "")


@pytest.mark.parametrize("meanwhile, after", [
    ("touch Makefile; git status", ""), ("echo new >b; git add b", "A  b\n")])
def test_host_works_on_other_paths_meanwhile(text, meanwhile, after):
    run = text.paused(COMMIT, flags=WRITE)
    text.host("sh", "-ec", meanwhile)
    run.finish("\n")
    assert (subject(text), status(text)) == ("inside", after)


@pytest.mark.parametrize("meanwhile", [
    "git commit -q --allow-empty -m host", "git switch -qc elsewhere", "echo host >a",
    "git rm -q --cached a", "touch .git/refs/heads/main.lock"])
def test_what_the_host_has_moved_stays(text, meanwhile):
    run = text.paused(f"{COMMIT}; echo staged >b; git add b; rm b", flags=WRITE)
    text.host("sh", "-ec", meanwhile)
    look = "git show-ref --head --heads; git ls-files -s"
    before = text.host("sh", "-ec", look).stdout
    assert "/heads/main'" in run.finish("\n", 125).stderr
    assert text.host("sh", "-ec", look).stdout == before
    assert saved(text)["heads/main"] == "inside"
    assert saved_file(text, "index", "b") == "staged"
    assert not (text / ".git/index.lock").exists()


def test_stash(text):
    text.write("a", "first\n")
    text.git("stash", "-m", "first")
    run = text.paused("git stash list; echo second >a; git stash -qm second", flags=WRITE)
    text.write("Makefile", "")
    text.git("stash", "-m", "third")
    assert "On main: first" in run.finish("\n", 125).stdout
    assert text.git("stash", "list", "--format=%s") == "On main: third\nOn main: first"
    write(text, "git stash pop -q stash@{1}")
    assert text.read("a") == "first\n"
    assert text.git("stash", "list", "--format=%s") == "On main: third"
    assert saved(text) == {"stash-0": "On main: second", "dropped-stash-0": "On main: first"}


@pytest.mark.parametrize("flags, ending, code", [
    ("", "kill -9 $$", 137), ("--no-write-back", ":", 0)])
def test_commits_without_their_files_are_saved(text, flags, ending, code):
    write(text, f"{COMMIT}; {ending}", flags, status=code)
    assert (saved(text), status(text), text.read("a")) == ({"heads/main": "inside"}, "", "v1\n")


def test_next_run_saves_the_commits_of_a_killed_berth(text):
    run = text.paused(COMMIT, flags=WRITE)
    assert text.sh("git log -1 --format=%s").stdout.startswith("Start") and not saved(text)
    run.kill()
    assert "/heads/main'" in text.worktree("b").run("true").stderr
    assert saved(text) == {"heads/main": "inside"} and subject(text).startswith("Start")


def test_next_run_saves_what_the_repository_could_not_take(text):
    text.host("chmod", "-R", "a-w", ".git/objects")
    assert "tries again" in write(text, COMMIT, status=125).stderr
    text.host("chmod", "-R", "u+w", ".git/objects")
    text.run("true")
    assert saved(text) == {"heads/main": "inside"}


def test_follow_carries_files_out_and_the_commit_comes_last(text):
    text.paused(COMMIT, "echo more >b; git add b", flags=f"{WRITE} --follow").finish("\n")
    assert (subject(text), status(text)) == ("inside", "A  b\n")


@pytest.fixture
def forked(text):
    """`main` and `side` change the same line."""
    text.host("sh", "-ec", "git switch -qc side; echo side >a; git commit -qam side; "
              "git switch -q main; echo main >a; git commit -qam main")
    return text


def test_merge_goes_on_in_the_next_run(forked):
    write(forked, "git merge side", status=1)
    assert status(forked) == "UU a\n" and (forked / ".git/MERGE_HEAD").exists()
    write(forked, "echo both >a; git commit -qa --no-edit")
    assert (subject(forked, "HEAD^2"), status(forked)) == ("side", "")
    assert not (forked / ".git/MERGE_HEAD").exists()


def test_unfinished_rebase_is_named_and_its_stash_saved(forked):
    forked.write("Makefile", "mine\n")
    result = write(forked, "git rebase --autostash side", status=1)
    assert "rebase that the command left" in result.stderr
    assert (subject(forked, "main"), status(forked)) == ("main", "UU a\n")
    assert saved_file(forked, "autostash", "Makefile") == "mine"


@pytest.mark.parametrize("flags, then", [
    ("--depth=1", "status"),
    ("--filter=blob:none --sparse", "sparse-checkout reapply --sparse-index"),
    ("--shared", "update-index --split-index")])
def test_kinds_of_clone(text, flags, then):
    text.write("far/file", "far\n")
    text.commit()
    text.git("config", "uploadpack.allowFilter", "true")
    source = text.path if flags == "--shared" else f"file://{text.path}"
    text.git("clone", "-q", *flags.split(), source, "../b")
    clone = Checkout(text.site, text.site.root / "b")
    clone.git(*then.split())
    write(clone, f"{COMMIT}; echo new >b; git add b")
    assert (subject(clone), status(clone)) == ("inside", "A  b\n")
    assert "far/file" in clone.git("ls-files")
    clone.git("fsck")


def test_submodule_stays_read_only(text):
    text.git("submodule", "add", "-q", text.site.repository("lib", {"x": "x\n"}).path, "lib")
    text.commit()
    write(text, COMMIT)
    assert (subject(text), status(text)) == ("inside", "")
    assert "submodule" in write(text, "git -C lib commit --allow-empty -m x", status=128).stderr


@pytest.mark.parametrize("damage", [
    "t=$(printf '100644 blob %s\\t.git\\n' $b | git mktree)\n"
    "git branch bad $(git commit-tree -m bad $t)",
    "rm $o", "rm $o; mkfifo $o", "mv $o /tmp/o; ln -s /tmp/o $o",
    "rm $o; cp $(place $(git rev-parse HEAD~)) $o"])
def test_bad_objects_are_refused(text, damage):
    result = write(text, f"""place() {{ echo $1 | sed 's,..,.git/objects/&/,'; }}
        git commit -qm sound --allow-empty; git branch sound; {COMMIT}
        b=$(git rev-parse HEAD:a); o=$(place $b); {damage}""", status=125)
    assert saved(text)["heads/sound"] == "sound" and "heads/bad" not in saved(text)
    assert subject(text).startswith("Start") and "/kept/" in result.stderr
    text.git("fsck", "--strict")


@pytest.mark.parametrize("damage", [
    "sed -i s/xgit/.git/ .git/index", "rm .git/index; mkfifo .git/index", "echo junk >.git/HEAD"])
def test_damaged_index_or_head_moves_nothing(text, damage):
    index = text.git("ls-files", "-s")
    write(text, f"{COMMIT}; mkdir xgit; echo >xgit/config; git add xgit; {damage}", status=125)
    assert (text.git("ls-files", "-s"), saved(text)["heads/main"]) == (index, "inside")


def test_hooks_run_inside_and_never_on_the_host(text):
    log = text.site.root / "ran"
    text.write(".git/hooks/commit-msg", '#!/bin/sh\necho "in $(pwd)" >"$1"\n')
    write(text, COMMIT)
    assert subject(text) == "in /berth/workspace"
    text.git("config", "core.hooksPath", "hooks")
    for name in "reference-transaction", "post-index-change":
        text.write(f"hooks/{name}", f"#!/bin/sh\necho hook >&2; touch {log} 2>/dev/null; true\n")
    assert "hook\n" in write(text, "git add hooks; git commit -qm hooks").stderr
    assert not log.exists()
    text.git("branch", "proof")
    assert log.exists()
    text.write("hooks/ignored/.gitignore", "*\n")
    text.git("config", "core.hooksPath", "hooks/ignored")
    assert "add --input hooks/ignored" in write(text, "true").stderr


def test_git_lfs(text):
    text.git("lfs", "install", "--local")
    text.git("lfs", "track", "*.bin")
    text.write("x.bin", "old\n")
    text.commit()
    result = write(text, "echo new >x.bin; git stash -q; cat x.bin; "
                   "git stash pop -q; git commit -qam x")
    assert result.stdout == "old\n" and text.git("show", "HEAD:x.bin").startswith("version https:")
    (text / "x.bin").unlink()
    text.git("checkout", "x.bin")
    assert (text.read("x.bin"), status(text)) == ("new\n", "")


def test_other_filter_never_lets_plain_text_through(text):
    for way in "clean", "smudge":
        text.git("config", f"filter.crypt.{way}", "tr a-z n-za-m")
    text.populate({".gitattributes": "secret filter=crypt\n", "secret": "plain\n"}).commit()
    write(text, f"{COMMIT}; rm secret; git reset -q --hard")
    assert (subject(text), text.read("secret"), status(text)) == ("inside", "plain\n", "")
    result = write(text, "echo other >secret; git status -s; git commit -qam leak", status=128)
    assert result.stdout == " M secret\n" and "'secret' needs a git filter" in result.stderr
    assert (subject(text), text.read("secret")) == ("inside", "other\n")


def test_step_that_saw_another_head_is_not_shared(site):
    recipe = "out/v:\n\t@mkdir -p out; {}git log -1 --format=%s >$@\n"
    commit = "git commit -qm moved --allow-empty; "
    for name, move, start in ("a", "", "warm"), ("b", commit, "cold"):
        first = site.repository(name, {".gitignore": "/out\n", "Makefile": recipe.format(move)})
        second = first.worktree(f"{name}2")
        first.run("make", flags=WRITE)
        assert second.run("make", flags=WRITE).report["start"] == start
        assert subject(second) == subject(first)


@pytest.mark.skipif(not LINT_STAGED.exists(), reason="needs lint-staged")
def test_lint_staged_from_a_hook(text):
    text.write(".lintstagedrc", '{"*.txt": "sed -i s/bad/good/"}')
    text.write("x.txt", "one\n" + "\n" * 9)
    text.commit()
    berth = text.site.root.write("lint", f'#!/bin/sh\nexec "{BERTH}" run {WRITE} '
                                 f'--ro {NODE_TOOLS} -- node {LINT_STAGED}\n')
    text.symlink(".git/hooks/pre-commit", berth)
    text.edit("x.txt", "one", "bad")
    text.git("add", "x.txt")
    text.write("x.txt", text.read("x.txt") + "unstaged bad\n")
    refused = text.run("node", LINT_STAGED, flags=f"--ro {NODE_TOOLS}", status=1)
    assert "add --git-write" in refused.stderr
    text.git("commit", "-m", "linted")
    assert text.git("show", "HEAD:x.txt") == "good"
    assert text.read("x.txt") == "good\n" + "\n" * 9 + "unstaged bad\n"
    text.git("commit", "-am", "all")
    assert text.git("show", "HEAD:x.txt").endswith("unstaged good")
    assert (status(text), text.git("stash", "list"), saved(text)) == ("", "", {})
