"""What a growing conversation costs follows its new rows, not its old ones."""

import pytest
from capture.reading import bodies, capture, messages, problems
from capture.samples import Claude, append, write

from apx_ls import clock


def test_a_turn_captured_as_it_grows_is_written_about_once(inside):
    inside.settings("[capture]\nquiet_seconds = 0.001")
    c = Claude(inside, start=clock.now() - 600_000)
    append(c.path, [c.user("Go on")])
    for number in range(20):
        call = f"t{number}"
        work = [c.calls(call, "Bash", {"command": "ls"}), c.result(call, f"{number} " * 2000)]
        append(c.path, [*work, c.says(f"Remark {number}. " * 20, stop=None)])
        capture(inside)
        assert bodies(inside)[1].startswith(f"Remark {number}.")
    written = sum(day.stat().st_size for day in inside.apx_home.glob("projects/*/messages/*"))
    assert written < 2 * c.path.stat().st_size
    reply = messages(inside)[1]
    assert [step["id"] for step in reply["trace"]] == [f"t{number}" for number in range(20)]
    assert reply["meta"]["interim_at"] == list(range(1, 20))
    inside.run("index")
    assert inside.json("messages", "search", '"Remark 7."') == [reply]


@pytest.fixture
def captured(inside):
    """Three turns, of which only a second reading would see the middle one's new id."""
    c = Claude(inside)
    rows = [
        *c.turn("x" * 1000, "1"),
        {"type": "odd"},
        *c.turn("two", "2"),
        *c.turn("y" * 1000, "3"),
    ]
    write(c.path, rows)
    capture(inside)
    with c.path.open("r+b") as file:
        file.seek(c.path.read_bytes().index(rows[3]["uuid"].encode()))
        file.write(b"zz")
    return c, rows


def test_a_new_process_reads_on_from_the_last_turn(inside, captured):
    c, _ = captured
    append(c.path, [*c.turn("four", "4"), {"type": "odder"}])
    assert inside.json("capture")[0]["turns"] == 1
    assert "claude-code: 4 turns" in inside.run("doctor", check=False).stdout
    assert [line.rpartition(".jsonl:")[2][:2] for line in problems(inside)] == ["3:", "10"]
    (marks,) = inside.apx_home.glob("projects/*/apx-ls/capture/*/files.json")
    assert "four" not in marks.read_text(encoding="utf-8")


def test_a_repeat_of_a_row_before_the_bookmark_is_still_known_as_one(inside, captured):
    c, rows = captured
    append(c.path, [rows[1]])
    capture(inside)
    assert bodies(inside)[-1] == "3"
