"""The query language, and what it means for a message to match."""

import re
from typing import Any, Literal

from attrs import evolve, frozen

from apx_ls.ledger.channels import matched_by
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import changed_paths
from apx_ls.search import files
from apx_ls.search.dates import parse_date
from apx_ls.search.text import fold, tool_text

Scope = Literal["project", "global", "all"]

_TOKEN = re.compile(r'(?:([a-z]+):)?(?:"((?:[^"]|"")*+)"(?!\S)|“([^“”]*)”(?!\S)|(\S+))')
_LISTS = {"channel": "channels", "agent": "agents", "tool": "tools", "file": "files"}
_SWITCHES = {"in:tools": "in_tools", "is:failed": "failed", "is:unbacked": "unbacked"}


@frozen(kw_only=True)
class Query:
    terms: tuple[str, ...] = ()
    """Folded. All must occur."""
    in_tools: bool = False
    channels: tuple[str, ...] = ()
    """Each of these narrows it, as does each of the agents, tools and files."""
    agents: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    changed: str | None = None
    """A path from the project's root that a step must have changed."""
    session: str | None = None
    """A session, or an a2a thread."""
    failed: bool = False
    unbacked: bool = False
    since: int | None = None
    until: int | None = None
    scope: Scope = "project"

    @property
    def channel_names(self) -> frozenset[str]:
        return frozenset.intersection(*map(matched_by, self.channels or [""])) - {""}

    def matches(self, message: Message) -> bool:
        if not self._passes_filters(message):
            return False
        if self.in_tools and not message.trace:
            return False
        if self.terms:
            text = fold(tool_text(message) if self.in_tools else message.body)
            if not all(term in text for term in self.terms):
                return False
        if self.unbacked:
            from apx_ls.evidence.claims import unbacked  # Its patterns are slow to compile.

            return unbacked(message) is not None
        return True

    def _passes_filters(self, message: Message) -> bool:
        steps = message.trace or ()
        return (
            (self.session is None or self.session in (message.session, message.thread))
            and (self.since is None or message.time >= self.since)
            and (self.until is None or message.time <= self.until)
            and (not self.channels or all(message.channel in matched_by(c) for c in self.channels))
            and (not self.agents or agent_names(message).issuperset(map(fold, self.agents)))
            and (not self.failed or has_failure(message))
            and (not self.tools or tool_names(message).issuperset(map(fold, self.tools)))
            and (not self.changed or any(self.changed in changed_paths(step) for step in steps))
            and (not self.files or all(_mentions(message, wanted) for wanted in self.files))
        )


def parse_query(text: str, base: Query | None = None) -> Query:
    """Any text is a query: what is not a filter is looked for as it stands."""
    query = base or Query()
    for token in _TOKEN.finditer(text):
        name, quoted, curly, word = token.groups()
        value = word or curly or (quoted or "").replace('""', '"')
        if change := _filter(query, name, value):
            query = evolve(query, **change)
        elif term := fold(f"{name}:{value}" if name else value):
            query = evolve(query, terms=(*query.terms, term))
    return query


def as_one_term(argument: str) -> str:
    """A command-line argument as query text: one with a space in it is a phrase."""
    if len(argument.split()) == 1 == len(f"x{argument}x".split()) and argument[0] not in '"“':
        return argument
    name, _, value = argument.partition(":")
    if name in ("file", "agent", "tool") and value[:1].strip():
        return f"{name}:{as_one_term(value)}"
    already_quoted = len(argument) > 2 and argument[0] == argument[-1] == '"'
    return argument if already_quoted else '"' + argument.replace('"', '""') + '"'


def agent_names(message: Message) -> set[str]:
    return set(map(fold, message.agents))


def tool_names(message: Message) -> set[str]:
    if message.trace is not None:
        return {fold(step["tool"]) for step in message.trace}
    return set(map(fold, message.summarised_tools))


def has_failure(message: Message) -> bool:
    return message.status == "failed" or message.failed_steps > 0


def _mentions(message: Message, wanted: str) -> bool:
    return any(
        files.ends_with(fold(path), fold(wanted))
        for step in message.trace or ()
        for path in files.mentioned_paths(step)
    )


def _filter(query: Query, name: str | None, value: str) -> dict[str, Any]:
    if name in _LISTS and value:
        value = value.lower() if name == "channel" else value
        return {_LISTS[name]: (*getattr(query, _LISTS[name]), value)}
    if name in ("since", "until"):
        moment = parse_date(value, end=name == "until")
        return {} if moment is None else {name: moment}
    switch = _SWITCHES.get(f"{name}:{value}")
    return {switch: True} if switch else {}
