"""Where the files and symbols that notes name are now: in place, renamed or missing.

Git is asked once, and the place is kept. From then on a look at that place is enough.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from apx_ls.apc.git import GitError, GitRefused, git
from apx_ls.home import cache

_PATH = re.compile(r"[\w./@+-]+")
_CODE = re.compile(r"`[^`\n]+`")
_SYMBOL = r"`(?:[\w$]+(?:\.|::|#))*([\w$]{3,})(?:\([^`\n]*\))?`"
_EXTENSION = r".*\.[a-z]{1,4}`"
_COMMITS, _COMMITS_FOR_SYMBOLS = 2000, 300
_CODE_ONLY = ("--", ":!.apc", ":!*.md")


class _Place(NamedTuple):
    path: str = ""
    """Where it was last seen. Empty if the repository never had it."""
    symbol: str = ""
    """Empty for a file."""
    is_missing: bool = False
    head: str = ""
    """The commit up to which history was read."""


class Changes(NamedTuple):
    missing: list[str]
    renamed: dict[str, str]
    """A file's path today, by the name that the note has for it."""

    @property
    def remark(self) -> str:
        said = [f"`{name}` is no longer in the repository." for name in self.missing]
        return " ".join(said + [f"`{old}` is now `{new}`." for old, new in self.renamed.items()])


def names_in(text: str) -> list[str]:
    """What may name a file or a symbol. What stands in backticks keeps them."""
    # Without backticks, only a dot or a slash tells a file from a word.
    words = [word for word in _PATH.findall(text) if re.search(r"[./]\w", word)]
    quoted = _CODE.findall(text)
    known = set(map(file_of, quoted))
    return list(dict.fromkeys(quoted + [word for word in words if file_of(word) not in known]))


def file_of(name: str) -> str:
    """Without backticks, a line's number or a sentence's end."""
    bare = name.strip("`").rstrip(".")
    before, _, line = bare.rpartition(":")
    return (before if before and line.isdigit() else bare).removeprefix("./")


def symbol_of(name: str) -> str:
    found = not re.fullmatch(_EXTENSION, name) and re.fullmatch(_SYMBOL, name)
    return found[1] if found else ""


def is_path_of(name: str, path: str) -> bool:
    """A name is a path from the root, or its end, such as `cart.py`."""
    return f"/{path}".endswith(f"/{file_of(name)}")


