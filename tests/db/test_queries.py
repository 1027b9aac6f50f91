import pytest

from support.client import Client, ResponseError, path_of
from support.rows import bodies
from support.sandbox import Sandbox

UUID = "550e8400-e29b-41d4-a716-446655440000"
EDIT = {"tool": "Edit", "edits": [{"path": "src/cart.py", "old": "a", "new": "b"}]}
FAILED = {"tool": "Bash", "args": {"command": "pytest 'my tests.py'"}, "result": {"exit_code": 1}}
TURNS = [
    {"reply": f"order {UUID} shipped", "ts": "2020-03-01T12:00:00Z"},
    {"reply": "I don't use git push --force -name \u30c6\u3099ータ", "runtime": "codex"},
    {"reply": "if a AND (b) then 100% of it", "from": "lead", "agent": "Builder"},
    {"reply": "请检查购物车的总价", "trace": [EDIT]},
    {"reply": "Crème BRÛLÉE in Straße", "trace": [FAILED]},
    {"reply": 'the permission mode is "ask"; see http://x.test/a ok'},
    {"reply": "mode of permission", "trace": [{"tool": "Read", "result": "only a tool saw this"}]},
]


@pytest.fixture(scope="module", params=["scanned", "indexed"])
def logged(request, tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("queries"))
    sandbox.log(*TURNS)
    if request.param == "indexed":
        sandbox.run("index")
    else:  # A file in the index's place keeps the server from building one.
        next(sandbox.apx_home.glob("projects/*/apx-ls")).joinpath("index").touch()
    server = Client(sandbox)
    yield sandbox, server
    server.close()


@pytest.mark.parametrize(
    ("query", "hits"),
    [
        (UUID, [0]),
        ("e29b-41D4", [0]),
        ("don't", [1]),
        ("--force", [1]),
        ("a AND (", [2]),
        ("%", [2]),
        ("_", []),
        ("*", []),
        ("ok", [5]),
        ("zq", []),
        ("购物", [3]),
        ("价", [3]),
        ("creme brulee STRASSE", [4]),
        ("bru\u0302le\u0301e", [4]),
        ("permission mode", [6, 5]),
        ('"permission mode"', [5]),
        ("“permission mode”", [5]),
        ('"ask', [5]),
        ("http://x.test/a", [5]),
        ("\0", []),
        ("channel:runtime", [1]),
        ("channel:runtime channel:a2a", []),
        ("agent:lead agent:builder", [2]),
        ("agent:builder", [2]),
        ("agent:lead then", [2]),
        ("tool:bash", [4]),
        ("file:cart.py", [3]),
        ("file:src/cart.py", [3]),
        ("file:art.py", []),
        ('file:"my tests.py"', [4]),
        ("is:failed", [4]),
        ("until:2020-03-01", [0]),
        ("since:3d shipped", []),
        ("since:yesterday push", [1]),
        ("since:whenever", []),
        ("tool saw", []),
        ("in:tools tool saw", [6]),
        ("in:tools permission", []),
        ("in:tools", [6, 4, 3]),
    ],
)
def test_query(logged, query, hits):
    found = logged[1].command("apx.search", query)["messages"]
    assert bodies(found) == [TURNS[at]["reply"] for at in hits]


@pytest.mark.parametrize(
    ("arguments", "hits"),
    [
        (["permission mode"], [5]),
        (["permission", "mode"], [6, 5]),
        (['is "ask";'], [5]),
        (["--force"], [1]),
        (["-name", "-n1"], [1]),
        (["-lh"], []),
        (["データ"], [1]),
        (["a AND ("], [2]),
        (["file:my tests.py"], [4]),
        (["mode", "-n", "1"], [6]),
    ],
)
def test_cli_arguments(logged, arguments, hits):
    found = logged[0].json("messages", "search", *arguments)
    assert bodies(found) == [TURNS[at]["reply"] for at in hits]


def test_pages_hold_every_hit_once(logged):
    pages, cursor = [], None
    while not pages or cursor:
        result = logged[1].command("apx.search", query="e", limit=2, cursor=cursor)
        pages, cursor = [*pages, bodies(result["messages"])], result["next"]
    assert pages == [[TURNS[at]["reply"] for at in page] for page in ([6, 5], [4, 2], [1, 0])]


def test_an_empty_result_points_to_the_traces(logged):
    def view(query):
        return path_of(logged[1].command("apx.search", query)["uri"]).read_text(encoding="utf-8")

    assert "in:tools" in view("tool saw") and "in:tools" not in view("nobody saw")


@pytest.mark.parametrize(
    ("field", "value"),
    [("cursor", "x"), ("since", "soon"), ("limit", 0), ("scope", "team"), ("query", "x" * 10_001)],
)
def test_bad_filters(logged, field, value):
    with pytest.raises(ResponseError, match=f"^{field}: "):
        logged[1].command("apx.search", **{field: value})
