"""The language server: routing of messages, start-up and exit.

For plugin authors. `initializationOptions` takes the settings' switches; `plugin: true` if the
client has the commands `apx.editNote` and `apx.ask` and reports results itself; and `commandLinks:
true` if a hover may link to `command:apx.chat`.

Notifications to the client:
- `apx/status` {root, id, index: "building", "ready" or "failed", percent}.
- `apx/importing` {root, active}: whether agents' sessions are still being read.
- `apx/logChanged` {root}: rows or notes changed.
- `apx/viewChanged` {uri}: a view was written again, or `forget` removed it.
- `apx/forgot` {}: close the views whose files are gone, and read the others again. A client without
  a plugin also gets an edit that clears them.

To the server:
- `apx/hold` {uri, hold} stops or resumes writing a followed view, for a client that can only reload
  a whole file.
- `apx/decorations` {textDocument} gives a view's ranges, as [line, start, line, end]: `hidden`
  markup, a step's `margin`, `steps`, `speaker` headings, and `yours`, the person's turns.
- `apx/filters` gives {arguments, terms, noteKinds}, for hints and completion.
- `apx/root` {path, workingFolder} gives {root, inside}: a path's project, and whether it lies in
  it.

A view's result has the `line` to open it at. A client without a plugin gets a new file for `into`.
One that does not declare `window.showDocument` is told the path; Helix shows documents without
declaring it, and is asked anyway. A restored view is drawn again. A row has a `label`, a `detail`,
and a `note`, a `session`, or a message's `command`, `arguments`, count of `actions` and `range`.

An agent's request for permission is a `window/showMessageRequest`, which the server cancels when it
is over. With a view it has `apx: {request, project, session}`: the reply `Later` leaves it open,
and the command `apx.decide` {request, option} answers it or, without `option`, shows it.

An error's `data` has `missing` for an absent argument, `session` for a turn that was logged, and
`reason`: `not_set_up` without a model or agent; `empty`, `too-long` or `secret` for a note, whose
`choices` {title, command, arguments} are the ways on, with the arguments to change. A cancelled
read gets -32800, a request before `initialize` -32002, and one after `shutdown` -32600. A read sees
every turn sent before it, unless another process's lock holds that turn up.
"""

import logging
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from lsprotocol import types

from apx_ls import __version__, debug
from apx_ls.apc.notes import KINDS
from apx_ls.cancelling import cancelled_when, stop_if_cancelled
from apx_ls.commands.arguments import Filters
from apx_ls.commands.table import COMMANDS
from apx_ls.db.query import query_syntax
from apx_ls.errors import ApxError, Cancelled
from apx_ls.lsp import actions, authors, hover, lenses, links, semantic_tokens, symbols, transport
from apx_ls.lsp.background import BackgroundJobs
from apx_ls.lsp.capabilities import takes_code_actions
from apx_ls.lsp.decorations import decorations
from apx_ls.lsp.diagnostics import Diagnostics
from apx_ls.lsp.documents import path_of
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.execute_command import EXPLAIN, Executor
from apx_ls.lsp.frontend import DECIDE, took_answer
from apx_ls.lsp.live_views import LiveViews, clear_views_on_forget
from apx_ls.lsp.transport import INVALID_PARAMS, INVALID_REQUEST, NOT_INITIALIZED, Transport
from apx_ls.shapes import fields_of

_SECONDS_TO_FINISH = 8


