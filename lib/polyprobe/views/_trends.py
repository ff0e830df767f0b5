"""Measures against the number of target languages: Mareček's Figures 4, 5 and 8."""

import math
from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from polyprobe.views import _theme

Styles = Mapping[int, tuple[str, str]]
_DOTS = "Dots are single models; lines join their means."
_TARGETS = {"phrases": "phrases of several words", "subwords": "spans inside one word", "dependencies": "dependencies"}


def _series(
    figure: go.Figure, frame: pd.DataFrame, by: str, value: pd.Series, styles: Styles, row: int, column: int
) -> None:
    """A line per value of `by`, through the mean of its models at each number of targets."""
    shown = {trace.legendgroup for trace in figure.data}
    for key, group in frame.assign(value=value).groupby(by):
        name, colour = styles[key]
        means = group.groupby("targets").value.mean()
        line = {"mode": "lines", "line": {"color": colour, "width": 2}, "showlegend": name not in shown}
        figure.add_scatter(
            x=means.index.tolist(), y=means.round(2).tolist(), name=name, legendgroup=name, row=row, col=column, **line
        )
        figure.add_scatter(
            x=group.targets.tolist(),
            y=group.value.round(2).tolist(),
            text=group.model.map(_theme.literal).tolist(),
            mode="markers",
            marker={"color": colour, "size": 5},
            name=name,
            legendgroup=name,
            showlegend=False,
            row=row,
            col=column,
        )
    figure.update_xaxes(tickvals=sorted(set(frame.targets.tolist())), row=row, col=column)


def _levels(figure: go.Figure, controls: pd.DataFrame, column: str, targets: pd.Series, **place: int) -> None:
    for name, level in controls.groupby("control", sort=False)[column].mean().dropna().items():
        _theme.control(figure, str(name), targets.tolist(), 100 * level, **place)


