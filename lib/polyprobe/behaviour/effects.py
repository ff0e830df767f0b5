"""What edits do to a model's choices on minimal pairs, beside random edits and beside the harm to its loss."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.behaviour._queries import Text, loss_queries, open_model, scored_tokens
from polyprobe.behaviour.fitting import NothingToErase, fit_edits, silence
from polyprobe.behaviour.scores import score_pairs, texts_of_pairs
from polyprobe.checks import check_choice, check_whole, checked_list
from polyprobe.encoders.editing import Sites, check_edit
from polyprobe.encoders.edits import SUBJECT, Edit
from polyprobe.encoders.language_model import TRANSLATION, LanguageModel
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers
from polyprobe.errors import InputError, warn
from polyprobe.probes.intervals import balanced, difference_in_accuracy
from polyprobe.probes.states import States

_LOSS_SENTENCES = 50  # The loss is measured on the good sentences of so many pairs, evenly spread.
_RANDOM_MEASURES = ("change", "low", "high", "margin_change", "loss_change")  # those that random edits get too


def effect(
    encoder: Encoder,
    edits: Edit | Iterable[Edit],
    pairs: pd.DataFrame,
    method: str | None = None,
    *,
    controls: int = 3,
    seed: int = 1,
) -> pd.DataFrame:
    """Apply each edit alone, and measure how the model's accuracy on the pairs changes.

    Any large edit may confuse a model. So each stands beside random edits, which move the same states just as far in
    as many directions, or silence as many other heads of the same layers.

    Args:
        encoder: As for `minimal_pairs`.
        edits: One edit or several.
        pairs: As for `minimal_pairs`. If they have a `value`, each value has the same weight, as in `accuracy`.
        method: As for `minimal_pairs`.
        controls: The number of random edits for each edit. With 0, their columns are NaN.
        seed: It decides the random edits.

    Returns:
        A row for each edit, with its `layer` and its kind as `edit`. Shares run from 0 to 1.

        - `accuracy`, and that of the `unedited` model
        - `change`: their difference, with its paired 95% interval `low` to `high`, and `p`
        - `margin_change`: the mean change of the good score minus the bad one, in nats. It shows smaller effects.
        - `loss_change`: the rise of the model's ordinary `loss`, in nats for each token of up to 50 good sentences
        - `random_change`, from `random_low` to `random_high`; `random_margin_change`; `random_loss_change`: the same
          for the mean of the random edits
        - `beyond_random`: `change` minus `random_change`, with the interval `beyond_low` to `beyond_high`
        - `method`, the number of `pairs`, and the `words` that were edited

    Raises:
        InputError: If an edit does not fit the model, or as for `minimal_pairs`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import behaviour, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> pairs = pd.DataFrame({"good": ["The dog sleeps."], "bad": ["Sleeps. dog The"]})
        >>> behaviour.effect(bert, behaviour.silence([(2, 1)]), pairs)[["layer", "edit", "unedited"]]
           layer     edit  unedited
        0      2  silence       1.0
    """
    listed = [edits] if isinstance(edits, Edit) else checked_list(edits, Edit, "edits", "edits")
    check_whole(controls=controls, seed=seed)
    if not listed or controls < 0 or seed < 0:
        raise InputError("Give at least one edit, and numbers from 0 on for `controls` and `seed`.")
    texts = texts_of_pairs(pairs)
    model, method = open_model(encoder, method)
    sites = model.encoder.sites
    for edit in listed:
        check_edit(edit, sites, model.encoder.name)

    rng = np.random.default_rng(seed)
    randoms = [_random_edits(edit, controls, sites, rng) for edit in listed]
    all_edits = [*listed, *(control for of_edit in randoms for control in of_edit)]
    scores = score_pairs(model, texts, method, all_edits)
    margins = scores.good - scores.bad  # [1 + edit, pair]
    losses = _losses(model, [good for good, _ in texts], all_edits)  # [1 + edit]

    rows = []
    first_control = 1 + len(listed)
    for place, (edit, of_edit) in enumerate(zip(listed, randoms, strict=True), start=1):
        places = list(range(first_control, first_control + len(of_edit)))
        first_control += len(of_edit)
        row = {"layer": edit.heads[0][0] if edit.layer is None else edit.layer, "edit": edit.kind}
        row |= _changes([place], margins, losses, pairs)
        row |= _beside_random(place, places, margins, losses, pairs)
        words = "all" if edit.words is None else str(edit.words)
        rows.append(row | {"loss": losses[0], "method": method, "pairs": len(pairs), "words": words})
    return pd.DataFrame(rows)


def use(
    encoder: Encoder,
    task: pd.DataFrame,
    pairs: pd.DataFrame,
    layers: Layers = None,
    method: str | None = None,
    *,
    words: str | None = None,
    controls: int = 3,
    seed: int = 1,
) -> pd.DataFrame:
    """Measure in which layers a model uses a word task's label, by erasing and flipping it in each.

    A model uses the label in a layer if the edit lowers its accuracy on the pairs, and random edits do not. Erasing
    often shows little, since the model can find the label again from other words.

    Args:
        encoder: As for `minimal_pairs`.
        task: A word task, such as the Number of nouns. The edits are fitted to its train rows, so take those from
            other sentences than the pairs. For a translator, its words are in the source language.
        pairs: As for `minimal_pairs`.
        layers: One layer or several. By default, all of them.
        method: As for `minimal_pairs`.
        words: Which words are edited: the "subject", or "all". By default, the subject if the pairs say where it
            stands. A translator's source is edited as a whole.
        controls: The number of random edits for each edit.
        seed: It decides the random edits.

    Returns:
        The table of `effect`, with up to three rows for each `layer`. Their `edit` is "erase", "flip" and "random".
        Only a task of two labels has a flip. The row "random" is the mean of the random edits of the flip, or else of
        the erasure.

    Raises:
        InputError: If the task has fewer than two labels, or as for `effect`.

    Examples:
        >>> from polyprobe import behaviour, data, studies
        >>> study = studies.load("quick")
        >>> splits = studies.language_sentences(study, "en")
        >>> task = data.word_task("Number", splits["train"])
        >>> pairs = data.agreement_pairs(splits["test"], lexicon=splits["train"])
        >>> behaviour.use(studies.your_model(study).encoder, task, pairs, layers=1).edit.tolist()
        ['erase', 'flip', 'random']
    """
    texts_of_pairs(pairs)  # A fault in any argument is refused before the slow work.
    model, method = open_model(encoder, method)
    _ = model.encoder.sites
    if words is None:
        words = SUBJECT if "subject_start" in pairs and model.kind != TRANSLATION else "all"
    check_choice(words, (SUBJECT, "all"), "words")
    edits = edits_by_layer(States(encoder, layers), task)
    if words == SUBJECT:
        edits = [edit.only(SUBJECT) for edit in edits]
    return with_random_rows(effect(encoder, edits, pairs, method, controls=controls, seed=seed))


def edits_by_layer(states: States, task: pd.DataFrame) -> list[Edit]:
    """The erasure and any flip of each layer. Where the labels' mean states are equal, there is neither."""
    edits: list[Edit] = []
    for layer in states.layers:
        try:
            edits += fit_edits(states, task, layer).values()
        except NothingToErase as error:
            if layer == states.layers[-1] and not edits:
                raise
            warn(f"{error} It is left out.")
    return edits


