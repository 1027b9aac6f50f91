"""`apx.capture`: read the agents' session files now."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.capture.capturing import Capturer
from apx_ls.capture.catalog import Catalog, chosen
from apx_ls.commands.call import Call, Result
from apx_ls.errors import Cancelled
from apx_ls.shapes import about


@frozen(kw_only=True)
class Arguments:
    agent: str | None = field(
        default=None, metadata=about("Only this agent, such as claude-code.", metavar="NAME")
    )


class Answer(TypedDict):
    turns: int


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    def progress(text: str, fraction: float) -> None:
        if call.front.cancelled.is_set():
            raise Cancelled("Capture was stopped. The next one goes on from here.")
        call.front.progress(text, fraction)

    files = Catalog.of(chosen(call.settings, arguments.agent), call.project.root).files
    return Result({"turns": Capturer(call.project, call.settings).capture(files, progress)})
