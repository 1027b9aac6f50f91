"""The rules for one reply keep their precision on synthetic, model-labelled replies."""

import json
from pathlib import Path

import pytest

from apx_ls.log.assembling import parse_row
from apx_ls.log.message import Span
from apx_ls.steps.claims import suspect_claims


def is_flagged(case):
    meta = {} if case["trace"] is None else {"trace": case["trace"]}
    row = {"ts": "2026-09-21T09:00:00Z", "channel": "runtime", "type": "agent", "author": "agent"}
    line = json.dumps(row | {"body": case["reply"], "meta": meta}).encode()
    return any(suspect_claims(parse_row(line, Span(0, 0, len(line)))))


@pytest.mark.parametrize("name", ["replies.jsonl", "development.jsonl"])
def test_precision_is_at_least_95_percent(name):
    cases = list(map(json.loads, Path(__file__).with_name(name).read_bytes().splitlines()))
    verdicts = [case["unbacked"] for case in cases if is_flagged(case)]
    assert len(cases) >= 100
    assert sum(verdicts) >= 0.95 * len(verdicts)
    assert sum(verdicts) >= 0.4 * sum(case["unbacked"] for case in cases)  # Silence must not pass.
