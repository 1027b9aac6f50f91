"""The scratch home that a target runs in, and what must hold of every command and log there."""

import os
import shutil
from pathlib import Path
from typing import Any

import orjson

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.db import loader
from apx_ls.log import rows
from apx_ls.log.assembling import parse_row
from apx_ls.log.dayfile import read_day
from apx_ls.log.message import Message, Span
from apx_ls.log.turn import Turn
from apx_ls.views.escape import visible
from apx_ls.views.outline import outline
from support import peers
from support.sandbox import Sandbox

FOLDER = "/home/dev/shop"
"""Stands for the project in inputs, so that they outlive the scratch home."""


class Stage:
    """Making one replaces this process's environment."""

    def __init__(self, scratch: Path, target: str) -> None:
        self.target = target
        self.sandbox = Sandbox(scratch)
        os.environ.clear()
        os.environ.update(self.sandbox.env)
        self.project = open_project(self.sandbox.project)
        self.log = Call(self.project).log

    def placed(self, data: bytes) -> bytes:
        return data.replace(FOLDER.encode(), self.project.root.as_posix().encode())

    def portable(self, data: bytes) -> bytes:
        return data.replace(self.project.root.as_posix().encode(), FOLDER.encode())

    def clear(self) -> None:
        for folder in ("projects", "messages", "apx-ls/channels"):
            shutil.rmtree(self.sandbox.apx_home / folder, ignore_errors=True)

    def run(self, command: str, /, **arguments: Any) -> dict[str, Any]:
        """Its answer must be JSON, and its view must show logged text as text."""
        result = COMMANDS[f"apx.{command}"].run(Call(self.project), arguments)
        orjson.dumps({"result": result.data})
        if result.page:
            page = result.page()
            assert page.text.encode() == visible(page.text).encode(), "a control character"
            assert not any("\n" in line for line in page.lines), "a line break within a line"
            headed = [section.message for section in outline(page.lines) if section.message]
            if page.messages:
                assert headed == [message.id for message in page.messages], "a forged heading"
        return result.data

    def index(self) -> None:
        loader.update(self.log.store, lambda done: None, wait=0)
        self.assert_indexed()

    def assert_indexed(self) -> None:
        # A search hides the index's faults: it discards the index and reads the log.
        assert not loader.backlog(self.log.store), "the index was given up"

    def logged(self) -> list[Message]:
        """What the product itself wrote, all of which it must be able to read and show."""
        messages = []
        for store in Call(self.project).log.visible_stores:
            for day in store.days():
                messages += read_day(store, day)
        assert not self.run("doctor")["unreadable"], "an unreadable row"
        self.run("tail", scope="all")
        return messages


def read_back(row: rows.Row) -> Message:
    line = orjson.dumps(row)
    return parse_row(line, Span(0, 0, len(line)))


def assert_storable(turn: Turn) -> None:
    """Its rows can be written, and give its words back."""
    time = turn.time or 0
    if turn.prompt is not None:
        assert read_back(rows.prompt_rows(turn, "k", time)[0]).body == turn.prompt
    for said in turn.interjections:
        assert read_back(rows.interjection_row(turn, "k", said)).body == said.text
    if turn.finished:
        reply = read_back(rows.reply_rows(turn, "k", turn.reply_time or time, 256)[0])
        assert len(reply.trace or ()) == len(turn.trace or ()), "a step was lost"
        assert (turn.reply or "") in reply.said


def recordings(pattern: str) -> list[Path]:
    return sorted(peers.FIXTURES.glob(pattern))
