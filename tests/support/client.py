"""A plain editor: pytest-lsp's client, taking and giving JSON, with no event loop to await.

Every message goes through the protocol's types and pytest-lsp's capability checks. What they
find fails the test when the client closes.
"""

from functools import partial

from lsprotocol import types
from pygls.capabilities import get_capability
from pygls.protocol import default_converter
from pytest_lsp import LanguageClient, checks, client_capabilities
from pytest_lsp.client import register_lsp_features

from support.raw_client import RawClient, ResponseError, path_of, position

__all__ = ["CAPABILITIES", "EDITORS", "Client", "ResponseError", "path_of", "position"]

_CONVERTER = default_converter()  # Shared, since it compiles a function for each type.

EDITORS = {
    "vscode": _CONVERTER.unstructure(client_capabilities("visual-studio-code")),
    "neovim": _CONVERTER.unstructure(client_capabilities("neovim")),
    "bare": {},
}
CAPABILITIES = EDITORS["vscode"]

# pytest-lsp does not check these.
_NEEDS = {
    types.WINDOW_SHOW_DOCUMENT: "window.show_document.support",
    types.WINDOW_WORK_DONE_PROGRESS_CREATE: "window.work_done_progress",
    types.WORKSPACE_APPLY_EDIT: "workspace.apply_edit",
    types.WORKSPACE_CODE_LENS_REFRESH: "workspace.code_lens.refresh_support",
    types.WORKSPACE_INLAY_HINT_REFRESH: "workspace.inlay_hint.refresh_support",
}


class Client(RawClient):
    def __init__(self, sandbox, options=None, editor="vscode", **initialize):
        initialize.setdefault("capabilities", EDITORS[editor])
        self.faults = []
        self.lsp = LanguageClient(converter_factory=lambda: _CONVERTER)
        self.lsp.capabilities = _CONVERTER.structure(
            initialize["capabilities"], types.ClientCapabilities
        )
        self.lsp.report_server_error = lambda error, source: self.faults.append(error)
        self.lsp.protocol.set_writer(self)
        register_lsp_features(self.lsp)
        self._is_helix = initialize.get("clientInfo", {}).get("name") == "helix"
        super().__init__(sandbox, options, **initialize)

    def send(self, message):
        if "method" not in message:
            return super().send(message)
        method, params = message["method"], message.get("params")
        if shape := types.METHOD_TO_TYPES.get(method, [None] * 3)[2]:
            params = _CONVERTER.structure(params, shape)
        if "id" not in message:
            return self.lsp.protocol.notify(method, params)
        answer = self.lsp.protocol.send_request(method, params, msg_id=message["id"])
        return answer.add_done_callback(partial(self._check_result, method))

    def close(self):
        super().close()
        faults, self.faults = self.faults, []
        assert faults == []

    def _check_result(self, method, answer):
        try:
            if answer.exception() is None:
                capabilities, result = self.lsp.capabilities, answer.result()
                checks.check_result_against_client_capabilities(capabilities, method, result)
        except checks.LspSpecificationWarning as fault:
            self.faults.append(fault)

    def _dispatch(self, message):
        is_request = "id" in message and "method" in message
        if not is_request and message.get("id", "") is not None:
            self._hand_over(message)
        super()._dispatch(message)

    def _answer(self, request):
        method = request["method"]
        excused = self._is_helix and method == types.WINDOW_SHOW_DOCUMENT
        if method in _NEEDS and not (
            excused or get_capability(self.lsp.capabilities, _NEEDS[method])
        ):
            self.faults.append(f"the client did not declare {_NEEDS[method]}")
        if method in self.answers or method not in self.lsp.protocol.fm.features:
            self._hand_over(request, only_read=True)
            super()._answer(request)
        else:
            self._hand_over(request)

    def _hand_over(self, message, only_read=False):
        if message.get("method", "").startswith("apx/"):
            return
        try:
            typed = self.lsp.protocol.structure_message(dict(message))
            if not only_read:
                self.lsp.protocol.handle_message(typed)
        except Exception as fault:
            self.faults.append((message.get("method"), fault))
