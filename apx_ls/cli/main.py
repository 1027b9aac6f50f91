"""The `apx-ls` command. Each subcommand is imported only when it runs."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

# An agent waits for its hooks, so they are run before anything slow is imported.
if sys.argv[1:2] == ["hook"]:
    from apx_ls.cli import hook

    hook.run(sys.argv[2:])
    sys.exit(0)

import click

from apx_ls import __version__
from apx_ls.errors import ApxError, BadArgument, explain

# A subcommand is the function of its name in that module of this package; `plain` has the rest.
SUBCOMMANDS = {
    **{name: name for name in ("acp", "blame", "capture", "export", "history", "index", "init")},
    **{name: name for name in ("log", "mcp", "messages", "notes", "recall", "setup")},
    **dict.fromkeys(("exec", "run", "send", "compact"), "agents"),
    **dict.fromkeys(("sessions", "link", "doctor"), "plain"),
    "forget": "forget",
    "resume": "resume",
    "brief": "brief",
    "note": "notes",
    "diff": "diff",
}
_JOBS = {
    "Find out": ("messages", "recall", "blame", "diff", "sessions", "digest", "resume"),
    "Keep and share": ("note", "notes", "brief", "export", "forget"),
    "Ask": ("exec", "run", "send", "history", "compact"),
    "Record": ("capture", "log", "acp", "merge", "index"),
    "Set up": ("setup", "init", "link", "mcp", "doctor"),
}


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from apx_ls.cli.plain import PLAIN

        return sorted({*SUBCOMMANDS, *PLAIN})

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in SUBCOMMANDS and name not in self.list_commands(ctx):
            return None
        module = import_module(f"{__package__}.{SUBCOMMANDS.get(name, 'plain')}")
        command: click.Command = getattr(module, name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        for job, names in (*_JOBS.items(), ("More", tuple(left))):
            rows = [
                (name.ljust(8), command.get_short_help_str(formatter.width - 12))
                for name in names
                if (command := left.pop(name, None))
            ]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)


@click.group(
    cls=_Subcommands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--stdio", is_flag=True, help="Be the language server, as with no command.")
@click.option("--verbose", is_flag=True, help="Say what is read, skipped and spawned, on stderr.")
@click.version_option(__version__, prog_name="apx-ls")
@click.pass_context
def apx_ls(context: click.Context, stdio: bool, verbose: bool = False) -> None:
    """Log what your coding agents did, search it, and keep the part that matters.

    With no command, this is the language server.
    """
    if verbose:
        from apx_ls import debug

        debug.turn_on()
    if context.invoked_subcommand is not None:
        return
    if not stdio and sys.stdin.isatty():
        click.echo(context.get_help())
        return
    gc.disable()  # Collections during these imports would only slow the start.
    from apx_ls.lsp.server import serve
    from apx_ls.secrets.warming import load_in_background

    load_in_background()
    gc.freeze()  # No collection during a request has to visit the protocol's types.
    gc.enable()
    serve()


@apx_ls.result_callback()
@click.pass_context
def _prepare_for_notes(context: click.Context, result: object, /, **options: bool) -> None:
    """One of these comes before a person's first note or recall, which scan for secrets."""
    if context.invoked_subcommand in ("init", "setup", "capture", "index", "log", "messages"):
        from apx_ls.secrets.warming import compile_in_background

        compile_in_background()


def main() -> None:
    if os.name == "nt":  # It would look for programs in the working folder, a repository, first.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Imports and day files make very many objects and hardly any cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Nor need they be collected at exit.
    try:
        apx_ls(prog_name="apx-ls", windows_expand_args=False)
    except BrokenPipeError:
        os._exit(0)
    except (ApxError, OSError) as error:
        from apx_ls.views.escape import visible

        click.echo(f"apx-ls: {visible(explain(error))}", err=True)
        sys.exit(2 if isinstance(error, BadArgument) else 1)
