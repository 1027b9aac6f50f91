"""A log in which a search for `quokka` has one hit, then a long scan, then another."""

from contextlib import contextmanager

from apx_ls.commands.search import PREVIEW_AFTER_BYTES
from apx_ls.home.locks import locked
from support.rows import append, day_file, row


@contextmanager
def slow_search(sandbox):
    append(sandbox, row("new quokka"))
    large = day_file(sandbox, "2026-09-10")
    with locked(large.parents[1] / "apx-ls.index.lock"):
        append(sandbox, row("old quokka", "2026-09-01T09:00:00Z"))
        large.write_bytes(b"\n".join([b" " * 1024 * 1024] * (PREVIEW_AFTER_BYTES >> 20)) + b"\n")
        yield
        large.unlink()
