"""Capturing in this process, for tests that use the `inside` fixture."""

from apx_ls.apc.project import open_project
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.capture.health import describe
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.home.settings import load_settings


def command(sandbox, name, **arguments):
    return COMMANDS[name].run(Call(open_project(sandbox.project)), arguments).data


def capture(sandbox):
    return command(sandbox, "apx.capture")["turns"]


def follower(sandbox):
    """Captures each time it is called, and keeps its place in between as the watcher does."""
    capturer = Capturer(open_project(sandbox.project), load_settings())
    return lambda: capturer.capture(Catalog.of(AGENTS.values(), sandbox.project).files)


def messages(sandbox, **filters):
    return command(sandbox, "apx.tail", limit=100_000, **filters)["messages"]


def bodies(sandbox, **filters):
    return [message["body"] for message in messages(sandbox, **filters)]


def problems(sandbox):
    lines = describe(open_project(sandbox.project), load_settings())
    return [line for line in lines if "not understood" in line]


def transcript(sandbox):
    """The log as lines that a reader can check against a sample."""
    lines = []
    for message in messages(sandbox):
        meta = message["meta"]
        lines += [f"  ({remark})" for remark in meta.get("interim", [])]
        for step in message["trace"] or []:
            facts = [step.get("command"), *step.get("reads", []), *step.get("writes", [])]
            facts += [f"{edit['old']!r}>{edit['new']!r}" for edit in step.get("edits", [])]
            lines.append(" ".join(["  -", step["status"], step["tool"], *filter(None, facts)]))
        usage = "{input_tokens}+{output_tokens}".format(**meta["usage"]) if "usage" in meta else ""
        notes = ", ".join(filter(None, [meta.get("status"), meta.get("model"), usage]))
        lines.append(
            f"{message['author']}{f' [{notes}]' if notes else ''}: {message['body']}".strip()
        )
    return "\n".join(lines)
