"""The turns that the log already holds, put together again from their messages."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from attrs import Factory, define

from apx_ls.db.find import Source, find_in, messages_on
from apx_ls.db.query import where
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message, text_of
from apx_ls.ledger.store import Store


@define(eq=False)
class Logged:
    first: Message
    """The prompt, or the reply where there is no prompt."""
    writable: bool
    """False under an id that the project had earlier."""
    prompt: Message | None = None
    reply: Message | None = None
    interjections: list[Message] = Factory(list)
    under: list[str] = Factory(list)
    """The project's ids that hold a half of it."""

    @property
    def halves(self) -> list[Message]:
        return [half for half in (self.prompt, self.reply) if half]

    @property
    def forgotten(self) -> bool:
        return any(half.is_forgotten for half in self.halves)

    @property
    def names(self) -> dict[str, str]:
        return {route: name for half in self.halves for route, name in names_of(half).items()}

    @property
    def sessions(self) -> set[str]:
        """The agent's own ids for the conversation, as opposed to those that the log makes up."""
        found = set()
        for meta in (half.meta for half in self.halves):
            found.add(PurePath(text_of(meta.get("external_session_path"))).stem)
            found.update(text_of(meta.get(key)) for key in ("session_id", "runtime_session_id"))
        return {name for name in found if name and "/" not in name and "~" not in name}

    def field(self, key: str) -> str:
        return next(filter(None, (text_of(half.meta.get(key)) for half in self.halves)), "")


def names_of(message: Message) -> dict[str, str]:
    """The turn's name on each route that has seen this half. APX's route is the empty one."""
    own = {message.origin.route: message.turn}
    return own | twins_of(message)


def twins_of(message: Message) -> dict[str, Any]:
    """The names that later routes know the turn by."""
    twins = message.meta.get("twins")
    listed = twins.items() if isinstance(twins, dict) else ()
    return {route: text_of(name) for route, name in listed}


def logged_on(log: Log, days: Iterable[int]) -> list[Logged]:
    """The coding agents' turns of those days."""
    found: list[Logged] = []
    named: dict[str, Logged] = {}
    sources = _sources(log)
    for day in sorted(days):
        for source in reversed(sources):
            store, under = source.store, source.store.owner
            for message in filter(_is_half, messages_on(source, day)):
                half = message.half
                name = message.turn
                # APX names no turns: its reply answers the last prompt of the conversation.
                turn = named.get(name or message.session)
                if half == "interjection":
                    if turn:
                        turn.interjections.append(message)
                    continue
                if turn is None or (not name and (half == "prompt" or turn.reply)):
                    turn = named[name or message.session] = Logged(message, store == log.store)
                    found.append(turn)
                setattr(turn, half, message)
                turn.under.append(under)
    return found


def days_naming(log: Log, names: list[str]) -> set[int]:
    """Where turns are whose time is not known."""
    found = find_in(_sources(log), where(turn=frozenset(names))) if names else ()
    return {message.spans[0].day for message in found}


def _sources(log: Log) -> list[Source]:
    """With the copies that a reader would leave out."""
    return [Source(Store.of_project(name)) for name in log.project.ids]


def _is_half(message: Message) -> bool:
    if "runtime" not in message.meta and "route" not in message.meta and message.channel != "a2a":
        return False
    return message.is_prompt or message.is_reply or message.is_forgotten
