"""The processes that torchrun starts, working as one. A lone process needs no torch for this.

Every worker must make the same calls in the same order. Messages are JSON, so nothing is unpickled.
"""

import json
import os
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

from vidtell.errors import VidtellError

if TYPE_CHECKING:
    from torch.distributed import Store  # type: ignore[attr-defined]

T = TypeVar("T")
Item = TypeVar("Item")
Result = TypeVar("Result")

# One worker may wait days for another's videos. A dead one is known by its closed connection.
_TIMEOUT = timedelta(days=14)


@dataclass(frozen=True)
class Workers:
    """This process's place among the others."""

    rank: int = 0
    count: int = 1
    device: str | None = None
    """The name to give `choose_hardware`."""
    _store: "Store | None" = None

    @property
    def first(self) -> bool:
        """The first worker alone writes files and prints."""
        return self.rank == 0

    def broadcast(self, value: T) -> T:
        """The first worker's value, once it has got here. Tuples come back as lists."""
        if self.count == 1:
            return value
        if not self.first:
            return cast(T, _receive(0))
        _send(value, range(1, self.count))
        return cast(T, json.loads(json.dumps(value)))

    def share(
        self,
        items: Sequence[Item],
        work: Callable[[Iterator[Item]], Iterable[Result]],
        together: Callable[[Item], object] | None = None,
        encode: Callable[[Result], Any] = lambda result: result,
        decode: Callable[[Any], Result] = lambda sent: sent,
    ) -> Iterator[tuple[int, Result]]:
        """Work on the first worker's items, and yield to it each index and result as they come.

        Each worker calls `work` once, on the items that it takes as it becomes free; it yields a
        result for each, in order. Neighbours that are equal by `together` go to one worker.
        With no items, `work` is not called. Only a result that goes from one process to another is
        `encode`d, as something that JSON can hold, and `decode`d.
        """
        if self._store is None:
            yield from enumerate(work(iter(items)) if items else ())
            return
        store = self._store
        items, counter = self.broadcast((items, uuid.uuid4().hex))
        if not items:
            return
        runs = groupby(range(len(items)), lambda at: together(items[at]) if together else at)
        groups = [list(run) for _, run in runs]
        started: deque[int] = deque()

        def taken() -> Iterator[Item]:
            while (group := store.add(counter, 1) - 1) < len(groups):
                for index in groups[group]:
                    started.append(index)
                    yield items[index]

        own = ((started.popleft(), result) for result in work(taken()))
        if self.first:
            streams = [own, *(_results_of(rank, decode) for rank in range(1, self.count))]
            yield from _merged(streams, stop=lambda: store.add(counter, len(groups)))
        else:
            for index, result in own:
                _send((index, encode(result)), [0])
            _send(None, [0])


_ALONE = Workers()
_joined = ContextVar("workers", default=_ALONE)


def current() -> Workers:
    """What the enclosing `join` gave, or a lone worker outside one."""
    return _joined.get()


@contextmanager
def join(device: str | None = None) -> Iterator[Workers]:
    """Join torch's default process group, if torchrun started this process, and leave together.

    An exception ends every worker, so set an exit status after the block. When several raise a
    `VidtellError`, only one reports it.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or not {"RANK", "MASTER_ADDR"} <= {*os.environ}:
        yield Workers(device=device)
        return
    import torch
    import torch.distributed as dist
    from torch.distributed import PrefixStore, rendezvous  # type: ignore[attr-defined]

    backend = "gloo"
    if (device or "cuda").startswith("cuda") and torch.cuda.is_available():
        if device in (None, "cuda"):
            device = f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()}"
        torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl"
    store, rank, count = next(rendezvous("env://"))
    store = PrefixStore(_attempt(store, rank, count), store)
    dist.init_process_group(backend, store=store, rank=rank, world_size=count, timeout=_TIMEOUT)
    workers = Workers(rank, count, device, store)
    token = _joined.set(workers)
    try:
        with _naming_a_lost_worker():
            yield workers
            # Not a collective: gloo's thread would free its tensor later, which aborts the process
            # if Python is exiting by then.
            if workers.first:
                list(map(_receive, range(1, count)))
            else:
                _send(None, [0])
            workers.broadcast(None)
    except VidtellError:
        with suppress(dist.DistError):
            if store.add("failures", 1) > 1:
                raise SystemExit(2) from None
        raise
    finally:
        _joined.reset(token)
    dist.destroy_process_group()


def _attempt(store: "Store", rank: int, count: int) -> str:
    """A name that these workers agree on, and that no earlier ones had.

    torchrun's store outlives a restart, and gloo would dial the dead workers' addresses in it.
    """
    own = uuid.uuid4().hex
    if rank == 0:
        store.set("attempt", own)
        for other in range(1, count):
            store.set(store.get(f"{own}/{other}").decode(), own)
        return own
    while not store.check([own]):
        store.set(f"{store.get('attempt').decode()}/{rank}", own)
        time.sleep(0.05)
    return store.get(own).decode()


@contextmanager
def _naming_a_lost_worker() -> Iterator[None]:
    from torch.distributed import DistNetworkError

    try:
        yield
    except RuntimeError as error:  # gloo's errors have no class of their own
        if isinstance(error, DistNetworkError) or "gloo/transport" in str(error):
            raise VidtellError(
                "a worker has stopped; the same command goes on from here"
            ) from error
        raise


def _merged(streams: Sequence[Iterable[T]], stop: Callable[[], object]) -> Iterator[T]:
    """Items as they come, so that none waits to be saved behind a slow one.

    When a stream fails, the others are told to `stop`, and drained before its error is raised.
    """
    arrived: SimpleQueue[T | Future[None]] = SimpleQueue()

    def drain(stream: Iterable[T]) -> None:
        for item in stream:
            arrived.put(item)

    ended: list[Future[None]] = []
    with ThreadPoolExecutor(len(streams)) as threads:
        try:
            for stream in streams:
                threads.submit(drain, stream).add_done_callback(arrived.put)
            while len(ended) < len(streams):
                if not isinstance(item := arrived.get(), Future):
                    yield item
                    continue
                ended.append(item)
                if item.exception():
                    stop()
        finally:
            stop()
    for future in ended:
        future.result()


def _results_of(rank: int, decode: Callable[[Any], T]) -> Iterator[tuple[int, T]]:
    while finished := _receive(rank):
        yield finished[0], decode(finished[1])


def _send(value: object, ranks: Iterable[int]) -> None:
    import torch
    import torch.distributed as dist

    text = torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8)
    for rank in ranks:
        dist.send(torch.tensor([len(text)]), rank)
        dist.send(text, rank)


def _receive(rank: int) -> Any:
    import torch
    import torch.distributed as dist

    dist.recv(length := torch.zeros(1, dtype=torch.int64), rank)
    dist.recv(text := torch.empty(int(length), dtype=torch.uint8), rank)
    return json.loads(text.numpy().tobytes())
