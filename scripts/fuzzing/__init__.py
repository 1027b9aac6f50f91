"""The targets of `scripts/fuzz`.

Each is a module with `seeds(stage)` and a quick `check(stage, data)`. It may also have a slow
`follow(stage, data)`, which takes an input through the log on disk and the commands.
"""

from pathlib import Path

PRODUCT = Path(__file__).resolve().parents[2] / "apx_ls"

_READERS = {
    name: ("readers", f"capture/readers/{files}")
    for name, files in {
        "aider": "aider*",
        "claude-code": "claude*",
        "cline": "cline",
        "codex": "codex*",
        "copilot": "copilot capture/readers/copilot_request",
        "copilot-cli": "copilot_cli*",
        "cursor": "cursor",
        "gemini": "gemini",
        "pi": "pi",
        "qwen": "qwen",
    }.items()
}
_EDITORS = {
    "avante": "avante",
    "cline-tasks": "task_folders",
    "codecompanion": "codecompanion",
    "continue": "continue_dev",
    "cursor-editor": "cursor_editor",
    "roo": "task_folders",
    "zed": "zed",
}
TARGETS = {
    "rows": ("rows", "ledger/parsing ledger/assembling ledger/dayreading ledger/cuts"),
    "splices": ("splices", "ledger/splicing"),
    "log": ("log", "commands/log ledger/steps"),
    "queries": ("queries", "search/query search/filters search/dates search/text"),
    "patterns": ("patterns", "search/literals search/patterns"),
    "notes": ("notes", "apc/notes apc/note_saving"),
    "settings": ("settings", "home/settings*"),
    "wiring": ("wiring", "editors/wiring/jsonc editors/wiring/entries"),
    "masking": ("masking", "secrets/*"),
    "shell": ("shell", "ledger/shell* evidence/programs"),
    "diffs": ("diffs", "ledger/patches capture/readers/diffs"),
    **_READERS,
    **{
        name: ("editors", f"capture/readers/{file} capture/readers/documents")
        for name, file in _EDITORS.items()
    },
    "kilo": ("opencode", "capture/readers/opencode*"),
    "opencode": ("opencode", "capture/readers/opencode*"),
    "acp": ("acp", " ".join(f"capture/acp/{n}" for n in ("recorder", "live", "calls", "diffs"))),
}
"""Each one's module here, and the product's files that guide it and that it should cover."""


def files_of(name: str) -> list[Path]:
    return [file for each in TARGETS[name][1].split() for file in PRODUCT.glob(f"{each}.py")]
