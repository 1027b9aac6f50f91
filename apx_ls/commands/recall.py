"""`apx.recall`: the notes and earlier speech that bear on a question, best first.

A message's `meta.passage` is what matched, and `meta.code` is `present`, `partly` or `gone`.
`words` is a `query` for `apx.chat`. `model` is null without meaning, and `notice` says where that
fell short. `offerMeaning` lasts until `apx.setupMeaning` has asked.
"""

from typing import TypedDict

from apx_ls.apc.notes import NoteJson
from apx_ls.commands.arguments import Filters, is_query, limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.log.message import MessageJson
from apx_ls.recall.search import recall
from apx_ls.recall.vector_files import offer_file
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.labels import labels_across
from apx_ls.views.page import Page
from apx_ls.views.recall import excerpts, notice_of, recalled_page, words_to_mark


@light_dataclass
class Arguments(Filters):
    query: str = argument(
        "A question, in plain words.", check=is_query, metavar="QUESTION…", positional=True
    )
    limit: int = limit_argument(10)


class Answer(TypedDict):
    messages: list[MessageJson]
    notes: list[NoteJson]
    excerpts: list[str]
    words: str
    model: str | None
    notice: str | None
    offerMeaning: bool


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    question, opted_in = arguments.query, call.settings.context.global_channels
    query = call.as_allowed(arguments.as_query())
    found, coverage = recall(call.log, question, query, arguments.limit, opted_in)

    def page() -> Page:
        labels = labels_across(call.log, found.messages, arguments.scope, steady=True)
        return recalled_page(question, found, coverage, labels)

    data: Answer = {
        "messages": [message.as_json() for message in found.messages],
        "notes": [note.as_json() for note in found.notes],
        "excerpts": excerpts(question, found.messages),
        "words": words_to_mark(question),
        "model": coverage.model,
        "notice": notice_of(coverage),
        "offerMeaning": not (coverage.model or offer_file().exists()),
    }
    return Result(data, page)
