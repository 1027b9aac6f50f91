"""Recall by meaning, with a real model: setting it up, its vectors, and what they must not keep."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import ApxError
from apx_ls.recall.installing import install
from apx_ls.recall.vector_files import DEFAULT, PIECES, TOKENIZER, EmbeddingModel, current_model
from apx_ls.recall.vectors import Encoder, tokenizer_in
from support import peers
from support.client import ResponseError
from support.sandbox import eventually
from support.secrets import GITHUB_TOKEN

ONNX, WEIGHTS = "models/Xenova/all-MiniLM-L6-v2", "models/sentence-transformers/all-MiniLM-L6-v2"
SLOW = "The page is sluggish because each row makes its own database query."
WHY_SLOW = "what caused the poor performance?"
FILLER = "I renamed the colour constants, and tidied the imports in the theme module. " * 12


@pytest.fixture
def hub(sandbox):
    """A hub on loopback, which has the ONNX model under the default's name."""
    folder = peers.installed(ONNX)
    names = ["tokenizer.json", "onnx/model_quantized.onnx"]
    listing = {"id": DEFAULT, "siblings": [{"rfilename": name} for name in names]}
    files = {f"/{DEFAULT}/resolve/main/{name}": (folder / name).read_bytes() for name in names}
    files[f"/api/models/{DEFAULT}"] = json.dumps(listing).encode()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            data = files.get(self.path.partition("?")[0], b"")
            self.send_response(200 if data else 404)
            self.send_header("Content-Length", len(data))
            self.send_header("ETag", f'"{len(data)}"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sandbox.env["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        yield
        server.shutdown()


def passages(found):
    return [message["meta"]["passage"] for message in found["messages"]]


def test_an_editor_offers_it_once_and_then_finds_other_words(sandbox, hub, server):
    sandbox.log(
        {"prompt": "Look into it", "reply": f"{FILLER}\n\n{FILLER}\n\n# Cause\n{SLOW}\n{FILLER}"},
        {"reply": f"Sign in with the credential {GITHUB_TOKEN}.", "agent": "ops"},
        {"reply": "The app lags when the cache is cold.", "ts": "2025-01-05T09:00:00Z"},
    )
    server.command("apx.saveNote", body="Money is held as floats.")
    (old,) = server.command("apx.notes")["notes"]
    plain = server.command("apx.recall", "why such poor performance?")
    assert (plain["messages"], plain["model"], plain["offerMeaning"]) == ([], None, True)

    server.answers["window/showMessageRequest"] = lambda asked: {"title": "No"}
    with pytest.raises(ResponseError, match="Nothing was downloaded"):
        server.command("apx.setupMeaning")
    assert not server.command("apx.recall", WHY_SLOW)["offerMeaning"]
    server.answers["window/showMessageRequest"] = lambda asked: {"title": "Download"}
    assert server.command("apx.setupMeaning")["model"] == DEFAULT

    def recall(question, **filters):
        found = server.command("apx.recall", query=question, **filters)
        return found["notice"] is None and found

    lag = "why is the site so slow and laggy?"
    found = eventually(lambda: recall(lag), 120)
    assert any(passage.startswith(f"# Cause\n{SLOW}") for passage in passages(found))
    assert "The app lags when the cache is cold." in passages(found)
    assert passages(recall(lag, until="2025-02-01")) == ["The app lags when the cache is cold."]
    assert len(passages(recall(lag, since="2025-02-01", agent="assistant"))) == 1
    assert passages(recall(lag, agent="ops")) == []
    assert passages(recall("which zebra won the marathon?")) == []
    assert passages(recall("how do I log on to authenticate?"))[0] == (
        "Sign in with the credential [redacted GitHub token]."
    )
    currency = "how do we store currency amounts?"
    assert [note["id"] for note in recall(currency)["notes"]] == [old["id"]]

    sandbox.log({"reply": "The physician prescribed antibiotics."})
    assert eventually(lambda: (new := recall("doctor gave medicine")) and passages(new), 120) == [
        "The physician prescribed antibiotics."
    ]
    # Neither library left anything in the home, such as a device id.
    assert [path.name for path in sandbox.home.iterdir() if path.name != ".apx"] == []


def test_vectors_are_disposable_and_forget_reaches_them(sandbox, hub, inside):
    (logged, _) = sandbox.log({"reply": SLOW}, {"reply": "The physician prescribed antibiotics."})
    sandbox.run("setup", "meaning", peers.installed(ONNX))
    (vector_file,) = sandbox.apx_home.glob("projects/*/apx-ls/vectors/*")
    before = vector_file.read_bytes()
    assert b"sluggish" not in before and vector_file.stat().st_mode & 0o077 == 0
    slow = before[before.index(logged["ids"][0].encode()) :][40:424]

    def bodies():
        call = Call(open_project(sandbox.project))
        found = COMMANDS["apx.recall"].run(call, {"query": "why is the site so slow?"}).data
        return [message["body"] for message in found["messages"]]

    assert bodies() == [SLOW]
    sandbox.run("forget", logged["ids"][0], "--yes")
    assert not any(slow in path.read_bytes() for path in vector_file.parent.glob("*"))
    vector_file.parent.mkdir(exist_ok=True)
    vector_file.write_bytes(before)  # As from a backup: the log still has the last word.
    assert bodies() == []
    vector_file.write_bytes(before[:-5])
    sandbox.run("index")
    assert (
        len(vector_file.read_bytes().partition(b"\n")[2]) == 424
        and slow not in vector_file.read_bytes()
    )

    refused = sandbox.run("setup", "meaning", "nobody/nothing", check=False)
    assert refused.returncode == 1 and "nobody/nothing is no folder" in refused.stderr
    (graph,) = sandbox.apx_home.glob("apx-ls/meaning/*/model.onnx")
    graph.write_bytes(b"damaged")
    by_words = sandbox.run("recall", "antibiotics").stdout
    assert "physician" in by_words and "does not run" in by_words
    sandbox.run("setup", "meaning", "--remove")
    assert not graph.exists()


def test_converted_weights_give_the_published_models_vectors_and_a_bad_model_is_refused(inside):
    published = peers.installed(ONNX)
    reference = inside.folder / "reference"
    reference.mkdir()
    shutil.copy(published / "tokenizer.json", reference)
    shutil.copy(published / "onnx" / "model_quantized.onnx", reference / "model.onnx")
    theirs = Encoder(EmbeddingModel(name="", digest="", pools_first=False), reference)
    model = install(str(peers.installed(WEIGHTS)), print)
    ours = Encoder(model, model.folder)
    for text in (SLOW, FILLER * 10, "购物车"):
        assert ours.passage(text) @ theirs.passage(text) > 0.97
    assert ours.passage(SLOW) @ theirs.passage(FILLER) < model.chance < 0.3

    (reference / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    for fault, lost in [("does not run", "model.onnx"), ("no model.onnx", "tokenizer.json")]:
        with pytest.raises(ApxError, match=fault):
            install(str(reference), print)
        (reference / lost).unlink()
    with pytest.raises(ApxError, match=r"no tokenizer\.json"):
        install(str(reference), print)
    assert current_model() == model
    assert sorted(path.name for path in model.folder.parent.iterdir()) == [
        model.digest,
        "model.json",
    ]


def test_the_default_models_two_vocabularies_give_the_same_tokens(tmp_path):
    folder = peers.installed(f"models/{DEFAULT}")
    assert (folder / PIECES).exists()
    (tmp_path / TOKENIZER).write_bytes((folder / TOKENIZER).read_bytes())
    light, published = tokenizer_in(folder), tokenizer_in(tmp_path)
    for text in (SLOW, (FILLER * 10).strip(), "购物车的徽章？", "Почему `add_ﬁle()`\n\n\U0001f9ff"):
        assert light(text) == published(text)
