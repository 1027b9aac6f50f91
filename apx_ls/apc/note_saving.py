"""Saving a note: what is refused, what is escaped, and APX's block around it.

A line that could pass for a note's structure gets a backslash before it, and an open fence, HTML
comment or `<pre>` is closed. A title's line breaks become spaces, CRLF becomes LF, and NUL becomes
U+FFFD. The closing line holds no path of this machine, and a full disk leaves no half note.
"""

import os
import re
from collections import Counter
from math import log
from pathlib import Path
from typing import Any, NamedTuple

from apx_ls import clock
from apx_ls.apc import notes
from apx_ls.apc.notes import Note
from apx_ls.apc.project import Project, ensure_marker
from apx_ls.errors import ApxError, BadArgument, Refusal, explain
from apx_ls.home.locks import locked
from apx_ls.secrets.masking import Mask, Span, mask, mask_title, merged, redacted
from apx_ls.secrets.scanning import LINE_BREAK, find_secrets, shortened

_CLOSE = 0.5
# Scripts without spaces are compared a character at a time.
_WORD = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af]|[^\W_\u2e80-\u9fff\uac00-\ud7af]+")
_STEM = 5
MAX_TITLE_CHARS = 200

# What JavaScript's trim() removes, which is not quite what str.strip() does.
_SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_HTML_ENDS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>", "<!": ">"}


def _choice(title: str, command: str, **arguments: object) -> dict[str, Any]:
    """A way past a refusal: a command, and what to change in the refused arguments."""
    return {"title": title, "command": command, "arguments": arguments}


SECRET_CHOICES = [
    _choice("Save with secrets redacted", "apx.saveNote", redact=True),
    _choice("Save unredacted: it is not a secret", "apx.saveNote", allowSecrets=True),
]


def append(path: Path, data: bytes) -> int:
    """Write and sync, and give the offset at which the data landed. Raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab", buffering=0) as file:
        # One write: APX appends without our lock, and could land between two.
        written = file.write(data)
        start = file.tell() - written
        try:
            while written < len(data):  # A full disk cuts a write short, and fails the next.
                written += file.write(data[written:])
        except OSError:
            if os.fstat(file.fileno()).st_size == start + written:
                file.truncate(start)
            raise
        os.fsync(file.fileno())
    return start


def standing_note(notes: list[Note], wanted: str, field: str) -> Note:
    wanted = wanted.strip("` \t\r\n").lower()
    note = next((note for note in notes if note.id == wanted), None)
    if note is None:
        raise BadArgument(field, f"no note has the id {wanted!r:.40}; `apx-ls notes` lists them")
    if note.replaced_by:
        raise BadArgument(field, f"{wanted} is already replaced, by {note.replaced_by}")
    if not note.stands:
        raise BadArgument(field, f"{wanted} is already {note.status}")
    return note


def closest(notes: list[Note], title: str, body: str) -> Note | None:
    """The standing note with the same title, or else with most of the same telling words."""
    standing = [note for note in notes if note.stands]
    if title and (same := [n for n in standing if n.title.casefold() == title.casefold()]):
        return same[0]
    words, theirs = _words(title, body), [_words(note.title, note.body) for note in standing]
    holders = Counter(word for each in theirs for word in each)

    def weight(some: set[str]) -> float:
        # Short words, and those that many notes have, tell little.
        return sum(_length(word) * log(1 + len(theirs) / (holders[word] or 1)) for word in some)

    own = weight(words)
    scores = [2 * weight(words & each) / ((own + weight(each)) or 1) for each in theirs]
    best = max(scores, default=0)
    return standing[scores.index(best)] if best >= _CLOSE else None


def _words(title: str, body: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(f"{title} {body}".casefold())}


def _length(word: str) -> int:
    return len(word.encode())


def source_of(author: str, time: int, message: str) -> str:
    """For a note's closing line."""
    # An author's name is logged text too, and may be a program's path.
    name = re.split(r"[/\\]", mask(author[:500]))[-1]
    author = " ".join(re.findall(r"[\w.:@-]+", name))[:60] or "unknown"
    return f"from {author} · {_to_the_second(time)} · message `{message}`"


class Saved(NamedTuple):
    path: Path
    block: str
    line: int
    """Of its heading, from 0."""

    @property
    def note(self) -> notes.Note:
        return notes.parse_notes(self.block, self.path)[0]


def tidied(title: str, body: str) -> tuple[str, str]:
    """Trimmed, with the title on one line. Refuses what is empty or too long."""
    # Git takes a file with a NUL for binary, and will not merge it.
    title, body = (text.replace("\0", "\ufffd").strip(_SPACE) for text in (title, body))
    title = " ".join(filter(None, title.splitlines()))
    body = LINE_BREAK.sub("\n", body)
    if not body.strip():
        raise Refusal("body", "The note is empty. Select or type the text to keep.", reason="empty")
    if len(body) > notes.MAX_NOTE_CHARS:
        raise Refusal(
            "body",
            f"This has {len(body):,} characters, and a note holds {notes.MAX_NOTE_CHARS:,}. "
            "Keep only the part that should stay true.",
            reason="too-long",
            body=body,
            choices=[_choice("Edit, then save as project note", "apx.editNote", body=body)],
        )
    if len(title) > MAX_TITLE_CHARS:
        raise Refusal("title", f"The title has over {MAX_TITLE_CHARS} characters. Shorten it.")
    return title, body


