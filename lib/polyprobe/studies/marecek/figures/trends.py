"""Syntax in attention, translation quality and NLI against the number of target languages.

These are Mareček's Figures 5 and 8, and one figure of our own. Figure 4, which has the same form, is in `probing`.
"""

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import accuracy_range, mark_empty, panel_grid
from polyprobe.drawing.theme import YARDSTICK_LINE, SeriesStyle, bridge_styles, layer_styles
from polyprobe.studies.marecek.figures.by_targets import DOTS_NOTE, add_mean_controls, add_models

_TARGET_HEADINGS = {
    "phrases": "phrases of several words",
    "subwords": "spans inside one word",
    "dependencies": "dependencies",
}
_TRANSLATION_MEASURES = {"bleu": "BLEU", "chrf": "chrF"}  # column: axis title


def precision_recall(scores: pd.DataFrame, title: str, source: str, controls: pd.DataFrame | None = None) -> go.Figure:
    """Draw how well attention follows syntax, by the number of target languages: Mareček's Figure 5.

    There is a row of panels for each source of trees and each target, with precision on the left and recall on the
    right, both in percent. The x axis is the number of target languages. A dot is one model, and a solid line joins
    the means. A Transformer's layers are blue, darker for a higher layer; bridges are orange, darker for more heads.
    Broken level lines are the controls.

    Args:
        scores: From `studies.attention_by_layer` or `studies.bridge_scores`. It needs the columns model, targets,
            trees, target ("phrases", "subwords" or "dependencies"), precision and recall, and either layer or
            bridge_heads. The columns reading and whole_sentence, if present, go into the note.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        controls: From `studies.attention_controls`, with the columns control, trees, target, precision and recall.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame(
        ...     {
        ...         "model": ["de", "fi", "de+fi"],
        ...         "targets": [1, 1, 2],
        ...         "layer": 1,
        ...         "trees": "my treebank",
        ...         "target": "phrases",
        ...         "precision": [0.2, 0.3, 0.4],
        ...         "recall": [0.1, 0.1, 0.2],
        ...     }
        ... )
        >>> figure = views.precision_recall(scores, "Phrases in attention", "Made-up numbers.")
        >>> figure.data[0].y  # the mean precision with one target and with two
        (25.0, 40.0)
    """
    check_table(scores, "scores", ["model", "targets", "trees", "target", "precision", "recall"])
    if "layer" in scores:
        series_column = "layer"
        styles = layer_styles(scores.layer)
    else:
        series_column = "bridge_heads"
        styles = bridge_styles(scores.bridge_heads)

    groups = list(scores.groupby(["trees", "target"], sort=False))
    row_headings = [f"{_TARGET_HEADINGS[target]} ({trees})" for (trees, target), _ in groups]
    figure = _pairs_of_panels(row_headings, panel_height=150)
    for row, ((trees, target), group) in enumerate(groups, 1):
        for column, measure in enumerate(("precision", "recall"), 1):
            place = {"row": row, "col": column}
            if group[measure].isna().all():
                mark_empty(figure, f"no {measure}: no such spans", **place)
                continue
            add_models(figure, group, 100 * group[measure], series_column, styles, **place)
            if controls is not None:
                group_controls = controls[(controls.trees == trees) & (controls.target == target)]
                add_mean_controls(figure, group_controls, measure, group.targets, **place)
            figure.update_yaxes(title_text=f"{measure} (%)", rangemode="tozero", **place)
    figure.update_xaxes(title_text="target languages", row=len(groups))
    return add_title_and_notes(figure, title, source, _precision_recall_note(scores, controls))


def _precision_recall_note(scores: pd.DataFrame, controls: pd.DataFrame | None) -> str:
    sentences = [DOTS_NOTE]
    if "reading" in scores:
        sentences.append(f"Readings: {', '.join(scores.reading.unique())}.")
    if "whole_sentence" in scores:
        if scores.whole_sentence.any():
            sentences.append("The whole sentence counts as a phrase.")
        else:
            sentences.append("The whole sentence is no phrase.")
    if controls is not None:
        sentences.append("Broken lines are controls.")
        if "over" in controls:
            sentences.append(f"Their trees and heads are built over {controls.over.dropna().iloc[0]}.")
        if "layer" in scores:
            sentences.append("A tree's recall is that of all its spans, and a layer's the mean of its heads'.")
            sentences.append("The two neighbour heads score alike, since an edge counts in both directions.")
    return " ".join(sentences)


