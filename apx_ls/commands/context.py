"""`apx.context`: what a prompt would carry, for an editor that calls a model itself."""

from typing import TypedDict

from apx_ls.commands.call import Call, Result
from apx_ls.commands.prompting import Question
from apx_ls.log.turn import Turn
from apx_ls.recall.context import briefing, build_context

Arguments = Question


class Answer(TypedDict):
    system: str
    history: list[dict[str, str]]
    recalled: list[str]
    timeout: float


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    history, agent = arguments.conversation(call)
    turn = Turn(prompt=arguments.words(call), agent=agent.slug if agent else None)
    # The editor may have logged the prompt already, and it sends that one itself.
    if history.speech and history.speech[-1].is_prompt and history.speech[-1].body == turn.prompt:
        history.speech.pop()
    built = build_context(call, turn, briefing(call.project, agent), history)
    return Result(
        {
            "system": built.system,
            "history": built.history,
            "recalled": built.recalled,
            "timeout": call.settings.model.timeout_seconds,
        }
    )
