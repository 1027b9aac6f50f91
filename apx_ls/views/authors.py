"""Views of who wrote a file and why: a line's reasons, each line's author, and its history."""

import re
import textwrap
from itertools import groupby
from typing import NamedTuple, TypedDict

from apx_ls import clock
from apx_ls.apc.notes import Note
from apx_ls.blame.attribution import Author
from apx_ls.blame.line_diff import ended, hunk_lines
from apx_ls.blame.lines import Blame
from apx_ls.blame.reasons import Passage, Reasons
from apx_ls.blame.recorded_edits import RecordedEdit
from apx_ls.log.message import Message
from apx_ls.secrets.masking import mask_title
from apx_ls.secrets.scanning import shortened
from apx_ls.views.blame import agent_of, unlinked
from apx_ls.views.escape import (
    INDENT,
    code,
    counted,
    fence_for,
    indented,
    label,
    one_line,
    shown_lines,
    visible,
)
from apx_ls.views.notes import note_lines
from apx_ls.views.page import RULE, Offer, Page
from apx_ls.views.transcript import speaker

OPEN_AT_EDIT = "Open the turn at this edit"
_UNITS = {"year": 525_600, "month": 43_200, "week": 10_080, "day": 1440, "hour": 60, "minute": 1}
_GUTTER = 42
_HUNK_LINES = 7
_MOST_LINES = 80
_MOST_NOTES = 4
_MARKDOWN = re.compile(r"`|\*\*|^[\s#|>]*(?:[-*•]|\d+[.)])?\s", re.MULTILINE)


class PassageJson(TypedDict):
    message: str
    session: str
    speaker: str
    ts: str
    text: str


def passage_json(passage: Passage) -> PassageJson:
    said = passage.message
    who = said.author if said.type == "user" else agent_of(said)
    return PassageJson(
        message=said.id, session=said.session, speaker=who, ts=said.ts, text=passage.text
    )


class Conversation(NamedTuple):
    """A row of a file's history."""

    session: str
    title: str
    turns: list[Message]
    """The replies that changed the file, newest first."""
    lines: int
    """How many of today's it wrote."""
    reason: Passage | None


def age(time: int) -> str:
    minutes = (clock.now() - time) // 60_000
    unit = next((name for name, size in _UNITS.items() if minutes >= size), None)
    return f"{counted(minutes // _UNITS[unit], unit)} ago" if unit else "just now"


def speaker_of(message: Message) -> str:
    return speaker(message, False) if message.type == "user" else label(agent_of(message))


def in_a_line(text: str, width: int = 140) -> str:
    """Masked, since it stands beside the code, and without Markdown's signs."""
    return visible(
        shortened(" ".join(_MARKDOWN.sub("", unlinked(mask_title(text))).split()), width)
    )


def annotations(reasons: Reasons, authors: list[Author | None]) -> dict[Message, str]:
    """For each turn its best reason, and then who and when, which a narrow margin cuts first."""
    edits: dict[Message, dict[RecordedEdit, None]] = {}
    for author in filter(None, authors):
        edits.setdefault(author.edit.reply, {})[author.edit] = None
    found = {}
    for reply, own in edits.items():
        parts = (
            in_a_line(reasons.best(reply, list(own))),
            f"{agent_of(reply)}, {reply.about}{age(reply.time)}",
        )
        found[reply] = " · ".join(filter(None, parts))
    return found


