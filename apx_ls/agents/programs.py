"""Finding a runtime's program, from the user's settings and PATH alone."""

import os
import shutil

from attrs import frozen

from apx_ls.agents.failures import NOT_SET_UP
from apx_ls.capture.registry import PRESETS, known_as
from apx_ls.errors import ApxError, BadArgument
from apx_ls.home.paths import settings_file
from apx_ls.home.settings import Settings


@frozen
class Program:
    name: str
    command: list[str]


def runtimes(settings: Settings) -> dict[str, Program | None]:
    """Every runtime by name, with its program if that is installed."""
    return {name: _installed(name, commands) for name, commands in _commands(settings).items()}


def runtime_name(settings: Settings, name: str) -> str | None:
    known, agent = _commands(settings), known_as(name)
    spellings = (name, name.lower(), agent.name if agent else None)
    return next((spelling for spelling in spellings if spelling in known), None)


def choose_program(settings: Settings, wanted: str | None) -> Program:
    """The one wanted, else the settings' default, else the only one installed."""
    settings.require("run", "runtimes")
    found = runtimes(settings)
    any_other = f'give any ACP agent as command = ["…"] under [runtimes.NAME] in {settings_file()}'
    wanted = wanted or settings.run.runtime
    if wanted is None:
        installed = [program for program in found.values() if program]
        if len(installed) == 1:
            return installed[0]
        if installed:
            raise ApxError(
                f"Choose a runtime ({', '.join(program.name for program in installed)}), "
                f'or set runtime = "{installed[0].name}" under [run] in {settings_file()}.'
            )
        programs = ", ".join(commands[0][0] for commands in PRESETS.values())
        raise ApxError(
            f"No coding agent was found. Put one of {programs} on PATH, or name any other "
            "in the file that `apx-ls settings` makes.",
            reason=NOT_SET_UP,
        )
    name = runtime_name(settings, wanted)
    if name is None:
        problem = f"{wanted!r:.60} is not known; use {', '.join(found)}, or {any_other}"
        raise BadArgument("runtime", problem)
    if program := found[name]:
        return program
    needed = next(iter(_commands(settings)[name][0]), name)
    raise ApxError(
        f"{name} needs `{needed}` on PATH. Install it, or give "
        f'its full path as command = ["…"] under [runtimes.{name}] in {settings_file()}.'
    )


def _commands(settings: Settings) -> dict[str, list[list[str]]]:
    return PRESETS | {name: [runtime.command] for name, runtime in settings.runtimes.items()}


def on_path(program: str) -> str | None:
    # A relative path, or a relative entry of PATH, would be found in the repository.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    found = shutil.which(os.path.expanduser(program), path=path)
    return found if found and os.path.isabs(found) else None


def _installed(name: str, commands: list[list[str]]) -> Program | None:
    for program, *arguments in filter(None, commands):
        if found := on_path(program):
            return Program(name, [found, *arguments])
    return None
