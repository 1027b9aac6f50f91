import hashlib
import json
import shutil
import subprocess

import pytest

from support import peers
from support.client import ResponseError
from support.rows import bodies
from support.sandbox import symlink


def mark(folder, content):
    (folder / ".apc").mkdir(parents=True, exist_ok=True)
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    (folder / ".apc" / "project.json").write_bytes(data)
    return folder


def id_of(sandbox, folder):
    return sandbox.json("doctor", cwd=folder)[0]["id"]


def test_the_id_is_the_hash_of_the_roots_real_path(sandbox):
    (deep := sandbox.project / "src" / "deep").mkdir(parents=True)
    symlink(link := sandbox.folder / "link", sandbox.project)
    wanted = hashlib.sha256(str(sandbox.project).encode()).hexdigest()[:12]
    assert id_of(sandbox, deep) == id_of(sandbox, link) == wanted


def test_rows_stay_visible_when_the_project_gets_an_id(sandbox):
    keyed = {"prompt": "before", "key": "k"}, {"prompt": "chat", "key": "g", "channel": "telegram"}
    sandbox.log(*keyed)
    mark(sandbox.project, b'\xef\xbb\xbf{\r\n"apx_id": "abcdef012345"\r\n}')
    sandbox.log({"prompt": "after"}, *keyed)
    assert id_of(sandbox, sandbox.project) == "abcdef012345"
    assert bodies(sandbox.tail()) == ["before", "chat", "after"]


def test_a_copy_gets_its_own_log_until_it_is_linked(sandbox):
    mark(sandbox.project, {"apx_id": "abcdef012345"})
    sandbox.log({"prompt": "original"})
    copy = shutil.copytree(sandbox.project, sandbox.folder / "copy")
    sandbox.log({"prompt": "copied"}, cwd=copy)
    assert bodies(sandbox.tail(cwd=copy)) == ["copied"]
    assert "apx-ls link" in sandbox.run("messages", "tail", cwd=copy).stderr
    sandbox.run("link", cwd=copy)
    assert bodies(sandbox.tail(cwd=copy)) == ["original", "copied"]


def test_a_repository_cannot_claim_a_project_that_only_apx_knows(sandbox):
    sandbox.load_apx_fixture()
    stranger = mark(sandbox.folder / "stranger", {"apx_id": "dc978e7380b4"})
    assert sandbox.tail(cwd=stranger) == []
    assert sandbox.tail() != []


def test_a_repository_cannot_keep_the_id_of_anothers_path(sandbox):
    victim = hashlib.sha256(str(sandbox.project).encode()).hexdigest()[:12]
    stranger = mark(sandbox.folder / "stranger", {"apx_id": victim})
    sandbox.tail(cwd=stranger)
    sandbox.log({"prompt": "mine"})
    assert sandbox.tail(cwd=stranger) == []


def test_link_reattaches_a_moved_folder(sandbox):
    sandbox.log({"prompt": "old"})
    moved = sandbox.project.rename(sandbox.folder / "moved")
    assert sandbox.tail(cwd=moved) == []
    sandbox.run("link", sandbox.project, cwd=moved)
    assert bodies(sandbox.tail(cwd=moved)) == ["old"]


def test_a_worktree_shares_the_log_but_a_forged_one_does_not(sandbox):
    def git(*arguments):
        command = [peers.program("git"), "-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run([*command, *arguments], cwd=sandbox.project, env=sandbox.env, check=True)

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "first")
    git("worktree", "add", "-q", worktree := sandbox.folder / "branch")
    sandbox.log({"prompt": "from the branch"}, cwd=worktree)
    assert bodies(sandbox.tail()) == ["from the branch"]
    assert sandbox.tail(cwd=shutil.copytree(worktree, sandbox.folder / "forged")) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [({"apx_id": "../x"}, "apx_id"), (b'{"name": ', "not valid JSON"), ([], "JSON object")],
)
def test_a_broken_marker_is_named_and_mending_it_needs_no_restart(
    start_server, sandbox, content, cause
):
    mark(sandbox.project, content)
    server = start_server()
    with pytest.raises(ResponseError, match=cause) as refusal:
        server.command("apx.log", prompt="x")
    assert "project.json" in refusal.value.message
    assert cause in sandbox.run("doctor", check=False).stderr
    assert not sandbox.apx_home.exists()
    mark(sandbox.project, {})
    assert server.command("apx.log", prompt="x")["ids"]


def test_a_note_in_the_home_folder_takes_over_no_repository(sandbox):
    (repository := sandbox.home / "code" / "app" / ".git").mkdir(parents=True)
    sandbox.log({"prompt": "in the app"}, cwd=repository.parent)
    sandbox.run("note", "a stray note", cwd=sandbox.home)
    assert bodies(sandbox.tail(cwd=repository.parent)) == ["in the app"]


def test_a_repository_cannot_write_under_anothers_former_id(sandbox):
    mark(sandbox.project, {"apx_id": "abcdef012345"})
    former = hashlib.sha256(str(sandbox.project).encode()).hexdigest()[:12]
    sandbox.log({"prompt": "planted"}, cwd=mark(sandbox.folder / "stranger", {"apx_id": former}))
    assert sandbox.tail() == []


def test_a_marker_is_not_written_through_a_link_into_git(sandbox):
    (sandbox.project / ".apc").mkdir()
    symlink(sandbox.project / ".apc" / "project.json", "../.git/index.lock")
    assert "not an ordinary file" in sandbox.run("note", "words", check=False).stderr
    assert list((sandbox.project / ".git").iterdir()) == []