def hunk_of(author: Author, line: str) -> list[str]:
    """The few lines of its edit that lie around the line."""
    change = author.edit.change
    lines = [each for each in hunk_lines(ended(change.old), ended(change.new)) if each[0] != "@"]
    added = [at for at, each in enumerate(lines) if each[0] == "+"]
    at = next((at for at in added if lines[at][1:].strip() == line.strip()), min(added, default=0))
    start = max(min(at - _HUNK_LINES // 2, len(lines) - _HUNK_LINES), 0)
    kept = lines[start : start + _HUNK_LINES]
    texts = textwrap.dedent("\n".join(each[1:].rstrip().expandtabs(4) for each in kept))
    shown = [
        f"{each[0]} {shortened(text, 90)}".rstrip()
        for each, text in zip(kept, texts.split("\n"), strict=False)
    ]
    rest = len(lines) - len(kept)
    return shown + [f"… and {counted(rest, 'more line')}"] * bool(rest)


def _quotes(passages: list[Passage]) -> dict[Message, list[str]]:
    """The best message first, each with its passages as they were said."""
    quotes: dict[Message, list[str]] = {each.message: [] for each in passages}
    above = None
    for each in sorted(passages, key=lambda each: (each.message.id, each.place)):
        if lines := quotes[each.message]:
            lines += [""] if above and each.follows(above) else ["", "…", ""]
        lines += [line for line in shown_lines(each.text) if line.strip()]
        above = each
    return quotes


def _asked(message: Message) -> list[str]:
    return [f"_In answer to: {label(message.asked, 120)}_", ""] if message.asked else []


def _quote(page: Page, heading: str, message: Message, lines: list[str]) -> None:
    """Its heading opens the conversation at these words."""
    words = shortened(lines[0].strip(), 60).rstrip("…").replace('"', '""') if lines else ""
    place = {"around": message.id, "query": f'"{words}"' if words else ""}
    page.lines += [line := f"## {heading} · `{message.id}`", ""]
    page.lines += [*indented(lines), ""] if lines else []
    page.offers[line] = [Offer("Open conversation", place, "apx.chat")]
    page.messages.append(message)


def hover_lines(blame: Blame, row: int, author: Author, passages: list[Passage]) -> list[str]:
    reply, commit = author.edit.reply, blame.lineage.commits[row].hash
    lines = []
    for message, quoted in _quotes(passages).items():
        # Editors colour an indented block, or a fence without a language, as the file's code.
        fence = fence_for("\n".join(quoted), 3)
        lines += [f"**{speaker_of(message)}** · {message.about}{clock.local(message.time)}", ""]
        lines += [f"{fence}text", *quoted, fence, "", *_asked(message)]
    facts = [
        label(agent_of(reply)),
        reply.about + age(reply.time),
        f"`{commit:.8}`" if commit else "not committed",
    ]
    return [*lines, f"_{author.explanation} {' · '.join(facts)}_", ""]


def line_page(
    path: str,
    title: str,
    explanation: str,
    author: Author | None,
    passages: list[Passage],
    *,
    commit: str,
    hunk: list[str],
    notes: list[Note],
) -> Page:
    page = Page(f"why {path.rpartition('/')[2]}", [f"# {title}", ""])
    for message, quoted in _quotes(passages).items():
        _quote(
            page,
            f"{speaker_of(message)} · {message.about}{clock.local(message.time)}",
            message,
            quoted,
        )
        page.lines += _asked(message)
    page.lines += [f"## {commit}", ""]
    page.lines += [*indented(list(map(visible, hunk))), ""] if hunk else []
    if author:
        reply = author.edit.reply
        when = reply.about + age(reply.time)
        place = f"{label(agent_of(reply))}, {when}, step {author.step}"
        page.hint = f"The reply's id is `{reply.id}`; `--full` shows the whole turn."
        page.offer(
            f"{label(explanation, 300)} {place}.",
            Offer(OPEN_AT_EDIT, {"around": reply.id, "step": author.step}, "apx.chat"),
            Offer("Show this edit's diff", {"message": reply.id, "step": author.step}, "apx.diff"),
            Offer("Show the whole turn", {"full": True}),
        )
    else:
        page.lines += [f"_{label(explanation, 300)}_", ""]
    if notes:
        newest = label(notes[0].title or notes[0].body, 60)
        page.offer(
            f"{counted(len(notes), 'note')} on this file: {newest}",
            Offer("Show the file's notes and history", {"path": path}, "apx.fileHistory"),
        )
    return page


def history_page(
    path: str, explanation: str, notes: list[Note], rows: list[Conversation], lines: int, of: int
) -> Page:
    """`lines` counts the file's, and `of` all the conversations that changed it."""
    page = Page(f"history {path.rpartition('/')[2]}", [f"# History of {code(path, 200)}", ""])
    page.lines += [f"_{label(explanation, 500)}_", ""]
    for note in notes[:_MOST_NOTES]:
        heading, _, *body, _, facts, _ = note_lines(note)
        page.lines += [heading, "", *body[:5], *[f"{INDENT}…"] * (len(body) > 5), "", facts, ""]
    if more := len(notes[_MOST_NOTES:]):
        named = {"query": path.rpartition("/")[2]}
        page.offer(f"And {counted(more, 'older note')}.", Offer("Show notes", named, "apx.notes"))
    shown = rows[: (_MOST_LINES - len(page.lines) - 3) // 4]
    for row in shown:
        share = (
            f"{counted(row.lines, 'line')} ({row.lines / lines:.0%})" if row.lines else "no line"
        )
        facts = f"{label(row.title, 70)} · {clock.local(row.turns[0].time, '%Y-%m-%d')} · {share}"
        if reason := row.reason:
            said = [one_line(shortened(unlinked(mask_title(reason.text)).lstrip("# "), 240), 240)]
            _quote(page, f"{facts} · {speaker_of(reason.message)} said", reason.message, said)
        else:
            _quote(page, facts, row.turns[0], [])
    if shown:
        page.lines += [RULE, ""]
        rest = counted(of - len(shown), "smaller conversation")
        notice = f"Left out: {rest}. " * (of > len(shown)) + "These are excerpts."
        page.hint = "`--full` shows the whole turns."
        page.offer(notice, Offer("Show the whole turns", {"full": True}))
    return page


def authors_page(path: str, blame: Blame, rows: range, labels: dict[Message, str]) -> Page:
    whole = len(rows) == len(blame.authors)
    place = path if whole else f"{path}:{rows.start + 1}-{rows.stop}"
    replies = {row: author.edit.reply for row in rows if (author := blame.authors[row])}
    summary = f"Agents are known to have written {len(replies):,} of {counted(len(rows), 'line')}."
    lines = [f"# Who wrote {code(place, 200)}", "", f"_{summary}_", ""]
    lines += [f"_{label(blame.caveat, 300)}_", ""] if blame.caveat else []
    numbers = {reply: number for number, reply in enumerate(labels, 1)}
    above: str | None = ""
    for reply, stretch in groupby(rows, replies.get):
        words = iter(textwrap.wrap(labels[reply], _GUTTER) if reply else ())
        for row in stretch:
            commit = blame.lineage.commits[row].hash
            name = (commit or "")[:7] if commit != above else ""
            gutter = f"{numbers[reply] if reply else '':>3} {next(words, ''):{_GUTTER}}"
            text = visible(blame.lineage.lines[row][:500]).expandtabs(4)
            number = str(row + 1).rjust(len(str(rows.stop)))
            lines.append(f"{INDENT}{name:7}{gutter} {number} │ {text}".rstrip())
            above = commit
    for reply, turn in numbers.items():
        when = reply.about + clock.local(reply.time)
        lines += ["", f"## {turn}. {label(agent_of(reply))} · {when} · `{reply.id}`", ""]
        lines.append(f"_{label(labels[reply].rpartition(' · ')[0] or 'No words', 200)}_")
    return Page(f"lines {path.rpartition('/')[2]}", lines, list(labels))
