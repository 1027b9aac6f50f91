"""`apx.agents`: list the project's agents and the runtimes."""

from contextlib import suppress
from typing import TypedDict

from apx_ls.agents.programs import runtimes
from apx_ls.apc.agents import agent_slugs, find_agent
from apx_ls.commands.call import Call, Result
from apx_ls.errors import ApxError
from apx_ls.shapes import light_dataclass


@light_dataclass
class Arguments:
    pass


class ListedAgent(TypedDict):
    slug: str
    name: str
    description: str


class ListedRuntime(TypedDict):
    name: str
    installed: bool


class Answer(TypedDict):
    agents: list[ListedAgent]
    runtimes: list[ListedRuntime]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    agents: list[ListedAgent] = []
    for slug in agent_slugs(call.project):
        with suppress(ApxError, OSError):  # Asking that agent says what is wrong with its file.
            if agent := find_agent(call.project, slug):
                agents.append({"slug": slug, "name": agent.name, "description": agent.description})
    found = runtimes(call.settings)
    listed: list[ListedRuntime] = [
        {"name": name, "installed": bool(program)} for name, program in found.items()
    ]
    return Result({"agents": agents, "runtimes": listed})
