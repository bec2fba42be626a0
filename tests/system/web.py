"""A web server on loopback that serves and takes files, and can be told to misbehave."""
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, code, body=b"", length=None, **headers):
        self.send_response(code)
        for name, value in {"Content-Length": length or len(body), "Connection": "close", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def misbehaves(self, path):
        self.server.asked.append(self.path)
        self.server.authorized[path] = self.headers["Authorization"]
        fault = self.server.faults[path].pop(0) if self.server.faults[path] else None
        if fault in ("cut", "hang"):
            self.answer(200, b"part", 1000)
        elif isinstance(fault, str):
            self.answer(302, Location=fault)
        elif fault:
            self.answer(fault)
        if fault == "hang":
            self.server.hanging.set()
            self.rfile.read()
            self.server.left.set()
        return fault

    def do_GET(self):
        path = self.path.partition("?")[0]
        if not self.misbehaves(path):
            self.answer(200, self.server.files[path]) if path in self.server.files else self.answer(404)

    def do_PUT(self):
        path, body = self.path.partition("?")[0], self.rfile.read(int(self.headers["Content-Length"]))
        if not self.misbehaves(path):
            self.server.files[path] = body
            self.answer(201)

    def log_message(self, *_):
        pass


class Web(ThreadingHTTPServer):
    """`faults[path]` lists what the next requests meet: a status, a place to go to, "cut" or "hang"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked, self.faults = {}, [], defaultdict(list)
        self.authorized = {}
        self.hanging, self.left = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
