"""The targets of `scripts/fuzz`.

Each is a module with `seeds(stage)` and a quick `check(stage, data)`. It may also have a slow
`follow(stage, data)`, which takes an input through the log on disk and the commands.
"""

from pathlib import Path

PRODUCT = Path(__file__).resolve().parents[2] / "apx_ls"

_READERS = "aider claude-code cline codex copilot copilot-cli cursor gemini pi qwen"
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
    "rows": ("rows", "log/assembling log/dayfile log/message"),
    "splices": ("splices", "log/assembling log/rows"),
    "log": ("log", "commands/log log/steps"),
    "queries": ("queries", "db/query db/filters db/sql db/text clock"),
    "patterns": ("patterns", "db/patterns"),
    "notes": ("notes", "apc/notes apc/note_saving"),
    "settings": ("settings", "home/settings"),
    "wiring": ("wiring", "setup/jsonc setup/entries"),
    "masking": ("masking", "secrets/*"),
    "shell": ("shell", "steps/shell steps/checks"),
    "diffs": ("diffs", "steps/patches capture/readers/tools"),
    **{
        name: ("readers", f"capture/readers/{name.removesuffix('-code').replace('-', '_')}")
        for name in _READERS.split()
    },
    **{
        name: ("editors", f"capture/readers/{file} capture/readers/documents")
        for name, file in _EDITORS.items()
    },
    "kilo": ("opencode", "capture/readers/opencode"),
    "opencode": ("opencode", "capture/readers/opencode"),
    "acp": ("acp", "capture/acp/recorder capture/acp/running_turn capture/acp/tool_calls"),
}
"""Each one's module here, and the product's files that guide it and that it should cover."""


def files_of(name: str) -> list[Path]:
    found = {each: list(PRODUCT.glob(f"{each}.py")) for each in TARGETS[name][1].split()}
    if missing := [each for each, files in found.items() if not files]:
        raise SystemExit(f"{name} is guided by files that do not exist: {', '.join(missing)}")
    return [file for files in found.values() for file in files]
