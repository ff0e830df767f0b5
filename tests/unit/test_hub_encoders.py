"""Hugging Face encoders against transformers called directly."""

import os
from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers as hf
from hub_models import build
from safetensors.torch import load_file, save_file

from polyprobe import InputError, NotAvailable, data, encoders, probes

FAMILIES = ["bert", "roberta", "xlm-roberta", "gpt2", "t5", "marian", "m2m", "nllb"]
WORDS = ["a", "long-term", "U.S.", "plan", "the", "Ωμ"]


def direct(name, words):
    """States [layer, token, dim], attention, and each word's tokens, from the sentence as one string."""
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    model = hf.AutoModel.from_pretrained(name, attn_implementation="eager", dtype=torch.float32).eval()
    ids = tokenizer(" ".join(words))["input_ids"]
    if model.config.model_type in ("gpt2", "gpt_neox", "llama"):
        ids = [tokenizer.bos_token_id, *ids]
    body = tokenizer(" ".join(words), add_special_tokens=False)["input_ids"]
    start = next(at for at in range(len(ids)) if ids[at : at + len(body)] == body)
    ends = [start + len(tokenizer.tokenize(" ".join(words[:count]))) for count in range(len(words) + 1)]
    with torch.no_grad():
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        output = encoder(torch.tensor([ids]), output_hidden_states=True, output_attentions=True)
    places = [range(first, end) for first, end in pairwise(ends)]
    return torch.cat(output.hidden_states).numpy(), torch.cat(output.attentions).numpy(), places


def check(name, tolerance):
    states, attention, places = direct(name, WORDS)
    assert max(map(len, places)) > 1
    merges = {
        "mean": lambda at: states[:, at].mean(1),
        "first": lambda at: states[:, at[0]],
        "last": lambda at: states[:, at[-1]],
    }
    for subwords, merge in merges.items():
        batch = [["the", "road"] * 4, WORDS, ["it"]]
        encoded = encoders.load(name, subwords=subwords).encode(batch, attention=True)[1]
        np.testing.assert_allclose(encoded.states, np.stack([merge(at) for at in places], 1), atol=tolerance, rtol=1e-4)
    np.testing.assert_allclose(encoded.attention, attention, atol=tolerance)
    np.testing.assert_allclose(encoded.attention.sum(-1), 1, atol=1e-5)
    inside = [token for at in places for token in at]
    np.testing.assert_allclose(encoded.vectors, states[:, inside].mean(1), atol=tolerance, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_word_states_equal_those_of_transformers(family, tmp_path, toy_text):
    check(build(family, tmp_path, toy_text)[0], 1e-5)


@pytest.mark.parametrize("name", os.environ.get("POLYPROBE_TEST_MODELS", "").split() or [None])
def test_the_same_for_downloaded_models(name):
    if name is None:
        pytest.skip("set POLYPROBE_TEST_MODELS to the names of downloaded models")
    check(name, 2e-3)


@pytest.fixture
def bert(tmp_path, toy_text):
    return build("bert", tmp_path, toy_text)[0]


def test_poolings(bert):
    states = direct(bert, WORDS)[0]
    for pooling, expected in {"cls": states[:, 0], "last": states[:, -2], "max": states[:, 1:-1].max(1)}.items():
        np.testing.assert_allclose(encoders.load(bert, pooling=pooling).encode([WORDS])[0].vectors, expected, atol=1e-5)


@pytest.mark.parametrize(("family", "limit"), [("bert", 60), ("roberta", 58), ("marian", 40)])
def test_a_sentence_that_is_too_long_is_refused(family, limit, tmp_path, toy_text):
    encoder = encoders.load(build(family, tmp_path, toy_text)[0])
    first, second = (len(encoded.tokens) for encoded in encoder.encode([["a"], ["a", "a"]]))
    fitting = ["a"] * (1 + (limit - first) // (second - first))
    assert len(encoder.encode([fitting])[0].states[0]) == len(fitting)
    with pytest.raises(InputError, match=f"Sentence 2 .* takes {limit}"):
        encoder.encode([["a"], [*fitting, "a"]])


def test_odd_words_keep_their_place_and_stay_text(bert, tmp_path, toy_text):
    [encoded] = encoders.load(bert).encode([["a", "\u200b", "[SEP]", "the"]])
    assert (encoded.tokens.count("[SEP]"), encoded.tokens[2], encoded.states.shape[1]) == (1, "[UNK]", 4)
    assert (encoded.word_ids[:3], encoded.word_ids[-2:]) == ([-1, 0, 1], [3, -1])
    (tmp_path / "bytes").mkdir()
    [encoded] = encoders.load(build("gpt2", tmp_path / "bytes", toy_text)[0]).encode([["the", "Ωı"]])
    assert encoded.tokens == ["<|endoftext|>", "t", "he", "▁", "Ω", "Ω", "ı", "ı"]


def test_special_tokens_are_left_out_of_the_scores(bert):
    encoder, tree = encoders.load(bert), data.Sentence(["the", "the", "the"], ["X"] * 3, [2, 0, 2])
    weights = encoder.encode([tree.words], attention=True)[0].attention[1, 2]
    row = probes.attention(encoder, [tree]).query("layer == 2 and head == 3 and reading == 'raw'").iloc[0]
    assert row.hit == pytest.approx(weights[1, 2] + weights[2, 1] + weights[2, 3] + weights[3, 2])
    assert row.found == pytest.approx(weights[1:4, 1:4].sum())


def test_the_untrained_copy_is_seeded_and_leaves_the_model_alone(bert):
    encoder = encoders.load(bert, pooling="cls")
    before = encoder.encode([WORDS], attention=True)[0]
    twins = [encoders.untrained(encoder, seed).encode([WORDS], attention=True)[0] for seed in (1, 1, 2)]
    assert [np.allclose(twins[0].vectors, other.vectors) for other in (twins[1], twins[2], before)] == [
        True,
        False,
        False,
    ]
    assert np.array_equal(encoder.encode([WORDS], attention=True)[0].states, before.states)


def test_an_incomplete_folder_is_refused(bert):
    weights = load_file(bert / "model.safetensors")
    save_file({name: tensor for name, tensor in weights.items() if "layer.1." not in name}, bert / "model.safetensors")
    with pytest.raises(InputError, match="lacks 16 of its encoder's weights"):
        encoders.load(bert)
    save_file(weights, bert / "model.safetensors")
    for file in bert.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="no tokenizer files"):
        encoders.load(bert)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("nobody/nothing", NotAvailable, "could not be loaded"),
        ("./absent", InputError, "no such file"),
        ("", InputError, "No model"),
    ],
)
def test_bad_names(name, error, message):
    with pytest.raises(error, match=message):
        encoders.load(name)


