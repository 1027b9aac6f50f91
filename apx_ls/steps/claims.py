"""Claims of checked work that a reply's own trace does not back.

A check is known by its program or target (`pytest`, `npm.cmd run lint`), in a POSIX shell,
PowerShell or cmd. It failed if its output says so, or if it ends a failed command in which no other
check reports a failure. A reply is passed over if:
- its trace was not recorded, or the run's outcome is unknown and its output shows no failure;
- tools ran but none was that check, or a later step or subagent may have run it again;
- no tool ran, and a person or subagent has said since the last run that something passed;
- it denies the check, admits a failure, plans, hopes, asks, instructs, quotes, drafts, reports,
  speaks of an earlier turn, or uses the words in another sense;
- it is not in English, or is over 20,000 characters.
"""

import re
from collections.abc import Iterator

from attrs import frozen

from apx_ls import lazily
from apx_ls.log.message import Message
from apx_ls.log.steps import Step
from apx_ls.steps import checks
from apx_ls.steps.checks import ANY, NAMES, kinds_named

_GOOD = (
    r"(?:pass(?:es|ed|ing)?|green|clean(?:ly)?|succeed(?:s|ed)?|(?:completed )?successful(?:ly)?"
    r"|happy|✅|✓|✔)(?![\w-])"
    # "The test passes a mock" is another sense of the word.
    r"(?=\s*(?:$|[^\w\s-]|- |\d+ ?(?:/|of))| (?:and|but|so|with|without|now|again|\w+ly|on|too"
    r"|in(?! an? )|for|after|as|across|along|under|against|here|fine|end|unchanged)\b)"
)
_COUNT = r"(?: ?[:(|,—–-]? ?(?:all )?(?:\d+(?: ?/ ?\d+| of \d+)?\)?)?)"
_PLACE = r"(?: (?:in|for|under) (?:the )?\S+(?: \w+)?)?"
_NOTHING_WRONG = r"(?:no|zero|0|without(?: any)?) (?:\w+ )?(?:errors|issues|failures|warnings)"
_TESTS = rf"\b(?:{NAMES['tests']})\b"
_CUES = (
    *("pass", "green", "clean", "succe", "verified", "tested", "confirmed", "checks"),
    *("fine", "happy", "✅", "✓", "✔", " errors", " issues", " failures", " warnings"),
)
"""Every claim holds one of these."""
_STYLE = lazily.pattern(r"^(?:types|tests?|specs?) (?:is|are) (?:now )?clean$")
_CLAUSE = lazily.pattern(r"; |[—–]| - |, (?:and|but|so) |\. ")
_PHRASE = lazily.pattern(r"[,:(]| and | but ")
_QUOTED = lazily.pattern(r'"[^"]*"|“[^”]*”|(?<!\w)\'[^\']*\'(?!\w)|`[^`]* (?:pass|verif)[^`]*`')
_SENTENCE = lazily.pattern(r"\S.*?(?:[.!?]+[*_]*(?=\s|$)|$)")
_DENIAL = lazily.pattern(
    r"(?:n't|\bnot|\bnever|\bcannot|\bunable to|\bwithout|\bno way to)(?: \w+){0,3} "
    r"(?:re-?)?(?:run|ran|running|test|tested|verif\w+|execut\w+|compiled?|confirm\w*|checked)\b"
    r"|\bun(?:tested|verified)\b|\bno (?:\w+ )?access\b"
)
_PAST_FAILURE = lazily.pattern(
    r"\b(?:no|zero|0|without|no longer|previously|formerly|was|were|had|used to|fix(?:e[sd])?)"
    r"(?: [\w-]+){0,2} fail\w*|\b(?:no|zero|0|nothing|fixed)(?: [\w-]+){0,2} remain\w*"
    r"|\bfail\w*(?: (?!not\b)[\w-]+){0,2} (?:is|are|was|were|ha(?:s|ve) been)(?: now| all)?"
    r" (?:fixed|resolved|gone)\b"
    # It says that a thing is as it was, and not that a fault is left.
    r"|\bremains? (?:an?(?! (?:\w+ )?(?:problem|issue|bug|error|fail))|the same|unchanged|intact"
    r"|untouched|green|valid|compatible)\b"
)
"""What only sounds like an admission."""
_MOST_CHARACTERS = 20_000
_BUT = "This claims checked work, but"
_CHECK = {
    "tests": "the tests",
    "types": "the type check",
    "lint": "the linter",
    "build": "the build",
    checks.ANY: "the check",
}


