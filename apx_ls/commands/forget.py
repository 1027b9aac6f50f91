"""`apx.forget`: remove a message, a conversation or a text from all that we keep."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.commands.call import Call, Result
from apx_ls.commands.remains import Remains
from apx_ls.errors import BadArgument, Cancelled
from apx_ls.home.id_holders import folder_name
from apx_ls.ledger import fingerprints
from apx_ls.ledger.erasing import Wording, erase, holding
from apx_ls.ledger.forgetting import forget
from apx_ls.ledger.message import Message
from apx_ls.search import families
from apx_ls.shapes import about
from apx_ls.views.inert import counted, one_line

_MOST_LISTED = 20


@frozen(kw_only=True)
class Arguments:
    message: str | None = field(
        default=None, metadata=about("A message's id.", metavar="MESSAGE_ID", positional=True)
    )
    session: str | None = field(
        default=None, metadata=about("A whole conversation, with its subagents.", metavar="ID")
    )
    text: str | None = field(default=None, metadata=about("One text, wherever it occurs."))
    confirm: bool = field(default=False, metadata=about("Do not ask.", flags=("-y", "--yes")))


class Answer(TypedDict):
    forgotten: list[str]
    """The messages that were blanked, or that held the text."""
    remains: list[str]
    """The files that still hold it, and are not ours to change."""
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    if [bool(arguments.message), bool(arguments.session), arguments.text is not None].count(
        True
    ) != 1:
        raise BadArgument("message", "give either a message, a session or a text")
    if arguments.text is not None:
        return _forget_text(call, Wording.asked_for(arguments.text), arguments.confirm)
    if arguments.message:
        store, message = call.log.locate(arguments.message, "message")
        chosen = families.with_summaries(call.log, store, message)
    elif not (chosen := families.conversation(call.log, arguments.session or "")):
        raise BadArgument("session", "no conversation has this name; `apx-ls sessions` lists them")
    messages = [message for found in chosen.values() for message in found]
    if not arguments.confirm:
        _confirm(call, _question(call, arguments, messages))
    by_store = families.with_copies(call.log, chosen)
    remains, forgotten = Remains(call.project, messages, None), []
    try:
        for store, found in by_store.items():
            forgotten += forget(store, found)
    except BaseException:
        if forgotten:
            remains.remove(list(by_store))
        raise
    remains.remove(list(by_store))
    forgotten = list(dict.fromkeys(forgotten))
    done = f"Forgot {counted(len(forgotten), 'message')} in the log, the index and the views."
    return _answer(forgotten, done, remains)


def _forget_text(call: Call, wording: Wording, confirmed: bool) -> Result[Answer]:
    stores = [*call.log.visible_stores, *call.log.other_stores]
    if not confirmed:
        count = len({message.id for store in stores for message in holding(store, wording)})
        _confirm(call, f"Forget this text in {counted(count, 'message')}, and never log it again?")
    # First, so that no writer brings it back behind us.
    fingerprints.store(wording.texts)
    changed, messages = [], []
    try:
        for done, store in enumerate(stores):
            call.front.progress("Forgetting", done / len(stores))
            for found in erase(store, wording):
                changed.append(store)
                messages += found
    finally:
        remains = Remains(call.project, messages, wording)
        remains.remove(changed)
    forgotten = list(dict.fromkeys(message.id for message in messages))
    said = f"Forgot the text in {counted(len(forgotten), 'message')}, and will not log it again."
    return _answer(forgotten, said, remains)


def _question(call: Call, arguments: Arguments, messages: list[Message]) -> str:
    first = messages[0]
    session = arguments.session or first.origin.parent_session or first.session
    title = one_line(families.title_of(call.log, session) or session, 60)
    count = counted(len({message.id for message in messages}), "message")
    if arguments.session:
        return f"Forget {count}, the whole conversation “{title}”?"
    words = one_line(first.body, 60)
    which = "" if words in ("", title) else f", “{words}”"
    summaries = " and the summary of it" if len(messages) > 1 else ""
    return f"Forget 1 message{which}{summaries}, from “{title}”?"


def _confirm(call: Call, question: str) -> None:
    if call.front.ask(f"{question} This cannot be undone.", ["Forget", "Keep"]) != "Forget":
        raise Cancelled("Nothing was forgotten. Answer Forget, or pass `confirm` (--yes).")


def _answer(forgotten: list[str], done: str, remains: Remains) -> Result[Answer]:
    left = [(what, folder_name(path)) for what, path in dict.fromkeys(remains.out_of_reach())]
    report = [
        done,
        "An agent's own session file, or a copy that you made, is not changed. "
        "If it was a key, replace the key.",
        *(["Still in:"] if left else []),
        *(f"  {path} ({what})" for what, path in left[:_MOST_LISTED]),
    ]
    if left[_MOST_LISTED:]:
        report.append(f"  and {len(left) - _MOST_LISTED:,} more, which --json lists")
    paths = [path for _, path in left]
    return Result({"forgotten": forgotten, "remains": paths, "report": report})
