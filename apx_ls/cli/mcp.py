"""`apx-ls mcp`."""

import click

from apx_ls.cli.flags import project_option
from apx_ls.cli.index import index_in_background
from apx_ls.cli.terminal import open_call
from apx_ls.recall.vector_files import is_behind


@click.command()
@project_option
def mcp(project: str | None) -> None:
    """Let agents read this project's log and notes, over MCP on stdio."""
    from apx_ls.mcp.server import serve
    from apx_ls.secrets.warming import load_in_background

    load_in_background()
    call = open_call(project)
    index_in_background(call, is_behind(call.log))
    serve(call.project.root)