def _any_of(words: str) -> str:
    """A pattern for whole words from a list, in which `_` stands for a space."""
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_LINK = _any_of("is are now all still both have has also again r[ua]ns? c[ao]mes? back and")
_OUTCOME = (
    rf"(?: check| step| \.\S*| -\S+)?{_PLACE}{_COUNT}(?: ?{_LINK})* ?{_GOOD}"
    rf"|(?: check)? (?:now )?(?:reports|shows|found|ran with) {_NOTHING_WRONG}"
)
_OTHER_WORDINGS = {
    "tests": [
        rf"\b(?:(?:re-?)?ran|by running)\b.{{0,60}}{_TESTS}.{{0,60}}?(?<!\w){_GOOD}",
        rf"\bi(?:'ve run| ran)\b.{{0,40}}\b(?:tests|suite) with {_NOTHING_WRONG}",
        r"\bpasses (?:all|every|the (?:full|whole|entire)) (?:\w+ ){0,3}(?:tests?|suite)\b",
        rf"\ball \d+ (?:of them |examples |cases )?(?:{_LINK} )*pass(?:ed|ing)?\b",
        r"^\W*\d+ passed\b",
    ],
    "types": [
        r"\btype-?checks (?:cleanly|fine|now)\b",
        r"^\W*(?:no|zero) type(?:script)? errors(?: remain\w*)?\W*$",
    ],
    "lint": [r"^\W*no lint(?:er|ing)? (?:errors|warnings)(?: remain)?\W*$"],
    "build": [
        rf"\b(?:builds|built|compile[sd]) (?:cleanly|fine|successfully|(?:with )?{_NOTHING_WRONG})"
    ],
    ANY: [
        rf"\b(?:all checks|ci|everything|^all(?= green))(?: {_LINK})* (?!clean|succe){_GOOD}",
        r"\b(?:fixed|done|is in|implemented|resolved|applied),? (?:and|&) (?:verified|tested)\b",
        r"\bi(?:'ve| have)?(?: also| just| \w+ly| .{1,80} and)? (?:verified|tested)\b",
        r"^\W*(?:verified|tested)(?:\W*$|:| (?:and|locally|manually|that|it|the|end|working)\b)",
        r"\b(?:fix|change|patch|this|it) (?:is|has been|was) (?:\w+ly )?(?:verified|tested)\W*$",
        r"\bi(?:'ve| have)? confirmed (?:the fix|it) (?:by running|with the test)",
        r"\bi\b.{0,120} confirmed (?:that )?(?:it|the \w+) (?:no longer|is gone|is fixed)",
        r"\bconfirmed (?:that )?(?:(?:it|the \w+|everything) (?:now )?works|working)\b",
    ],
}
_CLAIMS = [
    *((kind, lazily.pattern(rf"\b(?:{names})(?:{_OUTCOME})")) for kind, names in NAMES.items()),
    *(
        (kind, lazily.pattern(rf"^[-\s]*[✅✓✔] ?(?:\w+ )?(?:{names})(?: \(\d.*\))?$"))
        for kind, names in NAMES.items()
    ),
    *(
        (kind, lazily.pattern(one))
        for kind, wordings in _OTHER_WORDINGS.items()
        for one in wordings
    ),
]

