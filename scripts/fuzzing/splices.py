"""A reply's fields as they change, an object a line: its amendments must give the last of them."""

import orjson

from apx_ls.capture.values import frames_in
from apx_ls.jsontext import pruned
from apx_ls.log.assembling import amended, spliced
from apx_ls.log.message import Message
from apx_ls.log.rows import Row, amendment_row, trace_meta
from fuzzing.rows import TRACE
from fuzzing.stage import Stage, read_back
from support.rows import row


def seeds(stage: Stage) -> list[bytes]:
    states = [
        {"trace": TRACE[:1], "interim": ["a"], "interim_at": [0]},
        {"trace": TRACE, "interim": ["a", "b"], "interim_at": [0, 1]},
        {"trace": [TRACE[1], TRACE[1], TRACE[0]], "interim": ["a", "c", "d"]},
        {"trace": [], "interim": None},
    ]
    return [b"\n".join(map(orjson.dumps, states))]


def check(stage: Stage, data: bytes) -> None:
    message = read_back(row("Done", turn="k" * 16))
    for state in (state for line in data.splitlines()[:6] for state in frames_in(line)):
        spliced(state.get("trace"), state.get("interim_at"), state.get("interim"))
        changes = {name: state[name] for name in ("interim", "interim_at") if name in state}
        changes = pruned(changes)  # Nothing deeper reaches the log.
        if isinstance(state.get("trace"), list):
            changes["trace"] = trace_meta(state["trace"], 256)["trace"]
        amendment = amendment_row(message, changes)
        whole = amendment | {"meta": {"amends": message.id, "set": changes}}
        expected, message = _after(message, whole), _after(message, amendment)
        assert (message.trace, message.meta) == (expected.trace, expected.meta)


def _after(message: Message, amendment: Row) -> Message:
    return amended(message, read_back(amendment))
