"""Questions that an agent put through a tool, and what the person answered."""

from collections.abc import Iterable
from typing import Any

from apx_ls.capture.readers.draft import Draft


def hear_answers(draft: Draft, call_id: str, answers: Iterable[tuple[str, Any]], time: int) -> None:
    """Each question comes with its answer, which is a text or a list of choices."""
    for number, (question, answer) in enumerate(answers):
        choices = answer if isinstance(answer, list) else [answer]
        text = ", ".join(choice for choice in choices if type(choice) is str and choice)
        draft.hear(f"{call_id}:{number}", text, time + number, question)
