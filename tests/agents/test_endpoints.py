"""The shapes in which OpenAI-compatible endpoints answer, and fail."""

import json

import pytest

from support.client import ResponseError
from support.scripted import Raw, Status


def event(content, finish=None, **more):
    choice = {"index": 0, "delta": {"content": content}, "finish_reason": finish, **more}
    return f"data: {json.dumps({'choices': [choice]})}\n\n"


def stream(*contents):
    return Raw([*map(event, contents), event("", "stop"), "data: [DONE]\n\n"])


def whole(value, code=200):
    return Raw([json.dumps(value)], code, "application/json")


def test_answers_and_failures_in_every_shape(sandbox, model, server):
    def reply(*answers):
        model.script(*answers)
        return server.command("apx.exec", prompt="Which unit?")["message"]["body"]

    def failure(*answers):
        with pytest.raises(ResponseError) as refusal:
            reply(*answers)
        logged = sandbox.rows()[-1]
        assert logged["meta"]["status"] == "failed"
        said = refusal.value.message.removeprefix(model.url.removeprefix("http://") + " ")
        return said if logged["body"].startswith("did not answer") else (logged["body"], said)

    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    assert reply(stream([thought], [{"type": "text", "text": "Cen"}], "ts.")) == "Cents."
    assert reply(stream("\n<thi", "nk>Hmm.\n</th", "ink>\n\nCents.")) == "Cents."
    assert reply(stream("Hmm.\n</think>\n\nCents.")) == "Cents."
    for about_tags in ("Strip <think>x</think> first.", "It ends with\n```\n</think>\n```", "<"):
        assert reply(stream(about_tags)) == about_tags
    message = {"role": "assistant", "content": "Cents."}
    assert reply(whole({"choices": [{"message": message, "finish_reason": "stop"}]})) == "Cents."
    assert reply(Raw(stream("Cents.").parts, kind="application/json")) == "Cents."

    soon = Status(429, "Slow down", {"Retry-After": "0"})
    past = Status(503, "Loading", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"})
    assert reply(soon, past, "Cents.") == "Cents."
    limited = "answered 429: Slow down. That is a rate limit or a spent quota: wait"
    assert failure(soon, soon, soon) == f"{limited}, then try again."
    late = Status(429, "Slow down", {"Retry-After": "3600"})
    assert failure(late) == f"{limited} 60 minutes, then try again."

    broken = event("", "error", error={"message": "The provider went away."})
    assert failure(Raw([event("Cen"), broken])) == (
        "Cen",
        "reported an error: The provider went away. Try again.",
    )
    assert failure(Raw([event("Cen", "error")]))[0] == "Cen"
    assert "token limit" in failure(Raw([event("<think>Hmm", "length")]))
    assert failure(whole({"error": "No such model"})).startswith("reported an error: No such model")
    inner = json.dumps({"error": {"message": "Overloaded", "type": "busy"}})
    wrapped = {"error": {"message": "Provider returned error", "metadata": {"raw": inner}}}
    page = Raw(["<html><title>Overloaded</title><body>x</body></html>"], 502, "text/html")
    for answer in (whole(wrapped, 502), whole([json.loads(inner)], 502), page):
        assert failure(answer) == "answered 502: Overloaded. Try again later."

    sandbox.settings("[model]\ntimeout_seconds = 2")
    assert reply(Raw([": PROCESSING\n\n", 0.25] * 10 + stream("Cents.").parts)) == "Cents."
    assert "Hmm" not in json.dumps(sandbox.rows())
