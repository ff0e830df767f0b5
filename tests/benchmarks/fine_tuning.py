"""An update of multilingual BERT on SNLI-TR, against transformers' Trainer, with 32 pairs in a batch, in float32.

The peer is at its best: pairs of like length share a batch, which is padded to its longest pair, and both its attention
and its AdamW are fused. Our batches are random. Each side makes one pass over the same pairs, from the same weights.
"""

import importlib.util
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import torch
import transformers as hf
from peers import compare, samples

from polyprobe import data, nli
from polyprobe.nli.finetuning import PairClassification, predict
from polyprobe.nli.models import load_classifier
from polyprobe.runs.job import Workspace
from polyprobe.training import checkpoint, loop

MODEL = "google-bert/bert-base-multilingual-cased"
BATCH_SIZE = 32
UPDATES = 8

study = samples("paper", f"nli.training={{epochs: 1, evaluations: 1, batch_size: {BATCH_SIZE}, precision: float32}}")
recipe = study.profile.nli.training
pairs, _ = data.labelled(data.read_nli(study.files.one(study.catalog.nli[0].translated["dev"])))
train = pairs[: UPDATES * BATCH_SIZE]
held_out = pairs[-32:]


def start(seed):
    torch.manual_seed(seed)
    return load_classifier(MODEL)


def result(model, tokenizer, marks):
    """The seconds of an update, and the mean confidence. The two sides differ in their batches and their dropout."""
    confidence = predict(model.eval(), tokenizer, held_out, recipe.max_length).confidence.mean()
    return (marks[-1] - marks[0]) / UPDATES, confidence


def theirs(seed):
    model, tokenizer = start(seed)
    model.set_attn_implementation("sdpa")
    examples = [
        dict(tokenizer(pair.premise, pair.hypothesis, truncation=True, max_length=recipe.max_length))
        | {"label": model.config.label2id[pair.label]}
        for pair in train.itertuples()
    ]
    marks = []

    class Clock(hf.TrainerCallback):
        def on_epoch_begin(self, *args, **kwargs):
            marks.append(time.perf_counter())

        on_step_end = on_epoch_begin

    with tempfile.TemporaryDirectory() as folder:
        options = hf.TrainingArguments(
            folder,
            per_device_train_batch_size=BATCH_SIZE,
            num_train_epochs=1,
            learning_rate=recipe.learning_rate,
            optim="adamw_torch_fused",
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            disable_tqdm=True,
            use_cpu=True,
            seed=seed,
        )
        trainer = hf.Trainer(model, options, train_dataset=examples, processing_class=tokenizer, callbacks=[Clock])
        trainer.remove_callback(hf.PrinterCallback)
        trainer.train()
    return result(model, tokenizer, marks)


def ours(seed):
    model, tokenizer = start(seed)
    objective = PairClassification(model, tokenizer, train, held_out[:1].assign(fold="dev"), recipe)
    step = loop._step
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(loop, "_step", lambda *given: (step(*given), marks.append(time.perf_counter()))),
        patch.object(checkpoint, "save"),  # the peer writes none either
    ):
        marks = [time.perf_counter()]
        loop.fit(model, objective, recipe, seed, Workspace(Path(folder), "cpu", lambda _: None))
    return result(model, tokenizer, marks)


def print_peak_memory():
    with tempfile.TemporaryDirectory() as folder:
        nli.fine_tune(MODEL, train, held_out, folder, device="cpu", epochs=1, evaluations=2, batch_size=BATCH_SIZE)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"nli.fine_tune, peak memory: {gigabytes:.2f} GB (target 5).")


if __name__ == "__main__":
    if not importlib.util.find_spec("accelerate"):
        print("Not run: Trainer needs `pip install accelerate`.")
        sys.exit(0)
    alone = multiprocessing.get_context("spawn").Process(target=print_peak_memory)
    alone.start()
    alone.join()
    sys.exit(not compare("Fine-tuning, per update", theirs, ours, 1.5, "Mean confidence on held-out pairs", 0.02))
