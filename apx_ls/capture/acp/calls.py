"""A tool call, gathered from its updates, as a step."""

import re
import shlex
from collections.abc import Callable
from typing import Any

from apx_ls.capture.acp.diffs import changes_in
from apx_ls.capture.acp.terminals import Terminal
from apx_ls.capture.fields import Fields, at, objects_at, text_at, text_in
from apx_ls.ledger.steps import STOPPED, UNFINISHED, Step, read_step

# Gemini CLI gives no tool names, but begins each id with one.
_NAME_IN_ID = re.compile(r"([A-Za-z][\w.-]*?)(?:__\1|-\d{13}\b)")
# All that it says of an exit status, and only when the command printed nothing.
_EXITED = re.compile(r"Command exited with code: (\d{1,9})")
_CHANGING = ("edit", "delete", "move")


class ToolCall:
    def __init__(self, call_id: str, time: int) -> None:
        self.id = call_id
        self.first_heard = self.last_heard = time
        self.fields: Fields = {}
        self.permission = ""
        """The kind of option that was chosen, `cancelled` or `unanswered`; empty if not asked."""
        self.interrupted = False
        """Whether it was under way when its turn was told to stop."""
        self._fails_by_exit = False
        self._name = named[1] if (named := _NAME_IN_ID.match(call_id)) else ""
        self._first_title = ""
        self._diffs: list[Fields] = []
        self._terminal_ids: list[str] = []
        self._own_terminal = Terminal()

    def update(self, update: Fields) -> None:
        self.fields |= {name: value for name, value in update.items() if value is not None}
        self._name = (
            text_at(update, "name")
            or text_at(update, "_meta", "toolName")
            or text_at(update, "_meta", "claudeCode", "toolName")
            or self._name
        )
        # Claude's adapter gives no exit status, but fails the call for any but 0.
        self._fails_by_exit |= bool(at(update, "_meta", "claudeCode"))
        self._first_title = self._first_title or text_at(update, "title")
        self._own_terminal.take_meta(update.get("_meta"))
        # The last update often replaces these with a line of text.
        self._diffs = self._content("diff") or self._diffs
        terminals = [text_at(item, "terminalId") for item in self._content("terminal")]
        self._terminal_ids = terminals or self._terminal_ids

    def propose(self, call: Fields) -> None:
        """A permission request's description of it, which adds to what the agent has said."""
        known = {name for name, value in self.fields.items() if value} - {"content"}
        earlier = self.fields.get("content")
        self.update({name: value for name, value in call.items() if name not in known})
        self.fields["content"] = earlier

    def append(self, item: Fields) -> None:
        self.update({"content": [*objects_at(self.fields, "content"), item]})

    def interrupt(self) -> None:
        self.interrupted |= self.fields.get("status") not in ("completed", "failed")

    @property
    def diffs(self) -> list[Fields]:
        return self._diffs

    @property
    def title(self) -> str:
        return text_at(self.fields, "title") or self.tool

    @property
    def tool(self) -> str:
        bare_title = self._first_title if self._first_title.isidentifier() else ""
        return self._name or bare_title or text_at(self.fields, "kind") or "tool"

    @property
    def command(self) -> str:
        if self.fields.get("kind") != "execute":
            return ""
        command = at(self.fields, "rawInput", "command")
        if isinstance(command, list):
            return shlex.join(map(str, command))
        return command if isinstance(command, str) else text_at(self.fields, "title")

    @property
    def text(self) -> str:
        return text_in(
            [block for item in self._content("content") for block in objects_at(item, "content")],
            "\n",
        )

    def as_step(self, terminals: dict[str, Terminal], relative: Callable[[str], str]) -> Step:
        used = [terminals[name] for name in self._terminal_ids if name in terminals]
        result = self._result([self._own_terminal, *used])
        state, code = self.fields.get("status"), result.get("exit_code")
        step: Fields = {"id": self.id, "tool": self.tool, "status": "ok", "result": result}
        step["args"] = self.fields.get("rawInput") or {"title": self.title}
        if self.permission:
            step["permission"] = self.permission
        by_own_rules = state == "failed" and self.text.endswith("denied by policy.")  # Gemini CLI.
        if by_own_rules or (self.permission and not self.permission.startswith("allow")):
            step["status"] = "denied"
        elif self.interrupted and (state != "completed" or (self.command and code != 0)):
            step |= {"status": "failed", "result": result | {"error": STOPPED}}
        elif state == "failed" or code:
            step["status"] = "failed"
        elif state != "completed":
            step |= {"status": "failed", "result": {"error": UNFINISHED}}
        elif self.command and code is None and not self._fails_by_exit:
            step["unknown"] = True  # To most agents a command that failed is a call that completed.
        if self.command:
            step["command"] = self.command
        return read_step(step | self._files(relative), 0)

    def _result(self, terminals: list[Terminal]) -> Fields:
        raw = self.fields.get("rawOutput")
        codes = [terminal.exit_code for terminal in terminals]
        codes += [at(raw, "exit_code"), at(raw, "exitCode"), at(raw, "metadata", "exit")]
        codes += [part.get("exitCode") for part in objects_at(raw, "contents")]  # Copilot CLI.
        if self.command and (exited := _EXITED.fullmatch(self.text)):
            codes.append(int(exited[1]))
        code = next((code for code in codes if type(code) is int), None)
        printed = b"".join(terminal.output for terminal in terminals).decode(errors="replace")
        output: Any = printed or self.text or (None if raw == {"exit_code": code} else raw)
        result = {"output": output} if output else {}
        return result if code is None else result | {"exit_code": code}

    def _files(self, relative: Callable[[str], str]) -> Fields:
        kind = self.fields.get("kind")
        places = [text_at(place, "path") for place in objects_at(self.fields, "locations")]
        written, edits = changes_in(self._diffs)
        paths = {
            "reads": places if kind == "read" else [],
            "writes": written or (places if kind in _CHANGING else []),
        }
        files: Fields = {
            name: list(dict.fromkeys(relative(path) for path in listed if path))
            for name, listed in paths.items()
        }
        files["edits"] = [edit | {"path": relative(edit["path"])} for edit in edits]
        return {name: listed for name, listed in files.items() if listed}

    def _content(self, kind: str) -> list[Fields]:
        return [item for item in objects_at(self.fields, "content") if item.get("type") == kind]
