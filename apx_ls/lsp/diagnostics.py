"""Diagnostics: a claim that the trace does not back, and a note's secret or missing name."""

import logging
from concurrent.futures import ThreadPoolExecutor

from lsprotocol import types

from apx_ls.apc.notes import (
    NOT_A_SECRET,
    Note,
    parse_notes,
    secrets_in_file,
    standing_notes,
    with_changes,
)
from apx_ls.commands.call import Call
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.views.escape import INDENT, shown_lines
from apx_ls.views.outline import Section
from apx_ls.views.steps import step_line


class Diagnostics:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._worker = ThreadPoolExecutor(1)

    def schedule(self, document: Document) -> None:
        if document.is_view or document.is_notes:
            self._worker.submit(self._publish, document)

    def _publish(self, document: Document) -> None:
        current = self._editor.documents.get(document.uri)
        if current not in (document, None):
            return  # A newer version is waiting.
        try:
            found = self._find(document) if current else []
        except (ApxError, OSError):
            found = []
        except Exception:
            logging.exception("diagnostics failed for %s", document.uri)
            found = []
        self._editor.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(document.uri, found)
        )

    def _find(self, document: Document) -> list[types.Diagnostic]:
        call = self._editor.call(self._editor.project_of(document))
        if document.is_notes:
            return _secrets(call, document) + _missing(call, document)
        if not call.settings.features.evidence or document.view_kind == "sessions":
            return []
        found = []
        for section in document.sections:
            if section.words and not section.is_yours:
                message = self._editor.views.message(call, document, section)
                found += _unbacked_claim(document, section, message) if message else []
        return found


def _unbacked_claim(
    document: Document, section: Section, message: Message
) -> list[types.Diagnostic]:
    from apx_ls.db.backing import without_backing

    finding = without_backing(message)
    if finding is None:
        return []
    words = shown_lines(finding.claim.strip())[0]
    where = document.whole_lines(section.start)
    for line in section.words:
        if (column := document.lines[line].find(words, len(INDENT))) >= 0:
            where = document.range((line, column), (line, column + len(words)))
            break
    related = None
    if finding.step is not None and message.trace and section.evidence is not None:
        shown = step_line(message.trace[finding.step])
        lines = [at for at in section.steps if document.lines[at].endswith(shown)]
        step = types.Location(document.uri, document.whole_lines((lines or [section.evidence])[-1]))
        related = [types.DiagnosticRelatedInformation(step, "The last run of the check")]
    return [
        types.Diagnostic(
            where,
            finding.reason,
            types.DiagnosticSeverity.Warning,
            code="unbacked",
            source="apx",
            related_information=related,
        )
    ]


def outdated_notes(call: Call, document: Document, thorough: bool = True) -> list[Note]:
    """The standing notes of a notes file that name something missing."""
    if not (call.settings.features.notes and document.path):
        return []
    standing = {note.id for note in standing_notes(call.project)}
    notes = [note for note in parse_notes(document.text, document.path) if note.id in standing]
    notes = with_changes(call.project.root, notes, thorough)
    return [note for note in notes if note.changes and note.changes.missing]


def _missing(call: Call, document: Document) -> list[types.Diagnostic]:
    found = []
    for note in outdated_notes(call, document):
        for name in note.changes.missing if note.changes else ():
            lines = range(note.line, note.end_line + 1)
            line = next((at for at in lines if name in document.lines[at]), note.line)
            start = max(document.lines[line].find(name), 0)
            found.append(
                types.Diagnostic(
                    document.range((line, start), (line, start + len(name))),
                    f"{name} is no longer in the repository. Replace or retire this note.",
                    types.DiagnosticSeverity.Warning,
                    code="missing",
                    source="apx",
                )
            )
    return found


def _secrets(call: Call, document: Document) -> list[types.Diagnostic]:
    if not call.settings.features.notes:
        return []
    text, found = document.text, []
    for secret in secrets_in_file(text):
        start = secret.start - (text.rfind("\n", 0, secret.start) + 1)
        where = document.range(
            (secret.line, start), (secret.line, start + secret.end - secret.start)
        )
        advice = f"Notes are committed: remove it, or end the line with {NOT_A_SECRET}."
        found.append(
            types.Diagnostic(
                where,
                f"This looks like a secret ({secret.kind}). {advice}",
                types.DiagnosticSeverity.Error,
                code="secret",
                source="apx",
            )
        )
    return found
