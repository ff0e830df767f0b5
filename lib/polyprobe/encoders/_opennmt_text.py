"""Preparing a sentence as it was prepared when an OpenNMT-py checkpoint was trained.

The checkpoint's options list the *transforms* that each training corpus went through. Three of them cut words into
subwords, and `word_splitter` applies those. Two add fixed tokens, and `source_affixes` finds those. A checkpoint
names its subword model by path and does not contain it, so `SubwordFiles` has to look for it.
"""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.errors import NotAvailable, file_error, suggest

Splitter = Callable[[str], list[str]]  # from one word to its subwords
_SUBWORD_TRANSFORMS = {"onmt_tokenize", "sentencepiece", "bpe"}
_JOINER = "￭"  # how `onmt_tokenize` marks a cut inside a word
_MODEL_PATH_OPTIONS = {"bpe": "bpe_model_path", "sentencepiece": "sp_model_path"}  # of pyonmttok's Tokenizer
_ENTRIES_PER_MARK = 50  # A vocabulary is of subwords if more than 1 in so many entries has a mark such as @@.


class Restriction(NamedTuple):
    """A subword is used only if the file at `path` counts it at least `threshold` times."""

    path: str
    threshold: int


class SubwordFiles:
    """Finds the files that a checkpoint's subwords need.

    Attributes:
        checkpoint: The checkpoint's path.
        users_model: The subword model that the user has given, if any.
        paths_read: The files found so far.
    """

    def __init__(self, checkpoint: Path, options: Namespace, users_model: Path | None) -> None:
        self.checkpoint = checkpoint
        self.users_model = users_model
        self.paths_read: list[Path] = []
        self._options = options

    def model(self) -> str:
        """Find the BPE codes or the SentencePiece model."""
        if self.users_model is not None:
            return self._first_existing([self.users_model], self.users_model)
        recorded = getattr(self._options, "src_subword_model", None)
        if not recorded:
            raise self._missing("its text was in subwords")
        return self._find_recorded(recorded)

    def restriction(self) -> Restriction | None:
        """Find the list of subword counts, if training used only the subwords that are frequent in it."""
        recorded = getattr(self._options, "src_subword_vocab", "")
        threshold = getattr(self._options, "src_vocab_threshold", 0)
        if not recorded or not threshold:
            return None
        return Restriction(self._find_recorded(recorded), threshold)

    def _find_recorded(self, recorded: str) -> str:
        """Look beside the checkpoint first, because a recorded relative path may by now be another model's."""
        folder = self.checkpoint.parent
        return self._first_existing([folder / recorded, folder / Path(recorded).name, Path(recorded)], recorded)

    def _first_existing(self, candidates: list[Path], name: Path | str) -> str:
        for path in candidates:
            if path.is_file():
                self.paths_read.append(path.absolute())
                return str(path)
        raise self._missing(f"its subword model {name} is missing")

    def _missing(self, problem: str) -> Exception:
        return file_error(self.checkpoint, None, problem, "Give the BPE codes or SentencePiece model as subword_model.")


def word_splitter(options: Namespace, vocabulary: Sequence[str], files: SubwordFiles) -> Splitter:
    """Return the function that cuts a word as training did, but without the sampling that training may have used."""
    recorded_transform = _recorded_transform(options, files.checkpoint)
    transform = recorded_transform or _guess_transform(vocabulary)
    if transform is None:
        if files.users_model is not None:
            raise file_error(files.checkpoint, None, "its vocabulary is of whole words", "Leave subword_model out.")
        return lambda word: [word]

    restriction = files.restriction()
    if transform == "sentencepiece":
        return _sentencepiece_splitter(files.model(), restriction)
    if transform == "bpe":
        return _bpe_splitter(files.model(), restriction)

    # What remains is `onmt_tokenize`. Text that was cut before training is taken to be BPE with its joiner.
    settings = options.src_onmttok_kwargs if recorded_transform else {"mode": "space", "joiner_annotate": True}
    if not isinstance(settings, dict) or getattr(options, "gpt2_pretok", False):
        raise file_error(
            files.checkpoint, None, "its tokenizer cannot be applied word by word", "Write an Encoder for it."
        )
    subword_type = options.src_subword_type if recorded_transform else "bpe"
    if subword_type in _MODEL_PATH_OPTIONS:
        settings = settings | {_MODEL_PATH_OPTIONS[subword_type]: files.model()}
    return _onmt_splitter(settings, restriction)


def _corpora(options: Namespace) -> list[dict[str, Any]]:
    """List the settings of each corpus that the checkpoint was trained on."""
    corpora = getattr(options, "data", None)
    return list(corpora.values()) if isinstance(corpora, dict) else []


def _transforms(corpus: dict[str, Any]) -> list[str]:
    """List a corpus's transforms in the order in which they were applied."""
    return corpus.get("transforms") or []


