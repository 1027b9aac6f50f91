"""A message that was logged under two of a project's ids is read once."""

import re
from contextlib import suppress
from functools import lru_cache

from apx_ls.home.mapping import mapped
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store

_ID = re.compile(rb'"id":"(\w{12})","turn"')


def outdone(store: Store, day: int) -> frozenset[str]:
    """The ids of its messages whose copy in another of the project's stores counts instead."""
    if len(store.project_ids) < 2:
        return frozenset()
    stores = map(Store.of_project, store.project_ids)
    sharing = tuple((each, signature) for each in stores if (signature := each.signature(day)))
    return _outdone(sharing, day).get(store, frozenset()) if len(sharing) > 1 else frozenset()


@lru_cache(maxsize=1024)
def _outdone(sharing: tuple[tuple[Store, str], ...], day: int) -> dict[Store, frozenset[str]]:
    named = [_ids_in(store, day) for store, _ in sharing]
    if sum(map(len, named)) == len(set().union(*named)):
        return {}
    ranks = {
        store: {message.id: _rank(message) for message in store.read(day).messages}
        for store, _ in sharing
    }
    best: dict[str, Store] = {}
    for store, ranked in ranks.items():
        for name, rank in ranked.items():
            if name not in best or rank > ranks[best[name]][name]:
                best[name] = store
    return {store: frozenset(n for n in ranks[store] if best[n] != store) for store in ranks}


def _rank(message: Message) -> tuple[bool, int]:
    """Forgotten in one is forgotten; else the fullest counts."""
    return message.is_forgotten, message.step_count


def _ids_in(store: Store, day: int) -> set[bytes]:
    with suppress(FileNotFoundError), mapped(store.path(day)) as data:
        return set(_ID.findall(data))
    return set()
