"""A conversation with Copilot CLI, in a version that counts input only when it exits."""

from itertools import count

from capture.samples.files import START

from apx_ls import clock


def copilot_cli(sandbox):
    times = count(START, 1000)

    def row(kind, agent=None, **data):
        time = next(times)
        record = {"type": kind, "data": data, "id": str(time), "timestamp": clock.stamp(time)}
        return record | ({"agentId": agent} if agent else {})

    def says(text, agent=None, more=False):
        said = {"content": text, "toolRequests": [{}] * more, "model": "gpt", "outputTokens": 5}
        return [row("assistant.message", agent, **said), row("assistant.turn_end", agent)]

    def start(call, name, args, agent=None):
        return row("tool.execution_start", agent, toolCallId=call, toolName=name, arguments=args)

    def end(call, output="", error=None, agent=None):
        outcome = {"error": error} if error else {"result": {"content": output}}
        return row("tool.execution_complete", agent, toolCallId=call, success=not error, **outcome)

    def exits(tokens):
        return row("session.shutdown", modelMetrics={"gpt": {"usage": {"inputTokens": tokens}}})

    context = {"cwd": str(sandbox.project), "branch": "tax"}
    refusal = {"code": "denied", "message": "The user rejected this call. User feedback: Not yet"}
    return sandbox.home / ".copilot" / "session-state" / "k1" / "events.jsonl", [
        row("session.start", sessionId="k1", copilotVersion="9.1", context=context),
        row("user.message", content="Fix it", transformedContent="<now/>Fix it"),
        row("user.message", content="A skill's text", source="skill-tax"),
        *says("Editing.", more=True),
        start("c1", "edit", {"path": "cart.py", "old_str": "a", "new_str": "b"}),
        end("c1"),
        start("c2", "bash", {"command": "make"}),
        row("user.message", content="and the docs", delivery="steering"),
        end("c2", "boom\n<exited with exit code 2>"),
        start("c3", "ask_user", {"question": "Round how?"}),
        end("c3", "User responded: Up: always"),
        start("c4", "bash", {"command": "git push"}),
        end("c4", error=refusal),
        *says("Fixed."),
        exits(100),
        row("session.resume", context=context),
        row("user.message", content="Delegate"),
        start("c5", "task", {"prompt": "Read the cart"}),
        row("subagent.started", "a1", toolCallId="c5", agentName="explore"),
        row("subagent.configured", "a1"),
        row("user.message", "a1", content="Read the cart", source="agent-k1"),
        end("c5", "Started"),
        *says("Waiting."),
        start("c6", "view", {"path": "cart.py"}, "a1"),
        end("c6", "a", agent="a1"),
        *says("It sums.", "a1"),
        row("subagent.completed", "a1", toolCallId="c5"),
        row("system.notification", content="<system_notification>done</system_notification>"),
        *says("It is back."),
        exits(130),
        row("user.message", content="Again"),
        row("abort"),
        row("user.message", content="Once more"),
        row("session.error", message="Quota"),
    ]
