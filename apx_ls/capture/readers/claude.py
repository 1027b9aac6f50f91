"""Claude Code's transcripts, and those of its subagents."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from apx_ls import clock
from apx_ls.capture.readers.documents import json_in
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.tools import exit_codes, note_creation
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import Fields, at, objects_at, text_at, time_of, words_in
from apx_ls.log import ids
from apx_ls.log.steps import Hunk

_Kind = Literal["typed", "command", "local", "interrupt", "urging", "blocked", "waking", "none"]
_CONTEXT = r"system[-_](?:reminder|instruction)s?|ide_\w+|user-prompt-submit-hook"
_LEADING = re.compile(rf"(?:\s*<({_CONTEXT})>.*?</\1>)++", re.DOTALL)
_TRAILING = re.compile(rf"\n<({_CONTEXT})>|<(system-reminder)>\n")
_TAG = re.compile(r"<([a-z][\w-]*)[ >]")
# A tag counts only if it is also closed, since a person may open a sentence with its name.
_TAGS: dict[_Kind, str] = {
    "command": "command-(?:name|message)",
    "local": r"local-command-\w+|bash-(?:input|stdout|stderr)|user-memory-input",
    "waking": r"\w+-notification|(?:teammate|agent|cross-session)-message|[\w-]+-hook|tick",
}
_OPENINGS: dict[_Kind, str] = {
    "interrupt": r"\[Request interrupted",
    "local": "Caveat: The messages below",
    "urging": r"[\w:]+ hook (?:feedback|blocking error)[: ]",
    "blocked": r"(?:\w+ o|O)peration \w+ by hook:|Unknown (?:skill|slash command): ",
    "waking": r'Another Claude session sent a message|\{"task_id"|Goal check-in:',
    "none": r"The user wants to clarify these questions|Tool loaded\.$",
}
_KIND_OF_TAG, _KIND_OF_OPENING = (
    re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in table.items()))
    for table in (_TAGS, _OPENINGS)
)
_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_TITLE_ROWS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
"""The field of each kind of row, the weakest kind first."""
_REFUSAL = re.compile(
    r"doesn't want to (proceed|take this action)|requires approval|haven't granted it"
    r"|^Permission (to use|for this action|for this tool use) .*denied|was blocked\. For security"
)
_COMMENT = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied)[^\n]*?"
    r"(?:the user said|reason for the rejection):\s*(.*?)(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)
_BOOKKEEPING = re.compile(
    r"(api-request|agent|file-history|marble-origami)(-.+)?|last-prompt|tag|(permission-)?mode"
    r"|pr-link|attribution-snapshot|(worktree|cost)-state|content-replacement|\w+-latch"
    r"|call-started|tools-used|task-summary|speculation-accept|bridge-session|relocated"
)
_SPOKEN = ("user", "assistant", "system", "attachment")
_SESSION_ID = re.compile(r"[0-9a-f-]{36}")
_CHORES = ("agent-acompact", "agent-aprompt_suggestion")
_RAN_A_COMMAND = (["Skill"], ["SlashCommand"])
_SIDE_QUESTION = "agent-aside_question"
_CONFIRMS_REWINDS = (2, 1, 358)
_RUN_OVER_MS = 3_600_000


class _Speech(NamedTuple):
    kind: _Kind
    """`urging` keeps a turn going, `blocked` stops it, and `waking` may start one."""
    text: str = ""


class ClaudeCode(Transcript):
    """A lane is one conversation. Older versions mix subagents' lanes into the main file."""

    runtime = "claude-code"
    patterns = ("*/*.jsonl", "*/*/subagents/agent-*.jsonl", "*/*/subagents/*/*/agent-*.jsonl")
    noise = re.compile(rb'"type":"progress","data":\{"type":"(?:bash|hook|mcp)_progress"')

    @staticmethod
    def homes() -> list[Path]:
        return [home("CLAUDE_CONFIG_DIR", ".claude") / "projects"]

    def reset(self) -> None:
        self._session = self._first_id = ""
        self._is_aside = self._replaying = Path(self.path).name.startswith(_SIDE_QUESTION)
        self._inline: dict[str, str] = {}
        self._delegated: dict[str, str] = {}
        self._tasks: dict[str, Fields] = {}
        self._continuing: dict[str, str] = {}
        # A slash command or a notification is a turn only if the model answers it.
        self._possible: dict[str, Draft] = {}
        self._ran_locally: dict[str, Draft] = {}
        self._counted: object = None
        self._has_parents = False
        self._maybe_rewound: list[int] = []
        self._queue, self._titles = _Queue(), _Titles()

    def recall(self, state: Fields) -> None:
        self._session, self._first_id = state["session"], state["first"]
        self._titles = _Titles(*state["title"])

    def take(self, record: Fields) -> None:
        kind = record.get("type")
        self.version = self.version or text_at(record, "version")
        if kind in _SPOKEN:
            if self._is_new(record):
                self._spoken(record, self._lane(record))
        elif kind == "progress":
            if at(record, "data", "type") == "agent_progress" and self._is_new(record):
                self._progress(record)
        elif kind == "queue-operation":
            self._queue.take(record)
        elif kind == "last-prompt" and record.get("explicit"):
            self.tree.take_back(self._maybe_rewound)
        elif kind in _TITLE_ROWS:
            self._titles.take(record, self._seen)
        elif not _BOOKKEEPING.fullmatch(str(kind)):
            raise NotUnderstood.kind(kind)
        if self._titles and (draft := self.latest(self._session)):
            draft.title = self._titles.pop()

    def caught_up(self) -> None:
        if self._queue and self.stat()[1] < clock.now() - _RUN_OVER_MS:
            self._queue.abandon(clock.now())
            self._hear_queue()

    def _is_new(self, record: Fields) -> bool:
        if not self._session:
            # A continued conversation's file opens with rows under the earlier one's id.
            name = Path(self.path).stem
            self._first_id = text_at(record, "sessionId") or name
            self._session = name if _SESSION_ID.fullmatch(name) else self._first_id
        if self._replaying:  # A side question's file first repeats the conversation.
            asked = words_in(at(record, "message", "content"))
            self._replaying = not (asked.startswith("<system-") and "side question" in asked)
        self._has_parents |= bool(record.get("parentUuid")) and record["type"] == "assistant"
        self._titles.reached(uuid := text_at(record, "uuid"))
        return not (self.is_repeat(uuid, text_at(record, "timestamp")) or self._replaying)

    def _lane(self, record: Fields) -> str:
        if self._is_aside or not record.get("isSidechain"):
            return self._session
        if agent := text_at(record, "agentId"):
            return f"agent-{agent}"
        uuid = text_at(record, "uuid")
        self._inline[uuid] = self._inline.get(text_at(record, "parentUuid")) or f"agent-{uuid}"
        return self._inline[uuid]

    def _spoken(self, record: Fields, lane: str) -> None:
        kind = record["type"]
        if lane.startswith(_CHORES):
            return
        if lane == self._session:
            self.tree.link(text_at(record, "uuid"), text_at(record, "parentUuid"))
            self.follow_branch(lane)
        if self.follows_gap(lane) and kind != "user" and self.lacks(text_at(record, "parentUuid")):
            self._possible[lane] = self._draft(record, lane, None)
        if kind == "assistant":
            self._assistant(record, lane)
        elif kind == "user":
            self._user(record, lane)
        elif kind == "system":
            if record.get("subtype") in ("turn_duration", "stop_hook_summary"):
                draft = self.latest(lane)
                if draft and not draft.status and draft.has_answer:
                    draft.end()
        elif at(record, "attachment", "type") == "queued_command":
            queued = record["attachment"]
            self._speech(queued | record, lane, _speech_in(queued.get("prompt")), steered=True)

    def _progress(self, record: Fields) -> None:
        """A subagent's row inside its parent's file, which counts if it has no file of its own."""
        call, inner = text_at(record, "parentToolUseID"), record["data"]["message"]
        lane = f"agent-{text_at(record, 'data', 'agentId') or call}"
        if call not in self._delegated:
            folder = Path(self.path).parent
            own = (folder / self._session / "subagents", folder)
            filed = any((each / f"{lane}.jsonl").exists() for each in own)
            self._tasks.setdefault(call, {name: inner.get(name) for name in ("uuid", "timestamp")})
            if inner["type"] != "assistant" and not filed:
                return  # Its file may be yet to come.
            self._delegated[call] = "" if filed else lane
            if not filed:
                self._delegate(record, lane, call)
        if self._delegated[call] and inner["type"] in ("user", "assistant"):
            self._spoken(inner, lane)

    def _delegate(self, record: Fields, lane: str, call: str) -> None:
        args = at(self.step(self._session, call), "args")
        task = text_at(record, "data", "prompt") or text_at(args, "prompt")
        draft = self._draft(record | self._tasks.pop(call), lane, task or None)
        draft.agent, draft.title = text_at(args, "subagent_type"), text_at(args, "description")
        draft.marks_end = True
        draft.follow(self.latest(self._session))
        self.begin(draft)

    def _user(self, record: Fields, lane: str) -> None:
        content = record["message"]["content"]
        blocks = () if type(content) is str else objects_at(content)
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if not results:
            if not record.get("isCompactSummary"):
                self._speech(record, lane, _speech_in(content))
            return
        time, details = time_of(record.get("timestamp")), record.get("toolUseResult")
        heard: list[tuple[str, str]] = []
        for block in results:
            call = text_at(block, "tool_use_id")
            if self._delegated.get(call):
                self._report(call, block, details, time)
            if step := self.step(lane, call):
                _settle_step(step, block, details if len(results) == 1 else None)
                heard += _user_words_in(step, block, details)
        if len(results) < len(blocks) and not record.get("isMeta"):
            beside = _speech_in([block for block in blocks if block.get("type") == "text"])
            heard += [(beside.text, "")] if beside.kind == "typed" else []
        if draft := self.latest(lane):
            draft.touch(time)
            for number, (text, asked) in enumerate(heard):
                draft.hear(f"{text_at(record, 'uuid')}:{number}", text, time + number, asked)

    def _report(self, call: str, block: Fields, details: object, time: int) -> None:
        """An inline subagent's last words are only in the result of the call that started it."""
        draft = self.latest(self._delegated[call])
        if draft and at(details, "status") != "async_launched":
            draft.touch(time - 1)
            if not block.get("is_error"):
                draft.go_on()
                draft.say(words_in(at(details, "content") or block.get("content")))
            draft.end("cancelled" if block.get("is_error") else "ok")

    def _speech(self, record: Fields, lane: str, speech: _Speech, steered: bool = False) -> None:
        kind, meta = speech.kind, record.get("isMeta")
        if lane == self._session:
            self._queue.arrived(speech, time_of(record.get("timestamp")), steered or bool(meta))
            self._hear_queue()
            if kind in ("typed", "command") and not (steered or meta or _is_automatic(record)):
                self._note_branch(record)
        last = self.latest(lane)
        if kind == "typed" and _is_automatic(record):
            kind = "waking"
        if kind == "waking" and not (last or lane == self._session):
            kind = "typed"  # A subagent's task.
        if kind in ("interrupt", "urging", "blocked"):
            self._steer(last, kind, time_of(record.get("timestamp")))
            if kind != "interrupt" and not meta:
                self.withdraw(self._draft(record, lane, None))
        elif kind == "local":
            if command := self._possible.pop(lane, None):
                self._ran_locally[lane] = command
        elif kind == "waking":
            draft = self._draft(record, lane, None)
            is_idle = not steered and (last is None or last.has_answer or last.status)
            if not is_idle or self._possible.setdefault(lane, draft) is not draft:
                self.withdraw(draft)
        elif meta:
            # A command such as /goal prints its own result, and then also tells the model.
            if (command := self._ran_locally.pop(lane, None)) and (last is None or last.status):
                command.follow(last)
                self._possible[lane] = command
        elif kind == "command":
            self._command(record, lane, speech.text, last)
        elif kind == "typed" and (speech.text != "Warmup" or lane == self._session):
            self._open_turn(self._draft(record, lane, speech.text), last, steered)

    def _note_branch(self, prompt: Fields) -> None:
        """A rewind and a second terminal both start a branch. Newer terminals then say which."""
        anchor, last = self._anchor(prompt), self.latest(self._session)
        self._maybe_rewound = self.tree.branch_at(anchor)[-1:]
        version = tuple(map(int, re.findall(r"\d{1,9}", text_at(prompt, "version"))))
        confirms = prompt.get("entrypoint") == "cli" and version >= _CONFIRMS_REWINDS
        stopped = last and last.anchor == anchor and last.status == "cancelled"
        if stopped or not confirms:
            self.tree.take_back(self._maybe_rewound, True if stopped else "perhaps")

    def _anchor(self, record: Fields) -> str:
        """A prompt after a rewind has the same parent as the first one that was taken back."""
        parent = text_at(record, "parentUuid")
        # Converted files give no row a parent.
        return parent or ("start" if self._has_parents or not self.tree else "")

    def _steer(self, draft: Draft | None, kind: str, time: int) -> None:
        if draft and kind == "urging":
            draft.go_on()
        elif draft and not draft.status and not (kind == "blocked" and draft.has_answer):
            draft.touch(time)
            draft.end("cancelled")

    def _command(self, record: Fields, lane: str, text: str, last: Draft | None) -> None:
        draft = self._draft(record, lane, _command_in(text))
        tools = [step["tool"] for step in last.steps.values()] if last else []
        if last and tools[-1:] in _RAN_A_COMMAND and not (last.has_answer or last.status):
            self.withdraw(draft)
        elif text.startswith("<command-message>"):  # Only those for the model open so.
            self._open_turn(draft, last)
        else:
            self._possible[lane] = draft

    def _open_turn(self, draft: Draft, last: Draft | None, steered: bool = False) -> None:
        lane = draft.session
        self._ran_locally.pop(lane, None)
        if (unanswered := self._possible.pop(lane, None)) and unanswered.prompt is None:
            self.withdraw(unanswered)
        if not (self._queue or self._titles or self._is_aside or self._inline or steered):
            state = {"session": self._session, "first": self._first_id, "title": self._titles.known}
            self.mark_place(draft, state)
        self.begin(draft, steered)

    def _hear_queue(self) -> None:
        for speech, time in self._queue.absorbed():
            if draft := self.latest(self._session):
                draft.hear(f"queued:{time}:{len(speech.text)}", speech.text, time)

    def _draft(self, record: Fields, lane: str, prompt: str | None) -> Draft:
        self.version = text_at(record, "version") or self.version
        time, branch = time_of(record.get("timestamp")), text_at(record, "gitBranch")
        draft = Draft(
            # Hand-made and converted files number their rows, so a uuid alone is not enough.
            key=f"{text_at(record, 'uuid') or lane}:{time}",
            prompt=prompt,
            time=time,
            session=lane,
            anchor=self._anchor(record),
            folder=text_at(record, "cwd"),
            branch=None if branch == "HEAD" else branch,
        )
        if lane != self._session:
            draft.parent = self._session
            about = json_in(Path(self.path).with_suffix(".meta.json"))
            draft.agent, draft.title = text_at(about, "agentType"), text_at(about, "description")
        return draft

    def _assistant(self, record: Fields, lane: str) -> None:
        message = record["message"]
        failed = record.get("isApiErrorMessage")
        if message.get("model") == "<synthetic>" and not failed:
            return
        self._ran_locally.pop(lane, None)
        possible = self._possible.pop(lane, None)
        draft = self.begin(possible) if possible else self.latest(lane)
        if draft is None:
            return
        if lane == self._session:
            self._hear_queue()
            if self._first_id != lane == record.get("sessionId"):
                draft.misfiled_under = self._first_id
        draft.touch(time_of(record.get("timestamp")))
        if failed:
            draft.end("failed", words_in(message["content"]))
        else:
            response = text_at(message, "id") or text_at(record, "uuid")
            self._respond(draft, message, response, text_at(record, "cwd"))

    def _respond(self, draft: Draft, message: Fields, response: str, folder: str) -> None:
        """One response spans rows that share its id. A `cd` lasts beyond its command."""
        lane, content = draft.session, message["content"]
        draft.model = text_at(message, "model") or draft.model
        stop = message.get("stop_reason")
        if self._continuing.get(lane, response) != response:
            draft.go_on()
        self._continuing[lane] = response
        if stop == "max_tokens":  # The next response carries the same answer on.
            del self._continuing[lane]
        if type(content) is str:
            draft.say(content)
        for block in objects_at(content):
            if block.get("type") == "text":
                draft.say(text_at(block, "text"))
            elif block.get("type") == "tool_use":
                tool, args = text_at(block, "name"), block.get("input")
                if told := _agent_words_in(tool, args):
                    draft.remark(told)
                draft.call(text_at(block, "id"), tool, args)["folder"] = folder
        if (counted := (lane, response, message.get("usage"))) != self._counted:
            _count(draft, response, counted[2])
            self._counted = counted
        if stop == "tool_use":
            draft.go_on()
        elif stop in ("end_turn", "stop_sequence", "refusal") and draft.has_answer:
            draft.end()


