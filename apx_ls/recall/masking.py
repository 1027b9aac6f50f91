"""The mask for text from the log: it knows the secrets of the conversations that are quoted."""

import re
from collections.abc import Iterable

from apx_ls.clock import DAY
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.search.finding import find
from apx_ls.search.query import Query
from apx_ls.secrets.masking import Mask, mask_title
from apx_ls.secrets.values import has_letter_and_digit, looks_random


def mask_for(log: Log, sessions: Iterable[str], everywhere: bool = False) -> Mask:
    """From all that was said and done in them, and by their subagents or their parents.

    `everywhere`: other projects may have conversations of the same names.
    """
    read: dict[str, list[Message]] = {}
    waiting = set(sessions) - {""}
    while waiting:
        name = waiting.pop()
        found = [] if everywhere else list(find(log, Query(session=name)))
        read[name] = found or list(find(log, Query(session=name, scope="all")))
        waiting |= {each.origin.parent_session for each in read[name]} - {"", *read}
    messages = {each.id: each for members in read.values() for each in members}
    for each in _subagents(log, read):
        messages[each.id] = each
    return _mask_of(messages.values())


def title_among(title: str, messages: list[Message]) -> str:
    """Masked, also by what these messages show to be a secret."""
    return _mask_of(messages).text(title) if has_odd_word(title) else mask_title(title)


def has_odd_word(title: str) -> bool:
    """One that could be a password. A title of plain words is not worth a conversation's scan."""
    words = re.findall(r"[^\s.,:;?/`'\"()]{6,}", title)
    return any(has_letter_and_digit(word) or looks_random(word) for word in words)


def _mask_of(messages: Iterable[Message]) -> Mask:
    mask = Mask()
    mask.learn([each.body, each.trace, each.meta] for each in messages)
    return mask


def _subagents(log: Log, conversations: dict[str, list[Message]]) -> list[Message]:
    """At any depth. One that was left running may outlast its parent, by up to a day."""
    periods: list[list[int]] = []
    for since, until in sorted((m[-1].time, m[0].time + DAY) for m in conversations.values() if m):
        if periods and since <= periods[-1][1]:
            periods[-1][1] = max(until, periods[-1][1])
        else:
            periods.append([since, until])
    family, theirs = set(conversations), []
    for since, until in periods:
        query = Query(channels=("subagent",), since=since, until=until, scope="all")
        for message in reversed(list(find(log, query))):
            if message.origin.parent_session in family:
                family.add(message.session)
                theirs.append(message)
    return theirs
