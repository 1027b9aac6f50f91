"""`apx.channels`: the names to offer in a picker."""

from typing import TypedDict

from apx_ls.commands.call import Call, Result
from apx_ls.db.find import newest
from apx_ls.db.query import Query
from apx_ls.shapes import light_dataclass


@light_dataclass
class Arguments:
    pass


class Answer(TypedDict):
    channels: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    recent = {message.channel for message in newest(call.log.confined, Query(), 500)}
    on_disk = {store.folder.name for store in call.log.global_stores}
    return Result(
        {"channels": list(dict.fromkeys(["runtime", "a2a", "exec", *sorted(recent | on_disk)]))}
    )
