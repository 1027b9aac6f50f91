"""Changes to other programs' files: worked out first, to be shown, and then all made or none."""

import difflib
import os
import shutil
import sys
import sysconfig
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from apx_ls.errors import ApxError, explain
from apx_ls.home.private import make_folder, opener, when_closed

_ATTEMPTS = 50
Edit = Callable[[str | None], str | None]
"""From a file's text to its new text; None is no file. ValueError says why it cannot be edited."""


def server_command() -> list[str]:
    if script := shutil.which("apx-ls", path=sysconfig.get_path("scripts")):
        return [script, "--stdio"]
    # -P keeps the repository, which is the working folder, off the import path.
    return [sys.executable, "-P", "-m", "apx_ls", "--stdio"]


class PlanStep(NamedTuple):
    """A change that another program makes."""

    text: str
    run: Callable[[], object]
    undo: Callable[[], object]


class Plan(NamedTuple):
    title: str
    edits: dict[Path, Edit]
    steps: tuple[PlanStep, ...] = ()
    summary: str = ""
    """Shown in place of the files' lines."""
    advice: str = ""
    done: Callable[[], object] = str
    """Called once everything is changed."""

    def preview(self) -> list[str]:
        """Empty where nothing would change."""
        lines = []
        for file, edit in self.edits.items():
            old, new = _edited(file, edit)
            if new != old:
                _require_writable(file)
                lines += [*_diff(file, old, new), ""]
        if lines and self.summary:
            lines = [self.summary, ""]
        return lines + [line for step in self.steps for line in (step.text, "")]


def apply(plans: list[Plan]) -> None:
    """A failure or an interruption undoes what was done before it."""
    not_undone: list[str] = []

    def undo(what: object, action: Callable[[], object]) -> None:
        try:
            action()
        except (ApxError, OSError):
            not_undone.append(str(what))

    try:
        with ExitStack() as stack:
            # Files last, so that an agent has no time to save one before it is put back.
            for step in (step for plan in plans for step in plan.steps):
                step.run()
                stack.callback(undo, step.text, step.undo)
            for file, edit in (item for plan in plans for item in plan.edits.items()):
                stack.callback(undo, file, partial(_restore, file, *_change(file, edit)))
            stack.pop_all()
    except (ApxError, OSError) as error:
        left = f"These could not be undone: {'; '.join(not_undone)}"
        raise ApxError(
            f"{explain(error)}\n{left if not_undone else 'Nothing was changed.'}"
        ) from None
    for plan in plans:
        plan.done()


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _edited(file: Path, edit: Edit) -> tuple[bytes | None, bytes | None]:
    old = _read(file)
    try:
        new = edit(None if old is None else old.decode())
        return old, None if new is None else new.encode()
    except (ValueError, RecursionError) as error:
        why = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise ApxError(f"{file} cannot be edited: {why}. Fix it, and run this again.") from None


def _diff(file: Path, old: bytes | None, new: bytes | None) -> list[str]:
    before, after = ((data or b"").decode("utf-8-sig").splitlines() for data in (old, new))
    verb = "Create" if old is None else "Delete" if new is None else "Change"
    return [f"{verb} {file}:", *[*difflib.unified_diff(before, after, n=2, lineterm="")][2:]]


def _require_writable(file: Path) -> None:
    if file.exists() and not os.access(file, os.W_OK):
        raise ApxError(f"{file.resolve()} is read-only. Make it writable, and run this again.")


def _change(file: Path, edit: Edit) -> tuple[bytes | None, bytes | None]:
    """Worked out again whenever a running agent has saved the file meanwhile."""
    for _ in range(_ATTEMPTS):
        old, new = _edited(file, edit)
        if new == old or _swap(file, old, new):
            return old, new
    raise ApxError(f"Another program keeps writing {file}. Close it, and run this again.")


def _restore(file: Path, old: bytes | None, new: bytes | None) -> None:
    if new != old and not _swap(file, new, old):
        raise ApxError(f"{file} has changed since.")


def _swap(file: Path, old: bytes | None, new: bytes | None) -> bool:
    """Replace `old` with `new`, unless the file no longer holds `old`."""
    _require_writable(file)
    real = Path(os.path.realpath(file))  # Dotfiles are often links into a repository.
    draft = real.with_name(f".{real.name}.{os.getpid()}.tmp")
    stat = real.stat() if real.exists() else None
    try:
        if new is not None:
            make_folder(real.parent)
            with open(draft, "wb", opener=opener) as written:
                written.write(new)
                os.fsync(written.fileno())
            draft.chmod(stat.st_mode if stat else 0o600)
        if _read(real) != old:
            return False
        if new is None:
            real.unlink()
        elif stat and stat.st_nlink > 1:  # Renaming would part it from its other names.
            draft.unlink()  # It has shown that the disk has room.
            with open(real, "r+b") as linked:
                linked.write(new)
                linked.truncate()
        else:
            when_closed(lambda: os.replace(draft, real))
        return True
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(real)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
