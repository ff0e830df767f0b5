"""Each parser as a function from one word, out of context, to its possible analyses.

`load_parser` returns such a function by name. Three parsers are optional Python packages, which are imported only
then. The fourth, BOUN, is a server that the user runs.
"""

import logging
import re
import sys
import typing
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from types import ModuleType
from typing import Any, NamedTuple

import requests

from polyprobe.errors import InputError, NotAvailable
from polyprobe.text.casing import lower


class Analysis(NamedTuple):
    """One way to read a word, such as `gelmedi` (did not come) as the stem `gel` with the suffixes `me` and `di`."""

    stem: str
    suffixes: tuple[str, ...]  # as the parser spells them: `me` in one is `mA` in another
    proper: bool = False  # whether the stem is a name
    derivations: int = 0  # how many times a new word is derived on the way, such as a noun from a verb


Parser = Callable[[str], list[Analysis]]

# The modules that each local parser needs.
PACKAGES = {
    "zemberek": ["zemberek"],
    "google": ["turkish_morphology", "pywrapfst"],
    "starlang": ["MorphologicalAnalysis"],
}

_BOUN_TIMEOUT = (5, 60)  # seconds to connect, and to answer


def load_parser(name: str, url: str | None) -> Parser:
    """Return the parser of this name. `url` is the address of the server, for "boun" only."""
    if name == "boun":
        return _connect_to_boun(str(url))
    loaders = {"zemberek": _load_zemberek, "google": _load_google, "starlang": _load_starlang}
    return loaders[name]()


@contextmanager
def _quietly() -> Iterator[None]:
    """Undo two side effects of loading: Zemberek takes over the root logger, and it and Starlang give warnings."""
    root_logger = logging.getLogger()
    level = root_logger.level
    handlers = list(root_logger.handlers)
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about the use of pkg_resources
            yield
    finally:
        root_logger.setLevel(level)
        root_logger.handlers[:] = handlers


def _import_zemberek() -> ModuleType:
    # Zemberek requires a version of antlr that takes TextIO from typing.io, which Python 3.13 removed.
    sys.modules.setdefault("typing.io", typing)
    with _quietly():
        import zemberek
    return zemberek


@cache
def zemberek_morphology() -> Any:
    zemberek = _import_zemberek()
    # The logger is restored between the two steps, because the second would print through Zemberek's handler.
    with _quietly():
        return zemberek.TurkishMorphology.Builder(_zemberek_lexicon()).build()


def _zemberek_lexicon() -> Any:
    """Zemberek's own lexicon. Its reader takes seconds, since it searches the whole file for each cross-reference."""
    from zemberek.morphology.lexicon.root_lexicon import DictionaryReader, RootLexicon

    text = (resources.files("zemberek") / "resources" / "lexicon.csv").read_text("utf-8")
    rows = [line.split("\t") for line in text.splitlines()]
    first_row_by_id = {row[0]: row for row in reversed(rows)}
    entries = []
    for row in rows:
        entry = DictionaryReader.make_dict_item_from_line(row)
        referred_id = row[7]
        if referred_id != "null":
            entry.set_reference_item(DictionaryReader.make_dict_item_from_line(first_row_by_id[referred_id]))
        entries.append(entry)
    return RootLexicon(entries)


def _load_zemberek() -> Parser:
    morphology = zemberek_morphology()

    def parse(word: str) -> list[Analysis]:
        return [_from_zemberek(result) for result in morphology.analyze(word)]

    return parse


def _from_zemberek(result: Any) -> Analysis:
    entry = result.item  # in Zemberek's dictionary
    is_verb = entry.primary_pos.name == "Verb"
    morphemes_after_stem = result.morpheme_data_list[1:]
    return Analysis(
        stem=entry.root if is_verb else entry.lemma,  # a verb's lemma is its infinitive: gelmek, not gel
        suffixes=tuple(morpheme.surface for morpheme in morphemes_after_stem if morpheme.surface),
        proper=entry.secondary_pos.name in ("ProperNoun", "Abbreviation"),
        derivations=len(result.group_boundaries) - 1,  # the stem starts one group, and each derivation another
    )


