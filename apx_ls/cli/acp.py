"""`apx-ls acp`: the recording proxy."""

from collections.abc import Iterator

import click

from apx_ls.capture.acp.proxy import Piece, become


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def acp(command: tuple[str, ...]) -> None:
    """Run an ACP agent for an editor, and log its turns.

    Put `apx-ls acp --` before the agent's command: apx-ls acp -- gemini --acp
    """

    def listener(pieces: Iterator[Piece]) -> None:
        # Imported while the agent is already starting.
        from apx_ls.capture.acp.proxy import listen

        listen(command[0], pieces)

    become(list(command), listener)
