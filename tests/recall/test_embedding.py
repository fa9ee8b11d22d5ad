"""Fetching the model, from hubs on this machine."""

import os
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from graphmem.recall.embedding import MODEL
from tests.support import python

_RECALL = """
    import socket, sys, threading, time, warnings
    from graphmem import Memory
    from graphmem.recall import models
    models.HUB_PATIENCE = float(sys.argv[1])
    look_ups, look_up = [], socket.getaddrinfo

    def resolve(*arguments, **options):
        look_ups.append(arguments)
        if sys.argv[2] == "no DNS":
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        if sys.argv[2] == "silent DNS":
            threading.Event().wait()
        return look_up(*arguments, **options)

    socket.getaddrinfo = resolve
    with Memory() as mem, warnings.catch_warnings(record=True) as caught:
        mem.observe("The cat sleeps.")
        print([len(mem.recall(word).evidence) for word in ("cat", "kitten")])
        print(sum("cannot be loaded" in str(warning.message) for warning in caught))
        print(len(look_ups))
"""


def recalled(port, tmp_path, patience, trouble=""):
    clean = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")}
    clean = {name: value for name, value in clean.items() if not name.startswith(("HF_", "GRAPHMEM_MODEL"))}
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    return python(_RECALL, patience, trouble, env=clean | hub).splitlines()


@pytest.mark.parametrize(
    "trouble", ["refused", "no DNS", *(pytest.param(each, marks=pytest.mark.slow) for each in ("silent", "silent DNS"))]
)
def test_an_unreachable_hub_is_tried_once_and_recall_goes_by_words(tmp_path, trouble):
    with socket.create_server(("127.0.0.1", 0)) if trouble == "silent" else socket.socket() as hub:
        if trouble != "silent":
            hub.bind(("127.0.0.1", 0))
        patience = 2 if "silent" in trouble else 1000
        assert recalled(hub.getsockname()[1], tmp_path, patience, trouble) == ["[1, 0]", "1", "1"]


@pytest.mark.slow
def test_a_slow_download_is_not_cut_off(tmp_path):
    patience = 2
    files = {name: Path(hf_hub_download(MODEL, name)) for name in ("tokenizer.json", "onnx/model_quantized.onnx")}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if (file := files.get(self.path.partition("/resolve/")[2].partition("/")[2])) is None:
                return self.send_error(404)
            self.send_response(200)
            for header in [("X-Repo-Commit", "0" * 40), ("ETag", file.stem), ("Content-Length", file.stat().st_size)]:
                self.send_header(*header)
            self.end_headers()
            return file

        def do_GET(self):
            if file := self.do_HEAD():
                time.sleep(patience + 1 if file.suffix == ".onnx" else 0)
                self.wfile.write(file.read_bytes())

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        found = recalled(hub.server_port, tmp_path, patience)
        hub.shutdown()
    assert found[:2] == ["[1, 1]", "0"]
