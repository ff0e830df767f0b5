"""The three explorers of attention: an encoder's or a bridge's, a decoder's, and that within a pair of sentences.

Each adds the controls for its own input to a `HeadExplorer`, which does the rest.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from polyprobe import encoders
from polyprobe.drawing.explorers.base import Explorer, Source
from polyprobe.drawing.explorers.controls import menu, row, set_options, set_visible, text_box
from polyprobe.drawing.explorers.heads import HeadExplorer, ModelChoice, Models, ReaderInput
from polyprobe.drawing.explorers.sentences import Parser, SentencePicker, Sentences, normalising_note, split_typed_text
from polyprobe.encoders import Attended, Encoded
from polyprobe.encoders.batched import BatchedEncoder, encode_as_typed
from polyprobe.encoders.loading import EncoderSource
from polyprobe.encoders.sequences import PAIR_PARTS
from polyprobe.errors import NoAttention, NotAvailable
from polyprobe.text.written import Written, reading_key

_DEFAULT_PAIR = ("The dog chased a cat across the garden.", "An animal is asleep.")
_MOST_PAIRS = 500  # in the menu
_MENU_CHARACTERS = 110  # of each pair


def attention_explorer(
    models: Mapping[str, EncoderSource] | EncoderSource,
    sentences: Sentences | None = None,
    source: Source = "",
    *,
    parser: Parser | None = None,
    text: str | None = None,
    threshold: float = 0.1,
) -> Explorer:
    """Explore a model's self-attention, or a bridge's heads, against the trees of a sentence.

    The reader picks or types a sentence. On the left is a grid of layers by heads, coloured from dark blue to yellow by
    each head's score on that sentence, and a click there chooses a head. On the right is that head as `attention_head`
    draws it: weights in blue, the tree in black and orange, and the head's own phrases in green, red or pink. The
    explorer opens at the head with the highest score, which is not a typical one. The menu "against" adds a second
    model, or the same one untrained.

    Args:
        models: An encoder, the name or path of a model, or several of those by name. Each is loaded when it is first
            picked.
        sentences: A treebank to pick from, or several by name. Our own examples are always offered too.
        source: The line below the figure that says where the models come from, or a line for each model by its name.
        parser: A function from typed words to a `data.Sentence`, such as `studies.parser` returns, for English.
            For other languages, give parsers by their codes: `{"tr": parse}`. A typed text is parsed only by the parser
            of its language, which is guessed unless the reader sets it.
        text: The sentence to start with.
        threshold: The weight that a token must pass to be in a bridge head's phrase. A slider changes it.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        InputError: If the first model cannot be loaded, or `sentences` is no treebank.

    Examples:
        >>> from polyprobe import studies, views
        >>> encoder = studies.your_model(studies.load("quick")).encoder
        >>> explorer = views.attention_explorer({"tiny BERT": encoder}, text="The dogs bark.")
        >>> explorer.figure.layout.title.text
        'tiny BERT: layer ..., head ...'
    """
    return AttentionExplorer(models, SentencePicker(sentences, parser, text), source, threshold)


class AttentionExplorer(HeadExplorer):
    def __init__(self, models: Models, picker: SentencePicker, source: Source, threshold: float) -> None:
        super().__init__(models, source, threshold)
        self._picker = picker
        # A model without attention is no fault of the caller's, and the menu may hold others that have it.
        self._start_below([picker.box], picker.controls, errors_to_show=(NoAttention,))

    def _read_input(self) -> ReaderInput:
        sentence = self._picker.chosen()
        note = sentence.note
        if sentence.tree is not None and sentence.tree.spans is None:
            note += " It has dependencies only, so phrases are not judged."
        # A `Written` is a list, which a cache cannot have as a key. Its `reading_key` is its three fields in a tuple.
        return ReaderInput(reading_key(sentence.words), sentence.tree_or_words, note)

    def _attend(self, model: ModelChoice, request: Any) -> Encoded:
        return encode_as_typed(self._encoder(model), Written(*request))


def decoder_explorer(
    models: Mapping[str, EncoderSource] | EncoderSource,
    text: str = "The king called the soldiers.",
    source: Source = "",
    *,
    language: str | None = None,
) -> Explorer:
    """Explore where a decoder looks while it translates a sentence.

    The figure is `attention_head` of `encoders.decoder_attention`. A row is a token of the translation, a column is a
    token of the source, and a darker blue is a larger weight. For a bridge model, the columns are the bridge's heads.
    The reader types a sentence, picks the language, and clicks on a grid of layers by heads to choose a head.

    Args:
        models: An encoder from `encoders.load` whose model has a decoder, the name or path of such a model, or several
            of those by name. Each is loaded when it is first picked.
        text: The English sentence to start with.
        source: The line below the figure that says where the models come from, or a line for each model by its name.
        language: The code of the language to translate into. By default it is the model's first.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        NotAvailable: If no model has a decoder.

    Examples:
        >>> from polyprobe import studies, views
        >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
        >>> explorer = views.decoder_explorer(folder, "The dogs sleep.")
        >>> explorer.figure.layout.xaxis.title.text
        'attended subword'
    """
    return _from_first_able_model(models, lambda offered: DecoderExplorer(offered, text, source, language))


def _from_first_able_model(models: Models, make: Callable[[Models], Explorer]) -> Explorer:
    """An explorer opens at its first model, so the models before the first that it can show are left out."""
    while isinstance(models, Mapping) and len(models) > 1:
        with suppress(NotAvailable):
            return make(models)
        models = dict(list(models.items())[1:])
    return make(models)


class DecoderExplorer(HeadExplorer):
    def __init__(self, models: Models, text: str, source: Source, language: str | None) -> None:
        super().__init__(models, source)
        self._default_language = language
        self._text_box = text_box("Sentence")
        self._text_box.value = text
        self._language_menu = menu("Into")
        self._start_below([self._text_box, row(self._language_menu)], [self._text_box, self._language_menu])

    def _read_input(self) -> ReaderInput:
        language = self._update_language_menu()
        words = split_typed_text(self._text_box.value)
        return ReaderInput(request=(reading_key(words), language), note=normalising_note(self._text_box.value).strip())

    def _update_language_menu(self) -> str | None:
        """List the first model's languages after the caller's, and return the chosen one.

        A model that translates into one language may name none. Then the menu is hidden, and the result is None.
        """
        encoder = self._encoder(self._chosen_models()[0])
        candidates = [self._default_language]
        if isinstance(encoder, BatchedEncoder):
            candidates += encoder.target_languages
        languages = [language for language in dict.fromkeys(candidates) if language]
        set_visible(self._language_menu, len(languages) > 0)
        set_options(self._language_menu, languages or [""])
        return self._language_menu.value or None

    def _attend(self, model: ModelChoice, request: Any) -> Attended:
        words_key, language = request
        return encoders.decoder_attention(self._encoder(model), Written(*words_key), language)


def pair_explorer(
    models: Mapping[str, EncoderSource] | EncoderSource, pairs: pd.DataFrame | None = None, source: Source = ""
) -> Explorer:
    """Explore the attention between a premise and a hypothesis.

    The figure is `attention_head` of `encoders.pair_attention`. At first a row is a token of the hypothesis, a column
    is a token of the premise, and a darker blue is a larger weight; a menu turns that round or shows the whole pair.
    The reader picks or types a pair, and clicks on a grid of layers by heads to choose a head. A line above the figure
    gives the model's label for the pair.

    Args:
        models: An encoder from `encoders.load` whose model reads pairs, the name or path of such a model, or several of
            those by name. Each is loaded when it is first picked.
        pairs: A table with the columns premise and hypothesis. Its first 500 rows are offered in a menu.
        source: The line below the figure that says where the models come from, or a line for each model by its name.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        NotAvailable: If no model can read a pair.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import studies, views
        >>> runs = studies.pretrained_encoders(studies.load("quick"), english=True).accuracy
        >>> pairs = pd.DataFrame({"premise": "A dog runs.", "hypothesis": ["It runs.", "It plays.", "It sleeps."]})
        >>> explorer = views.pair_explorer(runs.folder.iloc[0], pairs)
        >>> explorer.figure.layout.yaxis.title.text
        'attending subword'
    """
    return _from_first_able_model(models, lambda offered: PairExplorer(offered, pairs, source))


class PairExplorer(HeadExplorer):
    def __init__(self, models: Models, pairs: pd.DataFrame | None, source: Source) -> None:
        super().__init__(models, source)
        self._premise_box = text_box("Premise")
        self._hypothesis_box = text_box("Hypothesis")
        self._part_menu = menu("Show", PAIR_PARTS)
        self._pair_menu = menu("Pick", _pair_options(pairs), width="60%")
        self._pair_menu.observe(lambda _: self._show_picked_pair(), "value")
        self._premise_box.value, self._hypothesis_box.value = self._pair_menu.value
        text_boxes = [self._premise_box, self._hypothesis_box]
        self._start_below([*text_boxes, row(self._pair_menu, self._part_menu)], [*text_boxes, self._part_menu])

    def _show_picked_pair(self) -> None:
        with self._one_redraw():
            if self._pair_menu.value is not None:
                self._premise_box.value, self._hypothesis_box.value = self._pair_menu.value

    def _read_input(self) -> ReaderInput:
        pair = (self._premise_box.value, self._hypothesis_box.value)
        if self._pair_menu.value != pair:
            self._pair_menu.value = None
        note = "Typed pair." if self._pair_menu.value is None else f"Pair {self._pair_menu.index + 1} of the menu."
        part = self._part_menu.value
        if part != "whole pair":
            note += f" From {part}; the rest of each row lies elsewhere."
        return ReaderInput(request=(*pair, part), note=note + normalising_note(*pair))

    def _attend(self, model: ModelChoice, request: Any) -> Attended:
        premise, hypothesis, part = request
        return encoders.pair_attention(self._encoder(model), premise, hypothesis, part)


def _pair_options(pairs: pd.DataFrame | None) -> list[tuple[str, tuple[str, str]]]:
    """The entries of the menu of pairs: each one's label, and its premise and hypothesis."""
    if pairs is None or pairs.empty:
        texts = [_DEFAULT_PAIR]
    else:
        texts = pairs[["premise", "hypothesis"]].head(_MOST_PAIRS).to_numpy().tolist()
    options = []
    for number, (premise, hypothesis) in enumerate(texts, 1):
        both = " / ".join([premise, hypothesis])
        options.append((f"{number}. {both[:_MENU_CHARACTERS]}", (premise, hypothesis)))
    return options
