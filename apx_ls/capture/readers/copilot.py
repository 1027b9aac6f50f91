"""VS Code's chat sessions: a log of changes to one document, or the older document itself."""

from collections.abc import Callable, Iterator
from pathlib import Path

from apx_ls.capture.readers import copilot_windows
from apx_ls.capture.readers.copilot_request import drafts_of
from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.source import MISSHAPEN, NotUnderstood
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.readers.values import Fields, at, text_at, time_of


class Copilot(Transcript):
    runtime = "copilot"
    patterns = ("*/chatSessions/*.jsonl", "*/chatSessions/*.json")

    @staticmethod
    def homes() -> list[Path]:
        return copilot_windows.storages()

    @staticmethod
    def out_of_reach() -> str:
        return copilot_windows.out_of_reach()

    def origin(self) -> tuple[str, int]:
        return copilot_windows.folder_of(Path(self.path).parents[1]), self.stat()[1]

    def reset(self) -> None:
        self._document: Fields = {"requests": []}
        self._touched: set[int] = set()

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        yield from super().read(is_ours)
        self._draw_up()
        yield from self.hand_over()

    def take(self, record: Fields) -> None:
        kind = record.get("kind")
        if kind == 0 or "requests" in record:
            document = record["v"] if kind == 0 else record
            requests = list(document.get("requests") or ())
            self._draw_up()
            self._document = document | {"requests": requests}
            self._touched = set(range(len(requests)))
        elif kind not in (1, 2, 3):
            raise NotUnderstood.kind(kind)
        elif record["k"][0] == "requests":
            self._change(kind, record["k"], record)
        elif record["k"] == ["customTitle"]:
            self._document["customTitle"] = record.get("v")
            self._touched.update(range(len(self._document["requests"]))[-1:])

    def _change(self, kind: int, path: list[str | int], record: Fields) -> None:
        requests = self._document["requests"]
        if len(path) == 1:
            # A request that is edited or retried leaves the document, but it did happen.
            self._draw_up()
            kept = record.get("i", len(requests)) if kind == 2 else 0
            if kept < 0:
                raise NotUnderstood("a negative position")
            requests[kept:] = list(record.get("v") or ())
            self._touched = set(range(kept, len(requests)))
            return
        holder = requests
        for name in path[1:-1]:
            holder = holder[name]
        if kind == 2:
            if isinstance(holder, dict) and holder.get(path[-1]) is None:
                holder[path[-1]] = []
            items = holder[path[-1]]
            items[record.get("i", len(items)) :] = record.get("v") or ()
        else:
            holder[path[-1]] = record.get("v")
        self._touched.add(int(path[1]))

    def _draw_up(self) -> None:
        session = text_at(self._document, "sessionId") or Path(self.path).stem
        requests, touched, self._touched = self._document["requests"], self._touched, set()
        # Old versions give only the conversation a time, and restored ones give many the same.
        began, times = time_of(self._document.get("creationDate")), [0]
        for request in requests if touched else ():
            stated = time_of(at(request, "timestamp")) or began
            times.append(max(stated, times[-1] and times[-1] + 2))
        for position in sorted(touched):
            try:
                drafts = drafts_of(requests[position], session, times[position + 1])
            except MISSHAPEN as error:
                self.not_understood(error)
                continue
            for following in times[position + 2 : position + 3] if drafts else ():
                drafts[0].last_time = min(drafts[0].last_time, following - 1)
            if drafts and position == len(requests) - 1:
                drafts[0].title = text_at(self._document, "customTitle")
            self.version = text_at(requests[position], "agent", "extensionVersion") or self.version
            for draft in drafts:
                self.changed(draft)
