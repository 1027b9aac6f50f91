"""Copilot CLI's tokens. Earlier versions count input only in the totals that they exit with."""

from collections import Counter, defaultdict

from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.values import Fields, at, text_at
from apx_ls.ledger.usage import count_of

_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class Tokens:
    def __init__(self) -> None:
        self._by_response = False
        self._totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """By model, as of the last exit."""
        self._output_since = 0

    def record(self, draft: Draft, time: int, used: object) -> None:
        self._by_response = True
        draft.model = text_at(used, "model") or draft.model
        _count(draft, text_at(used, "apiCallId") or str(time), _counts(used))

    def message(self, draft: Draft, key: str, data: Fields) -> None:
        if not self._by_response and (output := count_of(data.get("outputTokens"))):
            draft.count(text_at(data, "apiCallId") or key, [], [output])
            self._output_since += output

    def shutdown(self, draft: Draft, time: int, data: Fields) -> None:
        """What no message has accounted for goes to the last turn."""
        answered_by = draft.model
        for model, metrics in () if self._by_response else (data.get("modelMetrics") or {}).items():
            total, before = _counts(at(metrics, "usage")), self._totals[model]
            # Some versions begin again from nothing when a conversation is resumed.
            gained = total - before if total >= before else total.copy()
            if self._output_since:
                del gained["outputTokens"]
            draft.model, self._totals[model] = model, total
            _count(draft, f"{model}:{time}", gained)
        draft.model, self._output_since = answered_by or draft.model, 0


def _counts(used: object) -> Counter[str]:
    return Counter({name: count_of(at(used, name)) for name in _COUNTS})


def _count(draft: Draft, response: str, counts: Counter[str]) -> None:
    tokens_in, tokens_out, cached, written = (counts[name] for name in _COUNTS)
    draft.count(response, [tokens_in], [tokens_out], cached=cached, cache_write=written)
