"""What some steps changed, as a diff for each file."""

from contextlib import suppress

from attrs import Factory, define, frozen

from apx_ls.apc.git import GitError, git, git_bytes
from apx_ls.apc.project import read_file
from apx_ls.blame.line_diff import counts, ended, hunk_lines
from apx_ls.blame.normalized_text import not_utf8, text_of
from apx_ls.blame.recorded_edits import RecordedEdit, RecordedEdits
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.log.steps import Step
from apx_ls.steps.changes import Change, work_in
from apx_ls.steps.shell import may_rewrite

_GAP = "⋯\n"
_LOGGED_LATE = 10 * 60_000


@define
class DiffPiece:
    """A stretch of a file whose whole text is not known."""

    before: str
    after: str
    line: int | None


def _replay(text: str | None, change: Change, backwards: bool = False) -> str | None:
    """None where the change does not fit the text in one sure place."""
    old, new = _sides(change)[:: -1 if backwards else 1]
    if change.kind in ("create", "write", "delete"):
        unknown = change.kind != "create" and not change.old
        return None if backwards and (unknown or ended(text or "") != ended(old)) else new
    if text is None:
        return None
    if not old:
        appended = "command" in change.step and "edits" not in change.step
        return text + new if not backwards and (appended or not text) else None
    if change.line is not None:
        return _replace_lines(text, old, new, change.line)
    fits = text.count(old) == 1 or (old in text and change.everywhere and not backwards)
    return text.replace(old, new) if fits else None


def _pieces_of(changes: list[Change]) -> list[DiffPiece]:
    """Overlapping changes become one piece, so that a line added and removed again is in none."""
    pieces: list[DiffPiece] = []
    for change in changes:
        old, new = _sides(change)
        if change.kind in ("write", "delete") and pieces and not old:
            pieces = [DiffPiece("".join(ended(piece.before) for piece in pieces), new, None)]
        elif not any(_join(piece, old, new) for piece in reversed(pieces)):
            pieces.append(DiffPiece(old, new, 1 if change.kind == "create" else change.line))
    return sorted(pieces, key=lambda p: p.line or 0) if all(p.line for p in pieces) else pieces


def _sides(change: Change) -> tuple[str, str]:
    return change.old.replace("\r\n", "\n"), change.new.replace("\r\n", "\n")


def _replace_lines(text: str, old: str, new: str, line: int) -> str | None:
    padded = f"\n{ended(text)}"
    places: list[int] = []
    at = padded.find(f"\n{old}")
    while at >= 0 and len(places) < 100:
        places.append(at)
        at = padded.find(f"\n{old}", at + 1)
    if not places:
        return None
    at = min(places, key=lambda at: abs(padded.count("\n", 0, at + 1) - line))
    changed = padded[1 : at + 1] + new + padded[at + 1 + len(old) :]
    return changed if text.endswith("\n") else changed.removesuffix("\n")


def _join(piece: DiffPiece, old: str, new: str) -> bool:
    if not old.strip() or not piece.after.strip():
        return False
    above, below = _overhang(old, piece.after)
    widened = f"{above}{piece.after}{below}"
    if widened.count(old) != 1:
        return False
    piece.before, piece.after = f"{above}{piece.before}{below}", widened.replace(old, new)
    piece.line = piece.line and max(piece.line - above.count("\n"), 1)
    return True


def _overhang(old: str, text: str) -> tuple[str, str]:
    """The parts of `old` that stick out before and after the text, where they overlap."""
    if old in text:
        return "", ""
    if text in old:
        above, _, below = old.partition(text)
        return above, below
    for cut in (at + step for at, letter in enumerate(old) if letter == "\n" for step in (0, 1)):
        head, rest = old[:cut], old[cut:]
        if _is_distinctive(rest) and text.startswith(rest):
            return head, ""
        if _is_distinctive(head) and text.endswith(head):
            return "", rest
    return "", ""


def _is_distinctive(text: str) -> bool:
    return sum(map(str.isalnum, text[:200])) >= 8


@frozen
class FileDiff:
    path: str
    before: str
    after: str
    hunks: list[str]
    whole: bool
    """Whether `before` and `after` are the whole file, and not only the stretches that changed."""
    remarks: list[str] = Factory(list)

    @property
    def patch(self) -> str:
        if not self.hunks:
            return ""
        old = "/dev/null" if self.whole and not self.before else _header("a", self.path)
        new = "/dev/null" if self.whole and not self.after else _header("b", self.path)
        return "\n".join([f"--- {old}", f"+++ {new}", *self.hunks, ""])

    @property
    def counts(self) -> tuple[int, int]:
        return counts(self.hunks)


@define
class Diff:
    files: list[FileDiff] = Factory(list)
    unseen: list[tuple[str | None, Step]] = Factory(list)
    """Steps that changed a file, or may have changed any, and did not record how."""


