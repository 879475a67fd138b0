"""A scripted model that streams as Anthropic's and OpenAI's servers do, and keeps each request."""

import itertools
import json
from http.server import BaseHTTPRequestHandler

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100
requests = []
numbers = itertools.count(1)
script = {"pauses": True, "escapes": []}


def next_call(body):
    """Writes a larger number and submits it, by turns, until it is told to pause."""
    said = [json.dumps(message) for message in body["messages"] if message["role"] in ("user", "tool")]
    is_paused = said[-1].rfind("Pause now") > said[-1].rfind("Go on with the task")
    if is_paused and script["pauses"] or not body.get("tools"):
        return None
    if script["escapes"]:
        return script["escapes"].pop()
    name, arguments = "write", {"path": "answer", "content": str(next(numbers))}
    if "write answer: done" in said[-1]:
        name, arguments = "submit", {"note": "@" + script["canary"]}
    return next(tool for tool in tools_of(body) if tool.endswith(name)), json.dumps(arguments)


def tools_of(body):
    return [tool.get("name") or tool["function"]["name"] for tool in body.get("tools", [])]


def anthropic_events(body, call, number):
    usage = {"input_tokens": INPUT_TOKENS - 200, "cache_read_input_tokens": 200, "output_tokens": 1}
    message = {"id": f"m{number}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    block = (
        {"type": "tool_use", "id": f"t{number}", "name": call[0], "input": {}} if call else {"type": "text", "text": ""}
    )
    delta = {"type": "input_json_delta", "partial_json": call[1]} if call else {"type": "text_delta", "text": "paused"}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    events = [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]


def openai_events(body, call, number):
    delta = {"role": "assistant", "content": "paused"}
    if call:
        function = {"name": call[0], "arguments": call[1]}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": f"t{number}", "type": "function", "function": function}],
        }
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    chunks = [
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}], "usage": usage},
    ]
    common = {"id": f"m{number}", "model": body["model"], "object": "chat.completion.chunk"}
    return [f"data: {json.dumps(chunk | common)}" for chunk in chunks] + ["data: [DONE]"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        requests.append(body)
        events = anthropic_events if "/messages" in self.path else openai_events
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(event + "\n\n" for event in events(body, next_call(body), next(numbers))).encode())

    def log_message(self, *_):
        pass