def probing_accuracy(
    scores: pd.DataFrame, tasks: pd.DataFrame, source: str, controls: pd.DataFrame | None = None
) -> go.Figure:
    """Figure 4, from `studies.probing_scores`, `studies.probing_tasks` and `studies.probing_controls`."""
    controls = scores[:0].assign(control="") if controls is None else controls
    names, rows = list(tasks.task), math.ceil(len(tasks) / 2)
    titles = [f"{name}: {kind}" for name in names for kind in ("Bridge", "Transformer")]
    figure = _theme.panels(rows, 4, titles, 140)
    figure.for_each_annotation(lambda title: title.update(text=title.text.replace(": ", "<br>"), font_size=11))
    solved = _theme.nearly_solved(controls)
    for number, heading in enumerate(figure.layout.annotations):
        heading.text += _theme.under_heading(solved.get(names[number // 2]))
    bridge, transformer = scores[scores.bridge_heads > 0], scores[scores.bridge_heads == 0]
    sides = (
        (bridge, "bridge_heads", _theme.bridge_styles(bridge.bridge_heads)),
        (transformer, "layer", _theme.layer_styles(transformer.layer)),
    )
    for index, name in enumerate(names):
        both, beside = scores[scores.task == name], controls[controls.task == name]
        values = 100 * pd.concat([both.accuracy, both.majority, beside.accuracy])
        for side, (frame, by, styles) in enumerate(sides):
            row, column, part = index // 2 + 1, 2 * (index % 2) + side + 1, frame[frame.task == name]
            if part.empty:
                _theme.blank(figure, "not run", row, column)
                continue
            _series(figure, part, by, 100 * part.accuracy, styles, row, column)
            _theme.control(
                figure, "majority class", part.targets.tolist(), 100 * part.majority.iloc[0], row=row, col=column
            )
            _levels(
                figure,
                beside[(beside.bridge_heads > 0) == (by == "bridge_heads")],
                "accuracy",
                part.targets,
                row=row,
                col=column,
            )
            figure.update_yaxes(range=[values.min() - 3, values.max() + 3], row=row, col=column)
    figure.update_yaxes(title_text="accuracy (%)", col=1).update_xaxes(title_text="target languages", row=rows)
    note = f"{_DOTS} Broken lines are controls; an untrained Transformer counts with its top layer. "
    note += f"A task's two panels share their axis.{_theme.scale_note(scores)}"
    if solved:
        note += " A task that is nearly solved without a model is in no mean over tasks."
    return _theme.finish(figure, "Figure 4. Probing tasks by number of target languages", source, note)


def precision_recall(scores: pd.DataFrame, title: str, source: str, controls: pd.DataFrame | None = None) -> go.Figure:
    """Figure 5, from `studies.attention_by_layer` or `studies.bridge_scores`, and `studies.attention_controls`."""
    by = "layer" if "layer" in scores else "bridge_heads"
    styles = _theme.layer_styles(scores.layer) if by == "layer" else _theme.bridge_styles(scores.bridge_heads)
    groups = list(scores.groupby(["trees", "target"], sort=False))
    titles = [f"{_TARGETS[target]} ({trees})" for (trees, target), _ in groups for _ in range(2)]
    figure = _theme.panels(len(groups), 2, titles, 150)
    for row, ((trees, target), part) in enumerate(groups, 1):
        for column, measure in enumerate(("precision", "recall"), 1):
            if part[measure].isna().all():
                _theme.blank(figure, f"no {measure}: no such spans", row, column)
                continue
            _series(figure, part, by, 100 * part[measure], styles, row, column)
            if controls is not None:
                beside = controls[(controls.trees == trees) & (controls.target == target)]
                _levels(figure, beside, measure, part.targets, row=row, col=column)
            figure.update_yaxes(title_text=f"{measure} (%)", rangemode="tozero", row=row, col=column)
    figure.update_xaxes(title_text="target languages", row=len(groups))
    readings = f" Readings: {', '.join(scores.reading.unique())}." if "reading" in scores else ""
    if "whole_sentence" in scores:
        readings += f" The whole sentence {'counts as a' if scores.whole_sentence.any() else 'is no'} phrase."
    if controls is not None:
        readings += " Broken lines are controls."
        if "over" in controls:
            readings += f" Their trees and heads are built over {controls.over.dropna().iloc[0]}."
        if by == "layer":
            readings += " A tree's recall is that of all its spans, and a layer's the mean of its heads'."
            readings += " The two neighbour heads score alike, since an edge counts in both directions."
    return _theme.finish(figure, title, source, _DOTS + readings)


def bleu(scores: pd.DataFrame, source: str) -> go.Figure:
    """Figure 8, from `studies.translation_scores`.

    BLEU differs more between languages than between models, so only languages that were trained at every number
    of targets of a line count in it. With all of Table 1, that is every language, each equally often.
    """
    sizes = scores.groupby(["bridge_heads", "language"]).targets.transform("nunique")
    scores = scores[sizes == scores.groupby("bridge_heads").targets.transform("nunique")]
    groups = list(scores.groupby("test_set", sort=False))
    figure = _theme.panels(len(groups), 2, [f"test set: {name}" for name, _ in groups for _ in range(2)], 220)
    styles = _architectures(scores)
    for row, (_, part) in enumerate(groups, 1):
        for column, (measure, name) in enumerate({"bleu": "BLEU", "chrf": "chrF"}.items(), 1):
            _series(figure, part, "bridge_heads", part[measure], styles, row, column)
            figure.update_yaxes(title_text=name, rangemode="tozero", row=row, col=column)
    figure.update_xaxes(title_text="target languages", row=len(groups))
    used = scores.groupby("bridge_heads").language.agg(lambda codes: ", ".join(sorted(set(codes))))
    common = (
        "; ".join(f"{codes} ({styles[size][0]})" for size, codes in used.items())
        if used.nunique() > 1
        else used.iloc[0]
    )
    note = f"Dots are one model in one language; lines join their means. Languages: {common}."
    return _theme.finish(figure, "Figure 8. Translation quality by number of target languages", source, note)


def frozen_nli(scores: pd.DataFrame, source: str) -> go.Figure:
    """NLI accuracy by number of targets, from `studies.frozen_nli`. A panel per fold."""
    folds = list(scores.groupby("fold", sort=False))
    figure = _theme.panels(1, len(folds), [name for name, _ in folds], 240)
    for column, (_, rows) in enumerate(folds, 1):
        _series(figure, rows, "bridge_heads", 100 * rows.accuracy, _architectures(scores), 1, column)
        figure.add_hline(100 * rows.majority.iloc[0], line=_theme.YARDSTICK, row=1, col=column)
    values = 100 * pd.concat([scores.accuracy, scores.majority])
    figure.update_xaxes(title_text="target languages").update_yaxes(range=[values.min() - 3, values.max() + 3])
    figure.update_yaxes(title_text="accuracy (%)", col=1)
    note = f"{_DOTS} The dotted line is the commonest label."
    return _theme.finish(figure, "NLI from frozen translation encoders", source, note)


def _architectures(scores: pd.DataFrame) -> Styles:
    return {0: ("Transformer", "#08306b")} | _theme.bridge_styles(scores.bridge_heads)
