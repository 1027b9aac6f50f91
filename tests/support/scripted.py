"""A model's endpoint on loopback that answers from a script and keeps its requests."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Tool:
    """A call of one of the agent's tools."""

    name: str
    args: dict | str
    say: str = ""
    """A remark before the call."""


@dataclass
class Status:
    """An HTTP error."""

    code: int
    message: str = "refused by the script"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A response's body as it is given: each part is text, or a pause in seconds."""

    parts: list
    code: int = 200
    kind: str = "text/event-stream"


@dataclass
class Hold:
    """Streams `first`, waits for `endpoint.release()` or the test's end, then streams `rest`."""

    first: str = ""
    rest: str = ""


@dataclass
class Cut:
    """Streams `text`, then ends the stream without finishing the answer."""

    text: str


class Endpoint:
    """A context manager. `script(a, b)` queues one answer for each request to come."""

    def __init__(self):
        self.requests = []
        """The JSON body of each request for an answer."""
        self.headers = []
        self._answers = deque()
        self._released = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *answers):
        self._answers.extend(answers)
        return self

    def release(self):
        self._released.set()

    def close(self):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def serve(self, http, body):
        self.requests.append(body)
        self.headers.append({name.lower(): value for name, value in http.headers.items()})
        answer = self._answers.popleft() if self._answers else Status(400, "the script is over")
        if isinstance(answer, Status):
            error = {"code": answer.code, "message": answer.message}
            http.answer(answer.code, {"error": error}, answer.headers)
        elif isinstance(answer, Raw):
            http.raw(answer)
        else:
            self.stream(http, answer)

    def stream(self, http, answer):
        http.send_response(200)
        http.send_header("Content-Type", "text/event-stream")
        http.end_headers()
        if isinstance(answer, Cut):
            http.event(self.piece(answer.text))
            return
        if isinstance(answer, Hold):
            if answer.first:
                http.event(self.piece(answer.first))
            self._released.wait()
            answer = answer.rest
        for event in self.events(answer):
            http.event(event)

    def piece(self, text):
        """The event for some text in the middle of an answer."""
        raise NotImplementedError

    def events(self, answer):
        """The events that give an answer and finish it."""
        raise NotImplementedError


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(ConnectionError):  # A cancelled client hangs up.
            self.server.endpoint.serve(self, body)

    def raw(self, answer):
        self.send_response(answer.code)
        self.send_header("Content-Type", answer.kind)
        self.end_headers()
        for part in answer.parts:
            if isinstance(part, str):
                self.wfile.write(part.encode())
            else:
                time.sleep(part)

    def answer(self, code, value, headers=None):
        data = json.dumps(value).encode()
        self.send_response(code)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def event(self, value):
        text = value if isinstance(value, str) else json.dumps(value)
        name = f"event: {value['type']}\n" if isinstance(value, dict) and "type" in value else ""
        self.wfile.write(f"{name}data: {text}\n\n".encode())

    def log_message(self, *_):
        pass
