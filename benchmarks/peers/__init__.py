"""Other memories behind the black-box routes. Each runs in an environment of its own: `make serve-mem0`."""

import argparse
import json
import os
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from graphmem import MiniLM

KEY = os.environ.get("PEER_LLM_KEY", "none")
_EMBEDDER = MiniLM()


def vector(text):
    """By graphmem's default model, so that no system has a better one."""
    return _EMBEDDER.embed([text])[0].tolist()


def serve(peer, package, port):
    """`peer(folder, llm)` is an empty memory: it has `observe`, `query`, `close`, and says what it `lacks`."""
    parser = argparse.ArgumentParser(description=f"Serve {package} on loopback, for graphmem eval.")
    parser.add_argument("--port", type=int, default=port)
    parser.add_argument("--llm", nargs=2, metavar=("URL", "MODEL"), help="it extracts with this; any key: PEER_LLM_KEY")
    arguments = parser.parse_args()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if urlsplit(self.path).path != "/about":
                return self.reply(404, {})
            about = {"package": package, "version": version(package), "model": arguments.llm and arguments.llm[1]}
            return self.reply(200, about | {"stand_in": "; ".join(server.memory.lacks())})

        def do_POST(self):
            route, body = urlsplit(self.path).path[1:], json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.headers["Origin"] or route not in ("reset", "observe", "query"):
                return self.reply(404, {})
            if not body.keys().isdisjoint(("valid_at", "known_at", "revises")):
                return self.reply(422, {"message": "it has no such field"})
            try:
                return self.reply(200, reset() if route == "reset" else getattr(server.memory, route)(body))
            except Exception as error:
                return self.reply(500, {"message": repr(error)})

        def reply(self, status, said):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(said).encode())

        def log_message(self, *_):
            pass

    def reset():
        if server.memory:
            server.memory.close()
            server.folder.cleanup()
        server.folder = tempfile.TemporaryDirectory()
        server.memory = peer(Path(server.folder.name), arguments.llm)

    with HTTPServer(("127.0.0.1", arguments.port), Handler) as server:
        server.memory = None
        reset()
        print(f"{package} is at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


def answered(evidence):
    return {"answer": evidence[0]["text"] if evidence else None, "evidence": evidence}
