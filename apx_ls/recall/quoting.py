"""Logged text as it goes into a prompt."""

from apx_ls.secrets.masking import Mask


def clipped(text: str, room: int, mask: Mask) -> str:
    """Masked first, since half a secret is no longer recognised."""
    text = mask.text(text[: room + 10_000])
    return text if len(text) <= room else f"{text[: max(room - 12, 0)]}… [cut here]"


def quoted(text: str) -> str:
    """Every line marked, so that no line of it can pass for ours."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())
