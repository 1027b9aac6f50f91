"""The order of an import: the newest files first, yet an original always before its copies."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from attrs import define

from apx_ls.capture.catalog import Agent

_SLACK = 600_000
_BUNDLE_BYTES = 6 * 1024 * 1024


class Stale(NamedTuple):
    began: int
    written: int
    path: str
    folder: str
    agent: Agent


@define
class Bundle:
    """No turn of its files is in those of another."""

    files: list[Stale]
    """Oldest first, since a turn that forks share belongs to the file that is read first."""
    size: int = 0
    ended: int = 0


def bundled(stale: Iterable[Stale]) -> list[Bundle]:
    """The first is as small as it can be, so that it shows soon."""
    bundles: list[Bundle] = []
    for each in sorted(_overlapping(stale), key=lambda each: each.ended, reverse=True):
        if len(bundles) < 2 or bundles[-1].size >= _BUNDLE_BYTES:
            bundles.append(each)
        else:
            bundles[-1].files[:0] = each.files
            bundles[-1].size += each.size
    return bundles


def _overlapping(stale: Iterable[Stale]) -> list[Bundle]:
    """A copy keeps its time, so only an agent's files that overlap in time can share a turn."""
    found: list[Bundle] = []
    latest: dict[str, Bundle] = {}
    for file in sorted(stale):
        bundle = latest.get(file.agent.runtime)
        if bundle is None or file.began > bundle.ended + _SLACK:
            found.append(bundle := Bundle([]))
            latest[file.agent.runtime] = bundle
        bundle.files.append(file)
        ended = file.written
        with suppress(OSError):  # Reading it will say what is wrong.
            bundle.size += os.path.getsize(file.path)
            ended = file.agent(file.path).last_time() or ended
        bundle.ended = max(bundle.ended, file.began, ended)
    return found
