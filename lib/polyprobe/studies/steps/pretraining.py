"""BERTs that are pretrained from scratch: for the morphology study (Budur §4.2), and as the three tiny models."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from polyprobe import progress
from polyprobe.data.plain_text import read_crawled_text
from polyprobe.errors import NotAvailable, warn
from polyprobe.experiments.study import Study
from polyprobe.formats.files import write_json
from polyprobe.hub.files import silence_transformers
from polyprobe.nli import models
from polyprobe.nli.pretraining import MaskedWords, Shard, new_bert, shard_files, write_shards
from polyprobe.nli.settings import Pretraining
from polyprobe.runs.job import Absent, Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.steps import costs, rates
from polyprobe.studies.steps.nli_pairs import english_pairs_job, read_pairs
from polyprobe.training.device import pick_device
from polyprobe.training.loop import fit

_USUAL_SENTENCES = 30_000_000  # in a plan, for text that is not at hand or too large to count
_LARGEST_COUNTED_FILE = 100_000_000  # bytes


def _file_sentences(path: Path, skipped: list[int]) -> Iterator[str]:
    return (line for line in read_crawled_text(path, skipped) if line.strip())


def _report_skipped_lines(skipped: dict[Path, list[int]], record: Path) -> None:
    """Tell the user of the lines that were left out, and list their numbers in the file `record`."""
    numbers_by_file = {str(path): numbers for path, numbers in skipped.items() if numbers}
    for file, numbers in numbers_by_file.items():
        message = f"{file}: lines with a stray byte were left out, {len(numbers):,} in all. {record} lists them."
        progress.say(message)
        warn(message)
    if numbers_by_file:
        write_json(record, numbers_by_file)


def _training_sentences(pairs: Path) -> Iterator[str]:
    """The distinct premises and hypotheses of the training pairs, in order."""
    train, _ = read_pairs(pairs)
    sentences = chain.from_iterable(zip(train.premise, train.hypothesis, strict=True))
    return iter(dict.fromkeys(sentences))


def _gather_text(
    workspace: Workspace, files: list[Path], pairs: list[Path], sentences: int | None, shards: int
) -> None:
    """The sources take turns to give a sentence, so that a cap on the number of sentences keeps some of each."""
    skipped: dict[Path, list[int]] = {path: [] for path in files}
    sources = [_file_sentences(path, skipped[path]) for path in files]
    sources += [_training_sentences(folder) for folder in pairs]
    turns = zip_longest(*sources)  # a source that has run out gives None
    mixed = (sentence for turn in turns for sentence in turn if sentence)
    write_shards(islice(mixed, sentences), workspace.folder, shards)
    _report_skipped_lines(skipped, workspace.folder / "skipped-lines.json")


TEXT = Step("text", version=1, run=_gather_text)


def text_job(study: Study, kind: str = "target") -> Job:
    """The text to pretrain on.

    It is the catalog's pretraining text for "target", the English NLI training sentences for "english", and both for
    "multilingual".
    """
    files = []
    pairs = []
    if kind != "english":
        files = study.files.matching(study.dataset("pretraining_text").files)
    if kind != "target":
        pairs = [english_pairs_job(study, dataset) for dataset in study.catalog.nli if dataset.english]
        if not pairs:
            raise NotAvailable("no nli data set in the catalog has english files")
    settings = study.profile.nli.morphology.pretraining
    return TEXT.job(f"{kind} text", files=files, pairs=pairs, sentences=settings.sentences, shards=settings.shards)


def _pretrain(workspace: Workspace, text: Path, shape: Pretraining, seed: int) -> None:
    """The last shard is the dev set, so WordPiece is learned without it."""
    files = shard_files(text)
    torch.manual_seed(seed)
    with (
        silence_transformers(),
        TemporaryDirectory(prefix=".ids-", dir=workspace.folder, ignore_cleanup_errors=True) as token_id_folder,
    ):
        model, tokenizer = new_bert(files[:-1], shape)
        model.to(pick_device(workspace.device))
        shards = [Shard(path, tokenizer, Path(token_id_folder)) for path in files]
        history = fit(model, MaskedWords(model, shards, shape.batch_size), shape.training, seed, workspace)
    models.save(model, tokenizer, workspace.folder)
    history.to_parquet(workspace.folder / "history.parquet")


def _estimated_sentences(text: Job) -> int:
    files = text.inputs["files"]
    is_uncountable = any(isinstance(file, Absent) or file.stat().st_size > _LARGEST_COUNTED_FILE for file in files)
    available = _USUAL_SENTENCES
    if files and not is_uncountable:
        available = sum(costs.line_count(file) for file in files)
    return min(text.inputs["sentences"] or available, available)


def _pretraining_cost(job: Job, store: Store) -> Cost:
    shape = job.inputs["shape"]
    recipe = shape.training
    config = costs.config_json(job)
    sentences = _estimated_sentences(job.upstream(TEXT))
    updates = recipe.updates or recipe.epochs * sentences / shape.batch_size / recipe.accumulate
    device = pick_device(store.device)
    speed = rates.hub_model_rates(config, recipe, recipe.precision, shape.batch_size, costs.PAIR_TOKENS, device)
    return Cost(updates * speed.update, rates.hub_model_bytes(config))


PRETRAIN = Step("pretrain", version=1, run=_pretrain, gpu=True, cost=_pretraining_cost)


def pretraining_job(study: Study, text: Job, seed: int) -> Job:
    return PRETRAIN.job(f"BERT on {text.label}", text=text, shape=study.profile.nli.morphology.pretraining, seed=seed)
