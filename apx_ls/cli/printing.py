"""Terminal input and output. A view has the same lines as in an editor, with colour for markup."""

import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from apx_ls import lazily
from apx_ls.views.escape import INDENT, one_line, visible

if TYPE_CHECKING:
    from apx_ls.commands.call import Result

DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
# JSON leaves these as they are, but terminals obey them and line readers split on them.
# As one pattern they could not be found by their first byte, which is many times faster.
_UNSAFE = rb"\xc2[\x80-\x9f]", rb"\xe2\x80[\xa8\xa9]"
_ESCAPE_OR_CODE = lazily.pattern(r"\\(.)|(`+) ?(.+?) ?\2(?!`)")
_STYLE = lazily.pattern(r"\x1b\[\d+m")

_status = ""


def styled(text: str, *styles: str | None) -> str:
    codes = "".join(f"\x1b[{_CODES[style]}m" for style in styles if style)
    return f"{codes}{text}\x1b[0m" if codes else text


def write(text: str, err: bool = False, end: str = "\n") -> None:
    """Print text that is safe to show. Its styles are kept only on a terminal."""
    stream = sys.stderr if err else sys.stdout
    if "\x1b" in text:
        if os.environ.get("NO_COLOR") or not stream.isatty():
            text = _STYLE.sub("", text)
        if stream.isatty():
            _allow_escapes(stream.fileno())
    stream.write(text + end)
    stream.flush()


@cache
def _allow_escapes(descriptor: int) -> None:
    """The Windows console prints escape sequences as text until it is told otherwise."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        ctypes.windll.kernel32.SetConsoleMode(ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), 7)


def say(text: str, err: bool = False, style: str | None = None) -> None:
    """Print text that may come from a log or a repository."""
    write(styled(visible(text), style), err)


def show_status(text: str) -> None:
    """On a terminal only, in a line that the next one replaces."""
    global _status
    if sys.stderr.isatty() and text != _status:
        import shutil  # Slow to import.

        line = one_line(text, shutil.get_terminal_size().columns - 1)
        write(f"\r\x1b[K{line}", err=True, end="")
        _status = text


def read_line(prompt: str) -> str | None:
    """None when the input ends, or on Ctrl-C."""
    write(prompt, err=True, end="")
    try:
        if line := sys.stdin.readline():
            return line.strip()
    except KeyboardInterrupt:
        pass
    write("", err=True)
    return None


def print_json(objects: Iterable[Any]) -> None:
    import orjson  # Slow to import, and `brief` does without.

    data = b"".join(orjson.dumps(each) + b"\n" for each in objects)
    for unsafe in _UNSAFE:
        data = re.sub(unsafe, lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def print_answer(result: "Result[Any]", rows: str | None, as_json: bool) -> None:
    """A report, else the view. `--json` prints the list named `rows`, else the whole result."""
    if as_json:
        print_json(result.data[rows] if rows else [result.data])
    elif "report" in result.data:
        say("\n".join(result.data["report"]))
    elif result.page:
        page = result.page()
        print_lines(page.text.splitlines() + ([f"_{page.hint}_"] if page.hint else []))


def print_lines(lines: list[str], err: bool = False) -> None:
    write("\n".join(map(_from_markdown, lines)), err)


def _from_markdown(line: str) -> str:
    if line.startswith(INDENT) or not line:
        return line
    plain = _ESCAPE_OR_CODE.sub(lambda found: found[1] or found[3], line)
    if line.startswith("## "):
        who, dot, rest = plain[3:].partition(" · ")
        return styled(who, "cyan", "bold") + styled(dot + rest, "dim")
    if line.startswith("#"):
        return styled(plain.lstrip("# "), "bold")
    if line.startswith("- "):
        return styled(plain, "red" if line[2] in "✗⊘" else "dim")
    if line.startswith("_"):
        return styled(plain[1:-1], "yellow")
    return plain.replace("**", "")
