"""`apx.export`: a whole conversation as one file, with its secrets masked."""

import os
import re
from pathlib import Path
from typing import Literal, TypedDict

import orjson
from attrs import field, frozen

from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.home.private import replace_file
from apx_ls.home.sweeping import note_export
from apx_ls.ledger import ids
from apx_ls.ledger.masking import masked
from apx_ls.ledger.message import Message
from apx_ls.search.finding import find
from apx_ls.search.query import Query
from apx_ls.shapes import about
from apx_ls.views.inert import code, label
from apx_ls.views.steps import step_details, step_line
from apx_ls.views.transcript import message_lines


@frozen(kw_only=True)
class Arguments:
    session: str = field(metadata=about("A conversation's id.", metavar="SESSION", positional=True))
    format: Literal["markdown", "json"] | None = field(
        default=None, metadata=about("Markdown, unless the file ends in .json.")
    )
    path: str | None = field(
        default=None,
        metadata=about(
            "By default, a file in the home folder.",
            flags=("-o", "--output"),
            metavar="FILE",
            is_path=True,
        ),
    )


class Answer(TypedDict):
    path: str


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    session = arguments.session
    as_json = arguments.format == "json" or (
        arguments.format is None and (arguments.path or "").lower().endswith(".json")
    )
    path = _target(call, arguments, "json" if as_json else "md")
    found = list(find(call.log, Query(session=session)))
    found = found or list(find(call.log, Query(session=session, scope="global")))
    if not found:
        raise BadArgument("session", f"{session!r:.80} is no conversation; `sessions` lists them")
    messages = [masked(message) for message in reversed(found)]
    if as_json:
        whole = {"session": session, "messages": [message.as_json() for message in messages]}
        data = orjson.dumps(whole, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    else:
        data = _markdown(call, session, messages).encode()
    replace_file(path, data)
    note_export(path)
    return Result({"path": str(path)})


def _target(call: Call, arguments: Arguments, suffix: str) -> Path:
    if arguments.path is None:
        name = re.sub(r"[^A-Za-z0-9]+", "-", arguments.session[:40]).strip("-") or "conversation"
        return (
            call.project.state / "exports" / f"{name}-{ids.digest(arguments.session, 6)}.{suffix}"
        )
    path = Path(os.path.expanduser(arguments.path))
    if "\0" in arguments.path or not path.is_absolute():
        raise BadArgument("path", "must be an absolute path")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise BadArgument("path", f"{path} must be a file, in a folder that exists")
    return path


def _markdown(call: Call, session: str, messages: list[Message]) -> str:
    lines = [f"# Conversation {code(session)} · {label(call.project.name)}", ""]
    for message in messages:
        lines += message_lines(message, call.settings.features.evidence, whole=True)
        for step in message.trace or ():
            lines += [f"### {step_line(step)}", "", *step_details(step)]
    return "\n".join(lines).rstrip("\n") + "\n"
