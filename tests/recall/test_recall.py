"""Recall finds what bears on a question, with and without the index."""

import json

import pytest

from apx_ls import clock
from apx_ls.apc.note_saving import save_note
from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.db import loader
from apx_ls.db.database import database_file
from apx_ls.db.query import Query
from apx_ls.log.project_log import Log
from apx_ls.recall.search import recall
from support.secrets import GITHUB_TOKEN


class Memory:
    def __init__(self, sandbox, indexed):
        self.project = open_project(sandbox.project)
        self.indexed = indexed

    def say(self, *bodies, days_ago=1, channel="runtime", kind="agent", **meta):
        day = clock.now() // clock.DAY - days_ago
        store = Log(self.project).store_for(channel)
        store.folder.mkdir(parents=True, exist_ok=True)
        with open(store.path(day), "a", encoding="utf-8") as file:
            for body in bodies:
                row = {"ts": clock.stamp(day * clock.DAY + file.tell()), "channel": channel}
                row |= {"type": kind, "author": "codex", "body": body, "meta": meta}
                file.write(json.dumps(row) + "\n")

    def index(self):
        log = Log(self.project)
        for store in (log.store, *log.global_stores):
            loader.update(store, lambda size: None, wait=5)

    def recall(self, question, limit=10, opted_in=(), confined=False, **filters):
        if self.indexed:
            self.index()
        log = Log(self.project)
        query = Query(scope=filters.pop("scope", "project")).where(**filters)
        return recall(log.confined if confined else log, question, query, limit, opted_in)[0]

    def answer(self, question):
        if self.indexed:
            self.index()
        return COMMANDS["apx.recall"].run(Call(self.project), {"query": question}).data

    def bodies(self, question, **options):
        return [message.body for message in self.recall(question, **options).messages]


@pytest.fixture(params=[False, True], ids=["scanned", "indexed"])
def memory(inside, request):
    return Memory(inside, request.param)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Why did we decide on rounding the totals?", "A total is rounded once, in cents."),
        ("how are retries configured", "We retry twice."),
        ("is anything cached?", "The cache lives in Redis."),
        ("what broke CI?", "The CI runner ran out of disk."),
        ("where is the cart filled", "Call addToCart from the page."),
        ("cafe opening", "Le Café ouvre à huit heures."),
        ("购物车的徽章为什么不显示？", "购物车徽章最多显示99。"),
        ("税？", "发票需要税号。"),
        ("ログインが失敗する理由は？", "ログインはトークン切れで落ちます。"),
        ("Почему падают миграции?", "Миграция требует блокировки."),
        ('don\'t use "--force" AND (', "Never push with --force here."),
    ],
)
def test_a_natural_question_finds_its_answer_and_nothing_else(memory, question, answer):
    memory.say("Why did we do that? It is a specific circle.", answer, "发布已经完成。")
    assert memory.bodies(question) == [answer]


def test_a_question_without_a_telling_word_recalls_nothing(memory):
    memory.say("What is it that we do?")
    assert memory.recall("what is it?") == ([], [])


def test_more_words_rank_higher_and_then_the_newer(memory):
    memory.say("invoice numbering is yearly", days_ago=200)
    memory.say("invoice layout is old", days_ago=100)
    memory.say("invoice layout is new", "invoice layout is new", "unrelated")
    assert memory.bodies("invoice numbering") == [
        "invoice numbering is yearly",
        "invoice layout is new",
        "invoice layout is old",
    ]


def test_a_turn_comes_once_with_the_passage_that_matched(memory):
    filler = "Some other matter is settled here, at length. " * 15
    memory.say("Can a refund be partial?", kind="user", turn="a", session_id="s")
    remark = "Partial refunds go through the ledger."
    memory.say(f"{filler}\n\n{filler}", interim=[remark], turn="a", session_id="s")
    memory.say(f"{filler}\n# Refunds\nThey take a week.\n{filler}", turn="b", session_id="s")
    first, second = memory.recall("partial refunds in the ledger").messages
    assert (first.type, first.meta["passage"]) == ("agent", remark)
    assert second.meta["passage"].startswith("# Refunds\nThey take a week.")


