"""A tool call, gathered from its updates, as a step."""

import re
import shlex
from base64 import b64decode
from collections.abc import Callable
from typing import Any

from attrs import Factory, define

from apx_ls.blame.normalized_text import shared_ends
from apx_ls.capture.values import Fields, at, objects_at, text_at, words_in
from apx_ls.log.steps import STOPPED, UNFINISHED, Edit, Step, read_step
from apx_ls.steps.patches import hunks_in, side

_FILE = re.compile(r"^diff --git ", re.MULTILINE)

# Gemini CLI gives no tool names, but begins each id with one.
_NAME_IN_ID = re.compile(r"([A-Za-z][\w.-]*?)(?:__\1|-\d{13}\b)")
# All that it says of an exit status, and only when the command printed nothing.
_EXITED = re.compile(r"Command exited with code: (\d{1,9})")
_CHANGING = ("edit", "delete", "move")


@define
class Terminal:
    output: bytearray = Factory(bytearray)
    exit_code: Any = None

    def take_update(self, update: Fields) -> None:
        """Version 2's `terminal_update` and `terminal_output_chunk`."""
        if "output" in update:
            self.output.clear()
        data = text_at(update, "output", "data") or text_at(update, "data")
        try:
            self.output += b64decode(data, validate=True)
        except ValueError:
            self.output += data.encode()
        self._exited(at(update, "exitStatus", "exitCode"))

    def take_meta(self, meta: Any) -> None:
        """The `_meta` of a tool call, from the Codex and Claude adapters."""
        for name in ("terminal_output", "terminal_output_delta"):
            self.output += text_at(meta, name, "data").encode()
        self._exited(at(meta, "terminal_exit", "exit_code"))

    def take_answer(self, result: Any) -> None:
        """The editor's answer about a terminal that it runs for the agent."""
        if output := text_at(result, "output"):
            self.output = bytearray(output.encode())
        self._exited(at(result, "exitCode"))
        self._exited(at(result, "exitStatus", "exitCode"))

    def _exited(self, code: Any) -> None:
        if code is not None:
            self.exit_code = code


class ToolCall:
    def __init__(self, call_id: str, time: int) -> None:
        self.id = call_id
        self.first_heard = self.last_heard = time
        self.fields: Fields = {}
        self.permission = ""
        """The kind of option that was chosen, `cancelled` or `unanswered`; empty if not asked."""
        self.interrupted = False
        """Whether it was under way when its turn was told to stop."""
        self.follows_cancelled = False
        """Whether it was first heard of after a request for permission had been cancelled."""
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
        return words_in([item.get("content") for item in self._content("content")])

    def as_step(self, terminals: dict[str, Terminal], relative: Callable[[str], str]) -> Step:
        used = [terminals[name] for name in self._terminal_ids if name in terminals]
        result = self._result([self._own_terminal, *used])
        state, code = self.fields.get("status"), result.get("exit_code")
        step: Fields = {"id": self.id, "tool": self.tool, "status": "ok", "result": result}
        step["args"] = self.fields.get("rawInput") or {"title": self.title}
        if self.permission:
            step["permission"] = self.permission
        by_own_rules = state == "failed" and self.text.endswith("denied by policy.")  # Gemini CLI.
        if by_own_rules and self.follows_cancelled:  # It says so too of a call that only waited.
            step["permission"] = "cancelled"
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
        written, edits = _changes_in(self._diffs)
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


def _changes_in(diffs: list[Fields]) -> tuple[list[str], list[Edit]]:
    """Version 1 gives each file's old and new text; version 2, paths and one git patch."""
    paths, edits = [], []
    for diff in diffs:
        if path := text_at(diff, "path"):
            paths.append(path)
            edits.append(_narrowed(path, text_at(diff, "oldText"), text_at(diff, "newText")))
        changes = objects_at(diff, "changes")
        changed = [text_at(change, "path") for change in changes]
        paths += changed + [text_at(c, "oldPath") for c in changes if c.get("operation") == "move"]
        for part in _FILE.split(text_at(diff, "patch", "text")):
            if path := _named_by(part.partition("\n@@")[0], changed):
                hunks = hunks_in(path, part)
                edits += [_narrowed(path, side(it, "-"), side(it, "+")) for it in hunks]
    return paths, edits


def _narrowed(path: str, old: str, new: str) -> Edit:
    """Without the lines that both sides share at their ends: agents send whole files."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    start, end = shared_ends(before, after)
    old, new = ("".join(lines[start : len(lines) - end]) for lines in (before, after))
    return {"path": path, "old": old, "new": new}


def _named_by(header: str, paths: list[str]) -> str:
    names = re.findall(r"^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", header, re.MULTILINE)
    named = [path for name in names for path in paths if path.endswith(f"/{name.lstrip('/')}")]
    return min(named, key=len) if named else paths[0] if len(paths) == 1 else ""