def guarded(title: str, body: str, source: str, mask: Mask, redact: bool) -> tuple[str, str]:
    """Redacted, or else refused if it holds a secret. `source` is what it was selected from."""
    mask.learn([title, body])
    spans = {"body": _secrets(body, source, mask), "title": _secrets(title, source, mask)}
    if redact:
        return redacted(title, spans["title"]), redacted(body, spans["body"])
    for field, text in (("body", body), ("title", title)):
        if found := [
            {"kind": kind, "line": text.count("\n", 0, at) + 1} for at, _, kind in spans[field]
        ]:
            named = " and ".join(
                f"{_article(str(each['kind']))} {each['kind']}"
                + f" on line {each['line']}" * (field == "body")
                for each in found[:5]
            )
            raise Refusal(
                field,
                f"{'This' if field == 'body' else 'The title'} holds {named}. Notes are committed, "
                "so save it with secrets redacted, unless that is no secret.",
                reason="secret",
                secrets=found,
                choices=SECRET_CHOICES,
            )
    return title, body


def _secrets(text: str, source: str, mask: Mask) -> list[Span]:
    """With what it has of a secret that its selection cut through."""
    spans = mask.spans(text)
    if text and (at := source.find(text)) >= 0:
        for start, end, kind in mask.spans(source):
            if start < at + len(text) and at < end:
                spans.append((max(start - at, 0), min(end - at, len(text)), kind))
    return merged(spans)


def save_note(
    project: Project,
    title: str,
    body: str,
    kind: notes.Kind | None,
    source: str,
    ends: notes.Ending | None = None,
) -> Saved:
    """Append a tidied note to today's file."""
    try:
        with locked(project.state / "notes.lock"):
            ts = _to_the_second(now := clock.now())
            path = project.writable(f"{notes.NOTES_FOLDER}/{ts[:10]}.md")
            # An ending finds an edited note by its time, so no two may share one.
            saved = notes.read_notes(project)
            taken = {note.ts for note in saved}
            while ts in taken:
                ts, now = clock.stamp(now), now + 1
            body = stored_body(body, kind, source, ends and _sparing(saved, ends))
            block = f"\n## {title}\n_{ts}_\n\n{body}\n" if title else f"\n### {ts}\n\n{body}\n"
            ensure_marker(project)
            start = append(path, block.encode())
    except OSError as error:
        raise ApxError(
            f"The note was not saved: {explain(error)}. Make room or allow writing, and save again."
        ) from None
    return Saved(path, block, len(path.read_bytes()[: start + 1].splitlines()))


def stored_body(body: str, kind: notes.Kind | None, source: str, ends: notes.Ending | None) -> str:
    closing = " · ".join(filter(None, [kind, source]))
    parts = (_closed(_escaped(body)), _ending_line(ends), closing and f"_{closing}_")
    return "\n\n".join(filter(None, parts))


def retire_note(project: Project, note: notes.Note, reason: str, by: notes.Note | None) -> Saved:
    """Append a block that says so, in words that make sense to a reader who knows no endings."""
    if len(reason) > notes.MAX_NOTE_CHARS:
        raise BadArgument("reason", f"is longer than {notes.MAX_NOTE_CHARS:,} characters")
    reason = tidied("", reason)[1] if reason.strip(_SPACE).strip() else ""
    if found := find_secrets(reason):
        problem = f"holds a secret ({found[0].kind}), and notes are committed. Leave it out."
        raise BadArgument("reason", problem)
    verb = "Replaced" if by else "Done" if note.kind == "follow-up" else "Retired"
    # A secret in the title may be why it is retired.
    title = f"{verb}: {shortened(mask_title(note.name), MAX_TITLE_CHARS - 20)}"
    ending = notes.Ending("retires", note.id, by.id if by else None)
    return save_note(project, title, reason, None, "", ending)


def _sparing(saved: list[Note], ends: notes.Ending) -> notes.Ending:
    """APX, or two clones, can give several notes one time."""
    times = {note.ts for note in saved if note.id == ends.note}
    others = sorted({note.id for note in saved if note.ts in times} - {ends.note})
    return ends._replace(spared="".join(f", not `{other}`" for other in others))


def _ending_line(ends: notes.Ending | None) -> str:
    successor = f" for `{ends.successor}`" if ends and ends.successor else ""
    return f"_{ends.verb} note `{ends.note}`{successor}{ends.spared}_" if ends else ""


def _article(noun: str) -> str:
    return "an" if noun[:1].lower() in "aeiou" else "a"


def _escaped(body: str) -> str:
    """No line of it can start a note, and its last cannot pass for a trailer."""
    lines = body.split("\n")
    lines = [
        "\\" + line if notes.note_start(line, after) or notes.looks_escaped(line, after) else line
        for line, after in zip(lines, [*lines[1:], ""], strict=True)
    ]
    last = body.rstrip().count("\n")
    if notes.is_trailer(lines[last]):
        lines[last] = "\\" + lines[last]
    return "\n".join(lines)


def _closed(body: str) -> str:
    """With an end for a fence or an HTML block that would swallow the notes after it."""
    if not re.search("```|~~~|<", body):
        return body
    from markdown_it import MarkdownIt

    last = MarkdownIt().parse(f"{body}\n\n## next")[-1]
    if last.type == "fence":
        return f"{body}\n{last.markup}"
    if last.type != "html_block":
        return body
    opening = last.content.lstrip()
    ends = (end for start, end in _HTML_ENDS.items() if opening.startswith(start))
    return f"{body}\n" + (next(ends, "") or f"</{re.findall('[A-Za-z]+', opening)[0]}>")


def _to_the_second(time: int) -> str:
    return clock.stamp(time)[:19] + "Z"
