"""The plan that adds our hooks and MCP server to a coding agent's settings, or removes them."""

import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

from apx_ls.capture.hooks import Entry, Hook, Launch, OwnFile
from apx_ls.home.paths import apx_home, machine_state
from apx_ls.home.private import read_state, try_write_state
from apx_ls.setup.changes import Plan, server_command
from apx_ls.setup.entries import Created, with_entry, without_entry


def is_installed(hook: Hook) -> bool:
    return hook.folder().is_dir() or bool(shutil.which(hook.program))


def plan(title: str, hook: Hook, remove: bool) -> Plan:
    first, *rest = server_command()[:-1]
    home = str(apx_home()) if os.environ.get("APX_HOME") else None
    launch = Launch([Path(first).as_posix(), *rest], home, sys.platform == "win32")
    parts = hook.parts(hook, launch)
    # Only this record tells an empty object that we made from one that was there before.
    record = machine_state() / "setup" / f"{hook.name}.json"
    before = read_state(record, {str(part.file): list for part in parts})[0]
    after = dict(before)

    def edit(file: Path, text: str | None) -> str | None:
        created: Created = {tuple(json.loads(keys)) for keys in before.get(str(file), ())}
        if remove and text and "apx" not in text:  # Even a broken one must not hold up the rest.
            return text
        if text is None and not remove:
            created = {()}
        for part in (part for part in parts if part.file == file):
            text = _edited(text, part, remove, created)
        if remove and () in created and (text or "").strip() in ("", "{}"):
            text, created = None, set()
        after[str(file)] = sorted(map(json.dumps, created))
        return text

    return Plan(
        title,
        {part.file: partial(edit, part.file) for part in parts},
        advice=f"{title} gets the project's notes, and its turns are logged as they end, from its "
        f"next conversation on. {hook.advice}".strip(),
        done=lambda: try_write_state(record, after),
    )


def _edited(text: str | None, part: Entry | OwnFile, remove: bool, created: Created) -> str | None:
    if isinstance(part, Entry):
        if remove:
            return text and without_entry(text, part, created)
        return with_entry(text or "", part, created)
    if text is None or part.signature in text:
        return None if remove else part.text
    if remove:
        return text
    raise ValueError("it was not written by apx-ls, and is in the way of our plugin")
