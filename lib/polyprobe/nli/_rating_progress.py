"""While ratings are coming in: who has what left, and what each missing figure waits for."""

import pandas as pd

from polyprobe.checks import check_table
from polyprobe.nli.quality import COMPLETE_PAIR, WAITS_FOR, agreement, majority_labels, quality_table


def rating_progress(ratings: pd.DataFrame) -> pd.DataFrame:
    """Count what each rater has still to do.

    Args:
        ratings: A row for each item and rater, as from `read_ratings`.

    Returns:
        A row for each `rater`, with that rater's `items`, `scores_left` and `labels_left`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> ratings = pd.DataFrame({"rater": [1, 2], "gold": "neutral", "score": [5, None], "label": None})
        >>> nli.rating_progress(ratings)
           rater  items  scores_left  labels_left
        0      1      1            0            1
        1      2      1            1            1
    """
    check_table(ratings, "ratings", ["rater", "gold", "score", "label"], may_be_empty=True)
    left = pd.DataFrame(
        {
            "rater": ratings.rater,
            "items": 1,
            "scores_left": ratings.score.isna(),
            "labels_left": ratings.gold.notna() & ratings.label.isna(),
        }
    )
    return left.groupby("rater", as_index=False).sum()


def missing_figures(ratings: pd.DataFrame) -> pd.DataFrame:
    """Say what each missing figure of `quality_table` and `agreement` waits for.

    Args:
        ratings: A row for each item and rater, as from `read_ratings`.

    Returns:
        A row for each missing `figure`, with the `folds` that lack it and what it `waits_for`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> ratings = pd.DataFrame({"fold": "dev", "item": "a", "rater": [1, 2], "gold": "neutral", "label": None})
        >>> nli.missing_figures(ratings.assign(score=[5, None])).head(2)
                     figure     folds   waits_for
        0                sd  dev, All  two scores
        1  annotation_level  dev, All     a label
    """
    check_table(ratings, "ratings", ["item", "rater", "score", "label"], may_be_empty=True)
    rows = []
    table = quality_table(ratings)
    for figure, need in WAITS_FOR.items():
        folds = table.fold[table[figure].isna()]
        if len(folds):
            rows.append((figure, ", ".join(map(str, folds)), need))
    for figure, value in agreement(ratings).items():
        if pd.isna(value):
            rows.append((figure, "All", _agreement_waits_for(figure, ratings)))
    return pd.DataFrame(rows, columns=["figure", "folds", "waits_for"])


def _agreement_waits_for(figure: str, ratings: pd.DataFrame) -> str:
    if figure == "alpha, majority against gold":
        return COMPLETE_PAIR if majority_labels(ratings).empty else "finished pairs with different labels"
    part = "label" if figure == "alpha, labels" else "score"
    items_with_two_answers = (ratings.groupby("item")[part].count() >= 2).sum()
    if items_with_two_answers < 2:
        return f"two items that each have a {part} from two raters"
    return f"items whose {part}s differ"
