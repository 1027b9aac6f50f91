"""A tool's arguments and output as a terminal would have left them, and cut to what tells most."""

import re
from typing import Any

import orjson

from apx_ls import lazily
from apx_ls.ledger.steps import Step
from apx_ls.views.inert import shown_lines

_ESCAPE = lazily.pattern(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])"
)
_WRAPPER = lazily.pattern(r"</?\w*error>")
_EXIT = lazily.pattern(r"exit(?: code)? -?\d+", re.IGNORECASE)
_DIAGNOSIS = lazily.pattern(
    r"^(?:fatal|error|panic)\b.*: |^\w+(?:Error|Exception): |^(?:--- FAIL|FAILED)\b.{9}"
    r"|^\S+\.\w+:\d+:\d+: ",
    re.IGNORECASE,
)
_PRINTED = ("output", "stdout", "stderr")


def plain(text: str) -> str:
    """Without colour codes, and with only the last state of a line that was written over."""
    text = _ESCAPE.sub("", text) if "\x1b" in text else text
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def readable(value: Any) -> list[str]:
    """Text as text, since output with its newlines escaped cannot be read."""
    if isinstance(value, str):
        return shown_lines(plain(value).rstrip())
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        items = [readable(each) or [""] for each in value]
        return [("  " if at else "- ") + line for item in items for at, line in enumerate(item)]
    if not isinstance(value, dict):
        return shown_lines(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())
    lines = []
    for name, child in value.items():
        title, shown = " ".join(shown_lines(name)), readable(child)
        if len(shown) == 1:
            lines.append(f"{title}: {shown[0]}".rstrip())
        else:
            lines += [f"{title}:", *(f"  {line}" if line else "" for line in shown)]
    return lines


def ending(step: Step) -> str:
    """How a step that did not succeed ended: `exit 1`, `failed` or `denied`."""
    code = step["result"].get("exit_code")
    return f"exit {code}" if type(code) is int and code else step["status"]


def failure_lines(step: Step) -> list[str]:
    """All that such a step reported, with what it printed last."""
    result = dict(step["result"])
    if type(result.get("exit_code")) is int:
        del result["exit_code"]
    error = result.pop("error")
    printed = [result.pop(name) for name in _PRINTED if name in result]
    told = [] if error in (ending(step), step["status"]) else [error]
    return [line for part in (result, *told, *printed) if part for line in readable(part)]


def cause(step: Step) -> str:
    """The one line that best says why it did not succeed."""
    error = step["result"]["error"]
    if isinstance(error, str) and error not in (ending(step), step["status"]):
        line = _WRAPPER.sub("", plain(error[:2000])).strip().partition("\n")[0]
        return line.partition(". ")[0] if step["status"] == "denied" else line
    lines = [line.strip()[:500] for line in failure_lines(step)[-300:]]
    lines = [line for line in lines if any(map(str.isalpha, line)) and not _EXIT.fullmatch(line)]
    # A tool's last line is often a verdict, such as `FAIL`, that does not say what went wrong.
    telling = list(filter(_DIAGNOSIS.search, lines)) or lines
    return telling[-1] if telling else ""