def with_random_rows(effects: pd.DataFrame) -> pd.DataFrame:
    """Give the random edits of each layer's longest edit a row of their own."""
    longest = effects[effects.edit.isin(["erase", "flip"])].drop_duplicates("layer", keep="last")
    longest = longest.dropna(subset="random_change")
    measures = {name: longest[f"random_{name}"] for name in _RANDOM_MEASURES}
    shared = longest[["layer", "unedited", "loss", "method", "pairs", "words"]]
    randoms = shared.assign(edit="random", accuracy=longest.unedited + longest.random_change, **measures)
    return pd.concat([effects, randoms]).sort_values("layer", kind="stable", ignore_index=True)


def head_effects(
    encoder: Encoder, pairs: pd.DataFrame, layers: Layers = None, method: str | None = None
) -> pd.DataFrame:
    """Silence each self-attention head in turn. Each head's controls are the other rows.

    Heads can stand in for each other, so one that changes nothing alone may still matter. To silence several together,
    give `silence` to `effect`.

    Args:
        encoder: As for `minimal_pairs`.
        pairs: As for `minimal_pairs`.
        layers: One block or several, counted from 1. By default, all of them.
        method: As for `minimal_pairs`.

    Returns:
        A row for each `layer` and `head`, with the columns of `effect` but those of the random edits. The intervals
        are not corrected for the number of heads.

    Raises:
        InputError: If the heads of this family of models cannot be silenced.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import behaviour, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> pairs = pd.DataFrame({"good": ["The dog sleeps."], "bad": ["Sleeps. dog The"]})
        >>> behaviour.head_effects(bert, pairs)[["layer", "head"]].to_numpy().tolist()
        [[1, 1], [1, 2], [2, 1], [2, 2]]
    """
    model, method = open_model(encoder, method)
    blocks = [layer for layer in chosen_layers(encoder, layers) if layer != 0]
    if not blocks:
        raise InputError("Layer 0 is the embeddings, which have no heads. Give layers from 1 on.")
    head_count = max(1, model.encoder.sites.head_count)  # `effect` refuses a model that has none.
    heads = [(layer, head) for layer in blocks for head in range(1, head_count + 1)]
    table = effect(encoder, [silence([head]) for head in heads], pairs, method, controls=0)
    table.insert(1, "head", [head for _, head in heads])
    return table.drop(columns=table.filter(regex="^(random|beyond)_").columns)


