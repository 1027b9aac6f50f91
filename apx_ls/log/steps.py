"""A step: one tool call, in the same shape whichever agent made it."""

import re
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, cast, get_args

import orjson

from apx_ls import jsontext, lazily

StepStatus = Literal["ok", "failed", "denied"]
UNFINISHED = "did not finish"
STOPPED = "stopped before it ended"
"""The errors of a step whose end never came, and of one that was ended with its turn."""

EditKind = Literal["insert", "replace", "create", "write", "delete"]
"""The last three are of a whole file. `write` may have replaced one; `create` did not."""
_KINDS = get_args(EditKind)
_WHOLE_FILE_TOOLS = frozenset(("write", "write_file", "writefile", "create_file", "create file"))
_DATA_URI = lazily.pattern(r"data:[\w.+/-]*;base64,[A-Za-z0-9+/=]{200,}")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]{200,}")
_BINARY_KEYS = frozenset({"data", "blob", "base64", "b64_json"})
CUT = lazily.pattern(r"\n\[… [\d,]+ bytes cut …\]\n".encode())
"""What `_fitted` leaves in the middle of a long result."""


class Edit(TypedDict):
    path: str
    old: str
    new: str
    kind: NotRequired[EditKind]
    """Stored only where the texts do not tell it: read it with `edit_kind`."""


class Hunk(TypedDict):
    """Whole lines that a step changed, as a unified diff gives them."""

    path: str
    old_start: int
    new_start: int
    lines: list[str]
    """Each opens with a space, `-` or `+`, and has no line end."""


class Step(TypedDict):
    id: str
    tool: str
    args: Any
    result: Any
    status: StepStatus
    """Where none is given, `result.error` or a nonzero `result.exit_code` means failed."""
    unknown: NotRequired[bool]
    """Beside `ok`: it ran, and nothing recorded whether it succeeded. See `outcome_of`."""
    permission: NotRequired[str]
    """What the person answered, if asked: `allow_once` or `allow_always`; or, for a denied step,
    `reject_once`, `reject_always`, `cancelled`, or `unanswered` when nobody could be asked."""
    time: NotRequired[int]
    """When a command or a write was called, in milliseconds."""
    command: NotRequired[str]
    """The shell command that it ran."""
    folder: NotRequired[str]
    """Where the shell was when the command began, unless at the project's root."""
    reads: NotRequired[list[str]]
    writes: NotRequired[list[str]]
    """Like `reads`, paths from the project's root."""
    edits: NotRequired[list[Edit]]
    hunks: NotRequired[list[Hunk]]
    """The same changes as `edits`, exactly, where the agent recorded them. `[]`: none."""


def read_step(stored: Any, position: int) -> Step:
    """A well-formed step from whatever APX, a plugin or a reader gave. Extra keys are kept."""
    step = dict(stored) if isinstance(stored, dict) else {"result": stored}
    if type(step.get("id")) is not str:
        step["id"] = str(step.get("id") or position + 1)
    if type(step.get("tool")) is not str:
        step["tool"] = str(step.get("name") or "tool")
    step.setdefault("args", {})
    result = step.setdefault("result", None)
    failure = _failure_in(result)
    if step.get("status") not in ("ok", "failed", "denied"):
        step["status"] = "failed" if failure else "ok"
    if step.keys().isdisjoint(("command", "reads", "writes", "edits")):
        _describe_apx_tool(step)
    if step["status"] != "ok" and not (isinstance(result, dict) and result.get("error")):
        kept = result if isinstance(result, dict) else {"output": result} if result else {}
        step["result"] = {**kept, "error": failure or step["status"]}
    _drop_malformed(step)
    return cast(Step, step)


def bounded(step: Step, result_bytes: int) -> Step:
    """The step as it is logged: no inline binary data, and a result within the limit."""
    kept: Step = jsontext.pruned(step)
    kept["args"] = _without_binary(kept["args"])
    kept["result"] = _fitted(_without_binary(kept["result"]), result_bytes)
    return kept


def outcome_of(step: Step) -> StepStatus | Literal["unknown"]:
    """What to tell a person. `status` has only the three values that programs switch on."""
    return "unknown" if step["status"] == "ok" and step.get("unknown") is True else step["status"]


class Tally(NamedTuple):
    """What a view says of a trace without listing it."""

    steps: int
    failed: int
    """With those that were denied."""
    denied: int
    unknown: int
    changed_files: int
    last_command: str
    """Its status, if there was one."""


def tally_of(trace: list[Step]) -> Tally:
    ends = list(map(outcome_of, trace))
    denied, changed = ends.count("denied"), {path for it in trace for path in changed_paths(it)}
    last = next((step["status"] for step in reversed(trace) if "command" in step), "")
    failed = ends.count("failed") + denied
    return Tally(len(trace), failed, denied, ends.count("unknown"), len(changed), last)