class Named:
    """`thorough` also looks for what was not there before, which a hook has no time for."""

    def __init__(self, root: Path, names: Iterable[str], thorough: bool = True) -> None:
        self._root, self._seconds = root, 10 if thorough else 2
        self._file = cache.file_for("named", root)
        names = set(names)
        kept = (cache.read(self._file) if names else None) or {}
        self._places = {name: _Place(*kept[name]) for name in names & kept.keys()}
        self._found = {name for name, place in self._places.items() if self._is_at(place)}
        asked = [
            name
            for name in names - self._found
            if thorough or not (was := self._places.get(name)) or (was.path and not was.is_missing)
        ]
        if not asked:
            return
        before = dict(self._places)
        with suppress(GitError):
            self._look_up(asked)
        self._places = dict.fromkeys(names, _Place()) | self._places
        if self._places != before:
            cache.write(self._file, kept | self._places)

    def changes(self, names: Iterable[str]) -> Changes:
        missing, renamed = [], {}
        for name in names:
            place = self._places[name]
            if name not in self._found:
                missing += [name.strip("`") if place.symbol else file_of(name)] * place.is_missing
            elif not place.symbol and not is_path_of(name, place.path):
                renamed[file_of(name)] = place.path
        return Changes(list(dict.fromkeys(missing)), renamed)

    def _is_at(self, place: _Place) -> bool:
        if not place.symbol:
            return bool(place.path) and os.path.lexists(f"{self._root}/{place.path}")
        with suppress(OSError):
            if (file := self._root / place.path).is_file():
                return bool(re.search(_as_word(place.symbol).encode(), file.read_bytes()))
        return False

    def _git(self, command: str, *arguments: str, stdin: str = "") -> str:
        return git(self._root, command, *arguments, stdin=stdin, timeout=self._seconds, globs=True)

    def _look_up(self, names: list[str]) -> None:
        head = self._git("rev-parse", "--verify", "HEAD").strip()
        was = {name: self._places.get(name, _Place()) for name in names}
        was = {
            name: it for name, it in was.items() if it.path or it.head != head or symbol_of(name)
        }
        if not was:
            return
        heads = {place.head for place in was.values()}
        read = [f"^{each}" for each in heads if each and len(heads) == 1]
        commits = self._git("rev-list", f"-{_COMMITS}", "--ignore-missing", head, *read).split()
        files = self._files({name: it.path for name, it in was.items() if not it.symbol}, commits)
        self._keep(files, head)
        wanted = {name: word for name in was if name not in files and (word := symbol_of(name))}
        places = self._symbols({word: was[name].path for name, word in wanted.items()}, commits)
        rest = {name: places.get(wanted.get(name, ""), _Place()) for name in was.keys() - files}
        self._keep(rest, head)

    def _keep(self, places: dict[str, _Place], head: str) -> None:
        for name, place in places.items():
            self._places[name] = place._replace(head=head)
            if place.path and not place.is_missing:
                self._found.add(name)

    def _files(self, last_seen: dict[str, str], commits: list[str]) -> dict[str, _Place]:
        from apx_ls.secrets.masking import mask  # A hook gives the new path to a model.

        how = ("-r", "-z", "-M", "--relative", "--name-status", "--diff-filter=DR")
        listed = self._git("diff-index", *how, "HEAD") + self._history(commits, *how)
        moves: dict[str, str] = {}
        for old, new, deleted in re.findall(r"R\d+\0([^\0]+)\0([^\0]+)\0|D\0([^\0]+)\0", listed):
            moves.setdefault(old or deleted, new)
        by_name: dict[str, list[str]] = {}
        for path in [*self._git("ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0"), *moves]:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        found = {}
        for name, seen in last_seen.items():
            alike = by_name.get(file_of(name).rpartition("/")[2], [])
            paths = [path for path in alike if path and is_path_of(name, path)] + [seen] * bool(
                seen
            )
            for path in paths:  # It grows by each rename.
                if self._is_at(_Place(path)):
                    found[name] = _Place(path)
                    break
                found[name] = _Place(path, is_missing=True)
                if (new := moves.get(path)) and new not in paths and mask(new) == new:
                    paths.append(new)
        return found

    def _symbols(self, last_seen: dict[str, str], commits: list[str]) -> dict[str, _Place]:
        found = {word: _Place(path, word) for path, word in self._grep(last_seen, "--untracked")}
        seen = {word: path for word, path in last_seen.items() if word not in found}
        unseen = {word for word, path in seen.items() if not path}
        seen |= {word: path.removeprefix("HEAD:") for path, word in self._grep(unseen, "HEAD")}
        if unseen:
            how = ("-r", "-U0", "--relative", "--no-prefix", f"-G{_either(unseen)}", *_CODE_ONLY)
            path = ""
            for line in self._history(commits[:_COMMITS_FOR_SYMBOLS], *how).split("\n"):
                if line.startswith("--- "):
                    path = line[4:].rstrip("\t")
                elif line.startswith("-"):
                    seen |= dict.fromkeys(unseen.intersection(re.findall(r"[\w$]+", line)), path)
        return found | {word: _Place(path, word, True) for word, path in seen.items() if path}

    def _grep(self, words: Iterable[str], where: str) -> list[tuple[str, str]]:
        """Each path with a word that it holds."""
        if not (pattern := _either(words)):
            return []
        try:
            listed = self._git("grep", "-I", "-z", "-owE", "-e", pattern, where, *_CODE_ONLY)
        except GitRefused as refusal:
            if refusal.data.get("status") != 1:  # Which says that nothing matches.
                raise
            return []
        return re.findall(r"([^\0\n]+)\0(.+)", listed)

    def _history(self, commits: list[str], *how: str) -> str:
        stdin = "".join(f"{commit}\n" for commit in commits)
        return stdin and self._git("diff-tree", "--stdin", "--no-commit-id", *how, stdin=stdin)


def names_of(root: Path, names: set[str], paths: Collection[str]) -> set[str]:
    """The names that stand for one of these files, also from before a rename."""
    files = {name for name in names if "." in name or "/" in name}
    renamed = Named(root, files, thorough=False).changes(files).renamed
    return {
        name
        for name in names
        if renamed.get(file_of(name)) in paths or any(is_path_of(name, path) for path in paths)
    }


def _either(words: Iterable[str]) -> str:
    return "|".join(word.replace("$", r"\$") for word in words)


def _as_word(symbol: str) -> str:
    return rf"{re.escape(symbol)}(?<!\w{re.escape(symbol)})(?!\w)"
