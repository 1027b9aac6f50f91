"""A model provider's error in words. Gateways and agents each wrap it in JSON once more."""

import json
import re
from typing import Any

_MOST = 500
_DEEPEST = 8
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')
_PAGE_TITLE = re.compile(r"<title>([^<]*)</title>", re.IGNORECASE)


def in_words(complaint: Any) -> str:
    """The innermost message, on one line and without its full stop; empty if there is none."""
    return " ".join(_innermost(complaint, _DEEPEST).split())[:_MOST].rstrip(".")


def _innermost(value: Any, depth: int) -> str:
    if isinstance(value, str):
        return _unwrapped(value, depth)
    if isinstance(value, dict):
        # OpenRouter's own message is "Provider returned error"; the provider's is `metadata.raw`.
        value = [value.get(name) for name in ("error", "metadata", "raw", "message", "detail")]
    inner = value if isinstance(value, list) and depth else []
    return next(filter(None, (_innermost(each, depth - 1) for each in inner)), "")


def _unwrapped(text: str, depth: int) -> str:
    if text.lstrip().startswith("<") and (title := _PAGE_TITLE.search(text)):
        return title[1]
    if start := _JSON.search(text):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            return text
        if said := _innermost(value, max(depth - 1, 0)):
            return text[: start.start()] + said + text[end:]
    return text
