import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx_ls import clock
from apx_ls.blame.line_diff import hunk_lines
from apx_ls.errors import BadArgument
from apx_ls.steps.patches import read_patch, side
from support.story import edit, shell, write

START = "".join(f"setting_{number} = {number}\n" for number in range(1, 21))


def counts(result):
    return {file["path"]: (file["added"], file["removed"]) for file in result.data["files"]}


def test_a_step_a_turn_and_a_conversation(story, ask):
    story.commit({"a.py": START})
    first = story.turn(
        "one",
        edit("a.py", "_9 = 9", "_9 = 90\ntrial = 1"),
        edit("a.py", "_2 = 2\n", "_2 = 0\n", status="failed"),
        edit("a.py", "_3 = 3\n", "_3 = 0\n", status="denied"),
        edit("a.py", "trial = 1\n", ""),
        shell("cat > new.py <<EOF\nfresh = True\nEOF"),
        session="s",
    )
    second = story.turn("two", edit("a.py", "setting_20 = 20", "last = 20"), session="s")
    final = START.replace("_9 = 9", "_9 = 90").replace("setting_20", "last")
    story.write({"a.py": final, "new.py": "fresh = True\n"})

    turn = ask("apx.diff", message=first, sides=True)
    assert counts(turn) == {"a.py": (1, 1), "new.py": (1, 0)} and not turn.data["incomplete"]
    assert turn.data["files"][0]["before"] == START
    assert turn.data["files"][0]["patch"] == (
        "--- a/a.py\n+++ b/a.py\n@@ -6,7 +6,7 @@\n setting_6 = 6\n setting_7 = 7\n setting_8 = 8\n"
        "-setting_9 = 9\n+setting_9 = 90\n setting_10 = 10\n setting_11 = 11\n setting_12 = 12\n"
    )
    prompt = ask("apx.tail").data["messages"][0]["id"]
    assert counts(ask("apx.diff", message=prompt, path="./new.py")) == {"new.py": (1, 0)}
    assert counts(ask("apx.diff", message=first, step=1)) == {"a.py": (2, 1)}
    assert counts(ask("apx.diff", message=first, step=2)) == {}
    assert counts(ask("apx.diff", message=second)) == {"a.py": (1, 1)}
    assert "- ✓ Edit `a.py` +2 −1\n- ✗ Edit `a.py` —" in ask("apx.chat", around=first).page().text

    patch = "".join(file["patch"] for file in ask("apx.diff", session="s").data["files"])
    story.git("apply", "--reverse", stdin=patch)
    assert story.git("status", "--porcelain") == ""
    for arguments in ({}, {"session": "none"}, {"message": first, "step": 6}):
        with pytest.raises(BadArgument):
            ask("apx.diff", **arguments)


def test_overlapping_edits_of_a_file_that_is_gone(story, ask):
    reply = story.turn(
        "edit",
        edit("a.py", "first_line = 1\nsecond_line = 2", "first_line = 1\nsecond_line = 22"),
        edit("a.py", "second_line = 22\nthird_line = 3", "second_line = 2\nthird_line = 33"),
        edit("a.py", "far away", "far\naway"),
    )
    [file] = ask("apx.diff", message=reply).data["files"]
    changed = [line for line in file["patch"].split("\n")[2:] if line.startswith(("+", "-"))]
    assert changed == ["-third_line = 3", "+third_line = 33", "-far away", "+far", "+away"]
    assert "line numbers are not the file's" in file["remarks"][0]


def test_a_whole_file_write_shows_what_it_changed(story, ask):
    story.commit({"a.py": START})
    reply = story.turn("whole", write("a.py", START + "more = 1\n"))
    assert counts(ask("apx.diff", message=reply)) == {"a.py": (1, 0)}
    story.commit({"a.py": START + "more = 1\n"}, at=clock.stamp(story.time))
    assert counts(ask("apx.diff", message=reply)) == {"a.py": (1, 0)}
    same = story.turn("again", write("a.py", START + "more = 1\n"))
    assert counts(ask("apx.diff", message=same)) == {}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sed -i '' 's/a/b/' a.py", "changed a.py"),
        ("sort a.py > b.py", "changed b.py"),
        ("cd lib && rm -f old.py", "changed lib/old.py"),
        ("uv run ruff format .", "may have changed files"),
        ("python3 gen.py", "may have changed files"),
        ("cd lib && ./build.sh", "may have changed files"),
        ("python -m pytest -q; npm run test; make check", None),
        ("git checkout -- a.py", "may have changed files"),
        ("ruff format --check . 2>&1 | tail > /tmp/out; git log --format=%h; grep format x", None),
    ],
)
def test_a_diff_says_what_it_lacks(story, ask, command, said):
    result = ask("apx.diff", message=story.turn("go", edit("a.py", "x", "y"), shell(command)))
    assert result.data["incomplete"] == ([f"`{command}` {said}"] if said else [])
    assert ("Incomplete" in result.page().text) == bool(said)


LINES = st.lists(
    st.sampled_from(["a\n", "b\n", "-- c\n", "++ d\n", "\n", "@@ -1 +1 @@\n"]), max_size=30
)


def test_long_texts_are_cut_where_nothing_moved():
    before = [f"line {number}\n" for number in range(2000)]
    after = [f"new {line}" if at % 10 == 5 else line for at, line in enumerate(before)]
    after.append(after.pop(1000))
    signs = [line[0] for line in hunk_lines("".join(before), "".join(after))]
    assert (signs.count("+"), signs.count("-")) == (201, 201)


@given(LINES, LINES)
def test_a_diff_that_is_read_back_turns_one_text_into_the_other(before, after):
    hunks = hunk_lines("".join(before), "".join(after))
    [file] = read_patch("\n".join(["--- a/x", "+++ b/x", *hunks]))
    for hunk in reversed(file.hunks):
        old, new = (side(hunk, sign).splitlines(keepends=True) for sign in "-+")
        at = hunk["old_start"] - bool(old)
        assert before[at : at + len(old)] == old
        before[at : at + len(old)] = new
    assert before == after
