"""Downloading from the Hugging Face Hub, and putting its failures into words."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, errors, hf_hub_download
from huggingface_hub.utils import tqdm

from pixelwise.errors import PixelwiseError

LOG_IN = "run `hf auth login` or set HF_TOKEN"
# Mirrors of the Hub have their users set this to decades, and the client's sockets fail on more than 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


def is_repository_name(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) is not None


def looks_like_repository(name: str) -> bool:
    """Whether a name that is not on disk means a repository, rather than a mistyped path."""
    name = name.partition("@")[0]
    path = Path(name)
    return is_repository_name(name) and path.suffix not in (".pth", ".pt", ".safetensors") and not path.parent.exists()


def download(
    repository: str, revision: str | None, names: Sequence[str], check_first: Callable[[Path], object]
) -> Path:
    """The cached folder of one commit that has all of ``names``. Without a network, the cache is used."""
    with explained(repository):
        first = Path(hf_hub_download(repository, names[0], revision=revision))
        check_first(first)
        for name in names[1:]:
            hf_hub_download(repository, name, revision=first.parent.name)
    return first.parent


def download_pinned(
    repository: str, revision: str, names: Sequence[str], on_progress: Callable[[float], None] = lambda _share: None
) -> Path:
    """The cached folder of a public repository's commit. ``on_progress`` gets the share of a file that has arrived."""

    class Bar(tqdm):
        arrived = 0.0

        def __init__(self, **settings: Any) -> None:
            self.arrived = settings.get("initial", 0)
            super().__init__(**settings)

        def update(self, n: float = 1) -> None:
            super().update(n)
            self.arrived += n  # A bar that is switched off does not count.
            on_progress(min(1, self.arrived / self.total) if self.total else 0)

    try:
        paths = [hf_hub_download(repository, name, revision=revision, tqdm_class=Bar) for name in names]
    except (OSError, RuntimeError, httpx2.HTTPError) as error:
        raise PixelwiseError(
            f"Could not download {repository} from huggingface.co; connect to the internet and try again."
        ) from error
    return Path(paths[0]).parent


@contextmanager
def explained(repository: str) -> Iterator[None]:
    try:
        yield
    except errors.LocalTokenNotFoundError as error:
        raise PixelwiseError(f"No Hugging Face token was found; {LOG_IN} with a token that can write.") from error
    except errors.HFValidationError as error:
        raise PixelwiseError(f"{repository} is not a valid name on the Hub; use the form user/name.") from error
    except errors.RevisionNotFoundError as error:
        raise PixelwiseError(f"{repository} has no such revision; give a branch, tag or commit that exists.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise PixelwiseError(
            f"{repository} is not a Pixelwise checkpoint: it needs config.json and model.safetensors."
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise PixelwiseError(
            f"{repository} is neither a folder here nor a Hub repository that you can see; check the name or, "
            f"if it is private, {LOG_IN}."
        ) from error
    except errors.HfHubHTTPError as error:
        raise PixelwiseError(_refusal(repository, error)) from error
    except (errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled, httpx2.ConnectError) as error:
        raise PixelwiseError(
            f"Could not reach the Hub for {repository}; check the connection and try again."
        ) from error
    except (httpx2.HTTPError, OSError, RuntimeError) as error:
        cause = error.__cause__
        if isinstance(cause, errors.HfHubHTTPError):
            raise PixelwiseError(_refusal(repository, cause)) from error
        reason = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
        raise PixelwiseError(f"The transfer for {repository} was cut short{reason}; run the command again.") from error


def _refusal(repository: str, error: errors.HfHubHTTPError) -> str:
    status = error.response.status_code
    if status == 401:
        return f"The Hub did not accept your token; {LOG_IN} with a valid one."
    if status == 403:
        return f"You have no right to write to {repository}; use your own user name and a token that can write."
    return f"The Hub answered {status} for {repository} ({error.server_message or 'no reason given'}); try again later."
