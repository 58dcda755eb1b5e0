"""Downloads, from a small hub of our own on the loopback interface."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vidtell.backbones.spec import SIGLIP, XCLIP

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves any file, after the server's `faults` for each method."""

    def do_GET(self):
        faults = self.server.faults.get(self.command)
        body = b"weights"
        if "/tree/" in self.path:
            body = json.dumps([{"type": "file", "path": "w", "size": 7, "oid": "1"}]).encode()
        elif self.path.startswith("/api/models"):
            body = json.dumps(
                {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": "w"}]}
            ).encode()
        self.send_response(faults.pop() if faults and "/a/b" in self.path else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-HF-Warning", "unauthenticated; Please set a token")
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def python(tmp_path):
    """Run code in a process with an empty cache, since the client reads its settings on import."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        moved = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}

        def call(code, faults=None, offline="0"):
            server.faults = faults or {}
            environment = os.environ | moved | {"HF_HUB_OFFLINE": offline}
            command = [sys.executable, "-c", code]
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        yield call
        server.shutdown()


FETCH = f"from vidtell.hub import *; print(*fetch([('a/b', '{COMMIT}')], ('w',))[0].iterdir())"
MATCH = "from vidtell.hub import *; print(*fetch_matching('a/b', None, ['w']).iterdir())"


@pytest.mark.parametrize(
    ("code", "faults"),
    [
        (FETCH, {"HEAD": [429]}),
        (FETCH, {"HEAD": [503, 503]}),
        (FETCH, {"GET": [503]}),
        (MATCH, {"GET": [429]}),
    ],
    ids=["429", "503 twice", "503 for the content", "429 for the listing"],
)
def test_a_busy_hub_is_retried_in_silence(python, code, faults):
    done = python(code, faults)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith(f"{COMMIT}{os.sep}w\n") and not any(faults.values())
    assert python(FETCH, offline="1").stdout == done.stdout


def test_a_refusal_is_not_retried(python):
    faults = {"HEAD": [404] * 9}
    assert "hf download a/b w" in python(FETCH, faults).stderr
    assert len(faults["HEAD"]) == 7


def test_offline_only_the_missing_files_of_the_text_towers_are_named(python, tmp_path):
    for channel in (SIGLIP, XCLIP):
        folder = tmp_path / f"models--{channel.backbone.replace('/', '--')}" / "snapshots"
        (folder / channel.revision).mkdir(parents=True)
        for file in channel.files:
            (folder / channel.revision / file).touch()
    code = """
from vidtell.backbones.spec import DEFAULT_FEATURES
from vidtell.backbones.text_towers import require_text_towers
require_text_towers(DEFAULT_FEATURES.values())"""
    message = python(code, offline="1").stderr.splitlines()[-1]
    assert "weights" not in message and "model.safetensors" not in message
    for channel in (SIGLIP, XCLIP):
        assert f"hf download {channel.backbone} tokenizer.json --revision" in message
