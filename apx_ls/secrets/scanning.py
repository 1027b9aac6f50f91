"""The secret guard: finding and masking credentials in text that leaves the log."""

import os
import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from apx_ls.home.paths import machine_state

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

LINE_BREAK = re.compile(r"\r\n?|\n")
_loading = threading.Lock()


class Secret(NamedTuple):
    kind: str
    line: int
    """Where it starts, from 0."""
    start: int
    """With `end`, offsets into the whole text."""
    end: int


def find_secrets(text: str, quick: bool = False) -> list[Secret]:
    """In order, and never overlapping. `quick` leaves out kingfisher, which is slow to load."""
    from apx_ls.secrets import rules  # Its patterns are slow to compile.

    found = [*rules.matches(text), *(() if quick or not text else _scanned(text))]
    secrets: list[Secret] = []
    line = counted_to = 0
    for kind, start, end in sorted(found, key=lambda match: match[1]):
        if secrets and start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(end, secrets[-1].end))
        else:
            line += len(LINE_BREAK.findall(text, counted_to, start))
            counted_to = start
            secrets.append(Secret(kind, line, start, end))
    return secrets


def mask(text: str, quick: bool = False) -> str:
    parts, done = [], 0
    for secret in find_secrets(text, quick):
        parts += [text[done : secret.start], _marker(secret)]
        done = secret.end
    return "".join(parts) + text[done:]


def mask_json(value: Any, name: str = "") -> Any:
    """A masked copy of plain data, where a field's name can be what gives its value away."""
    if isinstance(value, dict):
        named = {"value": str(value.get("name", ""))}
        return {mask(key): mask_json(child, named.get(key) or key) for key, child in value.items()}
    if isinstance(value, list):
        flags = [each if isinstance(each, str) and each[:2] == "--" else name for each in value]
        return list(map(mask_json, value, [name, *flags]))
    if not isinstance(value, str):
        return value
    if name and len(value) <= 500:
        for secret in find_secrets(f'{name}="{value}"', quick=True):
            if secret.end - secret.start == len(value):
                return _marker(secret)
    return mask(value)


def shortened(line: str, width: int) -> str:
    """Cut between words, since no rule knows half a secret."""
    if len(line) <= width:
        return line
    return re.sub(r"[!-~]+$|.$", "", line[:width]).rstrip(" ,;") + "…"


def _marker(secret: Secret) -> str:
    return f"[redacted {secret.kind}]"


def _scanned(text: str) -> Iterator[tuple[str, int, int]]:
    from apx_ls.secrets.rules import is_placeholder

    with _loading:
        scanner = _scanner()
    # One byte a character keeps its offsets ours; NULs would make it read UTF-16.
    findings = scanner.scan(text.encode("ascii", "replace").replace(b"\0", b" "))
    if not any(finding.visible for finding in findings):
        return
    for finding in findings:
        rule = finding.rule_id.rpartition(".")[2].rpartition("/")[2]
        # An invisible finding is the other half of a credential: a host, a user, or its secret.
        if not (finding.visible or "secret" in rule):
            continue
        if not (rule.startswith(("generic", "curl")) and is_placeholder(finding.secret)):
            place = finding.location
            yield rule.replace("-", " "), place["start_offset"], place["end_offset"]


@cache
def _scanner() -> "Scanner":
    """Scanning is offline. Kingfisher's Validator sends findings to providers: never use it."""
    from kingfisher_sdk import Rules, Scanner

    compiled = os.environ.get("KF_RULE_CACHE_DIR") or machine_state() / "secret-rules"
    return Scanner(Rules(cache_dir=compiled))
