"""Requests for hovers, lenses, symbols and the like, answered off the reading thread."""

import logging
import threading
from typing import Any

from apx_ls import debug
from apx_ls.cancelling import cancelled_when, stop_if_cancelled
from apx_ls.errors import ApxError, Cancelled
from apx_ls.lsp import transport
from apx_ls.lsp.editor import Editor


class Answers:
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
