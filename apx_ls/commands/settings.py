"""`apx.settings`: the user's settings file, ready to be edited."""

import re
from pathlib import Path
from typing import TypedDict

from apx_ls.commands.call import Call, Result
from apx_ls.home.paths import settings_file
from apx_ls.home.private import replace_file
from apx_ls.home.settings import load_settings
from apx_ls.shapes import light_dataclass

_EXAMPLE = b"""\
[model]
# Remove the # from the lines that you need, fill them in, and save.

# A local server, such as Ollama:
# name = "llama3.2"
# base_url = "http://localhost:11434/v1"

# Or any provider with an OpenAI-compatible endpoint. The key stays in an
# environment variable, which an editor reads when it starts.
# name = "model_argument"
# base_url = "https://api.openai.com/v1"
# api_key_env = "OPENAI_API_KEY"

# Or a coding agent that speaks ACP, and is not found on PATH:
# [runtimes.mine]
# command = ["/opt/mine/bin/agent", "--acp"]
"""


def with_example() -> tuple[Path, int]:
    """The file, and the line from 0 at which it speaks of the model."""
    path = settings_file()
    if not path.exists():
        replace_file(path, _EXAMPLE)
    text = path.read_bytes()
    if b"model" not in text and not load_settings().mistakes:
        added = b"\n\n" + _EXAMPLE
        with path.open("ab") as file:
            file.write(added.replace(b"\n", b"\r\n") if b"\r\n" in text else added)
        text += added
    found = re.search(rb"\[model\]", text)
    return path, text.count(b"\n", 0, found.start() if found else 0)


@light_dataclass
class Arguments:
    pass


class Answer(TypedDict):
    path: str
    line: int
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    path, line = with_example()
    return Result({"path": str(path), "line": line, "report": [str(path)]})
