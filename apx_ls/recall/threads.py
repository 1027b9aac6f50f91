"""Active threads: a line for each conversation that moved lately on another channel."""

from contextlib import closing
from itertools import islice

from apx_ls import clock
from apx_ls.db.find import find
from apx_ls.db.query import where
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.recall.history import is_said

_LATELY = 6 * 3_600_000
_MOST_READ = 2000
_MOST_LINES = 8


def active_threads(
    log: Log, channel: str, session: str, global_channels: list[str]
) -> list[Message]:
    """The last thing said in each, newest first."""
    since = clock.now() - _LATELY
    queries = [(log.confined, where(since=since))]
    queries += [(log, where(since=since, channel=name)) for name in global_channels]
    latest: dict[str, Message] = {}
    for seen, query in queries:
        with closing(find(seen, query)) as found:
            for message in filter(is_said, islice(found, _MOST_READ)):
                if message.channel not in (channel, "subagent") and message.session != session:
                    latest.setdefault(message.thread or message.session, message)
    newest = sorted(latest.values(), key=lambda message: message.time, reverse=True)
    return newest[:_MOST_LINES]


def origin(message: Message) -> str:
    """Where, when and by whom it was said, on one line."""
    who = " to ".join(filter(None, (message.author, message.recipient)))
    return " ".join(f"{message.channel}, {clock.local(message.time)}, {who}".split())[:200]
