"""The scripted model on the wires that coding agents speak. Each answer uses 120 + 30 tokens."""

import json
from uuid import uuid4

from support.scripted import Endpoint, Tool

INPUT, CACHED, OUTPUT = 120, 80, 30
"""The cached tokens are among the input."""


class _Wire(Endpoint):
    path: str

    def serve(self, http, body):
        if not http.path.partition("?")[0].endswith(self.path):
            http.answer(404, {"error": {"message": "not scripted"}})
        elif self.is_for_a_turn(body):
            super().serve(http, body)
        else:  # Side calls, such as for a session's title, take nothing from the script.
            self.stream(http, "A title")

    def is_for_a_turn(self, body):
        # Some agents have the model guess the user's next prompt, with all their tools.
        return bool(body.get("tools")) and "[SUGGESTION MODE" not in str(body["messages"][-1])


class ChatCompletions(_Wire):
    path = "/chat/completions"

    def piece(self, text):
        return _delta({"role": "assistant", "content": text})

    def events(self, answer):
        said, tool = _parts(answer)
        events = [self.piece(said)]
        if tool:
            function = {"name": tool.name, "arguments": json.dumps(tool.args)}
            call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
            events.append(_delta({"tool_calls": [call]}))
        usage = {
            "prompt_tokens": INPUT,
            "prompt_tokens_details": {"cached_tokens": CACHED},
            "completion_tokens": OUTPUT,
            "total_tokens": INPUT + OUTPUT,
        }
        events.append(_delta({}, "tool_calls" if tool else "stop") | {"usage": usage})
        name = _id("chatcmpl")
        return [*(event | {"id": name} for event in events), "[DONE]"]


class Responses(_Wire):
    path = "/responses"

    def is_for_a_turn(self, body):
        wants_json = "format" in body.get("text", {})
        return not wants_json and any(part.get("tools") for part in [body, *body["input"]])

    def events(self, answer):
        said, tool = _parts(answer)
        items = []
        if said:
            message = {"type": "message", "id": _id("msg"), "role": "assistant"}
            message["phase"] = "commentary" if tool else "final_answer"
            items.append(message | {"content": [{"type": "output_text", "text": said}]})
        if tool:
            call = {"type": "custom_tool_call", "id": _id("ctc"), "call_id": _id("call")}
            items.append(call | {"name": tool.name, "input": tool.args, "status": "completed"})
        usage = {
            "input_tokens": INPUT,
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": OUTPUT,
            "total_tokens": INPUT + OUTPUT,
        }
        response = {"id": _id("resp")}
        events = [{"type": "response.created", "response": response}]
        for item in items:
            if item["type"] == "message":
                events.append(
                    {"type": "response.output_item.added", "item": item | {"content": []}}
                )
                events.append({"type": "response.output_text.delta", "delta": said})
            events.append({"type": "response.output_item.done", "item": item})
        return [*events, {"type": "response.completed", "response": response | {"usage": usage}}]


class Messages(_Wire):
    path = "/messages"

    def events(self, answer):
        said, tool = _parts(answer)
        blocks = []
        if said:
            blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": said}))
        if tool:
            start = {"type": "tool_use", "id": _id("toolu"), "name": tool.name, "input": {}}
            blocks.append(
                (start, {"type": "input_json_delta", "partial_json": json.dumps(tool.args)})
            )
        usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED}
        message = {"id": _id("msg"), "type": "message", "role": "assistant", "content": []}
        message |= {"model": "scripted", "usage": usage | {"output_tokens": 1}}
        events = [{"type": "message_start", "message": message}]
        for index, (start, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": start},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        end = {"stop_reason": "tool_use" if tool else "end_turn"}
        return [
            *events,
            {"type": "message_delta", "delta": end, "usage": {"output_tokens": OUTPUT}},
            {"type": "message_stop"},
        ]


def _parts(answer):
    return (answer.say, answer) if isinstance(answer, Tool) else (answer, None)


def _id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


def _delta(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"object": "chat.completion.chunk", "created": 0, "model": "coder", "choices": [choice]}
