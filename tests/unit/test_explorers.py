"""The explorers' figures, and their callbacks set off from Python."""

import base64
import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

from polyprobe import InputError, NotAvailable, data, encoders, probes, views
from polyprobe.data.sentence import depths
from polyprobe.drawing._overlays import CROSSES, MATCHES, NEITHER, judge_phrase
from polyprobe.encoders.translators import TranslatorEncoder
from polyprobe.probes.fitted_trees import Parse

TREE = data.Sentence(
    ["The", "dogs", "chased", "cats"], upos=["X"] * 4, heads=[2, 3, 0, 3], spans=frozenset({(0, 1), (2, 3), (0, 3)})
)
TOKENS = ["[CLS]", "The", "dog", "##s", "chased", "cats", "[SEP]"]
WORD_IDS = [-1, 0, 1, 1, 2, 3, -1]


def encoded(*heads):
    """TREE in a model of one layer. Each head is given as the column that each of its rows points at.

    That column gets a weight of 0.4, and each of the other six gets 0.1.
    """
    layer = [0.3 * np.eye(7)[columns] + 0.1 for columns in heads]
    return encoders.Encoded(
        layers=(1,),
        states=np.zeros((1, 4, 2)),
        vectors=np.zeros((1, 2)),
        tokens=TOKENS,
        word_ids=WORD_IDS,
        attention=np.array([layer]),
        rows=TOKENS,
    )


def outlines(figure):
    """The SVG path of each kind of outline, by its name in the legend."""
    return {shape.name: shape.path for shape in figure.layout.shapes}


def heat_maps(figure):
    return [trace for trace in figure.data if trace.type == "heatmap"]


def click(plot, row, column, trace=0):
    """Send a plot the message that the browser sends for a click on a cell."""
    plot._receive(plot, {"trace": trace, "cell": [row, column]}, [])


def test_overlays_lie_on_the_right_cells():
    matching_head = [0, 3, 3, 3, 1, 2, 6]  # "The dog ##s" all point at "##s"
    crossing_head = [0, 1, 2, 5, 5, 3, 6]  # "##s chased" both point at "cats"
    figure = views.attention_head(encoded(matching_head, crossing_head, [0, 4, 4, 4, 4, 1, 6]), TREE)
    assert outlines(figure) == {
        "phrase of the tree": "M0.5,0.5H3.5V3.5H0.5ZM0.5,0.5H5.5V5.5H0.5ZM3.5,3.5H5.5V5.5H3.5Z",
        "extracted: matches": "M2.5,0.5H3.5V3.5H2.5Z",
    }
    rings = figure.data[1]
    assert list(zip(rings.y, rings.x, strict=True)) == [("The", "##s"), ("##s", "chased"), ("cats", "chased")]

    crossing = views.attention_head(encoded(crossing_head), TREE)
    assert outlines(crossing)["extracted: crosses"] == "M4.5,2.5H5.5V4.5H4.5Z"
    without_tree = views.attention_head(encoded(matching_head), TREE.words)
    assert list(outlines(without_tree)) == ["extracted phrase"]


def test_crossing_equals_its_definition():
    whole_sentence = (0, 6)
    phrases = [whole_sentence, (1, 4), (2, 3)]
    gold = np.zeros((7, 7), dtype=bool)
    for phrase in phrases:
        gold[phrase] = True
    for first, last in combinations(range(7), 2):
        if (first, last) in phrases and (first, last) != whole_sentence:
            expected = MATCHES
        elif any(first < start <= last < end or start < first <= end < last for start, end in phrases):
            expected = CROSSES
        else:
            expected = NEITHER
        assert judge_phrase((first, last), gold) == expected


def test_words_sum_columns_and_average_rows():
    cells = views.attention_head(encoded([0, 3, 1, 2, 1, 2, 6]), TREE, words=True).data[0]
    assert cells.x == ("[CLS]", "The", "dogs", "chased", "cats", "[SEP]")
    np.testing.assert_allclose(cells.z[2], [0.1, 0.25, 0.35, 0.1, 0.1, 0.1], atol=1e-6)
    np.testing.assert_allclose(np.sum(cells.z, axis=1), 1, atol=1e-6)


def test_sharpening_passes_over_special_tokens():
    figure = views.attention_head(encoded([0, 6, 4, 4, 1, 2, 6]), TREE, sharpened=True, specials=False)
    np.testing.assert_allclose(figure.data[0].z[:2], [[0.1, 0, 0, 0, 0], [0, 0, 0, 0.4, 0]], atol=1e-6)


