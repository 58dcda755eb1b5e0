"""The server over real connections."""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import psutil
import pytest

from vidtell.server.batcher import Batcher

FORM = "multipart/form-data; boundary=b"
HEAD = b'--b\r\nContent-Disposition: form-data; name="video"; filename="a.mp4"\r\n\r\n'
TAIL = b"\r\n--b--\r\n"


def post(client, video, name=None, route="/captions", headers=None, **options):
    content = video if isinstance(video, bytes) else video.read_bytes()
    files = {"video": (name or video.name, content)}
    return client.post(route, files=files, data=options, headers=headers)


@contextmanager
def begun(client, sent, length=None, route="/captions"):
    """A connection that has sent a request's head and this much of its body."""
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n{framing}\r\n\r\n"
    with socket.create_connection((client.base_url.host, client.base_url.port), 120) as connection:
        connection.sendall(head.encode() + sent)
        yield connection


def whole(client, video, route="/captions"):
    body = HEAD + video.read_bytes() + TAIL
    return begun(client, body, len(body), route)


def status(connection):
    return int(connection.recv(1000).split()[1])


def in_hand(client):
    return client.get("/health").json()["requests"]


@pytest.fixture
def command(run, captioner, monkeypatch, videos):
    """What `vidtell caption` prints for a video, with the same model."""
    monkeypatch.setattr("vidtell.captioner.load", lambda *_, **__: captioner)
    monkeypatch.setattr(captioner, "close", lambda: None)
    monkeypatch.chdir(videos.long.parent)
    return lambda video, *options: run("caption", video.name, *options).out


def test_the_answer_is_the_commands_row(serve, held, command, videos):
    client, clip = serve(held), videos.clips[0]
    held.gate.set()
    plain = post(client, clip).json()
    assert plain == json.loads(command(clip, "--format", "jsonl"))
    narrow = post(client, clip, beam=1, style="brief").json()
    assert narrow == json.loads(command(clip, "--format", "jsonl", "--beam", 1, "--style", "brief"))
    assert post(client, clip, route="/captions?beam=1&style=brief", scenes="").json() == narrow
    assert held.options.items() >= {"beam": 1, "style": "brief", "scenes": None}.items()


def test_a_long_video_has_scenes_unless_told_otherwise(serve, command, videos):
    client = serve()
    answer = post(client, videos.long).json()
    rows = [json.loads(line) for line in command(videos.long, "--format", "jsonl").splitlines()]
    assert answer["scenes"] == rows
    assert len(rows) > 1
    assert (answer["start"], answer["end"]) == (0, 126)
    assert answer["caption"] in [row["caption"] for row in rows]
    assert "scenes" not in post(client, videos.long, scenes="false").json()
    assert len(post(client, videos.clips[0], scenes="true").json()["scenes"]) == 1


@pytest.mark.parametrize("kind", ["csv", "srt", "vtt"])
def test_other_formats_are_the_commands(serve, command, videos, kind):
    text = post(serve(), videos.long, format=kind).text
    assert text.removeprefix("\ufeff") == command(videos.long, "--format", kind)


