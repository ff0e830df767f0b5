"""Get all that a study would download, for `polyprobe fetch`. Nothing is trained.

Each thing is got by the call that a job makes, so that exactly the files which the job needs are in place.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from polyprobe import encoders
from polyprobe.config import downloads
from polyprobe.config.catalog import Catalog, Dataset, Parallel
from polyprobe.config.languages import ListedModel
from polyprobe.config.profile import Profile
from polyprobe.encoders.loading import local_path
from polyprobe.experiments.source_line import catalog_pair_sets, catalog_treebanks
from polyprobe.hub.files import current_commit
from polyprobe.nli.backends.hub import load_translator
from polyprobe.nli.models import load_classifier
from polyprobe.probes.parsers import parse_phrases
from polyprobe.studies import across_languages, own_model, use
from polyprobe.studies.models import is_hub_name, is_tiny_name
from polyprobe.text.languages import SOURCE


class Item(NamedTuple):
    """A data set or a model. `get` raises if it cannot be had, and downloads nothing that is already here."""

    name: str
    get: Callable[[], object]


def list_items(profile: Profile, catalog: Catalog) -> list[Item]:
    """All the data sets and models that a run with this profile and catalog can ask for."""
    return [*_data_items(profile, catalog), *_model_items(profile, catalog)]


def _data_items(profile: Profile, catalog: Catalog) -> list[Item]:
    """An item for each download that is needed, and for each entry that no download holds, which is only checked."""
    if catalog.grammar:
        return []
    entries_of_source: dict[str, list[str]] = {}
    for entry in dict.fromkeys(_entries(profile, catalog)):
        urls = [download.url for download in catalog.downloads if Path(entry).is_relative_to(download.folder)]
        source = urls[0] if urls else entry
        entries_of_source.setdefault(source, []).append(entry)
    return [Item(source, partial(_locate, catalog, entries)) for source, entries in entries_of_source.items()]


def _locate(catalog: Catalog, entries: list[str]) -> None:
    for entry in entries:
        downloads.locate(catalog, entry)


def _entries(profile: Profile, catalog: Catalog) -> Iterator[str]:
    """The catalog's paths and patterns, but for the languages and the probing tasks that the profile leaves out."""
    yield from _corpus_entries(catalog.parallel, profile.scenarios.languages)
    yield from _corpus_entries(catalog.second_test, profile.scenarios.languages)
    for source in catalog.probing:
        yield from (entry for task, entry in source.files.items() if task in profile.probing.tasks)
        if any(task in profile.probing.tasks for task in source.build):
            yield from source.trees
    yield from _all_entries(catalog.phrase_treebank, catalog.dependency_treebank)
    if catalog.udpipe_model:
        yield catalog.udpipe_model

    yield from _all_entries(*catalog.nli, catalog.human_test)
    if profile.nli.translation.translator == "own":
        yield from _corpus_entries(catalog.translator_text, [catalog.nli_language])
    yield from _all_entries(catalog.pretraining_text, catalog.lemmas, *catalog_treebanks(profile, catalog))
    if _runs(profile, use.NOTEBOOKS):
        yield from _all_entries(*catalog_treebanks(profile, catalog, "agreement"), *catalog_pair_sets(profile, catalog))


def _runs(profile: Profile, notebooks: list[int]) -> bool:
    return not profile.notebooks or set(notebooks) <= set(profile.notebooks)


def _all_entries(*datasets: Dataset | None) -> list[str]:
    return [entry for dataset in datasets if dataset for entry in dataset.entries()]


def _corpus_entries(dataset: Parallel | None, languages: list[str]) -> Iterator[str]:
    if dataset is None:
        return
    for corpus in [*dataset.corpora, dataset.dev, dataset.test]:
        if any(language in corpus for language in languages):
            yield from (entry for language, entry in corpus.items() if language in (SOURCE, *languages))


def _model_items(profile: Profile, catalog: Catalog) -> Iterator[Item]:
    for model in _models_to_probe(profile, catalog):
        if not is_tiny_name(model.source):
            yield Item(f"{model.shown_name()}, to probe", partial(_get_encoder, model.source, model.revision))
    if catalog.nli:
        for name, revision in dict.fromkeys((model.source, model.revision) for model in profile.nli.models):
            if is_hub_name(name):
                yield Item(f"{name}, to fine-tune", partial(_get_from_hub, load_classifier, name, revision))
        translator = profile.nli.translation.translator
        if translator not in ("amazon", "own") and is_hub_name(translator):
            revision = profile.nli.translation.revision
            yield Item(f"{translator}, to translate", partial(_get_from_hub, load_translator, translator, revision))
    if profile.syntax.phrase_parser:
        yield Item("Stanza's English models, if Stanza is installed", _get_stanza_models)


def _models_to_probe(profile: Profile, catalog: Catalog) -> list[ListedModel]:
    models = []
    if _runs(profile, own_model.NOTEBOOKS):
        own = profile.your_model
        models += [ListedModel(source=own.source, revision=own.revision), *own.others]
    if _runs(profile, across_languages.NOTEBOOKS) and (catalog.treebanks or profile.across_languages.treebanks):
        models += profile.across_languages.models
    if _runs(profile, use.NOTEBOOKS) and (catalog.treebanks or profile.use.treebanks or profile.use.pair_sets):
        models += profile.use.models
    return models


def _get_stanza_models() -> None:
    if find_spec("stanza") is not None:  # Without this optional part, a run leaves its trees out.
        parse_phrases([["Dogs", "bark"]])


def _get_encoder(source: str, revision: str | None) -> None:
    if local_path(source) is None:
        encoders.load(source, device="cpu", revision=current_commit(source, revision))


def _get_from_hub(load: Callable[[str, str], object], name: str, revision: str | None) -> None:
    load(name, current_commit(name, revision))


def services(profile: Profile, catalog: Catalog) -> list[str]:
    """The servers that a run calls while it works, and that no download can replace."""
    names = []
    if catalog.nli and profile.nli.translation.translator == "amazon":
        names.append("Amazon Translate")
    morphology = profile.nli.morphology
    if "boun" in morphology.parsers and morphology.boun_url:
        names.append(f"the BOUN parser at {morphology.boun_url}")
    return names
