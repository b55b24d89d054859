"""A scripted HTTP server on loopback that speaks OpenAI's chat completions and Anthropic's messages."""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANTHROPIC_STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


@dataclass
class Say:
    text: str | None = None
    finish: str = "stop"
    refusal: str | None = None
    tools: list = field(default_factory=list)
    """(name, arguments) pairs."""
    usage: tuple | None = (10, 5)
    cached: int = 0
    more_usage: dict = field(default_factory=dict)
    """Laid over a chat completion's usage."""
    breaks_off: bool = False
    """A stream ends after its first piece."""


@dataclass
class Fail:
    status: int
    message: str = "Something went wrong"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: dict | str
    status: int = 200
    content_type: str = "application/json"


class Silence:
    """Never answers."""


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every message's text, the system prompt included."""
        contents = [self.body.get("system"), *(message.get("content") for message in self.body["messages"])]
        return "\n".join(filter(None, map(_text_of, contents)))

    @property
    def is_judge(self):
        return '"pass": true or false' in self.text


def _text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text") or _text_of(part.get("content")) or "" for part in content)
    return content


class Server(ThreadingHTTPServer):
    """`script(*replies)` answers in order, then repeats the last. A reply may be a function of the request."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.closing = threading.Event()
        self._replies = [Fail(400, "The test gave no script")]
        self._lock = threading.Lock()

    def script(self, *replies):
        self._replies = list(replies)
        return self

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        reply = reply(request) if callable(reply) else reply
        return Say(reply) if reply is None or isinstance(reply, str) else reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = self.server.reply_to(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        anthropic = "/messages" in self.path
        if isinstance(reply, Silence):
            self.server.closing.wait(120)
            self.close_connection = True
        elif isinstance(reply, Fail):
            error = {"message": reply.message, "type": reply.code or "error", "code": reply.code}
            self.answer(reply.status, json.dumps({"type": "error", "error": error}), reply.headers)
        elif isinstance(reply, Raw):
            text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
            self.answer(reply.status, text, {"content-type": reply.content_type})
        elif body.get("stream"):
            events = list((anthropic_events if anthropic else openai_events)(reply, body))
            sent = events[: 3 if anthropic else 1] if reply.breaks_off else events
            self.answer(200, "".join(sent), {"content-type": "text/event-stream"})
        else:
            self.answer(200, json.dumps((anthropic_message if anthropic else openai_completion)(reply, body)))

    def answer(self, status, text, headers=None):
        data = text.encode()
        self.send_response(status)
        # A later test's server may get this port, so no connection is left for it to inherit.
        defaults = {"content-type": "application/json", "content-length": len(data), "connection": "close"}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def pieces(text):
    return re.findall(r"\S+\s*|\s+", text or "")


def openai_completion(say, body):
    calls = [
        {"index": n, "id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in enumerate(say.tools)
    ]
    said = {"role": "assistant", "content": say.text, "refusal": say.refusal, "tool_calls": calls or None}
    usage = say.usage and {
        "prompt_tokens": say.usage[0],
        "completion_tokens": say.usage[1],
        "total_tokens": sum(say.usage),
        "prompt_tokens_details": {"cached_tokens": say.cached},
        **say.more_usage,
    }
    choice = {"index": 0, "message": said, "finish_reason": "tool_calls" if calls else say.finish}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "provider": "scripted",  # OpenRouter's.
        "model": body["model"],
        "choices": [choice],
        "usage": usage,
    }


def openai_events(say, body):
    whole = openai_completion(say, body)
    [choice] = whole["choices"]

    def chunk(choices, usage=None):
        return (
            f"data: {json.dumps(whole | {'object': 'chat.completion.chunk', 'choices': choices, 'usage': usage})}\n\n"
        )

    for piece in pieces(say.text):
        yield chunk([{"index": 0, "delta": {"content": piece}}])
    yield chunk(
        [{"index": 0, "delta": choice["message"] | {"content": None}, "finish_reason": choice["finish_reason"]}]
    )
    if body.get("stream_options", {}).get("include_usage"):
        yield chunk([], whole["usage"])
    yield "data: [DONE]\n\n"


def response(*output, **fields):
    """Of OpenAI's Responses API."""
    usage = {"input_tokens": 9, "output_tokens": 4, "total_tokens": 13}
    body = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed", "usage": usage}
    return Raw(body | {"output": output} | fields)


def message(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": content} | fields


def gemini(*parts, finish="STOP", streamed=False):
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 4, "thoughtsTokenCount": 20, "totalTokenCount": 33}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
    body = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-flash"}
    return Raw(f"data: {json.dumps(body)}\n\n", content_type="text/event-stream") if streamed else Raw(body)


def anthropic_message(say, body):
    content = [{"type": "text", "text": say.text}] if say.text else []
    content += [
        {"type": "tool_use", "id": f"call_{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(say.tools)
    ]
    read, written = say.usage or (0, 0)
    stop = "refusal" if say.refusal else "tool_use" if say.tools else ANTHROPIC_STOPS.get(say.finish, say.finish)
    usage = {"input_tokens": read - say.cached, "cache_read_input_tokens": say.cached, "output_tokens": written}
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": stop,
        "usage": usage,
    }


def anthropic_events(say, body):
    whole = anthropic_message(say, body)

    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    yield event("message_start", message=whole | {"content": [], "stop_reason": None})
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            yield event("content_block_start", index=index, content_block=block | {"text": ""})
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        else:
            yield event("content_block_start", index=index, content_block=block | {"input": {}})
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"])
    yield event("message_stop")
