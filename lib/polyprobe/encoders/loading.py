"""From a name or a path to an encoder.

`load` tells the families of models apart by what is at the path:

    nothing, and it could be a hub name     Hugging Face    _hub.py
    a folder with config.json               Hugging Face    _hub.py
    a file                                  OpenNMT-py      _opennmt.py
    a folder with translator.json           polyprobe       translators.py
"""

import os
from collections.abc import Callable
from pathlib import Path

import torch

from polyprobe.checks import check_text, check_whole
from polyprobe.encoders._hub import HubEncoder
from polyprobe.encoders._hub_tokens import SPACINGS, spells_bytes
from polyprobe.encoders._opennmt import OpenNMTEncoder
from polyprobe.encoders.alignment import SPECIAL
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.protocol import Encoder
from polyprobe.encoders.translators import TranslatorEncoder
from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike
from polyprobe.formats.folders import finish_replacing
from polyprobe.hub.loading import ADAPTER_FILE
from polyprobe.nmt.translator import DESCRIPTION_FILE, Translator

EncoderSource = Encoder | PathLike | Callable[[], Encoder]  # an encoder, its name or path, or a function that makes it
_WHAT_TO_GIVE = "Give a Hugging Face name or folder, an OpenNMT-py .pt file, or the folder of a polyprobe translator."


def load(
    name_or_path: PathLike,
    *,
    pooling: str = "mean",
    subwords: str = "mean",
    language: str | None = None,
    subword_model: PathLike | None = None,
    device: str = "auto",
    revision: str | None = None,
    dtype: str = "float32",
    spacing: str = "text",
) -> Encoder:
    """Open a model as an encoder.

    An Attention Bridge has one layer, its top one. Its attention is one "head", whose rows are the bridge heads.

    Args:
        name_or_path: A Hugging Face name or folder, an OpenNMT-py checkpoint, or a translator that polyprobe saved.
        pooling: How the sentence vector is made: the `mean`, `max` or `last` of the subwords, with special tokens left
            out, or the special token that opens the sentence (`cls`). An Attention Bridge takes the `mean` of the rows
            of its matrix M, which has a row for each bridge head, or all of them end to end (`flatten`).
        subwords: How a word's state is made: the `mean`, `first` or `last` of its subwords.
        language: For a model that must be told what it reads, such as NLLB or XLM: the language of every sentence, as
            "tr" or by the model's own name for it. By default each sentence's own `language`, or else English. For an
            OpenNMT-py checkpoint, it is the prefix or suffix of one of the corpora that it was trained on.
        subword_model: The BPE codes or the SentencePiece model of an OpenNMT-py checkpoint. Give it if it has moved,
            or if it was applied before training.
        device: `auto`, `cpu`, `mps`, `cuda` or `cuda:N`.
        revision: A branch, tag or commit of a model on the Hugging Face hub.
        dtype: The type of a Hugging Face model's weights: `float32`, `bfloat16` or `float16`.
        spacing: How a Hugging Face model gets a sentence: as it was written (`text`), or with a space before every
            word (`words`). With either, word and tree probes set apart the words that would share a subword.

    Returns:
        The encoder, on that device.

    Raises:
        InputError: If there is no model at the path, it is damaged, or an option does not apply to it.
        NotAvailable: If a model cannot be fetched from the hub, or needs a package that is not installed.

    Examples:
        >>> from polyprobe import encoders, studies
        >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
        >>> encoder = encoders.load(folder, pooling="max")
        >>> [encoded] = encoder.encode([["The", "dog", "sleeps"]], layers=[0, 1])
        >>> encoded.states.shape[:2]
        (2, 3)
    """
    check_text(pooling=pooling, subwords=subwords, spacing=spacing)
    path = local_path(name_or_path)
    is_hugging_face = path is None or (path / "config.json").is_file() or (path / ADAPTER_FILE).is_file()
    if revision and path is not None:
        raise InputError(f"{path} is on this machine, so it has no revision. Leave `revision` out.")
    if not is_hugging_face and (dtype != "float32" or spacing not in SPACINGS):
        raise InputError(f"{path} is read word by word, in float32. Leave `dtype` and `spacing` out.")

    if path is not None and path.is_file():
        subword_path = Path(subword_model).expanduser() if subword_model else None
        return OpenNMTEncoder(path, pooling, subwords, language, subword_path, device)
    if subword_model:
        raise InputError(f"{name_or_path} has its own subwords. Give subword_model with OpenNMT-py checkpoints only.")

    if is_hugging_face:
        name = str(name_or_path if path is None else path)
        return HubEncoder(name, pooling, subwords, language, device, revision, dtype, spacing)

    assert path is not None
    if not (path / DESCRIPTION_FILE).is_file():
        raise file_error(path, None, f"no {DESCRIPTION_FILE} or config.json here", _WHAT_TO_GIVE)
    if language not in (None, "en"):
        raise InputError(f"{path} reads English only. Leave `language` out.")
    return TranslatorEncoder(Translator.load(path, device), pooling, subwords)