class RequestRunner:
    """pygls cannot tell a handler that is running that its request was cancelled."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._running: dict[Any, threading.Event] = {}

    def start(self, message: dict[str, Any]) -> None:
        params = self._editor.protocol.structure_message(message).params
        cancelled = self._running[message["id"]] = threading.Event()
        work = (message["id"], message["method"], params, cancelled)
        self._editor.thread_pool.submit(self._answer, *work)

    def cancel(self, request: Any) -> None:
        if cancelled := self._running.get(request):
            cancelled.set()

    def _answer(self, request: Any, method: str, params: Any, cancelled: threading.Event) -> None:
        editor = self._editor
        try:
            with debug.timed("answered", request=method), cancelled_when(cancelled.is_set):
                stop_if_cancelled()
                result = editor.handlers[method](editor, params)
            uri = getattr(getattr(params, "text_document", None), "uri", None)
            editor.transport.send({"id": request, "result": editor.fitted(method, result, uri)})
        except Cancelled as error:
            editor.transport.fail(request, transport.CANCELLED, str(error))
        except (ApxError, OSError):
            # The editor asks at every move; a command will report what is wrong.
            editor.transport.send({"id": request, "result": None})
        except Exception as error:
            logging.exception("%s failed", method)
            reason = f"{method} met a bug in apx-ls: {error!r:.300}"
            editor.transport.fail(request, transport.FAILED, reason)
        finally:
            self._running.pop(request, None)


class Server:
    def __init__(self) -> None:
        self._editor = editor = Editor(Transport())
        self._live = LiveViews(editor)
        self._background = BackgroundJobs(editor, self._live)
        self._diagnostics = Diagnostics(editor)
        self._executor = Executor(editor, self._live, self._background, self._diagnostics)
        self._answers = RequestRunner(editor)
        self._initialized = self._shut_down = False

        options = types.CodeActionOptions(actions.KINDS)
        editor.answer(types.TEXT_DOCUMENT_CODE_ACTION, actions.code_actions, options)
        editor.answer(types.TEXT_DOCUMENT_CODE_LENS, lenses.code_lenses)
        editor.answer(types.TEXT_DOCUMENT_HOVER, hover.hover)
        editor.answer(types.TEXT_DOCUMENT_INLAY_HINT, authors.inlay_hints)
        editor.answer(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, symbols.document_symbols)
        editor.answer(types.TEXT_DOCUMENT_FOLDING_RANGE, symbols.folding_ranges)
        editor.answer(types.WORKSPACE_SYMBOL, symbols.workspace_symbols)
        editor.answer(types.TEXT_DOCUMENT_DOCUMENT_LINK, links.document_links)
        editor.answer(types.TEXT_DOCUMENT_DEFINITION, links.definition)
        for method in (
            types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
            types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE,
        ):
            editor.answer(method, semantic_tokens.semantic_tokens, semantic_tokens.LEGEND)
        editor.handlers["apx/decorations"] = lambda _, params: decorations(
            editor.document(params.textDocument.uri)
        )
        editor.feature(types.INITIALIZE)(lambda params: self._initialize(params))
        editor.feature(types.SHUTDOWN)(lambda params: self._shutdown())
        for event in (types.INITIALIZED, types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS):
            editor.feature(event)(lambda params: self._background.follow_workspace())
        # Registered so that they are advertised; `_route` hands them to the executor.
        for name in (*COMMANDS, EXPLAIN, DECIDE, authors.TOGGLE):
            editor.command(name)(lambda: None)

    def run(self) -> NoReturn:
        try:
            for message in self._editor.transport.messages():
                try:
                    if self._is_in_turn(message):
                        self._route(message)
                except Exception as error:
                    logging.exception("could not handle %s", message.get("method"))
                    if "id" in message and "method" in message:
                        reason = f"params: {message['method']} cannot be answered: {error}"
                        self._editor.transport.fail(message["id"], INVALID_PARAMS, reason)
        except SystemExit as leaving:
            self._exit(1 if leaving.code else 0)
        self._exit(0)

    def _is_in_turn(self, message: dict[str, Any]) -> bool:
        """Out of turn, a request is refused and a notification is dropped."""
        method = message.get("method")
        if method in (None, types.EXIT, types.CANCEL_REQUEST):
            return True
        if self._shut_down:
            refusal = INVALID_REQUEST, "The server has been shut down."
        elif self._initialized and method == types.INITIALIZE:
            refusal = INVALID_REQUEST, "The server is initialized already."
        elif not self._initialized and method != types.INITIALIZE:
            refusal = NOT_INITIALIZED, "Send `initialize` first."
        else:
            return True
        if "id" in message:
            self._editor.transport.fail(message["id"], *refusal)
        return False

    def _route(self, message: dict[str, Any]) -> None:
        """Commands, features and documents are taken here; pygls has the rest."""
        editor, params = self._editor, message.get("params") or {}
        match message.get("method"):
            case types.WORKSPACE_EXECUTE_COMMAND:
                self._executor.start(message["id"], params)
            case types.WINDOW_WORK_DONE_PROGRESS_CANCEL:
                self._executor.cancel(token=params["token"])
            case types.CANCEL_REQUEST:
                self._executor.cancel(request=params["id"])
                self._answers.cancel(params["id"])
            case types.TEXT_DOCUMENT_DID_OPEN:
                item = params["textDocument"]
                document = editor.new_document(item["uri"], item["languageId"], item["text"])
                self._live.reopen(document)
                editor.documents[document.uri] = document
                self._diagnostics.schedule(document)
            case types.TEXT_DOCUMENT_DID_CHANGE:
                document = editor.document(params["textDocument"]["uri"])
                for change in params["contentChanges"]:
                    document = document.edited(change)
                editor.documents[document.uri] = document
                self._diagnostics.schedule(document)
            case types.TEXT_DOCUMENT_DID_CLOSE:
                if closed := editor.documents.pop(params["textDocument"]["uri"], None):
                    self._live.close(closed)
                    self._diagnostics.schedule(closed)
            case types.WORKSPACE_DID_CHANGE_CONFIGURATION:
                self._configure(params.get("settings"))
            case "apx/hold":
                if view := self._live.at(path_of(params["uri"])):
                    view.held = bool(params["hold"])
                    editor.redraws.soon(view.refresh)
            case "apx/root":
                root, inside = editor.root_of(params["path"], Path(params["workingFolder"]))
                answer = {"root": str(root), "inside": inside}
                editor.transport.send({"id": message["id"], "result": answer})
            case "apx/filters":
                editor.transport.send({"id": message["id"], "result": _filters()})
            case None if took_answer(message):
                pass
            case method if method in editor.handlers:
                self._answers.start(message)
            case _:
                editor.protocol.handle_message(editor.protocol.structure_message(message))

    def _initialize(self, params: types.InitializeParams) -> None:
        options = params.initialization_options
        self._editor.preferences = dict(options) if isinstance(options, dict) else {}
        self._editor.has_plugin = self._editor.preferences.get("plugin") is True
        self._editor.client_name = params.client_info.name if params.client_info else ""
        self._editor.declared = self._editor.as_json(params.capabilities)
        if not takes_code_actions(self._editor.declared):
            del self._editor.protocol.fm.feature_options[types.TEXT_DOCUMENT_CODE_ACTION]
        if (workspace := self._editor.workspace).root_uri and not workspace.folders:
            workspace.add_folder(types.WorkspaceFolder(workspace.root_uri, ""))
        debug.want(self._editor.preferences.get("verbose") is True)
        debug.note("initialized", version=__version__, client=self._editor.client_name or None)
        self._initialized = True
        clear_views_on_forget(self._editor, self._live)
        # On Windows a signal would end the client, and its pipe closes reliably.
        if params.process_id and os.name == "posix" and _is_alive(params.process_id):
            threading.Thread(target=self._outlive, args=[params.process_id], daemon=True).start()

    def _shutdown(self) -> None:
        self._shut_down = True
        self._background.stop()

    def _configure(self, settings: Any) -> None:
        if isinstance(settings, dict) and isinstance(settings.get("apx"), dict):
            self._editor.preferences = self._editor.preferences | settings["apx"]
            if debug.want(self._editor.preferences.get("verbose") is True):
                self._background.capture_only(set())  # A child learns of the change as it starts.
            self._background.follow_workspace()
            self._editor.refresh_lenses()
            authors.refresh_hints(self._editor)
            for document in self._editor.documents.values():
                self._diagnostics.schedule(document)

    def _outlive(self, client: int) -> None:
        """A client can die while a process that it started keeps our input open."""
        while _is_alive(client):
            time.sleep(2)
        self._exit(1)

    def _exit(self, status: int) -> NoReturn:
        self._executor.drain(_SECONDS_TO_FINISH)
        self._background.stop()
        os._exit(status)  # Threads that wait on the client must not keep the process.


def _filters() -> dict[str, object]:
    """For clients' hints and completions, so that they keep no list of their own."""
    terms = [re.sub(":[A-Z]+$", ":", term) for term in query_syntax()]
    kinds = [{"name": name, "description": meaning} for name, meaning in KINDS.items()]
    return {"arguments": list(fields_of(Filters)), "terms": terms, "noteKinds": kinds}


def _is_alive(process: int) -> bool:
    with suppress(PermissionError):
        try:
            os.kill(process, 0)
        except (ProcessLookupError, OverflowError):
            return False
    return True


def serve() -> NoReturn:
    logging.basicConfig(level=logging.ERROR)
    Server().run()
