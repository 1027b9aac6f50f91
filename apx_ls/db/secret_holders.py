"""The messages of a conversation that may hold a secret, so that the mask reads no others.

The database keeps only which messages were scanned and had none, and under which rules.
"""

import zlib
from collections.abc import Callable

from apx_ls.db import rows
from apx_ls.db.database import DAY_SHIFT
from apx_ls.db.find import Source
from apx_ls.db.snapshot import writing
from apx_ls.log.message import Message

HasSecret = Callable[[list[Message]], list[bool]]
_AT_ONCE = 32
"""Each message brings its steps into memory."""
_EACH = "FROM json_each(?) CROSS JOIN messages"


def present(sources: list[Source], sessions: set[str]) -> set[str]:
    sql = (
        "SELECT value FROM json_each(?) WHERE EXISTS "
        "(SELECT 1 FROM messages WHERE {matches} AND session = value)"
    )
    return {name for each in sources for (name,) in each.about(sessions, sql)}


def family_of(sources: list[Source], sessions: set[str]) -> set[str]:
    """With their parents, and all the subagents of either, at any depth."""
    family = sessions
    for known, other in (("session", "parent_session"), ("parent_session", "session")):
        joined = f"{_EACH} ON {known} = value WHERE {{matches}} AND parent_session != ''"
        sql = f"SELECT DISTINCT {other} {joined}"
        new = family
        while new:
            found = (row for each in sources for row in each.about(new, sql))
            new = {name for (name,) in found} - family
            family = family | new
    return family


def scan(source: Source, sessions: set[str], rules: str, has_secret: HasSecret) -> None:
    """Gives `has_secret` the messages that are not known to have none under these rules."""
    db, edition = source.snapshot.db, zlib.crc32(rules.encode()) >> 1
    is_current = bool(db and db.execute("PRAGMA application_id").fetchone() == (edition,))
    sql = f"SELECT {rows.COLUMNS} {_EACH} ON session = value WHERE {{matches}}"
    found = source.about(sessions, sql + " AND NOT is_clean" * is_current)
    verdicts = []
    for at in range(0, len(found), _AT_ONCE):
        batch = found[at : at + _AT_ONCE]
        verdicts += has_secret([rows.message_of(source.store, row) for row in batch])
    numbers = (row[0] for row, has in zip(found, verdicts, strict=True) if not has)
    clean = [each for each in numbers if each >> DAY_SHIFT not in source.snapshot.stale]
    if clean and db and db is source.snapshot.db:
        with writing(db), db.connection:
            db.execute("BEGIN IMMEDIATE")
            if db.execute("PRAGMA application_id").fetchone() != (edition,):
                db.execute("UPDATE messages SET is_clean = 0 WHERE is_clean")
                db.execute(f"PRAGMA application_id = {edition}")
            db.executemany("UPDATE messages SET is_clean = 1 WHERE number = ?", zip(clean))
