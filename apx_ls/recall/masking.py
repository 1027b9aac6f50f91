"""The mask for text from the log: it knows the secrets of the conversations that are quoted."""

import re
from collections.abc import Iterable
from functools import cache, partial

from apx_ls import lazily
from apx_ls.db.find import Source
from apx_ls.db.query import Query
from apx_ls.db.secret_holders import HasSecret, family_of, present, scan
from apx_ls.db.sessions import find_sessions
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store
from apx_ls.secrets.edition import edition
from apx_ls.secrets.masking import Mask, mask_title
from apx_ls.secrets.values import has_letter_and_digit

# A number or version, a short commit hash, or a ticket.
_NO_PASSWORD = lazily.pattern(r"^(?:v?[\d.#-]+|[\da-f]{7,8})$|(?:^|/)[A-Za-z]{2,4}-\d{1,5}\b")


def mask_for(log: Log, sessions: Iterable[str], everywhere: bool = False) -> Mask:
    """From all that was said and done in them, and by their subagents or their parents.

    `everywhere`: other projects may have conversations of the same names.
    """
    names = set(sessions) - {""}
    sources = list(map(Source, log.visible_stores)) if names else []
    if names and (everywhere or names - present(sources, names)):
        sources += map(Source, log.other_stores)
    mask = Mask()
    _scan_family(sources, names, partial(_learn, mask))
    return mask


def _scan_family(sources: list[Source], sessions: set[str], learn: HasSecret) -> None:
    family = family_of(sources, sessions)
    for source in sources:
        scan(source, family, edition(), learn)


def scan_recent(log: Log, most: int = 1000) -> None:
    """Finds which messages of the newest conversations hold no secret."""
    for summary in find_sessions(log.confined, Query(), most):
        mask_for(log.confined, [summary.id])


def on_masked_text(log: Log, query: Query) -> Query:
    """For an agent, which could otherwise confirm a guess at a secret by a hit or a count."""
    of_session = cache(lambda session: mask_for(log, [session]))

    def masked(message: Message, with_steps: bool) -> Message:
        mask = of_session(message.session)
        if not message.session:
            _learn(mask := Mask(), [message])
        body, meta = mask.learnt(message.body), message.meta
        if remarks := message.remarks:
            meta = meta | {"interim": [mask.learnt(remark.text) for remark in remarks]}
        if with_steps:
            return message.replace(body=body, meta=meta, trace=mask.learnt(message.trace))
        return message.replace(body=body, meta=meta)

    return query._replace(mask=masked)


def title_among(title: str, messages: list[Message]) -> str:
    """Masked, also by what the conversations of these messages show to be a secret."""
    if not (messages and (clues := _password_clues(title))):
        return mask_title(title)
    mask = Mask()

    def learn(messages: list[Message]) -> list[bool]:
        mask.learn_around(clues, map(_contents, messages))
        return [True] * len(messages)  # A few lines cannot show that a message has no secret.

    homes = {(each.owner, each.channel * (not each.owner)) for each in messages}
    stores = (Store.of_project(owner) if owner else Store.of_channel(name) for owner, name in homes)
    _scan_family([*map(Source, stores)], {each.session for each in messages} - {""}, learn)
    learn([each for each in messages if not each.session])
    return mask.text(title)


def _password_clues(title: str) -> set[str]:
    """The odd parts of its words. Each title that has one costs a search about 2 ms."""
    clues: set[str] = set()
    for word in re.findall(r"[^\s`'\"()]{5,}[^\s.,:;?!`'\"()]", title):
        if re.search(r"[\d!#$%&*^]", word) and not _NO_PASSWORD.search(word):
            clues |= {*filter(has_letter_and_digit, re.findall(r"[^\W_]{3,}", word))} or {word}
    return clues


def _learn(mask: Mask, messages: list[Message]) -> list[bool]:
    return mask.learn(map(_contents, messages))


def _contents(message: Message) -> object:
    return [message.body, message.trace, message.meta]
