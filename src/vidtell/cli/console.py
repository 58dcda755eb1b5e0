"""Messages on standard error."""

import sys

from vidtell.output.terminal import printable


def note(text: str) -> None:
    """Print one line of plain text."""
    print(printable(text), file=sys.stderr, flush=True)
