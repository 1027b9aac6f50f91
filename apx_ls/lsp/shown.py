"""Writing views, and remembering what their text cannot say."""

from pathlib import Path
from typing import NamedTuple

from apx_ls.apc.project import Project
from apx_ls.commands.call import Call
from apx_ls.db.find import locate
from apx_ls.errors import BadArgument
from apx_ls.ledger.message import Message
from apx_ls.lsp.documents import Document
from apx_ls.views import files
from apx_ls.views.files import Recipe
from apx_ls.views.outline import Section
from apx_ls.views.page import Match, Offer, Page

_WITH_MESSAGES = 4
_REMEMBERED = 200


class _Written(NamedTuple):
    recipe: Recipe | None
    query: str | None
    offers: dict[str, list[Offer]]
    matches: list[tuple[Match, str]]
    """Each with its text, since the editor may hold another version of the view."""


class Shown:
    def __init__(self, documents: dict[str, Document]) -> None:
        self._documents = documents
        self._written: dict[str, _Written] = {}
        self._recent: dict[str, dict[str, Message]] = {}
        """A view's messages may lie in fifty day files, which a hover should not have to read."""

    def write(
        self, project: Project, page: Page, path: Path | None = None, recipe: Recipe | None = None
    ) -> Path:
        path = path or files.new_view_path(project, page.name)
        in_use = [each.path for each in list(self._documents.values())]
        files.write_view(project, path, page, in_use, recipe)
        marked = [(each, page.lines[each.line][each.start : each.end]) for each in page.matches]
        older = [entry for entry in self._written.items() if entry[0] != path.name]
        written = _Written(recipe, page.query or None, page.offers, marked)
        self._written = dict([(path.name, written), *older[: _REMEMBERED - 1]])
        others = [entry for entry in self._recent.items() if entry[0] != path.name]
        messages = {message.id: message for message in page.messages}
        self._recent = dict([(path.name, messages), *others[: _WITH_MESSAGES - 1]])
        return path

    def forget(self) -> None:
        self._recent = {}

    def wrote(self, document: Document) -> bool:
        return self._of(document) is not None

    def recipe(self, document: Document) -> Recipe | None:
        written = self._of(document)
        return written.recipe if written else None

    def query(self, document: Document) -> str | None:
        """The search whose words it marks."""
        written = self._of(document)
        return written.query if written else None

    def offers(self, document: Document) -> dict[int, list[Offer]]:
        """By their line."""
        written = self._of(document)
        if not (written and written.offers):
            return {}
        lines = enumerate(document.lines)
        return {at: offers for at, line in lines if (offers := written.offers.get(line))}

    def matches(self, document: Document) -> list[Match]:
        written, lines = self._of(document), document.lines
        return [
            match
            for match, text in (written.matches if written else ())
            if match.line < len(lines) and lines[match.line].startswith(text, match.start)
        ]

    def message(self, call: Call, document: Document, section: Section) -> Message | None:
        if section.message is None or document.path is None:
            return None
        remembered = self._recent.get(document.path.name, {}).get(section.message)
        try:
            # `forget` removes the views that show a message.
            if remembered and document.path.exists():
                return remembered
            return locate(call.log, section.message, "message")[1]
        except BadArgument:  # APX has deleted it since.
            return None

    def _of(self, document: Document) -> _Written | None:
        return self._written.get(document.path.name) if document.path else None
