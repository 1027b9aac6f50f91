"""A server subprocess, driven with raw JSON: for malformed frames, and for timing."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from support.sandbox import APX_LS, eventually


class ResponseError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.message, self.data = error["code"], error["message"], error.get("data")


class RawClient:
    def __init__(self, sandbox, options=None, command=None, stderr=None, greet=True, **initialize):
        self.process = subprocess.Popen(
            command or [APX_LS, "--stdio"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=sandbox.folder,
            env=sandbox.env,
        )
        self.received = []
        self.answers = {"window/showDocument": lambda params: {"success": True}}
        self._ids = itertools.count(1)
        self._pending = {}
        self._writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        self._root = sandbox.project
        if greet:
            self.initialize(options, **initialize)

    def initialize(self, options=None, **initialize):
        parameters = {
            "processId": None,
            "rootUri": self._root.as_uri(),
            "capabilities": {
                "window": {"showDocument": {"support": True}, "workDoneProgress": True}
            },
            "initializationOptions": {"capture": False, **(options or {})},
        }
        self.capabilities = self.request("initialize", parameters | initialize)["capabilities"]
        self.notify("initialized", {})

    def start(self, method, params):
        """Send a request and return its future, whose `id` can be cancelled."""
        future = Future()
        future.id = next(self._ids)
        self._pending[future.id] = future
        self.send({"id": future.id, "method": method, "params": params})
        return future

    def request(self, method, params):
        return self.start(method, params).result(120)

    def notify(self, method, params):
        self.send({"method": method, "params": params})

    def command(self, name, *bare, **arguments):
        params = {"command": name, "arguments": list(bare) or [arguments]}
        return self.request("workspace/executeCommand", params)

    def apply(self, action):
        command = action["command"]
        return self.command(command["command"], *command["arguments"])

    def open(self, uri, text=None, language="markdown"):
        """Open a document, from disk unless `text` is given, and return its lines."""
        text = path_of(uri).read_bytes().decode() if text is None else text
        document = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": document})
        return text.split("\n")

    def ask(self, feature, uri, **params):
        return self.request(f"textDocument/{feature}", {"textDocument": {"uri": uri}, **params})

    def actions(self, uri, start, end=None, trigger=1):
        """The code actions for a selection, between two (line, character) pairs."""
        selection = {"start": position(*start), "end": position(*(end or start))}
        context = {"diagnostics": [], "triggerKind": trigger}
        return self.ask("codeAction", uri, range=selection, context=context) or []

    def sent(self, method):
        """The parameters of every such request or notification from the server so far."""
        return [each.get("params") for each in self.received if each["method"] == method]

    def wait_for(self, method, accept=lambda params: True):
        return eventually(lambda: [params for params in self.sent(method) if accept(params)])[-1]

    def send(self, message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send_bytes(self, body):
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def write(self, frame):
        with self._writing:
            self.process.stdin.write(frame)
            self.process.stdin.flush()

    def close(self):
        if not self.process.stdin.closed:
            with self._writing:
                self.process.stdin.close()
        self.process.wait(30)

    def _read(self):
        stdout = self.process.stdout
        while header := stdout.readline():
            # Anything but protocol on stdout fails every pending request, below.
            if not header.startswith(b"Content-Length: "):
                break
            while stdout.readline().strip():
                pass
            self._dispatch(json.loads(stdout.read(int(header.split()[1]))))
        for future in self._pending.values():
            future.set_exception(ConnectionError(f"the server ended or wrote {header!r}"))

    def _dispatch(self, message):
        if "method" in message:
            self.received.append(message)
            if "id" in message and not self.process.stdin.closed:
                self._answer(message)
        elif future := self._pending.pop(message.get("id"), None):
            if "error" in message:
                future.set_exception(ResponseError(message["error"]))
            else:
                future.set_result(message.get("result"))

    def _answer(self, request):
        answer = self.answers.get(request["method"], lambda params: None)
        self.send({"id": request["id"], "result": answer(request.get("params"))})


def position(line, character):
    return {"line": line, "character": character}


def path_of(uri):
    return Path(url2pathname(urlparse(uri).path))
