import json

import pytest

from vidtell.errors import VidtellError


@pytest.fixture
def write(tmp_path):
    """Write bytes or text exactly as given, and anything else as JSON."""

    def write(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def refusal():
    """The one-line message with which a call is refused."""

    def refusal(function, *args, **options):
        with pytest.raises(VidtellError) as caught:
            function(*args, **options)
        (message,) = str(caught.value).splitlines()
        return message

    return refusal