class _Queued(NamedTuple):
    speech: _Speech
    time: int

    @property
    def is_words(self) -> bool:
        return self.speech.kind == "typed" and not _SLASH_COMMAND.match(self.speech.text)


class _Queue:
    def __init__(self) -> None:
        self._waiting: list[_Queued] = []
        self._next: list[_Queued] = []
        self._absorbed: list[_Queued] = []

    def __bool__(self) -> bool:
        return bool(self._waiting or self._absorbed)

    def take(self, record: Fields) -> None:
        """`dequeue` makes a prompt the next row, `remove` gives it to the running turn."""
        operation, speech = record.get("operation"), _speech_in(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(_Queued(speech, time_of(record.get("timestamp"))))
            return
        # Unless the row names one, a person's words go ahead of notices and commands.
        first = next((each.speech.text for each in self._waiting if each.is_words), None)
        left = _drawn(self._waiting, (operation != "dequeue" and speech.text) or first)
        if operation == "dequeue":
            self._next += left
        elif operation == "remove":
            self._absorbed += left

    def arrived(self, speech: _Speech, time: int, in_mid_turn: bool) -> None:
        """These words have a row of their own."""
        expected, self._next = self._next, []
        if _drawn(self._absorbed, speech.text) or _drawn(expected, speech.text):
            return
        if _drawn(self._waiting, speech.text):
            self._waiting[:0] = expected  # It went ahead of them.
        elif speech.kind == "typed" and not (expected or in_mid_turn):
            # The row may hold several of them, or one with its attachments.
            self._waiting = [
                each
                for each in self._waiting
                if each.time > time or each.speech.text not in speech.text
            ]
            self.abandon(time)

    def abandon(self, time: int) -> None:
        """The run ended with what was queued until then. It was said, and not taken back."""
        self._absorbed += [each for each in self._waiting if each.time <= time]
        self._waiting = [each for each in self._waiting if each.time > time]

    def absorbed(self) -> list[_Queued]:
        """What a person said to the running turn, with no row of its own so far."""
        absorbed, self._absorbed = self._absorbed, []
        return [each for each in absorbed if each.is_words]


def _speech_in(content: object) -> _Speech:
    """Each block is judged alone, and a person's words win over what stands beside them."""
    blocks = [] if type(content) is str else objects_at(content)
    texts = [content] if type(content) is str else [text_at(block, "text") for block in blocks]
    found = [_judged(words) for text in texts if (words := _without_context(text))]
    kinds = [each.kind for each in found]
    if "command" in kinds:
        return found[kinds.index("command")]
    if "typed" in kinds:
        return _Speech("typed", "\n".join(each.text for each in found if each.kind == "typed"))
    if not found and any(block.get("type") == "image" for block in blocks):
        return _Speech("typed", "[image]")
    return found[0] if found else _Speech("none")


def _judged(text: str) -> _Speech:
    tag = _TAG.match(text)
    if tag and f"</{tag[1]}>" in text:
        found = _KIND_OF_TAG.fullmatch(tag[1])
    else:
        found = _KIND_OF_OPENING.match(text)
    kinds = (*_TAGS, *_OPENINGS)
    return _Speech(
        next((kind for kind in kinds if found and kind == found.lastgroup), "typed"), text
    )


def _without_context(text: str) -> str:
    """Context stands before or after the words. A tag among them is the person's."""
    if "</" in text:
        if leading := _LEADING.match(text):
            text = text[leading.end() :]
        text = text.rstrip()
        for tag in _TRAILING.finditer(text):
            if text.endswith(f"</{tag[1] or tag[2]}>") and _LEADING.fullmatch(text, tag.start()):
                return text[: tag.start()].strip()
    return text.strip()


def _drawn(queue: list[_Queued], text: str | None = None) -> list[_Queued]:
    """Takes out the first, or the first with that text."""
    for place, each in enumerate(queue):
        if text in (None, each.speech.text):
            return [queue.pop(place)]
    return []


class _Titles:
    def __init__(self, rank: int = 0, digest: str = "") -> None:
        self.known = rank, digest
        """Of the present name, which the file repeats often."""
        self._new = ""
        self._summaries: dict[str, Fields] = {}

    def take(self, record: Fields, rows: Container[str]) -> None:
        """A summary names the last row that it covers, which is often in another conversation."""
        leaf = text_at(record, "leafUuid")
        if record["type"] == "summary" and leaf not in rows:
            self._summaries[leaf] = record
            return
        title = text_at(record, _TITLE_ROWS[record["type"]]).strip()
        given = list(_TITLE_ROWS).index(record["type"]), ids.digest(title)
        if title and given != self.known and given[0] >= self.known[0]:
            self.known, self._new = given, title

    def reached(self, row: str) -> None:
        if row in self._summaries:
            self.take(self._summaries.pop(row), [row])

    def __bool__(self) -> bool:
        """Whether there is a name that no turn holds yet."""
        return bool(self._new)

    def pop(self) -> str:
        title, self._new = self._new, ""
        return title


def _settle_step(step: Fields, block: Fields, details: object) -> None:
    """`details` is the row's `toolUseResult`."""
    output = words_in(block.get("content")) or block.get("content")
    if not block.get("is_error"):
        settle(step, output)
        if step.get("writes") and type(details) is dict:
            _keep_patch(step, details)
        return
    opening = output[:300] if type(output) is str else ""
    codes = exit_codes(opening.partition("\n")[0])
    refused = not codes and _REFUSAL.search(opening)
    settle(step, output, "denied" if refused else "failed", codes[0] if codes else None)


def _keep_patch(step: Fields, details: Fields) -> None:
    if details.get("type") == "create":
        note_creation(step)
        return
    patch = details.get("structuredPatch")
    before = text_at(details, "originalFile") or text_at(details, "originalFileContents")
    after = _applied(step, before)
    # An empty patch also stands for one that was too large to make.
    if type(patch) is not list or not (patch or (before and before == after)):
        return
    hunks = [
        Hunk(
            path=step["writes"][0],
            old_start=hunk["oldStart"],
            new_start=hunk["newStart"],
            lines=[line.removesuffix("\r") for line in hunk["lines"] if line[:1] != "\\"],
        )
        for hunk in patch
    ]
    if "\t" in before or "\t" in after:
        reach = max(
            (max(h["old_start"], h["new_start"]) + len(h["lines"]) for h in hunks), default=0
        )
        sides = before.split("\n", reach), after.split("\n", reach)
        for hunk in hunks:
            hunk["lines"] = list(_with_tabs(hunk, *sides))
    step["hunks"] = hunks


def _applied(step: Fields, text: str) -> str:
    every = at(step["args"], "replace_all") is True
    for edit in step.get("edits", ()):
        old, new = edit["old"], edit["new"]
        text = text.replace(old, new, -1 if every else 1) if old else new
    return text


def _with_tabs(hunk: Hunk, before: list[str], after: list[str]) -> Iterator[str]:
    """The recorded patch is the one that was shown, with spaces for the tabs of its indents."""
    old, new = max(hunk["old_start"] - 1, 0), max(hunk["new_start"] - 1, 0)
    for line in hunk["lines"]:
        sign = line[:1]
        true = "".join(after[new : new + 1] if sign == "+" else before[old : old + 1])
        yield sign + true.removesuffix("\r") if true.strip() == line[1:].strip() else line
        old, new = old + (sign != "+"), new + (sign != "-")


def _user_words_in(step: Fields, block: Fields, details: object) -> Iterator[tuple[str, str]]:
    """What the person put into a call's result, each with the question that it answers."""
    if step["status"] == "denied":
        comment = _COMMENT.fullmatch(words_in(block.get("content")))
        if comment and (speech := _speech_in(comment[1])).kind == "typed":
            yield speech.text, ""
    elif step["tool"] == "AskUserQuestion" and type(answers := at(details, "answers")) is dict:
        for question, answer in answers.items():
            chosen = ", ".join(map(str, answer)) if type(answer) is list else words_in(answer)
            notes = text_at(details, "annotations", question, "notes")
            yield "\n\n".join(dict.fromkeys((chosen, notes))), question


def _is_automatic(record: Fields) -> bool:
    """Newer versions say who set a prompt off."""
    return (
        text_at(record, "origin", "kind") not in ("", "human")
        or record.get("commandMode") == "task-notification"
        or record.get("promptSource") == "system"
    )


def _command_in(text: str) -> str:
    """A slash command as it was typed."""
    parts = dict(_COMMAND.findall(text))
    return f"{parts.get('name', '')} {parts.get('args', '')}".strip()


def _agent_words_in(tool: str, args: object) -> str:
    """What the agent tells the person by calling a tool."""
    if tool == "AskUserQuestion":
        return "\n\n".join(text_at(each, "question") for each in objects_at(args, "questions"))
    return text_at(args, "plan") if tool == "ExitPlanMode" else ""


def _count(draft: Draft, response: str, usage: object) -> None:
    if type(usage) is dict:
        for number, part in enumerate(objects_at(usage, "iterations")):
            if part.get("type") in ("advisor_message", "compaction"):  # The totals lack these.
                _count(draft, f"{response}:{number}", part)
        read, written = (
            usage.get("cache_read_input_tokens"),
            usage.get("cache_creation_input_tokens"),
        )
        draft.count(
            response,
            [usage.get("input_tokens"), read, written],
            [usage.get("output_tokens")],
            cached=read,
            cache_write=written,
            cache_write_hour=at(usage, "cache_creation", "ephemeral_1h_input_tokens"),
            model=text_at(usage, "model"),
        )
