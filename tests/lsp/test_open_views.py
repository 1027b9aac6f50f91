"""A view that some program keeps open, which Windows neither replaces nor deletes."""

from support.client import path_of
from support.rows import files_holding
from support.sandbox import eventually


def test_it_is_redrawn_and_forgotten(server, sandbox):
    (message,) = server.command("apx.log", prompt="a regretted remark")["ids"]
    views = [path_of(server.command("apx.tail", follow=each)["uri"]) for each in (True, False)]
    with views[0].open("rb"), views[1].open("rb"):
        server.command("apx.log", prompt="something later")
        eventually(lambda: b"something later" in views[0].read_bytes())
        assert server.command("apx.forget", message=message, confirm=True)["remains"] == []
        assert files_holding(sandbox, "regretted") == []
