"""Codex's code mode: the model writes a script, and the calls that it makes are the steps."""

import json
import re
from contextlib import suppress

from attrs import Factory, define

from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.values import Fields

_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`""", re.DOTALL)
_COMMAND = re.compile(rf"""\bcmd["']?\s*:\s*({_STRING.pattern})""", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_EXIT = re.compile(r'"exit_code":\s*(-?\d{1,10})')
_REJECTED_PATCH = "apply_patch verification failed"


@define
class Script:
    """It stands as a step of its own until one of its calls is known."""

    draft: Draft
    call_id: str
    source: str
    calls: list[Fields] = Factory(list)

    def made(self, step: Fields) -> None:
        self.draft.steps.pop(self.call_id, None)
        self.calls.append(step)

    def finish(self, report: str, commands_recorded: bool) -> None:
        """Add the calls that left no record: a patch that did not apply never leaves one."""
        failed = report.startswith(("Script failed", "Script terminated", "aborted by user"))
        output = report.partition("Output:\n")[2].strip() or report
        if not (commands_recorded or failed or any("command" in step for step in self.calls)):
            self._add_commands(output)
        if _REJECTED_PATCH in output:
            texts = map(_value, _STRING.findall(self.source))
            patches = [text for text in texts if text.lstrip().startswith("*** Begin Patch")]
            applied = sum("writes" in step for step in self.calls)
            for patch in patches[applied : applied + 1]:
                settle(self._add("apply_patch", patch), output, "failed")
        explained = bool(self.calls) and self.calls[-1]["status"] != "ok"
        if not self.calls or (failed and not explained):
            step = self.draft.call(self.call_id, "exec", self.source)
            settle(step, output, "failed" if failed else "ok")

    def _add_commands(self, output: str) -> None:
        """They share one output, which has their exit codes only if the script printed them."""
        commands, codes = _COMMAND.findall(self.source), _EXIT.findall(output)
        for number, command in enumerate(commands):
            code = int(codes[number]) if len(codes) == len(commands) else None
            settle(self._add("exec_command", {"cmd": _value(command)}), output, exit_code=code)

    def _add(self, tool: str, args: object) -> Fields:
        self.draft.steps.pop(self.call_id, None)
        self.calls.append(self.draft.call(f"{self.call_id}:{len(self.calls)}", tool, args))
        return self.calls[-1]


def _value(literal: str) -> str:
    with suppress(ValueError):
        return str(json.loads(literal))
    return _ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), literal[1:-1])