def test_the_overview_gives_each_heads_scores():
    # Of five rows, three point along an edge in the first head and none in the second.
    result = encoded([0, 3, 3, 4, 5, 1, 6], [0, 1, 2, 3, 4, 5, 6])
    assert views.attention_overview(result, TREE).data[0].z == ([0.6, 0],)
    with pytest.raises(InputError, match="no score 'phrase recall'"):
        views.attention_overview(result, TREE.words, "phrase recall")


def test_examples_are_trees_whose_phrases_have_one_head():
    assert len(data.examples()) == 12
    for tree in data.examples():
        assert tree.heads.count(0) == 1
        assert min(depths(tree.heads)) == 0
        assert len(tree.heads) == len(tree.words)
        for first, last in tree.spans:
            # Heads count from 1, and spans from 0.
            heads_outside = [head for head in tree.heads[first : last + 1] if not first <= head - 1 <= last]
            assert len(heads_outside) == 1


@pytest.fixture
def models(new_translator):
    return {kind: TranslatorEncoder(new_translator(kind)) for kind in ("transformer", "bridge")}


def test_only_the_shown_head_is_sent_and_nothing_is_encoded_again(models, monkeypatch):
    explorer = views.attention_explorer(models, [TREE])
    [result] = models["transformer"].encode([TREE.words], attention=True)
    monkeypatch.setattr(TranslatorEncoder, "stream", None)  # encoding again would now fail
    click(explorer._sides[0].overview, row=1, column=2)
    sent_cells = json.loads(explorer._plot.figure)["data"][0]
    sent_weights = np.frombuffer(base64.b64decode(sent_cells["z"]["bdata"]), "<f4")
    assert np.array_equal(sent_weights, result.attention[1, 2].ravel())
    assert explorer.figure.layout.title.text == "transformer: layer 2, head 3"


def test_two_models_and_the_bridges_threshold(models):
    explorer = views.attention_explorer(models, [TREE])
    model_menu, against_menu = (side.model_menu for side in explorer._sides)
    against_menu.value = "the same, untrained"
    trained, untrained = heat_maps(explorer.figure)
    assert np.shape(trained.z) == np.shape(untrained.z)
    assert not np.allclose(trained.z, untrained.z)

    against_menu.value = "nothing"
    model_menu.value = "bridge"
    explorer._threshold_slider.value = 0.0
    # Each of the ten heads now has the whole sentence as its phrase, and each box's path ends in Z.
    assert outlines(explorer.figure)["extracted: neither"].count("Z") == 10
    explorer._threshold_slider.value = 0.6
    assert list(outlines(explorer.figure)) == ["phrase of the tree"]


def test_typed_text_gets_a_tree_or_a_reason(models):
    def parser(words):
        if len(words) > 3:
            raise NotAvailable("too long for me")
        return data.Sentence(words, upos=["X"] * 3, heads=[0, 1, 1])

    explorer = views.attention_explorer(models, parser=parser, text="It rains.")
    assert len(explorer.figure.data) == 3  # the weights, and the edges in both directions
    assert explorer._message.value.startswith("Tree: a parser.")
    messages = {
        "It rains a lot.": "No tree: too long for me.",
        " ": "Type a sentence",
        "Swallows return in April.": "Tree: model-labelled",
    }
    for text, message in messages.items():
        explorer._picker.text.value = text
        assert explorer._message.value.startswith(message)


