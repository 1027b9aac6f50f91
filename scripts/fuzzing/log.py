"""Arguments of `apx.log`, an object a line: each is logged as given, or refused unwritten."""

import json
from contextlib import suppress
from typing import Any

from apx_ls.commands.call import Call
from apx_ls.commands.log import Arguments, turn_of
from apx_ls.commands.table import _check_limits
from apx_ls.errors import BadArgument
from apx_ls.shapes import structure
from fuzzing.rows import TRACE
from fuzzing.stage import Stage, assert_storable


def seeds(stage: Stage) -> list[bytes]:
    asked = {"prompt": "Fix it", "agent": "builder", "ts": "2026-09-21T23:59:59.999Z"}
    answered = {"reply": "Tests pass.", "trace": TRACE, "model": "m", "usage": {"input_tokens": 5}}
    image = {"tool": "Read", "result": {"data": "A" * 300, "error": "long " * 100}}
    calls: list[list[Any]] = [
        [asked | answered | {"runtime": "codex", "session": "s", "recalled": ["a note"]}],
        [asked | {"key": "k", "from": "tester"}, answered | {"key": "k"}, asked | {"key": "k"}],
        [asked | {"channel": "web", "status": "failed", "error": "quota", "trace": [image]}],
    ]
    stage.sandbox.settings("[log]\ntool_result_bytes = 256\n")
    return ["".join(json.dumps(each) + "\n" for each in turns).encode() for turns in calls]


def check(stage: Stage, data: bytes) -> None:
    for given in _calls(data):
        with suppress(BadArgument):
            for name, value in given.items():
                _check_limits(name, value)
            assert_storable(turn_of(Call(stage.project), structure(given, Arguments)))


def follow(stage: Stage, data: bytes) -> None:
    stage.clear()
    for given in _calls(data):
        before = len(stage.logged())
        try:
            ids = stage.run("log", **given)["ids"]
        except BadArgument:
            assert len(stage.logged()) == before, "refused, but written"
            continue
        bodies = {message.id: message.body for message in stage.logged()}
        assert ids and bodies.keys() >= set(ids), "acknowledged, but not there"
        if not given.get("key"):
            said = {given.get("prompt"), given.get("reply")} - {None, ""}
            assert said <= {bodies[each] for each in ids}, "other words"
    stage.index()
    stage.run("sessions")


def _calls(data: bytes) -> list[dict[str, Any]]:
    calls = []
    for line in data.splitlines()[:6]:
        with suppress(ValueError, TypeError, RecursionError):
            calls.append(dict(json.loads(line)))
    return calls
