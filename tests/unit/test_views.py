import numpy as np
import pandas as pd

from polyprobe import views


def lines(figure):
    return [(list(trace.x), list(trace.y)) for trace in figure.data if getattr(trace, "mode", None) == "lines"]


def test_tokens_stay_literal_and_repeated_ones_stay_apart():
    tokens = ["the", "<unk>", "$5", "the"]
    figure = views.attention(np.eye(4), tokens, tokens, "<b>", "mine")
    assert figure.layout.xaxis.ticktext == ("the", "&lt;unk&gt;", "&#36;5", "the")
    assert figure.layout.xaxis.tickvals == (0, 1, 2, 3)
    assert (figure.layout.title.text, figure.layout.annotations[-1].text) == ("&lt;b&gt;", "mine")


def test_tables_escape_text_and_mark_missing_values():
    table = views.table(pd.DataFrame({"a_b": ["<script>"], "x": [np.nan], "y": [-0.001], "n": [3]}))
    assert repr(table).split() == ["a", "b", "x", "y", "n", "<script>", "–", "0.00", "3"]
    assert "<script>" not in table._repr_html_()[0]


def test_confusion_rows_are_gold_labels_matched_by_name():
    frame = pd.DataFrame(
        {"label": ["neutral", "neutral", "contradiction"], "predicted": ["entailment", "neutral", "contradiction"]}
    )
    assert np.array(views.confusion(frame, "", "").data[0].z).tolist() == [[0, 0, 0], [0.5, 0.5, 0], [0, 0, 1]]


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
    assert lines(figure) == [([1, 2], [65, 90]), ([1, 2], [50, 50])]  # and the majority class
    assert sum(trace.text == ("not run",) for trace in figure.data) == 3


def test_figures_6_and_7_by_hand():
    words = pd.DataFrame({"length": [2, 2, 4, 4, 4, 4], "head": 1, "predicted": [1, 1, 1, 0, 0, 0]})
    words = words.assign(word_class=["open"] * 4 + ["closed"] * 2, layer=1, targets=1, model="m")
    assert lines(views.uas_by_length(words, 1, "")) == [([2, 4], [100, 25])]
    assert [list(trace.y) for trace in views.uas_by_word_class(words, 1, "").data] == [[75], [0]]
