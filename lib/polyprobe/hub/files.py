"""A Hugging Face model's files: fetching and opening them quietly, safely, and with no long wait for a network."""

import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_url, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RevisionNotFoundError,
)
from safetensors import SafetensorError

from polyprobe.errors import NotAvailable, file_error

_QUOTED_CHARACTERS = 300
_ANSWER_SECONDS = 5
_WEIGHT_PATTERNS = ("model*.safetensors*", "pytorch_model*.bin*")  # in the order in which transformers looks for them


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Turn off transformers' warnings and progress bars.

    It warns of weights that a checkpoint lacks or has to spare. The caller judges those itself.
    """
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    had_progress_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()


def _is_offline(name: str) -> bool:
    """Have the hub's client try once. Its other calls would go on trying for most of a minute for each file."""
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_ANSWER_SECONDS)
    except (HfHubHTTPError, HFValidationError):  # The call that follows explains these.
        return False
    except Exception:  # A broken connection raises the error of whichever HTTP library the client uses.
        return True
    return False


def load_pretrained(kind: str, name: str, **options: Any) -> Any:
    """Call `from_pretrained` on a class of transformers. Code that comes with a model is never run.

    Args:
        kind: The name of the class, such as "AutoTokenizer".
        name: A name on the hub, or a folder.
        **options: Passed on to `from_pretrained`.

    Raises:
        InputError: If the weights are unsafe or damaged, or transformers does not know the model.
        NotAvailable: If the model's files cannot be found or fetched, or need a package that is not installed.
    """
    import transformers

    # For a model with only .bin weights, transformers would ask an outside service to convert them, and fetch both.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    is_folder = Path(name).is_dir()
    is_offline = not is_folder and _is_offline(name)
    source = _cached_folder(name, options.get("revision")) if is_offline else name
    if source is None:
        raise _not_available(name, FileNotFoundError(), is_offline)
    try:
        with silence_transformers():
            return getattr(transformers, kind).from_pretrained(source, trust_remote_code=False, **options)
    except UnpicklingError:
        problem = "its weights file holds more than weights, so it was not run"
        raise file_error(name, None, problem, "Use a copy in safetensors format.") from None
    except SafetensorError:
        raise file_error(
            name, None, "its weights are cut short or damaged", "Copy or download the model again."
        ) from None
    except ImportError as error:
        raise NotAvailable(f"'{name}' needs a package that is not installed. Install it: {cause_of(error)}") from None
    except OSError as error:
        if is_folder:
            raise NotAvailable(f"'{name}' could not be loaded: a file is missing or damaged") from None
        raise _not_available(name, error, is_offline) from None
    except Exception as error:  # Each family raises its own kind of error for files that do not suit it.
        problem = f"transformers cannot open it ({cause_of(error)})"
        raise file_error(name, None, problem, "Give a text model that it knows.") from error


def cause_of(error: Exception) -> str:
    """Put another library's message on one line, short enough to quote."""
    return textwrap.shorten(str(error) or type(error).__name__, width=_QUOTED_CHARACTERS)


def download_model(name: str, commit: str) -> None:
    """Put a hub model's configuration, tokenizer and weights into the cache, so that it loads with no network.

    The weights are not loaded, since a cluster's login node may lack the memory for that.

    Raises:
        NotAvailable: If the model's files are not in the cache, and cannot be fetched.
    """
    load_pretrained("AutoConfig", name, revision=commit)
    load_pretrained("AutoTokenizer", name, revision=commit)
    is_offline = _is_offline(name)
    for pattern in _WEIGHT_PATTERNS:
        try:
            folder = snapshot_download(name, revision=commit, allow_patterns=pattern, local_files_only=is_offline)
        except Exception as error:
            raise _not_available(name, error, is_offline) from None
        if any(Path(folder).glob(pattern)):
            return
    raise missing_from_hub(name, "it has no weights that transformers can read")


def missing_from_hub(name: str, problem: str) -> NotAvailable:
    """Build the error for a hub model that lacks files. With no network, it is the cache that lacks them."""
    return _not_available(name, FileNotFoundError(problem), _is_offline(name))


def _not_available(name: str, error: BaseException, is_offline: bool) -> NotAvailable:
    """Build the error for a hub model that could not be had, with the cause and its remedy."""
    by_hand = f"get it with `hf download {name} --local-dir FOLDER`, and give that folder"
    answer = _answer_behind(error)
    if is_offline:
        cause = f"the Hugging Face hub is out of reach, and it is not in the cache; {by_hand}"
    elif answer is None:
        first_line, _, _ = str(error).strip().partition("\n")
        cause = f"{first_line.rstrip('.')}; check its name, or {by_hand}"
    else:
        cause = f"the hub answered {answer.response.status_code}; {_remedy_for(answer)}"
    return NotAvailable(f"'{name}' could not be loaded: {cause}")


def _answer_behind(error: BaseException | None) -> HfHubHTTPError | None:
    """Find the hub's refusal, if there was one. transformers wraps it in errors that do not give its status."""
    while error is not None and not isinstance(error, HfHubHTTPError):
        error = error.__cause__
    return error


def _remedy_for(answer: HfHubHTTPError) -> str:
    log_in = "log in with `hf auth login` or set HF_TOKEN"
    status = answer.response.status_code
    if isinstance(answer, GatedRepoError):
        return f"the model is gated, so accept its terms on its page, and {log_in}"
    if isinstance(answer, RevisionNotFoundError):
        return "the model has no such revision"
    if isinstance(answer, EntryNotFoundError):
        return "the model lacks a file that transformers needs"
    if status in (401, 404):  # The hub gives one answer for a wrong name and for a private model.
        return f"check its name, and if the model is private, {log_in}"
    if status == 403:
        return "access is refused, so check that your token may read the model, and that no proxy blocks it"
    return "try again later"


def _cached_folder(name: str, revision: str | None) -> Path | None:
    """The cache's snapshot of a hub model's revision, by default main, when it was last fetched."""
    try:
        config_path = try_to_load_from_cache(name, "config.json", revision=revision)
    except HFValidationError:
        return None
    return Path(config_path).parent if isinstance(config_path, str) else None


def cached_commit(name: str, revision: str | None = None) -> str | None:
    """Return the commit of that snapshot. None if the model was never fetched."""
    folder = _cached_folder(name, revision)
    return folder.name if folder else None


def current_commit(name: str, revision: str | None = None) -> str:
    """Return the commit that a hub model's name and revision now stand for. With no network, it is the cached one."""
    load_pretrained("AutoConfig", name, revision=revision)  # This brings the cache up to date.
    commit = cached_commit(name, revision)
    if commit is None:
        raise NotAvailable(f"the version of '{name}' cannot be told; download it into a folder, and give that folder")
    return commit
