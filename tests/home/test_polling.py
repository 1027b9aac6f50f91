import os
import threading

from apx_ls.log.watching import changes
from support.sandbox import eventually


def test_polling_as_under_wsl_sees_a_second_write_in_the_same_second(tmp_path, monkeypatch):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    day, stop, seen = tmp_path / "day", threading.Event(), []
    day.write_bytes(b"")

    def follow():
        seen.extend(day.read_bytes() for _ in changes([tmp_path], stop))

    threading.Thread(target=follow, daemon=True).start()
    eventually(lambda: seen)
    second = int(day.stat().st_mtime) + 5
    for rows in (b"1", b"12"):
        draft = tmp_path.parent / f"{tmp_path.name}-draft"
        draft.write_bytes(rows)
        os.utime(draft, (second, second))
        draft.replace(day)
        eventually(lambda rows=rows: seen[-1] == rows)
    stop.set()
