"""Recall: the notes and earlier speech that bear on a question, best first."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from typing import NamedTuple

from apx_ls.apc.notes import Note, read_notes
from apx_ls.ledger.log import Log
from apx_ls.ledger.masking import masked_note, masked_speech
from apx_ls.ledger.message import Message
from apx_ls.recall.ranking import Ranking
from apx_ls.recall.shortlist import Shortlist, can_be_recalled
from apx_ls.recall.terms import terms_of
from apx_ls.search.finding import Source, sources_for
from apx_ls.search.query import Query

_SHORTLIST = 150


class Recalled(NamedTuple):
    """Secrets are masked, and messages have no trace."""

    notes: list[Note]
    messages: list[Message]


def recall(
    log: Log,
    question: str,
    query: Query,
    limit: int,
    global_channels: Collection[str] = (),
    confined: bool = False,
) -> Recalled:
    """At most `limit` of each. `query` holds the filters."""
    terms = terms_of(question)
    if not terms:
        return Recalled([], [])
    notes = Ranking[Note](terms, limit)
    for note in read_notes(log.project):
        if note.is_between(query.since, query.until):
            # Twice, since a title says what the note is about.
            notes.count_in(note, f"{note.title}\n{note.title}\n{note.body}", note.time)
    speech = Ranking[Message](terms, limit)
    for source in _sources(log, query, global_channels, confined):
        with closing(source):
            _rank(source, speech, _SHORTLIST + limit)
    return Recalled(
        [masked_note(note) for note in notes.best()],
        [masked_speech(message) for message in speech.best()],
    )


def _sources(log: Log, query: Query, opted_in: Collection[str], confined: bool) -> list[Source]:
    """A global channel takes part only if the settings, the filter or the scope ask for it."""
    sources = []
    for source in sources_for(log, query, confined):
        if source.stamps is None:
            sources.append(source)
        elif source.store.channel in (*opted_in, *query.channels):
            sources.append(Source(source.store, query, source.stamps | {""}))
    return sources


def _rank(source: Source, ranking: Ranking[Message], shortlist_size: int) -> None:
    indexed = set(filter(source.index.covers, source.days))
    if indexed:
        try:
            Shortlist(source, indexed, ranking).offer_best(shortlist_size)
        except (sqlite3.Error, ValueError, TypeError, OSError) as error:
            # A day that changed since the check explains any failure to read it.
            if isinstance(error, sqlite3.Error) or all(map(source.index.covers, indexed)):
                source.index.give_up(error)
            indexed = set()
    for day in sorted(source.days - indexed, reverse=True):
        for message in filter(can_be_recalled, source.on(day)):
            ranking.count_in(message, message.body, message.time)