def bleu(scores: pd.DataFrame, source: str) -> go.Figure:
    """Draw translation quality by the number of target languages: Mareček's Figure 8.

    There is a row of panels for each test set, with BLEU on the left and chrF on the right. The x axis is the number
    of target languages. A dot is one model in one language, and a line joins the means. The Transformer is dark blue,
    and bridges are orange, darker for more heads.

    BLEU differs more between languages than between models. So a line counts only the languages that were trained
    at each of its numbers of targets, and the note below the figure lists them. With all the scenarios of the paper's
    Table 1, that is every language, each equally often.

    Args:
        scores: From `studies.translation_scores`. It needs the columns model, targets, bridge_heads (0 for a
            Transformer), test_set, language, bleu and chrf.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Examples:
        Finnish is left out here, because no model has it as its only target.

        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame(
        ...     {
        ...         "model": ["de", "de+fi", "de+fi"],
        ...         "targets": [1, 2, 2],
        ...         "bridge_heads": 0,
        ...         "test_set": "news",
        ...         "language": ["de", "de", "fi"],
        ...         "bleu": [20.0, 18.0, 9.0],
        ...         "chrf": [50.0, 48.0, 35.0],
        ...     }
        ... )
        >>> views.bleu(scores, "Made-up numbers.").data[0].y
        (20.0, 18.0)
    """
    check_table(scores, "scores", ["model", "targets", "bridge_heads", "test_set", "language", "bleu", "chrf"])
    scores = _comparable_languages(scores)
    test_sets = list(scores.groupby("test_set", sort=False))
    figure = _pairs_of_panels([f"test set: {name}" for name, _ in test_sets], panel_height=220)
    styles = _architecture_styles(scores)
    for row, (_, test_scores) in enumerate(test_sets, 1):
        for column, (measure, axis_title) in enumerate(_TRANSLATION_MEASURES.items(), 1):
            add_models(figure, test_scores, test_scores[measure], "bridge_heads", styles, row=row, col=column)
            figure.update_yaxes(title_text=axis_title, rangemode="tozero", row=row, col=column)
    figure.update_xaxes(title_text="target languages", row=len(test_sets))
    note = f"Dots are one model in one language; lines join their means. Languages: {_list_languages(scores, styles)}."
    return add_title_and_notes(figure, "Figure 8. Translation quality by number of target languages", source, note)


def _comparable_languages(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows whose language has a score at every number of targets that its architecture was trained with."""
    points_of_language = scores.groupby(["bridge_heads", "language"]).targets.transform("nunique")
    points_of_line = scores.groupby("bridge_heads").targets.transform("nunique")
    return scores[points_of_language == points_of_line]


def _list_languages(scores: pd.DataFrame, styles: dict[int, SeriesStyle]) -> str:
    """The languages' codes: as one list, or as one for each architecture if those differ."""
    lists = scores.groupby("bridge_heads").language.agg(lambda codes: ", ".join(sorted(set(codes))))
    if lists.nunique() > 1:
        return "; ".join(f"{codes} ({styles[heads].name})" for heads, codes in lists.items())
    return lists.iloc[0]


def frozen_nli(scores: pd.DataFrame, source: str) -> go.Figure:
    """Draw the NLI accuracy of frozen translation encoders, by the number of target languages.

    There is a panel for each fold, with the number of target languages on the x axis and accuracy in percent on the
    y axis. A dot is one model, and a line joins the means. The Transformer is dark blue, and bridges are orange,
    darker for more heads. The dotted grey line is the accuracy of always giving the commonest label.

    Args:
        scores: From `studies.frozen_nli`. It needs the columns model, targets, bridge_heads (0 for a Transformer),
            fold, accuracy and majority. The last two are shares from 0 to 1.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame(
        ...     {
        ...         "model": ["de", "fi", "de+fi"],
        ...         "targets": [1, 1, 2],
        ...         "bridge_heads": 0,
        ...         "fold": "test",
        ...         "accuracy": [0.50, 0.54, 0.58],
        ...         "majority": 0.34,
        ...     }
        ... )
        >>> views.frozen_nli(scores, "Made-up numbers.").data[0].y  # the means with one target and with two
        (52.0, 58.0)
    """
    check_table(scores, "scores", ["model", "targets", "bridge_heads", "fold", "accuracy", "majority"])
    folds = list(scores.groupby("fold", sort=False))
    figure = panel_grid(rows=1, columns=len(folds), headings=[name for name, _ in folds], panel_height=240)
    styles = _architecture_styles(scores)
    for column, (_, fold) in enumerate(folds, 1):
        add_models(figure, fold, 100 * fold.accuracy, "bridge_heads", styles, row=1, col=column)
        figure.add_hline(100 * fold.majority.iloc[0], line=YARDSTICK_LINE, row=1, col=column)
    figure.update_xaxes(title_text="target languages")
    figure.update_yaxes(range=accuracy_range(scores.accuracy, scores.majority))
    figure.update_yaxes(title_text="accuracy (%)", col=1)
    note = f"{DOTS_NOTE} The dotted line is the commonest label."
    return add_title_and_notes(figure, "NLI from frozen translation encoders", source, note)


def _pairs_of_panels(row_headings: list[str], panel_height: int) -> go.Figure:
    """A grid of two columns, in which both panels of a row have the same heading."""
    headings = []
    for heading in row_headings:
        headings += [heading, heading]
    return panel_grid(rows=len(row_headings), columns=2, headings=headings, panel_height=panel_height)


def _architecture_styles(scores: pd.DataFrame) -> dict[int, SeriesStyle]:
    """A style for each value of `bridge_heads`, in which 0 stands for the Transformer."""
    return {0: SeriesStyle("Transformer", "#08306b")} | bridge_styles(scores.bridge_heads)
