"""Recall: the notes and earlier speech that bear on a question, best first."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from apx_ls.apc.notes import Note, standing_notes, with_changes
from apx_ls.db.find import Source, messages_named, sources_for
from apx_ls.db.query import Query
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.recall.code_status import Checkout
from apx_ls.recall.passages import passages_of
from apx_ls.recall.ranking import (
    DEPTH,
    Ranking,
    Term,
    by_turn,
    can_be_recalled,
    combine_rankings,
    fingerprint,
    in_context,
    offer_best,
    terms_of,
    turn_of,
)
from apx_ls.recall.vector_files import current_model
from apx_ls.secrets.masking import mask

if TYPE_CHECKING:
    from apx_ls.recall.vectors import Near

_ANSWER_WEIGHT = 2
_REST_OF_WORD = re.compile("^[!-~]*")
# Who spoke to whom, and how it ended. Any other field may hold tool output.
_SPEECH_FIELDS = (
    *("agent", "runtime", "model", "to", "reply_to", "session_id", "turn"),
    *("final", "streamed", "status", "failed", "exit_code", "forgotten"),
    *("interim", "interim_at", "interjection", "asked", "branch", "parent_session", "rewound"),
)
_SHORTLIST = 200
_PASSAGES = 300
_RANKED_AGAIN = 20
_BY_CODE = {"present": 1, None: 0.99, "partly": 0.98, "gone": 0.95}


class ScoredMessage(NamedTuple):
    score: float
    message: Message
    passage: str | None = None
    """Known where it matched by meaning."""


def _near_matches(near: "Sequence[Near]", query: Query) -> list[ScoredMessage]:
    """A vector counts only while its passage is still in the log."""
    matches: dict[str, ScoredMessage] = {}
    for each in near:
        if each.message in matches or not each.source:
            continue
        for message in filter(can_be_recalled, messages_named(each.source, [each.message], query)):
            passages = {fingerprint(passage): passage for passage in passages_of(message)}
            if each.passage in passages:
                matches[each.message] = ScoredMessage(each.score, message, passages[each.passage])
    return list(matches.values())


def _is_unmasked(near: "Near", query: Query) -> bool:
    matches = _near_matches([near], query)
    return any((each.passage or "") in query.shown(each.message).said for each in matches)


def _best_of(matches: list[ScoredMessage]) -> ScoredMessage:
    """An answer is of more use than a prompt that matches as well."""
    return max(matches, key=lambda m: m.score * (1 if m.message.is_prompt else _ANSWER_WEIGHT))


def _with_passage(match: ScoredMessage, ranking: Ranking[Message]) -> Message:
    _, message, passage = match
    if passage is None:
        passage = max(passages_of(message) or [""], key=ranking.relevance)
    meta = {name: message.meta[name] for name in _SPEECH_FIELDS if name in message.meta}
    return message.replace(trace=None, meta=meta | {"passage": _in_whole_words(passage, message)})


def _in_whole_words(passage: str, message: Message) -> str:
    """A stretch with no break is cut anywhere, and the mask does not know half a secret."""
    before, _, after = message.said.partition(passage) if passage else ("", "", "")
    start, end = _REST_OF_WORD.findall(before[:-201:-1])[0], _REST_OF_WORD.findall(after[:200])[0]
    return start[::-1] + passage + end if after or before != message.said else passage


class Recalled(NamedTuple):
    """A message has no trace, and its `meta` gains `passage`, what matched, and `code`."""

    notes: list[Note]
    messages: list[Message]


class Coverage(NamedTuple):
    """How far meaning had a part in a ranking."""

    model: str | None = None
    days_behind: int = 0
    """Days with speech that may be found only by its words."""
    fault: str | None = None


def recall(
    log: Log, question: str, query: Query, limit: int, opted_in: Collection[str]
) -> tuple[Recalled, Coverage]:
    """At most `limit` of each, and one message of a turn. `query` holds the filters."""
    model = current_model()
    coverage = Coverage(model.name if model else None)
    terms = terms_of(question)
    if not terms:
        return Recalled([], []), coverage
    near_notes: Sequence[Near] = ()
    near_speech: Sequence[Near] = ()
    sources = _sources(log, query, opted_in)
    if model:
        from apx_ls.recall.vectors import Nearest

        try:
            nearest = Nearest(model, question, _PASSAGES + limit)
        except ApxError as error:
            coverage = Coverage(fault=f"{error} Set up recall by meaning again.")
        else:
            near_notes, near_speech = nearest.notes(log.store), nearest.speech(sources, query)
            coverage = Coverage(model.name, nearest.days_behind)
    notes = with_changes(log.project.root, _notes(log, terms, query, near_notes, limit), False)
    messages = _standing_first(log, _speech(sources, query, terms, near_speech, limit), limit)
    return Recalled(notes, messages), coverage


def _notes(
    log: Log, terms: list[Term], query: Query, near: "Sequence[Near]", limit: int
) -> list[Note]:
    ranking = Ranking[int](terms, DEPTH + limit)
    standing = standing_notes(log.project)
    notes = {turn_of(n): n for n in standing if n.is_between(query.since, query.until)}
    for key, note in notes.items():
        # Twice, since a title says what the note is about.
        text = f"{note.title}\n{note.title}\n{note.body}"
        if query.mask and (masked := mask(text)) != text:
            text, near = masked, [each for each in near if each.turn != key]
        ranking.count_in(key, text, note.time)
    meaning = by_turn((each.turn, each.score) for each in near if each.turn in notes)
    return [notes[key] for key, _ in combine_rankings(dict(ranking.scored()), meaning)[:limit]]


def _speech(
    sources: list[Source], query: Query, terms: list[Term], near: "Sequence[Near]", limit: int
) -> Iterator[tuple[float, Message]]:
    if query.mask:  # Vectors are of the log's own text, so one of a secret must not count.
        near = [each for each in near[: _PASSAGES // 6] if _is_unmasked(each, query)]
    ranking = Ranking[Message](terms, _SHORTLIST + 2 * limit)
    for source in sources:
        offer_best(source, query, ranking, _SHORTLIST + 2 * limit)
    scored = [
        (turn_of(message), ScoredMessage(score, message)) for message, score in ranking.scored()
    ]
    worded, meant = defaultdict(list), defaultdict(list)
    for turn, match in scored:
        worded[turn].append(match)
    for each in near:
        meant[each.turn].append(each)
    words = by_turn((turn, match.score) for turn, match in scored)
    ranked = combine_rankings(words, by_turn((each.turn, each.score) for each in near))
    matches = ((score, _near_matches(meant[turn], query) or worded[turn]) for turn, score in ranked)
    leaders = list(islice(((s, _best_of(m)) for s, m in matches if m), limit + _RANKED_AGAIN))
    seen = set()
    for score, at in in_context([(score, match.message) for score, match in leaders]):
        _, match = leaders[at]
        if match.message.said not in seen:
            seen.add(match.message.said)
            yield score, _with_passage(match, ranking)


def _standing_first(log: Log, found: Iterator[tuple[float, Message]], limit: int) -> list[Message]:
    """Says of each whether its code is still there, which decides between near equals."""
    checkout = Checkout(log)
    best: list[tuple[float, Message]] = []
    for score, message in found:
        if len(best) >= limit and score <= best[limit - 1][0]:
            break
        if status := checkout.status_of(message):
            message.meta["code"] = status
        insort(best, (score * _BY_CODE[status], message), key=lambda each: -each[0])
    return [message for _, message in best[:limit]]


def _sources(log: Log, query: Query, opted_in: Collection[str]) -> list[Source]:
    """A global channel takes part only if the settings, the filter or the scope ask for it."""
    sources = []
    for source in sources_for(log, query):
        if source.stamps is None:
            sources.append(source)
        elif source.store.channel in (*opted_in, *query.values("channel")):
            sources.append(Source(source.store, source.stamps | {""}))
    return sources
