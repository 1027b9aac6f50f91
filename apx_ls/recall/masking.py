"""The mask for text from the log: it knows the secrets of the conversations that are quoted."""

import re
from collections.abc import Iterable

from apx_ls.db.find import find
from apx_ls.db.query import Query, where
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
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
        found = [] if everywhere else list(find(log, where(session=name)))
        read[name] = found or list(find(log, Query(scope="all").where(session=name)))
        waiting |= {each.origin.parent_session for each in read[name]} - {"", *read}
    messages = {each.id: each for members in read.values() for each in members}
    family = parents = frozenset(read)
    while parents:
        theirs = list(find(log, Query(scope="all").where(parent=parents)))
        messages |= {each.id: each for each in theirs}
        parents = frozenset(each.session for each in theirs) - family
        family |= parents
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
