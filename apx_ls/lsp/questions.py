"""A question in the editor, which a dialog or a line of a view can answer, and which can end."""

import os
import threading
from collections.abc import Callable
from typing import Any

from lsprotocol import types

from apx_ls.capture.values import text_at
from apx_ls.errors import ApxError, BadArgument
from apx_ls.lsp.editor import Editor
from apx_ls.views.page import Offer

DECIDE = "apx.decide"
"""Answers an open question with `option` or, without one, shows what it is about."""
_LATER = "Later"
_ID = "apx-question-"
_open: dict[str, "OpenQuestion"] = {}


class OpenQuestion:
    def __init__(self, text: str, options: list[str], show: Callable[[], None] | None) -> None:
        self._id = _ID + os.urandom(6).hex()
        self._text, self._options, self._show = str(text), options, show
        self._chosen: str | None = None
        self._settled = threading.Event()
        self._dialog_closed = False

    @property
    def offers(self) -> list[Offer]:
        return [
            Offer(each, {"request": self._id, "option": each}, DECIDE) for each in self._options
        ]

    def put(self, editor: Editor, is_over: Callable[[], bool], **place: str) -> str | None:
        """The chosen option. A dialog that is left open by then is taken back."""
        params = {
            "type": types.MessageType.Warning.value,
            "message": self._text,
            "actions": [{"title": option} for option in self._options],
            **({"apx": {"request": self._id, **place}} if self._show else {}),
        }
        _open[self._id] = self
        method = types.WINDOW_SHOW_MESSAGE_REQUEST
        # Not through pygls, which would drop the field that the protocol lacks.
        editor.transport.send({"id": self._id, "method": method, "params": params})
        while not is_over() and not self._settled.wait(0.05):
            pass
        del _open[self._id]
        if not self._dialog_closed:
            editor.tell(types.CANCEL_REQUEST, id=self._id)
        return self._chosen

    def take(self, option: object) -> None:
        if option is None and self._show:
            self._show()
        elif option in self._options:
            self._settle(str(option))
        else:
            raise BadArgument("option", f"must be one of {', '.join(self._options)}")

    def hear(self, title: str) -> None:
        self._dialog_closed = True
        if title in self._options:
            self._settle(title)
        elif not (title == _LATER and self._show):
            self._settle(None)

    def _settle(self, option: str | None) -> None:
        if not self._settled.is_set():
            self._chosen = option
            self._settled.set()


def took_answer(response: dict[str, Any]) -> bool:
    """Whether it answers a question's dialog. A client that cannot ask answers with an error."""
    name = str(response.get("id"))
    if question := _open.get(name):
        question.hear(text_at(response, "result", "title"))
    return name.startswith(_ID)


def decide(arguments: Any) -> dict[str, Any]:
    match arguments:
        case [{"request": str(name), **rest}]:
            if (question := _open.get(name)) is None:
                raise ApxError("That request is over: it was answered, or its turn has ended.")
            question.take(rest.get("option"))
            return {}
    raise BadArgument("request", "is required")