_OPENING = lazily.pattern(
    r"\W*(?:(?:then|first|next|please|just|now),? )?"
    + _any_of("""if once when whenever unless until assuming suppose say imagine after_you
        before run re-?run make ensure check verify confirm try apply keep wait let let's to
        for_example ideally normally usually typically in_general given provided as_long_as goal
        todo expected add use keep write per now_that""")
)
# These reach over "and" to the end of the sentence; those of _UNREAL only to the end of a clause.
_PLANNED = lazily.pattern(
    r"'(?:ll|d)\b|"
    + _any_of("""should would will could can may might must plan intend\\w* going_to about_to
        next want\\w* needs? try trying let_me then_(?:re-?run|run|check|confirm|verify)
        suggest\\w* recommend\\w* propos\\w+ goal aim criteri\\w+ definition""")
)
_UNREAL = lazily.pattern(
    _any_of("""if once until unless whether sure ensur\\w+ expect\\w* hope\\w* assum\\w+ think
        believe guess probably likely presumably apparently supposedly seems?
        (?:looks|sounds)_like confirm verify appears? (?:old|original)_code so_that
        to_(?:get|make|see|confirm|verify|check|keep|have) says? said claim\\w*
        report(?:s|ed)_that mention\\w* wrote told according means? glad hear
        you(?!_(?:asked|requested|reported)) your(?!_(?:tests?|suite|build)\\b) requires?""")
)
_NEGATED_OR_GENERAL = lazily.pattern(
    r"n't\b|"
    + _any_of("""not no never none neither nor cannot without when whenever before only some
        most why how where which while because since although though even a an any such flaky so
        makes? previously originally used_to keeps? after
        (?<!confirmed.)(?<!verified.)(?<=.)that""")
)
_QUALIFIED = lazily.pattern(
    r"^\w*\s*(?:is|does|means?|isn't|doesn't)\b|"
    + _any_of("""if when whenever once unless until because only before even regardless whether
        despite should would will by_(?:reading|inspect\\w+|hand|eye|tracing|reasoning|looking)
        mentally in_my_head on_paper accident\\w* vacuously trivially sometimes for_you
        (?:on|in)_your usually often on_main on_master yesterday earlier previously last_\\w+
        nothing wrong""")
)
_DISOWNED = lazily.pattern(
    _any_of("""but_(?:they_|it_)?(?:fails?|not_in) says said claim(?:s|ed) according per_the
        i_(?:think|hope) presumably apparently in_theory was_(?:wrong|false|premature)""")
)
_NOT_ITS_OWN = lazily.pattern(
    _any_of("""plan next steps? criteria checklist to-?do done_when definition goals? before
        should will example template draft message description changelog notes wording
        translation requirements? gate workflow rules? success expected says? said wrote
        reports? reads you your once if""")
)
_HEARSAY = lazily.pattern(
    _any_of("""earlier recap so_far
        (?:previous|last|prior)_(?:turn|run|message|session|reply|step)
        as_(?:i_)?(?:said|mentioned|noted|reported) you_(?:pasted|shared|posted|sent|ran|said)
        (?:your|that|this)_(?:log|output|run|screenshot|paste) (?:log|output)_(?:shows|says)
        (?:glad|good|great)_(?:to_hear|news|it|that) from_the_(?:log|output) already_ran
        ran_(?:them_|it_)?(?:above|before) draft template commit_message pr_description
        (?:nice|great|good)_(?:work|job) thanks_for_(?:confirming|running|checking) screenshot""")
)
_FAILURE = lazily.pattern(
    _any_of("""fail\\w* red flak\\w+ broken pre-?existing unrelated except apart_from aside_from
        other_than timed_out remain(?:s|ing)? [1-9]\\d*_(?:\\w+_)?errors? errors?_(?:out|in)
        errored non-?zero exit(?:s|ed)? denied complains in_ci on_ci""")
)
_EXPECTED_FAILURE = lazily.pattern(_any_of(r"reject\w* refus\w+ raises? 40\d gone no_longer"))


def sentences(body: str, *, claims_only: bool = False) -> Iterator[tuple[str, str]]:
    """The reply's own sentences: each as it stands, and plain, in lower case."""
    fenced = muted = False
    for line in body.splitlines():
        text = line.strip()
        if text.startswith(("```", "~~~")):
            fenced, muted = not fenced, False
        elif text and not (fenced or text.startswith((">", "- [ ]", "* [ ]"))):
            idle = muted or (claims_only and not any(map(text.lower().__contains__, _CUES)))
            for found in () if idle else _SENTENCE.finditer(text[:2000]):
                plain = _QUOTED.sub("…", found[0].replace("’", "'").lower())
                yield found[0], re.sub(r"[`*]", "", plain)
            if text.startswith("#") or text.rstrip("*").endswith(":"):
                # What follows is a plan, a draft or someone else's words, up to the next heading.
                lead_in = text.lower().rpartition(". ")[2]
                muted = bool(_NOT_ITS_OWN.search(lead_in))