def test_the_source_language_is_tagged(tmp_path, toy_text):
    folder = build("nllb", tmp_path, toy_text)[0]
    assert [encoders.load(folder, language=code).encode([["a"]])[0].tokens[0] for code in (None, "tur_Latn")] == [
        "eng_Latn",
        "tur_Latn",
    ]
    with pytest.raises(InputError, match="Did you mean 'tur_Latn'"):
        encoders.load(folder, language="tur_latin")


@pytest.mark.parametrize("family", ["t5", "marian", "m2m", "nllb"])
def test_decoder_attention_covers_the_source(family, tmp_path, toy_text):
    encoder = encoders.load(build(family, tmp_path, toy_text)[0])
    shown = encoders.decoder_attention(encoder, ["a", "cat"], "tr")
    assert shown.attention.shape == (2, 2, len(shown.rows.tokens), len(shown.columns.tokens))
    assert set(shown.columns.word_ids) == {-1, 0, 1}
    np.testing.assert_allclose(shown.attention.sum(-1), 1, atol=1e-5)


def test_pair_attention_is_a_block_of_the_classifiers(bert, tmp_path):
    labels = dict(enumerate(["contradiction", "entailment", "neutral"]))
    model = hf.AutoModelForSequenceClassification.from_pretrained(bert, id2label=labels, attn_implementation="eager")
    model.eval().save_pretrained(bert)
    output = model(
        **hf.AutoTokenizer.from_pretrained(bert)("the a", "dog", return_tensors="pt"), output_attentions=True
    )
    shown = encoders.pair_attention(encoders.load(bert), "the a", "dog")
    assert (shown.rows, shown.columns) == (
        (["d", "##o", "##g"], [0, 0, 0], ["dog"]),
        (["the", "a"], [0, 1], ["the", "a"]),
    )
    np.testing.assert_allclose(shown.attention, torch.cat(output.attentions).detach()[:, :, 4:7, 1:3], atol=1e-6)
    assert shown.outcome.startswith(labels[int(output.logits.argmax())])
    with pytest.raises(NotAvailable, match="translation model"):
        encoders.decoder_attention(encoders.load(bert), ["a"])
