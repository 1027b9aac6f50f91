"""An agent's permission requests, put to the person one at a time."""

import asyncio
import re
import threading
from concurrent.futures import Future
from contextlib import suppress

from acp.schema import AllowedOutcome, DeniedOutcome, PermissionOption, RequestPermissionResponse

from apx_ls.agents.caller import Person, Request
from apx_ls.agents.requests import question_about as question_about
from apx_ls.views.inert import one_line

# The least that can be granted comes first, where a hasty Enter lands.
_ORDER = {"allow_once": 0, "reject_once": 1, "allow_always": 2}
_SESSION = re.compile(r"\b(?:for|in|during) (?:this |the )?session\b", re.IGNORECASE)
_NOT_ALWAYS = ("copilot", "Always allow")


def truly_named(option: PermissionOption, agent: str) -> PermissionOption:
    """An agent keeps a grant for its session in memory, and it is started anew for each turn."""
    name = "Allow for this session" if (agent, option.name) == _NOT_ALWAYS else option.name
    return option.model_copy(update={"name": _SESSION.sub("for this turn", name)})


async def decide(
    person: Person, question: str, options: list[PermissionOption], withdrawn: asyncio.Event
) -> RequestPermissionResponse:
    ordered = sorted(options, key=lambda option: _ORDER.get(option.kind, len(_ORDER)))
    named: dict[str, PermissionOption] = {}
    for offered in ordered:
        name = one_line(offered.name)
        named[f"{name} ({offered.kind})" if name in named else name] = offered
    ending = asyncio.ensure_future(withdrawn.wait())
    asking = ending if withdrawn.is_set() else _asked(person, question, list(named))
    try:
        await asyncio.wait([asking, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        ending.cancel()
        if isinstance(question, Request):
            question.withdrawn.set()
    cancelled = DeniedOutcome(outcome="cancelled")
    if withdrawn.is_set():
        return RequestPermissionResponse(outcome=cancelled)
    chosen = named.get(str(asking.result()))
    # A silence must not become a standing rule, as `reject_always` would.
    option = chosen or next((each for each in ordered if each.kind == "reject_once"), None)
    return RequestPermissionResponse(
        outcome=AllowedOutcome(outcome="selected", option_id=option.option_id)
        if option
        else cancelled,
        field_meta=None if chosen else {"unanswered": True},
    )


def _asked(person: Person, question: str, options: list[str]) -> "asyncio.Future[object]":
    """On a daemon thread, since a question that is never answered must not delay the exit."""
    answer: Future[object] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        chosen = None
        with suppress(Exception):  # Whatever keeps the person from answering is a refusal.
            chosen = person.ask(question, options)
        answer.set_result(chosen)

    threading.Thread(target=ask, daemon=True).start()
    return asyncio.wrap_future(answer)
