"""LSP frames on standard input and output.

pygls's own loop takes any nested object with a `jsonrpc` key for a message, which traces of MCP
tools hold, and it sets no limit on a frame's size.
"""

import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from apx_ls import jsontext
from apx_ls.commands.table import MAX_REQUEST_BYTES

_PARSE_ERROR, INVALID_PARAMS, CANCELLED, FAILED = -32700, -32602, -32800, -32803
INVALID_REQUEST, NOT_INITIALIZED, SERVER_CANCELLED = -32600, -32002, -32802

_ID_FIRST = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"]*"\s*,)*?\s*"id"\s*:\s*(\d+|"[^"\\]*")')
_ID_LAST = re.compile(rb'"id"\s*:\s*(\d+|"[^"\\]*")(?:\s*,\s*"\w+"\s*:\s*"[^"]*")*\s*\}\s*$')
_EDGE = 512


class Transport:
    """Takes both streams for itself, so that no library or child can read or write protocol."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._writing = threading.Lock()

    def messages(self) -> Iterator[dict[str, Any]]:
        while (length := self._next_length()) is not None:
            if length > MAX_REQUEST_BYTES:
                self._refuse(self._skip(length), "arguments: the request is larger than 64 MiB")
                continue
            body = self._input.read(length)
            try:
                message = jsontext.loads(body)
            except ValueError as error:
                self._refuse(body, f"arguments: the request cannot be read: {error}")
                continue
            if isinstance(message, dict):
                yield message

    def send(self, message: dict[str, Any]) -> None:
        body = orjson.dumps({"jsonrpc": "2.0", **message})
        self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def fail(self, request: Any, code: int, text: str, data: Any = None) -> None:
        error = {"code": code, "message": text, **({"data": data} if data else {})}
        self.send({"id": request, "error": error})

    def write(self, data: bytes) -> None:
        # A client that has gone is noticed at the end of its input.
        with self._writing, suppress(OSError):
            self._output.write(data)
            self._output.flush()

    def close(self) -> None:
        """pygls calls this at `exit`; the streams close with the process."""

    def _next_length(self) -> int | None:
        length = None
        while line := self._input.readline(4096):
            name, _, value = line.partition(b":")
            if name.strip().lower() == b"content-length" and value.strip().isdigit():
                length = int(value)
            elif not line.strip() and length is not None:
                return length
        return None

    def _skip(self, length: int) -> bytes:
        """Read past a frame, keeping only its ends."""
        head, tail = self._input.read(_EDGE), b""
        length -= len(head)
        while length > 0 and (piece := self._input.read(min(length, 1 << 20))):
            length, tail = length - len(piece), (tail + piece)[-_EDGE:]
        return head + tail

    def _refuse(self, body: bytes, reason: str) -> None:
        if found := _ID_FIRST.match(body[:_EDGE]) or _ID_LAST.search(body[-_EDGE:]):
            with suppress(ValueError):
                return self.fail(jsontext.loads(found[1]), INVALID_PARAMS, reason)
        return self.fail(None, _PARSE_ERROR, reason)
