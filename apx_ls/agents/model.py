"""One call to an OpenAI-compatible endpoint."""

import asyncio
import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from attrs import Factory, define, field, frozen

from apx_ls import jsontext
from apx_ls.agents.failures import NOT_SET_UP
from apx_ls.capture.acp.provider_errors import in_words
from apx_ls.capture.values import at, objects_at, text_at, words_in
from apx_ls.errors import ApxError
from apx_ls.home.paths import settings_file
from apx_ls.home.settings import ModelSettings, load_settings
from apx_ls.log.usage import as_fields, count_of, split

if TYPE_CHECKING:
    import openai

# Some chat templates put the opening tag in the prompt, so that only the closing one comes.
_THINKING = re.compile(
    r"\s*<(think|thinking)>.*?(?:</\1>|\Z)|(?:(?!<think>|```).)*?^</think>$",
    re.DOTALL | re.MULTILINE,
)
_OPENAI = "https://api.openai.com/v1"
# APX writes `ollama:llama3.2`. Here the endpoint is the user's, so only the name counts.
_APX_PROVIDER = re.compile("^(anthropic|cerebras|gemini|groq|ollama|openai|openrouter|zen):")
_CUT_SHORT = {
    "length": "reached its token limit",
    "model_length": "reached its token limit",
    "content_filter": "was stopped by a filter",
    "abort": "was stopped by its server",
    "insufficient_system_resource": "was stopped by its server",
}
_RETRIES = 2
_LONGEST_PAUSE = 60


@define
class ModelReply:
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
            self.pieces.append(words_in(at(said, "content"), ""))
            self.pieces.append(text_at(said, "refusal"))
            self.finish = text_at(choice, "finish_reason") or self.finish
            self.error = in_words(choice.get("error")) or self.error
        if usage := at(chunk, "usage"):
            sent, received = (count_of(at(usage, f"{n}_tokens")) for n in ("prompt", "completion"))
            cached = at(usage, "prompt_tokens_details", "cached_tokens")
            self.usage = as_fields(split(sent, received, cached, 0))

    @property
    def speech(self) -> str:
        """Without the thinking that a reasoning model opens with."""
        # A stream can cut a surrogate pair in two.
        text = "".join(self.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not self.finish and "<thinking>".startswith(text.lstrip()):
            return ""
        thinking = _THINKING.match(text) if "think" in text else None
        return text[thinking.end() :].lstrip() if thinking else text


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

    def text(self, answer: ModelReply) -> str:
        text = answer.speech
        return text.replace(self.key, f"[${self.key_name}]") if len(self.key) >= 12 else text

    async def ask(
        self,
        messages: list[dict[str, str]],
        answer: ModelReply,
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Streams into `answer`, which keeps what came even when this raises."""
        import openai  # Slow to import.

        # The time-out is on each read, so a keep-alive comment counts as a sign of life.
        async with openai.AsyncOpenAI(
            base_url=self.url, api_key=self.key or "none", max_retries=0, timeout=self.timeout
        ) as client:
            for retries_left in range(_RETRIES, -1, -1):
                try:
                    await self._read(client, messages, answer)
                    break
                except openai.APIError as error:
                    pause = _pause_asked(error)
                    if pause is None or pause > _LONGEST_PAUSE or not retries_left:
                        raise ApxError(self._refused(error, bool(answer.pieces))) from None
                tell(f"{self.host} is busy; asking again in {pause} s")
                await asyncio.sleep(pause)
        if fault := self._fault_in(answer):
            raise ApxError(fault)

    async def _read(self, client: "openai.AsyncOpenAI", messages: Any, answer: ModelReply) -> None:
        stream = await client.chat.completions.create(
            model=self.name, messages=messages, stream=True, stream_options={"include_usage": True}
        )
        try:
            async with stream:
                if stream.response.headers.get("content-type", "").startswith("application/json"):
                    whole = await stream.response.aread()
                    with suppress(ValueError):  # It may be a stream under the wrong type.
                        return answer.take(jsontext.loads(whole))
                async for chunk in stream:
                    answer.take(chunk.to_dict(warnings=False))
        except (ValueError, AttributeError):
            answer.finish = ""

    def _fault_in(self, answer: ModelReply) -> str | None:
        if answer.error or answer.finish == "error":
            return self._reported(answer.error)
        if not answer.pieces:
            return f"{self.host} streamed no answer. Check that base_url ends in /v1."
        if not answer.finish:
            return self._cut()
        if answer.finish in _CUT_SHORT:
            return f"The answer is incomplete: {self.name} {_CUT_SHORT[answer.finish]}."
        if not answer.speech.strip():
            return f"{self.name} gave an empty answer. Try again, or try another model."
        return None

    def _silent(self) -> str:
        return (
            f"Timed out: {self.host} sent nothing for {self.timeout:g} s. "
            f"Try again, or raise timeout_seconds under [model] in {settings_file()}."
        )

    def _cut(self) -> str:
        return f"The answer from {self.host} was cut short. Try again."

    def _reported(self, said: str) -> str:
        return f"{self.host} reported an error: {said or 'it gave no cause'}. Try again."

    def _refused(self, error: "openai.APIError", begun: bool) -> str:
        import openai

        if isinstance(error, openai.APITimeoutError):
            return self._silent()
        if isinstance(error, openai.APIConnectionError):
            advice = "Check that it is running, and base_url or OPENAI_BASE_URL."
            return self._cut() if begun else f"{self.host} could not be reached. {advice}"
        said = in_words(error.body)
        if not isinstance(error, openai.APIStatusError):
            return self._reported(said)
        pause = _pause_asked(error)
        wait = f"wait {_duration(pause)}" if pause else "wait"
        advice = {
            401: f"Set {self.key_name} to a valid key.",
            402: "Add credit to the account, or use another model.",
            403: f"Check what the key in {self.key_name} may use.",
            404: f"Check the model's name, {self.name}, and base_url.",
            429: f"That is a rate limit or a spent quota: {wait}, then try again.",
        }.get(error.status_code, "Try again later." if error.status_code >= 500 else "")
        said = said or error.response.reason_phrase
        return f"{self.host} answered {error.status_code}: {said}. {advice}".rstrip()


def _pause_asked(error: "openai.APIError") -> int | None:
    """The seconds that a busy endpoint's Retry-After names, as a number or as a date."""
    response = getattr(error, "response", None)
    if response is None or response.status_code not in (429, 503):
        return None
    asked = response.headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(float(asked)))
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(parsedate_to_datetime(asked).timestamp() - time.time()))
    return None


def _duration(seconds: int) -> str:
    return f"{seconds} s" if seconds < 120 else f"{math.ceil(seconds / 60):,} minutes"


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
    if not (name or key or url):
        raise ApxError(
            "No model is set up. `apx-ls settings` makes a file with an example to fill in; "
            f"or set OPENAI_MODEL and {settings.api_key_env}.",
            reason=NOT_SET_UP,
        )
    if missing or not name:
        raise ApxError(
            f"The model is only partly set up. Set {'; and '.join(missing)}. "
            "Settings go under [model] in the file that `apx-ls settings` names.",
            reason=NOT_SET_UP,
        )
    return Model(name, url or _OPENAI, settings.api_key_env, key, settings.timeout_seconds)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
