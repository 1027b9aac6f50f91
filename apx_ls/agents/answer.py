"""What a Chat Completions endpoint has sent so far, in the shapes that endpoints really use."""

import re
from typing import Any

from attrs import Factory, define

from apx_ls.capture.acp.complaints import in_words
from apx_ls.capture.fields import at, objects_at, text_at, text_in
from apx_ls.ledger.message import count_of

# Some chat templates put the opening tag in the prompt, so that only the closing one comes.
_THINKING = re.compile(
    r"\s*<(think|thinking)>.*?(?:</\1>|\Z)|(?:(?!<think>|```).)*?^</think>$",
    re.DOTALL | re.MULTILINE,
)


@define
class Answer:
    pieces: list[str] = Factory(list)
    model: str | None = None
    usage: dict[str, Any] | None = None
    finish: str = ""
    error: str = ""

    def take(self, chunk: Any) -> None:
        """An event of a stream, or the whole of an answer that was not streamed."""
        self.model = text_at(chunk, "model") or self.model
        self.error = in_words(at(chunk, "error")) or self.error
        for choice in objects_at(chunk, "choices")[:1]:
            said = choice.get("delta") or choice.get("message")
            self.pieces.append(text_at(said, "content") or text_in(objects_at(said, "content")))
            self.pieces.append(text_at(said, "refusal"))
            self.finish = text_at(choice, "finish_reason") or self.finish
            self.error = in_words(choice.get("error")) or self.error
        if usage := at(chunk, "usage"):
            self.usage = {
                "input_tokens": count_of(at(usage, "prompt_tokens")),
                "output_tokens": count_of(at(usage, "completion_tokens")),
            }

    @property
    def speech(self) -> str:
        """Without the thinking that a reasoning model opens with."""
        # A stream can cut a surrogate pair in two.
        text = "".join(self.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not self.finish and "<thinking>".startswith(text.lstrip()):
            return ""
        thinking = _THINKING.match(text) if "think" in text else None
        return text[thinking.end() :].lstrip() if thinking else text
