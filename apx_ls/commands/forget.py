"""`apx.forget`: remove a message, a conversation or a text from all that we keep."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from apx_ls import clock
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import locate
from apx_ls.errors import ApxError, BadArgument, Cancelled, explain
from apx_ls.forget import overwrite, targets
from apx_ls.forget.copies import Copies, drop_derived_data, remove
from apx_ls.forget.restored import note_all_checked
from apx_ls.forget.text import TextToForget
from apx_ls.home import forgotten
from apx_ls.home.identity import folder_name
from apx_ls.home.paths import apx_home
from apx_ls.home.settings import Settings
from apx_ls.log.message import Message, text_of
from apx_ls.log.store import Store
from apx_ls.secrets.masking import mask_title
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views import files
from apx_ls.views.escape import counted, one_line

_MOST_LISTED = 20
_SHOWN_WHOLE = 24


@light_dataclass
class Arguments:
    message: str | None = argument(
        "A message's id.", default=None, metavar="MESSAGE_ID", positional=True
    )
    session: str | None = argument(
        "A whole conversation, with its subagents.", default=None, metavar="ID"
    )
    text: str | None = argument("One text, wherever it occurs.", default=None)
    notes: bool = argument("Take the text out of the notes too.", default=False)
    confirm: bool = argument("Do not ask.", default=False, flags=("-y", "--yes"))


class Answer(TypedDict):
    forgotten: list[str]
    """The messages that were blanked, or that held the text."""
    remains: list[str]
    """The files that still hold it, and are not ours to change."""
    report: list[str]


class _Unfinished(list[str]):
    """What is left to do. One part that fails does not stop the others."""

    @contextmanager
    def trying(self, part: str) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except (ApxError, OSError) as error:
            self.append(f"{part}: {explain(error).rstrip('.')}.")


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    given = [bool(arguments.message), bool(arguments.session), arguments.text is not None]
    if given.count(True) != 1:
        raise BadArgument("message", "give either a message, a session or a text")
    note_all_checked([*call.log.visible_stores, *call.log.other_stores])
    if arguments.text is not None:
        return _forget_text(call, TextToForget.given(arguments.text), arguments)
    if arguments.notes:
        raise BadArgument("notes", "goes with a text; retire a note that a message led to")
    return _forget_messages(call, arguments)


def _forget_messages(call: Call, arguments: Arguments) -> Result[Answer]:
    titled: targets.ByStore = {}
    if arguments.message:
        store, message = locate(call.log, arguments.message, "message")
        chosen = targets.with_summaries(call.log, store, message)
        titled = targets.with_copies(call.log, targets.titled_after(call.log, store, message))
    elif not (chosen := targets.conversation(call.log, arguments.session or "")):
        raise BadArgument("session", "no conversation has this name; `apx-ls sessions` lists them")
    messages = [each for found in chosen.values() for each in found]
    if not arguments.confirm:
        _confirm(call, _question(call, arguments, messages))
    by_store = targets.with_copies(call.log, chosen)
    sessions = targets.session_ids(messages) if arguments.session else set()
    copies, left, blanked = Copies(call.project, messages, None), _Unfinished(), []
    stores = [*by_store, *titled]
    drop_derived_data(call.project, stores)  # It makes room on a full disk.
    with left.trying("Capture may still log more of it"):
        if arguments.session:
            forgotten.add_sessions(sorted(sessions), clock.now())
        else:
            forgotten.add_untitled(message.session, message.time)
    try:
        for store, found in titled.items():
            with left.trying(f"Its title is still in {folder_name(store.folder)}"):
                overwrite.drop_titles(store, found)
        for store, found in by_store.items():
            with left.trying(f"It is still in {folder_name(store.folder)}"):
                blanked += overwrite.blank_messages(store, found, sessions)
    finally:
        exports = _remove_copies(call, copies, stores, left)
    blanked = list(dict.fromkeys(blanked))
    done = f"Forgot {counted(len(blanked), 'message')} in the log, the index and the views."
    runtimes = {each.origin.runtime for each in messages}
    return _answer(blanked, [done], _remains(call, copies, exports, runtimes), left)


def _forget_text(call: Call, text: TextToForget, arguments: Arguments) -> Result[Answer]:
    stores = [*call.log.visible_stores, *call.log.other_stores]
    if not arguments.confirm:
        count = len({each.id for store in stores for each in overwrite.holding(store, text)})
        where = counted(count, "message")
        _confirm(call, f"Forget {_quoted(text)} in {where}, and never log it again?")
    left, changed, messages = _Unfinished(), [], []
    with left.trying("It may still be logged again"):
        forgotten.add_texts(text.spellings)  # First, so that no writer brings it back behind us.
    try:
        for number, store in enumerate(stores):
            call.frontend.progress("Forgetting", number / len(stores))
            with left.trying(f"It is still in {folder_name(store.folder)}"):
                for found in overwrite.erase_text(store, text):
                    if store not in changed:
                        # After a crash, a second run could not tell that this store had it.
                        drop_derived_data(call.project, [store])
                        changed.append(store)
                    messages += found
    finally:
        copies = Copies(call.project, messages, text)
        exports = _remove_copies(call, copies, changed, left)
    held = list(dict.fromkeys(each.id for each in messages))
    said = [f"Forgot the text in {counted(len(held), 'message')}, and will not log it again."]

    def erase_from_notes() -> str:
        count = counted(copies.erase_from_notes(), "file")
        return f"Took the text out of {count} of notes. Git's history may still hold it."

    if (notes := copies.notes()) and arguments.notes:
        with left.trying("It is still in the notes"):
            said.append(erase_from_notes())
    elif notes and not left:
        question = f"The text is also in {counted(len(notes), 'file')} of notes. Take it out?"
        if arguments.confirm:
            said.append("It is hidden where a note has it; --notes takes it out of the file.")
        else:
            call.frontend.offer(question, "Take it out", "Leave it", erase_from_notes)
    return _answer(held, said, _remains(call, copies, exports, None), left)


def _quoted(text: TextToForget) -> str:
    """Enough to tell which it is. Editors keep their questions, so not all of a key."""
    whole = text.spellings[0].decode()
    shown = whole if len(whole) <= _SHOWN_WHOLE else f"{whole[:12]}…{whole[-6:]}"
    return f"“{one_line(shown, 60)}” ({counted(len(whole), 'character')})"


def _question(call: Call, arguments: Arguments, messages: list[Message]) -> str:
    first = messages[0]
    session = arguments.session or first.origin.parent_session or first.session
    title = one_line(mask_title(targets.title_of(call.log, session) or session), 60)
    count = counted(len({message.id for message in messages}), "message")
    if arguments.session:
        return f"Forget {count}, the whole conversation “{title}”?"
    words = one_line(first.body, 60)
    which = "" if words in ("", title) else f", “{words}”"
    summaries = " and the summary of it" if len(messages) > 1 else ""
    return f"Forget 1 message{which}{summaries}, from “{title}”?"


def _confirm(call: Call, question: str) -> None:
    if call.frontend.ask(f"{question} This cannot be undone.", ["Forget", "Keep"]) != "Forget":
        raise Cancelled("Nothing was forgotten. Answer Forget, or pass `confirm` (--yes).")


def _remove_copies(
    call: Call, copies: Copies, stores: list[Store], left: _Unfinished
) -> list[Path]:
    """Gives the exports that are not in the home, and so not ours to delete."""
    exports = copies.exports()
    elsewhere = [path for path in exports if not path.is_relative_to(apx_home())]
    stuck = drop_derived_data(call.project, stores)
    stuck += remove(path for path in exports if path not in elsewhere)
    stuck += remove(files.clear_views(lambda view: _is_of_another(call, view, copies)))
    left += [f"{folder_name(path)} could not be deleted." for path in stuck[:_MOST_LISTED]]
    with left.trying("The list of exports may still name it"):
        copies.unlist(elsewhere)
    with left.trying("Open editors may still show it"):
        forgotten.announce()
    return elsewhere


def _is_of_another(call: Call, view: Path, copies: Copies) -> bool:
    """Whether it shows another conversation, so that its name and command tell nothing."""
    command = files.command_of_view(view)
    if not command or command.command != "apx.chat" or command.arguments.get("query"):
        return False
    session = text_of(command.arguments.get("session"))
    with suppress(BadArgument):
        session = locate(call.log, text_of(command.arguments.get("around")), "around")[1].session
    return session not in {"", *copies.conversations} and not copies.text.is_in_name(view)


def _remains(
    call: Call, copies: Copies, exports: list[Path], runtimes: set[str] | None
) -> Iterator[tuple[str, Path]]:
    """The files that still hold it, each with what it is."""
    agents = [each for each in AGENTS.values() if runtimes is None or each.runtime in runtimes]
    sessions = Catalog.of(agents, call.project.root).files
    ours = {path for _, path, _ in Capturer(call.project, Settings()).ours(sessions)}
    for path, agent in sorted(sessions.items()):
        if copies.is_in_session_file(path, path in ours):
            yield f"{agent.runtime}'s session", Path(path)
    for agent in agents:
        around = {folder for home in agent.homes() for folder in (home, home.parent)}
        for history in sorted(folder / "history.jsonl" for folder in around):
            if copies.text.is_in_file(history):
                yield f"{agent.runtime}'s history of prompts", history
    yield from (("a note", path) for path in copies.notes())
    yield from (("an export", path) for path in exports)
    yield from (("APX's file", path) for path in copies.apx_files())


def _answer(
    ids: list[str], done: list[str], remains: Iterator[tuple[str, Path]], left: _Unfinished
) -> Result[Answer]:
    if left:
        again = "Fix the cause, then run the same command again to finish."
        raise ApxError(" ".join(["Forgetting did not finish.", *left, again]))
    listed = [(what, folder_name(path)) for what, path in dict.fromkeys(remains)]
    report = [
        " ".join(done),
        "An agent's own session file, or a copy that you made, is not changed. "
        "If it was a key, replace the key.",
        *(["Still in:"] if listed else []),
        *(f"  {path} ({what})" for what, path in listed[:_MOST_LISTED]),
    ]
    if listed[_MOST_LISTED:]:
        report.append(f"  and {len(listed) - _MOST_LISTED:,} more, which --json lists")
    return Result({"forgotten": ids, "remains": [path for _, path in listed], "report": report})
