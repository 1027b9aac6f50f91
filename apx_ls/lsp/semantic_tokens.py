"""Semantic tokens for a view: logged Markdown, fenced code, and the words that a search found."""

from collections import defaultdict
from collections.abc import Iterator

from lsprotocol import types

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.views.escape import INDENT
from apx_ls.views.highlighting import KINDS, Paint, code_colours, coloured

LEGEND = types.SemanticTokensLegend(list(KINDS), [])
_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}


def semantic_tokens(
    editor: Editor, params: types.SemanticTokensParams | types.SemanticTokensRangeParams
) -> types.SemanticTokens | None:
    document = editor.document(params.text_document.uri)
    if not document.is_view:
        return None
    wanted = range(len(document.lines))
    if isinstance(params, types.SemanticTokensRangeParams):
        wanted = range(params.range.start.line, params.range.end.line + 1)
    matches = defaultdict(list)
    for line, start, end in editor.views.matches(document):
        matches[line].append(Paint(line, start, end, "match"))
    paints = [each for found in matches.values() for each in found]
    for paint in _speech(document, wanted):
        paints += _around(paint, matches[paint.line]) if paint.line in matches else [paint]
    data: list[int] = []
    last_line = last_start = 0
    for line, start, end, kind in sorted(each for each in paints if each.line in wanted):
        start, end = document.units(line, start), document.units(line, end)
        offset = start - last_start if line == last_line else start
        data += [line - last_line, offset, end - start, _NUMBERS[kind], 0]
        last_line, last_start = line, start
    return types.SemanticTokens(data)


def _speech(document: Document, wanted: range) -> Iterator[Paint]:
    margin = len(INDENT)
    for section in document.sections:
        stop_if_cancelled()
        for passage in section.passages:
            if passage.start >= wanted.stop or passage.stop <= wanted.start:
                continue
            text = "\n".join(line[margin:] for line in document.lines[passage.start : passage.stop])
            if document.view_kind in ("diff", "why") and not section.message:
                paints = code_colours(text.split("\n"), "diff")
            else:
                paints = iter(coloured(text, document.view_kind not in ("search", "recall")))
            for line, start, end, kind in paints:
                yield Paint(passage.start + line, start + margin, end + margin, kind)


def _around(paint: Paint, matches: list[Paint]) -> Iterator[Paint]:
    """Tokens cannot overlap."""
    start = paint.start
    for match in matches:
        if start < min(match.start, paint.end):
            yield paint._replace(start=start, end=min(match.start, paint.end))
        start = max(start, match.end)
    if start < paint.end:
        yield paint._replace(start=start)
