"""A conversation in each agent's format, with the traps that the format has."""

from capture.samples.files import PATCH, START, append, lines, write
from capture.samples.of_claude import Claude, claude
from capture.samples.of_codex import codex, codex_scripts
from capture.samples.of_copilot import copilot
from capture.samples.of_copilot_cli import copilot_cli
from capture.samples.of_cursor import cursor
from capture.samples.of_gemini import gemini, qwen
from capture.samples.of_opencode import opencode_database, opencode_rows, store_opencode
from capture.samples.of_pi import pi

__all__ = ["PATCH", "START", "Claude", "append", "lines", "write"]
__all__ += ["opencode_database", "opencode_rows", "store_opencode"]

LINE_FORMATS = {
    "claude-code": claude,
    "codex": codex,
    "codex-scripts": codex_scripts,
    "copilot": copilot,
    "copilot-cli": copilot_cli,
    "cursor": cursor,
    "gemini": gemini,
    "pi": pi,
    "qwen": qwen,
}
