"""Every command, declared once for LSP, the CLI and MCP."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import orjson

from apx_ls import jsontext
from apx_ls.commands.call import Call, Result
from apx_ls.db.snapshot import Snapshot, sharing
from apx_ls.errors import ApxError, BadArgument
from apx_ls.forget.restored import forget_again
from apx_ls.home import forgotten
from apx_ls.home.paths import apx_home
from apx_ls.shapes import structure
from apx_ls.views.page import Page

MAX_ARGUMENT_BYTES = 16 * 1024 * 1024
MAX_REQUEST_BYTES = 4 * MAX_ARGUMENT_BYTES


class Command(NamedTuple):
    module: str
    """In this package, imported on first use. It has `Arguments`, `Answer` and `run`."""
    summary: str
    bare: str | None = None
    """The field that a bare string stands for."""
    verbatim: bool = False
    """A view of the log itself. Every other result is masked, and so is all that an agent gets."""
    reads: bool = True
    """Whether it reads the log, which is then brought up to date first."""
    waits: bool = False
    """Whether it waits for other processes, so that each of its queries needs a new snapshot."""

    @property
    def arguments(self) -> type[Any]:
        shape: type[Any] = import_module(f"{__package__}.{self.module}").Arguments
        return shape

    def run(
        self, call: Call, given: dict[str, Any], select: Callable[[Any], Any] = dict
    ) -> Result[Any]:
        """Check the arguments, where null means absent, and run. `select` picks from its data."""
        for name, value in given.items():
            _check_limits(name, value)
        present = {name: value for name, value in given.items() if value is not None}
        arguments = structure(present, self.arguments)
        if self.reads or self.module == "capture":
            _merge_copies(call)
            forget_again(call.project)
        if self.reads:
            call.frontend.catch_up(call.project)
        if self.waits or not self.reads:
            return self._masked(call, arguments, select)
        unused: list[dict[object, Snapshot]] = [{}]
        with sharing(unused[0]):
            result = self._masked(call, arguments, select)
        read = (each for each in unused[0].values() if each.store in call.log.visible_stores)
        if any(each.needs_indexing for each in read):
            call.start_indexing()
        if draw := result.page:

            def page() -> Page:
                """The first drawing is of what the command read. A followed view is drawn again."""
                with sharing(unused.pop() if unused else {}):
                    return draw()

            result.page = page
        return result

    def _masked(self, call: Call, arguments: Any, select: Callable[[Any], Any]) -> Result[Any]:
        result: Result[Any] = import_module(f"{__package__}.{self.module}").run(call, arguments)
        result.data = select(result.data)
        if self.verbatim and not call.confined:
            return result
        from apx_ls.commands.masking import masked  # A search need not wait for it to load.

        return masked(call, result, everywhere=getattr(arguments, "scope", "project") != "project")


COMMANDS = {
    "apx.log": Command("log", "Log a turn", reads=False),
    "apx.tail": Command("tail", "Show the latest messages", "channel", verbatim=True),
    "apx.search": Command("search", "Search the log", "query", verbatim=True),
    "apx.chat": Command("chat", "Show a conversation", "around", verbatim=True),
    "apx.actions": Command("actions", "Show a reply's actions in full", "message", verbatim=True),
    "apx.sessions": Command("sessions", "List conversations and threads"),
    "apx.digest": Command("digest", "Show what happened this week, and its cost"),
    "apx.resume": Command("resume", "Pick a conversation up again", "session"),
    "apx.channels": Command("channels", "List the channels"),
    "apx.history": Command("history", "Give what one agent remembers of a thread"),
    "apx.saveNote": Command("save_note", "Save a project note", "body", reads=False),
    "apx.notes": Command("notes", "List the project's notes", "query", reads=False),
    "apx.lessons": Command("lessons", "Show the corrections and failures that are worth a note"),
    "apx.retireNote": Command(
        "retire_note", "Retire a note, or mark a follow-up done", "note", reads=False
    ),
    "apx.brief": Command("brief", "Give the notes that stand, for an agent's first prompt"),
    "apx.capture": Command("capture", "Read agents' session files now", reads=False),
    "apx.exec": Command("exec", "Ask a model", "prompt", verbatim=True, waits=True),
    "apx.run": Command("run", "Run a coding agent", "prompt", verbatim=True, waits=True),
    "apx.send": Command("send", "Write from one agent to another", verbatim=True, waits=True),
    "apx.cancel": Command("cancel", "Stop the running turns", reads=False),
    "apx.attend": Command(
        "attend", "Keep a turn open while the editor answers it", "message", reads=False
    ),
    "apx.settings": Command("settings", "Name the settings file, made if need be", reads=False),
    "apx.agents": Command("agents", "List project agents and runtimes", reads=False),
    "apx.context": Command("context", "Give the context that a prompt would carry", "prompt"),
    "apx.recall": Command("recall", "Find the notes and speech that bear on a question", "query"),
    "apx.setupMeaning": Command("setup_meaning", "Set up recall by meaning", reads=False),
    "apx.compact": Command("compact", "Summarise a conversation's older speech", waits=True),
    "apx.fileHistory": Command(
        "file_history", "Show why a file or a line is as it is", "path", verbatim=True
    ),
    "apx.lines": Command("lines", "Show who wrote each line of a file", "path", verbatim=True),
    "apx.commit": Command("commit", "Show the conversations that made a commit", "revision"),
    "apx.diff": Command(
        "diff", "Show what a turn or a conversation changed", "message", verbatim=True
    ),
    "apx.export": Command("export", "Export a conversation with secrets masked", "session"),
    "apx.init": Command("init", "Set the project up for notes", reads=False),
    "apx.link": Command("link", "Attach this folder to its project's log", "folder", reads=False),
    "apx.merge": Command("merge", "Take in the log of another machine", "home", reads=False),
    "apx.doctor": Command("doctor", "Report on the project, the log and the index"),
    "apx.forget": Command(
        "forget", "Remove a message, a conversation or a text", "message", waits=True
    ),
}


def _merge_copies(call: Call) -> None:
    """So that readers know one file a day. What cannot be written now is tried next time."""
    with suppress(ApxError, OSError):
        if any(store.copies() for store in call.log.visible_stores) or forgotten.copies(apx_home()):
            from apx_ls.commands.merge import merge_copies

            merge_copies(Call(call.project, call.frontend))


def _check_limits(name: str, value: Any) -> None:
    if jsontext.too_deep(value):
        raise BadArgument(name, f"is nested more than {jsontext.MAX_DEPTH} levels deep")
    try:
        size = len(value.encode() if isinstance(value, str) else orjson.dumps(value))
    except (UnicodeEncodeError, orjson.JSONEncodeError):
        raise BadArgument(name, "is not valid Unicode text") from None
    if size > MAX_ARGUMENT_BYTES:
        raise BadArgument(name, "is larger than 16 MiB")
