"""The `apx-ls` command. Each subcommand's module is imported only when it runs."""

import atexit
import gc
import io
import os
import sys

from apx_ls import __version__
from apx_ls.cli.parser import Option, dispatch, help_text, subcommand
from apx_ls.errors import ApxError, BadArgument, explain

# By heading in `--help`: each subcommand, and the module that defines it under its name.
SUBCOMMANDS = {
    "Find out": {
        **dict.fromkeys(("search", "tail", "messages", "recall", "blame", "diff"), "reading"),
        **dict.fromkeys(("sessions", "digest"), "reading"),
        "resume": "agents",
    },
    "Keep and share": {
        **dict.fromkeys(("note", "notes", "export", "forget"), "keeping"),
        "lessons": "reading",
        "brief": "hook",
    },
    "Ask": dict.fromkeys(("exec", "run", "send", "cancel", "history", "compact"), "agents"),
    "Record": {**dict.fromkeys(("capture", "log", "merge", "index"), "recording"), "acp": "acp"},
    "Set up": dict.fromkeys(("setup", "init", "link", "settings", "mcp", "doctor"), "setup"),
}
_BEFORE_A_SCAN = ("init", "setup", "capture", "index", "log", "messages", "search", "tail")
"""One of these comes before a person's first note or recall, which scan for secrets."""


@subcommand(
    Option("stdio", "--stdio", "Be the language server, as with no command."),
    Option("verbose", "--verbose", "Say what is read, skipped and spawned, on stderr."),
    Option("version", "--version", "Show the version and exit."),
    children=SUBCOMMANDS,
)
def apx_ls(words: list[str], stdio: bool, verbose: bool, version: bool) -> None:
    """Log what your coding agents did, search it, and keep the part that matters.

    With no command, this is the language server.
    """
    if version:
        print(f"apx-ls, version {__version__}")
        sys.exit(0)
    if verbose:
        from apx_ls import debug

        debug.turn_on()
    if words:
        return
    if not stdio and sys.stdin.isatty():
        print(help_text(apx_ls, "apx-ls"))
        return
    gc.disable()  # Collections during these imports would only slow the start.
    from apx_ls.lsp.server import serve
    from apx_ls.secrets.warming import load_in_background

    load_in_background()
    gc.freeze()  # No collection during a request has to visit the protocol's types.
    gc.enable()
    serve()


def main() -> None:
    if sys.platform == "win32":
        # It would look for programs in the working folder, a repository, first.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Imports and day files make very many objects and hardly any cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Nor need they be collected at exit.
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"]:  # Not parsed like the others, since it must never fail.
        from apx_ls.cli.hook import run_hook

        run_hook(arguments[1:])
        return
    try:
        dispatch(apx_ls, "apx-ls", arguments)
    except BrokenPipeError:
        os._exit(0)
    except (KeyboardInterrupt, EOFError):
        sys.exit("\nAborted!")
    except (ApxError, OSError) as error:
        from apx_ls.cli.printing import say

        say(f"apx-ls: {explain(error)}", err=True)
        sys.exit(2 if isinstance(error, BadArgument) else 1)
    name = next((each for each in arguments if not each.startswith("-")), None)
    if name in _BEFORE_A_SCAN and {"-h", "--help"}.isdisjoint(arguments):
        from apx_ls.secrets.warming import compile_in_background

        compile_in_background()
