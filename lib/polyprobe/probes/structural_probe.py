"""The structural probe (Mareček §4.4): is a sentence's dependency tree laid out in the geometry of its word states?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from polyprobe.checks import check_whole
from polyprobe.data.sentence import Sentence
from polyprobe.encoders.protocol import Encoder, Layers
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.model_controls import measure
from polyprobe.probes.probe import checked_fitting
from polyprobe.probes.settings import StructuralProbe
from polyprobe.probes.states import States
from polyprobe.probes.task import FOLD, tree_task
from polyprobe.probes.tree_metrics import check_tags


def structural(
    encoder: Encoder | States,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    test: Sequence[Sentence],
    layers: Layers = None,
    rank: int = 128,
    *,
    controls: bool = False,
    folds: int | None = None,
    seed: int = 1,
    device: str = "auto",
    **probe: Any,
) -> pd.DataFrame:
    """Measure how well dependency trees can be read off each layer's word states (Mareček §4.4).

    Hewitt and Manning's two probes are fitted to each layer. One learns a matrix B for which ‖B (hᵢ − hⱼ)‖² is the
    number of edges between words i and j. The other learns a B for which ‖B hᵢ‖² is the depth of word i. By default,
    the states h are first scaled by their median norm in train.

    Args:
        encoder: The model to probe.
        train: The sentences, with their trees, that the probes are fitted to.
        dev: The sentences whose loss decides when training stops.
        test: The sentences that are scored.
        layers: One layer or several. By default, all of them.
        rank: The number of rows of B.
        controls: Whether to add `layer_0` and `untrained`, as `words` describes them. They double the time.
        folds: Pools the three splits, and cross-validates in this many folds, so that every sentence is scored once.
        seed: Fixes the initial B and the batches.
        device: Where the probes are fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **probe: Keys of a profile's `structural.probe`: `batch_size`, `max_epochs`, `learning_rate`, `punctuation`,
            `precision` and `scale`. `scale="none"` takes the states as they are, as the authors do.

    Returns:
        A row per `layer`, with these columns and a record of the settings. Shares run from 0 to 1. Do not compare
        `uuas` with `uas`: the first is undirected and leaves punctuation out, and the second does neither.

        - `uuas`: the share of gold edges that are in the minimum spanning tree of the predicted distances
        - `low`, `high`: its 95% interval, from resampling the sentences
        - `best`: whether this is the layer with the highest `dev_uuas`
        - `uas`, `uas_without_punctuation`: the share of words that get the right head from `directed_tree`
        - `root_accuracy`: the share of sentences whose shallowest word, punctuation aside, is the root
        - `distance_spearman`, `depth_spearman`: rank correlations with the gold values, in sentences of 5 to 50 words
        - `chain_uuas`: the `uuas` of joining each word to the next, which is the baseline to beat
        - `edges`, `words`: the numbers of edges behind `uuas` and of words behind `uas`
        - `set_apart`: the test words that would have shared a subword in the text as written. Each gets its own.
        - `overlap`: the test sentences that are also in train or dev. Any gives a `warning`, which is also raised.
        - `final_norm`: whether the layer's states have passed the model's final norm

    Raises:
        InputError: If a split is empty, or the test sentences lack the tags that the `punctuation` rule needs.

    Examples:
        One sentence stands in for all three splits here. Use different sentences for a real measurement.

        >>> import numpy as np
        >>> from polyprobe import data, encoders, probes
        >>> treebank = [data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])]
        >>> encoder = encoders.from_arrays([["Old", "clocks", "tick"]], [np.eye(3)])
        >>> scores = probes.structural(encoder, treebank, treebank, treebank, rank=2, max_epochs=1)
        >>> scores[["layer", "chain_uuas", "edges", "words"]]
           layer  chain_uuas  edges  words
        0      1         1.0      2      3
    """
    fitting = checked_fitting(StructuralProbe, {"rank": rank, **probe}, seed, device)
    task = tree_task(train=train, dev=dev, test=test)
    check_tags(task.split("test").each_sentence(), fitting.settings.punctuation)  # now, and not after the slow training
    if folds is not None:
        check_whole(folds=folds)
        task = replace(task, rows=task.rows.assign(**{FOLD: task.rows.example % folds}))
    return measure(TreeProbe, encoder, task, layers, fitting, controls)


def tree_probe(
    encoder: Encoder | States,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    layers: Layers = None,
    rank: int = 128,
    *,
    seed: int = 1,
    device: str = "auto",
    **probe: Any,
) -> TreeProbe:
    """Fit the same probes as `structural`, and return them in place of their scores.

    Args:
        encoder: The model to probe.
        train: The sentences, with their trees, that the probes are fitted to.
        dev: The sentences whose loss decides when training stops.
        layers: One layer or several. By default, all of them.
        rank: The number of rows of each probe's matrix.
        seed: Fixes the initial matrices and the batches.
        device: Where the probes are fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **probe: Keys of a profile's `structural.probe`, as for `structural`.

    Returns:
        The fitted probes. They `score` any treebank, `parse` any sentence, and go into `views.tree_explorer`.

    Examples:
        >>> import numpy as np
        >>> from polyprobe import data, encoders, probes
        >>> treebank = [data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])]
        >>> encoder = encoders.from_arrays([["Old", "clocks", "tick"]], [np.eye(3)])
        >>> probes.tree_probe(encoder, treebank, treebank, rank=2, max_epochs=1).layers
        (1,)
    """
    fitting = checked_fitting(StructuralProbe, {"rank": rank, **probe}, seed, device)
    return TreeProbe.fit(encoder, tree_task(train=train), tree_task(dev=dev), layers, fitting)
