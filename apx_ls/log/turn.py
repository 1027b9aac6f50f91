"""A turn: a prompt and its outcome, as every route hands it to the log."""

from typing import Any, Literal, NamedTuple

from attrs import Factory, define

from apx_ls.log.steps import Step

Status = Literal["ok", "failed", "cancelled"]


class Interjection(NamedTuple):
    """What a person said while the agent worked, without starting another turn."""

    key: str
    """Tells it from the turn's others, and is the same in every copy of the turn."""
    text: str
    time: int
    asked: str = ""
    """The agent's question that it answers."""


@define(kw_only=True)
class Turn:
    prompt: str | None = None
    reply: str | None = None
    """None, with status `ok`, while the prompt is still waiting."""
    status: Status = "ok"
    error: str | None = None
    """Why it failed."""
    trace: list[Step] | None = None
    """`[]` when no tool ran, None when nothing recorded them."""
    interim: list[str] = Factory(list)
    """What the agent said on the way. It can be found, and is never replayed."""
    interim_at: list[int] = Factory(list)
    """For each of those, how many steps came before it."""
    interjections: list[Interjection] = Factory(list)

    agent: str | None = None
    sender: str | None = None
    """The agent that asked, when no person did."""
    runtime: str | None = None
    channel: str | None = None
    session: str | None = None
    parent_session: str | None = None
    """Makes it a subagent's turn, inside that conversation."""
    branch: str | None = None
    title: str | None = None
    """The name that the agent or the user gave to the conversation."""

    model: str | None = None
    usage: dict[str, Any] | None = None
    """`input_tokens`, cached ones included, and `output_tokens`; `usage.stored` adds the rest."""
    time: int | None = None
    """When the prompt was given, in milliseconds; now if None."""
    dated: bool = True
    """False if `time` is a guess, which may differ each time that the turn is offered."""
    reply_time: int | None = None
    key: str | None = None
    """Names the turn, so that its halves can arrive apart, and more than once."""
    follows: tuple[str, int] | None = None
    """The key and time of the turn that set it off. What was forgotten with that stays so."""
    withdrawn: bool = False
    """It is no turn, though an earlier reader may have logged it as one."""
    misfiled_under: str | None = None
    """The session that an earlier reader took it to be in."""
    meta: dict[str, Any] = Factory(dict)
    """More fields for both rows."""
    reply_meta: dict[str, Any] = Factory(dict)

    @property
    def finished(self) -> bool:
        return self.reply is not None or self.status != "ok"

    @property
    def responder(self) -> str:
        return self.agent or self.runtime or "assistant"
