"""A subagent's task and answer, in the four ways that agents put them on the wire."""

import re

from attrs import evolve

from apx_ls.apc.project import Project
from apx_ls.capture.acp.running_turn import LiveTurn
from apx_ls.capture.acp.tool_calls import ToolCall
from apx_ls.capture.values import Fields, at, text_at, words_in
from apx_ls.log.turn import Turn

_TASK_RESULT = re.compile(r"<task_result>(.*)</task_result>", re.DOTALL)


def with_subagents(live: LiveTurn, project: Project) -> list[Turn]:
    """The turn and, once it is over, those of the subagents that its tool calls ran."""
    found = [_run_by(call, live, project) for call in live.calls.values()] if live.over else []
    return [live.as_turn(project), *filter(None, found)]


def subagent_turn(parent: LiveTurn, message: Fields, time: int) -> Turn | None:
    """Version 2 sends a task as a message to a session of its own, in place of a tool call."""
    task = words_in(message.get("content"), "")
    if not task:
        return None
    call_id = text_at(message, "messageId").partition(":to:")[0]
    told = {"name": "subagent", "status": "completed", "rawInput": {"prompt": task}}
    parent.call(call_id, time).propose(told)
    session = text_at(message, "recipientSessionId").rpartition(":subagent:")[2]
    return _task(parent, call_id, task, session, time)


def _run_by(call: ToolCall, parent: LiveTurn, project: Project) -> Turn | None:
    given = call.fields.get("rawInput")
    if not (task := text_at(given, "prompt")):
        return None
    kind, ended = text_at(given, "subagent_type"), call.last_heard
    if streamed := parent.delegated.get(call.id):  # Qwen Code.
        streamed.end("ok", ended)
        done, session = streamed.as_turn(project), f"{kind}-{call.id}"
    elif answer := _TASK_RESULT.search(call.text):  # OpenCode.
        done = Turn(reply=answer[1].strip())
        session = text_at(call.fields, "rawOutput", "metadata", "sessionId")
    else:  # Codex, where a later call waits for the answer.
        threads = at(given, "receiverThreadIds")
        session = text_at(threads[0]) if isinstance(threads, list) and threads else ""
        done = Turn()
        for later in parent.calls.values():
            said = text_at(later.fields, "rawInput", "agentsStates", session, "message")
            if said and later.last_heard >= call.first_heard and not done.reply:
                done, ended = Turn(reply=said), later.last_heard
    if not (done.reply and session):
        return None
    return evolve(
        _task(parent, call.id, task, session, call.first_heard),
        agent=kind or "subagent",
        reply=done.reply,
        interim=done.interim,
        interim_at=done.interim_at,
        trace=done.trace,
        usage=done.usage,
        reply_time=ended,
    )


def _task(parent: LiveTurn, call_id: str, task: str, session: str, time: int) -> Turn:
    return Turn(
        prompt=task,
        agent="subagent",
        sender=parent.turn.runtime,
        runtime=parent.turn.runtime,
        session=session,
        parent_session=parent.turn.session,
        time=time,
        key=f"{parent.turn.key}/{call_id}",
    )
