"""The treebanks of the study across languages: their splits, and which tasks each can support."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe import data
from polyprobe.config.languages import ListedTreebank
from polyprobe.data import Sentence, read_treebank
from polyprobe.data.probing_tasks import SPLITS
from polyprobe.data.word_rows import spaced_words
from polyprobe.errors import InputError, NotAvailable, file_error, suggest
from polyprobe.experiments.study import PROVENANCE, RUN, LabelledJob, Study, check_study, not_run
from polyprobe.formats.files import read_json, write_json
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.label_probe import RARE_BELOW, WordProbe
from polyprobe.probes.probe import Probe
from polyprobe.probes.settings import TREES
from polyprobe.probes.task import Task, tree_task, word_task
from polyprobe.runs.job import Step, Workspace

Splits = dict[str, list[Sentence]]
TreebankInputs = dict[str, Any]  # the arguments of `read_splits`, as a job takes them

_SIZES_FILE = "sizes.json"
_HELD_OUT_SHARE = 0.2  # of the sentences, for each split that has no file


def treebank_inputs(study: Study) -> dict[str, TreebankInputs]:
    """For each of the profile's languages, in its order."""
    settings = study.profile.across_languages
    return listed_inputs(study, settings.treebanks, settings.sentences)


def listed_inputs(study: Study, listed: list[ListedTreebank] | None, limit: int | None) -> dict[str, TreebankInputs]:
    """With None, those of all the catalog's treebanks."""
    if listed is None:
        listed = [ListedTreebank(language=treebank.language) for treebank in study.dataset("treebanks")]
    sample = {"limit": limit, "seed": study.profile.corpus.seed}
    return {
        treebank.language: {"files": _files_of(study, treebank), "language": treebank.language, **sample}
        for treebank in listed
    }


def _files_of(study: Study, listed: ListedTreebank) -> dict[str, Path]:
    own_files = {split: Path(entry).expanduser().absolute() for split, entry in listed.files().items()}
    for path in own_files.values():
        if not path.is_file() and not study.is_plan:
            remedy = "Correct the path in the profile's `treebanks`."
            raise file_error(path, None, "no such file", remedy)
    if own_files:
        return {split: study.files.one(str(path)) for split, path in own_files.items()}

    in_catalog = {treebank.language: treebank for treebank in study.dataset("treebanks")}
    if listed.language not in in_catalog:
        remedy = f"{suggest(listed.language, in_catalog)} Or give its own train, dev or test file in the profile."
        raise NotAvailable(f"The catalog '{study.catalog.name}' has no treebank of '{listed.language}'. {remedy}")
    return {split: study.files.one(entry) for split, entry in in_catalog[listed.language].files().items()}


def read_splits(files: dict[str, Path], limit: int | None, seed: int, language: str | None = None) -> Splits:
    """A treebank's train, dev and test, with at most `limit` sentences in each.

    With no train file, dev stands in for it, or else test. A missing test or dev takes about a fifth of train. A
    sentence's id alone decides where it goes. So translations that share an id, as PUD's do, fall into the same split
    in every language, and no probe is scored on a translation of what it was fitted to.
    """
    drawn = {split: _with_draws(read_treebank(path, language=language), seed) for split, path in files.items()}
    stand_in = next(split for split in SPLITS if split in files)
    drawn["train"] = drawn.pop(stand_in)
    threshold = 1.0
    for split in ("test", "dev"):
        if split not in drawn:
            threshold -= _HELD_OUT_SHARE
            drawn[split] = [(draw, sentence) for draw, sentence in drawn["train"] if draw >= threshold]
            drawn["train"] = [(draw, sentence) for draw, sentence in drawn["train"] if draw < threshold]

    splits = {split: [sentence for _, sentence in drawn[split][:limit]] for split in SPLITS}
    if not all(splits.values()):
        raise file_error(files[stand_in], None, "too few sentences for train, dev and test", "Give a larger treebank.")
    return splits


def _with_draws(sentences: list[Sentence], seed: int) -> list[tuple[float, Sentence]]:
    """Give each sentence a random number from 0 to 1, by hashing its id or else its place, and sort them by it."""
    drawn = []
    for place, sentence in enumerate(sentences):
        digest = hashlib.sha256(f"{seed} {sentence.id or place}".encode()).digest()
        drawn.append((int.from_bytes(digest[:6]) / 2**48, sentence))
    return sorted(drawn, key=lambda pair: pair[0])


def _make_task(name: str, splits: Splits, lemmas_apart: bool) -> pd.DataFrame:
    """The word task of a name such as Case or Number/NOUN. NotAvailable is raised if the treebank cannot support it."""
    label, _, tag = name.partition("/")
    try:
        task = data.word_task(label, splits["train"], splits["dev"], splits["test"], lemmas_apart=lemmas_apart)
    except InputError as error:
        raise NotAvailable(str(error)) from None
    if tag:
        tags = {spaced_words(tree.words): tree.upos for trees in splits.values() for tree in trees}
        has_tag = [tags[sentence][index] == tag for sentence, index in zip(task.sentence, task["index"], strict=True)]
        task = task[has_tag].reset_index(drop=True)
    training_counts = task.label[task.split == "train"].value_counts()
    if (training_counts >= RARE_BELOW).sum() < 2:
        raise NotAvailable(f"Fewer than two labels have {RARE_BELOW} training words.")
    if set(task.split) != set(SPLITS):
        raise NotAvailable("No word of dev or of test has a label.")
    return task


