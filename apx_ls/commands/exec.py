"""`apx.exec`: one quick call to a model."""

import os

from apx_ls.agents.ask import ask_model
from apx_ls.agents.model import Model, choose_model
from apx_ls.agents.programs import runtimes
from apx_ls.commands.call import Call, Result
from apx_ls.commands.prompting import Answer, Question, answered, model_argument
from apx_ls.errors import ApxError
from apx_ls.log.turn import Turn
from apx_ls.shapes import light_dataclass


@light_dataclass
class Arguments(Question):
    model: str | None = model_argument()


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    history, agent = arguments.conversation(call)
    model = _model(call, arguments.model or (agent.model if agent else None))
    turn = Turn(
        prompt=arguments.words(call),
        agent=agent.slug if agent else None,
        session=arguments.session or f"exec-{os.urandom(5).hex()}",
    )
    return answered(ask_model(call, turn, agent, history, model))


def _model(call: Call, wanted: str | None) -> Model:
    try:
        return choose_model(call.settings.model, wanted)
    except ApxError as error:
        installed = next(filter(None, runtimes(call.settings).values()), None)
        if not (installed and error.data):
            raise
        way_out = f"Or ask {installed.name}, which is installed, with `apx-ls run`."
        raise ApxError(f"{error} {way_out}", **error.data) from None