def _recorded_transform(options: Namespace, checkpoint: Path) -> str | None:
    """Return the one transform that cut the training text into subwords, or None if there was none."""
    used: set[str] = set()
    for corpus in _corpora(options):
        used |= _SUBWORD_TRANSFORMS.intersection(_transforms(corpus))
    if len(used) > 1:
        raise file_error(
            checkpoint, None, f"it splits text by {' and '.join(sorted(used))}", "Write an Encoder for it."
        )
    return used.pop() if used else None


def _guess_transform(vocabulary: Sequence[str]) -> str | None:
    """Tell from the marks in a vocabulary how the text was cut before training. None means whole words."""
    mark_counts = {
        "bpe": sum(token.endswith("@@") for token in vocabulary),
        "sentencepiece": sum(token.startswith("▁") for token in vocabulary),
        "onmt_tokenize": sum(_JOINER in token for token in vocabulary),
    }
    likeliest = max(mark_counts, key=lambda transform: mark_counts[transform])
    return likeliest if mark_counts[likeliest] > len(vocabulary) / _ENTRIES_PER_MARK else None


def _sentencepiece_splitter(model: str, restriction: Restriction | None) -> Splitter:
    import sentencepiece

    try:
        processor = sentencepiece.SentencePieceProcessor(model_file=model)
    except (OSError, RuntimeError):
        raise file_error(model, None, "not a SentencePiece model", "Give the .model file that training used.") from None
    if restriction is not None:
        if not hasattr(processor, "LoadVocabulary"):
            raise NotAvailable("this checkpoint restricts its pieces, which needs pip install sentencepiece==0.2.0")
        processor.LoadVocabulary(restriction.path, restriction.threshold)
    return lambda word: processor.encode(word, out_type=str)


def _bpe_splitter(model: str, restriction: Restriction | None) -> Splitter:
    try:
        from subword_nmt.apply_bpe import BPE, read_vocabulary
    except ImportError:
        raise NotAvailable("this checkpoint's BPE needs subword-nmt; run pip install subword-nmt") from None
    allowed_subwords = None
    if restriction is not None:
        count_lines = Path(restriction.path).read_text("utf-8").splitlines()
        allowed_subwords = read_vocabulary(count_lines, restriction.threshold)
    try:
        with open(model, encoding="utf-8") as codes:
            bpe = BPE(codes, vocab=allowed_subwords)
    except (SystemExit, ValueError):  # subword-nmt exits when it meets a bad line.
        raise file_error(model, None, "not a file of BPE codes", "Give the codes that training used.") from None
    return lambda word: bpe.segment_tokens([word])


def _onmt_splitter(settings: dict[str, Any], restriction: Restriction | None) -> Splitter:
    import pyonmttok

    if restriction is not None:
        settings = settings | {"vocabulary_path": restriction.path, "vocabulary_threshold": restriction.threshold}
    tokenizer = pyonmttok.Tokenizer(**settings)
    return lambda word: tokenizer(word, training=False)


class Affixes(NamedTuple):
    """The tokens that training put around each source, such as a tag for the target language."""

    before: list[str]
    after: list[str]


def source_affixes(options: Namespace, split_word: Splitter, checkpoint: Path, language: str | None) -> Affixes:
    """Find the affixes to use. If the corpora had different ones, `language` picks among them by their text."""
    affixes_by_tag = {}
    for corpus in _corpora(options):
        tag = f"{_affix_text(corpus, 'prefix')} {_affix_text(corpus, 'suffix')}".strip()
        affixes_by_tag[tag] = Affixes(
            before=_affix_tokens(corpus, "prefix", split_word),
            after=_affix_tokens(corpus, "suffix", split_word),
        )

    if language is None and len(affixes_by_tag) <= 1:
        return next(iter(affixes_by_tag.values()), Affixes([], []))
    if language is None or language not in affixes_by_tag:
        has_tags = any(tag != "" for tag in affixes_by_tag)
        remedy = f"Give one as `language`. {suggest(language, affixes_by_tag)}" if has_tags else "Leave `language` out."
        raise file_error(checkpoint, None, f"its sources were tagged with {sorted(affixes_by_tag)}", remedy)
    return affixes_by_tag[language]


def _affix_text(corpus: dict[str, Any], transform: str) -> str:
    """Return the text that the transform `prefix` or `suffix` added to a corpus's sources. It may be empty."""
    if transform not in _transforms(corpus):
        return ""
    return corpus.get(f"src_{transform}") or ""


def _affix_tokens(corpus: dict[str, Any], transform: str, split_word: Splitter) -> list[str]:
    """Return an affix's tokens. It was cut into subwords only if it was added before the text was cut."""
    words = _affix_text(corpus, transform).split()
    if not words:
        return []
    transforms = _transforms(corpus)
    later_transforms = transforms[transforms.index(transform) + 1 :]
    if _SUBWORD_TRANSFORMS.isdisjoint(later_transforms):
        return words
    return [subword for word in words for subword in split_word(word)]
