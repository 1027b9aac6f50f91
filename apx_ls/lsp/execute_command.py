"""`workspace/executeCommand`: from raw JSON to a command of the table, and back."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from lsprotocol import types

from apx_ls import debug
from apx_ls.cancelling import cancelled_when, stop_if_cancelled
from apx_ls.commands.call import Result
from apx_ls.commands.table import COMMANDS, Command
from apx_ls.errors import ApxError, BadArgument, Cancelled, explain
from apx_ls.home.settings import load_settings
from apx_ls.log.store import held_up
from apx_ls.lsp import authors, transport
from apx_ls.lsp.background import BackgroundJobs
from apx_ls.lsp.diagnostics import Diagnostics
from apx_ls.lsp.documents import path_of
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.frontend import DECIDE, EditorFrontend, decide
from apx_ls.lsp.live_views import LiveViews
from apx_ls.lsp.pickers import picker_rows
from apx_ls.lsp.showing import present, view_named
from apx_ls.views.files import ViewCommand

EXPLAIN = "apx.explain"
"""Shows its argument, for clients that hide a disabled code action and so its reason."""
_ERROR = types.MessageType.Error


class Executor:
    def __init__(
        self, editor: Editor, live: LiveViews, background: BackgroundJobs, diagnostics: Diagnostics
    ) -> None:
        self._diagnostics = diagnostics
        self._editor, self._live, self._background = editor, live, background
        self._running: dict[Any, EditorFrontend] = {}
        self._workers = ThreadPoolExecutor(32)
        # One writer keeps turns in the order in which they were sent.
        self._writer = ThreadPoolExecutor(1)
        self._writer_thread = self._writer.submit(threading.get_ident).result()
        self._last_write: Future[None] | None = None
        self._leaving = False

    def start(self, request: Any, params: Any) -> None:
        params = params if isinstance(params, dict) else {}
        name = str(params.get("command"))
        frontend = EditorFrontend(self._editor, self._live)
        self._running[request] = frontend
        work = (request, name, params.get("arguments"), frontend)
        if name == "apx.log":
            self._last_write = self._writer.submit(self._answer, *work)
        else:
            self._workers.submit(self._answer, *work, self._last_write)

    def cancel(self, request: Any = None, token: Any = None) -> None:
        for running, frontend in list(self._running.items()):
            if running == request or frontend.bar.token == token:
                frontend.cancelled.set()

    def drain(self, seconds: float) -> None:
        """Stop what is running, and give it time to log how it ended."""
        self._leaving = True  # A note that is still looking for its message must be saved.
        for frontend in list(self._running.values()):
            frontend.cancelled.set()
        deadline = time.monotonic() + seconds
        while self._running and time.monotonic() < deadline:
            time.sleep(0.01)

    def _answer(
        self, request: Any, name: str, arguments: Any, frontend: EditorFrontend, after: Any = None
    ) -> None:
        fail = self._editor.transport.fail
        try:
            with (
                debug.timed("ran", command=name if name in COMMANDS else None),
                cancelled_when(lambda: frontend.cancelled.is_set() and not self._leaving),
            ):
                self._wait_for(after)
                result = self._run(name, arguments, frontend)
            self._editor.transport.send({"id": request, "result": result})
        except BadArgument as error:
            fail(request, transport.INVALID_PARAMS, str(error), error.data)
            self._show_error(error)
        except Cancelled as error:
            # Neovim drops an answer with the usual code, and with it the turn's conversation.
            drops = self._editor.has_plugin and self._editor.client_name == "Neovim"
            code = transport.SERVER_CANCELLED if drops else transport.CANCELLED
            fail(request, code, str(error), error.data)
        except (ApxError, OSError) as error:
            fail(request, transport.FAILED, explain(error), getattr(error, "data", None))
            self._show_error(error)
        except Exception as error:
            logging.exception("%s failed", name)
            fail(request, transport.FAILED, f"{name} met a bug in apx-ls: {error!r:.300}")
        finally:
            self._running.pop(request, None)

    def _wait_for(self, write: Future[None] | None) -> None:
        """What was logged before a request is in its answer, unless a lock keeps it out."""
        while write and not write.done() and self._writer_thread not in held_up:
            stop_if_cancelled()
            wait([write], 0.02)

    def _run(self, name: str, arguments: Any, frontend: EditorFrontend) -> dict[str, Any] | None:
        if name == authors.TOGGLE:
            authors.toggle(self._editor)
            return None
        if name == DECIDE:
            return decide(arguments)
        if name == EXPLAIN:
            self._editor.say(str((arguments or [""])[0]), types.MessageType.Warning)
            return None
        if name not in COMMANDS:
            raise BadArgument("command", f"{name:.60} is not one of {', '.join(COMMANDS)}")
        given = _one_object(COMMANDS[name], arguments)
        frontend.show, with_view = _switch(given, "show"), _switch(given, "view")
        with_rows = given.pop("rows", None) is True
        replaced = view_named(self._editor, given.pop("into", None))
        project = self._editor.project(given.pop("project", None))
        if isinstance(given.get("path"), str) and (path := path_of(given["path"])):
            given["path"] = str(path)
        frontend.project = project if with_view else None
        frontend.view_command = None if replaced else ViewCommand(name, given)
        for warning in (project.warning, load_settings().warning):
            self._editor.warn_once(warning)
        jobs = self._background.attend(project)
        try:
            result: Result[dict[str, Any]] = COMMANDS[name].run(
                self._editor.call(project, frontend), given
            )
        except ApxError as error:
            if error.data.get("reason") == "secret":
                self._editor.refused_secrets.add(given.get("body") or given["message"])
            raise
        finally:
            frontend.finish()
        if name in ("apx.recall", "apx.setupMeaning"):
            jobs.embed()  # Someone is waiting for it, so it does not wait for a pause.
        if name in ("apx.saveNote", "apx.retireNote"):  # A note is ended from another day's file.
            for document in list(self._editor.documents.values()):
                self._diagnostics.schedule(document)
            # Only now, since they take too long to find at every change of the log.
            self._editor.redraws.soon(lambda: self._live.redraw("lessons"))
        self._confirm(name, result)
        if with_rows:
            result.data["rows"] = picker_rows(
                self._editor, name, result, given.get("regex") is True
            )
        try:
            if frontend.view:
                view = frontend.view
                return result.data | {"uri": view.path.as_uri(), "line": view.page.focus}
            if not with_view:
                return result.data
            view_command = ViewCommand(name, given)
            return result.data | present(
                self._editor,
                self._live,
                project,
                view_command,
                result,
                show=frontend.show,
                replaced=replaced,
                previewed=frontend.previewed,
            )
        except OSError as error:  # A full disk must not stop a plugin from reading.
            self._editor.say(f"The view could not be written: {explain(error)}", _ERROR)
            return result.data

    def _confirm(self, name: str, result: Result[Any]) -> None:
        """A plain client drops a command's result, so it would seem that nothing happened."""
        if self._editor.has_plugin:
            return
        if name in ("apx.saveNote", "apx.export"):
            self._editor.say(f"Saved to {result.data['path']}")
        elif "report" in result.data and not result.page:
            self._editor.say(" ".join(result.data["report"]))

    def _show_error(self, error: ApxError | OSError) -> None:
        if self._editor.client_name == "helix":  # It only writes errors to its log file.
            self._editor.say(explain(error), _ERROR)


def _one_object(command: Command, arguments: Any) -> dict[str, Any]:
    if not arguments or arguments == [None] or arguments == [[]]:  # Lua sends {} as [].
        return {}
    if isinstance(arguments, list) and len(arguments) == 1:
        if isinstance(arguments[0], dict):
            return dict(arguments[0])
        if isinstance(arguments[0], str) and command.bare:
            return {command.bare: arguments[0]}
    bare = f", or a string for `{command.bare}`" if command.bare else ""
    raise BadArgument("arguments", f"must be one JSON object{bare}")


def _switch(given: dict[str, Any], name: str) -> bool:
    value = given.pop(name, None)
    if not isinstance(value, bool | None):
        raise BadArgument(name, "must be true or false")
    return value is not False