def test_a_bad_request_gets_its_cause_and_no_path_of_ours(serve, videos, tmp_path):
    client, clip = serve(), videos.clips[0]
    playlist = f"ffconcat version 1.0\nfile '{clip}'\n".encode()
    as_form = {"Content-Type": FORM}
    for answer, code, said in [
        (post(client, b"", "empty.mp4"), 422, "empty.mp4: the file is empty"),
        (post(client, b"words", "../é <b>.avi"), 422, "../é <b>.avi: not a video"),
        (post(client, clip.read_bytes()[:300], "cut.mp4"), 422, "cut.mp4: the file is damaged"),
        (post(client, playlist, "list.mp4", scenes="false"), 422, "list.mp4: a playlist"),
        (post(client, clip, beam=0), 422, "beam"),
        (post(client, clip, style="loud"), 422, "'detailed' or 'brief'"),
        (post(client, clip, model="other"), 422, "model: unknown setting"),
        (client.post("/captions", files={"video": (None, str(clip))}), 422, "the file itself"),
        (client.post("/captions", json={"video": str(clip)}), 415, "the file itself"),
        (client.post("/captions", files=[("video", b"1"), ("video", b"2")]), 400, "Too many files"),
        (client.post("/captions", content=b"nonsense", headers=as_form), 400, "multipart"),
        (client.post("/captions", content=HEAD + b"no end", headers=as_form), 422, "file itself"),
    ]:
        assert (answer.status_code, said in answer.json()["detail"]) == (code, True), answer.text
        assert str(tmp_path) not in answer.text
    assert post(client, clip, "a" * 300 + "." + "b" * 300).status_code == 200
    assert post(client, clip, "../../b.c.MP4").json()["id"] == "b.c"


def test_bad_files_leave_no_decoders_behind(serve):
    client, before = serve(), len(psutil.Process().children())
    gc.disable()
    try:
        assert {post(client, b"words", "bad.mp4").status_code for _ in range(4)} == {422}
        assert len(psutil.Process().children()) <= before + 1
    finally:
        gc.enable()


def test_other_sites_and_unknown_names_are_refused(serve, videos):
    client = serve(names=["Studio.example"])
    port = client.base_url.port
    for host, origin, code in [
        (f"127.0.0.1:{port}", f"http://127.0.0.1:{port}", 200),
        (f"localhost:{port}", None, 200),
        (f"[::1]:{port}", f"http://[::1]:{port}", 200),
        ("studio.example", "https://studio.example", 200),
        (f"127.0.0.1:{port}", "https://other.example", 403),
        (f"127.0.0.1:{port}", "http://127.0.0.1:1", 403),
        (f"127.0.0.1:{port}", "null", 403),
        (f"rebound.example:{port}", f"http://rebound.example:{port}", 403),
        ("localhost.other.example", None, 403),
        ("[", None, 403),
    ]:
        headers = {"Host": host} | ({"Origin": origin} if origin else {})
        assert post(client, videos.clips[0], headers=headers).status_code == code, headers
        answer = client.get("/", headers=headers)
        assert answer.status_code == code
        assert "unsafe" not in answer.headers["Content-Security-Policy"]


def test_an_upload_is_cut_off_at_the_limit_whether_or_not_it_states_its_length(serve):
    client = serve(upload=100_000)
    with begun(client, b"", length=100_001) as connection:
        assert status(connection) == 413
    chunk = HEAD + bytes(100_000)
    with begun(client, b"%x\r\n%b\r\n" % (len(chunk), chunk)) as connection:
        assert status(connection) == 413


def test_a_full_queue_answers_before_the_body_and_lost_uploads_free_their_places(
    serve, videos, until
):
    client = serve(queue=2)
    with begun(client, HEAD + bytes(2_000_000), 5_000_000), begun(client, HEAD, 5_000_000):
        until(lambda: in_hand(client) == 2)
        with begun(client, b"", 1000) as third:
            assert status(third) == 503
        assert post(client, videos.clips[0]).headers["Retry-After"]
    until(lambda: in_hand(client) == 0)
    assert post(client, videos.clips[0]).status_code == 200


def test_a_stalled_upload_is_dropped(serve):
    with begun(serve(silence=0.05), HEAD, 5000) as connection:
        assert status(connection) == 408


@pytest.fixture
def queued(monkeypatch):
    """The jobs that have reached the lane for short videos."""
    jobs, join = [], Batcher._join_short
    monkeypatch.setattr(Batcher, "_join_short", lambda it, job: (join(it, job), jobs.append(job)))
    return jobs