def tool_summary(trace: list[Step]) -> dict[str, Any]:
    """The counts that APX shows for a reply."""
    tools: dict[str, dict[str, Any]] = {}
    for step in trace:
        entry = tools.setdefault(step["tool"], {"name": step["tool"], "count": 0, "failed": 0})
        entry["count"] += 1
        entry["failed"] += step["status"] != "ok"
    failed = sum(entry["failed"] for entry in tools.values())
    return {"total": len(trace), "failed": failed, "tools": list(tools.values())}


def changed_paths(step: Step) -> list[str]:
    """The files that it changed. A failed or denied step changed nothing."""
    if step["status"] != "ok":
        return []
    edited = [edit["path"] for edit in step.get("edits", ())]
    return list(dict.fromkeys([*step.get("writes", ()), *edited]))


def edit_kind(step: Step, edit: Edit) -> EditKind:
    if (kind := edit.get("kind")) and kind in _KINDS:
        return kind
    if step["tool"].lower() in _WHOLE_FILE_TOOLS and not edit["old"]:
        return "write"
    return "replace" if edit["old"] else "insert"


def _failure_in(result: Any) -> str:
    if not isinstance(result, dict):
        return ""
    if result.get("error"):
        return "failed"
    if result.get("suppressed") is True:
        return "suppressed"
    code = result.get("exit_code")
    return f"exit {code}" if type(code) is int and code else ""


def _describe_apx_tool(step: dict[str, Any]) -> None:
    args = step["args"]
    if not isinstance(args, dict):
        return
    if not isinstance(path := args.get("path"), str):
        if isinstance(args.get("command"), str):
            step["command"] = args["command"]
    elif step["tool"] == "read_file":
        step["reads"] = [path.removeprefix("./")]
    elif step["tool"] in ("write_file", "edit_file"):
        step["writes"] = [path := path.removeprefix("./")]
        old, new = args.get("search", ""), args.get("replace", args.get("content"))
        if new is not None:
            step["edits"] = [{"path": path, "old": old, "new": new}]


def _drop_malformed(step: dict[str, Any]) -> None:
    for key in ("command", "folder"):
        if type(step.get(key, "")) is not str:
            del step[key]
    for key in ("reads", "writes"):
        if key in step:
            step[key] = [path for path in _listed(step[key]) if type(path) is str]
    if "edits" in step:
        step["edits"] = [
            {**edit, "old": _text(edit.get("old")), "new": _text(edit.get("new"))}
            for edit in _listed(step["edits"])
            if isinstance(edit, dict) and type(edit.get("path")) is str
        ]
    if type(step.get("time", 0)) is not int:
        del step["time"]
    if "hunks" in step:
        step["hunks"] = list(filter(_is_hunk, _listed(step["hunks"])))


def _is_hunk(hunk: Any) -> bool:
    kinds = {"path": str, "old_start": int, "new_start": int, "lines": list}
    shaped = type(hunk) is dict and all(type(hunk.get(n)) is kind for n, kind in kinds.items())
    return shaped and set(map(type, hunk["lines"])) <= {str}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _without_binary(value: Any, key: str = "") -> Any:
    if isinstance(value, str):
        if key in _BINARY_KEYS and _BASE64.fullmatch(value):
            return _binary_marker(value)
        if ";base64," in value:
            return _DATA_URI.sub(lambda found: _binary_marker(found[0]), value)
    elif isinstance(value, list):
        return [_without_binary(child) for child in value]
    elif isinstance(value, dict):
        return {name: _without_binary(child, name) for name, child in value.items()}
    return value


def _binary_marker(encoded: str) -> str:
    return f"[binary data, about {len(encoded) * 3 // 4:,} bytes]"


def _fitted(value: Any, limit: int) -> Any:
    data = value.encode() if isinstance(value, str) else orjson.dumps(value)
    if len(data) <= limit:
        return value
    if isinstance(value, dict) and len(value) <= 32:
        # Small fields such as `error` and `exit_code` stay whole; large ones share the rest.
        fitted = dict(value)
        sizes = sorted((len(orjson.dumps(child)), name) for name, child in value.items())
        for done, (size, name) in enumerate(sizes):
            share = max(limit // (len(sizes) - done), 64)
            fitted[name] = _fitted(value[name], share)
            limit -= min(size, share) + len(name) + 4
        return fitted
    half = max(limit - 40, 2) // 2
    head, tail = (part.decode(errors="ignore") for part in (data[:half], data[-half:]))
    text = f"{head}\n[… {len(data) - 2 * half:,} bytes cut …]\n{tail}"
    if isinstance(value, dict) and value.get("error"):
        return {"error": _fitted(value["error"], 200), "output": text}
    return text
