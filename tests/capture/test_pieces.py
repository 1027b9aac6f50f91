"""A file read in any number of pieces gives the messages that it gives when read whole."""

import shutil

import pytest
from capture import recordings, samples
from capture.reading import capture, follower, messages
from hypothesis import given, settings
from hypothesis import strategies as st

CUTS = st.lists(st.tuples(st.floats(0, 1), st.booleans(), st.booleans()), min_size=1, max_size=12)


def said(sandbox):
    """A reply that was logged after a quiet period, and then amended, keeps its first time."""
    logged = {}
    for message in messages(sandbox):
        meta = {key: value for key, value in message["meta"].items() if key != "id"}
        time = message["ts"] if message["type"] == "user" else None
        logged[meta["turn"], message["author"], time] = (message["body"], message["trace"], meta)
    assert len(logged) == len(messages(sandbox))
    return logged


def check_pieces(sandbox, path, data, examples):
    samples.write(path, data, old=False)
    capture(sandbox)
    whole = said(sandbox)
    assert len(whole) >= 4

    @settings(max_examples=examples)
    @given(CUTS)
    def read_in_pieces(cuts):
        shutil.rmtree(sandbox.apx_home)
        path.unlink()
        follow, written = follower(sandbox), 0
        for fraction, at_line_end, restart in [*sorted(cuts), (1, False, False)]:
            end = round(fraction * len(data))
            end = max(data.rfind(b"\n", 0, end) + 1 if at_line_end else end, written)
            samples.append(path, data[written:end])
            follow, written = follower(sandbox) if restart else follow, end
            follow()
        assert said(sandbox) == whole

    read_in_pieces()


@pytest.mark.parametrize("agent", samples.LINE_FORMATS)
def test_a_sample_in_pieces(inside, agent, long_run):
    path, records = samples.LINE_FORMATS[agent](inside)
    check_pieces(inside, path, samples.lines(records), 500 if long_run else 10)


@pytest.mark.parametrize("agent", ["codex", "gemini", "qwen"])
def test_a_recording_in_pieces(inside, agent, long_run):
    path = max(recordings.install(inside, agent), key=lambda file: file.stat().st_size)
    check_pieces(inside, path, path.read_bytes(), 500 if long_run else 10)


def test_a_growing_file_is_not_read_again_from_its_start(inside):
    c = samples.Claude(inside)
    rows = [*c.turn("x" * 1000, "One."), *c.turn("MIDDLE", "y" * 1000)]
    samples.write(c.path, rows, old=False)
    follow = follower(inside)
    follow()
    with c.path.open("r+b") as file:  # Only a second reading would see this turn's new id.
        file.seek(c.path.read_bytes().index(rows[2]["uuid"].encode()))
        file.write(b"zz")
    samples.append(c.path, c.turn("Three", "3"))
    assert follow() == 1


def test_a_long_file_is_logged_as_it_is_read_and_no_turn_before_its_end(inside):
    c = samples.Claude(inside)
    rows = []
    for number in range(3):
        rows += [c.user(f"ask {number}"), c.says("So far: " + "x " * 2_500_000, stop=None)]
        rows += [c.calls("t", "Bash", {"command": "ls"}), c.result("t", "a"), c.says("Done.")]
    samples.write(c.path, rows)
    assert capture(inside) == 3
    assert [row["body"] for row in inside.rows()][1::2] == ["Done."] * 3


@pytest.mark.parametrize("agent", ["codex-scripts", "copilot-cli", "pi"])
def test_a_new_process_takes_a_file_up_at_its_last_prompt(inside, agent):
    path, records = samples.LINE_FORMATS[agent](inside)
    padding = b" " * 600 + b"\n"  # The two ends of a file are checked.
    data = padding + samples.lines(records) + padding
    samples.write(path, data, old=False)
    capture(inside)
    before = said(inside)
    path.write_bytes(data.replace(b"Fix it", b"Unseen") + padding)
    capture(inside)
    assert said(inside) == before
