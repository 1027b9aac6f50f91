"""Forgetting again in day files that another program changed, as by putting an older copy back.

Every reading command runs the check, so what it takes to forget is imported only when needed.
"""

from collections.abc import Iterable
from contextlib import suppress

import orjson

from apx_ls.apc.project import Project
from apx_ls.errors import ApxError
from apx_ls.home import forgotten
from apx_ls.home.private import replace_file
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store

CHECKED = "checked-for-forgotten"
"""In a store's state: the signature that each day had when it held nothing forgotten."""


def forget_again(project: Project) -> None:
    """What cannot be done now is tried next time."""
    for store in Log(project).visible_stores if forgotten.is_in_use() else ():
        with suppress(ApxError, OSError):
            before, now = _checked(store), store.signatures()
            if now != before:
                changed = {d for d in now if not store.only_grew(d, before.get(d), now[d])}
                if changed:
                    from apx_ls.forget.merging import MergeFilter, forget_in

                    forget_in(project, [(store, changed, MergeFilter([]))], forgotten.read().texts)
                _note(store, now)


def note_all_checked(stores: Iterable[Store]) -> None:
    """While nothing is forgotten, no day holds any of it."""
    for store in stores if not forgotten.is_in_use() else ():
        with suppress(OSError):
            _note(store, store.signatures())


def _checked(store: Store) -> dict[int, str]:
    try:
        return {int(day): str(at) for day, at in orjson.loads((store.state / CHECKED).read_bytes())}
    except (OSError, ValueError, TypeError):
        return {}


def _note(store: Store, signatures: dict[int, str]) -> None:
    if signatures:
        replace_file(store.state / CHECKED, orjson.dumps([*signatures.items()]))
