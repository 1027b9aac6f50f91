"""One call to an OpenAI-compatible endpoint."""

import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from attrs import Factory, define, field, frozen

from apx_ls.agents.waiting import patience
from apx_ls.capture.fields import at, objects_at, text_at
from apx_ls.errors import ApxError
from apx_ls.home.paths import settings_file
from apx_ls.home.settings import ModelSettings, load_settings
from apx_ls.ledger.message import count_of

if TYPE_CHECKING:
    import openai

_OPENAI = "https://api.openai.com/v1"
# APX writes `ollama:llama3.2`. Here the endpoint is the user's, so only the name counts.
_APX_PROVIDER = re.compile("^(anthropic|cerebras|gemini|groq|ollama|openai|openrouter|zen):")
_CUT_SHORT = {"length": "reached its token limit", "content_filter": "was stopped by a filter"}


@define
class Answer:
    pieces: list[str] = Factory(list)
    model: str | None = None
    usage: dict[str, Any] | None = None
    finish: str = ""

    def take(self, chunk: Any) -> None:
        self.model = text_at(chunk, "model") or self.model
        for choice in objects_at(chunk, "choices")[:1]:
            self.pieces.append(text_at(choice, "delta", "content"))
            self.pieces.append(text_at(choice, "delta", "refusal"))
            self.finish = text_at(choice, "finish_reason") or self.finish
        if usage := at(chunk, "usage"):
            self.usage = {
                "input_tokens": count_of(at(usage, "prompt_tokens")),
                "output_tokens": count_of(at(usage, "completion_tokens")),
            }


@frozen
class Model:
    name: str
    url: str
    key_name: str
    key: str = field(repr=False)
    timeout: float

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def text(self, answer: Answer) -> str:
        # A stream can cut a surrogate pair in two.
        text = "".join(answer.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text.replace(self.key, f"[${self.key_name}]") if len(self.key) >= 12 else text

    async def ask(self, messages: list[dict[str, str]], answer: Answer) -> None:
        """Streams into `answer`, which keeps what came even when this raises."""
        import openai  # Slow to import.

        request: dict[str, Any] = {"messages": messages, "stream_options": {"include_usage": True}}
        client = openai.AsyncOpenAI(
            base_url=self.url, api_key=self.key or "none", max_retries=0, timeout=None
        )
        async with client, patience(self.timeout, self._silent) as extend:
            try:
                chats = client.chat.completions
                async with await chats.create(model=self.name, stream=True, **request) as stream:
                    async for chunk in stream:
                        extend(self.timeout)
                        answer.take(chunk.to_dict(warnings=False))
            except openai.APIError as error:
                raise ApxError(self._refused(error, bool(answer.pieces))) from None
            except (ValueError, AttributeError):
                answer.finish = ""
        if not answer.pieces:
            raise ApxError(f"{self.host} streamed no answer. Check that base_url ends in /v1.")
        if not answer.finish:
            raise ApxError(self._cut())
        if answer.finish in _CUT_SHORT:
            raise ApxError(f"The answer is incomplete: {self.name} {_CUT_SHORT[answer.finish]}.")
        if not self.text(answer).strip():
            raise ApxError(f"{self.name} gave an empty answer. Try again, or try another model.")

    def _silent(self) -> str:
        return (
            f"Timed out: {self.host} sent nothing for {self.timeout:g} s. "
            f"Try again, or raise timeout_seconds under [model] in {settings_file()}."
        )

    def _cut(self) -> str:
        return f"The answer from {self.host} was cut short. Try again."

    def _refused(self, error: "openai.APIError", begun: bool) -> str:
        import openai

        if isinstance(error, openai.APIConnectionError):
            advice = "Check that it is running, and base_url or OPENAI_BASE_URL."
            return self._cut() if begun else f"{self.host} could not be reached. {advice}"
        said = " ".join((text_at(error.body, "message") or error.message).split())[:500].rstrip(".")
        if not isinstance(error, openai.APIStatusError):
            return f"{self.host} reported an error: {said}. Try again."
        advice = {
            401: f"Set {self.key_name} to a valid key.",
            403: f"Check what the key in {self.key_name} may use.",
            404: f"Check the model's name, {self.name}, and base_url.",
            429: "That is a rate limit or a spent quota: wait, then try again.",
        }.get(error.status_code, "Try again later." if error.status_code >= 500 else "")
        return f"{self.host} answered {error.status_code}: {said}. {advice}".rstrip()


def choose_model(settings: ModelSettings, wanted: str | None = None) -> Model:
    """Raises ApxError, saying everything that is still to be set."""
    load_settings().require("model")
    name = _APX_PROVIDER.sub("", wanted or "") or settings.name or os.environ.get("OPENAI_MODEL")
    url = (settings.base_url or os.environ.get("OPENAI_BASE_URL") or "").strip()
    key = os.environ.get(settings.api_key_env, "").strip()
    missing = [] if name else ['OPENAI_MODEL, or name = "…", to a model\'s name']
    if not key and not url:
        missing.append(
            f"{settings.api_key_env} to a key (or, for a local server such as Ollama, "
            'OPENAI_BASE_URL or base_url = "http://localhost:11434/v1")'
        )
    elif not key and settings.api_key_env != ModelSettings().api_key_env:
        missing.append("the environment variable that api_key_env names to a key")
    if url and not _is_address(url):
        missing.append(
            "OPENAI_BASE_URL or base_url to an address such as http://localhost:11434/v1"
        )
    if not (key.isascii() and key.isprintable()):
        missing.append(f"{settings.api_key_env} to the key alone, on one line")
    if missing or not name:
        raise ApxError(
            f"No model is set up. Set {'; and '.join(missing)}. "
            f"Settings go under [model] in {settings_file()}."
        )
    return Model(name, url or _OPENAI, settings.api_key_env, key, settings.timeout_seconds)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