def test_a_secret_is_masked_where_a_passage_would_cut_it(memory):
    for lead in range(670, 700, 10):
        memory.say(f"webhook{'-' * lead}={GITHUB_TOKEN}={'-' * 400}")
    found = memory.answer("webhook")["messages"]
    assert len(found) == 3
    assert all(GITHUB_TOKEN[:5] not in message["meta"]["passage"] for message in found)


def test_old_messages_are_found_behind_thousands_of_newer_partial_matches(memory):
    memory.say("The interstate rule.", "Deploy needs the staging flag.", days_ago=300)
    # These hold every trigram of the rare word, but not the word.
    memory.say(*(f"winters first state: deploy {n}" for n in range(400)), days_ago=3)
    memory.say(*(f"{word} {n}" for n in range(1600) for word in ("deploy", "staging")))
    assert memory.bodies("deploy interstate")[0] == "The interstate rule."
    assert memory.bodies("deploy to staging")[0] == "Deploy needs the staging flag."
    long_ago = clock.now() - 100 * clock.DAY
    assert memory.bodies("staging", until=long_ago) == ["Deploy needs the staging flag."]


def test_a_word_too_common_for_the_index_is_still_found(memory):
    memory.say(*(f"测试{chr(0x4E00 + n)}" for n in range(600)))
    assert len(memory.bodies("测试", limit=3)) == 3


def test_only_speech_comes_back_and_it_is_masked(memory):
    trace = [{"tool": "shell", "args": {}, "result": "webhook LINT DUMP"}]
    memory.say(f"The webhook uses {GITHUB_TOKEN}.", trace=trace, stderr="LINT DUMP")
    memory.say("Looking at the webhook", streamed=True)
    memory.say("did not answer: webhook timed out", failed=True)
    memory.say("webhook summary", kind="compact")
    memory.say("webhook LINT DUMP", kind="tool", tool="shell", result="LINT DUMP")
    (message,) = memory.answer("webhook")["messages"]
    assert message["body"] == "The webhook uses [redacted GitHub token]."
    assert message["trace"] is None
    assert "LINT" not in json.dumps(message)


def test_notes_are_ranked_and_masked(memory):
    save_note(memory.project, "Rounding", f"Half up. Ask with {GITHUB_TOKEN}", "decision", "")
    save_note(memory.project, "Receipts", "They print after rounding, on paper.", None, "")
    save_note(memory.project, "Fonts", "Inter.", None, "")
    assert [note["body"] for note in memory.answer("how do we round?")["notes"]] == [
        "Half up. Ask with [redacted GitHub token]",
        "They print after rounding, on paper.",
    ]


def test_global_channels_take_part_only_when_asked_for(memory):
    memory.say("refund in the project")
    memory.say("refund in private", channel="telegram")
    memory.say("refund stamped", channel="telegram", apx_id=memory.project.id)
    memory.say("refund elsewhere", channel="telegram", apx_id="0" * 12)
    on_telegram = {"refund in private", "refund stamped"}
    assert memory.bodies("refund") == ["refund in the project"]
    assert set(memory.bodies("refund", channel="telegram")) == on_telegram
    opted_in = memory.bodies("refund", opted_in=["telegram"])
    assert set(opted_in) == {"refund in the project", *on_telegram}
    confined = memory.bodies("refund", opted_in=["telegram"], confined=True, scope="all")
    assert confined == ["refund in the project"]


def test_an_index_that_is_behind_or_damaged_loses_nothing(inside):
    memory = Memory(inside, indexed=False)
    memory.say("coupon one", days_ago=5)
    memory.say("coupon two")
    memory.index()
    memory.say("coupon six")
    assert memory.bodies("coupon") == ["coupon six", "coupon two", "coupon one"]
    database = database_file(Log(memory.project).store)
    data = database.read_bytes()
    database.write_bytes(data[:8192] + b"\xff" * (len(data) - 8192))
    assert memory.bodies("coupon") == ["coupon six", "coupon two", "coupon one"]
