"""Files from the Hugging Face hub, by way of its cache."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import huggingface_hub as hub

from vidtell.errors import VidtellError

_RETRY_PAUSES = (1, 4)  # seconds


def fetch(repositories: Iterable[tuple[str, str]], files: tuple[str, ...]) -> list[Path]:
    """The folder with these files for each (repository, revision)."""
    return fetch_each([(repository, revision, files) for repository, revision in repositories])


def fetch_each(wanted: Iterable[tuple[str, str, Sequence[str]]]) -> list[Path]:
    """The folder for each (repository, revision, files), or one error that names all that lack.

    A revision that is a commit, once cached, is served without the network.
    """
    folders, commands, causes = [], [], []
    for repository, revision, files in wanted:
        try:
            paths = [_download(repository, revision, file) for file in files]
            folders.append(Path(paths[0]).parent)
        except Exception as error:  # the hub lets its HTTP client's own errors through
            missing = " ".join(file for file in files if not _cached(repository, revision, file))
            commands.append(f"hf download {repository} {missing} --revision {revision}")
            causes.append(error)
    if causes:
        raise VidtellError(
            f"some files are not cached and could not be downloaded ({type(causes[0]).__name__}); "
            f"with a network, run: {' && '.join(commands)}"
        ) from causes[0]
    return folders


def fetch_matching(repository: str, revision: str | None, patterns: list[str]) -> Path:
    """The folder, named after the commit, with those of a repository's files that match."""
    download = partial(hub.snapshot_download, revision=revision, allow_patterns=patterns)
    return Path(_retrying(lambda: str(download(repository))))


def _cached(repository: str, revision: str, file: str) -> str | None:
    path = hub.try_to_load_from_cache(repository, file, revision=revision)
    return path if isinstance(path, str) else None


def _download(repository: str, revision: str, file: str) -> str:
    path = _cached(repository, revision, file)
    if path and re.fullmatch("[0-9a-f]{40}", revision):
        return path

    def download() -> str:
        if not path:  # with no network this fails at once, where the download retries for 23 s
            with suppress(hub.errors.HfHubHTTPError):
                hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision))
        return hub.hf_hub_download(repository, file, revision=revision)

    return _retrying(download)


def _retrying(request: Callable[[], str]) -> str:
    """Retry after 429 or 5xx, as the library does for only some of its requests.

    Its warnings and progress bars go only to a terminal.
    """
    verbosity, bars = hub.logging.get_verbosity(), not hub.utils.are_progress_bars_disabled()
    if not sys.stderr.isatty():
        hub.utils.disable_progress_bars()
        hub.logging.set_verbosity_error()
    try:
        for pause in _RETRY_PAUSES:
            try:
                return request()
            except Exception as error:
                response = getattr(error.__cause__ or error, "response", None)
                if response is None or (response.status_code < 500 and response.status_code != 429):
                    raise
            time.sleep(pause)
        return request()
    finally:
        hub.logging.set_verbosity(verbosity)
        if bars:
            hub.utils.enable_progress_bars()
