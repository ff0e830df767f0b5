"""What every use of a Hugging Face model shares.

The first half loads models: quietly, safely, and without a long wait when there is no network. The second half tells
a translation model its languages, which each family of models does in its own way.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple
from unittest.mock import patch

import requests
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RevisionNotFoundError,
)
from safetensors import SafetensorError

from polyprobe.errors import InputError, NotAvailable, file_error, suggest
from polyprobe.formats.files import read_json

# Marian and NLLB name a language by three letters. For a language that is not here, the user sets `language_code`.
_ISO_639_3 = {
    "bg": "bul", "cs": "ces", "de": "deu", "el": "ell", "es": "spa", "fi": "fin", "fr": "fra", "hi": "hin",
    "it": "ita", "nl": "nld", "pl": "pol", "pt": "por", "ro": "ron", "ru": "rus", "tr": "tur", "vi": "vie",
}  # fmt: skip
_ENGLISH_CODES = ("eng_Latn", "en_XX", "en")  # in NLLB, mBART and M2M-100
_UNNAMED_LANGUAGE = "its only language"  # the target of a Marian model that does not say what it translates into
_T5_TASK_PREFIX = "translation_en_to_"
_NO_LIMIT = 10**6  # tokens. It stands for a model that takes any length, which tokenizers write as a far larger number.
_CONNECT_SECONDS = 3
_READ_SECONDS = 1
# In the order in which transformers looks for them.
_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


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


@lru_cache(maxsize=1)
def _hub_answers(minute: int) -> bool:
    """Tell whether the hub can be reached. `minute` is only the cache's key, so the hub is asked once a minute.

    With no network, the hub's own client would go on trying for most of a minute for each file.
    """
    try:
        requests.head(constants.ENDPOINT, timeout=(_CONNECT_SECONDS, _READ_SECONDS))
    except requests.exceptions.SSLError:
        return True  # Something answered, and the hub's client may trust its certificate.
    except requests.ConnectionError:
        return False
    except requests.RequestException:
        return True  # A slow answer still shows that there is a connection.
    return True


def _is_offline() -> bool:
    minute = int(time.monotonic() / 60)
    return constants.HF_HUB_OFFLINE or not _hub_answers(minute)


def load_pretrained(kind: str, name: str, **options: Any) -> Any:
    """Call `from_pretrained` on a class of transformers. Code that comes with a model is never run.

    Args:
        kind: The name of the class, such as "AutoTokenizer".
        name: A name on the hub, or a folder.
        **options: Passed on to `from_pretrained`.

    Raises:
        InputError: If the weights are unsafe or damaged, or transformers does not know the model.
        NotAvailable: If the model's files cannot be found or fetched.
    """
    import transformers

    is_folder = Path(name).is_dir()
    is_offline = constants.HF_HUB_OFFLINE if is_folder else _is_offline()
    try:
        with silence_transformers(), patch.object(constants, "HF_HUB_OFFLINE", is_offline):
            return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
    except UnpicklingError:
        problem = "its weights file holds more than weights, so it was not run"
        raise file_error(name, None, problem, "Use a copy in safetensors format.") from None
    except SafetensorError:
        raise file_error(
            name, None, "its weights are cut short or damaged", "Copy or download the model again."
        ) from None
    except ValueError as error:
        cause = str(error).strip().splitlines()[0]
        raise file_error(
            name, None, f"transformers cannot open it ({cause})", "Give a text model that it knows."
        ) from None
    except OSError as error:
        if is_folder:
            raise NotAvailable(f"'{name}' could not be loaded: a file is missing or damaged") from None
        raise _not_available(name, error, is_offline) from None


def download_model(name: str, commit: str) -> None:
    """Put a hub model's configuration, tokenizer and weights into the cache, so that it loads with no network.

    The weights are not loaded, since a cluster's login node may lack the memory for that.

    Raises:
        NotAvailable: If the model's files are not in the cache, and cannot be fetched.
    """
    load_pretrained("AutoConfig", name, revision=commit)
    load_pretrained("AutoTokenizer", name, revision=commit)
    is_offline = _is_offline()
    download = partial(hf_hub_download, name, revision=commit, local_files_only=is_offline)
    try:
        _download_weights(download)
    except Exception as error:  # A broken connection raises the error of whichever HTTP library the client uses.
        raise _not_available(name, error, is_offline) from None


def _download_weights(download: Callable[[str], Any]) -> None:
    """Get the first form of the weights that a model has. `download` takes a file's name, and returns its path."""
    for file in _WEIGHT_FILES:
        try:
            path = download(file)
        except EntryNotFoundError:
            if file == _WEIGHT_FILES[-1]:
                raise
            continue
        if file.endswith(".index.json"):  # A large model is cut into shards, which this file lists.
            shards = set(read_json(Path(path))["weight_map"].values())
            for shard in sorted(shards):
                download(shard)
        return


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


def cached_commit(name: str, revision: str | None = None) -> str | None:
    """Return the commit of a hub model's revision, by default main, when it was last fetched. None if it never was."""
    try:
        config_path = try_to_load_from_cache(name, "config.json", revision=revision)
    except HFValidationError:
        return None
    if not isinstance(config_path, str):
        return None
    return Path(config_path).parent.name  # The path ends in snapshots/<commit>/config.json.


