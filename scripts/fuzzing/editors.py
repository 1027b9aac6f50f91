"""The conversation of an agent that lives in an editor, as one document. See `readers`."""

import json
from contextlib import suppress
from pathlib import Path

import orjson
from capture.samples.of_editors import EDITORS, store

from apx_ls.capture.catalog import AGENTS
from fuzzing.readers import capture_twice, read_bare
from fuzzing.stage import FOLDER, Stage


def seeds(stage: Stage) -> list[bytes]:
    return [json.dumps(EDITORS[stage.target][0](FOLDER)).encode()]


def check(stage: Stage, data: bytes) -> None:
    read_bare(AGENTS[stage.target](str(_stored(stage, data))))


def follow(stage: Stage, data: bytes) -> None:
    capture_twice(stage, _stored(stage, stage.placed(data)))


def _stored(stage: Stage, data: bytes) -> Path:
    with suppress(ValueError):
        return Path(store(stage.sandbox, stage.target, orjson.loads(data)))
    return Path(store(stage.sandbox, stage.target, data))
