import pytest

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from support.story import Story


@pytest.fixture
def ask(inside):
    """Runs a command in this process, since these tests ask hundreds."""

    def ask(name, project=inside.project, **arguments):
        return COMMANDS[name].run(Call(open_project(project)), arguments)

    return ask


@pytest.fixture
def story(inside, ask):
    return Story(inside, lambda turn: ask("apx.log", **turn).data)
