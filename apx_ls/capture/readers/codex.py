"""Codex's rollouts, in the current format of items and the earlier ones of plain events."""

from functools import partial
from pathlib import Path

from apx_ls.capture.readers import codex_words
from apx_ls.capture.readers.codex_copies import Copies
from apx_ls.capture.readers.codex_steps import CALLS, OUTCOMES, Steps
from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.source import NotUnderstood, home
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.readers.values import Fields, at, text_at, time_of, words_in

_BOOKKEEPING = ("compacted", "world_state", "inter_agent_communication_metadata")
_RECORDS = (
    *("session_meta", "turn_context", "event_msg", "response_item"),
    *("token_usage_record", "inter_agent_communication"),
)
_KEPT = ("_turn", "_branch", "_total", "_has_usage_records", "version")
_ENDS = ("task_complete", "turn_complete", "turn_aborted")


class Codex(Transcript):
    runtime = "codex"
    patterns = ("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*")

    @staticmethod
    def homes() -> list[Path]:
        return [home("CODEX_HOME", ".codex")]

    @property
    def _home(self) -> Path:
        above = Path(self.path).parents
        return next((up.parent for up in above if up.name.endswith("sessions")), above[0])

    def folder_in(self, record: Fields) -> str:
        return text_at(record, "payload", "cwd")

    def remote(self) -> str:
        with self._open() as file:
            return text_at(next(self._records(file), {}), "payload", "git", "repository_url")

    def reset(self) -> None:
        self._context: Fields = {}
        self._turn = self._branch = self._title = ""
        self._prompts = 0
        self._total = ""
        self._awaited = False
        """Whether a turn has started that has no draft yet."""
        self._has_events = self._has_usage_records = False
        self._unannounced: list[tuple[str, int]] = []
        """Prompts seen only as the model got them. Most files repeat them as events."""
        self._open_session({}, 0)

    def take(self, record: Fields) -> None:
        kind, time = record.get("type"), time_of(record.get("timestamp"))
        payload = record.get("payload")
        if kind in _BOOKKEEPING:
            return
        if kind not in _RECORDS:
            raise NotUnderstood.kind(kind)
        if not isinstance(payload, dict):
            raise NotUnderstood("a record without a payload")
        if kind == "session_meta" and not self._about:
            self._open_session(payload, time)
        if kind == "turn_context":
            self._context = payload
        if self._copies.include(record, payload, time) and payload is not self._about:
            self._total = _total_in(payload) or self._total
        elif self._is_chore:
            return
        elif kind == "session_meta":
            self._branch = text_at(payload, "git", "branch") or self._branch
            self.version = text_at(payload, "cli_version")
        elif kind == "event_msg":
            self._event(payload, time)
        elif kind == "token_usage_record":
            self._has_usage_records = True
            self._count(payload.get("response_id") or time, payload.get("usage"), payload)
        elif kind == "inter_agent_communication" or payload.get("type") == "agent_message":
            if self._parent and self._awaited:
                self._has_events, self._unannounced = True, []
                self._begin(codex_words.task_in(payload), time)
        elif kind == "response_item":
            self._item(payload, time)

    def caught_up(self) -> None:
        title = codex_words.name_of(self._session, self._home)
        if title and (draft := self.latest(self._session)):
            draft.title = title

    def recall(self, state: Fields) -> None:
        self._open_session(state["about"], 0)
        vars(self).update(state["kept"], _awaited=True)

    def _open_session(self, about: Fields, time: int) -> None:
        self._about, self._session = about, text_at(about, "id")
        self._copies = Copies(about, time)
        itemised = about.get("history_mode") == "paginated"
        self._steps = Steps(partial(self.step, self._session), commands_recorded=itemised)
        role = at(about, "source", "subagent")
        spawn = at(role, "thread_spawn")
        # Other roles are Codex's own, such as judging a permission request.
        self._is_chore = bool(role and not spawn and role != "review")
        self._parent = text_at(about, "parent_thread_id") or text_at(spawn, "parent_thread_id")
        self._role = text_at(spawn, "agent_role") or text_at(spawn, "agent_nickname")

    def _event(self, event: Fields, time: int) -> None:
        item = event["item"] if event.get("type") == "item_completed" else event
        kind = item.get("type")
        said = item.get("content") or item.get("message") or item.get("text")
        if kind in ("task_started", "turn_started"):
            self._turn, self._prompts, self._awaited = text_at(item, "turn_id"), 0, True
        elif kind in ("UserMessage", "user_message"):
            self._has_events, self._unannounced = True, []
            self._mark_place(time)
            self._begin(codex_words.prompt_in(words_in(said)) or "[image]", time)
        elif kind in ("AgentMessage", "agent_message", "Plan"):
            self._say(self._working(time), words_in(said, ""), item)
        elif kind in OUTCOMES and (draft := self.latest(self._session)):
            self._steps.outcome(draft, item)
        elif kind == "token_count":
            # A retried request repeats the last count, also in the next turn.
            total = _total_in(item)
            if total and total != self._total and not self._has_usage_records:
                self._count(total, at(item, "info", "last_token_usage"), {})
            self._total = total or self._total
        elif kind == "thread_name_updated":
            if draft := self.latest(self._session):
                draft.title = text_at(item, "thread_name")
            else:
                self._title = text_at(item, "thread_name")
        elif kind == "thread_goal_updated" and not self.latest(self._session):
            self._title = self._title or text_at(item, "goal", "objective")
        elif kind == "thread_rolled_back":
            self.rewind_by(item["num_turns"])
        elif kind in _ENDS:
            self._end(item, time)

    def _item(self, item: Fields, time: int) -> None:
        kind, role = text_at(item, "type"), item.get("role")
        if kind in CALLS:
            self._steps.call(self._working(time), item)
        elif kind.endswith("_call_output") and (draft := self.latest(self._session)):
            if not draft.status:
                draft.touch(time)
            self._steps.output(draft, item, time)
        elif kind != "message" or self._has_events:
            return
        elif role == "user" and (typed := codex_words.typed_among(item.get("content"))):
            self._unannounced.append((codex_words.prompt_in(typed), time))
        elif role == "assistant" and (self._unannounced or self._prompts):
            self._say(self._working(time), words_in(item.get("content"), ""), item)

    def _mark_place(self, time: int) -> None:
        if self._awaited and not (self._steps.are_running or self._parent or self._title):
            about = {name: text_at(self._about, name) for name in ("id", "history_mode")}
            kept = {name: getattr(self, name) for name in _KEPT}
            kept["_context"] = {name: text_at(self._context, name) for name in ("cwd", "model")}
            opening = Draft(key="", prompt=None, time=time, session=self._session)
            self.mark_place(opening, {"about": about, "kept": kept})

    def _begin(self, prompt: str | None, time: int) -> Draft:
        steered = bool(self._turn) and not self._awaited
        self._prompts, self._awaited = self._prompts + (prompt is not None), False
        draft = Draft(
            key=f"{self._turn}:{self._prompts}" if self._turn else f"{self._session}:{time}",
            prompt=prompt,
            time=time,
            session=self._session,
            parent=self._parent or None,
            agent=self._role,
            folder=text_at(self._context, "cwd"),
            model=text_at(self._context, "model") or None,
            branch=self._branch,
            title=self._title,
            marks_end=bool(self._turn),
        )
        self._said = self._title = ""
        return self.begin(draft, steered)

    def _working(self, time: int) -> Draft:
        """The turn that the agent is at. One that a goal or a subagent set off has no prompt."""
        waiting, self._unannounced = self._unannounced, []
        for prompt, asked_at in waiting:
            self._begin(prompt, asked_at)
        draft = None if self._awaited else self.latest(self._session)
        draft = draft or self._begin(None, time)
        draft.touch(time)
        draft.model = text_at(self._context, "model") or None
        return draft

    def _say(self, draft: Draft, text: str, item: Fields) -> None:
        if text != self._said or self._has_events:
            draft.go_on()
            draft.say(text)
            if item.get("phase") == "commentary":
                draft.go_on()
        self._said = text

    def _count(self, response: object, used: object, record: Fields) -> None:
        if draft := self.latest(self._session):
            draft.model = text_at(record, "model") or draft.model
            draft.count(
                str(response),
                [at(used, "input_tokens")],
                [at(used, "output_tokens")],
                cached=at(used, "cached_input_tokens"),
                cache_write=at(used, "cache_write_input_tokens"),
            )

    def _end(self, item: Fields, time: int) -> None:
        error, last_words = text_at(item, "error", "message"), text_at(item, "last_agent_message")
        if self._awaited and not (self._unannounced or error or last_words):
            return  # Housekeeping, such as a compaction or a command that the person ran.
        draft = self.latest(self._session)
        if self._awaited or self._unannounced or (draft and not draft.status):
            draft = self._working(time)
            if not draft.has_answer and not draft.steps:
                draft.say(last_words)
            if error:
                draft.end("failed", error)
            else:
                draft.end("cancelled" if item["type"] == "turn_aborted" else "ok")


def _total_in(event: Fields) -> str:
    return str(at(event, "info", "total_token_usage") or "")
