"""A translation model together with its truecasers, subwords and vocabularies: raw text in, raw text out."""

from collections.abc import Sequence
from itertools import chain

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from polyprobe.errors import InputError, file_error, suggest
from polyprobe.formats.files import PathLike, as_path, read_json, refuse_newer, write_json
from polyprobe.formats.folders import finish_replacing
from polyprobe.formats.left_out import require
from polyprobe.nmt._model import TranslationNetwork
from polyprobe.nmt.bridge import AttentionBridge
from polyprobe.nmt.search import beam_search
from polyprobe.nmt.settings import BridgeShape, TransformerShape
from polyprobe.nmt.transformer import Transformer
from polyprobe.nmt.vocabulary import Vocabulary, batch_by_tokens, pad
from polyprobe.text.languages import SOURCE
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.training.checkpoint import snapshot
from polyprobe.training.device import pick_device

FORMAT = 2  # the version of a saved translator's files; one from English is still written as 1
DESCRIPTION_FILE = "translator.json"
WEIGHTS_FILE = "weights.safetensors"
_SEARCH_TOKENS = 4000  # The source tokens of a batch, times the beam, stay within this. It bounds the memory.


class Translator:
    """A model that translates one language into one or more others.

    Get one from `Translator.load`. The constructor, which gives a model with random weights, is not public.

    Attributes:
        source: The code of the source language. In a study, it is "en".
        languages: The codes of the target languages.

    Examples:
        >>> from polyprobe import nmt, studies
        >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
        >>> nmt.Translator.load(folder).languages
        ['de']
    """

    def __init__(
        self,
        shape: TransformerShape | BridgeShape,
        heads: int | None,
        languages: Sequence[str],
        text: Preprocessor,
        source: str = SOURCE,
    ) -> None:
        self.shape = shape
        self.bridge_heads = heads  # None for a Transformer
        self.source = source
        self.languages = list(languages)
        self.preprocessor = text
        self.source_vocabulary = Vocabulary(text.subwords[source])
        self.model: TranslationNetwork
        if isinstance(shape, TransformerShape):
            # Its one decoder has one vocabulary, with the subwords and the tags of all its languages.
            all_subwords = chain.from_iterable(text.subwords[language] for language in languages)
            shared_vocabulary = Vocabulary(all_subwords, languages)
            self.target_vocabularies = dict.fromkeys(languages, shared_vocabulary)
            self.model = Transformer(shape, len(self.source_vocabulary), len(shared_vocabulary))
        else:
            assert heads is not None
            self.target_vocabularies = {
                language: Vocabulary(text.subwords[language], [language]) for language in languages
            }
            target_sizes = {language: len(vocabulary) for language, vocabulary in self.target_vocabularies.items()}
            self.model = AttentionBridge(shape, heads, len(self.source_vocabulary), target_sizes)
        self.model.eval()

    @property
    def device(self) -> torch.device:
        """The device that the model's weights are on."""
        return next(self.model.parameters()).device

    def translate(
        self, sentences: Sequence[str], language: str, beam: int = 5, length_penalty: float = 1.0
    ) -> list[str]:
        """Translate sentences by beam search.

        Args:
            sentences: Raw text, one sentence in each string.
            language: One of `languages`.
            beam: How many candidates to keep for each sentence. With 1, the search is greedy, whatever the penalty.
            length_penalty: Candidates are ranked by log p / length^length_penalty. With 0, length is ignored.

        Returns:
            The cased and detokenised translations, in the order of `sentences`. An empty sentence stays empty.

        Raises:
            InputError: If `sentences` is one string, or the model does not know the language.

        Examples:
            >>> from polyprobe import nmt, studies
            >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
            >>> translations = nmt.Translator.load(folder).translate(["The dog sleeps.", ""], "de")
            >>> len(translations), translations[1]
            (2, '')
        """
        if isinstance(sentences, str):
            raise InputError("translate() takes a list of sentences. Write [sentence] for one.")
        if language not in self.languages:
            raise InputError(f"This model does not translate into '{language}'. {suggest(language, self.languages)}")

        sources = [
            self.source_vocabulary.ids(self.preprocessor.encode(sentence, self.source)) for sentence in sentences
        ]
        lengths = [len(ids) for ids in sources]
        not_empty = [index for index, length in enumerate(lengths) if length > 0]
        shortest_first = sorted(not_empty, key=lambda index: lengths[index])

        vocabulary = self.target_vocabularies[language]
        translations = [""] * len(sources)
        for batch in batch_by_tokens(shortest_first, lengths, _SEARCH_TOKENS // beam):
            source = pad([sources[index] for index in batch]).to(self.device)
            targets = beam_search(self.model, source, vocabulary, language, beam, length_penalty)
            for index, ids in zip(batch, targets, strict=True):
                translations[index] = self.preprocessor.decode(vocabulary.pieces(ids), language)
        return translations

    def save(self, folder: PathLike) -> None:
        """Write the weights, the truecasers, the subwords and a description of the model.

        Args:
            folder: Where to write them. `Translator.load` and `encoders.load` both open this folder.

        Examples:
            >>> from polyprobe import nmt, studies
            >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
            >>> nmt.Translator.load(folder).save("my-translator")
            >>> nmt.Translator.load("my-translator").languages
            ['de']
        """
        folder = as_path(folder)
        self.preprocessor.save(folder)
        save_file(snapshot(self.model), folder / WEIGHTS_FILE)
        description = {
            "format": 1,
            "architecture": "transformer" if isinstance(self.model, Transformer) else "bridge",
            "shape": self.shape.model_dump(),
            "bridge_heads": self.bridge_heads,
            "languages": self.languages,
        }
        if self.source != SOURCE:  # A release that knows only format 1 would take the source for English.
            description |= {"format": FORMAT, "source": self.source}
        write_json(folder / DESCRIPTION_FILE, description)

    @classmethod
    def load(cls, folder: PathLike, device: str = "auto") -> "Translator":
        """Open a translator that polyprobe has trained or saved.

        Args:
            folder: The model's folder, from `nmt.train` or `studies.trained_models`.
            device: `auto`, `cpu`, `mps`, `cuda` or `cuda:N`.

        Returns:
            The translator, on that device.

        Raises:
            InputError: If the folder holds no translator, its weights are damaged, or a newer polyprobe wrote it.

        Examples:
            >>> from polyprobe import nmt, studies
            >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
            >>> nmt.Translator.load(folder, device="cpu").languages
            ['de']
        """
        folder = as_path(folder)
        finish_replacing(folder)
        require(folder, WEIGHTS_FILE)
        if not (folder / DESCRIPTION_FILE).is_file():
            remedy = "Give the folder of a model that polyprobe trained; notebooks 02 and 03 list them."
            raise file_error(folder, None, f"no {DESCRIPTION_FILE} here", remedy)
        description = read_json(folder / DESCRIPTION_FILE)
        refuse_newer(description, FORMAT, folder)

        shape_class = TransformerShape if description["architecture"] == "transformer" else BridgeShape
        shape = shape_class(**description["shape"])
        source = description.get("source", SOURCE)
        translator = cls(
            shape, description["bridge_heads"], description["languages"], Preprocessor.load(folder), source
        )
        try:
            weights = load_file(folder / WEIGHTS_FILE)
        except (FileNotFoundError, SafetensorError):
            raise file_error(
                folder / WEIGHTS_FILE, None, "missing or damaged", "Copy or train the model again."
            ) from None
        translator.model.load_state_dict(weights)
        translator.model.to(pick_device(device))
        return translator
