"""A store's database in each state that a reader can meet it in."""

from contextlib import closing, contextmanager

from apx_ls.db import database, loader


@contextmanager
def held(store):
    """Another process is writing to it, so a reader must load what it lacks into memory."""
    with closing(database.connect(store, 5)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def in_each_state(store):
    with held(store):
        yield "out of date"
    yield "loaded by the reader, without tools' text"
    loader.update(store, lambda size: None, wait=5)
    yield "current"
