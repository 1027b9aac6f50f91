"""Merging another home, and a sync tool's conflicted copies."""

import os
import shutil
from unittest import mock

import pytest
from capture.reading import capture, command, messages
from capture.samples import START, Claude, write

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture import exactly_once
from apx_ls.log.project_log import Log
from apx_ls.log.turn import Turn
from support.repository import Repository
from support.rows import append, day_file, files_holding, line, row
from support.sandbox import Sandbox


def on(box):
    return mock.patch.dict(os.environ, box.env, clear=True)


def do(box, name, **arguments):
    with on(box):
        return command(box, f"apx.{name}", **arguments)


def log_of(box):
    with on(box):
        return messages(box)


def bodies(box):
    return [message["body"] for message in log_of(box)]


def merge(box, other):
    before = contents(other.apx_home)
    answer = do(box, "merge", home=str(other.apx_home))
    assert contents(other.apx_home) == before
    return answer


def contents(folder, pattern="**/*"):
    return {path: path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def talk(box, number, prompt, steps=0):
    c = Claude(box, f"session-{number}", START + number * 10**7)
    lines = [c.user(prompt)]
    for step in range(steps):
        lines += [c.calls(f"t{step}", "Bash", {"command": "ls"}), c.result(f"t{step}", "ok")]
    write(c.path, [*lines, c.says(f"Done in {steps}.")])
    with on(box):
        capture(box)


@pytest.fixture
def machines(tmp_path):
    """Two homes, each with its own clone of one repository."""
    boxes = []
    for name, url in (("a", "git@example.test:me/shop.git"), ("b", "https://example.test/me/shop")):
        (tmp_path / name).mkdir()
        boxes.append(box := Sandbox(tmp_path / name))
        (box.project / ".git/config").write_text(f'[remote "origin"]\n\turl = {url}\n')
    return boxes


def test_both_orders_give_the_same_messages_and_a_repeat_writes_nothing(machines):
    a, b = machines
    talk(a, 0, "only here")
    talk(b, 1, "only there")
    talk(a, 2, "on both", steps=1)
    talk(b, 2, "on both", steps=3)
    do(b, "log", prompt="by phone", channel="telegram")
    with on(b):
        append(b, row("APX's"), row("APX's"))
    shutil.rmtree(a.home / ".claude")
    a.run("index")
    away = a.project.rename(a.folder / "away")  # The other machine's folders are not here.
    assert merge(b, a)["turns"] == 1
    away.rename(a.project)
    assert merge(a, b)["turns"] == 2
    assert log_of(a) == log_of(b)
    assert sorted(bodies(a)) == [
        *("APX's", "APX's", "Done in 0.", "Done in 0.", "Done in 3."),
        *("by phone", "on both", "only here", "only there"),
    ]
    before = contents(a.folder.parent, "**/*.jsonl")
    assert [merge(a, b)["turns"], merge(b, a)["turns"]] == [0, 0]
    assert contents(a.folder.parent, "**/*.jsonl") == before


def test_a_turn_that_two_forks_hold_is_taken_whole_from_the_fuller(machines):
    for box, session, steps in zip(machines, ("fork-z", "fork-a"), (1, 2), strict=True):
        talk(box, 1, "go on", steps)
        (day,) = box.apx_home.glob("projects/*/messages/*")
        day.write_bytes(day.read_bytes().replace(b"session-1", session.encode()))
    merge(*machines)
    assert [each["session"] for each in log_of(machines[0])] == ["fork-a", "fork-a"]


def by_two_routes(a, b):
    talk(a, 0, "go on", steps=1)
    wire = Turn(prompt="go on", reply="Done in 1.", runtime="claude-code", key="wire")
    wire.session, wire.time, wire.reply_time = "session-0", START - 20, START + 4000
    with on(b):
        exactly_once.merge(Log(open_project(b.project)), [wire], "acp", 1000)


@pytest.mark.parametrize("forgets", [0, 1])
@pytest.mark.parametrize("side", [0, 1])
def test_what_was_forgotten_on_one_route_goes_from_the_other(machines, side, forgets):
    by_two_routes(*machines)
    do(machines[forgets], "forget", message=log_of(machines[forgets])[0]["id"], confirm=True)
    merge(machines[side], machines[1 - side])
    assert bodies(machines[side]) == ["", "Done in 1."]
    assert files_holding(machines[side], "go on") == []


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("case", ["other route", "reply on another day"])
def test_a_turn_that_each_side_logged_in_its_own_way_is_one(machines, case, side):
    a, b = machines
    if case == "other route":
        by_two_routes(a, b)
    else:
        for box, pause in ((a, clock.DAY), (b, None)):
            c = Claude(box, "session-0")
            begun = [c.user("go on"), c.says("Looking.", None)]
            late = Claude(box, "session-0", START + clock.DAY)
            ended = [late.calls("t0", "Bash", {"command": "ls"}), late.says("Done in 1.")]
            write(c.path, begun + ended if pause else begun)
            with on(box):
                capture(box)
    for box, other in (machines[side], machines[1 - side]), (machines[1 - side], machines[side]):
        assert [merge(box, other)["turns"] for _ in range(2)] == [0, 0]
        with on(box):
            assert capture(box) == 0
        assert bodies(box) == ["go on", "Done in 1."]
        assert [step["command"] for step in log_of(box)[1]["trace"]] == ["ls"]


def test_a_global_row_stays_with_its_project_where_apx_lists_them_in_another_order(machines):
    a, b = machines
    for box, order in ((a, 1), (b, -1)):
        listed = [{"path": str(box.project)}, {"path": str(box.folder / "other")}][::order]
        do(box, "log", prompt="local")
        write(box.apx_home / "config.json", [{"projects": listed}])
    said = {"about the other": 1, "about this": 2}
    rows = [row(body, channel="telegram", project_id=at) for body, at in said.items()]
    append(b, *rows, channel="telegram")
    for box, other in ((a, b), (a, b), (b, a)):
        merge(box, other)
        found = do(box, "search", query="about", channel="telegram")["messages"]
        assert [each["body"] for each in found] == ["about this"]


def test_an_old_backup_does_not_undo_a_correction(machines):
    a, b = machines
    talk(a, 0, "a prompt with a long ending")
    shutil.copytree(a.apx_home, b.apx_home)
    b.project = a.project
    talk(a, 0, "a prompt")
    merge(a, b)
    merge(b, a)
    assert bodies(a) == bodies(b) == ["a prompt", "Done in 0."]


@pytest.mark.parametrize("kind", ["message", "session", "text"])
@pytest.mark.parametrize("side", [0, 1])
def test_what_either_side_forgot_is_gone(machines, kind, side):
    a, b = machines
    for box in machines:
        talk(box, 0, "use hunter2-of-mine")
    talk(machines[1 - side], 0, "use hunter2-of-mine", steps=2)
    do(a, "export", session="session-0")
    which = {"message": log_of(a)[0]["id"], "session": "session-0", "text": "hunter2-of-mine"}
    do(machines[side], "forget", confirm=True, **{kind: which[kind]})
    merge(a, b)
    with on(a):
        capture(a)
    left = {"message": ["", "Done in 2."], "text": ["use [forgotten]", "Done in 2."]}
    assert bodies(a) == left.get(kind, ["", ""])
    assert files_holding(a, "hunter2") == []


@pytest.mark.parametrize("side", [0, 1])
def test_a_summary_of_what_the_other_side_forgot_goes_too(machines, side):
    a, b = machines
    for box in machines:
        append(box, row("use hunter2", kind="user", session_id="s"))
    summary = row("They said hunter2.", "2026-09-21T10:00:00Z", "compact", session_id="s")
    append(machines[1 - side], summary)
    log_of(b)
    do(machines[side], "forget", confirm=True, message=log_of(a)[0]["id"])
    merge(a, b)
    assert bodies(a) == ["", ""]
    assert files_holding(a, "hunter2") == []


def test_a_project_without_a_match_is_kept_and_can_be_linked(machines):
    a, b = machines
    (b.project / ".git/config").write_text('[remote "origin"]\nurl = git@example.test:me/blog\n')
    talk(b, 0, "about the blog")
    shutil.rmtree(b.project)
    said = a.run("merge", b.apx_home).stdout
    assert f"{b.project}: 1 new turn; no project here matches it" in said
    assert bodies(a) == []
    a.run(*said.split("`")[1].split()[1:])
    assert bodies(a) == ["about the blog", "Done in 0."]


def test_a_repository_without_a_remote_is_matched_by_its_commits(machines):
    a, b = machines
    shutil.rmtree(a.project / ".git")
    shutil.rmtree(b.project)
    (repository := Repository(a)).commit({})
    repository.git("clone", "-q", a.project, b.project)
    talk(b, 0, "in the clone")
    shutil.rmtree(b.project)
    assert merge(a, b)["projects"][0]["root"] == str(a.project)
    assert bodies(a) == ["in the clone", "Done in 0."]


def test_a_merge_that_was_cut_off_at_any_row_is_finished_by_the_next(machines):
    a, b = machines
    for steps in (1, 2):
        talk(b, 1, "go on", steps)
    merge(a, b)
    (day,) = a.apx_home.glob("projects/*/messages/*")
    whole = day.read_bytes()
    ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    for size in [end + step for end in ends for step in (-20, 0, 1)]:
        day.write_bytes(whole[:size])
        merge(a, b)
        assert log_of(a) == log_of(b)


def test_a_folder_that_is_no_other_home_is_refused(machines):
    a, b = machines
    for box in machines:
        do(box, "log", prompt="hello")
    causes = {b.project: "holds no log", b.home: str(b.apx_home), a.apx_home: "is this home"}
    for folder, cause in (causes | {b.folder / "none": "is not a folder"}).items():
        done = a.run("merge", folder, check=False)
        assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "ending",
    [
        " (Sam's conflicted copy 2026-09-22)",
        ".sync-conflict-20260922-101010-ABCDEFG",
        " 2",
        "-LAPTOP",
        " (conflicted copy 2026-09-22 101010)",
    ],
)
def test_conflicted_copies_are_read_once(inside, ending):
    shared, mine, theirs = (row(f"row {n}", f"2026-09-21T09:00:0{n}Z") for n in range(3))
    append(inside, shared, theirs)
    day = day_file(inside)
    day.rename(day.with_stem(day.stem + ending))
    append(inside, shared, mine)
    (notes := inside.project / ".apc/notes").mkdir(parents=True)
    note = "### 2026-09-21T09:00:00Z\nIn cents.\n"
    (notes / "2026-09-21.md").write_text(note)
    (notes / f"2026-09-21{ending}.md").write_text(f"{note}### 2026-09-21T10:00:00Z\nIn UTC.\n")
    assert bodies(inside) == ["row 0", "row 1", "row 2"]
    assert list(day.parent.iterdir()) == [day]
    found = [(each["body"], each["path"]) for each in do(inside, "notes")["notes"]]
    assert found == [
        ("In UTC.", str(notes / f"2026-09-21{ending}.md")),
        ("In cents.", str(notes / "2026-09-21.md")),
    ]


def test_what_a_conflicted_copy_forgot_leaves_the_day_file(inside):
    append(inside, row("use hunter2-a", kind="user"), row("or hunter2-b", "2026-09-21T10:00:00Z"))
    whole = (day := day_file(inside)).read_bytes()
    do(inside, "forget", confirm=True, message=log_of(inside)[0]["id"])
    do(inside, "forget", confirm=True, text="hunter2-b")
    for path in (day, inside.apx_home / "apx-ls-forgotten.jsonl"):
        path.rename(path.with_stem(f"{path.stem} 2"))
    day.write_bytes(whole)
    assert bodies(inside) == ["", "or ***"]
    assert files_holding(inside, "hunter2") == []


def test_a_damaged_copy_is_read_and_kept(inside):
    append(inside, row("mine"))
    copy = day_file(inside).with_stem("2026-09-21 2")
    copy.write_bytes(data := b"not a row\n" + line(row("theirs", "2026-09-21T10:00:00Z")))
    assert bodies(inside) == bodies(inside) == ["mine", "theirs"]
    assert copy.read_bytes() == data