def _has_trees(splits: Splits) -> bool:
    return all(sentence.heads is not None for sentences in splits.values() for sentence in sentences)


def supported_tasks(names: Sequence[str], splits: Splits, lemmas_apart: bool) -> dict[str, Task]:
    """Those of the tasks that the treebank can support, by name. Trees come last."""
    tasks = {}
    for name in names:
        if name != TREES:
            with suppress(NotAvailable):
                tasks[name] = word_task(_make_task(name, splits, lemmas_apart))
    if TREES in names and _has_trees(splits):
        tasks[TREES] = tree_task(**splits)
    return tasks


def probe_kind(task: str) -> type[Probe]:
    return TreeProbe if task == TREES else WordProbe


def _count_tasks(workspace: Workspace, treebank: TreebankInputs, tasks: list[str], lemmas_apart: bool) -> None:
    splits = read_splits(**treebank)
    write_json(workspace.folder / _SIZES_FILE, {f"{split} sentences": len(trees) for split, trees in splits.items()})
    rows = [{"task": name, **_describe_task(name, splits, lemmas_apart)} for name in tasks]
    counts = [*SPLITS, "labels", "rare_labels"]
    table = pd.DataFrame(rows, columns=["task", *counts, "status"]).astype(dict.fromkeys(counts, "Int64"))
    table.to_parquet(workspace.folder / "tasks.parquet")


def _describe_task(name: str, splits: Splits, lemmas_apart: bool) -> dict[str, Any]:
    if name == TREES and not _has_trees(splits):
        return {"status": not_run("Not every sentence has a dependency tree.")}
    if name == TREES:
        return {split: len(sentences) for split, sentences in splits.items()} | {"status": RUN}
    try:
        task = _make_task(name, splits, lemmas_apart)
    except NotAvailable as error:
        return {"status": not_run(error)}
    training_counts = task.label[task.split == "train"].value_counts().reindex(task.label.unique(), fill_value=0)
    return {
        **{split: int((task.split == split).sum()) for split in SPLITS},
        "labels": len(training_counts),
        "rare_labels": int((training_counts < RARE_BELOW).sum()),
        "status": RUN,
    }


def _split_sizes(folder: Path) -> dict[str, int]:
    return read_json(folder / _SIZES_FILE)


LANGUAGE_TASKS = Step(
    "language-tasks", version=2, run=_count_tasks, scores=("tasks.parquet", _SIZES_FILE), sizes=_split_sizes
)


def task_inputs(study: Study) -> dict[str, Any]:
    """What every job of this study needs to make its tasks."""
    settings = study.profile.across_languages
    return {"tasks": settings.tasks, "lemmas_apart": settings.lemmas_apart}


def language_tasks(study: Study) -> pd.DataFrame:
    """Count the examples of each task in each language, and say which tasks a language cannot support.

    Args:
        study: From `studies.load`. The profile's `across_languages` lists the languages and the tasks.

    Returns:
        A row for each `language` and `task`. `train`, `dev` and `test` count words, and for trees sentences. Of its
        `labels`, the `rare_labels` have fewer than 10 training words. The `status` is "run", or "not run" with the
        reason: the treebank lacks the feature or the trees, or has fewer than two labels that are not rare.

    Examples:
        >>> from polyprobe import studies
        >>> tasks = studies.language_tasks(studies.load("quick"))
        >>> tasks[tasks.status != "run"][["language", "task"]].to_numpy().tolist()
        [['en', 'Case']]
    """
    check_study(study)
    jobs = []
    for language, treebank in treebank_inputs(study).items():
        job = LANGUAGE_TASKS.job(f"Treebank of {language}", treebank=treebank, **task_inputs(study))
        jobs.append(LabelledJob({"language": language}, job))
    return study.gather(jobs, "tasks").drop(columns=PROVENANCE)


def language_sentences(study: Study, language: str) -> Splits:
    """Read the sentences that the study uses in one language.

    Args:
        study: From `studies.load`.
        language: One of the profile's languages.

    Returns:
        The lists of sentences "train", "dev" and "test", which are also the arguments of `data.word_task`.

    Examples:
        >>> from polyprobe import studies
        >>> list(studies.language_sentences(studies.load("quick"), "fi"))
        ['train', 'dev', 'test']
    """
    check_study(study)
    treebanks = treebank_inputs(study)
    if language not in treebanks:
        raise InputError(f"The study has no language '{language}'. {suggest(language, treebanks)}")
    return read_splits(**treebanks[language])


EXPERIMENTS = {"across languages: tasks": language_tasks}
