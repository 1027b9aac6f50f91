import shutil
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import pytest

from support import peers
from support.client import ResponseError
from support.rows import bodies
from support.sandbox import APX_LS, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mounts and limits")


@pytest.fixture
def small_disk(start_server, sandbox):
    """A server whose home is a real file system of 1 MB, and a way to run commands beside it."""
    if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "true"]):
        peers.missing("this user cannot make a mount namespace")
    sandbox.apx_home.mkdir()
    script = 'mount -t tmpfs -o size=1m disk "$APX_HOME" && exec "$0"'
    server = start_server(command=["unshare", "-rm", "sh", "-c", script, APX_LS])
    server.command("apx.log", prompt="before")
    return server, Path(f"/proc/{server.process.pid}/root{sandbox.apx_home}")


def test_a_full_disk_is_named_and_logging_goes_on_once_there_is_room(small_disk):
    server, home = small_disk
    with pytest.raises(OSError, match="No space"):
        (home / "filler").write_bytes(b"x" * 2_000_000)
    with pytest.raises(ResponseError, match=r"No space left on device: .*\.jsonl"):
        server.command("apx.log", prompt="cut short " * 2000)
    found = server.command("apx.search", "e")
    assert bodies(found["messages"]) == ["before"] and "uri" not in found
    assert "No space left on device" in server.sent("window/showMessage")[-1]["message"]
    (home / "filler").unlink()
    server.command("apx.log", prompt="after")
    assert bodies(server.command("apx.tail")["messages"]) == ["before", "after"]


def test_forget_on_a_full_disk_says_what_is_left_and_finishes_when_run_again(small_disk):
    server, home = small_disk
    (mistake,) = server.command("apx.log", prompt="a mistake")["ids"]
    with pytest.raises(OSError, match="No space"):
        (home / "filler").write_bytes(b"x" * 2_000_000)
    left = "did not finish. It may still be logged again: No space left.*again to finish"
    with pytest.raises(ResponseError, match=left):
        server.command("apx.forget", text="before", confirm=True)
    with suppress(ResponseError):
        server.command("apx.forget", message=mistake, confirm=True)
    assert bodies(server.command("apx.tail")["messages"]) == ["***", ""]
    (home / "filler").unlink()
    server.command("apx.forget", text="before", confirm=True)
    server.command("apx.log", prompt="as before")
    assert bodies(server.command("apx.tail")["messages"]) == ["***", "", "as ***"]


def test_a_read_only_home_can_be_read_and_says_why_it_cannot_be_written(small_disk, sandbox):
    server, _ = small_disk
    server.wait_for("apx/status")

    def remount(mode):
        beside = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(server.process.pid)]
        return subprocess.call([*beside, "mount", "-o", f"remount,bind,{mode}", sandbox.apx_home])

    eventually(lambda: remount("ro") == 0)  # Refused while the indexer has a file open.
    with pytest.raises(ResponseError, match="Read-only file system"):
        server.command("apx.log", prompt="refused")
    assert bodies(server.command("apx.search", query="e", view=False)["messages"]) == ["before"]
    assert remount("rw") == 0
    assert server.command("apx.log", prompt="after")["ids"]


def test_input_past_the_limits_is_refused_under_a_memory_cap(server, sandbox):
    import resource

    server.command("apx.tail")
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    used = int(status.split("VmData:")[1].split()[0]) * 1024
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (used + 400 * 2**20,) * 2)
    head = (
        b'"method":"workspace/executeCommand","params":{"command":"apx.log","arguments":[{"reply":'
    )
    for reply, reason in [
        (b'"' + b"x" * 17 * 2**20 + b'"', "16 MiB"),
        (b'"' + b"x" * 450 * 2**20 + b'"', "64 MiB"),
        (b"[" * 500 + b"]" * 500, "nested"),
        (b"[" * 100_000 + b"]" * 100_000, "depth"),
    ]:
        server._pending[0] = answer = Future()
        server.send_bytes(b'{"jsonrpc":"2.0",%b%b}]},"id":0}' % (head, reply))
        with pytest.raises(ResponseError, match=reason):
            answer.result(120)
        assert server.command("apx.tail")["messages"] == []
    assert sandbox.rows() == []
