"""Which recorded edit put a line into a file."""

import re
from collections.abc import Iterable

from attrs import frozen

from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Edit, Step
from apx_ls.search import files

_KEYWORDS = re.compile(
    "return|break|continue|pass|else|end|fi|done|esac|try|finally|do|then|default|none|null|nil|"
    "true|false|self|this|err|if|not|raise|throw|ok|div|li|ul|span|await|async"
)
_SHORTEST_FRAGMENT = 8


@frozen
class Origin:
    reply: Message | None
    explanation: str


def origin_of(lines: list[str], at: int, path: str, changes: Iterable[Message]) -> Origin:
    """`changes` are the replies that changed the file, newest first."""
    line = _Line([text.strip() for text in lines], at)
    if all(map(_KEYWORDS.fullmatch, re.findall(r"\w\w+", line.text.lower()))):
        return Origin(None, "This line is too common to tell which edit wrote it.")
    rewrite: Message | None = None
    ambiguous = False
    for reply, edit in _edits(changes, path):
        before, after = _stripped(edit["old"]), _stripped(edit["new"])
        if not line.is_added(before, after):
            if rewrite and (line.text in before or not edit["old"]) and line.text not in after:
                break  # The line was absent then, so the later rewrite brought it.
        elif not line.is_this_copy(after):
            ambiguous = True
        elif edit["old"]:
            extent = "the line" if line.text in after else "a part of the line"
            return Origin(reply, f"This turn's edit wrote {extent}.")
        else:
            rewrite = reply  # A whole file may repeat a line that an older edit wrote.
    if rewrite:
        return Origin(rewrite, "The line first appears in the text that this turn wrote whole.")
    if ambiguous:
        return Origin(None, "This line is too common in the file to tell which edit wrote it.")
    return Origin(None, "No recorded edit matches this line.")


def consulted(step: Step, path: str, whole_path: str) -> bool:
    """Whether the step read the file, or named it in a shell command."""
    named = files.mentioned_paths(step)[len(files.recorded_paths(step)) :]
    return path in step.get("reads", ()) or not {path, whole_path}.isdisjoint(
        map(files.normal, named)
    )


class _Line:
    def __init__(self, lines: list[str], at: int) -> None:
        self._lines, self._at = lines, at
        self.text = lines[at]

    def is_added(self, before: list[str], after: list[str]) -> bool:
        if self.text in after:
            return after.count(self.text) > before.count(self.text)
        # An edit may start or end inside a line.
        return bool(before and after) and any(
            len(part) >= _SHORTEST_FRAGMENT
            and re.search(rf"(?<!\w){re.escape(part)}(?!\w)", self.text)
            and not any(part in old for old in before)
            and sum(part in other for other in self._lines) == 1
            for part in (after[0], after[-1])
        )

    def is_this_copy(self, after: list[str]) -> bool:
        """Where the file repeats the line, its neighbours must single out this one."""
        copies = [at for at, text in enumerate(self._lines) if text == self.text]
        if len(copies) == 1:
            return True
        places = [at for at, text in enumerate(after) if text == self.text]
        agreement = {
            copy: max((self._shared_neighbours(copy, after, at) for at in places), default=0)
            for copy in copies[:200]
        }
        own = agreement.pop(self._at, 0)
        # The edit accounts for as many copies as it holds.
        return own > 0 and sum(other >= own for other in agreement.values()) < len(places)

    def _shared_neighbours(self, copy: int, after: list[str], at: int) -> int:
        return sum(
            0 <= at + step < len(after)
            and 0 <= copy + step < len(self._lines)
            and after[at + step] == self._lines[copy + step] != ""
            for step in (-2, -1, 1, 2)
        )


def _edits(changes: Iterable[Message], path: str) -> Iterable[tuple[Message, Edit]]:
    for reply in changes:
        for step in reversed(reply.trace or ()):
            if step["status"] == "ok":
                edits = reversed(step.get("edits", ()))
                yield from ((reply, edit) for edit in edits if edit["path"] == path)


def _stripped(text: str) -> list[str]:
    return [line.strip() for line in text.strip().split("\n")] if text.strip() else []
