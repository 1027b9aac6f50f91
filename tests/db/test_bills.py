"""Costs, held against genai-prices' own sum for each request."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from capture.reading import capture, command
from capture.samples import Claude, write
from genai_prices import Usage, calc_price

from apx_ls import clock

REQUESTS = [
    (5, 150_000, 9000, 0),
    (7, 190_000, 9993, 4000),
    (9, 260_000, 700, 700),
    (0, 280_000, 0, 0),
]
"""Fresh, cached and written tokens, and those of the last that are kept for an hour."""


def cost_of(sandbox, session):
    (found,) = command(sandbox, "apx.sessions", session=session)["sessions"]
    return found["cost"], found["unpriced"]


@pytest.mark.parametrize(
    ("model", "day"),
    [
        ("claude-sonnet-4-5-20250929", "2026-02-01"),
        ("claude-opus-4-6", "2026-03-12"),
        ("claude-opus-4-6", "2026-03-13"),  # Its long-context price ended.
        ("openai/gpt-5.4", "2026-06-01"),
        ("gemini-2.5-pro", "2026-06-01"),
    ],
)
def test_each_request_has_the_tier_of_its_own_size_and_day(inside, model, day):
    claude = Claude(inside, start=clock.parse(f"{day}T09:00:00Z"))
    rows, expected = [claude.user("Go")], 0
    for fresh, cached, written, hour in REQUESTS:
        rows.append(claude.says("Working.", None, model=model))
        rows[-1]["message"]["usage"] = {
            "input_tokens": fresh,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_1h_input_tokens": hour},
            "output_tokens": 800,
        }
        usage = Usage(
            input_tokens=fresh + cached + written,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            cache_write_1h_tokens=hour,
            output_tokens=800,
        )
        when = datetime.fromisoformat(day).replace(hour=9, tzinfo=UTC)
        name = model.rpartition("/")[2]
        expected += calc_price(usage, name, genai_request_timestamp=when).total_price
    rows[-1]["message"]["stop_reason"] = "end_turn"
    write(claude.path, rows)
    capture(inside)
    assert cost_of(inside, "s1") == (pytest.approx(float(expected), abs=1e-6), [])


def test_a_users_price_stands_for_a_missing_one_and_over_the_list(inside):
    usage = {"input_tokens": 3_000_000, "cache_read_tokens": 1_000_000, "output_tokens": 500_000}
    for model in ("Own-3.5", "claude-opus-4-5", None):
        inside.log({"reply": "Hi", "session": str(model), "model": model, "usage": usage})
    inside.log({"reply": "Hi", "session": "uncounted", "model": "claude-opus-4-5"})
    assert cost_of(inside, "Own-3.5") == (None, ["Own-3.5"])
    assert (cost_of(inside, "None"), cost_of(inside, "uncounted")) == ((None, [""]), (None, []))
    free = "[prices.claude-opus-4-5]\ninput = 0\noutput = 0\n"
    inside.settings(f'[prices."own-3.5"]\ninput = 1\noutput = 4.0\ncached = 0.1\n{free}')
    assert (cost_of(inside, "Own-3.5"), cost_of(inside, "claude-opus-4-5")) == ((4.1, []), (0, []))
    for mistake, told in [
        ("[prices.own-3.5]\ninput = 1\noutput = 1", "in quotes"),
        ("[prices.own]\ninput = -1\noutput = 1", "input: must be 0 or more"),
        ("[prices.own]\ninput = 1", "output"),
    ]:
        inside.settings(mistake)
        assert told in inside.run("sessions").stderr


def test_the_price_list_is_loaded_once_and_a_damaged_copy_is_replaced(sandbox):
    sandbox.log({"reply": "Hi", "model": "claude-opus-4-5", "usage": {"output_tokens": 40_000}})

    def loads_it():
        line = [sys.executable, "-X", "importtime", "-m", "apx_ls", "digest"]
        done = subprocess.run(line, cwd=sandbox.project, env=sandbox.env, capture_output=True)
        assert b"$1.00" in done.stdout
        return b"genai_prices" in done.stderr

    assert (loads_it(), loads_it()) == (True, False)
    (sandbox.apx_home / "apx-ls" / "prices.json").write_text("[1")
    assert loads_it()


def test_a_clouds_or_an_agents_name_for_a_model_has_its_price(inside):
    listed = {
        "global.anthropic.claude-opus-4-5-20251101-v1:0": 0.5,
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0": 0.33,  # A region costs a tenth more.
        "publishers/anthropic/models/claude-sonnet-4-5@20250929": 0.3,
        "claude-haiku-4-5[1m]": 0.1,
        "gemini-3-flash": 0.05,
        "my.own-model": None,
    }
    for model in listed:
        usage = {"input_tokens": 100_000, "cache_read_tokens": 0, "output_tokens": 0}
        command(inside, "apx.log", reply="Hi", session=model, model=model, usage=usage)
    assert {model: cost_of(inside, model)[0] for model in listed} == listed


def test_a_cost_says_so_where_the_input_was_not_recorded(inside):
    turn = {"reply": "Done.", "session": "s", "model": "gpt-5"}
    inside.log(turn | {"usage": {"input_tokens": 0, "output_tokens": 100_000}})
    assert cost_of(inside, "s") == (1.0, [""])
    assert "$1.00 + unpriced" in inside.run("sessions").stdout


def test_input_whose_cached_share_is_unknown_is_never_priced_too_high(inside):
    for session, more in {"unknown": {}, "none": {"cache_read_tokens": 0}}.items():
        usage = {"input_tokens": 100_000, **more}
        command(inside, "apx.log", reply="Hi", session=session, model="gpt-5", usage=usage)
    assert (cost_of(inside, "unknown"), cost_of(inside, "none")) == ((0.0125, [""]), (0.125, []))
    assert "they may cost more" in inside.run("digest").stdout
