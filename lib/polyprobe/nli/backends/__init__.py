"""The translators behind `nli.translate`: Amazon Translate, Hugging Face models, and models that polyprobe trained.

Each has a module of its own. This one holds the protocol that they follow, and what the two kinds of model share.
"""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from polyprobe.formats.lines import in_chunks

_BATCH_SIZE = 32  # sentences


class Backend(Protocol):
    """A translator from English into `language`. Nothing is loaded or called before `translate`."""

    name: str  # two back ends with one name must translate alike, because they share a journal
    language: str
    price: float  # US dollars per million characters

    def translate(self, sentences: Sequence[str]) -> Iterator[dict[str, str]]:
        """Yield {sentence: translation} as results come, so that each can be written to the journal at once."""


def batches_by_length(sentences: Sequence[str]) -> Iterator[list[str]]:
    """Yield batches of sentences of like length, which need little padding."""
    return in_chunks(sorted(sentences, key=len), _BATCH_SIZE)


def hash_weights(folder: Path) -> str:
    """Return a short hash of the weights in a model's folder.

    The hash goes into the back end's name, so that a model retrained in place does not reuse the old translations.
    """
    weight_files = sorted(path for path in folder.iterdir() if path.suffix in (".safetensors", ".bin"))
    digest = hashlib.sha256()
    for path in weight_files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)  # every file goes into the same digest
    return digest.hexdigest()[:12]
