"""`apx-ls setup meaning`, and embedding the log from a terminal."""

import sys
from contextlib import suppress

import click

from apx_ls.cli.attached import end_with_parent
from apx_ls.cli.flags import json_option, project_option
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import open_call
from apx_ls.errors import ApxError, explain
from apx_ls.home.locks import Busy
from apx_ls.log.project_log import Log
from apx_ls.recall.vector_files import DEFAULT, current_model


@click.command()
@click.argument("model", default=DEFAULT)
@click.option("--index/--no-index", default=True, help="Embed this project's log afterwards.")
@click.option("--remove", is_flag=True, help="Delete the model, and recall by words alone.")
@click.option("--attached", is_flag=True, hidden=True)
@project_option
@json_option
def meaning(
    model: str, index: bool, remove: bool, attached: bool, project: str | None, as_json: bool
) -> None:
    """Set up the model that lets recall rank by meaning.

    MODEL is a name on the Hugging Face hub, or a folder. Without it, a multilingual model of
    230 MB is downloaded.
    """
    from apx_ls.recall import installing

    def tell(text: str) -> None:
        print_json([{"text": text}]) if as_json else say(text)

    if attached:
        end_with_parent()
    if remove:
        installing.remove()
        return tell("Recall ranks by words alone.")
    try:
        installed = installing.install(model, tell)
    except (ApxError, OSError) as error:
        if as_json:
            print_json([{"error": explain(error)}])
        raise
    tell(f"Recall ranks by meaning too, with {installed.name}.")
    if index:
        embed(open_call(project).log, True, as_json)
    return None


def embed(log: Log, wait: bool, as_json: bool) -> None:
    from apx_ls.recall.vector_files import is_behind

    model = current_model()
    if model is None or not is_behind(log):
        return
    from apx_ls.recall import vectors

    label = "Embedding the log; `apx-ls index` goes on if you stop it"
    bar = click.progressbar(length=1000, label=label, file=sys.stderr, hidden=as_json, width=0)

    def advanced(share: float) -> None:
        bar.update(round(share * 1000) - bar.pos)
        if as_json:
            print_json([{"progress": share}])

    with suppress(Busy), bar:
        vectors.update(log, model, advanced, 24 * 3600 if wait else 0)
