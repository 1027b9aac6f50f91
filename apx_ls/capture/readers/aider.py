"""Aider's chat history, in the project's root. The prompts' times are in its input history."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Literal

from apx_ls.apc.git import GitRefused, git
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import Reader
from apx_ls.capture.values import local_time, time_of
from apx_ls.log.steps import Edit
from apx_ls.steps.patches import edits_of, hunks_in

_Voice = Literal["start", "person", "aider", "model"]
_Inputs = list[tuple[str, int]]
_START = "# aider chat started at "
_FENCED = r"^(?P<fence>`{3,})\w*\n(?P<body>.*?)^(?P=fence)$"
_BLOCK = re.compile(
    r"^<{5,9} SEARCH>? *\n(.*?)^={5,9} *\n(.*?)^>{5,9} REPLACE *$", re.MULTILINE | re.DOTALL
)
_REASONING = re.compile(r"<(thinking-content-\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
_MODEL = re.compile(r"(?:Main model|Models?): (\S+) with ")
_TOKENS = re.compile(r"(\d+(?:\.\d+)?)(k?) (sent|received|cache hit|cache write)")
_APPLIED = "Applied edit to "
_MISMATCH = re.compile(
    r"## SearchReplaceNoExactMatch: .*? lines in (.+)|(\S+) does not contain lines"
)
_TEST_FAILED = re.compile(r"Added \d+ lines? of output to the chat")
_INPUT = re.compile(r"^# (\d.*)\n((?:\+.*\n)+)", re.MULTILINE)


class Aider(Reader):
    runtime = "aider"
    patterns = (".aider.chat.history.md",)
    in_project = True

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._settled: set[str] = set()

    @staticmethod
    def homes() -> list[Path]:
        return []

    def origin(self) -> tuple[str, int]:
        return os.path.dirname(self.path), 0

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        self.problems = {}
        if self._came_with_repository():
            self.complain("committed or a link, so anyone could have written it; it is not read")
            return
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            parts = list(_parts_of(line.removesuffix("\n") for line in file))
        chat = _Chat(self._inputs([text for voice, text in parts if voice == "start"]))
        for voice, text in parts:
            self.bytes_read += len(text)
            try:
                getattr(chat, voice)(text)
            except ValueError:
                self.complain("a session without a time")
        chat.close()
        self.version = chat.version
        yield from (draft for draft in chat.drafts if draft.key not in self._settled)
        self._settled = {draft.key for draft in chat.drafts[:-1]}

    def _inputs(self, starts: list[str]) -> dict[str, _Inputs]:
        """What was typed in each session, by the stamp of its start."""
        path = Path(self.path).with_name(".aider.input.history")
        found: dict[str, _Inputs] = {}
        starts = sorted(each.strip() for each in starts)
        history = ""
        with suppress(OSError):
            if path.is_file():
                history = path.read_text("utf-8-sig", "replace")
        for stamp, lines in _INPUT.findall(history):
            if (time := local_time(stamp)) and (before := bisect_right(starts, stamp)):
                start = starts[before - 1]
                found.setdefault(start, []).append((lines[1:].replace("\n+", "\n").strip(), time))
        return found

    def _came_with_repository(self) -> bool:
        path = Path(self.path)
        with suppress(GitRefused):
            return path.is_symlink() or bool(git(path.parent, "ls-tree", "HEAD", "--", path.name))
        return False


class _Chat:
    """Has a method for each voice in the history."""

    def __init__(self, inputs: dict[str, _Inputs]) -> None:
        self._inputs = inputs
        self._typed: _Inputs = []
        self.drafts: list[Draft] = []
        self.version = self._model = self._session = self._reply = ""
        self._time = 0
        self._draft: Draft | None = None

    def start(self, stamp: str) -> None:
        self.close()
        before, self._time, self._draft = self._time, 0, None
        self._typed = self._inputs.get(stamp.strip(), [])
        started = datetime.fromisoformat(stamp.strip())
        session, self._session = self._session, started.strftime("aider-%Y%m%d-%H%M%S")
        self._time = before if session == self._session else time_of(started.timestamp() * 1000)

    def person(self, text: str) -> None:
        # Aider writes its own prompts the same way, such as an architect's plan for the editor.
        passed_on = text.split() == self._reply.split() or text.startswith("# Fix any errors below")
        if passed_on or text == "<blank>" or "(Y)es/(N)o" in text or not self._time:
            return
        self.close()
        self._time += 2
        key = f"{self._session}:{self._time % 1_000_000}:{text}"
        last = self._draft
        time = max(self._time, last.time + 2 if last else 0)
        typed = self._typed_at(text, last)
        self._draft = Draft(key=key, prompt=text, time=max(time, typed), session=self._session)
        self._draft.dated = bool(typed)
        if not text.startswith(("/", "!")):  # A command is a turn only if the model answers it.
            self._keep(self._draft)

    def _typed_at(self, text: str, last: Draft | None) -> int:
        """0 if unknown. The input history also has answers to questions, and lacks repeats."""
        before = (last and last.prompt) or ""
        if last and before.startswith("/") and before.split(None, 1)[1:] == [text]:
            return last.time if last.dated else 0  # `/ask` and the like write their words again.
        for position, (words, time) in enumerate(self._typed[: 1 if text == before else None]):
            if words == text:
                del self._typed[: position + 1]
                return time
        return 0

    def model(self, text: str) -> None:
        if draft := self._draft:
            self._keep(draft)
            draft.remark(self._reply)
            self._reply = _REASONING.sub("", text).strip()
            draft.model, draft.error = self._model or None, None

    def aider(self, notice: str) -> None:
        draft = self._draft
        if notice.startswith("Aider v"):
            self.version = notice.removeprefix("Aider v")
        elif named := _MODEL.match(notice):
            self._model = named[1]
        elif not draft:
            return
        elif notice.startswith("Tokens: "):
            found = _TOKENS.findall(notice)
            counts = {name: round(float(n) * (1000 if k else 1)) for n, k, name in found}
            sent, received = [counts.get("sent")], [counts.get("received")]
            cached, written = counts.get("cache hit"), counts.get("cache write")
            draft.count(object(), sent, received, cached=cached, cache_write=written)
        elif notice.startswith(_APPLIED):
            path = notice.removeprefix(_APPLIED)
            step = draft.call("", "edit", {"path": path})
            step["edits"] = _edits_to(path, self._reply)
            settle(step, notice)
        elif notice.startswith("The LLM did not conform to the edit format"):
            settle(draft.call("", "edit", {}), notice, "failed")
        elif (mismatch := _MISMATCH.match(notice)) and draft.steps:
            # It says which file, for the step above.
            step = draft.call([*draft.steps][-1], "edit", {"path": mismatch[1] or mismatch[2]})
            settle(step, notice.lstrip("# "), "failed")
        elif _TEST_FAILED.match(notice) and (draft.prompt or "").split()[:1] == ["/test"]:
            # Aider adds the output only after a nonzero exit. A bare `/test` names no command.
            command = (draft.prompt or "").removeprefix("/test").strip()
            settle(draft.call("", "shell", {"command": command or "/test"}), notice, "failed")
        elif notice.startswith("litellm."):
            draft.error = notice
        elif notice.startswith("^C again") and not self._reply:
            draft.presumed = "cancelled"

    def close(self) -> None:
        """The last reply is the answer, though its edits are applied after it."""
        if draft := self._draft:
            draft.say(self._reply)
            if draft.error or draft.presumed == "cancelled":
                draft.end("failed" if draft.error else "cancelled", draft.error)
        self._reply = ""

    def _keep(self, draft: Draft) -> None:
        if self.drafts[-1:] != [draft]:
            for earlier in self.drafts[-1:]:
                earlier.leave()
            self.drafts.append(draft)


def _edits_to(path: str, reply: str) -> list[Edit]:
    """In the formats `diff`, `diff-fenced`, `udiff` and `whole`."""
    edits, named, since = [], "", 0
    for block in _BLOCK.finditer(reply):
        before = reply[since : block.start()].split("\n")[-4:]
        above = [line.strip("`*#: ") for line in before if line and not line.startswith("```")]
        # A block that follows another need not name the file again.
        if above and (above[-1] == path or " " not in above[-1]):
            named = above[-1]
        since = block.end()
        if f"/{path}".endswith(f"/{named}"):
            edits.append(Edit(path=path, old=block[1], new=block[2]))
    if since:
        return edits
    name = re.escape(path)
    for diff in re.findall(rf"^\+\+\+ (?:b/)?{name}\n(.*?)(?=^--- |^```)", reply, re.M | re.S):
        edits += edits_of(hunks_in(path, diff))
    for whole in re.finditer(rf"^[*`# ]*{name}[*`: ]*\n{_FENCED}", reply, re.M | re.S):
        edits = edits or [Edit(path=path, old="", new=whole["body"], kind="write")]
    return edits


def _parts_of(lines: Iterable[str]) -> Iterator[tuple[_Voice, str]]:
    """A prompt or a reply whole, and Aider's own notices a line at a time."""
    for voice, voiced in groupby(_voiced(lines), key=lambda line: line[0]):
        texts = [text for _, text in voiced]
        for text in ["\n".join(texts).strip()] if voice in ("person", "model") else texts:
            if text:
                yield voice, text


def _voiced(lines: Iterable[str]) -> Iterator[tuple[_Voice, str]]:
    """Two spaces end a prompt's line or a notice, and tell them from the model's Markdown."""
    voice: _Voice = "model"
    in_notice = False
    for line in lines:
        closed = line.endswith("  ")
        if line.startswith(_START):
            voice, text = "start", line.removeprefix(_START)
        elif in_notice or (line[:1] == ">" and (closed or voice != "model" or "Tokens: " in line)):
            voice, text = "aider", line.removeprefix(">").strip()
        elif line.startswith("####") and line[4:5] == " " and closed:
            voice, text = "person", line[5:-2]
        else:
            voice, text = "model", line
        in_notice = voice == "aider" and not closed
        yield voice, text
