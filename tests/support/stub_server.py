"""A chat completions server on loopback, whose responses a test can script."""

import json
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def build_completion(text, finish="stop", refusal=None):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return {
        "model": "stub-2027-01",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 50, "completion_tokens": 20, "total_tokens": 70},
    }


def get_prompt(request):
    return "\n".join(message["content"] for message in request["messages"])


class StubServer(ThreadingHTTPServer):
    """Records each request, API key and generated reply.

    `responder(request)` returns `(status, body, headers)`, "drop" to close the connection, or None
    for a generated reply. As with a sampling model, a repeated request gets a different text.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.responder = lambda request: None
        self.requests, self.replies, self.keys = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def generate_reply(self, request):
        prompt = get_prompt(request)
        generator = random.Random(f"{prompt} {self.requests.count(request)}")
        self.replies.append(text := "well " + " ".join(generator.choices(prompt.split(), k=25)))
        return 200, build_completion(text), {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        response = self.server.responder(request) or self.server.generate_reply(request)
        if response == "drop":
            return
        status, body, headers = response
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        default_headers = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (default_headers | headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content)

    def log_message(self, *_):
        pass
