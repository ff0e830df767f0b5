"""Sum up people's ratings of a translation: Budur's Table 3, its agreement figures and Figure 3's data (§3.3).

A table of ratings has a row for each item and rater, with the columns `fold`, `item`, `rater`, `score`, `label` and
`gold`. The fold names the part of the data set, such as "SNLI dev". The score says how good the translation is, from 1
to 5. The label is the one that the rater gives the translated pair, or `broken` if it is too badly translated to judge.
Gold is the English pair's label. An item is a pair or a premise alone, which has a score but neither label.
"""

from typing import Any

import numpy as np
import pandas as pd

from polyprobe import stats
from polyprobe.checks import check_table
from polyprobe.errors import InputError
from polyprobe.nli.rating_design import TEXT_COLUMNS
from polyprobe.nli.rating_instructions import BROKEN, CHOICES, SCORES

_ANNOTATIONS = "translation_annotations"  # the field of NLI-TR 1.1's files that holds a pair's ratings
COMPLETE_PAIR = "a pair that all its raters have labelled"
WAITS_FOR = {
    "quality": "a score",
    "sd": "two scores",
    "annotation_level": "a label",
    "majority_level": COMPLETE_PAIR,
}


def released_ratings(pairs: pd.DataFrame, fold: str) -> pd.DataFrame:
    """Read the ratings that NLI-TR 1.1 released in its field `translation_annotations`.

    They score whole pairs, so premises have no scores of their own.

    Args:
        pairs: One file's pairs, from `data.read_nli`. Those with no annotations are passed over.
        fold: A name for the file, such as "SNLI dev".

    Returns:
        A row for each rated pair and rater: `fold`, `item`, `gold`, `premise_en`, `premise`, `hypothesis_en`,
        `hypothesis`, `rater`, `score` and `label`. A text that `pairs` lacks is missing.

    Raises:
        InputError: A pair's annotations do not hold a score from 1 to 5 and a known label for each annotator.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> notes = {"annotator_ids": [1, 4], "translation_scores": [5, 2], "annotator_labels": ["neutral", "broken"]}
        >>> pair = {"premise": "Hava soğuk.", "hypothesis": "Kar var.", "label": "neutral"}
        >>> pairs = pd.DataFrame([pair | {"translation_annotations": notes}])
        >>> nli.released_ratings(pairs, "dev")[["item", "rater", "score", "label"]]
            item  rater  score    label
        0  dev 1      1      5  neutral
        1  dev 1      4      2   broken
    """
    check_table(pairs, "pairs", ["premise", "hypothesis"], may_be_empty=True)
    rows = []
    if _ANNOTATIONS in pairs:
        is_rated = pairs[_ANNOTATIONS].map(lambda annotations: isinstance(annotations, dict) and len(annotations) > 0)
        for index, pair in pairs[is_rated].iterrows():
            number = index + 1
            texts = [pair.get(column) for column in TEXT_COLUMNS]
            for answer in _released_answers(pair[_ANNOTATIONS], fold, number):
                rows.append((fold, f"{fold} {number}", pair.label, *texts, *answer))
    return pd.DataFrame(rows, columns=["fold", "item", "gold", *TEXT_COLUMNS, "rater", "score", "label"])


def _released_answers(annotations: dict[str, Any], fold: str, number: int) -> list[tuple[int, int, str]]:
    """Return (rater, score, label) for each annotator of one pair. A field that is absent or null counts as empty."""
    raters = annotations.get("annotator_ids") or []
    scores = annotations.get("translation_scores") or []
    labels = annotations.get("annotator_labels") or []
    is_complete = len(raters) == len(scores) == len(labels)
    if not (is_complete and set(scores) <= set(SCORES) and set(labels) <= set(CHOICES)):
        raise InputError(
            f"{fold}, pair {number}: {_ANNOTATIONS} needs a score from 1 to 5 and a label for each annotator."
        )
    return list(zip(raters, scores, labels, strict=True))


def majority_labels(ratings: pd.DataFrame) -> pd.DataFrame:
    """Find the label that most raters gave each pair.

    A majority is more than half of the votes, such as three of five. A pair with no majority gets the label `broken`.

    Args:
        ratings: A row for each item and rater, as from `read_ratings` or `released_ratings`.

    Returns:
        A row for each pair that all its raters have labelled: its `fold`, `item`, `gold` and texts, the `majority`
        label, whether that is `consistent` with the gold label, and the mean `score`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> ratings = pd.DataFrame({"item": "a", "gold": "neutral", "score": [5, 4, 3]})
        >>> ratings["label"] = ["neutral", "neutral", "entailment"]
        >>> nli.majority_labels(ratings)
          item     gold majority  consistent  score
        0    a  neutral  neutral        True    4.0
    """
    check_table(ratings, "ratings", ["item", "gold", "score", "label"], may_be_empty=True)
    item_columns = [column for column in ("fold", "item", "gold", *TEXT_COLUMNS) if column in ratings]
    rows = []
    for _, votes in ratings.dropna(subset="gold").groupby("item", sort=False):
        if votes.label.notna().all():
            item = votes.iloc[0]
            counts = votes.label.value_counts()
            majority = counts.idxmax() if counts.max() > len(votes) / 2 else BROKEN
            rows.append((*item[item_columns], majority, majority == item.gold, votes.score.mean()))
    return pd.DataFrame(rows, columns=[*item_columns, "majority", "consistent", "score"])


