"""From a self-attention head to the phrases that it proposes: Eq. 1 and 2 of Mareček §4.2.

A head's weights are a matrix A [row, column]: token `row` gives the weight A[row, column] to token `column`.

- Eq. 1 sharpens the head. Each row keeps only its largest weight, which we call its peak.
- Eq. 2 reads phrases off the peaks, and weighs each phrase by the mean of its rows' peaks.

Eq. 2 can be read in two ways. The paper's prose makes a phrase of each run of neighbouring rows that peak in the same
column (`runs`). The formula as printed gives a weight to every span, wherever its rows point (`literal`).

`sharpen` and `attention_phrases` do this for a user. `find_peaks` and `PHRASE_READINGS` do it for many heads at once,
which is how `self_attention` scores a model.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polyprobe.checks import check_text
from polyprobe.data.phrase_trees import Span
from polyprobe.encoders.arrays import as_array
from polyprobe.errors import InputError, suggest
from polyprobe.probes.gold_trees import checked_weights


class Peaks(NamedTuple):
    """All that Eq. 1 keeps of some heads."""

    column: np.ndarray  # [head, row]: where the row's largest weight is
    weight: np.ndarray  # [head, row]: that weight


class Phrases(NamedTuple):
    """The phrases of some heads, one head after another. Each array is [phrase]."""

    head: np.ndarray
    first: np.ndarray  # the phrase's first token
    last: np.ndarray  # its last token, inclusive
    weight: np.ndarray


def sharpen(weights: ArrayLike) -> np.ndarray:
    """Keep each row's largest weight and set the others to 0 (Mareček Eq. 1).

    Of equal weights, the first is kept. Rows are not scaled to sum to 1 again.

    Args:
        weights: Attention `[..., row, column]`, for one head or for several.

    Returns:
        An array of the same shape.

    Examples:
        >>> from polyprobe import probes
        >>> probes.sharpen([[0.2, 0.7, 0.1], [0.4, 0.2, 0.4]]).tolist()
        [[0.0, 0.7, 0.0], [0.4, 0.0, 0.0]]
    """
    matrix = as_array(weights)
    if matrix.ndim == 0 or matrix.shape[-1] == 0:
        raise InputError(f"The weights have the shape {matrix.shape}. Give rows of weights.")
    columns = np.arange(matrix.shape[-1])
    is_peak = columns == matrix.argmax(axis=-1, keepdims=True)
    return np.where(is_peak, matrix, 0)


def find_peaks(weights: np.ndarray) -> Peaks:
    """Eq. 1 on weights [head, row, column], without writing out the zeros."""
    column = weights.argmax(axis=-1)
    weight = np.take_along_axis(weights, column[..., None], axis=-1)[..., 0]
    return Peaks(column, weight)


def _run_phrases(peaks: Peaks) -> Phrases:
    """Eq. 2 as the prose has it: a phrase is a maximal run of two or more rows that peak in the same column.

    For example, rows that peak in the columns 1 1 1 0 4 4 give the phrases (0, 2) and (4, 5). To need no loop, the
    rows of all heads are laid end to end, and `starts` counts along that line.
    """
    token_count = peaks.column.shape[1]
    # A run starts wherever the column changes. No column is -1, so a run also starts at each head's first row.
    starts = np.flatnonzero(np.diff(peaks.column, prepend=-1))
    lengths = np.diff(starts, append=peaks.column.size)
    mean_peaks = np.add.reduceat(peaks.weight.ravel(), starts) / lengths  # reduceat sums from each start to the next
    head, first = np.divmod(starts, token_count)
    last = first + lengths - 1
    is_phrase = lengths > 1
    return Phrases(head[is_phrase], first[is_phrase], last[is_phrase], mean_peaks[is_phrase])


def _literal_phrases(peaks: Peaks) -> Phrases:
    """Eq. 2 as printed: every span of two or more rows is a phrase, so all heads have the same spans."""
    head_count, token_count = peaks.weight.shape
    first, last = np.triu_indices(token_count, k=1)  # [span]
    # sum_before[head, i] adds up the peaks of the rows before row i, so the sum over a span is a difference of two.
    sum_before = np.hstack([np.zeros((head_count, 1)), peaks.weight.cumsum(axis=-1)])
    mean_peaks = (sum_before[:, last + 1] - sum_before[:, first]) / (last - first + 1)  # [head, span]
    return Phrases(
        head=np.repeat(np.arange(head_count), len(first)),
        first=np.tile(first, head_count),
        last=np.tile(last, head_count),
        weight=mean_peaks.ravel(),
    )


PHRASE_READINGS = {"runs": _run_phrases, "literal": _literal_phrases}


def attention_phrases(weights: ArrayLike, reading: str = "runs") -> dict[Span, float]:
    """Find the phrases that one self-attention head proposes, with their weights (Mareček Eq. 1 and 2).

    The weight of the phrase from token a to token b is the mean, over the rows a to b, of each row's largest weight.

    Args:
        weights: One head's attention, `[row, column]`, with a row and a column for each token.
        reading: With `"runs"`, a phrase is a maximal run of rows whose largest weight is in the same column, as the
            paper's prose says. With `"literal"`, every span is a phrase, as in the printed formula.

    Returns:
        The weight of each phrase `(first, last)` of two or more tokens, counted from 0 and inclusive.

    Raises:
        InputError: If `weights` is not a square matrix of finite numbers, or `reading` is unknown.

    Examples:
        Rows 0 and 1 both point at column 1, with the weights 1 and 0.5.

        >>> from polyprobe import probes
        >>> probes.attention_phrases([[0.0, 1.0, 0.0], [0.25, 0.5, 0.25], [0.0, 0.0, 1.0]])
        {(0, 1): 0.75}
    """
    check_text(reading=reading)
    if reading not in PHRASE_READINGS:
        raise InputError(f"There is no reading '{reading}'. {suggest(reading, PHRASE_READINGS)}")
    one_head = checked_weights(weights, "[row, column]", square=True)[None]
    phrases = PHRASE_READINGS[reading](find_peaks(one_head))
    spans = zip(phrases.first.tolist(), phrases.last.tolist(), strict=True)
    return dict(zip(spans, phrases.weight.tolist(), strict=True))
