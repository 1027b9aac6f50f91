"""Claims of checked work that a reply's own trace does not back."""

from collections.abc import Iterator

from attrs import frozen

from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step
from apx_ls.steps import checks, wording

_MOST_CHARACTERS = 20_000
_BUT = "This claims checked work, but"
_CHECK = {
    "tests": "the tests",
    "types": "the type check",
    "lint": "the linter",
    "build": "the build",
    checks.ANY: "the check",
}


@frozen
class Unbacked:
    claim: str
    """The sentence, as it stands in the body."""
    reason: str
    step: int | None
    """The position in the trace of the failed check; None when no tool ran."""


def unbacked(message: Message) -> Unbacked | None:
    """The first such claim. `backing.without_backing` also hears the rest of the conversation."""
    return next((found for _, found in suspect_claims(message)), None)


def suspect_claims(message: Message) -> Iterator[tuple[str, Unbacked]]:
    """Each with its kind of check. Wherever there is doubt, there is none."""
    if not message.is_reply or len(message.body) > _MOST_CHARACTERS:
        return
    body = message.body.lower()
    if not any(cue in body for cue in wording.CUES):
        return
    trace = message.trace
    if trace is None or (trace and not checks.shows_failure(trace)):
        return
    judged = set()
    for sentence, plain in wording.sentences(message.body, claims_only=True):
        for kind in wording.claimed(plain):
            if kind not in judged and (found := _judge(sentence, kind, body, trace)):
                yield kind, found
            judged.add(kind)


def failed_earlier(claim: str, kind: str) -> Unbacked:
    return Unbacked(
        claim, f"{_BUT} the last run of {_CHECK[kind]} failed, in an earlier turn.", None
    )


def _judge(claim: str, kind: str, body: str, trace: list[Step]) -> Unbacked | None:
    # Any part of the reply can take a claim back.
    about = [clause for clause in wording.clauses(body) if wording.is_about(clause, kind)]
    if any(map(wording.DENIAL.search, about)):
        return None
    if not trace:
        own = not wording.HEARSAY.search(body)
        return Unbacked(claim, f"{_BUT} no tool ran in this turn.", None) if own else None
    step = checks.failed_run(trace, kind)
    if step is None or any(map(wording.admits_failure, about)):
        return None
    if kind == checks.ANY and wording.EXPECTED_FAILURE.search(claim.lower()):
        return None
    outcome = "was denied" if trace[step]["status"] == "denied" else "failed"
    return Unbacked(claim, f"{_BUT} the last run of {_CHECK[kind]} {outcome}.", step)
