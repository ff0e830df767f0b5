"""Figures and tables from DataFrames that are small enough to check by hand."""

import numpy as np
import pandas as pd
import pytest

from polyprobe import InputError, views
from polyprobe.drawing.labels import distinct_names


def lines(figure):
    """The x and the y of each plain line in a figure."""
    return [(list(trace.x), list(trace.y)) for trace in figure.data if getattr(trace, "mode", None) == "lines"]


def test_tokens_stay_literal_and_repeated_ones_stay_apart():
    tokens = ["the", "<unk>", "$5", "the"]
    figure = views.attention(np.eye(4), tokens, tokens, title="<b>", source="mine")
    assert figure.layout.xaxis.ticktext == ("the", "&lt;unk&gt;", "&#36;5", "the")
    assert figure.layout.xaxis.tickvals == (0, 1, 2, 3)
    assert figure.layout.title.text == "&lt;b&gt;"
    assert figure.layout.annotations[-1].text == "mine"


def test_equal_labels_get_distinct_names():
    assert distinct_names(["a", "a", "a (2)", "a", "<b>$"]) == ["a", "a (2)", "a (2) (2)", "a (3)", "&lt;b&gt;&#36;"]


def test_tables_escape_text_and_mark_missing_values():
    table = views.table(pd.DataFrame({"a_b": ["<script>"], "x": [np.nan], "y": [-0.001], "n": [3]}))
    assert repr(table).split() == ["a", "b", "x", "y", "n", "<script>", "–", "0.00", "3"]
    html, _ = table._repr_html_()
    assert "<script>" not in html


def test_tables_as_csv_and_latex():
    frame = pd.DataFrame({"a_b": ["=1+1", "5% & $"], "x": [-0.5, None]})
    table = views.table(frame, "Table 4. Mine", "Ours, seed 1.")
    assert table.to_csv().splitlines() == [
        "a b,x,provenance",
        '\'=1+1,-0.50,"Ours, seed 1."',
        '5% & $,,"Ours, seed 1."',
    ]
    assert r"5\% \& \$ & -- \\" in table.to_latex()
    assert "\\caption{\\protect\\raggedright Mine. Ours, seed 1.}\n\\label{tab:table-4-mine}" in table.to_latex()


def test_confusion_rows_are_gold_labels_matched_by_name():
    predictions = pd.DataFrame(
        {"label": ["neutral", "neutral", "contradiction"], "predicted": ["entailment", "neutral", "contradiction"]}
    )
    shares = views.confusion(predictions, "", "").data[0].z
    assert list(shares) == [[0, 0, 0], [0.5, 0.5, 0], [0, 0, 1]]


def test_figure_8_compares_the_same_languages_at_every_size():
    scores = pd.DataFrame(
        {"targets": [1, 2, 2], "language": ["de", "de", "fi"], "bleu": [20, 18, 2], "chrf": [50, 48, 9]}
    )
    figure = views.bleu(scores.assign(bridge_heads=0, test_set="t", model="m"), "")
    assert lines(figure) == [([1, 2], [20, 18]), ([1, 2], [50, 48])]


def test_figure_4_averages_models_and_marks_what_was_not_run():
    scores = pd.DataFrame({"targets": [1, 1, 2], "accuracy": [0.6, 0.7, 0.9]})
    scores = scores.assign(task="Tense", layer=1, bridge_heads=0, majority=0.5, model="m")
    figure = views.probing_accuracy(scores, pd.DataFrame({"task": ["Tense", "Depth"]}), "")
    means, majority_class = lines(figure)
    assert means == ([1, 2], [65, 90])
    assert majority_class == ([1, 2], [50, 50])
    assert sum(trace.text == ("not run",) for trace in figure.data) == 3


def test_figures_6_and_7_by_hand():
    words = pd.DataFrame({"length": [2, 2, 4, 4, 4, 4], "head": 1, "predicted": [1, 1, 1, 0, 0, 0]})
    words = words.assign(word_class=["open"] * 4 + ["closed"] * 2, layer=1, targets=1, model="m")
    assert lines(views.uas_by_length(words, layer=1, source="")) == [([2, 4], [100, 25])]
    boxes = views.uas_by_word_class(words, layer=1, source="").data
    assert [list(box.y) for box in boxes] == [[75], [0]]


def test_a_control_without_a_line_style_is_named():
    scores = pd.DataFrame({"layer": [0, 1], "accuracy": [0.6, 0.7], "majority": 0.5})
    controls = pd.DataFrame({"control": ["word count"], "accuracy": [0.55]})
    with pytest.raises(InputError, match=r"the control 'word count'\. Did you mean 'word counts'"):
        views.probing_by_layer(scores, "", "", controls)