def _load_google() -> Parser:
    import pywrapfst

    # The build of OpenFst that the package bundles does not load on Python 3.11; pynini's does the same job.
    stand_in = ModuleType("external.org_openfst")
    vars(stand_in)["pywrapfst"] = pywrapfst
    sys.modules.setdefault("external.org_openfst", stand_in)
    from turkish_morphology import analyze

    def parse(word: str) -> list[Analysis]:
        analyses = []
        for form in {word, lower(word, "tr")}:  # a capital may mark a name, or only the start of a sentence
            analyses += [_from_google(text) for text in analyze.surface_form(form, use_proper_feature=False)]
        return analyses

    return parse


def _from_google(text: str) -> Analysis:
    """Read `(kitap[NN]+[PersonNumber=A3sg]+SH[Possessive=P3sg]+[Case=Nom])`. Each derivation adds a `(...)`."""
    stem_end = text.index("[", 2)  # the stem starts after the "(", and has at least one character
    return Analysis(
        stem=text[1:stem_end],
        suffixes=tuple(re.findall(r"\][+-](\w+)\[", text)),  # SH in the example
        proper="[NNP]" in text,
        derivations=text.count(")("),
    )


def _load_starlang() -> Parser:
    with _quietly():
        from MorphologicalAnalysis.FsmMorphologicalAnalyzer import FsmMorphologicalAnalyzer

        analyser = FsmMorphologicalAnalyzer()
    _mend_starlang()

    def parse(word: str) -> list[Analysis]:
        # Starlang adds the names that it meets to its lexicon, which would make later answers depend on the order.
        # So it sees only lower-case words, and a name's stem is what stands before the apostrophe.
        name, apostrophe, suffix = word.partition("'")
        if apostrophe:
            return [Analysis(name, (suffix,), proper=True)]
        results = analyser.morphologicalAnalysis(lower(word, "tr"))
        return [_from_starlang(results.getFsmParse(index)) for index in range(results.size())]

    return parse


@cache  # so that it runs once
def _mend_starlang() -> None:
    """Patch a bug in Starlang, which raises when it removes a flag from a root that does not have it."""
    from Dictionary.TxtWord import TxtWord

    remove_flag = TxtWord.removeFlag

    def remove_flag_if_present(word: Any, flag: str) -> None:
        if word.containsFlag(flag):
            remove_flag(word, flag)

    TxtWord.removeFlag = remove_flag_if_present


def _from_starlang(result: Any) -> Analysis:
    morphemes = result.withList()  # the stem and the suffixes, with + between them
    tags = result.transitionList()  # grammatical tags, with ^DB at each derivation
    return Analysis(
        stem=result.getWord().getName(),
        suffixes=tuple(re.findall(r"\+(\w+)", morphemes)),
        proper="+PROP" in tags,
        derivations=tags.count("^DB"),
    )


def _connect_to_boun(url: str) -> Parser:
    """Use the user's own server from BOUN-TABILab-TULAP/Morphological-Parser. It gives one analysis, its best."""
    session = requests.Session()

    def parse(word: str) -> list[Analysis]:
        try:
            response = session.post(f"{url.rstrip('/')}/evaluate", json={"textarea": word}, timeout=_BOUN_TIMEOUT)
            response.raise_for_status()
        except requests.RequestException as error:
            raise NotAvailable(f"no BOUN parser answers at {url} ({type(error).__name__})") from None
        try:
            return _from_boun(response.json()["text"])
        except (ValueError, LookupError, TypeError):
            message = f"{url} gave no analysis of {word!r} in BOUN's format. Check that it is that server."
            raise InputError(message) from None

    return parse


def _from_boun(text: str) -> list[Analysis]:
    """Read the server's answer: the word, then a line for each analysis, indented by a tab and best first.

    An analysis looks like `gel[Verb] mA[Neg] DH[Past] [A3sg]`. An unknown word gives an empty list.
    """
    from_best_on = text.split("\n\t")[1]
    best = from_best_on.split("\n")[0]
    stem, *suffixes = re.findall(r"(?:^|\s)([^\s\[\]]+)\[", best)  # whatever stands just before a [tag]
    if "[Unknown]" in best:
        return []
    bare_suffixes = [suffix.strip("'") for suffix in suffixes]
    return [Analysis(stem, tuple(suffix for suffix in bare_suffixes if suffix))]
