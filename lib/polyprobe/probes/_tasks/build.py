"""From a rule's candidates to balanced train, dev and test splits, and from any task to one of a given size."""

from collections import Counter, defaultdict
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.config._marecek import TaskSizes
from polyprobe.data._probing import SPLITS
from polyprobe.probes._tasks import edits, labels
from polyprobe.probes._tasks.corpus import Corpus, Example

_LABELLED = {
    "Length": labels.length,
    "WordContent": labels.word_content,
    "Depth": labels.depth,
    "TopConstituents": labels.top_constituents,
    "Tense": labels.tense,
    "SubjectNumber": labels.subject_number,
    "ObjectNumber": labels.object_number,
}
_EDITED = {
    "BigramShift": edits.bigram_shift,
    "SemanticOddManOut": edits.odd_man_out,
    "CoordinationInversion": edits.coordination_inversion,
}
_HELD_OUT = 0.1  # for each of dev and test
_MIN_TRAIN_PER_CLASS = 8


def build_task(name: str, corpus: Corpus, sizes: TaskSizes, seed: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The task (split, label, sentence, target), and how its rule was scaled to the corpus."""
    rng = Random(seed)
    candidates = _LABELLED[name](corpus) if name in _LABELLED else _EDITED[name](corpus, rng)
    copies = Counter(tuple(example.words) for example in candidates.examples)
    classes = _classes(sorted({example.label for example in candidates.examples}), sizes, rng)
    examples = [e for e in candidates.examples if copies[tuple(e.words)] == 1 and e.label in classes]
    rng.shuffle(examples)
    if examples and examples[0].target is not None:
        sets = {split: _balanced_sets(part, classes, rng) for split, part in _split_targets(examples, rng).items()}
    else:
        every = _balanced_sets(examples, classes, rng)
        held = max(1, round(_HELD_OUT * len(every)))
        sets = {"train": every[2 * held :], "dev": every[held : 2 * held], "test": every[:held]}
    rows = []
    for split in SPLITS:
        limit = getattr(sizes, split)
        kept = sets[split][: max(1, limit // len(classes))] if limit and classes else sets[split]
        rows += [(split, e.label, " ".join(e.words), e.target) for members in kept for e in members]
    return pd.DataFrame(rows, columns=["split", "label", "sentence", "target"]), candidates.record


def _classes(names: list[str], sizes: TaskSizes, rng: Random) -> set[str]:
    """A short training split cannot teach WordContent's 1,000 classes, so it gets a sample of them."""
    most = max(2, sizes.train // _MIN_TRAIN_PER_CLASS) if sizes.train else len(names)
    return set(rng.sample(names, min(most, len(names))))


def _balanced_sets(examples: list[Example], classes: set[str], rng: Random) -> list[tuple[Example, ...]]:
    """As many sets as can be made of one example per class, each set from a single stratum."""
    strata: dict[int, dict[str, list[Example]]] = defaultdict(lambda: {label: [] for label in sorted(classes)})
    for example in examples:
        strata[example.stratum][example.label].append(example)
    sets = [members for stratum in strata.values() for members in zip(*stratum.values(), strict=False)]
    rng.shuffle(sets)
    return sets


def _split_targets(examples: list[Example], rng: Random) -> dict[str, list[Example]]:
    """Give each target word to one split: to test, then dev, while they lack their share of the word's label."""
    by_target: dict[str | None, list[Example]] = defaultdict(list)
    for example in examples:
        by_target[example.target].append(example)
    share = _HELD_OUT * min(Counter(example.label for example in examples).values())
    parts: dict[str, list[Example]] = {split: [] for split in SPLITS}
    filled: Counter[tuple[str, str]] = Counter()
    for group in rng.sample(list(by_target.values()), len(by_target)):
        split = next((split for split in ("test", "dev") if filled[split, group[0].label] < share), "train")
        parts[split] += group
        filled.update((split, example.label) for example in group)
    return parts


def shorten(task: pd.DataFrame, sizes: TaskSizes, seed: int) -> pd.DataFrame:
    """A random part of a ready-made task that keeps each split's mix of labels."""
    task = task[task.label.isin(_classes(sorted(set(task.label)), sizes, Random(seed)))]
    task = task.iloc[np.random.default_rng(seed).permutation(len(task))]
    groups = task.groupby(["split", "label"]).label
    task = task.iloc[np.argsort(((groups.cumcount() + 0.5) / groups.transform("size")).to_numpy(), kind="stable")]
    return pd.concat([task[task.split == split][: getattr(sizes, split)] for split in SPLITS], ignore_index=True)


def shortfall(task: pd.DataFrame, sizes: TaskSizes) -> str | None:
    """Why the task is too small to run, if it is."""
    train, dev, test = (int((task.split == split).sum()) for split in SPLITS)
    if task[task.split == "train"].label.nunique() < 2:
        return "the data gives fewer than two classes"
    if train < sizes.min_train or min(dev, test) < sizes.min_test:
        needed = f"{sizes.min_train}/{sizes.min_test}/{sizes.min_test}"
        return f"{train}/{dev}/{test} train/dev/test sentences, where at least {needed} are needed"
    return None
