"""Who wrote a file's lines: in a few words beside a line, in a hover, and as a page."""

from apx_ls import clock
from apx_ls.blame.attribution import Author
from apx_ls.blame.lines import Blame
from apx_ls.db.titles import WIDTH, title_from
from apx_ls.log.message import Message
from apx_ls.secrets.masking import mask_title
from apx_ls.secrets.scanning import shortened
from apx_ls.views.escape import (
    INDENT,
    code,
    counted,
    indented,
    label,
    one_line,
    shown_lines,
    visible,
)
from apx_ls.views.page import Page

_UNITS = {"year": 525_600, "month": 43_200, "week": 10_080, "day": 1440, "hour": 60, "minute": 1}
_GUTTER = 46


def age(time: int) -> str:
    minutes = (clock.now() - time) // 60_000
    unit = next((name for name, size in _UNITS.items() if minutes >= size), None)
    return f"{counted(minutes // _UNITS[unit], unit)} ago" if unit else "just now"


def agent_of(reply: Message) -> str:
    """A subagent's own name, such as `general-purpose`, would not say whose it is."""
    name = (reply.origin.parent_session and reply.origin.runtime) or reply.author
    return one_line(name, 24)


def first_words(text: str, width: int = WIDTH) -> str:
    return visible(shortened(mask_title(title_from(text)), width))


def request_of(blame: Blame, reply: Message) -> str:
    return next((prompt.body for prompt in blame.requests.behind(reply)), reply.body)


def annotation(blame: Blame, reply: Message) -> str:
    asked = first_words(request_of(blame, reply), 60)
    return " · ".join(filter(None, [f"{agent_of(reply)}, {age(reply.time)}", asked]))


def excerpt(text: str, most_lines: int, width: int = 500) -> list[str]:
    lines = [line for line in shown_lines(shortened(text.strip(), width)) if line.strip()]
    return indented(lines[:most_lines] + ["…"] * (len(lines) > most_lines))


def hover_lines(blame: Blame, row: int, author: Author) -> list[str]:
    reply, commit = author.edit.reply, blame.lineage.commits[row].hash
    facts = [f"**{label(agent_of(reply))}**", age(reply.time), clock.local(author.edit.time)]
    lines = [" · ".join([*facts, f"`{commit:.8}`" if commit else "not committed"]), ""]
    for prompt in blame.requests.behind(reply)[:1]:
        lines += ["Request:", "", *excerpt(prompt.body, 5), ""]
    if author.reason:
        lines += ["The agent said:", "", *excerpt(author.reason, 4), ""]
    return [*lines, f"_{author.explanation}_", ""]


def authors_page(path: str, blame: Blame, rows: range) -> Page:
    authors = [blame.authors[row] for row in rows]
    replies = list(dict.fromkeys(author.edit.reply for author in authors if author))
    whole = len(rows) == len(blame.authors)
    place = path if whole else f"{path}:{rows.start + 1}-{rows.stop}"
    written = sum(map(bool, authors))
    summary = f"Agents are known to have written {written:,} of {counted(len(rows), 'line')}."
    lines = [f"# Who wrote {code(place, 200)}", "", f"_{summary}_", ""]
    lines += [f"_{label(blame.caveat, 300)}_", ""] if blame.caveat else []
    numbers = {reply: number for number, reply in enumerate(replies, 1)}
    above: tuple[str | None, Message | None] = "", None
    for row, author in zip(rows, authors, strict=True):
        commit, reply = blame.lineage.commits[row].hash, author.edit.reply if author else None
        name = (commit or "")[:7] if commit != above[0] else ""
        gutter = "" if reply is None else f"{numbers[reply]:>3}"
        if reply and reply is not above[1]:
            gutter += f" {annotation(blame, reply)}"
        gutter = gutter if len(gutter) <= _GUTTER else f"{gutter[: _GUTTER - 1]}…"
        text = visible(blame.lineage.lines[row][:500]).expandtabs(4)
        number = str(row + 1).rjust(len(str(rows.stop)))
        lines.append(f"{INDENT}{name:7}{gutter:{_GUTTER}} {number} │ {text}".rstrip())
        above = commit, reply
    for reply, turn in numbers.items():
        when = clock.local(reply.time)
        lines += ["", f"## {turn}. {label(agent_of(reply))} · {when} · `{reply.id}`", ""]
        lines.append(f"_Request: {label(first_words(request_of(blame, reply)))}_")
    return Page(f"lines {path.rpartition('/')[2]}", lines, replies)
