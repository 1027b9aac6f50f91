"""Whose words a user row of Claude Code's holds: the program writes many of them itself."""

import re
from typing import Literal, NamedTuple

from apx_ls.capture.readers.values import Fields, objects_at, text_at

Kind = Literal["typed", "command", "local", "interrupt", "urging", "blocked", "waking", "none"]

_CONTEXT = r"system[-_](?:reminder|instruction)s?|ide_\w+|user-prompt-submit-hook"
_LEADING = re.compile(rf"(?:\s*<({_CONTEXT})>.*?</\1>)++", re.DOTALL)
_TRAILING = re.compile(rf"\n<({_CONTEXT})>|<(system-reminder)>\n")
_TAG = re.compile(r"<([a-z][\w-]*)[ >]")
# A tag counts only if it is also closed, since a person may open a sentence with its name.
_TAGS: dict[Kind, str] = {
    "command": "command-(?:name|message)",
    "local": r"local-command-\w+|bash-(?:input|stdout|stderr)|user-memory-input",
    "waking": r"\w+-notification|(?:teammate|agent|cross-session)-message|[\w-]+-hook|tick",
}
_OPENINGS: dict[Kind, str] = {
    "interrupt": r"\[Request interrupted",
    "local": "Caveat: The messages below",
    "urging": r"[\w:]+ hook (?:feedback|blocking error)[: ]",
    "blocked": r"(?:\w+ o|O)peration \w+ by hook:|Unknown (?:skill|slash command): ",
    "waking": r'Another Claude session sent a message|\{"task_id"|Goal check-in:',
    "none": r"The user wants to clarify these questions|Tool loaded\.$",
}
_KIND_OF_TAG, _KIND_OF_OPENING = (
    re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in table.items()))
    for table in (_TAGS, _OPENINGS)
)
_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)


class Speech(NamedTuple):
    kind: Kind
    """`urging` keeps a turn going, `blocked` stops it, and `waking` may start one."""
    text: str = ""


def speech_in(content: object) -> Speech:
    """Each block is judged alone, and a person's words win over what stands beside them."""
    blocks = [] if type(content) is str else objects_at(content)
    texts = [content] if type(content) is str else [text_at(block, "text") for block in blocks]
    found = [_judged(words) for text in texts if (words := _without_context(text))]
    kinds = [each.kind for each in found]
    if "command" in kinds:
        return found[kinds.index("command")]
    if "typed" in kinds:
        return Speech("typed", "\n".join(each.text for each in found if each.kind == "typed"))
    if not found and any(block.get("type") == "image" for block in blocks):
        return Speech("typed", "[image]")
    return found[0] if found else Speech("none")


def is_automatic(record: Fields) -> bool:
    """Newer versions say who set a prompt off."""
    return (
        text_at(record, "origin", "kind") not in ("", "human")
        or record.get("commandMode") == "task-notification"
        or record.get("promptSource") == "system"
    )


def command_in(text: str) -> str:
    """A slash command as it was typed."""
    parts = dict(_COMMAND.findall(text))
    return f"{parts.get('name', '')} {parts.get('args', '')}".strip()


def _judged(text: str) -> Speech:
    tag = _TAG.match(text)
    if tag and f"</{tag[1]}>" in text:
        found = _KIND_OF_TAG.fullmatch(tag[1])
    else:
        found = _KIND_OF_OPENING.match(text)
    kinds = (*_TAGS, *_OPENINGS)
    return Speech(
        next((kind for kind in kinds if found and kind == found.lastgroup), "typed"), text
    )


def _without_context(text: str) -> str:
    """Context stands before or after the words. A tag among them is the person's."""
    if "</" in text:
        if leading := _LEADING.match(text):
            text = text[leading.end() :]
        text = text.rstrip()
        for tag in _TRAILING.finditer(text):
            if text.endswith(f"</{tag[1] or tag[2]}>") and _LEADING.fullmatch(text, tag.start()):
                return text[: tag.start()].strip()
    return text.strip()
