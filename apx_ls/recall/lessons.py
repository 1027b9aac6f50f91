"""What is worth a note: people's corrections, and the failures that agents keep running into."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from apx_ls.apc.notes import Note
from apx_ls.db.find import find, find_rows, sources_for
from apx_ls.db.query import Query
from apx_ls.db.text import fold, whole_word
from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.steps import Step
from apx_ls.recall.ranking import words_in
from apx_ls.steps.changes import work_in
from apx_ls.steps.paths import file_name
from apx_ls.steps.shell import statements

_LONGEST = 400
"""Of a correction. What is longer is a new task, or was pasted."""
_ALIKE, _NEAR = 0.7, 0.3
"""Shares of words, by their rarity: of a clause that its repetition has, and the other way."""
_CLAUSE_END = re.compile(r"(?<=[.!?,;)])\s+|\s+-\s+|\s+(?=\()|\n|(?<=[\u3002\uff0c\uff1f])")
_WORDINGS = {
    r"(?:^\W*|please |let's |and )(?:don'?t|do not|never|always|prefer|avoid)\b(?! worry| mind)": 3,
    r"\bdid(?: not|n't) (?:say|ask)|\bi told you": 3,
    r"(?:^\W*|please |let's |and )(?:use|remember|make sure)\b|\bwe are in\b": 2,
    r"\b(?:please|first|instead)\b": 1.5,
}
"""How much a clause sounds like a rule."""
_CHAT = frozenset(
    words_in("ok okay yes yeah oh ah hmm wait sorry continue go going keep let make sure")
)

_LEAST_SESSIONS = 3
_USAGE = re.compile(
    r"(?:unknown|unrecognized|invalid|illegal|unexpected|no such) (?:json )?"
    r"(?:flag|option|argument|command|field|switch)|command not found|is not a git command"
    r"|HTTP (?:40[45]|422)|no matches found|missing script|no rule to make target"
    r"|^(?:error|fatal): cannot |operation not permitted|(?:resolve|connect to) host",
    re.IGNORECASE,
)
"""A command was used wrongly, or cannot work in this sandbox or network."""
_PLACE = r"(?P<path>[^\s:]+\.\w+):\d+(?::\d+)?: "
_LINTERS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"{_PLACE}(?P<text>(?:(?P<part>[\w-]+): )?.* \((?P<rule>(?!typecheck)[a-z]\w+)\))$",
        rf"{_PLACE}(?P<text>(?P<rule>[A-Z]+\d{{3,4}}):? .*)$",  # flake8, ruff and pylint
        r"^(?P<text>(?P<rule>[A-Z]+\d{3,4}) .*)\n +--> (?P<path>[^\s:]+)",  # ruff
        rf"{_PLACE}(?:error|warning): (?P<text>.* \[(?P<rule>[\w.-]+)\])$",  # mypy, clang-tidy
        r"^ +\d+:\d+ +error +(?P<text>.*\S  +(?P<rule>[\w@/-]+))$",  # ESLint
        r"(?P<path>[^\s:]+):\d+:\d+ (?P<text>(?P<rule>lint/[\w/]+)(?:.*━\n\n.*)?)",  # Biome
    )
]
_MAY_BE_LINT = re.compile(r":\d+[: ]")
_RULER = re.compile(r"(?: +FIXABLE)? *━+\s+\S ")
_PARTICULAR = re.compile(r"\S*[/*]\S*|\S*:\d+:|line \d+:")
_SILENCED = re.compile(r"nolint|noqa|ignore|-disable")
_MOST_TRIES, _SAME_COMMAND = 5, 0.6
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Correction(NamedTuple):
    message: Message
    repeats: list[Message]
    """One from each other conversation in which a person said much the same, shortest first."""


class _Clause(NamedTuple):
    message: Message
    text: str
    words: set[str]

    @property
    def is_negative(self) -> bool:
        return bool(re.search(r"(?i)\b(?:no|not|never|avoid|dont)\b|n['\u2019]t\b", self.text))


class Failure(NamedTuple):
    name: str
    """A linter's rule, or a usage error without what differs from one time to the next."""
    is_lint: bool
    command: str
    text: str
    fix: str
    """The command or the edit that then worked; empty if none was recorded."""
    messages: list[Message]
    """A reply from each conversation. The first has the command, the text and the fix."""


def corrections(log: Log, query: Query, notes: list[Note]) -> list[Correction]:
    """First those that recur and are worded as a rule."""
    rows = find_rows(sources_for(log, query), query.narrowed("is:correction", True), "messages.id")
    wanted = {name for _, (name,), _ in rows}
    said = [m for m in find(log, query.narrowed("from:me", True)) if _is_own_wording(m)]
    clauses = [
        _Clause(message, text, words)
        for message in said
        for text in _CLAUSE_END.split(message.body)
        if len(words := set(words_in(text)) - _CHAT) >= 2
    ]
    holders = defaultdict(list)
    for at, clause in enumerate(clauses):
        for word in clause.words:
            holders[word].append(at)
    weights = {word: math.log(1 + len(clauses) / len(each)) for word, each in holders.items()}

    def share(words: set[str], within: set[str]) -> float:
        whole = math.fsum(weights[word] for word in words)
        return math.fsum(weights[word] for word in words & within) / whole

    def repeats_of(clause: _Clause) -> list[Message]:
        """The shortest first."""
        counts = Counter(at for word in clause.words for at in holders[word])
        near = (clauses[at] for at in sorted(counts) if counts[at] > 1)
        alike = [it for it in near if share(clause.words, it.words) >= _ALIKE]
        alike = [it for it in alike if share(it.words, clause.words) >= _NEAR]
        agreeing = (it.message for it in alike if it.is_negative == clause.is_negative)
        return sorted(agreeing, key=lambda message: len(message.body))

    noted = [set(words_in(f"{note.title} {note.body}")) for note in notes]
    told = {note.message for note in notes}
    found = []
    for clause in (each for each in clauses if each.message.id in wanted):
        alike = repeats_of(clause)
        if clause.message.id in told or any(share(clause.words, it) >= _ALIKE for it in noted):
            found.append((math.inf, clause.message, alike))
        else:
            sessions = {each.session for each in alike}
            found.append((_worth(clause, len(sessions)), clause.message, alike))
    # What a note covers comes first, and so takes its repetitions with it.
    kept, done = [], set[str]()
    for worth, message, alike in sorted(found, key=lambda it: -it[0]):
        if worth < math.inf and message.id not in done:
            firsts = {message.session: message}
            for each in alike:
                firsts.setdefault(each.session, each)
            kept.append(Correction(message, list(firsts.values())[1:]))
        done.update(each.id for each in alike)
    return kept