def test_a_fault_in_the_arguments_is_raised(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        views.attention_explorer(tmp_path / "absent")


def record_attention(monkeypatch, head_width):
    """Return a list that gets the weights of each attention that torch computes from now on, fused or not."""
    recorded = []
    softmax = torch.Tensor.softmax
    fused_attention = torch.nn.functional.scaled_dot_product_attention

    def recording_softmax(logits, axis):
        weights = softmax(logits, axis)
        recorded.append(weights)
        return weights

    def recording_fused_attention(queries, keys, *args, **kwargs):
        recorded.append(softmax(queries @ keys.mT / head_width**0.5, -1))
        return fused_attention(queries, keys, *args, **kwargs)

    monkeypatch.setattr(torch.Tensor, "softmax", recording_softmax)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", recording_fused_attention)
    return recorded


def test_decoder_attention_is_what_decoding_used(models, architecture, monkeypatch):
    encoder = models[architecture]
    shown = encoders.decoder_attention(encoder, ["the", "dogs"], "it")
    assert shown.outcome == encoder.translator.translate(["the dogs"], "it")[0]

    # Decode the first three steps again. The last attention of each step is that of the top layer over the source.
    model = encoder.translator.model
    vocabulary = encoder.translator.target_vocabularies["it"]
    state = model.start(torch.tensor([encoder.segment(["the", "dogs"]).ids]), "it")
    decoder_inputs = [vocabulary.tags["it"], *vocabulary.ids(shown.rows.tokens[:2])]
    recorded = record_attention(monkeypatch, head_width=8)
    for row, token in enumerate(decoder_inputs):
        _, state = model.step(torch.tensor([token]), state, "it")
        np.testing.assert_allclose(shown.attention[-1, :, row].ravel(), recorded[-1].detach().ravel(), atol=1e-5)
    monkeypatch.undo()
    assert views.decoder_explorer(encoder).figure.layout.xaxis.title.text.startswith(("attended", "bridge"))


# One model at two layers. The second layer lists the same three examples in the opposite order.
PREDICTIONS = pd.DataFrame(
    [
        ("m", 1, "a", 7, "x", "10", "10"),
        ("m", 1, "a", 8, "y", "9", "10"),
        ("m", 1, "b", 9, "z", "9", "9"),
        ("m", 2, "b", 9, "z", "9", "10"),
        ("m", 2, "a", 8, "y", "9", "9"),
        ("m", 2, "a", 7, "x", "10", "10"),
    ],
    columns=["model", "layer", "fold", "example", "sentence", "label", "predicted"],
)


def test_confusion_keeps_layers_apart_and_joins_them_by_example():
    explorer = views.confusion_explorer(PREDICTIONS)
    assert explorer.figure.data[0].y == ("9", "10")
    assert explorer.figure.data[0].z == ([1, 1], [0, 1])

    explorer._cell_switch.value = "shares"
    explorer._filter_menus["fold"].value = "a"
    assert explorer.figure.data[0].z == ([0, 1], [0, 1])

    explorer._filter_menus["fold"].value = "all"
    explorer._against_menu.value = "m, layer 2"
    click(explorer._plot, row=0, column=1, trace=1)  # where layer 2 takes a 9 for a 10
    assert "right on 1 examples, and only m, layer 2 on 1" in explorer._message.value
    table = explorer._examples.value
    assert re.findall("<td [^>]*>(.*?)</td>", table) == ["z", "<b>9</b>", "<b>10</b>"]
    assert table.endswith("</td></tr></table>")


def test_runs_on_different_examples_are_not_compared():
    explorer = views.confusion_explorer(PREDICTIONS.assign(sentence=list("xyzuvw")))
    explorer._against_menu.value = "m, layer 2"
    assert "not scored on the same examples" in explorer._message.value


def test_arcs_are_marked_by_their_head():
    parse = Parse(distances=np.ones((4, 4)), depths=np.ones(4), heads=[3, 3, 0, 3])
    figure = views.tree_arcs(parse, TREE, title="m", source="")
    assert figure.layout.title.text == "m: 3 of 4 heads right"
    wrong_arcs = figure.data[1]
    assert wrong_arcs.hovertext == ("chased → The",)
    assert wrong_arcs.legendgroup == "probe: wrong head"
    tree_distances = np.array(figure.data[3].z)
    assert tree_distances[0].tolist() == [0, 1, 2, 3]


def test_a_fitted_probe_parses_as_it_was_scored(models):
    encoder = models["transformer"]
    train = data.examples()[:8]
    dev = data.examples()[8:10]
    test = data.examples()[10:]
    probe = probes.tree_probe(encoder, train, dev, [1], rank=4, max_epochs=2)
    predicted_heads = np.concatenate([probe.parse(tree.words, 1).heads for tree in test])
    gold_heads = np.concatenate([tree.heads for tree in test])
    scores = probes.structural(encoder, train, dev, test, [1], rank=4, max_epochs=2)
    assert scores.uas[0] == np.mean(predicted_heads == gold_heads)

    without_tree = views.tree_explorer(probe, text="No tree here").figure
    assert len(heat_maps(without_tree)) == 1


def test_an_unknown_format_is_refused(tmp_path):
    figure = views.attention_head(encoded([0] * 7), TREE)
    with pytest.raises(InputError, match=r"End the name in \.html"):
        views.save(figure, tmp_path / "head.docx")
