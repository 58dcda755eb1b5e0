"""Files from the Hugging Face hub, by way of its cache."""

import re
from collections.abc import Iterable
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants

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
    # A commit's files never change. Finding them by the cache's documented layout spares the
    # import of the hub's client, and the setting up of a connection pool.
    home = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    path = home / "snapshots" / revision / file
    if re.fullmatch("[0-9a-f]{40}", revision) and path.is_file():
        return str(path)
    if not isinstance(hub.try_to_load_from_cache(repository, file, revision=revision), str):
        # With no network this fails at once, where the download would retry aloud for 23 seconds.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision))
    return hub.hf_hub_download(repository, file, revision=revision)