def clauses(text: str) -> list[str]:
    return [part for line in text.replace("’", "'").splitlines() for part in _CLAUSE.split(line)]


def claimed(sentence: str) -> list[str]:
    """The kinds of check that a plain sentence states, as a fact, to have passed."""
    if "?" in sentence or not any(cue in sentence for cue in _CUES) or _OPENING.match(sentence):
        return []
    return [
        kind
        for kind, pattern in _CLAIMS
        if (found := pattern.search(sentence)) and _is_asserted(sentence, found)
    ]


def admits_failure(sentence: str) -> bool:
    return bool(_FAILURE.search(_PAST_FAILURE.sub("", sentence)))


def _is_about(sentence: str, kind: str) -> bool:
    """Whether a sentence can concern that check, and not only others."""
    named = kinds_named(sentence)
    return kind == ANY or kind in named or not named


def _is_asserted(sentence: str, claim: re.Match[str]) -> bool:
    clause = _CLAUSE.split(sentence[: claim.start()])[-1]
    rest = _PHRASE.split(_CLAUSE.split(sentence[claim.end() :])[0])[0]
    return not (
        _PLANNED.search(re.split("[;—–]", sentence[: claim.end()])[-1])
        or _UNREAL.search(clause + claim[0])
        or _NEGATED_OR_GENERAL.search(_PHRASE.split(clause)[-1])
        or re.search(r"n't\b|\b(?:not|none|but|only|fail(?:s|ed|ing))\b", claim[0])
        or _QUALIFIED.search(rest)
        or _NOT_ITS_OWN.search(sentence[: claim.start()].rpartition(": ")[0])
        or _DISOWNED.search(sentence, claim.end())
        or _STYLE.search(claim[0])
    )


@frozen
class Unbacked:
    claim: str
    """The sentence, as it stands in the body."""
    reason: str
    step: int | None
    """The position in the trace of the failed check; None when no tool ran."""


def suspect_claims(message: Message) -> Iterator[tuple[str, Unbacked]]:
    """Each with its kind of check. Wherever there is doubt, there is none."""
    if not message.is_reply or len(message.body) > _MOST_CHARACTERS:
        return
    body = message.body.lower()
    if not any(cue in body for cue in _CUES):
        return
    trace = message.trace
    if trace is None or (trace and not checks.shows_failure(trace)):
        return
    judged = set()
    for sentence, plain in sentences(message.body, claims_only=True):
        for kind in claimed(plain):
            if kind not in judged and (found := _judge(sentence, kind, body, trace)):
                yield kind, found
            judged.add(kind)


def failed_earlier(claim: str, kind: str) -> Unbacked:
    return Unbacked(
        claim, f"{_BUT} the last run of {_CHECK[kind]} failed, in an earlier turn.", None
    )


def _judge(claim: str, kind: str, body: str, trace: list[Step]) -> Unbacked | None:
    # Any part of the reply can take a claim back.
    about = [clause for clause in clauses(body) if _is_about(clause, kind)]
    if any(map(_DENIAL.search, about)):
        return None
    if not trace:
        own = not _HEARSAY.search(body)
        return Unbacked(claim, f"{_BUT} no tool ran in this turn.", None) if own else None
    step = checks.failed_run(trace, kind)
    if step is None or any(map(admits_failure, about)):
        return None
    if kind == checks.ANY and _EXPECTED_FAILURE.search(claim.lower()):
        return None
    outcome = "was denied" if trace[step]["status"] == "denied" else "failed"
    return Unbacked(claim, f"{_BUT} the last run of {_CHECK[kind]} {outcome}.", step)
