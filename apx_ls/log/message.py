"""A message: one utterance with its evidence, however many rows store it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from apx_ls.log import usage as tokens
from apx_ls.log.steps import Step, Tally, tally_of
from apx_ls.log.usage import Usage
from apx_ls.log.usage import count_of as count_of

if TYPE_CHECKING:
    from apx_ls.log.turn import Status

NO_ANSWER = "did not answer: "
"""Opens the row that stands in for a reply that never came, as in APX."""


Rewound = bool | Literal["perhaps"]
"""`perhaps` where a second terminal on the conversation would have left the same records."""


class Span(NamedTuple):
    """Where a row lies in its store."""

    day: int
    offset: int
    length: int


class Origin(NamedTuple):
    """Each is empty where it does not apply."""

    runtime: str
    route: str
    """`file` or `acp`, for a turn that was captured."""
    parent_session: str
    """The conversation that a subagent worked for."""


class Remark(NamedTuple):
    """What an agent said on the way to its reply: a comment between tool calls, or a plan."""

    text: str
    after_steps: int
    """How many of the reply's steps came before it; 0 where nothing recorded that."""


class MessageJson(TypedDict):
    id: str
    ts: str
    channel: str
    type: str
    author: str
    body: str
    trace: list[Step] | None
    meta: dict[str, Any]
    session: str


class StoredTrace(NamedTuple):
    """Steps that stay on disk until they are asked for, since they are most of a log's bytes."""

    tally: Tally
    load: Callable[["Message"], list[Step] | None]


