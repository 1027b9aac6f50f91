"""An agent's session file: a bad record costs only itself, and no turn is logged twice."""

from functools import cache
from pathlib import Path

import orjson
from capture import samples, test_aider, test_cline

from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS
from apx_ls.capture.readers.aider import Aider
from apx_ls.capture.readers.reader import Reader
from apx_ls.home.settings import load_settings
from fuzzing.stage import Stage, assert_storable, recordings

_RECORDED = {
    "claude-code": "public/claude-code/*.jsonl",
    "copilot": "public/copilot-chat/*.jsonl",
}
_SEED_LINES = 12


class _UncommittedAider(Aider):
    """Saves asking git at every execution."""

    def _came_with_repository(self) -> bool:
        return False


def seeds(stage: Stage) -> list[bytes]:
    if stage.target == "aider":
        return [test_aider.HISTORY]
    if stage.target == "cline":
        return [orjson.dumps({"sessionId": "n1", "messages": test_cline.conversation()})]
    formats = [stage.target, *["codex-scripts"] * (stage.target == "codex")]
    made = [samples.lines(samples.LINE_FORMATS[name](stage.sandbox)[1]) for name in formats]
    pattern = _RECORDED.get(stage.target, f"agents/{stage.target}*/home/**/*.jsonl")
    recorded = [path.read_bytes() for path in recordings(pattern)]
    return [*map(stage.portable, made), *(piece for each in recorded for piece in _pieces(each))]


def check(stage: Stage, data: bytes) -> None:
    agent = _UncommittedAider if stage.target == "aider" else AGENTS[stage.target]
    (path := _path(stage)).write_bytes(data)
    read_bare(agent(str(path)))


def follow(stage: Stage, data: bytes) -> None:
    samples.write(_path(stage), stage.placed(data))
    capture_twice(stage, _path(stage))


def read_bare(source: Reader) -> None:
    """Capture would hide a reader's crash, which loses the rest of the file."""
    source.origin()
    for draft in source.read(lambda folder: True):
        assert_storable(draft.as_turn(source.runtime, True, str.strip))


def capture_twice(stage: Stage, path: Path) -> None:
    stage.clear()
    logged = _captured(stage, path)
    assert _captured(stage, path) == logged, "a second reading logs more"


def _captured(stage: Stage, path: Path) -> list[str]:
    capturer = Capturer(stage.project, load_settings())
    capturer.checkpoints.files.clear()
    capturer.capture({str(path): AGENTS[stage.target]})
    problems = [
        reason
        for checkpoint in capturer.checkpoints.files.values()
        for reason in checkpoint.problems
    ]
    assert not any(reason.startswith("cannot be read") for reason in problems), problems
    return [message.id for message in stage.logged()]


def _pieces(recording: bytes) -> list[bytes]:
    """Short inputs run more often. Each keeps the first record, which may be a header."""
    first, *rest = [line for line in recording.splitlines(True) if len(line) < 3000] or [b""]
    starts = range(0, min(len(rest), 10 * _SEED_LINES), _SEED_LINES)
    return [b"".join([first, *rest[at : at + _SEED_LINES]]) for at in starts]


@cache
def _path(stage: Stage) -> Path:
    if stage.target == "aider":
        return stage.project.root / test_aider.NAME
    if stage.target == "cline":
        folder = stage.sandbox.home / ".cline" / "data" / "sessions" / "n1"
        samples.write(folder / "n1.json", [{"cwd": str(stage.project.root)}])
        return folder / "n1.messages.json"
    path = Path(samples.LINE_FORMATS[stage.target](stage.sandbox)[0])
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
