"""From a sentence to a Hugging Face model's tokens.

The tokenizer reads the whole sentence as text, as it did when the model was trained. Which tokens belong to which word
is worked out afterwards. A sentence's own tokens are its *body*, and the special tokens that the tokenizer puts around
them, such as [CLS] and [SEP], are its *frame*.
"""

from functools import partial
from typing import Any, NamedTuple

from polyprobe.encoders.alignment import (
    SPECIAL,
    Extents,
    Pieces,
    extents_by_offsets,
    extents_by_prefixes,
    joined_words,
    word_ids_of,
)
from polyprobe.errors import InputError
from polyprobe.text.subwords import WORD_START
from polyprobe.text.written import Written, as_written, parts_of, split_as_treebank, written_with_spaces

SPACINGS = ("text", "words")  # A sentence is read as it was written, or with a space before every word.
BYTE_LEVEL_SPACE = "Ġ"  # how a byte-level tokenizer spells a space
_SAMPLE = "The dogs don't bark at night, and it's 12 o'clock."
_SAMPLING_TRIES = 10  # A tokenizer that samples its subwords will cut the sample in another way within so many tries.


def spells_bytes(backend: Any) -> bool:
    """Tell whether a `tokenizers.Tokenizer` cuts text into bytes, as GPT-2's does."""
    return "ByteLevel" in repr(backend.pre_tokenizer)


class _Body(NamedTuple):
    """A sentence's own tokens. A word that the tokenizer has dropped has an empty extent."""

    tokens: list[str]
    ids: list[int]
    extents: Extents


