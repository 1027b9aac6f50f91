"""The targets of `scripts/fuzz`. Each is a module with `seeds(stage)` and `check(stage, data)`."""

READERS = (
    *("claude-code", "codex", "copilot", "copilot-cli", "cursor", "gemini", "opencode", "pi"),
    "qwen",
)
NAMES = ("rows", "folding", "queries", "notes", "log", *READERS, "acp")
