"""What was recalled for a prompt, by title. A reply stores only ids, so that `forget` holds."""

from collections.abc import Mapping
from functools import lru_cache

from apx_ls.home.forgotten import generation
from apx_ls.ledger import ids
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.views.inert import counted, label
from apx_ls.views.labels import conversation_title, plain_title

_NOTE = "note:"
_LAST_REPLIES = 10
"""Each title can cost the reading of a day."""
_MOST_NAMED = 12


def recalled_titles(messages: list[Message]) -> dict[str, str]:
    """For each message that the latest of these recalled, the title of its conversation."""
    replies = [each for each in messages if each.owner and each.recalled][-_LAST_REPLIES:]
    edition = generation()
    return {
        name: _title(reply.owner, name, edition)
        for reply in replies
        for name in filter(ids.is_id, reply.recalled[:_MOST_NAMED])
    }


def recalled_remark(recalled: list[str], titles: Mapping[str, str]) -> str:
    named, others = [], len(recalled[_MOST_NAMED:])
    for name in recalled[:_MOST_NAMED]:
        if title := titles.get(name) if ids.is_id(name) else name.removeprefix(_NOTE):
            named.append("the note " * name.startswith(_NOTE) + f"“{label(title, 50)}”")
        else:
            others += 1
    rest = [counted(others, "other message" if named else "earlier message")] * bool(others)
    return f"Recalled: {', '.join([*dict.fromkeys(named), *rest])}."


@lru_cache(maxsize=1024)
def _title(project: str, message_id: str, _edition: object) -> str:
    store = Store.of_project(project)
    for message in store.read(ids.day_of(message_id)).messages:
        if message.id == message_id and not message.is_forgotten:
            return plain_title(conversation_title(store, message) or message.body[:400])
    return ""
