"""`apx.fileHistory`: why a line is there, or the conversations that made a file."""

from collections import Counter
from contextlib import closing, suppress
from typing import NotRequired, TypedDict

from apx_ls.apc.git import GitError, git
from apx_ls.apc.notes import NoteJson, naming_file
from apx_ls.blame.lines import blame_file, consulted, origin_in
from apx_ls.blame.reasons import Reasons
from apx_ls.blame.recorded_edits import RecordedEdit, RecordedEdits
from apx_ls.commands.arguments import limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.commands.source_files import lines_in, no_such_file, path_in
from apx_ls.db.find import find, sources_for
from apx_ls.db.query import Query, where
from apx_ls.db.sessions import summaries_of, tell_apart
from apx_ls.errors import BadArgument
from apx_ls.log.message import Message, MessageJson
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.authors import (
    Conversation,
    PassageJson,
    history_page,
    hunk_of,
    line_page,
    passage_json,
)
from apx_ls.views.escape import code, counted, label
from apx_ls.views.labels import plain_title
from apx_ls.views.page import Offer, Page
from apx_ls.views.transcript import transcript_page

_GAP = "⋯"
_MOST_ROWS = 18


@light_dataclass
class Arguments:
    path: str = argument("From the project's root.")
    line: int | None = argument("Counted from 1.", default=None)
    text: str | None = None
    """That line, where the editor holds changes that the file does not."""
    full: bool = argument("Show the whole turns.", default=False)
    limit: int = limit_argument(50)


class EditJson(TypedDict):
    message: str
    session: str
    step: int
    hunk: str


class ConversationJson(TypedDict):
    session: str
    title: str
    ts: str
    turns: int
    lines: int
    reason: PassageJson | None


class Answer(TypedDict):
    explanation: str
    notes: list[NoteJson]
    reasons: NotRequired[list[PassageJson]]
    commit: NotRequired[str | None]
    subject: NotRequired[str]
    edit: NotRequired[EditJson]
    total: NotRequired[int]
    """The turns that changed or read the file, whatever the limit."""
    conversations: NotRequired[list[ConversationJson]]
    messages: list[MessageJson]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    path = path_in(call, arguments.path)
    if arguments.line is None:
        return _of_file(call, path, arguments)
    lines, at = _lines(call, path, arguments.line, arguments.text)
    blame = blame_file(call.log, path, lines)
    origin, commit = origin_in(blame, at), blame.lineage.commits[at].hash
    author = blame.authors[at] if origin.reply else None
    explanation = " ".join(filter(None, [origin.explanation, blame.caveat]))
    reasons = Reasons(call.log, blame.requests)
    passages = reasons.of(author.edit.reply, [author.edit]) if author else []
    messages = blame.requests.turns_of([author.edit.reply] if author else [])
    notes = naming_file(call.project, path)
    hunk, subject = hunk_of(author, lines[at]) if author else [], ""
    with suppress(GitError):
        subject = git(call.project.root, "log", "-1", "--format=%s", commit, "--") if commit else ""

    def page() -> Page:
        title = f"Why {code(f'{path}:{arguments.line}', 200)} is here: {code(lines[at], 80)}"
        if arguments.full:
            return _whole_turns(call, path, title, explanation, messages)
        made = f"Commit `{commit:.8}`: {label(subject)}" if commit else "Not committed"
        return line_page(
            path, title, explanation, author, passages, commit=made, hunk=hunk, notes=notes
        )

    data: Answer = {
        "reasons": list(map(passage_json, passages)),
        "commit": commit,
        "subject": subject.strip(),
        "explanation": explanation,
        "notes": [note.as_json() for note in notes],
        "messages": [message.as_json() for message in messages],
    }
    if author:
        reply = author.edit.reply
        data["edit"] = EditJson(
            message=reply.id, session=reply.session, step=author.step, hunk="\n".join(hunk)
        )
    return Result(data, page)


