"""`apx.run`: a turn with a real coding agent."""

from apx_ls.agents.ask import ask_runtime
from apx_ls.agents.programs import choose_program, runtime_name
from apx_ls.commands.call import Call, Result
from apx_ls.commands.prompting import Answer, Question, answered, runtime_argument, timeout_argument
from apx_ls.log.turn import Turn
from apx_ls.shapes import light_dataclass


@light_dataclass
class Arguments(Question):
    runtime: str | None = runtime_argument()
    timeout: float | None = timeout_argument()


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    history, agent = arguments.conversation(call)
    wanted = arguments.runtime or runtime_name(call.settings, history.last("runtime"))
    program = choose_program(call.settings, wanted)
    turn = Turn(
        prompt=arguments.words(call),
        agent=agent.slug if agent else None,
        session=arguments.session,
    )
    return answered(ask_runtime(call, turn, agent, history, program, arguments.timeout))
