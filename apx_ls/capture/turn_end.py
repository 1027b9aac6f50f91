"""The capture that an end-of-turn hook starts. Its arguments: the time, the file, the folders."""

import os
import sys
import time
from pathlib import Path

from apx_ls.apc.brief import cached_entries
from apx_ls.apc.named import Named
from apx_ls.apc.project import Project, open_project
from apx_ls.apc.reminders import drop_old_conversations
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import Catalog, chosen
from apx_ls.capture.last_conversation import last_conversation
from apx_ls.capture.refresh import is_on, start_daily_capture
from apx_ls.home.settings import load_settings

_POLL_SECONDS = 0.25
_POLLS = 120


def _capture_turn(projects: list[Project], transcript: str, ended: int) -> None:
    settings = load_settings()
    waiting = []
    for project in projects:
        catalog, capturer = Catalog.of(chosen(settings), project.root), Capturer(project, settings)
        capturer.turn_ended(transcript, ended)
        capturer.capture_everything(catalog)
        if transcript in catalog.files and transcript in capturer.checkpoints.files:
            waiting.append((capturer, {transcript: catalog.files[transcript]}))
    # An agent may write a turn's last records only after all its hooks have returned.
    for capturer, files in waiting:
        for _ in range(_POLLS):
            if not (
                (checkpoint := capturer.checkpoints.files.get(transcript))
                and checkpoint.due
                and is_on()
            ):
                break
            time.sleep(_POLL_SECONDS)
            if transcript in capturer.due():
                capturer.capture(files)


if __name__ == "__main__" and is_on():
    ended, transcript, *folders = sys.argv[1:]
    time.sleep(_POLL_SECONDS)  # Agents write their files behind the conversation.
    opened = dict.fromkeys(open_project(Path(folder)) for folder in folders)
    _capture_turn([p for p in opened if p.capturable], os.path.realpath(transcript), int(ended))
    for project in opened:  # So that the next hooks find them ready.
        last_conversation(project.root)
        Named(project.root, (name for it in cached_entries(project.root) for name in it.names))
    drop_old_conversations()
    start_daily_capture()
