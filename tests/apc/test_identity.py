"""A project keeps one log through branches, pulled markers, neighbours, moves and damage."""

import json
import shutil

import pytest
from capture import samples
from capture.reading import bodies, capture, command, messages
from capture.samples import START, Claude, write

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.home.identity import path_id
from support.repository import Repository
from support.rows import files_holding

MARKER = ".apc/project.json"
THEIRS = "abcdef012345"


def talk(sandbox, *prompts, folder=None):
    for prompt in prompts:
        c = Claude(sandbox, prompt, START + sum(prompt.encode()) * 10_000, folder)
        write(c.path, c.turn(prompt, "ok"))


def prompts(sandbox):
    return sorted(body for body in bodies(sandbox) if body != "ok")


def forget(sandbox, body):
    (found,) = [each["id"] for each in messages(sandbox) if each["body"] == body]
    command(sandbox, "apx.forget", message=found, confirm=True)


def test_an_older_checkout_keeps_the_log_and_a_declined_capture(inside):
    repository = Repository(inside)
    before = repository.commit({})
    repository.commit({MARKER: json.dumps({"apx_id": THEIRS, "apx": "Declined. "})})
    talk(inside, "kept", "pasted")
    capture(inside)
    forget(inside, "pasted")
    repository.git("switch", "--detach", before)
    assert (capture(inside), prompts(inside)) == (0, ["", "kept"])
    assert not open_project(inside.project).capturable
    shutil.rmtree(inside.apx_home / "apx-ls-folders")  # As the first release left the home.
    assert (capture(inside), open_project(inside.project).id) == (0, THEIRS)


def test_a_turn_that_grows_after_a_pulled_id_gets_its_later_steps(inside):
    c = Claude(inside)
    write(c.path, begun := [c.user("go"), c.says("Looking.", None)])
    capture(inside)
    write(inside.project / MARKER, [{"apx_id": THEIRS}])
    write(c.path, [*begun, c.calls("t", "Bash", {"command": "ls"}), c.says("Done.")])
    assert capture(inside) == 0
    _, reply = messages(inside)
    assert (reply["body"], reply["trace"][0]["command"]) == ("Done.", "ls")


def test_a_marker_above_or_within_a_project_takes_nothing_from_it(inside):
    api, package = inside.project, inside.project / "package"
    talk(inside, "in api")
    talk(inside, "pasted in package", folder=package)
    capture(inside)
    forget(inside, "pasted in package")
    inside.run("init", cwd=inside.folder)
    assert (capture(inside), prompts(inside)) == (0, ["", "in api"])
    inside.project = inside.folder
    assert capture(inside) == 0

    write(package / MARKER, [{"apx_id": THEIRS}])
    inside.project = package
    talk(inside, "later")
    shutil.rmtree(inside.apx_home / "apx-ls")
    capture(inside)
    (package / MARKER).unlink()
    assert prompts(inside) == ["", "later"]
    assert files_holding(inside, '"body":"pasted') == []
    inside.project = api
    command(inside, "apx.link", folder=str(package))
    assert (prompts(inside), open_project(package).root) == (["", "in api", "later"], api)


def test_a_nested_repository_keeps_the_log_and_notes_that_the_first_release_gave_it(inside):
    api, outer = inside.project, inside.folder
    inside.project = outer
    command(inside, "apx.init")
    command(inside, "apx.log", prompt="logged in api")
    command(inside, "apx.saveNote", body="saved in api")
    shutil.rmtree(inside.apx_home / "apx-ls-folders")  # As the first release left the home.
    inside.project = api
    talk(inside, "captured in api")
    assert (capture(inside), prompts(inside)) == (1, ["captured in api", "logged in api"])
    assert [note["body"] for note in command(inside, "apx.notes")["notes"]] == ["saved in api"]
    (outer / MARKER).unlink()
    assert open_project(api).root == outer

    shutil.rmtree(inside.apx_home)
    inside.run("init", cwd=outer)
    assert open_project(api).root == api