def quality_table(ratings: pd.DataFrame) -> pd.DataFrame:
    """Make Table 3: how good the translations are, and how often they keep the gold label.

    Args:
        ratings: A row for each item and rater, as from `read_ratings` or `released_ratings`.

    Returns:
        A row for each `fold`, and a last row "All" that pools them, with these columns.

        - `quality` and `sd`: the mean and the standard deviation of the scores.
        - `annotation_level`: the percentage of single labels that equal the gold label. `broken` never does.
        - `majority_level`: the percentage of pairs whose majority label equals it.
        - `scores`, `labels` and `pairs`: how many of each those figures rest on.
        - `status`, only while raters have answers left to give: that the row is provisional, and what each of its
          missing figures waits for.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> ratings = pd.DataFrame({"fold": "dev", "item": "a", "gold": "neutral", "score": [5, 5, 5, 1]})
        >>> ratings["label"] = ["neutral", "neutral", "neutral", "broken"]
        >>> nli.quality_table(ratings)[["fold", "quality", "sd", "annotation_level", "majority_level"]]
          fold  quality   sd  annotation_level  majority_level
        0  dev      4.0  2.0              75.0           100.0
        1  All      4.0  2.0              75.0           100.0
    """
    check_table(ratings, "ratings", ["fold", "item", "gold", "score", "label"], may_be_empty=True)
    majorities = majority_labels(ratings)
    rows = []
    for fold in ratings.fold.unique():
        rows.append(_quality_row(fold, ratings[ratings.fold == fold], majorities[majorities.fold == fold]))
    rows.append(_quality_row("All", ratings, majorities))
    table = pd.DataFrame(rows)
    is_released = "origin" in ratings and (ratings.origin == "released").all()  # Nobody is at work on those.
    is_open = ratings.score.isna() | (ratings.gold.notna() & ratings.label.isna())
    if is_released or not is_open.any():
        return table
    return table.assign(status=[_provisional_status(row) for row in rows])


def _provisional_status(row: dict[str, Any]) -> str:
    waits = [
        f"{figure.replace('_', ' ')} waits for {need}" for figure, need in WAITS_FOR.items() if pd.isna(row[figure])
    ]
    return "; ".join(["provisional", *waits])


def _quality_row(fold: str, ratings: pd.DataFrame, majorities: pd.DataFrame) -> dict[str, Any]:
    votes = ratings.dropna(subset=["gold", "label"])
    return {
        "fold": fold,
        "quality": ratings.score.mean(),
        "sd": ratings.score.std(),
        "annotation_level": 100 * (votes.label == votes.gold).mean(),
        "majority_level": 100 * majorities.consistent.astype(float).mean(),
        "scores": ratings.score.count(),
        "labels": len(votes),
        "pairs": len(majorities),
    }


def agreement(ratings: pd.DataFrame) -> dict[str, float]:
    """Measure how well the raters agree. Each measure is 1 for perfect agreement, and near 0 for chance.

    Args:
        ratings: A row for each item and rater, as from `read_ratings` or `released_ratings`.

    Returns:
        Five measures by name.

        - `ICC(1,1)` and `ICC(1,k)`: the one-way intraclass correlation of a single score, and of an item's mean score.
        - `alpha, scores`: Krippendorff's ordinal alpha of the scores.
        - `alpha, labels`: the nominal alpha of the labels.
        - `alpha, majority against gold`: the nominal alpha between the majority label and the gold label.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> gold = ["neutral", "neutral", "entailment", "entailment"]
        >>> ratings = pd.DataFrame({"item": list("aabb"), "rater": [1, 2, 1, 2], "gold": gold, "label": gold})
        >>> ratings["score"] = [5, 4, 2, 1]
        >>> measures = nli.agreement(ratings)
        >>> print(f"{measures['ICC(1,1)']:.3f}, {measures['alpha, labels']:.3f}")  # (9 - 0.5) / (9 + 0.5), and 1
        0.895, 1.000
    """
    check_table(ratings, "ratings", ["item", "gold", "score", "label"], may_be_empty=True)
    scores = ratings.pivot(index="item", columns="rater", values="score")
    labels = ratings.pivot(index="item", columns="rater", values="label")
    correlations = stats.icc(scores)
    majority_and_gold = majority_labels(ratings)[["majority", "gold"]]
    return {
        "ICC(1,1)": correlations["ICC(1,1)"],
        "ICC(1,k)": correlations["ICC(1,k)"],
        "alpha, scores": stats.krippendorff_alpha(scores, "ordinal"),
        "alpha, labels": stats.krippendorff_alpha(labels, "nominal"),
        "alpha, majority against gold": stats.krippendorff_alpha(majority_and_gold, "nominal"),
    }


def simulate_ratings(plan: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Fill an `assign_raters` plan with random answers that ignore the text, to show the method without raters.

    Each item gets a hidden quality, mostly near 5, and a score is that quality plus noise. A rater gives the gold
    label, or else guesses one, and guesses more often at an item of poor quality. The constants are arbitrary.
    """
    rng = np.random.default_rng(seed)
    item_of_row, items = pd.factorize(plan["item"])
    item_quality = 5.2 - rng.exponential(scale=0.9, size=len(items))
    quality = item_quality[item_of_row]

    chance_of_guessing = np.where(quality < 3, 0.7, 0.1)
    is_guess = rng.random(len(plan)) < chance_of_guessing
    guesses = rng.choice(CHOICES, size=len(plan))
    is_premise = plan.gold.isna()
    labels = plan.gold.astype(object).where(~is_guess | is_premise, other=guesses)

    noise = rng.normal(loc=0, scale=0.6, size=len(plan))
    scores = (quality + noise).round().clip(min(SCORES), max(SCORES))
    return plan.assign(score=scores, label=labels)
