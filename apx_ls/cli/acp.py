"""`apx-ls acp`: the recording proxy. An editor waits for it, so it imports little."""

from collections.abc import Iterator

from apx_ls.capture.acp.proxy import Piece, become
from apx_ls.cli.parser import Option, subcommand


@subcommand(Option("command", metavar="COMMAND…"), dashes="flags first")
def acp(command: list[str]) -> None:
    """Run an ACP agent for an editor, and log its turns.

    Put `apx-ls acp --` before the agent's command: apx-ls acp -- gemini --acp
    """

    def listener(pieces: Iterator[Piece]) -> None:
        # Imported while the agent is already starting.
        from apx_ls.capture.acp.proxy import listen

        listen(command[0], pieces)

    become(command, listener)
