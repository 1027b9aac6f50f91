"""The name of a Claude Code conversation: the user's, else the model's, else its summary."""

from collections.abc import Container

from apx_ls.capture.readers.values import Fields, text_at
from apx_ls.ledger import ids

TITLE_ROWS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
"""The field of each kind of row, the weakest kind first."""


class Titles:
    def __init__(self, rank: int = 0, digest: str = "") -> None:
        self.known = rank, digest
        """Of the present name, which the file repeats often."""
        self._new = ""
        self._summaries: dict[str, Fields] = {}

    def take(self, record: Fields, rows: Container[str]) -> None:
        """A summary names the last row that it covers, which is often in another conversation."""
        leaf = text_at(record, "leafUuid")
        if record["type"] == "summary" and leaf not in rows:
            self._summaries[leaf] = record
            return
        title = text_at(record, TITLE_ROWS[record["type"]]).strip()
        given = list(TITLE_ROWS).index(record["type"]), ids.digest(title)
        if title and given != self.known and given[0] >= self.known[0]:
            self.known, self._new = given, title

    def reached(self, row: str) -> None:
        if row in self._summaries:
            self.take(self._summaries.pop(row), [row])

    def __bool__(self) -> bool:
        """Whether there is a name that no turn holds yet."""
        return bool(self._new)

    def pop(self) -> str:
        title, self._new = self._new, ""
        return title
