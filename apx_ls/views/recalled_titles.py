"""What was recalled for a prompt, by title. A reply stores only ids, so that `forget` holds."""

from collections.abc import Mapping

from apx_ls.db.find import Source, messages_named
from apx_ls.db.sessions import titles_of
from apx_ls.ledger import ids
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.views.inert import counted, label
from apx_ls.views.labels import plain_title

_NOTE = "note:"
_LAST_REPLIES = 10
_MOST_NAMED = 12


def recalled_titles(messages: list[Message]) -> dict[str, str]:
    """For each message that the latest of these recalled, the title of its conversation."""
    replies = [each for each in messages if each.owner and each.recalled][-_LAST_REPLIES:]
    sources = {owner: Source(Store.of_project(owner)) for owner in {it.owner for it in replies}}
    return {
        name: _title(sources[reply.owner], name)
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


def _title(source: Source, message_id: str) -> str:
    message = next(iter(messages_named(source, [message_id])), None)
    if message is None or message.is_forgotten:
        return ""
    return plain_title(titles_of(source, [message.session]).get(message.session, ""))
