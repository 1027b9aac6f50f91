"""The file that a command is asked about, and its lines."""

from apx_ls.apc.project import read_file
from apx_ls.blame.normalized_text import lines_of, text_of
from apx_ls.commands.call import Call
from apx_ls.errors import ApxError, BadArgument

MOST_LINES = 50_000


def path_in(call: Call, given: str) -> str:
    path, root = call.project.relative(given), call.project.root
    if "\0" in path or path == "." or not (root / path).is_relative_to(root):
        raise BadArgument("path", f"must be a file inside {root}")
    return path


def lines_in(call: Call, path: str, buffer: str | None = None) -> list[str] | None:
    """The editor's where it gives them, else the saved ones. None where there is no such file."""
    text = buffer
    if text is None:
        try:
            data = read_file(call.project.root, path)
        except ApxError as error:
            raise BadArgument("path", str(error)) from None
        if data is None:
            return None
        text = text_of(data)
    if "\0" in text[:8000]:  # Git's own test.
        raise BadArgument("path", f"{path} is binary or UTF-16, so git sees no lines in it")
    if text.count("\n") > MOST_LINES:
        raise BadArgument("path", f"{path} has more than {MOST_LINES:,} lines")
    return lines_of(text)


def no_such_file(call: Call, path: str) -> BadArgument:
    is_folder = (call.project.root / path).is_dir()
    return BadArgument("path", f"{path} {'is a folder' if is_folder else 'does not exist'}")
