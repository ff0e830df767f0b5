"""Tell a multilingual model its languages. Each family has its own names for them, and its own way of being told.

| Family | The language that it reads | The language that it writes |
|---|---|---|
| NLLB, M2M-100 | A tag among the tokens | The first token |
| mBART | A tag among the tokens | |
| XLM | An embedding that is added to each token | |
| X-MOD | An adapter in each block | |
| Marian, T5 | | A prefix to the sentence |
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import langcodes

from polyprobe.errors import InputError, suggest

_UNNAMED_LANGUAGE = "its only language"  # the target of a Marian model that does not say what it translates into
_T5_TASK_PREFIX = "translation_en_to_"
_SAME_LANGUAGE_DISTANCE = 1  # as Unicode's CLDR measures it. `no` and `nb` are this far apart.


def find_code(language: str, codes: Iterable[str]) -> str | None:
    """Pick a model's name for a language, such as "tur_Latn" or "tr_TR" for "tr". None if it has none.

    An exact match wins. Among a language's scripts and regions, the nearest does, which is by default the commonest.
    """
    codes = list(codes)
    if language in codes:
        return language
    wanted = _base_language(language)
    if wanted is None or not langcodes.tag_is_valid(language):
        return None
    variants = []
    for code in codes:
        base = _base_language(code)
        if base is not None and langcodes.tag_distance(wanted, base) <= _SAME_LANGUAGE_DISTANCE:
            variants.append(code)
    return min(variants, key=lambda code: langcodes.tag_distance(language, code), default=None)


def _base_language(code: str) -> str | None:
    """From "arb_Arab" to "ar". None for what is no language tag."""
    try:
        return langcodes.Language.get(code).prefer_macrolanguage().language
    except ValueError:
        return None


class SourceLanguages:
    """The languages that a model can be told that it reads. Most models, such as mBERT, need not be told any.

    Attributes:
        codes: The model's own names for them.
        selected: The one that the model reads now.
    """

    def __init__(self, name: str, model: Any, tokenizer: Any) -> None:
        self._name = name
        self._config = model.config
        self._tokenizer = tokenizer
        self.selected: str | None = None
        self._found: dict[str, str | None] = {}
        if _has_language_embeddings(model.config):
            self.codes = list(getattr(model.config, "lang2id", None) or [])
        elif model.config.model_type == "xmod":
            self.codes = list(model.config.languages)
        else:
            self.codes = _tags(tokenizer)

    def _code_of(self, language: str) -> str | None:
        if language not in self._found:
            self._found[language] = find_code(language, self.codes)
        return self._found[language]

    def select_any(self) -> None:
        """Select English or else the first language, so that the model can be tried as it is loaded."""
        if self.codes:
            self.select("en" if self._code_of("en") else self.codes[0])

    def select(self, language: str) -> None:
        """Make the model and its tokenizer read this language from now on."""
        code = self._code_of(language)
        if code is None:
            remedy = suggest(language, self.codes) if self.codes else "Leave `language` out."
            raise InputError(f"{self._name} has no tag for the source language '{language}'. {remedy}")
        if _has_language_embeddings(self._config):
            self._config.lang_id = self._config.lang2id[code]
        elif self._config.model_type == "xmod":
            self._config.default_language = code
        elif self._tokenizer.src_lang != code:
            self._tokenizer.src_lang = code
        self.selected = code


def _has_language_embeddings(config: Any) -> bool:
    return getattr(config, "use_lang_emb", False) and getattr(config, "n_langs", 1) > 1


def feed_language_embeddings(model: Any) -> None:
    """Make XLM add the embedding of its configuration's `lang_id`. By itself, it does so only when it generates."""

    def add_languages(module: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        ids = arguments[0] if arguments else options["input_ids"]  # [batch, token]
        return arguments, options | {"langs": ids.new_full(ids.shape, module.config.lang_id)}

    if _has_language_embeddings(model.config) and getattr(model.config, "lang2id", None):
        model.base_model.register_forward_pre_hook(add_languages, with_kwargs=True)


def _tags(tokenizer: Any) -> list[str]:
    """List the languages that a tokenizer can tag its input with."""
    if not hasattr(tokenizer, "src_lang"):
        return []
    vocabulary = tokenizer.get_vocab()
    if "en_XX" in vocabulary:  # mBART, whose codes have the form "tr_TR"
        return [token for token in tokenizer.all_special_tokens if len(token) == 5 and token[2] == "_"]
    if "eng_Latn" in vocabulary:
        return _nllb_codes(vocabulary)
    return list(getattr(tokenizer, "lang_code_to_token", []))  # Only M2M-100 has this.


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
        InputError: If the model's family is unknown, or none of its languages matches.
    """
    cues = _cues_by_language(config, tokenizer)
    if not cues:
        raise InputError(
            f"{config.name_or_path} does not say how to pick its target language. Use Marian, NLLB, M2M-100 or T5."
        )
    wanted = code or language
    found = _UNNAMED_LANGUAGE if _UNNAMED_LANGUAGE in cues else find_code(wanted, cues)
    if found is None:
        remedy = f"Set language_code to the model's name for it, or use another model. {suggest(wanted, cues)}"
        raise InputError(f"{config.name_or_path} has no target language '{wanted}'. {remedy}")
    return cues[found]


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