def test_requests_that_wait_together_share_a_batch_and_each_gets_its_own_caption(
    serve, held, queued, captioner, videos, until
):
    client = serve(held)
    beams = [2, 2, 1, 2]
    with ThreadPoolExecutor(5) as clients:
        answers = []
        for clip, beam in zip(videos.clips, beams, strict=True):
            answers.append(clients.submit(post, client, clip, beam=beam))
            until(lambda: len(queued) == len(answers) and held.batches)
        bad = clients.submit(post, client, b"words", "bad.mp4", beam=1, scenes="false")
        until(lambda: len(queued) == 5)
        held.gate.set()
    a, b, c, d = (clip.read_bytes() for clip in videos.clips)
    assert held.batches == [[a], [b, d], [c], [b"words"]]
    alone = [captioner.caption(clip, beam=n) for clip, n in zip(videos.clips, beams, strict=True)]
    wanted = [(caption.text, round(caption.confidence, 4)) for caption in alone]
    rows = [answer.result().json() for answer in answers]
    assert [(row["caption"], row["confidence"]) for row in rows] == wanted
    assert len(set(wanted)) == 4
    assert bad.result().status_code == 422


def test_a_long_video_holds_up_no_short_one(serve, held, videos, until):
    client = serve(held)
    held.holds = lambda paths: len(held.batches) == 1
    with whole(client, videos.long) as long:
        until(lambda: held.batches)
        assert post(client, videos.clips[0]).status_code == 200
        held.gate.set()
        assert status(long) == 200


@pytest.mark.parametrize("route", ["/captions", "/explanations"])
def test_work_for_a_client_that_has_gone_is_dropped(
    serve, held, queued, videos, until, route, tmp_path
):
    client = serve(held)
    with whole(client, videos.clips[0]) as first:
        until(lambda: held.batches)
        with whole(client, videos.clips[1], route):
            until(lambda: len(queued) == 2)
        until(lambda: in_hand(client) == 1)
        assert len(list(tmp_path.glob("temporary/vidtell-*"))) == 1
        held.gate.set()
        assert status(first) == 200
    assert post(client, videos.clips[2]).status_code == 200
    assert held.batches == [[videos.clips[0].read_bytes()], [videos.clips[2].read_bytes()]]


def test_a_fault_of_ours_fails_one_request_and_tells_nothing(serve, held, videos):
    client = serve(held)
    held.holds = lambda paths: len(held.batches) == 1 and paths[0].with_name("absent").stat()
    failed = post(client, videos.clips[0], headers={"Connection": "close"})
    assert (failed.status_code, failed.text) == (500, "Internal Server Error")
    assert post(client, videos.clips[0]).status_code == 200


def test_a_port_in_use_or_a_missing_extra_gets_one_line(run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        result = run("serve", "--port", port)
    assert result.code == 2
    assert result.err == (
        f"vidtell: cannot listen on 127.0.0.1, port {port}: address already in use; "
        "try another --port or --host\n"
    )
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = run("serve")
    assert (result.code, "pip install '.[serve]'" in result.err) == (2, True)


def test_the_command_serves_on_loopback_and_stops_clean(tiny, videos, tmp_path, until):
    command = [sys.executable, "-m", "vidtell", "serve", "--port", "0", "--model", tiny()]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    usual = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the server honours an inherited nohup
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
    signal.signal(signal.SIGHUP, usual)
    with server:
        try:
            address = next(line for line in server.stderr if line.startswith("Open")).split()[1]
            assert address.startswith("http://127.0.0.1:")
            with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
                assert post(client, videos.clips[0]).json()["id"] == "clip0"
                with begun(client, HEAD + bytes(2_000_000), 5_000_000) as unfinished:
                    until(lambda: in_hand(client) == 1)
                    server.send_signal(signal.SIGHUP)
                    assert status(unfinished) == 503
            assert "Traceback" not in server.stderr.read()
            assert server.wait(120) == 0
        finally:
            server.kill()
    assert not list(tmp_path.glob("vidtell-*"))
