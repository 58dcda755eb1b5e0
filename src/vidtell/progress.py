"""How long work tells its caller what is going on."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, items: Iterable[T], total: int, doing: str) -> Iterable[T]: ...


class Reporter(NamedTuple):
    note: Callable[[str], None]
    track: Track
    """Yields the items that it is given, and shows how far it has got."""
