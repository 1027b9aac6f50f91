"""Limiting each response to the client's declared capabilities."""

from collections.abc import Iterator
from typing import Any

from lsprotocol import types

Json = dict[str, Any]

_FIRST_SYMBOL_KINDS = range(types.SymbolKind.File, types.SymbolKind.Array + 1)
_DIAGNOSTIC_EXTRAS = {
    "relatedInformation": "relatedInformation",
    "tags": "tagSupport",
    "codeDescription": "codeDescriptionSupport",
    "data": "dataSupport",
}


def fitted(method: str, sent: Any, capabilities: Json, uri: str | None = None) -> Any:
    """`sent` is the result of a request about `uri`, or the parameters of a notification."""
    area, _, feature = method.partition("/")
    can = (capabilities.get(area) or {}).get(feature) or {}
    if not sent:
        return sent
    match method:
        case types.TEXT_DOCUMENT_CODE_ACTION if not takes_code_actions(capabilities):
            return [action["command"] for action in sent if "command" in action]
        case types.TEXT_DOCUMENT_HOVER if "markdown" not in (can.get("contentFormat") or ()):
            return sent | {"contents": sent["contents"] | {"kind": "plaintext"}}
        case types.TEXT_DOCUMENT_DOCUMENT_SYMBOL | types.WORKSPACE_SYMBOL:
            kinds = (can.get("symbolKind") or {}).get("valueSet") or _FIRST_SYMBOL_KINDS
            symbols = [_of_known_kind(symbol, kinds) for symbol in sent]
            flat = uri and not can.get("hierarchicalDocumentSymbolSupport")
            return list(_flattened(symbols, uri)) if flat else symbols
        case types.TEXT_DOCUMENT_DOCUMENT_LINK if not can.get("tooltipSupport"):
            return [_without(link, {"tooltip"}) for link in sent]
        case types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS:
            unknown = {field for field, needs in _DIAGNOSTIC_EXTRAS.items() if not can.get(needs)}
            return sent | {"diagnostics": [_without(each, unknown) for each in sent["diagnostics"]]}
    return sent


def takes_code_actions(capabilities: Json) -> bool:
    """As opposed to bare commands. A client that knows a field of theirs knows them."""
    can = (capabilities.get("textDocument") or {}).get("codeAction") or {}
    return any(value for name, value in can.items() if name.endswith("Support"))


def _of_known_kind(symbol: Json, kinds: Any) -> Json:
    known = symbol | {
        "kind": symbol["kind"] if symbol["kind"] in kinds else types.SymbolKind.String
    }
    if children := symbol.get("children"):
        known["children"] = [_of_known_kind(child, kinds) for child in children]
    return known


def _flattened(symbols: list[Json], uri: str | None, parent: str | None = None) -> Iterator[Json]:
    for symbol in symbols:
        location = {"uri": uri, "range": symbol["range"]}
        inside = {"containerName": parent} if parent else {}
        yield {"name": symbol["name"], "kind": symbol["kind"], "location": location, **inside}
        yield from _flattened(symbol.get("children") or [], uri, symbol["name"])


def _without(item: Json, fields: set[str]) -> Json:
    return {name: value for name, value in item.items() if name not in fields}
