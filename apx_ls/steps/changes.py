"""A reply's changes to files, in one shape whether a tool, a patch or the shell made them."""

from collections.abc import Callable, Iterator

from attrs import Factory, define, frozen

from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message
from apx_ls.log.steps import EditKind, Hunk, Step, changed_paths, edit_kind
from apx_ls.steps.patches import read_openai_patch, side
from apx_ls.steps.shell import ShellWrite, shell_writes


@frozen(eq=False)
class Change:
    """One stretch of one file, before and after."""

    step: Step
    path: str
    kind: EditKind
    old: str
    new: str
    line: int | None = None
    """Where it starts, from 1."""
    whole_lines: bool = False
    """Whether it is sure not to start or end inside a line."""

    @property
    def everywhere(self) -> bool:
        """Whether it replaced every occurrence."""
        args = self.step["args"]
        flags = ("replace_all", "replaceAll", "allow_multiple")
        return self.line is None and isinstance(args, dict) and any(map(args.get, flags))


@define
class TraceChanges:
    changes: list[Change] = Factory(list)
    unseen: list[tuple[Step, str]] = Factory(list)
    """Files that a step changed without recording how."""
    copies: list[tuple[str, str]] = Factory(list)
    """From one path to another."""


def work_in(trace: list[Step], wanted: Callable[[str], object] = bool) -> TraceChanges:
    """It may leave out the paths that are not `wanted`."""
    work = TraceChanges()
    typed: dict[int, list[ShellWrite]] = {}
    for step, write in shell_writes(trace):
        typed.setdefault(id(step), []).append(write)
    for step in trace:
        if any(map(wanted, changed := changed_paths(step))):
            changes = list(_recorded(step))
            work.changes += changes
            known = {each.path for each in changes}
            untold = [path for path in changed if path not in known and "hunks" not in step]
            work.unseen += [(step, path) for path in untold]
            work.copies += [(old, new) for old in untold for new in changed if old != new]
        for write in typed.get(id(step), ()):
            changes = list(_typed(step, write))
            work.changes += changes
            work.unseen += [] if changes else [(step, write.path)]
            work.copies += [(source, write.path) for source in write.sources]
    return work


def has_edits(trace: list[Step]) -> bool:
    return any(change.step["status"] == "ok" for change in work_in(trace).changes)


def time_of(step: Step, reply: Message) -> int:
    """The step's own time, where the agent kept it; else the end of its turn."""
    return step.get("time", reply.time)


def _recorded(step: Step) -> Iterator[Change]:
    hunks = step.get("hunks", ())
    patched = {hunk["path"] for hunk in hunks}
    whole, in_context = set(), {} if "hunks" in step else _patch_contexts(step)
    for edit in step.get("edits", ()):
        kind = edit_kind(step, edit)
        if kind in ("create", "delete") or not (edit["path"] in patched or hunks == []):
            whole.add(edit["path"])
            sides = edit["old"], edit["new"]
            if kind in ("insert", "replace") and (wider := in_context.get(sides)):
                yield Change(step, edit["path"], "replace", *wider.pop(0), whole_lines=True)
            else:
                yield Change(step, edit["path"], kind, *sides)
    yield from (_of_hunk(step, each["path"], each) for each in hunks if each["path"] not in whole)


def _patch_contexts(step: Step) -> dict[tuple[str, str], list[tuple[str, str]]]:
    """Edits leave out the unchanged lines of a `*** Begin Patch`, which say where they belong."""
    found: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for patch in (text for text in strings_in(step["args"]) if "*** Begin Patch" in text):
        for hunk in (hunk for *_, hunks in read_openai_patch(patch) for hunk in hunks):
            changed = side(hunk, "-", ""), side(hunk, "+", "")
            found.setdefault(changed, []).append((side(hunk, "-"), side(hunk, "+")))
    return found


def _typed(step: Step, write: ShellWrite) -> Iterator[Change]:
    if patch := write.patch:
        kind: EditKind
        kind = "delete" if not patch.path else "replace" if patch.old_path else "create"
        yield from (_of_hunk(step, write.path, hunk, kind) for hunk in patch.hunks)
    elif write.text is not None:
        yield Change(step, write.path, "insert" if write.appends else "write", "", write.text)


def _of_hunk(step: Step, path: str, hunk: Hunk, kind: EditKind = "replace") -> Change:
    new = side(hunk, "+")
    # An empty side is numbered by the line before it.
    return Change(step, path, kind, side(hunk, "-"), new, hunk["new_start"] + (not new), True)
