"""Five word tasks in all 13 layers of mBERT: against the forward pass and NeuroX, and at ten times the size.

The words are 20,000, or 200,000, drawn from UD English EWT's training set. Each run has a process of its own,
and loading the model is not timed. Arguments choose among: neurox, sizes. POLYPROBE_NEUROX is a folder from
`pip install --no-deps --target FOLDER neurox h5py imbalanced-learn sklearn-compat`.
"""

import os
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from peers import compare, copy_of

from polyprobe import data, encoders, probes

MODEL = "google-bert/bert-base-multilingual-cased"
LABELS = ["upos", "deprel", "Number", "Tense", "VerbForm"]
WORDS = 20_000
ACCURACY_TOLERANCE = 0.2  # points


def sentences_with(word_count):
    sentences = data.read_treebank(Path(os.environ["POLYPROBE_DATA"]) / "treebank/ewt/en_ewt-ud-train.conllu.gz")
    np.random.default_rng(0).shuffle(sentences)
    ends = np.cumsum([len(sentence.words) for sentence in sentences])
    return sentences[: np.searchsorted(ends, word_count)]


def tasks_of(sentences):
    """Four fifths of the sentences are for training, and a tenth each for dev and test."""
    tenth = len(sentences) // 10
    splits = (sentences[2 * tenth :], sentences[:tenth], sentences[tenth : 2 * tenth])
    return [data.word_task(label, *splits) for label in LABELS]


def forward_pass(word_count):
    sentences = sentences_with(word_count)
    encoder = encoders.load(MODEL, device="cpu")
    start = time.perf_counter()
    for _ in encoder.stream(sentences):
        pass
    return time.perf_counter() - start, np.nan


def ours(word_count, controls=False):
    """The seconds, and the mean accuracy over tasks and layers."""
    sentences = sentences_with(word_count)
    encoder = encoders.load(MODEL, device="cpu", subwords="last")
    start = time.perf_counter()
    states = probes.States(encoder)
    scores = [probes.words(states, task, controls=controls, device="cpu") for task in tasks_of(sentences)]
    return time.perf_counter() - start, np.mean([table.accuracy for table in scores])


def neurox(word_count):
    """NeuroX's own extraction and probe, with their defaults. Its states stay in memory, and skip its files."""
    sys.path.append(os.environ["POLYPROBE_NEUROX"])
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115  # It prints lines for each epoch.
    from neurox.data.extraction import transformers_extractor
    from neurox.interpretation import linear_probe

    tasks = tasks_of(sentences_with(word_count))
    model, tokenizer = transformers_extractor.get_model_and_tokenizer(MODEL)
    start = time.perf_counter()
    states = {}  # for each sentence, [layer, word, width]
    for sentence in tasks[0].sentence.unique():
        states[sentence], _ = transformers_extractor.extract_sentence_representations(sentence, model, tokenizer)
    accuracies = []
    for task in tasks:
        labels = task.label.factorize()[0]
        vectors = np.stack(
            [states[sentence][:, index] for sentence, index in zip(task.sentence, task["index"], strict=True)]
        )
        is_train = (task.split == "train").to_numpy()
        is_test = (task.split == "test").to_numpy()
        for layer in range(vectors.shape[1]):
            features = vectors[:, layer].astype(np.float32)
            probe = linear_probe.train_logistic_regression_probe(features[is_train], labels[is_train])
            accuracies.append(linear_probe.evaluate_probe(probe, features[is_test], labels[is_test])["__OVERALL__"])
    return time.perf_counter() - start, np.mean(accuracies)


def with_peak_memory(side, *arguments):
    warnings.simplefilter("ignore")
    return *side(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(title, side, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, accuracy, gigabytes = process.submit(with_peak_memory, side, *arguments).result()
    print(f"{title}: {seconds:.0f} s, {gigabytes:.2f} GB, mean accuracy {100 * accuracy:.2f}", flush=True)
    return seconds, 100 * accuracy


def against_neurox():
    copy_of("POLYPROBE_NEUROX", "fdalvi/NeuroX")
    return compare(
        "Five word tasks against NeuroX",
        lambda _: measure("  NeuroX", neurox, WORDS),
        lambda _: measure("  polyprobe", ours, WORDS),
        5,
        "Mean accuracy",
        ACCURACY_TOLERANCE,
        profiled=lambda _: ours(WORDS),
    )


def print_sizes():
    measure("The forward pass", forward_pass, WORDS)
    measure("Five tasks", ours, WORDS)
    measure("Five tasks with all controls", ours, WORDS, True)
    measure("Five tasks on ten times the words", ours, 10 * WORDS)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["sizes", "neurox"]
    if "sizes" in parts:
        print_sizes()
    if "neurox" in parts:
        sys.exit(not against_neurox())
