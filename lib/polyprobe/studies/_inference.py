"""Budur §4.1, for one model on one data set."""

from pathlib import Path

import pandas as pd
import torch

from polyprobe._errors import InputError
from polyprobe.config._profile import FineTuning, TinyBert
from polyprobe.data import labelled, read_nli
from polyprobe.data._nli import split_by_premise, without_premises
from polyprobe.data._probing import SPLITS
from polyprobe.nli._finetuning import Inference, predict
from polyprobe.nli._models import load_classifier, quietly
from polyprobe.nli._pretraining import MaskedWords, new_bert
from polyprobe.runs._job import Job, Workspace
from polyprobe.studies._study import Study
from polyprobe.training._device import pick_device
from polyprobe.training._loop import discard_checkpoint, fit

_DEV_SHARE = 0.1


def _prepare(workspace: Workspace, files: dict[str, Path], sizes: dict[str, int | None], seed: int) -> None:
    """With no training file, the dev fold is split by premise. Training drops any premise that is held out."""
    read = {split: read_nli(path)[["premise", "hypothesis", "label"]] for split, path in files.items()}
    if "train" not in read:
        read["train"], read["dev"] = split_by_premise(read["dev"], _DEV_SHARE, seed)
    rows = []
    for index, split in enumerate(SPLITS):
        gold, no_gold = labelled(read[split])
        clean = without_premises(gold, *(read[other] for other in SPLITS[index + 1 :]))
        if clean.empty:
            raise InputError(
                f"No labelled pair with a premise of its own is left in the NLI {split} split. Check the files."
            )
        used = clean.sample(min(sizes[split] or len(clean), len(clean)), random_state=seed).sort_index()
        used.to_parquet(workspace.folder / f"{split}.parquet")
        origin = f"{split} file" if "train" in files or split == "test" else "dev file, split by premise"
        rows.append((split, origin, len(read[split]), no_gold, len(gold) - len(clean), len(used)))
    columns = ["split", "from", "pairs", "no_gold_label", "premise_held_out", "used"]
    pd.DataFrame(rows, columns=columns).to_parquet(workspace.folder / "counts.parquet")


def _pairs_job(study: Study) -> Job:
    dataset = study._role("nli")
    files = {split: study._file(entry) for split in SPLITS if (entry := getattr(dataset, split))}
    sizes = {split: getattr(study.profile.nli, split) for split in SPLITS}
    return Job(
        "nli-pairs", 1, dataset.name, _prepare, {"files": files, "sizes": sizes, "seed": study.profile.corpus.seed}
    )


def _pretrain(workspace: Workspace, pairs: Path, shape: TinyBert, seed: int) -> None:
    tables = (pd.read_parquet(pairs / f"{split}.parquet") for split in ("train", "dev"))
    train, dev = (sorted({*table.premise, *table.hypothesis}) for table in tables)
    torch.manual_seed(seed)
    with quietly():
        model, tokenizer = new_bert(train, shape)
        model.to(pick_device(workspace.device))
        history = fit(
            model, MaskedWords(model, tokenizer, train, dev, shape.batch_size), shape.training, seed, workspace
        )
        model.save_pretrained(workspace.folder)
        tokenizer.save_pretrained(workspace.folder)
    history.to_parquet(workspace.folder / "history.parquet")
    discard_checkpoint(workspace)


def _fine_tune(workspace: Workspace, pretrained: str | Path, pairs: Path, recipe: FineTuning, seed: int) -> None:
    train, dev, test = (pd.read_parquet(pairs / f"{split}.parquet") for split in SPLITS)
    torch.manual_seed(seed)
    model, tokenizer = load_classifier(str(pretrained))
    model.to(pick_device(workspace.device))
    history = fit(model, Inference(model, tokenizer, train, dev, recipe), recipe, seed, workspace)
    history.to_parquet(workspace.folder / "history.parquet")
    scored = pd.concat([dev.assign(split="dev"), test.assign(split="test")], ignore_index=True)
    predict(model, tokenizer, scored, recipe.max_length).to_parquet(workspace.folder / "predictions.parquet")
    with quietly():
        model.save_pretrained(workspace.folder)
        tokenizer.save_pretrained(workspace.folder)
    discard_checkpoint(workspace)


def _fine_tuned(study: Study, table: str) -> pd.DataFrame:
    settings, pairs, jobs = study.profile.nli, _pairs_job(study), []
    for seed in study.profile.seeds:
        pretrained: str | Path | Job = settings.model
        if settings.model == "tiny":
            pretrained = Job(
                "tiny-bert", 1, "tiny BERT", _pretrain, {"pairs": pairs, "shape": settings.tiny, "seed": seed}
            )
        elif (folder := Path(settings.model).expanduser()).is_dir():
            pretrained = folder.absolute()
        inputs = {"pretrained": pretrained, "pairs": pairs, "recipe": settings.training, "seed": seed}
        jobs.append(({"model": settings.model, "seed": seed}, Job("fine-tune", 1, settings.model, _fine_tune, inputs)))
    return study._gather(jobs, table)


def nli_splits(study: Study) -> pd.DataFrame:
    """A row per split: the pairs read, those dropped for each reason, and those used."""
    return pd.read_parquet(study._store.get(_pairs_job(study)) / "counts.parquet")


def nli_history(study: Study) -> pd.DataFrame:
    """A row per seed and evaluation on dev."""
    return _fine_tuned(study, "history")


def nli_predictions(study: Study) -> pd.DataFrame:
    """A row per seed and dev or test pair: label, predicted, confidence, and whether the pair was truncated."""
    return _fine_tuned(study, "predictions")
