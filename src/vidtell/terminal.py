"""Users' text, made safe to show in a terminal."""

import re
import sys

# Control characters, line separators, bidirectional overrides, and the lone surrogates that stand
# for undecodable bytes in file names.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out, as Python escapes, the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    """Print one line of plain text on standard error."""
    print(printable(text), file=sys.stderr, flush=True)