def _of_file(call: Call, path: str, arguments: Arguments) -> Result[Answer]:
    edits, lines = RecordedEdits(call.log), list[str]()
    whole_path = (call.project.root / path).as_posix()
    changed = sorted({it.reply for it in edits.all_on(path)}, key=lambda it: it.order, reverse=True)
    changers = {reply.id for reply in changed}
    with closing(find(call.log, where(file=path))) as found:
        read = [
            reply
            for reply in found
            if reply.id not in changers
            and any(consulted(step, path, whole_path) for step in reply.trace or ())
        ]
    with suppress(BadArgument):  # A binary file has a history, though no lines.
        lines = lines_in(call, path) or []
    blame = blame_file(call.log, path, lines) if lines else None
    written = Counter(author.edit for author in (blame.authors if blame else ()) if author)
    rows, talks = _conversations(call, edits, path, written, min(arguments.limit, _MOST_ROWS))
    said = [f"{counted(talks, 'conversation')} changed it."] * bool(talks)
    if written:
        said.append(f"They wrote {written.total():,} of today's {counted(len(lines), 'line')}.")
    parts = [f"{counted(len(changed), 'turn')} that changed it"] * bool(changed)
    parts += [f"{counted(len(read), 'turn')} that read or named it"] * bool(read)
    said += [f"The log has {', and '.join(parts)}."] * bool(parts)
    said += [blame.caveat] if said and blame and blame.caveat else []
    explanation = " ".join(said) or "No recorded turn touched this file."
    messages = edits.requests.turns_of((changed + read)[: arguments.limit])
    notes, total = naming_file(call.project, path), len(changed + read)

    def page() -> Page:
        if not arguments.full:
            return history_page(path, explanation, notes, rows, len(lines), talks)
        drawn = _whole_turns(call, path, f"History of {code(path, 200)}", explanation, messages)
        if total > arguments.limit:
            notice = f"The first {arguments.limit:,} of {total:,} turns; `--limit` shows more."
            drawn.offer(notice, Offer("Show more", {"limit": arguments.limit * 2}), at=4)
        return drawn

    data: Answer = {
        "explanation": explanation,
        "notes": [note.as_json() for note in notes],
        "total": total,
        "conversations": [
            {
                "session": row.session,
                "title": row.title,
                "ts": row.turns[0].ts,
                "turns": len(row.turns),
                "lines": row.lines,
                "reason": row.reason and passage_json(row.reason),
            }
            for row in rows
        ],
        "messages": [message.as_json() for message in messages],
    }
    return Result(data, page)


def _conversations(
    call: Call, edits: RecordedEdits, path: str, written: Counter[RecordedEdit], most: int
) -> tuple[list[Conversation], int]:
    """Those with the most of today's lines, then the newest; and how many there are in all."""
    own: dict[str, list[RecordedEdit]] = {}
    every = [*written, *edits.all_on(path)]
    edits.requests.expect({edit.reply for edit in every})
    for edit in sorted(every, key=lambda edit: (written[edit], edit.time), reverse=True):
        own.setdefault(edits.requests.conversation_of(edit.reply), []).append(edit)
    shares = {session: sum(written[edit] for edit in set(own[session])) for session in own}
    shown = sorted(own, key=lambda session: -shares[session])[:most]
    summaries = summaries_of(sources_for(call.log, Query()), shown).values()
    titles = {each.id: each.title for each in tell_apart(list(summaries))}
    reasons, rows = Reasons(call.log, edits.requests), []
    for session in shown:
        replies = {edit.reply.id: edit.reply for edit in own[session]}.values()
        turns = sorted(replies, key=lambda reply: reply.order, reverse=True)
        largest = own[session][0]
        reason = next(iter(reasons.of(largest.reply, [largest])), None)
        title = plain_title(titles.get(session, ""), turns) or "Conversation"
        rows.append(Conversation(session, title, turns, shares[session], reason))
    return rows, len(own)


def _whole_turns(
    call: Call, path: str, title: str, explanation: str, messages: list[Message]
) -> Page:
    page = transcript_page(
        f"history {path.rpartition('/')[2]}",
        title,
        messages,
        facts=call.settings.features.evidence,
        empty=label(explanation, 500),
        up_to_now=False,
    )
    page.lines[2:2] = [f"_{label(explanation, 500)}_", ""] if messages else []
    page.focus = 0
    return page


def _lines(call: Call, path: str, line: int, text: str | None) -> tuple[list[str], int]:
    """The file's lines, and the place among them of the one that was asked about."""
    buffer = None if text is None else call.frontend.buffer((call.project.root / path).resolve())
    lines = lines_in(call, path, buffer)
    saved = lines[line - 1] if lines and 1 <= line <= len(lines) else None
    if text is not None and (saved is None or saved.strip() != text.strip()):
        lines, text = lines or [], text.partition("\n")[0]
        copies = [at for at, each in enumerate(lines) if each.strip() == text.strip()]
        # Where it is new or repeated, its neighbours are unknown, so it is given none.
        return (lines, copies[0]) if len(copies) == 1 else ([*lines, _GAP, text], len(lines) + 1)
    if lines is None:
        raise no_such_file(call, path)
    if saved is None:
        raise BadArgument("line", f"must be between 1 and {len(lines):,}")
    return lines, line - 1
