"""The arguments and the result that exec, run and context share."""

from typing import Any, TypedDict

from attrs import Attribute, field, frozen

from apx_ls.apc.agents import Agent, find_agent, require_agent
from apx_ls.commands.arguments import is_agent, is_name
from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.log.message import Message, MessageJson
from apx_ls.recall.history import History, read_history
from apx_ls.shapes import about
from apx_ls.views.escape import fence_for

MODEL = about("The model's name at the endpoint.", metavar="NAME")
RUNTIME = about("claude-code, codex, gemini, opencode, …", metavar="NAME")
TIMEOUT = about("Seconds of silence to allow (600).", metavar="SECONDS")


def has_words(_: Any, attribute: "Attribute[str]", value: str) -> None:
    if not value.strip():
        raise BadArgument(attribute.name, "is empty")


def is_timeout(_: Any, attribute: "Attribute[Any]", value: float | None) -> None:
    if value is not None and not value > 0:
        raise BadArgument(attribute.name, "must be more than 0 seconds")


@frozen(kw_only=True)
class Selection:
    text: str
    path: str | None = None
    line: int | None = None


@frozen(kw_only=True)
class Question:
    prompt: str = field(validator=has_words)
    agent: str | None = field(
        default=None,
        validator=is_agent,
        metadata=about(
            "Ask as this agent of .apc/agents.", flags=("-a", "--agent"), metavar="NAME"
        ),
    )
    session: str | None = field(
        default=None, validator=is_name, metadata=about("Continue this conversation.", metavar="ID")
    )
    selection: Selection | None = None

    def words(self, call: Call) -> str:
        """The prompt, then what the person pointed at."""
        chosen = self.selection
        if chosen is None or not chosen.text.strip():
            return self.prompt
        fence = fence_for(chosen.text, least=3)
        source = f"From {call.project.relative(chosen.path)}" if chosen.path else ""
        if source:
            source += f", line {chosen.line}:\n" if chosen.line else ":\n"
        return f"{self.prompt}\n\n{source}{fence}\n{chosen.text.rstrip()}\n{fence}"

    def conversation(self, call: Call) -> tuple[History, Agent | None]:
        """Its history, and the agent that was named or, failing that, last answered in it."""
        history = read_history(call.log, self.session) if self.session else History()
        if self.agent:
            return history, require_agent(call.project, self.agent)
        return history, find_agent(call.project, history.last("agent"))


class Answer(TypedDict):
    message: MessageJson
    session: str


def answered(reply: Message) -> Result[Answer]:
    return Result({"message": reply.as_json(), "session": reply.session})
