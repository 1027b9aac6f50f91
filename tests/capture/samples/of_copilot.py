"""A conversation in VS Code's Copilot Chat."""

import json

from capture.samples.files import START, write


def copilot(sandbox, user=".config/Code/User"):
    window = sandbox.home / user / "workspaceStorage" / "hash"
    write(window / "workspace.json", [{"folder": sandbox.project.as_uri()}])
    uri = {"scheme": "file", "path": f"{sandbox.project.as_posix()}/cart.py"}

    def request(name, text, seconds, **fields):
        time = START + seconds * 1000
        asked = {"requestId": name, "timestamp": time, "message": {"text": text}, "response": []}
        return asked | {"modelId": "copilot/gpt", "modelState": {"value": 0}, **fields}

    def tool(call, name, **fields):
        shown = {"kind": "toolInvocationSerialized", "toolCallId": call, "toolId": name}
        return shown | {"isComplete": True, "isConfirmed": {"type": 1}, **fields}

    def at(index, field):
        return ["requests", index, field]

    terminal = {"commandLine": {"original": "npm test"}, "terminalCommandState": {"exitCode": 1}}
    task = {"kind": "subagent", "prompt": "Read the cart", "result": "It sums."}
    reading = {"pastTenseMessage": {"value": "Read", "uris": {"cart": uri}}}
    args = json.dumps({"filePath": uri["path"], "oldString": "a", "newString": "b"})
    calls = [{"id": "m1__vscode-1", "name": "replace_string_in_file", "arguments": args}]
    rendered = {"content": [{"value": {"node": {"children": [{"text": "Edited"}]}}}]}
    metadata = {
        "toolCallRounds": [{"toolCalls": calls}],
        "toolCallResults": {"m1__vscode-1": rendered},
    }
    parts = [
        {"kind": "thinking", "value": "hm"},
        {"value": "Looking."},
        tool("v1", "runSubagent", toolSpecificData=task),
        tool("v2", "copilot_readFile", subAgentInvocationId="v1", **reading),
        tool("v3", "run_in_terminal", isComplete=False),
    ]
    rest = [
        tool("v3", "run_in_terminal", toolSpecificData=terminal),
        tool("v4", "copilot_replaceString"),
        {"value": "\n```\n"},
        {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": "b"}]]},
        {"value": "\n```\nFixed "},
        {"kind": "inlineReference", "inlineReference": uri},
        {"value": "."},
    ]
    refused = [tool("v5", "run_in_terminal", isConfirmed={"type": 0}, toolSpecificData=terminal)]
    failed = {"modelState": {"value": 3}, "result": {"errorDetails": {"message": "Rate limit"}}}
    return window / "chatSessions" / "p1.jsonl", [
        {"kind": 0, "v": {"sessionId": "p1", "creationDate": START, "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [request("r1", "Fix it", 1)]},
        {"kind": 2, "k": at(0, "response"), "v": [*parts, {"value": "replaced later"}]},
        {"kind": 1, "k": ["inputState", "inputText"], "v": "typing"},
        {"kind": 2, "k": at(0, "response"), "i": len(parts), "v": rest},
        {"kind": 1, "k": at(0, "result"), "v": {"metadata": metadata}},
        {"kind": 1, "k": at(0, "modelState"), "v": {"value": 1, "completedAt": START + 15_000}},
        {"kind": 1, "k": at(0, "completionTokens"), "v": 5},
        {"kind": 2, "k": ["requests"], "v": [request("r2", "Test", 20, response=refused)]},
        {"kind": 1, "k": at(1, "modelState"), "v": {"value": 2}},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [request("r3", "Test it", 30, **failed)]},
        {"kind": 3, "k": at(1, "followups")},
    ]
