"""Messages and notes as they may leave the log: with their secrets masked."""

from attrs import evolve

from apx_ls.apc.notes import Note
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step
from apx_ls.secrets.masking import mask_json

# Who spoke to whom, and how it ended. Any other field may hold tool output.
_SPEECH_FIELDS = (
    *("agent", "runtime", "model", "to", "reply_to", "session_id", "turn"),
    *("final", "streamed", "status", "failed", "exit_code", "forgotten"),
    *("interim", "interim_at", "interjection", "asked", "branch", "parent_session"),
)


def masked_speech(message: Message) -> Message:
    """Its words, and nothing that its tools said."""
    meta = {name: message.meta[name] for name in _SPEECH_FIELDS if name in message.meta}
    body, meta = mask_json([message.body, meta], beside=commands_in(message.trace))
    return evolve(message, body=body, trace=None, meta=meta)


def masked(message: Message) -> Message:
    return masked_together([message])[0]


def masked_together(messages: list[Message]) -> list[Message]:
    """As one document: a value that is recognised in one of them is masked in all."""
    parts = mask_json([[message.body, message.trace, message.meta] for message in messages])
    return [
        evolve(message, body=body, trace=trace, meta=meta)
        for message, (body, trace, meta) in zip(messages, parts, strict=True)
    ]


def commands_in(trace: list[Step] | None) -> list[str]:
    """Where a value that a reply only repeats is most often recognisable."""
    return [step["command"] for step in trace or () if "command" in step]


def masked_note(note: Note) -> Note:
    title, body = mask_json([note.title, note.body])
    return evolve(note, title=title, body=body)
