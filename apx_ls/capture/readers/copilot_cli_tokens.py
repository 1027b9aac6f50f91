"""Copilot CLI's tokens. Earlier versions count input only in the totals that they exit with."""

from collections import Counter

from attrs import Factory, define

from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.values import Fields, at, text_at
from apx_ls.ledger.usage import count_of

_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


@define
class Tokens:
    by_response: bool = False
    totals: dict[str, dict[str, int]] = Factory(dict)
    """By model, as of the last exit."""
    output_since: int = 0

    def record(self, draft: Draft, time: int, used: object) -> None:
        self.by_response = True
        draft.model = text_at(used, "model") or draft.model
        _count(draft, text_at(used, "apiCallId") or str(time), _counts(used))

    def message(self, draft: Draft, key: str, data: Fields) -> None:
        if not self.by_response and (output := count_of(data.get("outputTokens"))):
            draft.count(text_at(data, "apiCallId") or key, [], [output])
            self.output_since += output

    def shutdown(self, draft: Draft, time: int, data: Fields) -> None:
        """What no message has accounted for goes to the last turn."""
        answered_by = draft.model
        for model, metrics in () if self.by_response else (data.get("modelMetrics") or {}).items():
            total, before = _counts(at(metrics, "usage")), Counter(self.totals.get(model))
            # Some versions begin again from nothing when a conversation is resumed.
            gained = total - before if total >= before else total.copy()
            if self.output_since:
                del gained["outputTokens"]
            draft.model, self.totals[model] = model, dict(total)
            _count(draft, f"{model}:{time}", gained, summed=True)
        draft.model, self.output_since = answered_by or draft.model, 0


def _counts(used: object) -> Counter[str]:
    return Counter({name: count_of(at(used, name)) for name in _COUNTS})


def _count(draft: Draft, response: str, counts: Counter[str], summed: bool = False) -> None:
    tokens_in, tokens_out, cached, written = (counts[name] for name in _COUNTS)
    draft.count(
        response, [tokens_in], [tokens_out], cached=cached, cache_write=written, summed=summed
    )
