"""Locating and loading pretrained models."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogledger.core.errors import UserError

# Weights are read from safetensors only, since loading a pickle can run code.
MODEL_FILE_PATTERNS = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
SAFE_LOAD_OPTIONS = {"use_safetensors": True, "trust_remote_code": False}


@dataclass(frozen=True)
class PinnedModel:
    """A hub name with its commit hash, or a directory with the hash of its files."""

    model: str
    revision: str | None


def find_cached_revision(name: str) -> str | None:
    """Return the commit hash of the model's main branch in the hub's cache, or None."""
    from huggingface_hub.constants import HF_HUB_CACHE

    ref = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "refs", "main")
    return ref.read_text().strip() if ref.is_file() else None


def fetch_model(name: str, revision: str | None = None) -> Path:
    """Return the model's directory, after downloading any file that the hub's cache lacks.

    Args:
        name: A hub name, or a directory, which is returned unchanged.
        revision: A commit hash. None means the cached main branch, or else the hub's.

    Raises:
        UserError: The model is neither a directory, nor cached, nor available from the hub.
    """
    if (directory := Path(name).expanduser()).is_dir():
        return directory

    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class DownloadBar(tqdm):
        """Shown on a terminal only, after a delay that a cached model never reaches."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            options = {"delay": 1, "leave": False, "disable": not sys.stderr.isatty()}
            super().__init__(*args, **kwargs | options)

    revision = revision or find_cached_revision(name)
    try:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=MODEL_FILE_PATTERNS, tqdm_class=DownloadBar
            )
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"The model {name} is not a directory, and could not be downloaded from the Hugging "
            f"Face hub. Check its name in params.yaml, and the network.\n{_get_first_line(error)}"
        ) from None


@contextmanager
def open_pretrained(name: str, revision: str | None, requirement: str) -> Iterator[Path]:
    """Yield the model's directory to a block that loads it with transformers.

    Args:
        name: A hub name or a directory.
        revision: As for `fetch_model`.
        requirement: What the setting must name, as in "whisper.model must be a Whisper checkpoint".

    Raises:
        UserError: The model is unavailable, or the block raised OSError or ValueError.
    """
    directory = fetch_model(name, revision)

    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield directory
    except (OSError, ValueError) as error:
        raise UserError(
            f"{requirement} with safetensors weights. {name}: {_get_first_line(error)}"
        ) from None


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