def untrained(encoder: Encoder, seed: int = 1) -> Encoder:
    """Make a control: the same architecture, subwords and settings, with fresh random weights.

    What a probe finds in this copy does not come from training.

    Args:
        encoder: An encoder from `encoders.load`. It is left as it is.
        seed: It decides the weights. torch's own random state is left as it is.

    Returns:
        The untrained copy.

    Examples:
        >>> from polyprobe import encoders, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> untrained_model = encoders.untrained(bert, seed=2)
        >>> [trained] = bert.encode([["Dogs", "bark"]])
        >>> [control] = untrained_model.encode([["Dogs", "bark"]])
        >>> control.tokens == trained.tokens
        True
        >>> bool((control.states == trained.states).all())
        False
    """
    check_whole(seed=seed)
    if not isinstance(encoder, BatchedEncoder):
        raise InputError("Only an encoder from encoders.load has an untrained copy.")
    with torch.random.fork_rng(devices=[]):  # By default, this would start CUDA on every GPU.
        torch.default_generator.manual_seed(seed)
        return encoder.untrained_copy()


def untrained_on(device: torch.device, encoder: Encoder, seed: int) -> Encoder:
    """Make the untrained copy of an encoder that is on the CPU, so that the device holds only the copy."""
    untrained_model = untrained(encoder, seed)
    assert isinstance(untrained_model, BatchedEncoder)
    untrained_model.move_to(device)
    return untrained_model


def local_path(name_or_path: PathLike) -> Path | None:
    """Return the absolute path of a model on this machine, or None for what can only be a name on the hub."""
    if not isinstance(name_or_path, str | os.PathLike):
        remedy = "Save a transformers model and its tokenizer with save_pretrained(folder), and give that folder."
        raise InputError(f"A {type(name_or_path).__name__} is no name or path. {_WHAT_TO_GIVE} {remedy}")
    path = Path(name_or_path).expanduser()
    if not str(name_or_path).strip():
        raise InputError(f"No model is named. {_WHAT_TO_GIVE}")
    if path.exists():
        finish_replacing(path)
        return path.absolute()
    if isinstance(name_or_path, str) and _could_be_hub_name(name_or_path):
        return None
    raise file_error(path, None, "no such file or folder", _WHAT_TO_GIVE)


def _could_be_hub_name(text: str) -> bool:
    """Tell whether the text has the form `model` or `owner/model`, and shows no sign of being a path."""
    looks_like_path = text.startswith((".", "/", "~")) or text.endswith(".pt")
    return not looks_like_path and len(Path(text).parts) <= 2


def as_encoder(model: EncoderSource) -> Encoder:
    """Return an encoder as it is, call a function that makes one, or load a name or a path."""
    if hasattr(model, "stream"):
        return model  # type: ignore[return-value]
    # A torch module is callable too. It goes on to `load`, which says how to save it.
    if callable(model) and not isinstance(model, torch.nn.Module):
        return model()
    return load(model)  # type: ignore[arg-type]


def subword_splitter(model: EncoderSource) -> Callable[[str], list[str]]:
    """Return a function that cuts text into a model's subwords, without special tokens."""
    if isinstance(model, str | Path):
        splitter = _splitter_without_weights(Path(model).expanduser() / "tokenizer.json")
        if splitter is not None:
            return splitter
    encoder = as_encoder(model)

    def split(text: str) -> list[str]:
        words = text.split()
        pieces = encoder.segment(words) if isinstance(encoder, BatchedEncoder) else encoder.encode([words])[0]
        return [token for token, word in zip(pieces.tokens, pieces.word_ids, strict=True) if word != SPECIAL]

    return split


def _splitter_without_weights(tokenizer_file: Path) -> Callable[[str], list[str]] | None:
    """Read a folder's tokenizer alone. Return None if it has none, or one whose tokens are unreadable bytes."""
    if not tokenizer_file.is_file():
        return None
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    if spells_bytes(tokenizer):
        return None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: tokenizer.encode(text, add_special_tokens=False).tokens
