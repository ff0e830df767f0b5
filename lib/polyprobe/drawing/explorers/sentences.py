"""The controls with which a reader picks a sentence from a treebank or types one, and the search for its tree."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import ipywidgets as widgets

from polyprobe.checks import check_type
from polyprobe.data import Sentence, examples
from polyprobe.data.sentence import words_with_text
from polyprobe.drawing.explorers.controls import menu, row, text_box
from polyprobe.errors import InputError, NotAvailable
from polyprobe.text.languages import guess_language, split_in_language
from polyprobe.text.written import Written

Sentences = Mapping[str, Sequence[Sentence]] | Sequence[Sentence]  # several treebanks by name, or one
OneParser = Callable[[list[str]], Sentence]
Parser = Mapping[str, OneParser] | OneParser  # parsers by their language's code, or one for English

_EXAMPLES = "model-labelled examples"
_OPENING_LENGTH = 10  # words; a treebank opens at the sentence whose length is nearest to this
_MENU_CHARACTERS = 100  # of each sentence
_GUESS = "guess"
_OTHER_LANGUAGE = "another language"


class ChosenSentence(NamedTuple):
    words: Written
    tree: Sentence | None
    note: str  # where the sentence and its tree are from, or why there is no tree

    @property
    def tree_or_words(self) -> Sentence | list[str]:
        """The sentence in the form that the figure functions take."""
        return list(self.words) if self.tree is None else self.tree


def split_typed_text(text: str, language: str = "en") -> Written:
    words = split_in_language(unicodedata.normalize("NFC", text), language)
    if not words:
        raise InputError("Type a sentence and press Enter, or pick one.")
    return words


def normalising_note(*texts: str) -> str:
    """A sentence to append to a note, if a model reads one of these texts in another form than it was typed in."""
    if all(unicodedata.is_normalized("NFC", text) for text in texts):
        return ""
    return " The text is normalised to Unicode's NFC, which joins letters with their accents."


class SentencePicker:
    """A box for text, above menus of treebanks, of their sentences and of a typed text's language. `box` holds all.

    The menu of sentences writes into the `text` box, and is blank while that holds another text. An explorer must
    watch the `controls`.
    """

    def __init__(self, sentences: Sentences | None, parser: Parser | None, text: str | None) -> None:
        check_type(sentences, Sequence | Mapping | None, "sentences", "a treebank, or a dict of several by name")
        check_type(text, str | None, "text", "a string")
        self._treebanks = _treebanks_by_name(sentences)
        self._parsers = _parsers_by_language(parser)
        self._languages = list(dict.fromkeys(["en", *self._parsers]))
        # Other controls cause redraws too, and those should not parse the same text again.
        self._find_tree_cached = lru_cache(maxsize=1)(self._find_tree)

        self.text = text_box("Sentence")
        self.text.add_class("polyprobe-sentence")
        self._treebank_menu = menu("Pick from", list(self._treebanks))
        self._sentence_menu = menu("number", width="24em")
        self._language_menu = menu("Typed in", [_GUESS, *self._languages, _OTHER_LANGUAGE])
        self.box = widgets.VBox([self.text, row(self._treebank_menu, self._sentence_menu, self._language_menu)])
        # Two treebanks may hold one text with different trees, so their menus count too.
        self.controls = [self.text, self._language_menu, self._sentence_menu, self._treebank_menu]

        self._treebank_menu.observe(lambda _: self._list_sentences(), "value")
        self._sentence_menu.observe(lambda _: self._copy_picked_text(), "value")
        self.text.observe(lambda _: self._blank_menu_if_typed(), "value")
        self._list_sentences()
        if text is not None:
            self.text.value = text

    def chosen(self) -> ChosenSentence:
        """The sentence in the text box, with its tree if one can be found."""
        if self._sentence_menu.value is not None:
            return self._from_treebank(self._treebank_menu.value, self._sentence_menu.value)
        typed = self._find_tree_cached(self.text.value, self._language_menu.value)
        return typed._replace(note=typed.note + normalising_note(self.text.value))

    def _picked_text(self) -> str | None:
        if self._sentence_menu.value is None:
            return None
        return words_with_text(self._treebanks[self._treebank_menu.value][self._sentence_menu.value]).text

    def _list_sentences(self) -> None:
        """Fill the menu of sentences from the treebank that is picked."""
        treebank = self._treebanks[self._treebank_menu.value]
        options = []
        for index, sentence in enumerate(treebank):
            options.append((f"{index + 1}. {words_with_text(sentence).text[:_MENU_CHARACTERS]}", index))
        length_gaps = [abs(len(sentence.words) - _OPENING_LENGTH) for sentence in treebank]
        self._sentence_menu.value = None
        self._sentence_menu.options = options
        self._sentence_menu.value = length_gaps.index(min(length_gaps))

    def _copy_picked_text(self) -> None:
        picked_text = self._picked_text()
        if picked_text is not None:
            self.text.value = picked_text

    def _blank_menu_if_typed(self) -> None:
        if self._picked_text() != self.text.value:
            self._sentence_menu.value = None

    def _from_treebank(self, name: str, index: int) -> ChosenSentence:
        tree = self._treebanks[name][index]
        return ChosenSentence(words_with_text(tree), tree, note=f"Tree: {name}, sentence {index + 1}.")

    def _find_tree(self, text: str, chosen_language: str) -> ChosenSentence:
        """Look a typed text up in the treebanks. If none has it, parse it with the parser of its language."""
        language = guess_language(text, self._languages) if chosen_language == _GUESS else chosen_language
        words = split_typed_text(text, language)
        for name, treebank in self._treebanks.items():
            for index, tree in enumerate(treebank):
                if words_with_text(tree).text == text:
                    return self._from_treebank(name, index)
                if list(tree.words) == words:  # the model reads the spacing that was typed
                    return self._from_treebank(name, index)._replace(words=words)

        try:
            parser = self._parser_for(language, is_guessed=chosen_language == _GUESS)
            tree = parser(words)
        except NotAvailable as error:
            return ChosenSentence(words, None, f"No tree: {error}. Typed text.")
        if list(tree.words) != words:  # a parser may split the words anew
            words = words_with_text(tree)
        origin = getattr(parser, "description", "a parser")
        return ChosenSentence(words, tree, f"Tree: {origin}. Typed text, read as {language}.")

    def _parser_for(self, language: str, is_guessed: bool) -> OneParser:
        if language in self._parsers:
            return self._parsers[language]
        if not self._parsers:
            raise NotAvailable("this explorer was given no parser")
        reason = f"there is a parser only for {', '.join(self._parsers)}"
        if is_guessed:
            reason = f'this looks like the language {language}, and {reason}; if the guess is wrong, set "Typed in"'
        raise NotAvailable(reason)


def _parsers_by_language(parser: Parser | None) -> dict[str, OneParser]:
    if parser is None:
        return {}
    return dict(parser) if isinstance(parser, Mapping) else {"en": parser}


def _treebanks_by_name(sentences: Sentences | None) -> dict[str, Sequence[Sentence]]:
    """The caller's treebanks that are not empty, followed by our own examples."""
    treebanks: dict[str, Sequence[Sentence]] = {}
    if isinstance(sentences, Mapping):
        treebanks = {name: treebank for name, treebank in sentences.items() if len(treebank)}
    elif sentences:
        treebanks = {"treebank": sentences}
    treebanks[_EXAMPLES] = examples()
    if not all(isinstance(treebank[0], Sentence) for treebank in treebanks.values()):
        raise InputError("Give sentences as data.read_treebank reads them. For one of your own, use text=.")
    return treebanks