class TextReader:
    """Turns sentences into `Pieces` with a Hugging Face tokenizer.

    Attributes:
        spacing: One of `SPACINGS`.
        ids_before: The ids of the frame before a sentence, such as that of [CLS].
        ids_after: The ids of the frame after it, such as that of [SEP].
    """

    def __init__(self, name: str, tokenizer: Any, spacing: str) -> None:
        self._name = name
        self._tokenizer = tokenizer
        self.spacing = spacing
        self._spells_bytes = tokenizer.is_fast and spells_bytes(tokenizer.backend_tokenizer)

        # If a first word gets the same tokens as a later one, it needs no space put before it.
        treats_first_word_alike = self._ids("a a") == self._ids("a") + self._ids("a")
        self._space_before_first_word = "" if treats_first_word_alike else " "

        # The frame is whatever the tokenizer puts around a sentence of one word.
        sample = tokenizer("a", return_special_tokens_mask=True)
        body_positions = [position for position, special in enumerate(sample["special_tokens_mask"]) if not special]
        if not body_positions:
            raise InputError(f"The tokenizer of {name} makes no token of 'a'. Save the model's own tokenizer with it.")
        self.ids_before: list[int] = sample["input_ids"][: body_positions[0]]
        self.ids_after: list[int] = sample["input_ids"][body_positions[-1] + 1 :]
        self._sample_type_ids: list[int] | None = sample.get("token_type_ids")
        self._check()

    def _check(self) -> None:
        """Check on a sample that frame and body together are the tokenizer's own ids."""
        their_ids = self._tokenizer(_SAMPLE)["input_ids"]
        body = self._body(split_as_treebank(_SAMPLE), specials_are_text=True)
        our_ids = self._add_frame(body, self.ids_before, self.ids_after).ids
        if our_ids != their_ids:
            if any(self._tokenizer(_SAMPLE)["input_ids"] != their_ids for _ in range(_SAMPLING_TRIES)):
                cause = "it samples its subwords"
                remedy = "Turn its dropout or sampling off"
            else:
                cause = "the tokens that it adds depend on the sentence"
                remedy = "Write an Encoder for it"
            raise InputError(
                f"{self._name} would not get its tokenizer's own ids, because {cause}. For {_SAMPLE!r} the tokenizer "
                f"gives {their_ids}, and polyprobe {our_ids}. {remedy}; docs/own-model.md has more."
            )

    def read_words(self, words: list[str], opening_ids: list[int]) -> Pieces:
        """Tokenise a sentence for the probes, with `opening_ids` in front of its frame.

        A word that spells a special token, such as [SEP], stays text. A word that the tokenizer drops gets the unknown
        token. If the sentence asks for its `words_apart`, no two of them share a token.
        """
        sentence = as_written(words)
        wants_words_apart = sentence.words_apart
        if self.spacing == "words":
            sentence = written_with_spaces(words, self._space_before_first_word)
        body = self._body(sentence, specials_are_text=True)
        cuts: set[int] = set()
        while wants_words_apart and joined_words(body.extents):  # A cut can make the words beside it join anew.
            cuts |= joined_words(body.extents)
            body = self._body_in_parts(sentence, cuts)
        body = self._fill_dropped_words(body)
        pieces = self._add_frame(body, opening_ids + self.ids_before, self.ids_after)
        on_either_side = cuts | {word - 1 for word in cuts}
        return pieces._replace(set_apart=tuple(sorted(on_either_side)))

    def read_text(self, sentence: Written) -> Pieces:
        """Tokenise a typed string into exactly the tokens that the tokenizer gives it."""
        body = self._body(sentence, specials_are_text=False)
        # Some tokenizers add no end token to a text that already spells one, so the frame's end is read afresh.
        all_ids = self._tokenizer(sentence.text, verbose=False)["input_ids"]
        ids_after = all_ids[len(self.ids_before) + len(body.ids) :]
        return self._add_frame(body, self.ids_before, ids_after)

    @property
    def has_type_ids(self) -> bool:
        """Whether the model takes segment ids, as BERT does to tell two sentences apart."""
        return self._sample_type_ids is not None

    def type_ids(self, length: int) -> list[int]:
        """Return the segment ids of a sentence that has `length` tokens with its frame."""
        sample = self._sample_type_ids
        assert sample is not None
        before = sample[: len(self.ids_before)]
        after = sample[len(sample) - len(self.ids_after) :]
        body_type = sample[len(before)]
        body_length = length - len(before) - len(after)
        return before + [body_type] * body_length + after

    def labels(self, encoding: Any, texts: list[str]) -> list[str]:
        """Name the tokens that the tokenizer made of one text or of a pair.

        Byte-level tokens are named by the letters that they come from, because Greek, say, would be unreadable.
        """
        tokens = self._tokenizer.convert_ids_to_tokens(encoding["input_ids"])
        if not self._spells_bytes:
            return tokens
        labels = []
        offsets = encoding.encodings[0].offsets
        for token, text_index, (start, end) in zip(tokens, encoding.sequence_ids(), offsets, strict=True):
            if text_index is None:  # a special token
                labels.append(token)
            else:
                labels.append(_byte_level_label(token, texts[text_index][start:end]))
        return labels

    def _tokenise(self, text: str, specials_are_text: bool) -> Any:
        """Tokenise with no frame. With `specials_are_text`, a "[SEP]" in the text is cut up like any other word."""
        return self._tokenizer(text, add_special_tokens=False, split_special_tokens=specials_are_text, verbose=False)

    def _ids(self, text: str, specials_are_text: bool = True) -> list[int]:
        return self._tokenise(text, specials_are_text)["input_ids"]

    def _body(self, sentence: Written, specials_are_text: bool) -> _Body:
        encoding = self._tokenise(sentence.text, specials_are_text)
        ids = encoding["input_ids"]
        if self._tokenizer.is_fast:  # Only a fast tokenizer says which characters each token comes from.
            extents = extents_by_offsets(encoding.encodings[0].offsets, sentence.offsets)
        else:
            extents = extents_by_prefixes(ids, sentence, partial(self._ids, specials_are_text=specials_are_text))
        return _Body(self.labels(encoding, [sentence.text]), ids, extents)

    def _body_in_parts(self, sentence: Written, cuts: set[int]) -> _Body:
        """Tokenise as if a space, which no token can reach across, stood in front of each word in `cuts`."""
        whole = _Body([], [], [])
        for part in parts_of(sentence, cuts, before=self._space_before_first_word):
            body = self._body(part, specials_are_text=True)
            start = len(whole.ids)
            whole.tokens.extend(body.tokens)
            whole.ids.extend(body.ids)
            whole.extents.extend((start + first, start + last) for first, last in body.extents)
        return whole

    def _fill_dropped_words(self, body: _Body) -> _Body:
        """Give the unknown token, if there is one, to each word that has no token, such as a zero-width space."""
        if self._tokenizer.unk_token_id is None:
            return body
        tokens = list(body.tokens)
        ids = list(body.ids)
        extents = []
        inserted = 0  # Each inserted token moves those after it one place to the right.
        for first, last in body.extents:
            position = first + inserted
            if first <= last:
                extents.append((position, last + inserted))
            else:
                tokens.insert(position, self._tokenizer.unk_token)
                ids.insert(position, self._tokenizer.unk_token_id)
                extents.append((position, position))
                inserted += 1
        return _Body(tokens, ids, extents)

    def _add_frame(self, body: _Body, ids_before: list[int], ids_after: list[int]) -> Pieces:
        """Put the special tokens around a body. A word that still has no token shares the token before it."""
        if not body.ids:
            raise InputError(
                f"The tokenizer of {self._name} makes no token of a sentence. Remove sentences of no text."
            )
        extents = []
        for first, last in body.extents:
            if first <= last:
                extents.append((first, last))
            else:
                shared = max(last, 0)  # A dropped first word has no token before it, and shares the one after it.
                extents.append((shared, shared))

        tokens_before = self._tokenizer.convert_ids_to_tokens(ids_before)
        tokens_after = self._tokenizer.convert_ids_to_tokens(ids_after)
        body_start = len(ids_before)
        return Pieces(
            tokens=[*tokens_before, *body.tokens, *tokens_after],
            ids=[*ids_before, *body.ids, *ids_after],
            word_ids=[SPECIAL] * len(ids_before) + word_ids_of(extents, len(body.ids)) + [SPECIAL] * len(ids_after),
            extents=[(body_start + first, body_start + last) for first, last in extents],
        )


def _byte_level_label(token: str, source_text: str) -> str:
    """Name a byte-level token by the text that it comes from, with our own mark for a space."""
    letters = source_text.strip()
    if token == BYTE_LEVEL_SPACE or not letters:
        return WORD_START
    if token.startswith(BYTE_LEVEL_SPACE):
        return WORD_START + letters
    return letters
