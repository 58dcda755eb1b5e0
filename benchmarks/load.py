"""The server under load, beside the command: captions, throughput, memory and leftover files.

python benchmarks/load.py VIDEO... [--clients 8] [--seconds 120] [--model DIR]

The command's rate runs from its first row to its last, and the server's from its first caption to
its last, so neither pays for loading. Each client sends the videos in turn, as fast as they are
answered. One request in four is not good: it holds no video, or is abandoned half-sent, or is
abandoned as it waits. The exit status is 1 if any answer is wrong or any file is left.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count, cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
import psutil
from rows import Row, print_table

VIDTELL = [sys.executable, "-m", "vidtell"]
KINDS = [kind for bad in ("bad", "half-sent", "left waiting") for kind in ("good",) * 3 + (bad,)]


def command(videos: list[Path], options: list[str]) -> tuple[dict[Path, str], float, float]:
    """Each video's caption, the videos a second, and the processor seconds a video."""
    call = [*VIDTELL, "caption", "--format", "jsonl", *options, "--", *videos]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        watched = psutil.Process(process.pid)
        rows = [(time.perf_counter(), work(watched), json.loads(line)) for line in process.stdout]
    if process.returncode or len(rows) < 2 or len(rows) > len(videos):
        sys.exit("give at least two videos, all readable and under two minutes long")
    rate = (len(rows) - 1) / (rows[-1][0] - rows[0][0])
    cost = (rows[-1][1] - rows[0][1]) / (len(rows) - 1)
    return {Path(row["video"]): row["caption"] for *_, row in rows}, rate, cost


@contextmanager
def server(options: list[str], temporary: str) -> Iterator[tuple[str, psutil.Process]]:
    call, environment = [*VIDTELL, "serve", "--port", "0", *options], {"TMPDIR": temporary}
    with subprocess.Popen(
        call, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as it:
        try:
            address = next(line for line in it.stderr if line.startswith("Open")).split()[1]
            threading.Thread(target=sys.stderr.writelines, args=(it.stderr,), daemon=True).start()
            yield address, psutil.Process(it.pid)
        finally:
            it.terminate()
            it.wait()


def abandon(request: httpx2.Request, share: float) -> None:
    """Send this share of the body, linger, and hang up."""
    body = request.read()
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection((request.url.host, request.url.port)) as connection:
        connection.sendall(f"POST /captions HTTP/1.1\r\n{head}\r\n".encode())
        connection.sendall(body[: int(share * len(body))])
        time.sleep(0.2)


def with_decoders(process: psutil.Process, measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for member in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            total += measure(member)
    return total


def memory(process: psutil.Process) -> float:
    """Resident megabytes."""
    return with_decoders(process, lambda member: member.memory_info().rss / 1e6)


def work(process: psutil.Process) -> float:
    """Processor seconds so far, which other programs disturb less than they do the clock."""
    return with_decoders(process, lambda member: sum(member.cpu_times()[:4]))


def rows(videos: list[Path], clients: int, seconds: float, options: list[str]) -> Iterator[Row]:
    wanted, command_rate, command_cost = command(videos, options)
    turns = cycle(wanted)
    outcomes: list[str] = []
    answered: list[tuple[float, float]] = []

    def client(first: int) -> None:
        with httpx2.Client(base_url=address, timeout=None, trust_env=False) as http:
            for step in count(3 * first):
                if (asked := time.perf_counter()) > deadline:
                    return
                kind = KINDS[step % len(KINDS)]
                video = next(turns) if kind == "good" else videos[step % len(videos)]
                content = b"no video " * 50_000 if kind == "bad" else video.read_bytes()
                files = {"video": (video.name, content)}
                request = http.build_request("POST", "/captions", files=files)
                if kind == "good":
                    right = http.send(request).json().get("caption") == wanted[video]
                    answered.append((time.perf_counter(), asked))
                elif kind == "bad":
                    right = http.send(request).status_code == 422
                else:
                    abandon(request, 0.5 if kind == "half-sent" else 1)
                    right = True
                outcomes.append(kind if right else "wrong")

    with (
        TemporaryDirectory() as temporary,
        server(options, temporary) as (address, process),
        ThreadPoolExecutor(clients) as pool,
    ):
        deadline, sizes = time.perf_counter() + seconds, []
        idle = work(process)
        running = pool.map(client, range(clients))
        while time.perf_counter() < deadline:
            time.sleep(seconds / 120)
            sizes.append(memory(process))
        list(running)
        time.sleep(1)
        cost = (work(process) - idle) / len(answered)
        left = len(list(Path(temporary).glob("vidtell-*")))

    rate = (len(answered) - 1) / (answered[-1][0] - answered[0][0])
    yield Row(
        f"Serving {clients} clients for {seconds:g} s",
        f"{rate:.2f} clips a second",
        f"The command: {command_rate:.2f}",
        f"{rate / command_rate:.0%}",
        "90%",
    )
    yield Row(
        "Processor time for each caption served",
        f"{cost:.2f} s",
        f"The command: {command_cost:.2f} s",
        f"{command_cost / cost:.0%} of its rate",
    )
    tally = Counter(outcomes)
    quarters = [sizes[n * len(sizes) // 4 : (n + 1) * len(sizes) // 4] for n in range(4)]
    print(
        "\nRequests:",
        ", ".join(f"{tally[kind]} {kind}" for kind in [*dict.fromkeys(KINDS), "wrong"]),
    )
    print(f"Median wait for a caption: {median(end - start for end, start in answered):.1f} s")
    print("Peak memory in each quarter:", ", ".join(f"{max(part):.0f} MB" for part in quarters))
    print("Temporary files left:", left)
    if tally["wrong"] or left:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--model", default="default")
    given = parser.parse_args()
    print_table(rows(given.videos, given.clients, given.seconds, ["--model", given.model]))


if __name__ == "__main__":
    main()
