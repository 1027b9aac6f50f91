"""Diagnostics: a claim that the trace does not back, and a secret in a notes file."""

import logging
from concurrent.futures import ThreadPoolExecutor

from lsprotocol import types

from apx_ls.apc.notes import NOT_A_SECRET, secrets_in_file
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
            return _secrets(call, document)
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