def diff_of(
    replies: list[Message], edits: RecordedEdits, only: str | None = None, step: Step | None = None
) -> Diff:
    """`only` is a path. A `step` is one of the reply's."""
    diff = Diff()
    by_path: dict[str, list[RecordedEdit]] = {}
    for reply in replies:
        steps = [step] if step else reply.trace or []
        work = work_in(steps)
        for change in work.changes:
            if change.step["status"] == "ok":
                by_path.setdefault(edits.path_of(change.path), []).append(
                    RecordedEdit(change, reply)
                )
            else:
                work.unseen.append((change.step, change.path))
        diff.unseen += [(edits.path_of(path), each) for each, path in work.unseen]
        diff.unseen += [(None, each) for each in filter(may_rewrite, steps)]
    diff.unseen = [
        (path, each)
        for path, each in diff.unseen
        if path is None or (path == only if only else path in by_path or edits.is_inside(path))
    ]
    wanted = {path for path in by_path if only in (None, path)}
    edits.load(set(filter(edits.is_inside, wanted)))
    for path in sorted(wanted, key=lambda path: (not edits.is_inside(path), path)):
        file = _file_diff(path, sorted(by_path[path], key=lambda edit: edit.time), edits)
        diff.files += [file] if file.hunks else []
    return diff


def _file_diff(path: str, own: list[RecordedEdit], edits: RecordedEdits) -> FileDiff:
    changes = [edit.change for edit in own]
    remarks = []
    if sides := _whole_sides(path, own, edits):
        if own[0].lacks_old_text and sides[0]:
            remarks.append("Written whole; the earlier text is taken from git and earlier turns.")
        remarks += filter(None, [not_utf8(sides[1])])
        return FileDiff(path, *sides, hunk_lines(*sides), True, remarks)
    pieces = _pieces_of(changes)
    if not all(piece.line for piece in pieces):
        remarks.append("The rest of the file is not known, so line numbers are not the file's.")
    hunks, line, growth = [], 1, 0
    for piece in pieces:
        before, after = ended(piece.before), ended(piece.after)
        line = max(piece.line or line, growth + 1)
        hunks += hunk_lines(before, after, line - growth, line)
        growth += after.count("\n") - before.count("\n")
        line += after.count("\n") + 1
    before = _GAP.join(ended(piece.before) for piece in pieces)
    return FileDiff(path, before, _GAP.join(ended(p.after) for p in pieces), hunks, False, remarks)


def _whole_sides(
    path: str, own: list[RecordedEdit], edits: RecordedEdits
) -> tuple[str, str] | None:
    """The record holds only stretches. The rest comes from the file, or from git."""
    first, changes = own[0], [edit.change for edit in own]
    if first.change.kind == "create" or (first.change.kind != "replace" and first.change.old):
        return _forwards(first.change.old, changes)
    if not edits.is_inside(path):
        return _forwards("", changes) if first.lacks_old_text else None
    recorded = edits.on([path])
    mine = {(edit.reply.id, edit.change.step["id"]) for edit in own}
    places = [at for at, d in enumerate(recorded) if (d.reply.id, d.change.step["id"]) in mine]
    earlier = recorded[: places[0]] if places else []
    later = [edit.change for edit in recorded[places[-1] + 1 :]] if places else []
    if not later and (sides := _backwards(_saved(edits, path), changes)):
        return sides
    start = first.change.step.get("time") or edits.requests.start_of(first.reply)
    text, time = _committed(edits, path, start)
    # A commit's time is in whole seconds, and a turn may be logged whole after its own commit.
    doubt = _LOGGED_LATE if first.reply.time - start < 1000 else 1000
    if start - time < doubt and _forwards(text or "", changes) == (text, text):
        text, time = _committed(edits, path, start, skip=1)
    for edit in earlier:
        if edit.time > time and edit.change.path == first.change.path:
            text = _replay(text, edit.change) or text
    if sides := _forwards(text or "", changes):
        return sides
    text = _saved(edits, path)
    for change in reversed(later):
        text = _replay(text, change, backwards=True) or text
    return _backwards(text, changes)


def _forwards(before: str, changes: list[Change]) -> tuple[str, str] | None:
    after: str | None = before
    for change in changes:
        if (after := _replay(after, change)) is None:
            return None
    return before, after or ""


def _backwards(after: str | None, changes: list[Change]) -> tuple[str, str] | None:
    before = after
    for change in reversed(changes):
        if before is None or (before := _replay(before, change, backwards=True)) is None:
            return None
    return before or "", after or ""


def _saved(edits: RecordedEdits, path: str) -> str | None:
    with suppress(ApxError, OSError):
        if data := read_file(edits.root, path):
            return text_of(data)
    return None


def _committed(
    edits: RecordedEdits, path: str, before: int, skip: int = 0
) -> tuple[str | None, int]:
    """The file in its last commit before that time, and the time of the commit."""
    with suppress(GitError, ValueError):
        asked = ("-1", "--timestamp", f"--min-age={before // 1000}", "HEAD", "--", path)
        time, commit = git(edits.root, "rev-list", f"--skip={skip}", *asked).split()
        data = git_bytes(edits.root, "cat-file", "blob", f"{commit}:./{path}")
        return text_of(data), int(time) * 1000
    return None, -1


def _header(side: str, path: str) -> str:
    name = f"{side}/{path.lstrip('/')}"
    if name.isprintable() and '"' not in name:
        return name
    return '"' + "".join(f"\\{byte:03o}" for byte in name.encode(errors="replace")) + '"'
