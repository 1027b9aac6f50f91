"""Symbols and folds of a view, and the log as workspace symbols."""

from lsprotocol import types

from apx_ls import clock
from apx_ls.commands.table import COMMANDS
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.showing import hit_ranges
from apx_ls.views.escape import one_line
from apx_ls.views.files import ViewCommand
from apx_ls.views.outline import unescaped


def document_symbols(
    editor: Editor, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol]:
    document = editor.document(params.text_document.uri)

    def symbol(
        name: str, kind: types.SymbolKind, first: int, last: int, detail: str | None = None
    ) -> types.DocumentSymbol:
        whole, heading = document.whole_lines(first, last), document.whole_lines(first)
        return types.DocumentSymbol(name or "…", kind, whole, heading, detail)

    symbols = []
    for section in document.sections:
        who, _, rest = section.title.partition(" · ")
        first = document.lines[section.passages[-1][0]] if section.words else ""
        opening = one_line(first.replace("**", "").lstrip("# "), 60)
        name = f"{who}: {opening}" if opening else who
        symbols.append(symbol(name, types.SymbolKind.String, section.start, section.end, rest))
        symbols[-1].children = [
            symbol(unescaped(document.lines[at].partition(" ")[2]), types.SymbolKind.Event, at, at)
            for at in section.steps
        ]
    return symbols


def folding_ranges(
    editor: Editor, params: types.FoldingRangeParams
) -> list[types.FoldingRange] | None:
    document = editor.document(params.text_document.uri)
    ranges = []
    for section in document.sections if document.view_kind not in ("sessions", "digest") else ():
        ranges.append(types.FoldingRange(section.start, section.end))
        lines = range(section.start, section.end + 1)
        in_full = [at for at in lines if document.lines[at].startswith("### ")]
        if in_full:
            ends = [at - 2 for at in in_full[1:]] + [section.end]
            ranges += map(types.FoldingRange, in_full, ends)
        else:
            ranges += [types.FoldingRange(it[0], it[-1], kind="region") for it in section.groups]
    # None, not an empty list, leaves other files to the editor's own folding.
    return [each for each in ranges if each.end_line > each.start_line] or None


def workspace_symbols(
    editor: Editor, params: types.WorkspaceSymbolParams
) -> list[types.SymbolInformation]:
    if not params.query.strip():
        return []
    symbols = []
    projects = {editor.project(str(folder)) for folder in editor.folders} or {editor.project()}
    # Two checkouts of one project share a log.
    for project in {each.id: each for each in sorted(projects, key=lambda it: it.root)}.values():
        view_command = ViewCommand("apx.search", {"query": params.query})
        result = COMMANDS[view_command.command].run(editor.call(project), view_command.arguments)
        if not (result.data["messages"] and result.page):
            continue
        page = result.page()
        uri = editor.views.write(project, page, view_command=view_command).as_uri()
        places = hit_ranges(editor.new_document(uri, "markdown", page.text), page)
        named = f" · {one_line(project.name, 40)}" if len(projects) > 1 else ""
        for hit, words, place in zip(page.messages, result.data["excerpts"], places, strict=True):
            symbols.append(
                types.SymbolInformation(
                    name=f"{one_line(hit.author, 40)}: {words}",
                    kind=types.SymbolKind.String,
                    location=types.Location(uri, place),
                    container_name=clock.local(hit.time) + named,
                )
            )
    return symbols
