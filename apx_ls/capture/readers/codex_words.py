"""What a person, or a parent agent, said in the messages that Codex sends to its model."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from apx_ls import jsontext
from apx_ls.capture.fields import frames_in
from apx_ls.capture.readers.values import Fields, objects_at, text_at, words_in

_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_CONTEXT_FIRST = ("# ", "<in-app-browser-context")
_WRAPPED = re.compile(r"<(\w[\w -]*?)(?: \w+=[^>]*)?>.*</\1>|</?image\b[^>]*>", re.DOTALL)
_INJECTED = ("# AGENTS.md instructions", "Warning: ", "Another language model started")
_REPLIES = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
_CIPHERTEXT = re.compile(r"gAAAA[\w=-]+")


def prompt_in(message: str) -> str:
    """Without the open files that an editor puts first."""
    if message.lstrip().startswith(_CONTEXT_FIRST):
        message = _REQUEST.split(message, maxsplit=1)[-1].strip() or message
    if replies := _REPLIES.fullmatch(message.strip()):
        with suppress(ValueError):
            answers = objects_at(jsontext.loads(replies[2].encode()))
            return "\n".join(text_at(answer, "answer") for answer in answers)
    return message.strip()


def typed_among(content: object) -> str:
    """In a message as the model got it, where Codex wraps each part of its own in a tag."""
    texts = (text_at(part, "text").strip() for part in objects_at(content))
    return "\n".join(t for t in texts if not (t.startswith(_INJECTED) or _WRAPPED.fullmatch(t)))


def task_in(message: Fields) -> str:
    """What one agent sent another. OpenAI's models encrypt it, and then only its name is left."""
    plain = words_in(message.get("content"))
    parts = [message, *objects_at(message, "content")]
    sealed = "".join(text_at(part, "encrypted_content") for part in parts)
    task = plain.partition("Payload:\n")[2] if plain.startswith("Message Type:") else plain
    task += "" if _CIPHERTEXT.fullmatch(sealed) else sealed
    return task.strip() or f"[encrypted task {text_at(message, 'recipient')}]"


def name_of(session: str, home: Path) -> str:
    """The conversation's name, which Codex keeps outside its rollout."""
    index = home / "session_index.jsonl"
    try:
        stat = index.stat()
        return _names(index, stat.st_mtime_ns, stat.st_size).get(session, "")
    except OSError:
        return ""


@lru_cache(maxsize=1)
def _names(index: Path, *_state: int) -> dict[str, str]:
    rows = (row for line in index.read_bytes().splitlines() for row in frames_in(line))
    return {text_at(row, "id"): text_at(row, "thread_name") for row in rows}
