"""`apx.setupMeaning`: offer the embedding model, and set it up."""

import threading
from typing import TypedDict

from apx_ls.commands.call import Call, Result
from apx_ls.commands.child_processes import Job
from apx_ls.errors import ApxError, Cancelled
from apx_ls.home.private import replace_file
from apx_ls.recall.vector_files import NEEDS_EXTRA, current_model, has_extra, offer_file
from apx_ls.shapes import light_dataclass

_QUESTION = (
    "Recall can also find what was said in other words. That takes a 230 MB model from "
    "Hugging Face, which runs on this machine. Download it?"
)
_ELSE = "`apx-ls setup meaning`"


@light_dataclass
class Arguments:
    confirm: bool = False


class Answer(TypedDict):
    model: str | None
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    replace_file(offer_file(), b"")
    if not has_extra():
        return Result({"model": None, "report": [f"{NEEDS_EXTRA} Then run {_ELSE}."]})
    if current_model() is None:
        if not (
            arguments.confirm or call.frontend.ask(_QUESTION, ["Download", "No"]) == "Download"
        ):
            raise Cancelled(f"Nothing was downloaded. {_ELSE} does it at any time.")
        _install(call)
    if (model := current_model()) is None:
        raise ApxError(f"The model could not be set up. Run {_ELSE} to see why.")
    report = [f"Recall ranks by meaning too, with {model.name}, as the log is embedded."]
    return Result({"model": model.name, "report": report})


def _install(call: Call) -> None:
    """In a child, since converting a model takes more memory than a server should keep."""
    job = Job(call.project)

    def watch() -> None:
        while not job.stopped.wait(0.1):
            if call.frontend.cancelled.is_set():
                job.stop()

    threading.Thread(target=watch, daemon=True).start()
    try:
        for line in job.lines_of("setup", "meaning", "--no-index"):
            if "error" in line:
                raise ApxError(line["error"])
            call.frontend.progress(line["text"])
    finally:
        job.stopped.set()
    if call.frontend.cancelled.is_set():
        raise Cancelled("The download was stopped.")
