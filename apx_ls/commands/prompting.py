"""The arguments and the result that exec, run and context share."""

from typing import Any, TypedDict

from apx_ls.apc.agents import Agent, find_agent, require_agent
from apx_ls.commands.arguments import is_agent, is_name
from apx_ls.commands.call import Call, Result
from apx_ls.log.message import Message, MessageJson
from apx_ls.recall.history import History, read_history
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import fence_for


def has_words(value: str) -> str | None:
    return None if value.strip() else "is empty"


def _is_timeout(value: float) -> str | None:
    return None if value > 0 else "must be more than 0 seconds"


def model_argument() -> Any:
    help = "The model's name at the endpoint."
    return argument(help, default=None, check=is_name, metavar="NAME")


def runtime_argument() -> Any:
    help = "claude-code, codex, gemini, opencode, …"
    return argument(help, default=None, check=is_agent, metavar="NAME")


def timeout_argument() -> Any:
    help = "Seconds of silence to allow (600)."
    return argument(help, default=None, check=_is_timeout, metavar="SECONDS")


@light_dataclass
class Selection:
    text: str
    path: str | None = None
    line: int | None = None


@light_dataclass
class Question:
    prompt: str = argument(check=has_words)
    agent: str | None = argument(
        "Ask as this agent of .apc/agents.",
        default=None,
        check=is_agent,
        flags=("-a", "--agent"),
        metavar="NAME",
    )
    session: str | None = argument(
        "Continue this conversation.", default=None, check=is_name, metavar="ID"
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
