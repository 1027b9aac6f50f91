"""`apx.export`: a whole conversation as one file, with its secrets masked."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypedDict

import orjson

from apx_ls.clock import DAY
from apx_ls.commands.call import Call, Result
from apx_ls.db.conversations import Subagent, subagents_of
from apx_ls.db.find import find, locate
from apx_ls.db.query import Query, where
from apx_ls.errors import BadArgument
from apx_ls.forget.copies import note_export
from apx_ls.home.private import replace_file
from apx_ls.log import ids
from apx_ls.log.message import Message
from apx_ls.recall.masking import mask_for
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.conversation import title_of


@light_dataclass
class Arguments:
    session: str = argument(
        "A conversation's id, or that of a message in it.", metavar="SESSION", positional=True
    )
    format: Literal["markdown", "json"] | None = argument(
        "Markdown, unless the file ends in .json.", default=None
    )
    path: str | None = argument(
        "By default, a file in the home folder.",
        default=None,
        flags=("-o", "--output"),
        metavar="FILE",
        is_path=True,
    )


class Answer(TypedDict):
    path: str


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    session = arguments.session
    with suppress(BadArgument):
        store, member = locate(call.log, session, "session")
        if store in (*call.log.project_stores, *call.log.global_stores):
            session = member.session
    as_json = arguments.format == "json" or (
        arguments.format is None and (arguments.path or "").lower().endswith(".json")
    )
    path = _chosen(arguments.path) if arguments.path is not None else None
    found = list(find(call.log, where(session=session)))
    found = found or list(find(call.log, Query(scope="global").where(session=session)))
    if not found:
        raise BadArgument("session", f"{session!r:.80} is no conversation; `sessions` lists them")
    mask = mask_for(call.log, [session])

    def masked(message: Message) -> Message:
        """Before a view cuts or escapes its text."""
        body, trace, meta = mask.data([message.body, message.trace, message.meta])
        return message.replace(body=body, trace=trace, meta=meta)

    family = [(parent, [*map(masked, members)]) for parent, members in _family(call, found[::-1])]
    messages = family[0][1]
    title = title_of(messages)

    def children(of: list[Message]) -> list[Subagent]:
        return [Subagent(members) for parent, members in family if parent == of[0].session]

    def tree(name: str, members: list[Message]) -> dict[str, Any]:
        return {
            "session": mask.text(name),
            "title": title_of(members),
            "messages": [message.as_json() for message in members],
            "subagents": [tree(it.messages[0].session, it.messages) for it in children(members)],
        }

    if as_json:
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        data = orjson.dumps(tree(session, messages), option=options)
    else:
        from apx_ls.views.export import document

        facts = call.settings.features.evidence
        data = mask.text(document(call.project.name, messages, children, facts)).encode()
    words = "-".join(re.findall(r"\w+", title)[:8])[:60] or "conversation"
    name = f"{words}-{ids.digest(session, 6)}.{'json' if as_json else 'md'}"
    path = path or call.project.state / "exports" / name
    replace_file(path, data)
    note_export(path)
    return Result({"path": str(path)})


def _family(call: Call, messages: list[Message]) -> list[tuple[str | None, list[Message]]]:
    """The conversation, then its subagents at any depth, each after its parent's name."""
    family: list[tuple[str | None, list[Message]]] = [(None, messages)]
    seen = {messages[0].session}
    for _, (first, *rest) in family:
        until = (rest or [first])[-1].time + DAY
        every = subagents_of(call.log, first.session, first.time, until)
        fresh = [each.messages for each in every if each.messages[0].session not in seen]
        seen.update(members[0].session for members in fresh)
        family += [(first.session, members) for members in fresh]
    return family


def _chosen(given: str) -> Path:
    path = Path(os.path.expanduser(given))
    if "\0" in given or not path.is_absolute():
        raise BadArgument("path", "must be an absolute path")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise BadArgument("path", f"{path} must be a file, in a folder that exists")
    return path
