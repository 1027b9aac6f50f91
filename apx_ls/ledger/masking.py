"""Messages and notes as they may leave the log: with their secrets masked."""

from attrs import evolve

from apx_ls.apc.notes import Note
from apx_ls.ledger.message import Message
from apx_ls.secrets.scanning import mask, mask_json

# Who spoke to whom, and how it ended. Any other field may hold tool output.
_SPEECH_FIELDS = (
    *("agent", "runtime", "model", "to", "reply_to", "session_id", "turn"),
    *("final", "streamed", "status", "failed", "exit_code", "forgotten"),
    *("interim", "interim_at", "interjection", "asked", "branch", "parent_session"),
)


def masked_speech(message: Message) -> Message:
    """Its words, and nothing that its tools said."""
    meta = {name: message.meta[name] for name in _SPEECH_FIELDS if name in message.meta}
    return masked(evolve(message, trace=None, meta=meta))


def masked(message: Message) -> Message:
    trace, meta = mask_json(message.trace), mask_json(message.meta)
    return evolve(message, body=mask(message.body), trace=trace, meta=meta)


def masked_note(note: Note) -> Note:
    return evolve(note, title=mask(note.title), body=mask(note.body))
