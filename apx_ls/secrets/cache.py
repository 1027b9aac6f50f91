"""Where the secrets stand in texts that were scanned before. It holds offsets, and no text."""

import sqlite3
from contextlib import closing, suppress
from hashlib import sha256

import orjson

from apx_ls.home.paths import mask_cache
from apx_ls.home.private import opener
from apx_ls.secrets.edition import edition
from apx_ls.secrets.scanning import Secret, find_secrets, needs_kingfisher

_QUICK_TO_SCAN = 2000


def secrets_in(texts: list[str]) -> list[list[Secret]]:
    """As `find_secrets`. A cache that cannot be read or written only costs time."""
    slow = {text for text in texts if len(text) > _QUICK_TO_SCAN or needs_kingfisher(text)}
    keys = {text: _key(text) for text in slow}
    found: dict[str, list[Secret]] = {}
    if keys:
        with suppress(sqlite3.Error, OSError, ValueError, TypeError), closing(_open()) as db:
            for text, key in keys.items():
                for (saved,) in db.execute("SELECT places FROM scans WHERE key = ?", [key]):
                    found[text] = [Secret(*each) for each in orjson.loads(saved)]
    fresh = {text: find_secrets(text) for text in set(texts) - found.keys()}
    rows = [(keys[text], orjson.dumps(fresh[text], default=tuple)) for text in slow & fresh.keys()]
    if rows:
        with suppress(sqlite3.Error, OSError), closing(_open()) as db, db:
            db.executemany("INSERT OR REPLACE INTO scans VALUES (?, ?)", rows)
    found |= fresh
    return [found[text] for text in texts]


def _key(text: str) -> bytes:
    return sha256(f"{edition()}\n{text}".encode(errors="surrogatepass")).digest()[:16]


def _open() -> sqlite3.Connection:
    path = mask_cache() / "scans.sqlite"
    open(path, "ab", opener=opener).close()  # SQLite would make it readable by all.
    db = sqlite3.connect(path, timeout=0.05)
    try:
        db.execute("CREATE TABLE IF NOT EXISTS scans (key PRIMARY KEY, places) WITHOUT ROWID")
    except sqlite3.Error:
        db.close()
        raise
    return db
