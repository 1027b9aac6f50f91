"""Steps as text: a line for each, or one with its arguments and result."""

import re
from collections import Counter
from typing import Any

import orjson

from apx_ls import lazily
from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message
from apx_ls.log.steps import Step, Tally, outcome_of
from apx_ls.steps.paths import recorded_paths
from apx_ls.views.escape import code, counted, indented, label, shown_lines

_ESCAPE = lazily.pattern(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])"
)
_WRAPPER = lazily.pattern(r"</?(?:\w*error|untrusted_context)>")
_FRAME = lazily.pattern(
    r"exit(?: code)?:? -?\d+|process group pgid: .*|</?untrusted_context>|\((?:empty|none)\)"
    r"|(?:error|signal|background pids): \(none\)",
    re.IGNORECASE,
)
"""What an agent puts around a command's output."""
_DIAGNOSIS = lazily.pattern(
    r"^(?:fatal|error|panic)\b.*: |^\w+(?:Error|Exception): |^(?:--- FAIL|FAILED)\b.{9}"
    r"|^\S+\.\w+:\d+:\d+: ",
    re.IGNORECASE,
)
_PRINTED = ("output", "stdout", "stderr")
MARKS = {"ok": "✓", "failed": "✗", "denied": "⊘", "unknown": "?"}
ASIDE = "> "
"""Opens the lines of steps between remarks. After a list, indented text would be live Markdown."""
_DECISIONS = {
    "allow_once": "you allowed it",
    "allow_always": "you allowed it, and others like it",
    "reject_once": "you rejected it",
    "reject_always": "you rejected it, and others like it",
    "unanswered": "nobody answered the request",
    "cancelled": "the turn ended before you answered",
}
_MOST_LISTED = 1000
_MOST_UNFOLDED = 3
_WIDEST_SUBJECT = 300
_WIDEST_DETAIL = 1000
_SUBJECT_ARGUMENTS = ("pattern", "query", "url", "description", "file_path", "path")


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


def _failure_lines(step: Step) -> list[str]:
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
    lines = [line.strip().removeprefix("Output: ")[:500] for line in _failure_lines(step)[-300:]]
    lines = [line for line in lines if any(map(str.isalpha, line)) and not _FRAME.fullmatch(line)]
    # A tool's last line is often a verdict, such as `FAIL`, that does not say what went wrong.
    telling = list(filter(_DIAGNOSIS.search, lines)) or lines
    return telling[-1] if telling else ""


def action_group(message: Message, facts: bool) -> list[str]:
    if not message.step_count:
        return []
    lines = [group_heading(message, facts)]
    if message.trace is None:
        names = ", ".join(map(label, message.summarised_tools))
        return [f"{lines[0]} · {names} (only the names were recorded)"]
    return lines + _listed(message.trace, "- ")


def run_lines(steps: list[Step]) -> list[str]:
    """The steps between two remarks. More than a glance's worth get a heading to fold under."""
    lines = _listed(steps, ASIDE)
    if len(steps) <= _MOST_UNFOLDED and sum(map(len, lines)) <= _WIDEST_SUBJECT:
        return lines
    tools = Counter(step["tool"] for step in steps).most_common(6)
    names = ", ".join(label(tool, 40) + f" ×{count}" * (count > 1) for tool, count in tools)
    return [f"{ASIDE}{_counts(len(steps), Counter(map(outcome_of, steps)))} · {names}", *lines]


def group_heading(message: Message, facts: bool) -> str:
    tally = message.tally
    ends = Counter(failed=tally.failed - tally.denied, denied=tally.denied, unknown=tally.unknown)
    return " · ".join([_counts(tally.steps, ends), *(_facts(tally) if facts else ())])


def step_line(step: Step) -> str:
    # Imported here, since most hits list no step.
    from apx_ls.blame.line_diff import signed_counts, step_counts

    paths = [] if "command" in step else recorded_paths(step)
    subject = " ".join(code(path, 200) for path in paths[:3])
    subject = subject or code(subject_of(step), _WIDEST_SUBJECT if "command" in step else 100)
    outcome, decision = outcome_of(step), _DECISIONS.get(str(step.get("permission")))
    line = f"{MARKS[outcome]} {label(step['tool'], 60)} {subject}".rstrip()
    if outcome == "denied" and decision and "allowed" not in decision:
        return f"{line} — denied: {decision}"
    if outcome == "unknown":
        line += " — outcome unknown"
    elif outcome != "ok":
        line = f"{line} — {ending(step)} {code(cause(step), 160)}".rstrip()
    line += f" · {decision}" if decision else ""
    counts = step_counts(step)
    return f"{line} {signed_counts(*counts)}" if counts else line


def step_details(step: Step, most_lines: int | None = None) -> list[str]:
    """A failure leads with its status and its last lines. `most_lines` bounds each part."""
    arguments = _part("Arguments", step["args"], most_lines)
    if step["status"] == "ok":
        return arguments + _part("Result", step["result"], most_lines)
    lines = _failure_lines(step)
    kept = _narrowed(lines[-most_lines:]) if most_lines else lines
    title = f"**{ending(step).capitalize()}**"
    if len(kept) < len(lines):
        title += f" · the last {len(kept)} of {len(lines):,} lines"
    return [title, "", *indented(kept), *[""] * bool(kept), *arguments]


def step_on(shown: list[str], trace: list[Step]) -> int | None:
    """Which step the last of a section's step lines is. A hit lists only some, so text decides."""
    texts = [line.partition(" ")[2] for line in shown]
    alike = [
        at
        for at, step in enumerate(trace)
        if texts[-1][2:].startswith(label(step["tool"], 60)) and step_line(step) == texts[-1]
    ]
    return next(iter(alike[texts.count(texts[-1]) - 1 :]), None)


def subject_of(step: Step) -> str:
    args = step["args"]
    telling = [args.get(key) for key in _SUBJECT_ARGUMENTS] if isinstance(args, dict) else []
    return step.get("command") or next(strings_in([telling, args]), "")


def _listed(steps: list[Step], opening: str) -> list[str]:
    lines = [opening + step_line(step) for step in steps[:_MOST_LISTED]]
    if len(steps) > _MOST_LISTED:
        lines.append(f"{opening}… and {len(steps) - _MOST_LISTED:,} more, under Show actions")
    return lines


def _counts(steps: int, ends: Counter[str]) -> str:
    told = [f", {ends[end]:,} {end}" for end in ("failed", "denied", "unknown") if ends[end] > 0]
    return f"**{counted(steps, 'action')}{''.join(told)}**"


def _part(title: str, value: object, most_lines: int | None) -> list[str]:
    if value in (None, "", {}):
        return []
    lines = readable(value)
    if not most_lines or len(lines) <= most_lines:
        return [f"**{title}**", "", *indented(_narrowed(lines) if most_lines else lines), ""]
    half = most_lines // 2
    kept = [*lines[:half], "…", *lines[-half:]]
    extent = f"the first and last {half} of {len(lines):,} lines"
    return [f"**{title}** · {extent}", "", *indented(_narrowed(kept)), ""]


def _narrowed(lines: list[str]) -> list[str]:
    return [line[:_WIDEST_DETAIL] + "…" * (len(line) > _WIDEST_DETAIL) for line in lines]


def _facts(tally: Tally) -> list[str]:
    facts = [f"changed {counted(tally.changed_files, 'file')}"] if tally.changed_files else []
    if outcome := {"failed": "failed", "denied": "was denied"}.get(tally.last_command):
        facts.append(f"last command {outcome}")
    return facts