def current_commit(name: str, revision: str | None = None) -> str:
    """Return the commit that a hub model's name and revision now stand for. With no network, it is the cached one."""
    load_pretrained("AutoConfig", name, revision=revision)  # This brings the cache up to date.
    commit = cached_commit(name, revision)
    if commit is None:
        raise NotAvailable(f"the version of '{name}' cannot be told; download it into a folder, and give that folder")
    return commit


def encoder_of(model: Any) -> Any:
    """Return the part that gives the states: a translator's encoder, or any other model without its head."""
    return model.get_encoder() if model.config.is_encoder_decoder else model.base_model


def max_tokens(model: Any, tokenizer: Any) -> int:
    """Return the most tokens that a sentence may have: the lower of the model's limit and the tokenizer's."""
    positions = getattr(model.config, "max_position_embeddings", None) or _NO_LIMIT
    embeddings = getattr(encoder_of(model), "embeddings", None)
    padding_id = getattr(embeddings, "padding_idx", None)
    if padding_id is not None:
        positions -= padding_id + 1  # RoBERTa counts its positions from after its padding id.
    limits = (positions, tokenizer.model_max_length, _NO_LIMIT)
    return min(limit for limit in limits if limit > 0)


class LanguageCue(NamedTuple):
    """How a translation model is told its target language. A model with one target needs neither field."""

    prefix: str = ""  # the text to put before each sentence, for Marian and T5
    first_token: int | None = None  # the id that must open the translation, for NLLB and M2M-100


def target_languages(config: Any, tokenizer: Any) -> list[str]:
    """List the languages that a model translates into, by its own names for them."""
    return list(_cues_by_language(config, tokenizer))


def language_cue(config: Any, tokenizer: Any, language: str, code: str | None) -> LanguageCue:
    """Find how to make a model translate into a language.

    Args:
        config: The model's configuration.
        tokenizer: The model's tokenizer.
        language: A code of two letters, such as "tr", or the model's own name for the language.
        code: The model's own name for the language, if the user has set `language_code`. It overrides `language`.

    Raises:
        InputError: If the model's family is unknown, or not exactly one of its languages matches.
    """
    cues = _cues_by_language(config, tokenizer)
    if not cues:
        raise InputError(
            f"{config.name_or_path} does not say how to pick its target language. Use Marian, NLLB, M2M-100 or T5."
        )
    wanted = [code] if code else [language, _ISO_639_3.get(language, language)]
    matches = []
    for name in cues:
        without_script = name.split("_")[0]  # "tur" for "tur_Latn"
        if name in wanted or without_script in wanted or name == _UNNAMED_LANGUAGE:
            matches.append(name)
    if len(matches) != 1:
        remedy = f"Set language_code to the model's name for it, or use another model. {suggest(wanted[-1], cues)}"
        raise InputError(f"{config.name_or_path} has no single target language '{wanted[0]}'. {remedy}")
    return cues[matches[0]]


def _cues_by_language(config: Any, tokenizer: Any) -> dict[str, LanguageCue]:
    """Return the cue for each of a model's target languages. A model of an unknown family has none."""
    if hasattr(tokenizer, "lang_code_to_token"):  # M2M-100
        return {code: LanguageCue(first_token=tokenizer.get_lang_id(code)) for code in tokenizer.lang_code_to_token}

    vocabulary = tokenizer.get_vocab()
    nllb_codes = _nllb_codes(vocabulary)
    if nllb_codes:
        return {code: LanguageCue(first_token=vocabulary[code]) for code in nllb_codes}

    if config.model_type == "marian":
        tags = tokenizer.supported_language_codes  # such as ">>tur<<"
        if not tags:
            return {tokenizer.target_lang or _UNNAMED_LANGUAGE: LanguageCue()}
        return {tag.strip("<>"): LanguageCue(prefix=f"{tag} ") for tag in tags}

    # T5 lists its tasks, each with a prefix such as "translate English to German: ".
    tasks = getattr(config, "task_specific_params", None) or {}
    cues = {}
    for task, settings in tasks.items():
        if task.startswith(_T5_TASK_PREFIX):
            cues[task.removeprefix(_T5_TASK_PREFIX)] = LanguageCue(prefix=settings["prefix"])
    return cues


def _nllb_codes(vocabulary: dict[str, int]) -> list[str]:
    """List the tokens of the form "tur_Latn", if the vocabulary is NLLB's."""
    if "eng_Latn" not in vocabulary:
        return []
    return sorted(token for token in vocabulary if len(token) == 8 and token[3] == "_")


def set_source_language(name: str, tokenizer: Any, language: str | None = None) -> None:
    """Make a multilingual tokenizer tag its input with a language, by default English. Leave any other as it is."""
    codes = _source_codes(tokenizer)
    if language:
        if language not in codes:
            remedy = suggest(language, codes) if codes else "Leave `language` out."
            raise InputError(f"{name} has no tag for the source language '{language}'. {remedy}")
        tokenizer.src_lang = language
    elif codes:
        english_codes = [code for code in _ENGLISH_CODES if code in codes]
        tokenizer.src_lang = english_codes[0]


def _source_codes(tokenizer: Any) -> list[str]:
    """List the languages that a tokenizer can tag its input with."""
    vocabulary = tokenizer.get_vocab()
    if "en_XX" in vocabulary:  # mBART, whose codes have the form "tr_TR"
        return [token for token in tokenizer.all_special_tokens if len(token) == 5 and token[2] == "_"]
    if "eng_Latn" in vocabulary:
        return _nllb_codes(vocabulary)
    return list(getattr(tokenizer, "lang_code_to_token", []))  # Only M2M-100 has this.
