"""`apx.settings`: the user's settings file, ready to be edited."""

from typing import TypedDict

from attrs import frozen

from apx_ls.commands.call import Call, Result
from apx_ls.home.settings_example import with_example


@frozen
class Arguments:
    pass


class Answer(TypedDict):
    path: str
    line: int
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    path, line = with_example()
    return Result({"path": str(path), "line": line, "report": [str(path)]})
