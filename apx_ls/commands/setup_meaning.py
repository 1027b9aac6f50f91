"""`apx.setupMeaning`: offer the embedding model, and set it up."""

import subprocess
import sys
import threading
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from typing import TypedDict

from apx_ls.commands.call import Call, Result
from apx_ls.commands.child_processes import Job
from apx_ls.errors import ApxError, Cancelled
from apx_ls.home.private import replace_file
from apx_ls.recall.vector_files import NEEDS_EXTRA, current_model, has_extra, offer_file
from apx_ls.shapes import light_dataclass

_OFFER = (
    "Recall can also find what was said in other words. That takes a 230 MB model from "
    "Hugging Face, which runs on this machine."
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
    # As the VS Code extension's own environment is, where the user has no command to run.
    can_add_extra = sys.prefix != sys.base_prefix and find_spec("pip")
    if not (has_extra() or can_add_extra):
        return Result({"model": None, "report": [f"{NEEDS_EXTRA} Then run {_ELSE}."]})
    if current_model() is None:
        libraries = "" if has_extra() else f" pip will add its libraries to {sys.prefix}."
        question = f"{_OFFER}{libraries} Download it?"
        if not (arguments.confirm or call.frontend.ask(question, ["Download", "No"]) == "Download"):
            raise Cancelled("Nothing was downloaded. You can set it up at any time.")
        if libraries:
            _add_extra(call)
        _install(call)
    if (model := current_model()) is None:
        raise ApxError(
            f"The model could not be set up. `{sys.executable} -m apx_ls setup meaning` says why."
        )
    report = [f"Recall ranks by meaning too, with {model.name}, as the log is embedded."]
    return Result({"model": model.name, "report": report})


def _add_extra(call: Call) -> None:
    """By its libraries' names, since apx-ls itself may have come from a file."""
    required = (each.partition(";") for each in metadata.requires("apx-ls") or ())
    wanted = [library for library, _, marker in required if "meaning" in marker]
    call.frontend.progress("Installing the libraries")
    pip = [
        sys.executable,
        "-I",
        "-m",
        "pip",
        "install",
        "--no-input",
        "--disable-pip-version-check",
    ]
    done = subprocess.run(
        [*pip, *wanted], input="", capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise ApxError(f"pip could not install the libraries: {done.stderr.strip()[-300:]}")
    invalidate_caches()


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
