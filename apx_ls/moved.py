"""Where released names live now. Loaded only when a program asks for one by its old path."""

from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "agents.context": "recall.context",
    "agents.quoting": "recall.quoting",
    "agents.ranking": "recall.ranking",
    "agents.recall": "recall.recalling",
    "agents.shortlist": "recall.shortlist",
    "agents.terms": "recall.terms",
    "agents.threads": "recall.threads",
    "apc.secret_rules": "secrets.rules",
    "apc.secret_rules:is_placeholder": "secrets.values",
    "apc.secrets": "secrets.scanning",
    "apc.secrets:mask": "secrets.masking",
    "apc.secrets:mask_json": "secrets.masking",
    "cli.agents:recall": "cli.recall",
    "cli.reading": "cli.messages",
    "cli.reading:history": "cli.history",
    "cli.reading:index_in_background": "cli.index",
    "cli.reading:sessions": "cli.plain",
    "cli.running": "cli.terminal",
    "cli.running:end_with_parent": "cli.attached",
    "cli.running:filter_options": "cli.flags",
    "cli.running:json_option": "cli.flags",
    "cli.running:print_json": "cli.printing",
    "cli.running:project_option": "cli.flags",
    "cli.running:say": "cli.printing",
    "cli.upkeep": "cli.index",
    "cli.upkeep:doctor": "cli.plain",
    "cli.upkeep:init": "cli.init",
    "cli.upkeep:link": "cli.plain",
    "cli.writing": "cli.log",
    "cli.writing:forget": "cli.forget",
    "home.claims": "home.id_holders",
    "ledger.folding": "ledger.assembling",
    "ledger.watching": "ledger.changes",
    "lsp.following": "lsp.live_views",
    "lsp.upkeep": "lsp.background",
    "search.blame": "evidence.blame",
    "search.checks": "evidence.checks",
    "search.checks:NAMES": "evidence.programs",
    "search.checks:kinds_named": "evidence.programs",
    "search.claims": "evidence.claims",
    "search.following": "search.follower",
    "search.history": "recall.history",
    "search.query:agent_names": "search.filters",
    "search.query:has_failure": "search.filters",
    "search.query:tool_names": "search.filters",
    "search.wording": "evidence.wording",
    "views.transcript:actions_page": "views.actions",
}
"""Old to new, under `apx_ls`. `module:name` moves one name, and wins over its module's row."""


def look_up(module: str, name: str) -> Any:
    old = module.removeprefix("apx_ls.")
    target = MOVED.get(f"{old}:{name}") or MOVED.get(old)
    if target is None or name.startswith("__"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new, _, new_name = target.partition(":")
    return getattr(import_module(f"apx_ls.{new}"), new_name or name)


def spec_for(module: str) -> ModuleSpec | None:
    known = {old.partition(":")[0] for old in MOVED}
    return ModuleSpec(module, _Loader()) if module.removeprefix("apx_ls.") in known else None


class _Loader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("apx_ls.")
        names = [row.partition(":")[2] for row in MOVED if row.startswith(f"{old}:")]
        if old in MOVED:
            names += vars(import_module(f"apx_ls.{MOVED[old]}"))
        vars(module).update(
            __all__=[name for name in names if not name.startswith("_")],
            __getattr__=lambda name: look_up(module.__name__, name),
        )
