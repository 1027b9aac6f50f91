"""`apx-ls index`, and starting it in the background."""

import os
from contextlib import suppress

import click

from apx_ls.cli.attached import end_with_parent
from apx_ls.cli.flags import json_option, project_option
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import open_call
from apx_ls.commands.call import Call
from apx_ls.db import loader

_WORTH_INDEXING = 8 * 1024 * 1024


@click.command()
@click.option("--wait/--no-wait", default=True, help="Wait for another process that is at it.")
@click.option("--only", type=click.Choice(["words", "meaning"]), help="Build one of the two.")
@click.option("--attached", is_flag=True, hidden=True)
@project_option
@json_option
def index(wait: bool, only: str | None, attached: bool, project: str | None, as_json: bool) -> None:
    """Bring the search index and recall's vectors up to date. Editors do this by themselves."""
    from apx_ls.cli.meaning import embed  # Every search imports this module.
    from apx_ls.home.locks import Busy

    if attached:
        end_with_parent()
    in_background = attached or not wait
    if in_background and hasattr(os, "nice"):
        os.nice(10)
    log = open_call(project).log
    stores = [] if only == "meaning" else log.visible_stores
    total = sum(map(loader.backlog, stores))
    done = 0

    def advanced(size: int) -> None:
        nonlocal done
        before, done = done, done + size
        if as_json and total and done * 100 // total > before * 100 // total:
            print_json([{"progress": min(done / total, 1)}])

    for store in stores:
        with suppress(Busy):
            loader.update(store, advanced, wait=3600 if wait else 0, hurry=not in_background)
    if not as_json and only != "meaning":
        say(f"Indexed {done:,} bytes." if done else "The index is up to date.")
    if only != "words":
        embed(log, wait, as_json)


def index_in_background(call: Call, unembedded: bool = False) -> None:
    """Keeps search fast, and recall whole, for those who never open an editor."""
    waiting = sum(map(loader.backlog, call.log.visible_stores))
    if unembedded or waiting > _WORTH_INDEXING:
        from apx_ls.commands.child_processes import start_detached

        start_detached(call.project, "index", "--no-wait")
