"""The line under every figure and table, which says what kind of result it is and what made it."""

from collections.abc import Sequence
from pathlib import Path

from polyprobe.config.budur import PairSet
from polyprobe.config.catalog import Catalog, Dataset, Inferences, LanguageTreebank
from polyprobe.config.languages import ListedTreebank
from polyprobe.config.profile import Profile
from polyprobe.errors import InputError, suggest
from polyprobe.experiments.budgets import budget_of

MEASUREMENT = "Our measurement."
_CATALOG_ROLES = (
    "parallel",
    "second_test",
    "probing",
    "phrase_treebank",
    "dependency_treebank",
    "nli",
    "human_test",
    "translator_text",
    "pretraining_text",
    "lemmas",
    "treebanks",
    "minimal_pairs",
)
_AGREEMENT = "agreement"  # the catalog's treebanks, as the profile's section `use` lists them
_TRANSFER = "transfer"  # the sets of the profile's `nli.transfer`
_RATINGS = "ratings"  # a role that names no data set, but where the ratings come from
_RATING_ORIGINS = {
    "simulated": "SIMULATED ratings: random answers, which say nothing about the translation.",
    "collected": "Ratings collected for this study.",
    "released": "Ratings released with the data, by its makers.",
}


def source_line(profile: Profile, profile_label: str, catalog: Catalog, roles: Sequence[str]) -> str:
    """The kind of result, the settings that qualify it, the data in these roles, the profile and the seeds."""
    datasets = "; ".join(dataset_names(profile, catalog, roles))
    of_catalog = f" ({catalog.name})" if _datasets(profile, catalog, roles) else ""
    sentences = [
        _kind_of_result(profile, catalog, roles),
        *_qualifications(profile, roles),
        f"Data{of_catalog}: {datasets}." if datasets else "",
        f"Profile: {profile_label}; {_seeds(profile, roles)}.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def is_generated(profile: Profile, catalog: Catalog, roles: Sequence[str]) -> bool:
    """Whether a grammar made any of the data in these roles. With no role, the catalog counts as a whole."""
    if not roles:
        return catalog.grammar is not None
    entries = [entry for dataset in _datasets(profile, catalog, roles) for entry in dataset.entries()]
    return any(map(catalog.is_generated, entries))


def _kind_of_result(profile: Profile, catalog: Catalog, roles: Sequence[str]) -> str:
    generated = is_generated(profile, catalog, roles)
    kind = "Demonstration on generated data, not evidence." if generated else MEASUREMENT
    origin = profile.nli.quality.ratings
    if _RATINGS not in roles or origin is None:
        return kind
    return _RATING_ORIGINS[origin] if origin == "simulated" else f"{kind} {_RATING_ORIGINS[origin]}"


def _qualifications(profile: Profile, roles: Sequence[str]) -> list[str]:
    """The settings that a reader must know in order to compare this result with another."""
    sentences = []
    if "probing" in roles and profile.probing.senteval:
        sentences.append("Probes fitted by SentEval.")
    if "treebanks" in roles:
        sentences.append(_word_probe_settings(profile))
    if "parallel" not in roles:
        return sentences
    if profile.transformer.trainer == "opennmt":
        sentences.append("Transformers trained by OpenNMT-py.")
    if profile.transformer.encode_once:
        sentences.append("Transformer batches hold each sentence with all its targets.")
    if profile.transformer.training.output_sample or profile.bridge.training.output_sample:
        sentences.append("Training used a sampled softmax.")
    budgets = [budget_of(profile.transformer.training)]
    if profile.bridge.heads:
        budgets.append(budget_of(profile.bridge.training))
    sentences.append(f"Translators had {' or '.join(dict.fromkeys(budgets))}.")
    return sentences


def _word_probe_settings(profile: Profile) -> str:
    settings = profile.across_languages
    word = "the mean of its subwords" if settings.subwords == "mean" else f"its {settings.subwords} subword"
    return f"A word is {word}{', and lemmas are kept apart' if settings.lemmas_apart else ''}."


def _listed_treebanks(profile: Profile, role: str) -> list[ListedTreebank] | None:
    return profile.use.treebanks if role == _AGREEMENT else profile.across_languages.treebanks


def _transfer_sets(profile: Profile) -> list[PairSet]:
    transfer = profile.nli.transfer
    return [*transfer.train, *transfer.test] if transfer else []


def catalog_pair_sets(profile: Profile, catalog: Catalog) -> list[Dataset]:
    """Those of the catalog's sets of minimal pairs that the profile uses."""
    names = {pair_set.name for pair_set in profile.use.pair_sets if pair_set.file is None}
    return [pair_set for pair_set in catalog.minimal_pairs if pair_set.name in names]


def catalog_treebanks(profile: Profile, catalog: Catalog, role: str = "treebanks") -> list[LanguageTreebank]:
    """Those of the catalog's treebanks that the profile uses."""
    listed = _listed_treebanks(profile, role)
    if listed is None:
        return catalog.treebanks
    languages = {treebank.language for treebank in listed if not treebank.files()}
    return [treebank for treebank in catalog.treebanks if treebank.language in languages]


def _datasets(profile: Profile, catalog: Catalog, roles: Sequence[str]) -> list[Dataset]:
    """Those of the catalog's data sets that the profile uses in these roles."""
    datasets: list[Dataset] = []
    for role in roles:
        if role == _RATINGS:
            continue
        if role in ("treebanks", _AGREEMENT):
            datasets += catalog_treebanks(profile, catalog, role)
            continue
        if role == _TRANSFER:
            names = {pairs.data for pairs in _transfer_sets(profile) if not pairs.file}
            datasets += [dataset for dataset in [*catalog.nli, catalog.human_test] if dataset and dataset.name in names]
            continue
        if role not in _CATALOG_ROLES:
            raise InputError(f"A catalog has no role '{role}'. {suggest(role, _CATALOG_ROLES)}")
        entry = catalog_pair_sets(profile, catalog) if role == "minimal_pairs" else getattr(catalog, role)
        datasets += [dataset for dataset in (entry if isinstance(entry, list) else [entry]) if dataset]
    return datasets


def dataset_names(profile: Profile, catalog: Catalog, roles: Sequence[str]) -> list[str]:
    """Each name once. The profile's own treebanks and pairs go by the names of their files."""
    if profile.nli.tables_come_from_transfer():
        roles = [_TRANSFER if role in ("nli", "human_test") else role for role in roles]
    other_roles = [role for role in roles if role != _TRANSFER]
    names = [_dataset_name(dataset) for dataset in _datasets(profile, catalog, other_roles)]
    if _TRANSFER in roles:
        names += [Path(pairs.file).name if pairs.file else pairs.full_name() for pairs in _transfer_sets(profile)]
    for role in {"treebanks", _AGREEMENT} & set(roles):
        for treebank in _listed_treebanks(profile, role) or []:
            names += [Path(file).name for file in treebank.files().values()]
    if "minimal_pairs" in roles:
        names += [Path(pair_set.file).name for pair_set in profile.use.pair_sets if pair_set.file]
    return list(dict.fromkeys(names))


def _dataset_name(dataset: Dataset) -> str:
    # The human test set is a subclass of Inferences. It is never trained on, so no fold stands in for train.
    if type(dataset) is Inferences and dataset.stand_in_fold():
        return f"{dataset.name} (its {dataset.stand_in_fold()} fold stands in for train)"
    return dataset.name


def fitting_seeds(profile: Profile) -> list[int]:
    """The seeds of the study across languages count on from the profile's first."""
    return [profile.seeds[0] + fit for fit in range(profile.across_languages.fits)]


def _seeds(profile: Profile, roles: Sequence[str]) -> str:
    if list(roles) == ["treebanks"]:
        seeds = fitting_seeds(profile)
        return f"seed {seeds[0]}" + (f", and for trees {_comma_list(seeds)}" if len(seeds) > 1 else "")
    if {_AGREEMENT, "minimal_pairs"} & set(roles):
        return f"seed {profile.seeds[0]}"
    noun = "seeds" if len(profile.seeds) > 1 else "seed"
    text = f"{noun} {_comma_list(profile.seeds)}"
    if "parallel" in roles and profile.scenarios.repeats:
        text += f", and with all targets {_comma_list(profile.scenarios.repeats)}"
    if "parallel" in roles and profile.bridge.seeds:
        text += f", and for bridges {_comma_list(profile.bridge.seeds)}"
    if {"nli", "human_test", _TRANSFER} & set(roles):
        text += "".join(
            f", and for {model.name} {_comma_list(model.seeds)}" for model in profile.nli.models if model.seeds
        )
    if "parallel" in roles and profile.arms and profile.arms.mixed_seeds:
        text += f", and for the mixed arm {_comma_list(profile.arms.mixed_seeds)}"
    if "pretraining_text" in roles and profile.nli.morphology.seeds:
        text += f", and for parsers {_comma_list(profile.nli.morphology.seeds)}"
    return text


def _comma_list(numbers: Sequence[int]) -> str:
    return ", ".join(str(number) for number in numbers)
