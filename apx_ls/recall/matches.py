"""Which message of a recalled turn to give, and which passage of it to show."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from apx_ls.db.find import messages_named
from apx_ls.db.query import Query
from apx_ls.ledger.message import Message
from apx_ls.recall.fusing import fingerprint
from apx_ls.recall.passages import passages_of
from apx_ls.recall.ranking import Ranking
from apx_ls.recall.shortlist import can_be_recalled

if TYPE_CHECKING:
    from apx_ls.recall.nearest import Near

_ANSWER_WEIGHT = 2
_REST_OF_WORD = re.compile("^[!-~]*")
# Who spoke to whom, and how it ended. Any other field may hold tool output.
_SPEECH_FIELDS = (
    *("agent", "runtime", "model", "to", "reply_to", "session_id", "turn"),
    *("final", "streamed", "status", "failed", "exit_code", "forgotten"),
    *("interim", "interim_at", "interjection", "asked", "branch", "parent_session"),
)


class Match(NamedTuple):
    score: float
    message: Message
    passage: str | None = None
    """Known where it matched by meaning."""


def near_matches(near: "Sequence[Near]", query: Query) -> list[Match]:
    """The log has the last word: a vector counts only while its passage is still there."""
    matches: dict[str, Match] = {}
    for each in near:
        if each.message in matches or not each.source:
            continue
        for message in filter(can_be_recalled, messages_named(each.source, [each.message], query)):
            passages = {fingerprint(passage): passage for passage in passages_of(message)}
            if each.passage in passages:
                matches[each.message] = Match(each.score, message, passages[each.passage])
    return list(matches.values())


def best_of(matches: list[Match]) -> Match:
    """An answer is of more use than a prompt that matches as well."""
    return max(matches, key=lambda m: m.score * (1 if m.message.is_prompt else _ANSWER_WEIGHT))


def with_passage(match: Match, ranking: Ranking[Message]) -> Message:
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