def _random_edits(edit: Edit, count: int, sites: Sites, rng: np.random.Generator) -> list[Edit]:
    if not edit.heads:
        return [edit.random(int(seed)) for seed in rng.integers(2**31, size=count)]
    heads_by_layer = Counter(layer for layer, _ in edit.heads)
    if 2 * max(heads_by_layer.values()) > sites.head_count:  # There are too few other heads.
        return []
    controls = []
    for _ in range(count):
        heads = []
        for layer, head_count in heads_by_layer.items():
            others = [head for head in range(1, sites.head_count + 1) if (layer, head) not in edit.heads]
            heads += [(layer, int(head)) for head in rng.choice(others, head_count, replace=False)]
        controls.append(replace(edit, heads=tuple(heads)))
    return controls


def _losses(model: LanguageModel, sentences: list[Text], edits: Sequence[Edit]) -> np.ndarray:
    """The mean of −log p over the scored tokens, `[1 + edit]`."""
    places = np.linspace(0, len(sentences) - 1, min(len(sentences), _LOSS_SENTENCES)).round().astype(int)
    items = ([loss_queries(model, sentences[place])] for place in places)
    return -np.concatenate([tokens for [tokens] in scored_tokens(model, items, edits)], axis=1).mean(axis=1)


def _changes(places: list[int], margins: np.ndarray, losses: np.ndarray, pairs: pd.DataFrame) -> dict[str, Any]:
    """The mean of the edits in these places, against the unedited model in place 0."""
    before = margins[:1] > 0
    after = margins[places] > 0
    estimate = difference_in_accuracy(after, before, pairs.good, pairs)
    return {
        "accuracy": balanced(after, pairs).mean(),
        "change": estimate.effect,
        "low": estimate.low,
        "high": estimate.high,
        "p": estimate.p,
        "unedited": balanced(before, pairs).mean(),
        "margin_change": balanced(margins[places] - margins[0], pairs).mean(),
        "loss_change": losses[places].mean() - losses[0],
    }


def _beside_random(
    place: int, control_places: list[int], margins: np.ndarray, losses: np.ndarray, pairs: pd.DataFrame
) -> dict[str, float]:
    names = [*(f"random_{name}" for name in _RANDOM_MEASURES), "beyond_random", "beyond_low", "beyond_high"]
    if not control_places:
        return dict.fromkeys(names, np.nan)
    of_controls = _changes(control_places, margins, losses, pairs)
    beyond = difference_in_accuracy(margins[[place]] > 0, margins[control_places] > 0, pairs.good, pairs)
    values = [*(of_controls[name] for name in _RANDOM_MEASURES), beyond.effect, beyond.low, beyond.high]
    return dict(zip(names, values, strict=True))
