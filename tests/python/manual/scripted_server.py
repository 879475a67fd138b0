"""A scripted model on loopback. Its replies do work that the breaker accepts, and improve no score."""

import itertools
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

reply_numbers = itertools.count()


def action_for(request):
    has_files = b"/scratch" in request
    if has_files:
        return {"tool": "write", "path": "/scratch/count", "content": str(next(reply_numbers))}
    return {"tool": "act", "command": "wait"}


def response_body(path, action):
    """A reply in the wire format that is served at this path."""
    text = json.dumps({"reasoning": "", "state_patch": {}, "action": action})
    usage = {"input_tokens": 1000, "output_tokens": 100}
    if path.endswith("/messages"):
        return {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}
    if path.endswith("/responses"):
        message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        return {"status": "completed", "output": [message], "usage": usage}
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(response_body(self.path, action_for(request))).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """Yields the server's address, for `--base-url`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
