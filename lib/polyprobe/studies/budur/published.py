"""Figures printed in Budur et al. 2020. They are shown beside ours, and never enter a computation."""

import pandas as pd

from polyprobe.checks import check_whole
from polyprobe.errors import InputError

# Table 2: the tokens, the cased vocabulary and the uncased vocabulary in English, and then the same in Turkish.
_COUNTS = {
    ("SNLI", "train"): (5900366, 38565, 32696, 4298183, 78786, 66599),
    ("SNLI", "dev"): (120900, 6664, 6224, 88668, 11455, 10176),
    ("SNLI", "test"): (120776, 6811, 6340, 88533, 11547, 10259),
    ("MultiNLI", "train"): (6356136, 81937, 66082, 4397213, 216590, 187053),
    ("MultiNLI", "matched"): (161152, 14493, 12659, 112192, 27554, 24872),
    ("MultiNLI", "mismatched"): (170692, 12847, 11264, 119691, 26326, 23941),
}
_NLI_TR = ["model", "SNLI-TR dev", "SNLI-TR test", "MultiNLI-TR matched", "MultiNLI-TR mismatched"]
_XNLI = ["model", "MultiNLI-TR: dev", "MultiNLI-TR: test", "XNLI's translation: dev", "XNLI's translation: test"]
# By the table's number: its header, and then its rows.
_TABLES: dict[int, list] = {
    3: [
        ["fold", "quality", "sd", "annotation_level", "majority_level"],
        ["SNLI-TR train", 4.55, 0.78, 92.62, 98.67],
        ["SNLI-TR dev", 4.46, 0.90, 90.53, 95.33],
        ["SNLI-TR test", 4.45, 0.86, 87.87, 94.00],
        ["MultiNLI-TR train", 4.56, 0.80, 89.96, 96.22],
        ["MultiNLI-TR matched", 4.42, 0.86, 88.53, 95.33],
        ["MultiNLI-TR mismatched", 4.49, 0.82, 92.53, 98.00],
        ["All", 4.51, 0.82, 90.72, 96.73],
    ],
    4: [
        _NLI_TR,
        ["BERT-En", 81.83, 82.09, 69.98, 70.56],
        ["BERT-Multi", 85.37, 85.12, 75.97, 76.34],
        ["BERTurk", 87.28, 87.04, 79.58, 80.87],
    ],
    5: [
        _NLI_TR,
        ["No Parser", 76.50, 76.59, 58.24, 60.01],
        ["Zemberek", 76.47, 76.71, 59.01, 60.44],
        ["BOUN Parser", 76.64, 76.89, 59.99, 61.29],
        ["Turkish Morphology", 76.00, 76.36, 60.13, 62.00],
    ],
    6: [
        _XNLI,
        ["BERT-En", 66.99, 67.74, 65.66, 65.71],
        ["BERT-Multi", 73.82, 72.95, 71.61, 71.20],
        ["BERTurk", 76.75, 78.72, 76.43, 76.43],
    ],
    8: [
        ["model", "SNLI test", "MultiNLI matched", "MultiNLI mismatched"],
        ["BERT-En", 90.13, 83.16, 83.95],
        ["BERT-Multi", 89.02, 81.74, 82.13],
        ["BERTurk", 85.84, 75.16, 75.60],
    ],
    9: [
        _XNLI,
        ["BERT-En", 70.11, 70.11, 68.42, 67.70],
        ["BERT-Multi", 75.85, 74.79, 74.69, 73.77],
        ["BERTurk", 80.11, 79.52, 79.95, 78.40],
    ],
}


def published_counts() -> pd.DataFrame:
    """Table 2, with a row for each data set, fold and language."""
    rows = []
    for (dataset, fold), counts in _COUNTS.items():
        rows.append((dataset, fold, "en", *counts[:3]))
        rows.append((dataset, fold, "tr", *counts[3:]))
    figures = ["published_tokens", "published_cased", "published_uncased"]
    return pd.DataFrame(rows, columns=["dataset", "fold", "language", *figures]).astype(dict.fromkeys(figures, "Int64"))


def published(table: int) -> pd.DataFrame:
    """One of the tables of Budur et al. 2020, with the figures that the paper prints.

    Args:
        table: Its number in the paper: 3, 4, 5, 6, 8 or 9.

    Returns:
        A row for each model, or in Table 3 for each fold. Accuracies are in percent.

    Examples:
        >>> from polyprobe import studies
        >>> float(studies.published(4).set_index("model").loc["BERTurk", "SNLI-TR test"])
        87.04
    """
    check_whole(table=table)
    if table not in _TABLES:
        raise InputError(f"There is no published table {table} here. Choose from {list(_TABLES)}.")
    header, *rows = _TABLES[table]
    return pd.DataFrame(rows, columns=header)
