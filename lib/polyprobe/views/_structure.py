"""The structural probe's UAS: Mareček's Figures 6 and 7."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from polyprobe._errors import InputError
from polyprobe.views import _theme


def _at(words: pd.DataFrame, layer: int) -> pd.DataFrame:
    if layer not in set(words.layer):
        raise InputError(f"Layer {layer} was not probed. Choose from {sorted(set(words.layer.tolist()))}.")
    return words[words.layer == layer].assign(right=lambda rows: 100.0 * (rows["head"] == rows.predicted))


def _title(number: int, subject: str, layer: int) -> str:
    return f"Figure {number}. UAS by {subject}, {_theme.layer_styles([layer])[layer][0]}"


def uas_by_length(words: pd.DataFrame, layer: int, source: str) -> go.Figure:
    """Figure 6, from `studies.structural_words`."""
    figure = _theme.panels(1, 1, [], 320)
    for targets, group in _at(words[words.length > 1], layer).groupby("targets"):
        lengths, name = group.groupby("length").right.agg(["mean", "size"]), f"{targets} target{'s' * (targets > 1)}"
        style = {"name": name, "legendgroup": name, "marker_color": _theme.colour(targets)}
        figure.add_scatter(x=lengths.index.tolist(), y=lengths["mean"].round(2).tolist(), mode="markers", **style)
        if len(lengths) > 1:
            line, ends = (
                np.polyfit(lengths.index, lengths["mean"], 1, w=np.sqrt(lengths["size"])),
                lengths.index[[0, -1]],
            )
            figure.add_scatter(
                x=ends.tolist(), y=np.polyval(line, ends).round(2).tolist(), mode="lines", showlegend=False, **style
            )
    figure.update_xaxes(title_text="sentence length (words)").update_yaxes(title_text="UAS (%)", rangemode="tozero")
    note = "Dots pool the words of sentences of one length, from 2; lines are least-squares fits, weighted by words."
    return _theme.finish(figure, _title(6, "sentence length", layer), source, note)


def uas_by_word_class(words: pd.DataFrame, layer: int, source: str) -> go.Figure:
    """Figure 7, from `studies.structural_words`."""
    models = _at(words, layer).groupby(["word_class", "targets", "model"]).right.mean().reset_index()
    classes = [name for name in ("open", "closed", "other") if name in set(models.word_class)]
    figure = _theme.panels(1, len(classes), [f"{name} class" for name in classes], 280)
    for column, name in enumerate(classes, 1):
        for targets, group in models[models.word_class == name].groupby("targets"):
            figure.add_box(
                x=group.targets.tolist(),
                y=group.right.round(2).tolist(),
                text=group.model.map(_theme.literal).tolist(),
                boxpoints="all",
                pointpos=0,
                marker_color=_theme.colour(targets),
                name="",
                showlegend=False,
                row=1,
                col=column,
            )
    figure.update_xaxes(title_text="target languages", tickvals=sorted(set(models.targets.tolist())))
    figure.update_yaxes(range=[0, min(102, models.right.max() + 8)]).update_yaxes(title_text="UAS (%)", col=1)
    note = (
        "Dots are single models; boxes give their median and quartiles. "
        "Classes are UD's, by the dependent's tag; other is punctuation, symbols and X."
    )
    return _theme.finish(figure, _title(7, "word class", layer), source, note)
