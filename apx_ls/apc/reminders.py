"""The notes that an agent gets in mid-conversation: at a file, or with a prompt. Each once."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from apx_ls.apc.brief import TRUST, Entry
from apx_ls.apc.named import Named, file_of, names_of, symbol_of
from apx_ls.home import cache
from apx_ls.home.paths import mask_cache
from apx_ls.home.private import opener

MAX_CHARS = 1500
_NOTE_CHARS = 850
_KEPT_SECONDS = 30 * 24 * 3600
_MOST_READ = 20_000
_PATH_FIELDS = ("file_path", "filePath", "absolute_path", "notebook_path", "path")
_COMMON = (
    "about after again all also always and any are because been before but can code could does "
    "don each every file files for from has have how into its just keep like make more must need "
    "never new not now one only other our out please should some than that the their them then "
    "there these they this those use used using want was were what when where which while why "
    "will with without would you your"
)


class Given:
    """What a conversation has had. A file for each note, since tools' hooks run side by side."""

    def __init__(self, conversation: str) -> None:
        self.folder = cache.file_for("given", conversation)

    def ids(self) -> set[str]:
        with suppress(OSError):
            return set(os.listdir(self.folder))
        return set()

    def claim(self, note_id: str) -> bool:
        with suppress(OSError), open(self.folder / note_id, "x", opener=opener):
            return True
        return False

    def clear(self) -> None:
        for name in self.ids():
            (self.folder / name).unlink(missing_ok=True)


def drop_old_conversations() -> None:
    import shutil

    for folder in mask_cache().glob("given-*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder)


def at_files(root: Path, entries: list[Entry], given: Given, tool: Any, folder: str) -> str:
    """`tool` is the input of a tool that ran in `folder`."""
    had = given.ids()
    entries = [entry for entry in entries if entry.names and entry.id not in had]
    paths = set(_files_in(tool, folder, root)) if entries else ()
    if not paths:
        return ""
    naming = names_of(root, {name for entry in entries for name in entry.names}, paths)
    found = [entry for entry in entries if not naming.isdisjoint(entry.names)]
    return _reminder(root, "name a file that you just used", found, given)


def for_prompt(root: Path, entries: list[Entry], given: Given, prompt: str) -> str:
    """The constraints that share with it a name, a word of a short title, or two words."""
    had = given.ids()
    entries = [entry for entry in entries if entry.kind == "constraint" and entry.id not in had]
    if not entries:
        return ""
    prompt = prompt[:_MOST_READ]
    stems = _stems(prompt)
    words = {word.rstrip(".") for word in re.findall(r"[\w$.-]+", prompt) + prompt.split()}

    def score(entry: Entry) -> int:
        names = {symbol_of(name) or file_of(name).rpartition("/")[2] for name in entry.names}
        shared = stems & _stems(entry.said)
        title = _stems(entry.title) if shared else set()
        return 2 * len(names & words) + len(shared) + (len(title) <= 2 and bool(title & stems))

    scored = sorted(((score(entry), entry) for entry in entries), key=lambda pair: -pair[0])
    return _reminder(root, "bear on this request", [it for n, it in scored if n >= 2], given)


def _reminder(root: Path, why: str, entries: list[Entry], given: Given) -> str:
    """What does not fit comes the next time."""
    parts, entries = [f"These project notes {why}. {TRUST}"], entries[:20]
    named = Named(root, (name for entry in entries for name in entry.names), thorough=False)
    for entry in entries:
        text = entry.text(named, _NOTE_CHARS)
        if len("\n\n".join([*parts, text])) <= MAX_CHARS and given.claim(entry.id):
            parts.append(text)
    return "\n\n".join(parts) if parts[1:] else ""


def _files_in(tool: Any, folder: str, root: Path) -> Iterator[str]:
    """From the root. Of a command, the words that are files: Codex reads through the shell."""
    tool = tool if isinstance(tool, dict) else {"command": tool}
    words = list(_texts(tool, _PATH_FIELDS))
    folders = [folder, *_texts(tool, ("workdir", "dir_path"))]
    for command in _texts(tool, ("command", "cmd")):
        command = command[:_MOST_READ]
        words += re.findall(r"""[^\s"'`;|&<>()]+""", command)
        words += [quoted for _, quoted in re.findall(r"""(["'])(.+?)\1""", command)]
        folders += re.findall(r"""\bcd +["']?([^\s"';&]+)""", command)[:3]
    for word in dict.fromkeys(words):
        for path in (os.path.join(folder, each, word) for each in folders):
            if os.path.isfile(path):
                real = Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
                if real.is_relative_to(root):
                    yield real.relative_to(root).as_posix()


def _texts(tool: dict[str, Any], fields: Iterable[str]) -> Iterator[str]:
    return (text for field in fields if isinstance(text := tool.get(field), str))


def _stems(text: str) -> set[str]:
    """Scripts without spaces are compared two characters at a time."""
    stems = set()
    for word in set(re.findall(r"[^\W\d_]{2,}", text.casefold())).difference(_COMMON.split()):
        if max(word) >= "\u2e80":
            stems |= {word[at : at + 2] for at in range(len(word) - 1)}
        elif len(word) > 2:
            stems.add(word.removesuffix("s")[:6])
    return stems
