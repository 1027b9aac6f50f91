"""The end of a view while its last turn runs: the words so far, a request, and a way to stop."""

from attrs import Factory, define

from apx_ls.agents.caller import Request
from apx_ls.views.escape import fence_for, indented, label, shown_lines
from apx_ls.views.page import Offer, Page
from apx_ls.views.transcript import WAITING

_YOUR_TURN = "_Waiting for your answer._"


@define
class RunningTurn:
    """What only the process that runs the turn knows of it."""

    author: str = ""
    words: str = ""
    doing: str = ""
    request: Request | None = None
    answers: list[Offer] = Factory(list)


def draw_running_turn(page: Page, awaited: set[str], turn: RunningTurn) -> None:
    """`awaited`: the ids of the prompts that some process is answering."""
    running = [message for message in page.messages if message.id in awaited]
    stop = [Offer("Stop", {"session": each.session}, "apx.cancel") for each in running[-1:]]
    if len(running) == page.lines.count(WAITING) == 1:  # Offers go by the text of their line.
        page.offers[WAITING] = stop
    if page.lines[-2:] != [WAITING, ""]:
        return
    if turn.words.strip():
        heading = f"## {label(turn.author)} · answering…"
        page.lines[-2:] = [heading, "", *indented(shown_lines(turn.words.rstrip())), ""]
        page.offers[heading] = stop
    elif turn.request:
        del page.lines[-2:]
    if request := turn.request:
        fence = fence_for(request.detail, least=3)
        detail = [fence + request.language, *shown_lines(request.detail), fence]
        page.lines += [request_heading(request), "", *indented(detail), "", _YOUR_TURN]
        page.offers[_YOUR_TURN] = page.offers[request_heading(request)] = turn.answers + stop
    elif turn.doing:
        page.lines.append(f"_{label(turn.doing, 200)}…_")


def request_heading(request: Request) -> str:
    return f"## {label(request.subject, 200)}"
