"""A turn as far as an agent's file has told it."""

import posixpath
from collections.abc import Callable, Hashable
from typing import Any, cast

from attrs import Factory, define

from apx_ls.capture.readers.tools import effects
from apx_ls.capture.values import Fields
from apx_ls.log import usage as tokens
from apx_ls.log.message import Rewound
from apx_ls.log.steps import Step, StepStatus
from apx_ls.log.turn import Interjection, Status, Turn
from apx_ls.log.usage import Spend, count_of

_UNFINISHED = {"error": "did not finish"}


@define(kw_only=True, eq=False)
class Draft:
    key: str
    """The same in every copy of the turn, such as in a forked conversation."""
    prompt: str | None
    """None when something other than a person set the agent going again."""
    time: int
    session: str
    parent: str | None = None
    """The conversation that started this subagent."""
    agent: str | None = None
    folder: str = ""
    """Where it ran, if the record says so."""
    model: str | None = None
    branch: str | None = None
    title: str | None = None
    """The conversation's name, if it was given or changed during this turn."""
    marks_end: bool = False
    """Whether the file will say when it is over, so that silence means nothing."""
    presumed: Status = "ok"
    """How it ended, if words are the last of it and no mark follows."""
    status: Status | None = None
    error: str | None = None
    last_time: int = 0
    anchor: str = ""
    """What the file names when the person rewinds to before this turn."""
    rewound: Rewound | None = None
    """False for one that was taken back, and stands again."""
    follows: tuple[str, int] | None = None
    withdrawn: bool = False
    dated: bool = True
    misfiled_under: str | None = None
    """These four are as on a `Turn`."""
    stable_time: bool = True
    """False if another reading may give it another time, as after a change of time zone."""
    not_before: int | None = None
    """For a turn that is not `dated`: the earliest that it is taken to have begun."""
    counts_whole_run: bool = False
    """Whether its tokens include those of the turns before it, since the agent started."""
    steps: dict[str, Fields] = Factory(dict)
    _remarks: list[str] = Factory(list)
    _remarks_at: list[int] = Factory(list)
    _steps_before_remark: int = 0
    _interjections: dict[str, Interjection] = Factory(dict)
    _words: dict[Hashable, str] = Factory(dict)
    _usage: dict[Hashable, Spend] = Factory(dict)

    @property
    def has_answer(self) -> bool:
        """Whether the last thing that the agent did was to speak."""
        return bool(self._words)

    def touch(self, time: int) -> None:
        self.last_time = max(self.last_time, time)

    def follow(self, earlier: "Draft | None") -> None:
        if earlier:
            unprompted = earlier.prompt is None and earlier.follows
            self.follows = unprompted or (earlier.key, earlier.time)

    def say(self, text: str, part: Hashable = None) -> None:
        """Words of the agent's. A `part` that was said before is replaced."""
        if text.strip():
            self._words[len(self._words) if part is None else part] = text
            self.status = None

    def answer(self, text: str) -> None:
        """A whole message, if it has words. Those before it were then only a remark."""
        if text.strip():
            self.go_on()
            self.say(text)

    def go_on(self) -> None:
        """What was said so far was not the answer."""
        if self._words:
            self._remarks.append("\n\n".join(self._words.values()).strip())
            self._remarks_at.append(len(self.steps))
            self._words, self._steps_before_remark = {}, len(self.steps)
        self.status = None

    def remark(self, text: str) -> None:
        """Words that are never the answer, such as a plan or a question put through a tool."""
        self.go_on()
        if text.strip():
            self._remarks.append(text.strip())
            self._remarks_at.append(len(self.steps))
            self._steps_before_remark = -2

    def hear(self, key: str, text: str, time: int, asked: str = "") -> None:
        """A person's words in mid-turn. `key` is the same in every copy, as a call's id is."""
        if text.strip() and not self.parent:
            time = max(time, self.time + 1)
            self._interjections.setdefault(key, Interjection(key, text.strip(), time, asked))
            self.touch(time + 1)

    def call(self, call_id: str, tool: str, args: Any) -> Fields:
        call_id = call_id or str(len(self.steps) + 1)
        if call_id not in self.steps:
            self.go_on()
        self.steps[call_id] = step = {
            "id": call_id,
            "tool": tool or "tool",
            "args": {} if args is None else args,
            "result": _UNFINISHED,
            "status": "failed",
            **effects(tool, args),
        }
        if self.last_time and ("command" in step or "writes" in step):
            step["time"] = self.last_time
        return step

    def count(
        self,
        response: Hashable,
        tokens_in: list[Any],
        tokens_out: list[Any],
        *,
        cached: Any = None,
        cache_write: Any = 0,
        cache_write_hour: Any = 0,
        summed: bool = False,
        model: str = "",
    ) -> None:
        """One response, by default of the current model, however often the file repeats it.

        `tokens_in` add up to all its input, of which the named counts are parts.
        `summed`: of several requests, whose sizes are unknown.
        """
        all_input, output = (sum(map(count_of, counts)) for counts in (tokens_in, tokens_out))
        usage = tokens.split(all_input, output, cached, cache_write, cache_write_hour)
        beyond = 0 if summed else tokens.size_class(usage)
        self._usage[response] = Spend(model or self.model or "", beyond, usage)

    def end(self, status: Status = "ok", error: str | None = None) -> None:
        nearly_last = len(self.steps) <= self._steps_before_remark + 1
        if status == "ok" and self._remarks and nearly_last and not self._words:
            self.say(self._remarks.pop())  # It answered, and then ticked off a to-do list.
            del self._remarks_at[-1:]
        self.status, self.error = status, error

    def leave(self, steered: bool = False) -> None:
        """Another prompt follows. If it `steered` the work under way, nothing was cancelled."""
        self.status = self.status or ("ok" if steered else self._left_as)

    def as_turn(self, runtime: str, over: bool, relative: Callable[[str], str]) -> Turn:
        """`over`: nothing more is expected, though the file has not said so."""
        turn = Turn(
            prompt=self.prompt,
            runtime=runtime,
            session=self.session,
            parent_session=self.parent,
            sender=runtime if self.parent else None,
            agent=(self.agent or "subagent") if self.parent else None,
            branch=self.branch or None,
            title=self.title or None,
            interjections=list(self._interjections.values()),
            time=self.time,
            key=f"{runtime}:{self.key}",
            follows=self.follows and (f"{runtime}:{self.follows[0]}", self.follows[1]),
            withdrawn=self.withdrawn,
            dated=self.dated and self.stable_time,
            misfiled_under=self.misfiled_under,
            meta={} if self.rewound is None else {"rewound": self.rewound},
        )
        if not self.dated:
            turn.meta["approximate_time"] = True
        if self.not_before is not None:
            turn.meta["not_before"] = self.not_before
        if self.withdrawn:
            return turn
        if status := self.status or (self._left_as if over else None):
            turn.status, turn.error, turn.model = status, self.error, self.model
            turn.reply = "\n\n".join(self._words.values()).strip()
            turn.reply_time = max(self.last_time, self.time)
            turn.interim, turn.interim_at = list(self._remarks), list(self._remarks_at)
            turn.trace = [_located(step, relative) for step in self.steps.values()]
            turn.usage = self._stored_usage()
        return turn

    def _stored_usage(self) -> dict[str, Any] | None:
        own = self.model or ""
        spends = (each if each.model else each._replace(model=own) for each in self._usage.values())
        stored = tokens.stored_spends(spends, own)
        return stored | {"whole_run": True} if stored and self.counts_whole_run else stored

    @property
    def _left_as(self) -> Status:
        return self.presumed if self._words else "cancelled"


def settle(step: Fields, output: Any, status: StepStatus = "ok", exit_code: Any = None) -> None:
    """Give a step its result. A nonzero exit is a failure, whatever the agent calls it."""
    if type(exit_code) is int and status != "denied":
        status = "failed" if exit_code else status
        step["result"] = {"output": output, "exit_code": exit_code}
    else:
        step["result"] = output if status == "ok" else {"error": output or status}
    step["status"] = status


def is_settled(step: Fields) -> bool:
    return step["result"] is not _UNFINISHED


def _located(step: Fields, relative: Callable[[str], str]) -> Step:
    located = dict(step)
    began = located.pop("folder", "")
    # By a file in it, since a worktree that is gone is known only as a path's parent.
    if "command" in step and (folder := relative(posixpath.join(began, "_"))[:-2]):
        located["folder"] = folder
    for name in ("reads", "writes"):
        if paths := located.pop(name, None):
            located[name] = list(dict.fromkeys(map(relative, paths)))
    if edits := located.pop("edits", None):
        located["edits"] = [edit | {"path": relative(edit["path"])} for edit in edits]
    if "hunks" in located:
        located["hunks"] = [hunk | {"path": relative(hunk["path"])} for hunk in step["hunks"]]
    return cast(Step, located)
