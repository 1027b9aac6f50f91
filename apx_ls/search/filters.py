"""Every filter, once: the query language, the index, commands' arguments and flags read this."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from attrs import frozen

from apx_ls.ledger.channels import matched_by
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import changed_paths
from apx_ls.search import files
from apx_ls.search.dates import parse_date
from apx_ls.search.text import fold


@frozen(kw_only=True)
class Filter:
    help: str
    has: Callable[[Message], Iterable[str]] | None = None
    """A message's keys, which the index keeps."""
    wants: Callable[[str], Iterable[str]] = lambda value: [fold(value)]
    """The keys of which a match has one."""
    test: Callable[[Message, Any], bool] | None = None
    """Where keys alone do not decide."""
    read: Callable[[str], Any] = str
    """The value for a text, or None where the text is not one."""
    field: str | None = None
    """The field of `Query` that holds it, if not `where`."""
    in_query: bool = True
    is_argument: bool = False
    metavar: str = "NAME"

    def holds(self, message: Message, value: Any) -> bool:
        if self.test:
            return self.test(message, value)
        return self.has is not None and not set(self.wants(value)).isdisjoint(self.has(message))


def _switch(help: str, test: Callable[[Message], bool], field: str | None = None) -> Filter:
    """A filter with no value, such as `is:failed`."""
    return Filter(
        help=help, has=lambda message: [""] * test(message), wants=lambda _: [""], field=field
    )


def agent_names(message: Message) -> set[str]:
    return set(map(fold, message.agents))


def tool_names(message: Message) -> set[str]:
    if message.trace is not None:
        return {fold(step["tool"]) for step in message.trace}
    return set(map(fold, message.summarised_tools))


def has_failure(message: Message) -> bool:
    return message.status == "failed" or message.failed_steps > 0


def _paths(message: Message) -> list[str]:
    return [fold(path) for step in message.trace or () for path in files.mentioned_paths(step)]


def _written_names(message: Message) -> Iterator[str]:
    from apx_ls.ledger.shell_writes import shell_writes  # Few queries need the shell's grammar.

    trace = message.trace or []
    yield from (files.file_name(path) for step in trace for path in changed_paths(step))
    yield from (files.file_name(write.path) for _, write in shell_writes(trace))


def _has_suspect_claim(message: Message) -> list[str]:
    from apx_ls.evidence.claims import unbacked  # Its patterns are slow to compile.

    return [""] if unbacked(message) else []


def _is_unbacked(message: Message, _: bool) -> bool:
    from apx_ls.evidence.backing import without_backing

    return without_backing(message) is not None


# A message is tried against them in this order, so the cheap ones come first.
FILTERS = {
    "session": Filter(
        help="A conversation's id, or a thread such as builder~reviewer.",
        has=lambda message: filter(None, [message.session, message.thread]),
        wants=lambda name: [name],
        test=lambda message, name: name in (message.session, message.thread),
        field="session",
        in_query=False,
        is_argument=True,
        metavar="ID",
    ),
    "since": Filter(
        help="From this date: 2026-09-21, today, yesterday or 3d.",
        test=lambda message, moment: message.time >= moment,
        read=lambda text: parse_date(text, end=False),
        field="since",
        is_argument=True,
        metavar="DATE",
    ),
    "until": Filter(
        help="Up to this date, inclusive.",
        test=lambda message, moment: message.time <= moment,
        read=lambda text: parse_date(text, end=True),
        field="until",
        is_argument=True,
        metavar="DATE",
    ),
    "channel": Filter(
        help="A channel, such as runtime, exec or a2a.",
        has=lambda message: [message.channel],
        wants=matched_by,
        read=str.lower,
        field="channels",
        is_argument=True,
    ),
    "agent": Filter(
        help="An agent, such as claude-code, speaking or spoken to.",
        has=agent_names,
        field="agents",
        is_argument=True,
    ),
    "branch": Filter(
        help="Turns on this git branch.",
        has=lambda message: [fold(message.branch)] if message.branch else [],
        is_argument=True,
    ),
    "is:cancelled": _switch("Stopped turns.", lambda message: message.status == "cancelled"),
    "is:failed": _switch("Failed turns, and replies with a failed step.", has_failure, "failed"),
    "tool": Filter(help="Replies that used the tool.", has=tool_names, field="tools"),
    "changed": Filter(
        help="Replies that changed the file.",
        has=lambda message: [path for step in message.trace or () for path in changed_paths(step)],
        wants=lambda path: [path],
        field="changed",
        in_query=False,
    ),
    "opens": Filter(
        help="The prompts that opened any of these turns.",
        has=lambda m: [m.turn] if m.turn and m.is_prompt and not m.is_interjection else [],
        wants=list,
        in_query=False,
    ),
    "wrote": Filter(
        help="Replies that changed a file with one of these names, by a tool or in the shell.",
        has=_written_names,
        wants=list,
        test=lambda message, names: any(name in names for name in _written_names(message)),
        in_query=False,
    ),
    "file": Filter(
        help="Replies whose steps read, changed or named the file.",
        has=lambda message: map(files.file_name, _paths(message)),
        wants=lambda path: [files.file_name(fold(path))],
        test=lambda message, end: any(files.ends_with(path, fold(end)) for path in _paths(message)),
        field="files",
    ),
    "is:unbacked": Filter(
        help="Replies with a claim that no check backs.",
        has=_has_suspect_claim,
        wants=lambda _: [""],
        test=_is_unbacked,
        field="unbacked",
    ),
}
