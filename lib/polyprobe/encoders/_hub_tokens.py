"""A Hugging Face tokenizer on words that are already split. Marian's and M2M-100's cannot say which word a
subword came from, so every word is tokenised alone."""

from typing import Any

from polyprobe._errors import InputError
from polyprobe.encoders._batched import Pieces, word_ids
from polyprobe.text._subwords import WORD_START

_SAMPLE = ["a"]


class Wordwise:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._cache: dict[str, tuple[list[str], list[int]]] = {}
        self._spells_bytes = tokenizer.is_fast and "ByteLevel" in repr(tokenizer.backend_tokenizer.pre_tokenizer)
        sample = tokenizer(_SAMPLE, is_split_into_words=True, return_special_tokens_mask=True)
        inside = [at for at, special in enumerate(sample["special_tokens_mask"]) if not special]
        self.before, self.after = sample["input_ids"][: inside[0]], sample["input_ids"][inside[-1] + 1 :]
        self._types, self._first = sample.get("token_type_ids"), inside[0]

    def __call__(self, words: list[str]) -> Pieces:
        split = [self._word(word) for word in words]
        before, after = map(self._tokenizer.convert_ids_to_tokens, (self.before, self.after))
        return Pieces(
            [*before, *(token for tokens, _ in split for token in tokens), *after],
            [*self.before, *(number for _, ids in split for number in ids), *self.after],
            word_ids([len(ids) for _, ids in split], len(before), len(after)),
        )

    def type_ids(self, length: int) -> list[int] | None:
        """For a sentence of `length` tokens in all, if the model takes segment ids."""
        if (types := self._types) is None:
            return None
        body = [types[self._first]] * (length - len(self.before) - len(self.after))
        return types[: self._first] + body + types[len(types) - len(self.after) :]

    def _word(self, word: str) -> tuple[list[str], list[int]]:
        if word not in self._cache:
            # A word that spells a special token, such as [SEP], stays text.
            options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
            encoding = self._tokenizer([word], is_split_into_words=True, **options)
            if ids := encoding["input_ids"]:
                self._cache[word] = self.labels(encoding, [[word]]), ids
            elif (unknown := self._tokenizer.unk_token_id) is not None:  # such as a zero-width space
                self._cache[word] = [self._tokenizer.unk_token], [unknown]
            else:
                raise InputError(f"The tokenizer drops the word {word!r} and has no unknown token. Remove the word.")
        return self._cache[word]

    def labels(self, encoding: Any, texts: list[Any]) -> list[str]:
        """The tokens; byte-level ones as the letters they come from, or Greek would be unreadable.

        `texts` holds each encoded sequence, as a string or as a list of words.
        """
        tokens = self._tokenizer.convert_ids_to_tokens(encoding["input_ids"])
        for at, sequence in enumerate(encoding.sequence_ids() if self._spells_bytes else []):
            if sequence is not None:
                text, span = texts[sequence], encoding.token_to_chars(at)
                letters = (text if isinstance(text, str) else text[encoding.token_to_word(at)])[span.start : span.end]
                is_space = tokens[at] == "Ġ"
                tokens[at] = WORD_START * tokens[at].startswith("Ġ") + ("" if is_space else letters.strip())
        return tokens
