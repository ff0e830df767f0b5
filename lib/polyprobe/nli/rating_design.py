"""Decide which examples are rated, and by whom (Budur §3.3).

An example *set* is a premise with one hypothesis for each gold label. It makes four *items* to rate: the premise
alone, and the three pairs. The raters who get the same set are its *panel*.
"""

import hashlib
import json
import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.checks import check_table, check_text, check_whole
from polyprobe.data.nli_pairs import LABELS
from polyprobe.errors import InputError
from polyprobe.nli.checks import side_by_side

TEXT_COLUMNS = ["premise_en", "premise", "hypothesis_en", "hypothesis"]
_MAX_PANELS = 2000  # compared for one set; if more panels are possible, this many are drawn at random


def sample_sets(english: pd.DataFrame, translated: pd.DataFrame, sets: int, fold: str, seed: int = 0) -> pd.DataFrame:
    """Draw the example sets to rate. A set is a premise with one hypothesis for each gold label.

    Args:
        english: Pairs with `premise`, `hypothesis` and `label`.
        translated: The same pairs in the same order, translated.
        sets: How many sets to draw. There are fewer if fewer premises occur with all three labels.
        fold: A name for these pairs, such as "SNLI dev".
        seed: The seed of the random draws.

    Returns:
        A row for each item to rate: `fold`, the ids of its `set` and of the `item`, `gold`, `premise_en`, `premise`,
        `hypothesis_en` and `hypothesis`. A set's first row is its premise, with no hypothesis and no gold label. The
        hypotheses follow in random order.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> english = pd.DataFrame({"premise": "It snows.", "hypothesis": ["It is cold.", "It is late.", "It is hot."]})
        >>> english["label"] = ["entailment", "neutral", "contradiction"]
        >>> turkish = english.assign(premise="Kar yağıyor.", hypothesis=["Hava soğuk.", "Geç oldu.", "Hava sıcak."])
        >>> items = nli.sample_sets(english, turkish, sets=1, fold="dev")
        >>> sorted(items.hypothesis)
        ['', 'Geç oldu.', 'Hava soğuk.', 'Hava sıcak.']
    """
    check_table(english, "english", ["premise", "hypothesis", "label"], may_be_empty=True)
    check_table(translated, "translated", ["premise", "hypothesis"], may_be_empty=True)
    check_whole(sets=sets, seed=seed)
    check_text(fold=fold)
    rng = np.random.default_rng(seed)
    pairs = side_by_side(english, translated).dropna(subset="label")
    shuffled = pairs.iloc[rng.permutation(len(pairs))]
    one_per_label = shuffled.drop_duplicates(["premise_en", "label"])
    labels_of_premise = one_per_label.groupby("premise_en").label.transform("size")
    complete = one_per_label[labels_of_premise == len(LABELS)]

    premises = sorted(set(complete.premise_en))
    chosen_premises = rng.permutation(premises)[:sets].tolist()
    chosen = complete[complete.premise_en.isin(chosen_premises)]

    rows = []
    for _, example_set in chosen.groupby("premise_en", sort=False):
        rows += _items_of_set(example_set, fold)
    return pd.DataFrame(rows, columns=["fold", "set", "item", "gold", *TEXT_COLUMNS])


def _items_of_set(pairs: pd.DataFrame, fold: str) -> list[tuple[Any, ...]]:
    """Return the rows of `sample_sets` for the three pairs of one premise."""
    premise_texts = pairs[["premise_en", "premise"]].iloc[0].tolist()
    set_id = _opaque_id("set", fold, *premise_texts)

    premise_alone = [*premise_texts, "", ""]
    rows: list[tuple[Any, ...]] = [(fold, set_id, _opaque_id(fold, "", *premise_alone), None, *premise_alone)]
    for gold, *texts in pairs[["label", *TEXT_COLUMNS]].values.tolist():
        rows.append((fold, set_id, _opaque_id(fold, gold, *texts), gold, *texts))
    return rows


def _opaque_id(*parts: str) -> str:
    """Return an id that tells a rater nothing; a `pairID` would not do, since it ends in its label.

    The id begins with a letter, so that no spreadsheet takes it for a number.
    """
    return "i" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def assign_raters(items: pd.DataFrame, raters: int = 10, per_set: int = 5, seed: int = 0) -> pd.DataFrame:
    """Give each example set to some of the raters, so that they all get about equally many sets.

    The sets are taken in random order. Each goes to the raters with the fewest sets so far, and among those to the ones
    who have shared the fewest with each other. This greedy choice makes raters overlap about evenly, but not exactly.

    Args:
        items: The items to rate, from `sample_sets`.
        raters: How many raters there are.
        per_set: How many of them rate each set.
        seed: The seed of the random draws.

    Returns:
        The plan: each row of `items` `per_set` times, with a `rater` numbered from 1, and sorted by rater.

    Raises:
        InputError: `per_set` is not between 1 and `raters`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> plan = nli.assign_raters(pd.DataFrame({"set": ["a", "b", "c"]}), raters=3, per_set=2)
        >>> plan.rater.tolist()
        [1, 1, 2, 2, 3, 3]
    """
    check_table(items, "items", ["set"])
    check_whole(raters=raters, per_set=per_set, seed=seed)
    if not 1 <= per_set <= raters:
        raise InputError(f"Cannot give each set to {per_set} of {raters} raters. Lower per_set.")
    rng = np.random.default_rng(seed)
    every_panel = None
    if math.comb(raters, per_set) <= _MAX_PANELS:
        every_panel = np.array(list(combinations(range(raters), per_set)))

    shared_sets = np.zeros((raters, raters))  # how many sets two raters share; the diagonal is each rater's load
    panel_of_set = {}
    for set_id in rng.permutation(items["set"].unique().tolist()).tolist():
        candidates = _draw_panels(shared_sets.diagonal(), per_set, rng) if every_panel is None else every_panel
        panel = _best_panel(candidates, shared_sets, rng)
        shared_sets[np.ix_(panel, panel)] += 1
        panel_of_set[set_id] = sorted((panel + 1).tolist())

    plan = items.assign(rater=items["set"].map(panel_of_set)).explode("rater").astype({"rater": int})
    return plan.sort_values("rater", kind="stable", ignore_index=True)


def _draw_panels(loads: np.ndarray, per_set: int, rng: np.random.Generator) -> np.ndarray:
    """Return random panels `[panel, member]` of the least loaded raters. Noise below 1 breaks the ties in load."""
    noisy_loads = loads + rng.random((_MAX_PANELS, len(loads)))  # [panel, rater]
    return noisy_loads.argsort(axis=1)[:, :per_set]


def _best_panel(candidates: np.ndarray, shared_sets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the row of `candidates` `[panel, member]` with the least load, then the least overlap, then by chance."""
    load = shared_sets.diagonal()[candidates].sum(axis=1)
    shared_by_members = shared_sets[candidates[:, :, None], candidates[:, None, :]]  # [panel, member, member]
    overlap = shared_by_members.sum(axis=(1, 2))
    chance = rng.random(len(candidates))
    best_first = np.lexsort((chance, overlap, load))  # lexsort sorts by its last key first
    return candidates[best_first[0]]
