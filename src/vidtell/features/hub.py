"""Files from the Hugging Face hub, by way of its cache."""

from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)

from vidtell.errors import VidtellError


def fetch(repositories: Iterable[tuple[str, str]], files: tuple[str, ...]) -> list[Path]:
    """The folder with these files for each (repository, revision).

    A revision that is a commit, once cached, is served without the network.
    """
    folders, commands, causes = [], [], []
    for repository, revision in repositories:
        try:
            paths = [_download(repository, revision, file) for file in files]
            folders.append(Path(paths[0]).parent)
        except Exception as error:  # the hub lets its HTTP client's own errors through
            commands.append(f"hf download {repository} {' '.join(files)} --revision {revision}")
            causes.append(error)
    if causes:
        raise VidtellError(
            f"weights are not cached and could not be downloaded ({type(causes[0]).__name__}); "
            f"with a network, run: {' && '.join(commands)}"
        ) from causes[0]
    return folders


def _download(repository: str, revision: str, file: str) -> str:
    cached = try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(cached, str) and revision == Path(cached).parent.name:
        return cached  # a commit's files never change, and the download would set up a client
    if not isinstance(cached, str):
        # With no network this fails at once, where the download would retry aloud for 23 seconds.
        get_hf_file_metadata(hf_hub_url(repository, file, revision=revision))
    return hf_hub_download(repository, file, revision=revision)