def _is_own_wording(message: Message) -> bool:
    return len(message.body) <= _LONGEST and message.body[:1] != "/" and not message.is_rewound


def _worth(clause: _Clause, sessions: int) -> float:
    """A question or a long message is usually about the task in hand."""
    text = clause.text.lower().replace("\u2019", "'")
    wording = next((worth for each, worth in _WORDINGS.items() if re.search(each, text)), 0)
    body = clause.message.body
    return wording + min(math.log2(sessions), 2.5) - 2 * ("?" in body) - len(body) / _LONGEST


def failures(log: Log, query: Query, notes: list[Note]) -> list[Failure]:
    """Usage errors, then linters' rules; of each, those in most conversations first."""
    seen: dict[str, dict[str, Failure]] = defaultdict(dict)
    for reply in find(log, query.narrowed("is:failed", True)):
        session = reply.origin.parent_session or reply.session
        for failure in _failures_in(reply):
            known = seen[failure.name].get(session)
            if not known or _obscurity(failure) < _obscurity(known):
                seen[failure.name][session] = failure
    noted = [fold(f"{note.title}\n{note.body}") for note in notes]
    sources = {note.message for note in notes}
    found = []
    for by_session in seen.values():
        each = sorted(by_session.values(), key=_obscurity)
        failure = each[0]._replace(messages=[it.messages[0] for it in each])
        words = [whole_word(word) for word in re.findall(r"[\w-]+", fold(failure.name))]
        is_noted = any(all(word.search(note) for word in words) for note in noted) or (
            not failure.is_lint and any(message.id in sources for message in failure.messages)
        )
        if len(each) >= _LEAST_SESSIONS and not is_noted:
            found.append(failure)
    return sorted(found, key=lambda it: (it.is_lint, -len(it.messages)))


def _obscurity(failure: Failure) -> tuple[bool, bool, int]:
    """The shortest fix shows best what mattered, unless it only silences the linter."""
    return not failure.fix, bool(_SILENCED.search(failure.fix)), len(failure.fix + failure.command)


def _failures_in(reply: Message) -> Iterator[Failure]:
    trace, source = reply.trace or [], [reply.replace(trace=None)]
    runs = [(at, s["command"], _errors(s)) for at, s in enumerate(trace) if s.get("command")]
    for place, (at, command, errors) in enumerate(runs):
        for name, (text, path) in errors.items():
            if path is None and trace[at]["status"] != "failed":
                continue  # It printed a text that speaks of such an error.
            later = runs[place + 1 :]
            good = [r[:2] for r in later if name not in r[2] and trace[r[0]]["status"] == "ok"]
            if path is None:
                others = [other for _, other in good[:_MOST_TRIES] if other != command]
                fix = "".join(get_close_matches(command, others, 1, _SAME_COMMAND))
            else:
                is_alone = [each for _, each in errors.values()].count(path) == 1
                ends = (end for end, other in good if _programs(command) <= _programs(other))
                fix = _edit(trace[at : next(ends, at)], path) if is_alone else ""
            yield Failure(name, path is not None, command, text, fix, source)


def _errors(step: Step) -> dict[str, tuple[str, str | None]]:
    """By name, each one's text; and for a linter's, its file."""
    output = _COLOUR.sub("", "\n".join(strings_in(step["result"])))
    lines = [line.rstrip() for line in output.split("\n") if len(line) < 400]
    found: dict[str, tuple[str, str | None]] = {}
    for line in filter(_USAGE.search, lines[:6]):
        found[" ".join(_PARTICULAR.sub("", line).split())] = line.strip(), None
    output = "\n".join(
        lines if "-->" in output or "━" in output else filter(_MAY_BE_LINT.search, lines)
    )
    matches = {match.end(): match for each in _LINTERS[::-1] for match in each.finditer(output)}
    for match in matches.values():
        parts = match.groupdict("")
        name = f"{parts['rule']} {parts.get('part', '')}".strip()
        found.setdefault(name, (_RULER.sub(": ", match["text"]), parts.get("path", "")))
    return found


def _programs(command: str) -> set[tuple[str, ...]]:
    """Each with its subcommand. What a pipe leads to only filters."""
    own = (each for each in statements(command) if each.program != "cd" and not each.piped_from)
    return {(each.program, *each.operands[:1]) for each in own}


def _edit(steps: list[Step], path: str) -> str:
    """The lines that changed, if the steps made just one edit to that file."""
    changes = [
        c for c in work_in(steps).changes if not path or file_name(c.path) == file_name(path)
    ]
    if len(changes) != 1:
        return ""
    old, new = (
        [line.strip() for line in text.splitlines()] for text in (changes[0].old, changes[0].new)
    )
    removed = [f"- {line}" for line in old if line not in new]
    return "\n".join(removed + [f"+ {line}" for line in new if line not in old])