@pytest.mark.parametrize("marked", [True, False])
def test_a_moved_project_gets_its_old_sessions_and_the_next_tenant_does_not_get_its_log(
    inside, marked
):
    old = inside.project
    if marked:
        command(inside, "apx.init")
    talk(inside, "before")
    inside.project = old.rename(inside.folder / "backend")
    command(inside, "apx.link", **({} if marked else {"folder": str(old)}))
    talk(inside, "after")
    capture(inside)
    assert prompts(inside) == ["after", "before"]
    (old / ".git").mkdir(parents=True)
    inside.log({"prompt": "next tenant"}, cwd=old)
    tenant, early = Claude(inside, "t", clock.now(), old), Claude(inside, "e", START, old)
    write(tenant.path, tenant.turn("its own session", "ok"))
    edit = early.calls("w", "Write", {"file_path": str(old / "a.py"), "content": "a"})
    write(early.path, [early.user("read late"), edit, early.says("ok")])
    with samples.opencode_database(inside) as database:  # One file for all folders.
        samples.store_opencode(database, old, samples.opencode_rows()[:2])
    told = sorted(each["body"] for each in inside.tail(cwd=old))
    assert told == ["its own session", "next tenant", "ok"]
    capture(inside)
    assert [*filter(None, prompts(inside))] == ["Fix it", "after", "before", "read late"]
    assert messages(inside, session="e")[1]["trace"][0]["writes"] == ["a.py"]


def test_a_doubled_log_reads_as_single_and_what_one_copy_forgot_is_forgotten(inside):
    talk(inside, "kept", "pasted")
    capture(inside)
    projects = inside.apx_home / "projects"
    copy = shutil.copytree(projects / path_id(inside.project) / "messages", inside.folder / "copy")
    forget(inside, "pasted")
    shutil.copytree(copy, projects / THEIRS / "messages")
    write(inside.project / MARKER, [{"apx_id": THEIRS}])
    for _ in ("scanned", "indexed"):
        assert prompts(inside) == ["", "kept"]
        assert command(inside, "apx.search", query="pasted")["messages"] == []
        listed = command(inside, "apx.sessions")["sessions"]
        assert sorted(each["messages"] for each in listed) == [1, 2]
        inside.run("index")
    forget(inside, "kept")
    assert files_holding(inside, '"body":"kept') == []


def test_logs_under_two_spellings_of_a_folder_become_one(inside):
    """A link stands in for a file system that ignores case, where it cannot be made."""
    spellings = [inside.folder / name for name in ("Shop", "shop")]
    for folder in spellings:
        folder.mkdir(exist_ok=True)
        inside.log({"prompt": folder.name}, cwd=folder)
    if not spellings[0].samefile(spellings[1]):
        spellings[1].rmdir()
        spellings[1].symlink_to(spellings[0])
    shutil.rmtree(inside.apx_home / "apx-ls-folders")
    for inside.project in spellings:
        assert prompts(inside) == ["Shop", "shop"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (f"projects/{THEIRS}/apx-ls.json", b'{"linked": true}', "linked must be a list"),
        (f"projects/{THEIRS}/apx-ls.json", b'{"folders": [1]}', "folders must be a list"),
        (f"projects/{THEIRS}/apx-ls.json", b'{"fold', "must hold a JSON object"),
        ("apx-ls-folders/*.json", b'{"ids": "x"}', "ids must be a list"),
    ],
)
def test_a_damaged_state_file_is_named_and_mended(inside, file, content, cause):
    write(inside.project / MARKER, [{"apx_id": THEIRS}])
    command(inside, "apx.log", prompt="mine")
    (damaged,) = inside.apx_home.glob(file)
    damaged.write_bytes(content)
    warning = open_project(inside.project).warning
    assert str(damaged) in warning and cause in warning
    assert (prompts(inside), open_project(inside.project).warning) == (["mine"], None)
    damaged.write_bytes(content)
    stranger = write(inside.folder / "stranger" / MARKER, [{"apx_id": THEIRS}]).parents[1]
    assert THEIRS not in open_project(stranger).ids


def test_a_conflict_in_the_marker_stops_no_logging_in_a_known_folder(inside):
    write(inside.project / MARKER, [{"apx_id": THEIRS}])
    command(inside, "apx.log", prompt="before")
    write(inside.project / MARKER, b"<<<<<<< HEAD\n")
    command(inside, "apx.log", prompt="during")
    project = open_project(inside.project)
    assert (project.id, project.capturable) == (THEIRS, False)
    assert "project.json is not valid JSON" in project.warning
    assert prompts(inside) == ["before", "during"]
