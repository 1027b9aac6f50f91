"""`apx.commit`: the conversations that made a commit or a range, why, and what checked it.

`sessions` are ids, the largest share first, and `leads` those of them that are only leads.
`conversations` are those that the view shows.
"""

from itertools import zip_longest
from typing import TypedDict

from apx_ls.blame.commits import CommitConversation, origins_of
from apx_ls.blame.final_checks import final_checks
from apx_ls.blame.git_history import span_of
from apx_ls.blame.reasons import Passage, Reasons
from apx_ls.blame.recorded_edits import RecordedEdits
from apx_ls.blame.requests import Requests
from apx_ls.commands.arguments import is_name
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import newest, sources_for
from apx_ls.db.query import Query, where
from apx_ls.db.sessions import summaries_of
from apx_ls.log.message import MessageJson
from apx_ls.log.project_log import Log
from apx_ls.recall.masking import mask_for
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.authors import PassageJson, passage_json
from apx_ls.views.commit import MOST_CONVERSATIONS, Part, commit_page
from apx_ls.views.labels import plain_title
from apx_ls.views.page import Page

_SMALL_SHARE = 0.05
_MOST_TURNS = 4
_MOST_REASONS = 3
_TELLING = 60
"""Characters. A shorter request seldom says why."""
_MOST_CORRECTIONS = 100


@light_dataclass
class Arguments:
    revision: str = argument("A commit, a branch, or a range such as main..HEAD.", check=is_name)
    full: bool = argument("Show every conversation, turn and file.", default=False)


class Check(TypedDict):
    command: str
    kinds: list[str]
    passed: bool | None


class ConversationJson(TypedDict):
    session: str
    title: str
    lines: int
    files: list[str]
    reasons: list[PassageJson]
    corrections: list[PassageJson]


class Answer(TypedDict):
    sessions: list[str]
    leads: list[str]
    conversations: list[ConversationJson]
    messages: list[MessageJson]
    lines: int
    agentLines: int
    commits: list[str]
    checks: list[Check]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    span, edits = span_of(call.project.root, arguments.revision.strip()), RecordedEdits(call.log)
    origins, full = origins_of(call.log, span, edits), arguments.full
    conversations, reasons = origins.conversations, Reasons(call.log, edits.requests)
    checks = final_checks(call.log, span, origins, edits)
    shown = conversations if full else _largest(conversations)
    parts = [_part(call.log, each, reasons, edits.requests, full) for each in shown]
    if not full:
        origins.conversations = [*shown, *(each for each in conversations if each not in shown)]
    messages = edits.requests.turns_of(it.reply for each in conversations for it in each.shares)
    sessions = [each.session for each in conversations]

    def page() -> Page:
        return commit_page(span, origins, parts, checks, mask_for(call.log, sessions).text, full)

    data: Answer = {
        "sessions": sessions,
        "leads": [each.session for each in conversations if each.is_lead],
        "conversations": list(map(_as_json, parts)),
        "messages": [message.as_json() for message in messages],
        "lines": span.added,
        "agentLines": origins.written,
        "commits": [commit.hash for commit in span.commits if commit.hash],
        "checks": [{"command": c.command, "kinds": c.kinds, "passed": c.passed} for c in checks],
    }
    return Result(data, page, sessions=sessions)


def _largest(conversations: list[CommitConversation]) -> list[CommitConversation]:
    least = _SMALL_SHARE * sum(each.changed for each in conversations)
    large = [each for each in conversations if each.changed >= least]
    return (large or conversations)[:MOST_CONVERSATIONS]


def _part(
    log: Log, conversation: CommitConversation, reasons: Reasons, requests: Requests, full: bool
) -> Part:
    shares, session = conversation.shares, conversation.session
    log = log.of_project(shares[0].reply.owner)
    summary = summaries_of(sources_for(log, Query()), [session]).get(session)
    began = min(each.time for each in requests.turns_of(share.reply for share in shares))
    during = where(session=session, since=began, until=max(share.reply.time for share in shares))
    said = newest(log, during.narrowed("is:correction", True), _MOST_CORRECTIONS)
    corrected = {message.id for message in said}
    passages = _passages(conversation, reasons, full)
    quotes = {it.text: it for it in passages if it.message.id not in corrected}
    return Part(
        conversation,
        plain_title(summary.title) if summary and summary.title else "Conversation",
        list(quotes.values())[: None if full else _MOST_REASONS],
        [Passage(message, message.body) for message in said],
    )


def _passages(conversation: CommitConversation, reasons: Reasons, full: bool) -> list[Passage]:
    """What the person asked for first, then each large turn's best reason before any's second."""
    least = 0 if full else _SMALL_SHARE * conversation.changed
    turns = sorted(conversation.shares, key=lambda share: -share.changed)
    turns = [share for share in turns if share.changed >= least] or turns[:1]
    found = {
        it.reply: reasons.of(it.reply, it.edits) for it in turns[: None if full else _MOST_TURNS]
    }
    passages = [each for alike in zip_longest(*found.values()) for each in alike if each]
    asked = [it for it in passages if it.message.type == "user" and len(it.text) >= _TELLING]
    opening = sorted(asked, key=lambda each: (each.message.order, each.place))[:1]
    if opening and not full:  # The rest of a request is mostly instructions.
        passages = [each for each in passages if each.message.id != opening[0].message.id]
    # A list's item or a table's row mostly says what changed, which the reviewer has in the diff.
    return opening + sorted(passages, key=lambda each: each.text.startswith(("- ", "* ", "|")))


def _as_json(part: Part) -> ConversationJson:
    return {
        "session": part.conversation.session,
        "title": part.title,
        "lines": part.conversation.added,
        "files": [path for path, _ in part.conversation.files.most_common()],
        "reasons": list(map(passage_json, part.reasons)),
        "corrections": list(map(passage_json, part.corrections)),
    }