class Message:
    """Make a changed copy with `replace`: one that was handed out may be shared."""

    def __init__(
        self,
        id: str,
        ts: str,
        channel: str,
        type: str,
        author: str,
        body: str,
        trace: list[Step] | StoredTrace | None,
        meta: dict[str, Any],
        time: int,
        session: str,
        thread: str,
        spans: tuple[Span, ...],
        trace_is_rows: bool = False,
        owner: str = "",
    ) -> None:
        self.id, self.ts, self.time, self.channel, self.type = id, ts, time, channel, type
        self.author, self.body, self._trace, self.meta = author, body, trace, meta
        self.session = session
        self.thread = thread
        """The sorted a2a pair, such as `builder~reviewer`; empty on other channels."""
        self.spans = spans
        """Its rows, the first of them the one that fixes its place in the log."""
        self.trace_is_rows = trace_is_rows
        """Whether a reply's steps come from tool rows, which more of them can then join."""
        self.owner = owner
        """The id of the project whose store it was found in; empty for a global store."""

    def replace(self, **changes: Any) -> "Message":
        fields = {name.lstrip("_"): value for name, value in vars(self).items()}
        return Message(**fields | changes)

    @property
    def trace(self) -> list[Step] | None:
        """`[]` when no tool ran, and None when nothing recorded them."""
        if isinstance(self._trace, StoredTrace):
            self._trace = self._trace.load(self)
        return self._trace

    @trace.setter
    def trace(self, steps: list[Step] | StoredTrace | None) -> None:
        self._trace = steps

    def as_json(self) -> MessageJson:
        return {
            "id": self.id,
            "ts": self.ts,
            "channel": self.channel,
            "type": self.type,
            "author": self.author,
            "body": self.body,
            "trace": self.trace,
            "meta": self.meta,
            "session": self.session,
        }

    @property
    def order(self) -> tuple[int, int, int, str]:
        """Sorts by real time, and rows of the same time as they were written."""
        return self.spans[0].day, self.time, self.spans[0].offset, self.id

    @property
    def is_prompt(self) -> bool:
        if self.type == "agent" and (self.thread or "to" in self.meta):
            return not self.meta.get("reply_to")
        return self.type == "user"

    @property
    def is_reply(self) -> bool:
        """A final reply, or the failure that stands for one."""
        return self.type == "agent" and not self.is_prompt and not self.is_interim

    @property
    def is_interim(self) -> bool:
        return bool(self.meta.get("streamed")) and not self.meta.get("final")

    @property
    def is_speech(self) -> bool:
        """Whether it may be replayed to a model: a request or a final reply, with words."""
        spoken = bool(self.body) and self.type in ("user", "agent")
        return spoken and not (self.is_interim or self.is_rewound)

    @property
    def is_perhaps_rewound(self) -> bool:
        return self.meta.get("rewound") == "perhaps"

    @property
    def is_rewound(self) -> bool:
        """Whether the person took its turn back, by rewinding the conversation in the agent."""
        return bool(self.meta.get("rewound"))

    @property
    def about(self) -> str:
        """The word to put before its time, if the agent recorded none."""
        return "about " if self.meta.get("approximate_time") else ""

    @property
    def is_interjection(self) -> bool:
        """A person's words in the middle of a turn, between its prompt and its reply."""
        return bool(self.meta.get("interjection"))

    @property
    def is_forgotten(self) -> bool:
        return "forgotten" in self.meta

    @property
    def half(self) -> str:
        """`prompt`, `interjection` or `reply`, which a forgotten message still says."""
        if self.is_interjection:
            return "interjection"
        return text_of(self.meta.get("forgotten")) or ("prompt" if self.is_prompt else "reply")

    @property
    def turn(self) -> str:
        """The name that the messages of one turn share; empty on APX's rows."""
        return text_of(self.meta.get("turn"))

    @property
    def agent(self) -> str:
        """The agent that spoke, or that a person spoke to."""
        return text_of(self.meta.get("agent"))

    @property
    def origin(self) -> Origin:
        return Origin._make(map(text_of, map(self.meta.get, Origin._fields)))

    @property
    def branch(self) -> str:
        return text_of(self.meta.get("branch"))

    @property
    def title(self) -> str:
        """The name that its conversation was given during this turn, if any."""
        return text_of(self.meta.get("title"))

    @property
    def asked(self) -> str:
        """The agent's question, where this is the answer to one."""
        return text_of(self.meta.get("asked"))

    @property
    def model(self) -> str:
        return text_of(self.meta.get("model"))

    @property
    def spends(self) -> list[tokens.Spend]:
        return tokens.read_spends(self.meta.get("usage"), self.model)

    @property
    def usage(self) -> Usage:
        return tokens.total(spend.usage for spend in self.spends)

    @property
    def remarks(self) -> list[Remark]:
        texts, places = _listed(self.meta.get("interim")), _listed(self.meta.get("interim_at"))
        if len(places) != len(texts):
            places = [0] * len(texts)
        pairs = zip(texts, places, strict=True)
        return [Remark(text, count_of(at)) for text, at in pairs if type(text) is str]

    @property
    def said(self) -> str:
        """All its words, in order: the remarks, then the body."""
        if "interim" not in self.meta:
            return self.body
        return "\n\n".join(filter(None, [*(remark.text for remark in self.remarks), self.body]))

    @property
    def recalled(self) -> list[str]:
        """The messages and notes that were put before its prompt."""
        return [name for name in _listed(self.meta.get("recalled")) if type(name) is str]

    @property
    def failure_reason(self) -> str:
        code = text_of(self.meta.get("exit_code"))
        return text_of(self.meta.get("failure_reason")) or (code and f"exit {code}")

    @property
    def status(self) -> "Status":
        if self.meta.get("status") == "cancelled":
            return "cancelled"
        exited_badly = text_of(self.meta.get("exit_code")) not in ("", "0")
        return "failed" if self.meta.get("failed") or exited_badly else "ok"

    @property
    def recipient(self) -> str:
        """The agent that an agent spoke to, if any."""
        if self.thread:
            return next((name for name in self.thread.split("~") if name != self.author), "")
        return text_of(self.meta.get("to"))

    @property
    def agents(self) -> set[str]:
        """The names that the `agent` filter finds it under."""
        names = {self.agent, text_of(self.meta.get("runtime")), self.recipient}
        if self.type in ("agent", "tool"):
            names.add(self.author)
        return names - {""}

    @property
    def summarised_tools(self) -> list[str]:
        """The tools that ran, for the APX rows that keep their names and nothing more."""
        listed = _listed(self._tool_summary.get("tools"))
        return [text_of(tool.get("name")) for tool in listed if isinstance(tool, dict)]

    @property
    def tally(self) -> Tally:
        if isinstance(trace := self._trace, StoredTrace):
            return trace.tally
        return tally_of(trace) if trace else Tally(self.step_count, self.failed_steps, 0, 0, 0, "")

    @property
    def step_count(self) -> int:
        if isinstance(trace := self._trace, StoredTrace):
            return trace.tally.steps
        return count_of(self._tool_summary.get("total")) if trace is None else len(trace)

    @property
    def failed_steps(self) -> int:
        if isinstance(trace := self._trace, StoredTrace):
            return trace.tally.failed
        if trace is None:
            return count_of(self._tool_summary.get("failed"))
        return sum(step["status"] != "ok" for step in trace)

    @property
    def stamp(self) -> str:
        """The project that a global row names, by our id or APX's position; empty for none."""
        at = text_of(self.meta.get("project_id"))
        return text_of(self.meta.get("apx_id")) or ("" if at in ("", "0") else f"#{at}")

    @property
    def _tool_summary(self) -> dict[str, Any]:
        summary = self.meta.get("tool_summary")
        return summary if isinstance(summary, dict) else {}


def text_of(value: Any) -> str:
    """A name from a row, where anything may stand."""
    return value if type(value) is str else str(value) if type(value) is int else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
