"""The changes to an agent's files: worked out first, to be shown, and then written."""

import difflib
import os
from pathlib import Path
from typing import NamedTuple

from apx_ls.capture.hooks import Entry, Hook, Launch, OwnFile
from apx_ls.editors.program import server_command
from apx_ls.editors.wiring.entries import with_entry, without_entry
from apx_ls.errors import ApxError
from apx_ls.home.paths import apx_home
from apx_ls.home.private import replace_file


class Change(NamedTuple):
    file: Path
    old: str | None
    new: str | None
    """None where there is no file."""

    def diff(self) -> list[str]:
        old, new = ((text or "").removeprefix("\ufeff").splitlines() for text in self[1:])
        verb = "Create" if self.old is None else "Delete" if self.new is None else "Change"
        return [f"{verb} {self.file}:", *[*difflib.unified_diff(old, new, n=2, lineterm="")][2:]]

    def write(self) -> None:
        if self.new is None:
            self.file.unlink()
            return
        real = Path(os.path.realpath(self.file))  # Dotfiles are often links into a repository.
        if real.exists() and not os.access(real, os.W_OK):
            raise ApxError(f"{real} is read-only. Make it writable, or add the lines by hand.")
        mode = real.stat().st_mode if real.exists() else 0o600
        replace_file(real, self.new.encode())
        real.chmod(mode)


def planned(hook: Hook, remove: bool) -> list[Change]:
    changes: dict[Path, Change] = {}
    for part in hook.parts(_launch(hook)):
        try:
            old = part.file.read_bytes().decode() if part.file.exists() else None
            change = changes.get(part.file, Change(part.file, old, old))
            changes[part.file] = change._replace(new=_edited(change.new, part, remove))
        except (ValueError, RecursionError) as error:
            why = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            raise ApxError(
                f"Nothing was changed, since {part.file} cannot be edited: {why}. "
                "Fix it, and run this again."
            ) from None
    return [change for change in changes.values() if change.new != change.old]


def _edited(text: str | None, part: Entry | OwnFile, remove: bool) -> str | None:
    if isinstance(part, OwnFile):
        return None if remove else part.text
    return text and without_entry(text, part) if remove else with_entry(text or "", part)


def _launch(hook: Hook) -> Launch:
    # With forward slashes, which every shell that runs a hook on Windows takes.
    first, *rest = server_command()[:-1]
    program = [Path(first).as_posix(), *rest]
    # Agents start a server with a reduced environment.
    environment = {"APX_HOME": str(apx_home())} if os.environ.get("APX_HOME") else {}
    return Launch([*program, "brief", "--hook", hook.name], [*program, "mcp"], environment)
